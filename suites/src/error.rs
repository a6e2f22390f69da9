//! What is wrong with a file that a user wrote, and where.

use std::fmt;

/// A bad input file. Its text names the file, the line and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct LoadError {
    pub file: String,
    pub place: Option<Box<Place>>,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub line: usize,
    pub column: usize,
    /// The line as it was written.
    pub text: String,
}

impl LoadError {
    pub fn new(file: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self {
            file: file.to_string(),
            place: None,
            message: message.to_string(),
        }
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const WIDEST_QUOTED_LINE: usize = 200;
        let Self { file, message, .. } = self;
        let Some(Place { line, column, text }) = self.place.as_deref() else {
            return write!(f, "{file}: {message}");
        };
        write!(f, "{file}:{line}:{column}: {message}")?;
        if text.len() <= WIDEST_QUOTED_LINE {
            let gutter = " ".repeat(line.to_string().len());
            let text = text.replace('\t', " ");
            write!(f, "\n {line} | {text}\n {gutter} | {:>column$}", "^")?;
        }
        Ok(())
    }
}

/// Says that `name` is no `kind`, and which of the `known` names was probably meant.
pub fn unknown<S: AsRef<str>>(
    kind: &str,
    name: &str,
    known: impl IntoIterator<Item = S>,
) -> String {
    const MOST_LISTED: usize = 40;
    let known: Vec<S> = known.into_iter().collect();
    let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
    let likeness = |other: &str| {
        strsim::normalized_damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase())
    };
    let nearest = known
        .iter()
        .rev()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let advice = match nearest {
        None => "; none is defined".to_owned(),
        Some(near) if likeness(near) >= 0.5 => format!("; did you mean `{near}`?"),
        Some(_) if known.len() > MOST_LISTED => String::new(),
        Some(_) => format!("; expected one of `{}`", known.join("`, `")),
    };
    format!("unknown {kind} `{name}`{advice}")
}
