//! Executes a plan: its cases overlapped, each doubtful one confirmed alone, and all of them into one report.

mod confirm;
mod one_run;
mod proofs;
mod report;
mod runner;
mod schedule;
mod vacuous;

pub use self::one_run::{conclude_one_run, healthy_run, judge_output, sample};
pub use self::proofs::{foreseen_skips, proves, subject_of_path};
pub use self::report::{known, level_of};
pub use self::runner::{Runner, run};
