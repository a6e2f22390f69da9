use clivet_reports::*;
use serde_json::{Value, json};

use crate::acme::*;
use crate::browser::Browser;
use crate::support::Folder;

fn opened(folder: &Folder) -> Browser {
    folder.shell("clivet run --report html=page.html").exits(1);
    Browser::open(folder, &folder.path("page.html"))
}

fn shown_cases(browser: &mut Browser) -> Value {
    browser.texts("#cases .row > summary b")
}

#[test]
#[ignore = "needs chromium"]
fn a_hostile_programs_output_is_shown_as_text_and_nothing_is_fetched() {
    let folder = project(HOSTILE);
    let mut browser = opened(&folder);
    assert_eq!(browser.eval("document.title"), "fail: acme | clivet");
    assert_eq!(
        browser.eval("document.querySelectorAll('script, img').length"),
        1
    );
    let text = browser.eval("document.querySelector('samp').textContent");
    let start = r#"\x00\x1b[31m]]><script>document.title="ran"</script>\xff\u{ffff}"#;
    assert!(text.as_str().unwrap().starts_with(start), "{text}");
    let count = |method: &str| {
        browser
            .events
            .iter()
            .filter(|event| event["method"] == method)
            .count()
    };
    assert_eq!(
        (count("Network.requestWillBeSent"), count("Log.entryAdded")),
        (1, 0)
    );
}

#[test]
#[ignore = "needs chromium"]
fn the_keyboard_alone_filters_cases_opens_one_and_follows_the_matrix() {
    let folder = project(BROKEN);
    let mut browser = opened(&folder);
    browser.tab_to(".matrix .fail");
    browser.press("Enter");
    browser.settle();
    assert_eq!(
        browser.eval("document.querySelector('#clauses .row[open] b').textContent"),
        "A-2"
    );

    assert_eq!(shown_cases(&mut browser).as_array().unwrap().len(), 6);
    browser.tab_to("#cases :checked");
    browser.press("ArrowRight");
    assert_eq!(shown_cases(&mut browser), json!(["echo/b", "echo/d"]));
    browser.press("Tab");
    browser.press("Enter");
    let lanes = "[...document.querySelectorAll('#cases .row[open] .lane')].map(lane => lane.children.length)";
    assert_eq!(browser.eval(lanes), json!([2, 1]));
}

#[test]
#[ignore = "needs chromium"]
fn the_page_follows_the_colour_scheme_and_fits_a_phone() {
    let folder = project(HOSTILE);
    let mut browser = opened(&folder);
    let brightness = ["light", "dark"].map(|scheme| {
        let features = json!([{ "name": "prefers-color-scheme", "value": scheme }]);
        browser.call(
            "Emulation.setEmulatedMedia",
            json!({ "features": features }),
        );
        browser
            .eval(r"+getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]")
            .as_u64()
            .unwrap()
    });
    assert!(brightness[0] > 200 && brightness[1] < 50, "{brightness:?}");
    browser.resize(375, 700);
    browser.eval("document.querySelectorAll('details').forEach(part => part.open = true)");
    assert_eq!(browser.eval("document.documentElement.scrollWidth"), 375);
}

/// The page of a real run that was then changed, to hold what only a large suite would give.
fn edited(folder: &Folder, edit: impl FnOnce(&mut Report)) -> Browser {
    let mut report = folder.clivet(["run", "--json"]).report();
    edit(&mut report);
    for (position, case) in report.cases.iter_mut().enumerate() {
        case.position = position;
    }
    report.conclude();
    let mut page = Vec::new();
    render(Kind::Html, &report, &mut page).unwrap();
    Browser::open(folder, &folder.write("page.html", page).path("page.html"))
}

fn add_passes(report: &mut Report, count: usize) {
    let like = report.cases[0].clone();
    report.cases.extend((0..count).map(|n| CaseReport {
        id: format!("more/{n} é"),
        about: "It has a description that takes several lines on a phone. ".repeat(n % 3),
        ..like.clone()
    }));
}

/// How far from the top of the screen each match is, in whole pixels.
fn tops(browser: &mut Browser, selector: &str) -> Vec<i64> {
    let tops = browser.visible(selector, "e => Math.round(e.getBoundingClientRect().top)");
    serde_json::from_value(tops).unwrap()
}

