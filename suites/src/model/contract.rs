//! `contract.toml`: the clauses, exit names, modes and bindings that a suite's cases share.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use clivet_simulator::{Script, Span};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::assertion::{Assertion, SchemaRef};
use crate::error::{LoadError, unknown};
use crate::forms::List;
use crate::source::{At, Source};
use crate::step::{Exit, Step, Values};

/// The version of the suite and target formats.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Contract {
    pub format: u32,
    pub name: String,
    /// Changes whenever a verdict could.
    pub revision: u32,
    #[serde(default)]
    pub about: String,
    /// Whose clauses the verdict covers.
    #[serde(default)]
    pub judges: Binds,
    pub clause: BTreeMap<String, At<Clause>>,
    /// Names for exit codes. `success` is 0 unless given here.
    #[serde(default)]
    pub exit: BTreeMap<String, List<u8>>,
    /// For `clivet check --suite`: the clause that a wrong exit breaks, by exit name or `failure`.
    #[serde(default)]
    pub exit_clause: BTreeMap<String, String>,
    #[serde(default)]
    pub mode: BTreeMap<String, Mode>,
    /// What the contract leaves open, for a target to fill in.
    #[serde(default)]
    pub binding: BTreeMap<String, At<Binding>>,
    /// Values for every case and for the target, unless a case or step gives its own.
    #[serde(default)]
    pub with: Values,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// The simulator's script for every case. A case's own keys replace these, and its routes and faults come first.
    pub sim: Option<Script>,
    /// The program may write only in its scratch folders, and connect only to its simulator.
    #[serde(default)]
    pub guard: bool,
    /// Programs get the caller's variables, and start in scratch copies of the caller's folder and HOME.
    #[serde(default)]
    pub mirror: bool,
    /// For steps that give none.
    pub timeout: Option<Span>,
    #[serde(default)]
    pub setup: Vec<At<Step>>,
    #[serde(default)]
    pub teardown: Vec<At<Step>>,
    #[serde(default)]
    pub explore: Explore,
    #[serde(skip)]
    pub source: Arc<Source>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Clause {
    pub level: Level,
    pub text: String,
    #[serde(default)]
    pub binds: Binds,
    /// Why no run can show it.
    pub unobservable: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[default]
    Must,
    Should,
    May,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Binds {
    #[default]
    Cli,
    /// The script or agent that runs the CLI.
    Caller,
    Both,
    /// One release against another, which is for `clivet diff`.
    Releases,
    /// Someone else, such as a server or the project.
    Other,
}

/// Every step in a mode is held to these, whatever else it asserts.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mode {
    /// Another mode, whose assertions come first.
    pub extends: Option<At<String>>,
    pub always: Vec<At<Assertion>>,
    /// When the program exits with `success`.
    pub success: Vec<At<Assertion>>,
    /// When it exits with anything else.
    pub failure: Vec<At<Assertion>>,
    /// JSONPaths of the output whose fields the program itself defines. By default both streams.
    pub fields: Option<Vec<String>>,
}

