//! The JSON document that assertions select from. Only the members that a case names are built.

mod output;

use std::collections::{BTreeSet, HashMap};

use clivet_suites::assertion::{SelectTest, Selection, Stream};
use clivet_suites::observation::{MEMBERS, leading_names};
use clivet_suites::{Contract, Step};
use serde_json::{Value, json};

use super::breach::{Judged, Unjudged};
use super::exact::{self, RepeatedKeys};
use super::expect;
use super::framing::{Framed, whole};
use crate::observation::{Ending, Observation};

/// The members of the observation that some path of a case can reach.
#[derive(Default)]
pub struct Wanted(BTreeSet<&'static str>);

impl Wanted {
    pub fn by<'a>(steps: impl Iterator<Item = &'a Step>, contract: &Contract) -> Self {
        let mut wanted = Self::default();
        for step in steps {
            let of_mode = step
                .mode
                .iter()
                .flat_map(|mode| contract.mode[mode].assertions());
            step.assertions()
                .chain(of_mode)
                .flat_map(|assertion| assertion.first_paths())
                .for_each(|path| wanted.add(path));
            let of_checks = step.checks.iter().flat_map(|check| check.selections());
            of_checks.for_each(|paths| wanted.add(&paths[0]));
            step.capture
                .values()
                .for_each(|capture| wanted.add(&capture.long().select[0]));
        }
        wanted
    }

    fn add(&mut self, path: &str) {
        let everything = leading_names(path)
            .iter()
            .any(|names| matches!(names[..], [] | ["steps"] | ["steps", _]));
        // A filter can reach any member through `$`, so any mention counts, but for that of a member's member.
        let path = path
            .replace("output.std", "output.")
            .replace("text.std", "text.");
        self.0.extend(
            MEMBERS
                .into_iter()
                .filter(|member| everything || path.contains(member)),
        );
    }

    pub fn includes(&self, member: &str) -> bool {
        self.0.contains(member)
    }
}

/// The latest step's observation, with the named steps before it under `steps`.
pub struct View {
    document: Value,
    /// Members that have no value, such as `stdout` or `steps.first.stdout`, and why.
    missing: HashMap<String, Unjudged>,
    /// In any JSON that the document was built from.
    repeated_keys: RepeatedKeys,
}

impl Default for View {
    fn default() -> Self {
        Self {
            document: json!({ "steps": {} }),
            missing: HashMap::new(),
            repeated_keys: RepeatedKeys::default(),
        }
    }
}