#[test]
#[ignore = "needs chromium"]
fn the_first_screen_has_the_revision_and_each_problem_once_with_the_commonest_first() {
    let folder = project(
        r#"case $1 in a) echo '{"said":"x"}';; *) echo "no $1" >&2; echo "{\"said\":\"$1\"}"; exit 7;; esac"#,
    );
    folder.write("clivet.toml", UNBOUND);
    let mut browser = opened(&folder);
    browser.resize(1200, 700);
    assert_eq!(browser.texts("h1"), json!(["fail acme revision 1"]));
    assert_eq!(browser.texts("#problems h2"), json!(["2 problems"]));
    assert_eq!(browser.texts(".headlines b"), json!(["4 cases", "1 case"]));
    let first_screen = tops(&mut browser, ".headlines li, #unbound pre");
    assert!(first_screen.len() == 3 && first_screen.iter().all(|top| *top < 650));
    assert_eq!(
        browser.texts("#findings > .card").as_array().unwrap().len(),
        2
    );
    let others = browser.texts("#problem-1 .cause > summary code");
    assert_eq!(others, json!(["no c", "no d", "no e"]));
}

#[test]
#[ignore = "needs chromium"]
fn the_advice_of_a_partial_run_can_be_pasted_into_the_file_of_init() {
    let folder = project(CONFORMING);
    let init = "rm clivet.toml; clivet init --suite ./acme -- sh acme.sh";
    folder.shell(init).exits(0);
    folder.shell("clivet run --report html=page.html").exits(0);
    let mut browser = Browser::open(&folder, &folder.path("page.html"));
    let advice = browser.eval("document.querySelector('#unbound pre').innerText");
    let target = folder.read("clivet.toml") + advice.as_str().unwrap();
    let run = folder
        .write("clivet.toml", target)
        .clivet(["run", "--json"]);
    assert_eq!(run.exits(0).report().verdict, Verdict::Pass);
}

