//! A mistake in a file is an error with its place, before anything runs.

use clivet_suites::Suite;
use clivet_suites::builtin_names;

use crate::support::{keep_current, statuses};
use crate::{CONTRACT, one_case, project};

#[test]
fn a_typo_names_its_line_and_what_was_meant() {
    let typos = [
        ("exti = 0", "6:1: unknown key `exti`; did you mean `exit`?"),
        (
            "exit = 'sucess'",
            "6:9: unknown exit name `sucess`; did you mean `success`?",
        ),
        ("exit =\u{a0}0", "this line has U+00A0"),
        (
            "expect = [{ select = '$.stdout[?@.a[-1] == 1]', absent = true }]",
            "negative index",
        ),
        (
            r#"expect = [{ select = "$.stdout[?match(@.a[-1], 'x')]", absent = true }]"#,
            "negative index",
        ),
        ("background = true\nname = 'n'", "no `name` or `capture`"),
        (
            "sweep = { commands = '$.exit', patience = '1s' }\npaging = { items = '$.exit', next = '$.exit', then = ['x'], whole = '$.exit' }",
            "`sweep` does not go with `paging`",
        ),
        (
            "expect = [{ select = '$.exit', lacks = [] }]",
            "always holds",
        ),
        (
            "expect = [{ select = '$.exit', count = { min = 3, max = 1 } }]",
            "never hold",
        ),
        (
            "expect = [{ select = '$.device.requests[*].heders', absent = true }]",
            "did you mean `headers`?",
        ),
        (
            "expect = [{ select = '$.device.calls[?@.mehtod]', absent = true }]",
            "did you mean `method`?",
        ),
        ("within = '2s'\ntimeout = '1s'", "longer than `timeout`"),
        ("reader = 'closed'\ntty = true", "has no effect"),
        ("exit = 256", "6:8: an exit is a name, or a number"),
        (
            "mode = 'jsno'",
            "6:9: unknown mode `jsno`; did you mean `json`?",
        ),
        ("clause = 'Z'", "6:11: unknown clause `Z`"),
        (
            "run = ['{sim.adress}']",
            "6:9: unknown placeholder `sim.adress`; did you mean `sim.address`?",
        ),
        ("timeout = '5'", "6:11:"),
        (
            "sim.fault = [{ on = 'upgarde' }]",
            "unknown value `upgarde`; did you mean `upgrade`?",
        ),
        (
            "stdin = { txt = 'a' }",
            "6:11: unknown key `txt`; did you mean `text`?",
        ),
        (
            "expect = [{ select = '$.stdot', absent = true }]",
            "did you mean `stdout`?",
        ),
        (
            "expect = [{ select = '$.device.call[*]', count = 0 }]",
            "did you mean `calls`?",
        ),
        (
            "expect = [{ select = '$.steps.first.exit', absent = true }]",
            "unknown earlier step `first`",
        ),
        (
            "expect = [{ select = '$.stdout.a-b', absent = true }]",
            "['a-b']",
        ),
        ("expect = [{ select = '$.exit' }]", "exactly one of"),
        (
            "expect = [{ select = '$.exit', equals = 1, lacks = 1 }]",
            "exactly one of",
        ),
        (
            "expect = [{ select = '$.exit', equal = 1 }]",
            "did you mean `equals`?",
        ),
        (
            "expect = [{ select = '$.exit', equals = 1, framing = 'lines' }]",
            "`framing` has no meaning",
        ),
        (
            "expect = [{ select = '$.exit', count = { mni = 1 } }]",
            "mni",
        ),
        (
            "expect = [{ select = '$.exit', matches = '(' }]",
            "not a regular expression",
        ),
        (
            "expect = [{ select = '$.exit', schema = 'none.json' }]",
            "none.json",
        ),
        (
            "expect = [{ on = 'stdout', framing = 'lines', except = ['dup-key'] }]",
            "did you mean `duplicate-key`?",
        ),
    ];
    for (line, message) in typos {
        let error = Suite::from_text(CONTRACT, &one_case(&format!("\n[[case.step]]\n{line}")))
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with("cases.toml:6:") && error.contains(message),
            "{line}\n{error}"
        );
    }
}

#[test]
fn a_suite_that_could_test_nothing_is_refused() {
    let case = one_case("step = [{ run = ['true'], exit = 0 }]");
    for (cases, message) in [
        (case.repeat(2), "already used at"),
        (one_case(""), "has no `[[case.step]]`"),
        (one_case("step = [{ run = ['true'] }]"), "checks nothing"),
        (String::new(), "no case"),
    ] {
        let stderr = project("", &cases, "").clivet(["run"]).exits(2).stderr;
        assert!(stderr.contains(message), "{stderr}");
    }
    project("", &case, "")
        .clivet(["run", "--case", "c", "--case", "other*"])
        .exits(2);
    let newer = Suite::from_text(
        &CONTRACT.replace("format = 1", "format = 2\nnew-key = 1"),
        "",
    )
    .unwrap_err();
    assert!(newer.message.contains("format 1 only"));
}

