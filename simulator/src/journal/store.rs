//! Keeps entries within a limit on memory.

use std::collections::VecDeque;

use hyper::HeaderMap;
use serde_json::Value;

use super::entry::{Entry, Event};

type Observer = Box<dyn Fn(&Entry) + Send + Sync>;

#[derive(Default)]
pub(crate) struct Journal {
    /// Each with its weight.
    entries: VecDeque<(Entry, usize)>,
    weight: usize,
    /// How many of the oldest entries have been dropped.
    dropped: usize,
    /// With a window in bytes, the oldest entries make room for new ones.
    pub window: Option<usize>,
    /// It had no window and reached `CAPACITY`, so it lacks the entries since then.
    pub overflowed: bool,
    pub observers: Vec<Observer>,
}

impl Journal {
    pub const CAPACITY: usize = 256 << 20;

    /// Returns the entry's place, for `amend`.
    pub fn push(&mut self, entry: Entry) -> usize {
        self.observers.iter().for_each(|observe| observe(&entry));
        let place = self.dropped + self.entries.len();
        let weight = weight(&entry.event);
        self.overflowed |= self.window.is_none() && weight > self.room();
        if !self.overflowed {
            self.entries.push_back((entry, weight));
            self.grow(weight);
        }
        place
    }

    /// Completes an entry once its body has streamed past, which makes it `bytes` heavier.
    pub fn amend(&mut self, place: usize, bytes: usize, complete: impl FnOnce(&mut Event)) {
        let index = place.checked_sub(self.dropped);
        if let Some((entry, weight)) = index.and_then(|index| self.entries.get_mut(index)) {
            complete(&mut entry.event);
            *weight += bytes;
            self.grow(bytes);
        }
    }

    /// The most bytes that one more entry can take.
    pub fn room(&self) -> usize {
        (self.window).unwrap_or(Self::CAPACITY.saturating_sub(self.weight))
    }

    fn grow(&mut self, bytes: usize) {
        self.weight += bytes;
        while self.window.is_some_and(|window| self.weight > window)
            && let Some((_, weight)) = self.entries.pop_front()
        {
            self.weight -= weight;
            self.dropped += 1;
        }
    }

    pub fn entries(&self) -> impl ExactSizeIterator<Item = &Entry> {
        self.entries.iter().map(|(entry, _)| entry)
    }
}

fn of_value(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(of_value).sum(),
            Value::Object(members) => members
                .iter()
                .map(|(name, value)| name.len() + of_value(value))
                .sum(),
            _ => 0,
        }
}

fn of_headers(headers: &HeaderMap) -> usize {
    const PER_HEADER: usize = 128;
    let values = headers.values();
    values.map(|value| PER_HEADER + value.len()).sum()
}

/// Roughly the memory that an entry with this event takes.
fn weight(event: &Event) -> usize {
    size_of::<Entry>()
        + match event {
            Event::Upgrade { request, .. } | Event::Http { request, .. } => {
                let target = request.path.len() + request.query.len();
                target + of_headers(&request.headers) + request.body.len()
            }
            // A body that is known from the start is shared with the script or the recording.
            Event::Response { response, .. } => of_headers(&response.headers),
            Event::Message { message, .. } => message.data.len(),
            Event::Call {
                method, id, params, ..
            } => method.len() + of_value(id) + of_value(params),
            Event::Reply {
                method,
                result,
                error,
                ..
            } => {
                let result = result.as_ref().map_or(0, |result| result.text().len());
                method.len() + result + error.as_ref().map_or(0, |error| error.message.len())
            }
            Event::Notification { params, .. } => of_value(params),
            Event::State { media, .. } => media.as_ref().map_or(0, String::len),
            _ => 0,
        }
}
