//! The descriptors of one case. They are new each time, so no case sees what another did to them.

use core::ffi::c_int;

use super::MAX_PARAMETERS;
use super::arena::{EDGE, FILLER};
use super::kinds::End;
use crate::{ABI, Outcome, Probe, functions};

functions! {
    import "libkernel" {
        fn pipe(ends: *mut [c_int; 2]) -> c_int;
        fn fcntl(descriptor: c_int, command: c_int, ...) -> c_int;
        fn write(descriptor: c_int, bytes: *const u8, size: usize) -> isize;
        fn close(descriptor: c_int) -> c_int;
    }
}

/// New descriptors take the lowest free number, so another thread will not be given one this high.
const HIGH_DESCRIPTOR: c_int = 200;

/// Descriptors that are closed when this is dropped.
#[derive(Default)]
pub struct Owned(arrayvec::ArrayVec<c_int, { 2 * MAX_PARAMETERS }>);

impl Owned {
    fn keep(&mut self, descriptor: c_int) {
        self.0.try_push(descriptor).expect("a parameter has at most two");
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        for &descriptor in &self.0 {
            // SAFETY: the descriptor is ours, and a swept function closes none.
            unsafe { close(descriptor) };
        }
    }
}

/// The pipes of a case that is being prepared.
#[derive(Default)]
pub struct Pipes {
    open: Owned,
    /// Held until every pipe is made, so that none of those takes a closed descriptor's number.
    to_close: Owned,
}

impl Pipes {
    /// Makes a pipe that holds some bytes and never blocks, and gives one of its descriptors.
    pub fn make(&mut self, probe: &Probe, end: End) -> Outcome<c_int> {
        let require = |works: bool, name: &str| match works {
            true => Ok(()),
            false => probe.skip(format_args!("the case needs a pipe, and {name} does not work")),
        };
        for function in [pipe.subject(), fcntl.subject(), write.subject(), close.subject()] {
            require(function.address().is_some(), function.name())?;
        }
        // SAFETY: each call gets valid memory, and only descriptors that `pipe` has just made.
        unsafe {
            // A stub returns 0 and stores nothing.
            let mut ends = [-1; 2];
            require(pipe(&mut ends) == 0 && ends[0] >= 0 && ends[1] >= 0, "pipe")?;
            ends.into_iter().for_each(|descriptor| self.open.keep(descriptor));
            let [reading, writing] = ends;
            if end == End::Closed {
                let copy = fcntl(reading, ABI.F_DUPFD, HIGH_DESCRIPTOR);
                // A console lets no title copy a descriptor, so none has this number there.
                if copy == -1 && ABI.is_console {
                    return Ok(HIGH_DESCRIPTOR);
                }
                require(copy >= HIGH_DESCRIPTOR, "fcntl")?;
                self.to_close.keep(copy);
                return Ok(copy);
            }
            let given = if end == End::Reading { reading } else { writing };
            require(fcntl(given, ABI.F_SETFL, ABI.O_NONBLOCK) == 0, "fcntl")?;
            require(write(writing, [FILLER; EDGE].as_ptr(), EDGE) == EDGE as isize, "write")?;
            Ok(given)
        }
    }

    /// Closes the descriptors that are to be closed ones, and gives the rest.
    pub fn finish(self) -> Owned {
        self.open
    }
}
