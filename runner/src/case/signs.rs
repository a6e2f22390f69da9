//! What the runs of a program show of whether it works at all.

use clivet_suites::observation::leading_names;
use clivet_suites::{Contract, Step};

use crate::observation::{Ending, Observation};

#[derive(Clone, Copy, Debug, Default)]
pub struct Signs {
    /// A judged step ran the program.
    pub ran: bool,
    /// It did not merely fail: it succeeded or kept running, or its step is about its failure.
    pub behaved: bool,
    pub printed: bool,
    pub reached_simulator: bool,
    /// It was to reach the simulator as its proxy.
    pub intercepted: bool,
}

impl Signs {
    pub const PROXY_IGNORED: &str = "no request came through the proxy: the program made none, or it ignores HTTPS_PROXY and the like; if it takes an address, give it {sim.url}, or {sim.https} with {sim.ca}";

    pub fn of(observation: &Observation, step: &Step, contract: &Contract) -> Self {
        let has_failed =
            matches!(observation.run.ending, Ending::Exit(code) if !contract.is_success(code));
        let paths = step
            .expect
            .iter()
            .flat_map(|assertion| assertion.first_paths());
        let mut selected = paths.flat_map(|path| leading_names(path));
        let is_asked = step.exit.is_some()
            || selected.any(|names| {
                matches!(
                    names[..],
                    ["exit" | "stderr" | "either", ..] | ["text", "stderr"]
                )
            });
        Self {
            ran: true,
            behaved: !has_failed || is_asked,
            printed: observation.run.stdout.length > 0,
            reached_simulator: observation.first_contact().is_some(),
            // A check that runs the step says itself what it makes of a program that stays away.
            intercepted: observation.is_intercepted && step.running_checks().next().is_none(),
        }
    }

    pub fn add(&mut self, other: Self) {
        self.ran |= other.ran;
        self.behaved |= other.behaved;
        self.printed |= other.printed;
        self.reached_simulator |= other.reached_simulator;
        self.intercepted |= other.intercepted;
    }

    pub fn is_in_doubt(self) -> bool {
        self.ran && (!self.has_worked() || self.may_bypass_proxy())
    }

    pub fn may_bypass_proxy(self) -> bool {
        self.intercepted && !self.reached_simulator
    }

    pub fn has_worked(self) -> bool {
        self.behaved || self.printed || self.reached_simulator
    }
}
