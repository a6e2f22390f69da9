//! Named checks. Each is a folder, with a driver in `mod.rs` and a pure judge beside it.

pub mod audit;
pub mod backoff;
mod catalog;
mod live;
mod pacing;
mod paging;
mod same_values;
mod sweep;

use clivet_suites::checks::Check;

use crate::case::Driver;

pub fn driver(check: &Check) -> &dyn Driver {
    match check {
        Check::Audit(audit) => audit,
        Check::Backoff(backoff) => backoff,
        Check::Catalog(catalog) => catalog,
        Check::Live(live) => live,
        Check::Pacing(pacing) => pacing,
        Check::Paging(paging) => paging,
        Check::SameValues(same_values) => same_values,
        Check::Sweep(sweep) => sweep,
    }
}
