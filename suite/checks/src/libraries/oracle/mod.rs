//! What the public standards say, computed without the platform or an allocator.

pub mod calendar;
pub mod png;
pub mod uri;
pub mod zlib;

#[cfg(test)]
mod tests;

/// Bits that look random, and are the same for the same index on every run.
pub fn noise(index: usize) -> u32 {
    let mixed = (index as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((mixed ^ (mixed >> 29)).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 32) as u32
}
