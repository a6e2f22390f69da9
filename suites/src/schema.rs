//! Compiled JSON Schemas. A `$ref` reaches files of the same folder tree, never the network.

use std::any::Any;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use jsonschema::json::Json;
use jsonschema::{Retrieve, Uri, ValidationError, Validator};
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
    neighbours: Neighbours,
    /// Validators for other representations of JSON, each built when first asked for.
    others: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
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
        let neighbours = Neighbours {
            folder: folder.clone(),
            retrieved: Arc::default(),
        };
        let validator = build(name, &source, &neighbours).map_err(|error| Problem {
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
            neighbours,
            others: Mutex::default(),
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The files on disk that it was read from, with those that its `$ref`s name.
    pub fn files(&self) -> Vec<PathBuf> {
        self.neighbours.folder.paths()
    }

    pub fn source(&self) -> &Value {
        &self.source
    }

    pub fn validator(&self) -> &Validator {
        &self.validator
    }

    /// The same validator for JSON that is not held as a `Value`.
    pub fn validator_for<F: Json>(&self) -> Arc<Validator<F>> {
        let mut others = self.others.lock().unwrap_or_else(PoisonError::into_inner);
        let known = others
            .iter()
            .find_map(|other| other.clone().downcast().ok());
        known.unwrap_or_else(|| {
            let built = build(&self.name, &self.source, &self.neighbours);
            let validator = Arc::new(built.expect("the same schema compiled when it was loaded"));
            others.push(validator.clone());
            validator
        })
    }
}

fn build<F: Json>(
    name: &str,
    source: &Value,
    neighbours: &Neighbours,
) -> Result<Validator<F>, ValidationError<'static>> {
    let path: Vec<String> = name
        .split('/')
        .map(|part| utf8_percent_encode(part, NON_ALPHANUMERIC).to_string())
        .collect();
    jsonschema::options_for::<F>()
        .should_validate_formats(true)
        .with_base_uri(format!("{BASE}{}", path.join("/")))
        .with_retriever(neighbours.clone())
        .build(source)
}

pub(crate) struct Problem {
    /// The keyword at fault.
    pub key: String,
    pub message: String,
}

#[derive(Clone, Debug)]
struct Neighbours {
    folder: Folder,
    /// By address. A later build must see what the first saw, whatever became of the files.
    retrieved: Arc<Mutex<HashMap<String, Value>>>,
}

impl Retrieve for Neighbours {
    fn retrieve(
        &self,
        uri: &Uri<String>,
    ) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        let mut retrieved = self
            .retrieved
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(source) = retrieved.get(uri.as_str()) {
            return Ok(source.clone());
        }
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
            self.folder
                .schema_path(path.rsplit('/').next().unwrap_or_default())
        };
        let source = self.folder.read(&name)?.json()?;
        refuse_misspelt_keywords(&source)
            .map_err(|problem| format!("{name}: {}", problem.message))?;
        retrieved.insert(uri.as_str().to_owned(), source.clone());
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
