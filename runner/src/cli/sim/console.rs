//! The commands that a running device takes on stdin.

use clivet_simulator::{Hangup, Simulator};
use clivet_suites::Source;

use super::{Args, Error, log::Log};

pub const HELP: &str = "The script is loaded again whenever its file changes.

While it runs, it takes one command a line on stdin:
  tap TEXT               scan a token that holds TEXT
  notify METHOD [JSON]   send a notification, with typical params if none are given
  set KEY = VALUE        change one key of the script, written as TOML
  reload                 load the script file again
  close, reset           drop the open connections
  journal                print the newest entries of the journal
  quit                   stop, as Ctrl-C does";

pub fn obey(line: &str, args: &Args, device: &Simulator, log: &Log) -> Result<(), Error> {
    match split(line) {
        ("", _) => return Ok(()),
        ("tap", text) if !text.is_empty() => device.tap(text),
        ("notify", rest) if !rest.is_empty() => match split(rest) {
            (method, "") => device.notify(method, device.typical_params(method)),
            (method, json) => {
                let params = serde_json::from_str(json)
                    .map_err(|error| Error::usage(format!("the params are not JSON: {error}")))?;
                device.notify(method, params);
            }
        },
        ("set", toml) if !toml.is_empty() => device
            .change(Source::new("stdin", toml).parse()?)
            .map_err(Error::usage)?,
        ("reload", "") => args.reload(device)?,
        ("close", "") => device.disconnect(Hangup::Close),
        ("reset", "") => device.disconnect(Hangup::Reset),
        ("journal", "") => log.journal(&device.journal()),
        ("help", _) => log.note("help", HELP),
        _ => return Err(Error::usage(format!("`{line}` is not a command. {HELP}"))),
    }
    log.note("done", line);
    Ok(())
}

/// The first word, and the rest.
fn split(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace)
        .map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}
