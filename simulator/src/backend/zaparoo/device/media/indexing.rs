//! Indexing and scraping, which go through Core's stages and leave the library as it was.

use std::time::Duration;

use serde_json::{Value, json};

use crate::backend::zaparoo::{
    device::{Device, answer},
    go_json::present,
    library::Filter,
    rpc::{Handled, Params, typical_params},
};

/// How long each stage takes.
const STAGE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(in crate::backend::zaparoo::device) struct BackgroundJobs {
    /// The last `media.indexing` payload, or null.
    indexing: Value,
    /// The last `media.scraping` payload, or null.
    scraping: Value,
    /// Tells the running job from a cancelled one, whose stages are still on the agenda.
    edition: u64,
}

/// A `media.indexing` payload: `progress`, then the members that every payload has.
fn status(mut progress: Value, indexing: bool, optimizing: bool) -> Value {
    for (name, flag) in [
        ("exists", true),
        ("indexing", indexing),
        ("optimizing", optimizing),
        ("paused", false),
    ] {
        progress[name] = flag.into();
    }
    progress
}

/// The stages of indexing systems with these names and numbers of files.
fn stages(systems: &[(String, usize)]) -> Vec<Value> {
    let count = systems.len();
    let step = |label: &str, step: usize| {
        let (total, done) = if step == 0 {
            (0, 0)
        } else {
            (count + 1, step - 1)
        };
        let files: usize = systems[..done].iter().map(|(_, files)| files).sum();
        let progress = json!({
            "totalSteps": total, "currentStep": step, "currentStepDisplay": label, "totalFiles": files,
            "systemsCompleted": done, "systemsTotal": total.saturating_sub(1),
        });
        status(progress, true, false)
    };
    let mut stages = vec![status(
        json!({ "currentStepDisplay": "Preparing media database update" }),
        true,
        false,
    )];
    stages.extend(["Finding media folders", "Initializing database"].map(|label| step(label, 0)));
    stages.extend(
        systems
            .iter()
            .zip(1..)
            .map(|((name, _), number)| step(name, number)),
    );
    stages.extend(
        [
            "Writing database",
            "Creating indexes",
            "Building search caches",
        ]
        .map(|label| step(label, count + 1)),
    );
    let files: usize = systems.iter().map(|(_, files)| files).sum();
    stages.extend(
        [false, true, false]
            .map(|optimizing| status(json!({ "totalFiles": files }), false, optimizing)),
    );
    stages
}

impl Device {
    fn report_indexing(&mut self, mut status: Value) {
        if status["indexing"] == true && self.is_playing() {
            status["throttled"] = true.into();
        }
        self.jobs.indexing = status.clone();
        self.notify("media.indexing", status);
    }

    fn report_scraping(&mut self, status: Value) {
        self.jobs.scraping = status.clone();
        self.notify("media.scraping", status);
    }

    /// Reports the first stage now and the others in turn, unless the job is cancelled.
    fn go_through(&mut self, stages: Vec<Value>, report: fn(&mut Device, Value)) -> Handled {
        self.jobs.edition += 1;
        let (edition, mut stages, mut wait) =
            (self.jobs.edition, stages.into_iter(), Duration::ZERO);
        stages
            .next()
            .into_iter()
            .for_each(|first| report(self, first));
        for stage in stages {
            // Optimising follows the end of indexing at once, so no second run can slip between them.
            wait += if stage["optimizing"] == true {
                Duration::ZERO
            } else {
                STAGE
            };
            self.after(wait, move |device| {
                if device.jobs.edition == edition {
                    report(device, stage);
                }
            });
        }
        answer(Value::Null)
    }

    fn is_indexing(&self) -> bool {
        self.jobs.indexing["indexing"] == true
    }

    fn is_optimizing(&self) -> bool {
        self.jobs.indexing["optimizing"] == true
    }

    fn is_scraping(&self) -> bool {
        self.jobs.scraping["scraping"] == true
    }

    /// The name and the number of files of each system with media among `ids`, or of all of them.
    fn workload(&self, ids: &[&str]) -> Vec<(String, usize)> {
        let catalog = self.catalog();
        let systems = catalog
            .shelves
            .iter()
            .map(|shelf| &shelf.system)
            .filter(|system| ids.is_empty() || ids.contains(&&*system.id));
        let files = |id| {
            catalog
                .page_by_id(
                    &Filter {
                        systems: vec![id],
                        ..self.no_filter()
                    },
                    0,
                    usize::MAX,
                )
                .len()
        };
        systems
            .map(|system| (system.name.clone(), files(&*system.id)))
            .collect()
    }

