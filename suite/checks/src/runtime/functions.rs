//! The C runtime's functions, with the signatures of ISO C and POSIX.
//!
//! A pointer to bytes is `*u8` whether C says `char` or `void`, since the sign of `char` differs
//! between processors. `long` is 64 bits on every platform that runs these checks.

use core::ffi::{c_char, c_int, c_long, c_uint, c_ulong, c_void};

use faultpad_core::functions;

/// An input string, as `c"…".as_ptr()` gives it.
pub type Text = *const c_char;

pub type Comparator = unsafe extern "C" fn(*const c_void, *const c_void) -> c_int;

/// `div_t` and `ldiv_t`. ISO C leaves the order open; glibc, musl and FreeBSD share this one.
#[repr(C)]
pub struct Division<T> {
    pub quotient: T,
    pub remainder: T,
}

/// `struct tm`. The PS4's ends after `is_dst`; others go on with the zone.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Tm {
    pub fields: TmFields,
    pub zone: [usize; 3],
}

/// The part of `struct tm` that every platform has.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct TmFields {
    pub second: c_int,
    pub minute: c_int,
    pub hour: c_int,
    pub day: c_int,
    pub month: c_int,
    pub year: c_int,
    pub weekday: c_int,
    pub day_of_year: c_int,
    pub is_dst: c_int,
}

