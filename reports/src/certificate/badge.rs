//! A badge for a README.

use std::path::Path;

use askama::Template;
use unicode_width::UnicodeWidthStr;

use super::error::Error;
use super::files::save;
use super::statement::Certificate;
use crate::{Verdict, visible};

#[derive(Template)]
#[template(path = "badge.svg")]
struct Badge {
    label: String,
    message: String,
    colour: &'static str,
}

impl Badge {
    /// In pixels. The template stretches the text to fit, so no font has to be measured.
    fn width(text: &str) -> usize {
        text.width() * 6 + 14
    }
}

impl Certificate {
    pub fn save_badge(&self, path: &Path) -> Result<(), Error> {
        save(path.to_owned(), self.badge().as_bytes())
    }

    /// An SVG image that names the suite and the verdict, and says who vouches for them.
    pub fn badge(&self) -> String {
        let claim = self.claim();
        let badge = Badge {
            label: format!("{} r{}", visible(&claim.suite.name), claim.suite.revision),
            message: format!("{}, self-attested", claim.verdict),
            colour: if claim.verdict == Verdict::Pass {
                "#14713a"
            } else {
                "#8a5a00"
            },
        };
        format!("{badge}\n")
    }
}