#[test]
fn a_matrix_makes_a_case_for_each_combination() {
    let body = "matrix.kind = { a = { run = ['x', 'y'], exit = 1 }, b = { run = [] } }\nmatrix.n = [1, 2]\nstep = [{ run = ['{kind.run}', '-{n}'], exit = '{kind.exit}', mode = 'json' }]";
    let cases = Suite::from_text(CONTRACT, &one_case(body)).unwrap().cases;
    let made: Vec<_> = cases
        .iter()
        .map(|case| {
            (
                case.id.as_str(),
                case.step[0].run.join(" "),
                case.step[0].exit.is_some(),
            )
        })
        .collect();
    let expected = [
        ("c/a/1", "x y -1", true),
        ("c/a/2", "x y -2", true),
        ("c/b/1", "-1", false),
        ("c/b/2", "-2", false),
    ];
    assert_eq!(
        made,
        expected.map(|(id, run, exit)| (id, run.to_owned(), exit))
    );
}

#[test]
fn files_as_windows_saves_them_mean_the_same() {
    let cases = one_case(
        "[[case.step]]\nrun = ['cat']\nstdin = '''\né\n'''\nexpect = [{ select = '$.stdout', equals = \"é\\n\" }]",
    );
    let clean = project("", &cases, "")
        .clivet(["run", "--json"])
        .exits(0)
        .report();
    let utf8 = |text: String| text.into_bytes();
    let utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for encode in [&utf8 as &dyn Fn(String) -> Vec<u8>, &utf16] {
        let folder = project("", &cases, "");
        for file in ["clivet.toml", "t/contract.toml", "t/cases/all.toml"] {
            folder.write(
                &format!("mes données/{file}"),
                encode(format!(
                    "\u{feff}{}",
                    folder.read(file).replace('\n', "\r\n")
                )),
            );
        }
        let report = folder
            .clivet(["run", "--json", "--target", "mes données/clivet.toml"])
            .exits(0)
            .report();
        assert_eq!(
            (statuses(&report), &report.suite.digest),
            (statuses(&clean), &clean.suite.digest)
        );
    }
    let latin = project("", &cases, "");
    let stderr = latin
        .write("clivet.toml", b"suite = 't'\n# caf\xe9\n")
        .clivet(["run"])
        .exits(2)
        .stderr;
    assert!(
        stderr.contains("clivet.toml:2:6: this is not UTF-8"),
        "{stderr}"
    );
}

#[test]
fn a_file_past_the_size_limit_is_refused() {
    let padded = |size: usize| {
        let case = one_case("step = [{ run = ['true'], exit = 0 }]") + "#";
        project("", &(case.clone() + &"x".repeat(size - case.len())), "").clivet(["run"])
    };
    padded(16 << 20).exits(0);
    assert!(padded((16 << 20) + 1).exits(2).stderr.contains("16 MiB"));
}

#[test]
fn a_default_target_for_another_suite_is_left_alone() {
    let folder = project("", "", "bind.nothing = []");
    folder
        .clivet([
            "run", "--suite", "hygiene", "--case", "plain", "--", "echo", "{}",
        ])
        .exits(0);
}

#[test]
fn every_builtin_suite_loads_lists_and_explains_itself() {
    let folder = project("", "", "");
    for name in builtin_names() {
        let suite = Suite::load(name).unwrap();
        let listed = folder.clivet(["list", "--suite", name]).exits(0).stdout;
        let case = &suite.cases[0];
        assert!(
            listed.contains(&case.id)
                && folder
                    .clivet(["explain", "--suite", name, &case.clause])
                    .exits(0)
                    .stdout
                    .contains(&case.id)
        );
    }
    assert!(
        folder
            .clivet(["explain", "duplicate-kye"])
            .exits(2)
            .stderr
            .contains("did you mean `duplicate-key`?")
    );
}

#[test]
fn the_schemas_of_our_formats_are_current_and_fit_our_own_files() {
    let folder = project("", "", "");
    let validator = |name: &str| {
        let schema = folder.clivet(["schema", name]).exits(0).stdout;
        keep_current(&format!("schemas/data/clivet/{name}.json"), &schema).unwrap();
        jsonschema::validator_for(&serde_json::from_str(&schema).unwrap()).unwrap()
    };
    let [contract, cases, target, ..] =
        ["contract", "cases", "target", "script", "report"].map(validator);
    let files = walkdir::WalkDir::new(crate::support::repository().join("suites/data"))
        .into_iter()
        .flatten();
    for file in files.filter(|file| {
        file.path()
            .extension()
            .is_some_and(|ending| ending == "toml")
    }) {
        let value: serde_json::Value =
            toml::from_str(&std::fs::read_to_string(file.path()).unwrap()).unwrap();
        let validator = if file.file_name() == "contract.toml" {
            &contract
        } else {
            &cases
        };
        validator.validate(&value).unwrap_or_else(|error| {
            panic!(
                "{}: {} {error}",
                file.path().display(),
                error.instance_path()
            )
        });
    }
    assert!(
        target.is_valid(&serde_json::json!({"command": ["x"]}))
            && !target.is_valid(&serde_json::json!({"comand": ["x"]}))
    );
    assert!(!cases.is_valid(
        &serde_json::json!({"case": [{"id": "a", "clause": "A", "step": [{"exti": 0}]}]})
    ));
}
