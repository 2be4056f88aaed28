//! Conformance checks for libc and the PS4's libkernel, each written once for both.
//!
//! ```
//! let status = faultpad_core::run_words(&faultpad_checks::SUITE, ["000-boot/"].into_iter());
//! assert_eq!(status, 0);
//! ```

#![no_std]
#![allow(unsafe_code)] // every check is a call into C

#[macro_use]
mod spellings;

mod boot;
mod kernel;
mod libraries;
mod platforms;
mod runtime;

use faultpad_core::Suite;

/// The built-in suite, from the base of the platform upward.
pub static SUITE: Suite = Suite::new(
    concat!("faultpad-", env!("CARGO_PKG_VERSION")),
    &[
        &boot::SECTION,
        &kernel::process::SECTION,
        &kernel::mutex::SECTION,
        &kernel::condition::SECTION,
        &kernel::rwlock::SECTION,
        &kernel::semaphore::SECTION,
        &kernel::sync::SECTION,
        &kernel::console::bounds::SECTION,
        &kernel::errors::SECTION,
        &kernel::memory::SECTION,
        &kernel::console::direct::SECTION,
        &kernel::console::flexible::SECTION,
        &kernel::console::semaphore::SECTION,
        &kernel::console::event_flag::SECTION,
        &kernel::console::events::basics::SECTION,
        &kernel::signal::SECTION,
        &kernel::mask::SECTION,
        &kernel::console::threads::SECTION,
        &kernel::keys::SECTION,
        &kernel::thread::SECTION,
        &kernel::attributes::SECTION,
        &kernel::futex::SECTION,
        &runtime::allocation::SECTION,
        &runtime::strings::SECTION,
        &runtime::conversion::SECTION,
        &runtime::math::SECTION,
        &runtime::formatting::SECTION,
        &runtime::sorting::SECTION,
        &kernel::file::SECTION,
        &kernel::directory::SECTION,
        &kernel::descriptor::SECTION,
        &runtime::folders::SECTION,
        &kernel::time::SECTION,
        &runtime::calendar::SECTION,
        &kernel::console::modules::SECTION,
        &kernel::lookup::SECTION,
        &runtime::wide::SECTION,
        &runtime::multibyte::SECTION,
        &runtime::bounded::SECTION,
        &runtime::names::SECTION,
        &runtime::streams::SECTION,
        &runtime::environment::SECTION,
        &runtime::jumps::SECTION,
        &runtime::child::SECTION,
        &runtime::random::SECTION,
        &libraries::sysmodule::SECTION,
        &libraries::rtc::calendar::SECTION,
        &libraries::rtc::arithmetic::SECTION,
        &libraries::rtc::text::SECTION,
        &libraries::random::SECTION,
        &libraries::zlib::SECTION,
        &libraries::png_decoder::SECTION,
        &libraries::png_encoder::SECTION,
        &libraries::net::SECTION,
        &libraries::http::SECTION,
        &libraries::fiber::SECTION,
        &kernel::console::memory::mmap::SECTION,
        &kernel::console::memory::flexible::SECTION,
        &kernel::console::memory::physical::SECTION,
        &kernel::console::memory::regions::SECTION,
        &kernel::console::memory::further::SECTION,
        &kernel::console::files::paths::SECTION,
        &kernel::console::files::folders::SECTION,
        &kernel::console::events::SECTION,
        &kernel::console::asynchronous::SECTION,
        &kernel::lock_attributes::SECTION,
        &kernel::protocols::SECTION,
        &kernel::sharing::SECTION,
        &kernel::timeouts::SECTION,
        &kernel::interrupted::SECTION,
        &kernel::cancel::SECTION,
        &kernel::scheduling::SECTION,
        &kernel::delivery::SECTION,
        &kernel::limits::SECTION,
        &kernel::console::waiters::SECTION,
        &runtime::sweep::SECTION,
    ],
);
