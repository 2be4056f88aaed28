//! Lays a program out as a console wants it: one segment of code at address 0, then one of data,
//! each starting on a 16 KiB page.
//!
//! Linkers assume 4 KiB pages, and code reaches its data by distance, so no part can move alone.
//! The whole program slides instead, until the gap before its first writable byte meets a page
//! boundary. That also makes room in front for the preamble.
//!
//! ```text
//! 0                                      data_start
//! | preamble | .. | constants and code | | parameters | .. | data | zeroed data |
//! ```

use object::elf::DT_PLTGOT;
use sha1::{Digest, Sha1};

use crate::error::Error;
use crate::format::PAGE;
use crate::input::Input;

/// Lies at address 0.
pub const INTERPRETER: &[u8] = b"/libexec/ld-elf.so.1\0";
/// The address of a function that only returns 0. It serves as `DT_INIT`, which Kyty and
/// shadPS4 call without checking that there is one.
pub const EMPTY_FUNCTION: u64 = 0x20;
/// `xor eax, eax; ret`
pub const EMPTY_FUNCTION_CODE: [u8; 3] = [0x31, 0xC0, 0xC3];
/// The address of eight bytes that differ between any two programs.
pub const BUILD_ID: u64 = 0x28;
const PREAMBLE_SIZE: u64 = 0x30;

/// A console takes no larger segment, and the small code model reaches no further.
const SIZE_LIMIT: u64 = (1 << 31) - PAGE;
/// How many zeros the output may hold that the input did not.
const PADDING_LIMIT: u64 = 64 << 20;

/// The program's memory, before relocation.
#[derive(Default)]
pub struct Image {
    /// From address 0 to the last byte that the file must hold.
    pub stored: Vec<u8>,
    pub data_start: u64,
    pub end: u64,
    /// The address of the room for the parameters.
    pub parameters: u64,
    pub entry: u64,
    /// The address of the PLT's table, if the program has one.
    pub plt_got: Option<u64>,
    /// The address and size of the index of the unwind tables.
    pub unwind_index: Option<(u64, u64)>,
    /// How far the input's addresses moved.
    pub shift: i64,
}

impl Image {
    /// An image with only the preamble, and room for parameters of this size.
    pub fn empty(parameters_size: u64) -> Self {
        let end = PAGE + parameters_size;
        Self { stored: preamble(end), data_start: PAGE, end, parameters: PAGE, ..Self::default() }
    }

    /// The input's image, with room for parameters of this size.
    pub fn lay_out(input: &Input, parameters_size: u64) -> Result<Self, Error> {
        let step = alignment(input)?;
        let code_count = (input.segments.iter()).take_while(|segment| !segment.writable).count();
        let (code, data) = input.segments.split_at(code_count);
        if data.iter().any(|data| data.writable && data.executable) {
            return Err(Error::Layout(
                "a segment is both writable and executable; link without -N, and keep code out of data sections",
            ));
        }
        let (Some(last_code), true) = (code.last(), data.iter().all(|data| data.writable)) else {
            return Err(Error::Layout(
                "code or constants lie after writable data; link with the default script and code model",
            ));
        };

        // Until `shift` is known, addresses are the input's.
        let start = code[0].start;
        let boundary = last_code.end.next_multiple_of(step);
        if data.first().is_some_and(|first| first.start < boundary) {
            return Err(Error::Layout(
                "code and data share a page; link with -z max-page-size=0x4000",
            ));
        }
        let mut parameters = boundary;
        for segment in data {
            // A gap before zeroed data may lie past `__bss_start`, where the program would wipe it.
            if parameters + parameters_size <= segment.start && !segment.contents.is_empty() {
                break;
            }
            // With no gap anywhere they follow the zeroed data, which the file must then hold.
            parameters = segment.end.next_multiple_of(16);
        }
        let parameters_end = parameters + parameters_size;
        let mut stored_end = parameters_end;
        let mut end = parameters_end;
        let mut contents_size = 0;
        for segment in &input.segments {
            let size = segment.contents.len() as u64;
            stored_end = stored_end.max(segment.start + size);
            end = end.max(segment.end);
            contents_size += size;
        }
        if end - start > SIZE_LIMIT {
            return Err(Error::Layout("it takes 2 GiB of memory or more"));
        }
        if stored_end - start - contents_size > PADDING_LIMIT {
            return Err(Error::Layout(
                "the eboot would hold over 64 MiB of padding; link with the default script and -z max-page-size=0x8000",
            ));
        }

        let data_start = (PREAMBLE_SIZE + boundary - start).next_multiple_of(PAGE);
        let slide = |address| address + data_start - boundary;
        let mut stored = preamble(slide(stored_end));
        let mut digest = Sha1::new();
        for segment in &input.segments {
            stored[slide(segment.start) as usize..][..segment.contents.len()]
                .copy_from_slice(segment.contents);
            digest.update(segment.contents);
        }
        stored[BUILD_ID as usize..][..8].copy_from_slice(&digest.finalize()[..8]);
        let shift = data_start.cast_signed() - boundary.cast_signed();
        Ok(Self {
            stored,
            data_start,
            end: slide(end),
            parameters: slide(parameters),
            entry: slide(input.entry),
            plt_got: input.tag(DT_PLTGOT).map(|address| address.wrapping_add_signed(shift)),
            unwind_index: input.unwind_index.map(|(address, size)| (slide(address), size)),
            shift,
        })
    }

    /// Where an address of the input now lies. Addends may point anywhere, so this wraps.
    pub fn address(&self, linked: u64) -> u64 {
        linked.wrapping_add_signed(self.shift)
    }

    /// The word at an address, unless it lies in the zeroed data.
    pub fn word(&mut self, address: u64) -> Option<&mut [u8; 8]> {
        self.stored.get_mut(address as usize..)?.first_chunk_mut()
    }
}

/// `size` bytes of zeros, with the preamble at their start.
fn preamble(size: u64) -> Vec<u8> {
    let mut stored = vec![0; size as usize];
    stored[..INTERPRETER.len()].copy_from_slice(INTERPRETER);
    stored[EMPTY_FUNCTION as usize..][..EMPTY_FUNCTION_CODE.len()]
        .copy_from_slice(&EMPTY_FUNCTION_CODE);
    stored
}

/// The step by which the program can slide and keep everything in it aligned.
fn alignment(input: &Input) -> Result<u64, Error> {
    if input.section_alignment > PAGE {
        return Err(Error::Layout(
            "a variable or function asks for an alignment above the 16 KiB of a page",
        ));
    }
    // A segment's alignment may be only the linker's idea of a page, so a larger one is no fault.
    let alignments = input.segments.iter().map(|segment| segment.alignment);
    let strictest = alignments.fold(input.section_alignment, u64::max);
    Ok(strictest.clamp(16, PAGE).next_power_of_two())
}
