//! `clivet verify`: whether a certificate holds, and what it says.

use std::io::{self, Write};
use std::path::PathBuf;

use clivet_reports::certificate::{
    Artifact, Certificate, Claim, PublicKey, Signed, signature_path,
};
use clivet_reports::{shell_line, visible, write_json};
use clivet_suites::{Suite, is_builtin};
use serde_json::json;

use super::inputs::Inputs;
use super::{Error, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// The certificate, whose signature is in FILE.minisig
    file: PathBuf,
    /// The vendor's public key
    #[arg(long, value_name = "PREFIX.pub")]
    key: PathBuf,
    /// A file or folder that the certificate must cover
    #[arg(long = "artifact", value_name = "PATH")]
    artifacts: Vec<PathBuf>,
    /// Accept a certificate with untested MUST clauses, and list them
    #[arg(long)]
    allow_partial: bool,
    /// If it holds, write its SVG badge
    #[arg(long, value_name = "FILE")]
    badge: Option<PathBuf>,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    Inputs::default()
        .files([
            &args.file,
            &signature_path(&args.file),
            &args.key,
            &args.key.with_extension("key"),
        ])
        .artifacts(&args.artifacts)
        .refuse_overwriting(&args.badge)?;
    let (signed, key) = (Signed::load(&args.file)?, PublicKey::load(&args.key)?);
    let given = args
        .artifacts
        .iter()
        .map(|path| Artifact::of(path))
        .collect::<Result<Vec<_>, _>>()?;
    let certificate = match signed.verify(&key, &given, args.allow_partial) {
        Ok(certificate) => certificate,
        Err(rejection) if args.json => {
            write_json(
                &json!({ "verified": false, "reason": rejection.to_string() }),
                &mut io::stdout(),
            )?;
            return Ok(Exit::VIOLATION);
        }
        Err(rejection) => {
            return Err(Error::new(
                Exit::VIOLATION,
                format!("{} does not hold: {rejection}", args.file.display()),
            ));
        }
    };
    args.badge
        .iter()
        .try_for_each(|path| certificate.save_badge(path))?;
    let verified = Verified::new(&certificate, &key, &given);
    if args.json {
        write_json(&verified, &mut io::stdout())?;
    } else {
        verified
            .lines()
            .iter()
            .try_for_each(|line| writeln!(io::stdout(), "{}", visible(line)))?;
    }
    Ok(Exit::OK)
}

#[derive(serde::Serialize)]
struct Verified<'a> {
    verified: bool,
    key: String,
    /// By its digest, the suite is one that this clivet has built in, whatever the vendor claims.
    builtin_suite: bool,
    artifacts_checked: Vec<&'a str>,
    artifacts_not_checked: Vec<&'a str>,
    #[serde(flatten)]
    claim: &'a Claim,
}

impl<'a> Verified<'a> {
    fn new(certificate: &'a Certificate, key: &PublicKey, given: &[Artifact]) -> Self {
        let claim = certificate.claim();
        let names = |checked: bool| {
            let artifacts = certificate.artifacts().iter();
            let artifacts =
                artifacts.filter(|own| given.iter().any(|other| own.is_same(other)) == checked);
            artifacts.map(|artifact| artifact.name.as_str()).collect()
        };
        let ours = Some(&claim.suite.name)
            .filter(|name| is_builtin(name))
            .and_then(|name| Suite::load(name).ok());
        Self {
            verified: true,
            key: key.id(),
            builtin_suite: ours.is_some_and(|ours| ours.digest == claim.suite.digest),
            artifacts_checked: names(true),
            artifacts_not_checked: names(false),
            claim,
        }
    }

    fn lines(&self) -> Vec<String> {
        let Claim {
            verdict,
            suite,
            version,
            started,
            nature,
            target,
            ..
        } = self.claim;
        let origin = match (self.builtin_suite, suite.builtin) {
            (true, _) => "a built-in suite".to_owned(),
            (false, true) => {
                format!("not a built-in suite of this clivet; it is said to be one of {version}")
            }
            (false, false) => "not a built-in suite".to_owned(),
        };
        let mut lines = vec![
            format!("verified: {verdict}, signed with the key {}", self.key),
            format!(
                "suite: {}, revision {}, {origin} (sha256 {})",
                suite.name, suite.revision, suite.digest
            ),
            format!("command: {}", shell_line(&target.command)),
            format!("run: {started}, by clivet {version}"),
        ];
        let lists = [
            ("artifacts checked", self.artifacts_checked.join(", ")),
            (
                "artifacts not checked (give --artifact PATH)",
                self.artifacts_not_checked.join(", "),
            ),
            ("untested", self.claim.untested.join(", ")),
        ];
        let lists = lists.iter().filter(|(_, names)| !names.is_empty());
        lines.extend(lists.map(|(label, names)| format!("{label}: {names}")));
        lines.push(format!("note: {nature}"));
        lines
    }
}
