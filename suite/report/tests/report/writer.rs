use std::fmt;

use faultpad_report::id::{self, CheckKind};
use faultpad_report::{
    IoSink, Loss, MAX_RECORD, Provenance, Sink, SinkError, Status, Tally, WriteError, Writer,
};

/// Answers each write from a script, then accepts everything.
#[derive(Default)]
struct Scripted {
    script: Vec<Result<usize, SinkError>>,
    writes: Vec<String>,
}

impl Sink for Scripted {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, SinkError> {
        let count = if self.script.is_empty() { bytes.len() } else { self.script.remove(0)? };
        self.writes.push(String::from_utf8(bytes[..count].to_vec()).unwrap());
        Ok(count)
    }
}

fn writes(records: impl FnOnce(&mut Writer<Scripted>) -> Result<(), WriteError>) -> Vec<String> {
    let mut writer = Writer::new(Scripted::default());
    records(&mut writer).and_then(|()| writer.flush()).unwrap();
    std::mem::take(&mut writer.sink().writes)
}

#[test]
fn every_record_has_its_documented_form() {
    let tally = Tally::from([1, 2, 3, 4, 5, 0]);
    let written = writes(|w| {
        w.meta(2, 10)?;
        w.build("dev", "host")?;
        w.context("host/na", format_args!("{} libc", "GNU"))?;
        w.guard(false, "no sigaction")?;
        w.section("s", "Title", "Purpose")?;
        w.process(2)?;
        w.attempt("s/a", "libc", "strlen")?;
        w.measure("s/a", "strlen", "address", u64::MAX, "address")?;
        w.result("s/a", Status::Crash, Some(0xb), "SIGSEGV", Provenance::Spec)?;
        w.result("s/b", Status::Pass, Some(0), "", Provenance::Assumed)?;
        w.lost("s/c", Loss::Timeout, None, "silent")?;
        w.retry("s/b", "fail", Some(16), "wanted 0")?;
        w.extra("note", &[&"a|b", &7])?;
        w.section_tally("s", &tally)?;
        w.tally(&Tally { pending: 6, ..tally })?;
        w.end("host")
    });
    let expected = "\
OBS|meta|1|2|10
OBS|build|dev|host
OBS|context|host/na|GNU libc
OBS|guard|off|no sigaction
OBS|section|s|Title|Purpose
OBS|process|2
OBS|try|s/a|libc|strlen
OBS|measure|s/a|strlen|address|0xffffffffffffffff|address
OBS|res|s/a|crash|0xb|SIGSEGV|spec
OBS|res|s/b|pass|0x0||assumed
OBS|lost|s/c|timeout||silent
OBS|retry|s/b|fail|0x10|wanted 0
OBS|note|a b|7
OBS|sectiontally|s|1|2|3|4|5
OBS|tally|1|2|3|4|5|6
OBS|end|host
";
    assert_eq!(written.concat(), expected);
}

#[test]
fn a_result_goes_out_with_the_next_try() {
    let written = writes(|w| {
        w.attempt("s/a", "libc", "f")?;
        w.result("s/a", Status::Pass, None, "", Provenance::Spec)?;
        w.attempt("s/b", "libc", "g")
    });
    assert_eq!(written, ["OBS|try|s/a|libc|f\n", "OBS|res|s/a|pass|||spec\nOBS|try|s/b|libc|g\n"]);
}

#[test]
fn a_full_buffer_goes_out_as_whole_records() {
    let written = writes(|w| (0..50).try_for_each(|n| w.guard(true, "x".repeat(n * 40))));
    assert!(written.iter().all(|write| write.starts_with("OBS|") && write.ends_with('\n')));
    assert_eq!(written.concat().lines().count(), 50);
}

#[test]
fn long_text_is_cut_on_a_character_and_keeps_the_provenance() {
    let line = writes(|w| {
        w.result("s/a", Status::Fail, None, &"é".repeat(5000), Provenance::Implementations)
    })
    .concat();
    assert!(line.len() <= MAX_RECORD && line.ends_with("éé...|implementations\n"), "{line}");
}

