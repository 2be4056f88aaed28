//! What a console's libraries export, and the names by which an eboot asks for it.

use std::collections::HashMap;
use std::sync::LazyLock;

use sha1::{Digest, Sha1};

use crate::error::Error;

const FUNCTIONS: &str = include_str!("../data/imports.tsv");
const VARIABLES: &str = include_str!("../data/variables.tsv");
const LIBRARIES: &str = include_str!("../data/libraries.tsv");

const EXPLICIT_PREFIX: &str = "__ps4_import.";
const NID_SUFFIX: u128 = 0x518D_64A6_35DE_D8C1_E6B0_39B1_C3E5_5230;
const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+-";

/// The NID of a name: the hash by which PS4 libraries export it.
pub fn nid(name: &str) -> String {
    let digest = Sha1::new_with_prefix(name).chain_update(NID_SUFFIX.to_be_bytes()).finalize();
    let hash = u64::from_le_bytes(digest[..8].try_into().expect("eight bytes"));
    digits(u128::from(hash) << 2, 11).collect()
}

/// A library's or module's id, as it follows a NID in a symbol's name.
pub fn encode_id(id: u16) -> impl Iterator<Item = char> {
    digits(id.into(), id.max(1).ilog(64) + 1)
}

fn digits(value: u128, count: u32) -> impl Iterator<Item = char> {
    let digit = move |place| char::from(DIGITS[(value >> (6 * place)) as usize % 64]);
    (0..count).rev().map(digit)
}

/// A file of system code.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Module {
    pub name: &'static str,
    /// The major version in the low byte, and the minor in the high.
    pub version: u16,
    pub file: &'static str,
}

/// A group of a module's exports.
#[derive(PartialEq, Eq, Hash)]
pub struct Library {
    pub name: &'static str,
    pub version: u16,
    pub module: Module,
}

impl Library {
    /// The library that every program needs.
    pub fn kernel() -> &'static Self {
        Self::named("libkernel").expect("libkernel is in the table")
    }

    fn named(name: &str) -> Option<&'static Self> {
        static BY_NAME: LazyLock<HashMap<&str, Library>> = LazyLock::new(|| {
            let number = |text: &str| text.parse::<u16>().expect("a version is a number");
            let entries = rows(LIBRARIES).map(|[name, version, module, major, minor, file]| {
                let module =
                    Module { name: module, version: number(major) | number(minor) << 8, file };
                let version = number(version);
                (name, Library { name, version, module })
            });
            entries.collect()
        });
        BY_NAME.get(name)
    }
}

/// Something that the program takes from a library.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Import<'a> {
    pub name: &'a str,
    pub library: &'static Library,
    pub is_variable: bool,
}

impl<'a> Import<'a> {
    pub fn kernel_function(name: &'a str) -> Self {
        Self { name, library: Library::kernel(), is_variable: false }
    }

    /// What an undefined symbol stands for, or `None` for a plain name that the tables lack.
    /// The tables know better than the symbol's type, which compilers seldom give.
    pub fn of_symbol(symbol: &'a str, typed_as_variable: bool) -> Result<Option<Self>, Error> {
        static BY_NAME: LazyLock<HashMap<&str, (&str, bool)>> = LazyLock::new(|| {
            let entries = |table, is_variable| {
                rows(table).map(move |[name, library]| (name, (library, is_variable)))
            };
            (entries(FUNCTIONS, false).chain(entries(VARIABLES, true))).collect()
        });
        let unknown_library = || Error::UnknownLibrary(symbol.into());
        let (library, name) = match (symbol.strip_prefix(EXPLICIT_PREFIX), BY_NAME.get(symbol)) {
            (Some(path), _) => (path.split_once('.'))
                .filter(|(_, name)| !name.is_empty())
                .ok_or_else(unknown_library)?,
            (None, Some(&(library, _))) => (library, symbol),
            (None, None) => return Ok(None),
        };
        Ok(Some(Self {
            name,
            library: Library::named(library).ok_or_else(unknown_library)?,
            is_variable: BY_NAME.get(name).map_or(typed_as_variable, |known| known.1),
        }))
    }
}

/// The first `N` columns of each row.
fn rows<const N: usize>(table: &str) -> impl Iterator<Item = [&str; N]> {
    let lines = table.lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| {
        let mut fields = line.split('\t');
        std::array::from_fn(|_| fields.next().expect("the row has every column"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_published_nid_is_the_one_that_we_compute() {
        let mut checked = 0;
        for [name, library, module, published] in rows(FUNCTIONS).chain(rows(VARIABLES)) {
            assert_eq!(nid(name), published, "{name}");
            let import = Import::of_symbol(name, false).unwrap().unwrap();
            assert_eq!(import.library.name, library, "{name}");
            assert_eq!(import.library.module.name, module, "{name}");
            checked += 1;
        }
        assert!(checked > 1500);
    }

    #[test]
    fn ids_take_a_second_digit_from_64() {
        let encoded = [0, 1, 63, 64, 388].map(|id| encode_id(id).collect::<String>());
        assert_eq!(encoded, ["A", "B", "-", "BA", "GE"]);
    }
}