#[test]
#[ignore = "needs chromium"]
fn the_keyboard_alone_copies_a_rerun_line_and_searches_the_evidence() {
    let folder = project(BROKEN);
    let mut browser = opened(&folder);
    browser.eval("document.oncopy = () => { window.copied = String(getSelection()).trim() }");
    browser.tab_to(".copy button");
    browser.press("Enter");
    assert_eq!(browser.eval("window.copied"), "clivet run --case echo/b");

    browser.press("/");
    browser.call("Input.insertText", json!({ "text": r#"ECHO "X""# }));
    assert_eq!(shown_cases(&mut browser), json!(["echo/b", "echo/d"]));
    assert_eq!(browser.texts("#cases output"), json!(["2 found"]));
}

#[track_caller]
fn assert_in_view(browser: &mut Browser) {
    assert_eq!(
        browser.texts(".row[open] > summary b"),
        json!(["more/251 é"])
    );
    let bar =
        browser.eval("Math.round(document.querySelector('nav').getBoundingClientRect().bottom)");
    let top = tops(browser, ".row[open] > summary")[0];
    assert!(
        (bar.as_i64().unwrap().max(0)..350).contains(&top),
        "{top} is not just under {bar}"
    );
}

#[test]
#[ignore = "needs chromium"]
fn a_link_names_its_case_and_shows_it_after_a_filter_a_reload_or_without_script() {
    let folder = project(BROKEN);
    let mut browser = edited(&folder, |report| add_passes(report, 400));
    browser.eval("document.querySelector('#cases [value=fail]').click()");
    browser.eval("location.hash = '#case-more/251~20~c3~a9'");
    browser.settle();
    assert_in_view(&mut browser);
    for width in [1200, 375] {
        browser.resize(width, 700);
        browser.eval("scrollTo(0, 0)");
        browser.reload();
        browser.settle();
        assert_in_view(&mut browser);
    }
    browser.eval("document.querySelector('#cases [value=fail]').click()");
    assert_eq!(shown_cases(&mut browser), json!(["echo/b", "echo/d"]));

    let page = folder
        .read("page.html")
        .replace("script-src 'sha256-", "script-src 'sha256-x");
    folder.write("page.html", page);
    browser.eval("location.hash = ''");
    browser.reload();
    assert_eq!(browser.texts(".needs-script"), json!([]));
    browser.eval("location.hash = '#case-more/251~20~c3~a9'");
    browser.settle();
    assert_in_view(&mut browser);
}

#[test]
#[ignore = "needs chromium"]
fn a_clause_counts_its_own_chips_and_colours_them_by_its_own_outcome() {
    let folder = project(BROKEN);
    let mut browser = edited(&folder, |report| {
        report.cases[1].needed_by.push("A-3".into())
    });
    browser.eval("document.querySelectorAll('#clauses .row').forEach(row => row.open = true)");
    let chips = "e => e.firstElementChild.textContent + ': ' + [...e.querySelectorAll('a')].map(a => a.classList[1])";
    for (clause, wanted) in [
        (
            "A-1",
            json!(["Holds in 6 cases: pass,pass,pass,pass,pass,pass"]),
        ),
        (
            "A-2",
            json!([
                "Broken in 2 cases: fail,fail",
                "Holds in 3 cases: pass,pass,pass"
            ]),
        ),
        (
            "A-3",
            json!(["Not judged in 1 case: skip", "Holds in 1 case: pass"]),
        ),
    ] {
        assert_eq!(
            browser.visible(&format!("#clause-{clause} .group"), chips),
            wanted
        );
    }
}

#[test]
#[ignore = "needs chromium"]
fn on_a_phone_a_timeline_shows_its_marks_and_no_labels_collide() {
    let folder = project(BROKEN);
    let mut browser = edited(&folder, |report| {
        let event = |n: u16| Moment {
            at_ms: f64::from(n) * 170.0,
            lane: if n == 21 { Lane::Stdout } else { Lane::Device },
            text: format!("event {n} says as much as the reply to a call does"),
            mark: [(20, Mark::Fault), (21, Mark::Offence)]
                .iter()
                .find(|m| m.0 == n)
                .map(|m| m.1),
        };
        report.cases[1].steps[0].timeline = (0..40).map(event).collect();
        report.backoff = Some(Backoff {
            gaps_ms: (1..=24).map(|n| f64::from(n) * 280.0).collect(),
            ..Backoff::default()
        });
    });
    browser.resize(375, 700);
    assert_eq!(
        browser.texts("#problem-1 .events em"),
        json!(["fault", "offence"])
    );
    assert_eq!(
        browser.visible("#problem-1 .lane i[class]", "e => e.className"),
        json!(["offence", "fault"])
    );
    let is_wide = "e => e.getBoundingClientRect().width > 260";
    assert_eq!(
        browser.visible("#problem-1 .events span", is_wide),
        json!([true, true])
    );
    let edges = "e => { const r = new Range(); r.selectNodeContents(e); const b = r.getBoundingClientRect(); return [b.left, b.right, b.top, b.bottom] }";
    let labels = browser.visible("#problem-1 .timeline span, #backoff .plot span", edges);
    let labels: Vec<[f64; 4]> = serde_json::from_value(labels).unwrap();
    assert!(labels.len() > 50);
    for (at, a) in labels.iter().enumerate() {
        let collides = |b: &[f64; 4]| a[0] < b[1] && b[0] < a[1] && a[2] < b[3] && b[2] < a[3];
        assert!(a[1] <= 375.0 && !labels[..at].iter().any(collides), "{a:?}");
    }
}

#[test]
#[ignore = "needs chromium"]
fn each_cell_of_an_audit_opens_its_own_run() {
    let folder = project(BROKEN);
    let mut browser = edited(&folder, |report| {
        let case = &mut report.cases[0];
        let cell = |step| AuditCell {
            text: "exit 1".into(),
            status: CaseStatus::Pass,
            rules: Vec::new(),
            step: Some(step),
        };
        let run = |n: usize| StepEvidence {
            argv: vec![format!("run-{n}")],
            ..case.steps[0].clone()
        };
        case.steps = (0..20).map(run).collect();
        case.audit = Some(AuditTable {
            faults: (0..20).map(|n| format!("fault {n}")).collect(),
            rows: vec![AuditRow {
                request: "GET api.test/items".into(),
                alike: 0,
                cells: (0..20).map(cell).map(Some).collect(),
            }],
        });
    });
    browser.resize(375, 700);
    assert_eq!(browser.texts(".cell"), json!([]));
    for n in [0, 19] {
        browser.eval(&format!(
            "document.querySelectorAll('.grid a')[{n}].click()"
        ));
        assert_eq!(
            browser.texts(".cell .command code"),
            json!([format!("$ run-{n}")])
        );
        assert_eq!(tops(&mut browser, ".cell .timeline").len(), 1);
    }
    assert_eq!(browser.eval("document.documentElement.scrollWidth"), 375);
}
