//! Finds the commands that a help text shows.

use std::collections::BTreeSet;

/// A line with more words than this in lower case is prose.
const MOST_WORDS: usize = 4;

/// The most help texts that are read, and the most words that a command has.
const MOST_GROUPS: usize = 100;
const DEEPEST: usize = 3;

/// The commands that the program's help shows and `listed` lacks. `help` gives the text for a group.
pub fn beyond<E>(
    listed: &[Vec<String>],
    mut help: impl FnMut(&[String]) -> Result<String, E>,
) -> Result<Vec<Vec<String>>, E> {
    let is_below =
        |words: &[String], group: &[String]| words.len() > group.len() && words.starts_with(group);
    let is_group = |words: &[String]| listed.iter().any(|other| is_below(other, words));
    let is_leafs_argument = |words: &[String]| {
        listed
            .iter()
            .any(|leaf| words.starts_with(leaf) && !is_group(leaf))
    };
    let mut shown: BTreeSet<Vec<String>> = BTreeSet::new();
    let (mut pending, mut texts) = (vec![Vec::new()], BTreeSet::new());
    while let Some(group) = pending.pop().filter(|_| texts.len() < MOST_GROUPS) {
        let text = help(&group)?;
        // A program may answer any `--help` with one that it gave before.
        if !texts.insert(text.clone()) {
            continue;
        }
        let found = commands(&text, &group, listed);
        for words in found.iter().filter(|words| !is_leafs_argument(words)) {
            let is_spelt_out = found.iter().any(|other| is_below(other, words));
            if shown.insert(words.clone()) && !is_spelt_out && words.len() < DEEPEST {
                pending.push(words.clone());
            }
        }
    }
    let is_unlisted = |words: &&Vec<String>| !listed.contains(words) && !is_group(words);
    Ok(shown.iter().filter(is_unlisted).cloned().collect())
}

/// The commands that the help of `group` shows, each with the group's words first. `listed` are
/// commands that exist, by which the program's own name is told from theirs.
fn commands(text: &str, group: &[String], listed: &[Vec<String>]) -> BTreeSet<Vec<String>> {
    let lines = text
        .lines()
        .filter(|line| !line.to_lowercase().contains("alias for"));
    let lines: Vec<Vec<&str>> = lines.filter_map(leading_names).collect();
    let is_listed = |word: &str| {
        listed
            .iter()
            .any(|command| command.first().is_some_and(|first| first == word))
    };
    let program = lines.iter().find_map(|names| match names[..] {
        [first, second, ..] if !is_listed(first) && is_listed(second) => Some(first),
        _ => None,
    });
    let mut found = BTreeSet::new();
    for names in &lines {
        let starts_with_group = |names: &[&str]| {
            names.len() >= group.len()
                && group.iter().zip(names).all(|(ours, theirs)| ours == theirs)
        };
        let names_program =
            Some(names[0]) == program || (!group.is_empty() && starts_with_group(&names[1..]));
        let names = &names[usize::from(names_program)..];
        let is_in_full = starts_with_group(names);
        // A line that starts with a command of the program itself is about another group.
        let is_elsewhere = !is_in_full && names.len() > 1 && is_listed(names[0]);
        let own = if is_in_full {
            &names[group.len()..]
        } else {
            names
        };
        let Some((last, leading)) = own.split_last().filter(|_| !is_elsewhere) else {
            continue;
        };
        // Choices in brackets may be the values of an argument, and no subcommands.
        if last.starts_with(['{', '<']) && !leading.is_empty() {
            let words = leading.iter().copied().map(str::to_owned);
            found.insert(group.iter().cloned().chain(words).collect());
        }
        for choice in last
            .trim_matches(['{', '}', '<', '>'])
            .split(['|', ','])
            .filter(|word| !word.is_empty())
        {
            let words = leading.iter().copied().chain([choice]).map(str::to_owned);
            found.insert(group.iter().cloned().chain(words).collect());
        }
    }
    found
}

/// The names that an indented line starts with. The last may be a choice, such as `add|remove`.
fn leading_names(line: &str) -> Option<Vec<&str>> {
    let entry = line.strip_prefix([' ', '\t'])?.trim_start();
    let entry = entry.split("  ").next()?.split('\t').next()?;
    let mut names = Vec::new();
    for word in entry.split(' ') {
        let bare = word.trim_matches(['{', '}', '<', '>']);
        let is_choice = bare.contains(['|', ',']);
        let is_name = bare.starts_with(|c: char| c.is_ascii_lowercase())
            && bare
                .chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_|,".contains(c));
        if !is_name || (bare != word && !is_choice) {
            break;
        }
        // `list|ls` and `list, ls` by themselves are one command and its alias.
        if is_choice && bare == word && (names.is_empty() || word.ends_with(',')) {
            names.extend(word.split(['|', ',']).next());
        } else {
            names.push(word);
        }
        if is_choice {
            break;
        }
    }
    (1..=MOST_WORDS).contains(&names.len()).then_some(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str, group: &[&str]) -> Vec<String> {
        let group: Vec<String> = group.iter().map(|&word| word.into()).collect();
        let listed = [vec!["stop".into()], vec!["media".into(), "active".into()]];
        let found = commands(text, &group, &listed).into_iter();
        found.map(|words| words.join(" ")).collect()
    }

    #[test]
    fn a_list_may_repeat_the_programs_name_and_give_choices() {
        let text = "Usage: tool COMMAND\n\n  tool stop\n  tool media search <query>   Finds games\n  tool inbox list|clear\n  --json  as JSON";
        assert_eq!(
            shown(text, &[]),
            ["inbox clear", "inbox list", "media search", "stop"]
        );
    }

    #[test]
    fn each_group_is_asked_and_only_what_the_list_lacks_is_found() {
        let listed = [vec!["stop".into()], vec!["media".into(), "active".into()]];
        let help = |group: &[String]| {
            Ok::<_, ()>(match &*group.join(" ") {
                "" => "  stop now\n  media  Games\n  backup  Copies\n  reboot".into(),
                "media" => "  active\n  index".into(),
                "backup" => "  tool backup create".into(),
                other => format!("Usage: tool {other}"),
            })
        };
        let found: Vec<String> = beyond(&listed, help)
            .unwrap()
            .iter()
            .map(|words| words.join(" "))
            .collect();
        assert_eq!(found, ["backup", "backup create", "media index", "reboot"]);
    }

    #[test]
    fn a_groups_help_names_its_commands_alone_or_in_full() {
        let text = "  {active,index}\n    search|find [options]  Finds\n  media scrape ID\n  ls  Alias for list\n  this line is a sentence about them";
        let expected = [
            "media active",
            "media index",
            "media scrape",
            "media search",
        ];
        assert_eq!(shown(text, &["media"]), expected);
    }
}
