//! The healthy run, and programs that an audit must not fail.

use clivet::reports::{CaseStatus, Verdict};
use clivet::{Script, Simulator};
use clivet_simulator::{Event, Route};

use crate::support::{Folder, rendered};
use crate::{broken, shop};

const AUDIT: &str = "clivet audit --json --observe 1s --script shop.toml --";

#[test]
fn a_healthy_run_that_fails_is_inconclusive_and_shown() {
    let line = format!("{AUDIT} sh -c 'echo no token >&2; exit 4'");
    let report = shop().shell(&line).exits(3).report();
    let case = &report.cases[0];
    assert!(case.reason.as_ref().unwrap().contains("exit 4"));
    assert_eq!(case.steps[0].stderr.head, "no token\n");
    assert!(
        shop()
            .shell(&format!("{AUDIT} no-such-program"))
            .exits(3)
            .stdout
            .contains("no such program")
    );
}

#[test]
fn a_command_without_requests_gets_hygiene_alone() {
    let report = Folder::new()
        .shell("clivet audit --json -- sh -c 'echo {}'")
        .exits(0)
        .report();
    assert!(
        report
            .cases
            .iter()
            .all(|case| case.id.contains("/hygiene/"))
    );
    assert!(
        report
            .clauses
            .iter()
            .all(|clause| clause.id.starts_with("HY-"))
    );
    assert!(report.clauses.iter().all(|clause| clause.id != "HY-4"));
}

#[test]
fn a_real_server_sees_one_request_and_the_users_folder_no_change() {
    let route = Route::new("POST", "/orders").body("{}");
    let server = Simulator::start(Script::default().core(false).route(route)).unwrap();
    let folder = Folder::new();
    folder.write("log.txt", "mine\n");
    let command = format!(
        "sh -c 'echo ran >> log.txt; curl -q -fsS -d x {}/orders'",
        server.url()
    );
    let report = folder
        .shell(&format!("clivet audit --json --observe 1s -- {command}"))
        .report();
    assert!(report.cases[0].audit.is_some(), "{}", rendered(&report));
    let journal = server.journal();
    assert_eq!(
        journal
            .iter()
            .filter(|entry| matches!(entry.event, Event::Http { .. }))
            .count(),
        1
    );
    assert_eq!(folder.read("log.txt"), "mine\n");
}

#[test]
fn optional_requests_fallbacks_and_times_pass() {
    let folder = shop();
    folder.write(
        "tool.sh",
        r#"get() { body=$(curl -q -fsSL "$@") || return; case $body in '{'*) ;; *) echo "not JSON" >&2; return 1 ;; esac; }
get -d x https://api.test/orders 2>/dev/null
get https://api.test/items || get https://mirror.test/items || exit 1
echo "$(date +%s) $$ $PWD $body""#,
    );
    let report = folder.shell(&format!("{AUDIT} sh tool.sh")).report();
    assert_eq!(
        (broken(&report), report.cases[0].status),
        ([].into(), CaseStatus::Pass),
        "{}",
        rendered(&report)
    );
    assert!(
        report.cases[0]
            .notes
            .iter()
            .any(|note| note.contains("mirror.test"))
    );
}

#[test]
fn a_credential_is_found_in_output_that_is_not_text() {
    let folder = shop();
    folder.write(
        "tool.sh",
        r#"token=t0ken-0f-the-t3st
curl -q -fs -H "Authorization: Bearer $token" https://api.test/items && exit
printf 'caf\351 refused %s\n' $token; exit 1"#,
    );
    let report = folder.shell(&format!("{AUDIT} sh tool.sh")).report();
    assert!(
        broken(&report).contains("secret-printed"),
        "{}",
        rendered(&report)
    );
}

#[test]
fn a_program_that_is_given_the_address_is_audited_and_its_file_is_its_result() {
    let line = format!(
        "{AUDIT} sh -c 'curl -q -fsL --noproxy \"*\" -o items.json {{sim.url}}/items; echo saved'"
    );
    let report = shop().shell(&line).exits(1).report();
    assert_eq!(report.verdict, Verdict::Fail);
    assert!(
        broken(&report).contains("silent-loss") && !broken(&report).contains("wrong-result"),
        "{}",
        rendered(&report)
    );
    assert!(
        report.cases[0].findings[0]
            .message
            .contains("did not write items.json")
    );
}

#[test]
#[ignore = "slow: each run fetches many pages"]
fn many_like_pages_are_sampled() {
    let page = |n: usize| {
        let next = if n < 30 {
            format!("\"c{}x\"", n + 1)
        } else {
            "null".into()
        };
        format!(
            "[[route]]\npath = '/items{}'\nbody = '{{\"items\":[{n}],\"next\":{next}}}'\n",
            if n > 1 {
                format!("?p=c{n}x")
            } else {
                String::new()
            }
        )
    };
    let folder = Folder::new();
    folder.write("shop.toml", (1..=30).rev().map(page).collect::<String>());
    let report = folder
        .shell(&format!("{AUDIT} clivet reference resilience -- list"))
        .exits(0)
        .report();
    let rows = &report.cases[0].audit.as_ref().unwrap().rows;
    assert_eq!(
        rows.iter().map(|row| row.alike).collect::<Vec<_>>(),
        [0, 27, 0]
    );
}

#[test]
fn the_time_limit_holds_for_the_hygiene_suite_too() {
    let line =
        "clivet audit --json --timeout 700ms -- sh -c '[ -p /dev/stdin ] && sleep 5; echo {}'";
    let report = Folder::new().shell(line).exits(0).report();
    let case = crate::support::case(&report, "audit/hygiene/silent-stdin");
    assert_eq!(case.status, CaseStatus::Warn, "{}", rendered(&report));
}

#[test]
fn printing_our_own_501_is_no_failure_of_the_program() {
    let folder = Folder::new();
    folder.write("api.har", r#"{"log":{"version":"1.2","entries":[{"request":{"method":"GET","url":"https://api.test/a"},"response":{"status":200}}]}}"#);
    let outcome =
        folder.shell("clivet check --replay api.har -- curl -q -s https://api.test/other");
    assert!(outcome.exits(3).stdout.contains("got no answer"));
}

#[test]
#[ignore = "slow: every run prints 34 MB"]
fn a_result_that_is_too_long_to_keep_is_still_compared() {
    let audit = |on_failure: &str| {
        let fetch = "curl -q -fsSL --compressed -m 2 https://api.test/items | grep -q '}$'";
        let script =
            format!("head -c 34000000 /dev/zero | tr -c x x; {fetch} || {on_failure}; echo end");
        let folder = shop();
        folder.write("tool.sh", script);
        folder.shell(&format!("{AUDIT} sh tool.sh")).report()
    };
    let careful = audit("exit 1");
    assert!(!broken(&careful).contains("silent-loss"));
    assert_ne!(careful.cases[0].status, CaseStatus::Inconclusive);
    assert!(broken(&audit("exit 0")).contains("silent-loss"));
}
