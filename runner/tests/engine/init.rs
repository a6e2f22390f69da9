use std::os::unix::fs::MetadataExt;

use clivet::Target;
use clivet::reports::Verdict;
use clivet::suites::builtin_names;

use crate::support::Folder;
use crate::{one_case, project};

#[test]
fn a_new_suite_passes_its_sample_and_catches_a_change() {
    for (sample, changed) in [
        (r#"{"id": 1, "tags": ["a"]}"#, r#"{"id": 1, "tags": [2]}"#),
        ("{\"a\":1}\n{\"a\":2,\"b\":3}", "{\"a\":1}\n{\"b\":3}"),
    ] {
        let folder = Folder::new();
        folder
            .write("out.json", sample)
            .clivet([
                "init",
                "--new-suite",
                "my \"suite\"",
                "--",
                "cat",
                "out.json",
            ])
            .exits(0);
        assert_eq!(
            folder.clivet(["run", "--json"]).exits(0).report().verdict,
            Verdict::Pass
        );
        folder.write("out.json", changed).clivet(["run"]).exits(1);
        folder
            .clivet(["init", "--new-suite", "my \"suite\"", "--", "echo", "{}"])
            .exits(2);
    }
}

#[test]
fn a_sample_that_is_not_json_starts_no_suite() {
    let folder = Folder::new();
    folder
        .clivet(["init", "--new-suite", "s", "--", "echo", "hello"])
        .exits(1);
    folder
        .clivet(["init", "--new-suite", "s", "--", "no-such-program"])
        .exits(3);
    assert!(!folder.path("s").exists() && !folder.path("clivet.toml").exists());
}

#[test]
fn a_target_keeps_only_guesses_that_work_and_is_never_overwritten() {
    let bindings = r#"
        binding.quiet.candidates = [["--silent"], ["--quiet"]]
        binding.other.example = ["--other"]
        [binding.greet]
        candidates = [["wave"], ["absent"], ["hello", "--to={dir}"]]
        proof.step = [{ run = ["{greet}"], exit = 0 }]"#;
    let folder = project(
        bindings,
        &one_case("step = [{ run = ['{greet}', '{quiet}'], exit = 0 }]"),
        "",
    );
    folder.write("cli.sh", "case $1 in --help) echo 'wave | hello --to WHO [--quiet]';; hello|absent) ;; *) exit 2;; esac");
    let init = |more: &[&str]| {
        folder.clivet([&["init", "--suite", "t"], more, &["--", "sh", "cli.sh"]].concat())
    };
    init(&[]).exits(2);
    init(&["--force"]).exits(0);
    let target = folder.read("clivet.toml");
    for line in [
        "\nquiet = [\"--quiet\"]",
        "\n# other = [\"--other\"]",
        "\ngreet = [\"hello\", \"--to={dir}\"]",
    ] {
        assert!(target.contains(line), "{target}");
    }
    folder.clivet(["run"]).exits(0);
}

#[test]
fn the_target_of_every_builtin_suite_loads_and_is_private() {
    for suite in builtin_names() {
        let folder = Folder::new();
        folder
            .clivet(["init", "--suite", suite, "--", "false"])
            .exits(0);
        let path = folder.path("clivet.toml");
        Target::load(&path).unwrap();
        assert_eq!(path.metadata().unwrap().mode() & 0o077, 0);
    }
}

#[test]
fn braces_on_the_command_line_mean_the_same_in_the_target() {
    let folder = Folder::new();
    let script = r#"test "$0 $FORMAT" = "$(printf '{%s} {%s}' dir name)" && echo 1"#;
    let init = ["init", "--new-suite", "s", "--env", "FORMAT={name}", "--"];
    folder
        .clivet([&init[..], &["sh", "-c", script, "{dir}"]].concat())
        .exits(0);
    folder.clivet(["run"]).exits(0);
}

#[test]
fn a_sample_cannot_forge_a_line_of_the_complaint() {
    let sample = r#"{"a\n::error::x":1,"a\n::error::x":2}"#;
    let init = ["init", "--new-suite", "s", "--", "printf", "%s", sample];
    let said = Folder::new().clivet(init).exits(1).stderr;
    assert!(
        said.contains("::error::x") && !said.contains("\n::"),
        "{said}"
    );
}
