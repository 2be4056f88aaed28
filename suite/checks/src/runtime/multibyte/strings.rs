//! Whole strings.

use fastrand::Rng;
use faultpad_core::{Outcome, Probe};

use super::{INCOMPLETE, INVALID, Restartable, State, gave, malformed, mbrtowc};
use crate::runtime::text::area::Area;
use crate::runtime::text::callee::{Callee, Characters, callee, input, out};
use crate::runtime::text::locale::Locale;
use crate::runtime::text::{one_in, pick, quoted, seeded};

type Units = heapless::Vec<u32, 400>;

/// A character as the function reads it and as it writes it. A malformed one writes nothing.
struct Step {
    read: heapless::Vec<u32, 8>,
    written: Option<heapless::Vec<u32, 8>>,
}

fn step(rng: &mut Rng, locale: Locale, to: Characters, is_valid: bool) -> Step {
    let character = locale.character(rng);
    let narrow = character.encode_utf8(&mut [0; 4]).bytes().map(u32::from).collect();
    let wide = [character.into()].into_iter().collect();
    match (to, is_valid) {
        (Characters::Wide, true) => Step { read: narrow, written: Some(wide) },
        (Characters::Narrow, true) => Step { read: wide, written: Some(narrow) },
        (Characters::Wide, false) => {
            let mut read: heapless::Vec<u32, 8> =
                malformed(rng).into_iter().map(u32::from).collect();
            // A character that is cut short, perhaps by the NUL.
            read.truncate(if one_in(rng, 4) { 1 } else { read.len() });
            Step { read, written: None }
        }
        (Characters::Narrow, false) => Step {
            read: [pick(rng, &[0xD800, 0xDC00, 0xDF00])].into_iter().collect(),
            written: None,
        },
    }
}

fn converts(
    probe: &Probe,
    callee: &Callee,
    to: Characters,
    restartable: Restartable,
    locale: Locale,
) -> Outcome {
    locale.enter(probe)?;
    let from = if to == Characters::Wide { Characters::Narrow } else { Characters::Wide };
    let (rng, mut source, mut target) =
        (&mut seeded(), Area::new(probe, from, 400, 1)?, Area::new(probe, to, 400, 2)?);
    let cases = if locale == Locale::C { 150 } else { 600 };
    for length in (0..cases).map(|case| case * case * 40 / (cases * cases)) {
        let is_malformed = locale == Locale::Utf8 && one_in(rng, 5);
        // Runs of ASCII reach the loops that take a word at a time.
        let others = pick(rng, &[1, 2, 12]);
        let mut steps = heapless::Vec::<Step, 41>::new();
        for index in 0..length + usize::from(is_malformed) {
            let locale = if one_in(rng, others) { locale } else { Locale::C };
            steps.extend([step(rng, locale, to, index < length)]);
        }
        let mut text: Units = steps.iter().flat_map(|step| step.read.iter().copied()).collect();
        text.extend(
            pick(rng, &[&[0][..], &[0x7A, 0]]).iter().skip(usize::from(!is_malformed)).copied(),
        );
        if text.last() != Some(&0) {
            text.extend([0]);
        }
        let whole: usize = steps.iter().flat_map(|step| &step.written).map(|it| it.len()).sum();
        let only_counts = one_in(rng, 4);
        // With less room than the text has bytes, glibc stops inside the malformed character.
        let room = match rng.u8(..3) {
            _ if is_malformed => whole.max(text.len()) + rng.usize(1..9),
            0 => rng.usize(..=whole),
            _ => whole + rng.usize(..6),
        };

        let (mut wanted, mut read) = (Units::new(), 0);
        for Step { read: units, written } in &steps {
            let Some(written) =
                written.as_ref().filter(|it| only_counts || wanted.len() + it.len() <= room)
            else {
                break;
            };
            wanted.extend(written.iter().copied());
            read += units.len();
        }
        let (length, is_finished) =
            (wanted.len(), !is_malformed && wanted.len() == whole && whole < room);
        wanted.extend(is_finished.then_some(0));

        let (start, mut state) = (source.place(&text), State::default());
        let (mut rest, buffer) = (start, target.reserve(room));
        let arguments = [
            if only_counts { 0 } else { buffer },
            if restartable == Restartable::Yes { out(&mut rest) } else { start },
            room,
            if rng.bool() || is_malformed { out(&mut state) } else { 0 },
        ];
        probe.set_errno(0);
        // SAFETY: the text is terminated, and the buffer is null or has that room.
        let result = (unsafe { callee.call(&arguments) } as isize, probe.errno());
        let buffer = if only_counts { "NULL" } else { "a buffer" };
        let what = format_args!("{callee} of {} into {buffer} of {room}", quoted(&text));
        gave(probe, what, result, if is_malformed { INVALID } else { length as isize })?;
        if !only_counts {
            target.holds(probe, what, &wanted)?;
        }
        if restartable == Restartable::Yes {
            let wanted = if only_counts { Some(0) } else { (!is_finished).then_some(read) };
            source.points_at(probe, format_args!("the source after {what}"), rest, wanted)?;
        }
    }
    Ok(())
}

pub fn widens(probe: &Probe, callee: &Callee, restartable: Restartable, locale: Locale) -> Outcome {
    converts(probe, callee, Characters::Wide, restartable, locale)
}

pub fn narrows(
    probe: &Probe,
    callee: &Callee,
    restartable: Restartable,
    locale: Locale,
) -> Outcome {
    converts(probe, callee, Characters::Narrow, restartable, locale)
}

/// `mbsrtowcs` goes on from the state that `mbrtowc` left inside a character.
pub fn resumes(probe: &Probe, callee: &Callee) -> Outcome {
    Locale::Utf8.enter(probe)?;
    let mut target = Area::new(probe, Characters::Wide, 8, 1)?;
    for text in ["éa\0", "€é\0", "\u{10348}\0"] {
        let wanted: Units = text.chars().map(u32::from).collect();
        let first = text.chars().next().filter(|&first| first <= Locale::Utf8.last());
        for (cut, only_counts) in
            (1..first.map_or(0, char::len_utf8)).flat_map(|cut| [(cut, false), (cut, true)])
        {
            let (mut state, mut rest) = (State::default(), input(&text.as_bytes()[cut..]));
            let to = if only_counts { 0 } else { target.reserve(8) };
            // SAFETY: the text is terminated, and the buffer is null or has that room.
            let (begun, length) = unsafe {
                let begun = callee!(Wide mbrtowc).call(&[0, input(text), cut, out(&mut state)]);
                (begun as isize, callee.call(&[to, out(&mut rest), 8, out(&mut state)]))
            };
            let what = format_args!("{} after its first {cut} bytes", quoted(text.as_bytes()));
            probe.equal(what, (begun, length), (INCOMPLETE, wanted.len() - 1))?;
            if !only_counts {
                target.holds(probe, what, &wanted)?;
                // SAFETY: the input has one byte, the state is a local, and no result is stored.
                let next =
                    unsafe { callee!(Wide mbrtowc).call(&[0, input(b"a"), 1, out(&mut state)]) };
                probe.equal(
                    format_args!("the next character's length, with the state of {what}"),
                    next,
                    1,
                )?;
            }
        }
    }
    Ok(())
}
