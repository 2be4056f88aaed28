//! What every later result rests on: the report stream, the callable test and the guard.

use faultpad_core::Provenance::Assumed;
use faultpad_core::hal::{Access, is_callable};
use faultpad_core::{ABI, Check, Mapping, OWN_CODE, PATIENCE, Section, Signal, peek, platform};

pub static SECTION: Section =
    Section::new("000-boot", "Boot and report stream", "What every later result rests on", CHECKS);

// SAFETY: the bodies own nothing whose destructor matters to soundness.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("report-stream-takes-writes", &OWN_CODE, Assumed, |probe| {
            // The write is empty, since any byte would land in the report.
            probe.equal("an empty write", platform::write(b""), Ok(0))
        }),
        Check::new("callable-test-refuses-placeholders", &OWN_CODE, Assumed, |probe| {
            for placeholder in [0, 2, 0xFFF, 0xEFFF_FFFE_0000_0007, usize::MAX] {
                probe.equal(
                    format_args!("{placeholder:#x} is callable"),
                    is_callable(placeholder),
                    false,
                )?;
            }
            let own_code = is_callable as *const () as usize;
            probe.equal("the probe's own code is callable", is_callable(own_code), true)
        }),
        Check::new("worker-returns-its-result", &OWN_CODE, Assumed, |probe| {
            // Every other check that needs a worker is skipped then, and a run must not pass so.
            let worker = probe.worker(|| core::hint::black_box(6) * 7);
            let worker = worker.or_else(|_| probe.fail("wanted a new thread, saw none start"))?;
            let result = worker.returns_within(PATIENCE)?;
            probe.equal("the worker's result", result, 42)
        }),
        Check::new("fence-page-faults-at-its-address", &OWN_CODE, Assumed, |probe| {
            let fence = Mapping::new(ABI.page_size)
                .and_then(|mut page| page.protect(0..ABI.page_size, Access::None).map(|()| page));
            let fence = fence.or_else(|error| probe.fail(error))?;
            let start = fence.start().expose_provenance().get();
            let fault = faultpad_core::catch(|| peek(start + 8)).err();
            let signal = fault.map(|fault| fault.signal());
            let is_memory_fault = matches!(signal, Some(Signal::Segv | Signal::Bus));
            probe.expect(is_memory_fault, "reading the page", "SIGSEGV or SIGBUS", signal)?;
            let offset = fault.and_then(|fault| fault.address()?.checked_sub(start));
            probe.equal("the fault's offset in the page", offset, Some(8))
        })
        .needs_guard(),
    ]
};
