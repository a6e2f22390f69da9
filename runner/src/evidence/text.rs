//! Cuts texts and streams to the size of a report, with their secrets masked first.

use std::ops::Range;

use clivet_reports::{Excerpt, StreamEvidence};

use super::redact::Secrets;
use crate::framing::Flaw;
use crate::observation::Stream;

const EXCERPT_BYTES: usize = 80;

/// Moves back to the start of a character, so that a cut does not look like bad UTF-8.
fn boundary(bytes: &[u8], at: usize) -> usize {
    let continues = |at: &usize| bytes.get(*at).is_some_and(|byte| byte & 0xc0 == 0x80);
    (at.saturating_sub(3)..=at)
        .rfind(|at| !continues(at))
        .unwrap_or(at)
}

pub fn shortened(secrets: &Secrets, bytes: &[u8], part: Range<usize>, most: usize) -> String {
    if part.len() <= most {
        return secrets.window(bytes, part);
    }
    secrets.window(bytes, part.start..boundary(bytes, part.start + most)) + "…"
}

pub fn excerpt(secrets: &Secrets, stream: &str, flaw: &Flaw) -> Excerpt {
    let (bytes, marked) = (&flaw.context[..], flaw.marked.clone());
    let start = boundary(bytes, marked.start.saturating_sub(EXCERPT_BYTES));
    let after = if marked.len() > EXCERPT_BYTES {
        marked.end..marked.end
    } else {
        marked.end..bytes.len()
    };
    Excerpt {
        stream: stream.to_owned(),
        offset: flaw.offset,
        line: flaw.line,
        before: if start > 0 { "…" } else { "" }.to_owned()
            + &secrets.window(bytes, start..marked.start),
        marked: shortened(secrets, bytes, marked, EXCERPT_BYTES),
        after: shortened(secrets, bytes, after, EXCERPT_BYTES),
    }
}

pub fn stream_evidence(secrets: &Secrets, stream: &Stream, most: usize) -> StreamEvidence {
    let (head, bytes) = (&stream.head, stream.length);
    if bytes <= most as u64 {
        return StreamEvidence {
            bytes,
            head: secrets.window(head, 0..head.len()),
            tail: None,
        };
    }
    let end = stream.end();
    let tail = secrets.window(
        end,
        boundary(end, end.len().saturating_sub(most / 4))..end.len(),
    );
    StreamEvidence {
        bytes,
        head: secrets.window(head, 0..boundary(head, most * 3 / 4)),
        tail: Some(tail),
    }
}

/// Where to start showing two texts so that their first difference is in sight.
pub fn start_of_difference(one: &str, other: &str) -> usize {
    const LEAD: usize = 30;
    let alike = one
        .bytes()
        .zip(other.bytes())
        .take_while(|(one, other)| one == other)
        .count();
    if alike > EXCERPT_BYTES {
        one.floor_char_boundary(alike - LEAD)
    } else {
        0
    }
}
