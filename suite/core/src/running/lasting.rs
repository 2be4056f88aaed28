//! Memory that is never reused, since a thread or the library under test may outlive a check.

use core::mem::{self, ManuallyDrop};
use core::ops::Range;
use core::ptr::{self, NonNull};
use core::slice;
use core::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};

use faultpad::hal::PlatformError;
use faultpad_report::Status;
use spin::mutex::SpinMutex;

use super::{Probe, abandon};
use crate::Mapping;
use crate::abi::Field;

const ALIGNMENT: usize = 16;
const CHUNK_BYTES: usize = 256 << 10;

/// The addresses that are left of the latest mapping.
pub struct Arena(SpinMutex<Range<usize>>);

impl Arena {
    pub const fn new() -> Self {
        Self(SpinMutex::new(0..0))
    }

    /// Moves the unused memory to another arena.
    pub fn take_unused(&self) -> Self {
        Self(SpinMutex::new(self.0.try_lock().map_or(0..0, |mut unused| mem::take(&mut *unused))))
    }

    /// Zeroed, aligned memory that nothing else will get.
    fn reserve(&self, size: usize) -> Result<NonNull<u8>, PlatformError> {
        let map = |size| Mapping::new(size).map(|mapping| ManuallyDrop::new(mapping).start());
        // The lock's holder may have faulted, so nobody waits for it.
        let Some(mut unused) = self.0.try_lock().filter(|_| size <= CHUNK_BYTES / 4) else {
            return map(size);
        };
        let size = size.max(1).next_multiple_of(ALIGNMENT);
        if unused.len() < size {
            let start = map(CHUNK_BYTES)?.expose_provenance().get();
            *unused = start..start + CHUNK_BYTES;
        }
        let place = ptr::with_exposed_provenance_mut(unused.start);
        unused.start += size;
        Ok(NonNull::new(place).expect("a mapping is not at null"))
    }

    pub fn copy<T: Copy>(&self, values: &[T]) -> Result<&'static [T], PlatformError> {
        const { assert!(align_of::<T>() <= ALIGNMENT) };
        let place = self.reserve(size_of_val(values))?.cast::<T>().as_ptr();
        // SAFETY: the place is large enough, aligned, mapped for ever, and given out only here.
        unsafe {
            place.copy_from_nonoverlapping(values.as_ptr(), values.len());
            Ok(slice::from_raw_parts(place, values.len()))
        }
    }

    pub fn store<T>(&self, value: T) -> Result<&'static mut T, PlatformError> {
        const { assert!(align_of::<T>() <= ALIGNMENT) };
        let mut place = self.reserve(size_of::<T>())?.cast::<T>();
        // SAFETY: the place is large enough, aligned, mapped for ever, and given out only here.
        unsafe {
            place.write(value);
            Ok(place.as_mut())
        }
    }
}

/// The check cannot go on with no memory, and that is no fault of what it tests.
fn or_skip<T>(reserved: Result<T, PlatformError>) -> T {
    reserved.unwrap_or_else(|error| {
        abandon(Status::Skip, format_args!("there is no memory for the check: {error}"));
        panic!("{error}")
    })
}

impl Probe {
    /// Moves a value to memory that is never freed or reused. Workers, other threads and the library
    /// under test may then keep it after the check has ended in any way. It is never dropped.
    pub fn lasting<T>(&self, value: T) -> &'static T {
        or_skip(self.memory.store(value).map(|stored| &*stored))
    }

    /// A [lasting](Self::lasting), zeroed buffer.
    pub fn lasting_bytes(&self, length: usize) -> &'static mut [u8] {
        let start = or_skip(self.memory.reserve(length));
        // SAFETY: that many bytes there are zeroed, mapped for ever, and given out only here.
        unsafe { slice::from_raw_parts_mut(start.as_ptr(), length) }
    }

    /// A [lasting](Self::lasting) counter, at 0.
    pub fn counter(&self) -> &'static AtomicUsize {
        self.lasting(AtomicUsize::new(0))
    }

    /// A [lasting](Self::lasting), zeroed C object.
    pub fn opaque(&self) -> &'static Opaque {
        self.lasting(Opaque::new())
    }
}

/// Room for a C object of any platform, such as a mutex. All zeros is also its static initialiser.
#[repr(C, align(16))]
pub struct Opaque([AtomicU8; 256]);

impl Opaque {
    /// A zeroed object.
    pub const fn new() -> Self {
        Self([const { AtomicU8::new(0) }; 256])
    }

    /// Reads a field of up to a word.
    pub fn get(&self, field: Field) -> usize {
        let bytes = self.0[field.offset..][..field.size].iter().rev();
        bytes.fold(0, |word, byte| word << 8 | usize::from(byte.load(Relaxed)))
    }

    /// Writes a field of up to a word.
    pub fn set(&self, field: Field, value: usize) {
        let bytes = self.0[field.offset..][..field.size].iter().zip(value.to_le_bytes());
        bytes.for_each(|(byte, value)| byte.store(value, Relaxed));
    }

    /// The address of a member that is itself a struct.
    pub fn member(&self, field: Field) -> *const Self {
        ptr::from_ref(self).wrapping_byte_add(field.offset)
    }
}

impl Default for Opaque {
    fn default() -> Self {
        Self::new()
    }
}
