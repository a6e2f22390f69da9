//! A credential stays out of reports in each spelling that people use, and when only the simulator saw it.

use crate::support::Folder;
use crate::{one_case, project};

const SECRET: &str = "opensesame42";
const FAILING: &str = "step = [{ exit = 9 }]";

#[test]
fn a_credential_in_a_command_is_masked_in_each_spelling() {
    let spellings = [
        r#"-d {"login":{"password":"@"}}"#,
        "--data user=me&passwd=@&x=1",
        "-F api_key=@",
        "-token @",
        "-Ddb.password=@",
        "-u me:@",
        "-fsSu me:@",
        "-ume:@",
        "--user=@:",
        "--proxy-user me:@",
        "--oauth2-bearer @",
        "-b sid=@;theme=dark",
        "-HPrivate-Token:@",
        "mysql -p@",
        "docker login -p @",
    ];
    let (folder, mut words) = (Folder::new(), Vec::new());
    for (index, spelling) in spellings.iter().enumerate() {
        let secret = format!("{index}{SECRET}");
        words.extend(spelling.split(' ').map(|word| word.replace('@', &secret)));
    }
    let script = format!("curl -u 'me:{SECRET}s' https://{SECRET}t@git.test/x");
    let command = ["check", "--json", "--", "echo", &script].into_iter();
    let shown = folder
        .clivet(command.chain(words.iter().map(String::as_str)))
        .stdout;
    assert!(
        shown.contains("--oauth2-bearer") && !shown.contains(SECRET),
        "{shown}"
    );
}

#[test]
fn a_short_password_is_masked_only_where_it_is_one() {
    let words = [
        "mkdir",
        "-p",
        "out",
        "--password",
        "ab",
        "-u",
        "me:cd",
        "cab",
        "-u",
        "0:0",
    ];
    let report = Folder::new()
        .clivet([&["check", "--json", "--", "echo"][..], &words].concat())
        .report();
    assert_eq!(
        report.program.command[1..].join(" "),
        "mkdir -p out --password [redacted] -u me:[redacted] cab -u 0:0"
    );
}

#[test]
fn what_a_target_feeds_to_a_login_is_masked() {
    let target = format!(
        r#"[[setup]]
        program = ["sh", "-c", "cat > typed", "--password-stdin"]
        stdin = "a{SECRET}"
        files = {{ ".env" = "API_TOKEN=b{SECRET}", "c.json" = '{{"password":"c{SECRET}"}}' }}"#
    );
    let shown = project("", &one_case(FAILING), &target)
        .clivet(["run", "--json", "--", "sh", "-c", "cat .env c.json typed"])
        .exits(1)
        .stdout;
    assert!(
        shown.contains("API_TOKEN=[redacted]") && !shown.contains(SECRET),
        "{shown}"
    );
}

#[test]
fn a_credential_that_only_the_simulator_saw_is_masked() {
    let folder = project("", &one_case(&format!("sim = {{}}\n{FAILING}")), "");
    let script = format!(
        r#"curl -s -u me:a{SECRET} -d password=b{SECRET} "$1/items?access_token=c{SECRET}"; echo a{SECRET} b{SECRET}"#
    );
    folder.write("client.sh", script);
    let command = ["run", "--json", "--", "sh", "client.sh", "{sim.url}"];
    let shown = folder.clivet(command).exits(1).stdout;
    assert!(
        shown.contains("access_token=[redacted]") && !shown.contains(SECRET),
        "{shown}"
    );
}

#[test]
fn an_error_that_quotes_a_target_masks_its_line() {
    let target = format!("env = {{ API_TOKEN = '{SECRET}' oops }}");
    let shown = project("", &one_case(FAILING), &target)
        .clivet(["run"])
        .exits(2)
        .stderr;
    assert!(
        shown.contains("API_TOKEN") && !shown.contains(SECRET),
        "{shown}"
    );
}
