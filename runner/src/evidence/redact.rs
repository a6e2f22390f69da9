//! Keeps the user's secrets out of reports. Judges see everything first; evidence is shortened last.

mod command;
mod given;
mod mask;
mod traffic;

use std::ffi::OsString;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use clivet_simulator::Entry;
use clivet_suites::Target;

use crate::options::Options;
use mask::{Mask, Secret};
use traffic::Traffic;

#[derive(Clone, Default)]
pub struct Secrets {
    known: Vec<Secret>,
    traffic: Vec<Traffic>,
    /// Built on first use, as a passing run shows no evidence.
    mask: Arc<OnceLock<Mask>>,
}

impl Secrets {
    pub fn of(target: &Target, options: &Options, command: &[OsString]) -> Self {
        Self {
            known: given::secrets(target, options, command),
            ..Self::default()
        }
    }

    /// Those that one text names, such as a line of a target that an error quotes.
    pub fn named_in(text: &str) -> Self {
        Self {
            known: command::in_text(text),
            ..Self::default()
        }
    }

    pub fn add(&mut self, text: &str) {
        self.known.push(Secret::Anywhere(text.into()));
        self.mask = Arc::default();
    }

    pub fn add_all(&mut self, texts: &[String]) {
        texts.iter().for_each(|text| self.add(text));
    }

    /// Adds the credentials in the files that `words` name, such as a program's settings.
    pub fn add_from_files(&mut self, words: &[OsString]) {
        self.known.extend(given::in_files(words));
        self.mask = Arc::default();
    }

    /// Adds the credentials that went through the simulator, in either direction.
    pub fn add_sent(&mut self, journal: &[Entry]) {
        let before = self.traffic.len();
        self.traffic.extend(journal.iter().filter_map(Traffic::of));
        if self.traffic.len() > before {
            self.mask = Arc::default();
        }
    }

    /// The values that are known to be credentials, for a recording to replace.
    pub fn credentials(&self) -> Vec<String> {
        let sure = self
            .known
            .iter()
            .filter(|it| !matches!(it, Secret::Possible(_)));
        sure.map(|it| it.text().to_owned()).collect()
    }

    pub fn hide(&self, text: &str) -> String {
        self.window(text.as_bytes(), 0..text.len())
    }

    /// Part of `bytes` as text. A secret that only reaches into it is masked too.
    pub fn window(&self, bytes: &[u8], window: Range<usize>) -> String {
        let mask = self.mask.get_or_init(|| {
            let given = self.known.iter().cloned();
            Mask::new(given.chain(traffic::secrets(&self.traffic)))
        });
        mask.window(bytes, window)
    }
}
