//! The files that a certificate is about, which must be the ones that ran.

use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use clivet_reports::Report;
use clivet_reports::certificate::Artifact;

use super::opened::Watch;
use crate::cli::execute::execute;
use crate::cli::{Error, Exit};
use crate::plan::Plan;
use crate::process::named_paths;
use crate::process::scratch::Workdir;
use crate::project::is_same_place;

/// The digest of an interpreter or a wrapper script would say nothing of the code that was judged.
pub fn chosen(plan: &Plan, given: Vec<PathBuf>) -> Result<Vec<PathBuf>, Error> {
    if !given.is_empty() {
        return Ok(given);
    }
    if !plan.target.artifacts.is_empty() {
        return Ok(plan.artifacts());
    }
    let Some(executable) = plan.executable.as_deref() else {
        let program = plan.command[0].display();
        return Err(Error::new(
            Exit::UNJUDGED,
            format!("cannot start `{program}`: there is no such program"),
        ));
    };
    let is_clivet = std::env::current_exe().is_ok_and(|own| is_same_place(&own, executable));
    if is_clivet || (plan.command.len() == 1 && is_native(executable)) {
        return Ok(vec![executable.to_owned()]);
    }
    Err(Error::usage(
        "the command is not one native binary, so name the files and folders that make up the program: \
         `artifacts = [\"dist\"]` in the target, or --artifact PATH",
    ))
}

pub struct Artifacts(Vec<(Candidate, Proof)>);

struct Candidate {
    /// As it was given.
    path: PathBuf,
    real: PathBuf,
    digest: Artifact,
}

/// What shows that an artifact is a part of the program.
enum Proof {
    /// The command starts it. Or it starts another, and this system cannot watch what that loads.
    Command,
    /// The program opens it.
    Watch(Watch),
    /// It is copied with the workdir, which opens it in any case. So the suite runs again without it.
    Absence,
}

impl Artifacts {
    /// Refuses a command that starts a file outside the artifacts.
    pub fn before_run(plan: &Plan, paths: Vec<PathBuf>) -> Result<Self, Error> {
        let mut all = Vec::new();
        for path in paths {
            let (digest, real) = (Artifact::of(&path)?, path.canonicalize()?);
            all.push(Candidate { path, real, digest });
        }
        let is_covered = |file: &Path| all.iter().any(|artifact| artifact.covers(file));
        let started = started_file(plan, is_covered);
        if let Some(file) = started.as_deref().filter(|file| !is_covered(file)) {
            return Err(Error::usage(format!(
                "the command runs {}, which is not among the artifacts; certify the files that it runs",
                file.display()
            )));
        }
        // The report needs this, and reading the artifacts for it must not pass for the program's doing.
        plan.digest();
        let copied = plan.workdir.as_ref().map(Workdir::root);
        let proven = all.into_iter().map(|artifact| {
            let proof = artifact.proof(started.as_deref(), copied)?;
            Ok((artifact, proof))
        });
        proven.collect::<Result<_, _>>().map(Self)
    }

    pub fn digests(&self) -> Vec<Artifact> {
        self.0
            .iter()
            .map(|(artifact, _)| artifact.digest.clone())
            .collect()
    }

    /// Why the run says nothing of one of them.
    pub fn objection(&self, mut plan: Plan, report: &Report) -> Result<Option<String>, Error> {
        for (Candidate { path, real, .. }, proof) in &self.0 {
            let shown = path.display();
            let unused = match proof {
                Proof::Watch(watch) if !watch.saw_a_file_opened() => {
                    format!("the program never opened {shown}")
                }
                Proof::Absence if !is_missed(real, &mut plan, report)? => {
                    format!("the program passes without {shown} too")
                }
                _ => continue,
            };
            return Ok(Some(format!(
                "{unused}, so that is no part of what was tested"
            )));
        }
        for (Candidate { path, digest, .. }, _) in &self.0 {
            if !digest.is_same(&Artifact::of(path)?) {
                return Ok(Some(format!("{} changed during the run", path.display())));
            }
        }
        Ok(None)
    }
}

/// Whether the program fares otherwise, or turns to the original, when its workdir lacks an artifact.
fn is_missed(artifact: &Path, plan: &mut Plan, whole: &Report) -> Result<bool, Error> {
    let lacking = |workdir: &Workdir| Workdir::list_except(workdir.root(), Some(artifact));
    plan.workdir = plan.workdir.as_ref().map(lacking).transpose()?;
    let watch = Watch::start(artifact);
    let report = execute(plan)?;
    if report.scope.interrupted {
        return Err(Error::new(
            Exit::UNJUDGED,
            "no certificate was written: clivet was interrupted",
        ));
    }
    let statuses = |report: &Report| Vec::from_iter(report.cases.iter().map(|case| case.status));
    Ok(statuses(&report) != statuses(whole) || watch.is_ok_and(|watch| watch.saw_a_file_opened()))
}

impl Candidate {
    fn proof(&self, started: Option<&Path>, workdir: Option<&Path>) -> Result<Proof, Error> {
        if started.is_some_and(|file| self.covers(file)) {
            return Ok(Proof::Command);
        }
        if workdir.is_some_and(|workdir| self.real.starts_with(workdir) && self.real != workdir) {
            return Ok(Proof::Absence);
        }
        match Watch::start(&self.path) {
            Ok(watch) => Ok(Proof::Watch(watch)),
            Err(_) if started.is_some() => Ok(Proof::Command),
            Err(error) => Err(Error::usage(format!(
                "the command names no file of {}, and clivet cannot watch whether it is used: {error}",
                self.path.display()
            ))),
        }
    }

    /// Whether the file's content is part of this artifact's digest.
    fn covers(&self, file: &Path) -> bool {
        let own = &self.real;
        let is_inside = |path: &Path| {
            Path::new(".")
                .join(path)
                .canonicalize()
                .is_ok_and(|path| path.starts_with(own))
        };
        // A link to a file is digested as that file, so the link's own place counts too.
        is_inside(file)
            || (file.is_file() && file.parent().is_some_and(is_inside))
            || (own.is_file() && Artifact::of(file).is_ok_and(|other| other.is_same(&self.digest)))
    }
}

/// The first file that the command names, passing over options, interpreters and what is found on PATH.
fn started_file(plan: &Plan, is_covered: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    let (program, arguments) = plan.command.split_first()?;
    let is_a_path = program.as_bytes().contains(&b'/');
    let executable = plan
        .executable
        .clone()
        .filter(|file| is_a_path || is_covered(file));
    let words = arguments
        .iter()
        .filter(|word| !word.as_bytes().starts_with(b"-"));
    let named = words
        .flat_map(|word| {
            let mut paths = named_paths::within(word);
            // They are pieces of the word, so this is the order in which they were written.
            paths.sort_by_key(|path| path.as_os_str().as_bytes().as_ptr());
            paths
        })
        .filter_map(|path| match &plan.workdir {
            Some(workdir) => Some(workdir.root().join(path)),
            None => path.is_absolute().then(|| path.to_owned()),
        });
    let mut files = executable.into_iter().chain(named);
    files.find(|file| file.is_file() && (is_covered(file) || !is_native(file)))
}

fn is_native(executable: &Path) -> bool {
    const ELF_AND_MACH_O: [&[u8; 4]; 3] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];
    let mut magic = [0; 4];
    File::open(executable)
        .and_then(|mut file| file.read_exact(&mut magic))
        .is_ok()
        && ELF_AND_MACH_O.contains(&&magic)
}
