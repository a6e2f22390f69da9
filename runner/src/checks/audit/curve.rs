//! A request's retry curve as a saved suite keeps it, and whether it has changed.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Later waits add little, and a storm has hundreds.
const WAITS_KEPT: usize = 8;

/// The least and the most that was seen in several runs, so that jitter is part of the curve.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Curve {
    pub attempts: [usize; 2],
    /// It was still retrying when it was ended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub endless: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waits_ms: Vec<[u64; 2]>,
}

fn widen<T: Ord + Copy>([least, most]: &mut [T; 2], value: T) {
    (*least, *most) = ((*least).min(value), (*most).max(value));
}

impl Curve {
    /// Takes in the waits of one more run.
    pub fn add(&mut self, waits_ms: &[f64], endless: bool) {
        let attempts = waits_ms.len() + 1;
        if self.attempts[0] == 0 {
            self.attempts = [attempts; 2];
        }
        widen(&mut self.attempts, attempts);
        self.endless |= endless;
        for (position, wait) in waits_ms
            .iter()
            .take(WAITS_KEPT)
            .map(|wait| *wait as u64)
            .enumerate()
        {
            match self.waits_ms.get_mut(position) {
                Some(range) => widen(range, wait),
                None => self.waits_ms.push([wait; 2]),
            }
        }
    }

    /// Only ranges that lie clearly apart differ: load lengthens a wait, and a deadline then costs an attempt.
    pub fn differs_from(&self, other: &Self) -> bool {
        let is_below = |one: &Self, other: &Self| {
            let slack = if other.attempts[0] > 6 {
                other.attempts[0] / 4
            } else {
                0
            };
            let fewer = !one.endless && one.attempts[1] + slack < other.attempts[0];
            let mut waits = one.waits_ms.iter().zip(&other.waits_ms);
            fewer || waits.any(|([_, most], [least, _])| most + most / 3 + 50 < *least)
        };
        is_below(self, other) || is_below(other, self)
    }
}

impl fmt::Display for Curve {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let range = |least: u64, most: u64| {
            if most - least <= least / 10 {
                least.to_string()
            } else {
                format!("{least} to {most}")
            }
        };
        if self.waits_ms.is_empty() {
            return f.write_str("no retry");
        }
        let waits: Vec<String> = self
            .waits_ms
            .iter()
            .map(|&[least, most]| range(least, most))
            .collect();
        let [least, most] = self.attempts.map(|count| count as u64);
        let more = if self.endless { " or more" } else { "" };
        write!(
            f,
            "{}{more} attempts, with waits of {} ms",
            range(least, most),
            waits.join(", ")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn curve(runs: &[&[f64]]) -> Curve {
        let mut curve = Curve::default();
        runs.iter().for_each(|waits| curve.add(waits, false));
        curve
    }

    #[test]
    fn load_and_jitter_are_no_change() {
        assert!(
            !curve(&[&[200.0, 400.0]]).differs_from(&curve(&[&[260.0, 470.0], &[900.0, 410.0]]))
        );
        assert!(!curve(&[&[30.0], &[800.0]]).differs_from(&curve(&[&[400.0], &[990.0]])));
    }

    #[test]
    fn another_count_or_another_wait_is_a_change_either_way() {
        let saved = curve(&[&[200.0, 400.0]]);
        for changed in [
            curve(&[&[200.0]]),
            curve(&[&[]]),
            curve(&[&[200.0, 200.0]]),
            curve(&[&[1.0, 1.0]]),
        ] {
            assert!(
                saved.differs_from(&changed) && changed.differs_from(&saved),
                "{changed}"
            );
        }
    }
}
