//! Compiled JSON Schemas. What one asks is checked exactly, or the schema is refused.

mod document;
mod formats;
mod keywords;
mod numbers;
mod references;

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use jsonschema::json::Json;
use jsonschema::{Draft, ValidationError, Validator};
use serde_json::Value;

use self::document::Document;
pub(crate) use self::keywords::Problem;
use self::numbers::Constants;
pub use self::numbers::Decimal;
use self::references::References;
use crate::error::LoadError;
use crate::folder::Folder;

#[derive(Debug)]
pub struct Schema {
    root: Arc<Document>,
    validator: Validator,
    references: References,
    constants: Constants,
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
        Self::of(Document::parse(&name, &file)?, folder)
            .map_err(|problem| file.error_near(0, &format!("\"{}\"", problem.key), problem.message))
    }

    pub(crate) fn compile(name: &str, source: Value, folder: &Folder) -> Result<Self, Problem> {
        Self::of(Document::inline(name, source), folder)
    }

    fn of(root: Document, folder: &Folder) -> Result<Self, Problem> {
        let root = Arc::new(root);
        let references = References::new(folder, &root);
        let draft = Draft::default().detect(&root.value);
        keywords::check(&root.value, draft)?;
        let validator = build(&root, &references).map_err(|error| {
            let place = error.instance_path().as_str();
            let key = place.rsplit('/').next().filter(|key| !key.is_empty());
            let cause = references.in_short(&error.to_string());
            Problem::new(
                key.unwrap_or("$ref"),
                format!("not a usable JSON Schema: {cause}"),
            )
        })?;
        let documents = references.documents();
        keywords::check_referenced(&documents, draft)?;
        Ok(Self {
            constants: Constants::of(&documents),
            root,
            validator,
            references,
            others: Mutex::default(),
        })
    }

    pub fn name(&self) -> &str {
        &self.root.name
    }

    /// The files on disk that it was read from, with those that its `$ref`s name.
    pub fn files(&self) -> Vec<PathBuf> {
        self.references.folder().paths()
    }

    pub fn source(&self) -> &Value {
        &self.root.value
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
            let built = build(&self.root, &self.references);
            let validator = Arc::new(built.expect("the same schema compiled when it was loaded"));
            others.push(validator.clone());
            validator
        })
    }

    /// Whether it compares or divides any number. If not, it misjudges none.
    pub fn has_numbers(&self) -> bool {
        !self.constants.is_empty()
    }

    /// Whether a validator, which rounds to 64 bits, could misjudge the JSON number with this text.
    #[inline]
    pub fn may_misjudge(&self, number: &str) -> bool {
        self.constants.may_misjudge(number)
    }
}

fn build<F: Json>(
    root: &Document,
    references: &References,
) -> Result<Validator<F>, ValidationError<'static>> {
    let mut options = jsonschema::options_for::<F>();
    for (name, check) in formats::BEYOND_A_DRAFT {
        options = options.with_format(name, check);
    }
    options
        .should_validate_formats(true)
        .with_base_uri(references.address_of(&root.name))
        .with_retriever(references.clone())
        .build(&root.value)
}
