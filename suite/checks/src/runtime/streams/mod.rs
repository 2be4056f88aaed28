//! `FILE` streams. Files are made and read back through descriptors, so that no stream judges another.

mod buffering;
mod failures;
mod formats;
mod locking;
mod model;
mod opening;
mod operations;
mod sequences;
pub mod stream;
mod wide;

use faultpad_core::Section;

use super::joined;

pub static SECTION: Section = Section::new(
    "065-stream",
    "Streams",
    "Reading, writing and positioning through a `FILE`",
    &joined!(
        opening::FIRST,
        sequences::CHECKS,
        opening::CHECKS,
        buffering::CHECKS,
        failures::CHECKS,
        locking::CHECKS,
        wide::CHECKS,
        formats::CHECKS
    ),
);

const OPENS: &str = "065-stream/fopen-gives-each-call-a-stream";
const READS: &str = "065-stream/fread-follows-the-model";
const SEEKS: &str = "065-stream/fseek-follows-the-model";
const WRITES: &str = "065-stream/fwrite-follows-the-model";
const FLUSHES: &str = "065-stream/fflush-follows-the-model";
const TELLS: &str = "065-stream/ftell-follows-the-model";
const GETS: &str = "065-stream/fgetc-follows-the-model";
const PUTS: &str = "065-stream/fputc-follows-the-model";
const UNGETS: &str = "065-stream/ungetc-follows-the-model";
const SEES_THE_END: &str = "065-stream/feof-follows-the-model";
const SEES_ERRORS: &str = "065-stream/ferror-follows-the-model";
const CLEARS: &str = "065-stream/clearerr-follows-the-model";
const GETS_LINES: &str = "065-stream/fgets-follows-the-model";
const PUTS_STRINGS: &str = "065-stream/fputs-follows-the-model";

/// The checks of the functions that a check of anything else may use freely.
const BASICS: &[&str] = &[
    READS,
    SEEKS,
    WRITES,
    FLUSHES,
    TELLS,
    GETS,
    PUTS,
    UNGETS,
    SEES_THE_END,
    SEES_ERRORS,
    CLEARS,
    GETS_LINES,
    PUTS_STRINGS,
];
