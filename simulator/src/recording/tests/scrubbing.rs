use base64::{Engine, prelude::*};
use proptest::prelude::*;

use super::*;
use crate::message::{Message, Side};

const SECRET: &str = "Zq4Xw2Pm8Dummy9Live7";

fn body(recording: &Recording, index: usize) -> String {
    String::from_utf8_lossy(&recording.entries()[index].response.body).into()
}

#[test]
fn a_credential_is_replaced_in_each_place_and_direction() {
    let texts = [
        r#"{"a":{"client_secret":"@"}}"#,
        r#"{"inner":"{\"password\":\"@\"}"}"#,
        r#"{"tokens":["Aa1Bb2Cc3Dd4Ee5Ff6","@"]}"#,
        r#"{"name":"DB_PASSWORD","value":"@"}"#,
        r#"{"url":"https://b.test/f?a=1\u0026X-Amz-Signature=@"}"#,
        r#"{"query":"mutation { login(password: \"@\") }"}"#,
        r#"{"clone":"https://me:@@git.test/r"}"#,
        "grant_type=password&user%5Bpassword%5D=@&x=1",
        "<Credentials><SecretAccessKey>@</SecretAccessKey></Credentials>",
        r#"<input type="hidden" name="csrf_token" value="@">"#,
        "--b\r\nContent-Disposition: form-data; name=\"api_key\"\r\n\r\n@\r\n--b--",
        "users:\n- user:\n    token: @\n",
        "see ghp_@",
        "-----BEGIN PRIVATE KEY-----\n@\n-----END PRIVATE KEY-----",
    ];
    let headers = [
        "authorization: Bearer @",
        "authorization: AWS4-HMAC-SHA256 Credential=@/2027/s3, SignedHeaders=host, Signature=@0",
        "private-token: @",
        "ocp-apim-subscription-key: @",
        "x-session-id: @",
        "cookie: theme=dark; _x=@",
        "set-cookie: sid=@; Path=/",
        "location: https://app.test/back?code=@",
    ];
    let messages = texts.map(|text| format!("\n\n{text}")).into_iter();
    for message in messages.chain(headers.map(|header| format!("\n{header}"))) {
        let message = message
            .replacen("@@", "@\u{1}", 1)
            .replace('@', SECRET)
            .replace('\u{1}', "@");
        let mut socket = entry("GET /ws", "101");
        socket.messages.push(Message {
            at_ms: 0.0,
            from: Side::Device,
            binary: false,
            data: parts(&format!("x{message}")).2.to_owned().into(),
        });
        let asked = entry(&format!("POST /a{message}"), "200");
        for entry in [asked, entry("GET /a", &format!("200{message}")), socket] {
            let har = har(&Recording::new(vec![entry]).scrubbed(&[]).0);
            assert!(!har.contains(SECRET), "{message}");
        }
    }
}

#[test]
fn ordinary_data_is_left_alone() {
    let data = [
        r#"{"nextPageToken":"@","NextContinuationToken":"@","idempotency_key":"@","public_key":"@"}"#,
        r#"{"ClientToken":"7c9e6679-7425-40de-944b-e07fc1f90ae7","key":"PROJ-1234","sha":"@"}"#,
        r#"{"token_type":"bearer","max_tokens":40000,"password":null,"signature":"@","code":"@"}"#,
        r#"{"dependencies":{"jsonwebtoken":"^9.0.0","registry-auth-token":"5.0.2"},"author":"@"}"#,
        "<Key>photos/@.jpg</Key><NextMarker>@</NextMarker>",
        "token = self.read_token()\npassword: ${{ secrets.PASSWORD }}\nPass the token: it is needed",
    ];
    for text in data {
        let asked = "POST /a?page_token=@&sort_key=@\nidempotency-key: @\ncookie: theme=dark";
        let [asked, answered] =
            [asked, &format!("200\netag: @\n\n{text}")].map(|it| it.replace('@', SECRET));
        let recording = recording(&[(&asked, &answered)]);
        assert_eq!(har(&recording.scrubbed(&[]).0), har(&recording));
    }
}

#[test]
fn a_login_replays_with_another_password_and_its_token_comes_back() {
    let (scrubbed, pairs) = recording(&[
        (
            "POST /admin/login\n\n{\"user\":\"admin\",\"password\":\"admin\"}",
            &format!("200\ncontent-md5: x\n\n{{\"access_token\":\"{SECRET}\"}}"),
        ),
        (&format!("GET /feeds/{SECRET}/new"), "200"),
    ])
    .scrubbed(&[]);
    let stand_in = &pairs[0].1;
    assert_eq!(
        body(&scrubbed, 0),
        format!("{{\"access_token\":\"{stand_in}\"}}")
    );
    assert!(scrubbed.entries()[0].response.headers.is_empty());
    let login = request("POST /admin/login\n\n{\"user\":\"admin\",\"password\":\"x\"}");
    assert_eq!(scrubbed.matching(&login), [0]);
    assert_eq!(
        scrubbed.matching(&request(&format!("GET /feeds/{stand_in}/new"))),
        [1]
    );
}