#[test]
fn text_cannot_forge_a_record() {
    let line = writes(|w| w.guard(true, "a\nOBS|end|x\r\0\x1b[2J\u{85}\u{2028}b")).concat();
    assert_eq!(line, "OBS|guard|on|a OBS end x   [2J  b\n");
}

#[test]
fn a_panic_while_formatting_leaves_no_stump() {
    let written = writes(|w| {
        let panics = fmt::from_fn(|f| f.write_str("half").map(|()| panic!("in Display")));
        assert!(
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| w.guard(true, panics)))
                .is_err()
        );
        w.end("host")
    });
    assert_eq!(written, ["OBS|end|host\n"]);
}

#[test]
fn short_and_interrupted_writes_are_continued() {
    let script = vec![Ok(2), Err(SinkError::Interrupted), Ok(5), Err(SinkError::Interrupted)];
    let mut writer = Writer::new(Scripted { script, writes: Vec::new() });
    writer.end("host").unwrap();
    assert_eq!(writer.sink().writes, ["OB", "S|end", "|host\n"]);
}

#[test]
fn a_sink_that_takes_nothing_is_an_error() {
    let mut room = [0; 4];
    assert_eq!(Writer::new(IoSink(&mut room[..])).end("host"), Err(WriteError::Stalled));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_and_a_closed_pipe_are_named() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let error = Writer::new(IoSink(full)).end("host").unwrap_err();
    assert_eq!(error.to_string(), "cannot write the report: No space left on device (os error 28)");

    let (_, closed) = std::io::pipe().unwrap();
    let error = Writer::new(IoSink(closed)).end("host").unwrap_err();
    assert_eq!(error.to_string(), "cannot write the report: Broken pipe (os error 32)");
}

#[test]
fn crash_ranks_below_skip() {
    assert!([Status::Crash, Status::Skip, Status::Fail, Status::Partial, Status::Pass].is_sorted());
}

#[test]
fn malformed_ids_are_refused_with_the_reason() {
    use id::Error::{Character, EmptyPart, NoSection, Start, TooLong};
    assert_eq!(id::validate_check("035-libc/strlen/Größe_1"), Ok(()));
    let long = format!("s/{}", "x".repeat(id::MAX_LENGTH));
    for (id, error) in [
        ("", EmptyPart),
        ("s/", EmptyPart),
        ("/a", EmptyPart),
        ("s//a", EmptyPart),
        ("strlen", NoSection),
        ("s/a b", Character(' ')),
        ("s/a|b", Character('|')),
        ("s/a\x1b", Character('\x1b')),
        ("-s/a", Start('-')),
        (&long, TooLong),
    ] {
        assert_eq!(id::validate_check(id), Err(error), "{id:?}");
    }
    assert_eq!(id::validate_section("035-libc"), Ok(()));
    assert_eq!(id::validate_section("035/libc"), Err(Character('/')));
}

#[test]
fn expected_crashes_are_told_by_id() {
    assert_eq!(CheckKind::of(id::SELF_TEST), CheckKind::SelfTest { number: None });
    assert_eq!(
        CheckKind::of("000-boot/fault-guard-self-test/12-bus-error"),
        CheckKind::SelfTest { number: Some(12) }
    );
    assert_eq!(
        CheckKind::of("s/sweep/memcpy/null/huge"),
        CheckKind::Sweep { group: "s/sweep/memcpy", function: "memcpy", case: "null/huge" }
    );
    for id in [
        "000-boot/fault-guard-self-tests",
        "s/sweep",
        "s/sweep/memcpy",
        "s/gc/sweep/f/x",
        "sweep/f/x",
    ] {
        assert_eq!(CheckKind::of(id), CheckKind::Ordinary, "{id}");
    }
}
