//! A JSON Schema that all the samples fit, and that claims no more than they show.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use crate::judge::values::type_name;

/// Schemas nest twice as deep as their values, and have to stay readable.
const DEEPEST: usize = 24;

pub fn schema(samples: &[&Value]) -> Value {
    let mut schema = Map::from_iter([(
        "$schema".into(),
        "https://json-schema.org/draft/2020-12/schema".into(),
    )]);
    schema.extend(shape(samples, 0));
    schema.into()
}

fn shape(samples: &[&Value], depth: usize) -> Map<String, Value> {
    let mut shape = Map::new();
    // A null says nothing of what the field holds on other days.
    if depth == DEEPEST || samples.iter().all(|sample| sample.is_null()) {
        return shape;
    }
    let mut types: Vec<&str> = samples.iter().map(|sample| type_name(sample)).collect();
    types.sort_unstable();
    types.dedup();
    shape.insert(
        "type".into(),
        if let [only] = types[..] {
            only.into()
        } else {
            types.into()
        },
    );

    let objects: Vec<&Map<String, Value>> = samples
        .iter()
        .filter_map(|sample| sample.as_object())
        .collect();
    let (mut names, mut members) = (Vec::new(), HashMap::<&String, Vec<&Value>>::new());
    for (name, member) in objects.iter().copied().flatten() {
        names.extend((!members.contains_key(name)).then_some(name));
        members.entry(name).or_default().push(member);
    }
    if !names.is_empty() {
        let required: Vec<_> = names
            .iter()
            .filter(|name| members[**name].len() == objects.len())
            .collect();
        let properties: Value = names
            .iter()
            .map(|&name| (name.clone(), self::shape(&members[name], depth + 1)))
            .collect();
        shape.extend([
            ("required".into(), json!(required)),
            ("properties".into(), properties),
        ]);
    }
    let items: Vec<&Value> = samples
        .iter()
        .filter_map(|sample| sample.as_array())
        .flatten()
        .collect();
    if !items.is_empty() {
        shape.insert("items".into(), self::shape(&items, depth + 1).into());
    }
    shape
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_requires_what_every_sample_has_and_leaves_the_rest_open() {
        let sample = json!({"rows": [{"id": 1, "tag": "a", "gone": null}, {"id": 2, "gone": null}], "none": []});
        let validator = jsonschema::validator_for(&schema(&[&sample])).unwrap();
        assert!(validator.is_valid(&sample));
        assert!(
            validator
                .is_valid(&json!({"rows": [{"id": 2.5, "gone": "back", "new": 1}], "none": [1]}))
        );
        assert!(!validator.is_valid(&json!({"rows": [{"gone": null}], "none": []})));
        assert!(
            !validator.is_valid(&json!({"rows": [{"id": 1, "tag": 7, "gone": null}], "none": []}))
        );
    }
}
