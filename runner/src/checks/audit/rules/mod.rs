//! The rules of `resilience`: pure functions from one faulted run and the healthy baseline to what is wrong.

mod output;
mod result;
mod retries;
#[cfg(test)]
mod tests;

use std::time::Duration;

use clivet_suites::Rule;
use clivet_suites::checks::audit::Audit;

use super::attempts::Series;
use super::conduct::Conduct;
use super::result::Baseline;
use crate::judge::Breach;
use crate::observation::Ending;

/// What a run is held against.
#[derive(Clone, Default)]
pub struct Standard {
    pub baseline: Baseline,
    /// A healthy run does so too, as one that is asked to be verbose may.
    pub prints_credentials: bool,
    pub within: Option<Duration>,
}

impl Standard {
    pub fn new(wanted: &Audit) -> Self {
        Self {
            within: wanted.within.map(|span| span.get()),
            ..Self::default()
        }
    }

    /// Takes in one more healthy run.
    pub fn add(&mut self, healthy: &Conduct) {
        self.baseline.add(&healthy.product, &healthy.stderr);
        self.prints_credentials |= healthy.leaked_on.is_some();
    }
}

/// A rule that a run put to the test, and how it was broken if it was.
pub type Tested = (Rule, Option<Breach>);

/// Messages go on from words such as "with GET /items reset,".
pub fn judge(standard: &Standard, run: &Conduct) -> Vec<Tested> {
    let mut tested = Vec::from_iter(result::judge(&standard.baseline, run));
    tested.extend(output::judge(standard, run));
    for series in &run.series {
        tested.extend(retries::judge(series, &run.redirected));
    }
    tested
}

/// A cycle of pages is judged by this rule alone.
pub fn judge_cycle(run: &Conduct) -> Vec<Tested> {
    const FEW: usize = 10;
    let laps = run
        .series
        .iter()
        .map(Series::tries)
        .max()
        .unwrap_or_default();
    let is_endless = matches!(run.ending, Ending::EndedByUs(_)) && laps >= FEW;
    let breach = is_endless.then(|| {
        Breach::new(
            Rule::EndlessPaging,
            "it followed the cycle and did not stop",
        )
        .versus(
            "an exit",
            format!("still running after {laps} requests for that page"),
        )
    });
    vec![(Rule::EndlessPaging, breach)]
}

/// A breach counts only as far as a second run repeats it.
pub fn repeated(mut first: Vec<Tested>, second: &[Tested]) -> Vec<Tested> {
    for (rule, breach) in &mut first {
        let again = second
            .iter()
            .filter(|(its, _)| its == rule)
            .find_map(|(_, breach)| breach.as_ref());
        *breach = breach.take().zip(again).map(|(breach, again)| {
            if again.advisory && !breach.advisory {
                again.clone()
            } else {
                breach
            }
        });
    }
    first
}
