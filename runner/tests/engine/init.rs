use std::os::unix::fs::MetadataExt;

use clivet::reports::{CaseStatus, Verdict};
use clivet_suites::Target;
use clivet_suites::builtin_names;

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
fn init_alone_goes_on_from_the_bindings_that_the_user_wrote() {
    let bindings = r#"
        [binding.setup]
        proof.step = [{ run = ["{setup}"], exit = 0 }]
        [binding.greet]
        candidates = [["hello"]]
        proof.step = [{ run = ["{setup}"], exit = 0 }, { run = ["{greet}"], exit = 0 }]"#;
    let case =
        one_case("step = [{ run = ['{setup}'], exit = 0 }, { run = ['{greet}'], exit = 0 }]");
    let folder = project(bindings, &case, "");
    let script = "case $1 in --help) echo hello;; odd) touch ready;; hello) test -e ready;; *) exit 2;; esac";
    folder.write("cli.sh", script);
    folder
        .shell("clivet init --force --suite t -- sh cli.sh")
        .exits(0);
    let target = folder.read("clivet.toml") + "setup = ['odd']\n";
    assert!(!target.contains("\ngreet"), "{target}");
    let said = folder
        .write("clivet.toml", &target)
        .shell("clivet init")
        .exits(0)
        .stdout;
    assert!(
        said.ends_with("\ngreet = [\"hello\"]\n") && !said.contains("\nsetup"),
        "{said}"
    );
    assert_eq!(folder.read("clivet.toml"), target);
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

/// Its options and its output are not what the contract below guesses.
const NOTES: &str = r#"
case "$*" in
    --help) echo 'Commands: note' ;;
    'note --help') echo '  cli note add [--quiet] --label TITLE'; echo '  cli note show' ;;
    'note add --label '*) echo "{\"took\": 3, \"made\": {\"ref\": \"n$$\", \"label\": \"$4\"}}" ;;
    'note show') echo '{}' ;;
    *) exit 2 ;;
esac"#;

const NOTE_BINDINGS: &str = r#"
    with.title = "Quinces"
    [binding.add]
    guess = true
    default = ["note", "add", "{title}"]
    proof.step = [{ run = ["{add}"], exit = 0 }]
    [binding.id]
    type = "path"
    guess = true
    default = "$.id"
    proof.step = [{ run = ["{add}"], expect = [{ select = ["$.stdout", "{id}"], matches = '^n\d+$' }] }]
    [binding.show]
    candidates = [["note", "show"]]
    proof.step = [{ run = ["{show}"], exit = 0 }]
    [binding.remove]
    example = ["note", "remove"]
    proof.step = [{ run = ["{remove}"], exit = 0 }]
    [binding.restore]
    example = ["note", "restore"]
    proof.step = [{ run = ["{remove}"] }, { run = ["{restore}"], exit = 0 }]"#;

#[test]
fn bindings_are_read_from_help_and_output_and_doubted_when_a_case_fails() {
    let cases = one_case(
        "step = [{ run = ['{show}'], expect = [{ select = '$.stdout.label', count = 1 }] }]",
    );
    let waiting = cases
        .replace("id = ", "id = 'waits'\n#")
        .replace("{show}", "{restore}");
    let folder = project(NOTE_BINDINGS, &format!("{cases}\n{waiting}"), "");
    folder.write("cli.sh", NOTES);
    let said = folder
        .shell("clivet init --force --suite t -- sh cli.sh")
        .exits(0)
        .stdout;
    for line in [
        "seen to work: add, id\n",
        "to check: show\n",
        "full verdict: remove, restore\n",
    ] {
        assert!(said.contains(line), "{said}");
    }
    let target = folder.read("clivet.toml");
    for line in [
        r#"add = ["note", "add", "--label", "{title}"]"#,
        r#"id = "$.made.ref""#,
    ] {
        assert!(target.contains(&format!("\n{line}\n")), "{target}");
    }

    // The report's lines can be added at the end of the file.
    let advice = folder.clivet(["run", "--json"]).report().unbound;
    let lines: String = advice
        .iter()
        .map(|unbound| format!("{}\n", unbound.line))
        .collect();
    folder.write("clivet.toml", target + &lines);
    let bound = Target::load(folder.path("clivet.toml")).unwrap().bind;
    assert!(bound.contains_key("restore"));
}

#[test]
fn no_secret_is_written() {
    const SECRET: &str = "Dummy9Live7Zq4Xw2Pm8";
    let folder = Folder::new();
    folder.write(
        "cli.sh",
        r#"echo "{\"$API_TOKEN\": 1, \"$2\": 2, \"n\": 3}""#,
    );
    let line = format!(
        "clivet init --new-suite s --env API_TOKEN={SECRET} -- sh cli.sh --password x{SECRET}"
    );
    let said = folder.shell(&line).exits(0).stdout;
    for text in [
        said,
        folder.read("clivet.toml"),
        folder.read("s/schemas/sample.json"),
    ] {
        assert!(!text.contains(SECRET), "{text}");
    }
    let again = format!("API_TOKEN={SECRET} clivet run -- sh cli.sh --password x{SECRET}");
    folder.shell(&again).exits(0);
}

#[test]
fn a_sample_can_get_its_answers_from_a_script() {
    let folder = Folder::new();
    folder.write(
        "api.toml",
        "core = false\nroute = [{ path = '/me', body = '{\"name\": \"a\"}' }]",
    );
    let said = folder.shell("clivet init --new-suite s --script api.toml -- curl -sf {sim.url}/me");
    assert!(said.exits(0).stdout.contains("--script=api.toml"));
    assert!(folder.read("s/schemas/sample.json").contains("\"name\""));
}

#[test]
fn a_file_that_the_command_names_is_not_replaced() {
    let folder = Folder::new();
    folder.write("clivet.toml", "{}");
    folder
        .shell("clivet init --force --new-suite s -- cat clivet.toml")
        .exits(2);
    assert_eq!(folder.read("clivet.toml"), "{}");
}

#[test]
fn a_path_whose_case_fails_is_left_out_and_fails_nothing() {
    let case = one_case(
        "step = [{ run = ['{add}'], expect = [{ select = ['$.stdout', '{id}'], equals = 'n0' }] }]",
    );
    let folder = project(NOTE_BINDINGS, &case, "");
    folder.write("cli.sh", NOTES);
    folder
        .shell("clivet init --force --suite t -- sh cli.sh")
        .exits(0);
    let target = folder.read("clivet.toml");
    assert!(target.contains("\n# id = \"$.made.ref\"\n"), "{target}");
    let report = folder.clivet(["run", "--json"]).report();
    assert_eq!(report.cases[0].status, CaseStatus::Skip);
}
