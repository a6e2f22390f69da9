//! A suite of `pacing` checks, with the times that `clivet pace` was given.

use clivet_simulator::Span;

use crate::checks::{Check, Parameters};
use crate::load::suite::Suite;

impl Suite {
    /// Gives every `pacing` check other times. Its device keeps its pace relative to the settling time.
    pub fn retime(
        &mut self,
        poll_gap: Option<Span>,
        settle: Option<Span>,
        observe: Option<Span>,
    ) -> Result<(), String> {
        for case in &mut self.cases {
            for check in case.step.iter_mut().flat_map(|step| &mut step.value.checks) {
                let Check::Pacing(pacing) = check else {
                    continue;
                };
                let before = pacing.settle.get();
                pacing.poll_gap = poll_gap.unwrap_or(pacing.poll_gap);
                pacing.settle = settle.unwrap_or(pacing.settle);
                pacing.observe = observe.unwrap_or(pacing.observe);
                pacing.refusal().map_or(Ok(()), Err)?;
                for lifecycle in case.sim.iter_mut().flat_map(|script| &mut script.lifecycle) {
                    lifecycle.stretch(pacing.settle.get().div_duration_f64(before));
                }
            }
        }
        Ok(())
    }
}
