//! `cargo bench --bench compare [-- NAME...]`: clivet beside its floors and peers, against each goal.

mod audit;
mod cases;
mod https;
mod interception;
mod measure;
mod peers;
mod replay;
mod reports;
mod server;
mod simulator;
mod starts;
mod startup;
mod table;
mod validation;
mod zaparoo;

use std::{env, error::Error, process::ExitCode, thread};

use table::Table;

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Benchmark = fn(&mut Table) -> Result<()>;

// `validation` and `memory` are first, because a child's peak memory is never less than ours was when it started.
const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("validation", validation::run),
    ("memory", audit::memory),
    ("startup", startup::run),
    ("cases", cases::trivial),
    ("waiting", cases::waiting),
    ("zaparoo", zaparoo::run),
    ("starts", starts::run),
    ("audit", audit::run),
    ("interception", interception::run),
    ("replay", replay::run),
    ("simulator", simulator::run),
    ("delays", simulator::delays),
    ("search", simulator::search),
    ("reports", reports::run),
];

fn main() -> ExitCode {
    if env::args().any(|argument| argument == simulator::floor::FLAG) {
        return simulator::floor::serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    // `cargo test --all-targets` runs this too, unoptimised and without the flag.
    if !env::args().any(|argument| argument == "--bench") {
        return ExitCode::SUCCESS;
    }
    let arguments = env::args().skip(1);
    let wanted: Vec<_> = arguments.filter(|word| word != "--bench").collect();
    let names: Vec<_> = BENCHMARKS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("no benchmark is named `{unknown}`; choose from {names:?}");
        return ExitCode::from(2);
    }
    let mut table = Table::default();
    let mut status = ExitCode::SUCCESS;
    for (name, benchmark) in BENCHMARKS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            eprintln!("measuring {name}");
            if let Err(error) = benchmark(&mut table) {
                eprintln!("{name} could not be measured: {error}");
                status = ExitCode::FAILURE;
            }
        }
    }
    println!("{table}");
    println!(
        "clivet {} on {} cores ({}, {}); {} interleaved runs of each.",
        env!("CARGO_PKG_VERSION"),
        cores(),
        env::consts::OS,
        env::consts::ARCH,
        measure::RUNS
    );
    status
}

fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}
