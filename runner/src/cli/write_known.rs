//! `clivet run --write-known`: makes the target's `[[known]]` entries match what fails today.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clivet_reports::{KnownReport, Report, write_private};
use clivet_suites::Target;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike};

use super::{Error, Exit};
use crate::plan::Plan;
use crate::project::DEFAULT_TARGET;

/// The keys that decide what an entry covers, in the order of [`KnownReport::key`].
const KEYS: [&str; 4] = ["case", "clause", "rule", "symptom"];

/// The target file that will be edited, or made.
pub struct KnownFile {
    path: PathBuf,
    /// What it starts as, if it has to be made.
    new: Option<DocumentMut>,
}

impl KnownFile {
    /// Before the run, so that the wrong file costs no time.
    pub fn of(plan: &Plan) -> Result<Self, Error> {
        if let Some(path) = plan.target.source.path.clone() {
            return Ok(Self { path, new: None });
        }
        if Path::new(DEFAULT_TARGET).exists() {
            return Err(Error::usage(format!(
                "{DEFAULT_TARGET} is for another suite; give --write-known a --target to edit"
            )));
        }
        let suite = &plan.suite;
        let mut document = DocumentMut::new();
        document["suite"] = if suite.builtin {
            &suite.contract.name
        } else {
            &suite.origin
        }
        .into();
        Ok(Self {
            path: DEFAULT_TARGET.into(),
            new: Some(document),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Removes the stale entries and adds one for each failure, in the file and in the report.
    /// Returns what it did, in words.
    pub fn update(self, report: &mut Report) -> Result<String, Error> {
        let added = new_entries(report);
        let stale: Vec<_> = report.known.iter().filter(|entry| entry.stale).collect();
        let (path, removed) = (self.path.display(), stale.len());
        let summary = format!("{path}: {} [[known]] added, {removed} removed", added.len());
        if added.is_empty() && stale.is_empty() {
            return Ok(summary);
        }
        self.edit(&stale, &added).map_err(|error| {
            let entries = added
                .iter()
                .map(|entry| format!("\n[[known]]\n{}", table(entry)));
            let entries = String::from_iter(entries);
            Error::new(
                Exit::UNJUDGED,
                format!("{path} is left as it is, as it cannot be updated: {error}\n{entries}"),
            )
        })?;
        report.known.retain(|entry| !entry.stale);
        report.known.extend(added);
        report.conclude();
        Ok(summary)
    }

    /// Starts from the file as it is now: its owner, or another shard, may have edited it during the run.
    fn edit(&self, stale: &[&KnownReport], added: &[KnownReport]) -> io::Result<()> {
        // The file itself is replaced, so the lock is on its folder.
        let folder = File::open(std::path::absolute(&self.path)?.with_file_name("."))?;
        folder.lock()?;
        let mut document = match &self.new {
            Some(new) if !self.path.exists() => new.clone(),
            _ => {
                let target = Target::load(&self.path).map_err(io::Error::other)?;
                target.source.text.parse().map_err(io::Error::other)?
            }
        };
        let stale: HashSet<_> = stale.iter().map(|entry| entry.key()).collect();
        let mut present = HashSet::new();
        let mut keep = |entry: &dyn TableLike| {
            let key = KEYS.map(|key| entry.get(key).and_then(Item::as_str));
            present.insert(key.map(|text| text.map(str::to_owned)));
            !stale.contains(&key)
        };
        let entries = document
            .entry("known")
            .or_insert(ArrayOfTables::new().into());
        match &mut *entries {
            Item::ArrayOfTables(tables) => tables.retain(|table| keep(table)),
            inline => (inline
                .as_array_mut()
                .ok_or_else(|| io::Error::other("`known` is not a list"))?)
            .retain(|value| value.as_inline_table().is_none_or(|table| keep(table))),
        }
        let is_new = |entry: &&KnownReport| {
            !present.contains(&entry.key().map(|text| text.map(str::to_owned)))
        };
        let new = added.iter().filter(is_new).map(table);
        match entries {
            Item::ArrayOfTables(tables) => tables.extend(new),
            inline => {
                if let Some(values) = inline.as_array_mut() {
                    values.extend(new.map(Table::into_inline_table));
                }
            }
        }
        self.save(&document)
    }

    /// The file is the user's, so it keeps its permissions and its line endings.
    fn save(&self, document: &DocumentMut) -> io::Result<()> {
        let permissions = fs::metadata(&self.path).map(|found| found.permissions());
        let crlf = fs::read(&self.path).is_ok_and(|old| old.windows(2).any(|pair| pair == b"\r\n"));
        let text = document
            .to_string()
            .replace('\n', if crlf { "\r\n" } else { "\n" });
        write_private(&self.path, |file| file.write_all(text.as_bytes()))?;
        permissions.map_or(Ok(()), |old| fs::set_permissions(&self.path, old))
    }
}

/// An entry names its rule and its symptom too, so that it hides no other fault in the same case.
fn new_entries(report: &Report) -> Vec<KnownReport> {
    let mut seen = HashSet::new();
    let findings = report
        .cases
        .iter()
        .flat_map(|case| case.standing_findings().map(move |finding| (case, finding)));
    findings
        .filter(|(case, finding)| {
            let key = (&case.id, &finding.clause, &finding.rule, &finding.symptom);
            report.is_failed_by(finding) && seen.insert(key)
        })
        .map(|(case, finding)| KnownReport {
            case: case.id.clone(),
            clause: Some(finding.clause.clone()),
            rule: Some(finding.rule.clone()),
            symptom: finding.symptom.clone(),
            reason: clivet_reports::visible(&finding.message).into_owned(),
            cases_matched: 1,
            stale: false,
        })
        .collect()
}

fn table(entry: &KnownReport) -> Table {
    let given = KEYS
        .into_iter()
        .zip(entry.key())
        .filter_map(|(key, value)| Some((key, value?)));
    given.chain([("reason", entry.reason.as_str())]).collect()
}
