//! `clivet backoff`, `clivet pace` and `clivet explore`, on small real clients.

mod backoff;
mod explore;
mod pace;
#[path = "../support/mod.rs"]
mod support;

/// The path of one of the clients in this folder.
fn client(name: &str) -> String {
    format!("{}/tests/retries/{name}.py", env!("CARGO_MANIFEST_DIR"))
}
