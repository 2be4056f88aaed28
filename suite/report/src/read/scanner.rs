//! Turns a stream of bytes into records and noise.

use memchr::{memchr, memchr_iter, memmem, memrchr};

use super::line::{Candidate, Quoting, clean, find_record};
use super::record::{Damage, Record};

/// The longest line that is read, in bytes. A longer one is skipped as [`Damage::Overlong`].
pub const MAX_LINE: usize = 1 << 20;

/// What a [`Scanner`] found. Lines are numbered from 1.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A record.
    Record {
        /// The number of its line.
        line: u64,
        /// The line from `OBS|` on, without colour or line ending.
        text: &'a str,
        /// Its fields.
        record: Record<'a>,
    },
    /// A line that could not be read. After [`Damage::Torn`] and [`Damage::Joined`], what is certain
    /// of it follows.
    Damaged {
        /// The number of the line.
        line: u64,
        /// What is wrong with it.
        damage: Damage,
    },
    /// Lines that hold no record.
    Noise(Noise<'a>),
}

/// One or more whole lines that hold no record. They cost nothing until they are asked for.
#[derive(Clone, Copy, Debug)]
pub struct Noise<'a>(&'a [u8]);

impl Noise<'_> {
    /// Each line as text, without colour. Use `.rev().take(n)` for the last few.
    pub fn lines(&self) -> impl DoubleEndedIterator<Item = String> {
        let lines = self.0.split_inclusive(|&byte| byte == b'\n');
        lines.map(|line| clean(line, &mut String::new()).to_owned())
    }
}

/// Finds records in one stream of UTF-8, in whatever pieces it arrives, in bounded memory.
///
/// ```
/// use faultpad_report::read::{Event, Record, Scanner};
///
/// let mut scanner = Scanner::default();
/// let mut tried = Vec::new();
/// for piece in ["booting\n[Tty] \x1b[37mOBS|try|035-li", "bc/strlen|libc|strlen\x1b[0m\r\n"] {
///     scanner.feed(piece.as_bytes(), |event| {
///         if let Event::Record { record: Record::Try { id, .. }, .. } = event {
///             tried.push(id.to_owned());
///         }
///         std::io::Result::Ok(())
///     })?;
/// }
/// assert_eq!(tried, ["035-libc/strlen"]);
/// # std::io::Result::Ok(())
/// ```
#[derive(Debug, Default)]
pub struct Scanner {
    lines: Lines,
    /// The start of a line whose end has not come yet.
    unfinished: Vec<u8>,
    /// That line is too long, and is being skipped.
    skipping: bool,
    without_nuls: Vec<u8>,
}

