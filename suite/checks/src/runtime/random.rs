//! Random numbers. POSIX fixes the `rand48` generator, and of the others only their behaviour.

use core::array;
use core::ffi::{c_int, c_long, c_uint};

use fastrand::Rng;
use faultpad_core::Provenance::Spec;
use faultpad_core::{Check, Outcome, Probe, Section, functions};

functions! {
    import "libSceLibcInternal" {
        fn srand48(seed: c_long);
        fn seed48(seed: &[u16; 3]) -> *const [u16; 3];
        fn lcong48(parameters: &[u16; 7]);
        fn drand48() -> f64;
        fn lrand48() -> c_long;
        fn mrand48() -> c_long;
        fn erand48(state: &mut [u16; 3]) -> f64;
        fn nrand48(state: &mut [u16; 3]) -> c_long;
        fn srand(seed: c_uint);
        fn rand() -> c_int;
        fn rand_r(seed: &mut c_uint) -> c_int;
        fn srandom(seed: c_uint);
        fn random() -> c_long;
        fn initstate(seed: c_uint, state: *mut u8, size: usize) -> *mut u8;
        fn setstate(state: *mut u8) -> *mut u8;
    }
}

pub static SECTION: Section =
    Section::new("069-random", "Random numbers", "Seeds, states and sequences", CHECKS);

const DRAWS: usize = 128;
const SEEDS: &[&str] = &["069-random/srand48-takes-the-low-32-bits"];

/// The linear congruential generator of POSIX.
#[derive(Clone, Copy)]
struct Generator {
    state: u64,
    multiplier: u64,
    addend: u64,
}

impl Generator {
    fn new(state: u64) -> Self {
        Self { state: state & 0xFFFF_FFFF_FFFF, multiplier: 0x5_DEEC_E66D, addend: 0xB }
    }

    fn step(&mut self) -> u64 {
        let next = self.state.wrapping_mul(self.multiplier).wrapping_add(self.addend);
        self.state = next & 0xFFFF_FFFF_FFFF;
        self.state
    }

    /// Each draw must be what `scale` makes of the next state.
    fn predicts<T: faultpad_core::Observed>(
        mut self,
        probe: &Probe,
        scale: fn(u64) -> T,
        mut draw: impl FnMut() -> T,
    ) -> Outcome {
        (0..16).try_for_each(|_| {
            let before = self.state;
            probe.equal(format_args!("the draw from {before:#x}"), draw(), scale(self.step()))
        })
    }
}

fn fraction(state: u64) -> f64 {
    state as f64 / (1_u64 << 48) as f64
}

fn non_negative(state: u64) -> c_long {
    (state >> 17) as c_long
}

fn words<const COUNT: usize>(number: u128) -> [u16; COUNT] {
    array::from_fn(|index| (number >> (16 * index)) as u16)
}

fn each_seed(body: impl FnMut(u64) -> Outcome) -> Outcome {
    let mut rng = Rng::with_seed(48);
    [0, 1, u64::MAX].into_iter().chain((0..20).map(|_| rng.u64(..))).try_for_each(body)
}

/// Seeds the shared generator, and gives its model.
fn seeded(seed: u64) -> Generator {
    // SAFETY: it takes any number.
    unsafe { srand48(seed as c_long) };
    Generator::new(seed << 16 | 0x330E)
}

/// Changes the multiplier and the addend until the check ends.
fn with_parameters(probe: &Probe, seed: u64) -> Generator {
    let model = Generator { multiplier: !seed >> 16, addend: seed >> 48, ..Generator::new(seed) };
    let [state, multiplier, addend] = [model.state, model.multiplier, model.addend].map(u128::from);
    probe.defer(|| seeded(0));
    // SAFETY: it only reads the seven words.
    unsafe { lcong48(&words(state | multiplier << 48 | addend << 96)) };
    model
}

/// A sequence that is of any use stays in range, varies in each of its low 15 bits, and repeats
/// for the same seed alone.
fn is_a_generator(probe: &Probe, sequence: impl Fn(c_uint) -> [i64; DRAWS]) -> Outcome {
    for seed in [0, 1, 7, 0x8000_0000, c_uint::MAX - 1] {
        let (first, other) = (sequence(seed), sequence(seed ^ 0x1234));
        let what =
            |what| core::fmt::from_fn(move |out| write!(out, "with the seed {seed}, {what}"));
        first.iter().try_for_each(|&draw| probe.within(what("a draw"), draw, 0..1 << 31))?;
        let varying = first.iter().fold(0, |bits, draw| bits | (draw ^ first[0]));
        probe.equal(what("the low bits that vary"), varying & 0x7FFF, 0x7FFF)?;
        let repeats = (0..DRAWS).filter(|&at| first[..at].contains(&first[at])).count();
        probe.within(what("the repeated draws"), repeats, ..8)?;
        probe.equal(what("the sequence comes again"), sequence(seed) == first, true)?;
        probe.equal(what("another seed gives the same"), other == first, false)?;
    }
    Ok(())
}

