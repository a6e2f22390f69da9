//! The shape of a step's output, which `clivet diff` compares between releases.

use std::collections::BTreeMap;

use clivet_reports::diff::too_large;
use clivet_suites::assertion::{Stream as On, StreamTest};
use serde_json::Value;
use serde_json_path::JsonPath;

use crate::judge::framing::Framed;

/// The JSON types seen at each path.
pub type Fields = BTreeMap<String, Vec<String>>;

const MOST_FIELDS: usize = 2000;

/// The shape of the output at `paths`, or of every stream that is JSON.
pub fn of_output(paths: Option<Vec<String>>, framed: &Framed, tests: &[&StreamTest]) -> Fields {
    const LARGEST_STREAM: u64 = 1 << 20;
    let streams = [
        (On::Stdout, "stdout"),
        (On::Stderr, "stderr"),
        (On::Either, "either"),
    ]
    .into_iter();
    let json = streams.filter(|(on, _)| tests.iter().any(|test| test.on == *on));
    if paths.as_ref().is_some_and(Vec::is_empty) {
        return Fields::new();
    }
    if json
        .clone()
        .any(|(on, _)| framed.length(on) > LARGEST_STREAM)
    {
        return too_large();
    }
    let values = json.filter_map(|(on, name)| Some((name, framed.json(on).ok()??)));
    let output: Value = values.collect();
    let mut fields = Fields::new();
    for path in paths.unwrap_or_else(|| vec!["$.*".into()]) {
        // What leads to a selected field is noted too, to tell a removed field from an empty list.
        let leading = path
            .match_indices(['.', '['])
            .map(|(end, _)| (&path[..end], false));
        for (path, deep) in leading.chain([(path.as_str(), true)]) {
            let Ok(path) = JsonPath::parse(path) else {
                continue;
            };
            for node in path.query_located(&output) {
                let steps = node.location().iter();
                let place: String = steps
                    .map(|step| step.as_name().map_or("[]".into(), member))
                    .collect();
                if let Some(place) = place.strip_prefix('.') {
                    note_types(place, node.node(), deep, &mut fields);
                }
            }
        }
    }
    // Of a shape that was cut short, `clivet diff` would take the rest for removed.
    if fields.len() >= MOST_FIELDS {
        return too_large();
    }
    fields
}

/// A key such as a path, an id or a time is data, which differs from run to run.
fn member(key: &str) -> String {
    let is_data = key.contains('/') || key.bytes().filter(u8::is_ascii_digit).count() >= 4;
    format!(".{}", if is_data { "*" } else { key })
}

fn note_types(path: &str, value: &Value, deep: bool, fields: &mut Fields) {
    if fields.len() >= MOST_FIELDS {
        return;
    }
    let kind = crate::judge::values::type_name(value);
    let types = fields.entry(path.to_owned()).or_default();
    if !types.iter().any(|seen| seen == kind) {
        types.push(kind.to_owned());
    }
    match value {
        Value::Array(items) if deep => {
            let path = format!("{path}[]");
            items
                .iter()
                .for_each(|item| note_types(&path, item, deep, fields));
        }
        Value::Object(members) if deep => {
            for (key, value) in members {
                note_types(&(path.to_owned() + &member(key)), value, deep, fields);
            }
        }
        _ => {}
    }
}