functions! {
    import "libSceLibcInternal" {
        pub fn malloc(size: usize) -> *mut u8;
        pub fn calloc(count: usize, size: usize) -> *mut u8;
        pub fn realloc(block: *mut u8, size: usize) -> *mut u8;
        pub fn free(block: *mut u8);
        pub fn posix_memalign(block: *mut *mut u8, alignment: usize, size: usize) -> c_int;
        pub fn memalign(alignment: usize, size: usize) -> *mut u8;
        pub fn malloc_usable_size(block: *mut u8) -> usize;
        pub fn strdup(text: Text) -> *mut u8;
        pub fn strndup(text: Text, limit: usize) -> *mut u8;

        pub fn memchr(bytes: *const u8, byte: c_int, size: usize) -> *const u8;
        pub fn memrchr(bytes: *const u8, byte: c_int, size: usize) -> *const u8;
        pub fn memcmp(left: *const u8, right: *const u8, size: usize) -> c_int;
        pub fn memcpy(to: *mut u8, from: *const u8, size: usize) -> *mut u8;
        pub fn memmove(to: *mut u8, from: *const u8, size: usize) -> *mut u8;
        pub fn memset(to: *mut u8, byte: c_int, size: usize) -> *mut u8;
        pub fn bcmp(left: *const u8, right: *const u8, size: usize) -> c_int;
        pub fn bcopy(from: *const u8, to: *mut u8, size: usize);
        pub fn bzero(to: *mut u8, size: usize);

        pub fn strlen(text: Text) -> usize;
        pub fn strnlen(text: Text, limit: usize) -> usize;
        pub fn strcpy(to: *mut u8, from: Text) -> *mut u8;
        pub fn stpcpy(to: *mut u8, from: Text) -> *mut u8;
        pub fn strncpy(to: *mut u8, from: Text, size: usize) -> *mut u8;
        pub fn strlcpy(to: *mut u8, from: Text, size: usize) -> usize;
        pub fn strcat(to: *mut u8, from: Text) -> *mut u8;
        pub fn strncat(to: *mut u8, from: Text, limit: usize) -> *mut u8;
        pub fn strlcat(to: *mut u8, from: Text, size: usize) -> usize;
        pub fn strcmp(left: Text, right: Text) -> c_int;
        pub fn strncmp(left: Text, right: Text, limit: usize) -> c_int;
        pub fn strcasecmp(left: Text, right: Text) -> c_int;
        pub fn strncasecmp(left: Text, right: Text, limit: usize) -> c_int;
        pub fn strcoll(left: Text, right: Text) -> c_int;
        pub fn strxfrm(to: *mut u8, from: Text, size: usize) -> usize;
        pub fn strchr(text: Text, byte: c_int) -> Text;
        pub fn strrchr(text: Text, byte: c_int) -> Text;
        pub fn strstr(text: Text, part: Text) -> Text;
        pub fn strspn(text: Text, accepted: Text) -> usize;
        pub fn strcspn(text: Text, rejected: Text) -> usize;
        pub fn strpbrk(text: Text, wanted: Text) -> Text;
        pub fn strtok(text: *mut u8, delimiters: Text) -> *mut u8;
        pub fn strtok_r(text: *mut u8, delimiters: Text, rest: *mut *mut u8) -> *mut u8;
        pub fn strsep(rest: *mut *mut u8, delimiters: Text) -> *mut u8;
        pub fn strerror(number: c_int) -> *const u8;

        pub fn isalnum(character: c_int) -> c_int;
        pub fn isalpha(character: c_int) -> c_int;
        pub fn isblank(character: c_int) -> c_int;
        pub fn iscntrl(character: c_int) -> c_int;
        pub fn isdigit(character: c_int) -> c_int;
        pub fn isgraph(character: c_int) -> c_int;
        pub fn islower(character: c_int) -> c_int;
        pub fn isprint(character: c_int) -> c_int;
        pub fn ispunct(character: c_int) -> c_int;
        pub fn isspace(character: c_int) -> c_int;
        pub fn isupper(character: c_int) -> c_int;
        pub fn isxdigit(character: c_int) -> c_int;
        pub fn tolower(character: c_int) -> c_int;
        pub fn toupper(character: c_int) -> c_int;

        pub fn atoi(text: Text) -> c_int;
        pub fn atol(text: Text) -> c_long;
        pub fn atof(text: Text) -> f64;
        pub fn strtol(text: Text, end: *mut Text, base: c_int) -> c_long;
        pub fn strtoll(text: Text, end: *mut Text, base: c_int) -> i64;
        pub fn strtoul(text: Text, end: *mut Text, base: c_int) -> c_ulong;
        pub fn strtoull(text: Text, end: *mut Text, base: c_int) -> u64;
        pub fn strtod(text: Text, end: *mut Text) -> f64;
        pub fn strtof(text: Text, end: *mut Text) -> f32;
        pub fn abs(value: c_int) -> c_int;
        pub fn labs(value: c_long) -> c_long;
        pub fn div(dividend: c_int, divisor: c_int) -> Division<c_int>;
        pub fn ldiv(dividend: c_long, divisor: c_long) -> Division<c_long>;
        pub fn srand(seed: c_uint);
        pub fn rand() -> c_int;
        pub fn nrand48(state: *mut [u16; 3]) -> c_long;
        pub fn jrand48(state: *mut [u16; 3]) -> c_long;
        pub fn mbstowcs(wide: *mut c_void, text: Text, limit: usize) -> usize;
        pub fn wcstombs(text: *mut u8, wide: *const c_void, limit: usize) -> usize;

        pub fn snprintf(to: *mut u8, size: usize, format: Text, ...) -> c_int;
        pub fn sprintf(to: *mut u8, format: Text, ...) -> c_int;
        pub fn asprintf(to: *mut *mut u8, format: Text, ...) -> c_int;
        pub fn sscanf(text: Text, format: Text, ...) -> c_int;

        pub fn qsort(base: *mut c_void, count: usize, width: usize, compare: Comparator);
        pub fn bsearch(
            key: *const c_void, base: *const c_void, count: usize, width: usize, compare: Comparator,
        ) -> *const c_void;

        pub fn time(copy: *mut i64) -> i64;
        pub fn difftime(end: i64, start: i64) -> f64;
        pub fn gmtime(time: *const i64) -> *const TmFields;
        pub fn localtime(time: *const i64) -> *const TmFields;
        pub fn mktime(time: *mut Tm) -> i64;
        pub fn asctime(time: *const Tm) -> *const u8;
        pub fn strftime(to: *mut u8, size: usize, format: Text, time: *const Tm) -> usize;
    }
}
