//! libSceFiber: stacks that one thread switches between. Its rules are from shadPS4 and fpPS4.

mod calls;
mod registers;

use core::cell::Cell;

use super::*;
use calls::*;
use registers::{PRESERVED, keeps};

pub static SECTION: Section =
    section("080-fiber", "Fibers", "libSceFiber", |probe| LIBRARY.load(probe), CHECKS);

/// A body that adds up what it is sent, and answers with the sum so far.
fn sum(mut total: u64) -> u64 {
    for _ in 0..10_000 {
        total = total.wrapping_add(suspend(total));
    }
    total
}

/// A body that answers with an address on its stack, which the ABI aligns to 16.
fn stack_address(_: u64) -> u64 {
    let local = 0_u128;
    core::hint::black_box(&raw const local).addr() as u64
}

fn is_on_stack(probe: &Probe, address: u64, stack: usize) -> Outcome {
    let offset = (address as usize).wrapping_sub(stack);
    probe.equal("a local is on the given stack", offset < STACK_SIZE, true)?;
    probe.equal("its address modulo 16", address % 16, 0)
}

/// A call that a fiber makes must give this status.
fn inside(probe: &Probe, call: impl Fn() -> c_int + 'static, wanted: c_int) -> Outcome {
    let status = run(probe, fiber(probe, move |_| call() as u64)?, 0)?;
    probe.status("the call in a fiber", status as c_int, wanted)
}

fn info(probe: &Probe, fiber: Fiber) -> Outcome<Info> {
    let mut info = Info { size: size_of::<Info>(), ..Info::default() };
    // SAFETY: the record says its own size.
    unsafe { must!(probe, sceFiberGetInfo(fiber, &mut info)) };
    Ok(info)
}

type Spoil = fn(&mut Arguments);

const REFUSED: &[(&str, (Spoil, c_int))] = &[
    ("no-name", (|it| it.name = ptr::null(), NULL)),
    ("no-entry", (|it| it.entry = None, NULL)),
    ("unaligned-fiber", (|it| it.fiber += 4, ALIGNMENT)),
    ("unaligned-stack", (|it| it.stack += 8, ALIGNMENT)),
    ("tiny-stack", (|it| it.stack_size = 496, RANGE)),
    ("odd-stack-size", (|it| it.stack_size -= 8, INVALID)),
    ("size-with-no-stack", (|it| it.stack = 0, INVALID)),
    ("stack-with-no-size", (|it| it.stack_size = 0, INVALID)),
];

