use faultpad_report::diff::{self, Diff};
use faultpad_report::read::{Event, Run, Scanner, parse_value};
use faultpad_report::text::Colour;
use faultpad_report::{IoSink, Provenance, Status, Tally, Writer, pretty, verify};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// Bytes that are often close to a report, so that the parser gets past the marker.
fn nearly_a_log() -> impl Strategy<Value = Vec<u8>> {
    let starts = "meta|1|,build|,section|,try|,res|,lost|,retry|,sym|,tally|,sectiontally|,end|,guard|,measure|,process,incident|,culprit|,frame|,log|,output|,missing|,time|check|,filter|";
    let pieces = "|,|,|,s/a|,s/b|,s/sweep/f/x|,pass|,crash|,1|,18446744073709551615|,\n,\r,\0,\x1b[,\x1b],m,#,é,\u{9b},\u{ffff},<,OBS|";
    let piece = prop_oneof![
        3 => select(Vec::from_iter(starts.split(','))).prop_map(|start| format!("\nOBS|{start}").into_bytes()),
        9 => select(Vec::from_iter(pieces.split(','))).prop_map(Vec::from),
        1 => any::<Vec<u8>>(),
    ];
    prop::collection::vec(piece, 0..120).prop_map(|pieces| pieces.concat())
}

fn events(pieces: std::slice::Chunks<'_, u8>) -> Vec<String> {
    let (mut scanner, mut seen) = (Scanner::default(), Vec::new());
    let mut keep = |event: Event<'_>| {
        match event {
            Event::Noise(noise) => seen.extend(noise.lines()),
            other => seen.push(format!("{other:?}")),
        }
        std::io::Result::Ok(())
    };
    pieces.for_each(|piece| scanner.feed(piece, &mut keep).unwrap());
    scanner.finish(&mut keep).unwrap();
    seen
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_is_written_is_read_back(
        results in prop::collection::vec(
            (select(Status::ALL), any::<Option<u64>>(), "(?s)(.|OBS\\|end\\|x|\n|#){0,40}", select(Provenance::ALL)),
            0..12,
        ),
        title in "(?s).{0,600}",
    ) {
        let (mut log, mut tally) = (Vec::new(), Tally::default());
        let mut writer = Writer::new(IoSink(&mut log));
        writer.meta(1, results.len() as u64)?;
        writer.build("dev", "host")?;
        writer.section("s", &title, &title)?;
        for (n, (status, value, detail, provenance)) in results.iter().enumerate() {
            writer.attempt(&format!("s/{n}"), &title, detail)?;
            writer.result(&format!("s/{n}"), *status, *value, detail, *provenance)?;
            tally.record(*status);
        }
        writer.section_tally("s", &tally)?;
        writer.tally(&tally)?;
        writer.end("host")?;

        prop_assert_eq!(verify::verify(&log[..], None)?.problems, []);
        let run = Run::read(&log[..], None)?;
        prop_assert_eq!((run.len(), run.tally, run.origin.runs), (results.len(), Some(tally), 1));
        for (check, (status, value, detail, provenance)) in run.checks().zip(results) {
            let detail = detail.replace(|c: char| c.is_control() || "|\u{2028}\u{2029}".contains(c), " ");
            prop_assert_eq!(
                (check.outcome, parse_value(check.value), check.detail, check.provenance),
                (status.into(), value, &*detail, provenance.as_str())
            );
        }
    }

    #[test]
    fn the_size_of_the_pieces_changes_nothing(log in nearly_a_log(), size in 1..40_usize) {
        prop_assert_eq!(events(log.chunks(size)), events(log.chunks(usize::MAX)));
    }

    #[test]
    fn arbitrary_bytes_cause_no_panic_and_reach_no_terminal(log in nearly_a_log(), other in nearly_a_log()) {
        let mut out = Vec::new();
        if let Ok(verdict) = verify::verify(&log[..], None) {
            verdict.write(&mut out, "log", Colour::Off)?;
        }
        let followed = pretty::follow(&log[..], None, &mut out, pretty::Options::default());
        if let (Ok(run), Ok(other)) = (followed, Run::read(&other[..], None)) {
            out.extend(run.notes().concat().bytes());
            if let Ok(diff) = Diff::new(&run, &other, &diff::Options::default()) {
                diff.write(&mut out, Colour::Off, true)?;
            }
            if let Ok(diff) = Diff::new(&run, &run, &diff::Options::default()) {
                let is_flawed = run.shortfall().is_some() || run.notes().concat().contains("repeat");
prop_assert!(is_flawed || !diff.got_worse());
            }
            #[cfg(feature = "views")]
            {
                use faultpad_report::compare::{Comparison, NamedRun};
                faultpad_report::export::write_junit(&run, &mut out)?;
                let runs = [run, other].map(|run| NamedRun { name: "run".into(), run });
                let comparison = Comparison::new(&runs);
                comparison.write_text(&mut out, Colour::Off)?;
                comparison.write_markdown(&mut out)?;
                comparison.write_html(&mut out)?;
            }
        }
        let out = String::from_utf8(out)?;
        prop_assert!(!out.contains(|c: char| c != '\n' && c.is_control() || c == '\u{ffff}'), "{out:?}");
    }
}
