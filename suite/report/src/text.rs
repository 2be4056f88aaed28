//! Keeps text from a log text, in a terminal and in a shell.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::io;

use anstyle::{AnsiColor, Style};

use crate::CheckOutcome;
use crate::bytes::any_byte;
use crate::read::{Check, Retry};

/// Displays text with whatever could steer a terminal, or is illegal in XML, written as `\u{…}`.
#[derive(Clone, Copy, Debug)]
pub struct Plain<'a>(pub &'a str);

impl<'a> Plain<'a> {
    /// The text as it is displayed.
    pub fn to_str(self) -> Cow<'a, str> {
        if !any_byte(self.0.as_bytes(), |byte| !matches!(byte, b' '..=b'~')) {
            return Cow::Borrowed(self.0);
        }
        let mut shown = String::with_capacity(self.0.len());
        for c in self.0.chars() {
            match c {
                '\t' => shown.push(' '),
                _ if steers(c) => shown.extend(c.escape_unicode()),
                _ => shown.push(c),
            }
        }
        Cow::Owned(shown)
    }
}

/// Control characters, line separators, the marks that reorder text, and two non-characters.
pub(crate) fn steers(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{fffe}' | '\u{ffff}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

impl Display for Plain<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_str())
    }
}

/// One word for a POSIX shell: quoted if it needs to be, and safe to print.
pub fn shell_word(word: &str) -> String {
    let plain = Plain(word).to_str();
    // Only a NUL cannot be quoted, and `Plain` leaves none.
    shlex::try_quote(&plain).unwrap_or_default().into_owned()
}

/// Whether a view is coloured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Colour {
    /// No escape codes.
    #[default]
    Off,
    /// ANSI colours.
    On,
}

impl Colour {
    /// On for a terminal, subject to `NO_COLOR`, `CLICOLOR` and `CLICOLOR_FORCE`.
    pub fn for_stdout() -> Self {
        match anstream::AutoStream::choice(&io::stdout()) {
            anstream::ColorChoice::Never => Self::Off,
            _ => Self::On,
        }
    }

    pub(crate) fn paint(self, style: Style, text: impl Display) -> impl Display {
        fmt::from_fn(move |f| match self {
            Self::Off => text.fmt(f),
            Self::On => {
                write!(f, "{}", style.render())?;
                text.fmt(f)?;
                write!(f, "{}", style.render_reset())
            }
        })
    }

    /// A check's status, in its colour.
    pub(crate) fn status(self, check: &Check<'_>) -> impl Display {
        let calm = check.outcome != CheckOutcome::Pass && check.is_expected();
        self.paint(if calm { DIM } else { style_of(check.outcome) }, Plain(check.status))
    }
}

/// The mark on a [suspect](Check::is_suspect) result.
pub(crate) const AFTER_CRASH: &str = "(after a crash in the same process)";

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const WARNING: Style = AnsiColor::Yellow.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();

pub(crate) fn style_of(outcome: CheckOutcome) -> Style {
    match outcome {
        CheckOutcome::Pass => GOOD,
        CheckOutcome::Partial => WARNING,
        CheckOutcome::Fail => BAD,
        CheckOutcome::Skip => DIM,
        CheckOutcome::Pending | CheckOutcome::Unknown => AnsiColor::Cyan.on_default(),
        CheckOutcome::Crash | CheckOutcome::Lost | CheckOutcome::Dangling => {
            AnsiColor::Magenta.on_default().bold()
        }
    }
}

/// A number with its noun: `1 check`, `2 checks`.
pub(crate) struct Count<N>(pub N, pub &'static str);

impl<N: Display + PartialEq + From<u8>> Display for Count<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = match self.1 {
            _ if self.0 == N::from(1) => "",
            noun if noun.ends_with("sh") => "es",
            _ => "s",
        };
        write!(f, "{} {}{plural}", self.0, self.1)
    }
}

/// Those of the texts that are not empty, as [`Plain`], with a separator between them.
pub(crate) fn joined<const N: usize>(texts: [&str; N], separator: &str) -> impl Display {
    fmt::from_fn(move |f| {
        let mut before = "";
        texts.iter().filter(|text| !text.is_empty()).try_for_each(|text| {
            f.write_str(std::mem::replace(&mut before, separator))?;
            f.write_str(&Plain(text).to_str())
        })
    })
}

impl Check<'_> {
    /// What was seen, safe to print: the detail and the value, or that the call did not return.
    pub fn explanation(&self) -> impl Display {
        fmt::from_fn(move |f| {
            if self.outcome == CheckOutcome::Dangling {
                return write!(f, "{}", joined([self.symbol, "did not return"], " "));
            }
            write!(f, "{}", joined([self.cause, self.detail], ": "))?;
            let bare = self.cause.is_empty() && self.detail.is_empty();
            match self.value {
                "" => Ok(()),
                value if bare => Plain(value).fmt(f),
                value if self.detail.ends_with(&format!("({value})")) => Ok(()),
                value => write!(f, " ({})", Plain(value)),
            }
        })
    }

    /// The [`explanation`](Self::explanation) after two spaces, or nothing if there is none.
    pub(crate) fn trailer(&self) -> impl Display {
        fmt::from_fn(move |f| {
            let silent = [self.cause, self.detail, self.value].iter().all(|text| text.is_empty());
            if silent && self.outcome != CheckOutcome::Dangling {
                return Ok(());
            }
            write!(f, "  {}", self.explanation())
        })
    }
}

/// The first outcome, safe to print.
impl Display for Retry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", joined([&self.first, &self.value], " "))?;
        if !self.detail.is_empty() {
            write!(f, " ({})", Plain(&self.detail))?;
        }
        Ok(())
    }
}
