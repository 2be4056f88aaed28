//! What a supervisor tells a process, as option words.

use core::fmt::{self, Display};
use core::ops::Range;

use crate::Status;

/// What one launch is to do. [`Display`] writes it as words, one a line.
///
/// ```
/// use faultpad_report::resume::{Assignment, Numbers};
///
/// let sent = Assignment { checks: Numbers::parse("7..9,3"), name: "a-1", ..Default::default() };
/// let (words, mut received) = (sent.to_string(), Assignment::default());
/// for word in words.lines() {
///     assert_eq!(received.take(word), Ok(true));
/// }
/// assert_eq!(received, sent);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Assignment<'a> {
    /// A file name that no other launch has, for its scratch folder. Empty with no supervisor.
    pub name: &'a str,
    /// The checks to run, in this order. With `None` all of them run, nothing will be repeated,
    /// and no [`Message`](super::Message) about checks is sent.
    pub checks: Option<Numbers<'a>>,
    /// The prerequisites that did not pass. Any other is run again before a check that needs it.
    pub unmet: Numbers<'a>,
    /// Where to write padding.
    pub padding: Padding,
    /// If this process gets to the end of its checks, the run is over.
    pub is_last: bool,
    /// In place of running each check, it tells whether the check's function is a stub.
    pub finds_stubs: bool,
    /// The names of earlier launches whose scratch folders are to be removed, separated by commas.
    pub leftovers: &'a str,
}

/// Where a process writes filler, which pushes its records through a log that holds lines back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Padding {
    /// Nowhere.
    #[default]
    None,
    /// After the header, and after the last record.
    Ends,
    /// Also before each call.
    Calls,
    /// After the header. Then it sends [`Flushed`](super::Message::Flushed) and waits, so that the
    /// supervisor sees whether a last line arrives by itself.
    Test,
}

impl Padding {
    const WORDS: [(Self, &str); 3] =
        [(Self::Ends, "ends"), (Self::Calls, "calls"), (Self::Test, "test")];
}

/// A word of the protocol has a value that makes no sense.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadWord;

const LAUNCH: &str = "--launch";

impl<'a> Assignment<'a> {
    /// Whether a supervisor wrote these words.
    pub fn is_given<'w>(mut words: impl Iterator<Item = &'w str>) -> bool {
        words.any(|word| word.split_once('=').is_some_and(|(option, _)| option == LAUNCH))
    }

    /// Takes in one word, and says whether it is part of an assignment.
    pub fn take(&mut self, word: &'a str) -> Result<bool, BadWord> {
        // A name must not lead out of the folder that holds the scratch folders.
        let is_name = |name: &str| name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-');
        match word.split_once('=').unwrap_or((word, "")) {
            (LAUNCH, name) if is_name(name) => self.name = name,
            ("--leftovers", names) if names.split(',').all(is_name) => self.leftovers = names,
            (LAUNCH | "--leftovers", _) => return Err(BadWord),
            ("--checks", list) => self.checks = Some(Numbers::parse(list).ok_or(BadWord)?),
            ("--unmet", list) => self.unmet = Numbers::parse(list).ok_or(BadWord)?,
            ("--padding", place) => {
                self.padding = Padding::WORDS.iter().find(|it| it.1 == place).ok_or(BadWord)?.0;
            }
            ("--find-stubs", "") => self.finds_stubs = true,
            ("--last", "") => self.is_last = true,
            _ => return Ok(false),
        }
        Ok(true)
    }
}

impl Display for Assignment<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{LAUNCH}={}", self.name)?;
        if let Some(Numbers(checks)) = self.checks {
            writeln!(out, "--checks={checks}")?;
        }
        let padding = Padding::WORDS.iter().find(|it| it.0 == self.padding).map_or("", |it| it.1);
        for (option, value) in
            [("--unmet", self.unmet.0), ("--padding", padding), ("--leftovers", self.leftovers)]
        {
            if !value.is_empty() {
                writeln!(out, "{option}={value}")?;
            }
        }
        if self.finds_stubs {
            writeln!(out, "--find-stubs")?;
        }
        if self.is_last { writeln!(out, "--last") } else { Ok(()) }
    }
}

/// A list of checks' numbers, such as `3,10..20`. A range leaves out its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Numbers<'a>(&'a str);

impl<'a> Numbers<'a> {
    /// The list in this text, if it is well formed.
    pub fn parse(text: &'a str) -> Option<Self> {
        text.split_terminator(',').all(|item| range(item).is_some()).then_some(Self(text))
    }

    /// Writes the text that [`parse`](Self::parse) reads.
    pub fn write(ranges: impl IntoIterator<Item = Range<u64>>, out: &mut impl fmt::Write) {
        for Range { start, end } in ranges {
            // Text that is cut short still ends in a whole item or fails to parse.
            let _ = match end.saturating_sub(start) {
                0 => Ok(()),
                1 => write!(out, "{start},"),
                _ => write!(out, "{start}..{end},"),
            };
        }
    }

    /// The numbers, in order. Those from `limit` on are left out.
    pub fn below(self, limit: u64) -> impl Iterator<Item = u64> + use<'a> {
        let ranges = self.0.split_terminator(',').filter_map(range);
        ranges.flat_map(move |range| range.start..range.end.min(limit))
    }
}

fn range(item: &str) -> Option<Range<u64>> {
    match item.split_once("..") {
        Some((start, end)) => Some(start.parse().ok()?..end.parse().ok()?),
        None => item.parse().ok().map(|number: u64| number..number.saturating_add(1)),
    }
}

/// A bad result that the baseline has, and that so needs no repeat. Every launch is told of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownResult<'a> {
    /// The check.
    pub id: &'a str,
    /// Its status in the baseline.
    pub status: Status,
}

impl<'a> KnownResult<'a> {
    /// Reads the word that [`Display`] writes.
    pub fn parse(word: &'a str) -> Option<Self> {
        let (status, id) = word.strip_prefix("--known=")?.split_once(':')?;
        Some(Self { id, status: Status::from_word(status)? })
    }
}

impl Display for KnownResult<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "--known={}:{}", self.status, self.id)
    }
}
