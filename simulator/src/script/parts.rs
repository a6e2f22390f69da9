//! The smaller tables of a script.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Launch, Skew, Span,
    table::{at_most_one, final_status, given, positive, table},
};
use crate::Headers;

const MOST_MEDIA: usize = 100_000;

/// A way to end a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Hangup {
    /// Close it in good order.
    Close,
    /// Abort it with a TCP reset.
    Reset,
}

/// The role of a paired client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Admin,
    Member,
}

/// The version of Core to play.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Profile {
    /// The main branch, 47 commits after 2.16.1.
    #[default]
    #[serde(rename = "main")]
    Main,
    /// Release 2.16.1.
    #[serde(rename = "2.16.1")]
    V2_16_1,
}

table! {
    /// Something that happens unasked.
    Emit {
        /// How long after the first WebSocket or event stream opens.
        at: Span = impl Into<Span>,
        /// Send a notification of this name.
        method: String = impl Into<String>,
        /// Its params; by default, typical ones. `{{n}}` in a string counts the sendings from 1.
        params: Value = impl Into<Value>,
        /// Its params, as JSON text.
        params_json: String = impl Into<String>,
        /// Send exactly this text.
        raw: String = impl Into<String>,
        /// Scan a token that holds this text.
        tap: String = impl Into<String>,
        /// Drop the open connections.
        #[serde(rename = "do")]
        action: Hangup = Hangup,
        /// Do it this many times. The default is once, or for ever with `every`.
        times: u64 = u64,
        /// The gap between two times.
        every: Span = impl Into<Span>,
        /// It need not reach a client.
        optional: bool = bool,
    }
}

impl Emit {
    fn refusal(&self) -> Result<(), String> {
        let kinds = [
            ("method", self.method.is_some()),
            ("raw", self.raw.is_some()),
            ("tap", self.tap.is_some()),
            ("do", self.action.is_some()),
        ];
        let params = [
            ("params", self.params.is_some()),
            ("params-json", self.params_json.is_some()),
        ];
        at_most_one(&kinds)?;
        at_most_one(&params)?;
        positive("times", self.times)?;
        if given(&kinds).is_empty() {
            return Err("this emit does nothing; give it a `method`, `raw`, `tap` or `do`".into());
        }
        if self.times.is_none() && self.every.is_some_and(|every| every.get().is_zero()) {
            return Err("an endless emit needs an `every` longer than zero".into());
        }
        match given(&params).first() {
            Some(key) if self.method.is_none() => Err(format!("`{key}` needs a `method`")),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Emit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.method, &self.tap, self.action) {
            (Some(method), ..) => f.write_str(method),
            (_, Some(text), _) => write!(f, "tap {text:?}"),
            (.., Some(action)) => action.serialize(&mut *f),
            _ => f.write_str("raw text"),
        }?;
        write!(f, " at {}", self.at.unwrap_or_default())
    }
}

table! {
    /// A plain HTTP answer. Routes are tried in order, before Core's own paths.
    Route(
        /// A glob for the request's path, without its query.
        path: String
    ) {
        /// A glob for the request's verb. The default is any.
        verb: String = impl Into<String>,
        /// The default is 200.
        status: u16 = u16,
        /// Headers to set on the answer.
        headers: Headers = impl Into<Headers>,
        /// The body. Its content type is JSON if it is JSON, and plain text otherwise.
        body: String = impl Into<String>,
    }
}

impl Route {
    pub fn new(verb: impl Into<String>, path: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            ..Self::default()
        }
        .verb(verb)
    }

    fn refusal(&self) -> Result<(), String> {
        final_status(self.status)
    }
}

table! {
    /// How long the device takes to start and stop media.
    Lifecycle {
        /// From accepting `run` until the screen shows the game; or "never".
        launch: Launch = impl Into<Launch>,
        /// From accepting `stop` until the game has left the screen.
        stop: Span = impl Into<Span>,
        /// The API and notifications lead (-) or lag (+) the screen by this much.
        api_skew: Skew = Skew,
        /// Also launch what the library does not have.
        any_media: bool = bool,
    }
}

impl Lifecycle {
    /// Any timings go together.
    fn refusal(&self) -> Result<(), String> {
        Ok(())
    }
}

table! {
    /// The media on the device.
    Library {
        /// Generate this many, from the script's seed. The default is 120.
        games: usize = usize,
        /// Give some generated games names with quotes, emoji and control bytes.
        awkward: bool = bool,
        /// Exactly these, in place of generated ones.
        media: Vec<Media> = Vec<Media>,
    }
}

impl Library {
    fn refusal(&self) -> Result<(), String> {
        at_most_one(&[
            ("media", self.media.is_some()),
            ("games", self.games.is_some()),
        ])?;
        at_most_one(&[
            ("media", self.media.is_some()),
            ("awkward", self.awkward.is_some()),
        ])?;
        match self.games.or(self.media.as_ref().map(Vec::len)) {
            Some(count) if count > MOST_MEDIA => Err(format!(
                "a library holds at most {MOST_MEDIA} media, not {count}"
            )),
            _ => Ok(()),
        }
    }
}

/// One file of the library.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Media {
    /// A system id, such as `SNES`.
    pub system: String,
    pub name: String,
    pub path: String,
}