    pub(in crate::backend::zaparoo::device) fn generate(&mut self, params: &Params) -> Handled {
        if params.flag("rebuild") && params.has("systems") {
            return Err("rebuild cannot be combined with a systems filter".into());
        }
        let systems = self.systems(params)?;
        let refusal = match () {
            () if self.is_optimizing() && !systems.is_empty() => {
                "selective indexing cannot be performed while database optimization is running"
            }
            () if self.is_optimizing() => "database optimization in progress",
            () if self.is_indexing() => "indexing already in progress",
            () if self.is_scraping() => "scraping is in progress",
            () => return self.go_through(stages(&self.workload(&systems)), Self::report_indexing),
        };
        Err(refusal.into())
    }

    pub(in crate::backend::zaparoo::device) fn cancel_indexing(&mut self, _: &Params) -> Handled {
        if !self.is_indexing() {
            return answer(
                json!({ "message": "No media indexing operation is currently running or it has already been cancelled" }),
            );
        }
        let files = self.jobs.indexing["totalFiles"].as_u64().unwrap_or(0);
        self.go_through(
            vec![status(json!({ "totalFiles": files }), false, false)],
            Self::report_indexing,
        )?;
        answer(json!({ "message": "Media indexing cancelled successfully" }))
    }

    pub(in crate::backend::zaparoo::device) fn clean_orphans(&mut self, _: &Params) -> Handled {
        match (self.is_indexing(), self.is_optimizing()) {
            (true, _) => Err("indexing is in progress".into()),
            (_, true) => Err("background optimisation is in progress".into()),
            _ => answer(json!({ "deleted": 0 })),
        }
    }

    pub(in crate::backend::zaparoo::device) fn read_media(&mut self, _: &Params) -> Handled {
        let idle = || {
            status(
                json!({ "totalMedia": self.catalog().files.len(), "missingMedia": 0 }),
                false,
                self.is_optimizing(),
            )
        };
        let database = if self.is_indexing() {
            self.jobs.indexing.clone()
        } else {
            idle()
        };
        answer(json!({ "database": database, "active": self.active().as_slice() }))
    }

    pub(in crate::backend::zaparoo::device) fn scrape(&mut self, params: &Params) -> Handled {
        let id = params.text("scraperId");
        match () {
            () if id != "gamelist.xml" => return Err(format!("unknown scraper: {id}")),
            () if self.is_indexing() || self.is_optimizing() => {
                return Err("media indexing is in progress".into());
            }
            () if self.is_scraping() => return Err("scraping already in progress".into()),
            () => {}
        }
        let total: usize = self
            .workload(&params.texts("systems").collect::<Vec<_>>())
            .iter()
            .map(|(_, files)| files)
            .sum();
        let stage = |(processed, done): (usize, bool)| {
            present(json!({
                "scraperId": id, "state": if done { "completed" } else { "running" }, "processed": processed, "total": total, "matched": 0,
                "skipped": processed, "totalScraped": 0, "scraping": !done, "done": done, "paused": false, "force": params.flag("force"),
            }))
        };
        self.go_through(
            [
                (0, false),
                (total / 2, false),
                (total, false),
                (total, true),
            ]
            .map(stage)
            .into(),
            Self::report_scraping,
        )
    }

    pub(in crate::backend::zaparoo::device) fn scrape_status(&mut self, _: &Params) -> Handled {
        let idle = typical_params("media.scraping").unwrap_or_default();
        answer(if self.jobs.scraping.is_null() {
            &idle
        } else {
            &self.jobs.scraping
        })
    }

    pub(in crate::backend::zaparoo::device) fn cancel_scrape(&mut self, _: &Params) -> Handled {
        if !self.is_scraping() {
            return answer(json!({ "message": "no scraping operation is currently running" }));
        }
        let mut last = self.jobs.scraping.clone();
        (last["state"], last["scraping"], last["done"]) =
            ("cancelled".into(), false.into(), true.into());
        self.go_through(vec![last], Self::report_scraping)?;
        answer(json!({ "message": "scraping cancelled" }))
    }
}
