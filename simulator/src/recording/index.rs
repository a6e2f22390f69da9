//! Finds the entries that are like a request, in a time that does not depend on how many there are.
//!
//! Recorded and new requests are reduced to a key in the same way. The strict key leaves out only what
//! is named as a nonce. If no entry has it, the loose key also leaves out what looks made up.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    net::IpAddr,
    sync::OnceLock,
};

use super::{
    entry::Recorded,
    fields::{self, Field, Part, hash},
    origins::Origins,
    tolerance::{ANY, Reading},
    variants::Group,
};
use crate::{credentials::is_stand_in, message::Request};

/// One way to reduce a request to a key.
#[derive(Clone, Copy)]
struct Keying {
    is_loose: bool,
    any_host: bool,
}

/// Each part is built when it is first needed.
#[derive(Default)]
pub struct Index {
    tables: [[OnceLock<HashMap<u64, Group>>; 2]; 2],
    origins: OnceLock<Origins>,
    /// The fields in which a recorded request had a stand-in, or a random word.
    slots: OnceLock<HashSet<u64>>,
}

impl Index {
    pub fn new(entries: &[Recorded]) -> Self {
        let index = Self::default();
        let first = Keying {
            is_loose: false,
            any_host: false,
        };
        index.table(entries, first);
        index
    }

    pub fn matching(&self, entries: &[Recorded], request: &Request) -> &[usize] {
        // A program that is aimed at the simulator's own address names a new port in each run.
        let hosts = [false, true].into_iter();
        let hosts = hosts.filter(|any_host| !any_host || is_local(&request.host));
        let keyings =
            hosts.flat_map(|any_host| [false, true].map(|is_loose| Keying { is_loose, any_host }));
        let find = |fields: &[Field]| {
            keyings.clone().find_map(|keying| {
                let key = self.key(entries, request, fields, keying);
                self.table(entries, keying).get(&key)
            })
        };
        let mut fields = fields::of(request);
        let group = find(&fields).or_else(|| {
            // A server may answer a range with the whole.
            let is_range = |field: &Field| field.part == Part::Header && field.name == "range";
            fields.remove(fields.iter().position(is_range)?);
            find(&fields)
        });
        group.map_or(&[], |group| group.nearest(request))
    }

    fn table(&self, entries: &[Recorded], keying: Keying) -> &HashMap<u64, Group> {
        self.tables[usize::from(keying.is_loose)][usize::from(keying.any_host)].get_or_init(|| {
            let mut table = HashMap::<u64, Group>::new();
            for (index, Recorded { request, .. }) in entries.iter().enumerate() {
                let key = self.key(entries, request, &fields::of(request), keying);
                table.entry(key).or_default().all.push(index);
            }
            table.values_mut().for_each(|group| group.divide(entries));
            table
        })
    }

    fn key(
        &self,
        entries: &[Recorded],
        request: &Request,
        fields: &[Field],
        keying: Keying,
    ) -> u64 {
        let values = fields.iter().map(|field| {
            let value = if keying.is_loose {
                self.loose(entries, request, field)
            } else {
                self.strict(entries, field).into()
            };
            (field.part, &field.name, value)
        });
        let host = (!keying.any_host).then_some(&request.host);
        let values: Vec<_> = values.collect();
        hash((&request.verb, host, request.is_websocket(), values))
    }

    fn strict<'a>(&self, entries: &[Recorded], field: &'a Field) -> &'a str {
        let is_nonce = field.part != Part::Path && Reading::of(field).is_nonce();
        if is_nonce && !self.is_from_server(entries, &field.value) {
            ANY
        } else {
            &field.value
        }
    }

    fn loose<'a>(&self, entries: &[Recorded], request: &Request, field: &'a Field) -> Cow<'a, str> {
        let reading = Reading::of(field);
        let is_from_server = |value: &str| self.is_from_server(entries, value);
        let is_own = || !field.value.is_empty() && !is_from_server(&field.value);
        let in_slot = || {
            let length = field.value.len();
            let mut slots = [
                Slot::StandIn,
                Slot::StandInOnAnyPath,
                Slot::Random { length },
            ]
            .into_iter();
            slots.any(|slot| self.slots(entries).contains(&slot.key(request, field)))
        };
        let is_credential = reading.is_credential() && (!reading.has_bare_name() || is_own());
        if reading.is_nonce() || is_credential || (in_slot() && is_own()) {
            return ANY.into();
        }
        reading.blurred(&request.verb, is_from_server)
    }

    /// Another credential need not look like one, and a random word may by chance look like a plain one.
    fn slots(&self, entries: &[Recorded]) -> &HashSet<u64> {
        self.slots.get_or_init(|| {
            let is_from_server = |value: &str| self.is_from_server(entries, value);
            let mut slots = HashSet::new();
            for Recorded { request, .. } in entries {
                for field in &fields::of(request) {
                    let reading = Reading::of(field);
                    let is_word = !field.value.contains([' ', '\n', '"', '<']);
                    if is_word && is_stand_in(&field.value) && !is_from_server(&field.value) {
                        let on_any_path = field.part != Part::Path && is_stand_in(&request.path);
                        let slot = if on_any_path {
                            Slot::StandInOnAnyPath
                        } else {
                            Slot::StandIn
                        };
                        slots.insert(slot.key(request, field));
                    } else if field.part != Part::Path
                        && !reading.is_position()
                        && reading.blurred(&request.verb, is_from_server) == ANY
                    {
                        let length = field.value.len();
                        slots.insert(Slot::Random { length }.key(request, field));
                    }
                }
            }
            slots
        })
    }

    fn is_from_server(&self, entries: &[Recorded], value: &str) -> bool {
        let origins = self.origins.get_or_init(|| Origins::of(entries));
        origins.is_from_server(value)
    }
}

/// What a recorded request had in a field.
#[derive(Clone, Copy, Hash)]
enum Slot {
    StandIn,
    /// The path had one too, so it cannot say which field this is.
    StandInOnAnyPath,
    Random {
        length: usize,
    },
}

impl Slot {
    fn key(self, request: &Request, field: &Field) -> u64 {
        let own = field
            .name
            .split('/')
            .next()
            .filter(|_| field.part == Part::Path);
        let own = own.and_then(|index| index.parse().ok());
        let is_told = |index: usize| Some(index) != own && !matches!(self, Self::StandInOnAnyPath);
        let segments = request.path.split('/').enumerate();
        let path: Vec<_> = segments.filter(|(index, _)| is_told(*index)).collect();
        hash((self, path, field.part, &field.name))
    }
}

fn is_local(host: &str) -> bool {
    let name = host
        .rsplit_once(':')
        .filter(|(_, port)| !port.ends_with(']'));
    let name = name.map_or(host, |(name, _)| name).trim_matches(['[', ']']);
    name == "localhost"
        || name
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}
