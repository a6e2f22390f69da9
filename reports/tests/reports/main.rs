//! Tests on reports that are built by hand, with no program run.

mod audit;
mod certificate;
mod diff;
mod files;
mod formats;
mod merge;
mod problems;
mod sample;
mod terminal;
mod verdict;
