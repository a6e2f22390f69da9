//! Reads a usage text for arguments that a command may accept.

use std::sync::LazyLock;

use regex::Regex;

/// A bracketed group, a placeholder, a list of choices or a word.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let token = r"\[(?:[^\[\]]|\[[^\[\]]*\])*\]|<[^>]*>(?:=<[^>]*>)?|\{[^}]*\}|\([^)]*\)|\S+";
    Regex::new(token).expect("the pattern is valid")
});
/// An option that takes a value, at the start of a line of a list of options.
static OPTION: LazyLock<Regex> = LazyLock::new(|| {
    let option = r"(?m)^\s+(?:-\w(?: \S+)?, )?(--[a-z][\w-]*)[ =](<[^>]*>|\{[^}]*\}|[A-Z][A-Z_]*\b|string|int)";
    Regex::new(option).expect("the pattern is valid")
});
/// The first of the values that a description lists.
static CHOICE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)(?:possible values|choices|one of):? +["']?([\w.-]+)"#)
        .expect("the pattern is valid")
});

/// Placeholders that stand for no argument of the command's own.
const GENERIC: [&str; 6] = ["options", "option", "flags", "args", "global", "command"];

/// A value for an argument, by the first pattern that its name matches.
#[derive(Default)]
pub struct Guesses(pub Vec<(Regex, String)>);

impl Guesses {
    pub fn value(&self, name: &str) -> String {
        let name = name.to_lowercase();
        let guess = self.0.iter().find(|(pattern, _)| pattern.is_match(&name));
        guess.map_or("1", |(_, value)| value).to_owned()
    }
}

pub struct Usage<'a> {
    pub text: &'a str,
    pub guesses: &'a Guesses,
    /// Whether an option is to be left out, because every run has it.
    pub is_common: &'a dyn Fn(&str) -> bool,
}

impl Usage<'_> {
    /// The arguments that the command's synopsis requires. None if the text has no synopsis of it.
    pub fn required(&self, command: &[String]) -> Option<Vec<String>> {
        Some(self.fill(&self.synopsis(command)?, false))
    }

    /// Lists of arguments to try, from the fewest to the most. An option that the help of the whole
    /// program names too is taken for a global one.
    pub fn candidates(&self, command: &[String], of_program: &str) -> Vec<Vec<String>> {
        let synopsis = self.synopsis(command).unwrap_or_default();
        let required = self.fill(&synopsis, false);
        // Some libraries do not show which options are required.
        let options: Vec<[String; 2]> = OPTION
            .captures_iter(self.text)
            .map(|option| [option[1].to_owned(), self.value(&option[2], &option[1])])
            .filter(|[name, _]| !(self.is_common)(name) && !required.contains(name))
            .filter(|[name, _]| {
                !OPTION
                    .captures_iter(of_program)
                    .any(|global| global[1] == *name)
            })
            .collect();
        let with = |count: usize| {
            let added = options.iter().take(count).flatten();
            required.iter().chain(added).cloned().collect()
        };
        vec![
            with(0),
            self.fill(&synopsis, true),
            with(1),
            with(options.len()),
        ]
    }

    /// What follows the command's words on its usage line, without a description.
    fn synopsis(&self, command: &[String]) -> Option<String> {
        let words: Vec<String> = command.iter().map(|word| regex::escape(word)).collect();
        let line = format!(
            r"(?m)^[ \t]*(?:(?i:usage):[ \t]*)?(?:\S+ )?{}((?: [^\s]+)*)((?:\n {{8,}}[\[<{{(-].*)*)(?:$|\s)",
            words.join(" ")
        );
        let pattern = Regex::new(&line).ok()?;
        let lines = pattern.captures_iter(self.text);
        // A capital that starts a word in lower case is prose.
        let is_prose =
            |word: &str| word.starts_with(char::is_uppercase) && word.contains(char::is_lowercase);
        let mut synopses = lines.map(|line| {
            let is_wrapped = line[0].trim_start().to_lowercase().starts_with("usage");
            let more = if is_wrapped { &line[2] } else { "" };
            let words = line[1].split_whitespace().chain(more.split_whitespace());
            let words =
                words.take_while(|word| !is_prose(word) && !["-", "#", "--"].contains(word));
            (is_wrapped, words.collect::<Vec<_>>().join(" "))
        });
        // Outside a usage line, a word in lower case names another command.
        let found =
            synopses.find(|(is_usage, text)| *is_usage || !text.starts_with(char::is_lowercase));
        found.map(|(_, text)| text)
    }

    fn fill(&self, synopsis: &str, with_optional: bool) -> Vec<String> {
        let mut arguments = Vec::new();
        let mut tokens = TOKEN
            .find_iter(synopsis)
            .map(|token| token.as_str())
            .peekable();
        while let Some(token) = tokens.next() {
            let inner = || {
                token[1..token.len() - 1]
                    .split(" | ")
                    .next()
                    .unwrap_or_default()
            };
            if token.starts_with('[') && token.ends_with(']') {
                if with_optional {
                    arguments.extend(self.fill(inner(), false));
                }
            } else if token.starts_with('(') && token.ends_with(')') && token.contains(' ') {
                arguments.extend(self.fill(inner(), false));
            } else if token.starts_with('-') {
                let (name, joined) = token
                    .split_once('=')
                    .map_or((token, None), |(name, value)| (name, Some(value)));
                let value =
                    joined.or_else(|| tokens.next_if(|next| !next.starts_with(['-', '[', '('])));
                if name.starts_with("--") && !(self.is_common)(name) {
                    arguments.push(name.to_owned());
                    arguments.extend(value.map(|value| self.value(value, name)));
                }
            } else if token.contains(char::is_alphanumeric)
                && !GENERIC.contains(&&*bare(token).to_lowercase())
            {
                arguments.push(self.value(token, token));
            }
        }
        arguments
    }

    /// The first of the placeholder's choices, or else a guess. `label` starts its line in a list.
    fn value(&self, placeholder: &str, label: &str) -> String {
        let name = bare(placeholder);
        if let Some((first, _)) = name.split_once(['|', ','])
            && !first.contains(char::is_uppercase)
        {
            return first.trim().to_owned();
        }
        let mut described = self.text.lines().filter(|line| {
            let mut heads = line.split_whitespace().take(2);
            heads.any(|head| bare(head) == bare(label))
        });
        match described.find_map(|line| CHOICE.captures(line)) {
            Some(choice) => choice[1].to_owned(),
            None if label.starts_with('-') => self
                .guesses
                .value(&format!("{} {name}", label.trim_start_matches('-'))),
            None => self.guesses.value(name),
        }
    }
}

