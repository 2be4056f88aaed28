//! Check ids: which are well formed, and which name a check that is meant to crash.

use core::fmt;

use crate::bytes::any_byte;
use crate::writer::breaks_record;

/// The longest id, in bytes.
pub const MAX_LENGTH: usize = 200;

/// The id of the guard's self-test. Its further faults are `<this id>/<n>-<way>`.
pub const SELF_TEST: &str = "000-boot/fault-guard-self-test";

/// The id of the `measure` records that count faults and calls with which no check is charged.
pub const GUARD: &str = "000-boot/fault-guard";

/// Why an id is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// It is longer than [`MAX_LENGTH`].
    TooLong,
    /// It holds white space, a control character or `|`; or, in a section id, `/`.
    Character(char),
    /// It starts with `-`, like an option, or `#`, like a comment.
    Start(char),
    /// It is empty, or has nothing on one side of a `/`.
    EmptyPart,
    /// A check id has no `/`.
    NoSection,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLong => write!(f, "it is longer than {MAX_LENGTH} bytes"),
            Self::Character(c) => write!(f, "it contains {c:?}"),
            Self::Start(c) => write!(f, "it starts with {c:?}"),
            Self::EmptyPart => f.write_str("it is empty or has an empty part"),
            Self::NoSection => f.write_str("it is not of the form <section>/<name>"),
        }
    }
}

impl core::error::Error for Error {}

/// Accepts a section id such as `035-libc`.
pub fn validate_section(id: &str) -> Result<(), Error> {
    validate(id)?;
    if id.contains('/') { Err(Error::Character('/')) } else { Ok(()) }
}

/// Accepts a whole check id such as `035-libc/strlen/empty`.
pub fn validate_check(id: &str) -> Result<(), Error> {
    validate(id)?;
    if any_byte(id.as_bytes(), |byte| byte == b'/') { Ok(()) } else { Err(Error::NoSection) }
}

fn validate(id: &str) -> Result<(), Error> {
    if id.len() > MAX_LENGTH {
        return Err(Error::TooLong);
    }
    if any_byte(id.as_bytes(), |byte| !matches!(byte, b'!'..=b'{'))
        && let Some(c) = id.chars().find(|&c| c.is_whitespace() || breaks_record(c))
    {
        return Err(Error::Character(c));
    }
    match id.as_bytes() {
        [start @ (b'-' | b'#'), ..] => Err(Error::Start(char::from(*start))),
        [] | [b'/', ..] | [.., b'/'] => Err(Error::EmptyPart),
        _ if id.contains("//") => Err(Error::EmptyPart),
        _ => Ok(()),
    }
}

/// What an id says about its check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckKind<'a> {
    /// A check whose crash is bad news.
    Ordinary,
    /// It faults on purpose, to prove the guard.
    SelfTest {
        /// The `<n>` of a further fault; `None` for [`SELF_TEST`] itself.
        number: Option<u64>,
    },
    /// `<section>/sweep/<function>/<case>`: a call with invalid arguments, whose outcome is only observed.
    Sweep {
        /// The id without its case: `<section>/sweep/<function>`.
        group: &'a str,
        /// The function that is called.
        function: &'a str,
        /// Which arguments it is given.
        case: &'a str,
    },
}

impl<'a> CheckKind<'a> {
    /// Tells self-test and sweep ids from all others.
    pub fn of(id: &'a str) -> Self {
        Self::self_test(id).or_else(|| Self::sweep(id)).unwrap_or(Self::Ordinary)
    }

    fn self_test(id: &str) -> Option<Self> {
        let number = match id.strip_prefix(SELF_TEST)? {
            "" => None,
            rest => Some(rest.strip_prefix('/')?.split('-').next()?.parse().ok()?),
        };
        Some(Self::SelfTest { number })
    }

    fn sweep(id: &'a str) -> Option<Self> {
        let (_section, slug) = id.split_once('/')?;
        let (function, case) = slug.strip_prefix("sweep/")?.split_once('/')?;
        let group = id.strip_suffix(case)?.strip_suffix('/')?;
        Some(Self::Sweep { group, function, case })
    }
}
