//! Imports run one way. A module and the modules inside it count as one.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

use crate::support::{Folder, repository};

type Module = Vec<String>;

/// The paths that a `use` tree names, as in `a::{b, c::d}`.
fn paths_of(tree: &str) -> Vec<Module> {
    let (mut paths, mut path, mut open) = (Vec::new(), Module::new(), Vec::new());
    let tokens = Regex::new(r"\bas \w+|\w+|[{},]").unwrap();
    for token in tokens
        .find_iter(tree)
        .map(|token| token.as_str())
        .chain([","])
    {
        match token {
            "{" => open.push(path.clone()),
            "}" | "," => {
                let prefix = open.last().cloned().unwrap_or_default();
                paths.extend((path.len() > prefix.len()).then_some(path));
                open.truncate(open.len().saturating_sub(usize::from(token == "}")));
                path = open.last().cloned().unwrap_or_default();
            }
            name if !name.starts_with("as ") => path.push(name.to_owned()),
            _ => {}
        }
    }
    paths
}

fn absolute(module: &Module, path: Module) -> Module {
    let mut whole = module.clone();
    for name in path {
        match name.as_str() {
            "crate" => whole.clear(),
            "super" => drop(whole.pop()),
            "self" => {}
            _ => whole.push(name),
        }
    }
    whole
}

/// The code of each module, without its comments and tests.
fn modules_of(root: &Path) -> BTreeMap<Module, String> {
    let comment = Regex::new(r"(?m)^\s*//.*").unwrap();
    let files = WalkDir::new(root)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let sources = files.filter(|file| file.extension().is_some_and(|ending| ending == "rs"));
    let read = |file: std::path::PathBuf| {
        let path = file.strip_prefix(root).unwrap().with_extension("");
        let names = path.iter().map(|name| name.to_string_lossy().into_owned());
        let text = fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        (
            names
                .filter(|name| name != "mod" && name != "lib")
                .collect(),
            comment.replace_all(code, "").into_owned(),
        )
    };
    sources
        .map(read)
        .filter(|(module, _): &(Module, _)| !module.iter().any(|name| name == "tests"))
        .collect()
}

/// Each import between two modules with the same parent. One of a re-export counts for the module behind it.
fn imports(root: &Path) -> BTreeSet<(Module, Module)> {
    let modules = modules_of(root);
    let mention =
        Regex::new(r"(?m)^ *(?:pub\S* )?use ([^;]+);|\b((?:crate|super)(?:::\w+)+)").unwrap();
    let mut named = Vec::new();
    for (module, code) in &modules {
        let trees = mention
            .captures_iter(code)
            .filter_map(|found| found.get(1).or(found.get(2)));
        named.extend(
            trees
                .flat_map(|tree| paths_of(tree.as_str()))
                .map(|path| (module, absolute(module, path))),
        );
    }
    let alias = |(module, path): &(&Module, Module)| {
        Some((
            [&module[..], &[path.last()?.clone()]].concat(),
            path.clone(),
        ))
    };
    let mut aliases: HashMap<Module, Module> = named.iter().filter_map(alias).collect();
    aliases.retain(|alias, _| !modules.contains_key(alias));
    let between = |(from, path): (&Module, Module)| {
        let to = (1..=path.len())
            .find_map(|length| aliases.get(&path[..length]))
            .unwrap_or(&path);
        let shared = from
            .iter()
            .zip(to)
            .take_while(|(one, other)| one == other)
            .count();
        let (from, to) = (from.get(..=shared)?.to_vec(), to.get(..=shared)?.to_vec());
        modules.contains_key(&to).then_some((from, to))
    };
    named.into_iter().filter_map(between).collect()
}

/// The imports that lie on a cycle, or between two.
fn cycles(root: &Path) -> Vec<String> {
    let mut left = imports(root);
    loop {
        let before = left.clone();
        left.retain(|(from, to)| {
            before.iter().any(|(next, _)| next == to)
                && before.iter().any(|(_, earlier)| earlier == from)
        });
        if left == before {
            return left
                .iter()
                .map(|(from, to)| format!("{} -> {}", from.join("::"), to.join("::")))
                .collect();
        }
    }
}

#[test]
fn no_two_modules_import_each_other() {
    let mut found = Vec::new();
    for name in [
        "fixtures",
        "reports",
        "runner",
        "schemas",
        "simulator",
        "suites",
    ] {
        let of_crate = cycles(&repository().join(name).join("src"));
        found.extend(
            of_crate
                .into_iter()
                .map(|import| format!("{name}: {import}")),
        );
    }
    assert!(found.is_empty(), "\n{}", found.join("\n"));
}

#[test]
fn a_cycle_is_found_through_a_child_and_a_re_export() {
    let folder = Folder::new();
    folder
        .write("lib.rs", "pub use a::{Thing as Other, inner::Item};")
        .write("a/mod.rs", "")
        .write("a/inner.rs", "use crate::{b::{self, X}, c};")
        .write("b.rs", "fn f(_: crate::Item) {}")
        .write("c.rs", "// use super::a;");
    assert_eq!(cycles(&folder.path("")), ["a -> b", "b -> a"]);
}
