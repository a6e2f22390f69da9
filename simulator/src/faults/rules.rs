//! Decides which fault, if any, meets an event.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use wildmatch::WildMatch;

use super::{
    fault::{Fault, On},
    pattern::RequestPattern,
};
use crate::message::Request;

/// An event, as far as rules can tell it from another of its kind.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    Connection,
    Request(&'a Request),
    Method(&'a str),
}

/// A rule that applies, with this time's delay.
pub(crate) struct Hit {
    /// The rule's place in the script, from 1. It is 0 for a fault from the director.
    pub number: usize,
    pub fault: Arc<Fault>,
    pub delay: Duration,
}

impl Hit {
    fn new(number: usize, fault: Arc<Fault>, random: &mut fastrand::Rng) -> Self {
        let jitter = fault.jitter.map(|most| most.get().mul_f64(random.f64()));
        Self {
            number,
            delay: fault.delay.unwrap_or_default().get() + jitter.unwrap_or_default(),
            fault,
        }
    }

    /// A fault that comes from no rule of the script.
    pub fn directed(fault: Fault) -> Self {
        Self::new(0, fault.into(), &mut fastrand::Rng::new())
    }
}

struct Rule {
    fault: Arc<Fault>,
    request: RequestPattern,
    method: WildMatch,
    except: Vec<WildMatch>,
    /// How many matching events have reached this rule.
    seen: u64,
    fired: u64,
    first_fired: Option<Instant>,
}

impl Rule {
    fn new(fault: &Fault) -> Self {
        Self {
            fault: Arc::new(fault.clone()),
            request: fault.pattern(),
            method: WildMatch::new_case_insensitive(fault.method.as_deref().unwrap_or("*")),
            except: fault
                .except
                .iter()
                .flatten()
                .map(|glob| WildMatch::new_case_insensitive(glob))
                .collect(),
            seen: 0,
            fired: 0,
            first_fired: None,
        }
    }

    fn watches(&self, on: On, subject: Subject) -> bool {
        self.fault.on == on
            && match subject {
                Subject::Connection => true,
                Subject::Request(request) => self.request.matches(request),
                Subject::Method(name) => {
                    self.method.matches(name) && !self.except.iter().any(|glob| glob.matches(name))
                }
            }
    }

    /// Counts a matching event, and says whether the rule fires on it.
    fn count(&mut self, now: Instant) -> bool {
        let Fault {
            after,
            every,
            times,
            during,
            ..
        } = *self.fault;
        self.seen += 1;
        let past = self.seen.saturating_sub(after.unwrap_or(0));
        let expired = self
            .first_fired
            .zip(during)
            .is_some_and(|(first, during)| now >= first + during.get());
        let fires = past > 0
            && past.is_multiple_of(every.unwrap_or(1))
            && times.is_none_or(|times| self.fired < times)
            && !expired;
        if fires {
            self.fired += 1;
            self.first_fired.get_or_insert(now);
        }
        fires
    }
}

/// The faults of a script. Each rule counts only the events that no earlier rule took.
#[derive(Default)]
pub(crate) struct Rules {
    rules: Vec<Rule>,
    jitter: fastrand::Rng,
}

impl Rules {
    pub fn new(faults: &[Fault], seed: u64) -> Self {
        Self {
            rules: faults.iter().map(Rule::new).collect(),
            jitter: fastrand::Rng::with_seed(seed),
        }
    }

    pub fn decide(&mut self, on: On, subject: Subject, now: Instant) -> Option<Hit> {
        let index = self
            .rules
            .iter_mut()
            .position(|rule| rule.watches(on, subject) && rule.count(now))?;
        let fault = Arc::clone(&self.rules[index].fault);
        Some(Hit::new(index + 1, fault, &mut self.jitter))
    }

    pub fn unfired(&self) -> impl Iterator<Item = String> {
        let idle =
            |(_, rule): &(usize, &Rule)| rule.fired == 0 && rule.fault.optional != Some(true);
        let rules = self.rules.iter().enumerate().filter(idle);
        rules.map(|(index, rule)| format!("fault {} ({}) never fired", index + 1, rule.fault))
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, option, prelude::*};

    use super::*;

    const TICK: Duration = Duration::from_millis(10);

    fn any_fault() -> impl Strategy<Value = Fault> {
        let counts = (
            option::of(1..4u64),
            option::of(0..4u64),
            option::of(1..4u64),
            option::of(1..9u32),
        );
        (counts, "a|b|\\*").prop_map(|((times, after, every, ticks), method)| {
            let during = ticks.map(|ticks| (TICK * ticks).into());
            Fault {
                times,
                after,
                every,
                during,
                ..Fault::call(method).delay(TICK).jitter(TICK)
            }
        })
    }

    proptest! {
        #![proptest_config(crate::properties())]

        /// The model deals whole lists: each rule picks from the events that earlier rules left.
        #[test]
        fn each_rule_takes_its_share_of_what_is_left(faults in vec(any_fault(), 0..4), calls in vec("a|b", 0..30), seed: u64) {
            let mut expected = vec![None; calls.len()];
            for (fault, number) in faults.iter().zip(1..) {
                let watched = |event: &usize| expected[*event].is_none() && [Some("*"), Some(&*calls[*event])].contains(&fault.method.as_deref());
                let (after, every) = (fault.after.unwrap_or(0) as usize, fault.every.unwrap_or(1) as usize);
                let picked = (0..calls.len()).filter(watched).skip(after + every - 1).step_by(every);
                let picked: Vec<_> = picked.take(fault.times.unwrap_or(99) as usize).collect();
                let in_time = |event: &&usize| fault.during.is_none_or(|during| TICK * ((**event - picked[0]) as u32) < during.get());
                picked.iter().filter(in_time).for_each(|event| expected[*event] = Some(number));
            }
            let start = Instant::now();
            let play = |rules: &mut Rules| -> Vec<_> {
                let hits = calls.iter().zip(0..).map(|(call, tick)| rules.decide(On::Call, Subject::Method(call), start + TICK * tick));
                hits.map(|hit| hit.map(|hit| (hit.number, hit.delay))).collect()
            };
            let mut rules = Rules::new(&faults, seed);
            prop_assert!(rules.decide(On::Notification, Subject::Method("a"), start).is_none());
            let hits = play(&mut rules);
            prop_assert!(hits.iter().map(|hit| hit.map(|(number, _)| number)).eq(expected.iter().copied()));
            prop_assert!(hits.iter().flatten().all(|(_, delay)| (TICK..=2 * TICK).contains(delay)));
            prop_assert_eq!(hits, play(&mut Rules::new(&faults, seed)));
            prop_assert_eq!(rules.unfired().count(), (1..=faults.len()).filter(|number| !expected.contains(&Some(*number))).count());
        }
    }
}
