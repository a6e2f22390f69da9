//! What a certificate says, and which runs earn one.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::artifact::Artifact;
use super::error::Rejection;
use crate::summary::{case_list, clause_list};
use crate::{
    CaseReport, CaseStatus, ClauseStatus, FORMAT, Level, Report, StepEvidence, SuiteInfo, Verdict,
    visible,
};

const STATEMENT: &str = "https://in-toto.io/Statement/v1";
const TEST_RESULT: &str = "https://in-toto.io/attestation/test-result/v0.1";
const NATURE: &str = "A self-attestation: the holder of the signing key says that they ran this suite \
                      on these artifacts, with this result. Nobody else has checked that.";

/// An in-toto statement with the `test-result` predicate, whose tests are the clauses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Certificate {
    #[serde(rename = "_type")]
    kind: String,
    subject: Vec<Artifact>,
    predicate_type: String,
    predicate: TestResult,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct TestResult {
    result: Outcome,
    configuration: Vec<Artifact>,
    passed_tests: Vec<String>,
    warned_tests: Vec<String>,
    failed_tests: Vec<String>,
    clivet: Claim,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Outcome {
    Passed,
    Warned,
    Failed,
}

/// What the predicate has no field for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub format: u32,
    pub nature: String,
    pub verdict: Verdict,
    /// The observable MUST clauses that were not tested in full.
    pub untested: Vec<String>,
    /// The version of clivet that judged.
    pub version: String,
    pub started: String,
    pub strict: bool,
    pub suite: SuiteInfo,
    pub target: TargetClaim,
    clauses: Vec<Clause>,
}

/// As much of the target as may be published.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TargetClaim {
    /// With no secret and no absolute path.
    pub command: Vec<String>,
    /// Equal for runs that were started and bound alike.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// Early certificates hold the whole target in place of its digest.
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl TargetClaim {
    pub fn new(command: Vec<String>, digest: String) -> Self {
        Self {
            command,
            digest: Some(digest),
            rest: Map::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Clause {
    id: String,
    level: Level,
    status: ClauseStatus,
}

/// Why a run earns no certificate.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(
        "the program never worked: each run failed and printed nothing on stdout. The first ended with {ending}, and its stderr was {stderr}"
    )]
    NeverSucceeded { ending: String, stderr: String },
    #[error("the run failed")]
    Failed,
    #[error("only a part of the suite was selected")]
    Filtered,
    #[error("not every case could be judged")]
    Undecided,
    #[error("these cases are flaky or known to fail: {}", visible(.0))]
    Excused(String),
    #[error("these MUST clauses are untested: {}; bind what they need, or pass --allow-partial", visible(.0))]
    Partial(String),
}

impl Certificate {
    /// Certifies a concluded run of a whole suite.
    pub fn new(
        report: &Report,
        artifacts: Vec<Artifact>,
        target: TargetClaim,
        allow_partial: bool,
    ) -> Result<Self, Refusal> {
        deserves(report, allow_partial)?;
        let with_status = |status| {
            let clauses = report
                .clauses
                .iter()
                .filter(|clause| clause.status == status);
            clauses.map(|clause| clause.id.clone()).collect::<Vec<_>>()
        };
        let clauses = report.clauses.iter();
        let clauses = clauses.map(|c| Clause {
            id: c.id.clone(),
            level: c.level,
            status: c.status,
        });
        let claim = Claim {
            format: FORMAT,
            nature: NATURE.to_owned(),
            verdict: report.verdict,
            untested: report
                .untested_musts()
                .iter()
                .map(|clause| clause.id.clone())
                .collect(),
            version: report.clivet.clone(),
            started: report.started.clone(),
            strict: report.strict,
            suite: report.suite.clone(),
            target,
            clauses: clauses.collect(),
        };
        let warned_tests = with_status(ClauseStatus::Warn);
        // A policy engine reads only `result`, so a partial run must not look like a full pass there.
        let clean = report.verdict == Verdict::Pass && warned_tests.is_empty();
        let predicate = TestResult {
            result: if clean {
                Outcome::Passed
            } else {
                Outcome::Warned
            },
            configuration: vec![Artifact::new(
                &report.suite.name,
                "sha256",
                report.suite.digest.clone(),
            )],
            passed_tests: with_status(ClauseStatus::Pass),
            warned_tests,
            failed_tests: Vec::new(),
            clivet: claim,
        };
        Ok(Self {
            kind: STATEMENT.to_owned(),
            subject: artifacts,
            predicate_type: TEST_RESULT.to_owned(),
            predicate,
        })
    }

    pub fn claim(&self) -> &Claim {
        &self.predicate.clivet
    }

    pub fn artifacts(&self) -> &[Artifact] {
        &self.subject
    }

    pub(super) fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }

    pub(super) fn parse(json: &[u8]) -> Result<Self, Rejection> {
        let unknown = Rejection::NotACertificate;
        let parsed: Self =
            serde_json::from_slice(json).map_err(|cause| unknown(cause.to_string()))?;
        match (
            &*parsed.kind,
            &*parsed.predicate_type,
            parsed.claim().format,
        ) {
            (STATEMENT, TEST_RESULT, FORMAT) => Ok(parsed),
            (_, predicate, format) => Err(unknown(format!("it is {predicate}, format {format}"))),
        }
    }

    pub(super) fn accept(&self, allow_partial: bool) -> Result<(), Rejection> {
        match self.claim().verdict {
            Verdict::Fail => Err(Rejection::Failed),
            Verdict::Partial if !allow_partial => {
                Err(Rejection::Partial(self.claim().untested.join(", ")))
            }
            _ => Ok(()),
        }
    }
}

/// A contract lets a program fail, so one that dies on start-up can keep every clause.
///
/// A run accepts a program whose failures its cases ask for. A certificate also wants one success, or some output.
fn refuse_if_never_succeeded(report: &Report) -> Result<(), Refusal> {
    let is_the_program = |run: &&StepEvidence| {
        let mut words = report.program.command.iter().zip(&run.argv).take(2);
        words.all(|(word, ran)| word == ran || word.contains('{'))
    };
    let mut runs = report
        .cases
        .iter()
        .flat_map(|case| &case.steps)
        .filter(is_the_program);
    let is_dead = |run: &StepEvidence| run.ending != "exit 0" && run.stdout.bytes == 0;
    match runs.next() {
        Some(first) if is_dead(first) && runs.all(is_dead) => Err(Refusal::NeverSucceeded {
            ending: first.ending.clone(),
            stderr: match first.stderr.head.trim_end() {
                "" => "empty".to_owned(),
                text => format!("this:\n{text}"),
            },
        }),
        _ => Ok(()),
    }
}

fn deserves(report: &Report, allow_partial: bool) -> Result<(), Refusal> {
    refuse_if_never_succeeded(report)?;
    if report.verdict == Verdict::Fail {
        return Err(Refusal::Failed);
    }
    if report.scope.filtered || report.is_one_of_several_shards() {
        return Err(Refusal::Filtered);
    }
    if report.exit_code() != 0 {
        return Err(Refusal::Undecided);
    }
    let excused = |case: &&CaseReport| {
        case.status == CaseStatus::Flaky || case.findings.iter().any(|f| f.known.is_some())
    };
    let excused: Vec<_> = report.cases.iter().filter(excused).collect();
    if !excused.is_empty() {
        return Err(Refusal::Excused(case_list(&excused)));
    }
    if report.verdict == Verdict::Partial && !allow_partial {
        return Err(Refusal::Partial(clause_list(&report.untested_musts())));
    }
    Ok(())
}
