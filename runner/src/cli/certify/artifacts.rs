//! The files that a certificate is about, which must be the ones that ran.

use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use clivet_reports::certificate::Artifact;

use super::opened::Watch;
use crate::cli::inputs::paths_in;
use crate::cli::pick::is_same_place;
use crate::cli::{Error, Exit};
use crate::plan::Plan;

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

pub struct Artifacts(Vec<Candidate>);

struct Candidate {
    path: PathBuf,
    digest: Artifact,
    /// Unless the command starts it, the run has to show that it is used.
    watch: Option<Watch>,
}

impl Artifacts {
    /// Refuses a command that starts a file outside the artifacts.
    pub fn before_run(plan: &Plan, paths: Vec<PathBuf>) -> Result<Self, Error> {
        let mut all = Vec::new();
        for path in paths {
            let digest = Artifact::of(&path)?;
            all.push(Candidate {
                path,
                digest,
                watch: None,
            });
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
        let is_started =
            |artifact: &Candidate| started.as_deref().is_some_and(|file| artifact.covers(file));
        let unproven: Vec<_> = all
            .iter_mut()
            .filter(|artifact| !is_started(artifact))
            .collect();
        for artifact in unproven {
            match Watch::start(&artifact.path) {
                Ok(watch) => artifact.watch = Some(watch),
                // The file that is started may well load this one, and nothing here can tell.
                Err(_) if started.is_some() => {}
                Err(error) => {
                    return Err(Error::usage(format!(
                        "the command names no file of {}, and clivet cannot watch whether it is used: {error}",
                        artifact.path.display()
                    )));
                }
            }
        }
        Ok(Self(all))
    }

    pub fn digests(&self) -> Vec<Artifact> {
        self.0
            .iter()
            .map(|artifact| artifact.digest.clone())
            .collect()
    }

    /// Why the run says nothing of one of them.
    pub fn objection_after_run(&self) -> Result<Option<String>, Error> {
        let is_unused = |artifact: &&Candidate| {
            artifact
                .watch
                .as_ref()
                .is_some_and(|watch| !watch.saw_a_file_opened())
        };
        if let Some(Candidate { path, .. }) = self.0.iter().find(is_unused) {
            return Ok(Some(format!(
                "the program never opened {}, so it is no part of what was tested",
                path.display()
            )));
        }
        for Candidate { path, digest, .. } in &self.0 {
            if !digest.is_same(&Artifact::of(path)?) {
                return Ok(Some(format!("{} changed during the run", path.display())));
            }
        }
        Ok(None)
    }
}

impl Candidate {
    /// Whether the file's content is part of this artifact's digest.
    fn covers(&self, file: &Path) -> bool {
        let Ok(own) = self.path.canonicalize() else {
            return false;
        };
        let is_inside = |path: &Path| {
            Path::new(".")
                .join(path)
                .canonicalize()
                .is_ok_and(|path| path.starts_with(&own))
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
        .flat_map(|word| paths_in(word))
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
