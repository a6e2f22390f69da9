//! A failure as a test shows it.

use clivet_reports::{CaseReport, Report, terminal};

pub fn plain_text(report: &Report, case: &CaseReport) -> String {
    let mut text = anstream::StripStream::new(Vec::new());
    terminal::case(report, case, &mut text).expect("writing to memory does not fail");
    String::from_utf8_lossy(&text.into_inner()).into_owned()
}
