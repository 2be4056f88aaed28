//! Text fields that share one allocation, since a run can have millions.

/// Adjacent fields in a shared string.
#[derive(Debug)]
pub(super) struct Packed<const N: usize> {
    start: usize,
    lengths: [u32; N],
}

impl<const N: usize> Packed<N> {
    pub(super) fn store(text: &mut String, fields: [&str; N]) -> Self {
        let start = text.len();
        text.extend(fields);
        Self { start, lengths: fields.map(|field| field.len() as u32) }
    }

    pub(super) fn first<'a>(&self, text: &'a str) -> &'a str {
        &text[self.start..self.start + self.lengths[0] as usize]
    }

    pub(super) fn load<'a>(&self, text: &'a str) -> [&'a str; N] {
        let mut end = self.start;
        self.lengths.map(|length| {
            let start = end;
            end += length as usize;
            &text[start..end]
        })
    }
}
