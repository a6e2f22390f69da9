//! Tells the differences that a stimulus causes from those that come by themselves.

use clivet_suites::Rule;

use super::summary::{Fact, Subject, Summary};
use crate::judge::Breach;

/// The differences that every run so far has shown alike.
pub struct Differences(Vec<Difference>);

struct Difference {
    subject: Subject,
    /// Without the stimulus, and with it. At least one is there.
    sides: [Option<Fact>; 2],
}

fn digest(summary: &Summary, subject: Subject) -> Option<u64> {
    summary.facts.get(&subject).map(|fact| fact.digest)
}

impl Differences {
    pub fn between(plain: &Summary, stimulated: &Summary) -> Self {
        let differs = |subject| digest(plain, subject) != digest(stimulated, subject);
        let added = stimulated
            .facts
            .keys()
            .filter(|it| !plain.facts.contains_key(it));
        let changed = plain
            .facts
            .keys()
            .chain(added)
            .filter(|&&subject| match subject {
                // A value that has only moved, as in another sort order, has not changed.
                Subject::Value { column, .. } => {
                    differs(subject) && differs(Subject::Content { column })
                }
                _ => differs(subject),
            });
        let differences = changed.map(|&subject| Difference {
            subject,
            sides: [plain, stimulated].map(|side| side.facts.get(&subject).cloned()),
        });
        Self(differences.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Drops each difference that one more run of either kind does not repeat.
    pub fn keep_repeated(&mut self, again: &Summary, is_stimulated: bool) {
        self.0.retain(|Difference { subject, sides }| {
            let before = sides[usize::from(is_stimulated)].as_ref();
            before.map(|fact| fact.digest) == digest(again, *subject)
        });
    }

    /// The clearest difference among the numbers, and the clearest among the other values.
    pub fn breaches(&self, texts_only_warn: bool) -> Vec<Breach> {
        let clearest = |of_numbers: bool| {
            let alike = self.0.iter().filter(|it| it.fact().is_number == of_numbers);
            let breach = alike.min_by_key(|it| it.obscurity())?.breach();
            Some(if texts_only_warn && !of_numbers {
                breach.warning()
            } else {
                breach
            })
        };
        [true, false].into_iter().filter_map(clearest).collect()
    }
}

impl Difference {
    fn fact(&self) -> &Fact {
        let mut facts = self.sides.iter().flatten();
        facts.next().expect("a difference has a fact on one side")
    }

    fn obscurity(&self) -> (u8, usize) {
        let kind = match self.subject {
            Subject::Count { .. } if self.sides.iter().all(Option::is_some) => 0,
            Subject::Value { .. } => 1,
            Subject::Count { .. } => 2,
            Subject::Content { .. } => 3,
        };
        (kind, self.fact().position)
    }

    fn breach(&self) -> Breach {
        let path = &self.fact().path;
        let versus = |message: String, show: fn(&Fact) -> String| {
            let sides = self.sides.each_ref();
            let [plain, seen] = sides.map(|side| side.as_ref().map_or("none".into(), show));
            Breach::new(Rule::ChangedValue, message).versus(plain, seen)
        };
        match self.subject {
            Subject::Value { .. } => versus(format!("{path} is not as in a plain run"), |it| {
                it.shown.clone()
            }),
            Subject::Count { .. } => versus(
                format!("{path} has another count of values than in a plain run"),
                |it| it.digest.to_string(),
            ),
            Subject::Content { .. } => Breach::new(
                Rule::ChangedValue,
                format!("some of {path} are not as in a plain run"),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;

    /// What is left after runs that are plain and stimulated in turn.
    fn found(runs: &[&str]) -> Vec<String> {
        let runs: Vec<Summary> = runs.iter().map(|run| Summary::of(run.as_bytes())).collect();
        let mut differences = Differences::between(&runs[0], &runs[1]);
        for (index, again) in runs.iter().enumerate().skip(2) {
            differences.keep_repeated(again, index % 2 == 1);
        }
        let breaches = differences.breaches(false).into_iter();
        breaches.map(|breach| breach.message).collect()
    }

    #[test]
    fn spelling_and_order_are_no_difference() {
        for runs in [
            [r#"{"a": 1.50, "b": "é"}"#, r#"{"b":"\u00e9","a":15e-1}"#],
            ["[0, 100, 2]", "[2, 1E+2, -0.0]"],
        ] {
            assert_eq!(found(&runs), [""; 0]);
        }
    }

    #[test]
    fn a_rounded_id_is_found_beside_values_that_vary() {
        let run = |at, id| format!("{{}}\n{{\"at\": {at}, \"row\": [{at}, {id}]}}\n");
        let (exact, rounded) = ("123456789012345678901", "123456789012345680000");
        let runs = [
            run(1, exact),
            run(2, rounded),
            run(3, exact),
            run(4, rounded),
        ];
        assert_eq!(
            found(&runs.each_ref().map(String::as_str)),
            ["`$.row[1]` of record 2 is not as in a plain run"]
        );
    }

    #[test]
    fn a_split_number_is_found_though_it_varies() {
        assert_eq!(
            found(&["[4.97]", "[4,98]", "[5.01]", "[6,22]"]),
            ["`$[*]` has another count of values than in a plain run"]
        );
    }

    #[test]
    fn a_change_far_into_the_output_is_found() {
        let keyed = |last| {
            let members: String = (0..6000).map(|n| format!("\"{n}\": 1,")).collect();
            format!("{{{members} \"last\": {last}}}")
        };
        assert_eq!(
            found(&[&keyed(1), &keyed(2)]),
            ["some of `$..*` are not as in a plain run"]
        );
    }

    fn json() -> impl Strategy<Value = Value> {
        let scalar = prop_oneof![
            any::<i64>().prop_map(Value::from),
            ".{0,6}".prop_map(Value::from)
        ];
        scalar.prop_recursive(4, 30, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((".{0,3}", inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn layout_hides_no_value_and_changes_none(value in json()) {
            let [plain, same, other] = [format!("[{value},1]"), format!("[{value:#}, 1]"), format!("[{value:#}, 1.5]")];
            prop_assert!(found(&[&plain, &same]).is_empty());
            prop_assert_eq!(found(&[&plain, &other]), ["`$[1]` is not as in a plain run"]);
        }
    }
}
