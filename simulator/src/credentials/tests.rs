use base64::prelude::*;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;

use super::*;

#[test]
fn secret_names_are_told_from_others() {
    let secret = "API_TOKEN apikey X-CSRFToken oauth2-bearer PGPASSWORD db.passwd clientSecret ACME_KEY \
        GITHUB_TOKEN_PROD NEXT_AUTH_SECRET PAGE_ACCESS_TOKEN AWS_ACCESS_KEY_ID pin Cookie auth MYSQL_PWD";
    let other = "PWD author keyboard token_type password-stdin SSH_AUTH_SOCK no-auth nextToken page_token \
        $skiptoken Idempotency-Key Sec-WebSocket-Key SSH_PUBLIC_KEY npm-auth-type session signature";
    for name in secret.split_whitespace() {
        assert!(is_secret_name(name), "{name}");
    }
    for name in other.split_whitespace() {
        assert!(!is_secret_name(name), "{name}");
    }
}

#[test]
fn a_request_gives_its_bare_credentials_with_their_places() {
    let headers = [
        ("authorization", "Basic bWU6aHVudGVyMg=="),
        ("private-token", "abcd"),
        ("cookie", "a=1"),
        ("kubectl-session", "b59d7088-5f16-43a6-824f-e3cabfac8a01"),
    ];
    let headers = headers.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
    let request = Request {
        query: "page_token=abcdef&access_token=a%2Fbcd".into(),
        headers: headers.into_iter().collect(),
        body: r#"{"password":"p\"w"}"#.into(),
        ..Request::default()
    };
    let found = in_request(&request).into_iter();
    let found: Vec<_> = found
        .map(|it| format!("{:?} {}", it.place, it.value))
        .collect();
    let expected = [
        "Header(\"authorization\") bWU6aHVudGVyMg==",
        "Header(\"private-token\") abcd",
        "Cookie(\"a\") 1",
        "Url a/bcd",
        "Body p\"w",
        "Header(\"authorization\") hunter2",
    ];
    assert_eq!(found, expected);
}

proptest! {
    #![proptest_config(crate::properties())]

    #[test]
    fn a_value_is_found_in_every_encoding_and_nowhere_else(secret in "[g-z]{6}[ -~é\n]{2,12}", user in "[A-Z]{0,5}") {
        let finder = Finder::new([&*secret]);
        let percent = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let json = |text: &str| serde_json::to_string(text).unwrap();
        let basic = BASE64_STANDARD.encode(format!("{user}:{secret}!"));
        let pairs: Vec<_> = secret.bytes().map(|byte| format!("{byte:02X}")).collect();
        let leaks = [
            percent(&percent(&secret)), json(&json(&secret)), percent(&basic), basic,
            pairs.join(""), pairs.join(":"), format!("{:#?}", secret.as_bytes()),
            secret.replace('~', "~0").replace('/', "~1"), secret.replace('&', "&amp;"),
        ];
        for leak in leaks {
            prop_assert!(!finder.find(leak.as_bytes()).is_empty(), "{leak}");
        }
        let masked = format!("{}***", &secret[..4]);
        prop_assert!(finder.find(masked.as_bytes()).is_empty());
    }

    #[test]
    fn any_text_is_scanned_and_a_stand_in_keeps_the_length(
        text in r#"(token|password|"|:|=|&|%2|5|\\|u00e9|é|<|>|/|@|\n| |eyJhbGciOi|\.|x9){0,24}"#,
    ) {
        let found = in_text(text.as_bytes());
        prop_assert!(found.windows(2).all(|two| two[0].range.end <= two[1].range.start));
        for found in found {
            prop_assert!(text.get(found.range).is_some_and(|raw| !raw.is_empty()));
        }
        prop_assert_eq!(stand_in(&text, 12).len(), text.len());
    }
}
