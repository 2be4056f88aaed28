//! Formats records into a fixed buffer, with no allocation and no stdio.

use core::fmt::{self, Display, Write as _};
use core::time::Duration;

use crate::bytes::any_byte;
use crate::{
    Absence, FORMAT_VERSION, Frame, IncidentKind, Loss, Provenance, Sink, Status, Tally, WriteError,
};

/// The longest record that a [`Writer`] writes, in bytes with its line feed.
pub const MAX_RECORD: usize = 1024;

/// Text stops here, so that the numbers and words behind it always fit.
const TEXT_LIMIT: usize = MAX_RECORD - 64;

/// A quicker check gets no `time` record, so that most lines of a report are the same in every run.
const SHORTEST_TIME: Duration = Duration::from_millis(50);

const ELLIPSIS: &[u8] = b"...";

/// Writes records to a [`Sink`].
///
/// Records are held, and go out together in one write at the next [`attempt`](Self::attempt),
/// [`end`](Self::end) or [`flush`](Self::flush), or when the buffer fills. Dropping the writer
/// sends nothing. In text, `|` and control characters become spaces, and what does not fit in
/// [`MAX_RECORD`] is cut and marked with `...`, so no text can break or forge a record.
pub struct Writer<S> {
    sink: S,
    held: usize,
    buffer: [u8; 2 * MAX_RECORD],
}

type Written = Result<(), WriteError>;

impl<S: Sink> Writer<S> {
    /// A writer that holds nothing yet.
    pub const fn new(sink: S) -> Self {
        Self { sink, held: 0, buffer: [0; 2 * MAX_RECORD] }
    }

    /// The sink. Records that are still held have not reached it.
    pub fn sink(&mut self) -> &mut S {
        &mut self.sink
    }

    /// `meta`, the first record: how many sections and checks will follow, skipped ones included.
    pub fn meta(&mut self, sections: u64, checks: u64) -> Written {
        self.record("meta", |line| line.count(FORMAT_VERSION).count(sections).count(checks))
    }

    /// `build`: which build of the suite this is, and its target, such as `host` or `module`.
    pub fn build(&mut self, id: &str, target: &str) -> Written {
        self.record("build", |line| line.text(id).text(target))
    }

    /// `context`: `<delivery>/<generation>`, such as `host/na`, and how that was decided.
    pub fn context(&mut self, context: &str, basis: impl Display) -> Written {
        self.record("context", |line| line.text(context).display(&basis))
    }

    /// `guard`: whether faults are caught, and what was installed or is missing.
    pub fn guard(&mut self, on: bool, detail: impl Display) -> Written {
        self.record("guard", |line| line.word(if on { "on" } else { "off" }).display(&detail))
    }

    /// `libc`: the C library under test, such as `glibc 2.36`, and its file or how it was identified.
    pub fn libc(&mut self, name: impl Display, basis: impl Display) -> Written {
        self.record("libc", |line| line.display(&name).display(&basis))
    }

