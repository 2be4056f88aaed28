//! How an application describes itself.

use crate::error::Error;

/// The room in `param.sfo` for the title and its terminator.
pub const TITLE_CAPACITY: usize = 128;

/// How the application describes itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The name that an emulator shows: one line of 1 to 127 bytes.
    pub title: String,
    /// Four capital letters and five digits.
    pub title_id: String,
    /// The SDK version in the process parameters, by which system libraries choose behaviour.
    pub sdk_version: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            title: "faultpad probe".into(),
            title_id: "FPAD00001".into(),
            // This is the default of OpenOrbis's create-fself, so most homebrew runs with it.
            sdk_version: 0x0100_0051,
        }
    }
}

impl Options {
    pub(crate) fn validate(&self) -> Result<(), Error> {
        let Self { title, title_id, .. } = self;
        if !(1..TITLE_CAPACITY).contains(&title.len()) || title.contains(char::is_control) {
            return Err(Error::Title(title.clone()));
        }
        let (letters, digits) = title_id.as_bytes().split_at(title_id.len().min(4));
        if digits.len() != 5
            || !letters.iter().all(u8::is_ascii_uppercase)
            || !digits.iter().all(u8::is_ascii_digit)
        {
            return Err(Error::TitleId(title_id.clone()));
        }
        Ok(())
    }

    /// The id of the package, which `param.sfo` and the project file must both give.
    pub(crate) fn content_id(&self) -> String {
        format!("IV0000-{}_00-FAULTPAD00000000", self.title_id)
    }
}
