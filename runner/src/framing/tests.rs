use std::sync::Arc;

use clivet_suites::Schema;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{
    Format::{Document, Lines},
    *,
};

fn read_with(format: Format, schemas: &[Arc<Schema>], bytes: &[u8], chunk: usize) -> Reading {
    let mut reader = Reader::new(format, schemas.to_vec());
    bytes.chunks(chunk).for_each(|chunk| reader.feed(chunk));
    reader.finish(false)
}

fn read(format: Format, bytes: impl AsRef<[u8]>) -> Reading {
    read_with(format, &[], bytes.as_ref(), 50_000)
}

fn read_cut(format: Format, text: &str) -> Reading {
    let mut reader = Reader::new(format, Vec::new());
    reader.feed(text.as_bytes());
    reader.finish(true)
}

fn rules(reading: &Reading) -> Vec<&'static str> {
    reading.flaws.iter().map(|flaw| flaw.rule.id()).collect()
}

fn marked(flaw: &Flaw) -> &[u8] {
    &flaw.context[flaw.marked.clone()]
}

fn schema(source: Value) -> Arc<Schema> {
    Arc::new(Schema::from_value("test.json", source).unwrap())
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn each_cause_is_one_flaw_on_the_offending_bytes() {
    let cases: &[(&[u8], &str, &[u8])] = &[
        (b"", "no-output", b""),
        (b" \r\n", "no-output", b""),
        (b"Loading...\n{}", "stray-text", b"Loading..."),
        (b"nothing found\n", "stray-text", b"nothing found"),
        (b"[INFO] x\n{}", "stray-text", b"[INFO] x"),
        (b"[1/3] go\n{}", "stray-text", b"[1/3] go"),
        (b"[1] Done\n{}", "stray-text", b"[1] Done"),
        (b"[=>  ] 5%\n{}", "stray-text", b"[=>  ] 5%"),
        (b"[True]", "invalid-json", b"True"),
        (b"100% done\n{}", "stray-text", b"100% done"),
        (b"3 files\n{}", "stray-text", b"3 files"),
        (b"1.2.3\n", "stray-text", b"1.2.3"),
        (b"- item\n", "stray-text", b"- item"),
        (b"\"x\" is gone\n", "stray-text", b"\"x\" is gone"),
        (b"{}\n[INFO] x\n", "stray-text", b"[INFO] x"),
        (b"[]\n100% done", "stray-text", b"100% done"),
        (b"{} ok", "stray-text", b"ok"),
        (b"[\nError: no\n", "stray-text", b"Error: no"),
        (b"\x1b[1;39m{}", "colour", b"\x1b[1;39m"),
        (b"[\"\x1b[31mx\"]", "colour", b"\x1b[31m"),
        (b"\xEF\xBB\xBF{}", "bom", b"\xEF\xBB\xBF"),
        (b"\xFF\xFE{\0}\0", "bom", b"\xFF\xFE"),
        (b"[\"a\xFFb\"]", "invalid-utf8", b"\xFF"),
        (b"[\"\xC3\"]", "invalid-utf8", b"\xC3"),
        (b"{\"a\":1,\"\\u0061\":2}", "duplicate-key", b"\"\\u0061\""),
        (b"[\n", "truncated", b""),
        (b"{\"a\":\"\xC3", "truncated", b""),
        (b"{}{}", "extra-document", b"{}"),
        (b"{}\n{\n}\n", "extra-document", b"{"),
        (b"1\n2\n", "extra-document", b"2"),
        (b"[NaN]", "bad-number", b"NaN"),
        (b"nan\n", "bad-number", b"nan"),
        (b"{\"c\": +Inf}", "bad-number", b"+Inf"),
        (b"[-Infinity]", "bad-number", b"-Infinity"),
        (b"[0xff]", "bad-number", b"0xff"),
        (b"[1.]", "bad-number", b"1."),
        (b"012", "bad-number", b"012"),
        (b"[1,2,]", "invalid-json", b"]"),
        (b"{'a':1}", "invalid-json", b"'"),
        (b"{\"a\":None}", "invalid-json", b"None"),
        (b"{\"a\":4,97}", "invalid-json", b"97"),
        (b"[\"\\x41\"]", "invalid-json", b"\\x"),
        (b"[\"a\tb\"]", "invalid-json", b"\t"),
    ];
    for (text, rule, bytes) in cases {
        let (reading, shown) = (read(Document, text), text.escape_ascii());
        assert_eq!(rules(&reading), [*rule], "{shown}");
        assert_eq!(marked(&reading.flaws[0]), *bytes, "{shown}");
        assert_eq!(reading.readable, *rule == "duplicate-key", "{shown}");
    }
}

#[test]
fn lines_are_judged_one_by_one() {
    let cases: &[(&str, &[&str], u64)] = &[
        ("", &[], 0),
        ("{}\r\n {\"a\": \"\u{2028}\"} \n{}", &[], 3),
        ("\n", &["blank-line"], 0),
        ("{}\n[{}]\n", &["not-an-object"], 2),
        ("{}{}\n", &["extra-document"], 0),
        ("{}\ndone\n{}\n", &["stray-text"], 2),
        ("{}\n-\n{}\n", &["stray-text"], 2),
        (
            "{\n  \"a\": [\n    1\n  ]\n}\n{}\n",
            &["multi-line-record"],
            1,
        ),
        ("[\n{},\n{}\n]\n", &["multi-line-record"], 0),
        ("{\"a\":\"x\r\ny\"}\r\n", &["multi-line-record"], 0),
        ("{\"a\":1\n{\"b\":2}\n", &["truncated"], 1),
        ("{}\n{\"a\":", &["truncated"], 1),
    ];
    for (text, expected, records) in cases {
        let reading = read(Lines, text);
        assert_eq!(rules(&reading), *expected, "{text:?}");
        assert_eq!(reading.records, *records, "{text:?}");
    }
}

#[test]
fn our_own_cut_is_no_flaw_but_hides_none() {
    assert!(read_cut(Document, "").flaws.is_empty());
    let document = read_cut(Document, "{\"a\":");
    assert!(document.flaws.is_empty() && !document.readable);
    let lines = read_cut(Lines, "{}\n{\"a\":");
    assert!(lines.flaws.is_empty() && lines.readable && lines.records == 1);
    assert_eq!(rules(&read_cut(Document, "wait")), ["stray-text"]);
    assert_eq!(rules(&read_cut(Lines, "{\n")), ["multi-line-record"]);
}

#[test]
fn a_flood_of_flaws_is_counted_not_kept() {
    let mut reader = Reader::new(Lines, Vec::new());
    reader.feed("y\n".repeat(1000).as_bytes());
    assert!(reader.spoiled());
    let flaws = reader.finish(false).flaws;
    assert_eq!(flaws.len(), 3);
    assert!(flaws[0].message.ends_with("(the first of 1000)"));
}

#[test]
fn a_duplicate_key_is_named_with_its_path_and_values() {
    let reading = read(Document, r#"{"a/b":[0,{"id":1,"x":{"id":3},"id":"two"}]}"#);
    assert_eq!(rules(&reading), ["duplicate-key"]);
    let message = &reading.flaws[0].message;
    assert!(message.contains("/a~1b/1/id"), "{message}");
    assert!(
        message.contains(r#"first as 1 and then as "two""#),
        "{message}"
    );
    assert!(
        read(Document, r#"{"\ud800":1,"\ud801":2}"#)
            .flaws
            .is_empty()
    );
}

#[test]
fn a_flaw_far_into_a_wide_object_keeps_its_place() {
    let members: String = (0..30_000).map(|key| format!("\"{key}\":0,\n")).collect();
    let reading = read(Document, format!("{{{members}\"7\":1}}"));
    assert_eq!(rules(&reading), ["duplicate-key"]);
    let flaw = &reading.flaws[0];
    assert_eq!((flaw.line, flaw.offset), (30_001, members.len() as u64 + 1));
}

#[test]
fn nesting_past_the_limit_is_no_flaw_unless_the_text_is_invalid() {
    assert!(read(Document, nested(1000)).readable);
    let deep = read(Document, nested(1001));
    assert!(deep.flaws.is_empty() && !deep.readable && deep.limit.is_some());
    let unclosed = read(Document, "[".repeat(100_000));
    assert_eq!(
        (rules(&unclosed), unclosed.limit),
        (vec!["truncated"], None)
    );
}

#[test]
fn a_record_may_reach_the_limit_but_not_pass_it() {
    let record = |length: usize| format!("{{\"a\":\"{}\"}}\n{{}}\n", "x".repeat(length - 8));
    assert_eq!(read(Lines, record(RECORD_LIMIT)).records, 2);
    let long = read(Lines, record(RECORD_LIMIT + 1));
    assert!(long.flaws.is_empty() && long.limit.is_some() && long.records == 1);
    let prose = read(Lines, "y".repeat(RECORD_LIMIT + 1));
    assert_eq!((rules(&prose), prose.limit), (vec!["stray-text"], None));
}

#[test]
fn a_mismatch_names_its_record_and_pointer() {
    let schemas = [
        schema(json!({"properties": {"at": {"format": "date"}}})),
        schema(json!({"required": ["at"]})),
    ];
    let text = b"{\"at\":\"2020-01-01\"}\n{\"at\":\"noon\"}\n{\"at\":\"\"}\n";
    let reading = read_with(Lines, &schemas, text, 7);
    assert!(reading.readable && reading.schema_flaws[1].is_empty());
    let flaw = &reading.schema_flaws[0][0];
    assert_eq!((flaw.line, marked(flaw)), (2, &b"\"noon\""[..]));
    assert!(flaw.message.starts_with("/at of record 2 does not match"));
    assert!(flaw.message.ends_with("(2 records do not match)"));
}

#[test]
fn every_record_of_a_long_stream_meets_its_schema() {
    let padded = format!("{{\"a\":\"{}\"}}\n", "x".repeat(1000));
    let text = (padded.repeat(400) + "{}\n").repeat(3);
    let schemas = [schema(json!({"required": ["a"]}))];
    let reading = read_with(Lines, &schemas, text.as_bytes(), 4096);
    let lines: Vec<_> = reading.schema_flaws[0]
        .iter()
        .map(|flaw| flaw.line)
        .collect();
    assert_eq!(lines, [401, 802, 1203]);
}

#[test]
fn a_pattern_that_cannot_be_decided_is_a_limit_not_a_mismatch() {
    let schemas = [schema(json!({"pattern": "^(?=(a+)+b)|(a*)*c\\1|a$"}))];
    let text = json!("a".repeat(45)).to_string();
    let reading = read_with(Document, &schemas, text.as_bytes(), 100);
    assert!(reading.schema_flaws[0].is_empty() && reading.limit.is_some());
}

#[test]
fn what_serde_json_refuses_is_still_valid_under_a_schema() {
    let tree = json!({"anyOf": [
        {"type": "number", "minimum": 1e300},
        {"type": "string", "maxLength": 1},
        {"type": "array", "items": {"$ref": "#"}},
    ]});
    let schemas = [schema(tree)];
    let mismatches = |text: &str| {
        let reading = read_with(Document, &schemas, text.as_bytes(), 100);
        assert!(reading.readable);
        reading.schema_flaws[0].len()
    };
    assert_eq!(mismatches(r#"[1e999, "\ud800"]"#), 0);
    assert_eq!(mismatches(&nested(1000)), 0);
    assert_eq!(mismatches("-1e999"), 1);
    assert_eq!(value(br#""a\udc00""#), Some(json!("a\u{FFFD}")));
    assert!(value(nested(1000).as_bytes()).is_some());
}

#[test]
fn objects_are_found_among_other_lines() {
    let text = "log {}\n{\n \"a\":\n{}\n}\r\n{} x\n{\"cut\":\n{\"b\":1}\nend\n{}";
    let found = embedded_objects(text.as_bytes());
    let found: Vec<_> = found.into_iter().map(|span| &text[span]).collect();
    assert_eq!(found, ["{\n \"a\":\n{}\n}", "{\"b\":1}", "{}"]);
}

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "(?s).{0,12}".prop_map(Value::from),
        (0..700usize).prop_map(|length| "é\"".repeat(length).into()),
    ];
    leaf.prop_recursive(4, 32, 6, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec(("[ab\n]{0,2}", inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

/// Valid texts with a few bytes overwritten.
fn texts() -> impl Strategy<Value = Vec<u8>> {
    let byte = prop::sample::select(&b"{}[]\",:\\ \r\n0-.eabut\x1b\xC3\xFF"[..]);
    let edits = prop::collection::vec((any::<prop::sample::Index>(), byte), 0..3);
    (values(), any::<bool>(), edits).prop_map(|(value, indented, edits)| {
        let mut text = match indented {
            true => format!("{value:#}").into_bytes(),
            false => format!("{value}").into_bytes(),
        };
        for (index, byte) in edits {
            *index.get_mut(&mut text) = byte;
        }
        text
    })
}

/// Schemas that between them read every aspect of a value, at every depth.
fn probes() -> Vec<Arc<Schema>> {
    let probes = [
        json!({"type": ["integer", "array", "object", "boolean"]}),
        json!({"minimum": 0, "maxLength": 5}),
        json!({"minItems": 2, "maxProperties": 2}),
        json!({"uniqueItems": true}),
        json!({"required": ["a"], "properties": {"\n": false}}),
        json!({"propertyNames": {"pattern": "^[a\n]*$"}}),
        json!({"not": {"enum": [null, true, "", [], {}]}}),
    ];
    let at_every_depth = |probe| {
        let within = json!({"$ref": "#"});
        schema(json!({"allOf": [probe], "items": within, "additionalProperties": within}))
    };
    probes.map(at_every_depth).into()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(400)
    })]

    #[test]
    fn chunking_makes_no_difference(text in texts(), chunk in 1..40usize) {
        for format in [Document, Lines] {
            prop_assert_eq!(read_with(format, &[], &text, chunk), read(format, &text));
        }
    }

    #[test]
    fn the_grammar_is_that_of_serde_json(text in texts()) {
        let valid = str::from_utf8(&text)
            .is_ok_and(|text| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok());
        prop_assert_eq!(read(Document, &text).readable, valid);
        prop_assert_eq!(value(&text).is_some(), valid);
        if let Ok(expected) = serde_json::from_slice::<Value>(&text) {
            prop_assert_eq!(value(&text), Some(expected));
        }
    }

    #[test]
    fn a_schema_sees_the_same_value_as_in_serde_json(value in values(), schemas in Just(probes())) {
        let reading = read_with(Document, &schemas, value.to_string().as_bytes(), 100);
        for (schema, flaws) in schemas.iter().zip(reading.schema_flaws) {
            let expected = schema.validator().is_valid(&value);
            prop_assert_eq!(flaws.is_empty(), expected, "{}", schema.source());
        }
    }

    #[test]
    fn embedded_objects_are_objects(texts in prop::collection::vec(texts(), 0..4)) {
        let text = texts.join(&b'\n');
        for span in embedded_objects(&text) {
            prop_assert!(value(&text[span]).is_some_and(|value| value.is_object()));
        }
    }
}
