//! What libScePngDec and libScePngEnc have in common.

use faultpad_core::Function;

use super::oracle::png::Color::{self, *};
use super::*;

/// The number by which both PNG libraries name a colour type.
pub fn color_space(color: Color) -> u16 {
    match color {
        Gray => 2,
        Rgb => 3,
        Palette => 4,
        GrayAlpha => 18,
        Rgba => 19,
    }
}

/// The life of a decoder or an encoder, which works in memory that its caller gives it.
pub struct Codec<Setup: 'static> {
    pub memory_size: &'static Function<unsafe extern "C" fn(&Setup) -> c_int>,
    pub create: &'static Function<unsafe extern "C" fn(&Setup, *mut u8, u32, &mut usize) -> c_int>,
    pub delete: &'static Function<unsafe extern "C" fn(usize) -> c_int>,
}

impl<Setup> Codec<Setup> {
    /// Gives a handle that is deleted when the check ends.
    pub fn open(&self, probe: &Probe, setup: &Setup) -> Outcome<usize> {
        // SAFETY: the call only reads the setup.
        let size = unsafe { (self.memory_size)(setup) };
        probe.within("the memory that it asks for", size, 1..=16 << 20)?;
        let (memory, mut handle) = (buffer(probe, size as usize + 64, 256), 0);
        // SAFETY: the memory is lasting, and longer than the call is told.
        let status = unsafe { (self.create)(setup, memory.as_mut_ptr(), size as u32, &mut handle) };
        probe.status("creating it", status, 0)?;
        probe.equal("it gave a handle", handle != 0, true)?;
        let delete = self.delete;
        // SAFETY: the handle is the check's own.
        probe.defer(move || unsafe { delete(handle) });
        untouched(probe, "past its memory", &memory[size as usize..])?;
        Ok(handle)
    }
}
