//! The test for bytes that need a slow path, which every field and line goes through.

/// Like `Iterator::any`, in a shape that compiles to vector instructions even for short text.
#[inline]
pub(crate) fn any_byte(bytes: &[u8], test: impl Fn(u8) -> bool) -> bool {
    let any_in = |block: &[u8]| block.iter().fold(false, |any, &byte| any | test(byte));
    match bytes.last_chunk::<16>() {
        // The last block overlaps the others, so that no tail is left to go through singly.
        Some(last) => bytes.as_chunks::<16>().0.iter().any(|block| any_in(block)) || any_in(last),
        None => any_in(bytes),
    }
}
