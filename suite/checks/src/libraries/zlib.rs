//! libSceZlib, which inflates whole zlib streams in the background.
//!
//! Where a rule is not RFC 1950's or RFC 1951's, it is from shadPS4 and psOff.

use core::time::Duration;

use faultpad_core::platform;

use super::oracle::noise;
use super::oracle::zlib::{Blocks, DISTANCES, deflate};
use super::*;

pub static SECTION: Section =
    section("075-zlib", "Decompression", "libSceZlib", |probe| LIBRARY.load(probe), CHECKS);

functions! {
    late "libSceZlib" {
        fn sceZlibInitialize(memory: *const u8, length: usize) -> c_int;
        fn sceZlibFinalize() -> c_int;
        fn sceZlibInflate(from: *const u8, length: u32, to: *mut u8, room: u32, id: &mut u64) -> c_int;
        fn sceZlibWaitForDone(id: &mut u64, microseconds: &mut u32) -> c_int;
        fn sceZlibGetResult(id: u64, length: &mut u32, status: &mut c_int) -> c_int;
    }
}

// SAFETY: the library is not initialised yet, so both calls are refused.
static LIBRARY: Library = Library::new("libSceZlib", Module::Optional(0xC5), || unsafe {
    answers(&sceZlibFinalize, |call| call())
        || answers(&sceZlibGetResult, |call| call(1, &mut 0, &mut 0))
});

const NOT_FOUND: c_int = error(0x8112_0002);
const INVALID: c_int = error(0x8112_0016);
const NO_SPACE: c_int = error(0x8112_001C);
const TIMED_OUT: c_int = error(0x8112_0027);
const NOT_INITIALIZED: c_int = error(0x8112_0032);
const ALREADY_INITIALIZED: c_int = error(0x8112_0033);

/// Some sources want a destination's address to be a multiple of this, and others its length.
const UNIT: usize = 2048;
/// The most data in one stream.
const MOST: usize = 0x1_0000;

const STREAMS: &[(&str, (Blocks, usize))] = &[
    ("stored", (Blocks::Stored, 5000)),
    ("fixed", (Blocks::Fixed, 5000)),
    ("dynamic", (Blocks::Dynamic, 5000)),
    ("mixed-blocks", (Blocks::Mixed, 9000)),
    ("one-byte", (Blocks::Fixed, 1)),
    ("exact-fit", (Blocks::Dynamic, UNIT)),
    ("64-kib", (Blocks::Dynamic, MOST)),
];

/// All of its memory is lasting, because the library may go on using it after a check has failed.
struct Request {
    data: &'static [u8],
    stream: &'static mut [u8],
    /// Twice as long as `room`, to show an overrun.
    output: &'static mut [u8],
    room: usize,
    id: u64,
}

impl Request {
    /// The data is stretches of noise, and copies of many lengths from each of the [`DISTANCES`].
    fn new(probe: &Probe, blocks: Blocks, length: usize) -> Self {
        let data = probe.lasting_bytes(length);
        for at in 0..length {
            let stretch = at / 400;
            let is_copy = at % 400 >= 40 + noise(stretch) as usize % 360;
            let earlier = at.checked_sub(DISTANCES[stretch % DISTANCES.len()]).filter(|_| is_copy);
            data[at] = earlier.map_or(noise(length + at) as u8, |earlier| data[earlier]);
        }
        let (stream, mut used) = (buffer(probe, 2 * length + UNIT, UNIT), 0);
        deflate(data, blocks, |byte| {
            stream[used] = byte;
            used += 1;
        });
        let room = length.next_multiple_of(UNIT);
        Self {
            data,
            stream: &mut stream[..used],
            output: buffer(probe, 2 * room, UNIT),
            room,
            id: 0,
        }
    }

    fn submit(&mut self) -> c_int {
        let (from, to) = (self.stream.as_ptr(), self.output.as_mut_ptr());
        // SAFETY: both buffers are lasting, and at least as long as the call is told.
        unsafe {
            sceZlibInflate(from, self.stream.len() as u32, to, self.room as u32, &mut self.id)
        }
    }

    /// The length and the status of a request that is done.
    fn result(&self, probe: &Probe) -> Outcome<(usize, c_int)> {
        let (mut length, mut status) = (u32::MAX, 1);
        // SAFETY: it writes only through the references.
        unsafe { must!(probe, sceZlibGetResult(self.id, &mut length, &mut status)) };
        Ok((length as usize, status))
    }

    fn run(&mut self, probe: &Probe) -> Outcome {
        probe.status("sceZlibInflate", self.submit(), 0)?;
        probe.equal("the wait gives the request's id", next_done(probe)? == self.id, true)
    }

    fn succeeded(&self, probe: &Probe) -> Outcome {
        let (length, status) = self.result(probe)?;
        probe.status("the request's status", status, 0)?;
        probe.equal("the length", length, self.data.len())?;
        probe.holds("the data", &self.output[..length], self.data)?;
        untouched(probe, "past the destination", &self.output[self.room..])
    }
}

fn initialise(probe: &Probe) -> Outcome {
    // SAFETY: the library needs no memory of ours, and each check has it to itself.
    unsafe {
        must!(probe, sceZlibInitialize(ptr::null(), 0));
        probe.defer(|| sceZlibFinalize());
    }
    Ok(())
}

