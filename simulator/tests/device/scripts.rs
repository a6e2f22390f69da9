//! Scripts load strictly and survive a trip through JSON.

use std::time::Duration;

use clivet_simulator::{Fault, On, Script, Simulator, Span};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::client::script;

#[test]
fn a_script_round_trips_and_fits_its_schema() {
    let original = script(
        r#"remote = true
        pin = "{pin}"
        profile = "2.16.1"
        library = { games = 3, awkward = true }
        lifecycle = { launch = "never", stop = "1.5s", api-skew = "-500ms" }
        fault = [{ on = "call", method = "media.*", do = "drop-reply", jitter = "250us" }]
        route = []"#,
    );
    let value = serde_json::to_value(&original).unwrap();
    assert_eq!(value["route"], serde_json::json!([]));
    assert!(value.get("emit").is_none());
    assert_eq!(
        serde_json::from_value::<Script>(value.clone()).unwrap(),
        original
    );
    let schema = schemars::schema_for!(Script).to_value();
    assert!(schema["$defs"].get("Fault").is_some(), "{schema}");
    assert!(jsonschema::is_valid(&schema, &value));
    assert!(!jsonschema::is_valid(
        &schema,
        &serde_json::json!({ "fault": [{ "on": "call", "dely": "1s" }] })
    ));
}

#[test]
fn a_nonsensical_table_is_refused_at_its_line() {
    for (table, keys, cause) in [
        (
            "fault",
            "on = 'call'\nstatus = 429",
            "`status` means nothing with on = \"call\"",
        ),
        (
            "fault",
            "on = 'call'\nresult = 1\nraw = 'x'",
            "exclude each other",
        ),
        (
            "fault",
            "on = 'http'\nevery = 0\nstatus = 500",
            "at least 1",
        ),
        ("fault", "on = 'upgrade'", "does nothing"),
        ("fault", "on = 'http'\nstatus = 42", "from 200 to 599"),
        (
            "fault",
            "on = 'http'\nretry-after = '1s'",
            "needs a `status`",
        ),
        ("fault", "dely = '1s'\non = 'http'", "unknown field `dely`"),
        ("fault", "delay = '-1s'\non = 'http'", "is negative"),
        ("emit", "at = '1s'", "does nothing"),
        ("emit", "raw = 'x'\nparams = {}", "needs a `method`"),
        ("route", "path = 'v1'", "starts with /"),
        ("route", "body = 'x'", "missing field `path`"),
    ] {
        let text = format!("[[fault]]\non = 'http'\nstatus = 500\n[[{table}]]\n{keys}");
        let error = toml::from_str::<Script>(&text).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
        let line = text[..error.span().unwrap().start].matches('\n').count() + 1;
        assert!((4..=5).contains(&line), "{error}");
    }
}

#[test]
fn starting_checks_what_loading_cannot() {
    let built = Script::default().fault(Fault::on(On::Call).status(429));
    let scripts = [
        built,
        script("pin = '12'"),
        script("allow-run = ['(']"),
        script("upstream = 'http://x/v1'"),
        script("fault = [{ on = 'call', method = 'medai', delay = '1s' }]"),
        script("route = [{ path = '{v1}' }]"),
    ];
    for (script, cause) in scripts.into_iter().zip([
        "fault 1",
        "six digits",
        "allow-run",
        "HOST:PORT",
        "fault 1: Core has no method \"medai\"",
        "starts with /",
    ]) {
        let error = Simulator::start(script).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_span_reads_back_as_written(nanos in 0u64..1000, scale in 0u32..14) {
        let span = Span::from(Duration::from_nanos(nanos * 10u64.pow(scale)));
        prop_assert_eq!(span.to_string().parse(), Ok(span));
    }
}