    /// `filter`: the user's filters, which selected the checks. With none, nothing is written.
    pub fn filter<'a>(&mut self, words: impl IntoIterator<Item = &'a str>) -> Written {
        let mut words = words.into_iter();
        let Some(first) = words.next() else { return Ok(()) };
        self.record("filter", |line| {
            line.text(first);
            words.flat_map(|word| [" ", word]).for_each(|text| line.append(text));
            line
        })
    }

    /// `section`: opens a section.
    pub fn section(&mut self, id: &str, title: &str, purpose: &str) -> Written {
        self.record("section", |line| line.text(id).text(title).text(purpose))
    }

    /// `try`: announces a call. It is out, with everything held before it, when this returns.
    #[inline]
    pub fn attempt(&mut self, id: &str, library: &str, symbol: &str) -> Written {
        self.record("try", |line| line.text(id).text(library).text(symbol))?;
        self.flush()
    }

    /// `res`: the verdict on a check.
    pub fn result(
        &mut self,
        id: &str,
        status: Status,
        value: Option<u64>,
        detail: &str,
        provenance: Provenance,
    ) -> Written {
        self.record("res", |line| {
            line.text(id).word(status.as_str()).value(value).text(detail).word(provenance.as_str())
        })
    }

    /// `measure`: a number with no verdict, such as an address or a time.
    pub fn measure(
        &mut self,
        id: &str,
        symbol: &str,
        quantity: &str,
        value: u64,
        unit: &str,
    ) -> Written {
        self.record("measure", |line| {
            line.text(id).text(symbol).text(quantity).value(Some(value)).text(unit)
        })
    }

    /// `lost`: a supervisor's account of a `try` that never returned.
    pub fn lost(
        &mut self,
        id: &str,
        loss: Loss,
        value: Option<u64>,
        detail: impl Display,
    ) -> Written {
        self.record("lost", |line| line.text(id).word(loss.as_str()).value(value).display(&detail))
    }

    /// `retry`: how a check went the first time (a status or `lost`), before it went differently in a fresh process.
    pub fn retry(
        &mut self,
        id: &str,
        first: &str,
        value: Option<u64>,
        detail: impl Display,
    ) -> Written {
        self.record("retry", |line| line.text(id).text(first).value(value).display(&detail))
    }

    /// `retry` with the word `later`: how a check went in another process, after its `res` was written.
    pub fn later_retry(
        &mut self,
        id: &str,
        outcome: &str,
        value: Option<u64>,
        detail: impl Display,
    ) -> Written {
        self.record("retry", |line| {
            line.text(id).text(outcome).value(value).display(&detail).word("later")
        })
    }

    /// `culprit`: the check `id` goes wrong only after the check `culprit` has run in its process.
    pub fn culprit(&mut self, id: &str, culprit: &str) -> Written {
        self.record("culprit", |line| line.text(id).text(culprit))
    }

    /// `incident`: a fault or a death that is no check's result. It is charged to the check `id`,
    /// or with `None` to the run. A fault's `cause` is [`Loss::Signal`].
    pub fn incident(
        &mut self,
        id: Option<&str>,
        kind: IncidentKind,
        cause: Loss,
        value: Option<u64>,
        detail: impl Display,
    ) -> Written {
        self.record("incident", |line| {
            let line = line.text(id.unwrap_or_default()).word(kind.as_str());
            line.word(cause.as_str()).value(value).display(&detail)
        })
    }

    /// `frame`: the next frame outwards of a backtrace. Like [`log`](Self::log) and
    /// [`output`](Self::output), it describes the next `res`, `lost`, `retry` or `incident` with
    /// this id, which is empty for an incident of the run.
    pub fn frame(&mut self, id: &str, frame: &Frame<&str>) -> Written {
        // A C++ name can fill a whole record, which would leave no room for the file.
        const LONGEST_NAME: usize = 300;
        let (name, rest) =
            frame.function.split_at(frame.function.floor_char_boundary(LONGEST_NAME));
        self.record("frame", |line| {
            line.text(id).text(name).append(if rest.is_empty() { "" } else { "..." });
            line.text(frame.file).count_or_empty(frame.line.map(u64::from));
            line.text(frame.module).value(frame.offset);
            line.word(if frame.inlined { "inlined" } else { "" });
            line.count(frame.repeats.into()).count(frame.cycle.into())
        })
    }

    /// `log`: one line that the emulator logged during the check.
    pub fn log(&mut self, id: &str, text: impl Display) -> Written {
        self.record("log", |line| line.text(id).display(&text))
    }

    /// `failure`: an expectation that failed, other than the one in the check's detail.
    pub fn failure(&mut self, id: &str, text: impl Display) -> Written {
        self.record("failure", |line| line.text(id).display(&text))
    }

    /// `output`: one line that the check printed.
    pub fn output(&mut self, id: &str, text: impl Display) -> Written {
        self.record("output", |line| line.text(id).display(&text))
    }

    /// `missing`: the check's `res`, which follows, is explained by a function that is not implemented.
    pub fn missing(&mut self, id: &str, library: &str, symbol: &str, basis: Absence) -> Written {
        self.record("missing", |line| line.text(id).text(library).text(symbol).word(basis.as_str()))
    }

    /// `time`: how long the check took, before its `res` or `lost`. Under 50 ms, nothing is written.
    #[inline]
    pub fn time(&mut self, id: &str, time: Duration) -> Written {
        if time < SHORTEST_TIME {
            return Ok(());
        }
        let microseconds = time.as_micros().try_into().unwrap_or(u64::MAX);
        self.record("time", |line| line.word("check").text(id).count(microseconds))
    }

    /// `process`: the outcomes that follow come from a fresh process, the `number`th that a supervisor started.
    pub fn process(&mut self, number: u64) -> Written {
        self.record("process", |line| line.count(number))
    }

    /// `sectiontally`: closes a section.
    pub fn section_tally(&mut self, id: &str, tally: &Tally) -> Written {
        self.record("sectiontally", |line| line.text(id).tally(tally))
    }

    /// `tally`: the counts of the whole run.
    pub fn tally(&mut self, tally: &Tally) -> Written {
        self.record("tally", |line| line.tally(tally))
    }

    /// `end`, the last record, with the name of the output channel. Everything is out when this returns.
    pub fn end(&mut self, channel: &str) -> Written {
        self.record("end", |line| line.text(channel))?;
        self.flush()
    }

    /// A record of any other kind.
    pub fn extra(&mut self, kind: &'static str, fields: &[&dyn Display]) -> Written {
        self.record(kind, |line| fields.iter().fold(line, |line, field| line.display(field)))
    }

    /// Sends every held record. After an error they are gone.
    #[inline]
    pub fn flush(&mut self) -> Written {
        self.sink.write_all(&self.buffer[..core::mem::take(&mut self.held)])
    }

    /// A record counts as held only once it is whole, so a `Display` that panics leaves no stump.
    fn record(
        &mut self,
        kind: &str,
        fields: impl for<'l, 'b> FnOnce(&'l mut Line<'b>) -> &'l mut Line<'b>,
    ) -> Written {
        if self.held > MAX_RECORD {
            self.flush()?;
        }
        let bytes = &mut self.buffer[self.held..][..MAX_RECORD - 1];
        let mut line = Line { bytes, length: 0, cut: false };
        line.push(b"OBS");
        let length = fields(line.word(kind)).length;
        self.buffer[self.held + length] = b'\n';
        self.held += length + 1;
        Ok(())
    }
}

