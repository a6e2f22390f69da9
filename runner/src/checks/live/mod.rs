//! The named check `live`.

mod judge;

use clivet_suites::checks::live::Live;

use crate::case::{Driver, Inspection, Scope, Stop};
use crate::judge::framing::Framed;
use crate::observation::Observation;

impl Driver for Live {
    fn inspect(
        &self,
        scope: &Scope,
        observation: &Observation,
        _: &Framed,
    ) -> Result<Option<Inspection>, Stop> {
        let texts = self.texts.iter().map(|text| scope.text(text));
        let expanded = Self {
            texts: texts.collect::<Result<_, _>>()?,
            ..self.clone()
        };
        Ok(Some(Inspection::Judged(
            self.clause.clone(),
            judge::check(&expanded, observation),
        )))
    }
}
