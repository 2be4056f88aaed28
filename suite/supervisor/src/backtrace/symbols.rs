//! The functions and source lines at an address.

use std::borrow::Cow;
use std::convert::Infallible;

use faultpad_report::Frame;
use gimli::{Dwarf, EndianSlice, LittleEndian, SectionId};
use object::read::elf::Sym;
use object::{Object, ObjectSection};

use super::module::{Elf, Frames};

/// The starts of the symbols of the code that calls a check.
const HARNESS_SYMBOLS: &[&str] = &[
    "faultpad::",
    "faultpad_core::",
    "faultpad_hal::",
    "faultpad_c::",
    "core::",
    "std::",
    "__rust_try",
];
/// Parts of the paths of that code. A line from elsewhere is a check's, inlined into the harness.
const HARNESS_PATHS: &[&str] =
    &["/rustc/", "library/", "faultpad-", "suite/core/", "suite/c/src", "guard/src", "hal/src"];

struct Function {
    start: u64,
    size: u64,
    name: &'static [u8],
}

pub struct Symbols {
    /// In the order of their addresses.
    functions: Vec<Function>,
    lines: Option<addr2line::Context<EndianSlice<'static, LittleEndian>>>,
}

impl Symbols {
    pub fn load(elf: &Elf) -> Self {
        let section = |id: SectionId| {
            // These say where variables are, and can be most of a file.
            let is_needed = !matches!(id, SectionId::DebugLoc | SectionId::DebugLocLists);
            let found = elf.section_by_name(id.name()).filter(|_| is_needed);
            let bytes = match found.and_then(|it| it.uncompressed_data().ok()).unwrap_or_default() {
                Cow::Borrowed(bytes) => bytes,
                Cow::Owned(bytes) => bytes.leak(),
            };
            Ok::<_, Infallible>(EndianSlice::new(bytes, LittleEndian))
        };
        let Ok(dwarf) = Dwarf::load(section);
        Self { functions: functions(elf), lines: addr2line::Context::from_dwarf(dwarf).ok() }
    }

    /// At least one frame, with what is known added to `place`.
    pub fn frames(&self, offset: u64, place: &Frame<String>) -> Frames {
        let before = &self.functions[..self.functions.partition_point(|it| it.start <= offset)];
        let symbol = before.last().filter(|it| offset - it.start < it.size);
        let symbol = symbol.map_or_else(String::new, |it| {
            let name = it.name.split(|&byte| byte == 0).next().unwrap_or_default();
            addr2line::demangle_auto(String::from_utf8_lossy(name), None).into_owned()
        });
        let mut frames = Vec::new();
        if let Some(Ok(mut found)) =
            self.lines.as_ref().map(|lines| lines.find_frames(offset).skip_all_loads())
        {
            while let Ok(Some(frame)) = found.next() {
                let function = frame.function.as_ref().and_then(|name| name.demangle().ok());
                let (file, line) = frame.location.map_or((None, None), |it| (it.file, it.line));
                frames.push(Frame {
                    function: function.unwrap_or_default().into_owned(),
                    file: file.map(shortened).unwrap_or_default(),
                    line,
                    inlined: true,
                    ..place.clone()
                });
            }
        }
        let mut outermost = frames.pop().unwrap_or_else(|| place.clone());
        // With only line tables, Rust's debug information has names without their paths.
        if outermost.function.is_empty() || symbol.contains("::") {
            outermost.function.clone_from(&symbol);
        }
        frames.push(Frame { inlined: false, ..outermost });
        let calls_checks = HARNESS_SYMBOLS.iter().any(|start| {
            symbol.trim_start_matches(['<', '&']).starts_with(start)
                || symbol.contains(&format!(" for {start}"))
        });
        let mark = |frame: Frame<String>| {
            let is_own =
                frame.file.is_empty() || HARNESS_PATHS.iter().any(|it| frame.file.contains(it));
            (frame, calls_checks && is_own)
        };
        frames.into_iter().map(mark).collect()
    }
}

/// Each name runs on past its NUL, since most are never looked at.
fn functions(elf: &Elf) -> Vec<Function> {
    let mut functions = Vec::new();
    for table in [elf.elf_symbol_table(), elf.elf_dynamic_symbol_table()] {
        let strings = elf.section_by_index(table.string_section()).and_then(|it| it.data());
        let (strings, endian) = (strings.unwrap_or_default(), elf.endian());
        functions.extend(table.iter().filter(|it| it.st_type() == object::elf::STT_FUNC).map(
            |it| {
                let name = strings.get(it.st_name(endian) as usize..).unwrap_or_default();
                Function { start: it.st_value(endian), size: it.st_size(endian), name }
            },
        ));
    }
    // Of several names for one function, the one that users call has no leading underscore.
    functions.sort_unstable_by_key(|it| (it.start, it.size, !it.name.starts_with(b"_")));
    functions
}

/// A path below the current folder is given from there, so that it holds in another checkout.
fn shortened(file: &str) -> String {
    let folder = std::env::current_dir().ok().filter(|folder| folder.parent().is_some());
    let below = folder.and_then(|folder| std::path::Path::new(file).strip_prefix(folder).ok());
    below.map_or_else(|| file.to_owned(), |path| path.display().to_string())
}
