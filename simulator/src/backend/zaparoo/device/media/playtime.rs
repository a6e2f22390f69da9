//! Limits on how long one may play.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::history::Play;
use crate::backend::zaparoo::{
    device::{Device, answer, done, whole_seconds},
    go_json::present,
    rpc::{Handled, Params, duration},
};

const DAY_SECONDS: i64 = 24 * 3600;

pub(in crate::backend::zaparoo::device) struct Limits {
    /// When the limits were turned on. Only play since then counts as a session.
    enabled: Option<Instant>,
    /// Zero means no limit, as it does for `session`.
    daily: Duration,
    session: Duration,
    /// A break this long ends a session.
    reset: Duration,
    warnings: Vec<Duration>,
    retention: u64,
    /// Tells the current watch on the time from earlier ones, whose deeds are still on the agenda.
    edition: u64,
}

impl Default for Limits {
    fn default() -> Self {
        let minutes = |minutes: u64| Duration::from_secs(60 * minutes);
        Self {
            enabled: None,
            daily: Duration::ZERO,
            session: Duration::ZERO,
            reset: minutes(20),
            warnings: [5, 2, 1].map(minutes).into(),
            retention: 365,
            edition: 0,
        }
    }
}

fn text(span: Duration) -> String {
    duration::text(SignedDuration::try_from(span).unwrap_or(SignedDuration::MAX))
}

/// A negative limit is no limit.
fn span(text: &str) -> Option<Duration> {
    duration::parse(text).map(|span| span.try_into().unwrap_or_default())
}

fn set(limit: Duration) -> Option<Duration> {
    (!limit.is_zero()).then_some(limit)
}

impl Device {
    /// A game that was playing when the limits were turned on joined the session then.
    fn joined(&self, play: &Play) -> Instant {
        let since = play.record.since;
        self.limits.enabled.unwrap_or(since).max(since)
    }

    /// What a play adds to its session.
    fn time_in(&self, play: &Play) -> Duration {
        play.ended.unwrap_or(self.now) - self.joined(play)
    }

    /// The plays of the current session, newest first.
    fn session(&self) -> impl Iterator<Item = &Play> {
        let mut next_start = self.now;
        self.history.plays.iter().take_while(move |play| {
            let pause = std::mem::replace(&mut next_start, play.record.since)
                - play.ended.unwrap_or(self.now);
            self.limits
                .enabled
                .is_some_and(|since| play.ended.is_none_or(|ended| ended > since))
                && set(self.limits.reset).is_none_or(|reset| pause < reset)
        })
    }

    fn is_in_session(&self) -> bool {
        self.session()
            .next()
            .is_some_and(|play| play.ended.is_none())
    }

    fn played_in_session(&self) -> Duration {
        self.session().map(|play| self.time_in(play)).sum()
    }

    fn played_today(&self) -> Duration {
        let day = |time: Timestamp| time.as_second() / DAY_SECONDS;
        let today = day(Timestamp::now());
        self.history
            .plays
            .iter()
            .take_while(|play| day(play.record.started) == today)
            .map(|play| match play.ended {
                // A finished play is stored in whole seconds.
                Some(ended) => Duration::from_secs((ended - play.record.since).as_secs()),
                None if self.is_in_session() => self.time_in(play),
                None => Duration::ZERO,
            })
            .sum()
    }

    /// The time left under the session limit and under the daily limit.
    fn remaining(&self) -> [Option<Duration>; 2] {
        let session =
            set(self.limits.session).map(|limit| limit.saturating_sub(self.played_in_session()));
        [
            session,
            set(self.limits.daily).map(|limit| limit.saturating_sub(self.played_today())),
        ]
    }

    fn nearest_limit(&self) -> Option<(Duration, &'static str)> {
        let limits = self
            .limits
            .enabled
            .map(|_| self.remaining())?
            .into_iter()
            .zip(["session", "daily"]);
        limits
            .filter_map(|(left, reason)| Some((left?, reason)))
            .min()
    }

    pub(super) fn refuses_for_playtime(&mut self) -> bool {
        let Some((Duration::ZERO, reason)) = self.nearest_limit() else {
            return false;
        };
        self.notify("playtime.limit.reached", json!({ "reason": reason }));
        true
    }

