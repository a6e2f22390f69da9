//! Loads a suite: `contract.toml` and `cases/*.toml`, checked as a whole before anything runs.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::checks::{Check, Kind};
use crate::error::{LoadError, unknown};
use crate::folder::{Folder, builtin_names, is_builtin};
use crate::load::bound;
use crate::load::hygiene;
use crate::load::script_files::ScriptFiles;
use crate::load::validate::{Schemas, Validator};
use crate::matrix;
use crate::model::case::{Case, CaseFile, Printed};
use crate::model::contract::{Contract, FORMAT};
use crate::source::{At, Source};
use crate::step::{Exit, Step};

#[derive(Clone, Debug, Default)]
pub struct Suite {
    pub contract: Contract,
    pub cases: Vec<Case>,
    /// SHA-256 of its files, in hex.
    pub digest: String,
    pub builtin: bool,
    /// The name or folder by which `--suite` finds it.
    pub origin: String,
    /// The files on disk that it was read from, with its schemas and what its scripts name.
    pub files: Vec<PathBuf>,
}

impl Suite {
    /// A built-in suite by its name, or a folder. Write `./NAME` for a folder with a built-in's name.
    pub fn load(name: impl AsRef<Path>) -> Result<Self, LoadError> {
        let path = name.as_ref();
        let origin = path.display().to_string();
        let folder = if is_builtin(&origin) {
            Folder::builtin(&origin)
        } else if path.is_dir() {
            Folder::on_disk(path)
        } else {
            let message = unknown("suite", &origin, builtin_names());
            return Err(LoadError::new(
                origin,
                format!("{message} (it is no folder either)"),
            ));
        };
        let contract = folder.read("contract.toml")?;
        let files = folder
            .case_files()?
            .iter()
            .map(|name| folder.read(name))
            .collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            origin,
            ..Self::assemble(contract, &files, folder)?
        })
    }

    /// The cases of one more file, checked against this suite's contract.
    pub fn cases_in(&self, file: Source) -> Result<Vec<Case>, LoadError> {
        let folder = if self.builtin {
            Folder::builtin(&self.origin)
        } else {
            Folder::on_disk(Path::new(&self.origin))
        };
        Ok(Self::assemble(self.contract.source.clone(), &[file.into()], folder)?.cases)
    }

    /// A suite that is in no folder. Schema files are looked for in the working folder.
    pub fn from_text(contract: &str, cases: &str) -> Result<Self, LoadError> {
        let folder = Folder::on_disk(Path::new(""));
        let [contract, cases] = [("contract.toml", contract), ("cases.toml", cases)]
            .map(|(name, text)| folder.record(name, Source::new(name, text)));
        Self::assemble(contract, &[cases], folder)
    }

    /// One of the small suites behind clivet's own commands.
    pub(crate) fn generated(contract: &str, cases: &str) -> Self {
        Self {
            origin: String::new(),
            builtin: true,
            ..Self::from_text(contract, cases).expect("a test loads this suite")
        }
    }

    fn assemble(
        contract: Arc<Source>,
        files: &[Arc<Source>],
        folder: Folder,
    ) -> Result<Self, LoadError> {
        refuse_other_formats(&contract)?;
        let mut contract = Contract {
            source: contract.clone(),
            ..contract.parse()?
        };
        contract.inherit_modes()?;
        let mut schemas = Schemas {
            folder,
            compiled: HashMap::new(),
        };
        let shared_bindings = check_contract(&mut contract, &mut schemas)?;
        let mut script_files = ScriptFiles::default();
        script_files.of_contract(&mut contract)?;
        let mut cases = Vec::new();
        let mut first_places: HashMap<String, (&Source, usize)> = HashMap::new();
        for source in files {
            for mut case in matrix::parse::<CaseFile>(source)?.case {
                if let Some((other, offset)) =
                    first_places.insert(case.id.clone(), (source, case.offset))
                {
                    let message = format!(
                        "the case id `{}` is already used at {}",
                        case.id,
                        other.locate(offset)
                    );
                    return Err(source.error_near(case.offset, "id", message));
                }
                case.source = source.clone();
                case.value.offset = case.offset;
                let Case {
                    setup,
                    step,
                    teardown,
                    if_bound,
                    ..
                } = &mut case.value;
                let steps = setup.iter().chain(&*step).chain(&*teardown);
                if_bound.extend(optional_in(steps, &contract));
                case.bindings = check_case(&case, &contract, &mut schemas)?;
                let spared = optional_around(&case.bindings, &contract);
                case.if_bound.extend(spared);
                case.bindings.extend(shared_bindings.iter().cloned());
                script_files.of_case(&mut case)?;
                let more = match case.hygiene {
                    Some(Printed::Json) => Some(Self::load("hygiene")?),
                    Some(Printed::Text) => Some(Self::hygiene_for_text()),
                    None => None,
                };
                let more = more.map(|suite| {
                    hygiene::applied_to(&case, (suite.contract, suite.cases), &mut contract)
                });
                cases.push(case.value);
                cases.extend(more.into_iter().flatten());
            }
        }
        let script_files = script_files.record_in(&schemas.folder);
        let (digest, builtin) = (schemas.folder.digest(), schemas.folder.is_builtin());
        Ok(Self {
            origin: contract.name.clone(),
            contract,
            cases,
            digest,
            builtin,
            files: [schemas.folder.paths(), script_files].concat(),
        })
    }
}

