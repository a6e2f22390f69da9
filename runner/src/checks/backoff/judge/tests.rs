//! The whole procedure, rounds included, on seeded synthetic clients.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;
use crate::checks::backoff::refusals::{Refusal, RetryAfter};
use crate::checks::backoff::rounds::{ROUNDS, needs_more, shows_jitter};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Jitter {
    Without,
    /// A wait is multiplied by a random number from this range.
    Times(f64, f64),
    Decorrelated,
}

const FULL: Jitter = Jitter::Times(0.0, 1.0);
const EQUAL: Jitter = Jitter::Times(0.5, 1.0);
const SLIGHT: Jitter = Jitter::Times(0.9, 1.1);

#[derive(Clone, Copy, Debug)]
struct Policy {
    shape: Shape,
    base: f64,
    factor: f64,
    /// As a multiple of the base.
    cap: f64,
    jitter: Jitter,
    retries: i32,
}

/// No retry comes later than this.
const DEADLINE_MS: f64 = 8000.0;
const PLAIN: Policy = Policy {
    shape: Shape::Exponential,
    base: 200.0,
    factor: 2.0,
    cap: f64::INFINITY,
    jitter: Jitter::Without,
    retries: 5,
};

impl Policy {
    /// The times of its requests, with the delays that a runtime adds on a busy machine.
    fn times(&self, random: &mut Rng) -> Vec<f64> {
        let (mut times, mut wait) = (vec![0.0], self.base);
        for retry in 0..self.retries {
            let planned = self.base
                * self.cap.min(match self.shape {
                    Shape::Exponential => self.factor.powi(retry),
                    Shape::Linear => f64::from(retry + 1),
                    Shape::Constant => 1.0,
                    _ => 0.0,
                });
            let mut between = |low: f64, high: f64| low + random.f64() * (high - low);
            wait = match self.jitter {
                Jitter::Without => planned,
                Jitter::Times(low, high) => planned * between(low, high),
                Jitter::Decorrelated => between(self.base, 3.0 * wait).min(self.cap * self.base),
            };
            let warm_up = if retry == 0 { between(10.0, 30.0) } else { 0.0 };
            let delay = 2.0 - 4.0 * between(1e-9, 1.0).ln();
            times.push(times[times.len() - 1] + wait + warm_up + delay);
        }
        times.retain(|&time| time < DEADLINE_MS);
        times
    }
}

fn trial_at(times: impl IntoIterator<Item = f64>) -> Trial {
    let refused = |arrived_ms| Refusal {
        arrived_ms,
        refused_ms: arrived_ms,
        ..Refusal::default()
    };
    Trial {
        refusals: times.into_iter().map(refused).collect(),
        ..Trial::default()
    }
}

/// Whether the client is exponential or only warned of as clearly growing, and the curve that it is given.
fn measure(mut client: impl FnMut() -> Vec<f64>) -> (Option<bool>, clivet_reports::Backoff) {
    let mut trials = Vec::new();
    for count in ROUNDS {
        trials.resize_with(count, || {
            let mut times = client();
            times.sort_by(f64::total_cmp);
            trial_at(times)
        });
        let gaps = gaps_of(&trials, 1).trials;
        if !(needs_more(&gaps) || (count == ROUNDS[0] && shows_jitter(&gaps))) {
            break;
        }
    }
    let wanted = Backoff {
        expect: Some(Expected::Exponential),
        accept_growth: true,
        ..Backoff::default()
    };
    let side_by_side = trials[0]
        .refusals
        .iter()
        .filter(|refusal| refusal.arrived_ms == 0.0);
    let verdict = check(&wanted, &trials, side_by_side.count());
    (
        verdict
            .judged
            .ok()
            .map(|breaches| breaches.iter().all(|breach| breach.advisory)),
        verdict.curve,
    )
}

fn policies(shape: Shape, factors: &[f64], caps: &[f64], jitters: &[Jitter]) -> Vec<Policy> {
    let mut all = Vec::new();
    for base in [50.0, 100.0, 250.0, 500.0, 1000.0] {
        for (&factor, retries) in factors
            .iter()
            .flat_map(|factor| [(factor, 5), (factor, 12)])
        {
            for &cap in caps {
                all.extend(jitters.iter().map(|&jitter| Policy {
                    shape,
                    base,
                    factor,
                    cap,
                    jitter,
                    retries,
                }));
            }
        }
    }
    all
}

/// The percentage of runs that got each shape, and that passed as growing.
fn rates(name: &str, policies: &[Policy], repeats: usize) -> BTreeMap<String, f64> {
    let (mut random, runs) = (Rng::with_seed(429), policies.len() * repeats);
    let mut rates = BTreeMap::<String, f64>::new();
    for policy in policies.iter().cycle().take(runs) {
        let (passed, curve) = measure(|| policy.times(&mut random));
        let growth = (passed == Some(true)).then(|| "growth".to_owned());
        for outcome in [curve.shape.to_string()].into_iter().chain(growth) {
            *rates.entry(outcome).or_default() += 100.0 / runs as f64;
        }
    }
    println!("{name}, {runs} runs: {rates:.2?}");
    rates
}

