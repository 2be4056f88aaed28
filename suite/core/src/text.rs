//! Text of a bounded length, since there is no allocator.

use core::fmt::{self, Display, Write};

/// A check's detail.
pub type Detail = arrayvec::ArrayString<512>;

/// Formats `text`, cut and marked if it does not fit.
pub fn detail(text: impl Display) -> Detail {
    const MARK: &str = "...";

    struct Cutting(Detail);
    impl Write for Cutting {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let room = self.0.capacity() - MARK.len() - self.0.len();
            let kept = &text[..text.floor_char_boundary(room)];
            self.0.write_str(kept)?;
            if kept.len() == text.len() { Ok(()) } else { Err(fmt::Error) }
        }
    }

    let mut cutting = Cutting(Detail::new());
    if write!(cutting, "{text}").is_err() {
        cutting.0.try_push_str(MARK).expect("room was kept for the mark");
    }
    cutting.0
}
