//! Names the shape of a retry curve from several trials, so that jitter averages out.

use clivet_reports::Shape;

/// A shorter gap is no wait, only the client's own overhead.
pub const QUICK_MS: f64 = 20.0;
/// Later gaps add little, and each is one more chance of a fluke.
const POSITIONS: usize = 12;
/// "Clearly" means by more than this many errors.
const CLEARLY: f64 = 3.5;
/// What a cold runtime adds to the first gap.
const WARM_UP_MS: f64 = 25.0;

/// The gaps before one retry, over all the trials that got that far.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub mean: f64,
    pub deviation: f64,
    pub spread: f64,
    /// The squared error of the mean, from sampling alone.
    sampling: f64,
}

/// Only the positions that three trials in four reached.
pub fn by_position(trials: &[Vec<f64>]) -> Vec<Position> {
    let position = |index: usize| {
        let gaps = || trials.iter().filter_map(|trial| trial.get(index).copied());
        let reached = gaps().count();
        (reached > 0 && reached * 4 >= trials.len() * 3).then(|| {
            let (count, mean) = (reached as f64, average(gaps()));
            let squares: f64 = gaps().map(|gap| (gap - mean).powi(2)).sum();
            let variance = squares / (count - 1.0).max(1.0);
            Position {
                mean,
                deviation: variance.sqrt(),
                spread: gaps().fold(0.0, f64::max) - gaps().fold(f64::MAX, f64::min),
                sampling: variance / count,
            }
        })
    };
    (0..).map_while(position).collect()
}

pub fn average(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / f64::max(count, 1.0)
}

fn upper_median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or_default()
}

/// A measured number with its squared error.
#[derive(Clone, Copy)]
pub struct Estimate(f64, f64);

impl Position {
    /// Timers and schedulers add an error that no number of trials removes. The sampling error is
    /// itself an estimate, and is taken a little larger.
    pub fn estimate(&self) -> Estimate {
        Estimate(
            self.mean,
            1.2 * self.sampling + 25.0 + (0.01 * self.mean).powi(2),
        )
    }

    fn logarithm(&self) -> Estimate {
        let mean = self.mean.max(1.0);
        Estimate(mean.ln(), (self.sampling + 1.0) / mean.powi(2) + 1e-4)
    }

    fn falls_to(&self, next: &Self) -> bool {
        self.is_clearly_above(next) && next.mean < 0.8 * self.mean
    }

    pub fn is_clearly_above(&self, other: &Self) -> bool {
        is_clearly_positive([(1.0, self.estimate()), (-1.0, other.estimate())])
    }
}

/// Whether a weighted sum is above zero by more than its error explains.
fn is_clearly_positive(terms: impl IntoIterator<Item = (f64, Estimate)>) -> bool {
    let add = |(sum, error): (f64, f64), (weight, Estimate(value, own)): (f64, Estimate)| {
        (sum + weight * value, error + weight * weight * own)
    };
    let (sum, error) = terms.into_iter().fold((0.0, 0.0), add);
    sum > CLEARLY * error.sqrt()
}

/// How far the last of three values is above the place that the first two point to, as weighted terms.
/// `reach` is the expected second rise as a multiple of the first.
fn bend([first, middle, last]: [Estimate; 3], reach: f64) -> [(f64, Estimate); 3] {
    // A first step downward points to no rise at all.
    let first = Estimate(first.0.min(middle.0), first.1);
    [(reach, first), (-1.0 - reach, middle), (1.0, last)]
}

fn reach(factor: f64, [i, j, k]: [usize; 3]) -> f64 {
    let power = |exponent: usize| factor.powi(exponent as i32);
    (power(k) - power(j)) / (power(j) - power(i))
}

pub struct Curve<'t> {
    trials: &'t [Vec<f64>],
    /// Every position, whether or not it belongs to the curve.
    pub all: Vec<Position>,
    /// The curve is this part of them.
    pub start: usize,
    end: usize,
}

impl<'t> Curve<'t> {
    pub fn new(trials: &'t [Vec<f64>]) -> Self {
        let all = by_position(trials);
        // A probe, or one retry at once, says nothing about the waits that follow.
        let mut start = all.iter().take_while(|gap| gap.mean < QUICK_MS).count();
        if let [first, second, _, ..] = all[start..]
            && first.mean * 3.0 < second.mean
            && first.mean < 4.0 * QUICK_MS
        {
            start += 1;
        }
        // A fall is a last wait cut short by a deadline, or the start of the next connection's curve.
        let end = (start + 2..all.len())
            .find(|&index| all[index - 1].falls_to(&all[index]))
            .unwrap_or(all.len());
        Self {
            trials,
            all,
            start,
            end,
        }
    }

    /// The waits of one retry loop.
    pub fn waits(&self) -> &[Position] {
        &self.all[self.start..self.end]
    }

    /// The waits that decide the shape.
    pub fn judged(&self) -> &[Position] {
        &self.waits()[..self.waits().len().min(POSITIONS)]
    }

