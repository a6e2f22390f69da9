//! The suite that `clivet backoff` makes of its flags.

use crate::checks::backoff::Backoff;
use crate::checks::{Check, Parameters};
use crate::load::suite::Suite;

impl Backoff {
    /// A case for the curve, and with `retry_after` a second one in which the refusals carry that header.
    pub fn into_suite(self) -> Result<Suite, String> {
        let (contract, cases) = (
            include_str!("../../generated/backoff.toml"),
            include_str!("../../generated/backoff-cases.toml"),
        );
        let mut suite = Suite::generated(contract, cases);
        if let Some(wait) = self.retry_after {
            let mut case = suite.cases[0].clone();
            case.about = format!(
                "Every request and upgrade is refused with 429 and a Retry-After of {wait}."
            );
            (case.id, case.clause) = ("retry-after".into(), "retry-after".into());
            for fault in case.sim.iter_mut().flat_map(|script| &mut script.fault) {
                fault.retry_after = Some(wait.to_string());
            }
            case.step[0].checks = vec![Check::Backoff(Self {
                retry_after: Some(wait),
                ..Self::default()
            })];
            suite.cases.push(case);
        } else {
            suite.contract.clause.remove("retry-after");
        }
        let curve = Self {
            retry_after: None,
            ..self
        };
        curve.refusal().map_or(Ok(()), Err)?;
        suite.cases[0].step[0].checks = vec![Check::Backoff(curve)];
        Ok(suite)
    }
}
