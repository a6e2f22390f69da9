//! The usual forms of ZapScript, the language of a token's text.

/// Commands that succeed on a real device without changing what is playing.
const HARMLESS: [&str; 8] = [
    "echo",
    "http.get",
    "http.post",
    "input.keyboard",
    "input.gamepad",
    "input.coinp1",
    "input.coinp2",
    "ui.notice",
];

#[derive(Debug, PartialEq)]
pub(super) enum Target {
    /// A full path, a path below a system's folder, or `system/title`.
    Path(String),
    /// `system/title`.
    Title(String),
    /// `system/words`, or just words.
    Search(String),
    /// A list of systems, or `all`.
    Random(String),
}

#[derive(Debug, PartialEq)]
pub(super) enum Command {
    Launch(Target),
    Stop,
    Delay(u32),
    Harmless,
    Invalid,
}

/// The texts of a script's commands.
pub(super) fn split(script: &str) -> impl Iterator<Item = &str> {
    script
        .split("||")
        .map(str::trim)
        .filter(|command| !command.is_empty())
}

/// A command with its name spelt out, which is the form that `allow_run` patterns meet.
pub(super) fn in_full(command: &str) -> String {
    if command.starts_with("**") {
        let (name, rest) = command.split_at(command.find([':', '?']).unwrap_or(command.len()));
        return name.to_lowercase() + rest;
    }
    match command.strip_prefix('@') {
        Some(title) if title.contains('/') => format!("**launch.title:{title}"),
        _ => format!("**launch:{command}"),
    }
}

pub(super) fn parse(script: &str) -> Vec<Command> {
    let commands: Vec<_> = split(script).map(command).collect();
    if commands.is_empty() {
        vec![Command::Invalid]
    } else {
        commands
    }
}

fn command(text: &str) -> Command {
    // Options such as `?launcher=x` follow the argument. A title may itself hold a question mark.
    let text = text
        .rsplit_once('?')
        .filter(|(_, options)| options.contains('='))
        .map_or(text, |(text, _)| text);
    let Some(command) = text.strip_prefix("**") else {
        return Command::Launch(text.strip_prefix('@').map_or_else(
            || Target::Path(text.into()),
            |title| Target::Title(title.into()),
        ));
    };
    let (name, argument) = command.split_once(':').unwrap_or((command, ""));
    let argument = argument.trim();
    let argument = argument
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .unwrap_or(argument)
        .to_owned();
    match &*name.to_lowercase() {
        "launch" => Command::Launch(Target::Path(argument)),
        "launch.title" => Command::Launch(Target::Title(argument)),
        "launch.search" => Command::Launch(Target::Search(argument)),
        "launch.random" => Command::Launch(Target::Random(argument)),
        "stop" => Command::Stop,
        "delay" => argument.parse().map_or(Command::Invalid, Command::Delay),
        name if HARMLESS.contains(&name) => Command::Harmless,
        _ => Command::Invalid,
    }
}