impl View {
    pub fn show(
        &mut self,
        observation: &Observation,
        framed: &Framed,
        wanted: &Wanted,
        mut of_checks: Vec<(&'static str, Result<Value, Unjudged>)>,
    ) {
        let run = &observation.run;
        let text = |stream| whole(stream).map(String::from_utf8_lossy);
        let mut build = |member: &str| match member {
            "exit" => Ok(if let Ending::Exit(code) = run.ending {
                code.into()
            } else {
                Value::Null
            }),
            "signal" => Ok(if let Ending::Signal(signal) = run.ending {
                signal.into()
            } else {
                Value::Null
            }),
            "stdout" => framed.value(Stream::Stdout),
            "stderr" => framed.value(Stream::Stderr),
            "either" => framed.value(Stream::Either),
            "text" => Ok(json!({ "stdout": text(&run.stdout)?, "stderr": text(&run.stderr)? })),
            "output" => Ok(json!({
                "stdout": output::describe(&run.stdout),
                "stderr": output::describe(&run.stderr),
            })),
            "files" => observation
                .files
                .clone()
                .map(Value::Object)
                .map_err(Unjudged),
            "device" => Ok(observation.device()),
            "leftovers" => Ok(run.leftovers.into()),
            "duration_ms" => Ok(((run.ended - run.started).as_millis() as u64).into()),
            "argv" => Ok(run.argv.clone().into()),
            other => {
                let mut given = of_checks.extract_if(.., |(name, _)| *name == other);
                given.next().map_or(Ok(Value::Null), |(_, value)| value)
            }
        };
        self.missing.retain(|name, _| name.starts_with("steps."));
        self.document = json!({ "steps": self.document["steps"].take() });
        for member in MEMBERS
            .into_iter()
            .filter(|&member| member != "steps" && wanted.includes(member))
        {
            match build(member) {
                Ok(value) => self.document[member] = value,
                Err(why) => drop(self.missing.insert(member.to_owned(), why)),
            }
        }
        self.note_repeated_keys(observation);
        if let Some(coding) = observation.opaque_coding() {
            let why = format!(
                "a request's body is in the content coding `{coding}`, which clivet cannot read"
            );
            self.missing.extend(
                ["device.requests", "device.writes"]
                    .map(|list| (list.into(), Unjudged(why.clone()))),
            );
        }
    }

    fn note_repeated_keys(&mut self, observation: &Observation) {
        if self.document["steps"] == json!({}) {
            self.repeated_keys = RepeatedKeys::default();
        }
        let is_json =
            |member: &str| self.document[member].is_object() || self.document[member].is_array();
        for (member, stream) in [
            ("stdout", &observation.run.stdout),
            ("stderr", &observation.run.stderr),
        ] {
            // Most streams have been read already, and are known to have none.
            let is_clean = stream
                .readings
                .iter()
                .any(|(.., reading)| reading.readable && reading.flaws.is_empty());
            if !is_clean && (is_json(member) || is_json("either")) {
                self.repeated_keys.scan(&stream.head);
            }
        }
        let requests = self.document["device"]["requests"]
            .as_array()
            .into_iter()
            .flatten();
        for body in requests
            .filter(|request| request.get("json").is_some())
            .filter_map(|request| request["body"].as_str())
        {
            self.repeated_keys.scan(body.as_bytes());
        }
    }

    fn refuse_ambiguous(&self, selection: &Selection) -> Result<(), Unjudged> {
        let is_parsed = |names: &Vec<&str>| {
            let within_step = if names.first() == Some(&"steps") {
                names.get(2)
            } else {
                names.first()
            };
            within_step
                .is_none_or(|member| ["stdout", "stderr", "either", "device"].contains(member))
        };
        if self.repeated_keys.is_empty()
            || !leading_names(&selection.select[0]).iter().any(is_parsed)
        {
            return Ok(());
        }
        self.repeated_keys
            .refuse(selection, &expect::select(selection, &self.document)?)
    }

    /// Checks on these streams would only repeat a fault that is already reported.
    pub fn withhold_output(&mut self, why: &str) {
        for member in ["stdout", "stderr", "either", "catalog"] {
            self.missing
                .insert(member.to_owned(), Unjudged(why.to_owned()));
        }
    }

    /// Adds a member to the latest step, which has this `name`.
    pub fn add(&mut self, name: Option<&str>, member: &str, value: Value) {
        match name {
            Some(name) => self.document["steps"][name][member] = value,
            None => self.document[member] = value,
        }
    }

    /// Files the latest step under `$.steps.NAME`.
    pub fn remember_as(&mut self, name: &str) {
        let steps = self.document["steps"].take();
        let mut latest = std::mem::replace(&mut self.document, json!({ "steps": steps }));
        latest
            .as_object_mut()
            .and_then(|members| members.shift_remove("steps"));
        self.document["steps"][name] = latest;
        let own = self
            .missing
            .iter()
            .filter(|(member, _)| !member.starts_with("steps."));
        let own: Vec<_> = own
            .map(|(member, why)| (format!("steps.{name}.{member}"), why.clone()))
            .collect();
        self.missing.extend(own);
    }

    fn refuse_missing(&self, selection: &Selection) -> Result<(), Unjudged> {
        let reached = leading_names(&selection.select[0]);
        let overlaps = |name: &&String| {
            reached.iter().any(|names| {
                name.split('.')
                    .zip(names)
                    .all(|(ours, theirs)| ours == *theirs)
            })
        };
        self.missing
            .keys()
            .find(overlaps)
            .map_or(Ok(()), |name| Err(self.missing[name].clone()))
    }

    pub fn check(&self, test: &SelectTest) -> Judged {
        for selection in test.selections() {
            self.refuse_missing(selection)?;
            self.refuse_ambiguous(selection)?;
        }
        expect::check(test, &self.document)
    }

    pub fn select(&self, selection: &Selection) -> Result<Vec<Value>, Unjudged> {
        self.refuse_missing(selection)?;
        self.refuse_ambiguous(selection)?;
        let selected = self.select_regardless(selection)?;
        if exact::has_rounded_number(&selected) {
            return Err(exact::rounded());
        }
        Ok(selected)
    }

    /// Also from output that is withheld from checks.
    pub fn select_regardless(&self, selection: &Selection) -> Result<Vec<Value>, Unjudged> {
        Ok(expect::select(selection, &self.document)?
            .into_iter()
            .map(|value| value.into_owned())
            .collect())
    }
}
