//! The JSONPaths into a program's real output, the likeliest for a binding first.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde_json::Value;

/// No contract keeps what a binding names deeper than this.
const DEEPEST: usize = 6;

/// Each path into `samples` whose first value `suits`. `like` are the paths and names that the suite expects.
pub fn likeliest(samples: &[Value], like: &[&str], suits: impl Fn(&Value) -> bool) -> Vec<String> {
    let mut found = Vec::new();
    for sample in samples {
        collect("$".into(), sample, DEEPEST, &mut found);
    }
    let mut seen = HashSet::new();
    found.retain(|(path, value)| seen.insert(path.clone()) && suits(value));
    let known: HashSet<String> = like.iter().flat_map(|path| last_words(path)).collect();
    let starts: HashSet<&str> = like.iter().filter_map(|path| names(path).next()).collect();
    let expects_many = like.iter().any(|path| path.contains('*'));
    found.sort_by_cached_key(|(path, value)| {
        Reverse((
            last_words(path).any(|word| known.contains(&word)),
            path.contains("[*]") == expects_many,
            names(path)
                .next()
                .is_some_and(|start| starts.contains(start)),
            !value.is_object() && !value.is_array(),
        ))
    });
    found.into_iter().map(|(path, _)| path).collect()
}

fn collect<'a>(path: String, value: &'a Value, depth: usize, found: &mut Vec<(String, &'a Value)>) {
    let below: Vec<(String, &Value)> = match value {
        Value::Array(items) => items.iter().map(|item| ("[*]".into(), item)).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(name, value)| (step(name), value))
            .collect(),
        _ => Vec::new(),
    };
    for (step, inner) in below.into_iter().filter(|_| depth > 0) {
        found.push((format!("{path}{step}"), inner));
        collect(format!("{path}{step}"), inner, depth - 1, found);
    }
}

fn step(name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain && name.starts_with(char::is_alphabetic) {
        format!(".{name}")
    } else {
        format!("[{}]", Value::from(name))
    }
}

fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split(['$', '.', '[', ']', '*', '\'', '"'])
        .filter(|name| !name.is_empty())
}

fn last_words(path: &str) -> impl Iterator<Item = String> {
    let last = names(path).last().unwrap_or_default();
    last.split(['-', '_']).map(str::to_lowercase)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_like_name_comes_first_and_then_a_like_place() {
        let sample = json!({"n": 1, "details": {"rows": [{"rank": 2, "text": "a"}]}, "x-score": 3});
        assert_eq!(
            likeliest(&[sample], &["$.details[*].score"], Value::is_number),
            [r#"$["x-score"]"#, "$.details.rows[*].rank", "$.n"]
        );
    }
}
