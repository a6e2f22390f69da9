//! The commands that `clivet explore` takes from a suite's cases, and the case files that it writes.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use clivet_simulator::{Fault, Script, Span};
use toml::{Table, Value};

use crate::error::LoadError;
use crate::matrix;
use crate::model::case::{Case, CaseFile};
use crate::model::contract::Contract;
use crate::placeholder;
use crate::source::{At, Source};
use crate::step::{Reader, Step};

/// What a command needs of its case and of its step. The rest judges, or is the case's own stimulus.
const CASE_KEYS: [&str; 5] = ["needs", "if-bound", "with", "setup", "teardown"];
const STEP_KEYS: [&str; 7] = ["run", "mode", "with", "env", "cwd", "files", "stdin"];

/// One run of the program in a mode, as a case with its answers, but no assertions and no faults.
#[derive(Clone, Debug)]
pub struct Command {
    /// The id of the case that it comes from.
    pub origin: String,
    pub mode: String,
    case: Table,
    step: Table,
    /// The case's script. Of its faults only those are left that stand in for answers.
    answers: Script,
}

impl Command {
    /// The different commands of these cases that should succeed. Modes take turns, simplest first.
    pub fn all_of<'c>(
        cases: impl IntoIterator<Item = &'c Case>,
        contract: &Contract,
        gives_up: bool,
    ) -> Result<Vec<Self>, LoadError> {
        let (mut files, mut commands) = (HashMap::new(), Vec::new());
        let is_explored = |mode| {
            contract
                .explore
                .modes
                .as_ref()
                .is_none_or(|modes| modes.contains(mode))
        };
        for case in cases {
            if !files.contains_key(&case.source.name) {
                files.insert(&case.source.name, tables_by_id(&case.source)?);
            }
            // A case that `hygiene` added is written under another id, and has no mode.
            let Some(written) = files[&case.source.name].get(&case.id) else {
                continue;
            };
            let independent = case.step.iter().scan(true, |alone, step| {
                let was_alone = *alone && step.sim.is_none();
                *alone = was_alone && step.capture.is_empty() && !step.background;
                was_alone.then_some(step)
            });
            // A sweep fills in the command of its step.
            let has_command = |(_, step): &(usize, &At<Step>)| {
                step.checks
                    .iter()
                    .all(|check| check.step_placeholders().is_empty())
            };
            for (index, step) in independent.enumerate().filter(has_command) {
                if let Some(mode) = step
                    .mode
                    .as_ref()
                    .filter(|mode| is_explored(mode) && is_plain_success(step, contract))
                {
                    commands.push(Self::new(case, written, index, mode, contract, gives_up));
                }
            }
        }
        commands.sort_by_cached_key(|command| command.text().len());
        let mut seen = HashSet::new();
        commands.retain(|command| seen.insert(command.text()));
        let mut turns = HashMap::<String, usize>::new();
        commands.sort_by_cached_key(|command| {
            *turns
                .entry(command.mode.clone())
                .and_modify(|turn| *turn += 1)
                .or_default()
        });
        Ok(commands)
    }

    fn new(
        loaded: &Case,
        written: &Value,
        index: usize,
        mode: &str,
        contract: &Contract,
        gives_up: bool,
    ) -> Self {
        let kept = |table: &Value, keys: &[&str]| -> Table {
            let member = |key: &&str| Some((key.to_string(), table.get(key)?.clone()));
            keys.iter().filter_map(member).collect()
        };
        let (mut case, mut step) = (
            kept(written, &CASE_KEYS),
            kept(&written["step"][index], &STEP_KEYS),
        );
        let of_mode = contract.mode[mode]
            .assertions()
            .find_map(|assertion| assertion.clause.clone());
        let clause = contract.explore.clause.clone().or(of_mode);
        case.insert(
            "clause".into(),
            clause.map_or(written["clause"].clone(), Value::from),
        );
        if gives_up && !contract.explore.give_up.is_empty() {
            let words: Vec<Value> = contract
                .explore
                .give_up
                .iter()
                .map(|word| word.as_str().into())
                .collect();
            if let Value::Array(run) = step.entry("run").or_insert(Value::Array(Vec::new()))
                && !run.windows(words.len()).any(|part| part == words)
            {
                run.extend(words);
            }
            table_at(&mut step, "with")
                .extend(Table::try_from(&contract.explore.with).unwrap_or_default());
        }
        Self {
            origin: written["id"].as_str().unwrap_or_default().to_owned(),
            mode: mode.to_owned(),
            case,
            step,
            answers: answers_of(loaded),
        }
    }

    /// The same for a case file in `folder`, a canonical path: its recording and body files are named from there.
    pub fn seen_from(mut self, folder: &Path) -> Self {
        for file in self.answers.files_mut() {
            if let Some(relative) = relative_path(folder, file) {
                *file = relative;
            }
        }
        self
    }

    fn text(&self) -> String {
        format!("{}{}{}", self.case, self.step, table_of(&self.answers))
    }

    /// The script of the case, and the change before its step, with which the command meets `trouble`.
    /// With `after_setup` that starts only with the step, so that set-up steps run undisturbed.
    pub fn scripts(&self, mut trouble: Script, after_setup: bool) -> (Script, Option<Script>) {
        // A rule counts only the events that those before it let pass, so a retry gets the answer that was due.
        trouble.fault.extend_from_slice(&self.answers.fault);
        trouble.emit.extend_from_slice(&self.answers.emit);
        let mut script = self.answers.clone();
        if after_setup {
            return (script, Some(trouble));
        }
        script.merge(trouble);
        (script, None)
    }

    /// The text of a case file with those scripts. Its result is compared with that of a healthy run.
    pub fn case_file(
        &self,
        id: &str,
        trouble: Script,
        after_setup: bool,
        timeout: Option<Span>,
    ) -> String {
        let (script, change) = self.scripts(trouble, after_setup);
        let mut healthy = Script::default();
        (healthy.fault, healthy.emit) = (self.answers.fault.clone(), self.answers.emit.clone());
        healthy.cleared = vec!["fault", "emit"];
        let mut step = self.step.clone();
        step.extend(timeout.map(|limit| ("timeout".to_owned(), limit.to_string().into())));
        step.extend(change.map(|change| ("sim".to_owned(), table_of(&change).into())));
        table_at(&mut step, "audit").insert("healthy".into(), table_of(&healthy).into());
        let mut case = Table::from_iter([("id".to_owned(), id.into())]);
        case.extend(self.case.clone());
        case.insert("sim".into(), table_of(&script).into());
        case.insert("step".into(), vec![step].into());
        Table::from_iter([("case".to_owned(), vec![case].into())]).to_string()
    }
}