impl Scanner {
    /// Reports every line that `bytes` completes. It stops at the first error from `on_event`.
    pub fn feed<E>(
        &mut self,
        bytes: &[u8],
        mut on_event: impl FnMut(Event<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        // No piece can hold a whole overlong line, so only `unfinished` needs measuring.
        for piece in bytes.chunks(MAX_LINE) {
            if memchr(0, piece).is_none() {
                self.feed_piece(piece, &mut on_event)?;
                continue;
            }
            let mut kept = std::mem::take(&mut self.without_nuls);
            kept.clear();
            let mut start = 0;
            for nul in memchr_iter(0, piece).chain([piece.len()]) {
                kept.extend_from_slice(&piece[start..nul]);
                start = nul + 1;
            }
            self.feed_piece(&kept, &mut on_event)?;
            self.without_nuls = kept;
        }
        Ok(())
    }

    /// The stream has ended: reports a last line that has no line feed.
    pub fn finish<E>(
        &mut self,
        mut on_event: impl FnMut(Event<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let rest = std::mem::take(&mut self.unfinished);
        if rest.is_empty() { Ok(()) } else { self.lines.one(&rest, &mut on_event) }
    }

    /// The first line whose record was passed over as a quotation.
    pub(super) fn first_quotation(&self) -> Option<(u64, Quoting)> {
        self.lines.first_quotation
    }

    fn feed_piece<E>(
        &mut self,
        mut piece: &[u8],
        on_event: &mut impl FnMut(Event<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.skipping || !self.unfinished.is_empty() {
            let end = memchr(b'\n', piece);
            let (head, rest) = piece.split_at(end.map_or(piece.len(), |at| at + 1));
            piece = rest;
            if !self.skipping && self.unfinished.len() + end.unwrap_or(head.len()) > MAX_LINE {
                self.skipping = true;
                self.unfinished.clear();
                self.lines.count += 1;
                on_event(Event::Damaged { line: self.lines.count, damage: Damage::Overlong })?;
            }
            if self.skipping {
                self.skipping = end.is_none();
            } else {
                self.unfinished.extend_from_slice(head);
                if end.is_some() {
                    self.lines.one(&self.unfinished, on_event)?;
                    self.unfinished.clear();
                }
            }
        }
        let (whole, tail) = piece.split_at(memrchr(b'\n', piece).map_or(0, |at| at + 1));
        self.unfinished.extend_from_slice(tail);
        self.lines.many(whole, on_event)
    }
}

/// Numbers and classifies whole lines.
#[derive(Debug)]
struct Lines {
    count: u64,
    /// Looks for `OBS` alone, since highlighting may put colour before the `|`.
    marker: memmem::Finder<'static>,
    scratch: String,
    style: Style,
    first_quotation: Option<(u64, Quoting)>,
}

/// How the records of a log stand on their lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Style {
    /// There has been no record yet.
    Unknown,
    /// Each has been behind `# `, from a `meta` on, as a TAP producer passes on a program's output.
    Hashed,
    /// There has been a record with no such prefix, so `#` opens a comment.
    Plain,
}

impl Default for Lines {
    fn default() -> Self {
        Self {
            count: 0,
            marker: memmem::Finder::new("OBS"),
            scratch: String::new(),
            style: Style::Unknown,
            first_quotation: None,
        }
    }
}

impl Lines {
    /// Noise is never split into lines: the search jumps from one marker to the next.
    fn many<E>(
        &mut self,
        mut lines: &[u8],
        on_event: &mut impl FnMut(Event<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        while !lines.is_empty() {
            if !lines.starts_with(self.marker.needle()) {
                let line_start = |marker| memrchr(b'\n', &lines[..marker]).map_or(0, |at| at + 1);
                let (noise, rest) =
                    lines.split_at(self.marker.find(lines).map_or(lines.len(), line_start));
                lines = rest;
                if !noise.is_empty() {
                    self.count += memchr_iter(b'\n', noise).count() as u64;
                    on_event(Event::Noise(Noise(noise)))?;
                }
            }
            if let Some(end) = memchr(b'\n', lines) {
                let (line, rest) = lines.split_at(end + 1);
                lines = rest;
                self.one(line, on_event)?;
            }
        }
        Ok(())
    }

    fn one<E>(
        &mut self,
        bytes: &[u8],
        on_event: &mut impl FnMut(Event<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.count += 1;
        let line = self.count;
        let Some(found) = find_record(clean(bytes, &mut self.scratch)) else {
            return on_event(Event::Noise(Noise(bytes)));
        };
        let Candidate { prefix, mut text, record: mut parsed, quoting } = found;
        let is_hashed = quoting == Some(Quoting::Comment) && prefix.trim_start().starts_with("# ");
        let opens_run = prefix.trim() == "#" && matches!(parsed, Ok(Record::Meta { .. }));
        match (quoting, self.style) {
            (None, _) => self.style = Style::Plain,
            (_, Style::Hashed) if is_hashed => {}
            (_, Style::Unknown) if is_hashed && opens_run => self.style = Style::Hashed,
            (_, Style::Plain) if is_hashed && opens_run => {
                return on_event(Event::Damaged { line, damage: Damage::CommentedOut });
            }
            (Some(quoting), _) => {
                self.first_quotation.get_or_insert((line, quoting));
                return on_event(Event::Noise(Noise(bytes)));
            }
        }
        let whole = matches!(bytes.last(), Some(b'\n' | b'\r'));
        let damaged = |damage| Event::Damaged { line, damage };
        while parsed != Err(Damage::CarriageReturns)
            && self.marker.find(&text.as_bytes()[1..]).is_some()
            && let Some(joint) = Record::joint(text)
        {
            on_event(damaged(Damage::Joined))?;
            let first;
            (first, text) = text.split_at(joint);
            if let Some(record) = Record::parse(first).ok().filter(|it| it.survives_tear(first)) {
                on_event(Event::Record { line, text: first, record })?;
            }
            parsed = Record::parse(text);
        }
        match parsed {
            Ok(record) if whole => on_event(Event::Record { line, text, record }),
            Ok(record) if record.survives_tear(text) => {
                // Editors drop the final line feed, and nothing is missing after `end`.
                if !matches!(record, Record::End { .. }) {
                    on_event(damaged(Damage::Torn))?;
                }
                on_event(Event::Record { line, text, record })
            }
            Err(damage) if whole || damage == Damage::CarriageReturns => on_event(damaged(damage)),
            _ => on_event(damaged(Damage::Torn)),
        }
    }
}
