//! Launching and stopping media. The screen and the API's record of it change apart.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::json;
use tokio::sync::oneshot;

use crate::{
    Event, Launch, Layer, Profile, RpcError, Skew,
    agenda::Task,
    backend::zaparoo::{
        device::{Device, done, run_failure::RunFailure, tokens::Job, zapscript::Target},
        rpc::{Answer, Handled, Params},
    },
};

/// What a launch and a stop take on Linux with a launcher that does nothing.
const USUAL_LAUNCH: Duration = Duration::from_millis(4);
const USUAL_STOP: Duration = Duration::from_millis(2);
/// A launch first looks its media up, for half its time but no longer than this.
const LONGEST_LOOKUP: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub(super) struct Game {
    pub system_id: String,
    pub system_name: String,
    pub name: String,
    pub path: String,
    pub launcher: String,
}

/// What Core believes to be playing.
#[derive(Clone)]
pub(super) struct Record {
    pub game: Game,
    pub started: Timestamp,
    pub since: Instant,
    /// Counts the games shown, so that a slow stop cannot end a later game than its own.
    pub showing: u64,
}

struct Launching {
    lookup_ends: Instant,
    /// The stops that wait for it.
    waiting: Vec<Task<Device>>,
}

#[derive(Default)]
pub(in crate::backend::zaparoo::device) struct Stage {
    pub(super) record: Option<Record>,
    /// The showing that is on the screen.
    screen: Option<u64>,
    pub(super) showings: u64,
    launching: Option<Launching>,
    /// The script that waits for its launch.
    job: Option<Job>,
    /// The newest showing whose launch a stop has called off.
    called_off: u64,
}

impl Device {
    pub(in crate::backend::zaparoo::device) fn is_playing(&self) -> bool {
        self.stage.record.is_some()
    }

    fn timings(&self) -> (Launch, Duration, Skew) {
        let given = self.script.lifecycle.clone().unwrap_or_default();
        (
            given.launch.unwrap_or(USUAL_LAUNCH.into()),
            given.stop.map_or(USUAL_STOP, |stop| stop.get()),
            given.api_skew.unwrap_or_default(),
        )
    }

    /// The game to launch, if a launch may start.
    fn game_to_launch(&mut self, target: &Target) -> Result<Option<Game>, RunFailure> {
        if self.settings.is_on("profilesRequireForLaunch") && !self.profiles.is_in_use() {
            Err(RunFailure::Blocked)
        } else if self.refuses_for_playtime() {
            Err(RunFailure::Playtime)
        } else if self.stage.launching.is_some() {
            Err(RunFailure::Busy)
        } else {
            Ok(self.look_up(target).or_else(|| self.make_up(target)))
        }
    }

    /// Starts a launch, after which `job` goes on.
    pub(in crate::backend::zaparoo::device) fn launch(&mut self, target: &Target, job: Job) {
        let (is_later, (launch, stop, skew)) = (self.profile() == Profile::V2_23, self.timings());
        let (launch, game) = match (launch, self.game_to_launch(target)) {
            (_, Err(failure)) => return self.resume(job, Err(failure)),
            (Launch::After(launch), Ok(Some(game))) => (launch.get(), game),
            // The script waits until a stop calls the launch off.
            (Launch::Never, _) if is_later => return self.begin_launch(job, Duration::ZERO),
            _ => return self.resume(job, Err(RunFailure::NotFound)),
        };
        let lookup = (launch / 2).min(LONGEST_LOOKUP);
        let (leaves, appears) = (stop.clamp(lookup, launch), launch);
        let in_api = |wait| skew.shift(wait).max(lookup);
        self.begin_launch(job, lookup);
        let (showing, path) = (self.stage.showings, game.path.clone());
        let settled = in_api(appears).max(appears);
        self.during_launch(leaves, move |device| device.clear_screen(showing));
        self.during_launch(in_api(leaves), move |device| {
            device.clear_record(showing, "replaced")
        });
        self.during_launch(appears, move |device| device.fill_screen(showing, path));
        self.during_launch(in_api(appears), move |device| {
            device.fill_record(showing, game)
        });
        self.during_launch(settled, |device| {
            let waiting = device
                .stage
                .launching
                .take()
                .map(|launching| launching.waiting);
            waiting.into_iter().flatten().for_each(|stop| stop(device));
            device.end_launch(Ok(()));
        });
        if is_later && in_api(appears) < settled {
            self.during_launch(in_api(appears), |device| device.end_launch(Ok(())));
        }
    }

