//! The files that a command reads, which none of its outputs may replace.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{self, Component, Path, PathBuf};

use clivet_simulator::Script;
use clivet_suites::placeholder;
use serde_json::Value;

use super::Error;
use crate::plan::Plan;
use crate::process::named_paths;

/// The path that stands for stdout.
pub const STDOUT: &str = "-";

#[derive(Default)]
pub struct Inputs {
    /// Those that do not exist are harmless, so a guess may be listed.
    files: BTreeSet<PathBuf>,
    /// Any file in these may be read.
    folders: Vec<PathBuf>,
    /// These are digested, so even a new file would change them.
    artifacts: Vec<PathBuf>,
}

impl Inputs {
    /// What clivet reads for a plan, and what the program is told to read.
    pub fn of(plan: &Plan) -> Self {
        let Plan {
            suite,
            target,
            options,
            ..
        } = plan;
        let written = target.source.parse().unwrap_or(Value::Null);
        // In a target, a bare word such as `report` is an argument far more often than a file.
        let paths = placeholder::texts(&written)
            .into_iter()
            .filter(|text| text.contains(['.', '/']));
        let mut inputs = Self::default()
            .files(&suite.files)
            .files(&target.source.path)
            .files(&options.case_file)
            .files(&options.script_file)
            .files(options.sim.iter().flat_map(Script::files))
            .files(&plan.executable)
            .command(&plan.command)
            .command(options.env.iter().map(|(_, value)| value))
            .command(target.pass_env.iter().filter_map(std::env::var_os))
            .named_in(target.folder(), paths);
        let workdir = plan
            .workdir
            .as_ref()
            .filter(|_| options.mirror.is_none())
            .map(|workdir| workdir.root().to_owned());
        let own_suite = Some(PathBuf::from(&suite.origin)).filter(|_| !suite.builtin);
        let (folders, files): (Vec<_>, Vec<_>) = (plan.artifacts().into_iter())
            .chain(workdir)
            .chain(own_suite)
            .partition(|path| path.is_dir());
        inputs.folders = folders;
        inputs.files(files)
    }

    pub fn files(mut self, paths: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        let paths = paths.into_iter().map(|path| path.as_ref().to_owned());
        self.files.extend(paths);
        self
    }

    pub fn artifacts(mut self, paths: &[PathBuf]) -> Self {
        self.artifacts.extend_from_slice(paths);
        self.files(paths)
    }

    /// Adds the files that these words name, and the file that stdin comes from.
    pub fn command(self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.named_in(Path::new(""), words).files(["/dev/stdin"])
    }

    fn named_in(mut self, folder: &Path, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        for word in words {
            let paths = named_paths::within(word.as_ref())
                .into_iter()
                .map(|path| folder.join(path));
            self.files.extend(paths);
        }
        self
    }

    /// Refuses an output that is an input, by any spelling or link, and two outputs that are one file.
    pub fn refuse_overwriting(
        &self,
        outputs: impl IntoIterator<Item: AsRef<Path>>,
    ) -> Result<(), Error> {
        let mut taken = HashMap::new();
        for output in outputs {
            let output = output.as_ref();
            if output == Path::new(STDOUT) {
                if taken.insert(Identity::Stdout, output.to_owned()).is_some() {
                    return Err(Error::usage(
                        "two reports would be printed on stdout, where neither could be read; give one a path",
                    ));
                }
                continue;
            }
            let place = destination(output)?;
            let shown = output.display();
            let identity = match fs::metadata(output).or_else(|_| fs::metadata(&place)) {
                Ok(found) if found.is_file() => Identity::Inode(found.dev(), found.ino()),
                Ok(found) if found.is_dir() => {
                    return Err(Error::usage(format!(
                        "{shown} is a folder; name a file to write"
                    )));
                }
                // A device or a pipe loses nothing.
                Ok(_) => continue,
                Err(_) => Identity::Missing(place.clone()),
            };
            if let Some(input) = self.holding(&identity, &place) {
                return Err(Error::usage(format!(
                    "writing {shown} would change {}, which this command reads; choose another path",
                    input.display()
                )));
            }
            if let Some(first) = taken.insert(identity, output.to_owned()) {
                return Err(Error::usage(format!(
                    "{} and {shown} are one file, which would be written twice",
                    first.display()
                )));
            }
        }
        Ok(())
    }

    /// The input that is this file, or that holds it.
    fn holding(&self, output: &Identity, place: &Path) -> Option<&PathBuf> {
        let is_above =
            |folder: &&PathBuf| destination(folder).is_ok_and(|folder| place.starts_with(folder));
        let artifact = self.artifacts.iter().find(is_above);
        let &Identity::Inode(device, inode) = output else {
            return artifact;
        };
        let is_it = |path: &&PathBuf| {
            fs::metadata(path).is_ok_and(|found| (found.dev(), found.ino()) == (device, inode))
        };
        let folder = self
            .folders
            .iter()
            .find(is_above)
            .filter(|_| !is_report(place));
        self.files.iter().find(is_it).or(artifact).or(folder)
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Inode(u64, u64),
    Missing(PathBuf),
    Stdout,
}

/// With `workdir = "."`, the last run's report lies among the inputs, and the next run must replace it.
/// A file that clivet wrote is private to its owner, and is empty or names clivet near its start.
pub fn is_report(path: &Path) -> bool {
    let mut head = Vec::new();
    let read = File::open(path).and_then(|file| file.take(1 << 10).read_to_end(&mut head));
    let names_clivet = memchr::memmem::find(&head, b"clivet").is_some();
    let is_private = fs::metadata(path).is_ok_and(|found| found.mode() & 0o177 == 0);
    let is_redirected = names_clivet && head.starts_with(br#"{"format":"#);
    is_redirected || (is_private && (names_clivet || read.is_ok_and(|length| length == 0)))
}

/// The name itself, or else with the first number that makes it free.
pub fn first_free(name: String, is_free: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{name}-{number}"));
    let mut names = [name.clone()].into_iter().chain(numbered);
    names.find(|name| is_free(name)).unwrap_or_default()
}

/// Where a path will lead, through links, once its missing folders are made.
pub fn destination(path: &Path) -> io::Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut pending = path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let mut place = PathBuf::new();
        for part in pending.components() {
            match part {
                Component::ParentDir => drop(place.pop()),
                _ => place.push(part),
            }
            place = place.canonicalize().unwrap_or(place);
        }
        // Only a link to nothing is still a link here.
        match fs::read_link(&place) {
            Ok(target) => pending = place.with_file_name(target),
            Err(_) => return Ok(place),
        }
    }
    Ok(pending)
}
