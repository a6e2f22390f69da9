//! Turns a finished session into its report: findings with their bytes, streams, and one timeline.

use std::ops::Range;
use std::time::{Duration, Instant};

use clivet_reports::{
    CaseReport, CaseStatus, Excerpt, Finding, Lane, Moment, Severity, StepEvidence, StreamEvidence,
};
use clivet_simulator::Event;

use super::fields::Fields;
use super::session::{Attempt, Session};
use super::tally::{Found, Stop};
use crate::evidence::redact::Secrets;
use crate::framing::Flaw;
use crate::observation::{Observation, Stream};

/// How much of a step a report holds.
#[derive(Clone, Copy)]
struct Budget {
    stream_bytes: usize,
    moments: usize,
}

const OF_TROUBLE: Budget = Budget {
    stream_bytes: 8 << 10,
    moments: 200,
};
const OF_SUCCESS: Budget = Budget {
    stream_bytes: 1 << 10,
    moments: 40,
};
const MOMENT_BYTES: usize = 200;
const MESSAGE_BYTES: usize = 600;
const EXCERPT_BYTES: usize = 80;

/// A step that has been judged, less the bytes that no report would show.
pub struct Ran {
    observation: Observation,
    fields: Fields,
}

impl Ran {
    pub fn new(mut observation: Observation, fields: Fields) -> Self {
        const KEPT: usize = 64 << 10;
        for stream in [&mut observation.run.stdout, &mut observation.run.stderr] {
            if stream.head.len() > KEPT && stream.tail.is_empty() {
                stream.tail = stream.head[stream.head.len() - KEPT..].to_vec();
            }
            stream.head.truncate(KEPT);
            stream.head.shrink_to_fit();
        }
        Self {
            observation,
            fields,
        }
    }
}

impl Session<'_> {
    pub fn conclude(mut self, outcome: Result<(), Stop>) -> Attempt {
        let (plan, case) = (self.plan, self.case);
        let needed_by = case.needed_by();
        let decided = matches!(outcome, Ok(()) | Err(Stop::Failed));
        let mut judged: Vec<String> = self
            .tally
            .judged()
            .into_iter()
            .filter(|clause| decided || !needed_by.contains(clause))
            .cloned()
            .collect();
        if outcome.is_ok() && !self.tally.has_checked(&case.clause) {
            judged.push(case.clause.clone());
        }
        let (status, reason) = self.tally.status(outcome, &plan.suite.contract);
        let budget = match status {
            CaseStatus::Pass | CaseStatus::Skip => plan.options.saved.then_some(OF_SUCCESS),
            _ => Some(OF_TROUBLE),
        };
        let mut steps: Vec<_> = budget
            .iter()
            .flat_map(|&budget| self.runs.iter().map(move |ran| (ran, budget)))
            .map(|(ran, budget)| self.evidence(ran, budget))
            .collect();
        steps.append(&mut self.borrowed_evidence);
        let of_load = |found: &&Found| found.breach.timing || (case.timed && !found.unconditional);
        let regardless: Vec<Finding> = self
            .tally
            .found
            .iter()
            .filter(|found| !of_load(found))
            .map(|found| self.finding(found))
            .collect();
        let undecided_in_time = status == CaseStatus::Inconclusive
            && (self.tally.stopped_by_timing || (case.timed && !self.runs.is_empty()));
        self.tally.notes.dedup();
        Attempt {
            needs_confirming: undecided_in_time || regardless.len() < self.tally.found.len(),
            failed_regardless: regardless
                .iter()
                .any(|finding| finding.severity == Severity::Error)
                .then_some(regardless),
            report: CaseReport {
                id: case.id.clone(),
                status,
                about: case.about.clone(),
                reason: reason.map(|reason| self.message(&reason)),
                duration_ms: self.epoch.elapsed().as_millis() as u64,
                findings: self
                    .tally
                    .found
                    .iter()
                    .map(|found| self.finding(found))
                    .collect(),
                needed_by,
                judged,
                rerun: budget
                    .map(|_| plan.rerun_line(["--case", &case.id], &self.secrets))
                    .unwrap_or_default(),
                steps,
                backoff: self.tally.backoff.take(),
                notes: self
                    .tally
                    .notes
                    .iter()
                    .map(|note| self.message(note))
                    .collect(),
                ..CaseReport::default()
            },
            journal: self
                .runs
                .pop()
                .map(|ran| ran.observation.journal)
                .unwrap_or_default(),
        }
    }

    fn message(&self, text: &str) -> String {
        shortened(&self.secrets, text.as_bytes(), 0..text.len(), MESSAGE_BYTES)
    }

    fn finding(&self, found: &Found) -> Finding {
        let breach = &found.breach;
        Finding {
            rule: breach.label.clone().unwrap_or(breach.rule.to_string()),
            clause: found.clause.clone(),
            severity: if found.fails(&self.plan.suite.contract) {
                Severity::Error
            } else {
                Severity::Warning
            },
            message: self.message(&breach.message),
            expected: breach.expected.as_deref().map(|text| self.message(text)),
            seen: breach.seen.as_deref().map(|text| self.message(text)),
            step: found.run,
            excerpt: breach
                .excerpt
                .as_ref()
                .map(|(stream, flaw)| excerpt(&self.secrets, stream, flaw)),
            source: Some(found.source.clone()).filter(|_| !self.plan.suite.origin.is_empty()),
            ..Finding::default()
        }
    }

    fn evidence(&self, ran: &Ran, budget: Budget) -> StepEvidence {
        let run = &ran.observation.run;
        StepEvidence {
            argv: run.argv.iter().map(|word| self.message(word)).collect(),
            ending: run.ending.to_string(),
            duration_ms: (run.ended - run.started).as_millis() as u64,
            stdout: stream_evidence(&self.secrets, &run.stdout, budget.stream_bytes),
            stderr: stream_evidence(&self.secrets, &run.stderr, budget.stream_bytes),
            timeline: self.timeline(&ran.observation, budget.moments),
            fields: ran
                .fields
                .iter()
                .map(|(path, types)| (self.secrets.hide(path), types.clone()))
                .collect(),
        }
    }

    fn timeline(&self, observation: &Observation, most: usize) -> Vec<Moment> {
        enum Happening<'h> {
            Said(String),
            Wrote(&'h Stream, Range<usize>),
            Journalled(&'h Event),
        }
        let run = &observation.run;
        let mut all: Vec<(Instant, Lane, Happening)> = vec![(
            run.started,
            Lane::Process,
            Happening::Said("started".into()),
        )];
        all.extend(run.signalled.map(|at| {
            (
                at,
                Lane::Process,
                Happening::Said("was sent a signal".into()),
            )
        }));
        for (lane, stream) in [(Lane::Stdout, &run.stdout), (Lane::Stderr, &run.stderr)] {
            // An unbuffered program writes one line in many pieces.
            let same_line = |&(at, end): &(Instant, u64), &(next, _): &(Instant, u64)| {
                let last = stream.head.get((end as usize).saturating_sub(1));
                last.is_some_and(|byte| *byte != b'\n') && next - at < Duration::from_millis(5)
            };
            let mut start = 0;
            for reads in stream.arrivals.chunk_by(same_line) {
                let end = reads[reads.len() - 1].1 as usize;
                all.push((reads[0].0, lane, Happening::Wrote(stream, start..end)));
                start = end;
            }
        }
        for entry in &observation.journal {
            let on_screen = matches!(
                entry.event,
                Event::State {
                    layer: clivet_simulator::Layer::Screen,
                    ..
                }
            );
            let lane = if on_screen {
                Lane::Screen
            } else {
                Lane::Device
            };
            all.push((
                observation.instant_of(entry.at_ms),
                lane,
                Happening::Journalled(&entry.event),
            ));
        }
        all.push((
            run.ended,
            Lane::Process,
            Happening::Said(run.ending.to_string()),
        ));
        all.sort_by_key(|&(at, ..)| at);
        if all.len() > most {
            let left_out = most / 2..all.len() - most / 2;
            let gap = (
                all[left_out.start].0,
                Lane::Process,
                Happening::Said(format!("… {} more …", left_out.len())),
            );
            all.splice(left_out, [gap]);
        }
        let moment = |(at, lane, happening): (Instant, Lane, Happening)| Moment {
            at_ms: at.saturating_duration_since(self.epoch).as_micros() as f64 / 1000.0,
            lane,
            mark: None,
            text: match happening {
                Happening::Said(text) => text,
                Happening::Wrote(stream, part)
                    if part.start + MOMENT_BYTES.min(part.len()) > stream.head.len() =>
                {
                    format!("{} bytes", part.len())
                }
                Happening::Wrote(stream, part) => {
                    shortened(&self.secrets, &stream.head, part, MOMENT_BYTES)
                }
                Happening::Journalled(event) => {
                    let text = event.to_string();
                    shortened(&self.secrets, text.as_bytes(), 0..text.len(), MOMENT_BYTES)
                }
            },
        };
        all.into_iter().map(moment).collect()
    }
}

