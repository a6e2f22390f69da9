//! Runs the clivet binary in a scratch folder, as a user would.
#![allow(dead_code, reason = "each test binary uses its own part")]

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use clivet::Report;
use clivet::reports::{CaseReport, CaseStatus};
use tempfile::TempDir;

pub const CLIVET: &str = env!("CARGO_BIN_EXE_clivet");

/// Where the interpreter itself is. A version manager's script would triple the cost of each start.
static PYTHON_FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let script = "import os, sys; print(os.path.dirname(sys.executable), end='')";
    let outcome = Outcome::of(Command::new("python3").args(["-c", script]));
    outcome.exits(0).stdout.into()
});

/// libtest reads this variable by itself, and libtest-mimic does not.
pub fn test_threads() -> Option<usize> {
    env::var("RUST_TEST_THREADS").ok()?.parse().ok()
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub struct Folder {
    root: TempDir,
    /// Stands in for the developer's own, which an audit would mirror for each of its runs.
    home: TempDir,
}

pub struct Outcome {
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self {
            root: TempDir::new().unwrap(),
            home: TempDir::new().unwrap(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A program that starts in this folder, with `clivet` on its PATH and no sign of a CI service.
    pub fn command(&self, program: &str) -> Command {
        let ours = Path::new(CLIVET).parent().unwrap().to_owned();
        let path = env::join_paths(
            [ours, PYTHON_FOLDER.clone()]
                .into_iter()
                .chain(env::split_paths(&env::var_os("PATH").unwrap())),
        )
        .unwrap();
        let mut command = Command::new(program);
        command
            .current_dir(self.root.path())
            .env("PATH", path)
            .env("HOME", self.home.path())
            .env_remove("GITHUB_ACTIONS")
            .env_remove("GITHUB_STEP_SUMMARY");
        command
    }

    pub fn clivet<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Outcome {
        Outcome::of(self.command(CLIVET).args(args))
    }

    pub fn shell(&self, line: &str) -> Outcome {
        Outcome::of(self.command("sh").args(["-c", line]))
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            exit: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.exit, code, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// The report that `--json` printed.
    #[track_caller]
    pub fn report(&self) -> Report {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}\n{}\n{}", self.stdout, self.stderr))
    }
}

#[track_caller]
pub fn case<'a>(report: &'a Report, id: &str) -> &'a CaseReport {
    report
        .cases
        .iter()
        .find(|case| case.id == id)
        .unwrap_or_else(|| panic!("no case {id}"))
}

pub fn rules(case: &CaseReport) -> Vec<&str> {
    case.findings
        .iter()
        .map(|finding| finding.rule.as_str())
        .collect()
}

pub fn statuses(report: &Report) -> Vec<CaseStatus> {
    report.cases.iter().map(|case| case.status).collect()
}

pub fn rendered(report: &Report) -> String {
    let mut text = Vec::new();
    clivet_reports::terminal::render(report, &mut text).unwrap();
    anstream::adapter::strip_str(&String::from_utf8_lossy(&text)).to_string()
}

/// Fails when a generated file is out of date. With `CLIVET_BLESS=1`, rewrites it.
pub fn keep_current(path: &str, text: &str) -> Result<(), String> {
    let file = repository().join(path);
    if env::var_os("CLIVET_BLESS").is_some() {
        fs::create_dir_all(file.parent().unwrap())
            .and_then(|()| fs::write(&file, text))
            .unwrap();
    }
    match fs::read_to_string(file) {
        Ok(current) if current == text => Ok(()),
        _ => Err(format!(
            "{path} is out of date; run this test with CLIVET_BLESS=1"
        )),
    }
}
