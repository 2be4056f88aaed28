use std::num::NonZeroUsize;

use faultpad_report::read::{Check, Damage, Error, Event, MAX_LINE, Run, Scanner};
use faultpad_report::verify::verify;
use faultpad_report::{CheckOutcome, Tally};

use crate::{cut_at, read, report};

fn clean() -> String {
    report(&["s/a pass", "s/b crash", "s/c lost", "s/d fail"])
}

fn each_line(dirty: impl Fn(&str) -> String) -> Vec<u8> {
    clean().lines().map(dirty).collect::<String>().into_bytes()
}

fn checks(run: &Run) -> Vec<Check<'_>> {
    run.checks().map(|check| Check { line: 0, ..check }).collect()
}

fn outcomes(run: &Run) -> Vec<(&str, CheckOutcome)> {
    run.checks().map(|check| (check.id, check.outcome)).collect()
}

#[test]
fn dirty_logs_read_like_the_clean_report() {
    let utf16 = |encode: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{}", clean()).encode_utf16().flat_map(encode).collect()
    };
    let quotations = "# Result: OBS|tally|9|9|9|9\n#OBS|end|x\n12:00 # OBS|meta|1|1|1\n// OBS|meta|1|1|1\n\
        + grep '^OBS|end' log\nwaiting for \"OBS|end\"\nOBSCORPUS|record|1|OBS|res|s/x|pass||\nJOBS|4\n";
    let logs: [(&str, Vec<u8>); 24] = [
        ("CRLF", each_line(|line| format!("{line}\r\n"))),
        ("CRCRLF and blanks", each_line(|line| format!("  {line} \t\r\r\n"))),
        (
            "emulator",
            each_line(|line| {
                format!("\x1b[0;37m[Tty] <Info> (Game:#1) a/b.cpp:5 Write: [stdout] {line}\x1b[m\n")
            }),
        ),
        ("colour cut short", each_line(|line| format!("\x1b[0;3{line}\n"))),
        ("title cut short", each_line(|line| format!("\x1b]0;emulator{line}\n"))),
        ("escapes in fields", each_line(|line| line.replace('|', "\x1b|") + "\n")),
        ("container build", each_line(|line| format!("#12 0.345 {line}\n"))),
        (
            "highlighted",
            each_line(|line| line.replacen("OBS", "\x1b[01;31m\x1b[KOBS\x1b[m\x1b[K", 1) + "\n"),
        ),
        ("kernel log", each_line(|line| format!("<118>[Service] up\n### <745> ERROR\n{line}\n\n"))),
        ("TAP", each_line(|line| format!("ok 1\n# {line}\n"))),
        ("thread number", each_line(|line| format!("[Thread # 3] {line}\n"))),
        ("CI debug", each_line(|line| format!("##[debug]{line}\n"))),
        ("CI time", each_line(|line| format!("2026-01-02T03:04:05Z ##[debug]{line}\n"))),
        ("JSON before it", each_line(|line| format!("{{\"pid\":\"1\"}} {line}\n"))),
        ("progress bar", each_line(|line| format!("10%\r20%\r{line}\n"))),
        ("unterminated output", each_line(|line| format!("hello{line}\n"))),
        ("quotations", each_line(|line| format!("{quotations}{line}\n"))),
        ("NULs", each_line(|line| format!("\0{}\0\n", line.replace('B', "B\0")))),
        ("newer writer", each_line(|line| format!("OBS|novel|1\n{line}|extra|fields\n"))),
        ("byte-order mark", format!("\u{feff}{}", clean()).into_bytes()),
        ("UTF-16LE", utf16(u16::to_le_bytes)),
        ("UTF-16BE", utf16(u16::to_be_bytes)),
        ("invalid UTF-8", [b"log \xff\xc3\n\xe2\x82 ", clean().as_bytes()].concat()),
        ("no final line feed", clean().trim_end().into()),
    ];
    let expected = read(clean());
    for (name, log) in logs {
        let run = read(&log);
        assert_eq!(checks(&run), checks(&expected), "{name}");
        assert_eq!((run.tally, run.ended, run.notes()), (expected.tally, true, vec![]), "{name}");
        assert_eq!(verify(&log[..], None).unwrap().problems, [], "{name}");
    }
}

