//! The closed assertion language: a rule for a stream's raw bytes, or a selection and one operator.

use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::forms::{Form, List};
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
    pub fn name(&self) -> &'static str {
        match self {
            Self::Schema(_) => "schema",
            Self::Equals(_) => "equals",
            Self::Contains(_) => "contains",
            Self::Lacks(_) => "lacks",
            Self::Matches(_) => "matches",
            Self::Count { .. } => "count",
            Self::SameSet(_) => "same-set",
            Self::Ordered(_) => "ordered",
            Self::Absent => "absent",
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

/// Either `on` with rules for that stream, or `select` with one operator.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "WrittenAssertion")]
struct Written {
    /// The clause that a failure breaks. By default the step's, or else the case's.
    clause: Option<String>,
    /// What a failure means, in words.
    message: Option<String>,
    /// A failure only warns, whatever the clause's level.
    #[serde(default)]
    advisory: bool,
    /// The stream whose raw bytes are judged.
    on: Option<Stream>,
    framing: Option<Framing>,
    /// With `embedded`: objects that have none of these members are diagnostics, not the result.
    having: Option<Vec<String>>,
    layout: Option<Layout>,
    /// The stream ends with a line feed.
    final_newline: Option<bool>,
    /// A stream with no bytes passes.
    allow_empty: Option<bool>,
    /// Report only findings of these rules.
    only: Option<Vec<String>>,
    /// Waive findings of these rules.
    except: Option<Vec<String>>,
    /// A JSONPath into the observation, or a list in which each continues from the one before.
    select: Option<List<String>>,
    /// Take the member names of the selected objects.
    keys: Option<bool>,
    /// One selected value that passes is enough.
    some: Option<bool>,
    /// The operator must not hold. An empty selection still fails.
    not: Option<bool>,
    /// With `lacks`: also as percent-encoding, JSON escapes, base64 or hex.
    encoded: Option<bool>,
    /// With `equals` or `same-set`: JSONPaths, from each side, of the parts that may differ.
    ignore: Option<List<String>>,
    /// The rule id of a finding. By default the operator's name.
    rule: Option<String>,
    schema: Option<SchemaRef>,
    equals: Option<Operand>,
    contains: Option<Operand>,
    lacks: Option<Operand>,
    matches: Option<String>,
    /// A number, a selection of one, or `{ min, max }`.
    count: Option<Value>,
    same_set: Option<Operand>,
    /// `ascending`, `descending`, or items that occur in this order.
    ordered: Option<Operand>,
    absent: Option<bool>,
}

impl TryFrom<Written> for Assertion {
    type Error = String;

    fn try_from(mut written: Written) -> Result<Self, String> {
        let test = match (written.on, written.select.take()) {
            (Some(on), None) => Test::Stream(written.take_stream_test(on)?),
            (None, Some(select)) => Test::Select(written.take_select_test(select)?),
            _ => return Err("an assertion has either `select` or `on`".into()),
        };
        if let Some(key) = written.unused_key() {
            let form = if written.on.is_some() { "on" } else { "select" };
            return Err(format!("`{key}` has no meaning in this `{form}` assertion"));
        }
        Ok(Self {
            clause: written.clause,
            message: written.message,
            advisory: written.advisory,
            test,
        })
    }
}

impl Written {
    fn take_stream_test(&mut self, on: Stream) -> Result<StreamTest, String> {
        let framing = self.framing.take();
        let test = StreamTest {
            on,
            framing,
            schema: self.schema.take(),
            having: self
                .having
                .take_if(|_| framing == Some(Framing::Embedded))
                .unwrap_or_default(),
            layout: self.layout.take(),
            final_newline: self.final_newline.take().unwrap_or_default(),
            allow_empty: self.allow_empty.take().unwrap_or_default(),
            only: self.only.take().unwrap_or_default(),
            except: self.except.take().unwrap_or_default(),
        };
        if test.schema.is_some() && matches!(framing, None | Some(Framing::Empty)) {
            return Err("`schema` on a stream needs a `framing` other than empty".into());
        }
        if framing.is_none() && test.layout.is_none() && !test.final_newline {
            return Err("`on` needs a `framing`, a `layout` or `final-newline = true`".into());
        }
        Ok(test)
    }

    fn take_select_test(&mut self, select: List<String>) -> Result<SelectTest, String> {
        let operators = [
            self.schema.take().map(Operator::Schema),
            self.equals.take().map(Operator::Equals),
            self.contains.take().map(Operator::Contains),
            self.lacks.take().map(Operator::Lacks),
            self.matches.take().map(Operator::Matches),
            self.count.take().map(count).transpose()?,
            self.same_set.take().map(Operator::SameSet),
            self.ordered
                .take()
                .map(order)
                .transpose()?
                .map(Operator::Ordered),
            self.absent
                .take_if(|absent| *absent)
                .map(|_| Operator::Absent),
        ];
        let mut operators = operators.into_iter().flatten();
        let (Some(operator), None) = (operators.next(), operators.next()) else {
            return Err("`select` needs exactly one of `schema`, `equals`, `contains`, `lacks`, `matches`, \
                        `count`, `same-set`, `ordered` and `absent = true`"
                .into());
        };
        let name = operator.name();
        Ok(SelectTest {
            selection: Selection {
                select,
                keys: self.keys.take().unwrap_or_default(),
                count: false,
            },
            some: self
                .some
                .take_if(|_| ["schema", "equals", "matches", "contains"].contains(&name))
                .unwrap_or_default(),
            not: self.not.take().unwrap_or_default(),
            encoded: self
                .encoded
                .take_if(|_| name == "lacks")
                .unwrap_or_default(),
            ignore: self
                .ignore
                .take_if(|_| ["equals", "same-set"].contains(&name))
                .map(|paths| paths.to_vec())
                .unwrap_or_default(),
            rule: self.rule.take(),
            operator,
        })
    }

    fn unused_key(&self) -> Option<&'static str> {
        macro_rules! given {
            ($($key:ident)*) => { [$((stringify!($key), self.$key.is_some())),*] };
        }
        let keys = given!(framing having layout only except keys some not encoded ignore rule equals contains lacks matches count ordered absent);
        let hyphenated = [
            ("final-newline", self.final_newline.is_some()),
            ("allow-empty", self.allow_empty.is_some()),
            ("same-set", self.same_set.is_some()),
        ];
        keys.into_iter()
            .chain(hyphenated)
            .find_map(|(key, given)| given.then_some(key))
    }
}

