use crate::acme::*;
use crate::support::Outcome;

/// Runs the second shard after `change`, and merges the two.
fn merge_after(both: &str, change: &str, flags: &str) -> Outcome {
    let folder = project(CONFORMING);
    folder.write("data/in.txt", "1").write("settings.ini", "a");
    folder.shell(&format!(
        "{both}
        PIN=1234 clivet run --shard 1/2 --report json=1.json >/dev/null
        {change}
        PIN=${{PIN:-1234}} clivet run --shard 2/2 --report json=2.json {flags} >/dev/null
        clivet report 1.json 2.json"
    ))
}

fn prepend(line: &str) -> String {
    format!("{{ echo \"{line}\"; cat clivet.toml; }} > new && mv new clivet.toml")
}

#[test]
fn shards_that_differ_in_a_setting_do_not_merge() {
    let workdir = prepend("workdir = 'data'");
    let passed = prepend("pass-env = ['PIN']");
    let named = prepend("env.CONFIG = '$PWD/settings.ini'");
    let set_up = prepend("setup = [{ run = ['login'] }]");
    for (both, change, flags, setting) in [
        (
            "",
            "sed 's/--version/-V/' clivet.toml > new && mv new clivet.toml",
            "",
            "`bind`",
        ),
        ("", &*set_up, "", "`setup`"),
        ("", "", "--env API_TOKEN=dummy-token", "`env`"),
        ("", "", "--timeout 90s", "`timeout`"),
        (
            "",
            "echo 'seed = 1' > s.toml",
            "--script s.toml",
            "`answers`",
        ),
        (
            "echo 'guard = true' | cat - acme/contract.toml > new && mv new acme/contract.toml",
            "",
            "--no-guard",
            "`guard`",
        ),
        (&*workdir, "echo 2 > data/in.txt", "", "`workdir`"),
        (&*passed, "PIN=4321", "", "`pass-env`"),
        (&*named, "echo b > settings.ini", "", "`env`"),
    ] {
        let said = merge_after(both, change, flags).exits(2).stderr;
        assert!(said.contains(&format!("differ in {setting}")), "{said}");
    }
}

#[test]
fn shards_merge_from_other_folders_and_with_other_spellings() {
    let folder = project(CONFORMING);
    let target =
        format!("{UNBOUND}workdir = '.'\ntimeout = '60s'\nenv = {{ A = '1', B = '2' }}\n{BIND}");
    folder.write("clivet.toml", &target);
    let lines =
        "mkdir one && mv acme acme.sh clivet.toml one && cp -R one two
        (cd one && clivet run --shard 1/3 --json > 1.json && clivet run --shard 2/3 --report json=2.json)
        (cd two && clivet run --shard 3/3 --env A=1 --jobs 1 --timeout 60000ms --report json=3.json)
        clivet report one/?.json two/3.json";
    folder.shell(lines).exits(0);
}

#[test]
fn a_shard_holds_no_secret_of_its_settings() {
    let folder = project(CONFORMING);
    let report = folder
        .shell("clivet run --shard 1/2 --json --env API_TOKEN=dummy-token")
        .exits(0);
    assert!(report.report().scope.settings.contains_key("env"));
    assert!(!report.stdout.contains("dummy-token"));
}