fn next_done(probe: &Probe) -> Outcome<u64> {
    let mut id = u64::MAX;
    // SAFETY: it writes only through the references.
    unsafe { must!(probe, sceZlibWaitForDone(&mut id, &mut 3_000_000)) };
    Ok(id)
}

type Damage = fn(&mut [u8]);

/// Ways to damage a stream that RFC 1950 has every decompressor notice.
const DAMAGE: &[(&str, Damage)] = &[
    ("checksum", |stream| stream[stream.len() - 1] ^= 1),
    ("header-check", |stream| stream[1] ^= 1),
    ("block-type", |stream| stream[2] |= 0b110),
];

// SAFETY: the bodies own nothing, and the library is given only lasting memory.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("starts-only-once", &sceZlibInitialize, Implementations, |probe| {
            initialise(probe)?;
            probe.status("a second start", sceZlibInitialize(ptr::null(), 0), ALREADY_INITIALIZED)
        }),
        Check::new("finalize-ends-its-service", &sceZlibFinalize, Implementations, |probe| {
            initialise(probe)?;
            must!(probe, sceZlibFinalize());
            probe.status("a second end", sceZlibFinalize(), NOT_INITIALIZED)?;
            let status = Request::new(probe, Blocks::Fixed, 100).submit();
            probe.status("a request afterwards", status, NOT_INITIALIZED)
        }),
        Check::family(
            "inflates",
            &sceZlibInflate,
            Spec,
            &Rows::new(STREAMS, |probe, &(blocks, length)| {
                initialise(probe)?;
                let mut request = Request::new(probe, blocks, length);
                request.run(probe)?;
                request.succeeded(probe)
            }),
        ),
        Check::family(
            "notices-a-bad",
            &sceZlibInflate,
            Spec,
            &Rows::new(DAMAGE, |probe, damage| {
                initialise(probe)?;
                let mut request = Request::new(probe, Blocks::Fixed, 1000);
                damage(request.stream);
                // The error may come from any of the three steps.
                let (mut submitted, mut status) = (request.submit(), 0);
                if submitted == 0 {
                    submitted = sceZlibWaitForDone(&mut 0, &mut 3_000_000);
                    probe.differs("the wait", Code(submitted), Code(TIMED_OUT))?;
                    submitted |= sceZlibGetResult(request.id, &mut 0, &mut status);
                }
                refused(probe, "the request", submitted | status)
            }),
        ),
        Check::new("stops-at-the-end-of-its-room", &sceZlibInflate, Assumed, |probe| {
            initialise(probe)?;
            let mut request =
                Request { room: UNIT, ..Request::new(probe, Blocks::Fixed, UNIT + 1) };
            request.run(probe)?;
            untouched(probe, "past the destination", &request.output[UNIT..])?;
            probe.status("the request's status", request.result(probe)?.1, NO_SPACE)
        }),
        Check::new("refuses-room-above-64-kib", &sceZlibInflate, Assumed, |probe| {
            initialise(probe)?;
            let (room, output) = (MOST + UNIT, buffer(probe, MOST + UNIT, UNIT));
            let mut request = Request { room, output, ..Request::new(probe, Blocks::Fixed, 100) };
            probe.status("the request", request.submit(), INVALID)
        }),
        Check::new("each-request-is-done-once", &sceZlibWaitForDone, Implementations, |probe| {
            initialise(probe)?;
            let mut requests =
                [9000, 10, 3000, 500].map(|it| Request::new(probe, Blocks::Mixed, it));
            requests
                .iter_mut()
                .try_for_each(|it| probe.status("sceZlibInflate", it.submit(), 0))?;
            let mut waiting = requests.each_ref().map(Some);
            for _ in 0..requests.len() {
                let id = next_done(probe)?;
                match waiting.iter_mut().find_map(|it| it.take_if(|request| request.id == id)) {
                    Some(request) => request.succeeded(probe)?,
                    None => return probe.fail("the wait: wanted a request's id, saw another"),
                }
            }
            Ok(())
        }),
        Check::new("idle-wait-times-out", &sceZlibWaitForDone, Implementations, |probe| {
            initialise(probe)?;
            probe.status("the wait", sceZlibWaitForDone(&mut 0, &mut 10), TIMED_OUT)
        }),
        Check::new("timeout-is-in-microseconds", &sceZlibWaitForDone, Assumed, |probe| {
            initialise(probe)?;
            // A busy machine can delay one wait, so any quick one of three is enough.
            let is_quick = (0..3).any(|_| {
                let start = platform::now();
                sceZlibWaitForDone(&mut 0, &mut 300) == TIMED_OUT
                    && platform::now().saturating_sub(start) < Duration::from_millis(250)
            });
            probe.equal("a timeout of 300 runs out within 250 ms", is_quick, true)
        }),
        Check::new("result-needs-a-request", &sceZlibGetResult, Implementations, |probe| {
            initialise(probe)?;
            probe.status("an unknown id", sceZlibGetResult(0x7654_3210, &mut 0, &mut 0), NOT_FOUND)
        }),
    ]
};