#[test]
fn a_log_that_cannot_be_read_safely_is_refused_with_the_cause() {
    for (log, cause) in [
        (each_line(|line| format!("12:00 # {line}\n")), "line 1: the records are in comments"),
        (each_line(|line| format!("// {line}\n")), "line 1: the records are in comments"),
        (each_line(|line| format!("{{\"log\":\"{line}\\n\"}}\n")), "inside JSON"),
        (each_line(|line| format!("{{\"log\":\"[Tty] {line}\",\"n\":1}}\n")), "inside JSON"),
        (each_line(|line| format!("  \"text\": \"[Tty] {line}\",\n")), "inside JSON"),
        (each_line(|line| format!("+ echo '{line}'\n")), "the records are quoted"),
        ([b"\x1f\x8b\x08\0", clean().as_bytes()].concat(), "this is gzip data"),
    ] {
        let error = Run::read(&log[..], None).unwrap_err().to_string();
        assert!(error.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn a_commented_report_never_replaces_a_plain_one() {
    let commented =
        String::from_iter(report(&["s/z pass"]).lines().map(|line| format!("# {line}\n")));
    assert_eq!(outcomes(&read(commented.clone() + &clean())), outcomes(&read(clean())));
    let run = read(clean() + &commented);
    assert_eq!(outcomes(&run), outcomes(&read(clean())));
    assert_eq!(run.damage, [(15, Damage::CommentedOut)]);
}

#[test]
fn four_five_and_six_counts_are_read() {
    for (counts, expected) in [
        ("1|2|3|4", [1, 2, 3, 4, 0, 0]),
        ("1|2|3|4|5", [1, 2, 3, 4, 5, 0]),
        ("1|2|3|4|5|6|52334", [1, 2, 3, 4, 5, 6]),
    ] {
        assert_eq!(read(format!("OBS|tally|{counts}\n")).tally, Some(Tally::from(expected)));
    }
}

#[test]
fn odd_results_are_kept_as_they_are() {
    let run = read(b"OBS|res|s/a|flaky||caf\xe9\nOBS|res|s/b|lost||\n");
    let check = run.check(0);
    assert_eq!(
        (check.outcome, check.status, check.detail, check.provenance),
        (CheckOutcome::Unknown, "flaky", "caf\u{fffd}", "")
    );
    assert_eq!(run.check(1).outcome, CheckOutcome::Unknown);
}

#[test]
fn tries_are_matched_by_id() {
    let run = read(
        "OBS|try|s/a|l|f\nOBS|try|s/b|l|f\nOBS|try|s/c|l|f\nOBS|res|s/b|pass||\nOBS|res|s/d|skip||\n",
    );
    use CheckOutcome::{Dangling, Pass, Skip};
    assert_eq!(
        outcomes(&run),
        [("s/a", Dangling), ("s/b", Pass), ("s/c", Dangling), ("s/d", Skip)]
    );
}

#[test]
fn a_lost_line_feed_is_named_and_loses_no_whole_result() {
    for (line, expected) in [
        ("OBS|res|s/a|fail||no|specOBS|res|s/b|crash|0xb||spec", &["s/a", "s/b"][..]),
        ("OBS|try|s/a|libc|f[Tty] OBS|res|s/a|pass|||spec", &["s/a"]),
        ("OBS|res|s/a|paOBS|res|s/b|crash|0xb||spec", &["s/b"]),
    ] {
        let run = read(format!("{line}\n"));
        assert_eq!(run.checks().map(|check| check.id).collect::<Vec<_>>(), expected, "{line}");
        assert!(run.checks().all(|check| check.outcome != CheckOutcome::Dangling), "{line}");
        assert_eq!(run.damage, [(1, Damage::Joined)], "{line}");
    }
}

#[test]
fn text_that_ends_like_a_marker_forges_no_record() {
    let run = read("OBS|try|s/a|libc|f\nOBS|measure|s/a|OBS|res|0x1|pass\nOBS|res|s/a|fail||\n");
    assert_eq!(outcomes(&run), [("s/a", CheckOutcome::Fail)]);
    assert_eq!(run.damage, []);
}

#[test]
fn a_torn_line_gives_only_what_is_certain() {
    for (tail, expected) in [
        ("OBS|try|s/b", None),
        ("OBS|try|s/bc|li", Some(CheckOutcome::Dangling)),
        ("OBS|res|s/bc|pa", None),
        ("OBS|res|s/bc|pass|0x1", None),
        ("OBS|res|s/bc|pass|0x12|det", Some(CheckOutcome::Pass)),
    ] {
        let run = read(format!("OBS|res|s/a|pass||\n{tail}"));
        assert_eq!(run.checks().nth(1).map(|check| check.outcome), expected, "{tail}");
        assert_eq!(run.damage, [(2, Damage::Torn)], "{tail}");
    }
}

#[test]
fn runs_are_kept_apart_with_or_without_their_headers() {
    let (first, second) = (report(&["s/a pass", "s/b pass"]), report(&["s/a fail", "s/b fail"]));
    let died = cut_at(&first, "OBS|res|s/b");
    let from = |marker| &second[second.find(marker).unwrap()..];
    let headless = &died[died.find("OBS|try").unwrap()..];
    for log in [
        [&*first, &second],
        [died, &second],
        [died, from("OBS|build")],
        [died, from("OBS|section")],
        [&first, from("OBS|try")],
        [headless, from("OBS|try")],
    ] {
        let log = log.concat();
        let last = read(&log);
        assert_eq!(
            outcomes(&last),
            [("s/a", CheckOutcome::Fail), ("s/b", CheckOutcome::Fail)],
            "{log}"
        );
        assert!(last.notes()[0].starts_with("the log holds 2 runs; this is run 2"));
        assert_eq!(
            Run::read(log.as_bytes(), NonZeroUsize::new(1)).unwrap().check(0).outcome,
            CheckOutcome::Pass
        );
        let error = Run::read(log.as_bytes(), NonZeroUsize::new(3)).unwrap_err();
        assert_eq!(error.to_string(), "there is no run 3: the log holds 2");
    }
}

#[test]
fn a_repeated_id_counts_at_its_worst() {
    let run = read(report(&["s/a pass", "s/a crash", "s/a fail"]));
    assert_eq!(run.find("s/a").unwrap().outcome, CheckOutcome::Crash);
    assert_eq!(run.notes()[0], "line 7: s/a is repeated; its worst outcome counts");
}

#[test]
fn another_version_is_refused_only_in_the_chosen_run() {
    let log = clean().replace("meta|1", "meta|2") + &clean();
    assert!(read(&log).ended);
    assert!(matches!(
        Run::read(log.as_bytes(), NonZeroUsize::new(1)),
        Err(Error::Version { line: 1, version: 2 })
    ));
}

#[test]
fn an_overlong_line_is_skipped_audibly_and_keeps_the_numbering() {
    for (length, damage) in [
        (MAX_LINE, vec![]),
        (MAX_LINE + 1, vec![(1, Damage::Overlong)]),
        (3 * MAX_LINE, vec![(1, Damage::Overlong)]),
    ] {
        let run = read("x".repeat(length) + "\n" + &clean());
        assert_eq!((run.check(0).line, run.len()), (6, 4));
        assert_eq!(run.damage, damage);
    }
}

#[test]
fn carriage_returns_alone_are_named() {
    let error = Run::read(clean().replace('\n', "\r").as_bytes(), None).unwrap_err();
    assert_eq!(
        error.to_string(),
        "no report found: line 1: records are separated by carriage returns alone; save the log with LF or CRLF"
    );
}

#[test]
fn noise_comes_back_as_clean_lines() {
    let mut noise = Vec::new();
    let mut keep = |event: Event<'_>| {
        if let Event::Noise(lines) = event {
            noise.extend(lines.lines());
        }
        std::io::Result::Ok(())
    };
    let mut scanner = Scanner::default();
    scanner.feed(b"\x1b[31mone\x1b[m\r\ntwo\nOBS|end|host\nassertion fai", &mut keep).unwrap();
    scanner.finish(&mut keep).unwrap();
    assert_eq!(noise, ["one", "two", "assertion fai"]);
}
