//! Plausible bugs, for showing that the suite catches them. Each wraps honest functions from the
//! outside, so the stand-in itself has no switch in it.

use crate::boundary::{Export, Functions, Ptr, call};
use crate::errno::{self, EAGAIN, EBUSY, EINVAL, ENOTEMPTY, Errno, convention};
use crate::wrapping::honest;

/// Lists each plant's name, and the `exports!` that it puts in place of honest ones.
macro_rules! plants {
    ($($name:literal { $($body:tt)* })*) => {
        vec![$(($name, exports! { $($body)*; })),*]
    };
}

mod storage;

/// The name of every plant.
pub fn names() -> impl Iterator<Item = &'static str> {
    all().into_iter().map(|(name, _)| name)
}

/// Puts a bug in.
pub fn apply(plant: &str, functions: &mut Functions) {
    functions.extend(all().into_iter().filter(|(name, _)| *name == plant).flat_map(|(_, it)| it));
}

fn all() -> Vec<(&'static str, Vec<Export>)> {
    let mut plants = plants! {
        "sce-mprotect-keeps-reading" {
            |at, length, protection: usize| honest!(sceKernelMprotect(at, length, protection | 1))
                => plain sceKernelMprotect
        }
        "pagesize-4k" { || 4096 => plain getpagesize }
        "nanosleep-returns-early" { || 0 => plain nanosleep }
        "dlsym-unknown-succeeds" {
            |module, name, out| honest!(sceKernelDlsym(module, name, out)).max(0) => plain sceKernelDlsym
        }
        "close-returns-sce-error" { |file| honest!(sceKernelClose(file)) => plain close }
        "sce-trylock-bare-errno" {
            |mutex| honest!(pthread_mutex_trylock(mutex)) => plain scePthreadMutexTrylock
        }

        "join-loses-value" { join_loses_value => plain pthread_join }
        "stacksize-ignored" { || 0 => plain pthread_attr_setstacksize }
        "key-destructor-skipped" { |key| honest!(pthread_key_create(key, 0)) => plain pthread_key_create }

        "recursive-unlocks-at-once" { unlock_every_level => plain pthread_mutex_unlock }
        "sce-broadcast-wakes-one" { |it| honest!(scePthreadCondSignal(it)) => plain scePthreadCondBroadcast }
        "sce-usleep-drops-seconds" {
            |length: usize| honest!(sceKernelUsleep(length % 1_000_000)) => plain sceKernelUsleep
        }
        "signal-sema-wakes-one" { |it, count| crate::kernel::signal_semaphore(it, count, 1) => sce sceKernelSignalSema }
        "condattr-forgets-clock" {
            |it, _clock: usize| honest!(pthread_condattr_setclock(it, 0)) => plain pthread_condattr_setclock
        }
        "timedlock-drops-seconds" {
            |mutex, end: Ptr<[i64; 2]>| honest!(pthread_mutex_timedlock(mutex, [0, end.read()[1]].as_ptr() as usize))
                => plain pthread_mutex_timedlock
        }
        "nanosleep-hides-time-left" { |request| honest!(nanosleep(request, 0)) => plain nanosleep }
        "setprio-is-off-by-one" {
            |thread, priority: usize| honest!(pthread_setprio(thread, priority + 1)) => plain pthread_setprio
        }
        "sigwaitinfo-gives-no-information" { |set| honest!(sigwaitinfo(set, 0)) => plain sigwaitinfo }
        "broadcast-wakes-one" { |it| honest!(pthread_cond_signal(it)) => plain pthread_cond_broadcast }
        "trywrlock-ignores-readers" { write_lock_among_readers => plain pthread_rwlock_trywrlock }
        "barrier-all-serial" { |it| honest!(pthread_barrier_wait(it)) | -1 => plain pthread_barrier_wait }
        "sem-trywait-linux-errno" { try_wait_with_linux_errno => plain sem_trywait }
        "futex-wake-does-nothing" {
            |word, operation, value, unused, limit| match operation as i32 {
                3 | 16 => 0,
                _ => honest!(_umtx_op(word, operation, value, unused, limit)),
            } => plain _umtx_op
        }

        "signal-sema-ignores-max" { signal_past_the_maximum => plain sceKernelSignalSema }
        "poll-sema-takes-one" { |it| honest!(sceKernelPollSema(it, 1)) => plain sceKernelPollSema }
        "clear-flag-inverted" {
            |flag, bits: usize| honest!(sceKernelClearEventFlag(flag, !bits)) => plain sceKernelClearEventFlag
        }
        "user-event-loses-data" {
            |queue, id| honest!(sceKernelTriggerUserEvent(queue, id, 0)) => plain sceKernelTriggerUserEvent
        }

        "sa-mask-ignored" { action_without_mask => plain sigaction }
        "setmask-adds" {
            |how: usize, set, old| honest!(pthread_sigmask(if how as i32 == 3 { 1 } else { how }, set, old))
                => plain pthread_sigmask
        }

        "mprotect-does-nothing" { || 0 => plain mprotect }
        "direct-maps-not-aliased" { map_fresh_memory => plain sceKernelMapDirectMemory }
        "flexible-size-constant" {
            |out: Ptr<usize>| out.write(448 << 20) => plain sceKernelAvailableFlexibleMemorySize
        }

        "append-ignored" { |path, flags: usize, mode| honest!(open(path, flags & !8, mode)) => plain open }
        "rmdir-removes-full-folder" {
            |path| if honest!(rmdir(path)) == 0 || last_error() == ENOTEMPTY { 0 } else { -1 } => plain rmdir
        }

        "calloc-overflow-wraps" {
            |count: usize, size| call(honest("calloc"), [count.wrapping_mul(size), 1]) => plain calloc
        }
        "setenv-always-replaces" { |name, value| honest!(setenv(name, value, 1)) => plain setenv }
        "longjmp-keeps-one-byte" {
            |buffer, value: usize| honest!(longjmp(buffer, value & 0xFF)) => plain longjmp
        }
        "strncpy-does-not-pad" {
            |to, from, most: usize| {
                let length = call(honest("strnlen"), [from, most]);
                call(honest("memcpy"), [to, from, most.min(length + 1)])
            } => plain strncpy
        }
        "strnlen-reads-past-limit" {
            |text, most| call(honest("strlen"), [text]).min(most) => plain strnlen
        }
        "strtol-leaves-errno" { convert_silently => plain strtol }
        "bsearch-misses-last" {
            |key, items, count: usize, size, compare| {
                call(honest("bsearch"), [key, items, count.saturating_sub(1), size, compare])
            } => plain bsearch
        }
        "gmtime-month-from-one" { count_months_from_one => plain gmtime }
        "wcsncpy-ignores-limit" { |to, from| honest!(wcscpy(to, from)) => plain wcsncpy }
        "mblen-ignores-limit" { |text| honest!(mblen(text, 4)) => plain mblen }
        "memmove_s-ignores-room" { |to, _room: usize, from, size| honest!(memmove_s(to, size, from, size)) => plain memmove_s }
        "htonl-swaps-two-bytes" { |number| honest!(htons(number)) => plain htonl }
        "mrand48-is-unsigned" { || u64::from(honest!(mrand48()) as u32) => plain mrand48 }
    };
    plants.extend(storage::all());
    // These two take arguments that `exports!` cannot pass on.
    plants.push(("round-ties-to-even", vec![("round", round_to_even as *const () as usize)]));
    let count_stored = format_and_count_stored as *const () as usize;
    plants.push(("snprintf-returns-stored-length", vec![("snprintf", count_stored)]));
    plants
}

