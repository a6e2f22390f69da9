use proptest::prelude::*;

use super::*;

const FORM: &str = "content-type: application/x-www-form-urlencoded";

fn is_match(recorded: &str, asked: &str) -> bool {
    let recording = recording(&[(recorded, "200")]);
    !recording.matching(&request(asked)).is_empty()
}

#[test]
fn what_a_client_makes_up_does_not_matter() {
    let upload = |boundary: &str| {
        let part = "Content-Disposition: form-data; name=\"a\"\r\n\r\n1\r\n";
        format!(
            "POST /u\ncontent-type: multipart/form-data; boundary={boundary}\n\n--{boundary}\r\n{part}--{boundary}--"
        )
    };
    let alike = [
        ("GET /a?x=1&y=a+b", "GET /a?y=a%20b&x=1"),
        ("GET /a?nonce=abc&ts=1", "GET /a?nonce=z&ts=2"),
        ("GET /a?_=1798761600123", "GET /a?_=1798761777000"),
        ("GET /a?1798761600", "GET /a?1798761777"),
        ("GET /a?r=0.4829174629", "GET /a?r=0.91827364551"),
        ("GET /a?r=9f86d081", "GET /a?r=deadbeef"),
        (
            "GET /a?since=2027-01-04T10:00:00Z",
            "GET /a?since=2027-02-01T11:30:05.5Z",
        ),
        (
            "GET /a?api_key=first&sig=aa",
            "GET /a?api_key=another&sig=bb",
        ),
        (
            "GET /a?X-Amz-Date=20270104T172436Z",
            "GET /a?X-Amz-Date=20280104T000000Z",
        ),
        (
            "GET /a\nauthorization: Bearer a",
            "GET /a\nauthorization: Bearer b",
        ),
        ("GET /a", "GET /a\nrange: bytes=5-"),
        ("GET /a", "GET 127.0.0.1:4000/a"),
        ("GET 127.0.0.1:3000/a", "GET localhost:4000/a"),
        (
            "POST /a\n\n{\"a\":1,\"b\":[2]}",
            "POST /a\n\n{ \"b\": [2], \"a\": 1, \"after\": null }",
        ),
        (
            "POST /a\n\n{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"m\"}",
            "POST /a\n\n{\"jsonrpc\":\"2.0\",\"id\":\"x\",\"method\":\"m\"}",
        ),
        (
            "PUT /jobs/0e0b2a52-7f6c-4a53-9d0e-6f1c0a7d3b11",
            "PUT /jobs/7c9e6679-7425-40de-944b-e07fc1f90ae7",
        ),
        (
            "POST /a\n\n<Sent>2027-01-04T10:00:00Z</Sent>",
            "POST /a\n\n<Sent>2027-01-05T10:00:09Z</Sent>",
        ),
        (&upload("one"), &upload("other")),
    ];
    for (recorded, asked) in alike {
        assert!(is_match(recorded, asked), "{asked}");
    }
}

#[test]
fn another_request_gets_no_answer() {
    let unlike = [
        ("GET /a", "POST /a"),
        ("GET /a", "GET other.test/a"),
        ("GET /a", "GET /a/"),
        ("GET /a", "GET /a\nupgrade: websocket"),
        ("GET /items/1", "GET /items/2"),
        ("GET /a?q=lamp", "GET /a?q=desk"),
        ("GET /a?id=1798761600", "GET /a?id=1798761601"),
        ("GET /a?page=1", "GET /a?page=2"),
        ("GET /a", "GET /a?token=9f86d081884c7d65"),
        ("GET /a?token=", "GET /a?token=9f86d081884c7d65"),
        (
            "GET /a?pageToken=9f86d081884c7d65",
            "GET /a?pageToken=9a2feaa0c55ad015",
        ),
        ("GET /a\nrange: bytes=0-9", "GET /a\nrange: bytes=10-19"),
        ("GET /a", "GET /a\nx-ms-continuation: 2"),
        (
            "POST /\nx-amz-target: List\n\n{}",
            "POST /\nx-amz-target: Drop\n\n{}",
        ),
        ("POST /a\n\n{\"count\":1}", "POST /a\n\n{\"count\":2}"),
        ("POST /a\n\n{\"count\":1}", "POST /a"),
        ("POST /a\n\n\0\u{1}", "POST /a\n\n\0\u{2}"),
        (
            "DELETE /jobs/0e0b2a52-7f6c-4a53-9d0e-6f1c0a7d3b11",
            "DELETE /jobs/7c9e6679-7425-40de-944b-e07fc1f90ae7",
        ),
    ];
    for (recorded, asked) in unlike {
        assert!(!is_match(recorded, asked), "{asked}");
    }
}

