//! Wide strings. The console's `wchar_t` has 16 bits, so none of these can be the host's. In the
//! "C" locale each byte is one character.

use crate::boundary::{Export, Ptr, copy};
use crate::errno::{EILSEQ, Result};

type Wide = Ptr<u16>;

const ALL: usize = usize::MAX;

pub fn exports() -> Vec<Export> {
    exports! {
        length => plain wcslen;
        |one, other| compare(terminated(one), terminated(other)) => plain wcscmp, plain wcscoll;
        |one, other, most| compare(terminated(one).take(most), terminated(other).take(most)) => plain wcsncmp;
        |one, other, count| compare(units(one).take(count), units(other).take(count)) => plain wmemcmp;
        |to, from| store(to, terminated(from)) => plain wcscpy;
        |to, from, count| store(to, text(from).chain(std::iter::repeat(0)).take(count)) => plain wcsncpy;
        |to, from| append(to, from, ALL) => plain wcscat;
        append => plain wcsncat;
        |to, unit: u32, count| store(to, std::iter::repeat_n(unit as u16, count)) => plain wmemset;
        |to: Wide, from: usize, count: usize| host!(memmove(to.0 as _, from as _, count.saturating_mul(2))) as usize
            => plain wmemmove, plain wmemcpy;
        |from, unit: u32| found(from, terminated(from).position(|it| it == unit as u16)) => plain wcschr;
        |from, unit: u32| found(from, (0..=length(from)).rfind(|&at| from.nth(at).read() == unit as u16)) => plain wcsrchr;
        |from, unit: u32, count| found(from, units(from).take(count).position(|it| it == unit as u16)) => plain wmemchr;
        |from, set| found(from, text(from).position(|unit| holds(set, unit))) => plain wcspbrk;
        |from, set| text(from).take_while(|&unit| holds(set, unit)).count() => plain wcsspn;
        |from, set| text(from).take_while(|&unit| !holds(set, unit)).count() => plain wcscspn;
        |from, most| units::<u16>(from).take(most).take_while(|&unit| unit != 0).count() => plain wcsnlen_s;
        search => plain wcsstr;
        widen_one => posix mbtowc;
        |from, most| widen_one(Ptr::at(0), from, most) => posix mblen;
        narrow_one => posix wctomb;
        widen => plain mbstowcs;
        narrow => posix wcstombs;
    }
}

pub fn units<T: Copy>(from: Ptr<T>) -> impl Iterator<Item = T> {
    (0..).map(move |at| from.nth(at).read())
}

fn text(from: Wide) -> impl Iterator<Item = u16> {
    units(from).take_while(|&unit| unit != 0)
}

fn terminated(from: Wide) -> impl Iterator<Item = u16> {
    text(from).chain([0])
}

fn length(from: Wide) -> usize {
    text(from).count()
}

fn holds(set: Wide, unit: u16) -> bool {
    text(set).any(|member| member == unit)
}

fn compare(one: impl Iterator<Item = u16>, other: impl Iterator<Item = u16>) -> i32 {
    one.cmp(other) as i32
}

fn found(from: Wide, at: Option<usize>) -> usize {
    at.map_or(0, |at| from.nth(at).0)
}

fn store(to: Wide, units: impl Iterator<Item = u16>) -> Wide {
    units.enumerate().for_each(|(at, unit)| to.nth(at).write(unit));
    to
}

fn append(to: Wide, from: Wide, most: usize) -> Wide {
    store(to.nth(length(to)), text(from).take(most).chain([0]));
    to
}

fn search(from: Wide, wanted: Wide) -> usize {
    let starts = |&at: &usize| text(from.nth(at)).take(length(wanted)).eq(text(wanted));
    found(from, (0..=length(from)).find(starts))
}

/// With no text, this and [`narrow_one`] say that the encoding has no shift states.
fn widen_one(to: Wide, from: Ptr<u8>, most: usize) -> Result<i32> {
    let Some(from) = from.non_null() else { return Ok(0) };
    let byte = units(from).take(most).next().ok_or(EILSEQ)?;
    to.write_unless_null(byte.into());
    Ok((byte != 0).into())
}

fn narrow_one(to: Ptr<u8>, unit: u32) -> Result<i32> {
    let Some(to) = to.non_null() else { return Ok(0) };
    to.write(u8::try_from(unit as u16).map_err(|_| EILSEQ)?);
    Ok(1)
}

fn widen(to: Wide, from: Ptr<u8>, room: usize) -> usize {
    let length = super::length(from.0);
    if to.0 == 0 {
        return length;
    }
    store(to, units(from).take(room.min(length + 1)).map(u16::from));
    length.min(room)
}

fn narrow(to: usize, from: Wide, room: usize) -> Result<usize> {
    let room = if to == 0 { ALL } else { room };
    let bytes = terminated(from).take(room).map(|unit| u8::try_from(unit).map_err(|_| EILSEQ));
    let bytes = bytes.collect::<Result<Vec<u8>>>()?;
    if to != 0 {
        copy(to, bytes.as_ptr() as usize, bytes.len());
    }
    Ok(bytes.strip_suffix(&[0]).unwrap_or(&bytes).len())
}
