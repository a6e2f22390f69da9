//! clivet keeps its own contract, and each clause catches a wrapper that breaks it.

use clivet::reports::{ClauseStatus, Verdict};

use crate::support::{Folder, rendered};

#[test]
fn clivet_keeps_its_own_contract() {
    let report = Folder::new()
        .clivet([
            "run", "--json", "--strict", "--suite", "clivet", "--", "clivet",
        ])
        .report();
    assert_eq!(report.verdict, Verdict::Pass, "{}", rendered(&report));
}

#[test]
fn each_clause_catches_its_breach() {
    let swap =
        |from: u8, to: u8| format!("clivet \"$@\"; c=$?; test $c = {from} && exit {to}; exit $c");
    let breaches = [
        (
            "clivet \"$@\"; c=$?; test $c = 2 || echo done; exit $c".to_owned(),
            vec!["CL-1"],
        ),
        ("clivet \"$@\" 2>/dev/null".into(), vec!["CL-2"]),
        (swap(0, 3), vec!["CL-3"]),
        (swap(1, 0), vec!["CL-4"]),
        (swap(2, 1), vec!["CL-2", "CL-5"]),
        (swap(3, 0), vec!["CL-6"]),
        (
            "test -t 1 && (shift 2; \"$@\"); clivet \"$@\"".into(),
            vec!["CL-7"],
        ),
        (
            "printf %s \"$API_TOKEN\" >&2; clivet \"$@\"".into(),
            vec!["CL-8"],
        ),
    ];
    for (script, clauses) in breaches {
        let report = Folder::new()
            .clivet([
                "run", "--json", "--suite", "clivet", "--", "sh", "-c", &script, "sh",
            ])
            .exits(1)
            .report();
        let failed = report
            .clauses
            .iter()
            .filter(|clause| clause.status == ClauseStatus::Fail);
        assert_eq!(
            failed.map(|clause| clause.id.as_str()).collect::<Vec<_>>(),
            clauses,
            "{script}"
        );
    }
}
