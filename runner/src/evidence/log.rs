//! Collects the evidence of one case. It is masked only at the end, when every secret is known.

use std::time::Instant;

use clivet_reports::{CaseReport, Finding, StepEvidence};

use super::fields::Fields;
use super::redact::Secrets;
use super::text::{excerpt, shortened, start_of_difference, stream_evidence};
use super::timeline::Timeline;
use crate::judge::Breach;
use crate::observation::Observation;

const MESSAGE_BYTES: usize = 600;
/// Of each end of a stream, no report shows more.
const KEPT_BYTES: usize = 64 << 10;

/// How much of each run a report holds.
#[derive(Clone, Copy)]
pub struct Budget {
    stream_bytes: usize,
    moments: usize,
}

impl Budget {
    pub const OF_TROUBLE: Self = Self {
        stream_bytes: 8 << 10,
        moments: 200,
    };
    pub const OF_SUCCESS: Self = Self {
        stream_bytes: 1 << 10,
        moments: 40,
    };
}

type Attachment = Box<dyn FnOnce(&mut CaseReport, &Secrets) + Send>;

pub struct Evidence {
    runs: Vec<KeptRun>,
    notes: Vec<String>,
    attachments: Vec<Attachment>,
    secrets: Secrets,
}

struct KeptRun {
    observation: Observation,
    /// The zero of its timeline, when that is not the start of the case.
    epoch: Option<Instant>,
    fields: Fields,
}

impl Evidence {
    pub fn new(secrets: Secrets) -> Self {
        Self {
            runs: Vec::new(),
            notes: Vec::new(),
            attachments: Vec::new(),
            secrets,
        }
    }

    /// Adds one of the case's own runs, and returns its index among the report's steps.
    pub fn keep(&mut self, mut observation: Observation, fields: Fields) -> usize {
        for stream in [&mut observation.run.stdout, &mut observation.run.stderr] {
            if stream.head.len() > KEPT_BYTES && stream.tail.is_empty() {
                stream.tail = stream.head[stream.head.len() - KEPT_BYTES..].to_vec();
            }
            stream.head.truncate(KEPT_BYTES);
            stream.head.shrink_to_fit();
        }
        observation.files = Ok(Default::default());
        self.secrets.add_sent(&observation.journal);
        self.runs.push(KeptRun {
            observation,
            epoch: None,
            fields,
        });
        self.runs.len() - 1
    }

    /// The same for the run of a trial, whose timeline starts with the program.
    pub fn keep_trial(&mut self, observation: Observation) -> usize {
        let epoch = Some(observation.run.started);
        let index = self.keep(observation, Fields::new());
        self.runs[index].epoch = epoch;
        index
    }

    /// How many runs are kept, which is the index of the next.
    pub fn runs(&self) -> usize {
        self.runs.len()
    }

    /// Forgets all but the first `runs`.
    pub fn truncate(&mut self, runs: usize) {
        self.runs.truncate(runs);
    }

    /// Tells the reader something, even of a case that passes.
    pub fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Keeps a text out of the report.
    pub fn hide(&mut self, secret: &str) {
        self.secrets.add(secret);
    }

    /// Adds to the finished report, as a curve or a table. What `add` writes it must mask itself.
    pub fn attach(&mut self, add: impl FnOnce(&mut CaseReport, &Secrets) + Send + 'static) {
        self.attachments.push(Box::new(add));
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// A text, masked and shortened.
    pub fn message(&self, text: &str) -> String {
        shortened(&self.secrets, text.as_bytes(), 0..text.len(), MESSAGE_BYTES)
    }

    /// The part of a finding that comes from its breach.
    pub fn finding(&self, breach: &Breach) -> Finding {
        // Of two long texts that start alike, the start would show nothing.
        let pair = breach.expected.as_deref().zip(breach.seen.as_deref());
        let from = pair.map_or(0, |(expected, seen)| start_of_difference(expected, seen));
        let shown = |text: &str| {
            let skipped = if from > 0 {
                format!("(after {from} equal bytes) …")
            } else {
                String::new()
            };
            skipped
                + &shortened(
                    &self.secrets,
                    text.as_bytes(),
                    from..text.len(),
                    MESSAGE_BYTES,
                )
        };
        Finding {
            rule: breach.id().to_owned(),
            message: self.message(&breach.message),
            expected: breach.expected.as_deref().map(shown),
            seen: breach.seen.as_deref().map(shown),
            excerpt: breach
                .excerpt
                .as_ref()
                .map(|(stream, flaw)| excerpt(&self.secrets, stream, flaw)),
            ..Finding::default()
        }
    }

    /// `offences` gives the moments that the findings of a run are about.
    pub fn steps(
        &self,
        budget: Budget,
        epoch: Instant,
        offences: impl Fn(usize) -> Vec<Instant>,
    ) -> Vec<StepEvidence> {
        let step = |(index, kept): (usize, &KeptRun)| {
            let run = &kept.observation.run;
            let timeline =
                Timeline::of(&kept.observation, &offences(index)).shortened(budget.moments);
            let fields = kept.fields.iter();
            StepEvidence {
                argv: run.argv.iter().map(|word| self.message(word)).collect(),
                ending: run.ending.to_string(),
                duration_ms: (run.ended - run.started).as_millis() as u64,
                stdout: stream_evidence(&self.secrets, &run.stdout, budget.stream_bytes),
                stderr: stream_evidence(&self.secrets, &run.stderr, budget.stream_bytes),
                timeline: timeline.moments(kept.epoch.unwrap_or(epoch), &self.secrets),
                fields: fields
                    .map(|(path, types)| (self.secrets.hide(path), types.clone()))
                    .collect(),
            }
        };
        self.runs.iter().enumerate().map(step).collect()
    }

    /// Adds the notes and attachments to a report, and gives back the last run.
    pub fn finish(mut self, report: &mut CaseReport) -> Option<Observation> {
        report.notes = self.notes.iter().map(|note| self.message(note)).collect();
        for add in self.attachments {
            add(report, &self.secrets);
        }
        self.runs.pop().map(|kept| kept.observation)
    }
}
