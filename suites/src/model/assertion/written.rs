//! An assertion as its file spells it, and the combinations of keys that make sense.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Assertion, Framing, Layout, Operand, Operator, Order, SchemaRef, SelectTest, Selection, Stream,
    StreamTest, Test,
};
use crate::forms::List;
use crate::rule::Rule;

/// Either `on` with rules for that stream, or `select` with one operator.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "WrittenAssertion")]
pub(super) struct Written {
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
        if let Operator::Contains(Operand::Literal(Value::Array(items)))
        | Operator::Lacks(Operand::Literal(Value::Array(items))) = &operator
            && items.is_empty()
        {
            return Err(format!(
                "`{}` with an empty list always holds",
                operator.rule()
            ));
        }
        let rule = operator.rule();
        Ok(SelectTest {
            selection: Selection {
                select,
                keys: self.keys.take().unwrap_or_default(),
                count: false,
            },
            some: self
                .some
                .take_if(|_| {
                    [Rule::Schema, Rule::Equals, Rule::Matches, Rule::Contains].contains(&rule)
                })
                .unwrap_or_default(),
            allow_empty: self
                .allow_empty
                .take_if(|_| ![Rule::Absent, Rule::Count].contains(&rule))
                .unwrap_or_default(),
            not: self.not.take().unwrap_or_default(),
            encoded: self
                .encoded
                .take_if(|_| rule == Rule::Lacks)
                .unwrap_or_default(),
            ignore: self
                .ignore
                .take_if(|_| [Rule::Equals, Rule::SameSet].contains(&rule))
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
    if let (Some(Operand::Literal(min)), Some(Operand::Literal(max))) = (&min, &max)
        && min
            .as_u64()
            .zip(max.as_u64())
            .is_some_and(|(min, max)| min > max)
    {
        return Err("`count` can never hold, as its `min` is above its `max`".into());
    }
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
