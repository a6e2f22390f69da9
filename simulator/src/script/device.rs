//! The values of the keys that describe the simulated device.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    span::{Launch, Skew, Span},
    table::{at_most_one, table},
};

const MOST_MEDIA: usize = 100_000;

/// The role of a paired client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// May call every method.
    Admin,
    /// May not change settings or profiles.
    Member,
}

/// The version of Core to play.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Profile {
    /// The main branch, 47 commits after 2.16.1.
    #[default]
    #[serde(rename = "main")]
    Main,
    /// Release 2.16.1.
    #[serde(rename = "2.16.1")]
    V2_16_1,
    /// Release 2.23.1, as read from its source and its notes. No such Core was recorded.
    #[serde(rename = "2.23")]
    V2_23,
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
    /// Makes the device slower or quicker by a factor.
    pub fn stretch(&mut self, factor: f64) {
        let launch = self.launch.as_mut().and_then(|launch| match launch {
            Launch::After(span) => Some(span),
            Launch::Never => None,
        });
        for span in [launch, self.stop.as_mut()].into_iter().flatten() {
            *span = span.get().mul_f64(factor).into();
        }
        self.api_skew = self.api_skew.map(|skew| skew.stretched(factor));
    }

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
    /// The title.
    pub name: String,
    /// Where the file is on the device.
    pub path: String,
}
