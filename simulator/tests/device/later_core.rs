//! The profile of Core 2.23, and the device that accepts every call.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::client::{Client, events, http, start};

const DEMO: &str = "/roms/SNES/Demo.sfc";

fn table(path: &str) -> Vec<Value> {
    let mut file: Value = serde_json::from_str(clivet_schemas::get(path).unwrap()).unwrap();
    serde_json::from_value(file["methods"].take()).unwrap()
}

#[test]
fn run_answers_with_null_once_the_api_shows_the_game() {
    let device = start("profile = '2.23'\nlifecycle = { launch = '20s', api-skew = '-19800ms' }");
    let mut client = Client::open(&device);
    client.send("run", json!(DEMO));
    let order = [(); 3].map(|()| client.next());
    assert_eq!(order[0]["method"], "tokens.added");
    assert_eq!(order[1]["method"], "media.started");
    assert_eq!(order[2].get("result"), Some(&Value::Null));
    assert_eq!(
        client.call("run", json!(DEMO))["error"]["data"]["category"],
        "busy"
    );
}

#[test]
fn a_failed_run_has_a_category_and_a_notification() {
    let device = start("profile = '2.23'");
    let mut client = Client::open(&device);
    let scripts = [
        ("/roms/SNES/Missing.sfc".to_owned(), "media_not_found"),
        ("**nonsense".to_owned(), "invalid_script"),
        (format!("**echo:{}", "x".repeat(8192)), "invalid_script"),
    ];
    for (script, category) in &scripts {
        let error = client.call("run", json!(script))["error"].take();
        assert_eq!(
            (&error["code"], &error["data"]["category"]),
            (&json!(1), &json!(category))
        );
    }
    client.ask("settings.update", json!({ "runZapScript": false }));
    assert_eq!(
        client.call("run", json!(DEMO))["error"]["data"]["category"],
        "disabled"
    );
    let notifications = events(&device, "notification");
    let failures = notifications
        .iter()
        .filter(|sent| sent["method"] == "run.failed");
    assert_eq!(failures.count(), scripts.len());
}

#[test]
fn stop_calls_a_launch_off() {
    let device = start("profile = '2.23'\nlifecycle.launch = 'never'");
    let mut client = Client::open(&device);
    let run = client.send("run", json!(DEMO));
    client.send("stop", Value::Null);
    for reply in [client.reply(), client.reply()] {
        assert_eq!(reply["error"].is_object(), reply["id"] == run, "{reply}");
    }
    device
        .change(crate::client::script("lifecycle.launch = '1s'"))
        .unwrap();
    client.send("run", json!(DEMO));
    client.send("stop", Value::Null);
    std::thread::sleep(Duration::from_millis(1200));
    assert_eq!(events(&device, "state"), [] as [Value; 0]);
}

#[test]
fn a_read_that_only_a_later_core_has_is_no_write() {
    let device = start("");
    let mut client = Client::open(&device);
    for method in ["device.status", "decks.delete", "decks.purge"] {
        assert_eq!(client.call(method, Value::Null)["error"]["code"], -32601);
    }
    let calls = events(&device, "call");
    let writes: Vec<_> = calls.iter().map(|call| call["write"] == true).collect();
    assert_eq!(writes, [false, true, true]);
}

#[test]
fn every_result_fits_its_schema_with_and_without_samples() {
    let later = table("core/methods-2.23.json");
    for (script, methods) in [
        ("profile = '2.23'", &later),
        ("profile = '2.23'\nsamples = 3", &later),
        ("samples = 3", &table("core/methods.json")),
    ] {
        let device = start(script);
        let mut client = Client::open(&device);
        for method in methods {
            let name = method["name"].as_str().unwrap();
            let reply = client.call(name, json!({}));
            match reply.get("result") {
                Some(result) => jsonschema::validate(&method["result"], result)
                    .unwrap_or_else(|error| panic!("{name} under {script}: {error}")),
                None => assert!(
                    reply["error"]["code"] == 1 && !script.contains("samples"),
                    "{name}"
                ),
            }
        }
        let length = if script.contains("samples") { 3 } else { 0 };
        assert_eq!(
            client.ask("readers", Value::Null)["readers"]
                .as_array()
                .unwrap()
                .len(),
            length
        );
    }
}

#[test]
fn decks_are_kept() {
    let device = start("profile = '2.23'");
    let mut client = Client::open(&device);
    let item = json!({ "kind": "script", "zapscript": "**stop" });
    let deck = client.ask("decks.new", json!({ "name": "Old", "items": [item] }));
    let change = json!({ "deckId": deck["deckId"], "name": "New", "removeItemIds": [deck["items"][0]["id"]], "addItems": [item, item] });
    client.ask("decks.update", change);
    let listed = client.ask("decks", Value::Null)["decks"][0].take();
    assert_eq!(
        (&listed["name"], &listed["itemCount"]),
        (&json!("New"), &json!(2))
    );
    client.ask("decks.delete", json!({ "deckId": deck["deckId"] }));
    assert_eq!(client.ask("decks", Value::Null), json!({ "decks": [] }));
}

#[test]
fn a_remote_client_needs_a_pairing_or_a_key() {
    let device = start("profile = '2.23'\nremote = true\nallowed-ips = ['127.0.0.1']");
    let mut client = Client::open(&device);
    client.send("version", Value::Null);
    assert_eq!(client.next()["error"]["code"], -32002);
    device
        .change(crate::client::script("encryption = false"))
        .unwrap();
    assert_eq!(Client::try_open(&device).err(), Some(401));
    assert!(http(&device, "GET /api/events", "").contains("authentication required"));
    let version = r#"{"jsonrpc":"2.0","id":1,"method":"version"}"#;
    assert!(http(&device, "POST /api", version).contains("does not permit"));
    device
        .change(crate::client::script("api-keys = ['k']"))
        .unwrap();
    let current = version.replace("version", "clients.current");
    assert!(http(&device, "POST /api?key=k", &current).contains(r#""access":"admin""#));
}

#[test]
fn a_silent_client_gets_its_notifications_after_two_seconds() {
    let device = start("profile = '2.23'");
    let began = Instant::now();
    let mut client = Client::open(&device);
    device.notify("media.started", device.typical_params("media.started"));
    assert_eq!(client.next()["params"]["mediaName"], "Demo");
    assert!(began.elapsed() >= Duration::from_secs(2));
}

#[test]
fn a_fuzzy_system_is_found_by_an_alias_or_a_slug() {
    let device = start("");
    let mut client = Client::open(&device);
    for (name, id) in [
        ("Playstation", "PSX"),
        ("md", "Genesis"),
        ("sfc", "SNES"),
        ("Sony PlayStation", "PSX"),
    ] {
        let found = client.ask(
            "media.search",
            json!({ "systems": [name], "fuzzySystem": true }),
        );
        assert_eq!(found["results"][0]["system"]["id"], id, "{name}");
    }
}
