//! What each request is made to meet.

use std::fmt;
use std::time::Duration;

use clivet_simulator::{Action, Coding, Fault, Headers, On, Recorded, Request, credentials};

/// In every body that stands in for the real one, so that it is recognised in a program's output.
pub const MARKER: &str = "a simulated failure";
pub const RETRY_AFTER: Duration = Duration::from_secs(2);
const RETRY_AFTER_DATE: Duration = Duration::from_secs(3);
const DRIP: Duration = Duration::from_millis(4);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Status(u16),
    RetryAfter,
    RetryAfterDate,
    Reset,
    LostReply,
    Stall,
    BodyStall,
    CutBody,
    Html,
    /// A WebSocket that opens, and closes at once.
    Closed,
    PageCycle,
    Split,
    Drip,
    Gzip,
    Redirect,
}

impl Kind {
    /// The columns of the table.
    pub const ALL: [Self; 21] = [
        Self::Status(400),
        Self::Status(401),
        Self::Status(403),
        Self::Status(404),
        Self::Status(429),
        Self::RetryAfter,
        Self::RetryAfterDate,
        Self::Status(500),
        Self::Status(503),
        Self::Reset,
        Self::LostReply,
        Self::Stall,
        Self::BodyStall,
        Self::CutBody,
        Self::Html,
        Self::Closed,
        Self::PageCycle,
        Self::Split,
        Self::Drip,
        Self::Gzip,
        Self::Redirect,
    ];

    /// A server may do this on a good day.
    pub fn is_legal(self) -> bool {
        matches!(self, Self::Split | Self::Drip | Self::Gzip | Self::Redirect)
    }

    pub fn makes_wait(self) -> bool {
        matches!(
            self,
            Self::Stall | Self::BodyStall | Self::RetryAfter | Self::RetryAfterDate
        )
    }

    pub fn applies_to(
        self,
        Recorded {
            request, response, ..
        }: &Recorded,
    ) -> bool {
        let header = |headers: &clivet_simulator::HeaderMap, name| {
            let values = headers
                .get_all(name)
                .iter()
                .filter_map(|value| value.to_str().ok());
            values.collect::<String>().to_lowercase()
        };
        let has_body = response.body.len() > 1 && request.verb != "HEAD";
        let media = header(&response.headers, "content-type");
        match self {
            Self::Status(status) => status != response.status,
            Self::RetryAfter | Self::RetryAfterDate | Self::Reset | Self::Stall => true,
            Self::Closed => request.is_websocket(),
            _ if request.is_websocket() => false,
            Self::LostReply | Self::Redirect | Self::PageCycle => true,
            Self::BodyStall | Self::CutBody | Self::Split | Self::Drip => has_body,
            Self::Gzip => has_body && header(&request.headers, "accept-encoding").contains("gzip"),
            Self::Html => {
                let is_data = media.contains("json") || media.contains("xml");
                has_body
                    && is_data
                    && response.status < 300
                    && !header(&request.headers, "accept").contains("text/html")
            }
        }
    }

    /// For `request`, whose healthy answer has `body`. A redirect leads to `location`.
    pub fn fault(self, request: &Request, body: &[u8], location: &str) -> Fault {
        let fault = Fault::on(if request.is_websocket() {
            On::Upgrade
        } else {
            On::Http
        });
        let half = (body.len() / 2) as u64;
        let typed = |media: &str| Headers::from([("content-type".to_owned(), media.to_owned())]);
        let refused = |status: u16| {
            let mut headers = typed("application/json");
            headers.extend((status == 401).then(|| {
                (
                    "www-authenticate".into(),
                    r#"Bearer error="invalid_token""#.into(),
                )
            }));
            fault
                .clone()
                .status(status)
                .headers(headers)
                .body(error_body(status, request))
        };
        match self {
            Self::Status(status) => refused(status),
            Self::RetryAfter => refused(429).retry_after(RETRY_AFTER.as_secs().to_string()),
            Self::RetryAfterDate => refused(429).retry_after_date(RETRY_AFTER_DATE),
            Self::Reset => fault.action(Action::Reset),
            Self::LostReply => fault.action(Action::DropReply),
            Self::Stall => fault.action(Action::Stall),
            Self::BodyStall => fault.action(Action::Stall).after_bytes(half),
            Self::CutBody => fault.action(Action::Close).after_bytes(half),
            Self::Html => fault.status(200_u16).headers(typed("text/html")).body(format!(
                "<!DOCTYPE html>\n<html><head><title>Unavailable</title></head><body><p>This is {MARKER}.</p></body></html>\n"
            )),
            Self::Closed => fault.close_code(1013_u16),
            // The answer is the earlier page. This only puts the event on the timeline.
            Self::PageCycle => fault.headers(Headers::new()),
            Self::Split => {
                let inside_a_character = body.iter().position(|byte| byte & 0xc0 == 0x80);
                fault.split_at(inside_a_character.map_or(half, |at| at as u64).max(1))
            }
            Self::Drip => fault.drip(DRIP),
            Self::Gzip => fault.compress(Coding::Gzip),
            Self::Redirect => {
                let mut headers = typed("text/plain");
                headers.insert("location".into(), location.into());
                fault.status(307_u16).headers(headers).body("Temporary Redirect\n")
            }
        }
    }

    /// Ends the words "with GET /items".
    pub fn effect(self) -> String {
        match self {
            Self::Status(status) => return format!("refused with {status}"),
            Self::RetryAfter => "refused with 429 and a Retry-After of 2 s",
            Self::RetryAfterDate => "refused with 429 and a Retry-After date",
            Self::Reset => "reset",
            Self::LostReply => "losing its reply",
            Self::Stall => "never answered",
            Self::BodyStall => "stalled within its body",
            Self::CutBody => "cut off within its body",
            Self::Html => "answered with an HTML page and status 200",
            Self::Closed => "closed as soon as it opened",
            Self::PageCycle => "leading back to an earlier page",
            Self::Split => "answered in two pieces",
            Self::Drip => "answered in many small pieces",
            Self::Gzip => "answered with the compression that it asked for",
            Self::Redirect => "redirected to another host",
        }
        .into()
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Status(status) => return write!(f, "{status}"),
            Self::RetryAfter => "429 2s",
            Self::RetryAfterDate => "429 date",
            Self::Reset => "reset",
            Self::LostReply => "lost reply",
            Self::Stall => "stall",
            Self::BodyStall => "body stall",
            Self::CutBody => "cut body",
            Self::Html => "HTML 200",
            Self::Closed => "closed",
            Self::PageCycle => "page cycle",
            Self::Split => "split",
            Self::Drip => "drip",
            Self::Gzip => "gzip",
            Self::Redirect => "redirect",
        })
    }
}

/// Like many real servers, it quotes the credential.
fn error_body(status: u16, request: &Request) -> String {
    let sent = credentials::in_request(request);
    let quoted = sent
        .first()
        .map(|credential| format!(" for {}", credential.value));
    let message = format!("status {status}: {MARKER}{}", quoted.unwrap_or_default());
    serde_json::json!({ "error": message, "message": message }).to_string()
}
