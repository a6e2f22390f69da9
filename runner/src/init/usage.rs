//! What a command's help says it takes, and a likely command line refitted to that.

use clivet_suites::placeholder;

/// One argument or option of a command.
#[derive(Debug, Default, PartialEq)]
struct Slot {
    /// With its dashes. None for a positional argument.
    flag: Option<String>,
    /// What the help calls its value, in lower case. None for a switch.
    value: Option<String>,
    required: bool,
}

#[derive(Debug, Default)]
pub struct Usage(Vec<Slot>);

/// One argument of a likely command line: a switch, a positional value, or a flag with its value.
#[derive(Clone, Copy)]
struct Given<'a> {
    flag: Option<&'a str>,
    value: Option<&'a str>,
}

pub struct Fitted {
    pub args: Vec<String>,
    /// How many of the likely arguments found no place.
    pub dropped: usize,
}

impl Usage {
    /// Reads the usage line of `command`, and the list of options if the help is that command's own.
    pub fn of(command: &[String], help: &str, is_own: bool) -> Option<Self> {
        let mut slots = slots_in(&synopsis(command, help)?);
        let listed = help.lines().filter(|_| is_own).filter_map(listed_option);
        for option in listed {
            if !slots.iter().any(|slot| slot.flag == option.flag) {
                slots.push(option);
            }
        }
        Some(Self(slots))
    }

    /// Puts each argument in the slot of its name, and placeholders that have none in free positions.
    pub fn fit(&self, args: &[String]) -> Fitted {
        let mut left = given_in(args);
        let mut filled: Vec<Option<Given>> = vec![None; self.0.len()];
        let rules: [fn(&Slot, &Given) -> bool; 4] = [
            |slot, given| slot.flag.is_some() && slot.flag.as_deref() == given.flag,
            |slot, given| {
                slot.names()
                    .any(|name| given.names().any(|own| own == name))
            },
            |slot, given| slot.flag.is_none() && given.placeholder().is_some(),
            |slot, _| slot.required,
        ];
        for suits in rules {
            for (slot, place) in self.0.iter().zip(&mut filled) {
                let fits = |given: &Given| {
                    slot.value.is_some() == given.value.is_some() && suits(slot, given)
                };
                if place.is_none() {
                    *place = left.iter().position(fits).map(|at| left.remove(at));
                }
            }
        }
        let used = self.0.iter().zip(filled);
        let used = used.filter(|(slot, given)| slot.required || given.is_some());
        let words = used.flat_map(|(slot, given)| {
            let value = given.and_then(|given| given.value);
            [slot.flag.as_deref(), value.or(slot.value.as_deref())]
        });
        Fitted {
            args: words.flatten().map(str::to_owned).collect(),
            dropped: left.len(),
        }
    }
}

impl Slot {
    fn names(&self) -> impl Iterator<Item = &str> {
        let flag = self.flag.iter().map(|flag| flag.trim_start_matches('-'));
        flag.chain(self.value.as_deref())
    }
}

impl<'a> Given<'a> {
    fn placeholder(&self) -> Option<&'a str> {
        placeholder::whole(self.value?)
    }

    fn names(&self) -> impl Iterator<Item = &'a str> {
        let flag = self.flag.map(|flag| flag.trim_start_matches('-'));
        flag.into_iter().chain(self.placeholder())
    }
}

fn is_flag(word: &str) -> bool {
    word.starts_with('-') && word.contains(char::is_alphabetic)
}

fn given_in(args: &[String]) -> Vec<Given<'_>> {
    let mut words = args.iter().map(String::as_str).peekable();
    let mut given = Vec::new();
    while words.peek().is_some() {
        let flag = words.next_if(|word| is_flag(word));
        let value = words.next_if(|word| !is_flag(word));
        given.push(Given { flag, value });
    }
    given
}

