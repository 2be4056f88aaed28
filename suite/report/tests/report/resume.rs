//! The rules for continuing a run, and what a launch and its supervisor say to each other.

use faultpad_report::filter::Substrings;
use faultpad_report::read::Record;
use faultpad_report::resume::{
    Assignment, Attempt, BadWord, Evidence, Finding, Journal, Message, NextStep, Numbers,
    OutOfOrder, Padding, Progress,
};
use faultpad_report::{IoSink, Status, Writer};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

#[test]
fn with_inexact_evidence_even_a_first_check_must_die_twice() {
    for (evidence, first_step) in
        [(Evidence::Exact, NextStep::Lose), (Evidence::Inexact, NextStep::Repeat)]
    {
        let mut progress = Progress::new(7, evidence);
        assert_eq!(progress.attempt("s/a"), Ok(Attempt::First));
        assert_eq!(progress.process_died(), first_step);
        progress.process_started();
        assert_eq!(progress.attempt("s/a"), Ok(Attempt::Repeat));
        assert_eq!((progress.process_died(), progress.next()), (NextStep::Lose, 7));
    }
}

#[test]
fn records_that_cannot_follow_one_another_are_refused() {
    let mut progress = Progress::new(0, Evidence::Exact);
    progress.attempt("s/a").unwrap();
    assert_eq!(progress.attempt("s/b"), Err(OutOfOrder));
    assert_eq!(progress.settle("s/b"), Err(OutOfOrder));
    progress.settle("s/a").unwrap();
    assert_eq!(progress.settle("s/a"), Err(OutOfOrder));
    assert_eq!(progress.attempt(&"x".repeat(201)), Err(OutOfOrder));
    assert_eq!(progress.process_died(), NextStep::Continue);
}

#[test]
fn a_journal_that_is_cut_anywhere_gives_the_state_of_its_whole_lines() {
    // Each record, and what runs next if the process dies straight after it.
    let records = [
        ("meta|1|1|3", None),
        ("build|b|module", None),
        ("section|s||", Some((0, NextStep::Continue))),
        ("try|s/a||", Some((0, NextStep::Repeat))),
        ("process|2", Some((0, NextStep::Lose))),
        ("retry|s/a|lost||", Some((0, NextStep::Lose))),
        ("res|s/a|pass|||spec", Some((1, NextStep::Continue))),
        ("try|s/b||", Some((1, NextStep::Repeat))),
        ("process|3", Some((1, NextStep::Lose))),
        ("lost|s/b|unknown||", Some((2, NextStep::Continue))),
        ("process|4", Some((2, NextStep::Continue))),
        ("res|s/c|skip|||spec", Some((3, NextStep::Continue))),
        ("sectiontally|s|1|0|0|1|0", Some((3, NextStep::Continue))),
        ("tally|1|0|0|1|0", Some((3, NextStep::Continue))),
        ("end|host", None),
    ];
    let report: String = records.iter().map(|(record, _)| format!("OBS|{record}\n")).collect();
    for length in 0..=report.len() {
        let whole_lines = report[..length].matches('\n').count();
        let journal = Journal::read(&report.as_bytes()[..length], |_, _, _| {});
        let next = journal.map(|mut journal| {
            let kept = &report[..journal.kept_bytes];
            assert!(
                kept.ends_with('\n') && !kept.contains("OBS|tally") && !kept.ends_with("lost||\n")
            );
            (journal.progress.next(), journal.progress.process_died())
        });
        assert_eq!(next, whole_lines.checked_sub(1).and_then(|last| records[last].1), "{length}");
    }
}

#[test]
fn every_message_is_read_as_it_was_written() {
    use Message::*;
    let finding = |value| Finding { status: Status::Crash, value, detail: "SIGSEGV reading 0x0" };
    for message in [
        Accepted,
        Needed,
        Prerequisite { number: 3, id: "s/a" },
        PrerequisiteFailed(finding(None)),
        Untrusted,
        Suspect(finding(Some(u64::MAX))),
        Leaving,
        ScratchMade,
        ScratchRemoved,
        Padding,
        Flushed,
    ] {
        let mut line = Vec::new();
        let mut writer = Writer::new(IoSink(&mut line));
        message.write(&mut writer).and_then(|()| writer.flush()).unwrap();
        let Ok(Record::Other { kind: Message::KIND, fields }) =
            Record::parse(str::from_utf8(&line).unwrap().trim_end())
        else {
            panic!("{message:?}")
        };
        assert_eq!(Message::parse(fields), Some(message));
    }
}

#[test]
fn an_assignment_is_read_as_it_was_written_and_a_bad_one_is_refused() {
    let mut checks = String::new();
    Numbers::write([9..10, 4..4, 2..5, 7..u64::MAX], &mut checks);
    let sent = Assignment {
        name: "ab-2",
        checks: Numbers::parse(&checks),
        unmet: Numbers::parse("1").unwrap(),
        padding: Padding::Calls,
        is_last: true,
        leftovers: "ab-1,ab-0",
        ..Assignment::default()
    };
    let (words, mut received) = (sent.to_string(), Assignment::default());
    assert!(words.lines().all(|word| received.take(word) == Ok(true)));
    assert_eq!(received, sent);
    assert!(received.checks.unwrap().below(10).eq([9, 2, 3, 4, 7, 8, 9]));
    for word in
        ["--launch=../x", "--leftovers=a,b/c", "--checks=1..", "--unmet=x", "--padding=more"]
    {
        assert_eq!(received.take(word), Err(BadWord));
    }
    assert_eq!(received.take("--sweep"), Ok(false));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn substrings_agree_with_contains(parts in prop::collection::vec("[abé]{0,5}", 0..40), id in "[abé/]{0,12}") {
        let parts = || parts.iter().map(String::as_str);
        let mut set = Substrings::new(vec![0; Substrings::slots_for(parts())], parts());
        let wanted = parts().any(|part| id.contains(part));
        prop_assert_eq!((set.matches(&id), set.any_in(&id)), (wanted, wanted));
        prop_assert!(parts().all(|part| set.was_found(part) == id.contains(part)));
    }
}
