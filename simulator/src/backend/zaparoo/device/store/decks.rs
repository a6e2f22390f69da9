//! Decks: named lists of games and scripts, which Core has since 2.18.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Collection, Row};
use crate::backend::zaparoo::{
    device::{Device, answer, done},
    rpc::{Handled, Params},
};

#[derive(Default)]
pub(in crate::backend::zaparoo::device) struct Decks {
    all: Collection<Deck>,
    /// The last id that a deck or an item got.
    last_id: u64,
}

#[derive(Default)]
struct Deck {
    id: String,
    name: String,
    description: String,
    items: Vec<Value>,
    created_at: i64,
    updated_at: i64,
}

impl Row for Deck {
    const NOUN: &str = "deck";

    fn key(&self) -> String {
        self.id.clone()
    }
}

impl Deck {
    fn summary(&self) -> Value {
        json!({
            "deckId": self.id, "name": self.name, "description": self.description, "createdAt": self.created_at,
            "updatedAt": self.updated_at, "itemCount": self.items.len(), "owned": true,
        })
    }

    fn details(&self) -> Value {
        let mut details = self.summary();
        details["items"] = json!(self.items);
        details
    }
}

impl Decks {
    fn find(&mut self, id: &str) -> Handled<&mut Deck> {
        self.all
            .find(id)
            .ok_or_else(|| format!("deck not found: {id}"))
    }

    /// Applies the members that are given, in Core's order.
    fn change(&mut self, id: &str, params: &Params) -> Handled {
        let mut numbered = |name: &str| {
            let mut items = params.value[name].as_array()?.clone();
            for item in &mut items {
                self.last_id += 1;
                item["id"] = self.last_id.into();
            }
            Some(items)
        };
        let (replacing, added) = (numbered("items"), numbered("addItems"));
        let deck = self.find(id)?;
        for (text, name) in [
            (&mut deck.name, "name"),
            (&mut deck.description, "description"),
        ] {
            params
                .given_text(name)
                .unwrap_or(&text.clone())
                .clone_into(text);
        }
        let removed = params.value["removeItemIds"].as_array();
        deck.items
            .retain(|item| removed.is_none_or(|ids| !ids.contains(&item["id"])));
        if let Some(items) = replacing {
            deck.items = items;
        }
        deck.items.extend(added.into_iter().flatten());
        deck.updated_at = Timestamp::now().as_second();
        answer(deck.details())
    }
}

impl Device {
    fn announce_deck(&self, id: &str, action: &str) {
        self.notify("decks.changed", json!({ "deckId": id, "action": action }));
    }

    pub(in crate::backend::zaparoo::device) fn list_decks(&mut self, _: &Params) -> Handled {
        let decks: Value = self.decks.all.rows.iter().map(Deck::summary).collect();
        answer(json!({ "decks": decks }))
    }

    pub(in crate::backend::zaparoo::device) fn read_deck(&mut self, params: &Params) -> Handled {
        answer(self.decks.find(params.text("deckId"))?.details())
    }

    pub(in crate::backend::zaparoo::device) fn add_deck(&mut self, params: &Params) -> Handled {
        self.decks.last_id += 1;
        let id = self.decks.last_id.to_string();
        self.decks.all.add(Deck {
            id: id.clone(),
            created_at: Timestamp::now().as_second(),
            ..Deck::default()
        });
        self.announce_deck(&id, "created");
        self.decks.change(&id, params)
    }

    pub(in crate::backend::zaparoo::device) fn update_deck(&mut self, params: &Params) -> Handled {
        let id = params.text("deckId");
        self.decks
            .change(id, params)
            .inspect(|_| self.announce_deck(id, "updated"))
    }

    pub(in crate::backend::zaparoo::device) fn delete_deck(&mut self, params: &Params) -> Handled {
        let id = params.text("deckId");
        self.decks
            .all
            .delete(id)
            .inspect(|_| self.announce_deck(id, "deleted"))
    }

    pub(in crate::backend::zaparoo::device) fn open_deck(&mut self, params: &Params) -> Handled {
        self.decks.find(params.text("deckId"))?;
        done()
    }
}
