//! The named check `catalog`, which reads a program's list of its own commands.

mod read;

use clivet_suites::assertion::Stream;
use clivet_suites::checks::catalog::Catalog;
use serde::Deserialize;

pub use self::read::words;
use self::read::{Naming, Paths};
use crate::case::{self, Driver, Inspection, Scope, Stop};
use crate::judge::framing::Framed;
use crate::observation::Observation;

impl Driver for Catalog {
    fn inspect(
        &self,
        scope: &Scope,
        _: &Observation,
        framed: &Framed,
    ) -> Result<Option<Inspection>, Stop> {
        let naming = Naming::deserialize(scope.value(&self.path.as_str().into())?);
        let fields = self
            .fields
            .iter()
            .map(|(name, path)| Ok((name.clone(), scope.path(path)?)));
        let find = self
            .find
            .iter()
            .map(|(name, line)| Ok((name.clone(), case::words(scope, line)?)));
        let paths = Paths {
            entries: scope.path(&self.entries)?,
            naming: naming.map_err(|_| {
                Stop::Inconclusive("a catalog's `path` is a JSONPath or `keys-except`".into())
            })?,
            fields: fields.collect::<Result<_, Stop>>()?,
            find: find.collect::<Result<_, Stop>>()?,
        };
        let catalog = framed
            .value(Stream::Stdout)
            .and_then(|document| read::read(&paths, &document));
        Ok(Some(Inspection::Member(("catalog", catalog))))
    }
}
