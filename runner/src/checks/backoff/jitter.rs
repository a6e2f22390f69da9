//! Whether the waits vary enough from run to run.

use clivet_reports::Shape;
use clivet_suites::Rule;

use super::curve::Curve;
use crate::judge::{Breach, Judged, Unjudged};

/// `least` is a share of the mean wait.
pub fn check(least: f64, curve: &Curve, shape: Shape) -> Judged {
    if matches!(shape, Shape::None | Shape::Immediate) {
        return Ok(Vec::new());
    }
    if curve.judged().is_empty() {
        return Err(Unjudged(
            "too few trials waited for their jitter to be measured".into(),
        ));
    }
    let (jitter, of_short_waits) = (curve.jitter(), curve.jitter_of_short_waits());
    let error = 3.0 / (2.0 * curve.samples() as f64).sqrt();
    let percent = |share: f64| format!("{:.0}%", share * 100.0);
    if jitter >= least && of_short_waits >= least / 2.0 {
        Ok(Vec::new())
    } else if jitter * (1.0 + error) < least || of_short_waits < least / 4.0 {
        let breach = Breach::new(
            Rule::MinJitter,
            "the waits have too little jitter, so many clients would retry in step",
        );
        let seen = if jitter < least {
            jitter
        } else {
            of_short_waits
        };
        Ok(vec![breach.versus(
            format!(
                "a deviation of at least {} of the mean wait",
                percent(least)
            ),
            percent(seen),
        )])
    } else {
        Err(Unjudged(format!(
            "the jitter of about {} is too near {} to tell",
            percent(jitter),
            percent(least)
        )))
    }
}