fn total(rates: &BTreeMap<String, f64>, outcomes: &[&str]) -> f64 {
    outcomes
        .iter()
        .filter_map(|outcome| rates.get(*outcome))
        .sum()
}

#[test]
fn exponential_curves_are_seldom_given_another_shape() {
    let jitters = [Jitter::Without, SLIGHT, EQUAL, FULL, Jitter::Decorrelated];
    let all = policies(
        Shape::Exponential,
        &[1.2, 1.5, 2.0, 3.0],
        &[f64::INFINITY, 8.0, 4.0],
        &jitters,
    );
    let rates = rates("exponential", &all, 15);
    assert!(total(&rates, &["none", "immediate", "constant", "linear"]) <= 0.1);
    assert!(rates["exponential"] > 55.0 && rates["growth"] > 95.0);
}

#[test]
fn linear_curves_are_seldom_called_exponential() {
    let all = policies(
        Shape::Linear,
        &[1.0],
        &[f64::INFINITY, 5.0],
        &[Jitter::Without, SLIGHT, EQUAL, FULL],
    );
    let rates = rates("linear", &all, 60);
    assert!(total(&rates, &["exponential", "constant"]) <= 0.1);
    assert!(rates["linear"] > 40.0);
}

#[test]
fn flat_curves_are_seldom_taken_to_grow() {
    let mut all = policies(
        Shape::Constant,
        &[1.0],
        &[1.0],
        &[Jitter::Without, SLIGHT, EQUAL, FULL],
    );
    all.extend(policies(
        Shape::Immediate,
        &[1.0],
        &[1.0],
        &[Jitter::Without],
    ));
    let rates = rates("constant and immediate", &all, 96);
    assert!(total(&rates, &["growth", "linear"]) <= 0.1);
    assert!(total(&rates, &["constant", "immediate"]) > 80.0);
}

#[test]
fn base_factor_and_cap_are_fitted() {
    let policy = Policy {
        base: 400.0,
        factor: 1.5,
        cap: 3.375,
        retries: 7,
        ..PLAIN
    };
    let mut random = Rng::with_seed(1);
    let (_, curve) = measure(|| policy.times(&mut random));
    let fitted = [curve.base_ms, curve.factor, curve.cap_ms].map(Option::unwrap);
    for (fitted, real) in fitted.into_iter().zip([400.0, 1.5, 1350.0]) {
        assert!((fitted / real - 1.0).abs() < 0.08, "{curve:?}");
    }
}

#[test]
fn several_connections_for_one_command_do_not_change_the_verdict() {
    type Habit = fn(&mut dyn FnMut() -> Vec<f64>) -> Vec<f64>;
    let habits: [(&str, Habit); 5] = [
        ("a probe first", |run| {
            [0.0]
                .into_iter()
                .chain(run().iter().map(|time| time + 30.0))
                .collect()
        }),
        ("a probe each time", |run| {
            run().iter().flat_map(|&time| [time, time + 5.0]).collect()
        }),
        ("two loops at once", |run| [run(), run()].concat()),
        ("four loops at once", |run| {
            [run(), run(), run(), run()].concat()
        }),
        ("one loop after another", |run| {
            let first = run();
            let end = first[first.len() - 1] + 5.0;
            first
                .into_iter()
                .chain(run().iter().map(|time| time + end))
                .collect()
        }),
    ];
    let mut random = Rng::with_seed(2);
    for (name, habit) in habits {
        for jitter in [Jitter::Without, SLIGHT, EQUAL, FULL] {
            for shape in [
                Shape::Exponential,
                Shape::Linear,
                Shape::Constant,
                Shape::Immediate,
            ] {
                let policy = Policy {
                    shape,
                    jitter,
                    ..PLAIN
                };
                let (passed, curve) = measure(|| habit(&mut || policy.times(&mut random)));
                // Heavy jitter can hide that growth is linear.
                let may_pass = shape == Shape::Linear && [EQUAL, FULL].contains(&jitter);
                let is_right = (passed == Some(true)) == (shape == Shape::Exponential);
                assert!(
                    is_right || may_pass,
                    "{name}, {policy:?}: {} {:?}",
                    curve.shape,
                    curve.gaps_ms
                );
            }
        }
    }
}

/// The verdict on a client that always waits just so.
fn judged(wanted: &Backoff, waits: &[f64]) -> Measurement {
    let times = waits.iter().scan(0.0, |time, wait| {
        *time += wait;
        Some(*time)
    });
    let trial = trial_at([0.0].into_iter().chain(times));
    check(wanted, &vec![trial; ROUNDS[0]], 1)
}

#[test]
fn a_floor_or_a_small_factor_does_not_hide_the_shape() {
    for (waits, shape, factor) in [
        (
            &[200.0, 260.0, 338.0, 439.0, 571.0][..],
            Shape::Exponential,
            Some(1.3),
        ),
        (
            &[500.0, 500.0, 500.0, 1000.0, 2000.0],
            Shape::Exponential,
            Some(2.0),
        ),
        (
            &[300.0, 300.0, 300.0, 400.0, 500.0, 600.0, 700.0, 800.0],
            Shape::Linear,
            None,
        ),
    ] {
        let curve = judged(&Backoff::default(), waits).curve;
        assert_eq!((curve.shape, curve.factor), (shape, factor));
    }
}

