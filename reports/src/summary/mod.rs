//! What a reader needs from many cases: problems shown once, reasons grouped, and counts.

mod gist;
mod group;
mod headline;
mod problem;
mod totals;
mod unjudged;

pub(crate) use group::{case_list, clause_list, grouped, notes};
pub(crate) use headline::{Headline, headlines, run_problems};
pub(crate) use problem::{Cause, Clauses, Problem, problems};
pub(crate) use totals::totals;
#[cfg(feature = "html")]
pub(crate) use totals::{CASE_ORDER, case_counts, clause_counts};
pub(crate) use unjudged::{Skips, Unjudged, reason, undecided};
