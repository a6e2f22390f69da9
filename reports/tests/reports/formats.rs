use clivet_reports::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pulldown_cmark::{Event, Options, Parser};

use crate::sample::*;

/// The elements of a Markdown text, and any raw HTML in it, without the words.
fn markdown_structure(report: &Report) -> Vec<String> {
    let text = rendered(Kind::Markdown, report);
    let structure = Parser::new_ext(&text, Options::all()).filter_map(|event| match event {
        Event::End(tag) => Some(format!("{tag:?}")),
        Event::Html(html) | Event::InlineHtml(html) => Some(html.to_string()),
        _ => None,
    });
    structure.collect()
}

fn assert_stays_text(text: &str) {
    let (report, tame) = (saying(text), saying("tame"));
    roxmltree::Document::parse(&rendered(Kind::Junit, &report)).unwrap();
    assert_eq!(markdown_structure(&report), markdown_structure(&tame));
    let count = |kind, report, what| {
        rendered(kind, report)
            .replace("<code>", "")
            .replace("</code>", "")
            .matches(what)
            .count()
    };
    assert_eq!(
        count(Kind::Github, &report, '\n'),
        count(Kind::Github, &tame, '\n')
    );
    assert_eq!(
        count(Kind::Html, &report, '<'),
        count(Kind::Html, &tame, '<')
    );
    assert_eq!(
        count(Kind::Html, &report, '"'),
        count(Kind::Html, &tame, '"')
    );
    let logged = [Kind::Json, Kind::Junit, Kind::Markdown].map(|kind| rendered(kind, &report));
    for log in logged.iter().chain([&shown(&report)]) {
        for line in log.split_terminator('\n') {
            assert_eq!(visible(line), line);
            assert!(
                !line.trim_start().starts_with("::") && !line.contains("##["),
                "{line}"
            );
        }
    }
}

#[test]
fn hostile_text_stays_text_in_every_format() {
    assert_stays_text(HOSTILE);
    let page = rendered(Kind::Html, &saying(HOSTILE));
    assert!(page.contains(r"\x00\x1b[31m]]") && !page.contains(['\0', '\x1b', '\r', '\u{202e}']));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_stays_text(text in r"x([`|\\<>&#\[\]:\n\r *_~!()]|::|##\[|```|(?s:.)){0,20}x") {
        assert_stays_text(&text);
    }
}

#[test]
fn junit_is_red_exactly_when_the_exit_code_is() {
    let good = || report([passing("a", &["A"]), warning("b", &["A"])]);
    let gap = || {
        report([
            passing("a", &["A"]),
            unjudged("b", &["B"], CaseStatus::Skip),
        ])
    };
    let broken = || report([failing("a", &["A"])]);
    for (report, counts) in [
        (good(), "2 0 0 0"),
        (gap(), "2 0 0 1"),
        (broken(), "1 1 0 0"),
        (
            changed(broken(), |r| r.known.push(known("a", None, 1))),
            "1 0 0 1",
        ),
        (changed(good(), |r| r.strict = true), "2 1 0 0"),
        (changed(gap(), |r| r.strict = true), "3 1 0 1"),
        (
            changed(good(), |r| r.known.push(known("a", None, 1))),
            "3 1 0 0",
        ),
        (changed(good(), |r| r.scope.interrupted = true), "3 0 1 0"),
        (
            report([unjudged("a", &["A"], CaseStatus::Inconclusive)]),
            "1 0 1 0",
        ),
        (report([unjudged("a", &["A"], CaseStatus::Skip)]), "2 0 1 1"),
    ] {
        let xml = rendered(Kind::Junit, &report);
        let document = roxmltree::Document::parse(&xml).unwrap();
        let count = |name| {
            document
                .descendants()
                .filter(|node| node.has_tag_name(name))
                .count()
        };
        let [tests, failures, errors, skips] =
            ["testcase", "failure", "error", "skipped"].map(count);
        assert_eq!(
            format!("{tests} {failures} {errors} {skips}"),
            counts,
            "{xml}"
        );
        assert_eq!(failures + errors > 0, report.exit_code() != 0, "{xml}");
    }
}

#[test]
fn an_annotation_is_one_line_for_each_cause() {
    let report = report([
        failing("a", &["A"]),
        failing("b", &["A"]),
        warning("c", &["B"]),
    ]);
    let text = rendered(Kind::Github, &report);
    let lines: Vec<_> = text.lines().collect();
    assert_eq!(lines.len(), 2, "{text}");
    assert!(
        lines[0].starts_with("::error title=clivet A%3A a%2C b::error[exit-code]: the program")
    );
    assert!(lines[1].starts_with("::warning title=clivet B%3A c::"));
}

#[test]
fn junit_has_only_the_attributes_that_jenkins_allows() {
    let xml = rendered(Kind::Junit, &saying("tame"));
    let document = roxmltree::Document::parse(&xml).unwrap();
    for element in document.descendants().filter(|node| node.is_element()) {
        let names: Vec<_> = element.attributes().map(|a| a.name()).collect();
        let allowed = match element.tag_name().name() {
            "testsuites" => "name tests failures errors time",
            "testsuite" => "name tests failures errors time skipped",
            "testcase" => "name classname time",
            "property" => "name value",
            "failure" | "error" | "skipped" | "flakyFailure" => "message type",
            "properties" | "system-out" => "",
            other => panic!("<{other}> is not in the schema"),
        };
        assert_eq!(names.join(" "), allowed);
    }
}

#[test]
fn a_job_summary_fits_in_a_mebibyte_however_much_there_is_to_say() {
    // Each of these characters is written as nine.
    let long = "\u{e0001}".repeat(2000);
    let cases = (0..300).map(|n| {
        let mut case = failing(&format!("{long}{n}"), &[&format!("{n}{long}")]);
        case.findings[0].message = format!("{n}{long}");
        case.notes = vec![format!("{n}{long}")];
        case.rerun = long.clone();
        case
    });
    let text = rendered(Kind::Markdown, &report(cases));
    assert!(text.len() < 1 << 20, "{}", text.len());
    assert!(text.starts_with("## clivet: fail\n") && text.contains("</details>"));
    assert!(text.contains("left out to fit a job summary"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_shell_line_that_was_shown_still_gives_the_same_words(
        words in prop::collection::vec(r#"([\n\t\x1b\u{202e}'"\\$!` 7aé*]|##\[){0,8}"#, 1..8)
    ) {
        let line = format!(r"printf '%s\0' {}", visible(&shell_line(&words)));
        let output = std::process::Command::new("bash").args(["-c", &line]).output().unwrap();
        prop_assert_eq!(String::from_utf8(output.stdout).unwrap(), words.join("\0") + "\0");
    }
}
