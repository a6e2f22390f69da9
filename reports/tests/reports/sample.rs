//! Small reports to test with.

use clivet_reports::*;

/// Text that tries to break out of every format.
pub const HOSTILE: &str = "\0\x1b[31m]]><script>alert(1)</script>\u{ffff}\u{202e}\u{85}\r\n\
    ::error::forged\n| forged | row |\n```\n# forged\n\\| <img src=x onerror=alert(1)> ##[error]x \"'&%0A";

pub fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| word.to_string()).collect()
}

pub fn passing(id: &str, clauses: &[&str]) -> CaseReport {
    CaseReport {
        id: id.into(),
        status: CaseStatus::Pass,
        needed_by: strings(clauses),
        judged: strings(clauses),
        rerun: format!("clivet run --case {id}"),
        ..Default::default()
    }
}

pub fn finding(clause: &str, severity: Severity) -> Finding {
    Finding {
        rule: "exit-code".into(),
        clause: clause.into(),
        severity,
        message: "the program exited with 1".into(),
        ..Default::default()
    }
}

/// A case that breaks the first of its clauses.
pub fn failing(id: &str, clauses: &[&str]) -> CaseReport {
    let findings = vec![finding(clauses[0], Severity::Error)];
    CaseReport {
        status: CaseStatus::Fail,
        findings,
        ..passing(id, clauses)
    }
}

pub fn warning(id: &str, clauses: &[&str]) -> CaseReport {
    let findings = vec![finding(clauses[0], Severity::Warning)];
    CaseReport {
        status: CaseStatus::Warn,
        findings,
        ..passing(id, clauses)
    }
}

pub fn unjudged(id: &str, clauses: &[&str], status: CaseStatus) -> CaseReport {
    let reason = Some("the fault never fired".into());
    CaseReport {
        status,
        reason,
        judged: Vec::new(),
        ..passing(id, clauses)
    }
}

pub fn known(case: &str, clause: Option<&str>, cases_matched: usize) -> KnownReport {
    let (case, clause) = (case.into(), clause.map(Into::into));
    KnownReport {
        case,
        clause,
        reason: "not yet".into(),
        cases_matched,
        ..Default::default()
    }
}

/// A whole run, with a MUST clause for each one that its cases need.
pub fn report(cases: impl IntoIterator<Item = CaseReport>) -> Report {
    let placed = |(position, case)| CaseReport { position, ..case };
    let cases: Vec<_> = cases.into_iter().enumerate().map(placed).collect();
    let mut needs = std::collections::BTreeMap::<_, usize>::new();
    for id in cases.iter().flat_map(|case| &case.needed_by) {
        *needs.entry(id.clone()).or_default() += 1;
    }
    let clauses = needs.into_iter().map(|(id, cases_needed)| ClauseReport {
        text: format!("The words of {id}."),
        id,
        cases_needed,
        ..Default::default()
    });
    let suite = SuiteInfo {
        name: "acme".into(),
        revision: 1,
        digest: "5e".into(),
        builtin: false,
    };
    let program = ProgramInfo {
        command: strings(&["/a/acme"]),
        digest: Some("d1".into()),
    };
    let report = Report {
        format: FORMAT,
        suite,
        program,
        clauses: clauses.collect(),
        cases,
        ..Default::default()
    };
    changed(report, |_| {})
}

/// The report, changed and concluded again.
pub fn changed(mut report: Report, change: impl FnOnce(&mut Report)) -> Report {
    change(&mut report);
    report.conclude();
    report
}

/// What `--shard index/count` would give.
pub fn shard(whole: &Report, index: usize, count: usize) -> Report {
    changed(whole.clone(), |report| {
        report.scope.shard = Some(Shard { index, count });
        report
            .cases
            .retain(|case| case.position % count == index - 1);
    })
}

pub fn curve(shape: Shape, trials: &[&[f64]]) -> Backoff {
    let mean = |at: usize| trials.iter().map(|gaps| gaps[at]).sum::<f64>() / trials.len() as f64;
    Backoff {
        shape,
        attempts: trials[0].len() + 1,
        gaps_ms: (0..trials[0].len()).map(mean).collect(),
        trials_ms: trials.iter().map(|gaps| gaps.to_vec()).collect(),
        ..Default::default()
    }
}

pub fn moment(at_ms: f64, lane: Lane, text: &str) -> Moment {
    Moment {
        at_ms,
        lane,
        text: text.into(),
        mark: None,
    }
}

/// A report with `text` wherever a program, a suite or a target can put some.
pub fn saying(text: &str) -> Report {
    let said = || text.to_owned();
    let stream = StreamEvidence {
        bytes: 9,
        head: said(),
        tail: Some(said()),
    };
    let step = StepEvidence {
        argv: vec![said()],
        ending: said(),
        stdout: stream.clone(),
        stderr: stream,
        timeline: vec![Moment {
            at_ms: 1.0,
            lane: Lane::Stdout,
            text: said(),
            mark: Some(Mark::Offence),
        }],
        ..Default::default()
    };
    let (before, marked, after) = (said() + "#", "#".to_owned(), format!("[error]{text}"));
    let finding = Finding {
        message: said(),
        expected: Some(said()),
        seen: Some(said()),
        source: Some(said()),
        excerpt: Some(Excerpt {
            stream: said(),
            before,
            marked,
            after,
            ..Default::default()
        }),
        ..finding("A", Severity::Error)
    };
    let noisy = |case: CaseReport| CaseReport {
        id: case.id + text,
        about: said(),
        reason: Some(said()),
        rerun: said(),
        notes: vec![said()],
        steps: vec![step.clone()],
        ..case
    };
    let broken = CaseReport {
        findings: vec![finding],
        audit: Some(AuditTable {
            faults: vec![said()],
            rows: vec![AuditRow {
                request: said(),
                alike: 1,
                cells: vec![Some(AuditCell {
                    text: said(),
                    status: CaseStatus::Fail,
                    rules: vec![said()],
                    step: Some(0),
                })],
            }],
        }),
        backoff: Some(Backoff {
            request: Some(said()),
            ..Default::default()
        }),
        ..failing("broken", &["A"])
    };
    let first_attempt = Some(Box::new(noisy(broken.clone())));
    let cases = [
        CaseReport {
            status: CaseStatus::Flaky,
            first_attempt,
            ..passing("flaky", &["A"])
        },
        broken,
        unjudged("open", &["B"], CaseStatus::Inconclusive),
        unjudged("skipped", &["B"], CaseStatus::Skip),
    ];
    changed(report(cases.map(noisy)), |report| {
        report.suite.name = said();
        report.program.command = vec![said()];
        report.clauses[0].text = said();
        report.known = vec![known(text, None, 0)];
        report.unbound = vec![Unbound {
            name: said(),
            about: said(),
            line: said(),
            cases: 1,
        }];
    })
}

pub fn rendered(kind: Kind, report: &Report) -> String {
    let mut out = Vec::new();
    render(kind, report, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

/// The terminal report, without its styles.
pub fn shown(report: &Report) -> String {
    let mut out = Vec::new();
    terminal::render(report, &mut out).unwrap();
    anstream::adapter::strip_str(str::from_utf8(&out).unwrap()).to_string()
}
