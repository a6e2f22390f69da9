//! Installs peers on demand, each once, under `target/tmp/peers`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{Result, measure::Run};

/// The folder whose `node_modules` holds these packages, each given as `name@version`.
pub fn npm(packages: &[&str]) -> Result<PathBuf> {
    installed(packages[0], |folder| {
        let mut npm = Command::new("npm");
        npm.args(["install", "--no-audit", "--no-fund", "--prefix"]);
        Run::of(npm.arg(folder).args(packages), 0)
    })
}

/// The binary of a published crate.
pub fn cargo(name: &str, version: &str) -> Result<PathBuf> {
    let package = format!("{name}@{version}");
    let folder = installed(&package, |folder| {
        Run::of(cargo_install(folder).args(["--locked", &package]), 0)
    })?;
    Ok(folder.join("bin").join(name))
}

/// The binary built from this source around a published library, which stays out of our own build.
pub fn cargo_driver(library: &str, version: &str, source: &str) -> Result<PathBuf> {
    let folder = installed(&format!("{library}@{version}"), |folder| {
        let manifest = format!(
            "[package]\nname = 'driver'\nedition = '2024'\n[workspace]\n[dependencies]\n{library} = '={version}'\n"
        );
        fs::create_dir_all(folder.join("src"))?;
        fs::write(folder.join("Cargo.toml"), manifest)?;
        fs::write(folder.join("src/main.rs"), source)?;
        Run::of(cargo_install(folder).arg("--path").arg(folder), 0)
    })?;
    Ok(folder.join("bin/driver"))
}

/// The folder of one peer, filled by `install` unless that has succeeded before.
pub fn installed(name: &str, install: impl FnOnce(&Path) -> Result<Run>) -> Result<PathBuf> {
    let peers = Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers");
    let folder = peers.join(name.replace('/', "-"));
    let stamp = folder.join("installed");
    if !stamp.exists() {
        eprintln!("installing {name} into {}", folder.display());
        fs::create_dir_all(&folder)?;
        install(&folder)?;
        fs::write(stamp, "")?;
    }
    Ok(folder)
}

fn cargo_install(root: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["install", "--root"]).arg(root);
    cargo
}
