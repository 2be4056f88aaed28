//! Locking, advice and shared memory, and a seeded sequence of changes to some pages.

use core::fmt::Write;

use fastrand::Rng;

use super::memory::*;
use super::process::getpid;
use super::scratch::{Descriptor, if_permitted};
use super::support::*;

spellings! {
    fn mlock(address: usize, length: usize) -> c_int { libScePosix, sceKernelMlock as errno }
    fn munlock(address: usize, length: usize) -> c_int { libScePosix, sceKernelMunlock as errno }
    fn madvise(address: usize, length: usize, advice: c_int) -> c_int { libScePosix }
}

functions! {
    import "libkernel" {
        fn mincore(address: usize, length: usize, pages: *mut u8) -> c_int;
        fn shm_open(name: *const u8, flags: c_int, mode: c_uint) -> c_int;
        fn shm_unlink(name: *const u8) -> c_int;
        fn ftruncate(file: c_int, length: i64) -> c_int;
    }
}

// SAFETY: the bodies own nothing, and touch and replace only pages that they mapped.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("fixed-mapping-needs-a-page-boundary", &mmap, Derived, |probe| {
            let (start, flags) = (pages(probe, 2, read_write())?, anonymous() | ABI.MAP_FIXED);
            probe.refuses("mmap", ABI.EINVAL, || {
                mmap(start + 1, PAGE, read_write(), flags, -1, 0).min(0)
            })
        }),
        Check::new("protecting-rounds-its-length-up", &mprotect, Spec, |probe| {
            let start = pages(probe, 2, read_write())?;
            must!(probe, mprotect(start, 1, ABI.PROT_NONE));
            let edges = [ABI.smallest_page_size - 1, PAGE].map(|at| faults(|| peek(start + at)));
            probe.equal("loads at the page's end and in the next fault", edges, [true, false])
        })
        .needs_guard(),
        Check::new("unmapping-spans-mappings-and-holes", &munmap, Spec, |probe| {
            let start = mapped(probe, || mmap(0, 4 * PAGE, read_write(), anonymous(), -1, 0))?;
            probe.defer(move || munmap(start + 3 * PAGE, PAGE));
            must!(probe, mprotect(start, PAGE, ABI.PROT_READ));
            must!(probe, munmap(start + PAGE, PAGE));
            must!(probe, munmap(start, 3 * PAGE));
            let seen = [0, 2, 3].map(|page| faults(|| peek(start + page * PAGE)));
            probe.equal("loads from pages 0, 2 and 3 fault", seen, [true, true, false])
        })
        .needs_guard(),
        Check::new("locking-needs-mapped-pages", &mlock, Spec, |probe| {
            let [page] = marked(pages(probe, 1, read_write())?);
            if_permitted(probe, "mlock", || mlock(page, 1))?;
            probe.equal("the byte", peek(page), 1)?;
            refuses_a_hole(probe, *mlock)
        }),
        Check::new("unlocking-needs-mapped-pages", &munlock, Spec, |probe| {
            let page = pages(probe, 1, read_write())?;
            if_permitted(probe, "mlock", || mlock(page, 1))?;
            if_permitted(probe, "munlock", || munlock(page, 1))?;
            refuses_a_hole(probe, *munlock)
        }),
        Check::new("advice-must-be-known", &madvise, Derived, |probe| {
            let [page] = marked(pages(probe, 1, read_write())?);
            if_permitted(probe, "madvise", || madvise(page, PAGE, ABI.MADV_WILLNEED))?;
            probe.equal("the byte", peek(page), 1)?;
            // qemu-user accepts any advice.
            if !ABI.is_console {
                return Ok(());
            }
            probe.refuses("advice 9999", ABI.EINVAL, || madvise(page, PAGE, 9999))
        }),
        Check::new("touched-page-is-resident", &mincore, Derived, |probe| {
            let ([page], mut state) = (marked(pages(probe, 1, read_write())?), [0; 16]);
            if_permitted(probe, "mincore", || mincore(page, 1, state.as_mut_ptr()))?;
            probe.equal("the page's lowest bit", state[0] & 1, 1)
        }),
        Check::new("shared-object-shows-one-memory", &shm_open, Spec, |probe| {
            let (first, name) = shared_object(probe)?;
            let second =
                Descriptor::from_call(probe, "shm_open", || shm_open(name, ABI.O_RDWR, 0))?;
            must!(probe, ftruncate(first.number, PAGE as i64));
            let view =
                |it: Descriptor| map(probe, PAGE, read_write(), ABI.MAP_SHARED, it.number, 0);
            poke(view(first)?, 7);
            probe.equal("the byte in the other mapping", peek(view(second)?), 7)
        }),
        Check::new("unlinked-object-loses-its-name", &shm_unlink, Spec, |probe| {
            let (_, name) = shared_object(probe)?;
            must!(probe, shm_unlink(name));
            probe.refuses("opening it again", ABI.ENOENT, || shm_open(name, ABI.O_RDWR, 0).min(0))
        }),
        Check::new("changes-to-pages-match-a-model", &mprotect, Spec, follows_a_model)
            .needs_guard(),
    ]
};