/// Nothing for a file whose folder has a placeholder, or has only the root in common with `from`.
fn relative_path(from: &Path, file: &Path) -> Option<PathBuf> {
    let folder = file.parent()?.canonicalize().ok()?;
    let (ups, shared) = from
        .ancestors()
        .enumerate()
        .find(|(_, above)| folder.starts_with(above))?;
    shared.parent()?;
    let down = placeholder::escape(folder.strip_prefix(shared).ok()?.to_str()?, |_| true);
    Some(
        Path::new(&"../".repeat(ups))
            .join(down)
            .join(file.file_name()?),
    )
}

/// A generated fault may keep any of these from firing, so all of them become optional.
fn answers_of(case: &Case) -> Script {
    let mut script = case.sim.clone().unwrap_or_default();
    script.fault.retain(is_answer);
    script
        .fault
        .iter_mut()
        .for_each(|fault| fault.optional = Some(true));
    script
        .emit
        .iter_mut()
        .for_each(|emit| emit.optional = Some(true));
    script
}

/// Cases use faults for good answers too, such as the pages of a list in their order.
fn is_answer(fault: &Fault) -> bool {
    let has_body = fault.body.is_some() || fault.body_file.is_some() || fault.body_base64.is_some();
    let is_good = fault.status.map_or(has_body, |status| status < 400)
        || fault.result.is_some()
        || fault.result_json.is_some();
    is_good && fault.action.is_none()
}

fn table_of(script: &Script) -> Table {
    Table::try_from(script).expect("a script holds only what TOML can say")
}

fn table_at<'t>(table: &'t mut Table, key: &str) -> &'t mut Table {
    let entry = table.entry(key).or_insert(Table::new().into());
    entry
        .as_table_mut()
        .expect("the loader has read this key as a table")
}

fn tables_by_id(source: &Source) -> Result<HashMap<String, Value>, LoadError> {
    let cases = matrix::parse_as_data::<CaseFile, HashMap<String, Vec<Value>>>(source)?
        .into_values()
        .flatten();
    Ok(cases
        .filter_map(|case| Some((case.get("id")?.as_str()?.to_owned(), case)))
        .collect())
}

/// The program runs to its end on ordinary pipes, and may succeed.
fn is_plain_success(step: &Step, contract: &Contract) -> bool {
    let may_succeed = step.exit.as_ref().is_none_or(|exits| {
        let mut codes = exits
            .iter()
            .flat_map(|exit| contract.codes(exit).unwrap_or_default());
        codes.any(|code| contract.is_success(code))
    });
    let is_disturbed = step.signal.is_some() || step.tty.is_some() || step.reader != Reader::Prompt;
    may_succeed && !is_disturbed && step.program.is_none() && !step.background
}
