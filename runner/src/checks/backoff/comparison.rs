//! What Retry-After does to a client's own retry curve.

use std::time::Duration;

use clivet_reports::Backoff;

use super::judge::millis;

/// Two mean waits differ when one is longer by this factor, and by more than load adds.
const FACTOR: f64 = 1.4;
const SLACK_MS: f64 = 150.0;

/// Notes on how `with_header`, whose refusals asked for `asked`, differs from the client's `own` curve.
pub fn compare(own: &Backoff, with_header: &Backoff, asked: Duration) -> Vec<String> {
    let (asked_ms, mut notes) = (asked.as_secs_f64() * 1000.0, Vec::new());
    if own
        .gaps_ms
        .first()
        .is_some_and(|gap| *gap >= 0.98 * asked_ms)
    {
        notes.push("the client waits that long even without Retry-After; ask for longer to see whether it reads the header".into());
    }
    let range = |curve: &Backoff, index: usize| {
        let gaps = curve.gaps_before(index);
        gaps.fold((f64::MAX, 0.0_f64), |(least, most), gap| {
            (least.min(gap), most.max(gap))
        })
    };
    // With jitter, only waits that never overlap show a difference.
    let is_changed = |&index: &usize| {
        let ((own_least, own_most), (least, most)) = (range(own, index), range(with_header, index));
        let is_shorter = own_least > most * FACTOR + SLACK_MS;
        // A client may wait out the header, and then its own wait.
        is_shorter || least > (own_most + asked_ms) * FACTOR + SLACK_MS
    };
    let compared = own.gaps_ms.len().min(with_header.gaps_ms.len());
    if let Some(index) = (0..compared).find(is_changed) {
        let from_there = |curve: &Backoff| millis(curve.gaps_ms[index..].iter().copied());
        notes.push(format!(
            "Retry-After changes the curve: from retry {} on the client waits {}, and without the header {}",
            index + 1,
            from_there(with_header),
            from_there(own)
        ));
    }
    if !own.endless && with_header.attempts > own.attempts + own.attempts / 4 {
        let more = if with_header.endless { " or more" } else { "" };
        notes.push(format!(
            "Retry-After changes the curve: the client makes {}{more} attempts, and without the header {}",
            with_header.attempts, own.attempts
        ));
    }
    notes
}