fn bare(placeholder: &str) -> &str {
    placeholder.trim_matches(|c| "<>{}()[].,".contains(c))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn candidates(text: &str, command: &str) -> Vec<String> {
        let pairs = [("=", "k=v"), ("file", "in.json")];
        let pairs = pairs.map(|(name, value)| (Regex::new(name).unwrap(), value.to_owned()));
        let usage = Usage {
            text,
            guesses: &Guesses(pairs.into()),
            is_common: &|option| option == "--device",
        };
        let command: Vec<String> = command.split(' ').map(Into::into).collect();
        let lists = usage.candidates(&command, "  --timeout <s>");
        let mut lines: Vec<String> = lists.iter().map(|list| list.join(" ")).collect();
        lines.dedup();
        lines
    }

    #[test]
    fn a_list_of_commands_gives_each_its_own_arguments() {
        let text = "Commands:\n  tool map list\n  tool map add {id|text} <pattern> [NOTE]   Adds a file\n  set KEY=VALUE\n  map";
        assert_eq!(candidates(text, "map add")[..2], ["id 1", "id 1 1"]);
        assert_eq!(candidates(text, "set"), ["k=v"]);
        assert_eq!(candidates(text, "map"), [""]);
    }

    #[test]
    fn argparse_wraps_its_usage_line() {
        let text = "usage: tool tag write [-h] --device HOST --kind {url,text}\n                      (--file FILE | --stdin) label\n";
        assert_eq!(
            candidates(text, "tag write")[0],
            "--kind url --file in.json 1"
        );
    }

    #[test]
    fn clap_and_commander_list_choices_and_options_below() {
        let clap = "Usage: tool mode [OPTIONS] <MODE>\n\nArguments:\n  <MODE>  How [possible values: tap, hold]\n";
        assert_eq!(candidates(clap, "mode"), ["tap"]);
        let commander = "Usage: tool add [options] <id>\n\nOptions:\n  -k, --kind <kind>  (choices: \"a\", \"b\")\n  --device <host>\n  --timeout <s>\n  --from <file>\n";
        let expected = ["1", "1 --kind a", "1 --kind a --from in.json"];
        assert_eq!(candidates(commander, "add"), expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(0), ..ProptestConfig::default() })]

        #[test]
        fn any_synopsis_is_read_without_the_common_options(rest in r"[\[\]<>{}()|=. a-cA-Cé-]{0,30}") {
            let lines = candidates(&format!("usage: tool add [--device X] {rest}"), "add");
            prop_assert!(lines.iter().all(|line| !line.contains("--device")));
        }
    }
}
