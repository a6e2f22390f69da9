//! The cost of a case that does nothing, and of many cases that only wait.

use std::{
    fs,
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, Stdio},
    thread,
    time::Instant,
};

use tempfile::TempDir;

use crate::{
    Result, cores,
    measure::{Run, clivet, interleave, scratch},
    peers,
    table::{Goal, Table},
};

const ANSWER: &str = r#"{"ok":true}"#;
const ECHO: &[&str] = &["/bin/echo", ANSWER];
const WAIT_THEN_ECHO: &[&str] = &["/bin/sh", "-c", r#"sleep 1; echo "$0""#, ANSWER];

const TRIVIAL_CASES: usize = 5_000;
const CASES_FOR_SLOW_PEERS: usize = 100;
const WAITING_CASES: usize = 200;

const TRYCMD_DRIVER: &str = r#"fn main() { trycmd::TestCases::new().case("*.toml"); }"#;

const CONTRACT: &str = r#"
format = 1
name = "echo"
revision = 1
clause.E-1 = { level = "must", text = "A success is one JSON document that says so." }
exit.success = 0
mode.json.success = [
  { clause = "E-1", on = "stdout", framing = "document", schema = "answer.json" },
  { clause = "E-1", on = "stderr", framing = "empty" },
]
"#;

pub fn trivial(table: &mut Table) -> Result<()> {
    let (many, few) = (TRIVIAL_CASES, CASES_FOR_SLOW_PEERS);
    let each = |cases: usize, seconds: Result<f64>| Ok(seconds? * 1e3 / cases as f64);
    let mut ours = Suite::clivet(ECHO, many)?;
    let mut trycmd = Suite::trycmd(ECHO, many)?;
    let (mut scrut, mut bats) = (Suite::scrut(ECHO, few)?, Suite::bats(ECHO, few)?);
    let [ours, bare, isolated, trycmd, scrut, bats] = interleave([
        &mut || each(many, ours.seconds()),
        &mut || each(many, spawn_floor(false)),
        &mut || each(many, spawn_floor(true)),
        &mut || each(many, trycmd.seconds()),
        &mut || each(few, scrut.seconds()),
        &mut || each(few, bats.seconds()),
    ])?;
    for (who, samples) in [
        ("clivet", &ours),
        ("floor: a bare spawn", &bare),
        ("floor: an isolated spawn", &isolated),
        ("trycmd 1.2.1", &trycmd),
        (&format!("scrut 0.4.3, on {few} cases"), &scrut),
        (&format!("bats 1.13.0, on {few} cases"), &bats),
    ] {
        table.figure("Each of 5,000 trivial cases", who, samples, "ms");
    }
    let [ours, isolated, scrut, bats] = [ours, isolated, scrut, bats].map(|each| each.median());
    let what = "Cost of a case, over an isolated spawn's";
    table.goal(what, ours / isolated, Goal::AtMost(2.0), "x");
    table.goal(
        "Case rate, over scrut's",
        scrut / ours,
        Goal::AtLeast(8.0),
        "x",
    );
    table.goal(
        "Case rate, over bats's",
        bats / ours,
        Goal::AtLeast(20.0),
        "x",
    );
    Ok(())
}

pub fn waiting(table: &mut Table) -> Result<()> {
    // trycmd runs one case on each core, so its time grows in step with their number.
    let few = 2 * cores();
    let mut ours = Suite::clivet(WAIT_THEN_ECHO, WAITING_CASES)?;
    let mut trycmd = Suite::trycmd(WAIT_THEN_ECHO, few)?;
    let [ours, trycmd] = interleave([&mut || ours.seconds(), &mut || {
        Ok(trycmd.seconds()? * WAITING_CASES as f64 / few as f64)
    }])?;
    let work = "200 cases that each wait 1 s";
    table.figure(work, "clivet", &ours, "s");
    let who = format!("trycmd 1.2.1, scaled up from {few} cases");
    table.figure(work, &who, &trycmd, "s");
    table.goal(work, ours.median(), Goal::AtMost(1.5), "s");
    let ratio = trycmd.median() / ours.median();
    table.goal("Their rate, over trycmd's", ratio, Goal::AtLeast(50.0), "x");
    Ok(())
}

/// The same cases in one harness's own format.
struct Suite {
    folder: TempDir,
    command: Command,
    /// What the harness prints only once it has passed all of them.
    passed: String,
}

impl Suite {
    fn seconds(&mut self) -> Result<f64> {
        let run = Run::of(self.command.current_dir(&self.folder), 0)?;
        Ok(run.saying(&self.passed)?.seconds)
    }

    fn new(mut command: Command, arguments: &[&str], passed: String) -> Result<Self> {
        command.args(arguments);
        let folder = scratch()?;
        Ok(Self {
            folder,
            command,
            passed,
        })
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) -> Result<()> {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
        Ok(fs::write(path, text)?)
    }

    fn clivet(argv: &[&str], count: usize) -> Result<Self> {
        let arguments = ["run", "--suite", "./echo", "--", argv[0]];
        let suite = Self::new(clivet(), &arguments, format!("({count} pass)"))?;
        suite.write("echo/contract.toml", CONTRACT)?;
        suite.write("echo/answer.json", r#"{"type":"object","required":["ok"]}"#)?;
        let case = |number| {
            format!(
                "[[case]]\nid = 'case-{number}'\nclause = 'E-1'\n[[case.step]]\nrun = {:?}\n\
                 mode = 'json'\nexit = 'success'\nexpect = [{{ select = '$.stdout.ok', equals = true }}]\n",
                &argv[1..]
            )
        };
        suite.write(
            "echo/cases/all.toml",
            (1..=count).map(case).collect::<String>(),
        )?;
        Ok(suite)
    }

    fn trycmd(argv: &[&str], count: usize) -> Result<Self> {
        let driver = peers::cargo_driver("trycmd", "1.2.1", TRYCMD_DRIVER)?;
        let suite = Self::new(Command::new(driver), &[], format!("{count}.toml ... ok"))?;
        let (program, arguments, stdout) = (argv[0], &argv[1..], format!("{ANSWER}\n"));
        let case = format!(
            "bin.path = {program:?}\nargs = {arguments:?}\nstdout = {stdout:?}\nstderr = ''\n"
        );
        for number in 1..=count {
            suite.write(&format!("{number}.toml"), &case)?;
        }
        Ok(suite)
    }

    fn scrut(argv: &[&str], count: usize) -> Result<Self> {
        let scrut = Command::new(peers::cargo("scrut", "0.4.3")?);
        let suite = Self::new(scrut, &["test", "cases.md"], format!("{count} succeeded"))?;
        let line = shlex::try_join(argv.iter().copied())?;
        let case = format!("# Case\n\n```scrut\n$ {line}\n{ANSWER}\n```\n\n");
        suite.write("cases.md", case.repeat(count))?;
        Ok(suite)
    }

    fn bats(argv: &[&str], count: usize) -> Result<Self> {
        let bats = Command::new(peers::npm(&["bats@1.13.0"])?.join("node_modules/bats/bin/bats"));
        let suite = Self::new(bats, &["cases.bats"], format!("\nok {count} "))?;
        let line = shlex::try_join(argv.iter().copied())?;
        let case = |number| {
            format!(
                "@test {number} {{\n  run {line}\n  [ $status = 0 ]\n  [ \"$output\" = '{ANSWER}' ]\n}}\n"
            )
        };
        suite.write("cases.bats", (1..=count).map(case).collect::<String>())?;
        Ok(suite)
    }
}

/// Seconds to run the trivial program as often as the suites do, with a worker on each core.
fn spawn_floor(isolated: bool) -> Result<f64> {
    let spawn = |_| {
        let mut echo = Command::new(ECHO[0]);
        echo.args(&ECHO[1..]).stdin(Stdio::null());
        let folder = isolated.then(TempDir::new).transpose()?;
        if let Some(folder) = &folder {
            echo.current_dir(folder).process_group(0);
            echo.env_clear().env("HOME", folder.path());
            // As under clivet, so that the program does the same work.
            echo.env("LANG", "C.UTF-8");
        }
        let right = echo.output()?.stdout.trim_ascii() == ANSWER.as_bytes();
        right
            .then_some(())
            .ok_or_else(|| std::io::Error::other("echo gave a wrong answer"))
    };
    let (start, cores) = (Instant::now(), cores());
    thread::scope(|scope| {
        let worker =
            |first| scope.spawn(move || (first..TRIVIAL_CASES).step_by(cores).try_for_each(spawn));
        let workers: Vec<_> = (0..cores).map(worker).collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().expect("spawning does not panic"))
    })?;
    Ok(start.elapsed().as_secs_f64())
}
