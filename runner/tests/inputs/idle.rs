//! What could never take effect is refused or named.

use crate::acme::*;

const CASE: &str = "[[case]]\nid = 'more'\nclause = 'A-1'\nstep = [{ exit = 0 }]\n";

#[test]
fn a_file_of_cases_runs_or_is_refused() {
    for name in ["more.toml.txt", "deep/more.tml", "more"] {
        let folder = project(CONFORMING);
        let said = folder
            .write(&format!("acme/cases/{name}"), CASE)
            .shell("clivet run")
            .exits(2)
            .stderr;
        assert!(
            said.contains(name) && said.contains("would never run"),
            "{said}"
        );
    }
    let folder = project(CONFORMING);
    for name in [
        "deep/er/more.TOML",
        "all.toml~",
        "#all.toml#",
        "all.toml.orig",
        "x.toml.off",
        "README.md",
        ".old/a.toml",
    ] {
        folder.write(&format!("acme/cases/{name}"), CASE);
    }
    folder.write("acme/cases/answer.json", "{}");
    let report = folder
        .shell("ln -s me@host.1 acme/cases/.#all.toml && clivet run --json")
        .exits(0)
        .report();
    assert_eq!(report.cases.len(), 7);
}

#[test]
fn a_number_of_a_matrix_is_text_where_text_is_due() {
    let case = r#"
        [[case]]
        id = "n"
        clause = "A-1"
        matrix.n = [3, 4]
        matrix.more = { a = { words = [1.5, true] } }
        [[case.step]]
        run = ["{n}", "{more.words}"]
        env.N = "{n}"
        stdin = "{n}"
        exit = "{n}"
        expect = [{ select = "$.stdout", equals = ["{n}", "{n} 1.5 true {n}"] }]
    "#;
    let folder = project(r#"echo "[$N, \"$* $(cat)\"]"; exit $1"#);
    folder
        .write("acme/cases/all.toml", case)
        .shell("clivet run")
        .exits(0);
}

#[test]
fn a_variable_that_is_listed_in_vain_is_named() {
    let folder = project(CONFORMING);
    let target = |keys: &str| {
        folder
            .write("clivet.toml", format!("{keys}\n{UNBOUND}"))
            .shell("clivet run")
    };
    let said =
        target("pass-env = ['HOME', 'ACME_URLL']\nsecret-env = ['ACME_PIM', 'PIN']\nenv.PIN = '1'")
            .exits(0)
            .stderr;
    let named: Vec<_> = said
        .lines()
        .map(|line| line.split([' ', ',']).nth(3))
        .collect();
    assert_eq!(named, [Some("ACME_URLL"), Some("ACME_PIM")], "{said}");
    assert!(
        target("pass-env = ['A=1']")
            .exits(2)
            .stderr
            .contains("not the name of a variable")
    );
}

#[test]
fn failed_takes_only_a_report_of_the_same_suite() {
    let folder = project(BROKEN);
    folder.shell("clivet run --report json=r.json").exits(1);
    folder.write(
        "r.json",
        folder
            .read("r.json")
            .replace(r#""name":"acme""#, r#""name":"other""#),
    );
    let said = folder.shell("clivet run --failed r.json").exits(2).stderr;
    assert!(said.contains("the suite `other`"), "{said}");
}

#[test]
fn a_refusal_quotes_no_credential() {
    let folder = project(CONFORMING);
    for line in [
        "env.API_TOKEN = 'dummy7Zq4Xw2Pm8' x",
        "api-token = \"dummy7Zq4Xw2Pm8\"",
        "timeout = ['--password', 'dummy7Zq4Xw2Pm8']",
        "pass-env = 'https://bob:dummy7Zq4Xw2Pm8@acme.test'",
    ] {
        let said = folder
            .write("clivet.toml", line)
            .shell("clivet run")
            .exits(2)
            .stderr;
        assert!(
            said.contains("clivet.toml:1:") && !said.contains("7Zq4"),
            "{said}"
        );
    }
}