    pub fn shape(&self) -> Shape {
        if self.trials.iter().all(Vec::is_empty) {
            Shape::None
        } else if self.is_immediate() {
            Shape::Immediate
        } else if self.judged().len() < 3 || self.is_one_jump() {
            Shape::Undetermined
        } else if self.is_line_with_floor() {
            Shape::Linear
        } else if self.bends_upward() || self.keeps_a_factor() {
            Shape::Exponential
        } else if let Some(shape) = self.as_decorrelated() {
            shape
        } else if self.rises_in_a_line() {
            Shape::Linear
        } else if self.is_flat() {
            Shape::Constant
        } else {
            Shape::Undetermined
        }
    }

    /// Whether some later wait is clearly longer than the first, and by more than load could add.
    pub fn grows(&self) -> bool {
        let waits = self.judged();
        let is_longer = |later: &Position| {
            later.is_clearly_above(&waits[0]) && later.mean >= 1.25 * waits[0].mean
        };
        waits.iter().any(is_longer)
    }

    /// The typical deviation between trials, as a share of the mean.
    pub fn jitter(&self) -> f64 {
        let share = |gap: &Position| gap.deviation / gap.mean.max(QUICK_MS);
        upper_median(self.judged().iter().map(share))
    }

    /// The same, from the shorter half of the waits alone. Load only lengthens a wait, and so adds little to this.
    pub fn jitter_of_short_waits(&self) -> f64 {
        /// In deviations, how far a tenth of evenly spread values lie below their median.
        const TENTH: f64 = 1.39;
        let share = |(gap, index): (&Position, usize)| {
            let mut gaps: Vec<f64> = self
                .trials
                .iter()
                .filter_map(|trial| trial.get(index).copied())
                .collect();
            gaps.sort_by(f64::total_cmp);
            (gaps[gaps.len() / 2] - gaps[gaps.len() / 10]) / TENTH / gap.mean.max(QUICK_MS)
        };
        upper_median(self.judged().iter().zip(self.start..).map(share))
    }

    /// How many waits the jitter is measured from.
    pub fn samples(&self) -> usize {
        self.trials.len() * self.judged().len()
    }

    /// A cold runtime is slow with its first retries, but never as slow as a wait.
    fn is_immediate(&self) -> bool {
        let [_, later @ .., last] = &self.all[..] else {
            return false;
        };
        let slow = later.iter().filter(|gap| gap.mean >= QUICK_MS);
        !later.is_empty()
            && last.mean < QUICK_MS
            && slow.clone().count() * 3 <= later.len()
            && slow.into_iter().all(|gap| gap.mean < 4.0 * QUICK_MS)
    }

    fn triples(&self) -> impl Iterator<Item = [usize; 3]> {
        (0..self.judged().len())
            .flat_map(|k| (0..k).flat_map(move |j| (0..j).map(move |i| [i, j, k])))
    }

    /// A constant or linear curve never does, capped or not, so no cap has to be fitted.
    fn bends_upward(&self) -> bool {
        let waits = self.judged();
        let warmed = |index: usize| {
            let Estimate(mean, error) = waits[index].estimate();
            let is_first = self.start + index == 0;
            Estimate(
                if is_first {
                    (mean - WARM_UP_MS).max(0.0)
                } else {
                    mean
                },
                error,
            )
        };
        self.triples().any(|triple @ [i, _, k]| {
            waits[k].mean >= 2.0 * waits[i].mean
                && is_clearly_positive(bend(triple.map(warmed), reach(1.1, triple)))
        })
    }

    /// How many of the first waits are level with the next, as under a minimum wait.
    pub fn floor(&self) -> usize {
        let is_level = |pair: &&[Position]| (pair[1].mean / pair[0].mean - 1.0).abs() < 0.05;
        let level = self.judged().windows(2).take_while(is_level).count();
        // Under jitter, two means may be level by chance.
        if self.jitter() < 0.05 { level } else { 0 }
    }

    /// Level waits, one jump, and level waits again bend upward too, but show no factor.
    fn is_one_jump(&self) -> bool {
        let is_level = |waits: &[Position]| {
            let is_near = |one: &Position, other: &Position| {
                one.mean
                    <= other.mean
                        * if one.is_clearly_above(other) {
                            1.1
                        } else {
                            1.3
                        }
            };
            waits
                .iter()
                .all(|one| waits.iter().all(|other| is_near(one, other)))
        };
        let waits = self.judged();
        (2..waits.len())
            .map(|at| waits.split_at(at))
            .any(|(before, after)| {
                after[0].mean >= 1.5 * before[0].mean
                    && after[0].is_clearly_above(&before[0])
                    && is_level(before)
                    && is_level(after)
            })
    }

