//! What a console exports, from the tables in `data/`. Their NID column is not used.

fn rows<const N: usize>(table: &'static str) -> impl Iterator<Item = [&'static str; N]> {
    let rows = table.lines().filter(|row| !row.starts_with('#'));
    rows.filter_map(|row| row.split('\t').collect::<Vec<_>>().first_chunk().copied())
}

/// The name, library and module of each function.
pub fn functions() -> impl Iterator<Item = [&'static str; 3]> {
    rows(include_str!("../../../data/imports.tsv"))
        .chain(rows(include_str!("../../../data/other-exports.tsv")))
}

/// A library of the system.
pub struct Library {
    pub name: &'static str,
    pub version: u16,
    pub module: &'static str,
    /// The minor version in the low byte, and the major in the high.
    pub module_version: u16,
    pub file: &'static str,
}

/// Every library.
pub fn libraries() -> Vec<Library> {
    let number = |text: &str| text.parse::<u16>().expect("a version is a number");
    let library = |[name, version, module, major, minor, file]: [&'static str; 6]| Library {
        name,
        version: number(version),
        module,
        module_version: number(major) << 8 | number(minor),
        file,
    };
    rows(include_str!("../../../data/libraries.tsv")).map(library).collect()
}
