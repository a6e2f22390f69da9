//! `--save`: an audited command becomes part of a suite, once it has been seen to run from its saved files.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use clivet_reports::{Report, shell_line, write_public};
use clivet_simulator::credentials;
use clivet_suites::audit::{Audited, saved_contract};
use clivet_suites::{Printed, Suite, placeholder};

use super::{Audit, variables};
use crate::checks::audit::Healthy;
use crate::cli::execute::execute;
use crate::cli::inputs::{Inputs, first_free};
use crate::cli::{Error, update};
use crate::options::{Accepted, Options};
use crate::plan::Plan;

const CONTRACT: &str = "contract.toml";
const NAME_WORDS: usize = 3;

/// The given name, or one from the command's first plain words. Saving a command again replaces it; another gets a number.
pub fn name(folder: &Path, given: Option<String>, command: &[OsString]) -> Result<String, Error> {
    let is_plain = |text: &str| {
        text.starts_with(char::is_alphanumeric)
            && text
                .chars()
                .all(|c| c.is_alphanumeric() || "-_".contains(c))
    };
    if let Some(name) = given {
        return Some(name)
            .filter(|name| is_plain(name))
            .ok_or_else(|| Error::usage("--name takes letters, digits, `-` and `_`"));
    }
    // What follows an option may be its value, and a credential.
    let words = command
        .iter()
        .map(|word| word.to_string_lossy())
        .take_while(|word| !word.starts_with('-'));
    let stems: Vec<String> = words
        .filter_map(|word| Some(Path::new(&*word).file_stem()?.to_str()?.to_owned()))
        .collect();
    let stems = stems
        .into_iter()
        .filter(|stem| is_plain(stem) && stem.len() <= 16)
        .take(NAME_WORDS);
    let base = Some(stems.collect::<Vec<_>>().join("-"))
        .filter(|base| !base.is_empty())
        .unwrap_or("command".into());
    let suite = existing(folder)?;
    let is_free = |name: &str| {
        let taken = suite
            .iter()
            .flat_map(|suite| &suite.cases)
            .find(|case| case.id == name);
        let is_saved_from = |saved: &Vec<String>| {
            saved.len() == command.len()
                && is_same_line(
                    &saved.join(" "),
                    &command.join(" ".as_ref()).to_string_lossy(),
                )
        };
        match taken {
            Some(case) => case.step[0].program.as_ref().is_some_and(is_saved_from),
            None => !folder.join(Audited::named(name).case_file()).exists(),
        }
    };
    Ok(first_free(base, is_free))
}

/// A saved command has stand-ins in place of credentials, so those are left out of both.
fn is_same_line(saved: &str, line: &str) -> bool {
    let public = |text: &str| {
        let hidden = credentials::in_text(text.as_bytes());
        let is_shown =
            |(at, _): &(usize, char)| !hidden.iter().any(|found| found.range.contains(at));
        text.char_indices()
            .filter(is_shown)
            .map(|(_, character)| character)
            .collect::<String>()
    };
    public(saved) == public(&escaped(line))
}

fn existing(folder: &Path) -> Result<Option<Suite>, Error> {
    // An absolute path is never taken for a built-in suite's name.
    Ok(folder
        .join(CONTRACT)
        .exists()
        .then(|| std::path::absolute(folder))
        .transpose()?
        .map(Suite::load)
        .transpose()?)
}

/// In a case, more placeholders expand than on the command line.
fn escaped(text: &str) -> String {
    placeholder::escape(text, |name| !placeholder::is_of_simulator(name))
}

