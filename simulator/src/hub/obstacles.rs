//! Reasons why what clients did cannot be judged.

/// More would only repeat the first ones.
const MOST: usize = 20;

/// Something that went well, and that settles a doubt.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Success {
    Request,
    RequestOverTls,
    RealServerReached,
}

#[derive(Default)]
pub(crate) struct Obstacles {
    reasons: Vec<(String, Option<Success>)>,
    successes: Vec<Success>,
}

impl Obstacles {
    /// With `unless`, the reason holds only if that success never comes, before or after.
    pub(super) fn add(&mut self, reason: &str, unless: Option<Success>) {
        let alike = || self.reasons.iter().filter(|(_, its)| *its == unless);
        if alike().count() < MOST && alike().all(|(known, _)| known != reason) {
            self.reasons.push((reason.into(), unless));
        }
    }

    pub fn note(&mut self, success: Success) {
        if !self.successes.contains(&success) {
            self.successes.push(success);
        }
    }

    pub(super) fn standing(&self) -> impl Iterator<Item = String> {
        let stands =
            |unless: &Option<Success>| unless.is_none_or(|it| !self.successes.contains(&it));
        let standing = self
            .reasons
            .iter()
            .filter(move |(_, unless)| stands(unless));
        standing.map(|(reason, _)| reason.clone())
    }
}
