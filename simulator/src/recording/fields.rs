//! Takes a request apart into named values, so that order, spacing and escapes do not matter.

use std::hash::{DefaultHasher, Hash, Hasher};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::{credentials::stand_in_mark, message::Request};

/// A larger body is compared as one text.
const LARGEST_PARSED: usize = 1 << 20;
/// Headers that say which operation is meant.
const OPERATION_HEADERS: [&str; 4] = [
    "range",
    "soapaction",
    "x-amz-target",
    "x-http-method-override",
];
/// A header whose name has one of these words says which page is meant.
const PAGE_WORDS: [&str; 5] = ["continuation", "cursor", "marker", "offset", "page"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Path,
    Query,
    Header,
    Body,
    /// A body that is not text. Its value is a digest.
    Binary,
}

/// One value of a request. A member of a JSON body has a name such as `variables.ids.0`.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Field {
    pub part: Part,
    pub name: String,
    pub value: String,
}

/// Sorted by part and name.
pub fn of(request: &Request) -> Vec<Field> {
    let mut fields = Fields(Vec::new());
    let segments: Vec<&str> = request.path.split('/').collect();
    for (index, segment) in segments.iter().enumerate().skip(1) {
        let name = format!("{index}/{}", segments.len());
        let value = percent_decode_str(segment).decode_utf8_lossy();
        fields.add(Part::Path, name, value);
    }
    fields.form(Part::Query, request.query.as_bytes());
    for (name, value) in &request.headers {
        let name = name.as_str();
        let is_page = name.split('-').any(|word| PAGE_WORDS.contains(&word));
        if is_page || OPERATION_HEADERS.contains(&name) {
            fields.add(
                Part::Header,
                name,
                String::from_utf8_lossy(value.as_bytes()),
            );
        }
    }
    if !request.body.is_empty() {
        fields.body(request);
    }
    let mut fields = fields.0;
    fields.sort_by(|a, b| (a.part, &a.name).cmp(&(b.part, &b.name)));
    fields
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

struct Fields(Vec<Field>);

impl Fields {
    fn add(&mut self, part: Part, name: impl Into<String>, value: impl Into<String>) {
        let (name, value) = (name.into(), value.into());
        self.0.push(Field { part, name, value });
    }

    fn form(&mut self, part: Part, form: &[u8]) {
        for (name, value) in form_urlencoded::parse(form) {
            if value.is_empty() && name.len() >= 8 {
                // A bare `?1798761600` is a value.
                self.add(part, "", name);
            } else if let Some(json) = container(value.as_bytes()) {
                self.json(part, &name, json);
            } else {
                self.add(part, name, value);
            }
        }
    }

    fn body(&mut self, request: &Request) {
        let body = &request.body[..];
        let media = request.header("content-type").unwrap_or_default();
        let boundary = media.split_once("boundary=").map(|(_, rest)| {
            let boundary = rest.split(';').next().unwrap_or(rest);
            format!("--{}", boundary.trim_matches('"'))
        });
        if let Some(boundary) = boundary {
            self.multipart(body, boundary.as_bytes());
        } else if let Some(json) = container(body) {
            self.json(Part::Body, "", json);
        } else if media.contains("x-www-form-urlencoded") && is_form(body) {
            self.form(Part::Body, body);
        } else {
            self.content("", body, request.verb == "PUT");
        }
    }

    fn multipart(&mut self, body: &[u8], boundary: &[u8]) {
        let ends = memchr::memmem::find_iter(body, boundary).chain([body.len()]);
        let mut start = 0;
        for end in ends {
            let part = &body[start..end];
            start = body.len().min(end + boundary.len());
            let split = memchr::memmem::find(part, b"\r\n\r\n").map_or(0, |at| at + 4);
            let head = String::from_utf8_lossy(&part[..split]);
            let name = head.split(" name=\"").nth(1).unwrap_or_default();
            let name = name.split('"').next().unwrap_or_default();
            self.content(
                name,
                part[split..].trim_ascii_end(),
                head.contains("filename="),
            );
        }
    }

    /// An uploaded archive holds the time at which it was packed, so its bytes are not compared.
    fn content(&mut self, name: &str, content: &[u8], is_upload: bool) {
        let text = str::from_utf8(content).ok();
        match text.filter(|text| !text.contains('\0')) {
            Some(text) => self.add(Part::Body, name, text),
            None if is_upload => self.add(Part::Body, name, "binary"),
            None => {
                let mark = stand_in_mark(content).unwrap_or("bytes");
                self.add(Part::Binary, name, format!("{mark}{}", hash(content)));
            }
        }
    }

    fn json(&mut self, part: Part, name: &str, json: Value) {
        let inner = |key: &str| match name {
            "" => key.to_owned(),
            name => format!("{name}.{key}"),
        };
        match json {
            // Clients spell "no cursor yet" both as null and by leaving it out.
            Value::Null => {}
            Value::String(text) => self.add(part, name, text),
            Value::Array(items) => {
                for (index, item) in items.into_iter().enumerate() {
                    self.json(part, &inner(&index.to_string()), item);
                }
            }
            Value::Object(members) => {
                let is_call = members.contains_key("jsonrpc") && members.contains_key("method");
                for (key, value) in members {
                    let value = if is_call && key == "id" {
                        true.into()
                    } else {
                        value
                    };
                    self.json(part, &inner(&key), value);
                }
            }
            scalar => self.add(part, name, scalar.to_string()),
        }
    }
}

/// The JSON object or array that a text holds. Its media type is not asked, as `curl -d` calls JSON a form.
fn container(text: &[u8]) -> Option<Value> {
    let is_container = matches!(text.trim_ascii_start().first(), Some(b'{' | b'['));
    (is_container && text.len() <= LARGEST_PARSED).then(|| serde_json::from_slice(text).ok())?
}

fn is_form(body: &[u8]) -> bool {
    body.len() <= LARGEST_PARSED && body.contains(&b'=') && str::from_utf8(body).is_ok()
}