/// Audits the command from the very files that are to be saved. Also says what was saved.
pub fn save(audit: &Audit, healthy: &Healthy, folder: &Path) -> Result<(Report, String), Error> {
    let audited = audit.audited_as(healthy);
    let (mut files, caveat) = files(audit, &audited, healthy)?;
    let suite_name = std::path::absolute(folder)?
        .file_name()
        .map_or("audited".into(), |name| name.to_string_lossy().into_owned());
    let staged = tempfile::tempdir()?;
    files.insert(CONTRACT.into(), saved_contract(&suite_name, None)?.into());
    write_all(staged.path(), &files)?;
    let options = Options {
        command: Vec::new(),
        env: Vec::new(),
        sim: None,
        accepted: Some(Accepted::default()),
        ..audit.options.clone()
    };
    let suite = Suite::load(staged.path())?;
    let mut plan = Plan::new(suite, audit.target.clone(), options)?;
    plan.secrets.add_all(healthy.credentials());
    let mut report = execute(&plan)?;
    let staged_name = format!("{}/", staged.path().display());
    for source in report
        .cases
        .iter_mut()
        .flat_map(|case| &mut case.findings)
        .flat_map(|finding| &mut finding.source)
    {
        *source = source.replace(&staged_name, &format!("{}/", folder.display()));
    }
    if report.scope.interrupted || report.cases[0].reason.is_some() {
        return Ok((report, "Nothing was saved.".into()));
    }
    update::accept(&plan, &mut report)?;
    files.insert(audited.snapshot(), Vec::new());
    for (name, bytes) in &mut files {
        *bytes = fs::read(staged.path().join(name))?;
    }
    files.insert(
        CONTRACT.into(),
        saved_contract(&suite_name, existing(folder)?.as_ref())?.into(),
    );
    // A recording may be saved over itself, as it is only scrubbed again.
    let outputs: Vec<_> = files
        .keys()
        .map(|name| folder.join(name))
        .chain(audit.options.outputs.iter().cloned())
        .collect();
    Inputs::default()
        .command(&audit.options.command)
        .refuse_overwriting(&outputs)?;
    write_all(folder, &files)?;
    let again = shell_line(&["clivet", "run", "--suite", &folder.display().to_string()]);
    Ok((
        report,
        format!(
            "Saved as `{}`. From this folder, `{again}` repeats it offline.{caveat}",
            audited.id
        ),
    ))
}

/// By their paths in the suite, with stand-ins for all credentials. Also gives what the user should know of them.
fn files(
    audit: &Audit,
    audited: &Audited,
    healthy: &Healthy,
) -> Result<(BTreeMap<String, Vec<u8>>, &'static str), Error> {
    let mut env = variables::needed(audit, healthy)?;
    env.extend(audit.options.env.iter().cloned());
    let words: Vec<String> = audit
        .options
        .command
        .iter()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let secrets = audit.plan(audited, Some(healthy.recording()))?.secrets;
    let (recording, stand_ins) = healthy.recording().scrubbed(&secrets.credentials());
    let public = |text: &String| {
        let replaced = stand_ins
            .iter()
            .fold(text.clone(), |text, (credential, stand_in)| {
                text.replace(credential, stand_in)
            });
        escaped(&secrets.hide(&replaced))
    };
    let is_given = |credential: &String| {
        words
            .iter()
            .chain(env.values())
            .any(|text| text.contains(credential))
    };
    let caveat = match healthy.credentials() {
        sent if sent.is_empty() || sent.iter().any(is_given) => "",
        _ => {
            " If its credential comes from a file, that file was not saved: where the suite runs, any value will do."
        }
    };
    let program: Vec<String> = words.iter().map(public).collect();
    let env = env
        .iter()
        .map(|(name, value)| (name.clone(), public(value)))
        .collect();
    let mut har = Vec::new();
    recording.write_har(&mut har)?;
    let makes_requests = !recording.entries().is_empty();
    let mut files = BTreeMap::from([(
        audited.case_file(),
        audited.saved_case(&program, &env, makes_requests).into(),
    )]);
    files.extend(makes_requests.then(|| (audited.recording(), har)));
    // No output fits this, so the run's own is inferred in its place.
    files.extend(
        (audited.printed == Some(Printed::Json)).then(|| (audited.schema(), b"false".into())),
    );
    Ok((files, caveat))
}

fn write_all(folder: &Path, files: &BTreeMap<String, Vec<u8>>) -> Result<(), Error> {
    files.iter().try_for_each(|(name, bytes)| {
        let path = folder.join(name);
        write_public(&path, bytes).map_err(Error::unwritable(&path))
    })
}
