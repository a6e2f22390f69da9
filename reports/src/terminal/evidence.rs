//! What a run did, as quoted lines: the command, the offending bytes, the timeline, the curve.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::page::{BOLD, CYAN, DIM, PLAIN, Page, RED, YELLOW};
use crate::text::{clipped, visible};
use crate::words::{counted, duration, shell_line};
use crate::{Backoff, Excerpt, Lane, Mark, Moment, StepEvidence, StreamEvidence};

/// How many rows are shown at each end of a long list, and what they are called.
const EVENTS: (usize, &str) = (7, "event");
const GAPS: (usize, &str) = (7, "gap");
const LINES: (usize, &str) = (4, "line");
const MARKS_OF_A_KIND: usize = 3;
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
    let shown = timeline(page, &step.timeline);
    let complaint = step.complaint().map(|(lane, _)| lane);
    for (lane, stream) in [(Lane::Stdout, &step.stdout), (Lane::Stderr, &step.stderr)] {
        let own = || shown.iter().filter(|moment| moment.lane == lane);
        let fits = |line: &str| line.chars().count() <= LINE_CHARACTERS;
        let was_read = |line| own().any(|m| fits(&m.text) && m.text.contains(line));
        // A timeline clips what was written, and the reason for a failure is often at its end.
        let is_cut =
            lane == Lane::Stderr && complaint == Some(lane) && !stream.lines().all(was_read);
        if is_cut || !step.timeline.iter().any(|moment| moment.lane == lane) {
            lines(page, lane, stream);
        }
    }
    if !step.timeline.iter().any(|m| m.lane == Lane::Process) {
        said(page, Lane::Process, &step.ending);
    }
}

/// Shows both ends of a timeline and its first marks, and returns what it showed.
fn timeline<'a>(page: &mut Page, moments: &'a [Moment]) -> Vec<&'a Moment> {
    let marked = |mark| {
        let places = moments.iter().zip(0..);
        let places = places.filter(move |(moment, _)| moment.mark == Some(mark));
        places.map(|(_, place)| place).take(MARKS_OF_A_KIND)
    };
    let kept: Vec<_> = marked(Mark::Fault).chain(marked(Mark::Offence)).collect();
    let mut shown = Vec::new();
    abridged(page, moments, EVENTS, &kept, |page, _, moment| {
        let text = moment.text.strip_suffix('\n').unwrap_or(&moment.text);
        let mark = match moment.mark {
            Some(Mark::Fault) => (YELLOW, "  <- fault"),
            Some(Mark::Offence) => (RED, "  <- offence"),
            None => (PLAIN, ""),
        };
        let text = clipped(text, LINE_CHARACTERS);
        let time = duration(moment.at_ms);
        row(page, &time, moment.lane, &[(PLAIN, &text), mark]);
        shown.push(moment);
    });
    shown
}

fn lines(page: &mut Page, lane: Lane, stream: &StreamEvidence) {
    let lines: Vec<_> = stream.lines().collect();
    abridged(page, &lines, LINES, &[], |page, _, line| {
        said(page, lane, line);
    });
    if stream.tail.is_some() {
        said(page, lane, &format!("… {} bytes in all", stream.bytes));
    }
}

/// A row that has no time.
pub(super) fn said(page: &mut Page, lane: Lane, text: &str) {
    let text = clipped(text, 2 * LINE_CHARACTERS);
    row(page, "", lane, &[(PLAIN, &text)]);
}

fn row(page: &mut Page, time: &str, lane: Lane, text: &[(Style, &str)]) {
    let style = match lane {
        Lane::Device | Lane::Screen => CYAN,
        _ => BOLD,
    };
    let (time, lane) = (format!("{time:>7}  "), format!("{lane:<9}"));
    page.quote(&[&[(DIM, time.as_str()), (style, &lane)], text].concat());
}

/// A bar for the gap before each retry.
pub(super) fn chart(page: &mut Page, backoff: &Backoff) {
    let longest = backoff.gaps_ms.iter().copied().fold(1.0, f64::max);
    abridged(page, &backoff.gaps_ms, GAPS, &[], |page, index, gap| {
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

/// Shows the rows at both ends and those that are `kept`, and counts the others.
fn abridged<'a, T>(
    page: &mut Page,
    rows: &'a [T],
    (at_each_end, noun): (usize, &str),
    kept: &[usize],
    mut show: impl FnMut(&mut Page, usize, &'a T),
) {
    let middle = at_each_end..rows.len().saturating_sub(at_each_end);
    let is_left_out = |index: &usize| middle.contains(index) && !kept.contains(index);
    let indices: Vec<_> = (0..rows.len()).collect();
    for run in indices.chunk_by(|a, b| is_left_out(a) && is_left_out(b)) {
        match *run {
            [index] => show(page, index, &rows[index]),
            _ => {
                let left_out = format!("      …  {} left out", counted(run.len(), noun));
                page.quote(&[(DIM, &left_out)]);
            }
        }
    }
}
