//! A script's emits, and which of them have fired.

use crate::script::Emit;

#[derive(Default)]
pub(super) struct Schedule {
    pub list: Vec<Emit>,
    pub fired: Vec<bool>,
    pub started: bool,
    /// Tells this list from the ones it replaced, whose tasks are still on the agenda.
    pub edition: u64,
    /// The text of a `tap` that is due. A backend carries it out, once the state is unlocked.
    pub tap: Option<String>,
}

impl Schedule {
    pub fn replace(&mut self, list: &[Emit]) {
        *self = Self {
            list: list.into(),
            fired: vec![false; list.len()],
            edition: self.edition + 1,
            ..Self::default()
        };
    }

    pub fn unfired(&self) -> impl Iterator<Item = String> {
        let numbered = self.list.iter().zip(&self.fired).zip(1..);
        let idle = numbered.filter(|((emit, fired), _)| !**fired && emit.optional != Some(true));
        idle.map(|((emit, _), number)| format!("emit {number} ({emit}) never reached a client"))
    }
}
