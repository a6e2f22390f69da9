//! Launching and stopping media. The screen and the API's record of it change apart.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::{
    Event, Launch, Layer, Skew,
    device::{Device, agenda::Deed, answer, done, tokens::Job, zapscript::Target},
    json::present,
    library::{self, Filter, slug},
    rpc::{Answer, Handled, Params},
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

impl Game {
    fn new(system: &library::System, name: &str, path: &str) -> Self {
        Self {
            system_id: system.id.clone(),
            system_name: system.name.clone(),
            name: name.into(),
            path: path.into(),
            launcher: system.id.clone(),
        }
    }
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
    waiting: Vec<Deed>,
}

#[derive(Default)]
pub(in crate::device) struct Stage {
    pub(super) record: Option<Record>,
    /// The showing that is on the screen.
    screen: Option<u64>,
    showings: u64,
    launching: Option<Launching>,
}

fn is_background(params: &Params) -> Result<bool, String> {
    match &*params.text("slot").trim().to_lowercase() {
        "" | "primary" => Ok(false),
        "background" | "bg" => Ok(true),
        _ => Err(format!(
            "invalid slot: unsupported media slot: {}",
            params.text("slot")
        )),
    }
}

impl Device {
    pub(in crate::device) fn is_playing(&self) -> bool {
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

    fn look_up(&self, target: &Target) -> Option<Game> {
        let catalog = self.catalog();
        let system = |name: &str| catalog.system(name.trim(), true).map(|system| &*system.id);
        let titled = |text: &str| {
            text.split_once('/')
                .and_then(|(name, title)| catalog.find_title(system(name)?, title))
        };
        let file = match target {
            // Core does not check that a full path exists: a launcher that takes it is enough.
            Target::Path(path) if path.starts_with('/') && catalog.find(path).is_none() => {
                let extension = library::extension(path).to_lowercase();
                let mut shelves = catalog
                    .shelves
                    .iter()
                    .filter(|shelf| shelf.extensions.contains(&extension));
                let shelf = shelves
                    .find(|shelf| catalog.relative_path(&shelf.system.id, path).is_some())?;
                return Some(Game::new(&shelf.system, library::stem(path), path));
            }
            Target::Path(path) => catalog
                .find(path)
                .or_else(|| catalog.find_relative(path))
                .or_else(|| titled(path)),
            Target::Title(text) => titled(text),
            Target::Search(text) => {
                let (systems, query) = text
                    .split_once('/')
                    .map_or(Some((Vec::new(), &**text)), |(name, query)| {
                        Some((vec![system(name)?], query))
                    })?;
                catalog
                    .page_by_id(
                        &Filter {
                            words: slug::query(query),
                            systems,
                            ..self.no_filter()
                        },
                        0,
                        1,
                    )
                    .pop()
            }
            Target::Random(names) => {
                let systems = if names == "all" {
                    Vec::new()
                } else {
                    names.split(',').map(system).collect::<Option<_>>()?
                };
                let files = catalog.page_by_id(
                    &Filter {
                        systems,
                        ..self.no_filter()
                    },
                    0,
                    usize::MAX,
                );
                fastrand::Rng::with_seed(self.script.seed.unwrap_or_default() ^ self.stage.showings)
                    .choice(files)
            }
        };
        let file = &catalog.files[file?];
        Some(Game::new(catalog.system_of(file), &file.name, &file.path))
    }

    /// With `any-media`, a stand-in for whatever was asked for.
    fn make_up(&self, target: &Target) -> Option<Game> {
        self.script
            .lifecycle
            .as_ref()?
            .any_media
            .filter(|&any| any)?;
        let (Target::Path(text)
        | Target::Title(text)
        | Target::Search(text)
        | Target::Random(text)) = target;
        let catalog = self.catalog();
        let named = text.split('/').find_map(|name| catalog.system(name, true));
        let system = named.or_else(|| Some(&catalog.shelves.first()?.system))?;
        Some(Game::new(system, library::stem(text), text))
    }

    /// Starts a launch, after which `job` goes on. One that cannot start fails unseen.
    pub(in crate::device) fn launch(&mut self, target: &Target, job: Job) {
        let lacks_profile =
            self.settings.is_on("profilesRequireForLaunch") && !self.profiles.is_in_use();
        let allowed =
            !lacks_profile && !self.refuses_for_playtime() && self.stage.launching.is_none();
        let ((Launch::After(launch), stop, skew), Some(game)) = (
            self.timings(),
            self.look_up(target)
                .or_else(|| self.make_up(target))
                .filter(|_| allowed),
        ) else {
            return self.resume(job, false);
        };
        let lookup = (launch.get() / 2).min(LONGEST_LOOKUP);
        let (leaves, appears) = (stop.clamp(lookup, launch.get()), launch.get());
        let in_api = |wait| skew.shift(wait).max(lookup);
        self.stage.launching = Some(Launching {
            lookup_ends: self.now + lookup,
            waiting: Vec::new(),
        });
        self.stage.showings += 1;
        let (showing, path) = (self.stage.showings, game.path.clone());
        self.after(leaves, move |device| device.clear_screen(showing));
        self.after(in_api(leaves), move |device| device.clear_record(showing));
        self.after(appears, move |device| device.fill_screen(showing, path));
        self.after(in_api(appears), move |device| {
            device.fill_record(showing, game)
        });
        self.after(in_api(appears).max(appears), move |device| {
            let waiting = device
                .stage
                .launching
                .take()
                .map(|launching| launching.waiting);
            waiting.into_iter().flatten().for_each(|stop| stop(device));
            device.resume(job, true);
        });
    }

    /// Stops what is playing, and does `then` once the screen or the API shows that.
    pub(in crate::device) fn stop_then(&mut self, then: impl FnOnce(&mut Device) + Send + 'static) {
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
        self.after(skew.shift(stop), move |device| device.clear_record(newest));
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

    fn fill_record(&mut self, showing: u64, game: Game) {
        self.clear_record(u64::MAX);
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

    fn clear_record(&mut self, newest: u64) {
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
        let stopped = json!({
            "systemId": game.system_id, "systemName": game.system_name, "mediaName": game.name, "mediaPath": game.path,
            "launcherId": game.launcher, "slot": "primary", "elapsed": (self.now - since).as_secs(),
        });
        self.notify("media.stopped", stopped);
    }

    pub(in crate::device) fn stop(&mut self, _: &Params) -> Handled {
        let (finish, mut finished) = oneshot::channel();
        self.stop_then(move |_| finish.send(()).unwrap_or_default());
        if finished.try_recv().is_ok() {
            done()
        } else {
            Ok(Answer::Later {
                done: finished,
                waits_for: "in-flight media launch",
            })
        }
    }

    /// A game's `relativePath` and `mediaId`, where it has them.
    pub(super) fn place_of(&self, game: &Game) -> (Option<String>, Option<usize>) {
        let catalog = self.catalog();
        let file = catalog
            .find(&game.path)
            .filter(|&file| catalog.system_of(&catalog.files[file]).id == game.system_id);
        (
            catalog.relative_path(&game.system_id, &game.path),
            file.map(|file| file + 1),
        )
    }

    pub(super) fn active(&self) -> Option<Value> {
        let Record { game, started, .. } = self.stage.record.as_ref()?;
        let (relative_path, id) = self.place_of(game);
        Some(present(json!({
            "zapScript": format!("@{}/{}", game.system_id, game.name), "started": started, "relativePath": relative_path,
            "launcherId": game.launcher, "systemId": game.system_id, "systemName": game.system_name, "mediaPath": game.path,
            "mediaName": game.name, "slot": "primary", "mediaId": id,
        })))
    }

    pub(in crate::device) fn read_active(&mut self, params: &Params) -> Handled {
        answer(if is_background(params)? {
            None
        } else {
            self.active()
        })
    }

    /// A program on the device says what is playing. The screen is its own business.
    pub(in crate::device) fn update_active(&mut self, params: &Params) -> Handled {
        if params.value.is_null() {
            self.clear_record(u64::MAX);
            return done();
        }
        let id = params.text("systemId");
        let system = self
            .catalog()
            .system(id, true)
            .ok_or_else(|| format!("error looking up system: unknown system: {id}"))?;
        let (name, path) = (
            params.text("mediaName").into(),
            params.text("mediaPath").into(),
        );
        let game = Game {
            system_id: system.id.clone(),
            system_name: system.name.clone(),
            name,
            path,
            launcher: String::new(),
        };
        let is_same = |old: &Game| {
            old.system_id == game.system_id
                && (old.path == game.path || slug::slug(&old.name) == slug::slug(&game.name))
        };
        if !self
            .stage
            .record
            .as_ref()
            .is_some_and(|record| is_same(&record.game))
        {
            self.stage.showings += u64::from(self.stage.launching.is_none());
            self.fill_record(self.stage.showings, game);
        }
        done()
    }

    pub(in crate::device) fn control(&mut self, params: &Params) -> Handled {
        let background = is_background(params)?;
        Err(
            match self
                .stage
                .record
                .as_ref()
                .filter(|_| !background)
                .map(|record| &*record.game.launcher)
            {
                None => "no active media".into(),
                Some("") => "no launcher associated with active media".into(),
                Some(launcher) => format!("launcher {launcher}: no control capabilities"),
            },
        )
    }
}
