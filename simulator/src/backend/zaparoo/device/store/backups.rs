//! Local backups, which hold nothing, and cloud backups, for which the device has no account.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::backend::zaparoo::{
    device::{Device, answer, done, whole_seconds},
    go_json::{present, without},
    rpc::{Handled, Params},
};

const SIZE: u32 = 4096;
const UNLINKED: &str = "remote backup is unlinked";

#[derive(Default)]
pub(in crate::backend::zaparoo::device) struct Backups {
    /// Newest first. Until the first backup is made, there is no folder to list.
    local: Option<Vec<Value>>,
    last_local: Option<String>,
    last_remote: Option<String>,
}

impl Backups {
    fn position(&self, params: &Params, verb: &str) -> Result<usize, String> {
        let name = params.text("name");
        let found = self
            .local
            .iter()
            .flatten()
            .position(|backup| backup["name"] == name);
        found.ok_or_else(|| format!("failed to {verb} backup: invalid backup name: {name}"))
    }

    fn get(&self, params: &Params, verb: &str) -> Handled<Value> {
        let position = self.position(params, verb)?;
        Ok(self
            .local
            .iter()
            .flatten()
            .nth(position)
            .cloned()
            .unwrap_or_default())
    }
}

impl Device {
    /// Every operation that gets past its params ends with this notification, whatever its outcome.
    fn finish(&mut self, operation: &str, outcome: Handled) -> Handled {
        self.notify("backup.state", json!({ "operation": operation, "paused": false, "throttled": false, "finished": true }));
        outcome
    }

    fn refuse_while_playing(&self) -> Result<(), String> {
        if self.is_playing() {
            Err("cannot restore backup while media is active".into())
        } else {
            Ok(())
        }
    }

    pub(in crate::backend::zaparoo::device) fn create_backup(&mut self, _: &Params) -> Handled {
        let now = Timestamp::now();
        let name = format!(
            "backup-{}-{:09}-manual.zip",
            now.strftime("%Y%m%d-%H%M%S"),
            now.subsec_nanosecond()
        );
        let backup = json!({ "createdAt": now, "name": name, "status": "success", "integrity": "valid", "size": SIZE });
        self.backups
            .local
            .get_or_insert_default()
            .insert(0, backup.clone());
        self.backups.last_local = Some(whole_seconds(now));
        self.finish("local-create", answer(backup))
    }

    pub(in crate::backend::zaparoo::device) fn list_backups(&mut self, _: &Params) -> Handled {
        let listing = |backups: &Vec<Value>| {
            backups
                .iter()
                .map(|backup| without(backup.clone(), &["status", "integrity"]))
                .collect::<Value>()
        };
        answer(self.backups.local.as_ref().map(listing))
    }

    pub(in crate::backend::zaparoo::device) fn inspect_backup(
        &mut self,
        params: &Params,
    ) -> Handled {
        answer(self.backups.get(params, "inspect")?)
    }

    pub(in crate::backend::zaparoo::device) fn delete_backup(
        &mut self,
        params: &Params,
    ) -> Handled {
        let outcome = self
            .backups
            .position(params, "delete")
            .and_then(|position| {
                self.backups.local.get_or_insert_default().remove(position);
                done()
            });
        self.finish("local-delete", outcome)
    }

    pub(in crate::backend::zaparoo::device) fn restore_backup(
        &mut self,
        params: &Params,
    ) -> Handled {
        self.refuse_while_playing()?;
        let outcome = self
            .backups
            .get(params, "restore")
            .and_then(|backup| answer(json!({ "restoredFrom": backup })));
        self.finish("local-restore", outcome)
    }

    pub(in crate::backend::zaparoo::device) fn backup_status(&mut self, _: &Params) -> Handled {
        let Backups {
            last_local: local,
            last_remote: remote,
            ..
        } = &self.backups;
        answer(json!({
            "local": present(json!({
                "lastRunAt": local, "lastSuccessAt": local, "lastStatus": if local.is_some() { "success" } else { "never" },
                "lastBackupSize": if local.is_some() { SIZE } else { 0 }, "enabled": true,
            })),
            "remote": present(json!({
                "lastRunAt": remote, "schedule": self.settings.get("backupRemoteSchedule"), "lastError": remote.as_ref().map(|_| "device not linked"),
                "availability": "unknown", "lastStatus": if remote.is_some() { "failed" } else { "never" },
                "lastBackupSize": 0, "enabled": self.settings.get("backupRemoteEnabled"),
            })),
        }))
    }

    pub(in crate::backend::zaparoo::device) fn run_remote_backup(&mut self, _: &Params) -> Handled {
        self.backups.last_remote = Some(whole_seconds(Timestamp::now()));
        let advice = "Remote backup could not run because this device is not linked. Relink your online account to resume remote backups.";
        self.post_error(
            "backup_remote_unlinked",
            "Remote backup needs relinking",
            advice,
        );
        self.finish(
            "remote-upload",
            Err(format!("failed to run remote backup: {UNLINKED}")),
        )
    }

    pub(in crate::backend::zaparoo::device) fn restore_remote_backup(
        &mut self,
        _: &Params,
    ) -> Handled {
        self.refuse_while_playing()?;
        self.finish(
            "remote-restore",
            Err(format!("failed to restore remote backup: {UNLINKED}")),
        )
    }
}
