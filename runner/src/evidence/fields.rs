//! The shape of a step's output, which `clivet diff` compares between releases.

use std::collections::BTreeMap;

use clivet_reports::diff::too_large;
use clivet_suites::assertion::{Stream as On, StreamTest};
use serde_json::Value;
use serde_json_path::{JsonPath, NormalizedPath};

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
                let place = place_of(node.location(), &output);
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

fn place_of(location: &NormalizedPath, mut holder: &Value) -> String {
    let mut place = String::new();
    for step in location.iter() {
        if let Some(name) = step.as_name() {
            place += &member(name, holder);
            holder = &holder[name];
        } else {
            place += "[]";
            holder = &holder[step.as_index().unwrap_or_default()];
        }
    }
    place
}

/// A key such as a path, an id or a time is data, which differs from run to run, and so stands as `*`.
///
/// `iso8601` and `bytes/s` could be either. They are fields when a plain name stands beside them.
fn member(key: &str, object: &Value) -> String {
    const MOST_NEIGHBOURS: usize = 50;
    let digits = |key: &str| key.bytes().filter(u8::is_ascii_digit).count();
    let may_be_data = |key: &str| key.contains('/') || digits(key) >= 4;
    let is_word = |key: &str, marks: &str| {
        key.starts_with(char::is_alphabetic)
            && key
                .chars()
                .all(|c| c.is_alphanumeric() || marks.contains(c))
    };
    let neighbours = object.as_object().into_iter().flatten();
    let mut neighbours = neighbours.map(|(other, _)| other).take(MOST_NEIGHBOURS);
    let is_field = !may_be_data(key)
        || (is_word(key, "_-./")
            && digits(key) <= 5
            && neighbours.any(|other| is_word(other, "_-") && !may_be_data(other)));
    format!(".{}", if is_field { key } else { "*" })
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
            for (key, inner) in members {
                note_types(
                    &(path.to_owned() + &member(key, value)),
                    inner,
                    deep,
                    fields,
                );
            }
        }
        _ => {}
    }
}
