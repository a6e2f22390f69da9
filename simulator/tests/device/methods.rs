//! Every result and notification fits Core's schema for it.

use std::{collections::BTreeSet, sync::LazyLock};

use clivet_simulator::{Emit, Script, Simulator};
use serde_json::{Value, json};

use crate::client::{Client, events, eventually, script, start};

static TABLE: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(clivet_schemas::get("core/methods.json").unwrap()).unwrap()
});

/// These need the internet, artwork, a screen or a launcher with controls.
const ALWAYS_FAIL: [&str; 10] = [
    "media.control",
    "media.image",
    "screenshot",
    "settings.auth.claim",
    "settings.auth.link",
    "settings.auth.link.cancel",
    "settings.backup.remote.list",
    "settings.backup.remote.restore",
    "settings.backup.remote.run",
    "update.apply",
];

fn rows(list: &str) -> impl Iterator<Item = (&'static str, &'static Value)> {
    TABLE[list]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| (row["name"].as_str().unwrap(), row))
}

/// Checks a member of each journal entry of a kind, and gives the methods that it has checked.
fn validate(device: &Simulator, kind: &str, list: &str, member: &str) -> BTreeSet<&'static str> {
    let entries = events(device, kind);
    let mut checked = BTreeSet::new();
    for (name, row) in rows(list) {
        let schema = jsonschema::options()
            .should_validate_formats(true)
            .build(&row[member])
            .unwrap();
        for value in entries
            .iter()
            .filter(|entry| entry["method"] == name)
            .filter_map(|entry| entry.get(member))
        {
            if !(row[member] == false && value.is_null()) {
                schema
                    .validate(value)
                    .unwrap_or_else(|error| panic!("{name}: {error} in {value}"));
            }
            checked.insert(name);
        }
    }
    checked
}

/// Waits for a notification that has not been taken yet, and gives its params.
fn hear(client: &mut Client, method: &str) -> Value {
    loop {
        match client
            .heard
            .iter()
            .position(|heard| heard["method"] == method)
        {
            Some(index) => return client.heard.remove(index)["params"].clone(),
            None => {
                let next = client.next();
                client.heard.push(next);
            }
        }
    }
}

fn read_everything(client: &mut Client) {
    for (name, _) in rows("methods").filter(|(_, row)| row["effect"] == "read") {
        client.call(name, Value::Null);
    }
}

fn tour_media(client: &mut Client, device: &Simulator) {
    let demo = json!({ "system": "SNES", "path": "SNES/Demo.sfc", "add": ["user:favorite"], "media": { "launcherOverride": "SNES" } });
    for method in ["media.tags.update", "media.meta.update", "media.meta"] {
        client.ask(method, demo.clone());
    }
    for method in ["media.search", "media.browse", "media.browse.index"] {
        client.ask(method, json!({ "path": "/roms/SNES", "maxResults": 9 }));
    }
    client.ask("media.lookup", json!({ "system": "SNES", "name": "demo" }));
    let title = client.ask(
        "media.title.parse",
        json!({ "systemId": "NES", "path": "/x/The Cave - Part II (USA).nes" }),
    );
    assert_eq!(
        [&title["slug"], &title["secondarySlug"]],
        ["cavepart2", "part2"]
    );
    client.ask(
        "media.active.update",
        json!({ "systemId": "NES", "mediaPath": "/x", "mediaName": "X" }),
    );
    client.ask(
        "settings.update",
        json!({ "launchGuardEnabled": true, "launchGuardDelay": 0.001, "launchGuardTimeout": 3600 }),
    );
    device.tap("**stop");
    let prompt = hear(client, "ui.changed")["events"][0]["id"].clone();
    hear(client, "tokens.staged.ready");
    read_everything(client);
    client.ask("ui.respond", json!({ "id": prompt, "action": "dismiss" }));
    client.ask(
        "settings.playtime.limits.update",
        json!({ "enabled": true, "session": "1h", "daily": "2h" }),
    );
    device.tap("@SNES/Demo");
    assert_eq!(client.ask("media.active", Value::Null)["mediaName"], "X");
    client.ask("confirm", Value::Null);
    eventually(|| client.ask("media.active", Value::Null)["mediaName"] == "Demo");
    hear(client, "tokens.removed");
    read_everything(client);
    client.ask(
        "settings.playtime.limits.update",
        json!({ "session": "1ms" }),
    );
    assert_eq!(hear(client, "playtime.limit.reached")["reason"], "session");
    eventually(|| client.ask("playtime", Value::Null)["state"] == "cooldown");
    client.ask("run", json!("@SNES/Demo"));
    assert_eq!(
        client.ask("tokens.history", Value::Null)["entries"][0]["success"],
        false
    );
    client.ask("media.scrape", json!({ "scraperId": "gamelist.xml" }));
    while hear(client, "media.scraping")["done"] != true {}
    client.ask("media.generate", Value::Null);
    read_everything(client);
    eventually(|| {
        client
            .call("media.clean.orphans", Value::Null)
            .get("result")
            .is_some()
    });
}

