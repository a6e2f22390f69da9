//! JSON Schema ignores a keyword that it does not know or cannot apply, which would switch a check off.

use std::collections::BTreeSet;
use std::sync::Arc;

use jsonschema::Draft;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::document::Document;
use super::formats;

const HOLD_SCHEMAS: &str = "additionalItems additionalProperties allOf anyOf contains else if items not oneOf \
    prefixItems propertyNames then unevaluatedItems unevaluatedProperties";
const HOLD_NAMED_SCHEMAS: &str =
    "$defs definitions dependencies dependentSchemas patternProperties properties";
const HOLD_VALUES: &str = "$dynamicRef $recursiveRef $ref const dependentRequired enum exclusiveMaximum \
    exclusiveMinimum format maxContains maxItems maxLength maxProperties maximum minContains minItems minLength \
    minProperties minimum multipleOf pattern required type uniqueItems";

/// Each keyword does nothing without the other.
const NEEDS: [(&str, &str); 4] = [
    ("then", "if"),
    ("else", "if"),
    ("minContains", "contains"),
    ("maxContains", "contains"),
];

/// Why a schema is refused.
pub struct Problem {
    /// The keyword at fault.
    pub key: String,
    pub message: String,
}

impl Problem {
    pub fn new(key: &str, message: String) -> Self {
        Self {
            key: key.to_owned(),
            message,
        }
    }
}

/// Checks a schema, or a list of them, and those that it holds.
pub fn check(schema: &Value, draft: Draft) -> Result<(), Problem> {
    if let Value::Array(schemas) = schema {
        return schemas.iter().try_for_each(|schema| check(schema, draft));
    }
    let draft = draft.detect(schema);
    let Value::Object(members) = schema else {
        return Ok(());
    };
    for (key, value) in members {
        if let Some(message) = objection(key, value, members, draft) {
            return Err(Problem::new(key, message));
        }
        if among(HOLD_SCHEMAS, key) {
            check(value, draft)?;
        } else if among(HOLD_NAMED_SCHEMAS, key) {
            let mut named = value.as_object().into_iter().flat_map(Map::values);
            named.try_for_each(|inner| check(inner, draft))?;
        }
    }
    Ok(())
}

/// Checks what `$ref`s reach: other documents, and places such as `#/components/schemas/User`.
pub fn check_referenced(documents: &[Arc<Document>], draft: Draft) -> Result<(), Problem> {
    let members = documents.iter().flat_map(|document| document.members());
    let pointers: BTreeSet<_> = members
        .filter(|(key, _)| *key == "$ref")
        .filter_map(|(_, address)| Some(address.as_str()?.split_once('#')?.1))
        .chain([""])
        .map(|pointer| percent_decode_str(pointer).decode_utf8_lossy())
        .collect();
    for Document { name, value, .. } in documents.iter().map(Arc::as_ref) {
        for schema in pointers.iter().filter_map(|pointer| value.pointer(pointer)) {
            check(schema, draft.detect(value)).map_err(|problem| {
                Problem::new(&problem.key, format!("{name}: {}", problem.message))
            })?;
        }
    }
    Ok(())
}

fn among(list: &str, key: &str) -> bool {
    list.split(' ').any(|keyword| keyword == key)
}

fn objection(
    key: &str,
    value: &Value,
    schema: &Map<String, Value>,
    draft: Draft,
) -> Option<String> {
    let lists = [HOLD_SCHEMAS, HOLD_NAMED_SCHEMAS, HOLD_VALUES];
    let mut keywords = lists.iter().flat_map(|list| list.split(' '));
    if key == "nullable" && *value == true {
        let types = schema.get("type")?;
        let has_null = *types == "null"
            || types
                .as_array()
                .is_some_and(|types| types.contains(&"null".into()));
        return (!has_null).then(|| {
            "`nullable` is OpenAPI's, and JSON Schema ignores it; add \"null\" to `type`".into()
        });
    }
    if !lists.iter().any(|list| among(list, key)) {
        let near = keywords.find(|keyword| {
            let slips = strsim::damerau_levenshtein(&key.to_lowercase(), &keyword.to_lowercase());
            keyword.len() > 3 && slips <= 1 + keyword.len() / 10 && !key.starts_with("x-")
        })?;
        return Some(format!(
            "unknown keyword `{key}`; did you mean `{near}`? (start a keyword of your own with `x-`)"
        ));
    }
    // A pointer reaches into `$defs` in any draft.
    if !draft.is_known_keyword(key) && key != "$defs" {
        return Some(format!(
            "`{key}` does nothing in the draft that `$schema` names; name a later draft, or leave `$schema` out"
        ));
    }
    if let Some((_, other)) = NEEDS
        .iter()
        .find(|(own, other)| *own == key && !schema.contains_key(*other))
    {
        return Some(format!("`{key}` does nothing without `{other}` beside it"));
    }
    let format = value.as_str().filter(|_| key == "format")?;
    let meant = formats::meant_by(format)?;
    Some(format!(
        "unknown format `{format}`, which would not be checked; did you mean `{meant}`? (start a format of your own with `x-`)"
    ))
}
