//! The API's record of what is playing.

use serde_json::{Value, json};

use super::lifecycle::{Game, Record};
use crate::backend::zaparoo::{
    device::{Device, answer, done},
    go_json::present,
    library::slug,
    rpc::{Handled, Params},
};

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

    pub(in crate::backend::zaparoo::device) fn read_active(&mut self, params: &Params) -> Handled {
        answer(if is_background(params)? {
            None
        } else {
            self.active()
        })
    }

    /// A program on the device says what is playing. The screen is its own business.
    pub(in crate::backend::zaparoo::device) fn update_active(
        &mut self,
        params: &Params,
    ) -> Handled {
        if params.value.is_null() {
            self.clear_record(u64::MAX, "exited");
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
            self.adopt_record(game);
        }
        done()
    }

    pub(in crate::backend::zaparoo::device) fn control(&mut self, params: &Params) -> Handled {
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