fn tour_collections(client: &mut Client) {
    client.ask(
        "mappings.new",
        json!({ "type": "id", "match": "exact", "pattern": "01" }),
    );
    client.ask("mappings.update", json!({ "id": 1, "enabled": true }));
    client.ask("profiles.new", json!({ "name": "Admin", "pin": "1234" }));
    let profile = client.ask(
        "profiles.new",
        json!({ "name": "Child", "dailyLimit": "1h" }),
    );
    let profile = json!({ "profileId": profile["profileId"] });
    let backup = client.ask("settings.backup", Value::Null);
    client.call("settings.backup.remote.run", Value::Null);
    client.ask("profiles.switch", profile.clone());
    read_everything(client);
    for method in ["profiles.update", "profiles.verify", "profiles.delete"] {
        client.ask(method, profile.clone());
    }
    for method in [
        "settings.backup.inspect",
        "settings.backup.restore",
        "settings.backup.delete",
    ] {
        client.ask(method, backup.clone());
    }
    for method in [
        "mappings.delete",
        "inbox.delete",
        "readers.write",
        "readers.write.cancel",
        "input.keyboard",
        "input.gamepad",
        "settings.auth.status",
    ] {
        client.ask(method, json!({ "id": 1, "text": "x", "keys": "a", "buttons": "a", "url": "https://example.com" }));
    }
}

#[test]
fn every_result_and_notification_of_a_tour_fits_its_schema() {
    let device = start("library = { awkward = true }");
    let mut client = Client::open(&device);
    device
        .change(script("reader = true\npin = '123456'\npin-role = 'member'"))
        .unwrap();
    tour_collections(&mut client);
    tour_media(&mut client, &device);
    client.ask("clients.pair.cancel", Value::Null);
    for (name, _) in rows("methods") {
        let reply = client.call(name, Value::Null);
        assert!(
            reply.get("result").is_some() || reply["error"]["code"] == 1,
            "{name}: {reply}"
        );
    }
    let answered = validate(&device, "reply", "methods", "result");
    let current = rows("methods")
        .filter(|(_, row)| row.get("deprecatedAliasOf").is_none())
        .map(|(name, _)| name);
    // Deleting a client takes a pairing, which the recordings cover.
    let unanswered: BTreeSet<_> = current
        .filter(|name| !answered.contains(name) && *name != "clients.delete")
        .collect();
    assert_eq!(unanswered, ALWAYS_FAIL.into());
    assert_eq!(
        validate(&device, "notification", "notifications", "params").len(),
        14
    );
}

#[test]
fn an_emit_without_params_sends_typical_ones() {
    let device = Simulator::start(
        rows("notifications").fold(Script::default(), |script, (name, _)| {
            script.emit(Emit::default().method(name))
        }),
    )
    .unwrap();
    let mut client = Client::open(&device);
    for (name, row) in rows("notifications") {
        let notification = client.next();
        assert_eq!(
            (
                &notification["method"],
                notification.get("params").is_some()
            ),
            (&json!(name), row["hasParams"] == true)
        );
    }
    assert_eq!(
        validate(&device, "notification", "notifications", "params").len(),
        20
    );
}

#[test]
fn indexing_is_exclusive_and_can_be_cancelled() {
    let device = start("");
    let mut client = Client::open(&device);
    let requests = ["media.generate", "media.generate", "media.generate.cancel"];
    requests.iter().zip(1..).for_each(|(method, id)| {
        client
            .socket
            .write(crate::client::message(id, method, Value::Null).into())
            .unwrap()
    });
    client.socket.flush().unwrap();
    assert_eq!(client.reply()["result"], Value::Null);
    assert_eq!(
        client.reply()["error"]["message"],
        "indexing already in progress"
    );
    assert_eq!(
        client.reply()["result"]["message"],
        "Media indexing cancelled successfully"
    );
    assert_eq!(
        client.ask("media", Value::Null)["database"]["indexing"],
        false
    );
}
