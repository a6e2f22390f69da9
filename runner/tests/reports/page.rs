use serde_json::{Value, json};

use crate::acme::*;
use crate::browser::Browser;
use crate::support::Folder;

fn opened(folder: &Folder) -> Browser {
    folder.shell("clivet run --report html=page.html").exits(1);
    Browser::open(folder, &folder.path("page.html"))
}

fn shown_cases(browser: &mut Browser) -> Value {
    browser.eval("[...document.querySelectorAll('#cases .row')].filter(row => row.checkVisibility()).map(row => row.querySelector('b').textContent)")
}

#[test]
#[ignore = "needs chromium"]
fn a_hostile_programs_output_is_shown_as_text_and_nothing_is_fetched() {
    let folder = project(HOSTILE);
    let mut browser = opened(&folder);
    assert_eq!(browser.eval("document.title"), "fail: acme | clivet");
    assert_eq!(
        browser.eval("document.querySelectorAll('script, img').length"),
        0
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
    let tab_to = |browser: &mut Browser, selector: &str| {
        let reached = (0..100).any(|_| {
            browser.press("Tab");
            browser.eval(&format!("document.activeElement.matches('{selector}')")) == true
        });
        assert!(reached, "{selector}");
    };
    tab_to(&mut browser, ".matrix .fail");
    browser.press("Enter");
    assert_eq!(
        browser.eval("document.querySelector('#clauses .row[open] b').textContent"),
        "A-2"
    );

    assert_eq!(shown_cases(&mut browser).as_array().unwrap().len(), 6);
    tab_to(&mut browser, "#cases input");
    browser.press("ArrowRight");
    assert_eq!(shown_cases(&mut browser), json!(["echo/b", "echo/d"]));
    browser.press("Tab");
    browser.press("Enter");
    let lanes = "[...document.querySelectorAll('#cases .row[open] .lane')].map(lane => lane.children.length)";
    assert_eq!(browser.eval(lanes), json!([2, 1, 0, 0, 0]));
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
    let phone = json!({ "width": 375, "height": 700, "deviceScaleFactor": 1, "mobile": true });
    browser.call("Emulation.setDeviceMetricsOverride", phone);
    browser.eval("document.querySelectorAll('details').forEach(part => part.open = true)");
    assert_eq!(browser.eval("document.documentElement.scrollWidth"), 375);
}