fn draws() -> [i64; DRAWS] {
    // SAFETY: it takes nothing.
    array::from_fn(|_| unsafe { random() })
}

fn draws_from(seed: c_uint) -> [i64; DRAWS] {
    // SAFETY: it takes any number.
    unsafe { srandom(seed) };
    draws()
}

/// Gives `random` a lasting state of this size until the check ends.
fn new_state(probe: &Probe, seed: c_uint, size: usize) -> Outcome<*mut u8> {
    let state = probe.lasting_bytes(size + 8).as_mut_ptr();
    // SAFETY: the state is lasting and aligned, and `before` is what the library gave.
    unsafe {
        let before = initstate(seed, state, size).expose_provenance();
        probe.equal("initstate gives the earlier state", before != 0, true)?;
        probe.defer(move || setstate(core::ptr::with_exposed_provenance_mut(before)));
    }
    Ok(state)
}

// SAFETY: the bodies own nothing, and each state is as large as its function was told.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("srand48-takes-the-low-32-bits", &srand48, Spec, |probe| {
            each_seed(|seed| seeded(seed).predicts(probe, non_negative, || lrand48()))
        }),
        Check::new("lrand48-gives-the-high-31-bits", &lrand48, Spec, |probe| {
            each_seed(|seed| seeded(!seed).predicts(probe, non_negative, || lrand48()))
        }),
        Check::new("drand48-gives-all-48-bits", &drand48, Spec, |probe| {
            each_seed(|seed| seeded(seed).predicts(probe, fraction, || drand48()))
        })
        .needs(SEEDS),
        Check::new("mrand48-is-signed", &mrand48, Spec, |probe| {
            let signed = |state| c_long::from((state >> 16) as i32);
            each_seed(|seed| seeded(seed).predicts(probe, signed, || mrand48()))
        })
        .needs(SEEDS),
        Check::new("erand48-steps-the-callers-state", &erand48, Spec, |probe| {
            each_seed(|seed| {
                let mut state = words(seed.into());
                Generator::new(seed).predicts(probe, fraction, || erand48(&mut state))
            })
        }),
        Check::new("seed48-gives-the-state-that-it-replaces", &seed48, Spec, |probe| {
            each_seed(|seed| {
                let before = words(seeded(!seed).state.into());
                probe.equal("that state", seed48(&words(seed.into())).as_ref(), Some(&before))?;
                Generator::new(seed).predicts(probe, non_negative, || lrand48())
            })
        })
        .needs(SEEDS),
        Check::new("lcong48-sets-the-multiplier-and-the-addend", &lcong48, Spec, |probe| {
            each_seed(|seed| {
                let (model, mut state) = (with_parameters(probe, seed), words(seed.into()));
                model.predicts(probe, non_negative, || nrand48(&mut state))?;
                model.predicts(probe, non_negative, || lrand48())
            })
        })
        .needs(SEEDS),
        Check::new("rand-is-a-generator", &rand, Spec, |probe| {
            is_a_generator(probe, |seed| (srand(seed), array::from_fn(|_| rand().into())).1)
        }),
        Check::new("rand_r-is-a-generator", &rand_r, Spec, |probe| {
            is_a_generator(probe, |mut seed| array::from_fn(|_| rand_r(&mut seed).into()))
        }),
        Check::new("random-is-a-generator", &random, Spec, |probe| {
            is_a_generator(probe, draws_from)?;
            let bits = draws().iter().fold(0, |bits, draw| bits | draw);
            probe.equal("the bits that its draws use", bits, 0x7FFF_FFFF)
        }),
        Check::new("srandom-starts-a-sequence-again", &srandom, Spec, |probe| {
            probe.equal("the same draws", draws_from(1) == draws_from(1), true)
        })
        .needs(&["069-random/random-is-a-generator"]),
        Check::new("initstate-keeps-within-each-size", &initstate, Spec, |probe| {
            [8, 31, 32, 63, 64, 127, 128, 255, 256, 300].into_iter().try_for_each(|size| {
                let state = new_state(probe, 5, size)?;
                probe.equal("it seeds as srandom does", draws() == draws_from(5), true)?;
                is_a_generator(probe, draws_from)?;
                let after = state.add(size).cast::<[u8; 8]>().read();
                probe.holds(format_args!("the bytes after a state of {size}"), &after, &[0; 8])
            })
        })
        .needs(&["069-random/srandom-starts-a-sequence-again"]),
        Check::new("setstate-goes-on-where-a-state-stopped", &setstate, Spec, |probe| {
            [8, 32, 64, 128, 256].into_iter().try_for_each(|size| {
                let first = new_state(probe, 5, size)?;
                let (_, wanted) = (draws(), draws());
                draws_from(5);
                let second = new_state(probe, 6, 128)?;
                draws();
                probe.equal(
                    "it gives the state that it replaces",
                    setstate(first) == second,
                    true,
                )?;
                probe.equal(format_args!("a state of {size} goes on"), draws() == wanted, true)
            })
        })
        .needs(&["069-random/srandom-starts-a-sequence-again"]),
    ]
};
