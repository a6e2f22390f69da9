//! A selection from the observation, held to one operator.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::HashSet;

use clivet_simulator::credentials::Finder;
use clivet_suites::Rule;
use clivet_suites::assertion::{Operand, Operator, Order, SelectTest, Selection};
use clivet_suites::observation::leading_names;
use clivet_suites::placeholder::as_text;
use regex::Regex;
use serde_json::Value;
use serde_json_path::JsonPath;

use super::breach::{Breach, Judged, Unjudged};
use super::exact;
use super::values::{canonical, compare, difference, equal, find};
use super::wording::{headline, subject};

type Selected<'a> = Vec<Cow<'a, Value>>;

/// How an operator failed, at which place below the selection.
struct Miss {
    place: String,
    seen: String,
    /// In place of the whole operand, when one part of it says more.
    expected: Option<String>,
}

/// `test` has had its placeholders expanded.
pub fn check(test: &SelectTest, observation: &Value) -> Judged {
    let path = path_of(&test.selection);
    let breach = |message: String| Breach {
        label: test.rule.clone(),
        shortfall: true,
        timing: test.rule.as_deref().is_some_and(Rule::is_about_time),
        ..Breach::new(test.operator.rule(), message)
    };
    let selected = select(&test.selection, observation)?;
    if test.allow_empty && selected.is_empty() {
        return Ok(Vec::new());
    }
    let mut operand = Vec::new();
    for written in test.operator.operands() {
        let values = resolve(written, observation)?;
        if let (Operand::Selection(other), true, false) = (
            written,
            values.is_empty(),
            matches!(test.operator, Operator::SameSet(_)),
        ) {
            let message = format!(
                "{} is missing, so {} cannot be compared with it",
                subject(&path_of(other)),
                subject(&path)
            );
            return Ok(vec![breach(message)]);
        }
        operand.extend(values);
    }
    let expected = format!(
        "{}{}",
        if test.not { "not " } else { "" },
        in_words(test, &operand)
    );
    if selected.is_empty() && !matches!(test.operator, Operator::Absent | Operator::Count { .. }) {
        return Ok(vec![
            breach(format!("{} is missing", subject(&path))).versus(expected, "nothing"),
        ]);
    }
    let miss = apply(test, &selected, &operand)?;
    if exact::rests_on_rounding(&test.operator, &selected, &operand, miss.is_none()) {
        return Err(exact::rounded());
    }
    let miss = match (miss, test.not) {
        (miss, false) => miss,
        (Some(_), true) => None,
        (None, true) => Some(Miss::seeing(listed(&selected))),
    };
    let breach = miss.map(
        |Miss {
             place,
             seen,
             expected: part,
         }| {
            let expected = part.unwrap_or(expected);
            Breach {
                shortfall: is_shortfall(test, &selected, &operand),
                ..breach(headline(test, &(path + &place), &expected, &seen)).versus(expected, seen)
            }
        },
    );
    Ok(breach.into_iter().collect())
}

/// Whether a failure shows only that something is missing or late, and not that a wrong thing is there.
fn is_shortfall(test: &SelectTest, selected: &Selected, operand: &Selected) -> bool {
    let reached = leading_names(&test.selection.select[0]);
    let is_about = |members: &[&str]| {
        reached
            .iter()
            .all(|names| names.first().is_some_and(|name| members.contains(name)))
    };
    match (&test.operator, test.not) {
        _ if is_about(&["exit", "signal", "duration_ms"]) => true,
        (Operator::Contains(_) | Operator::Matches(_), false)
        | (Operator::Absent | Operator::Lacks(_), true) => true,
        (Operator::Count { min: Some(_), .. }, false) => {
            compare(&count(&test.selection, selected), &operand[0]).is_some_and(Ordering::is_lt)
        }
        _ => test.some && !test.not,
    }
}

pub fn select<'a>(selection: &Selection, observation: &'a Value) -> Result<Selected<'a>, Unjudged> {
    let mut nodes = vec![observation];
    for path in selection.select.iter() {
        let path = parse(path)?;
        nodes = nodes
            .into_iter()
            .flat_map(|node| path.query(node))
            .collect();
    }
    let selected: Selected = if selection.keys {
        let objects: Vec<_> = nodes.into_iter().filter_map(Value::as_object).collect();
        let names = objects.iter().flat_map(|members| members.keys());
        let listed = (!objects.is_empty()).then(|| Cow::Owned(names.cloned().collect()));
        listed.into_iter().collect()
    } else {
        nodes.into_iter().map(Cow::Borrowed).collect()
    };
    if selection.count {
        return Ok(vec![Cow::Owned(count(selection, &selected))]);
    }
    Ok(selected)
}

