//! Little-endian output.

/// Appends fields to a file under construction.
pub trait Put {
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self;

    /// Pads with zeros to a multiple of `alignment`.
    fn align(&mut self, alignment: usize) -> &mut Self;

    fn zeros(&mut self, count: usize) -> &mut Self;

    fn u16(&mut self, value: u16) -> &mut Self {
        self.bytes(&value.to_le_bytes())
    }

    fn u32(&mut self, value: u32) -> &mut Self {
        self.bytes(&value.to_le_bytes())
    }

    fn u64(&mut self, value: u64) -> &mut Self {
        self.bytes(&value.to_le_bytes())
    }
}

impl Put for Vec<u8> {
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.extend_from_slice(bytes);
        self
    }

    fn align(&mut self, alignment: usize) -> &mut Self {
        self.resize(self.len().next_multiple_of(alignment), 0);
        self
    }

    fn zeros(&mut self, count: usize) -> &mut Self {
        self.resize(self.len() + count, 0);
        self
    }
}
