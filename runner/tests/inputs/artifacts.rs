use serde_json::{Value, json};

use crate::acme::*;
use crate::support::{Folder, Outcome};

fn vendor(target: &str) -> Folder {
    let folder = project(CONFORMING);
    folder
        .write("dist/main.sh", CONFORMING)
        .write("lib/deep/say.sh", CONFORMING)
        .write("loader.sh", ". \"$LIB/deep/say.sh\"")
        .write("clivet.toml", format!("suite = 'acme'\n{target}\n{BIND}"));
    folder.shell("clivet keygen --out k").exits(0);
    folder
}

fn certify(folder: &Folder, flags: &str) -> Outcome {
    folder.shell(&format!("clivet certify --key k.key --out c.json {flags}"))
}

fn certificate(folder: &Folder) -> Value {
    serde_json::from_str(&folder.read("c.json")).unwrap()
}

#[test]
fn the_file_that_the_command_starts_must_be_an_artifact() {
    let folder = vendor("");
    for flags in [
        "--artifact dist -- sh acme.sh dist/main.sh",
        "--artifact dist --workdir . -- sh -c 'sh acme.sh \"$@\"' sh",
        "--artifact lib --env LIB=$PWD/lib -- env sh loader.sh",
    ] {
        let said = certify(&folder, flags).exits(2).stderr;
        assert!(
            said.contains(".sh, which is not among the artifacts"),
            "{said}"
        );
    }
    folder.shell("ln -s dist/main.sh link.sh").exits(0);
    certify(&folder, "--artifact dist -- /bin/sh link.sh").exits(0);
    certify(&folder, "--artifact dist/main.sh -- sh acme.sh").exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn an_artifact_that_the_command_does_not_name_must_be_opened() {
    let folder = vendor("");
    let loading = "--env LIB=$PWD/lib --artifact loader.sh --artifact lib";
    for (flags, unused) in [
        (format!("{loading} --artifact dist -- sh loader.sh"), "dist"),
        (
            format!(
                "--artifact lib -- sh -c '{}' sh",
                CONFORMING.replace('\'', "'\\''")
            ),
            "lib",
        ),
    ] {
        let said = certify(&folder, &flags).exits(1).stderr;
        assert!(said.contains(&format!("never opened {unused}")), "{said}");
    }
    let target = format!("suite = 'acme'\nartifacts = ['dist', 'lib']\n{BIND}");
    certify(folder.write("clivet.toml", target), "-- sh dist/main.sh").exits(1);
    assert!(!folder.path("c.json").exists());
    certify(&folder, &format!("{loading} -- sh loader.sh")).exits(0);
}

#[test]
fn an_artifact_in_the_workdir_must_be_missed_when_it_is_gone() {
    let folder = vendor("workdir = '.'\nenv.LIB = 'lib'\ncommand = ['sh', 'loader.sh']");
    let said = certify(
        &folder,
        "--artifact loader.sh --artifact lib --artifact dist",
    )
    .exits(1)
    .stderr;
    assert!(said.contains("passes without dist"), "{said}");
    certify(&folder, "--artifact loader.sh --artifact lib").exits(0);
}

#[test]
fn a_program_that_never_worked_is_not_judged() {
    let folder = vendor("command = ['sh', 'acme.sh']\nartifacts = ['acme.sh']");
    folder.write("acme.sh", "echo 'no module named yaml' >&2; exit 7");
    let lenient = "[[case]]\nid = 'a'\nclause = 'A-1'\nstep = [{ mode = 'json' }]";
    for cases in [folder.read("acme/cases/all.toml"), lenient.to_owned()] {
        let said = certify(
            folder.write("acme/cases/all.toml", cases),
            "--allow-partial",
        )
        .exits(3)
        .stderr;
        assert!(
            said.contains("exit 7") && said.contains("no module named yaml"),
            "{said}"
        );
    }
    assert!(!folder.path("c.json").exists());
}

#[test]
fn a_certificate_shows_the_command_and_nothing_of_the_machine() {
    let folder = vendor(
        "artifacts = ['dist']\nenv.NOTE = 'private-words'\n[[setup]]\nrun = ['x']\nstdin = 'private-words'",
    );
    let elsewhere = Folder::new();
    let (other, spaced) = (
        elsewhere.path("x.ini"),
        elsewhere.write("my docs/y.ini", "").path("my docs/y.ini"),
    );
    let words = "/bin/sh -c '. $0 </dev/null' $PWD/dist/main.sh";
    let ignored = format!(
        "--config={} {spaced:?} /v1/items --token dummy-token",
        other.display()
    );
    folder.write("dist/main.sh", format!("shift 5; {CONFORMING}"));
    certify(&folder, &format!("-- {words} {ignored}")).exits(0);
    let target = &certificate(&folder)["predicate"]["clivet"]["target"];
    assert_eq!(
        Vec::from_iter(target.as_object().unwrap().keys()),
        ["command", "digest"]
    );
    let shown = json!([
        ".../sh",
        "-c",
        ". $0 <.../null",
        "dist/main.sh",
        "--config=.../x.ini",
        ".../y.ini",
        "/v1/items",
        "--token"
    ]);
    assert_eq!(
        target["command"].as_array().unwrap()[..8],
        shown.as_array().unwrap()[..]
    );
    let text = folder.read("c.json");
    assert!(
        !text.contains("private-words") && !text.contains("dummy-token"),
        "{text}"
    );
    let said = folder
        .shell("clivet verify c.json --key k.pub")
        .exits(0)
        .stdout;
    assert!(said.contains("command: .../sh -c"), "{said}");
}

#[test]
#[cfg(target_os = "linux")]
fn dir_hash_is_what_in_toto_defines() {
    let folder = vendor("command = ['sh', 'dist/main.sh']\nartifacts = ['dist']");
    folder
        .write("dist/a/b", "1")
        .write("dist/a.b", "2")
        .write("dist/.Z", "");
    let digest = || {
        certify(&folder, "").exits(0);
        certificate(&folder)["subject"][0]["digest"].clone()
    };
    let listing = "cd dist && find * .Z -type f | LC_ALL=C sort | xargs sha256sum | sha256sum";
    assert_eq!(
        digest(),
        json!({ "dirHash": folder.shell(listing).stdout[..64] })
    );
    folder.shell("ln -s main.sh dist/link").exits(0);
    assert_eq!(
        Vec::from_iter(digest().as_object().unwrap().keys()),
        ["clivetDirHash"]
    );
}
