//! Takes a call through access and params to its handler.

use serde_json::Value;

use super::{Device, answer};
use crate::{
    Profile, Role,
    backend::zaparoo::rpc::{
        Access, Answer, CANNED, Caller, CannedAnswer, Handled, Method, Params, denial, sample,
    },
};

type Handler = fn(&mut Device, &Params) -> Handled;

/// The methods whose answers follow from the state of the device.
pub(super) fn modelled(name: &str) -> Option<Handler> {
    Some(match name {
        "run" => Device::run,
        "stop" => Device::stop,
        "confirm" => Device::confirm,
        "ui" => Device::read_ui,
        "ui.respond" => Device::respond_to_ui,
        "tokens" => Device::read_tokens,
        "tokens.history" => Device::token_history,
        "media" => Device::read_media,
        "media.generate" => Device::generate,
        "media.generate.cancel" => Device::cancel_indexing,
        "media.clean.orphans" => Device::clean_orphans,
        "media.search" => Device::search,
        "media.lookup" => Device::look_up_title,
        "media.browse" => Device::browse,
        "media.browse.index" => Device::browse_index,
        "media.tags" => Device::list_tags,
        "media.tags.update" => Device::update_tags,
        "media.meta" => Device::read_meta,
        "media.meta.update" => Device::update_meta,
        "media.image" => Device::read_image,
        "media.title.parse" => Device::parse_title,
        "media.active" => Device::read_active,
        "media.active.update" => Device::update_active,
        "media.control" => Device::control,
        "media.history" => Device::read_history,
        "media.history.latest" => Device::latest_play,
        "media.history.top" => Device::top_plays,
        "media.scrape" => Device::scrape,
        "media.scrape.status" => Device::scrape_status,
        "media.scrape.cancel" => Device::cancel_scrape,
        "systems" => Device::list_systems,
        "launchers" => Device::list_launchers,
        "settings" => Device::read_settings,
        "settings.update" => Device::update_settings,
        "settings.backup" => Device::create_backup,
        "settings.backup.list" => Device::list_backups,
        "settings.backup.inspect" => Device::inspect_backup,
        "settings.backup.delete" => Device::delete_backup,
        "settings.backup.restore" => Device::restore_backup,
        "settings.backup.status" => Device::backup_status,
        "settings.backup.remote.run" => Device::run_remote_backup,
        "settings.backup.remote.restore" => Device::restore_remote_backup,
        "settings.auth.claim" => Device::claim_account,
        "settings.auth.link" => Device::link_account,
        "settings.playtime.limits" => Device::read_limits,
        "settings.playtime.limits.update" => Device::update_limits,
        "playtime" => Device::read_playtime,
        "readers" => Device::list_readers,
        "readers.write" => Device::write_tag,
        "readers.write.cancel" => Device::cancel_write,
        "clients.current" => Device::current_client,
        "clients.pair.start" => Device::open_pairing,
        "clients.pair.cancel" => Device::cancel_pairing,
        "health" => Device::read_health,
        "version" => Device::read_version,
        "update.check" | "update.status" => Device::check_update,
        _ => return None,
    })
}

/// The methods that list and change the rows of a collection.
pub(super) fn collected(name: &str) -> Option<Handler> {
    Some(match name {
        "decks" => Device::list_decks,
        "decks.get" => Device::read_deck,
        "decks.new" => Device::add_deck,
        "decks.update" => Device::update_deck,
        "decks.delete" => Device::delete_deck,
        "decks.open" => Device::open_deck,
        "mappings" => Device::list_mappings,
        "mappings.new" => Device::add_mapping,
        "mappings.update" => Device::update_mapping,
        "mappings.delete" => Device::delete_mapping,
        "inbox" => Device::list_inbox,
        "inbox.delete" => Device::delete_from_inbox,
        "inbox.clear" => Device::clear_inbox,
        "clients" => Device::list_clients,
        "clients.delete" => Device::delete_client,
        "profiles" => Device::list_profiles,
        "profiles.new" => Device::add_profile,
        "profiles.update" => Device::update_profile,
        "profiles.delete" => Device::delete_profile,
        "profiles.active" => Device::active_profile,
        "profiles.switch" => Device::switch_profile,
        "profiles.verify" => Device::verify_profile,
        _ => return None,
    })
}

impl Caller {
    pub fn may(self, access: Access) -> bool {
        let role = self.role.or(self.has_key.then_some(Role::Admin));
        self.local
            || match access {
                Access::Anyone | Access::Bootstrap => true,
                Access::Local => false,
                Access::LocalOrPaired => role.is_some(),
                Access::LocalOrPairedAdmin => role == Some(Role::Admin),
                Access::Manager => role != Some(Role::Member),
            }
    }
}

fn remove_everywhere(value: &mut Value, names: &[String]) {
    match value {
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| remove_everywhere(item, names)),
        Value::Object(members) => members.retain(|name, member| {
            remove_everywhere(member, names);
            // What release 2.16.1 lacks is the `tags` filter; its entries have their tags.
            name == "tags" || !names.contains(name)
        }),
        _ => {}
    }
}

impl Device {
    pub fn invoke(&mut self, method: &Method, caller: Caller, params: Option<Value>) -> Handled {
        let is_stranger = self.profile() == Profile::V2_23 && !caller.may(Access::LocalOrPaired);
        if is_stranger && !caller.is_rest && method.access != Access::Bootstrap {
            return Err(denial().into());
        }
        let allowed = if caller.may(method.access) {
            Ok(())
        } else {
            Err(method.denied_message)
        };
        if !method.checks_params_first() {
            allowed?;
        }
        let lacking = match self.profile() {
            Profile::Main | Profile::V2_23 => &[][..],
            Profile::V2_16_1 => CANNED
                .added_later
                .get(method.name)
                .map_or(&[][..], Vec::as_slice),
        };
        let value = method.accept(params, lacking, &|id| {
            self.catalog().system(id, false).is_some()
        })?;
        let params = Params { caller, value };
        if method.name == "settings.update" && params.has("encryption") && !caller.local {
            return Err("encryption setting: method is only available from localhost".into());
        }
        allowed?;
        let answered = match modelled(method.name).or_else(|| collected(method.name)) {
            Some(handler) => handler(self, &params)?,
            None => match CANNED.methods.get(method.name) {
                Some(CannedAnswer::Result(result)) => answer(result)?,
                Some(CannedAnswer::Error(message)) => return Err(message.clone()),
                None => answer(sample::empty(method.result_schema()))?,
            },
        };
        match answered {
            Answer::Now(result) if !lacking.is_empty() => {
                let mut result = result.value();
                remove_everywhere(&mut result, lacking);
                answer(result)
            }
            Answer::Now(result) if method.change.is_some() => {
                let mut result = result.value();
                sample::complete(&mut result, method.result_schema());
                answer(result)
            }
            _ => Ok(answered),
        }
    }
}
