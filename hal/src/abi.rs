//! The numbers and layouts that differ between platforms, so that a check is written once.

/// A platform's values for the names that C headers define.
#[derive(Clone, Copy, Debug)]
pub struct Abi {
    /// The size of a page, or a multiple of it.
    pub page_size: usize,
}
