//! The flags that say where the simulator's answers come from.

use std::path::{self, PathBuf};

use clivet_simulator::{Recording, Script};
use clivet_suites::placeholder;

use super::Error;
use crate::options::Options;

#[derive(clap::Args, Clone, Default)]
#[group(skip)]
pub struct Answers {
    /// Answer requests from this HAR recording
    #[arg(long, value_name = "FILE", conflicts_with = "upstream")]
    pub replay: Option<PathBuf>,
    /// Answer requests with the routes and faults of this script
    #[arg(long, value_name = "FILE")]
    pub script: Option<PathBuf>,
    /// Relay requests to this server: HOST:PORT, http://HOST, https://HOST, unix:PATH or tcp://HOST:PORT
    #[arg(long, value_name = "ADDR")]
    pub upstream: Option<String>,
}

impl Answers {
    pub fn is_given(&self) -> bool {
        self.replay.is_some() || self.script.is_some() || self.upstream.is_some()
    }

    /// The script that these flags make, with its recording loaded. A flag replaces the script's own source of answers.
    ///
    /// Unless the script says otherwise, the simulator intercepts when it has a recording, or when
    /// nothing tells the program where it is. Such a program would call its real server.
    pub fn load(&self, is_aimed: bool) -> Result<Option<Script>, Error> {
        if !self.is_given() {
            return Ok(None);
        }
        let mut script = match &self.script {
            Some(file) => {
                let folder = path::absolute(file)?.with_file_name("");
                clivet_suites::load_script(file)?.relative_to(&folder)
            }
            None => Script::default(),
        };
        if self.replay.is_some() || self.upstream.is_some() {
            script.replay.clone_from(&self.replay);
            script.upstream.clone_from(&self.upstream);
        }
        if let Some(file) = &mut script.replay {
            script.recording = Some(Recording::load(file).map_err(Error::usage)?);
            *file = path::absolute(&*file)?;
        }
        if script.recording.is_some() || !is_aimed {
            script.intercept.get_or_insert(true);
        }
        Ok(Some(script))
    }

    /// `options` with these answers, if any are given.
    pub fn added_to(&self, options: Options, is_aimed: bool) -> Result<Options, Error> {
        Ok(Options {
            sim: self.load(is_aimed)?.or(options.sim),
            script_file: self.script.clone(),
            ..options
        })
    }

    /// These flags again, for a command line that repeats the run.
    pub fn words(&self) -> Vec<String> {
        let shown = |path: &Option<PathBuf>| Some(path.as_ref()?.display().to_string());
        let flags = [
            ("replay", shown(&self.replay)),
            ("script", shown(&self.script)),
            ("upstream", self.upstream.clone()),
        ];
        let given = flags
            .into_iter()
            .filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)));
        given.collect()
    }
}

/// Whether any of these texts tells a program where the simulator is, as `{sim.url}` does.
pub fn is_aimed(texts: impl IntoIterator<Item: AsRef<std::ffi::OsStr>>) -> bool {
    texts.into_iter().any(|text| {
        let text = text.as_ref().to_string_lossy();
        placeholder::names(&text).any(placeholder::is_of_simulator)
    })
}
