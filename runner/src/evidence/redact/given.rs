//! Collects the secrets of a target, a command and the environment.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::{env, fs};

use clivet_simulator::credentials::{self, is_distinctive, is_secret_name, looks_random};
use clivet_suites::{Arguments, Form, Step, Target, placeholder};

use super::command::{in_command, in_text, named};
use super::mask::Secret;
use crate::options::Options;
use crate::process::named_paths;

/// A passed value that is shorter is a setting, such as `1` or `prod`.
const SHORTEST_PASSED: usize = 8;
/// A larger file is data, and holds no settings.
const LARGEST_SETTINGS: u64 = 64 << 10;

pub fn secrets(target: &Target, options: &Options, command: &[OsString]) -> Vec<Secret> {
    let text = |word: &OsString| word.to_string_lossy().into_owned();
    let inherited = env::vars_os().map(|(name, value)| (text(&name), text(&value)));
    let is_inherited = options.in_place || options.mirror.is_some();
    let is_listed =
        |name: &String| target.pass_env.contains(name) || target.secret_env.contains(name);
    let mut variables: Vec<_> = inherited
        .filter(|(name, _)| is_inherited || is_listed(name))
        .collect();
    variables.extend(target.env.clone());
    variables.extend(options.env.clone());
    let mut secrets = in_command(&command.iter().map(text).collect::<Vec<_>>());
    for (name, value) in &target.bind {
        if let Some(text) = value.as_str() {
            variables.push((name.clone(), text.to_owned()));
        } else if let Ok(bound) = Arguments::read(value) {
            secrets.extend(in_binding(name, &bound));
            variables.extend(bound.env);
        }
    }
    for step in target.setup.iter().chain(&target.teardown) {
        secrets.extend(in_step(step));
        variables.extend(step.env.clone());
    }
    for (name, value) in variables {
        if target.secret_env.contains(&name) {
            secrets.push(Secret::Anywhere(value.as_str().into()));
        }
        secrets.extend(named(&name, &value));
        secrets.extend(in_text(&value));
    }
    secrets.extend(passed(target));
    secrets
}

/// The credentials in the files that `words` name. Such a file may be a script, in which
/// `token = read_token` holds none, so only a value that looks random counts.
pub fn in_files(words: &[OsString]) -> Vec<Secret> {
    let named: BTreeSet<_> = words
        .iter()
        .flat_map(|word| named_paths::within(word))
        .collect();
    let is_settings =
        |found: fs::Metadata| found.is_file() && (1..=LARGEST_SETTINGS).contains(&found.len());
    let files = named
        .into_iter()
        .filter(|path| path.metadata().is_ok_and(is_settings));
    let found = files
        .flat_map(fs::read)
        .flat_map(|text| credentials::in_text(&text));
    found
        .filter(|found| found.is_sure && looks_random(&found.value))
        .map(|found| Secret::Anywhere(found.value.into()))
        .collect()
}

fn passed(target: &Target) -> Vec<Secret> {
    let values = target.pass_env.iter().filter_map(env::var_os);
    let long = values.filter(|value| value.len() >= SHORTEST_PASSED);
    long.map(|value| Secret::Possible(value.to_string_lossy().into()))
        .collect()
}

fn in_binding(name: &str, bound: &Arguments) -> Vec<Secret> {
    let mut secrets = in_command(&bound.args);
    if is_secret_name(name) {
        let values = bound.args.iter().chain(bound.env.values());
        let random = values.filter(|value| !value.starts_with('-') && looks_random(value));
        secrets.extend(random.flat_map(|value| named(name, value)));
    }
    let words = [&bound.args[..], &[name.to_owned()]].concat();
    secrets.extend(bound.stdin.iter().flat_map(|text| in_stdin(text, &words)));
    secrets
}

fn in_step(step: &Step) -> Vec<Secret> {
    let words: Vec<_> = step
        .program
        .iter()
        .flatten()
        .chain(&step.run)
        .cloned()
        .collect();
    let mut secrets = in_command(&words);
    secrets.extend(step.stdin.iter().flat_map(|stdin| match stdin {
        Form::Short(text) => in_stdin(text, &words),
        Form::Long(stdin) => in_stdin(&stdin.text, &words),
    }));
    for (name, file) in &step.files {
        let text = match file {
            Form::Short(text) => text,
            Form::Long(file) => &file.text,
        };
        secrets.extend(in_stdin(text, std::slice::from_ref(name)));
    }
    secrets
}

/// A line that stands alone is a secret if it looks like one, or if `words` say that one is read, as `--password-stdin` does.
fn in_stdin(text: &str, words: &[String]) -> Vec<Secret> {
    let mut parts = words.iter().flat_map(|word| word.split(['-', '.', '/']));
    let is_asked = parts.any(|part| part == "login" || is_secret_name(part));
    let lines = text.lines().map(str::trim).filter(|line| {
        let is_bare = !line.contains([' ', '"', '[']) && placeholder::names(line).next().is_none();
        is_bare && is_distinctive(line) && (is_asked || looks_random(line))
    });
    let lines = lines.filter(|line| in_text(line).is_empty());
    lines
        .map(|line| Secret::Anywhere(line.into()))
        .chain(in_text(text))
        .collect()
}
