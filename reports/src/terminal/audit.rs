//! An audit's table, within the width of a small terminal.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::page::{BOLD, DIM, PLAIN, Page, style_of};
use crate::audit::{Column, Folded};
use crate::summary::grouped;
use crate::text::{clipped, visible};
use crate::{AuditTable, CaseReport, CaseStatus};

const WIDTH: usize = 80;
const GAP: usize = 2;
/// The least and the most room for a request. A longer one gets a line to itself, above its cells.
const WIDEST_REQUEST: (usize, usize) = (24, 48);
const REQUEST_CHARACTERS: usize = 200;
/// Opens each line, so that none starts with a program's text.
const GUTTER: &str = "│ ";

pub(super) fn table(page: &mut Page, case: &CaseReport, table: &AuditTable) {
    let folded = Folded::of(case, table);
    let labels = folded.rows.iter().map(|row| row.label());
    let labels: Vec<_> = labels
        .map(|label| clipped(&label, REQUEST_CHARACTERS).into_owned())
        .collect();
    let remarks = folded.legend().into_iter().chain(table.sampling());
    let widths = || labels.iter().map(|label| label.width());
    let indent_within = |most| widths().filter(|width| *width <= most).max().unwrap_or(0);
    let room = WIDTH - GUTTER.width();
    let spare = |columns: &[Column]| {
        let used = columns.iter().map(|column| GAP + least_width(column));
        room.saturating_sub(used.sum())
    };
    let mut columns = folded.columns;
    let mut uniform = Vec::new();
    if spare(&columns) < indent_within(WIDEST_REQUEST.1) {
        (uniform, columns) = columns.into_iter().partition(|c| c.only_text().is_some());
    }
    let indent = indent_within(spare(&columns).clamp(WIDEST_REQUEST.0, WIDEST_REQUEST.1));
    for band in bands(&columns, room - indent) {
        page.gap();
        Band::new(band, indent, room - indent).show(page, &labels);
    }
    if columns.is_empty() {
        for label in &labels {
            page.line(&[(DIM, GUTTER), (PLAIN, label)]);
        }
    }
    in_words(page, &uniform);
    for remark in remarks {
        page.line(&[(DIM, GUTTER), (DIM, &remark)]);
    }
    page.gap();
}

/// `exit 1 for every request: 400, 401`, for columns that have no room and need none.
fn in_words(page: &mut Page, columns: &[Column]) {
    let outcomes = columns
        .iter()
        .filter_map(|c| Some((c.only_text()?, &c.faults)));
    for (text, faults) in grouped(outcomes) {
        let mut opening = format!("{} for every request: ", visible(text));
        let faults: Vec<_> = faults.into_iter().flatten().copied().collect();
        let width = (WIDTH - GUTTER.width()).saturating_sub(opening.width());
        for line in listed(&faults, width) {
            page.line(&[(DIM, GUTTER), (PLAIN, &opening), (BOLD, &line)]);
            opening = " ".repeat(opening.width());
        }
    }
}

/// Parts the columns into runs that fit side by side.
fn bands<'c, 'a>(mut columns: &'c [Column<'a>], room: usize) -> Vec<&'c [Column<'a>]> {
    let mut bands = Vec::new();
    while !columns.is_empty() {
        let mut used = 0;
        let fitting = columns.iter().take_while(|column| {
            used += GAP + least_width(column);
            used <= room
        });
        let (band, rest) = columns.split_at(fitting.count().max(1));
        bands.push(band);
        columns = rest;
    }
    bands
}

fn least_width(column: &Column) -> usize {
    let cells = column.cells.iter().map(|(_, text)| text.as_str());
    let texts = cells.chain(column.faults.iter().copied());
    texts.map(|text| visible(text).width()).max().unwrap_or(0)
}

/// Names of faults, in as few lines as the width allows.
fn listed(faults: &[&str], width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for fault in faults.iter().map(|fault| visible(fault)) {
        match lines.last_mut() {
            Some(line) if line.width() + 2 + fault.width() <= width => {
                *line += &format!(", {fault}");
            }
            _ => lines.push(fault.into_owned()),
        }
    }
    lines
}

/// Columns that stand side by side, each with its width.
struct Band<'c, 'a> {
    columns: Vec<(&'c Column<'a>, usize)>,
    /// The width of the requests.
    indent: usize,
}

impl<'c, 'a> Band<'c, 'a> {
    /// Spends the spare room on whichever heading is tallest.
    fn new(columns: &'c [Column<'a>], indent: usize, room: usize) -> Self {
        let mut columns: Vec<_> = columns.iter().map(|c| (c, least_width(c))).collect();
        let used = columns.iter().map(|(_, width)| GAP + width).sum();
        for _ in used..room {
            let height =
                |(column, width): &&mut (&Column, usize)| listed(&column.faults, *width).len();
            if let Some((_, width)) = columns.iter_mut().max_by_key(height) {
                *width += 1;
            }
        }
        for (column, width) in &mut columns {
            let lines = listed(&column.faults, *width).into_iter();
            *width = lines.fold(least_width(column), |most, line| most.max(line.width()));
        }
        Self { columns, indent }
    }

    fn show(&self, page: &mut Page, labels: &[String]) {
        let headings = self
            .columns
            .iter()
            .map(|(c, width)| listed(&c.faults, *width));
        let headings: Vec<_> = headings.collect();
        let height = headings.iter().map(Vec::len).max().unwrap_or(0);
        for from_bottom in (0..height).rev() {
            let parts = headings.iter().map(|lines| {
                let line = lines.iter().nth_back(from_bottom);
                (BOLD, line.cloned().unwrap_or_default())
            });
            self.line(page, "", parts);
        }
        let rules = self.columns.iter().map(|(_, w)| (DIM, "─".repeat(*w)));
        self.line(page, "", rules);
        for (row, label) in labels.iter().enumerate() {
            let stands_alone = label.width() > self.indent;
            if stands_alone {
                page.line(&[(DIM, GUTTER), (PLAIN, label)]);
            }
            let cells = self.columns.iter().map(|(column, _)| {
                let (status, text) = &column.cells[row];
                let style = match status {
                    CaseStatus::Pass => PLAIN,
                    CaseStatus::Skip => DIM,
                    _ => style_of(*status),
                };
                (style, visible(text).into_owned())
            });
            self.line(page, if stands_alone { "" } else { label }, cells);
        }
    }

    fn line(&self, page: &mut Page, label: &str, parts: impl Iterator<Item = (Style, String)>) {
        let mut spans = vec![(DIM, GUTTER.to_owned()), (PLAIN, label.to_owned())];
        let mut owed = self.indent - label.width();
        for ((style, text), (_, width)) in parts.zip(&self.columns) {
            owed += GAP;
            let spare = width - text.width();
            if !text.is_empty() {
                spans.extend([(PLAIN, " ".repeat(owed)), (style, text)]);
                owed = 0;
            }
            owed += spare;
        }
        let spans: Vec<_> = spans.iter().map(|(s, text)| (*s, text.as_str())).collect();
        page.line(&spans);
    }
}
