use std::process::Stdio;

use crate::support::{CLIVET, Folder, Outcome};

fn check(folder: &Folder, schema: &str, output: &str) -> Outcome {
    folder.clivet(["check", "--schema", schema, "--", "echo", output])
}

#[track_caller]
fn judges(table: &[(&str, &str, i32)]) {
    let folder = Folder::new();
    for (schema, output, exit) in table {
        let outcome = check(folder.write("s.json", schema), "s.json", output);
        assert_eq!(
            outcome.exit, *exit,
            "{output} under {schema}\n{}{}",
            outcome.stdout, outcome.stderr
        );
    }
}

#[test]
fn a_reference_means_the_file_at_its_address() {
    let folder = Folder::new();
    let needs = |key: &str, id: &str| format!(r#"{{"$id":"{id}","required":["{key}"]}}"#);
    folder
        .write("my api/item.json", r#"{"required":["decoy"]}"#)
        .write("my api/parts/item.json", r#"{"required":["part"]}"#)
        .write("my api/_/ü 1.json", r#"{"required":["odd"]}"#)
        .write(
            "my api/vendor/copy.json",
            needs("far", "https://other.test/item.json"),
        )
        .write("my api/named.json", needs("urn", "urn:example:item"))
        .write(
            "my api/chain.json",
            r#"{"$id":"https://third.test/a/chain","$ref":"parts/item.json"}"#,
        )
        .write(
            "v1/item.json",
            needs("old", "https://shop.test/v1/item.json#"),
        );
    let absolute = format!("file://{}", folder.path("v1/item.json").display());
    for (id, address, key) in [
        ("https://shop.test/v2/main.json", "parts/item.json", "part"),
        ("https://shop.test/v2/main.json", "/v1/item.json", "old"),
        (
            "https://shop.test/v2/main.json",
            "https://other.test/item.json",
            "far",
        ),
        ("https://shop.test/v2/main.json", "urn:example:item", "urn"),
        (
            "https://shop.test/v2/main.json",
            "//third.test/a/chain",
            "part",
        ),
        ("main.json", "_/%C3%BC%201.json", "odd"),
        ("main.json", "../v1/item.json", "old"),
        ("/schemas/main", "parts/item.json", "part"),
        ("main.json", &absolute, "old"),
    ] {
        folder.write(
            "my api/main.json",
            format!(r#"{{"$id":"{id}","$ref":"{address}"}}"#),
        );
        check(&folder, "my api/main.json", &format!(r#"{{"{key}":1}}"#)).exits(0);
        check(&folder, "my api/main.json", r#"{"decoy":1}"#).exits(1);
    }
}

#[test]
fn a_reference_to_no_file_or_to_two_is_refused() {
    let folder = Folder::new();
    folder
        .write("item.json", "{}")
        .write("moved.json", r#"{"$id":"https://shop.test/v9/moved.json"}"#)
        .write("a.json", r#"{"$id":"urn:twice","type":"object"}"#)
        .write("b.json", r#"{"$id":"urn:twice","type":"array"}"#);
    for (address, complaint) in [
        ("https://elsewhere.test/item.json", "fetches nothing"),
        ("missing/item.json", "fetches nothing"),
        (
            "moved.json",
            "moved.json says that it is https://shop.test/v9/moved.json",
        ),
        ("urn:twice", "a.json and b.json"),
    ] {
        folder.write(
            "s.json",
            format!(r#"{{"$id":"https://shop.test/s.json","$ref":"{address}"}}"#),
        );
        let said = check(&folder, "s.json", "{}").exits(2).stderr;
        assert!(said.contains(complaint), "{said}");
    }
}

#[test]
fn a_format_is_checked_in_every_draft_and_a_near_miss_is_refused() {
    let draft_7 = |format| {
        format!(r#"{{"$schema":"http://json-schema.org/draft-07/schema#","format":"{format}"}}"#)
    };
    judges(&[
        (r#"{"format":"idn-hostname"}"#, r#""-ü-""#, 1),
        (r#"{"format":"idn-hostname"}"#, r#""bücher.test""#, 0),
        (&draft_7("uuid"), r#""12""#, 1),
        (&draft_7("duration"), r#""P1D""#, 0),
        (
            &draft_7("uuid4"),
            r#""0e2a6f0c-52f1-1e0b-9d3a-6a1f0c2b7e44""#,
            1,
        ),
        (
            &draft_7("uuid4"),
            r#""0e2a6f0c-52f1-4e0b-9d3a-6a1f0c2b7e44""#,
            0,
        ),
        (r#"{"items":{"format":"date_time"}}"#, "[]", 2),
        (r#"{"format":"UUID"}"#, "1", 2),
        (r#"{"format":"url"}"#, "1", 2),
        (r#"{"format":"emial"}"#, "1", 2),
        (
            r#"{"anyOf":[{"format":"ulid"},{"format":"uint32"},{"format":"x-url"}]}"#,
            "1",
            0,
        ),
        (r#"{"properties":{"format":{"const":"url"}}}"#, "{}", 0),
    ]);
}

#[test]
fn a_keyword_that_would_do_nothing_is_refused() {
    judges(&[
        (
            r#"{"properties":{"a":{"type":"string"},"\u0061":{}}}"#,
            "{}",
            2,
        ),
        (
            r#"{"$schema":"http://json-schema.org/draft-07/schema#","prefixItems":[false]}"#,
            "[1]",
            2,
        ),
        (
            r#"{"$schema":"http://json-schema.org/draft-04/schema#","const":1}"#,
            "2",
            2,
        ),
        (r#"{"then":false}"#, "1", 2),
        (r#"{"type":"string","nullable":true}"#, "null", 2),
        (r#"{"type":["string","null"],"nullable":true}"#, "null", 0),
        (r#"{"dependencies":{"a":{"requierd":["b"]}}}"#, "{}", 2),
        (
            r##"{"$ref":"#/parts/a","parts":{"a":{"requierd":["b"]}}}"##,
            "{}",
            2,
        ),
    ]);
    let folder = Folder::new();
    folder
        .write("s.json", r#"{"$ref":"t.json"}"#)
        .write("t.json", "{\"type\":\"array\",\n\"type\":\"object\"}");
    let said = check(&folder, "s.json", "{}").exits(2).stderr;
    assert!(
        said.contains("t.json:2:1: the key \"type\" occurs twice"),
        "{said}"
    );
}

#[test]
fn a_long_number_is_judged_exactly_or_not_at_all() {
    judges(&[
        (r#"{"type":"integer"}"#, "1.00000000000000000001", 1),
        (r#"{"type":"integer"}"#, "1e-400", 1),
        (
            r#"{"type":"integer","minimum":0}"#,
            "340282366920938463463374607431768211455",
            0,
        ),
        (
            r#"{"maximum":18446744073709551615}"#,
            "18446744073709551616",
            1,
        ),
        (r#"{"minimum":0,"maximum":1}"#, "0.10000000000000001", 0),
        (r#"{"const":1e30}"#, "1000000000000000000000000000000", 0),
        (r#"{"multipleOf":0.01}"#, "19.99", 0),
        (r#"{"uniqueItems":true}"#, "[0.1,0.10000000000000000001]", 0),
        (
            r#"{"uniqueItems":true}"#,
            r#"[{"a":1e40,"b":"\u0061"},{"b":"a","a":10e39}]"#,
            1,
        ),
        (r#"{"maximum":1}"#, "1.00000000000000000001", 3),
        (r#"{"exclusiveMinimum":0}"#, "1e-400", 3),
        (
            r#"{"minimum":-9223372036854775808}"#,
            "-9223372036854775809",
            3,
        ),
        (r#"{"enum":[[0.10000000000000000001]]}"#, "[0.1]", 3),
        (r#"{"const":9007199254740993}"#, "9007199254740993.0", 3),
        (r#"{"multipleOf":2}"#, "100000000000000000000000000001", 3),
    ]);
}

#[test]
fn a_schema_that_fails_everywhere_takes_little_memory() {
    const PEAK: &str = "import resource, subprocess, sys
assert subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode == 1
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss << (0 if sys.platform == 'darwin' else 10))";
    let folder = Folder::new();
    let output = format!("{{\"rows\":[{}1]}}\n", "1,".repeat(400_000));
    folder
        .write("big.json", &output)
        .write("small.json", "{\"rows\":[1,1]}\n");
    let peak = |file| {
        let mut python = folder.command("python3");
        python.args([
            "-c", PEAK, CLIVET, "check", "--schema", "s.json", "--", "cat", file,
        ]);
        Outcome::of(python.stdin(Stdio::null()))
            .exits(0)
            .stdout
            .trim()
            .parse::<usize>()
            .unwrap()
    };
    for rows in [
        r#"{"oneOf":[{"items":{"type":"string"}},{"items":{"anyOf":[{"type":"null"},{"minimum":2}]}}]}"#,
        r#"{"items":{"type":"string"}}"#,
        r#"{"prefixItems":[{}],"unevaluatedItems":false}"#,
        r#"{"anyOf":[{"uniqueItems":true},{"enum":[[],{}]}]}"#,
    ] {
        folder.write("s.json", format!(r#"{{"properties":{{"rows":{rows}}}}}"#));
        let more = peak("big.json").saturating_sub(peak("small.json"));
        assert!(more < 20 * output.len(), "{more} bytes under {rows}");
    }
    let said = folder
        .shell("clivet check --schema s.json -- cat big.json")
        .stdout;
    assert!(said.contains("/rows does not match"), "{said}");
}
