//! The scripts of the GitHub action, with the variables that a runner gives them.

use crate::acme::*;
use crate::support::{CLIVET, Folder, Outcome, repository};

fn step(folder: &Folder, script: &str, variables: &[(&str, &str)]) -> Outcome {
    let mut command = folder.command("bash");
    command.arg(repository().join(".github/action").join(script));
    for name in ["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_PATH"] {
        command.env(name, folder.write(name, "").path(name));
    }
    Outcome::of(command.envs(variables.iter().copied()))
}

#[test]
fn the_action_passes_on_the_verdict_with_a_summary_and_reports() {
    let folder = project(BROKEN);
    let judge = |args| {
        let inputs = [
            ("CLIVET_ARGS", args),
            ("CLIVET_REPORTS", "my out/r"),
            ("CLIVET_SUMMARY", "true"),
        ];
        let exit = step(&folder, "judge.sh", &inputs).exit;
        (exit, folder.read("GITHUB_OUTPUT"))
    };
    assert_eq!(
        judge("run --case 'echo/*'\n-- sh acme.sh"),
        (1, "exit-code=1\nverdict=fail\n".into())
    );
    assert!(folder.read("GITHUB_STEP_SUMMARY").contains("A-2"));
    assert!(
        ["json", "xml", "html"]
            .iter()
            .all(|ending| folder.path(&format!("my out/r.{ending}")).exists())
    );
    assert_eq!(
        judge("check -- echo {}"),
        (0, "exit-code=0\nverdict=pass\n".into())
    );
    assert_eq!(judge("run --case none"), (2, "exit-code=2\n".into()));
}

#[test]
#[ignore = "needs curl"]
fn the_action_installs_what_a_release_packages_unless_it_is_damaged() {
    let folder = Folder::new();
    let release = "acme/clivet/releases/download/v1.0.0";
    // A wrapper, as compressing the debug binary takes seconds.
    folder
        .write("small", format!("#!/bin/sh\nexec '{CLIVET}' \"$@\""))
        .shell("chmod +x small")
        .exits(0);
    let mut build = folder.command("python3");
    build.arg(repository().join("packaging/build"));
    Outcome::of(build.args([release, "--binary", "small"])).exits(0);
    let install = |temporary: &str| {
        let variables = [
            (
                "GITHUB_SERVER_URL",
                &*format!("file://{}", folder.path(".").display()),
            ),
            (
                "RUNNER_TEMP",
                &*folder.path(temporary).display().to_string(),
            ),
            ("CLIVET_REPOSITORY", "acme/clivet"),
            ("CLIVET_REF", "v1.0.0"),
        ];
        step(&folder, "install.sh", &variables)
    };
    install("first").exits(0);
    let installed =
        r#"cd "$(cat GITHUB_PATH)" && ./clivet --version && ls ../share/man/man1/clivet-run.1"#;
    folder.shell(installed).exits(0);
    folder
        .shell(&format!("echo >> $(ls {release}/*.gz)"))
        .exits(0);
    install("second").exits(1);
}