fn last_error() -> Errno {
    Errno(Ptr::at(errno::location()).read())
}

fn join_loses_value(thread: usize, out: Ptr<usize>) -> i32 {
    out.write_unless_null(0);
    honest!(pthread_join(thread, 0))
}

fn unlock_every_level(mutex: usize) -> i32 {
    let result = honest!(pthread_mutex_unlock(mutex));
    while honest!(pthread_mutex_unlock(mutex)) == 0 {}
    result
}

fn write_lock_among_readers(lock: usize) -> i32 {
    let result = honest!(pthread_rwlock_trywrlock(lock));
    if result == EBUSY.0 { honest!(pthread_rwlock_tryrdlock(lock)) } else { result }
}

fn try_wait_with_linux_errno(semaphore: usize) -> i32 {
    let result = honest!(sem_trywait(semaphore));
    if result != 0 && last_error() == EAGAIN {
        Errno(libc::EAGAIN).set();
    }
    result
}

fn signal_past_the_maximum(semaphore: usize, count: i32) -> i32 {
    let result = honest!(sceKernelSignalSema(semaphore, count as usize));
    if count > 0 && result == convention::sce(Err::<(), _>(EINVAL)) as i32 { 0 } else { result }
}

fn action_without_mask(signal: usize, new: Ptr<[u32; 8]>, old: usize) -> i32 {
    let mut action = new.non_null().map(Ptr::read);
    let new = action.as_mut().map_or(0, |words| {
        words[3..].fill(0);
        words.as_ptr() as usize
    });
    honest!(sigaction(signal, new, old))
}

fn map_fresh_memory(
    at: Ptr<usize>,
    length: usize,
    protection: usize,
    flags: usize,
    physical: usize,
    alignment: usize,
) -> i32 {
    const FIXED_ANONYMOUS: usize = 0x1012;
    let result =
        honest!(sceKernelMapDirectMemory(at.0, length, protection, flags, physical, alignment));
    if result == 0 {
        _ = honest!(mmap(at.read(), length, protection, FIXED_ANONYMOUS, usize::MAX, 0));
    }
    result
}

fn convert_silently(text: usize, end: usize, base: usize) -> usize {
    let before = last_error();
    let value = call(honest("strtol"), [text, end, base]);
    before.set();
    value
}

fn count_months_from_one(time: usize) -> usize {
    let fields = call(honest("gmtime"), [time]);
    if let Some(month) = Ptr::<i32>::at(fields).non_null().map(|fields| fields.nth(4)) {
        month.write(month.read() + 1);
    }
    fields
}

extern "C" fn round_to_even(value: f64) -> f64 {
    value.round_ties_even()
}

/// The first sixteen arguments that a variadic call passes on the stack.
#[repr(C)]
struct Spilled([u64; 16]);

/// Stable Rust cannot define a variadic function, so this one names every place that an argument
/// can come in, and builds the `va_list` itself.
#[rustfmt::skip]
extern "C" fn format_and_count_stored(
    to: usize, size: usize, format: usize, d: u64, e: u64, f: u64,
    x0: f64, x1: f64, x2: f64, x3: f64, x4: f64, x5: f64, x6: f64, x7: f64, spilled: Spilled,
) -> i32 {
    let floats = [x0, x1, x2, x3, x4, x5, x6, x7].map(|float| [float.to_bits(), 0]);
    let saved = [&[0, 0, 0, d, e, f], floats.as_flattened()].concat();
    // The offsets in `saved` of the next integer and the next float, and then the two areas.
    let mut list = [24 | 48 << 32, spilled.0.as_ptr() as usize, saved.as_ptr() as usize];
    let length = honest!(vsnprintf(to, size, format, list.as_mut_ptr() as usize));
    length.min(size.saturating_sub(1).try_into().unwrap_or(i32::MAX))
}
