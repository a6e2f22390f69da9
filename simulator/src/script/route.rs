//! Answers that are written by hand.

use std::{collections::BTreeMap, path::PathBuf};

use wildmatch::WildMatch;

use crate::{
    faults::RequestPattern,
    headers::HeaderTable,
    table::{at_most_one, final_status, positive, table},
};

table! {
    /// A plain HTTP answer. Routes are tried in order, before any other source of answers.
    Route(
        /// A glob for the request's path. It may end in a query, such as `?page=2`.
        path: String
    ) {
        /// A glob for the request's verb. The default is any.
        verb: String = impl Into<String>,
        /// Only requests whose host matches this glob, with or without its port.
        host: String = impl Into<String>,
        /// Only requests that have each of these query parameters, with a value that matches its glob.
        query: BTreeMap<String, String> = impl Into<BTreeMap<String, String>>,
        /// Only requests that have each of these headers, with a value that matches its glob.
        request_headers: BTreeMap<String, String> = impl Into<BTreeMap<String, String>>,
        /// Only requests whose decoded body matches this glob.
        request_body: String = impl Into<String>,
        /// Answer this many times, then give way to the next route that matches.
        times: u64 = u64,
        /// The default is 200.
        status: u16 = u16,
        /// Headers to set on the answer.
        headers: HeaderTable = impl Into<HeaderTable>,
        /// The body. Its content type is JSON if it is JSON, and plain text otherwise.
        body: String = impl Into<String>,
        /// The body, read from this file.
        body_file: PathBuf = impl Into<PathBuf>,
        /// The body, as bytes in base64.
        body_base64: String = impl Into<String>,
    }
}

impl Route {
    /// A route for the requests that match these globs.
    pub fn new(verb: impl Into<String>, path: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            ..Self::default()
        }
        .verb(verb)
    }

    pub(crate) fn pattern(&self) -> RequestPattern {
        let (verb, host) = (self.verb.as_deref(), self.host.as_deref());
        RequestPattern::new(
            [verb, host, Some(&self.path), self.request_body.as_deref()],
            self.query.as_ref(),
            self.request_headers.as_ref(),
        )
    }

    /// Whether it surely takes, for ever, every request that a `later` route could.
    pub(super) fn hides(&self, later: &Route) -> bool {
        // A glob that matches another's text matches all that the other does, unless its `?` meets a `*`.
        let covers = |ours: Option<&String>, theirs: Option<&String>| match (ours, theirs) {
            (Some(ours), Some(theirs)) if !ours.contains('?') => {
                WildMatch::new(ours).matches(theirs)
            }
            _ => ours.is_none() || ours == theirs,
        };
        let covers_all = |ours: &Option<BTreeMap<_, _>>, theirs| ours.is_none() || ours == theirs;
        self.times.is_none()
            && covers(Some(&self.path), Some(&later.path))
            && covers(self.verb.as_ref(), later.verb.as_ref())
            && covers(self.host.as_ref(), later.host.as_ref())
            && covers(self.request_body.as_ref(), later.request_body.as_ref())
            && covers_all(&self.query, &later.query)
            && covers_all(&self.request_headers, &later.request_headers)
    }

    fn refusal(&self) -> Result<(), String> {
        at_most_one(&[
            ("body", self.body.is_some()),
            ("body-file", self.body_file.is_some()),
            ("body-base64", self.body_base64.is_some()),
        ])?;
        RequestPattern::check_written(self.host.as_deref(), Some(&self.path))?;
        positive("times", self.times)?;
        final_status(self.status)
    }
}