/// Runs before the strict parse, which would only complain about a later format's new keys.
pub(crate) fn refuse_other_formats(source: &Source) -> Result<(), LoadError> {
    let tree = source.tree()?;
    match tree.get_ref().get("format") {
        Some(format)
            if format
                .get_ref()
                .as_integer()
                .is_some_and(|n| n.as_str() != FORMAT.to_string()) =>
        {
            Err(source.error_at(
                format.span().start,
                format!("this release of clivet reads format {FORMAT} only"),
            ))
        }
        _ => Ok(()),
    }
}

/// Returns the bindings that every case needs.
fn check_contract(
    contract: &mut Contract,
    schemas: &mut Schemas,
) -> Result<BTreeSet<String>, LoadError> {
    let source = contract.source.clone();
    let mut validator = Validator::new(contract, &source, schemas, 0);
    validator.with(&contract.with)?;
    validator.script(contract.sim.as_ref())?;
    contract
        .env
        .values()
        .try_for_each(|value| validator.text(value))?;
    validator.steps(&contract.setup)?;
    validator.teardown(&contract.teardown)?;
    let mut shared = std::mem::take(&mut validator.bindings);
    shared.extend(
        contract
            .binding
            .iter()
            .filter(|(_, binding)| binding.every_run)
            .map(|(name, _)| name.clone()),
    );
    validator.explore(&contract.explore)?;
    for (exit, clause) in &contract.exit_clause {
        contract
            .codes(&Exit::Name(exit.clone()))
            .map_err(|message| validator.refuse(exit, message))?;
        validator.clause(clause)?;
    }
    for mode in contract.mode.values() {
        for assertion in mode.assertions() {
            validator.assertion(assertion)?;
            if assertion.clause.is_none() {
                return Err(source.error_at(
                    assertion.offset,
                    "an assertion of a mode names its `clause`",
                ));
            }
        }
        mode.fields
            .iter()
            .flatten()
            .try_for_each(|path| validator.selection(std::slice::from_ref(path)))?;
    }
    for name in contract.binding.keys().cloned().collect::<Vec<_>>() {
        let needed = check_binding(&name, contract, schemas)?;
        let spared = optional_around(&needed, contract);
        if let Some(proof) = contract
            .binding
            .get_mut(&name)
            .and_then(|binding| binding.proof.as_mut())
        {
            let optional = proof.step.iter().filter_map(|step| step.if_bound.clone());
            proof.if_bound.extend(optional.chain(spared));
            proof.bindings = needed
                .union(&shared)
                .filter(|other| **other != name)
                .cloned()
                .collect();
        }
    }
    Ok(shared)
}

