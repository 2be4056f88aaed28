//! JUnit, JSON, Markdown and HTML, and that text from a log stays text in each.

use serde_json::json;

use crate::{LEGS, fixture, run};

const HOSTILE: &str =
    "</td><script>alert(1)</script>\"'&]]> [x](http://y) `*@z\u{9b}2J\u{202e}\u{ffff}\u{200f}";

/// The baseline with hostile text in a failure's id and detail, a title and the header.
fn hostile_log() -> String {
    let log =
        fixture("baseline.log").replace("strlen|pass|0x5|", &format!("strlen|fail|0x5|{HOSTILE}"));
    log.replace("C runtime", HOSTILE).replace("0.1.0", HOSTILE).replace("libc/qsort", HOSTILE)
}

/// Each case that has a verdict, as `id element`, after checking the totals of every suite.
fn junit_verdicts(log: &str) -> Vec<String> {
    let out = run("export --format junit -", log).out;
    let document = roxmltree::Document::parse(&out).expect("the XML is well formed");
    for suite in
        document.descendants().filter(|node| node.tag_name().name().starts_with("testsuite"))
    {
        for (total, tag) in [
            ("tests", "testcase"),
            ("failures", "failure"),
            ("errors", "error"),
            ("skipped", "skipped"),
        ] {
            let count = suite.descendants().filter(|node| node.has_tag_name(tag)).count();
            assert_eq!(suite.attribute(total), Some(&*count.to_string()));
        }
    }
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    let verdicts = cases.filter_map(|case| {
        Some((case.attribute("name")?, case.first_element_child()?.tag_name().name()))
    });
    verdicts.map(|(id, element)| format!("{id} {element}")).collect()
}

#[test]
fn junit_has_an_element_for_each_outcome() {
    assert_eq!(
        junit_verdicts(&fixture("supervised.log")),
        [
            "000-boot/fault-guard-self-test system-out",
            "030-thread/join error",
            "030-thread/name error",
            "035-libc/malloc system-out",
            "035-libc/qsort system-out",
            "035-libc/strlen failure",
            "035-libc/tolower skipped",
            "800-arguments/sweep/strlen/null system-out",
            "800-arguments/sweep/strlen/unmapped system-out",
        ]
    );
}

#[test]
fn junit_of_a_run_that_died_always_has_an_error() {
    let died = fixture("died.log");
    assert_eq!(junit_verdicts(&died).last().unwrap(), "035-libc/qsort error");
    let between_checks = &died[..died.rfind("OBS|try").unwrap()];
    assert_eq!(junit_verdicts(between_checks).last().unwrap(), "run/finished error");
}

#[test]
fn junit_of_a_log_that_dropped_a_failure_is_not_green() {
    let log = fixture("baseline.log");
    let kept: String = log.split_inclusive('\n').filter(|line| !line.contains("/yield")).collect();
    assert_eq!(junit_verdicts(&kept), ["030-thread/name skipped", "run/finished error"]);
}

#[test]
fn json_holds_losses_retries_and_measures() {
    let export = |name| {
        run(&format!("export --format json {name}"), "").out.parse::<serde_json::Value>().unwrap()
    };
    let report = export("supervised.log");
    assert_eq!(
        report["sections"][1]["checks"][1],
        json!({
            "id": "030-thread/join", "status": "lost", "library": "libc", "symbol": "pthread_join",
            "value": "0xa", "detail": "silent for 10 s", "provenance": null, "cause": "timeout",
            "expected": false, "after_crash": false, "retry": null,
        })
    );
    assert_eq!(
        report["sections"][2]["checks"][0]["retry"],
        json!({"first": "lost", "value": "0x6", "detail": "ended by SIGABRT"})
    );
    let report = export("died.log");
    assert_eq!(
        [&report["ended"], &report["counts"]["dangling"], &report["measures"][0]["value"]],
        [&json!(false), &json!(1), &json!("0x10")]
    );
}

#[test]
fn html_has_a_row_for_each_check_and_loads_nothing() {
    let page = run(&format!("compare --format html {LEGS}"), "").out;
    let matrix = &page[page.find("<main>").unwrap()..];
    assert_eq!(matrix.lines().filter(|line| line.starts_with("<tr")).count(), 16);
    assert_eq!(
        (matrix.matches("class=differs").count(), matrix.matches("<b>outlier").count()),
        (5, 3)
    );
    assert!(matrix.contains("<span class=pass>2 pass</span> <span class=crash>1 crash</span> <span class=lost>1 lost</span>"));
    assert!(
        ["src=", "url(", "<link", "http:", "https:"].iter().all(|loader| !page.contains(loader))
    );
}

#[test]
fn hostile_text_stays_text() {
    let compare = |format| {
        run(&format!("compare --format {format} <i>|=baseline.log b=-"), hostile_log()).out
    };
    let page = compare("html");
    assert_eq!((page.matches("<script>").count(), page.matches("<i>").count()), (1, 0));
    assert!(page.contains("&lt;/td&gt;&lt;script&gt;alert(1)"));

    let markdown = compare("markdown");
    assert!(!markdown.contains('<') && markdown.contains(r"| &lt;i&gt;\| |"));
    assert!(
        markdown.contains(r"\[x\](http\://y) \`\*@&#8288;z\\u{9b}2J\\u{202e}\\u{ffff}"),
        "{markdown}"
    );

    assert!(junit_verdicts(&hostile_log()).contains(&"035-libc/strlen failure".to_owned()));

    let steering = ['\u{9b}', '\u{202e}', '\u{200f}'];
    let json = run("export --format json -", hostile_log()).out;
    assert!(!json.contains(steering));
    let report: serde_json::Value = json.parse().unwrap();
    assert_eq!(report["sections"][2]["title"], HOSTILE);

    for shown in [
        compare("text"),
        run("pretty", hostile_log()).out,
        run("diff baseline.log -", hostile_log()).out,
    ] {
        assert!(shown.contains(r"z\u{9b}2J\u{202e}") && !shown.contains(steering));
    }
}

#[test]
fn markdown_keeps_spaces_in_a_row() {
    let log = fixture("baseline.log").replace("strlen|pass|0x5|", "strlen|fail||saw '42   '");
    let markdown = run("compare --format markdown a=baseline.log b=-", log).out;
    assert!(markdown.contains("saw '42 &nbsp;&nbsp;'"), "{markdown}");
}
