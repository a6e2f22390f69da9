use serde_json::Value;

use crate::acme::*;
use crate::support::Folder;

/// The regressions between two releases of the program, as `rule subject`.
fn regressions(folder: &Folder, old: &str, new: &str) -> Vec<String> {
    folder
        .write("acme.sh", old)
        .shell("clivet run --report json=old.json");
    folder
        .write("acme.sh", new)
        .shell("clivet run --report json=new.json");
    let diff = folder.shell("clivet diff old.json new.json --json");
    let found = serde_json::from_str::<Value>(&diff.stdout).unwrap()["regressions"].take();
    let named = |change: &Value| {
        ["rule", "subject"]
            .map(|key| change[key].as_str().unwrap())
            .join(" ")
    };
    let found: Vec<_> = found.as_array().unwrap().iter().map(named).collect();
    diff.exits(i32::from(!found.is_empty()));
    found
}

fn printing(members: &str) -> String {
    format!(r#"printf '{{"said":"%s",{members}}}\n' "$1""#)
}

#[test]
fn a_clause_that_broke_is_a_regression_and_its_repair_is_not() {
    let folder = project("");
    assert!(regressions(&folder, BROKEN, CONFORMING).is_empty());
    assert_eq!(
        regressions(&folder, CONFORMING, BROKEN),
        ["clause-regressed A-2"]
    );
    let shown = folder
        .shell("clivet diff old.json new.json")
        .exits(1)
        .stdout;
    assert!(
        shown.contains("A-2 went from pass to fail")
            && shown.contains("echo/b, echo/d")
            && shown.contains("A-4: No release"),
        "{shown}"
    );
}

#[test]
fn removed_and_retyped_fields_are_regressions_but_not_added_ones_or_data() {
    let old = printing(r#""n":1,"rows":[{"id":1}],"by":{"/tmp/a":1}"#);
    for (new, wanted) in [
        (
            r#""n":"1","rows":[{}],"by":{}"#,
            "field-removed stdout.rows[].id, field-retyped stdout.n",
        ),
        (r#""n":1.5,"rows":[],"by":{"/tmp/b":1},"more":1"#, ""),
    ] {
        assert_eq!(
            regressions(&project(""), &old, &printing(new)).join(", "),
            wanted
        );
    }
}

#[test]
fn a_name_with_digits_or_a_slash_is_a_field_among_other_fields() {
    let old = printing(r#""iso8601":1,"bytes/s":1,"/tmp/a":1,"jobs":{"job1234":1,"a/b":1}"#);
    assert_eq!(
        regressions(&project(""), &old, &printing(r#""jobs":{"job5678":1}"#)),
        [
            "field-removed stdout.bytes/s",
            "field-removed stdout.iso8601"
        ]
    );
}

#[test]
fn a_marker_that_a_program_uses_as_a_key_is_the_same_field_in_each_run() {
    let folder = project("");
    let cases = folder
        .read("acme/cases/all.toml")
        .replace(r#""a", "b""#, r#""{marker.id}", "b""#);
    folder.write("acme/cases/all.toml", cases);
    let keyed =
        |members| format!(r#"printf '{{"said":"%s","by":{{"%s":{members}}}}}\n' "$1" "$1""#);
    assert!(regressions(&folder, &keyed("1"), &keyed("2")).is_empty());
    assert!(
        regressions(&folder, &keyed("1"), &keyed("true"))
            .contains(&"field-retyped stdout.by.<marker id>".into())
    );
}

#[test]
fn only_the_fields_that_the_contract_gives_to_the_program_are_compared() {
    let folder = project("");
    let contract = folder.read("acme/contract.toml") + "mode.json.fields = ['$.stdout.rows[*].id']";
    folder.write("acme/contract.toml", contract);
    let old = printing(r#""raw":1,"rows":[{"id":1,"raw":1}]"#);
    for (new, wanted) in [
        (r#""rows":[{"id":2}]"#, ""),
        (r#""rows":[]"#, ""),
        (r#""rows":[{}]"#, "field-removed stdout.rows[].id"),
    ] {
        assert_eq!(
            regressions(&folder, &old, &printing(new)).join(", "),
            wanted
        );
    }
}

#[test]
fn output_that_becomes_one_string_is_retyped() {
    let found = regressions(&project(""), "echo '{\"a\":1}'", "echo '\"a\"'");
    assert!(found.contains(&"field-retyped stdout".into()), "{found:?}");
}

#[test]
fn an_output_too_large_to_compare_is_no_pass() {
    let folder = crate::support::Folder::new();
    let keys = (0..3000).map(|n| format!("\"k{}_{}\":1", "x".repeat(n / 100), n % 100));
    let many_keys = format!("{{{}}}\n", keys.collect::<Vec<_>>().join(","));
    let many_bytes = format!("{{\"a\":\"{}\"}}\n", "x".repeat(1 << 20));
    for output in [many_keys, many_bytes] {
        let check = "clivet check --report json=r.json -- cat output";
        folder.write("output", output).shell(check).exits(0);
        let said = folder.shell("clivet diff r.json r.json").exits(3).stdout;
        assert!(said.contains("note[fields-too-large]"), "{said}");
    }
}
