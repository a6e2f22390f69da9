//! Messages for the device's owner.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::Row;
use crate::backend::zaparoo::{
    device::{Device, answer, done},
    rpc::{Handled, Params},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::backend::zaparoo::device) struct Letter {
    created_at: Timestamp,
    title: &'static str,
    body: &'static str,
    category: &'static str,
    id: u64,
    severity: u8,
}

impl Row for Letter {
    const NOUN: &str = "inbox message";

    fn key(&self) -> String {
        self.id.to_string()
    }
}

impl Device {
    /// A message replaces an earlier one of its category, and keeps that one's id.
    pub(super) fn post_error(
        &mut self,
        category: &'static str,
        title: &'static str,
        body: &'static str,
    ) {
        let mut letter = Letter {
            created_at: Timestamp::now(),
            title,
            body,
            category,
            id: self.inbox.next_number(),
            severity: 2,
        };
        let earlier = self
            .inbox
            .rows
            .iter()
            .position(|earlier| earlier.category == category);
        if let Some(earlier) = earlier {
            letter.id = self.inbox.rows.remove(earlier).id;
        }
        self.notify("inbox.added", json!({ "createdAt": letter.created_at, "title": title, "body": body, "id": letter.id, "severity": letter.severity }));
        self.inbox.add(letter);
    }

    pub(in crate::backend::zaparoo::device) fn list_inbox(&mut self, _: &Params) -> Handled {
        answer(json!({ "messages": self.inbox.rows }))
    }

    pub(in crate::backend::zaparoo::device) fn delete_from_inbox(
        &mut self,
        params: &Params,
    ) -> Handled {
        self.inbox.delete(&params.value["id"].to_string())
    }

    pub(in crate::backend::zaparoo::device) fn clear_inbox(&mut self, _: &Params) -> Handled {
        self.inbox.rows.clear();
        done()
    }
}
