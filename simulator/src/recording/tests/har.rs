use std::path::Path;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::message::{Message, Side};

fn parse(text: &[u8]) -> Result<Recording, String> {
    Recording::parse(Path::new("api.har"), text).map_err(|error| error.to_string())
}

fn of_entries(entries: Value) -> Result<Recording, String> {
    parse(format!("{:#}", json!({ "log": { "entries": entries } })).as_bytes())
}

#[test]
fn an_error_names_the_file_the_place_and_the_cause() {
    let get = json!({ "method": "GET", "url": "https://a.test/" });
    let flawed = [
        (
            json!({ "request": { "method": "GET" } }),
            "[0].request: missing field `url` at line 7",
        ),
        (
            json!({ "request": { "method": "GET", "url": "/a" } }),
            "[0].request.url: must be a whole URL",
        ),
        (
            json!({ "request": get, "response": { "status": 42 } }),
            "[0].response.status: 42 is no",
        ),
        (
            json!({ "request": get, "response": { "status": 200, "content": { "text": "!", "encoding": "base64" } } }),
            "[0].response.content.text: this is not base64",
        ),
    ];
    for (entry, expected) in flawed {
        let error = of_entries(json!([entry])).unwrap_err();
        assert!(
            error.starts_with(&format!("api.har: log.entries{expected}")),
            "{error}"
        );
    }
    assert!(parse(b"{\"log\":\n{").unwrap_err().contains("line 2"));
    assert!(
        parse(b"\n\xff")
            .unwrap_err()
            .contains("line 2 is not UTF-8")
    );
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(Recording::LARGEST + 1).unwrap();
    let error = Recording::load(file.path()).unwrap_err().to_string();
    assert!(error.ends_with("512 MiB at most"), "{error}");
}

#[test]
fn what_browsers_add_and_leave_out_is_understood() {
    let get = |url: &str| json!({ "method": "GET", "url": url, "headers": [{ "name": ":path", "value": "/" }] });
    let headers = json!([
        { "name": "Content-Encoding", "value": "br" },
        { "name": "Content-Length", "value": "99" },
        { "name": "Set-Cookie", "value": "a=1\nb=2" },
    ]);
    let content = json!({ "mimeType": "text/plain; charset=ISO-8859-1", "text": "é" });
    let recording = of_entries(json!([
        { "request": get("data:image/png;base64,AA=="), "response": { "status": 200 } },
        { "request": get("https://a.test/blocked"), "response": { "status": 0 } },
        { "request": get("HTTPS://me@A.test:443?q#top"), "response": { "status": 200, "headers": headers, "content": content } },
        { "request": get("https://a.test/big"), "response": { "status": 200, "content": { "size": 9 } } },
    ]));
    let recording = recording.unwrap();
    let [text, big] = recording.entries() else {
        panic!("{recording:?}")
    };
    assert_eq!(text.request.url(), "https://a.test/?q");
    assert_eq!(text.response.body, b"\xe9"[..]);
    assert_eq!(text.response.header("content-length"), Some("1"));
    assert_eq!(text.response.header("content-encoding"), None);
    assert_eq!(
        text.response.headers.get_all("set-cookie").iter().count(),
        2
    );
    assert!(big.lacks_body && !text.lacks_body);
}

proptest! {
    #![proptest_config(crate::properties())]

    #[test]
    fn what_is_written_is_read_back(
        body in prop_oneof![any::<Vec<u8>>(), any::<String>().prop_map(String::into_bytes)],
        text in any::<String>(),
        charset in "utf-8|latin1|utf-16",
        as_utf16: bool,
    ) {
        let mut socket = entry("GET a.test:8443/ws?a=%20\nupgrade: websocket", "101");
        socket.messages = vec![
            Message { at_ms: 0.0, from: Side::Client, binary: false, data: text.into() },
            Message { at_ms: 250.0, from: Side::Device, binary: true, data: body.clone().into() },
        ];
        let mut plain = entry("POST /a\nx: 1\nx: 2", &format!("200\ncontent-type: text/plain; charset={charset}"));
        Arc::make_mut(&mut plain.request).body = body.clone().into();
        let response = Arc::make_mut(&mut plain.response);
        response.body = body.into();
        response.trailers = parts("x\ngrpc-status: 0").1;
        let recording = Recording::new(vec![socket, plain]);
        let saved = format!("\u{feff}{}", har(&recording));
        let saved = if as_utf16 { saved.encode_utf16().flat_map(u16::to_le_bytes).collect() } else { saved.into_bytes() };
        let read = parse(&saved).unwrap();
        prop_assert_eq!(read.entries(), recording.entries());
    }
}
