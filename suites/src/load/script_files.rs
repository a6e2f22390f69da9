//! The files that a suite's scripts name: recordings, and the bodies of routes and faults.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use clivet_simulator::{Recording, Script};
use sha2::{Digest, Sha256};

use crate::error::LoadError;
use crate::folder::Folder;
use crate::model::case::Case;
use crate::model::contract::Contract;
use crate::model::step::Step;
use crate::placeholder;
use crate::source::{At, Source};

/// Reads each file once, however many cases name it.
#[derive(Default)]
pub struct ScriptFiles {
    digests: HashMap<PathBuf, String>,
    recordings: HashMap<PathBuf, Arc<Recording>>,
}

impl ScriptFiles {
    pub fn of_contract(&mut self, contract: &mut Contract) -> Result<(), LoadError> {
        let proofs = contract
            .binding
            .values_mut()
            .flat_map(|binding| &mut binding.value.proof);
        let of_proofs =
            proofs.flat_map(|proof| proof.sim.iter_mut().chain(scripts_of(&mut proof.step)));
        let of_steps = scripts_of(&mut contract.setup).chain(scripts_of(&mut contract.teardown));
        let mut scripts = contract.sim.iter_mut().chain(of_steps).chain(of_proofs);
        scripts.try_for_each(|script| self.resolve(script, &contract.source, 0))
    }

    pub fn of_case(&mut self, case: &mut Case) -> Result<(), LoadError> {
        let of_steps = [&mut case.setup, &mut case.step, &mut case.teardown]
            .into_iter()
            .flat_map(|steps| scripts_of(steps));
        let mut scripts = case.sim.iter_mut().chain(of_steps);
        scripts.try_for_each(|script| self.resolve(script, &case.source, case.offset))
    }

    /// Makes the files part of the suite's digest, and gives their paths.
    pub fn record_in(self, folder: &Folder) -> Vec<PathBuf> {
        let record = |(path, digest): (PathBuf, String)| {
            folder.record(&digest, Source::default());
            path
        };
        self.digests.into_iter().map(record).collect()
    }

    /// Makes the paths start from the folder of `source`. A path with a placeholder is read only when its case runs.
    fn resolve(
        &mut self,
        script: &mut Script,
        source: &Source,
        offset: usize,
    ) -> Result<(), LoadError> {
        let has_placeholder =
            |path: &Path| placeholder::names(&path.to_string_lossy()).next().is_some();
        let replay = script.replay.clone();
        for written in script.files_mut() {
            let text = written.to_string_lossy().into_owned();
            let refuse = |why: String| source.error_near(offset, &text, why);
            let unreadable = |error: io::Error| refuse(format!("`{text}` cannot be read: {error}"));
            let folder = path::absolute(&source.name)
                .map_err(unreadable)?
                .with_file_name("");
            if !has_placeholder(written) {
                self.digest(folder.join(&written)).map_err(unreadable)?;
            }
            if !text.starts_with('{') {
                *written = Path::new(&placeholder::escape(&folder.to_string_lossy(), |_| true))
                    .join(&written);
            }
        }
        if let Some(written) = replay.filter(|path| !has_placeholder(path)) {
            let path = Path::new(&source.name).with_file_name("").join(&written);
            if !self.recordings.contains_key(&path) {
                let loaded = Recording::load(&path)
                    .map_err(|error| source.error_near(offset, &written.to_string_lossy(), error));
                self.recordings.insert(path.clone(), loaded?);
            }
            script.recording = self.recordings.get(&path).cloned();
        }
        Ok(())
    }

    fn digest(&mut self, path: PathBuf) -> io::Result<()> {
        if let Entry::Vacant(entry) = self.digests.entry(path) {
            let path = entry.key();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let digest = format!("{name} {}", hex::encode(Sha256::digest(fs::read(path)?)));
            entry.insert(digest);
        }
        Ok(())
    }
}

fn scripts_of(steps: &mut [At<Step>]) -> impl Iterator<Item = &mut Script> {
    steps.iter_mut().flat_map(|step| &mut step.value.sim)
}
