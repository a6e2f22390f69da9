//! The closed assertion language: a rule for a stream's raw bytes, or a selection and one operator.

mod written;

use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use self::written::Written;
use crate::forms::{Form, List};
use crate::rule::Rule;
use crate::schema::Schema;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
#[schemars(with = "Written")]
pub struct Assertion {
    /// By default the step's clause, or else the case's.
    pub clause: Option<String>,
    /// What a failure means, in words.
    pub message: Option<String>,
    /// A failure only warns, whatever the clause's level.
    pub advisory: bool,
    pub test: Test,
}

#[derive(Clone, Debug)]
pub enum Test {
    Stream(StreamTest),
    Select(SelectTest),
}

#[derive(Clone, Debug, Default)]
pub struct StreamTest {
    pub on: Stream,
    pub framing: Option<Framing>,
    pub schema: Option<SchemaRef>,
    pub having: Vec<String>,
    pub layout: Option<Layout>,
    pub final_newline: bool,
    pub allow_empty: bool,
    pub only: Vec<String>,
    pub except: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct SelectTest {
    pub selection: Selection,
    pub operator: Operator,
    pub some: bool,
    /// It holds when nothing is selected.
    pub allow_empty: bool,
    pub not: bool,
    pub encoded: bool,
    pub ignore: Vec<String>,
    /// The rule id of a finding, when it is not the operator's name.
    pub rule: Option<String>,
}

/// JSONPaths, each applied to what the one before selected.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Selection {
    pub select: List<String>,
    /// Take the member names of the selected objects.
    #[serde(default)]
    pub keys: bool,
    /// Take the number of values.
    #[serde(default)]
    pub count: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stream {
    #[default]
    Stdout,
    Stderr,
    /// Whichever stream fits better, for a contract that names none.
    Either,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Framing {
    /// Exactly one JSON value.
    Document,
    /// One JSON object on each line.
    Lines,
    /// `document` or `lines`, whichever fits.
    Json,
    /// Exactly one JSON object, on lines of its own, among any other lines.
    Embedded,
    Empty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Layout {
    Compact,
    Indented,
}

#[derive(Clone, Debug)]
pub enum Operator {
    Schema(SchemaRef),
    Equals(Operand),
    Contains(Operand),
    Lacks(Operand),
    Matches(String),
    Count {
        min: Option<Operand>,
        max: Option<Operand>,
    },
    SameSet(Operand),
    Ordered(Order),
    Absent,
}

#[derive(Clone, Debug)]
pub enum Order {
    Ascending,
    Descending,
    /// These items occur in this order.
    As(Operand),
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "Value")]
pub enum Operand {
    Literal(Value),
    Selection(Selection),
}

impl TryFrom<Value> for Operand {
    type Error = serde_json::Error;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let members = value.as_object().map_or(0, Map::len);
        match (value.get("select"), value.get("json")) {
            (Some(_), _) => serde_json::from_value(value).map(Self::Selection),
            (_, Some(Value::String(text))) if members == 1 => {
                serde_json::from_str(text).map(Self::Literal)
            }
            _ => Ok(Self::Literal(value)),
        }
    }
}

/// A schema's file name, or the schema itself as a table.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct SchemaRef {
    pub(crate) written: Form<String, Map<String, Value>>,
    #[serde(skip)]
    pub(crate) compiled: OnceLock<Arc<Schema>>,
}

impl SchemaRef {
    pub fn get(&self) -> &Arc<Schema> {
        self.compiled
            .get()
            .expect("loading a suite compiles every schema that it names")
    }
}

impl From<Schema> for SchemaRef {
    fn from(schema: Schema) -> Self {
        Self {
            written: Form::Short(schema.name().to_owned()),
            compiled: Arc::new(schema).into(),
        }
    }
}

impl Assertion {
    pub fn stream_test(&self) -> Option<&StreamTest> {
        match &self.test {
            Test::Stream(test) => Some(test),
            Test::Select(_) => None,
        }
    }

    /// The JSONPaths that start at the observation.
    pub fn first_paths(&self) -> Vec<&String> {
        match &self.test {
            Test::Stream(_) => Vec::new(),
            Test::Select(test) => test
                .selections()
                .filter_map(|selection| selection.select.first())
                .collect(),
        }
    }
}

impl Operator {
    /// The rule that a failure breaks, whose id is the operator's key.
    pub fn rule(&self) -> Rule {
        match self {
            Self::Schema(_) => Rule::Schema,
            Self::Equals(_) => Rule::Equals,
            Self::Contains(_) => Rule::Contains,
            Self::Lacks(_) => Rule::Lacks,
            Self::Matches(_) => Rule::Matches,
            Self::Count { .. } => Rule::Count,
            Self::SameSet(_) => Rule::SameSet,
            Self::Ordered(_) => Rule::Ordered,
            Self::Absent => Rule::Absent,
        }
    }

    pub fn operands(&self) -> Vec<&Operand> {
        match self {
            Self::Equals(operand)
            | Self::Contains(operand)
            | Self::Lacks(operand)
            | Self::SameSet(operand)
            | Self::Ordered(Order::As(operand)) => vec![operand],
            Self::Count { min, max } => min.iter().chain(max).collect(),
            Self::Schema(_) | Self::Matches(_) | Self::Ordered(_) | Self::Absent => Vec::new(),
        }
    }
}

impl SelectTest {
    /// Its own selection, and those among its operands.
    pub fn selections(&self) -> impl Iterator<Item = &Selection> {
        let operands = self
            .operator
            .operands()
            .into_iter()
            .filter_map(|operand| match operand {
                Operand::Selection(selection) => Some(selection),
                Operand::Literal(_) => None,
            });
        std::iter::once(&self.selection).chain(operands)
    }
}