/// Moves back to the start of a character, so that a cut does not look like bad UTF-8.
fn boundary(bytes: &[u8], at: usize) -> usize {
    let continues = |at: &usize| bytes.get(*at).is_some_and(|byte| byte & 0xc0 == 0x80);
    (at.saturating_sub(3)..=at)
        .rfind(|at| !continues(at))
        .unwrap_or(at)
}

fn shortened(secrets: &Secrets, bytes: &[u8], part: Range<usize>, most: usize) -> String {
    if part.len() <= most {
        return secrets.window(bytes, part);
    }
    secrets.window(bytes, part.start..boundary(bytes, part.start + most)) + "…"
}

fn excerpt(secrets: &Secrets, stream: &str, flaw: &Flaw) -> Excerpt {
    let (bytes, marked) = (&flaw.context[..], flaw.marked.clone());
    let start = boundary(bytes, marked.start.saturating_sub(EXCERPT_BYTES));
    let after = if marked.len() > EXCERPT_BYTES {
        marked.end..marked.end
    } else {
        marked.end..bytes.len()
    };
    Excerpt {
        stream: stream.to_owned(),
        offset: flaw.offset,
        line: flaw.line,
        before: if start > 0 { "…" } else { "" }.to_owned()
            + &secrets.window(bytes, start..marked.start),
        marked: shortened(secrets, bytes, marked, EXCERPT_BYTES),
        after: shortened(secrets, bytes, after, EXCERPT_BYTES),
    }
}

fn stream_evidence(secrets: &Secrets, stream: &Stream, most: usize) -> StreamEvidence {
    let (head, bytes) = (&stream.head, stream.length);
    if bytes <= most as u64 {
        return StreamEvidence {
            bytes,
            head: secrets.window(head, 0..head.len()),
            tail: None,
        };
    }
    let end = if stream.tail.is_empty() {
        head
    } else {
        &stream.tail
    };
    let tail = secrets.window(
        end,
        boundary(end, end.len().saturating_sub(most / 4))..end.len(),
    );
    StreamEvidence {
        bytes,
        head: secrets.window(head, 0..boundary(head, most * 3 / 4)),
        tail: Some(tail),
    }
}
