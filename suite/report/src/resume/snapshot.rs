//! The format in which a process gives its supervisor the state of a thread, for a backtrace.
//!
//! A snapshot is a list of 64-bit words. Each part has its [`Part`], its length, and that many words.

/// What the words of a part mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The program counter, the DWARF number of the stack pointer, and the top of the stack or 0.
    Thread = 1,
    /// Pairs of a register's DWARF number and its value.
    Registers,
    /// A loaded file's bias, first address and end, then its path, padded with NULs.
    Module,
    /// An address, and the memory from there on.
    Memory,
}

/// The parts of a snapshot, as far as they are whole.
pub fn parts(mut words: &[u64]) -> impl Iterator<Item = (Part, &[u64])> {
    core::iter::from_fn(move || {
        let (&[tag, length], rest) = words.split_first_chunk()?;
        let known = [Part::Thread, Part::Registers, Part::Module, Part::Memory];
        let part = known.into_iter().find(|&part| part as u64 == tag)?;
        let content;
        (content, words) = rest.split_at_checked(length.try_into().ok()?)?;
        Some((part, content))
    })
}
