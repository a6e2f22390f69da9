//! Reduces a failing script to the fewest and mildest faults that still fail in the same way.

use std::collections::HashMap;

use proptest::strategy::ValueTree;

use super::mishaps::Mishap;

/// `fails` is asked once about each script, in an order that depends only on its answers.
pub fn shrink(
    mut tree: impl ValueTree<Value = Vec<Mishap>>,
    mut fails: impl FnMut(&[Mishap]) -> bool,
) -> Vec<Mishap> {
    let mut least = tree.current();
    let mut answers = HashMap::from([(least.clone(), true)]);
    let mut fails = |script: &Vec<Mishap>| {
        *answers
            .entry(script.clone())
            .or_insert_with(|| fails(script))
    };
    let mut goes_on = tree.simplify();
    while goes_on {
        let script = tree.current();
        goes_on = if fails(&script) {
            least = script;
            tree.simplify()
        } else {
            tree.complicate() || tree.simplify()
        };
    }
    // proptest tries each removal once, but dropping one fault can make an earlier one needless.
    while let Some(shorter) = (0..least.len())
        .filter(|_| least.len() > 1)
        .map(|index| [&least[..index], &least[index + 1..]].concat())
        .find(&mut fails)
    {
        least = shorter;
    }
    least
}
