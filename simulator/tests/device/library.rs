//! A large generated library gives the answers that a plain scan of it would.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::client::{Client, start};

/// The rows of all pages.
fn all_pages(client: &mut Client, method: &str, mut params: Value) -> Vec<Value> {
    let mut rows = Vec::new();
    loop {
        let page = client.ask(method, params.clone());
        rows.extend(
            page.get("results")
                .unwrap_or(&page["entries"])
                .as_array()
                .unwrap()
                .iter()
                .cloned(),
        );
        params["cursor"] = page["pagination"]["nextCursor"].clone();
        if params["cursor"].is_null() {
            return rows;
        }
    }
}

fn names(rows: &[Value]) -> Vec<String> {
    rows.iter()
        .map(|row| row["name"].as_str().unwrap().to_lowercase())
        .collect()
}

#[test]
fn indexed_search_and_its_cursors_agree_with_a_scan() {
    let device = start("library = { games = 3000 }");
    let mut client = Client::open(&device);
    let everything = names(&all_pages(
        &mut client,
        "media.search",
        json!({ "maxResults": 1000 }),
    ));
    assert_eq!(everything.iter().collect::<HashSet<_>>().len(), 3000);
    for query in ["otter", "q", "ur", "neon ra", "garden bay"] {
        let scanned = everything.iter().filter(|name| {
            query
                .split(' ')
                .all(|word| name.replace(' ', "").contains(word))
        });
        let mut scanned: Vec<_> = scanned.cloned().collect();
        let mut search = |sort: Option<&str>| {
            names(&all_pages(
                &mut client,
                "media.search",
                json!({ "query": query, "sort": sort, "maxResults": 37 }),
            ))
        };
        assert_eq!(search(None), scanned, "{query}");
        scanned.sort();
        assert_eq!(search(Some("name-asc")), scanned, "{query}");
        scanned.reverse();
        assert_eq!(search(Some("name-desc")), scanned, "{query}");
    }
    let browsed = all_pages(&mut client, "media.browse", json!({ "path": "/roms/NES" }));
    assert_eq!(
        names(&browsed),
        names(&all_pages(
            &mut client,
            "media.search",
            json!({ "systems": ["NES"], "sort": "name-asc" })
        ))
    );
}

#[test]
fn a_seed_decides_the_library_and_awkward_names_launch() {
    let library = |script| all_pages(&mut Client::open(&start(script)), "media.search", json!({}));
    assert_eq!(library("").len(), 120);
    assert_eq!(library("seed = 1"), library("seed = 1"));
    assert_ne!(library("seed = 1"), library(""));
    let awkward = "library = { games = 11, awkward = true }";
    let device = start(awkward);
    let mut client = Client::open(&device);
    let games = library(awkward);
    assert!(
        ['"', '\u{1b}', '\n', '\u{1f680}']
            .iter()
            .all(|character| names(&games).concat().contains(*character))
    );
    for (game, key) in games
        .iter()
        .zip(["path", "zapScript", "relativePath"].iter().cycle())
    {
        client.ask("run", game[key].clone());
        crate::client::eventually(|| {
            client.ask("media.active", Value::Null)["mediaName"] == game["name"]
        });
    }
}
