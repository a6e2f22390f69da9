//! `clivet explain`: one clause, rule, case or binding in full.

use std::io::Write;
use std::path::PathBuf;

use clivet_reports::visible;
use clivet_suites::{
    At, Binding, Binds, Case, Clause, OneRun, Rule, Suite, Target, builtin_names, unknown,
};

use super::{Error, Exit};
use crate::engine::level_of;
use crate::project::DEFAULT_TARGET;
use crate::toml_line::{binding_line, example_of};

#[derive(clap::Args)]
pub struct Args {
    /// A clause, a rule, a case or a binding
    id: String,
    /// Look in this suite [default: the target's, and the built-in ones]
    #[arg(long, value_name = "NAME|DIR")]
    suite: Option<PathBuf>,
}

pub fn run(Args { id, suite }: Args) -> Result<Exit, Error> {
    let of_target = || {
        Target::load(DEFAULT_TARGET)
            .ok()?
            .suite_path()
            .filter(|path| path.is_dir())
    };
    let suites = match suite {
        Some(name) => vec![Suite::load(name)?],
        None => {
            let named = of_target()
                .into_iter()
                .chain(builtin_names().map(PathBuf::from))
                .map(Suite::load);
            named
                .chain([Ok(OneRun::plain_suite())])
                .collect::<Result<_, _>>()?
        }
    };
    let rule = Rule::named(&id)
        .into_iter()
        .map(|rule| vec![format!("{rule}, a rule"), rule.meaning().to_owned()]);
    let entries: Vec<Vec<String>> = rule
        .chain(suites.iter().flat_map(|suite| entries(suite, &id)))
        .collect();
    if entries.is_empty() {
        let known = suites
            .iter()
            .flat_map(ids)
            .chain(Rule::ids().map(str::to_owned));
        let kinds = "clause, rule, case or binding";
        return Err(Error::usage(unknown(kinds, &id, known)));
    }
    let (mut stdout, bold) = (anstream::stdout(), anstyle::Style::new().bold());
    for (index, entry) in entries.iter().enumerate() {
        let gap = if index > 0 { "\n" } else { "" };
        writeln!(stdout, "{gap}{bold}{}{bold:#}", visible(&entry[0]))?;
        for line in entry[1..].iter().flat_map(|text| text.split('\n')) {
            writeln!(stdout, "{}", format!("  {}", visible(line)).trim_end())?;
        }
    }
    Ok(Exit::OK)
}

fn ids(suite: &Suite) -> impl Iterator<Item = String> {
    let (clauses, bindings) = (suite.contract.clause.keys(), suite.contract.binding.keys());
    let cases = suite.cases.iter().map(|case| &case.id);
    clauses.chain(bindings).chain(cases).cloned()
}

/// Each entry is a heading and its paragraphs.
fn entries(suite: &Suite, id: &str) -> Vec<Vec<String>> {
    let clauses = suite.contract.clause.iter();
    let clauses = clauses.filter(|(other, _)| other.eq_ignore_ascii_case(id));
    let clauses = clauses.map(|(id, clause)| of_clause(suite, id, clause));
    let cases = suite.cases.iter().filter(|case| case.id == id);
    let cases = cases.map(|case| of_case(suite, case));
    let binding = suite.contract.binding.get(id);
    let binding = binding.map(|binding| of_binding(suite, id, binding));
    clauses.chain(cases).chain(binding).collect()
}

fn of_clause(suite: &Suite, id: &String, clause: &At<Clause>) -> Vec<String> {
    let contract = &suite.contract;
    let mut lines = vec![
        format!("{id}, a {} clause of {}", level_of(clause), contract.name),
        clause.text.clone(),
    ];
    lines.extend(match clause.binds {
        _ if contract.covers(clause) => None,
        Binds::Releases => Some("It compares two releases: see `clivet diff`.".into()),
        Binds::Caller => {
            Some("It binds the caller, so it is no part of this suite's verdict.".into())
        }
        _ => Some("It binds someone else, so it is no part of this suite's verdict.".into()),
    });
    if let Some(why) = &clause.unobservable {
        lines.push(format!("Unobservable: {why}"));
    }
    let modes = contract.mode.iter().filter(|(_, mode)| {
        mode.assertions()
            .any(|assertion| assertion.clause.as_ref() == Some(id))
    });
    lines.extend(modes.map(|(name, _)| format!("mode   {name}: every step in it")));
    let needed = suite.cases.iter().filter(|c| c.needed_by().contains(id));
    lines.extend(needed.map(|case| format!("case   {}", case.id)));
    let faults = clivet_fixtures::reference(&suite.origin)
        .into_iter()
        .flat_map(|reference| reference.faults);
    lines.extend(
        faults
            .filter(|fault| fault.breaks.contains(&id.as_str()))
            .map(|fault| format!("fault  {}: {}", fault.name, fault.about)),
    );
    lines
}

fn of_case(suite: &Suite, case: &Case) -> Vec<String> {
    let mut lines = vec![format!("{}, a case of {}", case.id, suite.contract.name)];
    lines.extend(Some(case.about.clone()).filter(|about| !about.is_empty()));
    lines.extend(
        case.needed_by()
            .iter()
            .map(|id| format!("{id}: {}", suite.contract.clause[id].text)),
    );
    lines.extend(case.bindings.iter().map(|name| format!("binding  {name}")));
    let (place, text) = case.as_written();
    lines.push(format!("\n{place}\n{text}"));
    lines
}

fn of_binding(suite: &Suite, name: &str, binding: &Binding) -> Vec<String> {
    let mut lines = vec![
        format!("{name}, a binding of {}", suite.contract.name),
        binding.about.clone(),
    ];
    for value in &binding.values {
        lines.push(format!("may use  {{{value}}}"));
    }
    for flag in &binding.forbid {
        lines.push(format!("may not contain  {flag}"));
    }
    if let Some(value) = &binding.default {
        let guess = if binding.guess { ", a guess" } else { "" };
        let default = binding_line(name, Some(value));
        lines.push(format!("default{guess}  {default}"));
    }
    let example = binding_line(name, example_of(binding));
    lines.push(format!("example  {example}"));
    let users = suite.cases.iter().filter(|c| c.bindings.contains(name));
    lines.push(format!("{} cases use it", users.count()));
    lines
}
