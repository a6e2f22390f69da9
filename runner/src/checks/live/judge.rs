//! A live stream's lines are written as they happen.

use clivet_suites::Rule;
use clivet_suites::checks::live::Live;
use memchr::{memchr, memmem};

use crate::judge::ending::seconds;
use crate::judge::framing::whole;
use crate::judge::{Breach, Judged, Unjudged};
use crate::observation::Observation;

/// `live` has had its placeholders expanded.
pub fn check(live: &Live, observation: &Observation) -> Judged {
    let (run, device) = (&observation.run, observation.device());
    let bytes = whole(&run.stdout)?;
    let line_done = |from: usize| run.stdout.arrival_of(from + memchr(b'\n', &bytes[from..])?);
    let held_back = |message: &str| Breach::new(Rule::HeldBack, message);
    let mut breaches = Vec::new();
    for (text, within) in live.texts.iter().zip(live.within.iter().cycle()) {
        let mut sent = device["notifications"].as_array().into_iter().flatten();
        let sent = sent
            .find(|notification| notification.to_string().contains(text))
            .and_then(|found| found["at_ms"].as_f64());
        let sent =
            sent.ok_or_else(|| Unjudged(format!("the device sent no notification with `{text}`")))?;
        let start = memmem::find(bytes, text.as_bytes())
            .ok_or_else(|| Unjudged(format!("stdout has no `{text}`")))?;
        let delay = line_done(start)
            .unwrap_or(run.ended)
            .saturating_duration_since(observation.instant_of(sent));
        if delay > within.get() {
            let expected = format!("its whole line within {within}");
            breaches.push(
                held_back("a line came long after its event").versus(expected, seconds(delay)),
            );
            break;
        }
    }
    if let Some(lead) = live.lead {
        let first = line_done(0).ok_or_else(|| Unjudged("stdout has no whole line".into()))?;
        let early = run.ended.saturating_duration_since(first);
        if early < lead.get() {
            let expected = format!("the first line at least {lead} before the end");
            breaches.push(
                held_back("the lines came only as the program ended")
                    .versus(expected, seconds(early)),
            );
        }
    }
    Ok(breaches)
}
