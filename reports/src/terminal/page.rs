//! Lines of text that are safe in a terminal and in a CI log.

use std::fmt::{Display, Write};

use anstyle::{AnsiColor, Style};

use crate::CaseStatus;
use crate::text::visible;

pub(crate) const RED: Style = AnsiColor::Red.on_default().bold();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default().bold();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const CYAN: Style = AnsiColor::Cyan.on_default().bold();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const PLAIN: Style = Style::new();
const GUTTER: Style = AnsiColor::Blue.on_default().bold();

pub(crate) fn style_of(status: CaseStatus) -> Style {
    match status {
        CaseStatus::Pass => GREEN,
        CaseStatus::Fail | CaseStatus::Error => RED,
        CaseStatus::Warn | CaseStatus::Flaky | CaseStatus::Inconclusive => YELLOW,
        CaseStatus::Known | CaseStatus::Skip => CYAN,
    }
}

/// Text under construction.
///
/// Every line opens with a label or a gutter of ours, and all that follows is made visible. So no
/// text from a program starts a line, where a CI runner would take `::` for a command.
pub(crate) struct Page {
    text: String,
    styled: bool,
}

impl Page {
    pub fn styled() -> Self {
        Self {
            text: String::new(),
            styled: true,
        }
    }

    pub fn plain() -> Self {
        Self {
            text: String::new(),
            styled: false,
        }
    }

    /// What `write` puts on a page without styles.
    pub fn plain_text(write: impl FnOnce(&mut Self)) -> String {
        let mut page = Self::plain();
        write(&mut page);
        page.text
    }

    pub fn finish(self) -> String {
        self.text
    }

    /// `error[rule]: message`
    pub fn heading(&mut self, style: Style, label: impl Display, message: &str) {
        self.line(&[(style, &label.to_string()), (BOLD, ": "), (BOLD, message)]);
    }

    /// `  --> place`
    pub fn place(&mut self, place: &str) {
        self.line(&[(GUTTER, "  --> "), (PLAIN, place)]);
    }

    /// `   = name: value`
    pub fn fact(&mut self, name: &str, value: &str) {
        self.line(&[
            (GUTTER, "   = "),
            (BOLD, name),
            (PLAIN, ": "),
            (PLAIN, value),
        ]);
    }

    /// `   | text`
    pub fn quote(&mut self, spans: &[(Style, &str)]) {
        self.span(GUTTER, if spans.is_empty() { "   |" } else { "   | " });
        self.line(spans);
    }

    /// Ends a block with one empty line.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn line(&mut self, spans: &[(Style, &str)]) {
        for (style, text) in spans {
            self.span(*style, text);
        }
        self.text.push('\n');
    }

    fn span(&mut self, style: Style, text: &str) {
        let text = visible(text);
        if self.styled {
            let _ = write!(self.text, "{style}{text}{style:#}");
        } else {
            self.text.push_str(&text);
        }
    }
}