/// Whether some reader or terminal would take this for the end of a field or line, or for a command.
pub(crate) fn breaks_record(c: char) -> bool {
    c.is_control() || matches!(c, '|' | '\u{2028}' | '\u{2029}')
}

/// One record in the making, without its line feed.
struct Line<'a> {
    bytes: &'a mut [u8],
    length: usize,
    /// Text has reached [`TEXT_LIMIT`], and all further text is dropped.
    cut: bool,
}

impl Line<'_> {
    #[inline]
    fn push(&mut self, bytes: &[u8]) {
        if let Some(room) = self.bytes.get_mut(self.length..self.length + bytes.len()) {
            room.copy_from_slice(bytes);
            self.length += bytes.len();
        }
    }

    #[inline]
    fn word(&mut self, word: &str) -> &mut Self {
        self.push(b"|");
        self.push(word.as_bytes());
        self
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.push(b"|");
        self.append(text);
        self
    }

    fn display(&mut self, text: &dyn Display) -> &mut Self {
        self.push(b"|");
        // An error means that the text was cut or its `Display` gave up. What it wrote stands.
        let _ = write!(self, "{text}");
        self
    }

    fn append(&mut self, text: &str) {
        if self.cut || text.is_empty() {
            return;
        }
        let fits = text.floor_char_boundary(TEXT_LIMIT.saturating_sub(self.length));
        let (kept, dropped) = text.split_at(fits);
        if !any_byte(kept.as_bytes(), |byte| !matches!(byte, b' '..=b'~') | (byte == b'|')) {
            self.push(kept.as_bytes());
        } else {
            for c in kept.chars().map(|c| if breaks_record(c) { ' ' } else { c }) {
                self.push(c.encode_utf8(&mut [0; 4]).as_bytes());
            }
        }
        if !dropped.is_empty() {
            self.push(ELLIPSIS);
            self.cut = true;
        }
    }

    fn value(&mut self, value: Option<u64>) -> &mut Self {
        match value {
            Some(value) => self.word("0x").digits::<16>(value),
            None => self.word(""),
        }
    }

    fn count(&mut self, count: u64) -> &mut Self {
        self.word("").digits::<10>(count)
    }

    fn count_or_empty(&mut self, count: Option<u64>) -> &mut Self {
        match count {
            Some(count) => self.count(count),
            None => self.word(""),
        }
    }

    fn tally(&mut self, tally: &Tally) -> &mut Self {
        let written = if tally.pending == 0 { 5 } else { 6 };
        tally.counts().into_iter().take(written).fold(self, Self::count)
    }

    fn digits<const RADIX: u64>(&mut self, mut number: u64) -> &mut Self {
        let mut digits = [0; 20];
        let mut start = digits.len();
        while start == digits.len() || number > 0 {
            start -= 1;
            digits[start] = b"0123456789abcdef"[(number % RADIX) as usize];
            number /= RADIX;
        }
        self.push(&digits[start..]);
        self
    }
}

impl fmt::Write for Line<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.append(text);
        if self.cut { Err(fmt::Error) } else { Ok(()) }
    }
}
