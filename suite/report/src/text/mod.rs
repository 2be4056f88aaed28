//! Keeps text from a log text, in a terminal and in a shell.

mod evidence;
mod outcome;

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::io::{self, IsTerminal};

use anstyle::{AnsiColor, Style};
pub use evidence::{Detail, telling_lines};

use crate::CheckOutcome;
use crate::bytes::any_byte;
use crate::read::Check;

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
        let is_wanted = anstyle_query::clicolor()
            .unwrap_or_else(anstyle_query::term_supports_color)
            && io::stdout().is_terminal()
            && anstyle_query::windows::enable_ansi_colors() != Some(false);
        let is_on = !anstyle_query::no_color() && (anstyle_query::clicolor_force() || is_wanted);
        if is_on { Self::On } else { Self::Off }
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
