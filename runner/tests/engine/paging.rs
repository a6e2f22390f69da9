use crate::support::rules;
use crate::{one_case, project, run};

/// Pages through 1, 2, 3. The shell fragment `turn` sets `item` and `next` from the cursor in `$0`.
fn page(turn: &str, exit: i32) -> Vec<String> {
    let steps = format!(
        r#"
[[case.setup]]
name = "whole"
run = ["echo [1,2,3]"]

[[case.step]]
run = ['''[ $0 = sh ] && at=1 || at=$0; item=$at; next=$((at + 1)); [ $at = 3 ] && next=null; {turn}; printf '{{"items":[%s],"next":%s}}' "$item" $next''']
mode = "json"
paging = {{ items = "$.stdout.items[*]", next = "$.stdout.next", then = ["{{cursor}}"], whole = "$.steps.whole.stdout[*]" }}
"#
    );
    let report = run(&steps, exit);
    rules(&report.cases[0])
        .into_iter()
        .map(Into::into)
        .collect()
}

#[test]
fn cursors_are_followed_to_the_end() {
    assert_eq!(page(":", 0), [""; 0]);
    assert_eq!(page("[ $at = 1 ] && next=3", 1), ["page-gap"]);
    assert_eq!(page("[ $at = 3 ] && item=2,3", 1), ["page-repeat"]);
    assert_eq!(page("[ $at = 3 ] && item= && next=3", 1), ["page-loop"]);
}

#[test]
fn a_later_page_is_held_to_the_mode() {
    assert_eq!(page("[ $at = 3 ] && echo loading", 1), ["stray-text"]);
}

#[test]
fn a_list_on_one_page_is_inconclusive() {
    page("item=1,2,3; next=null", 3);
}

#[test]
fn the_cursor_exists_only_in_then() {
    let case = one_case(
        "step = [{ run = ['{cursor}'], paging = { items = '$.stdout', next = '$.stdout', then = ['x'], whole = '$.stdout' } }]",
    );
    let refused = project("", &case, "").clivet(["run"]).exits(2);
    assert!(refused.stderr.contains("cursor"), "{}", refused.stderr);
}
