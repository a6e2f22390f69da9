//! What users give clivet, end to end: schemas, suites, targets, shards and the files of earlier releases.

#[path = "../reports/acme.rs"]
#[allow(dead_code, reason = "the tests of reports use the rest")]
mod acme;
mod artifacts;
mod format_1;
mod idle;
mod known;
mod outputs;
mod schemas;
mod shards;
#[path = "../support/mod.rs"]
mod support;
