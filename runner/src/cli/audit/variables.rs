//! Finds the few variables of the user's environment that a command cannot do without.

use std::collections::BTreeMap;
use std::env;

use super::Audit;
use crate::checks::audit::Healthy;
use crate::cli::Error;
use crate::engine;

/// Every machine has its own.
const OF_THE_MACHINE: [&str; 8] = [
    "HOME", "LOGNAME", "PATH", "PWD", "SHELL", "TMPDIR", "USER", "_",
];

/// Those whose removal changes its healthy run. A path of this machine would be wrong on another, so it is left out.
pub fn needed(audit: &Audit, healthy: &Healthy) -> Result<BTreeMap<String, String>, Error> {
    let all = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let portable = all.filter(|(name, value)| {
        !OF_THE_MACHINE.contains(&name.as_str()) && !value.starts_with('/')
    });
    let (mut needed, others): (BTreeMap<_, _>, BTreeMap<_, _>) =
        portable.partition(|(_, value)| {
            healthy
                .credentials()
                .iter()
                .any(|credential| value.contains(credential))
        });
    let replay_without = |names: &[&String]| {
        let mut plan = audit.plan(&audit.audited, Some(healthy.recording()))?;
        plan.environment
            .retain(|name, _| !names.iter().any(|other| name == other.as_str()));
        Ok::<_, Error>(engine::healthy_run(&plan).ok())
    };
    let usual: Vec<Healthy> = [replay_without(&[])?, replay_without(&[])?]
        .into_iter()
        .flatten()
        .collect();
    let names: Vec<&String> = others.keys().collect();
    let (mut needless, mut undecided) = (Vec::new(), vec![&names[..]]);
    while let Some(group) = undecided.pop().filter(|_| !usual.is_empty()) {
        let run = replay_without(&[&needless, group].concat())?;
        match group {
            _ if run.is_some_and(|run| Healthy::agree_with(&usual, &run)) => needless.extend(group),
            [] => {}
            [name] => drop(needed.insert((*name).clone(), others[*name].clone())),
            _ => undecided.extend(<[_; 2]>::from(group.split_at(group.len() / 2))),
        }
    }
    Ok(needed)
}
