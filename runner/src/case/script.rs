//! Lays a case's own script over those that all cases share.

use clivet_simulator::Script;

/// The keys of `own` replace those of `shared`, and its routes, faults and emits come first.
pub fn layered(mut shared: Script, own: Script) -> Script {
    let own = with_lists_of(&shared, own);
    if own.replay.is_some()
        || own.recording.is_some()
        || own.upstream.is_some()
        || own.passthrough.is_some()
    {
        (
            shared.replay,
            shared.recording,
            shared.upstream,
            shared.passthrough,
        ) = (None, None, None, None);
    }
    shared.merge(own);
    shared
}

/// A list that `change` gives replaces the one before it, so the shared entries are added to it again.
pub fn with_lists_of(shared: &Script, mut change: Script) -> Script {
    fn extend<T: Clone>(own: &mut Vec<T>, shared: &[T], is_cleared: bool) {
        if is_cleared || !own.is_empty() {
            own.extend_from_slice(shared);
        }
    }
    let is_cleared = |list| change.cleared.contains(&list);
    extend(&mut change.route, &shared.route, is_cleared("route"));
    extend(&mut change.fault, &shared.fault, is_cleared("fault"));
    extend(&mut change.emit, &shared.emit, is_cleared("emit"));
    change
}
