//! Finds credentials in text and in HTTP messages, and makes stand-ins for them.

mod dumps;
mod escapes;
mod finder;
mod headers;
mod names;
mod scan;
mod stand_in;
#[cfg(test)]
mod tests;
mod values;

use hyper::header::COOKIE;

pub(crate) use escapes::overlay;
pub(crate) use finder::spellings;
pub use finder::{Finder, Hit};
pub use headers::in_header;
pub(crate) use names::{hint, is_position, words};
pub use names::{is_password_name, is_secret_name};
pub(crate) use scan::apart;
pub use scan::{Found, in_text};
pub(crate) use stand_in::{is_stand_in, stand_in, stand_in_mark};
pub(crate) use values::is_uuid;
pub use values::{is_distinctive, looks_random};

use crate::message::Request;

/// A credential that a request carried.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Credential {
    /// Where it was.
    pub place: Place,
    /// The bare value, without a scheme such as `Bearer`.
    pub value: String,
}

/// Where in a request a credential was.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// The header's name, in lower case.
    Header(String),
    /// The cookie's name.
    Cookie(String),
    /// The path or the query.
    Url,
    /// The body, in any format.
    Body,
}

/// The credentials of a request. Every cookie counts, so use [`is_distinctive`] before searching other text for a value.
pub fn in_request(request: &Request) -> Vec<Credential> {
    let mut credentials = Vec::new();
    let mut add = |place: Place, found: Vec<Found>| {
        let sure = found.into_iter().filter(|found| found.is_sure);
        credentials.extend(sure.map(|found| Credential {
            place: place.clone(),
            value: found.value,
        }));
    };
    for (name, value) in &request.headers {
        if name == COOKIE {
            for (name, found) in headers::cookies(value.as_bytes()) {
                let is_sure = true;
                add(Place::Cookie(name), vec![Found { is_sure, ..found }]);
            }
        } else {
            let found = in_header(name.as_str(), value.as_bytes());
            add(Place::Header(name.to_string()), found);
        }
    }
    add(Place::Url, in_text(request.url().as_bytes()));
    add(Place::Body, in_text(&request.body));
    let passwords = credentials.iter().filter_map(|credential| {
        Some(Credential {
            place: credential.place.clone(),
            value: basic_secret(&credential.value)?,
        })
    });
    let passwords: Vec<_> = passwords.collect();
    credentials.extend(passwords);
    credentials
}

/// The secret half of `user:password` in base64. Some services take a token as the user.
pub fn basic_secret(value: &str) -> Option<String> {
    let login = values::base64_text(value)?;
    let (user, password) = login.split_once(':')?;
    let secret = if values::is_token_as_user(user, password) {
        user
    } else {
        password
    };
    Some(secret.to_owned())
}

/// Whether a value that is called `name` is a credential.
pub fn is_credential(name: &str, value: &str) -> bool {
    hint(name).is_some_and(|hint| hint.admits(value, true))
}
