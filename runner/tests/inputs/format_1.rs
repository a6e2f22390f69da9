//! The files that the first release read and wrote still open, whole.

use serde_json::Value;

use crate::support::{Folder, repository};

fn stored() -> Folder {
    let folder = Folder::new();
    let files = repository().join("runner/tests/inputs/format-1");
    folder.shell(&format!("cp -R {files:?}/. .")).exits(0);
    folder
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// A later release may add members, and loses none.
#[track_caller]
fn assert_holds(new: &Value, old: &Value, place: &str) {
    match (new, old) {
        (Value::Object(_), Value::Object(members)) => {
            for (key, member) in members {
                assert_holds(&new[key], member, &format!("{place}/{key}"));
            }
        }
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            for (new, old) in new.iter().zip(old) {
                assert_holds(new, old, place);
            }
        }
        _ => assert_eq!(new, old, "at {place}"),
    }
}

#[test]
fn a_suite_and_its_targets_give_the_same_verdicts() {
    let folder = stored();
    let old = json(&folder.read("failed.json"));
    let new = json(
        &folder
            .shell("clivet run --env ACME_DROPS=w --json")
            .exits(1)
            .stdout,
    );
    for part in ["suite", "clauses", "release_clauses"] {
        assert_holds(&new[part], &old[part], part);
    }
    folder
        .shell("clivet run --target known.toml --env ACME_DROPS=w")
        .exits(0);
    folder.shell("clivet run --failed failed.json").exits(0);
}

#[test]
fn a_script_keeps_every_key() {
    let folder = stored();
    let script = clivet_suites::load_script(folder.path("device.toml")).unwrap();
    let written: Value = toml::from_str(&folder.read("device.toml")).unwrap();
    assert_holds(&serde_json::to_value(script).unwrap(), &written, "");
}

#[test]
fn a_report_and_its_shards_lose_nothing() {
    let folder = stored();
    let kinds = "--report html=r.html --report junit=r.xml --report markdown=r.md";
    let whole = folder
        .shell(&format!("clivet report failed.json --json {kinds}"))
        .exits(1);
    assert_holds(&json(&whole.stdout), &json(&folder.read("failed.json")), "");

    let merged = json(
        &folder
            .shell("clivet report shard-?.json --json")
            .exits(0)
            .stdout,
    );
    for shard in ["shard-1.json", "shard-2.json"].map(|name| json(&folder.read(name))) {
        assert_holds(&merged["known"], &shard["known"], "known");
        for case in shard["cases"].as_array().unwrap() {
            let position = case["position"].as_u64().unwrap() as usize;
            assert_holds(&merged["cases"][position], case, "case");
        }
    }
}

#[test]
fn a_certificate_verifies_and_its_key_signs() {
    let folder = stored();
    let verify = "clivet verify certificate.json --key throwaway.pub --artifact dist";
    folder.shell(verify).exits(1);
    let said = folder
        .shell(&format!("ln -s acme.sh dist/link && {verify} --json"))
        .exits(0);
    let old = json(&folder.read("certificate.json"));
    assert_holds(&json(&said.stdout), &old["predicate"]["clivet"], "");
    assert!(folder.shell(verify).stdout.contains("command: sh acme.sh"));
    folder
        .shell(&format!(
            "clivet certify --key throwaway.key --out certificate.json && {verify}"
        ))
        .exits(0);
}
