//! Memory for one argument, between two pages with no access.

use core::fmt::Display;
use core::ops::Range;
use core::slice;

use fastrand::Rng;
use faultpad_core::hal::Access;
use faultpad_core::{ABI, Mapping, Outcome, Probe};

use super::callee::Characters;
use super::quoted;
use crate::runtime::buffers::UNTOUCHED;

/// How many bytes on each side of an argument must stay [`UNTOUCHED`].
const MARGIN: usize = 64;

/// Holds one array of characters at a time. Half of them touch a fence, so that an access beyond
/// their end or before their start faults. The others get each alignment, and a margin.
pub struct Area {
    mapping: Mapping,
    fence: usize,
    room: usize,
    unit: usize,
    placed: Range<usize>,
    rng: Rng,
}

impl Area {
    /// An area for up to `most` characters. Areas with different seeds place arrays differently.
    pub fn new(probe: &Probe, characters: Characters, most: usize, seed: u64) -> Outcome<Self> {
        let (fence, unit) = (ABI.page_size, characters.size());
        let room = (most * unit + 2 * MARGIN).next_multiple_of(fence);
        let mut mapping = Mapping::new(room + 2 * fence).or_else(|error| probe.skip(error))?;
        for start in [0, fence + room] {
            // On a platform that cannot protect pages, the results are still worth checking.
            let _ = mapping.protect(start..start + fence, Access::None);
        }
        Ok(Self { mapping, fence, room, unit, placed: 0..0, rng: Rng::with_seed(seed) })
    }

    fn first_byte(&self) -> *mut u8 {
        self.mapping.start().as_ptr().wrapping_add(self.fence)
    }

    fn all(&self) -> &[u8] {
        // SAFETY: the bytes between the fences are mapped, and no call is writing them now.
        unsafe { slice::from_raw_parts(self.first_byte(), self.room) }
    }