impl Mode {
    pub fn assertions(&self) -> impl Iterator<Item = &At<Assertion>> {
        self.always.iter().chain(&self.success).chain(&self.failure)
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Binding {
    pub about: String,
    #[serde(rename = "type")]
    pub kind: BindingKind,
    /// The shape of a `value`, or of a `path` that is not a string.
    pub schema: Option<SchemaRef>,
    /// The placeholders that it may use, which each case gives in `with`.
    pub values: Vec<String>,
    pub default: Option<Value>,
    /// The default is not in the contract. If its proof fails, cases are skipped and not inconclusive.
    pub guess: bool,
    /// Further guesses. The first whose proof holds takes the place of a default whose proof does not.
    pub fallbacks: Vec<Value>,
    /// Shown in reports and by `clivet init`.
    pub example: Option<Value>,
    /// For `clivet init`: likely values, each offered when the program's help has all of its words.
    pub candidates: Vec<Value>,
    /// Flags that it may not contain.
    pub forbid: Vec<String>,
    /// Added to the end of every run.
    pub every_run: bool,
    pub proof: Option<Proof>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum BindingKind {
    /// A list of arguments, or a table of `args`, `env`, `stdin` and `ahead`.
    #[default]
    Args,
    /// A JSONPath.
    Path,
    Value,
}

/// Steps that show a binding to work. They run once, before the first case that needs it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Proof {
    pub sim: Option<Script>,
    pub with: Values,
    pub if_bound: Vec<String>,
    /// It only tries the guess. A target's own value is taken on trust, so a mismatch is the program's fault.
    pub guess_only: bool,
    pub step: Vec<At<Step>>,
    /// The other bindings that it names.
    #[serde(skip)]
    pub bindings: BTreeSet<String>,
}

impl Proof {
    /// The other bindings that it cannot do without.
    pub fn required_bindings(&self) -> impl Iterator<Item = &String> {
        let named = self.bindings.iter();
        named.filter(|name| !self.if_bound.contains(name))
    }
}

/// What `clivet explore` cannot tell from the cases.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Explore {
    /// The modes that hold whatever the device does. By default all.
    pub modes: Option<Vec<String>>,
    /// The clause that a crash or a hang breaks. By default the first one of the command's mode.
    pub clause: Option<String>,
    /// Arguments that make the program give up on a silent device soon. While a binding in them is
    /// unbound, the device is never silent.
    pub give_up: Vec<String>,
    /// Values for those arguments.
    pub with: Values,
}

impl Contract {
    /// All clauses, as the file orders them.
    pub fn clauses(&self) -> Vec<(&String, &At<Clause>)> {
        in_file_order(&self.clause)
    }

    pub fn bindings(&self) -> Vec<(&String, &At<Binding>)> {
        in_file_order(&self.binding)
    }

    /// Gives each mode the assertions of those that it extends.
    pub(crate) fn inherit_modes(&mut self) -> Result<(), LoadError> {
        let written = self.mode.clone();
        for mode in self.mode.values_mut() {
            let mut seen = BTreeSet::new();
            while let Some(name) = mode.extends.take() {
                let refuse = |message| self.source.error_at(name.offset, message);
                let base = written.get(&name.value);
                let base = base.ok_or_else(|| refuse(unknown("mode", &name, written.keys())))?;
                if !seen.insert(name.value.clone()) {
                    return Err(refuse(format!("the mode `{}` extends itself", name.value)));
                }
                *mode = Mode {
                    extends: base.extends.clone(),
                    always: [&base.always[..], &mode.always].concat(),
                    success: [&base.success[..], &mode.success].concat(),
                    failure: [&base.failure[..], &mode.failure].concat(),
                    fields: mode.fields.take().or(base.fields.clone()),
                };
            }
        }
        Ok(())
    }

    /// The binding that a placeholder names: itself, or a `value` of which it is a dotted member.
    pub fn binding_of(&self, placeholder: &str) -> Option<(&String, &At<Binding>)> {
        self.binding.get_key_value(placeholder).or_else(|| {
            let (name, _) = placeholder.split_once('.')?;
            let found = self.binding.get_key_value(name);
            found.filter(|(_, binding)| binding.kind == BindingKind::Value)
        })
    }

    /// Whether a clause counts towards this suite's verdict.
    pub fn covers(&self, clause: &Clause) -> bool {
        clause.binds == self.judges || clause.binds == Binds::Both
    }

    /// The exit codes that a number or a name stands for.
    pub fn codes(&self, exit: &Exit) -> Result<Vec<u8>, String> {
        let name = match exit {
            Exit::Code(code) => return Ok(vec![*code]),
            Exit::Name(name) => name.as_str(),
        };
        match self.exit.get(name) {
            Some(codes) => Ok(codes.to_vec()),
            None if name == "success" => Ok(vec![0]),
            None if name == "failure" => Ok((0..=u8::MAX)
                .filter(|&code| !self.is_success(code))
                .collect()),
            None => {
                let named = self
                    .exit
                    .keys()
                    .map(String::as_str)
                    .chain(["success", "failure"]);
                Err(unknown("exit name", name, named.collect::<BTreeSet<_>>()))
            }
        }
    }

    pub fn is_success(&self, code: u8) -> bool {
        self.exit
            .get("success")
            .map_or(code == 0, |codes| codes.contains(&code))
    }
}

fn in_file_order<T>(table: &BTreeMap<String, At<T>>) -> Vec<(&String, &At<T>)> {
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(_, entry)| entry.offset);
    entries
}
