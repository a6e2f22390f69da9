//! Wherever a secret is written or printed, no report shows it.

use crate::support::{Folder, Outcome};
use crate::{one_case, project};

const SECRET: &str = "hunter2hunter2";

#[track_caller]
fn assert_masked(outcome: Outcome) {
    let shown = outcome.stdout;
    assert!(
        shown.contains("[redacted]") && !shown.contains(SECRET),
        "{shown}"
    );
}

#[test]
fn a_secret_is_masked_wherever_the_evidence_is_cut() {
    let folder = Folder::new();
    let secret = "s3cr3t/\"with\"+signs-0123456789";
    for padding in [0, 70, 190, 6130] {
        let script = format!(
            "printf '%{padding}s' x; printf '%s %s' \"$MY_TOKEN\" \"$(printf %s \"$MY_TOKEN\" | base64)\"; printf '%9000s' y"
        );
        let outcome = Outcome::of(
            folder
                .command("clivet")
                .env("MY_TOKEN", secret)
                .args(["check", "--json", "--", "sh", "-c", &script]),
        )
        .exits(1);
        assert!(
            outcome.stdout.contains("[redacted]")
                && !outcome.stdout.contains("s3cr")
                && !outcome.stdout.contains("czNjcjN0"),
            "{}",
            outcome.stdout
        );
    }
}

#[test]
fn no_part_of_a_secret_that_is_longer_than_an_excerpt_is_shown() {
    let mut letters = fastrand::Rng::with_seed(1);
    let secret: String = (0..3000).map(|_| letters.alphabetic()).collect();
    for printed in [
        r#"{\"a\":\"$KEY\"} done"#,
        r#"done {\"a\":\"$KEY\"}"#,
        r#"{\"$KEY\":1,\"$KEY\":2}"#,
    ] {
        let check = [
            "check",
            "--json",
            "--",
            "sh",
            "-c",
            &format!("echo \"{printed}\""),
        ];
        let shown = Outcome::of(
            Folder::new()
                .command("clivet")
                .env("KEY", &secret)
                .current_dir("/")
                .args(check),
        )
        .exits(1)
        .stdout;
        let leak = (0..secret.len() - 8).find(|&at| shown.contains(&secret[at..at + 8]));
        assert_eq!(leak, None, "{shown}");
    }
}

#[test]
fn a_secret_inside_a_word_of_the_command_is_masked() {
    for word in [
        "API_TOKEN=@",
        "DB_PASSWORD=ab&@",
        "DB_PASSWORD=$2b$@",
        "curl -H 'Authorization: Bearer @' x",
        "cd x; TOKEN=@ make",
        "Authorization: Bearer @",
        "--header=x-api-key:@",
        "https://me:@@example.test/",
        "http://example.test/?a=1&token=@&b=2",
    ] {
        let word = word.replacen('@', SECRET, 1);
        assert_masked(Folder::new().clivet(["check", "--json", "--", "echo", &word]));
    }
    let login = format!("setup = [{{ program = ['false', '--password', '{SECRET}'] }}]");
    assert_masked(
        project("", &one_case("step = [{ exit = 0 }]"), &login).clivet(["run", "--json"]),
    );
}

#[test]
fn a_secret_capture_is_masked_when_its_step_fails() {
    for script in ["cat $0; exit 1", "echo welcome; cat $0"] {
        let step = "step = [{ mode = 'json', exit = 0, capture.it = { select = '$.stdout.it', secret = true } }]";
        let folder = project("", &one_case(step), "");
        folder.write("login.json", format!(r#"{{"it": "{SECRET}"}}"#));
        assert_masked(folder.clivet(["run", "--json", "--", "sh", "-c", script, "login.json"]));
    }
}

#[test]
fn words_that_only_look_like_secrets_are_shown() {
    let folders: Vec<_> = (0..9)
        .map(|n| format!("/srv/some/project/packages/{n}/modules"))
        .collect();
    let words = [
        "dumps(rows, sort_keys=True)",
        "auth:login",
        "key=title",
        "TOKEN=\"$OTHER\"",
        "postgres",
        "/srv/some/project/packages/cli.js",
    ];
    let folder = project(
        "",
        &one_case("step = [{ exit = 0 }]"),
        "pass-env = ['MODULES']\nenv.DATABASE = 'db://postgres:postgres@localhost'",
    );
    let mut clivet = folder.command("clivet");
    clivet
        .env("MODULES", folders.join(":"))
        .args(["run", "--json", "--", "echo"])
        .args(words);
    assert_eq!(
        Outcome::of(&mut clivet).report().program.command[1..],
        words
    );
}