fn count(selection: &Selection, selected: &Selected) -> Value {
    if selection.keys {
        items(selected).len()
    } else {
        selected.len()
    }
    .into()
}

pub fn parse(path: &str) -> Result<JsonPath, Unjudged> {
    JsonPath::parse(path).map_err(|error| Unjudged(format!("`{path}` is not a JSONPath: {error}")))
}

fn path_of(selection: &Selection) -> String {
    let continued = selection
        .select
        .iter()
        .map(|path| path.trim_start_matches('$'));
    format!("${}", continued.collect::<String>())
}

fn resolve<'a>(operand: &'a Operand, observation: &'a Value) -> Result<Selected<'a>, Unjudged> {
    match operand {
        Operand::Literal(value) => Ok(vec![Cow::Borrowed(value)]),
        Operand::Selection(selection) => select(selection, observation),
    }
}

/// One list stands for its items.
fn items<'a>(selected: &'a Selected) -> Vec<&'a Value> {
    match &selected[..] {
        [one] if one.is_array() => one.as_array().into_iter().flatten().collect(),
        many => many.iter().map(AsRef::as_ref).collect(),
    }
}

fn listed<T: AsRef<Value>>(values: &[T]) -> String {
    const MOST: usize = 100;
    let shown: Vec<String> = values
        .iter()
        .take(MOST)
        .map(|value| value.as_ref().to_string())
        .collect();
    shown.join(", ") + if values.len() > MOST { ", …" } else { "" }
}

fn in_words(test: &SelectTest, operand: &Selected) -> String {
    let one = if test.some { "one that is " } else { "" };
    match &test.operator {
        Operator::Schema(schema) if schema.get().name() == "inline" => {
            format!("{one}valid under {}", schema.get().source())
        }
        Operator::Schema(schema) => format!("{one}valid under {}", schema.get().name()),
        Operator::Equals(_) => format!("{one}{}", listed(operand)),
        Operator::Contains(_) => format!("containing {}", listed(operand)),
        Operator::Lacks(_) => format!("free of {}", listed(operand)),
        Operator::Matches(pattern) => format!("{one}matching /{pattern}/"),
        Operator::Count { min, max } => match (&operand[..], min, max) {
            ([least, most], ..) if least == most => format!("exactly {least}"),
            ([least, most], ..) => format!("from {least} to {most}"),
            (_, Some(_), _) => format!("at least {}", listed(operand)),
            _ => format!("at most {}", listed(operand)),
        },
        Operator::SameSet(_) => format!("the same members as {}", listed(operand)),
        Operator::Ordered(Order::Ascending) => "ascending".into(),
        Operator::Ordered(Order::Descending) => "descending".into(),
        Operator::Ordered(Order::As(_)) => format!("in the order {}", listed(operand)),
        Operator::Absent => "nothing".into(),
    }
}

impl Miss {
    fn seeing(seen: impl ToString) -> Self {
        Self {
            place: String::new(),
            seen: seen.to_string(),
            expected: None,
        }
    }
}