#[test]
fn a_storm_after_a_good_start_fails() {
    let wanted = Backoff {
        expect: Some(Expected::Exponential),
        ..Backoff::default()
    };
    let waits = [&[100.0, 200.0, 400.0, 800.0][..], &[1.0; 30]].concat();
    let storm = &judged(&wanted, &waits).judged.unwrap()[0];
    assert_eq!(storm.rule, Rule::RetryStorm);
    assert!(
        storm
            .seen
            .as_ref()
            .unwrap()
            .starts_with("from retry 5 on, gaps of 1, 1, 1"),
        "{storm:?}"
    );
}

#[test]
fn instant_retries_between_the_waits_keep_a_bound_from_passing() {
    let waits = [2.0, 500.0, 2.0, 1000.0, 2.0, 2000.0, 2.0];
    let at_most = |attempts| Backoff {
        max_attempts: std::num::NonZero::new(attempts),
        ..Backoff::default()
    };
    assert!(judged(&at_most(4), &waits).judged.is_err());
    assert!(judged(&at_most(8), &waits).judged.unwrap().is_empty());
}

#[test]
fn bursts_between_short_waits_are_a_storm() {
    let waits = [&[1.0; 6][..], &[150.0]].concat().repeat(6);
    assert_eq!(
        judged(&Backoff::default(), &waits).judged.unwrap()[0].rule,
        Rule::RetryStorm
    );
}

#[test]
fn growth_that_is_not_shown_to_be_exponential_only_warns() {
    let wanted = Backoff {
        expect: Some(Expected::Exponential),
        accept_growth: true,
        ..Backoff::default()
    };
    for waits in [
        &[500.0, 1000.0, 1500.0][..],
        &[300.0, 300.0, 300.0, 2000.0],
        &[320.0, 300.0, 900.0, 900.0, 900.0],
    ] {
        let verdict = judged(&wanted, waits);
        assert_eq!(verdict.curve.shape, Shape::Undetermined, "{waits:?}");
        assert!(
            matches!(&verdict.judged.unwrap()[..], [only] if only.advisory),
            "{waits:?}"
        );
    }
}

#[test]
fn a_restart_is_reported_and_a_last_short_wait_is_none() {
    let restarts = |waits: &[f64]| {
        judged(&Backoff::default(), waits)
            .notes
            .into_iter()
            .find(|note| note.contains("restarts"))
    };
    let inner = [100.0, 200.0, 400.0];
    let nested = [&inner[..], &[1000.0], &inner, &[2000.0], &inner].concat();
    assert!(
        restarts(&nested)
            .unwrap()
            .contains("at retry 5, and 2 times")
    );
    assert_eq!(restarts(&[100.0, 200.0, 400.0, 800.0, 150.0]), None);
}

#[test]
fn jitter_is_told_from_the_delays_of_a_busy_machine() {
    let passes = |jitter, most_delay: f64| {
        let mut random = Rng::with_seed(3);
        let trial = |_| {
            let (times, mut late) = (Policy { jitter, ..PLAIN }.times(&mut random), 0.0);
            trial_at(times.into_iter().map(|time| {
                late += most_delay * random.f64().powi(6);
                time + late
            }))
        };
        let trials: Vec<Trial> = (0..ROUNDS[1]).map(trial).collect();
        let wanted = Backoff {
            min_jitter: Some(10.0),
            ..Backoff::default()
        };
        check(&wanted, &trials, 1)
            .judged
            .map(|breaches| breaches.is_empty())
    };
    for most_delay in [0.0, 600.0] {
        assert_eq!(
            [FULL, EQUAL, Jitter::Without].map(|jitter| passes(jitter, most_delay)),
            [Ok(true), Ok(true), Ok(false)]
        );
    }
    assert_eq!(passes(SLIGHT, 0.0), Ok(false));
}

#[test]
fn retry_after_is_judged_as_it_was_sent() {
    let keeps = |sent: Option<(f64, bool)>, wait: f64| {
        let mut trial = trial_at([0.0, wait]);
        trial.refusals[0].retry_after =
            sent.map(|(wait_ms, is_date)| RetryAfter { wait_ms, is_date });
        let wanted = Backoff {
            retry_after: Some(std::time::Duration::from_millis(1500).into()),
            ..Backoff::default()
        };
        check(&wanted, &[trial], 1)
            .judged
            .ok()
            .map(|breaches| breaches.is_empty())
    };
    assert_eq!(keeps(Some((2000.0, false)), 1600.0), Some(false));
    assert_eq!(keeps(Some((1000.0, false)), 1000.0), Some(true));
    assert_eq!(keeps(Some((2900.0, true)), 2000.0), Some(true));
    assert_eq!(keeps(Some((2900.0, true)), 1500.0), Some(false));
    assert_eq!(keeps(None, 5000.0), None);
}
