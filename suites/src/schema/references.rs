//! Finds the local file that a `$ref`'s address means. Nothing is fetched from the network.
//!
//! Each file has its own `file:` address, and perhaps an `$id`. An address means the file that has it as its
//! `$id`, or else the file that lies where the address lies from an `$id` that is already known.

use std::collections::HashMap;
use std::error::Error;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jsonschema::{Retrieve, Uri, uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

use super::document::Document;
use crate::folder::Folder;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_')
    .remove(b'~');

type Failure = Box<dyn Error + Send + Sync>;

/// Clones share what was found: a later build must see what the first saw, whatever became of the files.
#[derive(Clone, Debug)]
pub struct References {
    folder: Folder,
    /// The folder's own address, ending in `/`.
    base: String,
    found: Arc<Mutex<Found>>,
}

#[derive(Debug, Default)]
struct Found {
    /// The root first.
    documents: Vec<Arc<Document>>,
    by_address: HashMap<String, Arc<Document>>,
}

impl References {
    pub fn new(folder: &Folder, root: &Arc<Document>) -> Self {
        let path = format!("{}/", folder.absolute_path().trim_end_matches('/'));
        let found = Found {
            documents: vec![root.clone()],
            ..Found::default()
        };
        Self {
            folder: folder.clone(),
            base: format!("file://{}", utf8_percent_encode(&path, ESCAPED)),
            found: Arc::new(Mutex::new(found)),
        }
    }

    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    pub fn documents(&self) -> Vec<Arc<Document>> {
        self.found().documents.clone()
    }

    /// The `file:` address of a file of the folder.
    pub fn address_of(&self, name: &str) -> String {
        let base = if name.starts_with('/') {
            "file://"
        } else {
            &self.base
        };
        format!("{base}{}", utf8_percent_encode(name, ESCAPED))
    }

    /// A message without the folder's address.
    pub fn in_short(&self, message: &str) -> String {
        message.replace(&self.base, "")
    }

    fn found(&self) -> MutexGuard<'_, Found> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn id_of(&self, document: &Document) -> Option<Uri<String>> {
        let own = uri::from_str(&self.address_of(&document.name)).ok()?;
        uri::resolve_against(&own.borrow(), document.id()?.trim_end_matches('#')).ok()
    }

    /// Reads a file without making it part of the suite.
    fn peek(&self, name: &str) -> Result<Document, Failure> {
        Ok(Document::parse(name, &self.folder.peek(name)?)?)
    }

    fn find(&self, address: &Uri<String>) -> Result<Document, Failure> {
        let own_file = relative_path(&uri::from_str(&self.base)?, address);
        if let Some(name) = own_file.as_deref().filter(|name| self.folder.has(name)) {
            return self.peek(name);
        }
        let documents = self.documents();
        let beside = documents.iter().filter_map(|document| {
            let folder = &document.name[..document.name.rfind('/').map_or(0, |slash| slash + 1)];
            Some(format!(
                "{folder}{}",
                relative_path(&self.id_of(document)?, address)?
            ))
        });
        let mut unnamed = None;
        let mut others = String::new();
        for name in beside.filter(|name| self.folder.has(name)) {
            let document = self.peek(&name)?;
            match self.id_of(&document) {
                Some(id) if id == *address => return Ok(document),
                Some(id) if id.scheme().as_str() != "file" => {
                    others = format!("; {name} says that it is {id}")
                }
                _ => drop(unnamed.get_or_insert(document)),
            }
        }
        let files = self.folder.json_files();
        let mut named = (files.iter().filter_map(|name| self.peek(name).ok()))
            .filter(|document| self.id_of(document).is_some_and(|id| id == *address));
        match (named.next().or(unnamed), own_file) {
            (Some(first), _) => match named.find(|other| other.value != first.value) {
                Some(other) => Err(format!("{} and {} both have this `$id`", first.name, other.name).into()),
                None => Ok(first),
            },
            (None, Some(name)) => self.peek(&name),
            (None, None) => Err(format!(
                "clivet fetches nothing; save that schema in this one's folder, with this address as its `$id`{others}"
            )
            .into()),
        }
    }
}

impl Retrieve for References {
    fn retrieve(&self, address: &Uri<String>) -> Result<Value, Failure> {
        if let Some(document) = self.found().by_address.get(address.as_str()) {
            return Ok(document.value.clone());
        }
        let document = Arc::new(self.find(address)?);
        self.folder.read(&document.name)?;
        let mut found = self.found();
        found.documents.push(document.clone());
        found
            .by_address
            .insert(address.as_str().to_owned(), document.clone());
        Ok(document.value.clone())
    }
}

/// The path that leads from the folder of one address to another address of the same site.
fn relative_path(from: &Uri<String>, to: &Uri<String>) -> Option<String> {
    let site = |address: &Uri<String>| {
        let host = address.authority().map(|authority| authority.as_str());
        format!("{}://{}", address.scheme(), host.unwrap_or_default())
    };
    if site(from) != site(to) || to.has_query() {
        return None;
    }
    let [from, to] =
        [from, to].map(|address| percent_decode_str(address.path().as_str()).decode_utf8_lossy());
    let folders = || {
        from.rsplit_once('/')
            .into_iter()
            .flat_map(|(folder, _)| folder.split('/'))
    };
    let shared = folders()
        .zip(to.split('/'))
        .take_while(|(a, b)| a == b)
        .count();
    let steps = folders()
        .skip(shared)
        .map(|_| "..")
        .chain(to.split('/').skip(shared));
    Some(steps.collect::<Vec<_>>().join("/"))
}