fn apply(
    test: &SelectTest,
    selected: &Selected,
    operand: &Selected,
) -> Result<Option<Miss>, Unjudged> {
    let each = |miss_of: &dyn Fn(&Value) -> Option<Miss>| {
        if test.some {
            return selected
                .iter()
                .all(|value| miss_of(value).is_some())
                .then(|| Miss::seeing(listed(selected)));
        }
        selected.iter().find_map(|value| miss_of(value))
    };
    let unless = |holds: bool| (!holds).then(|| Miss::seeing(listed(selected)));
    let ignored = test
        .ignore
        .iter()
        .map(|path| parse(path))
        .collect::<Result<Vec<_>, _>>()?;
    Ok(match &test.operator {
        Operator::Schema(schema) => each(&|value| {
            let error = schema.get().validator().validate(value).err()?;
            Some(Miss {
                place: error.instance_path().to_string().replace('/', "."),
                ..Miss::seeing(&error)
            })
        }),
        Operator::Equals(_) => {
            let as_list = |values: &Selected| {
                values
                    .iter()
                    .map(|value| value.as_ref().clone())
                    .collect::<Value>()
            };
            match &operand[..] {
                [one] => each(&|value| inequality(value, one, &ignored)),
                _ => inequality(&as_list(selected), &as_list(operand), &ignored),
            }
        }
        Operator::Contains(_) => {
            let missing = items(operand)
                .into_iter()
                .find(|needle| search(selected, needle, false).is_none());
            missing.map(|needle| Miss {
                expected: Some(format!("containing {needle}")),
                ..Miss::seeing(listed(selected))
            })
        }
        Operator::Lacks(_) => items(operand).into_iter().find_map(|needle| {
            let in_text = || search(selected, &long_digits(needle)?, test.encoded);
            let found = search(selected, needle, test.encoded).or_else(in_text)?;
            Some(Miss {
                expected: Some(format!("free of {needle}")),
                ..found
            })
        }),
        Operator::Matches(pattern) => {
            let regex = Regex::new(pattern).map_err(|error| Unjudged(error.to_string()))?;
            each(&|value| (!regex.is_match(&as_text(value))).then(|| Miss::seeing(value)))
        }
        Operator::Count { min, max } => {
            let count = count(&test.selection, selected);
            let least = min
                .as_ref()
                .and(operand.first())
                .is_none_or(|least| compare(&count, least).is_some_and(Ordering::is_ge));
            let most = max
                .as_ref()
                .and(operand.last())
                .is_none_or(|most| compare(&count, most).is_some_and(Ordering::is_le));
            (!(least && most)).then(|| Miss::seeing(count))
        }
        Operator::SameSet(_) => {
            let set = |values| {
                let members: Value = items(values).into_iter().cloned().collect();
                let mut set: HashSet<_> = members
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(canonical)
                    .collect();
                for member in ignored.iter().flat_map(|path| path.query(&members)) {
                    set.remove(&canonical(member));
                }
                set
            };
            unless(set(selected) == set(operand))
        }
        Operator::Ordered(Order::As(_)) => unless(occur_in_order(selected, &items(operand))),
        Operator::Ordered(order) => {
            let wrong = if matches!(order, Order::Ascending) {
                Ordering::Greater
            } else {
                Ordering::Less
            };
            unless(
                items(selected)
                    .windows(2)
                    .all(|pair| compare(pair[0], pair[1]).is_some_and(|order| order != wrong)),
            )
        }
        Operator::Absent => unless(selected.is_empty()),
    })
}

fn inequality(seen: &Value, expected: &Value, ignored: &[JsonPath]) -> Option<Miss> {
    let [seen, expected] = [seen, expected].map(|value| without(value, ignored));
    let (place, seen, expected) = difference(&seen, &expected)?;
    let shown = |value: Option<&Value>| value.map_or("nothing".to_owned(), Value::to_string);
    Some(Miss {
        place,
        seen: shown(seen),
        expected: Some(shown(expected)),
    })
}

fn without<'a>(value: &'a Value, ignored: &[JsonPath]) -> Cow<'a, Value> {
    let mut rest = Cow::Borrowed(value);
    for node in ignored.iter().flat_map(|path| path.query_located(value)) {
        let pointer = node.location().to_json_pointer();
        let Some((parent, last)) = pointer.rsplit_once('/') else {
            continue;
        };
        if let Some(Value::Object(members)) = rest.to_mut().pointer_mut(parent) {
            members.shift_remove(&last.replace("~1", "/").replace("~0", "~"));
        } else if let Some(item) = rest.to_mut().pointer_mut(&pointer) {
            item.take();
        }
    }
    rest
}

/// A captured PIN is a number, and leaks as text. Fewer digits would match by chance.
fn long_digits(needle: &Value) -> Option<Value> {
    let digits = needle.as_number()?.to_string();
    (digits.len() >= 4).then(|| digits.into())
}

fn search(selected: &Selected, needle: &Value, encoded: bool) -> Option<Miss> {
    let wanted = needle.as_str().unwrap_or_default();
    let finder = (encoded && needle.is_string()).then(|| Finder::new([wanted]));
    let in_text = |text: &str| {
        finder.as_ref().map_or_else(
            || text.contains(wanted),
            |finder| !finder.find(text.as_bytes()).is_empty(),
        )
    };
    let (place, holder) = selected
        .iter()
        .find_map(|value| find(value, needle, &in_text))?;
    // A file or a stream is long, so show the line that matters.
    let line = holder
        .split("\\n")
        .find(|line| in_text(line))
        .unwrap_or(&holder);
    Some(Miss {
        place,
        ..Miss::seeing(line)
    })
}

fn occur_in_order(selected: &Selected, wanted: &[&Value]) -> bool {
    if let [one] = &selected[..]
        && let Some(text) = one.as_str()
    {
        return wanted
            .iter()
            .try_fold(text, |rest, item| Some(rest.split_once(&as_text(item))?.1))
            .is_some();
    }
    let mut rest = items(selected).into_iter();
    wanted
        .iter()
        .all(|item| rest.any(|value| equal(value, item)))
}

#[cfg(test)]
mod tests;
