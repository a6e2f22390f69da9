//! The shape of a step's output, which `clivet diff` compares between releases.

use std::collections::BTreeMap;

use clivet_suites::assertion::{Stream as On, StreamTest};
use serde_json::Value;
use serde_json_path::JsonPath;

use crate::judge::framing::Framed;

/// The JSON types seen at each path.
pub type Fields = BTreeMap<String, Vec<String>>;

/// The shape of the output at `paths`, or of every stream that is JSON.
pub fn of_output(paths: Option<Vec<String>>, framed: &Framed, tests: &[&StreamTest]) -> Fields {
    const LARGEST_STREAM: u64 = 1 << 20;
    let streams = [
        (On::Stdout, "stdout"),
        (On::Stderr, "stderr"),
        (On::Either, "either"),
    ]
    .into_iter();
    let json = streams.filter(|(on, _)| {
        tests.iter().any(|test| test.on == *on) && framed.length(*on) <= LARGEST_STREAM
    });
    let values = json.filter_map(|(on, name)| {
        Some((
            name,
            framed.value(on).ok().filter(|value| !value.is_string())?,
        ))
    });
    let output: Value = values.collect();
    let mut fields = Fields::new();
    for path in paths
        .unwrap_or_else(|| vec!["$.*".into()])
        .iter()
        .flat_map(|path| JsonPath::parse(path))
    {
        for node in path.query_located(&output) {
            let steps = node.location().iter().map(|step| {
                step.as_name()
                    .map_or("[]".into(), |name| format!(".{name}"))
            });
            note_types(
                steps.collect::<String>().trim_start_matches('.'),
                node.node(),
                &mut fields,
            );
        }
    }
    fields
}

fn note_types(path: &str, value: &Value, fields: &mut Fields) {
    const MOST_FIELDS: usize = 2000;
    if fields.len() >= MOST_FIELDS {
        return;
    }
    let kind = crate::judge::values::type_name(value);
    let types = fields.entry(path.to_owned()).or_default();
    if !types.iter().any(|seen| seen == kind) {
        types.push(kind.to_owned());
    }
    value
        .as_array()
        .into_iter()
        .flatten()
        .for_each(|item| note_types(&format!("{path}[]"), item, fields));
    value
        .as_object()
        .into_iter()
        .flatten()
        .for_each(|(key, member)| note_types(&format!("{path}.{key}"), member, fields));
}
