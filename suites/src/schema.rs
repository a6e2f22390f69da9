//! Compiled JSON Schemas. A `$ref` reaches files of the same folder tree, never the network.

use std::path::Path;

use jsonschema::{Retrieve, Uri, Validator};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

use crate::error::LoadError;
use crate::folder::Folder;

/// Deep enough that a `$ref` may climb out of the folder with `..`.
const BASE: &str = "suite:///_/_/_/_/_/_/_/_/";

#[derive(Debug)]
pub struct Schema {
    name: String,
    source: Value,
    validator: Validator,
}

impl Schema {
    pub fn from_file(path: &Path) -> Result<Self, LoadError> {
        let folder = Folder::on_disk(path.parent().unwrap_or(Path::new("")));
        Self::named(
            &path.file_name().unwrap_or_default().to_string_lossy(),
            &folder,
        )
    }

    /// A schema that is not in a file. Its `$ref`s start from the working folder.
    pub fn from_value(name: &str, source: Value) -> Result<Self, LoadError> {
        Self::compile(name, source, &Folder::on_disk(Path::new("")))
            .map_err(|problem| LoadError::new(name, problem.message))
    }

    pub(crate) fn named(name: &str, folder: &Folder) -> Result<Self, LoadError> {
        let name = folder.schema_path(name);
        let file = folder.read(&name)?;
        Self::compile(&name, file.json()?, folder)
            .map_err(|problem| file.error_near(0, &format!("\"{}\"", problem.key), problem.message))
    }

    pub(crate) fn compile(name: &str, source: Value, folder: &Folder) -> Result<Self, Problem> {
        refuse_misspelt_keywords(&source)?;
        let path: Vec<String> = name
            .split('/')
            .map(|part| utf8_percent_encode(part, NON_ALPHANUMERIC).to_string())
            .collect();
        let validator = jsonschema::options()
            .should_validate_formats(true)
            .with_base_uri(format!("{BASE}{}", path.join("/")))
            .with_retriever(Neighbours(folder.clone()))
            .build(&source)
            .map_err(|error| Problem {
                key: error
                    .instance_path()
                    .as_str()
                    .rsplit('/')
                    .next()
                    .unwrap_or_default()
                    .to_owned(),
                message: format!(
                    "not a usable JSON Schema: {}",
                    error.to_string().replace(BASE, "")
                ),
            })?;
        Ok(Self {
            name: name.to_owned(),
            source,
            validator,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn source(&self) -> &Value {
        &self.source
    }

    pub fn validator(&self) -> &Validator {
        &self.validator
    }
}

pub(crate) struct Problem {
    /// The keyword at fault.
    pub key: String,
    pub message: String,
}

struct Neighbours(Folder);

impl Retrieve for Neighbours {
    fn retrieve(
        &self,
        uri: &Uri<String>,
    ) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        let path = percent_decode_str(uri.path().as_str()).decode_utf8()?;
        let name = if uri.scheme().as_str() == "suite" {
            let below = path.trim_start_matches("/_");
            let climbed = BASE
                .matches("/_")
                .count()
                .saturating_sub((path.len() - below.len()) / 2);
            format!("{}{}", "../".repeat(climbed), below.trim_start_matches('/'))
        } else {
            // Under an `$id` on the web, a sibling's address is on the web too.
            self.0
                .schema_path(path.rsplit('/').next().unwrap_or_default())
        };
        let source = self.0.read(&name)?.json()?;
        refuse_misspelt_keywords(&source)
            .map_err(|problem| format!("{name}: {}", problem.message))?;
        Ok(source)
    }
}

const HOLD_SCHEMAS: &str = "additionalItems additionalProperties allOf anyOf contains else if items not oneOf \
    prefixItems propertyNames then unevaluatedItems unevaluatedProperties";
const HOLD_NAMED_SCHEMAS: &str = "$defs definitions dependentSchemas patternProperties properties";
const HOLD_VALUES: &str = "$ref const dependencies dependentRequired enum exclusiveMaximum exclusiveMinimum format \
    maxContains maxItems maxLength maxProperties maximum minContains minItems minLength minProperties minimum \
    multipleOf pattern required type uniqueItems";

/// JSON Schema ignores a keyword that it does not know, so a typo would switch a check off.
fn refuse_misspelt_keywords(schema: &Value) -> Result<(), Problem> {
    let among = |list: &str, key: &str| list.split(' ').any(|keyword| keyword == key);
    if let Value::Array(schemas) = schema {
        return schemas.iter().try_for_each(refuse_misspelt_keywords);
    }
    for (key, value) in schema.as_object().into_iter().flatten() {
        if among(HOLD_SCHEMAS, key) {
            refuse_misspelt_keywords(value)?;
        } else if among(HOLD_NAMED_SCHEMAS, key) {
            value
                .as_object()
                .into_iter()
                .flatten()
                .try_for_each(|(_, inner)| refuse_misspelt_keywords(inner))?;
        } else if !among(HOLD_VALUES, key) && !key.starts_with("x-") {
            let keywords = [HOLD_SCHEMAS, HOLD_NAMED_SCHEMAS, HOLD_VALUES];
            let near = keywords
                .iter()
                .flat_map(|list| list.split(' '))
                .find(|keyword| {
                    let slips =
                        strsim::damerau_levenshtein(&key.to_lowercase(), &keyword.to_lowercase());
                    keyword.len() > 3 && slips <= 1 + keyword.len() / 10
                });
            if let Some(near) = near {
                let message = format!(
                    "unknown keyword `{key}`; did you mean `{near}`? (start a keyword of your own with `x-`)"
                );
                return Err(Problem {
                    key: key.clone(),
                    message,
                });
            }
        }
    }
    Ok(())
}
