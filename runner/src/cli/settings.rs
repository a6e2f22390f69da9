//! Digests of all that can change a verdict, by which two runs are seen to be alike.
//!
//! Settings hold secrets, and their digests are published. So each is made with scrypt, which makes a guess costly.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::Path;

use clivet_reports::certificate::Artifact;
use clivet_suites::placeholder;
use same_file::Handle;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::Error;
use super::inputs::is_report;
use crate::options::Options;
use crate::plan::Plan;
use crate::process::named_paths;

/// The keys of a target that say nothing of how the program is run, or that a report compares by itself.
const COMPARED_ELSEWHERE: [&str; 6] = [
    "artifacts",
    "command",
    "format",
    "known",
    "secret-env",
    "suite",
];

/// By the name that a user knows each by. One that is not set is left out.
pub struct Settings(BTreeMap<String, Value>);

impl Settings {
    pub fn of(plan: &Plan) -> Result<Self, Error> {
        // Every field is named, so that a new one cannot be forgotten here.
        let Options {
            env,
            cases,
            case_file,
            only,
            sim,
            allow,
            mirror,
            script_file: _,
            command: _,
            workdir: _,
            in_place: _,
            shard: _,
            jobs: _,
            keep_scratch: _,
            strict: _,
            saved: _,
            outputs: _,
            on_trial: _,
            accepted: _,
            rerun: _,
        } = &plan.options;
        let target = &plan.target;
        if plan.digest().is_none() {
            // Without their digest, two different programs would look alike.
            plan.artifacts()
                .iter()
                .try_for_each(|path| Artifact::of(path).map(drop))?;
        }
        let mut written: Map<String, Value> = target.source.parse()?;
        written.retain(|key, _| !COMPARED_ELSEWHERE.contains(&key.as_str()));
        let mut variables = target.env.clone();
        variables.extend(env.iter().cloned());
        let passed: BTreeMap<_, _> = (target.pass_env.iter())
            .filter_map(|name| Some((name, std::env::var_os(name)?.to_string_lossy().into_owned())))
            .collect();
        let command: Vec<_> = plan
            .command
            .iter()
            .map(|word| word.to_string_lossy())
            .collect();
        // A mirror holds whatever lies around the caller.
        let workdir = plan
            .workdir
            .as_ref()
            .filter(|_| mirror.is_none())
            .map(|workdir| workdir_digest(workdir.root()));
        let in_effect = [
            ("command", json!(command)),
            ("env", json!(variables)),
            ("pass-env", json!(passed)),
            (
                "timeout",
                json!(
                    target
                        .timeout
                        .map(|limit| limit.get().as_nanos().to_string())
                ),
            ),
            ("workdir", json!(workdir.transpose()?)),
            ("answers", json!(sim)),
            ("guard", json!(plan.suite.contract.guard.then_some(allow))),
            ("--case", json!(BTreeSet::from_iter(cases))),
            (
                "--case-file",
                json!(
                    case_file
                        .as_deref()
                        .map(Artifact::of)
                        .transpose()?
                        .map(|file| file.digest)
                ),
            ),
            ("--failed", json!(only.as_ref().map(BTreeSet::from_iter))),
        ];
        written.extend(in_effect.map(|(name, value)| (name.to_owned(), value)));
        let is_set = |value: &Value| ![json!(null), json!([]), json!({})].contains(value);
        let settings = written.into_iter().filter(|(_, value)| is_set(value));
        let settings = settings.map(|(name, value)| (name, portable(value, target.folder())));
        Ok(Self(settings.collect()))
    }

    pub fn digests(&self) -> BTreeMap<String, String> {
        let settings = self.0.iter();
        settings
            .map(|(name, value)| (name.clone(), slow_digest(&value.to_string())))
            .collect()
    }

    /// One digest of them all, in which the secrets that clivet knows of play no part.
    pub fn public_digest(&self, plan: &Plan) -> String {
        slow_digest(&plan.secrets.hide(&json!(self.0).to_string()))
    }
}

/// The same on every machine: keys are sorted, and a file that a text names counts by its content.
fn portable(mut value: Value, folder: &Path) -> Value {
    value.sort_all_objects();
    let texts = placeholder::texts(&value).into_iter();
    let named: BTreeSet<_> = texts
        .flat_map(|text| named_paths::within(OsStr::new(text)))
        .collect();
    let mut text = value.to_string();
    let mut contents = BTreeSet::new();
    for path in named {
        let files = [folder.join(path), path.to_owned()]
            .into_iter()
            .filter(|file| file.is_file());
        contents.extend(files.filter_map(|file| Some(Artifact::of(&file).ok()?.digest)));
        if let Some(name) = path
            .file_name()
            .filter(|_| path.is_absolute() && path.is_file())
        {
            text = text.replace(&*path.to_string_lossy(), &name.to_string_lossy());
        }
    }
    json!([without_own_folders(&text, folder), contents])
}

/// Makes the paths in a text relative, if they lead into the target's folder or the working one.
pub fn without_own_folders(text: &str, target_folder: &Path) -> String {
    let folders = [target_folder, Path::new("")].map(|folder| Path::new(".").join(folder));
    let spellings = folders
        .iter()
        .flat_map(|folder| [std::path::absolute(folder), folder.canonicalize()]);
    spellings.flatten().fold(text.to_owned(), |text, folder| {
        match folder.to_string_lossy().trim_end_matches('/') {
            "" => text,
            folder => text.replace(&format!("{folder}/"), ""),
        }
    })
}

/// A workdir may hold the reports of other shards, and a repository's state, which differ between machines.
fn workdir_digest(root: &Path) -> Result<String, Error> {
    let streams = [Handle::stdout(), Handle::stderr()];
    let is_our_stream = |path: &Path| {
        Handle::from_path(path)
            .is_ok_and(|file| streams.iter().flatten().any(|stream| *stream == file))
    };
    let mut hasher = Sha256::new();
    let walk = walkdir::WalkDir::new(root)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry.map_err(Error::usage)?;
        let path = entry.path();
        let content = match entry.file_type() {
            kind if kind.is_symlink() => json!(path.read_link()?.to_string_lossy()),
            kind if kind.is_file() && !is_report(path) && !is_our_stream(path) => {
                json!(Artifact::of(path)?.digest)
            }
            _ => continue,
        };
        let name = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
        hasher.update(json!([name, content]).to_string());
    }
    Ok(hex::encode(hasher.finalize()))
}

fn slow_digest(text: &str) -> String {
    let (log_memory, block_size, lanes) = (14, 8, 1);
    let cost = scrypt::Params::new(log_memory, block_size, lanes)
        .expect("these are scrypt's usual parameters");
    let mut digest = [0; 16];
    scrypt::scrypt(text.as_bytes(), b"clivet settings", &cost, &mut digest)
        .expect("the digest is not empty");
    hex::encode(digest)
}