/// What follows the command's words on the line that gives it the most arguments.
fn synopsis(command: &[String], help: &str) -> Option<String> {
    let lines: Vec<&str> = help.lines().collect();
    let wanted = format!(" {} ", command.join(" "));
    let after = |(at, line): (usize, &&str)| {
        let padded = format!(" {line} ");
        let (before, rest) = padded.split_once(&wanted)?;
        let is_usage = before.to_lowercase().contains("usage:");
        // Anywhere else, more than the program's name ahead of the words makes the line prose.
        if !is_usage && before.split_whitespace().count() > 1 {
            return None;
        }
        // A description stands two spaces or more after the arguments.
        let own = format!(" {rest}");
        let own = own.split("  ").next()?.to_owned();
        let wrapped = lines[at + 1..].iter().take_while(|next| {
            is_usage && next.starts_with("        ") && !next.contains(wanted.trim_end())
        });
        let whole = wrapped.fold(own, |whole, next| format!("{whole} {}", next.trim()));
        Some((is_usage, whole))
    };
    let found = lines.iter().enumerate().filter_map(after);
    let best = found.max_by_key(|(is_usage, whole)| (*is_usage, whole.trim().len()))?;
    Some(best.1)
}

/// `<NAME>`, `NAME...` and `{a,b}` are called `name`, `name` and `a`.
fn value_name(word: &str) -> String {
    let first = word.split([',', '|']).next().unwrap_or_default();
    first
        .trim_matches(|c: char| !c.is_alphanumeric())
        .to_lowercase()
}

fn slots_in(synopsis: &str) -> Vec<Slot> {
    let spaced = synopsis.replace('=', " ");
    let mut words = spaced.split_whitespace().peekable();
    let (mut slots, mut depth) = (Vec::new(), 0_usize);
    while let Some(word) = words.next() {
        let required = depth == 0 && !word.starts_with('[');
        let bare = word.trim_matches(['[', ']', '(', ')']);
        let flag = is_flag(bare).then(|| bare.to_owned());
        let value = match flag {
            Some(_) if word.ends_with(']') => None,
            Some(_) => words.next_if(|next| !next.starts_with(['[', '-', '|'])),
            None => Some(bare),
        };
        let read = format!(
            "{word}{}",
            value.filter(|_| flag.is_some()).unwrap_or_default()
        );
        depth = (depth + read.matches('[').count()).saturating_sub(read.matches(']').count());
        let value = value.map(value_name);
        if flag.is_some() || !matches!(value.as_deref(), Some("" | "options" | "flags")) {
            slots.push(Slot {
                flag,
                value,
                required,
            });
        }
    }
    slots
}

/// A line such as `-t, --title <TITLE>  What it is called (required)`.
fn listed_option(line: &str) -> Option<Slot> {
    let head = line
        .trim_start()
        .split("  ")
        .next()
        .filter(|head| is_flag(head))?;
    let mut words = head
        .split([' ', '=', ','])
        .skip_while(|word| !word.starts_with("--"));
    Some(Slot {
        flag: Some(words.next()?.to_owned()),
        value: words.next().filter(|word| !word.is_empty()).map(value_name),
        required: line.to_lowercase().contains("required"),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn fitted(help: &str) -> Option<String> {
        let words = |text: &str| text.split(' ').map(str::to_owned).collect::<Vec<_>>();
        let usage = Usage::of(&words("note add"), help, true)?;
        let likely = words("--id {id} --to {agent} --body hello --force");
        Some(usage.fit(&likely).args.join(" "))
    }

    #[test]
    fn a_command_line_is_refitted_to_each_kind_of_help() {
        for (help, due) in [
            (
                "  app note add ID WHO [--text TEXT]   Adds a note",
                "{id} {agent}",
            ),
            (
                "usage: app note add [-h] --name ID [--force]\n                    --kind {memo,todo} agent",
                "--name {id} --force --kind hello {agent}",
            ),
            (
                "Usage: app note add [OPTIONS] <BODY>\n\nOptions:\n  -i, --id <ID>  Its id\n      --to=AGENT",
                "hello --id {id} --to {agent}",
            ),
            (
                "Usage:\n  app note add [flags]\n\nFlags:\n      --id string      Its id\n      --agent string   Who\n      --body string\n      --kind string    (required)",
                "--id {id} --agent {agent} --body hello --kind string",
            ),
        ] {
            assert_eq!(fitted(help).as_deref(), Some(due), "{help}");
        }
        assert_eq!(fitted("To write one, use note add with an id"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_value_is_given_twice(rest in r"(--id|--to|ID|é|[\[\]<>=|, \n]){0,16}") {
            let line = fitted(&format!("usage: app note add {rest}")).unwrap_or_default();
            for value in ["{id}", "{agent}"] {
                prop_assert!(line.matches(value).count() <= 1);
            }
        }
    }
}
