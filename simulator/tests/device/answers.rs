//! Answers that Core's source settles and that no recording shows.

use serde_json::{Value, json};

use crate::client::{Client, eventually, http, start};

const LIBRARY: &str = "library.media = [
    { system = 'NES', name = 'Cave', path = '/roms/NES/Cave.nes' },
    { system = 'NES', name = 'Go!', path = '/roms/NES/Go!.nes' },
    { system = 'NES', name = 'Pack 15', path = '/roms/NES/Extras/Pack 15.nes' },
]";

#[track_caller]
fn refusal(client: &mut Client, method: &str, params: Value) -> String {
    let reply = client.call(method, params);
    let message = reply["error"]["message"].as_str();
    message.unwrap_or_else(|| panic!("{reply}")).to_owned()
}

#[test]
fn a_lone_letter_or_mark_is_searched_for_as_it_is() {
    let device = start(LIBRARY);
    let mut client = Client::open(&device);
    for (query, names) in [
        ("v", json!(["Cave"])),
        ("xv", json!(["Pack 15"])),
        ("!", json!(["Go!"])),
        ("cave -", json!([])),
        ("%", json!(["Cave", "Go!", "Pack 15"])),
    ] {
        let page = client.ask("media.search", json!({ "query": query }));
        let results = page["results"].as_array().unwrap();
        let found: Value = results.iter().map(|row| row["name"].clone()).collect();
        assert_eq!(found, names, "{query}");
    }
}

#[test]
fn allow_run_patterns_meet_commands_as_spelt_out() {
    let device = start(
        r"remote = true
        allow-run = ['\*\*launch\.title:SNES/.*', '\*\*stop', '/roms/.*', '@NES/.*']",
    );
    for (text, status) in [
        ("@SNES/Demo", 200),
        ("**STOP", 200),
        ("/roms/SNES/Demo.sfc", 403),
        ("@NES/Demo", 403),
        ("", 403),
    ] {
        let answer = http(&device, &format!("GET /run/{text}"), "");
        assert!(
            answer.starts_with(&format!("HTTP/1.1 {status} ")),
            "{text}: {answer}"
        );
    }
}

#[test]
fn a_profile_needs_a_pin_of_digits_and_limits_that_are_not_negative() {
    let device = start("");
    let mut client = Client::open(&device);
    for (pin, message) in [
        ("", "invalid params: pin failed numeric validation"),
        ("ab", "invalid params: pin failed numeric validation"),
        ("-1", "invalid params: pin must be at least 4"),
        ("12.5", "PIN must be 4 to 8 digits"),
    ] {
        let params = json!({ "name": "Ann", "pin": pin });
        assert_eq!(refusal(&mut client, "profiles.new", params), message);
    }
    for method in ["profiles.new", "profiles.update"] {
        let params = json!({ "profileId": "x", "name": "Ann", "dailyLimit": "-1h" });
        assert_eq!(
            refusal(&mut client, method, params),
            r#"invalid limit duration "-1h": must not be negative"#
        );
    }
}

#[test]
fn a_mapping_is_checked_as_it_would_be_stored() {
    let device = start("");
    let mut client = Client::open(&device);
    let mapping = |pattern: &str| json!({ "type": "uid", "match": "regex", "pattern": pattern });
    assert_eq!(
        refusal(&mut client, "mappings.new", mapping(" : ")),
        "failed to add mapping: missing pattern"
    );
    client.ask("mappings.new", mapping("a"));
    let change = json!({ "id": 1, "pattern": "(" });
    assert_eq!(
        refusal(&mut client, "mappings.update", change),
        "failed to update mapping: invalid regex pattern: ("
    );
    let listed = client.ask("mappings", Value::Null);
    assert_eq!(listed["mappings"][0]["pattern"], "a");
}

#[test]
fn refusals_start_as_cores_do() {
    let device = start(LIBRARY);
    let mut client = Client::open(&device);
    let mut check = |method: &str, params: Value, opening: &str| {
        let message = refusal(&mut client, method, params);
        assert!(message.starts_with(opening), "{method}: {message}");
    };
    check(
        "media.tags.update",
        json!({ "mediaId": 1, "add": [""] }),
        "invalid params: add[0] must be at least 1",
    );
    check(
        "media.tags.update",
        json!({ "add": ["region:us"] }),
        "invalid params: mediaId or system/path is required",
    );
    check(
        "media.meta.update",
        json!({ "mediaId": 1, "media": "x" }),
        "invalid params: media must be an object: json: ",
    );
    check(
        "media.meta.update",
        json!({ "mediaId": 1, "media": { "launcherOverride": 5 } }),
        "invalid params: media.launcherOverride must be a string or null: json: ",
    );
    check(
        "media.browse",
        json!({ "path": "/roms//" }),
        "invalid path: ",
    );
    for since in ["", "2020-01-01 00:00:00Z", "2020-01-01T00:00Z"] {
        check(
            "media.history.top",
            json!({ "since": since }),
            "invalid since timestamp: ",
        );
    }
    check(
        "settings.auth.claim",
        json!({ "claimUrl": "http://example.com/claim", "token": "t" }),
        "claim URL must use HTTPS: ",
    );
    check(
        "settings.auth.claim",
        json!({ "claimUrl": "https://example.com/claim", "token": "t" }),
        "failed to fetch well-known for https://example.com: ",
    );
    check(
        "settings.auth.link",
        json!({ "url": "not a url" }),
        "invalid link URL: ",
    );
}

#[test]
fn an_empty_letter_leaves_folders_out_and_the_last_release_shows_favorites() {
    let device = start(&format!("profile = '2.16.1'\n{LIBRARY}"));
    let mut client = Client::open(&device);
    let favorite = json!({ "mediaId": 1, "add": ["user:favorite"] });
    client.ask("media.tags.update", favorite);
    let page = client.ask("media.browse", json!({ "path": "/roms/NES", "letter": "" }));
    assert_eq!([&page["totalDirs"], &page["totalFiles"]], [0, 2]);
    assert_eq!(page["entries"][0]["tags"][0]["tag"], "favorite");
}

#[test]
fn limits_turned_on_during_a_game_start_a_session() {
    let device = start("");
    let mut client = Client::open(&device);
    client.ask("run", json!("@SNES/Demo"));
    eventually(|| !client.ask("media.active", Value::Null).is_null());
    let limits = json!({ "enabled": true, "daily": "1h" });
    client.ask("settings.playtime.limits.update", limits);
    let playing = client.ask("playtime", Value::Null);
    assert_eq!(playing["state"], "active");
    assert!(playing["sessionStarted"].is_string());
    client.ask("stop", Value::Null);
    eventually(|| client.ask("playtime", Value::Null)["state"] == "cooldown");
    let resting = client.ask("playtime", Value::Null);
    assert!(resting["sessionStarted"].is_null());
    assert!(!resting["dailyUsageToday"].as_str().unwrap().contains('.'));
}
