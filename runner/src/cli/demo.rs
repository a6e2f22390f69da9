//! `clivet demo`: a conforming CLI passes, and a broken one is caught.

use std::io::Write;

use clivet_reports::Verdict;
use clivet_suites::Suite;

use super::output::{Output, execute};
use super::{Error, Exit, reference};
use crate::plan::{Options, Plan, Rerun};

pub const SUITE: &str = "zaparoo";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: Output,
}

pub fn run(Args { output }: Args) -> Result<Exit, Error> {
    let (suite, bold) = (Suite::load(SUITE)?, anstyle::Style::new().bold());
    let say = |text: &str| {
        if output.owns_stdout() {
            Ok(())
        } else {
            writeln!(anstream::stdout(), "{bold}{text}{bold:#}\n")
        }
    };
    say(&format!(
        "1. The {SUITE} suite, on the built-in reference CLI, each case with its own simulated device"
    ))?;
    let exit = output.deliver(&execute(&Plan::new(
        suite.clone(),
        reference::target(SUITE, &[])?,
        output.options(),
    )?)?)?;
    let showcase = clivet_fixtures::reference(SUITE).and_then(|reference| reference.showcase);
    let Some((fault, case)) = showcase.filter(|_| exit == Exit::OK && !output.owns_stdout()) else {
        return Ok(exit);
    };

    say(&format!("\n2. The same CLI with the fault `{fault}`"))?;
    let words = |line: String| line.split(' ').map(str::to_owned).collect();
    let rerun = Rerun {
        before: words(format!("clivet run --suite {SUITE}")),
        after: Some(words(format!(
            "-- clivet reference {SUITE} --break {fault} --"
        ))),
    };
    let options = Options {
        cases: vec![case.into()],
        rerun,
        ..Options::default()
    };
    let broken = execute(&Plan::new(
        suite,
        reference::target(SUITE, &[fault.into()])?,
        options,
    )?)?;
    let exit = Output::default().deliver(&broken)?;
    if broken.verdict != Verdict::Fail {
        return Err(Error::new(
            exit.max(Exit::UNJUDGED),
            "the broken CLI was not caught",
        ));
    }
    say(&format!(
        "\nCaught. Now try your own: `clivet check -- CMD --json`, or `clivet init --suite {SUITE} -- CMD` and `clivet run`."
    ))?;
    Ok(Exit::OK)
}
