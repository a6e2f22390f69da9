//! Bodies in the journal, and the faults that shape their delivery.

use std::{
    io::{ErrorKind, Read, Write},
    time::{Duration, SystemTime},
};

use clivet_simulator::Simulator;
use flate2::{Compression, write::GzEncoder};

use crate::{
    client::{connect, events, http, refusal, request, start},
    curl::{VERSIONS, assert_obstacle, curl, exchanges},
};

const BODY: &str = "0123456789é";

fn delivering(keys: &str) -> Simulator {
    start(&format!(
        "intercept = true\nroute = [{{ path = '/', body = '{BODY}' }}]\nfault = [{{ on = 'http', {keys} }}]"
    ))
}

fn post(simulator: &Simulator, headers: &str, body: &[u8]) -> String {
    let (mut stream, length) = (connect(simulator), body.len());
    write!(
        stream,
        "POST / HTTP/1.1\r\nConnection: close\r\n{headers}Content-Length: {length}\r\n\r\n"
    )
    .unwrap();
    stream.write_all(body).unwrap();
    std::io::read_to_string(stream).unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn the_journal_has_a_request_decoded_and_byte_for_byte() {
    let simulator =
        start("route = [{ path = '/', request-body = '*PLANTED*', body-base64 = '/wA=' }]");
    let stream = connect(&simulator);
    let wire = gzip(b"\xFFPLANTED");
    write!(
        &stream,
        "POST / HTTP/1.1\r\nContent-Encoding: gzip\r\nContent-Length: {}\r\n\r\n",
        wire.len()
    )
    .unwrap();
    (&stream).write_all(&wire).unwrap();
    let exchange = &exchanges(&simulator)[0];
    assert_eq!(exchange.request.body, &b"\xFFPLANTED"[..]);
    assert_eq!(exchange.response.as_ref().unwrap().body, &b"\xFF\0"[..]);
    assert_eq!(events(&simulator, "http")[0]["body_base64"], "/1BMQU5URUQ=");
}

#[test]
fn a_body_past_our_limit_is_an_obstacle_and_one_past_cores_is_not() {
    let simulator = start("route = [{ path = '/' }]");
    assert!(http(&simulator, "POST /api", &" ".repeat(2 << 20)).starts_with("HTTP/1.1 413"));
    assert_eq!(exchanges(&simulator)[0].request.body.len(), 2 << 20);
    assert!(post(&simulator, "", &vec![0; 64 << 20]).starts_with("HTTP/1.1 200"));
    assert_eq!(simulator.obstacles(), [""; 0]);
    assert!(post(&simulator, "", &vec![0; (64 << 20) + 1]).starts_with("HTTP/1.1 413"));
    assert_obstacle(&simulator, "64 MiB");
}

#[test]
fn a_full_journal_stops_growing_and_says_so() {
    let simulator = start("route = [{ path = '/' }]");
    let bomb = gzip(&vec![0; 1 << 20]).repeat(60);
    for _ in 0..5 {
        assert!(post(&simulator, "Content-Encoding: gzip\r\n", &bomb).starts_with("HTTP/1.1 200"));
    }
    assert_eq!(exchanges(&simulator).len(), 4);
    assert_obstacle(&simulator, "256 MiB");
}

#[test]
fn a_legal_delivery_changes_nothing_but_the_wire() {
    for keys in [
        "split-at = 11",
        "drip = '2ms'",
        "compress = 'gzip'",
        "compress = 'gzip', split-at = 999, drip = '1ms'",
    ] {
        let simulator = delivering(keys);
        for version in VERSIONS {
            assert_eq!(
                curl(&simulator, &[version, "--compressed", "https://api.test/"]).text(),
                BODY,
                "{keys}"
            );
        }
        let exchange = &exchanges(&simulator)[0];
        assert_eq!(exchange.response.as_ref().unwrap().body, BODY);
        assert_eq!(exchange.wire_length == Some(12), !keys.contains("gzip"));
        assert!(
            keys == "compress = 'gzip'"
                || exchange.closed_ms.unwrap() - exchange.answered_ms.unwrap() > 20.0
        );
    }
}

#[test]
fn a_cut_body_keeps_its_length_and_lacks_its_end() {
    for (keys, kept) in [
        ("after-bytes = 4, do = 'close'", 4),
        ("after-bytes = 0, do = 'reset'", 0),
        ("after-bytes = 99, do = 'reset'", 11),
    ] {
        let simulator = delivering(keys);
        for version in VERSIONS {
            let fetched = curl(&simulator, &[version, "-i", "https://api.test/"]);
            let shown = String::from_utf8_lossy(&fetched.stdout).to_lowercase();
            assert!(
                fetched.exit != 0 && shown.contains("content-length: 12\r\n"),
                "{keys} {shown}"
            );
            assert!(
                fetched
                    .stdout
                    .ends_with(&[b"\r\n\r\n", &BODY.as_bytes()[..kept]].concat()),
                "{keys} {shown}"
            );
        }
        assert_eq!(
            exchanges(&simulator)[0].response.as_ref().unwrap().body,
            BODY
        );
    }
}

#[test]
fn a_stalled_body_begins_and_the_connection_stays_open() {
    let simulator = delivering("status = 500, body = 'oh no', after-bytes = 2, do = 'stall'");
    let (mut stream, mut got) = (connect(&simulator), Vec::new());
    stream.write_all(request("GET /", "").as_bytes()).unwrap();
    while !got.ends_with(b"\r\n\r\noh") {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        got.extend(byte);
    }
    stream
        .set_read_timeout(Some(Duration::from_millis(150)))
        .unwrap();
    assert_eq!(
        stream.read(&mut [0]).unwrap_err().kind(),
        ErrorKind::WouldBlock
    );
}

#[test]
fn a_retry_date_lies_at_least_as_far_ahead_as_asked() {
    let (simulator, before) = (
        delivering("status = 503, retry-after-date = '3s'"),
        SystemTime::now(),
    );
    http(&simulator, "GET /", "");
    let response = exchanges(&simulator).remove(0).response.unwrap();
    let date = httpdate::parse_http_date(response.header("retry-after").unwrap()).unwrap();
    assert!(
        (before + Duration::from_secs(3)..SystemTime::now() + Duration::from_secs(4))
            .contains(&date)
    );
}

#[test]
fn a_delivery_that_cannot_happen_is_refused() {
    for (keys, cause) in [
        ("on = 'http', after-bytes = 1", "needs do ="),
        ("on = 'http', drip = '1ms', do = 'reset'", "sends none"),
        ("on = 'call', split-at = 1", "means nothing"),
        ("on = 'http', close-code = 1000", "means nothing"),
        ("on = 'call', close-code = 1005", "not 1005"),
        ("on = 'connect', drip = '1ms'", "tcp://"),
        ("on = 'http', body-file = '/no/such/file'", "/no/such/file"),
    ] {
        let refusal = refusal(&format!("fault = [{{ {keys} }}]"));
        assert!(refusal.contains(cause), "{refusal}");
    }
}
