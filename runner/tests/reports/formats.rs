use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::acme::*;
use crate::support::{CLIVET, Outcome};

const KINDS: [&str; 5] = ["json", "junit", "markdown", "html", "github"];

fn every_report() -> String {
    KINDS
        .map(|kind| format!("--report {kind}=out/{kind}"))
        .join(" ")
}

#[test]
fn a_hostile_program_forges_no_annotation_and_no_row() {
    let folder = project(HOSTILE);
    let run = folder
        .shell(&format!(
            "GITHUB_ACTIONS=true clivet run {}",
            every_report()
        ))
        .exits(1);
    let files = KINDS.map(|kind| folder.read(&format!("out/{kind}")));
    for text in files.iter().chain([&run.stdout, &run.stderr]) {
        assert!(
            !text.contains(['\0', '\x1b', '\u{ffff}']) && !text.contains("##["),
            "{text}"
        );
    }
    let [json, junit, markdown, _, github] = &files;
    for text in [json, junit, markdown, github, &run.stdout] {
        assert!(
            text.contains("<script>") || text.contains("&lt;script"),
            "{text}"
        );
        for line in text.lines().map(str::trim_start) {
            assert!(
                !line.starts_with("::") || line.starts_with("::error title=clivet A-1"),
                "{line}"
            );
        }
    }
    assert!(
        markdown.lines().all(|line| !line.starts_with("| forged")),
        "{markdown}"
    );
}

#[test]
#[ignore = "needs xmllint"]
fn a_strict_parser_accepts_the_junit_report_of_a_hostile_program() {
    let folder = project(HOSTILE);
    folder.shell("clivet run --report junit=out.xml").exits(1);
    let count = folder
        .shell("xmllint --pedantic --xpath 'count(//testcase/failure)' out.xml")
        .exits(0);
    assert_eq!((count.stdout.trim(), count.stderr.as_str()), ("6", ""));
}

#[test]
fn a_passed_secret_is_in_no_report_and_no_certificate() {
    const SECRET: &str = "dummy-5f1c<9a>&77e2";
    let folder = project(r#"printf '{"said":"%s","%s":1}\n' "$1" "$SITE"; echo "at $SITE" >&2"#);
    folder.write(
        "clivet.toml",
        format!("{UNBOUND}pass-env = ['SITE']\nenv.COPY = '{SECRET}'\n{BIND}"),
    );
    let with_secret = |line: &str| folder.shell(&format!("export SITE='{SECRET}'; {line}"));
    let certify = "clivet keygen --out k && clivet certify --key k.key --out out/certificate";
    let mut texts = vec![
        with_secret(&format!("{certify} {}", every_report()))
            .exits(0)
            .stdout,
    ];
    let saved = || {
        fs::read_dir(folder.path("out"))
            .unwrap()
            .map(|file| fs::read_to_string(file.unwrap().path()).unwrap())
    };
    texts.extend(saved());
    folder.write(
        "acme.sh",
        r#"printf '{"said":"%s"} %s' "$SITE" "$SITE"; echo "$SITE" >&2"#,
    );
    texts.push(
        with_secret(&format!("clivet run {}", every_report()))
            .exits(1)
            .stdout,
    );
    texts.extend(saved());
    for text in texts {
        assert!(!text.contains("5f1c") && !text.contains("77e2"), "{text}");
    }
    for name in KINDS.iter().chain(&["certificate"]) {
        let path = format!("out/{name}");
        let holds_the_target = *name != "certificate";
        assert_eq!(
            folder.read(&path).contains("[redacted]"),
            holds_the_target,
            "{name}"
        );
        assert_eq!(
            fs::metadata(folder.path(&path))
                .unwrap()
                .permissions()
                .mode()
                & 0o777,
            0o600
        );
    }
}

#[test]
fn a_saved_report_renders_as_the_run_did() {
    let folder = project(BROKEN);
    let run = folder
        .shell(&format!("clivet run {}", every_report()))
        .exits(1);
    assert_eq!(
        folder.shell("clivet report out/json").exits(1).stdout,
        run.stdout
    );
    for kind in &KINDS[..4] {
        let again = folder
            .shell(&format!("clivet report out/json --report {kind}=-"))
            .exits(1);
        assert_eq!(again.stdout, folder.read(&format!("out/{kind}")));
    }
}

#[test]
fn annotations_come_by_themselves_in_github_actions_but_never_into_json() {
    let folder = project(BROKEN);
    let in_actions = |args: &[&str]| {
        Outcome::of(
            folder
                .command(CLIVET)
                .args(args)
                .env("GITHUB_ACTIONS", "true"),
        )
    };
    assert!(
        in_actions(&["run"])
            .stdout
            .starts_with("::error title=clivet A-2")
    );
    assert_eq!(in_actions(&["run", "--json"]).report().cases.len(), 6);
    assert!(!folder.clivet(["run"]).stdout.contains("::error"));
}

#[test]
fn completions_and_manual_pages_cover_the_flags_of_each_command() {
    let folder = project("");
    for shell in ["bash", "zsh", "fish"] {
        assert!(
            folder
                .clivet(["completions", shell])
                .exits(0)
                .stdout
                .contains("write-known")
        );
    }
    folder.clivet(["man", "--out", "man1"]).exits(0);
    assert!(
        folder
            .read("man1/clivet-certify.1")
            .contains(r"allow\-partial")
    );
    assert!(
        folder
            .clivet(["man"])
            .exits(0)
            .stdout
            .contains(".TH clivet 1")
    );
}

#[test]
fn a_headline_says_once_what_was_expected() {
    let folder = project(BROKEN);
    let said = folder.shell("clivet run").exits(1).stdout;
    assert!(
        said.contains(r#"is "x", not "b""#) && !said.contains("; expected"),
        "{said}"
    );
    let said = folder
        .shell("clivet check --expect failure -- echo {}")
        .exits(1)
        .stdout;
    assert!(
        said.contains("expected: an exit code that means failure"),
        "{said}"
    );
}

#[test]
fn the_guard_is_named_only_when_it_may_be_the_cause() {
    for (complaint, is_named) in [("no such table", false), ("Permission denied", true)] {
        let folder = project(&format!("echo {complaint} >&2; exit 1"));
        let line = "clivet run --suite hygiene --case plain -- sh acme.sh";
        let said = folder.shell(line).exits(3).stdout;
        assert_eq!(said.contains("--no-guard"), is_named, "{said}");
    }
}
