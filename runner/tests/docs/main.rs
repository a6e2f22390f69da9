//! The examples in the README and the manual, run as they are written.
//!
//! A page has one scratch folder. A block fenced with `file=NAME` is written there. In a `console`
//! block, each `$ ` line goes to `sh`; each line after it must occur in the output, with `...` for
//! anything; and the command must exit 0 unless its last line is `[exit N]`.

#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;

use libtest_mimic::{Arguments, Failed, Trial};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use support::{Folder, repository};
use walkdir::WalkDir;

fn main() {
    let manual = WalkDir::new(repository().join("docs"))
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let pages = manual
        .chain([repository().join("README.md")])
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    let trials = pages.map(|path| {
        Trial::test(
            path.strip_prefix(repository())
                .unwrap()
                .display()
                .to_string(),
            move || follow(&path),
        )
    });
    let mut arguments = Arguments::from_args();
    arguments.test_threads = arguments.test_threads.or_else(support::test_threads);
    libtest_mimic::run(&arguments, trials.collect()).exit();
}

fn follow(page: &Path) -> Result<(), Failed> {
    let (text, folder) = (fs::read_to_string(page)?, Folder::new());
    let mut events = Parser::new(&text);
    while let Some(event) = events.next() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                let texts = events.by_ref().map_while(|event| {
                    if let Event::Text(text) = event {
                        Some(text.to_string())
                    } else {
                        None
                    }
                });
                let body: String = texts.collect();
                if let Some((_, name)) = info.split_once("file=") {
                    folder.write(name, body);
                } else if &*info == "console" {
                    format!("\n{body}")
                        .split("\n$ ")
                        .skip(1)
                        .try_for_each(|example| run(&folder, example))?;
                }
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. })
                if !dest_url.contains("://") =>
            {
                let target = page.with_file_name(dest_url.split('#').next().unwrap_or_default());
                if !target.exists() {
                    return Err(format!("the link to {dest_url} leads nowhere").into());
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn run(folder: &Folder, example: &str) -> Result<(), Failed> {
    let example = example.replace("\\\n", "");
    let mut lines: Vec<&str> = example.lines().collect();
    let command = lines.remove(0);
    let stated = lines
        .last()
        .and_then(|line| line.strip_prefix("[exit ")?.strip_suffix(']')?.parse().ok());
    lines.truncate(lines.len() - usize::from(stated.is_some()));
    let outcome = folder.shell(command);
    let output = outcome.stdout + &outcome.stderr;
    let occurs = |line: &str| {
        let pieces = || line.split("...").map(str::trim);
        output.lines().any(|shown| {
            pieces()
                .try_fold(shown, |rest, piece| Some(rest.split_once(piece)?.1))
                .is_some()
        })
    };
    match lines
        .iter()
        .find(|line| !line.trim().is_empty() && !occurs(line))
    {
        _ if outcome.exit != stated.unwrap_or(0) => {
            Err(format!("`{command}` exited with {}:\n{output}", outcome.exit).into())
        }
        Some(line) => Err(format!("`{command}` did not print `{line}`:\n{output}").into()),
        None => Ok(()),
    }
}
