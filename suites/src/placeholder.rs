//! `{name}` in the text of suites and targets. What a placeholder stands for is never expanded again.

use serde_json::Value;

/// Lower-case words joined by `.` or `-`, starting with a letter.
pub fn is_name(name: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty()
            && word
                .bytes()
                .all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
    };
    name.starts_with(|c: char| c.is_ascii_lowercase()) && name.split(['.', '-']).all(is_word)
}

/// The offset and name of each `{name}`, escaped or not. Braces around anything else are plain text.
fn scan(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.match_indices('{').filter_map(|(open, _)| {
        let rest = &text[open + 1..];
        let (name, after) = rest.split_at(rest.find(['{', '}'])?);
        (after.starts_with('}') && is_name(name)).then_some((open, name))
    })
}

fn is_escaped(text: &str, open: usize) -> bool {
    text[..open].ends_with('\\')
}

pub fn names(text: &str) -> impl Iterator<Item = &str> {
    scan(text)
        .filter(|&(open, _)| !is_escaped(text, open))
        .map(|(_, name)| name)
}

/// The name, when the text is one placeholder and nothing else.
pub fn whole(text: &str) -> Option<&str> {
    text.strip_prefix('{')?
        .strip_suffix('}')
        .filter(|name| is_name(name))
}

/// Replaces each `{name}`, and takes the backslash off each `\{name}`.
pub fn expand<E>(text: &str, lookup: impl FnMut(&str) -> Result<String, E>) -> Result<String, E> {
    expand_only(text, |_| true, lookup)
}

/// The same for the names that are `chosen`. To all other braces nothing is done.
pub fn expand_only<E>(
    text: &str,
    chosen: impl Fn(&str) -> bool,
    mut lookup: impl FnMut(&str) -> Result<String, E>,
) -> Result<String, E> {
    let mut expanded = String::new();
    let mut done = 0;
    for (open, name) in scan(text).filter(|(_, name)| chosen(name)) {
        if is_escaped(text, open) {
            expanded.push_str(&text[done..open - 1]);
            done = open;
        } else {
            expanded.extend([&text[done..open], &lookup(name)?]);
            done = open + name.len() + 2;
        }
    }
    Ok(expanded + &text[done..])
}

/// The text that expands to this one, if the names that are `chosen` expand.
pub fn escape(text: &str, chosen: impl Fn(&str) -> bool) -> String {
    let mut escaped = text.to_owned();
    let places: Vec<_> = scan(text).filter(|(_, name)| chosen(name)).collect();
    for (open, _) in places.into_iter().rev() {
        escaped.insert(open, '\\');
    }
    escaped
}

/// Replaces the placeholders that `lookup` knows, and leaves all else as written, escapes included.
pub fn expand_known(text: &str, mut lookup: impl FnMut(&str) -> Option<String>) -> String {
    let mut expanded = String::new();
    let mut done = 0;
    for (open, name) in scan(text).filter(|&(open, _)| !is_escaped(text, open)) {
        if let Some(value) = lookup(name) {
            expanded.extend([&text[done..open], &value]);
            done = open + name.len() + 2;
        }
    }
    expanded + &text[done..]
}

/// A value inside a word: a string as it is, anything else as JSON.
pub fn as_text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// The value with `change` applied to each of its strings, keys included.
pub fn map_texts<E>(
    value: &Value,
    change: &impl Fn(&str) -> Result<String, E>,
) -> Result<Value, E> {
    match value {
        Value::String(text) => change(text).map(Value::String),
        Value::Array(items) => items.iter().map(|item| map_texts(item, change)).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| Ok((change(key)?, map_texts(member, change)?)))
            .collect(),
        other => Ok(other.clone()),
    }
}

/// Every string in a value, keys included.
pub fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(members) => members
            .iter()
            .flat_map(|(key, member)| std::iter::once(key.as_str()).chain(texts(member)))
            .collect(),
        _ => Vec::new(),
    }
}