    /// Plans the warnings for the game that is playing, and its end.
    pub(super) fn watch_playtime(&mut self) {
        self.limits.edition += 1;
        if let Some((left, reason)) = self.nearest_limit().filter(|_| self.is_in_session()) {
            self.count_down(left, reason);
        }
    }

    /// Plans only the next step, so that a watch which is given up leaves little on the agenda.
    fn count_down(&mut self, left: Duration, reason: &'static str) {
        let edition = self.limits.edition;
        let warnings = self.limits.warnings.iter().copied();
        let next = warnings.filter(|warning| *warning < left).max();
        self.after(left - next.unwrap_or_default(), move |device| {
            if device.limits.edition != edition || !device.is_playing() {
                return;
            }
            if let Some(warning) = next {
                device.notify(
                    "playtime.limit.warning",
                    json!({ "interval": text(warning), "remaining": text(warning) }),
                );
                device.count_down(warning, reason);
            } else {
                device.notify("playtime.limit.reached", json!({ "reason": reason }));
                device.stop_then(|_| {});
            }
        });
    }

    pub(in crate::backend::zaparoo::device) fn read_limits(&mut self, _: &Params) -> Handled {
        let Limits {
            enabled,
            daily,
            session,
            reset,
            warnings,
            retention,
            ..
        } = &self.limits;
        let warnings = Some(warnings.iter().copied().map(text).collect::<Vec<_>>())
            .filter(|warnings| !warnings.is_empty());
        answer(present(json!({
            "daily": set(*daily).map(text), "session": set(*session).map(text), "sessionReset": text(*reset),
            "retention": Some(retention).filter(|days| **days > 0), "warnings": warnings, "enabled": enabled.is_some(),
        })))
    }

    pub(in crate::backend::zaparoo::device) fn update_limits(
        &mut self,
        params: &Params,
    ) -> Handled {
        let (limits, usual) = (&mut self.limits, Limits::default());
        for (name, limit, usual) in [
            ("daily", &mut limits.daily, usual.daily),
            ("session", &mut limits.session, usual.session),
            ("sessionReset", &mut limits.reset, usual.reset),
        ] {
            *limit = params
                .given_text(name)
                .map_or(*limit, |text| span(text).unwrap_or(usual));
        }
        if params.has("warnings") {
            let none_given = params.texts("warnings").next().is_none();
            limits.warnings = if none_given {
                usual.warnings
            } else {
                params
                    .texts("warnings")
                    .filter_map(span)
                    .filter_map(set)
                    .collect()
            };
        }
        let on = params.value["enabled"]
            .as_bool()
            .unwrap_or(limits.enabled.is_some());
        limits.enabled = on.then(|| limits.enabled.unwrap_or(self.now));
        limits.retention = params.value["retention"]
            .as_u64()
            .unwrap_or(limits.retention);
        self.watch_playtime();
        done()
    }

    pub(in crate::backend::zaparoo::device) fn read_playtime(&mut self, _: &Params) -> Handled {
        let (first, active) = (self.session().last(), self.is_in_session());
        let [session_left, daily_left] = self.remaining();
        // Core gives the start of the game that is playing, not of the session.
        let started = self
            .session()
            .next()
            .filter(|_| active)
            .map(|play| play.record.started + (self.joined(play) - play.record.since));
        let finished: Duration = self
            .session()
            .filter(|play| play.ended.is_some())
            .map(|play| self.time_in(play))
            .sum();
        let pause = self
            .session()
            .next()
            .and_then(|play| play.ended)
            .map(|ended| self.now - ended);
        answer(present(json!({
            "sessionStarted": started.map(whole_seconds),
            "sessionDuration": first.map(|_| text(self.played_in_session())),
            "sessionCumulativeTime": first.map(|_| text(finished)),
            "sessionRemaining": first.and(session_left).and_then(set).map(text),
            "cooldownRemaining": pause.and_then(|pause| self.limits.reset.checked_sub(pause)).map(text),
            "dailyUsageToday": set(self.limits.daily).map(|_| text(self.played_today())),
            "dailyRemaining": daily_left.map(text),
            "state": if active { "active" } else if first.is_some() { "cooldown" } else { "reset" },
            "sessionActive": active,
            "limitsEnabled": self.limits.enabled.is_some(),
        })))
    }
}