    fn all_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `all`, and the area is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.first_byte(), self.room) }
    }

    fn with_margins(&self) -> Range<usize> {
        self.placed.start.saturating_sub(MARGIN)..(self.placed.end + MARGIN).min(self.room)
    }

    /// Starts a new array of [`untouched`](Self::untouched) characters, and gives its address.
    pub fn reserve(&mut self, length: usize) -> usize {
        let (size, choice) = (length * self.unit, self.rng.usize(..2 * MARGIN));
        let start = match choice {
            0..MARGIN => self.room - size - choice / self.unit * self.unit,
            _ if choice % 8 == 0 => 0,
            _ => self.room - size,
        };
        self.placed = start..start + size;
        let filled = self.with_margins();
        self.all_mut()[filled].fill(UNTOUCHED);
        self.address(0)
    }

    /// Starts a new array with these characters, and gives its address.
    pub fn place(&mut self, units: &[u32]) -> usize {
        let address = self.reserve(units.len());
        self.write(0, units);
        address
    }

    /// Starts a new, terminated string. In a wide one a byte from 0x80 up stands for a character from
    /// U+0100 up, which looks like ASCII to a function that drops its high bits.
    pub fn place_string(&mut self, text: &[u8]) -> usize {
        let address = self.reserve(text.len() + 1);
        if self.unit == 1 {
            self.bytes_mut()[..text.len()].copy_from_slice(text);
        } else {
            for (index, &byte) in text.iter().enumerate() {
                self.set(index, u32::from(byte) + if byte < 0x80 { 0 } else { 0x80 });
            }
        }
        self.set(text.len(), 0);
        address
    }

    /// The address of a character of the array.
    pub fn address(&self, index: usize) -> usize {
        self.first_byte().expose_provenance() + self.placed.start + index * self.unit
    }

    /// How many bytes the array starts past a multiple of 64, which is the same in every run.
    pub fn alignment(&self) -> usize {
        self.placed.start % 64
    }

    /// What the characters of a new array hold.
    pub fn untouched(&self) -> u32 {
        u32::from_le_bytes([UNTOUCHED; 4]) >> (32 - 8 * self.unit)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.all()[self.placed.clone()]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        let placed = self.placed.clone();
        &mut self.all_mut()[placed]
    }

    /// The place of a character. Every case comes through here, also in a debug build, so it avoids
    /// the layers of calls that slices have there.
    #[inline(always)]
    fn place_of(&self, index: usize) -> usize {
        let offset = self.placed.start + index * self.unit;
        assert!(offset < self.placed.end);
        self.mapping.start().as_ptr() as usize + self.fence + offset
    }

    pub fn get(&self, index: usize) -> u32 {
        let place = self.place_of(index);
        // SAFETY: the place lies in the array, which is aligned for its characters.
        unsafe {
            match self.unit {
                1 => *(place as *const u8) as u32,
                2 => *(place as *const u16) as u32,
                _ => *(place as *const u32),
            }
        }
    }

    pub fn set(&mut self, index: usize, unit: u32) {
        let place = self.place_of(index);
        // SAFETY: as in `get`.
        unsafe {
            match self.unit {
                1 => *(place as *mut u8) = unit as u8,
                2 => *(place as *mut u16) = unit as u16,
                _ => *(place as *mut u32) = unit,
            }
        }
    }

    pub fn write(&mut self, mut index: usize, units: &[u32]) {
        for &unit in units {
            self.set(index, unit);
            index += 1;
        }
    }

    /// Fails unless a returned pointer is to this character of the array, or null for `None`.
    pub fn points_at(
        &self,
        probe: &Probe,
        what: impl Display,
        pointer: usize,
        wanted: Option<usize>,
    ) -> Outcome {
        if pointer == wanted.map_or(0, |index| self.address(index)) {
            return Ok(());
        }
        let offset = pointer.wrapping_sub(self.address(0)).cast_signed();
        let shown = |index: Option<isize>| {
            core::fmt::from_fn(move |out| match index {
                Some(index) => write!(out, "index {index}"),
                None => out.write_str("null"),
            })
        };
        let wanted = shown(wanted.map(usize::cast_signed));
        let is_near = offset.unsigned_abs() <= self.room && offset % self.unit as isize == 0;
        if pointer != 0 && !is_near {
            // Its distance from the array would differ between runs.
            return probe.fail(format_args!("{what}: wanted {wanted}, saw a pointer elsewhere"));
        }
        let seen = shown((pointer != 0).then(|| offset / self.unit as isize));
        probe.fail(format_args!("{what}: wanted {wanted}, saw {seen}"))
    }

    /// Fails unless the array starts with these characters, and its margins are untouched.
    pub fn starts_with(&self, probe: &Probe, what: impl Display, wanted: &[u32]) -> Outcome {
        let mut index = 0;
        while index < wanted.len() && self.get(index) == wanted[index] {
            index += 1;
        }
        if index == wanted.len() {
            return self.kept_to_its_bounds(probe, what);
        }
        let shown = index.saturating_sub(8)..wanted.len().min(index + 16);
        let seen: heapless::Vec<u32, 24> = shown.clone().map(|index| self.get(index)).collect();
        let (from, wanted, seen) = (shown.start, quoted(&wanted[shown]), quoted(&seen));
        probe.fail(format_args!("{what}, from index {from}: wanted {wanted}, saw {seen}"))
    }

    /// Like [`starts_with`](Self::starts_with), and the rest of the array must be untouched too.
    pub fn holds(&self, probe: &Probe, what: impl Display, wanted: &[u32]) -> Outcome {
        self.starts_with(probe, &what, wanted)?;
        self.is_untouched(
            probe,
            what,
            self.placed.start + wanted.len() * self.unit..self.placed.end,
        )
    }

    /// Fails if a byte next to the array has been written.
    pub fn kept_to_its_bounds(&self, probe: &Probe, what: impl Display) -> Outcome {
        let Range { start, end } = self.with_margins();
        self.is_untouched(probe, &what, start..self.placed.start)?;
        self.is_untouched(probe, &what, self.placed.end..end)
    }

    fn is_untouched(&self, probe: &Probe, what: impl Display, offsets: Range<usize>) -> Outcome {
        let bytes = &self.all()[offsets.clone()];
        if bytes.chunks(MARGIN).all(|chunk| *chunk == [UNTOUCHED; MARGIN][..chunk.len()]) {
            return Ok(());
        }
        let written = offsets.start + bytes.iter().take_while(|&&byte| byte == UNTOUCHED).count();
        let offset = written.cast_signed() - self.placed.start.cast_signed();
        probe.expect(false, format_args!("{what}, byte {offset}"), "no write", self.all()[written])
    }
}