    /// The positions at which the waits fall, and from which they then rise again.
    pub fn restarts(&self) -> Vec<usize> {
        let all = &self.all;
        let is_restart = |&index: &usize| {
            all[index - 1].falls_to(&all[index])
                && all[index + 1..]
                    .iter()
                    .take(3)
                    .any(|later| later.falls_to(&all[index]))
        };
        (self.end..all.len()).filter(is_restart).collect()
    }

    /// Where it leaves its floor, a line bends upward too.
    fn is_line_with_floor(&self) -> bool {
        let above = Self {
            start: self.start + self.floor(),
            all: self.all.clone(),
            ..*self
        };
        above.start > self.start
            && !above.bends_upward()
            && above.rises_in_a_line()
            && !above.keeps_a_factor()
    }

    /// A small factor bends too little to show in the means, and a random base blurs them. But in each
    /// trial the rate of growth stays the same, where that of a line keeps falling.
    fn keeps_a_factor(&self) -> bool {
        let least_rates = if self.trials.len() < 32 { 3 } else { 2 };
        let is_steady = |waits: &[f64]| {
            let all = waits.windows(2).map(|pair| pair[1] / pair[0] - 1.0);
            let mut rates: Vec<f64> = all.take_while(|&rate| rate > 0.04).collect();
            // The step up to a cap is a part of one.
            if rates.len() + 1 < waits.len() {
                rates.pop();
            }
            let typical = average(rates.iter().copied());
            rates.len() >= least_rates
                && waits[rates.len()] >= 1.5 * waits[0]
                && rates
                    .iter()
                    .all(|rate| (rate / typical - 1.0).abs() <= 0.07)
        };
        let steady = self.trials.iter().filter(|trial| {
            let end = trial.len().min(self.start + self.judged().len());
            // The first wait may hold a runtime's warm-up.
            (self.start..self.start + 2).any(|start| trial.get(start..end).is_some_and(is_steady))
        });
        steady.count() * 10 >= self.trials.len() * 9
    }

    /// With decorrelated jitter each wait is drawn from a multiple of the one before, which shows as
    /// correlation between neighbours.
    fn as_decorrelated(&self) -> Option<Shape> {
        if self.trials.len() < 8 || self.jitter() <= 0.25 {
            return None;
        }
        let pairs = (self.judged().len() - 1).min(4);
        let correlation = average((self.start..self.start + pairs).map(|at| self.correlation(at)));
        let score = correlation * ((pairs * self.trials.len()) as f64).sqrt();
        if score > CLEARLY && correlation < 0.8 && self.ever_rises() {
            Some(Shape::Exponential)
        } else {
            (score > 2.0).then_some(Shape::Undetermined)
        }
    }

    fn correlation(&self, at: usize) -> f64 {
        let pairs = || self.trials.iter().filter_map(|trial| trial.get(at..at + 2));
        let means = [0, 1].map(|side| average(pairs().map(|pair| pair[side])));
        let moment = |one: usize, other: usize| {
            average(pairs().map(|pair| (pair[one] - means[one]) * (pair[other] - means[other])))
        };
        moment(0, 1) / (moment(0, 0) * moment(1, 1)).sqrt().max(f64::EPSILON)
    }

    fn ever_rises(&self) -> bool {
        let waits = self.judged();
        (0..waits.len()).any(|k| {
            waits[..k]
                .iter()
                .any(|earlier| waits[k].is_clearly_above(earlier))
        })
    }

    /// Before any cap, it rises more slowly than a factor of 1.5 would, and its own factor keeps
    /// falling. The second test spares an exponential with a small factor.
    fn rises_in_a_line(&self) -> bool {
        let waits = self.judged();
        let is_below_cap = |&[.., k]: &[usize; 3]| {
            let later = &waits[k + 1..];
            let terms = later
                .iter()
                .map(|gap| (1.0 / later.len() as f64, gap.estimate()));
            is_clearly_positive(terms.chain([(-1.0, waits[k].estimate())]))
        };
        let sags = |value: fn(&Position) -> Estimate, reach: fn([usize; 3]) -> f64| {
            self.triples().filter(is_below_cap).any(|triple| {
                let terms = bend(triple.map(|index| value(&waits[index])), reach(triple));
                is_clearly_positive(terms.map(|(weight, estimate)| (-weight, estimate)))
            })
        };
        sags(Position::estimate, |triple| reach(1.5, triple))
            && sags(Position::logarithm, |[i, j, k]| {
                (k - j) as f64 / (j - i) as f64
            })
    }

    fn is_flat(&self) -> bool {
        let waits = self.judged();
        let later = &waits[(waits.len() / 2).max(2)..];
        let sampled = |gap: &Position| Estimate(gap.mean, gap.sampling);
        let stays_near = |early: &Position| {
            let terms = later
                .iter()
                .map(|gap| (-1.0 / later.len() as f64, sampled(gap)));
            is_clearly_positive(terms.chain([(1.5, sampled(early))]))
        };
        !self.ever_rises() && waits[..2].iter().all(stays_near)
    }
}
