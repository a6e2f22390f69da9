//! The suite of one case that `clivet check` runs.

use clivet_simulator::Span;

use crate::assertion::{Assertion, Framing, Stream, StreamTest, Test};
use crate::error::unknown;
use crate::forms::Form;
use crate::load::suite::Suite;
use crate::load::validate::texts_of;
use crate::model::case::Case;
use crate::model::contract::Contract;
use crate::placeholder;
use crate::schema::Schema;
use crate::source::At;
use crate::step::{Exit, Step};

const CONTRACT: &str = include_str!("../generated/check.toml");

/// What one run of a program is held to.
pub struct OneRun {
    /// The contract whose mode and exit names apply. Without one, those of plain JSON and JSONL.
    pub suite: Option<Suite>,
    pub mode: String,
    pub schema: Option<Schema>,
    /// An exit name or a number.
    pub exit: Option<String>,
    pub timeout: Option<Span>,
}

impl Suite {
    /// One step with these arguments, whose whole stdout is kept and read as JSON.
    pub fn probe(arguments: &[&str]) -> Self {
        let mut suite = Self::generated(CONTRACT, include_str!("../generated/probe.toml"));
        suite.cases[0].step[0].run = arguments.iter().map(ToString::to_string).collect();
        suite
    }
}

impl OneRun {
    pub fn plain_suite() -> Suite {
        Suite::generated(CONTRACT, "")
    }

    /// For a program that clivet runs itself, and so sees more of than its finished output.
    pub fn into_watched_suite(self) -> Result<Suite, String> {
        let mut watched = Suite::generated(CONTRACT, include_str!("../generated/check-case.toml"));
        let mut suite = self.into_suite()?;
        suite.cases[0].step[0].expect = std::mem::take(&mut watched.cases[0].step[0].expect);
        Ok(suite)
    }

    pub fn into_suite(self) -> Result<Suite, String> {
        let (plain, own_contract) = (Self::plain_suite(), self.suite.is_some());
        let generic = ["exit", "schema"].map(|id| (id, plain.contract.clause[id].clone()));
        let mut suite = self.suite.unwrap_or(plain);
        let contract = &mut suite.contract;
        for (id, clause) in generic {
            contract.clause.entry(id.to_owned()).or_insert(clause);
        }
        strip_to_modes(contract);
        let exit = self
            .exit
            .as_deref()
            .map(|exit| Exit::try_from(serde_json::Value::from(exit)))
            .transpose()?;
        let clause = match &exit {
            Some(exit) => exit_clause(contract, exit)?,
            None => "exit".to_owned(),
        };
        let names: Vec<String> = contract.mode.keys().cloned().collect();
        let mode = contract
            .mode
            .get_mut(&self.mode)
            .ok_or_else(|| unknown("mode", &self.mode, names))?;
        if let Some(schema) = self.schema {
            suite.files.extend(schema.files());
            let framed = mode
                .always
                .iter()
                .chain(&mode.success)
                .filter_map(|assertion| assertion.stream_test());
            let framing = framed
                .filter(|test| test.on == Stream::Stdout)
                .find_map(|test| test.framing);
            let assertion = schema_assertion(schema, framing.unwrap_or(Framing::Document));
            // A contract has its own shape for failures.
            if own_contract {
                &mut mode.success
            } else {
                &mut mode.always
            }
            .push(assertion);
        }
        let step = Step {
            mode: Some(self.mode),
            exit: exit.map(Form::Short),
            timeout: self.timeout,
            ..Step::default()
        };
        suite.cases = vec![Case {
            id: "check".into(),
            clause,
            step: vec![step.into()],
            source: contract.source.clone(),
            ..Case::default()
        }];
        Ok(suite)
    }
}

/// The program runs exactly as its caller wrote it, and with no target a rule that needs a binding cannot apply.
fn strip_to_modes(contract: &mut Contract) {
    contract.setup.clear();
    contract.teardown.clear();
    contract.with.retain(|_, value| {
        placeholder::texts(value)
            .into_iter()
            .flat_map(placeholder::names)
            .next()
            .is_none()
    });
    contract.timeout = None;
    contract
        .binding
        .retain(|_, binding| binding.default.is_some() && !binding.guess && !binding.every_run);
    let has_value =
        |name: &str| contract.binding.contains_key(name) || contract.with.contains_key(name);
    for mode in contract.mode.values_mut() {
        for assertions in [&mut mode.always, &mut mode.success, &mut mode.failure] {
            assertions.retain(|assertion| {
                texts_of(assertion)
                    .into_iter()
                    .flat_map(placeholder::names)
                    .all(has_value)
            });
        }
        mode.fields.take_if(|paths| {
            !paths
                .iter()
                .flat_map(|path| placeholder::names(path))
                .all(has_value)
        });
    }
}

fn exit_clause(contract: &Contract, exit: &Exit) -> Result<String, String> {
    contract.codes(exit)?;
    let named = match exit {
        Exit::Name(name) => contract.exit_clause.get(name),
        Exit::Code(_) => None,
    };
    Ok(named.map_or("exit", String::as_str).to_owned())
}

fn schema_assertion(schema: Schema, framing: Framing) -> At<Assertion> {
    let test = StreamTest {
        framing: Some(framing),
        schema: Some(schema.into()),
        allow_empty: true,
        only: vec!["schema".into()],
        ..StreamTest::default()
    };
    Assertion {
        clause: Some("schema".into()),
        message: None,
        advisory: false,
        test: Test::Stream(test),
    }
    .into()
}
