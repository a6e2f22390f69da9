//! An audit's table, as every renderer reads it.

use crate::summary::grouped;
use crate::words::counted;
use crate::{AuditCell, AuditRow, AuditTable, CaseReport, CaseStatus};

/// The statuses that mark a cell, with their signs and meanings. A sign reads without colour.
const SIGNS: [(CaseStatus, &str, &str); 4] = [
    (CaseStatus::Fail, "✕", "breaks a MUST rule"),
    (CaseStatus::Warn, "!", "has a warning"),
    (CaseStatus::Known, "•", "is known to fail"),
    (CaseStatus::Inconclusive, "?", "could not be judged"),
];

/// The audits that have something to show.
pub(crate) fn tables(cases: &[CaseReport]) -> impl Iterator<Item = (&CaseReport, &AuditTable)> {
    let tables = cases.iter().filter_map(|c| Some((c, c.audit.as_ref()?)));
    tables.filter(|(_, table)| !table.rows.is_empty())
}

/// A table in which the faults that had the same outcome at every request share one column.
pub(crate) struct Folded<'a> {
    pub rows: &'a [AuditRow],
    pub columns: Vec<Column<'a>>,
}

pub(crate) struct Column<'a> {
    pub faults: Vec<&'a str>,
    /// One for each row: the status, and the text after its sign.
    pub cells: Vec<(CaseStatus, String)>,
}

impl<'a> Folded<'a> {
    pub fn of(case: &CaseReport, table: &'a AuditTable) -> Self {
        let columns = table.faults.iter().enumerate().filter_map(|(at, fault)| {
            let cells = table.rows.iter().map(|row| row.cell(at));
            let applies = cells.clone().any(|cell| cell.is_some());
            let shown = cells.map(|cell| match cell {
                Some(cell) => signed(case.status_of(cell), &cell.text),
                None => (CaseStatus::Skip, "-".to_owned()),
            });
            applies.then(|| (shown.collect::<Vec<_>>(), fault.as_str()))
        });
        let columns = grouped(columns).into_iter();
        Self {
            rows: &table.rows,
            columns: columns
                .map(|(cells, faults)| Column { faults, cells })
                .collect(),
        }
    }

    /// What the signs in this table mean, if it has any.
    pub fn legend(&self) -> Option<String> {
        let cells = || self.columns.iter().flat_map(|column| &column.cells);
        let unmarked = (CaseStatus::Skip, "-", "does not apply");
        let signs = SIGNS.iter().chain([&unmarked]);
        let used = signs.filter(|(status, ..)| cells().any(|cell| cell.0 == *status));
        let parts = used.map(|(_, sign, meaning)| format!("{sign} {meaning}"));
        parts.reduce(|all, part| format!("{all}; {part}"))
    }
}

impl Column<'_> {
    /// What each cell says, when nothing is wrong and all that apply read alike.
    pub fn only_text(&self) -> Option<&str> {
        let mut cells = self.cells.iter().filter(|cell| cell.0 != CaseStatus::Skip);
        let first = cells.next().filter(|cell| cell.0 == CaseStatus::Pass)?;
        cells.all(|cell| cell == first).then_some(&first.1)
    }
}

fn signed(status: CaseStatus, text: &str) -> (CaseStatus, String) {
    match SIGNS.iter().find(|(marked, ..)| *marked == status) {
        Some((_, sign, _)) => (status, format!("{sign} {text}")),
        None => (status, text.to_owned()),
    }
}

impl AuditRow {
    pub(crate) fn cell(&self, column: usize) -> Option<&AuditCell> {
        self.cells.get(column)?.as_ref()
    }

    /// The request, and how many others it stands for.
    pub(crate) fn label(&self) -> String {
        match self.alike {
            0 => self.request.clone(),
            alike => format!("{} (+{alike} alike)", self.request),
        }
    }
}

impl AuditTable {
    /// What a reader must know of the requests that have no row.
    pub(crate) fn sampling(&self) -> Option<String> {
        let alike = self.rows.iter().map(|row| row.alike).sum();
        let rest = counted(alike, "more request");
        (alike > 0).then(|| format!("{rest} met no fault, as a row stands for those like it"))
    }
}

impl CaseReport {
    /// A cell is `known` once `[[known]]` entries cover each rule that it broke.
    pub(crate) fn status_of(&self, cell: &AuditCell) -> CaseStatus {
        let is_known = |rule: &String| {
            let mut findings = self.findings.iter().filter(|f| f.rule == *rule).peekable();
            findings.peek().is_some() && findings.all(|finding| finding.known.is_some())
        };
        if !cell.rules.is_empty() && cell.rules.iter().all(is_known) {
            CaseStatus::Known
        } else {
            cell.status
        }
    }
}
