use std::fs;
use std::os::unix::fs::symlink;

use clivet_reports::certificate::*;
use clivet_reports::{CaseReport, CaseStatus, Report};

use crate::sample::*;

fn certified(report: &Report, allow_partial: bool) -> Result<Certificate, String> {
    Certificate::new(report, Vec::new(), TargetClaim::default(), allow_partial)
        .map_err(|e| e.to_string())
}

#[test]
fn only_a_whole_and_sound_run_is_certified() {
    let good = || report([passing("a", &["A"])]);
    let beside = |case| report([passing("a", &["A"]), case]);
    let excused = changed(beside(failing("b", &["B"])), |r| {
        r.known.push(known("b", None, 1))
    });
    for (report, refusal) in [
        (beside(failing("b", &["B"])), "failed"),
        (changed(good(), |r| r.scope.filtered = true), "only a part"),
        (shard(&good(), 1, 2), "only a part"),
        (
            changed(good(), |r| r.scope.interrupted = true),
            "not every case",
        ),
        (
            beside(unjudged("b", &[], CaseStatus::Inconclusive)),
            "not every case",
        ),
        (
            beside(CaseReport {
                status: CaseStatus::Flaky,
                ..passing("b", &["A"])
            }),
            "flaky",
        ),
        (excused, "known to fail: b"),
    ] {
        assert!(
            certified(&report, true).unwrap_err().contains(refusal),
            "{report:?}"
        );
    }
    let partial = beside(unjudged("b", &["B"], CaseStatus::Skip));
    assert!(
        certified(&partial, false)
            .unwrap_err()
            .contains("untested: B")
    );
    assert_eq!(certified(&partial, true).unwrap().claim().untested, ["B"]);
}

#[test]
fn no_byte_of_a_certificate_can_change() {
    let folder = tempfile::tempdir().unwrap();
    let [secret, public] = generate_keys(&folder.path().join("vendor")).unwrap();
    let (secret, public) = (
        SigningKey::load(&secret).unwrap(),
        PublicKey::load(&public).unwrap(),
    );
    let certificate = certified(&report([passing("a", &["A"])]), false).unwrap();
    let path = folder.path().join("acme.json");
    Signed::new(&certificate, &secret)
        .unwrap()
        .save(&path)
        .unwrap();
    let verified = || Signed::load(&path).unwrap().verify(&public, &[], false);
    assert_eq!(verified().unwrap(), certificate);
    let original = fs::read(&path).unwrap();
    for at in (0..original.len()).step_by(23) {
        let mut bytes = original.clone();
        bytes[at] ^= 1;
        fs::write(&path, bytes).unwrap();
        assert!(matches!(verified(), Err(Rejection::Changed)));
    }
}

#[test]
fn a_folder_is_digested_by_its_names_and_contents_wherever_it_is() {
    let digest = |files: &[(&str, &str)]| {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("lib")).unwrap();
        symlink("..", folder.path().join("lib/loop")).unwrap();
        for (name, text) in files {
            fs::write(folder.path().join(name), text).unwrap();
        }
        Artifact::of(folder.path()).unwrap()
    };
    let original = digest(&[("a", "1"), ("lib/b", "2")]);
    assert!(original.is_same(&digest(&[("lib/b", "2"), ("a", "1")])));
    assert!(!original.is_same(&digest(&[("a", "1"), ("lib/b", "3")])));
    assert!(!original.is_same(&digest(&[("a", "1"), ("lib/c", "2")])));
    assert!(!original.is_same(&digest(&[("a", "1"), ("lib/b", "2"), (".c", "")])));
}

#[test]
fn a_badge_is_well_formed_whatever_the_suite_is_called() {
    let report = changed(report([passing("a", &["A"])]), |r| {
        r.suite.name = HOSTILE.into()
    });
    let badge = certified(&report, false).unwrap().badge();
    let image = roxmltree::Document::parse(&badge).unwrap();
    assert!(image.descendants().all(|node| !node.has_tag_name("script")));
    assert!(
        image
            .descendants()
            .any(|node| node.text() == Some("pass, self-attested"))
    );
}
