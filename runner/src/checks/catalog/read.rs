//! Reads a program's list of its commands, whatever its shape.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use serde_json_path::JsonPath;

use crate::judge::Unjudged;
use crate::judge::expect::parse;

/// Where an entry has its command's words.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Naming {
    Field(String),
    /// The member names that lead to the entry.
    Keys {
        #[serde(rename = "keys-except")]
        except: Vec<String>,
    },
}

/// The parameters of the check, with their placeholders expanded.
pub struct Paths {
    pub entries: String,
    pub naming: Naming,
    pub fields: Vec<(String, String)>,
    pub find: Vec<(String, Vec<String>)>,
}

/// `entries`, each with its `words`, the fields that it has, and any `subcommands`; `found`, the entry of each
/// command line that has one; and `missing`, the other lines.
pub fn read(paths: &Paths, document: &Value) -> Result<Value, Unjudged> {
    let fields = paths.fields.iter();
    let fields = fields.map(|(name, path)| Ok((name, parse(path)?)));
    let fields: Vec<(&String, JsonPath)> = fields.collect::<Result<_, Unjudged>>()?;
    let (mut commands, mut entries) = (Vec::new(), Vec::new());
    for entry in parse(&paths.entries)?.query_located(document) {
        commands.push(match &paths.naming {
            Naming::Field(path) => {
                let named = parse(path)?.query(entry.node());
                named.into_iter().flat_map(words).collect()
            }
            Naming::Keys { except } => {
                let keys = entry.location().iter().filter_map(|step| step.as_name());
                let kept = keys.filter(|key| !except.iter().any(|other| other == key));
                kept.flat_map(split).collect::<Vec<_>>()
            }
        });
        let present = fields.iter().filter_map(|(name, path)| {
            Some(((*name).clone(), path.query(entry.node()).first()?.clone()))
        });
        entries.push(Value::Object(present.collect()));
    }
    drop_program_name(&mut commands);
    for (entry, words) in entries.iter_mut().zip(&commands) {
        entry["words"] = json!(words);
        let below = commands
            .iter()
            .filter_map(|other| other.strip_prefix(&words[..])?.first());
        if let below @ [_, ..] = &below.collect::<Vec<_>>()[..] {
            entry["subcommands"] = json!(below);
        }
    }
    let found = paths.find.iter().filter_map(|(name, line)| {
        Some((name.clone(), entries[position_of(line, &commands)?].clone()))
    });
    let found: Map<_, _> = found.collect();
    let missing = paths
        .find
        .iter()
        .filter(|(name, line)| !line.is_empty() && !found.contains_key(name));
    let missing: Map<_, _> = missing
        .map(|(name, line)| (name.clone(), json!(line)))
        .collect();
    Ok(json!({ "found": found, "missing": missing, "entries": entries }))
}

/// The words of a command that is given as a text or as a list.
pub fn words(command: &Value) -> Vec<String> {
    match command {
        Value::String(text) => split(text),
        Value::Array(items) => items.iter().flat_map(words).collect(),
        _ => Vec::new(),
    }
}

/// A synopsis such as `note add <text>` or `note.add [--all]` gives its first two words.
fn split(text: &str) -> Vec<String> {
    let words = text.split(|c: char| c.is_whitespace() || "./".contains(c));
    let is_name =
        |word: &&str| word.starts_with(char::is_alphanumeric) && word.contains(char::is_lowercase);
    let words = words.filter(|word| !word.is_empty()).take_while(is_name);
    words.map(str::to_owned).collect()
}

fn drop_program_name(commands: &mut [Vec<String>]) {
    let shared = |pair: &[Vec<String>]| pair[0].first() == pair[1].first();
    if commands.len() > 1 && commands.windows(2).all(shared) {
        for words in commands.iter_mut().filter(|words| !words.is_empty()) {
            words.remove(0);
        }
    }
}

/// The longest command that the line starts with, after any options. A group does not stand in for a subcommand that it lacks.
fn position_of(line: &[String], commands: &[Vec<String>]) -> Option<usize> {
    let starts = match line.first()?.starts_with('-') {
        true => 1..line.len(),
        false => 0..1,
    };
    starts.into_iter().find_map(|start| {
        let rest = &line[start..];
        let begun = commands.iter().enumerate();
        let begun = begun.filter(|(_, words)| !words.is_empty() && rest.starts_with(words));
        let (position, words) = begun.max_by_key(|(_, words)| words.len())?;
        let is_group = commands
            .iter()
            .any(|other| other.len() > words.len() && other.starts_with(words));
        let is_word = |word: &String| {
            word.starts_with(char::is_lowercase)
                && word.chars().all(|c| c.is_lowercase() || c == '-')
        };
        (!is_group || !rest.get(words.len()).is_some_and(is_word)).then_some(position)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(document: Value, entries: &str, naming: Value, line: &str) -> Value {
        let paths = Paths {
            entries: entries.into(),
            naming: Naming::deserialize(naming).unwrap(),
            fields: vec![("kind".into(), "$.is".into())],
            find: vec![("it".into(), line.split(' ').map(Into::into).collect())],
        };
        read(&paths, &document).unwrap()
    }

    #[test]
    fn every_spelling_of_a_command_gives_its_words() {
        let spellings = [
            json!("task add"),
            json!("task.add"),
            json!("/task/add"),
            json!(["task", "add"]),
            json!("task add <title> now"),
            json!("task add TITLE [--now]"),
        ];
        for spelling in spellings {
            assert_eq!(words(&spelling), ["task", "add"], "{spelling}");
        }
    }

    #[test]
    fn a_tree_names_its_entries_by_their_keys() {
        let tree =
            json!({ "all": { "task": { "sub": { "add": { "is": "w" } } }, "ls": { "is": null } } });
        let naming = json!({ "keys-except": ["all", "sub"] });
        let catalog = reading(tree, "$..[?@.is]", naming, "--home here task add milk");
        let added = json!({ "kind": "w", "words": ["task", "add"] });
        assert_eq!(catalog["found"]["it"], added);
        assert_eq!(catalog["entries"].as_array().unwrap().len(), 2);
    }

    #[test]
    fn a_group_is_found_for_itself_but_not_for_a_missing_subcommand() {
        let list = json!([{ "n": "tool task" }, { "n": "tool task add" }, { "n": "tool ls" }]);
        let found = |line| reading(list.clone(), "$[*]", json!("$.n"), line)["found"].take();
        assert_eq!(
            found("task --all"),
            json!({ "it": { "words": ["task"], "subcommands": ["add"] } })
        );
        assert_eq!(found("ls task"), json!({ "it": { "words": ["ls"] } }));
        assert_eq!(found("task remove"), json!({}));
        assert_eq!(found("cloud ls"), json!({}));
    }
}
