//! The console's values for the names that C headers define.

use faultpad_hal::abi::Abi;

pub const PAGE_SIZE: usize = 0x4000;

pub const ABI: Abi = Abi { page_size: PAGE_SIZE };
