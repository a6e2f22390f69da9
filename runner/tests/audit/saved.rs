//! `--save`, and `run --update`.

use crate::support::{Folder, rendered};
use crate::{broken, shop};

const TOKEN: &str = "Dummy7Live3Zq4Xw2Pm8";
const RUN: &str = "clivet run --json --suite api --case sh-tool";

fn tool(folder: &Folder, attempts: &str, label: &str) {
    let script = format!(
        r#"for attempt in {attempts}; do
  [ $attempt = 1 ] || sleep 0.1
  body=$(curl -q -fsSL -H "Authorization: Bearer $SHOP_TOKEN" https://$REGION.test/items) && break
  failed=$attempt
done
case $body in '{{'*'}}') echo "{{\"{label}\":$body,\"pid\":$$}}" ;; *) echo "no answer $failed" >&2; exit 1 ;; esac"#
    );
    folder.write("tool.sh", script);
}

fn saved() -> Folder {
    let folder = shop();
    tool(&folder, "1", "page");
    let line = format!(
        "SHOP_TOKEN={TOKEN} REGION=api IDLE=x clivet audit --observe 1s --script shop.toml --save api -- sh tool.sh"
    );
    assert!(folder.shell(&line).stderr.contains("Saved as `sh-tool`"));
    folder
}

#[test]
#[ignore = "slow: several whole audits"]
fn a_saved_suite_has_what_it_needs_and_no_credential() {
    let folder = saved();
    folder
        .shell(&format!("grep -r -e {TOKEN} -e IDLE api"))
        .exits(1);
    let report = folder.shell(RUN).exits(0).report();
    assert_eq!(broken(&report), [].into(), "{}", rendered(&report));
    folder.shell("echo '{}' > api/results/sh-tool.json");
    assert!(folder.shell(RUN).exits(3).stdout.contains("sh-tool.json"));
}

#[test]
#[ignore = "slow: several whole audits"]
fn update_accepts_changes_and_no_broken_rule() {
    let folder = saved();
    tool(&folder, "1 2", "items");
    let report = folder.shell(RUN).exits(1).report();
    assert_eq!(
        broken(&report),
        ["changed-curve", "changed-result", "early-retry", "schema"].into()
    );
    let report = folder
        .shell(&format!("{RUN} --update --strict"))
        .exits(1)
        .report();
    assert_eq!(broken(&report), ["early-retry"].into());
    assert_eq!(
        broken(&folder.shell(RUN).exits(0).report()),
        ["early-retry"].into()
    );
}

#[test]
fn nothing_is_saved_of_a_command_that_fails() {
    let folder = shop();
    folder
        .shell("clivet audit --script shop.toml --save api -- false")
        .exits(3);
    assert!(!folder.path("api").exists());
}
