//! How many trials a curve needs: three without jitter, and many with it.

use clivet_reports::Shape;

use super::curve::{Curve, Position};

pub const ROUNDS: [usize; 3] = [3, 32, 64];

/// Whether trials that are still running already differ by more than load explains.
pub fn shows_jitter(trials: &[Vec<f64>]) -> bool {
    let curve = Curve::new(trials);
    let scattered = curve.judged().iter().filter(|gap| !is_close(gap));
    scattered.count() >= 2
}

/// Whether more trials could change what these finished ones show.
pub fn needs_more(trials: &[Vec<f64>]) -> bool {
    let curve = Curve::new(trials);
    let (waits, shape) = (curve.judged(), curve.shape());
    if trials.len() > ROUNDS[0] {
        // Two waits can show that they grow, and no more.
        let is_all_shown = curve.grows() && trials.iter().all(|gaps| gaps.len() < 3);
        return shape == Shape::Undetermined && waits.len() >= 2 && !is_all_shown;
    }
    let lengths = || trials.iter().map(Vec::len);
    // A deadline may let one more retry through.
    let equally_long = lengths().max() <= lengths().min().map(|least| least + least / 4);
    let agree = waits.iter().enumerate().all(|(index, gap)| {
        gap.spread <= 15.0 + 0.02 * gap.mean + if index == 0 { 25.0 } else { 0.0 }
    });
    // Three trials that agree only roughly can show a steep curve or a flat one, but not a line.
    let is_steep = waits
        .windows(2)
        .filter(|pair| pair[1].mean > 1.45 * pair[0].mean)
        .count()
        >= 3;
    let is_plain = shape == Shape::Constant || (shape == Shape::Exponential && is_steep);
    let decided = is_plain && waits.iter().all(is_close);
    !(shape == Shape::Immediate || (equally_long && (agree || decided)))
}

fn is_close(gap: &Position) -> bool {
    gap.spread <= 30.0 + 0.1 * gap.mean
}
