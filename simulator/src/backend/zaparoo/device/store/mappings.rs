//! Rules that replace the text of a token.

use jiff::Timestamp;
use regex::Regex;
use serde::Serialize;
use serde_json::json;

use super::Row;
use crate::backend::zaparoo::{
    device::{Device, answer, done, tokens::Token, whole_seconds},
    rpc::{Handled, Params},
};

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::backend::zaparoo::device) struct Mapping {
    id: String,
    added: String,
    label: String,
    r#type: String,
    r#match: String,
    pattern: String,
    r#override: String,
    source: &'static str,
    read_only: bool,
    enabled: bool,
}

impl Row for Mapping {
    const NOUN: &str = "mapping";

    fn key(&self) -> String {
        self.id.clone()
    }
}

fn plain_uid(uid: &str) -> String {
    uid.trim().to_lowercase().replace(':', "")
}

fn check_regex(params: &Params) -> Result<(), String> {
    if params.text("match") == "regex" {
        let pattern = params
            .given_text("pattern")
            .ok_or("pattern is required for regex match")?;
        Regex::new(pattern).map_err(|_| {
            format!("invalid pattern: invalid regex pattern: error parsing regexp: `{pattern}`")
        })?;
    }
    Ok(())
}

impl Mapping {
    fn update(&mut self, params: &Params) {
        let texts = [
            ("label", &mut self.label),
            ("type", &mut self.r#type),
            ("match", &mut self.r#match),
            ("pattern", &mut self.pattern),
            ("override", &mut self.r#override),
        ];
        for (name, text) in texts {
            params
                .given_text(name)
                .unwrap_or(&text.clone())
                .clone_into(text);
        }
        self.enabled = params.value["enabled"].as_bool().unwrap_or(self.enabled);
        match &*self.r#type {
            "id" | "uid" => (self.r#type, self.pattern) = ("uid".into(), plain_uid(&self.pattern)),
            "value" => self.r#type = "text".into(),
            _ => {}
        }
    }

    /// Checks the pattern once more, in the form in which it would be stored.
    fn check(&self, verb: &str) -> Result<(), String> {
        let why = if self.pattern.is_empty() {
            "missing pattern".to_owned()
        } else if self.r#match == "regex" && Regex::new(&self.pattern).is_err() {
            format!("invalid regex pattern: {}", self.pattern)
        } else {
            return Ok(());
        };
        Err(format!("failed to {verb} mapping: {why}"))
    }

    fn takes(&self, token: &Token) -> bool {
        let text = match &*self.r#type {
            "uid" => &plain_uid(&token.uid),
            "text" => &token.text,
            _ => &token.data,
        };
        self.enabled
            && match &*self.r#match {
                "exact" => *text == self.pattern,
                "partial" => text.contains(&self.pattern),
                _ => Regex::new(&self.pattern).is_ok_and(|pattern| pattern.is_match(text)),
            }
    }
}

impl Device {
    /// The script that a token runs.
    pub(in crate::backend::zaparoo::device) fn mapped<'a>(&'a self, token: &'a Token) -> &'a str {
        self.mappings
            .rows
            .iter()
            .find(|mapping| mapping.takes(token))
            .map_or(&token.text, |mapping| &mapping.r#override)
    }

    pub(in crate::backend::zaparoo::device) fn list_mappings(&mut self, _: &Params) -> Handled {
        answer(json!({ "mappings": self.mappings.rows }))
    }

    pub(in crate::backend::zaparoo::device) fn add_mapping(&mut self, params: &Params) -> Handled {
        check_regex(params)?;
        let id = self.mappings.next_number().to_string();
        let mut mapping = Mapping {
            id,
            added: whole_seconds(Timestamp::now()),
            source: "database",
            ..Mapping::default()
        };
        mapping.update(params);
        mapping.check("add")?;
        self.mappings.add(mapping);
        done()
    }

    pub(in crate::backend::zaparoo::device) fn update_mapping(
        &mut self,
        params: &Params,
    ) -> Handled {
        if !["label", "enabled", "type", "match", "pattern", "override"]
            .iter()
            .any(|name| params.has(name))
        {
            return Err("at least one field must be provided".into());
        }
        check_regex(params)?;
        let stored = self.mappings.find(&params.value["id"].to_string()).ok_or(
            "failed to get mapping: failed to scan mapping row: sql: no rows in result set",
        )?;
        let mut mapping = stored.clone();
        mapping.update(params);
        mapping.check("update")?;
        *stored = mapping;
        done()
    }

    pub(in crate::backend::zaparoo::device) fn delete_mapping(
        &mut self,
        params: &Params,
    ) -> Handled {
        self.mappings.delete(&params.value["id"].to_string())
    }
}
