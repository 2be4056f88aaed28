//! The functions through which a sanitizer's runtime hears of abandoned frames.

/// AddressSanitizer's functions, from `sanitizer/asan_interface.h` and `common_interface_defs.h`.
#[derive(Clone, Copy)]
pub struct AddressSanitizer {
    /// `__asan_handle_no_return`.
    pub handle_no_return: unsafe extern "C" fn(),
    /// `__asan_unpoison_memory_region`.
    pub unpoison: unsafe extern "C" fn(start: usize, size: usize),
    /// `__sanitizer_start_switch_fiber`.
    pub start_switch: unsafe extern "C" fn(fake_stack: *mut usize, bottom: usize, size: usize),
    /// `__sanitizer_finish_switch_fiber`.
    pub finish_switch:
        unsafe extern "C" fn(fake_stack: usize, old_bottom: *mut usize, old_size: *mut usize),
}

/// ThreadSanitizer's functions for its own list of each thread's calls.
#[derive(Clone, Copy)]
pub struct ThreadSanitizer {
    /// `__tsan_testonly_shadow_stack_current_size`: how many calls the list holds.
    pub call_depth: unsafe extern "C" fn() -> usize,
    /// `__tsan_func_exit`: takes the latest call off the list.
    pub exit_function: unsafe extern "C" fn(),
}
