//! `clivet schema`: the JSON Schemas of clivet's own files, for editors.

use std::io::{self, Write};

use clivet_reports::Report;
use clivet_simulator::Script;
use clivet_suites::{CaseFile, Contract, Target};
use schemars::transform::transform_subschemas;
use schemars::{Schema, schema_for};
use serde_json::json;

use super::{Error, Exit};

#[derive(clap::Args)]
pub struct Args {
    name: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A suite's contract.toml
    #[value(alias = "suite")]
    Contract,
    /// A file in a suite's cases/
    #[value(alias = "case")]
    Cases,
    /// clivet.toml
    Target,
    /// A device script
    #[value(alias = "sim")]
    Script,
    /// A JSON report
    Report,
}

pub fn run(Args { name }: Args) -> Result<Exit, Error> {
    let schema: Schema = match name {
        Format::Contract => schema_for!(Contract),
        Format::Cases => with_matrix_placeholders(schema_for!(CaseFile)),
        Format::Target => schema_for!(Target),
        Format::Script => schema_for!(Script),
        Format::Report => schema_for!(Report),
    };
    writeln!(io::stdout(), "{:#}", schema.as_value())?;
    Ok(Exit::OK)
}

/// A matrix can fill in any value of a case, so each may be written as a placeholder.
fn with_matrix_placeholders(mut schema: Schema) -> Schema {
    fn widen(schema: &mut Schema) {
        transform_subschemas(&mut widen, schema);
        for (keyword, inner) in schema.as_object_mut().into_iter().flatten() {
            let values = match keyword.as_str() {
                "properties" => inner
                    .as_object_mut()
                    .into_iter()
                    .flat_map(|properties| properties.values_mut())
                    .collect(),
                "items" | "additionalProperties" if inner.is_object() => vec![inner],
                _ => Vec::new(),
            };
            for value in values {
                *value = json!({ "anyOf": [value, { "$ref": "#/$defs/Placeholder" }] });
            }
        }
    }
    widen(&mut schema);
    if let Some(definitions) = schema.get_mut("$defs") {
        definitions["Placeholder"] =
            json!({ "type": "string", "pattern": r"^\{[a-z][a-z0-9.-]*\}$" });
    }
    schema
}