    fn begin_launch(&mut self, job: Job, lookup: Duration) {
        self.stage.launching = Some(Launching {
            lookup_ends: self.now + lookup,
            waiting: Vec::new(),
        });
        self.stage.showings += 1;
        self.stage.job = Some(job);
    }

    /// Plans a part of the newest launch, which is dropped if that is called off.
    fn during_launch(&mut self, wait: Duration, task: impl FnOnce(&mut Device) + Send + 'static) {
        let showing = self.stage.showings;
        self.after(wait, move |device| {
            if device.stage.called_off < showing {
                task(device);
            }
        });
    }

    fn end_launch(&mut self, outcome: Result<(), RunFailure>) {
        if let Some(job) = self.stage.job.take() {
            self.resume(job, outcome);
        }
    }

    /// Stops what is playing, and does `then` once the screen or the API shows that.
    pub(in crate::backend::zaparoo::device) fn stop_then(
        &mut self,
        then: impl FnOnce(&mut Device) + Send + 'static,
    ) {
        if self.profile() == Profile::V2_23 && self.stage.launching.take().is_some() {
            self.stage.called_off = self.stage.showings;
            self.end_launch(Err(RunFailure::CalledOff));
        }
        let newest = match &mut self.stage.launching {
            Some(launching) if self.now >= launching.lookup_ends => {
                return launching
                    .waiting
                    .push(Box::new(|device| device.stop_then(then)));
            }
            // This stop has overtaken the launch, whose game will start all the same.
            Some(_) => self.stage.showings - 1,
            None => self.stage.showings,
        };
        if !self.is_playing() && self.stage.screen.is_none() {
            return then(self);
        }
        let (_, stop, skew) = self.timings();
        self.after(stop, move |device| device.clear_screen(newest));
        self.after(skew.shift(stop), move |device| {
            device.clear_record(newest, "stopped")
        });
        self.after(skew.shift(stop).min(stop), then);
    }

    fn fill_screen(&mut self, showing: u64, path: String) {
        self.stage.screen = Some(showing);
        self.record(
            None,
            Event::State {
                layer: Layer::Screen,
                media: Some(path),
            },
        );
    }

    fn clear_screen(&mut self, newest: u64) {
        if self
            .stage
            .screen
            .take_if(|showing| *showing <= newest)
            .is_some()
        {
            self.record(
                None,
                Event::State {
                    layer: Layer::Screen,
                    media: None,
                },
            );
        }
    }

    /// Sets the record for a game that the device did not launch.
    pub(super) fn adopt_record(&mut self, game: Game) {
        self.stage.showings += u64::from(self.stage.launching.is_none());
        self.fill_record(self.stage.showings, game);
    }

    fn fill_record(&mut self, showing: u64, game: Game) {
        self.clear_record(u64::MAX, "replaced");
        self.record(
            None,
            Event::State {
                layer: Layer::Api,
                media: Some(game.path.clone()),
            },
        );
        let Game {
            system_id,
            system_name,
            name,
            path,
            ..
        } = &game;
        self.notify("media.started", json!({ "systemId": system_id, "systemName": system_name, "mediaPath": path, "mediaName": name, "slot": "primary" }));
        let record = Record {
            game,
            started: Timestamp::now(),
            since: self.now,
            showing,
        };
        self.history.begin(record.clone());
        self.stage.record = Some(record);
        self.watch_playtime();
    }

    pub(super) fn clear_record(&mut self, newest: u64, reason: &str) {
        let Some(Record { game, since, .. }) =
            self.stage.record.take_if(|record| record.showing <= newest)
        else {
            return;
        };
        self.history.end(self.now);
        self.record(
            None,
            Event::State {
                layer: Layer::Api,
                media: None,
            },
        );
        let mut stopped = json!({
            "systemId": game.system_id, "systemName": game.system_name, "mediaName": game.name, "mediaPath": game.path,
            "launcherId": game.launcher, "slot": "primary", "elapsed": (self.now - since).as_secs(),
        });
        if self.profile() == Profile::V2_23 {
            stopped["reason"] = reason.into();
        }
        self.notify("media.stopped", stopped);
    }

    pub(in crate::backend::zaparoo::device) fn stop(&mut self, _: &Params) -> Handled {
        let (finish, mut finished) = oneshot::channel();
        self.stop_then(move |_| finish.send(Ok(())).unwrap_or_default());
        if finished.try_recv().is_ok() {
            done()
        } else {
            Ok(Answer::Later {
                done: finished,
                late: RpcError::new(
                    1,
                    "wait for in-flight media launch: context deadline exceeded",
                ),
            })
        }
    }
}