fn refuses_a_hole(probe: &Probe, call: unsafe extern "C" fn(usize, usize) -> c_int) -> Outcome {
    // SAFETY: only the new page is unmapped, and locking changes no contents.
    unsafe {
        let hole = mapped(probe, || mmap(0, PAGE, read_write(), anonymous(), -1, 0))?;
        must!(probe, munmap(hole, PAGE));
        probe.refuses("an unmapped page", ABI.ENOMEM, || call(hole, 1))
    }
}

/// A new object and its name, which is removed when the check ends.
fn shared_object(probe: &Probe) -> Outcome<(Descriptor<'_>, *const u8)> {
    let mut name = heapless::String::<32>::new();
    // SAFETY: the name is a C string, and only an object that this call made is removed.
    unsafe {
        write!(name, "/faultpad-{}\0", getpid()).expect("a number fits");
        let name = probe.lasting(name);
        let file = shm_open(name.as_ptr(), ABI.O_RDWR | ABI.O_CREAT | ABI.O_EXCL, 0o600);
        let refusals = [ABI.EPERM, ABI.EACCES, ABI.ENOSYS, ABI.ENOENT, ABI.EROFS, ABI.EEXIST];
        if file == -1 && refusals.contains(&probe.errno()) {
            return probe.skip("this process cannot make a shared memory object");
        }
        probe.defer(move || shm_unlink(name.as_ptr()));
        Ok((Descriptor::from_call(probe, "shm_open", || file)?, name.as_ptr()))
    }
}

/// It makes no holes, since another thread's memory could land in one and then be replaced.
fn follows_a_model(probe: &Probe) -> Outcome {
    const PAGES: usize = 8;
    const STEPS: u8 = 40;
    let start = pages(probe, PAGES, read_write())?;
    // Whether each page can be reached, and its first byte.
    let (mut model, mut random) = ([(true, 0); PAGES], Rng::with_seed(0x9A6E));
    for step in 1..=STEPS {
        let first = random.usize(..PAGES);
        let range = first..random.usize(first + 1..=PAGES.min(first + 4));
        let (address, length) = (start + first * PAGE, range.len() * PAGE);
        // SAFETY: every page lies in the check's own mapping, and each guarded closure is one load.
        unsafe {
            if random.usize(..4) == 0 {
                let flags = anonymous() | ABI.MAP_FIXED;
                mapped(probe, || mmap(address, length, read_write(), flags, -1, 0))?;
                model[range].fill((true, 0));
            } else {
                let is_open = random.usize(..3) != 0;
                let protection = if is_open { read_write() } else { ABI.PROT_NONE };
                must!(probe, mprotect(address, length, protection));
                model[range].iter_mut().for_each(|page| page.0 = is_open);
            }
            for (page, (is_open, byte)) in model.iter_mut().enumerate() {
                let seen = faultpad_core::catch(|| peek(start + page * PAGE)).ok();
                let what = format_args!("after step {step}, the byte that page {page} gives");
                probe.equal(what, seen, is_open.then_some(*byte))?;
                if *is_open {
                    *byte = step.wrapping_mul(PAGES as u8).wrapping_add(page as u8);
                    poke(start + page * PAGE, *byte);
                }
            }
        }
    }
    Ok(())
}
