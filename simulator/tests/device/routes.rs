//! What routes match on, and what they answer.

use clivet_simulator::Simulator;

use crate::{
    client::{http, refusal, script, start},
    curl::{VERSIONS, curl},
};

#[test]
fn routes_and_faults_match_on_each_part_of_a_request() {
    let simulator = start(
        r#"intercept = true
        fault = [{ on = "http", host = "down.test", query = { a = "x y" }, body = "fault" }]
        route = [
          { path = "/items?page=2", body = "inline" },
          { path = "/items", query = { page = "3*" }, body = "query" },
          { path = "/*", host = "*.other.test", body = "host" },
          { path = "/*", request-headers = { Authorization = "Bearer *" }, body = "header" },
          { path = "/*", verb = "post", request-body = '*"id":7*', body = "body" },
          { path = "/v?/a b", body = "wildcard" },
          { path = "/*", body = "rest" },
        ]"#,
    );
    for (args, expected) in [
        (&["https://down.test:8443/?a=x+y"][..], "fault"),
        (&["https://down.test/?a=x"], "rest"),
        (&["https://api.test/items?size=1&page=2"], "inline"),
        (&["https://api.test/items?page=22"], "rest"),
        (&["https://api.test/items?page=30"], "query"),
        (&["https://A.other.test/"], "host"),
        (
            &["https://api.test/", "-H", "authorization: Bearer t"],
            "header",
        ),
        (&["https://api.test/", "-d", r#"{"id":7}"#], "body"),
        (&["https://api.test/", "-d", r#"{"id":8}"#], "rest"),
        (&["https://api.test/v1/a%20b"], "wildcard"),
    ] {
        assert_eq!(curl(&simulator, args).text(), expected, "{args:?}");
    }
}

#[test]
fn routes_answer_in_sequence_and_a_fault_uses_none_up() {
    let simulator = start(
        "fault = [{ on = 'http', times = 1, body = 'f' }]
        route = [{ path = '/', times = 2, body = 'a' }, { path = '/', times = 1, body = 'b' }]",
    );
    let bodies = (0..5).map(|_| http(&simulator, "GET /", "").pop().unwrap());
    assert_eq!(String::from_iter(bodies), "faabb");
}

#[test]
fn a_route_sends_a_file_and_repeated_headers_and_answers_head() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.bin"), b"\xFF\x00\xFE").unwrap();
    let written = "intercept = true\nroute = [{ verb = 'GET', path = '/', body-file = 'a.bin', headers.set-cookie = ['a=1', 'b=2'] }]";
    let simulator = Simulator::start(script(written).relative_to(folder.path())).unwrap();
    for version in VERSIONS {
        assert_eq!(
            curl(&simulator, &[version, "https://api.test/"]).stdout,
            b"\xFF\x00\xFE"
        );
        let head = curl(&simulator, &[version, "-I", "https://api.test/"])
            .text()
            .to_lowercase();
        for line in [
            "set-cookie: a=1\r\nset-cookie: b=2\r\n",
            "content-length: 3\r\n",
            "application/octet-stream",
        ] {
            assert!(head.contains(line), "{head}");
        }
    }
}

#[test]
fn what_can_never_take_effect_is_refused_or_named() {
    for (written, cause) in [
        (
            "route = [{ path = '/items?all' }]",
            "the path \"/items?all\" seems to end in a query",
        ),
        (
            "route = [{ path = '/', host = 'https://api.test' }]",
            "no scheme",
        ),
        (
            "fault = [{ on = 'http', path = 'items', status = 500 }]",
            "starts with /",
        ),
        (
            "upstream = 'tcp://127.0.0.1:1'\nfault = [{ on = 'http', status = 500 }]",
            "raw bytes",
        ),
        (
            "upstream = '127.0.0.1:1'\nreplay = 'a.har'",
            "exclude each other",
        ),
    ] {
        let refusal = refusal(written);
        assert!(refusal.contains(cause), "{refusal}");
    }
    let simulator = start("core = false\napi-keys = ['k']");
    assert!(
        matches!(&simulator.unfired()[..], [only] if only.starts_with("`api-keys` had no effect"))
    );
    simulator.change(script("core = true")).unwrap();
    assert!(simulator.unfired().is_empty());
}

#[test]
fn a_route_that_an_earlier_one_hides_is_named() {
    for (routes, is_hidden) in [
        ("{ path = '/*' }, { path = '/a/*', verb = 'GET' }", true),
        ("{ path = '/a' }, { path = '/a' }", true),
        ("{ path = '/a', times = 1 }, { path = '/a' }", false),
        ("{ path = '/a/*' }, { path = '/*' }", false),
        ("{ path = '/?' }, { path = '/*' }", false),
        ("{ path = '/*', verb = 'GET' }, { path = '/a' }", false),
        ("{ path = '/a', query.page = '2' }, { path = '/a' }", false),
    ] {
        let named = script(&format!("route = [{routes}]")).hidden_route();
        assert_eq!(
            named.is_some_and(|it| it.starts_with("route 2")),
            is_hidden,
            "{routes}"
        );
    }
}
