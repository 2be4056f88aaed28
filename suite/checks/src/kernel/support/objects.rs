//! Memory and C objects that a check shares with the platform and with other threads.

use core::cell::UnsafeCell;
use core::mem::ManuallyDrop;
use core::ptr;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use core::time::Duration;

use faultpad_core::Mapping;
use faultpad_core::abi::Field;

/// Moves a value to memory that is never reused, since a thread may outlive its check.
pub fn lasting<T: Sync>(value: T) -> &'static T {
    const { assert!(align_of::<T>() <= align_of::<Opaque>()) };
    let place = reserve(size_of::<T>()).cast::<T>();
    // SAFETY: the place is fit for the value, and is ours for ever.
    unsafe {
        place.write(value);
        &*place
    }
}

/// Like [`lasting`], for bytes.
pub fn lasting_copy(bytes: &[u8]) -> &'static [u8] {
    // SAFETY: the place is zeroed, and is ours for ever.
    let copy = unsafe { core::slice::from_raw_parts_mut(reserve(bytes.len()), bytes.len()) };
    copy.copy_from_slice(bytes);
    copy
}

fn reserve(size: usize) -> *mut u8 {
    static ARENA: [Opaque; 2048] = [const { Opaque::new() }; _];
    static USED: AtomicUsize = AtomicUsize::new(0);

    let size = size.next_multiple_of(align_of::<Opaque>());
    let offset = USED.fetch_add(size, Relaxed);
    if offset + size <= size_of_val(&ARENA) {
        return ARENA.as_ptr().cast::<u8>().cast_mut().wrapping_add(offset);
    }
    // Only a process that runs the suite several times comes here.
    ManuallyDrop::new(Mapping::new(size).expect("memory for a check's objects")).start().as_ptr()
}

/// A lasting counter, at 0.
pub fn counter() -> &'static AtomicUsize {
    lasting(AtomicUsize::new(0))
}

/// A lasting, zeroed C object.
pub fn opaque() -> &'static Opaque {
    lasting(Opaque::new())
}

/// Room for a C object of any platform. All zeros is also every static initialiser.
#[repr(C, align(16))]
pub struct Opaque(UnsafeCell<[u8; 256]>);

// SAFETY: threads share only objects that the platform synchronises, and never use their fields.
unsafe impl Sync for Opaque {}

impl Opaque {
    pub const fn new() -> Self {
        Self(UnsafeCell::new([0; 256]))
    }

    pub fn get(&self, field: Field) -> usize {
        // SAFETY: no call is using the object.
        field_in(unsafe { &*self.0.get() }, field).expect("every field lies within the room")
    }

    pub fn set(&self, field: Field, value: usize) {
        // SAFETY: no call is using the object.
        let object = unsafe { &mut *self.0.get() };
        object[field.offset..][..field.size].copy_from_slice(&value.to_le_bytes()[..field.size]);
    }

    /// The address of a member that is itself a struct.
    pub fn member(&self, offset: usize) -> *const Self {
        ptr::from_ref(self).wrapping_byte_add(offset)
    }
}

/// A field of the struct that these bytes begin, if they are enough.
pub fn field_in(record: &[u8], field: Field) -> Option<usize> {
    let mut bytes = [0; 8];
    bytes[..field.size].copy_from_slice(record.get(field.offset..field.offset + field.size)?);
    Some(usize::from_le_bytes(bytes))
}

/// `struct timespec`, which is the same on every 64-bit platform.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timespec {
    pub seconds: i64,
    pub nanoseconds: i64,
}

impl Timespec {
    /// A time whose nanoseconds are one past their range.
    pub const MALFORMED: Self = Self { seconds: 0, nanoseconds: 1_000_000_000 };

    /// A deadline that has passed.
    pub const LONG_AGO: Self = Self { seconds: 1, nanoseconds: 0 };

    pub fn of(duration: Duration) -> Self {
        Self::default().plus(duration)
    }

    pub fn plus(self, duration: Duration) -> Self {
        let nanoseconds = self.nanoseconds.saturating_add(duration.as_nanos() as i64);
        let seconds = self.seconds.saturating_add(nanoseconds / 1_000_000_000);
        Self { seconds, nanoseconds: nanoseconds % 1_000_000_000 }
    }
}

/// Whether an access faults. The check must need the guard.
///
/// # Safety
///
/// As for [`faultpad_core::catch`].
pub unsafe fn faults<T>(access: impl FnOnce() -> T) -> bool {
    // SAFETY: the caller's promise.
    unsafe { faultpad_core::catch(access) }.is_err()
}

/// An address that C may hand back.
pub fn address_of<T>(value: &T) -> usize {
    ptr::from_ref(value).expose_provenance()
}

/// Where the caller's stack is.
#[inline(never)]
pub fn stack_address() -> usize {
    let local = 0u8;
    address_of(core::hint::black_box(&local))
}
