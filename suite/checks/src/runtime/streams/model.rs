//! What ISO C says a stream holds, with no buffer: the file's bytes, a position and two indicators.

use core::ffi::CStr;

/// Which way the last transfer went, until a call lets the stream turn round.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Input,
    Output,
}

pub struct Model<'a> {
    /// Room for the longest file.
    bytes: &'a mut [u8],
    pub length: usize,
    /// It is one less while a byte is pushed back.
    pub position: usize,
    /// ISO C promises room for only one.
    pub pushed_back: Option<u8>,
    /// `None` after output at the end, where libraries differ.
    pub is_at_end: Option<bool>,
    pub has_error: bool,
    pub direction: Option<Direction>,
    pub is_readable: bool,
    pub is_writable: bool,
    pub appends: bool,
}

impl<'a> Model<'a> {
    /// A stream that has just been opened on a file of the first `length` of these bytes.
    pub fn opened(mode: &CStr, bytes: &'a mut [u8], length: usize) -> Self {
        let (first, updates) = (mode.to_bytes()[0], mode.to_bytes().contains(&b'+'));
        Self {
            bytes,
            length: if first == b'w' { 0 } else { length },
            position: 0,
            pushed_back: None,
            is_at_end: Some(false),
            has_error: false,
            direction: None,
            is_readable: first == b'r' || updates,
            is_writable: first != b'r' || updates,
            appends: first == b'a',
        }
    }

    pub fn contents(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    /// How many bytes can be written before the model is full.
    pub fn room(&self) -> usize {
        self.bytes.len().saturating_sub(if self.appends { self.length } else { self.position })
    }

    pub fn allows(&self, direction: Direction) -> bool {
        if direction == Direction::Input { self.is_readable } else { self.is_writable }
    }

    /// Whether ISO C wants the stream positioned before a transfer in this direction.
    pub fn must_turn(&self, direction: Direction) -> bool {
        let has_met_the_end = direction == Direction::Output && self.is_at_end == Some(true);
        self.direction.is_some_and(|last| last != direction) && !has_met_the_end
    }

    /// Fills `to`, or less at the end of the file or of a line, and gives the count.
    pub fn read(&mut self, to: &mut [u8], stops_after_a_line: bool) -> usize {
        if to.is_empty() {
            return 0;
        }
        let rest = self.contents().get(self.position..).unwrap_or_default();
        let mut count = rest.len().min(to.len());
        to[..count].copy_from_slice(&rest[..count]);
        if let Some(byte) = self.pushed_back.take() {
            to[0] = byte;
        }
        match stops_after_a_line.then(|| to[..count].iter().position(|&byte| byte == b'\n')) {
            Some(Some(newline)) => count = newline + 1,
            _ if count < to.len() => self.is_at_end = Some(true),
            _ => {}
        }
        (self.position, self.direction) = (self.position + count, Some(Direction::Input));
        count
    }

    pub fn write(&mut self, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        let start = if self.appends { self.length } else { self.position };
        self.bytes[self.length.min(start)..start].fill(0);
        self.position = start + bytes.len();
        self.bytes[start..self.position].copy_from_slice(bytes);
        self.length = self.length.max(self.position);
        self.is_at_end = self.is_at_end.filter(|is_at_end| !is_at_end);
        self.direction = Some(Direction::Output);
    }

    /// ISO C leaves the position open after a byte is pushed back at the start.
    pub fn can_push_back(&self) -> bool {
        self.is_readable && self.pushed_back.is_none() && (1..=self.length).contains(&self.position)
    }

    pub fn push_back(&mut self, byte: u8) {
        (self.pushed_back, self.position) = (Some(byte), self.position - 1);
        (self.is_at_end, self.direction) = (Some(false), Some(Direction::Input));
    }

    pub fn seek(&mut self, position: usize) {
        (self.position, self.pushed_back) = (position, None);
        (self.is_at_end, self.direction) = (Some(false), None);
    }
}
