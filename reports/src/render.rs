//! The formats that a report can be saved in.

use std::io::{self, Write};
use std::str::FromStr;

use crate::{Report, github, json, junit, markdown};

/// A format, as `--report KIND=PATH` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// The whole report, from which every other kind can be made.
    Json,
    Junit,
    /// Fit for a job summary.
    Markdown,
    /// One page that needs no other file.
    #[cfg(feature = "html")]
    Html,
    /// Workflow commands that GitHub Actions shows as annotations.
    Github,
}

#[derive(Debug, thiserror::Error)]
#[error("unknown report kind `{0}`; the kinds are json, junit, markdown, html and github")]
pub struct UnknownKind(String);

impl FromStr for Kind {
    type Err = UnknownKind;

    fn from_str(name: &str) -> Result<Self, UnknownKind> {
        match name {
            "json" => Ok(Self::Json),
            "junit" => Ok(Self::Junit),
            "markdown" => Ok(Self::Markdown),
            #[cfg(feature = "html")]
            "html" => Ok(Self::Html),
            "github" => Ok(Self::Github),
            _ => Err(UnknownKind(name.to_owned())),
        }
    }
}

/// Writes a concluded report in one format. It makes many small writes, so buffer `out`.
pub fn render(kind: Kind, report: &Report, out: &mut impl Write) -> io::Result<()> {
    match kind {
        Kind::Json => json::write_json(report, out),
        Kind::Junit => junit::render(report, out),
        Kind::Markdown => markdown::render(report, out),
        #[cfg(feature = "html")]
        Kind::Html => crate::html::render(report, out),
        Kind::Github => github::render(report, out),
    }
}
