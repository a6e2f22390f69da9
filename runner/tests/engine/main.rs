//! The engine and its commands, end to end through the binary.

mod before;
mod bindings;
mod check;
mod guard;
mod hygiene;
mod imports;
mod init;
mod loading;
mod optional;
mod own_contract;
mod paging;
mod processes;
mod recording;
mod secrets;
mod spellings;
mod steps;
mod supervision;
#[path = "../support/mod.rs"]
mod support;
mod surroundings;
mod verdicts;

use clivet::Report;
use support::Folder;

const CONTRACT: &str = r#"
format = 1
name = "t"
revision = 1
clause.A = { level = "must", text = "a" }
clause.B = { level = "must", text = "b" }
clause.S = { level = "should", text = "s" }
mode.json.success = [{ clause = "B", on = "stdout", framing = "document" }]
"#;

/// A folder with the suite `t` and a target that gives each step's `run` to `sh -c`.
fn project(more_contract: &str, cases: &str, more_target: &str) -> Folder {
    let folder = Folder::new();
    folder.write("t/contract.toml", format!("{CONTRACT}{more_contract}"));
    folder.write("t/cases/all.toml", cases);
    folder.write(
        "clivet.toml",
        format!("suite = 't'\ncommand = ['sh', '-c']\n{more_target}"),
    );
    folder
}

/// One case `c` about clause A, with this text after its heading.
fn one_case(body: &str) -> String {
    format!("[[case]]\nid = 'c'\nclause = 'A'\n{body}\n")
}

#[track_caller]
fn run(body: &str, exit: i32) -> Report {
    project("", &one_case(body), "")
        .clivet(["run", "--json"])
        .exits(exit)
        .report()
}
