//! Puts the hygiene suite to work on the command of one case.

use crate::model::case::Case;
use crate::model::contract::Contract;

/// A slow reader can cut off only a long output, and an audit cannot choose its command.
const NEEDS_LONG_OUTPUT: &str = "HY-4";

/// Its cases for the command of `case`'s first step, with that case's answers. Its clauses join `contract`.
pub fn applied_to(
    case: &Case,
    (hygiene, mut cases): (Contract, Vec<Case>),
    contract: &mut Contract,
) -> Vec<Case> {
    for (id, mut clause) in hygiene.clause {
        // Clauses are listed in the order of their places in the file.
        clause.offset += contract.source.text.len();
        contract.clause.entry(id).or_insert(clause);
    }
    let command = &case.step[0];
    for own in &mut cases {
        own.id = format!("{}/hygiene/{}", case.id, own.id);
        (own.sim, own.setup, own.teardown) =
            (case.sim.clone(), case.setup.clone(), case.teardown.clone());
        own.with
            .extend(hygiene.with.clone().into_iter().chain(case.with.clone()));
        own.may_not_apply = own.clause == NEEDS_LONG_OUTPUT;
        own.bindings.extend(case.bindings.iter().cloned());
        for step in own.step.iter_mut().filter(|step| step.program.is_none()) {
            step.program.clone_from(&command.program);
            step.run.splice(..0, command.run.iter().cloned());
            step.timeout = step.timeout.or(command.timeout);
            for (name, value) in &command.env {
                step.env
                    .entry(name.clone())
                    .or_insert_with(|| value.clone());
            }
        }
    }
    cases
}