// SAFETY: the bodies own nothing, on either stack, and all that a fiber uses is lasting.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("run-passes-numbers-both-ways", &sceFiberRun, Implementations, |probe| {
            let answer = run(probe, fiber(probe, |sent| !sent)?, 0x0123_4567_89AB_CDEF)?;
            probe.equal("the answer", answer, !0x0123_4567_89AB_CDEF)
        }),
        Check::new("fiber-uses-the-given-stack", &sceFiberRun, Assumed, |probe| {
            let arguments = Arguments::new(probe, stack_address);
            is_on_stack(probe, run(probe, arguments.create(probe)?, 0)?, arguments.stack)
        }),
        Check::new(
            "fibers-resume-with-their-locals",
            &sceFiberReturnToThread,
            Implementations,
            |probe| {
                let fibers = [(fiber(probe, sum)?, 1), (fiber(probe, sum)?, 1 << 32)];
                (1..=500).try_for_each(|turn| {
                    fibers.into_iter().try_for_each(|(fiber, scale)| {
                        let total = run(probe, fiber, turn * scale)?;
                        probe.equal(
                            format_args!("turn {turn}"),
                            total,
                            turn * (turn + 1) / 2 * scale,
                        )
                    })
                })
            },
        ),
        Check::new("switches-go-round-a-ring", &sceFiberSwitch, Implementations, |probe| {
            let ring = probe.lasting([const { Cell::new(0) }; 3]);
            for place in 0..3 {
                // Each fiber appends its digit and passes the number on, until it has nine digits.
                ring[place].set(fiber(probe, move |mut number| {
                    for _ in 0..3 {
                        number =
                            switch(ring[(place + 1) % 3].get(), number * 10 + place as u64 + 1);
                    }
                    number
                })?);
            }
            probe.equal("the order of turns", run(probe, ring[0].get(), 0)?, 123_123_123)
        }),
        Check::new("switch-leaves-a-fiber-runnable", &sceFiberSwitch, Implementations, |probe| {
            let second = fiber(probe, |sent| sent + 1)?;
            let first = fiber(probe, move |sent| switch(second, sent) * 2)?;
            probe.equal("the second fiber's answer", run(probe, first, 10)?, 11)?;
            probe.equal("the first one's, run again", run(probe, first, 50)?, 100)
        }),
        Check::new("fiber-moves-to-another-thread", &sceFiberRun, Assumed, |probe| {
            let fiber = fiber(probe, sum)?;
            run(probe, fiber, 1)?;
            let elsewhere = probe.elsewhere(move || {
                let mut total = 0;
                (sceFiberRun(fiber, 20, &mut total), total)
            })?;
            probe.equal("the status and the sum there", elsewhere, (0, 21))?;
            probe.equal("the sum back here", run(probe, fiber, 300)?, 321)
        }),
        Check::family("keeps", &sceFiberRun, Spec, &Rows::new(PRESERVED, keeps)),
        Check::new("stackless-fiber-starts-afresh", &sceFiberRun, Assumed, |probe| {
            let fiber = Arguments::new(probe, sum).without_stack().create(probe)?;
            probe.equal("two answers", [run(probe, fiber, 1)?, run(probe, fiber, 20)?], [1, 20])
        }),
        Check::new("run-attaches-a-stack", &_sceFiberAttachContextAndRun, Assumed, |probe| {
            let (arguments, mut address) = (Arguments::new(probe, stack_address), 0);
            let (fiber, stack) = (arguments.without_stack().create(probe)?, arguments.stack);
            must!(probe, _sceFiberAttachContextAndRun(fiber, stack, STACK_SIZE, 0, &mut address));
            is_on_stack(probe, address, stack)
        }),
        Check::new("switch-attaches-a-stack", &_sceFiberAttachContextAndSwitch, Assumed, |probe| {
            let arguments = Arguments::new(probe, stack_address);
            let (second, stack) = (arguments.without_stack().create(probe)?, arguments.stack);
            let attach_and_switch = *_sceFiberAttachContextAndSwitch;
            let first = fiber(probe, move |_| {
                attach_and_switch(second, stack, STACK_SIZE, 0, &mut 0) as u64
            })?;
            is_on_stack(probe, run(probe, first, 0)?, stack)
        }),
        Check::new("self-follows-a-switch", &sceFiberGetSelf, Implementations, |probe| {
            let second = fiber(probe, |_| current() as u64)?;
            let first = fiber(probe, move |_| switch(second, suspend(current() as u64)))?;
            let seen =
                [run(probe, first, 0)? == first as u64, run(probe, first, 0)? == second as u64];
            probe.equal("each fiber finds itself", seen, [true; 2])?;
            probe.status("the call on the thread", sceFiberGetSelf(&mut 0), PERMISSION)
        }),
        Check::new("thread-cannot-return", &sceFiberReturnToThread, Implementations, |probe| {
            probe.status("the call", sceFiberReturnToThread(0, &mut 0), PERMISSION)
        }),
        Check::new("thread-cannot-switch", &sceFiberSwitch, Implementations, |probe| {
            probe.status("the call", sceFiberSwitch(fiber(probe, sum)?, 0, &mut 0), PERMISSION)
        }),
        Check::new("fiber-cannot-run-another", &sceFiberRun, Implementations, |probe| {
            let other = fiber(probe, sum)?;
            inside(probe, move || sceFiberRun(other, 0, &mut 0), PERMISSION)
        }),
        Check::new("fiber-cannot-switch-to-itself", &sceFiberSwitch, Assumed, |probe| {
            inside(probe, || sceFiberSwitch(current(), 0, &mut 0), STATE)
        }),
        Check::new(
            "running-fiber-cannot-be-finalized",
            &sceFiberFinalize,
            Implementations,
            |probe| inside(probe, || sceFiberFinalize(current()), STATE),
        ),
        Check::new("finalized-fiber-cannot-run", &sceFiberFinalize, Assumed, |probe| {
            let fiber = fiber(probe, sum)?;
            run(probe, fiber, 1)?;
            must!(probe, sceFiberFinalize(fiber));
            refused(probe, "a run afterwards", sceFiberRun(fiber, 0, &mut 0))
        }),
        Check::new("record-can-be-used-again", &_sceFiberInitializeImpl, Assumed, |probe| {
            let arguments = Arguments::new(probe, sum);
            [5, 70].into_iter().try_for_each(|first| {
                let fiber = arguments.create(probe)?;
                probe.equal("a new fiber's first sum", run(probe, fiber, first)?, first)?;
                probe.status("sceFiberFinalize", sceFiberFinalize(fiber), 0)
            })
        }),
        Check::family(
            "refuses",
            &_sceFiberInitializeImpl,
            Assumed,
            &Rows::new(REFUSED, |probe, &(spoil, wanted)| {
                let mut arguments = Arguments::new(probe, sum);
                spoil(&mut arguments);
                probe.status("the call", arguments.initialise(), wanted)
            }),
        ),
        Check::new("options-must-be-initialised", &sceFiberOptParamInitialize, Assumed, |probe| {
            let options = buffer(probe, 128, 8).as_mut_ptr();
            let arguments = Arguments { options, ..Arguments::new(probe, sum) };
            probe.status("a fiber with raw options", arguments.initialise(), INVALID)?;
            must!(probe, sceFiberOptParamInitialize(options));
            arguments.create(probe).map(drop)
        }),
        Check::new("info-repeats-the-arguments", &sceFiberGetInfo, Implementations, |probe| {
            let given = Arguments::new(probe, sum);
            let info = info(probe, given.create(probe)?)?;
            probe.holds("the name", string_in(probe, &info.name)?, b"faultpad")?;
            probe.equal("the stack's size", info.stack_size, STACK_SIZE)?;
            let is_entry = given.entry.is_some_and(|entry| entry as usize == info.entry);
            let are_kept = [is_entry, info.argument == given.body, info.stack == given.stack];
            probe.equal("it has the entry, the argument and the stack", are_kept, [true; 3])
        }),
        Check::family(
            "rename",
            &sceFiberRename,
            Assumed,
            &Rows::new(
                &[
                    ("shorter", c"a"),
                    ("cut-to-31-bytes", c"a-name-of-forty-bytes-is-cut-to-31-bytes"),
                ],
                |probe, name| {
                    let fiber = fiber(probe, sum)?;
                    must!(probe, sceFiberRename(fiber, name.as_ptr()));
                    let wanted = &name.to_bytes()[..name.count_bytes().min(31)];
                    probe.holds("the name", string_in(probe, &info(probe, fiber)?.name)?, wanted)
                },
            ),
        ),
        Check::new("size-check-starts-once", &sceFiberStartContextSizeCheck, Assumed, |probe| {
            must!(probe, sceFiberStartContextSizeCheck(0));
            probe.defer(|| sceFiberStopContextSizeCheck());
            probe.status("a second start", sceFiberStartContextSizeCheck(0), STATE)
        }),
        Check::new("size-check-stops-once", &sceFiberStopContextSizeCheck, Assumed, |probe| {
            must!(probe, sceFiberStartContextSizeCheck(0));
            must!(probe, sceFiberStopContextSizeCheck());
            probe.status("a second stop", sceFiberStopContextSizeCheck(), STATE)
        }),
        // It comes last, because it leaves a thread spinning in shadPS4.
        Check::new("size-check-measures-the-stack", &sceFiberGetInfo, Assumed, |probe| {
            const USED: usize = STACK_SIZE / 4;
            must!(probe, sceFiberStartContextSizeCheck(0));
            probe.defer(|| sceFiberStopContextSizeCheck());
            let fiber = fiber(probe, |_| core::hint::black_box(&mut [1_u8; USED])[0].into())?;
            run(probe, fiber, 0)?;
            let unused = info(probe, fiber)?.unused_stack;
            let is_plausible = (1..=(STACK_SIZE - USED) as i64).contains(&unused);
            probe.equal(
                "some of the stack is unused, and at most three quarters",
                is_plausible,
                true,
            )
        }),
    ]
};
