//! The geometry of the timeline and the backoff chart, in percent of their plot areas.

use crate::words::duration;
use crate::{Backoff, Lane, Mark, Moment};

const MOST_BARS: usize = 24;
const MOST_TRIALS: usize = 32;

/// A labelled place on an axis.
pub(super) struct Tick {
    pub at: f64,
    pub label: String,
}

/// A time axis whose ends and ticks are round numbers.
struct Axis {
    start: f64,
    step: f64,
    steps: usize,
}

impl Axis {
    fn spanning(low: f64, high: f64) -> Self {
        let rough = ((high - low) / 5.0).max(1.0);
        let magnitude = 10f64.powf(rough.log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|unit| unit * magnitude);
        let step = steps
            .find(|step| *step >= rough)
            .unwrap_or(10.0 * magnitude);
        let start = (low / step).floor() * step;
        let steps = (((high - start) / step).ceil() as usize).clamp(1, 7);
        Self { start, step, steps }
    }

    fn place(&self, ms: f64) -> f64 {
        let share = (ms - self.start) / (self.step * self.steps as f64);
        (share * 10_000.0).round() / 100.0
    }

    fn tick(&self, ms: f64) -> Tick {
        Tick {
            at: self.place(ms),
            label: duration(ms),
        }
    }

    fn ticks(&self) -> Vec<Tick> {
        let tick = |n| self.tick(self.start + self.step * n as f64);
        (0..=self.steps).map(tick).collect()
    }
}

pub(super) struct Timeline<'a> {
    pub ticks: Vec<Tick>,
    /// The lanes in which something happened.
    pub lanes: Vec<(Lane, Vec<(Tick, &'a Moment)>)>,
    /// The first fault and the first offence.
    pub marked: Vec<&'a Moment>,
}

impl<'a> Timeline<'a> {
    pub fn of(moments: &'a [Moment]) -> Self {
        use Lane::{Device, Process, Screen, Stderr, Stdout};
        let times = moments.iter().map(|moment| moment.at_ms);
        let first = times.clone().reduce(f64::min).unwrap_or(0.0);
        let axis = Axis::spanning(first, times.fold(first, f64::max));
        let lanes = [Process, Stdout, Stderr, Device, Screen].map(|lane| {
            let own = moments.iter().filter(|moment| moment.lane == lane);
            let placed = own.map(|moment| (axis.tick(moment.at_ms), moment));
            (lane, placed.collect::<Vec<_>>())
        });
        let first_with = |mark| moments.iter().find(|moment| moment.mark == Some(mark));
        let marked = [Mark::Fault, Mark::Offence].into_iter();
        Self {
            ticks: axis.ticks(),
            lanes: lanes.into_iter().filter(|l| !l.1.is_empty()).collect(),
            marked: marked.filter_map(first_with).collect(),
        }
    }
}

pub(super) struct Curve {
    pub ticks: Vec<Tick>,
    pub cap: Option<Tick>,
    /// The mean gap before each retry, and where each trial's own gap lies.
    pub bars: Vec<(Tick, Vec<f64>)>,
}

impl Curve {
    pub fn of(backoff: &Backoff) -> Self {
        let means = &backoff.gaps_ms[..backoff.gaps_ms.len().min(MOST_BARS)];
        let trials_at = |position| backoff.gaps_before(position).take(MOST_TRIALS);
        let all = (0..means.len())
            .flat_map(trials_at)
            .chain(means.iter().copied());
        let axis = Axis::spanning(0.0, all.chain(backoff.cap_ms).fold(0.0, f64::max));
        let bars = means.iter().enumerate().map(|(position, mean)| {
            (
                axis.tick(*mean),
                trials_at(position).map(|gap| axis.place(gap)).collect(),
            )
        });
        Self {
            bars: bars.collect(),
            cap: backoff.cap_ms.map(|cap| axis.tick(cap)),
            ticks: axis.ticks(),
        }
    }
}
