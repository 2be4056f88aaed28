//! Calls that block, described by a table, and groups of threads that make them.

use faultpad_core::{Function, Waited, Worker, platform};

use super::*;

/// How long waiters are given to show that they do not block.
const WATCH: Duration = Duration::from_millis(1);

/// The objects of one wait. Each kind of wait uses those that it needs.
#[derive(Clone, Copy)]
pub struct Gate {
    pub object: &'static Opaque,
    pub mutex: &'static Opaque,
    pub word: &'static AtomicUsize,
    /// How many threads have begun to wait, where that can be known.
    pub arrivals: &'static AtomicUsize,
}

impl Gate {
    pub fn of(probe: &Probe, object: &'static Opaque) -> Self {
        Self { object, mutex: object, word: probe.counter(), arrivals: probe.counter() }
    }
}

/// One way to block.
pub struct Wait {
    /// Makes a gate at which other threads block.
    pub closed: fn(&Probe) -> Outcome<Gate>,
    /// Waits, until the deadline if there is one. It gives 0 or the error, and leaves the gate open.
    pub pass: fn(Gate, Option<&Timespec>) -> c_int,
    /// Lets every thread pass.
    pub open: fn(Gate) -> c_int,
    /// Closes it again, once no thread waits.
    pub close: fn(Gate) -> c_int,
}

impl Wait {
    /// Runs `body`, and opens the gate however that ends, so that no thread stays behind.
    pub fn until_opened<T>(
        &self,
        probe: &Probe,
        gate: Gate,
        body: impl FnOnce() -> Outcome<T>,
    ) -> Outcome<T> {
        let outcome = body();
        probe.completes("the release", || (self.open)(gate)).and(outcome)
    }

    /// Three threads block, and one release lets all of them pass in turn. Then the same again.
    pub fn releases_each_waiter(&'static self, probe: &Probe, gate: Gate) -> Outcome {
        for round in 0..2 {
            if round > 0 {
                probe.completes("taking it again", || (self.close)(gate))?;
            }
            let mut waiters = Waiters::new(probe);
            self.until_opened(probe, gate, || {
                // SAFETY: passing a gate owns nothing, and its objects are lasting.
                let start = |_| unsafe { waiters.start(move || (self.pass)(gate, None)) };
                (0..3).try_for_each(start)?;
                waiters.stay_at("before the release", 0)
            })?;
            waiters.all_give("after the release", 0)?;
        }
        Ok(())
    }
}

/// [`Wait::pass`] for a lock: takes it, and gives it back.
pub fn pass(
    Gate { object, .. }: Gate,
    deadline: Option<&Timespec>,
    take: &Method,
    take_by: &Function<unsafe extern "C" fn(&Opaque, &Timespec) -> c_int>,
    give_back: &Method,
) -> c_int {
    // SAFETY: a gate's object is initialised and lasting, and is given back only once it is taken.
    unsafe {
        let status = deadline.map_or_else(|| take(object), |deadline| take_by(object, deadline));
        undone(or_errno(status), || or_errno(give_back(object)))
    }
}

/// The body of a check for [`Wait::releases_each_waiter`].
pub fn releases_each_waiter(probe: &Probe, wait: &'static Wait) -> Outcome {
    wait.releases_each_waiter(probe, (wait.closed)(probe)?)
}

/// Threads that each make one call which may block.
pub struct Waiters<'check> {
    probe: &'check Probe,
    workers: heapless::Vec<Worker<'check, c_int>, 6>,
    returned: &'static AtomicUsize,
}

impl<'check> Waiters<'check> {
    pub fn new(probe: &'check Probe) -> Self {
        Self { probe, workers: heapless::Vec::new(), returned: probe.counter() }
    }

    /// Adds a thread, and returns once it is about to make its call.
    ///
    /// # Safety
    ///
    /// As for [`Probe::worker`].
    pub unsafe fn start(&mut self, call: impl FnOnce() -> c_int + Send + 'static) -> Outcome {
        let returned = self.returned;
        // SAFETY: the closure adds to `call` only a count in lasting memory.
        let worker =
            unsafe { self.probe.worker(move || (call(), returned.fetch_add(1, SeqCst)).0) }?;
        assert!(self.workers.push(worker).is_ok(), "too many waiters");
        Ok(())
    }

    /// Exactly this many calls return, and the others go on blocking.
    pub fn stay_at(&self, when: &str, wanted: usize) -> Outcome {
        faultpad_core::wait_until(PATIENCE, || self.returned.load(SeqCst) >= wanted);
        if wanted < self.workers.len() {
            platform::pause(WATCH);
        }
        let what = format_args!("{when}, how many of {} waits have returned", self.workers.len());
        self.probe.equal(what, self.returned.load(SeqCst), wanted)
    }

    /// One thread's call returns this status.
    pub fn one_gives(&self, when: &str, index: usize, wanted: c_int) -> Outcome {
        let what = format_args!("{when}, wait {} of {}", index + 1, self.workers.len());
        match self.workers[index].wait(PATIENCE)? {
            Waited::Returned(status) => self.probe.status(what, status, wanted),
            _ => self.probe.fail(format_args!("{what}: wanted it to return, saw it still blocked")),
        }
    }

    /// Every call returns this status.
    pub fn all_give(&self, when: &str, wanted: c_int) -> Outcome {
        (0..self.workers.len()).try_for_each(|index| self.one_gives(when, index, wanted))
    }
}
