//! Judges: pure functions from an expectation and an observation to everything that is wrong.

mod breach;
pub mod ending;
mod exact;
pub mod expect;
mod expectation;
pub mod framing;
mod step;
pub mod values;
mod view;
mod wording;

pub use self::breach::{Breach, Judged, Unjudged, objection};
pub use self::expectation::{Cutoff, Exits, Expectation, Member};
pub use self::step::{Judgement, NoStimulus, Outcome, judge_step};
pub use self::view::{View, Wanted};
