//! Child processes, for what must cross a process's border or cannot be undone. A console has none.

use faultpad_core::wait_until;

use super::*;

functions! {
    lookup "libc" {
        fn fork() -> c_int;
    }
    import "libkernel" {
        pub fn waitpid(child: c_int, status: &mut c_int, options: c_int) -> c_int;
        pub fn _exit(status: c_int);
        pub fn kill(process: c_int, signal: c_int) -> c_int;
        fn mmap(at: usize, length: usize, access: c_int, flags: c_int, file: c_int, offset: i64) -> isize;
        fn munmap(at: usize, length: usize) -> c_int;
    }
}

/// A child, which is ended with its check if it is still there.
pub struct Child {
    pub id: c_int,
    is_reaped: &'static AtomicUsize,
}

impl Child {
    /// Runs `body` in a child, which then exits with its result.
    ///
    /// # Safety
    ///
    /// `body` calls only what is safe after a `fork` in a process with threads.
    pub unsafe fn start(probe: &Probe, body: impl FnOnce() -> c_int) -> Outcome<Self> {
        let (exit, is_reaped) = (*_exit, probe.counter());
        // SAFETY: the child runs only `body`, and never returns to the harness. It is signalled
        // only while it has not been reaped, so its id is still its own.
        unsafe {
            let id = match fork() {
                -1 => return probe.skip("this process cannot start another"),
                0 => {
                    exit(body());
                    unreachable!("_exit returned")
                }
                id => id,
            };
            probe.defer(move || {
                if is_reaped.load(SeqCst) == 0 && waitpid(id, &mut 0, ABI.WNOHANG) == 0 {
                    kill(id, ABI.SIGKILL);
                    waitpid(id, &mut 0, 0);
                }
            });
            Ok(Self { id, is_reaped })
        }
    }

    /// Waits for its end, and gives the status as `waitpid` encodes it.
    pub fn status(&self, probe: &Probe) -> Outcome<c_int> {
        let (mut status, mut result) = (-1, 0);
        wait_until(PATIENCE, || {
            // SAFETY: it writes only `status`.
            result = unsafe { waitpid(self.id, &mut status, ABI.WNOHANG) };
            result != 0
        });
        probe.expect(result != 0, "the child", "it to end", "it still running")?;
        self.is_reaped.store(1, SeqCst);
        if result == -1 && probe.errno() == ABI.ECHILD {
            return probe.skip("this process keeps no status of its children");
        }
        probe.equal("waitpid gives the child's id", result == self.id, true)?;
        Ok(status)
    }

    /// It must exit with this number.
    pub fn exits_with(&self, probe: &Probe, what: &str, wanted: c_int) -> Outcome {
        let status = self.status(probe)?;
        probe.equal("the signal that ended the child", status & 0x7F, 0)?;
        probe.status(what, status >> 8 & 0xFF, wanted)
    }
}

/// Zeroed objects that a child shares with this process. They last until the check ends.
pub fn shared(probe: &Probe) -> Outcome<&'static ([Opaque; 2], [AtomicUsize; 2])> {
    let (access, flags) = (ABI.PROT_READ | ABI.PROT_WRITE, ABI.MAP_SHARED | ABI.MAP_ANON);
    // SAFETY: a new mapping is zeroed and aligned, and a page holds these atomics. It is unmapped by
    // the last clean-up, and no clean-up runs while the body may still use it.
    unsafe {
        let start = mmap(0, ABI.page_size, access, flags, -1, 0);
        if start <= 0 {
            return probe.skip("there is no shared memory");
        }
        probe.defer(move || munmap(start as usize, ABI.page_size));
        Ok(&*core::ptr::with_exposed_provenance(start as usize))
    }
}
