//! Chooses the cases of one run.

use std::ops::Range;

use clivet_reports::{Shard, case_matches};
use clivet_suites::{Case, LoadError, Source, Suite, Target, unknown};

use crate::error::Error;
use crate::options::Options;

/// Adds the cases of `--case-file`, and returns the positions of the cases that may run. The suite's
/// own stay, even those with the same id, so that the report shows that none of them ran.
pub fn add_case_file(suite: &mut Suite, options: &mut Options) -> Result<Range<usize>, LoadError> {
    let Some(path) = &options.case_file else {
        return Ok(0..suite.cases.len());
    };
    let first = suite.cases.len();
    suite.cases.extend(suite.cases_in(Source::read(path)?)?);
    suite.builtin = false;
    options
        .rerun
        .before
        .extend(["--case-file".into(), path.display().to_string()]);
    Ok(first..suite.cases.len())
}

/// Those of the `eligible` positions that the filters leave.
pub fn filter(
    suite: &Suite,
    eligible: Range<usize>,
    options: &Options,
) -> Result<Vec<usize>, Error> {
    let ids = || {
        suite.cases[eligible.clone()]
            .iter()
            .map(|case| case.id.as_str())
    };
    if let Some(glob) = options
        .cases
        .iter()
        .find(|glob| !ids().any(|id| case_matches(glob, id)))
    {
        return Err(Error::NoCase(unknown("case", glob, ids())));
    }
    let wanted = |&position: &usize| {
        let id = &suite.cases[position].id;
        (options.cases.is_empty() || options.cases.iter().any(|glob| case_matches(glob, id)))
            && options.only.as_ref().is_none_or(|only| only.contains(id))
    };
    let selected: Vec<usize> = eligible.clone().filter(wanted).collect();
    match (selected.is_empty(), eligible.is_empty()) {
        (false, _) => Ok(selected),
        (true, true) => Err(Error::NoCase("the suite has none".into())),
        (true, false) => Err(Error::NoCase("the filters leave none".into())),
    }
}

pub fn shard(selected: Vec<usize>, shard: Option<Shard>) -> Vec<usize> {
    let Shard { index, count } = shard.unwrap_or(Shard { index: 1, count: 1 });
    selected
        .into_iter()
        .skip(index - 1)
        .step_by(count)
        .collect()
}

/// Whether any step that may run starts the target's command, and not a `program` of its own.
pub fn needs_command(suite: &Suite, target: &Target, selected: &[usize]) -> bool {
    let (contract, cases) = (&suite.contract, || {
        selected.iter().map(|&position| &suite.cases[position])
    });
    let of_cases = cases().flat_map(|case: &Case| [&case.setup, &case.step, &case.teardown]);
    let bindings = cases()
        .flat_map(|case| &case.bindings)
        .map(|name| &contract.binding[name]);
    let of_proofs = bindings
        .flat_map(|binding| &binding.proof)
        .map(|proof| &proof.step);
    let shared = [
        &contract.setup,
        &contract.teardown,
        &target.setup,
        &target.teardown,
    ];
    of_cases
        .chain(of_proofs)
        .chain(shared)
        .flatten()
        .any(|step| step.program.is_none())
}