#[test]
fn a_known_secret_under_no_name_replays_with_another() {
    let asked = |secret: &str| format!("POST /hooks/{secret}\n\n{{\"who\":\"{secret}\"}}");
    let (scrubbed, _) = recording(&[(&asked(SECRET), "200")]).scrubbed(&[SECRET.into()]);
    assert!(!har(&scrubbed).contains(SECRET));
    assert_eq!(scrubbed.matching(&request(&asked("dummy"))), [0]);
}

#[test]
fn a_credential_inside_a_longer_body_may_differ_and_nothing_else_may() {
    let query = |password: &str, page: u8| {
        format!(
            "POST /q\n\n{{\"query\":\"{{ all(password: \\\"{password}\\\", page: {page}) }}\"}}"
        )
    };
    let binary = |path: &str, password: &str| format!("POST {path}\n\n\0\u{12}{password}");
    let (scrubbed, _) = recording(&[
        (&query(SECRET, 1), "200"),
        (&binary("/login", SECRET), "200"),
        (&binary("/get", "a"), "200"),
    ])
    .scrubbed(&[]);
    let matching = |asked: String| scrubbed.matching(&request(&asked)).to_vec();
    assert_eq!(matching(query("other-one", 1)), [0]);
    assert_eq!(matching(binary("/login", "other")), [1]);
    assert!(matching(query("other-one", 2)).is_empty() && matching(binary("/get", "b")).is_empty());
}

#[test]
fn a_typed_password_is_replaced_to_its_end() {
    let recording = recording(&[(
        "POST /a\n\npassword=ab#tail'1&pin=two words",
        "200\n\npasswd: correcthorse\n",
    )]);
    let har = har(&recording.scrubbed(&["two words".into()]).0);
    assert!(
        !["tail", "words", "horse"]
            .iter()
            .any(|part| har.contains(part)),
        "{har}"
    );
}

#[test]
fn what_clients_decode_can_still_be_decoded() {
    let encode = |text: &str| BASE64_URL_SAFE_NO_PAD.encode(text);
    let expiry = jiff::Timestamp::now().as_second() + 60;
    let claims = encode(&format!(r#"{{"sub":"ann","exp":{expiry}}}"#));
    let jwt = format!("{}.{claims}.{SECRET}", encode(r#"{"alg":"HS256"}"#));
    let login = BASE64_STANDARD.encode("AWS:hunter2-pass");
    let answer =
        format!(r#"{{"id":"{jwt}","authorizationToken":"{login}","echo":"hunter2-pass"}}"#);
    let (scrubbed, _) = recording(&[("GET /a", &format!("200\n\n{answer}"))]).scrubbed(&[]);
    let text = body(&scrubbed, 0);
    assert!(
        !text.contains(SECRET) && !text.contains("hunter2"),
        "{text}"
    );
    let answer: serde_json::Value = serde_json::from_str(&text).unwrap();
    let claims = answer["id"].as_str().unwrap().split('.').nth(1).unwrap();
    assert_eq!(claims, encode(r#"{"sub":"ann","exp":4102444800}"#));
    let login = BASE64_STANDARD.decode(answer["authorizationToken"].as_str().unwrap());
    assert_eq!(login.unwrap(), b"AWS:standin2AAAA");
}

proptest! {
    #![proptest_config(crate::properties())]

    #[test]
    fn a_password_is_gone_in_every_spelling_and_json_stays_json(secret in "[g-z]{4}[0-9][ -~é]{0,30}[G-Z]{6}") {
        let percent: String = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let basic = BASE64_STANDARD.encode(format!("me:{secret}"));
        let nested = serde_json::to_string(&secret).unwrap();
        let echo = serde_json::json!([secret, percent, basic, nested, hex::encode(&secret)]);
        let asked = format!("POST /a\n\n{}", serde_json::json!({ "password": secret }));
        let (scrubbed, _) = recording(&[(&asked, &format!("200\n\n{echo}"))]).scrubbed(&[]);
        let har = har(&scrubbed);
        for leak in [&secret[..5], &secret[secret.len() - 6..], &basic[4..12], &hex::encode(&secret[..5])] {
            prop_assert!(!har.contains(leak), "{leak} in {har}");
        }
        prop_assert!(serde_json::from_str::<serde_json::Value>(&body(&scrubbed, 0)).is_ok());
    }
}
