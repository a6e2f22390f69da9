//! What a run did, as quoted lines: the command, the offending bytes, the timeline, the curve.

use unicode_width::UnicodeWidthStr;

use super::page::{BOLD, CYAN, DIM, PLAIN, Page, RED};
use crate::text::{clipped, visible};
use crate::words::{counted, duration, shell_line};
use crate::{Backoff, Excerpt, Lane, Moment, StepEvidence};

/// How much of the start, and as much of the end, of a long timeline or curve is shown.
const ROWS_AT_EACH_END: usize = 7;
const STREAM_LINES: usize = 4;
const LINE_CHARACTERS: usize = 120;
const EXCERPT_CONTEXT: usize = 40;
const BAR_CELLS: f64 = 40.0;

pub(super) fn excerpt(page: &mut Page, excerpt: &Excerpt) {
    let Excerpt {
        stream,
        line,
        offset,
        ..
    } = excerpt;
    let before = match excerpt.before.char_indices().nth_back(EXCERPT_CONTEXT) {
        Some((start, _)) => format!("…{}", visible(&excerpt.before[start..])),
        None => visible(&excerpt.before).into_owned(),
    };
    let marked = clipped(&excerpt.marked, 2 * EXCERPT_CONTEXT);
    let after = clipped(&excerpt.after, EXCERPT_CONTEXT);
    let indent = " ".repeat(before.width());
    let carets = "^".repeat(marked.width().max(1));
    let place = format!(" {stream}, line {line}, byte offset {offset}");
    page.quote(&[]);
    // One span, so that a CI command cannot be put together from the three parts.
    page.quote(&[(PLAIN, &format!("{before}{marked}{after}"))]);
    page.quote(&[(PLAIN, &indent), (RED, &carets), (RED, &place)]);
}

pub(super) fn step(page: &mut Page, step: &StepEvidence) {
    page.quote(&[]);
    if !step.argv.is_empty() {
        let command = shell_line(&step.argv);
        page.quote(&[(DIM, "$ "), (BOLD, &clipped(&command, 3 * LINE_CHARACTERS))]);
    }
    both_ends(page, &step.timeline, "event", |page, _, moment| {
        timeline_row(page, moment)
    });
    let on_timeline = |lane| step.timeline.iter().any(|moment| moment.lane == lane);
    for (lane, stream) in [(Lane::Stdout, &step.stdout), (Lane::Stderr, &step.stderr)] {
        if on_timeline(lane) {
            continue;
        }
        let mut lines = stream.head.split_terminator('\n');
        for line in lines.by_ref().take(STREAM_LINES) {
            row(page, "", lane, line);
        }
        if lines.next().is_some() || stream.tail.is_some() {
            row(page, "", lane, &format!("… {} bytes in all", stream.bytes));
        }
    }
    if !on_timeline(Lane::Process) {
        row(page, "", Lane::Process, &step.ending);
    }
}

fn timeline_row(page: &mut Page, moment: &Moment) {
    let text = moment.text.strip_suffix('\n').unwrap_or(&moment.text);
    row(page, &duration(moment.at_ms), moment.lane, text);
}

fn row(page: &mut Page, time: &str, lane: Lane, text: &str) {
    let style = match lane {
        Lane::Device | Lane::Screen => CYAN,
        _ => BOLD,
    };
    page.quote(&[
        (DIM, &format!("{time:>7}  ")),
        (style, &format!("{lane:<9}")),
        (PLAIN, &clipped(text, LINE_CHARACTERS)),
    ]);
}

/// A bar for the gap before each retry.
pub(super) fn chart(page: &mut Page, backoff: &Backoff) {
    let longest = backoff.gaps_ms.iter().copied().fold(1.0, f64::max);
    both_ends(page, &backoff.gaps_ms, "gap", |page, index, gap| {
        let bar = match (gap / longest * BAR_CELLS).round() as usize {
            0 => "▏".to_owned(),
            cells => "█".repeat(cells),
        };
        page.quote(&[
            (DIM, &format!("retry {:<3}", index + 1)),
            (PLAIN, &format!("{:>8} ", duration(*gap))),
            (CYAN, &bar),
        ]);
    });
}

/// Shows the rows, but for the middle of many.
fn both_ends<T>(page: &mut Page, rows: &[T], noun: &str, show: impl Fn(&mut Page, usize, &T)) {
    let middle = ROWS_AT_EACH_END..rows.len().saturating_sub(ROWS_AT_EACH_END);
    for (index, row) in rows.iter().enumerate() {
        if middle.len() < 2 || !middle.contains(&index) {
            show(page, index, row);
        } else if index == middle.start {
            let left_out = format!("      …  {} left out", counted(middle.len(), noun));
            page.quote(&[(DIM, &left_out)]);
        }
    }
}
