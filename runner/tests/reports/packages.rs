//! What `packaging/build` writes, installed as a user would, with no network.

use crate::support::{CLIVET, Folder, Outcome, repository};

/// Starts a run that waits, and sends the launcher's own process a signal.
const INTERRUPT: &str = r#"
$clivet check --json -- sh -c "echo >'$PWD/started'; exec sleep 60" >report.json &
until [ -e started ]; do sleep 0.05; done
kill -TERM $!; wait $!"#;

#[test]
#[ignore = "needs pip and npm, and compresses the binary three times"]
fn the_wheel_and_the_npm_packages_each_give_a_working_clivet() {
    let folder = Folder::new();
    let mut build = folder.command("python3");
    build.arg(repository().join("packaging/build"));
    Outcome::of(build.args(["dist", "--binary", CLIVET])).exits(0);
    let npm = "npm install --offline --ignore-scripts --no-audit --cache cache";
    for (install, clivet) in [
        (
            "python3 -m venv py && py/bin/pip install --no-index dist/*.whl".to_owned(),
            "py/bin/clivet",
        ),
        (
            format!("{npm} --prefix 'my app' ./dist/*.tgz && ln -s 'my app' app"),
            "app/node_modules/.bin/clivet",
        ),
        (
            format!("{npm} --global --prefix global ./dist/*.tgz"),
            "global/bin/clivet",
        ),
    ] {
        folder.shell(&install).exits(0);
        let (empty, clivet) = (Folder::new(), folder.path(clivet));
        let run = |line: &str| {
            let start = format!("clivet={}; PATH=/usr/bin:/bin", clivet.display());
            empty.shell(&format!("{start}; {line}"))
        };
        run("$clivet demo").exits(0);
        run("$clivet check --report json=/dev/fd/3 -- echo text 3>out.json").exits(1);
        assert!(empty.read("out.json").contains(r#""verdict":"fail""#));
        run(INTERRUPT).exits(128 + 15);
        assert!(empty.read("report.json").contains(r#""interrupted":true"#));
    }
    let alone = format!("{npm} --prefix alone ./dist/clivet-[0-9]*.tgz");
    folder.shell(&alone).exits(0);
    let said = folder
        .shell("alone/node_modules/.bin/clivet")
        .exits(3)
        .stderr;
    assert!(said.contains("optional dependencies"), "{said}");
}
