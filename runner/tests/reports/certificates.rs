use crate::acme::*;
use crate::support::Folder;

const CERTIFY: &str = "clivet certify --key vendor.key --out out/acme.json --badge out/badge.svg";
const VERIFY: &str = "clivet verify out/acme.json --key vendor.pub";

fn vendor(script: &str) -> Folder {
    let folder = project(script);
    folder.shell("clivet keygen --out vendor").exits(0);
    folder
}

#[test]
fn verify_says_what_it_checked_and_refuses_any_substitution() {
    let folder = vendor(CONFORMING);
    folder.shell(CERTIFY).exits(0);
    let said = folder.shell(VERIFY).exits(0).stdout;
    for part in [
        "not a built-in suite",
        "artifacts not checked",
        "self-attestation",
    ] {
        assert!(said.contains(part), "{said}");
    }
    let said = folder
        .shell(&format!("cp acme.sh copy && {VERIFY} --artifact copy"))
        .exits(0)
        .stdout;
    assert!(
        said.contains("artifacts checked: acme.sh") && !said.contains("not checked"),
        "{said}"
    );

    folder
        .shell(&format!(
            "echo >> copy && {VERIFY} --artifact acme.sh --artifact copy"
        ))
        .exits(1);
    folder
        .shell("clivet keygen --out other && clivet verify out/acme.json --key other.pub")
        .exits(1);
    folder.write(
        "out/acme.json",
        folder.read("out/acme.json").replace("A-1", "A-7"),
    );
    folder.shell(VERIFY).exits(1);
}

#[test]
fn certify_writes_nothing_for_a_run_that_does_not_earn_it() {
    let known = format!("{UNBOUND}{BIND}[[known]]\ncase = 'echo/*'\nreason = 'later'");
    let whole = [UNBOUND, BIND].concat();
    let self_editing = format!("echo '#' >> \"$0\"; {CONFORMING}\n");
    for (script, target, flags, exit, complaint) in [
        (BROKEN, &*whole, "--allow-partial", 1, "the run failed"),
        (BROKEN, &known, "--allow-partial", 1, "known to fail"),
        (CONFORMING, UNBOUND, "", 1, "untested: A-3"),
        (CONFORMING, &whole, "--case echo/a", 2, "--case"),
        (CONFORMING, &whole, "--shard 1/2", 2, "--shard"),
        (CONFORMING, &whole, "--artifact .", 2, "would change"),
        (CONFORMING, &whole, "-- ./absent", 3, "not every case"),
        (
            CONFORMING,
            "suite = 'acme'",
            "-- sh acme.sh",
            2,
            "not one native binary",
        ),
        (&self_editing, &whole, "", 1, "changed during the run"),
    ] {
        let folder = vendor(script);
        let refused = folder
            .write("clivet.toml", target)
            .shell(&format!("{CERTIFY} {flags}"))
            .exits(exit);
        assert!(refused.stderr.contains(complaint), "{}", refused.stderr);
        assert!(!folder.path("out").exists());
    }
}

#[test]
fn a_partial_certificate_needs_the_flag_on_both_sides() {
    let folder = vendor(CONFORMING);
    folder
        .write("clivet.toml", UNBOUND)
        .shell(&format!("{CERTIFY} --allow-partial"))
        .exits(0);
    assert!(folder.read("out/badge.svg").contains("partial"));
    folder.shell(VERIFY).exits(1);
    let said = folder
        .shell(&format!("{VERIFY} --allow-partial"))
        .exits(0)
        .stdout;
    assert!(said.contains("untested: A-3"), "{said}");
}

#[test]
fn no_command_overwrites_a_key() {
    let folder = vendor(CONFORMING);
    let keys = || (folder.read("vendor.key"), folder.read("vendor.pub"));
    let before = keys();
    folder.shell("clivet keygen --out vendor").exits(2);
    for outputs in [
        "./vendor.key",
        "new/../vendor.key",
        "vendor.pub",
        "clivet.toml",
        "c --report json=vendor.key",
        "c --badge ./c",
        "c --report json=c.minisig",
    ] {
        folder
            .shell(&format!("clivet certify --key vendor.key --out {outputs}"))
            .exits(2);
    }
    assert_eq!(keys(), before);
    folder
        .shell("rm vendor.key && clivet keygen --out vendor")
        .exits(2);
    assert_eq!(
        (
            folder.path("vendor.key").exists(),
            folder.read("vendor.pub")
        ),
        (false, before.1)
    );
}

#[test]
#[ignore = "needs minisign"]
fn stock_minisign_verifies_a_certificate_and_can_make_its_key() {
    for keygen in [
        "clivet keygen --out vendor",
        "minisign -G -W -s vendor.key -p vendor.pub",
    ] {
        let folder = project(CONFORMING);
        let stock = "minisign -V -p vendor.pub -m out/acme.json";
        folder
            .shell(&format!("{keygen} && {CERTIFY} && {VERIFY} && {stock}"))
            .exits(0);
        folder
            .shell(&format!("echo >> out/acme.json; {stock}"))
            .exits(1);
    }
}

#[test]
fn a_report_on_stdout_stands_alone() {
    let certify = "clivet certify --key vendor.key --out c --report json=-";
    assert_eq!(
        vendor(CONFORMING)
            .shell(certify)
            .exits(0)
            .report()
            .cases
            .len(),
        6
    );
}