#[test]
fn headers_tell_requests_apart_where_the_recording_has_both() {
    let recording = recording(&[
        ("GET /a\naccept: text/csv\nx-request-id: 1", "401"),
        ("GET /a\naccept: text/csv\nauthorization: Bearer old", "401"),
        ("GET /a\naccept: text/csv\nauthorization: Bearer new", "200"),
        ("GET /a\naccept: text/xml\nauthorization: Bearer new", "200"),
    ]);
    let matching = |asked: &str| recording.matching(&request(asked)).to_vec();
    assert_eq!(matching("GET /a\naccept: text/csv\nx-request-id: 7"), [0]);
    assert_eq!(
        matching("GET /a\naccept: text/csv\nauthorization: x\nx-retry: 2"),
        [1, 2]
    );
    assert_eq!(matching("GET /a\naccept: text/xml\nauthorization: x"), [3]);
    assert_eq!(matching("GET /a\naccept: */*"), [0]);
}

#[test]
fn polls_are_one_request_even_in_the_second_of_a_recorded_one() {
    let recording = recording(&[
        ("GET /job?ts=1798761600", "202"),
        ("GET /job?ts=1798761601", "200"),
    ]);
    assert_eq!(
        recording.matching(&request("GET /job?ts=1798761601")),
        [0, 1]
    );
}

#[test]
fn a_time_that_the_server_gave_is_a_cursor() {
    let recording = recording(&[("GET /log?since=1798761600", "200\n\n{\"last\":1798761655}")]);
    assert_eq!(
        recording.matching(&request("GET /log?since=1798769999")),
        [0]
    );
    assert!(
        recording
            .matching(&request("GET /log?since=1798761655"))
            .is_empty()
    );
}

#[test]
fn a_miss_names_the_nearest_request_and_no_credential() {
    let recording = recording(&[
        ("GET /other", "200"),
        (
            "POST /q?api_key=k3y-in-url\n\n{\"v\":{\"name\":\"a\"},\"nonce\":1}",
            "200",
        ),
    ]);
    let asked = request("POST /q?api_key=other\n\n{\"v\":{\"name\":\"b\"},\"nonce\":2}");
    let shown = "POST https://api.test/q?api_key=[redacted]";
    assert_eq!(
        recording.describe_miss(&asked),
        format!(
            "{shown} is not in the recording; the nearest is {shown}, which differs in `v.name` of its body"
        )
    );
}

/// A request for the page at `cursor`, in one of the ways that APIs spell it.
fn page(style: usize, name: &str, cursor: Option<&str>, noise: &(String, u32)) -> String {
    let (nonce, time) = (&noise.0, 1_798_761_600 + noise.1);
    let with = |text: String| cursor.map_or(String::new(), |cursor| text.replace('@', cursor));
    let pair = with(format!("&{name}=@"));
    match style {
        0 => format!("GET /items?r={nonce}&at={time}{pair}"),
        1 => format!("POST /items\n{FORM}\n\nnonce={nonce}&timestamp={time}{pair}"),
        2 => {
            let member = with(format!(",\"{name}\":\"@\""));
            format!(
                "POST /items\n\n{{\"ref1\":{{\"r\":\"{nonce}\"}},\"v\":{{\"at\":{time}{member}}}}}"
            )
        }
        _ => {
            let argument = with(format!(", {name}: \\\"@\\\""));
            format!("POST /graphql?r={nonce}\n\n{{\"query\":\"{{ items(first: 5{argument}) }}\"}}")
        }
    }
}

proptest! {
    #![proptest_config(crate::properties())]

    #[test]
    fn each_page_gets_its_own_answer_whatever_the_noise(
        style in 0..4usize,
        name in prop::sample::select(vec!["cursor", "after", "token", "key", "c", "NextToken"]),
        cursors in prop::collection::hash_set("[1-9][0-9]{0,3}|[a-f0-9]{32}|[A-Za-z0-9]{6,24}", 1..6),
        noise in prop::collection::vec(("[a-f][0-9][a-f0-9]{14}", 0..100_000u32), 12),
        recorded in 1..6usize,
    ) {
        let cursors: Vec<_> = [None].into_iter().chain(cursors.iter().map(|it| Some(&**it))).collect();
        let recorded = recorded.min(cursors.len());
        let entries = (0..recorded).map(|index| {
            let next = cursors.get(index + 1).copied().flatten().unwrap_or_default();
            entry(&page(style, name, cursors[index], &noise[index]), &format!("200\n\n{{\"more\":\"{next}\"}}"))
        });
        let recording = Recording::new(entries.collect());
        for (index, cursor) in cursors.iter().enumerate().take(recorded + 1) {
            let asked = request(&page(style, name, *cursor, &noise[6 + index]));
            let expected = if index < recorded { vec![index] } else { vec![] };
            prop_assert_eq!(recording.matching(&asked), expected, "{:?}", asked);
        }
    }

    #[test]
    fn a_recorded_request_matches_itself_also_after_scrubbing(
        targets in prop::collection::vec("/[a-c/]{0,4}\\?((token|ts|q|page|password)=[a-cX0-9%]{0,18}&){0,3}", 1..8),
        body in "\\PC{0,20}",
    ) {
        let entries = targets.iter().map(|target| entry(&format!("POST {target}\n\n{body}"), "200"));
        let recording = Recording::new(entries.collect());
        for recording in [recording.scrubbed(&[]).0, recording] {
            for (index, entry) in recording.entries().iter().enumerate() {
                let matching = recording.matching(&entry.request);
                prop_assert!(matching.contains(&index) && matching.is_sorted());
            }
        }
    }
}
