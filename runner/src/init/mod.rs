//! First drafts of a target and of a suite, made by trying the program.

pub mod guess;
pub mod help;
pub mod infer;
pub mod new_suite;
mod paths;
pub mod target;
mod usage;

/// Any text as comment lines, so that a program's words cannot become settings.
fn comment(text: &str) -> String {
    text.trim()
        .lines()
        .map(|line| format!("# {}\n", clivet_reports::visible(line)))
        .collect()
}
