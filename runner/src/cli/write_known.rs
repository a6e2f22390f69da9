//! `clivet run --write-known`: makes the target's `[[known]]` entries match what fails today.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clivet_reports::{KnownReport, Report, write_private};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table};

use super::pick::DEFAULT_TARGET;
use super::{Error, Exit};
use crate::plan::Plan;

/// The target file that will be edited, or made.
pub struct KnownFile {
    path: PathBuf,
    document: DocumentMut,
}

impl KnownFile {
    /// Before the run, so that a file that cannot be edited costs no time.
    pub fn of(plan: &Plan) -> Result<Self, Error> {
        if let Some(path) = plan.target.path.clone() {
            let document = plan.target.source.text.parse().map_err(Error::usage)?;
            return Ok(Self { path, document });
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
            document,
        })
    }

    /// Removes the stale entries and adds one for each failure, in the file and in the report.
    /// Returns what it did, in words.
    pub fn update(mut self, report: &mut Report) -> Result<String, Error> {
        let stale: Vec<bool> = report.known.iter().map(|entry| entry.stale).collect();
        let (added, removed) = (
            new_entries(report),
            stale.iter().filter(|stale| **stale).count(),
        );
        let summary = format!(
            "{}: {} [[known]] added, {removed} removed",
            self.path.display(),
            added.len()
        );
        if added.is_empty() && removed == 0 {
            return Ok(summary);
        }
        let entries = self
            .document
            .entry("known")
            .or_insert(ArrayOfTables::new().into());
        let mut stale = stale.into_iter();
        let mut keep = || stale.next() != Some(true);
        match entries {
            Item::ArrayOfTables(tables) => {
                tables.retain(|_| keep());
                tables.extend(added.iter().map(table));
            }
            inline => inline.as_array_mut().into_iter().for_each(|tables| {
                tables.retain(|_| keep());
                tables.extend(added.iter().map(|entry| table(entry).into_inline_table()));
            }),
        }
        self.save().map_err(|error| {
            Error::new(
                Exit::UNJUDGED,
                format!("cannot write {}: {error}", self.path.display()),
            )
        })?;
        report.known.retain(|entry| !entry.stale);
        report.known.extend(added);
        report.conclude();
        Ok(summary)
    }

    /// The file is the user's, so it keeps its permissions and its line endings.
    fn save(&self) -> io::Result<()> {
        let permissions = fs::metadata(&self.path).map(|found| found.permissions());
        let crlf = fs::read(&self.path).is_ok_and(|old| old.windows(2).any(|pair| pair == b"\r\n"));
        let text = self
            .document
            .to_string()
            .replace('\n', if crlf { "\r\n" } else { "\n" });
        write_private(&self.path, |file| file.write_all(text.as_bytes()))?;
        permissions.map_or(Ok(()), |old| fs::set_permissions(&self.path, old))
    }
}

/// An entry names its rule too, so that it hides no other fault in the same case.
fn new_entries(report: &Report) -> Vec<KnownReport> {
    let mut seen = HashSet::new();
    let findings = report
        .cases
        .iter()
        .flat_map(|case| case.standing_findings().map(move |finding| (case, finding)));
    findings
        .filter(|(case, finding)| {
            report.is_failed_by(finding) && seen.insert((&case.id, &finding.clause, &finding.rule))
        })
        .map(|(case, finding)| KnownReport {
            case: case.id.clone(),
            clause: Some(finding.clause.clone()),
            rule: Some(finding.rule.clone()),
            reason: clivet_reports::visible(&finding.message).into_owned(),
            cases_matched: 1,
            stale: false,
        })
        .collect()
}

fn table(entry: &KnownReport) -> Table {
    let keys = [
        ("case", Some(&entry.case)),
        ("clause", entry.clause.as_ref()),
        ("rule", entry.rule.as_ref()),
        ("reason", Some(&entry.reason)),
    ];
    keys.into_iter()
        .filter_map(|(key, value)| Some((key, value?)))
        .collect()
}
