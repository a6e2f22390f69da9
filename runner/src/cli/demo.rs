//! `clivet demo`: an audit passes a careful client, and catches the same client with one bug.

use std::io::Write;

use clivet_fixtures::{RESILIENCE, SHOP};
use clivet_reports::{Report, Verdict};
use clivet_simulator::Script;
use clivet_suites::Source;
use clivet_suites::audit::Audited;

use super::audit::Audit;
use super::output::Output;
use super::{Error, Exit};
use crate::options::Options;

const BUG: &str = "lost-page";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: Output,
}

pub fn run(Args { output }: Args) -> Result<Exit, Error> {
    let bold = anstyle::Style::new().bold();
    let say = |text: &str| match output.owns_stdout() {
        true => Ok(()),
        false => writeln!(anstream::stdout(), "{bold}{text}{bold:#}\n"),
    };
    say(
        "1. A careful client lists three items on two pages. Each of its requests now meets each fault.",
    )?;
    let exit = output.deliver(&audit(&[], output.options())?)?;
    if exit != Exit::OK || output.owns_stdout() {
        return Ok(exit);
    }
    say(
        "\n2. The same client with a common bug: it takes a page that failed for the end of the list.",
    )?;
    let broken = audit(&["--break", BUG], Output::default().options())?;
    let exit = Output::default().deliver(&broken)?;
    if broken.verdict != Verdict::Fail {
        return Err(Error::new(
            exit.max(Exit::UNJUDGED),
            "the bug was not caught",
        ));
    }
    say("\nCaught. Now try a command of your own: `clivet audit -- CMD`.")?;
    Ok(Exit::OK)
}

fn audit(flags: &[&str], options: Options) -> Result<Report, Error> {
    let words = [&["reference", RESILIENCE.suite], flags, &["--", "list"]].concat();
    let command = [std::env::current_exe()?.into()]
        .into_iter()
        .chain(words.into_iter().map(Into::into));
    let shop: Script = Source::new("the shop", SHOP).parse()?;
    let options = Options {
        command: command.collect(),
        sim: Some(shop.intercept(true)),
        ..options
    };
    Audit::new(Audited::named("audit"), options, None)?.report()
}
