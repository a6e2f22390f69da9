//! What has been played.

use std::{
    cmp::Reverse,
    collections::{HashSet, VecDeque},
    sync::LazyLock,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use regex::Regex;
use serde_json::{Value, json};

use super::{
    lifecycle::Record,
    search::{Cursor, paginate},
};
use crate::backend::zaparoo::{
    device::{Device, answer, whole_seconds},
    go_json::{present, without},
    rpc::{Handled, Params},
};

const MOST_PLAYS: usize = 10_000;
/// Core reads no more rows than this, so a page of this size never knows of a next one.
const MOST_ROWS: usize = 100;

pub(super) struct Play {
    id: i64,
    pub record: Record,
    pub ended: Option<Instant>,
}

impl Play {
    /// Core stores the time of a play when it ends.
    fn stored_time(&self) -> Duration {
        self.ended
            .map_or(Duration::ZERO, |ended| ended - self.record.since)
    }
}

#[derive(Default)]
pub(in crate::backend::zaparoo::device) struct History {
    /// Newest first.
    pub(super) plays: VecDeque<Play>,
}

impl History {
    pub(super) fn begin(&mut self, record: Record) {
        let id = self.plays.front().map_or(1, |play| play.id + 1);
        self.plays.truncate(MOST_PLAYS - 1);
        self.plays.push_front(Play {
            id,
            record,
            ended: None,
        });
    }

    pub(super) fn end(&mut self, now: Instant) {
        if let Some(play) = self.plays.front_mut() {
            play.ended = Some(now);
        }
    }
}

/// Reads RFC 3339, and none of the other forms that jiff takes.
fn since(text: &str) -> Result<Timestamp, String> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("^[0-9-]{10}T[0-9:]{8}([.,][0-9]+)?(Z|[+-][0-9]{2}:[0-9]{2})$")
            .expect("the pattern is valid")
    });
    text.parse::<Timestamp>()
        .ok()
        .filter(|_| FORM.is_match(text))
        .ok_or_else(|| format!("invalid since timestamp: {text:?} is not an RFC 3339 time"))
}

impl Device {
    fn plays(&self, params: &Params) -> Result<impl Iterator<Item = &Play>, String> {
        let systems = self.systems(params)?;
        Ok(self.history.plays.iter().filter(move |play| {
            systems.is_empty() || systems.contains(&&*play.record.game.system_id)
        }))
    }

    fn history_entry(&self, play: &Play) -> Value {
        let Record { game, started, .. } = &play.record;
        let (relative_path, id) = self.place_of(game);
        present(json!({
            "relativePath": relative_path, "endedAt": play.ended.map(|_| whole_seconds(*started + play.stored_time())),
            "systemId": game.system_id, "systemName": game.system_name, "mediaName": game.name, "mediaPath": game.path,
            "launcherId": game.launcher, "startedAt": whole_seconds(*started), "playTime": play.stored_time().as_secs(), "mediaId": id, "hasCover": false,
        }))
    }

    pub(in crate::backend::zaparoo::device) fn read_history(&mut self, params: &Params) -> Handled {
        let (size, before) = (
            params.count("limit", 25),
            Cursor::of(params)?
                .map(|cursor| cursor.last_id)
                .filter(|id| *id > 0),
        );
        let mut seen = HashSet::new();
        let plays = self.plays(params)?.filter(|play| {
            !params.flag("distinctMedia")
                || seen.insert((&play.record.game.system_id, &play.record.game.path))
        });
        let mut plays: Vec<_> = plays
            .filter(|play| before.is_none_or(|before| play.id < before))
            .take(MOST_ROWS.min(size + 1))
            .collect();
        let pagination = paginate(&mut plays, size, |play| Cursor {
            last_id: play.id,
            ..Cursor::default()
        });
        answer(present(
            json!({ "pagination": pagination, "entries": plays.into_iter().map(|play| self.history_entry(play)).collect::<Value>() }),
        ))
    }

    pub(in crate::backend::zaparoo::device) fn latest_play(&mut self, _: &Params) -> Handled {
        let entry = self.history.plays.front().map(|play| {
            without(
                self.history_entry(play),
                &["relativePath", "endedAt", "playTime", "mediaId", "hasCover"],
            )
        });
        answer(json!({ "entry": entry }))
    }

    pub(in crate::backend::zaparoo::device) fn top_plays(&mut self, params: &Params) -> Handled {
        let plays = self.plays(params)?;
        let since = params.given_text("since").map(since).transpose()?;
        let mut plays: Vec<_> = plays
            .filter(|play| Some(play.record.started) >= since)
            .collect();
        let title = |play: &&Play| {
            (
                play.record.game.system_id.clone(),
                play.record.game.name.clone(),
            )
        };
        plays.sort_by_cached_key(title);
        let seconds = |plays: &[&Play]| {
            plays
                .iter()
                .map(|play| play.stored_time().as_secs())
                .sum::<u64>()
        };
        let mut titles: Vec<_> = plays
            .chunk_by(|one, other| title(one) == title(other))
            .filter(|plays| seconds(plays) > 0)
            .collect();
        titles.sort_by_cached_key(|plays| Reverse(seconds(plays)));
        let entry = |plays: &[&Play]| {
            let newest = self.history_entry(plays[0]);
            present(json!({
                "relativePath": newest["relativePath"], "systemId": newest["systemId"], "systemName": newest["systemName"],
                "mediaName": newest["mediaName"], "mediaPath": newest["mediaPath"], "lastPlayedAt": newest["startedAt"],
                "totalPlayTime": seconds(plays), "sessionCount": plays.len(), "mediaId": newest["mediaId"],
            }))
        };
        answer(
            json!({ "entries": titles.into_iter().take(params.count("limit", 25)).map(entry).collect::<Value>() }),
        )
    }
}
