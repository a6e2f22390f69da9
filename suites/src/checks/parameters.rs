//! What the loader and the engine need to know of any named check.

use std::time::Duration;

/// How a check takes part in its step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// It looks at each run of the step. A step may have several of these.
    Reads,
    /// It runs the step, perhaps many times. A step has at most one check of this kind or the next.
    Runs,
    /// It repeats the whole case as far as the step, so a case has it on one judged step only.
    Repeats,
}

/// The parameters of one named check, as a step's file gives them.
pub trait Parameters {
    fn kind(&self) -> Kind;

    /// Whether it can fail a step by itself.
    fn judges(&self) -> bool {
        true
    }

    /// Why these parameters make no sense.
    fn refusal(&self) -> Option<String> {
        None
    }

    /// The clauses that it names.
    fn clauses(&self) -> Vec<&String> {
        Vec::new()
    }

    /// Chains of JSONPaths that start at the observation.
    fn selections(&self) -> Vec<&[String]> {
        Vec::new()
    }

    /// JSONPaths that start elsewhere.
    fn paths(&self) -> Vec<&String> {
        Vec::new()
    }

    /// Other texts in which placeholders expand.
    fn texts(&self) -> Vec<&String> {
        Vec::new()
    }

    /// The placeholders that it gives to the whole step.
    fn step_placeholders(&self) -> &'static [&'static str] {
        &[]
    }

    /// A placeholder that only its own `texts` may use.
    fn own_placeholder(&self) -> Option<&'static str> {
        None
    }

    /// Whether it needs stdout and stderr whole, and not just their first and last bytes.
    fn reads_output(&self) -> bool {
        false
    }

    /// Roughly how long it waits. The cases that wait longest start first.
    fn expected_wait(&self) -> Duration {
        Duration::ZERO
    }
}
