//! Why a case goes no further.

use std::io;

use crate::judge::{Judged, NoStimulus};

const NO_STIMULUS: &str = "the stimulus never happened";

#[derive(Clone, Debug)]
pub enum Stop {
    /// A finding makes its later steps meaningless.
    Failed,
    Skip(String),
    Inconclusive(String),
    /// Inconclusive for want of readable output, which a finding may explain.
    Unreadable(String),
    /// A fault of clivet or of the machine.
    Error(String),
}

impl Stop {
    pub fn interrupted() -> Self {
        Self::Inconclusive("the run was interrupted".into())
    }

    pub fn unbound(names: &[&str]) -> Self {
        Self::Skip(format!("bind `{}`", names.join("` and `")))
    }

    pub fn without_stimulus(why: &str) -> Self {
        Self::Inconclusive(format!("{NO_STIMULUS}: {why}"))
    }

    pub fn without_thread(error: io::Error) -> Self {
        Self::Error(format!("no thread could be started: {error}"))
    }

    pub fn panicked() -> Self {
        Self::Error("clivet itself panicked; please report this".into())
    }

    /// The same stop, when it is for a check that could not be made.
    pub fn for_check(self, judged: &Judged) -> Self {
        match (self, judged) {
            (Self::Inconclusive(why), Err(_)) => Self::Unreadable(why),
            (stop, _) => stop,
        }
    }
}

impl From<NoStimulus> for Stop {
    fn from(missing: NoStimulus) -> Self {
        match missing {
            NoStimulus::Inapplicable(why) => Self::Skip(why),
            NoStimulus::Disproved(why) => Self::without_stimulus(&why),
            NoStimulus::Unproven(why) => Self::Unreadable(format!("{NO_STIMULUS}: {why}")),
        }
    }
}
