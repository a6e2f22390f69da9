//! First drafts of a target and of a suite, made by trying the program.

mod infer;
pub mod new_suite;
pub mod target;

/// A value as TOML writes it on one line.
pub fn toml_value(value: &impl serde::Serialize) -> Option<String> {
    let mut written = String::new();
    value
        .serialize(toml::ser::ValueSerializer::new(&mut written))
        .ok()?;
    Some(written)
}

/// Any text as comment lines, so that a program's words cannot become settings.
fn comment(text: &str) -> String {
    text.trim()
        .lines()
        .map(|line| format!("# {}\n", clivet_reports::visible(line)))
        .collect()
}
