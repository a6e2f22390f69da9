//! Tests on reports that are built by hand, with no program run.

mod certificate;
mod diff;
mod files;
mod formats;
mod merge;
mod sample;
mod terminal;
mod verdict;