/// Whether this is a name such as `sim.url`. Only those expand on a command line.
pub fn is_of_simulator(name: &str) -> bool {
    Builtin::named(name).is_some_and(Builtin::is_of_simulator)
}

/// A value that every case has without declaring it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin<'a> {
    Dir,
    Home,
    /// A free port, the same for one name throughout a case.
    Port(&'a str),
    /// Random text, the same for one name throughout a case.
    Marker(&'a str),
    /// This many bytes of filler.
    Filler(usize),
    SimAddress,
    SimPort,
    SimUrl,
    SimWs,
    /// Its address for a client that speaks TLS.
    SimHttps,
    /// The file with the certificate that such a client must trust.
    SimCa,
}

impl<'a> Builtin<'a> {
    pub const EXAMPLES: [&'static str; 11] = [
        "dir",
        "home",
        "port.NAME",
        "marker.NAME",
        "filler.BYTES",
        "sim.address",
        "sim.port",
        "sim.url",
        "sim.ws",
        "sim.https",
        "sim.ca",
    ];
    const LONGEST_FILLER: usize = 64 << 20;

    pub fn named(name: &'a str) -> Option<Self> {
        Some(match name.split_once('.') {
            None if name == "dir" => Self::Dir,
            None if name == "home" => Self::Home,
            Some(("port", name)) => Self::Port(name),
            Some(("marker", name)) => Self::Marker(name),
            Some(("filler", bytes)) => {
                Self::Filler(bytes.parse().ok().filter(|&n| n <= Self::LONGEST_FILLER)?)
            }
            Some(("sim", "address")) => Self::SimAddress,
            Some(("sim", "port")) => Self::SimPort,
            Some(("sim", "url")) => Self::SimUrl,
            Some(("sim", "ws")) => Self::SimWs,
            Some(("sim", "https")) => Self::SimHttps,
            Some(("sim", "ca")) => Self::SimCa,
            _ => return None,
        })
    }

    pub fn is_of_simulator(self) -> bool {
        matches!(
            self,
            Self::SimAddress
                | Self::SimPort
                | Self::SimUrl
                | Self::SimWs
                | Self::SimHttps
                | Self::SimCa
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn shouted(text: &str) -> String {
        expand(text, |name| Ok::<_, ()>(name.to_uppercase())).unwrap()
    }

    #[test]
    fn only_names_in_braces_expand() {
        assert_eq!(
            shouted(r#"{a}:{sim.port} {"k":{b-2}} x{2} {A} {} {a b}"#),
            r#"A:SIM.PORT {"k":B-2} x{2} {A} {} {a b}"#
        );
    }

    #[test]
    fn a_backslash_escapes_a_placeholder_and_nothing_else() {
        assert_eq!(shouted(r"\{a} {a} \{ \d{2}"), r"{a} A \{ \d{2}");
    }

    #[test]
    fn a_value_is_not_expanded_again() {
        assert_eq!(
            expand("{a}", |_| Ok::<_, ()>("{b}".into())),
            Ok("{b}".into())
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 4000, ..ProptestConfig::default() })]

        #[test]
        fn unknown_names_leave_any_text_as_written(text in r"(\{a\}|[{}\\a.é-]){0,12}") {
            prop_assert_eq!(expand_known(&text, |_| None), text);
        }

        #[test]
        fn an_escaped_text_expands_to_itself(text in r"(\{a\}|[{}\\a.é-]){0,12}") {
            prop_assert_eq!(shouted(&escape(&text, |_| true)), text);
        }

        #[test]
        fn expanding_in_two_passes_equals_one(text in r"(\{a\}|\{b\}|[{}\\ ]){0,12}") {
            let first = expand_known(&text, |name| (name == "a").then(|| "A".into()));
            prop_assert_eq!(shouted(&first), shouted(&text));
        }
    }
}
