//! What a device keeps: settings, and collections of rows.

mod account;
mod backups;
mod decks;
mod inbox;
mod mappings;
mod profiles;
mod settings;

pub(super) use self::{
    backups::Backups, decks::Decks, inbox::Letter, mappings::Mapping, profiles::Profiles,
    settings::Settings,
};
use super::done;
use crate::backend::zaparoo::rpc::Handled;

pub(super) trait Row {
    /// What Core's errors call one.
    const NOUN: &str;

    fn key(&self) -> String;
}

/// Rows in the order in which they were added.
pub(super) struct Collection<T> {
    pub rows: Vec<T>,
}

impl<T> Default for Collection<T> {
    fn default() -> Self {
        Self { rows: Vec::new() }
    }
}

impl<T: Row> Collection<T> {
    pub fn add(&mut self, row: T) -> &T {
        self.rows.push(row);
        &self.rows[self.rows.len() - 1]
    }

    /// One more than the highest numeric key in use, so the keys of deleted rows come back.
    pub fn next_number(&self) -> u64 {
        self.rows
            .last()
            .and_then(|row| row.key().parse::<u64>().ok())
            .unwrap_or(0)
            + 1
    }

    pub fn find(&mut self, key: &str) -> Option<&mut T> {
        self.rows.iter_mut().find(|row| row.key() == key)
    }

    /// Whether the row with this key is the only one of a kind.
    pub fn is_only(&self, key: &str, kind: impl Fn(&T) -> bool) -> bool {
        self.rows
            .iter()
            .filter(|row| kind(row))
            .map(Row::key)
            .eq([key])
    }

    pub fn delete(&mut self, key: &str) -> Handled {
        let (index, noun) = (self.rows.iter().position(|row| row.key() == key), T::NOUN);
        self.rows.remove(
            index.ok_or_else(|| format!("failed to delete {noun}: {noun} not found: {key}"))?,
        );
        done()
    }
}
