//! One attempt at one case: its sandbox, its steps in order, and what they found.
//!
//! Named checks are built on [`StepRun`] and [`Trials`], and nothing here knows any of them.

mod attempt;
mod capture;
mod conclude;
mod context;
mod expectation;
mod launch;
mod prepare;
mod sandbox;
mod scope;
mod script;
mod signs;
mod step;
mod stop;
mod tally;
mod trials;
mod words;

pub use self::attempt::CaseRun;
pub use self::conclude::Attempt;
pub use self::context::Context;
pub use self::sandbox::{RunOptions, Running};
pub use self::scope::Scope;
pub use self::signs::Signs;
pub use self::step::{Driver, Inspection, StepRun};
pub use self::stop::Stop;
pub use self::trials::{Priority, Trials};
pub use self::words::words;
