use crate::acme::*;
use crate::support::Folder;

fn workplace() -> Folder {
    let folder = project(CONFORMING);
    folder
        .write("s.json", r#"{"$ref":"part.json"}"#)
        .write("part.json", "{}")
        .write(
            "script.toml",
            "route = [{ path = '/', body-file = 'part.json' }]",
        )
        .write("my data.json", "{}\n")
        .write("data/rows.csv", "1\n")
        .write(
            "more.toml",
            "[[case]]\nid = 'x'\nclause = 'A-1'\nstep = [{ exit = 0 }]",
        );
    let set_up = "ln -s acme.sh soft && ln acme.sh hard && ln -s . here && ln -s new.json dangling \
        && clivet keygen --out k && clivet certify --key k.key --out c.json --report json=r.json";
    folder.shell(set_up).exits(0);
    folder
}

#[test]
fn no_output_replaces_an_input() {
    let folder = workplace();
    folder
        .write("acme.sh", BROKEN)
        .shell("clivet run --report json=failed.json")
        .exits(1);
    folder.write("acme.sh", CONFORMING);
    for (input, line) in [
        ("acme.sh", "run --report html=soft"),
        ("acme.sh", "run --report html=hard"),
        ("acme.sh", "run --report html=here/absent/../acme.sh"),
        (
            "acme/cases/all.toml",
            "run --report json=acme/cases/all.toml",
        ),
        (
            "more.toml",
            "run --case-file more.toml --report json=./more.toml",
        ),
        (
            "failed.json",
            "run --failed failed.json --report json=failed.json",
        ),
        (
            "data/rows.csv",
            "run --workdir data --report json=data/rows.csv",
        ),
        (
            "data/rows.csv",
            "run --env IN=$PWD/data/rows.csv --report json=data/rows.csv",
        ),
        (
            "part.json",
            "check --schema s.json --report json=part.json -- echo {}",
        ),
        (
            "my data.json",
            "check --report 'json=my data.json' -- cat < 'my data.json'",
        ),
        (
            "my data.json",
            "check --report 'json=my data.json' -- sh -c 'cat \"my data.json\"'",
        ),
        (
            "data/rows.csv",
            "check --report json=data/rows.csv -- echo --in=data/rows.csv",
        ),
        (
            "acme.sh",
            "backoff --report json=acme.sh -- sh acme.sh {sim.url}",
        ),
        (
            "acme.sh",
            "pace --report json=acme.sh -- sh acme.sh {sim.url}",
        ),
        (
            "script.toml",
            "run --script script.toml --report json=script.toml",
        ),
        (
            "part.json",
            "run --script script.toml --report json=part.json",
        ),
        (
            "script.toml",
            "check --script script.toml --report json=script.toml -- echo {}",
        ),
        (
            "script.toml",
            "audit --script script.toml --report json=script.toml -- true",
        ),
        (
            "script.toml",
            "backoff --script script.toml --report json=script.toml -- true",
        ),
        ("clivet.toml", "explore --out clivet.toml"),
        ("r.json", "report here/r.json --report json=r.json"),
        (
            "c.json.minisig",
            "verify c.json --key k.pub --badge c.json.minisig",
        ),
        ("k.key", "verify c.json --key k.pub --badge k.key"),
        (
            "acme.sh",
            "verify c.json --key k.pub --artifact acme.sh --badge soft",
        ),
        (
            "acme/cases/all.toml",
            "certify --key k.key --out o --badge acme/cases/all.toml",
        ),
    ] {
        let before = folder.read(input);
        let said = folder.shell(&format!("clivet {line}")).exits(2).stderr;
        assert!(said.contains("would change"), "{line}: {said}");
        assert_eq!(folder.read(input), before, "{line}");
    }
}

#[test]
fn two_outputs_are_never_one_file() {
    let folder = workplace();
    for outputs in [
        "--report json=new.json --report html=here/new.json",
        "--report json=new.json --report html=dangling",
        "--json --report junit=-",
        "--report json=data",
    ] {
        folder.shell(&format!("clivet run {outputs}")).exits(2);
    }
    assert!(!folder.path("new.json").exists());
    folder
        .shell("clivet run --report json=/dev/null --report html=/dev/null")
        .exits(0);
}

#[test]
fn a_run_replaces_its_own_reports_in_the_workdir() {
    let folder = project(CONFORMING);
    let kinds = ["json", "junit", "markdown", "html", "github"];
    let reports = kinds
        .map(|kind| format!("--report {kind}=out.{kind}"))
        .join(" ");
    for script in [CONFORMING, BROKEN, CONFORMING] {
        let outcome = folder
            .write("acme.sh", script)
            .shell(&format!("clivet run --workdir . {reports}"));
        outcome.exits(i32::from(script == BROKEN));
    }
}

#[test]
fn a_rerun_line_writes_no_report() {
    let line = "clivet check --report html=a --report=junit=b --json -- echo --report x";
    let report = Folder::new().shell(line).exits(1).report();
    assert_eq!(report.cases[0].rerun, "clivet check -- echo --report x");
}

#[test]
fn a_manual_page_replaces_a_link_and_not_the_file_behind_it() {
    let folder = Folder::new();
    folder
        .write("notes", "mine")
        .shell("mkdir man1 && ln -s ../notes man1/clivet.1 && clivet man --out man1")
        .exits(0);
    assert_eq!(folder.read("notes"), "mine");
    assert!(folder.read("man1/clivet.1").contains(".TH clivet 1"));
}

#[test]
fn a_saved_audit_holds_no_credential_of_a_file_that_its_command_names() {
    let script = r#"value() { sed -n "s/^$1 = //p" "$2"; }
curl -qfsS "https://api.test/bot$(value api_key "$1")/items" && echo " $(value password "$1")""#;
    let folder = Folder::new();
    folder
        .write("tool.sh", script)
        .write(
            "settings",
            "api_key = Dummy9Other5Kk2Jj7Hh3\npassword = Dummy1Third8Aa6Bb4Cc\n",
        )
        .write("api.toml", "route = [{ path = '/*', body = 'lamp' }]");
    let line =
        "clivet audit --observe 1s --script api.toml --save api --name it -- sh tool.sh settings";
    let said = folder.shell(line).stderr;
    assert!(said.contains("Saved as `it`"), "{said}");
    folder.shell("grep -r Dummy api").exits(1);
    folder.shell("clivet run --suite api --case it").exits(0);
}
