//! Turns a step, as it is written, into what the judge holds one run to.

use clivet_suites::assertion::{Assertion, Test};
use clivet_suites::step::Exit;
use clivet_suites::{At, Contract, Step, placeholder};
use serde::Deserialize;

use super::context::{Placed, Role};
use super::scope::Scope;
use super::stop::Stop;
use crate::judge::{Cutoff, Exits, Expectation, View, Wanted};
use crate::observation::Run;

/// `run` only decides which of the mode's assertions apply.
pub fn of<'a>(
    scope: &Scope<'a>,
    placed: Placed<'a>,
    wanted: &'a Wanted,
    run: &Run,
) -> Result<Expectation<'a>, Stop> {
    let (step, contract) = (&placed.step.value, &scope.context.plan.suite.contract);
    let must_succeed = placed.role == Role::Setup && !step.background;
    let only_zero = || Exits {
        codes: vec![0],
        in_words: "0".into(),
    };
    let mut expectation = Expectation {
        contract,
        step,
        exits: allowed_exits(scope, step)?.or_else(|| must_succeed.then(only_zero)),
        cutoff: Cutoff::default(),
        timed: scope.context.case.timed,
        of_mode: Vec::new(),
        requires: expanded(scope, &step.requires)?,
        proof: expanded(scope, &step.proof)?,
        expect: expanded(scope, &step.expect)?,
        wanted,
        members: Vec::new(),
        earlier: View::default(),
    };
    // Where a mode is not judged, it still says how the streams are framed.
    let of_mode = mode_assertions(contract, step, expectation.is_success(run))
        .filter(|assertion| is_mode_judged(scope, placed) || assertion.stream_test().is_some());
    expectation.of_mode = expanded(scope, of_mode)?;
    Ok(expectation)
}

/// The proof of a binding is a case with no clause.
pub fn is_mode_judged(scope: &Scope, placed: Placed) -> bool {
    placed.role == Role::Judged && !scope.context.case.clause.is_empty()
}

pub fn mode_assertions<'c>(
    contract: &'c Contract,
    step: &Step,
    success: bool,
) -> impl Iterator<Item = &'c At<Assertion>> + use<'c> {
    let mode = step.mode.as_ref().map(|name| &contract.mode[name]);
    mode.into_iter().flat_map(move |mode| {
        mode.always.iter().chain(if success {
            &mode.success
        } else {
            &mode.failure
        })
    })
}

fn expanded<'w>(
    scope: &Scope,
    written: impl IntoIterator<Item = &'w At<Assertion>>,
) -> Result<Vec<At<Assertion>>, Stop> {
    let expand = |written: &At<Assertion>| {
        let mut assertion = written.clone();
        if let Test::Select(test) = &mut assertion.test {
            *test = scope.test(test)?;
        }
        Ok(assertion)
    };
    written.into_iter().map(expand).collect()
}

pub fn allowed_exits(scope: &Scope, step: &Step) -> Result<Option<Exits>, Stop> {
    let Some(written) = &step.exit else {
        return Ok(None);
    };
    let mut exits = Vec::new();
    for exit in written.iter() {
        match exit {
            Exit::Name(name) if placeholder::whole(name).is_some() => {
                let bound =
                    clivet_suites::List::<Exit>::deserialize(scope.value(&name.as_str().into())?);
                exits.extend(
                    bound
                        .map_err(|error| Stop::Inconclusive(format!("`{name}`: {error}")))?
                        .to_vec(),
                );
            }
            _ => exits.push(exit.clone()),
        }
    }
    let (mut codes, mut words) = (Vec::new(), Vec::new());
    for exit in &exits {
        let own = scope
            .context
            .plan
            .suite
            .contract
            .codes(exit)
            .map_err(Stop::Inconclusive)?;
        let numbers = own
            .iter()
            .map(u8::to_string)
            .collect::<Vec<_>>()
            .join(" or ");
        words.push(match exit {
            Exit::Name(name) if name == "failure" => "with any failure".to_owned(),
            Exit::Name(name) => format!("{numbers} ({name})"),
            Exit::Code(_) => numbers,
        });
        codes.extend(own);
    }
    Ok(Some(Exits {
        codes,
        in_words: words.join(" or "),
    }))
}