/// The bindings without which one of `steps` is left out.
fn optional_in<'c>(
    steps: impl Iterator<Item = &'c At<Step>>,
    contract: &'c Contract,
) -> impl Iterator<Item = String> {
    steps.filter_map(|step| Some(contract.binding_of(step.if_bound.as_ref()?)?.0.clone()))
}

/// The optional bindings of the contract's set-up and teardown, but for those `named` by the steps between.
fn optional_around(named: &BTreeSet<String>, contract: &Contract) -> Vec<String> {
    let around = optional_in(contract.setup.iter().chain(&contract.teardown), contract);
    around.filter(|name| !named.contains(name)).collect()
}

/// Returns the bindings that its proof names.
fn check_binding(
    name: &str,
    contract: &Contract,
    schemas: &mut Schemas,
) -> Result<BTreeSet<String>, LoadError> {
    let binding = &contract.binding[name];
    let mut validator = Validator::new(contract, &contract.source, schemas, binding.offset);
    let is_binding = |value: &&String| contract.binding_of(value).is_some();
    if let Some(value) = binding.values.iter().find(is_binding) {
        let message = format!("`{value}` is a binding, and one binding cannot use another");
        return Err(validator.refuse("values", message));
    }
    binding
        .schema
        .iter()
        .try_for_each(|schema| validator.schema(schema))?;
    for value in binding
        .default
        .iter()
        .chain(&binding.fallbacks)
        .chain(&binding.example)
        .chain(&binding.candidates)
    {
        bound::check(contract, name, value).map_err(|message| validator.refuse(name, message))?;
    }
    let is_proven_guess = binding.guess && binding.default.is_some() && binding.proof.is_some();
    if !binding.fallbacks.is_empty() && !is_proven_guess {
        let message = "`fallbacks` need a `default`, `guess = true` and a `proof`";
        return Err(validator.refuse("fallbacks", message));
    }
    if let Some(proof) = &binding.proof {
        proof
            .if_bound
            .iter()
            .try_for_each(|other| validator.binding(other))?;
        validator.with(&proof.with)?;
        validator.script(proof.sim.as_ref())?;
        validator.steps(&proof.step)?;
    }
    Ok(validator.bindings)
}

/// Returns the bindings that it names.
fn check_case(
    case: &At<Case>,
    contract: &Contract,
    schemas: &mut Schemas,
) -> Result<BTreeSet<String>, LoadError> {
    let mut validator = Validator::new(contract, &case.source, schemas, case.offset);
    if case.id.is_empty()
        || case
            .id
            .contains(|c: char| c.is_control() || "*?".contains(c))
    {
        return Err(validator.refuse(
            "id",
            "a case id is not empty, and has no `*`, `?` or control character",
        ));
    }
    if case.step.is_empty() {
        return Err(validator.refuse(
            "id",
            format!("the case `{}` has no `[[case.step]]`", case.id),
        ));
    }
    let unjudged = case.setup.iter().chain(&case.teardown);
    let mut misplaced = case
        .step
        .iter()
        .flat_map(repeating_checks)
        .skip(1)
        .chain(unjudged.flat_map(repeating_checks));
    if let Some(key) = misplaced.next() {
        let message =
            format!("`{key}` repeats the whole case, so it goes on one `[[case.step]]` of a case");
        return Err(validator.refuse(key, message));
    }
    validator.clause(&case.clause)?;
    case.needs
        .iter()
        .chain(&case.if_bound)
        .try_for_each(|name| validator.binding(name))?;
    validator.with(&case.with)?;
    validator.script(case.sim.as_ref())?;
    validator.steps(&case.setup)?;
    validator.steps(&case.step)?;
    validator.teardown(&case.teardown)?;
    if !case.step.iter().any(|step| step.checks_something()) {
        let message = format!(
            "the case `{}` checks nothing: give a step a `mode`, an `exit` or an `expect`",
            case.id
        );
        return Err(case.source.error_near(case.offset, "id", message));
    }
    Ok(validator.bindings)
}

fn repeating_checks(step: &At<Step>) -> impl Iterator<Item = &'static str> {
    step.checks
        .iter()
        .filter(|check| check.kind() == Kind::Repeats)
        .map(Check::key)
}