fn count(written: Value) -> Result<Operator, String> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Bounds {
        min: Option<Operand>,
        max: Option<Operand>,
    }
    let bounds = if written.is_object() && written.get("select").is_none() {
        written
    } else {
        serde_json::json!({ "min": written, "max": written })
    };
    let Bounds { min, max } =
        serde_json::from_value(bounds).map_err(|error| format!("`count`: {error}"))?;
    let is_number = |bound: &Operand| match bound {
        Operand::Literal(Value::String(text)) => crate::placeholder::whole(text).is_some(),
        Operand::Literal(value) => value.is_u64(),
        Operand::Selection(_) => true,
    };
    if min.iter().chain(&max).all(is_number) && (min.is_some() || max.is_some()) {
        return Ok(Operator::Count { min, max });
    }
    Err("`count` takes a whole number, a selection of one, or a table with `min` or `max`".into())
}

fn order(written: Operand) -> Result<Order, String> {
    match &written {
        Operand::Literal(Value::String(word)) if word == "ascending" => Ok(Order::Ascending),
        Operand::Literal(Value::String(word)) if word == "descending" => Ok(Order::Descending),
        Operand::Literal(Value::Array(_)) | Operand::Selection(_) => Ok(Order::As(written)),
        Operand::Literal(_) => {
            Err("`ordered` takes \"ascending\", \"descending\", a list or a selection".into())
        }
    }
}
