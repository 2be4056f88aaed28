//! Asynchronous reads and writes. shadPS4 is the only source, and it finishes each request at once,
//! so the checks ask only for what must hold once a wait has returned.

use core::sync::atomic::{AtomicI64, AtomicU8, AtomicU32};

use super::*;
use crate::kernel::scratch::{Path, holds, opened};

type Submit = unsafe extern "C" fn(*const Request, c_int, c_int, &mut Ids) -> c_int;

functions! {
    import "libkernel" {
        fn sceKernelAioInitializeParam(parameters: &Opaque);
        fn sceKernelAioInitializeImpl(parameters: &Opaque, size: c_int) -> c_int;
        fn sceKernelAioSubmitReadCommands(requests: *const Request, count: c_int, priority: c_int, id: &mut Ids) -> c_int;
        fn sceKernelAioSubmitReadCommandsMultiple(
            requests: *const Request, count: c_int, priority: c_int, ids: &mut Ids,
        ) -> c_int;
        fn sceKernelAioSubmitWriteCommands(requests: *const Request, count: c_int, priority: c_int, id: &mut Ids) -> c_int;
        fn sceKernelAioSubmitWriteCommandsMultiple(
            requests: *const Request, count: c_int, priority: c_int, ids: &mut Ids,
        ) -> c_int;
        fn sceKernelAioWaitRequest(id: c_int, state: &mut c_int, microseconds: &mut u32) -> c_int;
        fn sceKernelAioWaitRequests(
            ids: &Ids, count: c_int, states: &mut Ids, mode: u32, microseconds: &mut u32,
        ) -> c_int;
        fn sceKernelAioPollRequest(id: c_int, state: &mut c_int) -> c_int;
        fn sceKernelAioPollRequests(ids: &Ids, count: c_int, states: &mut Ids) -> c_int;
        fn sceKernelAioCancelRequest(id: c_int, state: &mut c_int) -> c_int;
        fn sceKernelAioCancelRequests(ids: &Ids, count: c_int, states: &mut Ids) -> c_int;
        fn sceKernelAioDeleteRequest(id: c_int, status: &mut c_int) -> c_int;
        fn sceKernelAioDeleteRequests(ids: &Ids, count: c_int, statuses: &mut Ids) -> c_int;
    }
}

/// One number for each of two requests.
type Ids = [c_int; 2];

#[repr(C)]
struct Request {
    offset: i64,
    length: usize,
    buffer: &'static [AtomicU8; 2],
    result: &'static Completion,
    file: c_int,
}

#[repr(C)]
#[derive(Default)]
struct Completion {
    length: AtomicI64,
    state: AtomicU32,
}

const COMPLETED: c_int = 3;
const ABORTED: c_int = 4;
const MIDDLE_PRIORITY: c_int = 2;
const WAIT_FOR_ALL: u32 = 1;
const PARAMETER_BYTES: c_int = 0x3C;
const READS: &[&str] = &["089-aio/each-read-has-its-own-id"];

pub static SECTION: Section =
    Section::new("089-aio", "Asynchronous I/O", "Requests complete, and say so", CHECKS)
        .on_workers()
        .listed_on(&CONSOLE);

// SAFETY: the bodies own nothing, give the platform only lasting memory, and delete each id once.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("two-reads-share-an-id", &sceKernelAioSubmitReadCommands, Assumed, |probe| {
            Submitted::new(probe, *sceKernelAioSubmitReadCommands, 1)?.has_read()
        }),
        Check::new(
            "each-read-has-its-own-id",
            &sceKernelAioSubmitReadCommandsMultiple,
            Assumed,
            |probe| reads(probe)?.has_read(),
        ),
        Check::new("two-writes-share-an-id", &sceKernelAioSubmitWriteCommands, Assumed, |probe| {
            Submitted::new(probe, *sceKernelAioSubmitWriteCommands, 1)?.has_written()
        }),
        Check::new(
            "each-write-has-its-own-id",
            &sceKernelAioSubmitWriteCommandsMultiple,
            Assumed,
            |probe| {
                Submitted::new(probe, *sceKernelAioSubmitWriteCommandsMultiple, 2)?.has_written()
            },
        ),
        Check::new("wait-gives-the-state", &sceKernelAioWaitRequest, Assumed, |probe| {
            let (id, mut state) = (reads(probe)?.ids[0], -1);
            must!(probe, sceKernelAioWaitRequest(id, &mut state, &mut forever()));
            probe.equal("the state", state, COMPLETED)
        })
        .needs(READS),
        Check::new("wait-for-all-gives-each-state", &sceKernelAioWaitRequests, Assumed, |probe| {
            let (ids, mut states) = (reads(probe)?.ids, [-1; 2]);
            must!(
                probe,
                sceKernelAioWaitRequests(&ids, 2, &mut states, WAIT_FOR_ALL, &mut forever())
            );
            probe.equal("the states", states, [COMPLETED; 2])
        })
        .needs(READS),
        Check::new("poll-sees-a-finished-request", &sceKernelAioPollRequest, Assumed, |probe| {
            let (id, mut state) = (reads(probe)?.ids[1], -1);
            must!(probe, sceKernelAioPollRequest(id, &mut state));
            probe.equal("the state", state & 0xFFFF, COMPLETED)
        })
        .needs(READS),
        Check::new(
            "poll-sees-each-finished-request",
            &sceKernelAioPollRequests,
            Assumed,
            |probe| {
                let (ids, mut states) = (reads(probe)?.ids, [-1; 2]);
                must!(probe, sceKernelAioPollRequests(&ids, 2, &mut states));
                probe.equal("the states", states.map(|state| state & 0xFFFF), [COMPLETED; 2])
            },
        )
        .needs(READS),
        Check::new(
            "late-cancellation-gives-a-final-state",
            &sceKernelAioCancelRequest,
            Assumed,
            |probe| {
                let (id, mut state) = (reads(probe)?.ids[0], -1);
                must!(probe, sceKernelAioCancelRequest(id, &mut state));
                probe.within("the state", state & 0xFFFF, COMPLETED..=ABORTED)
            },
        )
        .needs(READS),
        Check::new(
            "late-cancellations-give-final-states",
            &sceKernelAioCancelRequests,
            Assumed,
            |probe| {
                let (ids, mut states) = (reads(probe)?.ids, [-1; 2]);
                must!(probe, sceKernelAioCancelRequests(&ids, 2, &mut states));
                states.into_iter().try_for_each(|state| {
                    probe.within("a state", state & 0xFFFF, COMPLETED..=ABORTED)
                })
            },
        )
        .needs(READS),
        Check::new("finished-request-is-deleted", &sceKernelAioDeleteRequest, Assumed, |probe| {
            reads(probe)?.take_ids().into_iter().try_for_each(|id| {
                let mut status = -1;
                must!(probe, sceKernelAioDeleteRequest(id, &mut status));
                probe.status("its own status", status, 0)
            })
        })
        .needs(READS),
        Check::new(
            "finished-requests-are-deleted",
            &sceKernelAioDeleteRequests,
            Assumed,
            |probe| {
                let (ids, mut statuses) = (reads(probe)?.take_ids(), [-1; 2]);
                must!(probe, sceKernelAioDeleteRequests(&ids, 2, &mut statuses));
                probe.equal("their own statuses", statuses, [0; 2])
            },
        )
        .needs(READS),
    ]
};

