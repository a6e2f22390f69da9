//! A success must bring the healthy result.

use clivet_suites::Rule;

use super::{Conduct, Tested};
use crate::checks::audit::attempts::{Fate, Series};
use crate::checks::audit::faults::MARKER;
use crate::checks::audit::result::Baseline;
use crate::judge::Breach;
use crate::observation::Ending;

pub fn judge(baseline: &Baseline, run: &Conduct) -> Option<Tested> {
    let unmended: Vec<Fate> = run.series.iter().filter_map(Series::unmended).collect();
    let mut attempts = run.series.iter().flat_map(|series| &series.attempts);
    let was_told_otherwise = unmended.contains(&Fate::Refused(404))
        || attempts.any(|attempt| attempt.fate == Fate::Misled);
    if run.unrecorded.is_some() || was_told_otherwise || !baseline.is_comparable() {
        return None;
    }
    let rule = if unmended.is_empty() {
        Rule::WrongResult
    } else {
        Rule::SilentLoss
    };
    let difference = (run.ending == Ending::Exit(0))
        .then(|| baseline.difference(&run.product))
        .flatten();
    let breach = difference.map(|difference| {
        let shows_fault = run.product.shows(MARKER);
        let excuse = match rule {
            Rule::WrongResult => (difference.only_adds
                && !(run.product.stdout.text.contains(MARKER)
                    && baseline.product().stdout.format.is_json()))
            .then_some("nothing is missing"),
            _ if unmended == [Fate::Redirected] => Some("it did not follow the redirect"),
            _ if shows_fault => Some("its output shows the faulty answer"),
            _ if baseline.is_news(&run.stderr) => Some("it said something on stderr"),
            _ => difference.only_adds.then_some("nothing is missing"),
        };
        let message = format!("it {} and exited with 0", difference.summary);
        let breach = |message| {
            Breach::new(rule, message).versus(
                difference.lost.as_deref().unwrap_or("nothing more"),
                difference
                    .gained
                    .as_deref()
                    .unwrap_or("nothing in its place"),
            )
        };
        match excuse {
            Some(excuse) => breach(format!("{message}, but {excuse}")).warning(),
            None => breach(message),
        }
    });
    Some((rule, breach))
}
