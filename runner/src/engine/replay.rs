//! Judges a process that someone else ran, as the one step of a plan's one case.

use std::os::unix::process::ExitStatusExt;
use std::process::Output;
use std::time::Instant;

use clivet_reports::{ClauseStatus, FORMAT, Lane, Report};
use clivet_simulator::Simulator;

use super::session::{Role, Session};
use super::tally::Stop;
use crate::observation::{Ending, Observation, Run};
use crate::plan::Plan;
use crate::process::streams::Capture;

pub fn replay(plan: &Plan, output: &Output, device: Option<&Simulator>) -> Report {
    let mut session = Session::new(plan, &plan.suite.cases[0], 0, None);
    // The session is not opened: closing it would end the daemons of the caller's own commands.
    let defined = session.scope.define(&plan.suite.contract.with);
    let outcome = defined.and_then(|()| session.assess_output(output, device));
    let mut case = session.conclude(outcome).report;
    // Only the device kept times.
    for step in &mut case.steps {
        step.timeline
            .retain(|moment| matches!(moment.lane, Lane::Device | Lane::Screen));
    }
    let mut report = Report {
        format: FORMAT,
        strict: plan.options.strict,
        cases: vec![case],
        clauses: super::clauses(plan),
        ..Report::default()
    };
    report.conclude();
    conclude_one_run(&mut report);
    report
}

/// One run either succeeds or fails, so the rules for the other outcome are not missing tests.
pub fn conclude_one_run(report: &mut Report) {
    report
        .clauses
        .retain(|clause| clause.status != ClauseStatus::Untested || clause.cases_needed > 0);
    report.conclude();
}

impl Session<'_> {
    fn assess_output(&mut self, output: &Output, device: Option<&Simulator>) -> Result<(), Stop> {
        let placed = self.steps(Role::Judged)[0];
        if let Some(device) = device {
            device.settle();
            self.epoch = device.epoch();
        }
        let [mut stdout, mut stderr] = self.wants(placed.step)?.map(Capture::new);
        stdout.feed(&output.stdout);
        stderr.feed(&output.stderr);
        let run = Run {
            argv: Vec::new(),
            started: self.epoch,
            ended: Instant::now(),
            ending: match output.status.signal() {
                Some(signal) => Ending::Signal(signal),
                None => Ending::Exit(output.status.code().unwrap_or_default() as u8),
            },
            stdout: stdout.finish(false),
            stderr: stderr.finish(false),
            signalled: None,
            leftovers: false,
            pipes_held: false,
        };
        let journal = device.map(Simulator::journal).unwrap_or_default();
        self.assess(
            placed,
            Observation {
                run,
                journal,
                device_epoch: self.epoch,
            },
        )?;
        match device.map(Simulator::unfired).unwrap_or_default().first() {
            Some(unfired) => Err(Stop::without_stimulus(unfired)),
            None => Ok(()),
        }
    }
}
