use clivet_suites::Suite;
use clivet_suites::assertion::Test;
use serde_json::json;

use super::*;

fn breaches(assertion: &str) -> Vec<Breach> {
    let contract =
        "format = 1\nname = 't'\nrevision = 1\nclause.A = { level = 'must', text = 't' }";
    let cases =
        format!("[[case]]\nid = 'c'\nclause = 'A'\nstep = [{{ expect = [{{ {assertion} }}] }}]");
    let suite = Suite::from_text(contract, &cases).unwrap();
    let Test::Select(test) = &suite.cases[0].step[0].expect[0].test else {
        panic!("not a selection")
    };
    let observation = json!({
        "exit": 2,
        "stdout": {
            "code": 2.0, "none": null, "big": 9007199254740993_u64, "empty": [], "note": "first m then z",
            "rows": [{"id": "z", "n": 3, "at": "2026-01-01T10:00:00.5Z"}, {"id": "m", "n": 1, "at": "2026-01-01T10:00:00Z"}],
            "map": {"m": 1, "z": 2}, "basic": "dXNlcjpodW50ZXIyMg==",
        },
        "stderr": {"rows": [{"id": "z", "n": 4}, {"id": "m", "n": 1}]},
    });
    check(test, &observation).unwrap()
}

#[test]
fn each_operator_passes_what_fits_and_catches_what_does_not() {
    let pairs = [
        (
            "$.stdout.code",
            "equals = { select = '$.exit' }",
            "equals = '2'",
        ),
        (
            "$.stdout.big",
            "equals = 9007199254740993",
            "equals = 9007199254740992",
        ),
        (
            "$.stdout.big",
            "equals = 9007199254740993",
            "equals = 9007199254740992.0",
        ),
        (
            "$.stdout.none",
            "equals = { json = 'null' }",
            "absent = true",
        ),
        (
            "$.stdout.map",
            "equals = { z = 2, m = 1 }",
            "equals = { m = 1 }",
        ),
        (
            "$.stdout.rows[*].id",
            "equals = 'm', some = true",
            "equals = 'm'",
        ),
        (
            "$.stdout.rows[*].id",
            "equals = 'q', some = true, not = true",
            "equals = 'm', some = true, not = true",
        ),
        (
            "$.stdout.rows[*].id",
            "equals = { select = '$.stderr.rows[*].id' }",
            "equals = { select = '$.stderr.rows[*].n' }",
        ),
        (
            "$.stdout.rows",
            "equals = { select = '$.stderr.rows' }, ignore = ['$..n', '$..at']",
            "equals = { select = '$.stderr.rows' }, ignore = '$..at'",
        ),
        (
            "$.stdout.rows[*]",
            "schema = { required = ['id'] }",
            "schema = { properties = { n = { maximum = 2 } } }",
        ),
        (
            "$.stdout",
            "contains = ['then', 'rows', 3, { id = 'm' }]",
            "contains = ['then', { id = 'm', n = 3 }]",
        ),
        (
            "$.stdout",
            "lacks = 'hunter22'",
            "lacks = 'hunter22', encoded = true",
        ),
        ("$.stdout", "lacks = ['q', 4]", "lacks = ['q', 3]"),
        ("$.stdout.note", "matches = '^first'", "matches = '^then'"),
        ("$.stdout.rows[*]", "count = 2", "count = 1"),
        (
            "$.stdout.rows[*]",
            "count = { min = 2 }",
            "count = { min = 3 }",
        ),
        (
            "$.stdout.rows[*]",
            "count = { max = 2 }",
            "count = { max = 1 }",
        ),
        (
            "$.stdout.rows[*]",
            "count = { select = '$.exit' }",
            "count = { select = '$.stdout.note' }",
        ),
        (
            "$.stdout.rows[*].id",
            "same-set = { select = '$.stdout.map', keys = true }",
            "same-set = ['m']",
        ),
        (
            "$.stdout.empty",
            "same-set = { select = '$.stdout.empty[*]' }",
            "same-set = ['m']",
        ),
        (
            "$.stdout.rows[*].at",
            "ordered = 'descending'",
            "ordered = 'ascending'",
        ),
        (
            "$.stdout.rows[*].id",
            "ordered = ['z', 'm']",
            "ordered = ['m', 'z']",
        ),
        (
            "$.stdout.note",
            "ordered = ['m', 'z']",
            "ordered = { select = '$.stdout.rows[*].id' }",
        ),
        ("$.stdout.nothing", "absent = true", "lacks = 'x'"),
        ("$.stdout.nothing", "count = 0", "equals = 1, not = true"),
        (
            "$.exit",
            "equals = 2",
            "equals = { select = '$.stdout.nothing' }, not = true",
        ),
    ];
    for (path, fits, does_not) in pairs {
        assert!(
            breaches(&format!("select = '{path}', {fits}")).is_empty(),
            "{path} {fits}"
        );
        assert_eq!(
            breaches(&format!("select = '{path}', {does_not}")).len(),
            1,
            "{path} {does_not}"
        );
    }
}

#[test]
fn a_difference_names_its_place() {
    let breach = &breaches(
        "select = ['$.stdout', '$.rows'], equals = { select = '$.stderr.rows' }, ignore = '$..at'",
    )[0];
    assert!(
        breach
            .message
            .contains("`.rows[0].n` in stdout is 3, not 4"),
        "{}",
        breach.message
    );
    assert_eq!(
        (breach.expected.as_deref(), breach.seen.as_deref()),
        (Some("4"), Some("3"))
    );
}

#[test]
fn a_headline_says_what_happened() {
    for (assertion, headline) in [
        ("select = '$.exit', equals = 0", "the exit code is 2, not 0"),
        (
            "select = '$.stdout.gone', equals = 0",
            "`.gone` in stdout is missing",
        ),
        (
            "select = '$.stdout.map', equals = { m = 1 }",
            "`.map.z` in stdout is there, and must not be",
        ),
        (
            "select = '$.stderr', lacks = ['q', 'z']",
            "\"z\" appears in `.rows[0].id` in stderr, and must not",
        ),
        (
            "select = '$.stdout', contains = 'q'",
            "\"q\" is missing from stdout",
        ),
        (
            "select = '$.stdout.rows[*]', count = { min = 3 }",
            "the count of `.rows[*]` in stdout is 2, not at least 3",
        ),
        (
            "select = '$.stdout.note', not = true, matches = 'then'",
            "`.note` in stdout matches /then/, and must not",
        ),
    ] {
        assert_eq!(breaches(assertion)[0].message, headline);
    }
}
