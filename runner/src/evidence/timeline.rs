//! What the program and the simulator did during one run, on one clock.

use std::ops::Range;
use std::time::{Duration, Instant};

use clivet_reports::{Lane, Mark, Moment};
use clivet_simulator::{Event, Layer};

use super::redact::Secrets;
use super::text::shortened;
use crate::observation::{Observation, Stream};

const MOMENT_BYTES: usize = 200;
/// Of the marked moments in the middle of a long timeline, so many are kept.
const MOST_MARKED: usize = 20;

pub struct Timeline<'o>(Vec<Item<'o>>);

struct Item<'o> {
    /// A line may come in several reads.
    time: Range<Instant>,
    lane: Lane,
    what: What<'o>,
    mark: Option<Mark>,
}

enum What<'o> {
    Said(String),
    Wrote(&'o Stream, Range<usize>),
    Journalled(&'o Event),
}

impl<'o> Item<'o> {
    fn new(at: Instant, lane: Lane, what: What<'o>) -> Self {
        Self {
            time: at..at,
            lane,
            what,
            mark: None,
        }
    }

    fn of_process(at: Instant, text: impl ToString) -> Self {
        Self::new(at, Lane::Process, What::Said(text.to_string()))
    }

    fn of_fault(self, is_fault: bool) -> Self {
        Self {
            mark: is_fault.then_some(Mark::Fault),
            ..self
        }
    }

    fn text(self, secrets: &Secrets) -> String {
        match self.what {
            What::Said(text) => text,
            What::Wrote(stream, part)
                if part.start + MOMENT_BYTES.min(part.len()) > stream.head.len() =>
            {
                format!("{} bytes", part.len())
            }
            What::Wrote(stream, part) => shortened(secrets, &stream.head, part, MOMENT_BYTES),
            What::Journalled(event) => {
                let text = format!("{event:#}");
                shortened(secrets, text.as_bytes(), 0..text.len(), MOMENT_BYTES)
            }
        }
    }
}

impl<'o> Timeline<'o> {
    /// `offences` are the moments that findings are about.
    pub fn of(observation: &'o Observation, offences: &[Instant]) -> Self {
        let run = &observation.run;
        let mut items = vec![Item::of_process(run.started, "started")];
        items.extend(
            run.signalled
                .map(|at| Item::of_process(at, "was sent a signal").of_fault(true)),
        );
        items.extend(writes(Lane::Stdout, &run.stdout).chain(writes(Lane::Stderr, &run.stderr)));
        // A message that was parsed is there as a call or a reply too.
        let entries = observation
            .journal
            .iter()
            .filter(|entry| !matches!(entry.event, Event::Message { parsed: true, .. }));
        items.extend(entries.map(|entry| {
            let lane = match entry.event {
                Event::State {
                    layer: Layer::Screen,
                    ..
                } => Lane::Screen,
                _ => Lane::Device,
            };
            Item::new(
                observation.instant_of(entry.at_ms),
                lane,
                What::Journalled(&entry.event),
            )
            .of_fault(matches!(entry.event, Event::Fault { .. }))
        }));
        items.push(Item::of_process(run.ended, run.ending));
        items.sort_by_key(|item| item.time.start);
        for offence in offences {
            let is_then = |item: &&mut Item| (item.time.start..=item.time.end).contains(offence);
            if let Some(item) = items
                .iter_mut()
                .filter(is_then)
                .min_by_key(|item| item.time.end - item.time.start)
            {
                item.mark = Some(Mark::Offence);
            }
        }
        Self(items)
    }

    /// Leaves out the middle of a timeline with more than `most` moments, but for what is marked there.
    pub fn shortened(self, most: usize) -> Self {
        let (length, mut kept) = (self.0.len(), Vec::new());
        if length <= most {
            return self;
        }
        let (middle, mut faults, mut gap) = (most / 2..length - most / 2, 0, None);
        for (index, item) in self.0.into_iter().enumerate() {
            faults += usize::from(item.mark == Some(Mark::Fault));
            let is_marked = item
                .mark
                .is_some_and(|mark| mark == Mark::Offence || faults <= MOST_MARKED);
            if middle.contains(&index) && !is_marked {
                gap.get_or_insert((item.time.start, index));
                continue;
            }
            kept.extend(
                gap.take()
                    .map(|(at, first)| Item::of_process(at, format!("… {} more …", index - first))),
            );
            kept.push(item);
        }
        Self(kept)
    }

    pub fn moments(self, epoch: Instant, secrets: &Secrets) -> Vec<Moment> {
        let moment = |item: Item| Moment {
            at_ms: item.time.start.saturating_duration_since(epoch).as_micros() as f64 / 1000.0,
            lane: item.lane,
            mark: item.mark,
            text: item.text(secrets),
        };
        self.0.into_iter().map(moment).collect()
    }
}

fn writes(lane: Lane, stream: &Stream) -> impl Iterator<Item = Item<'_>> {
    // An unbuffered program writes one line in many pieces.
    let same_line = |&(at, end): &(Instant, u64), &(next, _): &(Instant, u64)| {
        let last = stream.head.get((end as usize).saturating_sub(1));
        last.is_some_and(|byte| *byte != b'\n') && next - at < Duration::from_millis(5)
    };
    let mut start = 0;
    stream.arrivals.chunk_by(same_line).map(move |reads| {
        let (last, end) = reads[reads.len() - 1];
        let part = std::mem::replace(&mut start, end as usize)..end as usize;
        Item {
            time: reads[0].0..last,
            lane,
            what: What::Wrote(stream, part),
            mark: None,
        }
    })
}
