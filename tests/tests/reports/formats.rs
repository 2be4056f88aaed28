//! JUnit, JSON, Markdown and HTML, and that text from a log stays text in each.

use serde_json::json;

use crate::{REPORTS, fixture, run};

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
            // Jenkins' schema has no `skipped` on the root.
            let is_stated = total != "skipped" || suite.has_tag_name("testsuite");
            assert_eq!(suite.attribute(total), is_stated.then_some(&*count.to_string()));
        }
    }
    let mut timed =
        document.descendants().filter(|node| node.tag_name().name().starts_with("test"));
    assert!(timed.all(|node| node.attribute("time").is_some_and(|it| it.parse::<f64>().is_ok())));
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
            "035-libc/malloc error",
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

/// The stored baseline, in which one check has become a crash with every kind of evidence.
fn log_with_evidence(text: &str) -> String {
    let id = "035-libc/strlen";
    let records = format!(
        "OBS|incident||death|exit|0x1|{text}\nOBS|time|check|{id}|1250000\nOBS|log|{id}|logged {text}\n\
         OBS|output|{id}|printed {text}\nOBS|frame|{id}|inner{text}|str.c|12\nOBS|res|{id}|crash"
    );
    fixture("baseline.log").replace(&format!("OBS|res|{id}|pass"), &records)
}

#[test]
fn every_view_shows_frames_output_log_lines_and_incidents() {
    let exports = ["junit", "html", "markdown", "json"].map(|it| format!("export --format {it} -"));
    let views = ["pretty", "pretty --summary", "diff baseline.log -"].map(String::from);
    for arguments in exports.iter().chain(&views) {
        let out = run(arguments, log_with_evidence("")).out;
        let incident = if arguments.contains("json") { "death" } else { "died between checks" };
        for text in ["inner", "str.c", "printed", "logged", incident] {
            assert!(out.contains(text), "{arguments} lacks {text}");
        }
        let out = run(arguments, log_with_evidence(HOSTILE)).out;
        let is_markup = arguments.contains("export") && !arguments.contains("json");
        assert!(
            !(out.contains('\u{202e}') || is_markup && out.contains("<script>alert")),
            "{arguments}"
        );
    }
    let junit = run(&exports[0], log_with_evidence("")).out;
    assert!(junit.contains(r#"name="035-libc/strlen" time="1.250""#), "{junit}");
}

#[test]
fn junit_with_a_baseline_fails_only_the_regressions() {
    let failing = |options: &str, log: String| {
        let xml = run(&format!("export --format junit --baseline baseline.log {options}"), log).out;
        xml.matches("<failure").count() + xml.matches("<error").count()
    };
    assert_eq!(failing("-", fixture("baseline.log")), 0);
    assert_eq!(failing("-", log_with_evidence("")), 2);
    assert_eq!(failing("--allow flaky.txt -", log_with_evidence("")), 1);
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
    let page = run(&format!("compare --format html {REPORTS}"), "").out;
    let matrix = &page[page.find("<main>").unwrap()..];
    assert_eq!(matrix.matches("</td></tr>\n").count(), 16);
    assert_eq!(
        (matrix.matches("class=\"differs\"").count(), matrix.matches("<b>outlier").count()),
        (5, 3)
    );
    assert!(matrix.contains(r#"<span class="pass">2 pass</span> <span class="crash">1 crash</span> <span class="lost">1 lost</span>"#));
    assert!(
        ["src=", "url(", "<link", "http:", "https:"].iter().all(|loader| !page.contains(loader))
    );
}

#[test]
fn hostile_text_stays_text() {
    let compare = |format| {
        run(&format!("compare --format {format} <u>|=baseline.log b=-"), hostile_log()).out
    };
    let page = compare("html");
    assert_eq!((page.matches("<script>").count(), page.matches("<u>").count()), (1, 0));
    assert!(page.contains("&lt;/td&gt;&lt;script&gt;alert(1)"));

    let markdown = compare("markdown");
    assert!(!markdown.contains('<') && markdown.contains(r"| &lt;u&gt;\| |"));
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
