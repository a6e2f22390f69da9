//! `clivet.toml`: how to start one program, and what its contract leaves open.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clivet_simulator::Span;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::error::LoadError;
use crate::folder::{Folder, is_builtin};
use crate::load::bound;
use crate::load::suite::refuse_other_formats;
use crate::load::validate::{Schemas, Validator, value_names};
use crate::model::contract::Contract;
use crate::source::{At, Source};
use crate::step::Step;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Target {
    pub format: Option<u32>,
    /// A built-in suite's name, or a folder from this file.
    pub suite: Option<String>,
    /// A word that names a file beside this one becomes absolute.
    pub command: Vec<String>,
    /// The files and folders that a certificate digests. Needed unless `command` is one native binary.
    pub artifacts: Vec<PathBuf>,
    /// A folder that is copied into each case's scratch folder.
    pub workdir: Option<PathBuf>,
    /// Variables of clivet's own environment that the program gets too.
    pub pass_env: Vec<String>,
    /// Variables whose values are kept out of reports, whatever their name and length.
    pub secret_env: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// For steps that give none, in place of the contract's.
    pub timeout: Option<Span>,
    pub bind: BTreeMap<String, At<Value>>,
    pub known: Vec<At<Known>>,
    pub setup: Vec<At<Step>>,
    pub teardown: Vec<At<Step>>,
    #[serde(skip)]
    pub source: Arc<Source>,
}

/// An expected failure. One that no longer fails, fails the run.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Known {
    /// A glob over case ids.
    pub case: String,
    pub clause: Option<String>,
    pub rule: Option<String>,
    /// What was seen, such as `exit 4`. `--write-known` fills it in.
    pub symptom: Option<String>,
    pub reason: String,
}

impl Target {
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        let source = Source::read(path.as_ref())?;
        refuse_other_formats(&source)?;
        let target: Self = source.parse()?;
        let mut variables = (target.pass_env.iter())
            .chain(&target.secret_env)
            .chain(target.env.keys());
        if let Some(name) = variables.find(|name| name.is_empty() || name.contains('=')) {
            let message = format!("`{name}` is not the name of a variable; give a value in `env`");
            return Err(source.error_near(0, name, message));
        }
        Ok(Self {
            source: Arc::new(source),
            ..target
        })
    }

    /// The folder that its paths start from.
    pub fn folder(&self) -> &Path {
        self.source
            .path
            .as_deref()
            .and_then(Path::parent)
            .unwrap_or(Path::new(""))
    }

    /// The suite that it names, as `Suite::load` takes it.
    pub fn suite_path(&self) -> Option<PathBuf> {
        let name = self.suite.as_deref()?;
        Some(if is_builtin(name) {
            name.into()
        } else {
            self.folder().join(name)
        })
    }

    /// Checks it against a contract, and returns the bindings that its set-up and teardown name.
    pub fn check(&self, contract: &Contract) -> Result<BTreeSet<String>, LoadError> {
        let source = &self.source;
        let mut schemas = Schemas {
            folder: Folder::on_disk(self.folder()),
            compiled: HashMap::new(),
        };
        let mut validator = Validator::new(contract, source, &mut schemas, 0);
        for (name, value) in &self.bind {
            if !contract.binding.contains_key(name) {
                let line_start = source.text[..value.offset].rfind('\n').unwrap_or_default();
                return Err(source.error_near(
                    line_start,
                    name,
                    crate::unknown("binding", name, contract.binding.keys()),
                ));
            }
            bound::check(contract, name, value)
                .map_err(|message| source.error_at(value.offset, message))?;
        }
        let values = value_names(&contract.with);
        for (name, value) in &self.env {
            bound::check_placeholders(value, &values)
                .map_err(|message| validator.refuse(name, message))?;
        }
        validator.steps(&self.setup)?;
        validator.teardown(&self.teardown)?;
        let bindings = validator.bindings;
        for known in &self.known {
            let validator = Validator::new(contract, source, &mut schemas, known.offset);
            known
                .clause
                .iter()
                .try_for_each(|clause| validator.clause(clause))?;
        }
        Ok(bindings)
    }
}