fn forever() -> u32 {
    AGES.as_micros() as u32
}

fn reads(probe: &Probe) -> Outcome<Submitted<'_>> {
    Submitted::new(probe, *sceKernelAioSubmitReadCommandsMultiple, 2)
}

/// Two finished requests for two bytes each, at offsets 1 and 4 of a file that held `abcdef`.
struct Submitted<'a> {
    probe: &'a Probe,
    path: Path,
    requests: &'static [Request; 2],
    ids: Ids,
    /// How many of the ids are left to delete when the check ends.
    undeleted: &'static AtomicUsize,
}

impl<'a> Submitted<'a> {
    fn new(probe: &'a Probe, submit: Submit, id_count: usize) -> Outcome<Self> {
        let ((file, path), parameters) = (opened(probe, b"abcdef", ABI.O_RDWR)?, probe.opaque());
        let requests = probe.lasting([(1, *b"WX"), (4, *b"YZ")].map(|(offset, bytes)| Request {
            offset,
            length: 2,
            buffer: probe.lasting(bytes.map(AtomicU8::new)),
            result: probe.lasting(Completion::default()),
            file: file.number,
        }));
        let (mut ids, undeleted) = ([-1; 2], probe.counter());
        // SAFETY: the requests and all that they point to are lasting, and the ids are the check's own.
        unsafe {
            // It takes effect once in a process, so its status says nothing.
            sceKernelAioInitializeParam(parameters);
            sceKernelAioInitializeImpl(parameters, PARAMETER_BYTES);
            probe.completes("submitting", || {
                submit(requests.as_ptr(), 2, MIDDLE_PRIORITY, &mut ids)
            })?;
            probe.equal("the ids given", ids.iter().filter(|&&id| id != -1).count(), id_count)?;
            probe.equal("two requests have one id", ids[0] == ids[1], false)?;
            for &id in &ids[..id_count] {
                must!(probe, sceKernelAioWaitRequest(id, &mut 0, &mut forever()));
            }
            undeleted.store(id_count, SeqCst);
            probe.defer(move || {
                ids[..undeleted.load(SeqCst)]
                    .iter()
                    .for_each(|&id| _ = sceKernelAioDeleteRequest(id, &mut 0))
            });
        }
        Ok(Self { probe, path, requests, ids, undeleted })
    }

    /// The ids, which the caller must now delete.
    fn take_ids(self) -> Ids {
        self.undeleted.store(0, SeqCst);
        self.ids
    }

    fn has_completed(&self) -> Outcome {
        let seen = self
            .requests
            .each_ref()
            .map(|it| (it.result.state.load(SeqCst), it.result.length.load(SeqCst)));
        self.probe.equal("the states and lengths", seen, [(COMPLETED as u32, 2); 2])
    }

    fn has_read(self) -> Outcome {
        self.has_completed()?;
        let bytes =
            self.requests.each_ref().map(|it| it.buffer.each_ref().map(|byte| byte.load(SeqCst)));
        self.probe.holds("the buffers", bytes.as_flattened(), b"bcef")
    }

    fn has_written(self) -> Outcome {
        self.has_completed()?;
        holds(self.probe, self.path, b"aWXdYZ")
    }
}
