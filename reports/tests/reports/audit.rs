use clivet_reports::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use unicode_width::UnicodeWidthStr;

use crate::sample::*;

/// An audit with a step for each cell. `LOSS` fails, and `-` does not apply.
fn audit(faults: &[&str], rows: &[(&str, Vec<&str>)]) -> Report {
    let mut case = passing("audit", &["silent-loss"]);
    let mut cell = |text: &&str| {
        let (step, lost) = (Some(case.steps.len()), *text == "LOSS");
        case.steps.push(StepEvidence {
            argv: vec![format!("run-{}.", case.steps.len())],
            ..Default::default()
        });
        if lost && case.findings.is_empty() {
            case.status = CaseStatus::Fail;
            case.findings.push(Finding {
                rule: "silent-loss".into(),
                message: "it printed 2 of 3 items".into(),
                step,
                ..finding("silent-loss", Severity::Error)
            });
        }
        (*text != "-").then(|| AuditCell {
            text: text.to_string(),
            status: if lost {
                CaseStatus::Fail
            } else {
                CaseStatus::Pass
            },
            rules: Vec::from_iter(lost.then(|| "silent-loss".into())),
            step,
        })
    };
    let rows = rows.iter().map(|(request, cells)| AuditRow {
        request: request.to_string(),
        alike: if request.ends_with("p=2") { 398 } else { 0 },
        cells: cells.iter().map(&mut cell).collect(),
    });
    let (faults, rows) = (strings(faults), rows.collect());
    case.audit = Some(AuditTable { faults, rows });
    report([case])
}

fn paging() -> Report {
    let faults = ["400", "429", "503", "reset", "cut body", "gzip", "cycle"];
    let first = vec!["exit 1", "3 tries", "3 tries", "exit 1", "exit 1", "-", "-"];
    let second = vec!["exit 1", "LOSS", "LOSS", "LOSS", "exit 1", "-", "ends"];
    audit(
        &faults,
        &[("GET a.test/i", first), ("GET a.test/i?p=2", second)],
    )
}

#[test]
fn the_table_leads_with_like_columns_folded_and_only_the_blamed_run_follows() {
    let text = shown(&paging());
    let wanted = "\
│                                400, cut body  429, 503  reset   cycle
│                                ─────────────  ────────  ──────  ─────
│ GET a.test/i                   exit 1         3 tries   exit 1  -
│ GET a.test/i?p=2 (+398 alike)  exit 1         ✕ LOSS    ✕ LOSS  ends
│ ✕ breaks a MUST rule; - does not apply
│ 398 more requests met no fault, as a row stands for those like it

error[silent-loss]: it printed 2 of 3 items
";
    assert!(text.starts_with(wanted), "{text}");
    assert!(text.matches("run-").count() == 1 && text.contains("run-8."));
}

#[test]
fn columns_with_nothing_wrong_become_sentences_when_the_table_is_too_wide() {
    let faults = [
        "400",
        "401",
        "429",
        "stall in body",
        "lost reply",
        "dripped",
    ];
    let cells = |last| vec!["exit 1", "exit 1", "3 tries", "waits", last, "same"];
    let request = "GET api.example.test/v2/items?page=";
    let rows = [
        (&*format!("{request}1"), cells("exit 1")),
        (&*format!("{request}3"), cells("LOSS")),
    ];
    let wanted = "\
│                                       lost reply
│                                       ──────────
│ GET api.example.test/v2/items?page=1  exit 1
│ GET api.example.test/v2/items?page=3  ✕ LOSS
│ exit 1 for every request: 400, 401
│ 3 tries for every request: 429
│ waits for every request: stall in body
│ same for every request: dripped
";
    let text = shown(&audit(&faults, &rows));
    assert!(text.starts_with(wanted), "{text}");
}

#[test]
fn the_other_kinds_have_the_table_too() {
    let markdown = rendered(Kind::Markdown, &paging());
    let row = "| ` GET a.test/i?p=2 (+398 alike) ` | exit 1 | **✕ LOSS** | **✕ LOSS** | ends |\n";
    assert!(markdown.find(row).unwrap() < markdown.find("| 3 runs |").unwrap());
    assert!(rendered(Kind::Junit, &paging()).contains("✕ LOSS"));
    let html = rendered(Kind::Html, &paging());
    assert_eq!(html.matches("href=\"#run-").count(), 11);
}

#[test]
fn a_known_failure_is_marked_as_such_in_its_cells() {
    let text = shown(&changed(paging(), |r| {
        r.known.push(known("audit", None, 1))
    }));
    assert!(text.contains("• LOSS") && !text.contains('✕'), "{text}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn twenty_columns_fit_in_eighty_and_no_fault_or_loss_goes_missing(
        rows in prop::collection::vec((
            "GET [a-z日]{1,35}",
            prop::collection::vec(prop::sample::select(&["ok", "exit 1", "10 tries", "LOSS"][..]), 20),
        ), 1..4)
    ) {
        let faults: Vec<_> = (0..20).map(|n| format!("{}<{n}>", "f".repeat(n % 12))).collect();
        let faults: Vec<_> = faults.iter().map(String::as_str).collect();
        let rows: Vec<_> = rows.iter().map(|(name, cells)| (name.as_str(), cells.clone())).collect();
        let text = shown(&audit(&faults, &rows));
        let table: Vec<_> = text.lines().filter(|line| line.starts_with('│')).collect();
        prop_assert!(table.iter().all(|line| line.width() <= 80), "{text}");
        prop_assert!(faults.iter().all(|fault| text.matches(fault).count() == 1), "{text}");
        prop_assert_eq!(text.contains("LOSS"), rows.iter().any(|row| row.1.contains(&"LOSS")));
    }
}
