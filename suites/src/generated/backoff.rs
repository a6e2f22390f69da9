//! The suite that `clivet backoff` makes of its flags.

use std::time::Duration;

use clivet_simulator::{Action, Fault, On, Script, Span};

use crate::checks::backoff::{Backoff, DEFAULT_OBSERVATION};
use crate::checks::{Check, Parameters};
use crate::load::suite::Suite;
use crate::model::case::Case;
use crate::placeholder;

/// The WebSocket close code for a failure of the server.
const INTERNAL_ERROR: u16 = 1011;

/// How the simulator turns each request away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Status(u16),
    Reset,
    /// A WebSocket opens first.
    Close,
}

/// What `clivet backoff` does to a client, and what it asks of it.
pub struct Retries {
    pub wanted: Backoff,
    pub refusal: Refusal,
    /// Only the requests whose path matches this glob are refused.
    pub path: Option<String>,
}

impl Retries {
    /// A case for the curve, and with `retry_after` one more for each form of that header.
    pub fn into_suite(self) -> Result<Suite, String> {
        let mut suite = Suite::generated(
            include_str!("../../generated/backoff.toml"),
            include_str!("../../generated/backoff-cases.toml"),
        );
        let curve = Backoff {
            retry_after: None,
            ..self.wanted.clone()
        };
        curve.refusal().map_or(Ok(()), Err)?;
        self.fill(&mut suite.cases[0], curve, "", |fault| fault);
        let Some(wait) = self.wanted.retry_after else {
            suite.contract.clause.remove("retry-after");
            suite.cases.truncate(1);
            return Ok(suite);
        };
        if !matches!(self.refusal, Refusal::Status(_)) {
            return Err(
                "only an answer can carry Retry-After, so --retry-after needs --refusal 429 or 503"
                    .into(),
            );
        }
        let seconds = Duration::from_secs_f64(wait.get().as_secs_f64().ceil());
        // A client may round a date down to its second, so one that is a second later asks for as much.
        let [seconds, until_date] = [seconds, seconds + Duration::from_secs(1)].map(Span::from);
        let keeps = |wait| {
            let brief = Backoff {
                retry_after: Some(wait),
                ..Backoff::default()
            };
            // It is watched as long as the curve is, so that the two can be compared.
            let of_curve = self.wanted.observe.map_or(DEFAULT_OBSERVATION, Span::get);
            Backoff {
                observe: Some(of_curve.max(brief.observation()).into()),
                ..brief
            }
        };
        let header = format!(" and a Retry-After of {seconds}");
        self.fill(&mut suite.cases[1], keeps(seconds), &header, |fault| {
            fault.retry_after(seconds.to_string())
        });
        let header = format!(" and a Retry-After date that is {until_date} ahead");
        self.fill(&mut suite.cases[2], keeps(until_date), &header, |fault| {
            fault.retry_after_date(until_date)
        });
        Ok(suite)
    }

    fn fill(
        &self,
        case: &mut Case,
        wanted: Backoff,
        header: &str,
        with_header: impl Fn(Fault) -> Fault,
    ) {
        let how = match self.refusal {
            Refusal::Status(status) => format!("refused with {status}{header}"),
            Refusal::Reset => "met with a reset".into(),
            Refusal::Close => "met by closing its connection; a WebSocket opens first".into(),
        };
        let which = self.path.iter().map(|glob| format!(" for {glob}"));
        case.about = format!("Every request{} is {how}.", which.collect::<String>());
        let faults = [On::Http, On::Upgrade].map(|on| with_header(self.fault(on)));
        case.sim = Some(faults.into_iter().fold(Script::default(), Script::fault));
        case.step[0].checks = vec![Check::Backoff(wanted)];
    }

    fn fault(&self, on: On) -> Fault {
        let mut fault = Fault::on(on).optional(true);
        fault.path = self
            .path
            .as_ref()
            .map(|glob| placeholder::escape(glob, |_| true));
        match (self.refusal, on) {
            // Some clients retry only a refusal that has a body.
            (Refusal::Status(429), _) => fault
                .status(429_u16)
                .body(r#"{"error":"too many requests"}"#),
            (Refusal::Status(status), _) => fault
                .status(status)
                .body(r#"{"error":"service unavailable"}"#),
            (Refusal::Reset, _) => fault.action(Action::Reset),
            (Refusal::Close, On::Upgrade) => fault.close_code(INTERNAL_ERROR),
            (Refusal::Close, _) => fault.action(Action::Close),
        }
    }
}
