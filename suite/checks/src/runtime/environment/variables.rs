//! The environment, against a model that is one value for each of a few names.

use core::ffi::{CStr, c_int};
use core::ptr::{self, null};

use faultpad_core::Provenance::Spec;
use faultpad_core::{ABI, Bytes, Check, Outcome, Probe, Subject, functions, must};

use crate::platforms::HOST;
use crate::runtime::buffers::string;
use crate::runtime::functions::{Text, free, malloc};
use crate::runtime::text::{pick, put, seeded};

functions! {
    import "libSceLibcInternal" {
        pub fn getenv(name: Text) -> *const u8;
        pub fn setenv(name: Text, value: Text, replaces: c_int) -> c_int;
        pub fn unsetenv(name: Text) -> c_int;
        fn putenv(entry: *mut u8) -> c_int;
    }
    lookup "libc" {
        fn environ();
    }
}

/// Some start others, and some differ only in case or in their last byte.
const NAMES: [&CStr; 8] = [
    c"FPAD_",
    c"FPAD_A",
    c"FPAD_AB",
    c"FPAD_AC",
    c"FPAD_a",
    c"FPAD_B",
    c"FPAD_\xE9",
    c"FPAD_A_LONGER_NAME",
];
const VALUES: [&CStr; 6] =
    [c"", c"1", c"=", c"FPAD_B=2", c"\xFF \n", c"a value that is longer than the rest"];

const SETS: &str = "066-environment/setenv-follows-the-model";

/// The address of a C variable that was declared as a function. It is null where there is none.
pub fn variable<T>(declared: &Subject) -> *mut T {
    ptr::with_exposed_provenance_mut(declared.address().unwrap_or(0))
}

/// The entries of `environ`, or none where a check cannot reach it.
fn entries() -> impl Iterator<Item = &'static [u8]> {
    let list = variable::<*const *const u8>(environ.subject());
    // SAFETY: the list is null or ends with a null pointer, and only the check's thread changes it.
    let list = unsafe { list.as_ref() }.copied().filter(|list| !list.is_null() && !ABI.is_console);
    // SAFETY: the list ends with a null pointer, at which `map_while` stops.
    (0..).map_while(move |index| unsafe { string(*list?.add(index)) }).map(|entry| entry.0)
}

fn forget_names(probe: &Probe) {
    // SAFETY: the names are C strings.
    probe.defer(|| NAMES.map(|name| unsafe { unsetenv(name.as_ptr()) }));
}

/// A lasting `name=value`.
fn entry(probe: &Probe, name: &CStr, value: &CStr) -> &'static mut [u8] {
    let (entry, length) = (probe.lasting_bytes(64), name.count_bytes());
    entry[..length].copy_from_slice(name.to_bytes());
    entry[length] = b'=';
    entry[length + 1..][..value.count_bytes()].copy_from_slice(value.to_bytes());
    entry
}

#[derive(Clone, Copy)]
enum Change {
    Set,
    SetIfMissing,
    Unset,
    Put,
}

use Change::*;

fn follows_the_model(probe: &Probe, changes: &[Change]) -> Outcome {
    let (rng, mut model) = (&mut seeded(), [None::<&CStr>; NAMES.len()]);
    let is_ours = |entry: &&[u8]| entry.starts_with(NAMES[0].to_bytes());
    let others = entries().filter(|entry| !is_ours(entry)).count();
    forget_names(probe);
    for step in 0..120 {
        let (index, value) = (rng.usize(..NAMES.len().min(2 + step / 4)), pick(rng, &VALUES));
        let (name, mut call) = (NAMES[index], heapless::Vec::<u8, 128>::new());
        // SAFETY: every argument is a C string, and `putenv` gets one that lasts.
        let result = unsafe {
            match pick(rng, changes) {
                Unset => {
                    put!(&mut call, "unsetenv({name:?})");
                    model[index] = None;
                    unsetenv(name.as_ptr())
                }
                Put => {
                    put!(&mut call, "putenv of {name:?} and {value:?}");
                    model[index] = Some(value);
                    putenv(entry(probe, name, value).as_mut_ptr())
                }
                change => {
                    let replaces = if matches!(change, Set) { pick(rng, &[1, -2]) } else { 0 };
                    put!(&mut call, "setenv({name:?}, {value:?}, {replaces})");
                    model[index] = model[index].filter(|_| replaces == 0).or(Some(value));
                    // The library must copy the value.
                    let mut copy = [0; 64];
                    copy[..value.count_bytes()].copy_from_slice(value.to_bytes());
                    let result = setenv(name.as_ptr(), copy.as_ptr().cast(), replaces);
                    ptr::write_volatile(&mut copy[0], b'?');
                    result
                }
            }
        };
        let call = str::from_utf8(&call).unwrap_or_default();
        probe.equal(call, result, 0)?;
        for (name, value) in NAMES.into_iter().zip(model) {
            // SAFETY: nothing changes the environment while the value is compared.
            let seen = unsafe { string(getenv(name.as_ptr())) };
            probe.equal(
                format_args!("{name:?} after {call}"),
                seen,
                value.map(|it| Bytes(it.to_bytes())),
            )?;
        }
        if step % 8 == 7 && entries().next().is_some() {
            let wanted = others + model.iter().flatten().count();
            probe.equal(
                format_args!("the entries of environ after {call}"),
                entries().count(),
                wanted,
            )?;
        }
    }
    Ok(())
}

// SAFETY: the bodies own nothing. No other thread of a check uses the environment.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("setenv-follows-the-model", &setenv, Spec, |probe| {
            follows_the_model(probe, &[Set, SetIfMissing])
        }),
        Check::new("getenv-matches-only-a-whole-name", &getenv, Spec, |probe| {
            forget_names(probe);
            must!(probe, setenv(c"FPAD_AB".as_ptr(), c"x=y".as_ptr(), 1));
            for name in [c"FPAD_A", c"FPAD_ABC", c"fpad_ab", c"PAD_AB", c""] {
                probe.equal(format_args!("{name:?}"), string(getenv(name.as_ptr())), None)?;
            }
            probe.equal("\"FPAD_AB\"", string(getenv(c"FPAD_AB".as_ptr())), Some(Bytes(b"x=y")))
        })
        .needs(&[SETS]),
        Check::new("unsetenv-follows-the-model", &unsetenv, Spec, |probe| {
            follows_the_model(probe, &[Set, Set, SetIfMissing, Unset, Unset])
        })
        .needs(&[SETS]),
        Check::new("putenv-follows-the-model", &putenv, Spec, |probe| {
            follows_the_model(probe, &[Put, Put, Set, SetIfMissing, Unset])
        })
        .needs(&[SETS]),
        Check::new("putenv-keeps-the-callers-string", &putenv, Spec, |probe| {
            forget_names(probe);
            let (name, entry) = (c"FPAD_A".as_ptr(), entry(probe, c"FPAD_A", c"old").as_mut_ptr());
            must!(probe, putenv(entry));
            entry.add(7).write(b'O');
            probe.equal(
                "the value after the string changed",
                string(getenv(name)),
                Some(Bytes(b"Old")),
            )?;
            must!(probe, setenv(name, c"new".as_ptr(), 1));
            probe.equal("the string after setenv", string(entry), Some(Bytes(b"FPAD_A=Old")))
        })
        .needs(&[SETS]),
        Check::new("putenv-string-is-never-freed", &putenv, Spec, |probe| {
            const ENTRY: &[u8] = b"FPAD_A=3\0";
            forget_names(probe);
            let set = |value: &CStr| setenv(c"FPAD_A".as_ptr(), value.as_ptr(), 1);
            // One of the blocks may get the address of a string that the library has just freed.
            probe.equal("two calls of setenv", [set(c"1"), set(c"2")], [0; 2])?;
            let entries = [(); 64].map(|()| malloc(ENTRY.len()));
            if entries.iter().any(|entry| entry.is_null()) {
                return probe.skip("malloc gives no block");
            }
            for entry in entries {
                entry.copy_from(ENTRY.as_ptr(), ENTRY.len());
                must!(probe, putenv(entry));
                probe.equal("two more calls of setenv", [set(c"4"), set(c"5")], [0; 2])?;
                let seen = core::slice::from_raw_parts(entry, ENTRY.len());
                probe.holds("the caller's string", seen, ENTRY)?;
            }
            entries.into_iter().for_each(|entry| free(entry));
            Ok(())
        })
        .needs(&[SETS])
        .listed_on(&HOST),
        Check::new("setenv-refuses-a-bad-name", &setenv, Spec, |probe| {
            [c"", c"FPAD_A=", c"=FPAD_A"].into_iter().try_for_each(|name| {
                probe.refuses("setenv", ABI.EINVAL, || setenv(name.as_ptr(), c"1".as_ptr(), 1))
            })
        }),
        Check::new("unsetenv-refuses-a-bad-name", &unsetenv, Spec, |probe| {
            [c"", c"FPAD_A=1", c"="].into_iter().try_for_each(|name| {
                probe.refuses("unsetenv", ABI.EINVAL, || unsetenv(name.as_ptr()))
            })
        }),
        Check::new("setenv-builds-on-the-programs-own-list", &setenv, Spec, |probe| {
            let list = variable::<*const Text>(environ.subject());
            if list.is_null() {
                return probe.skip("there is no environ");
            }
            // The library may free its list once it has another, so the one to go back to is a copy.
            let size = (entries().count() + 1) * size_of::<Text>();
            let saved = probe.lasting_bytes(size).as_mut_ptr();
            if !(*list).is_null() {
                saved.copy_from((*list).cast(), size);
            }
            let (list_at, saved_at) = (list.expose_provenance(), saved.expose_provenance());
            probe.defer(move || *ptr::with_exposed_provenance_mut(list_at) = saved_at);
            let mut own =
                [c"B=1".as_ptr(), c"A=2".as_ptr(), c"B=3".as_ptr(), null(), c"X=".as_ptr()];
            let are = |wanted: &[&[u8]]| {
                let seen: heapless::Vec<_, 8> = entries().take(8).map(Bytes).collect();
                let wanted: heapless::Vec<_, 8> = wanted.iter().copied().map(Bytes).collect();
                probe.equal("environ", &seen[..], &wanted[..])
            };
            *list = own.as_mut_ptr();
            let outcome = (|| {
                must!(probe, setenv(c"C".as_ptr(), c"4".as_ptr(), 1));
                are(&[b"B=1", b"A=2", b"B=3", b"C=4"])?;
                must!(probe, unsetenv(c"B".as_ptr()));
                are(&[b"A=2", b"C=4"])?;
                *list = null();
                probe.equal("getenv with no list", string(getenv(c"A".as_ptr())), None)?;
                must!(probe, unsetenv(c"A".as_ptr()));
                must!(probe, setenv(c"D".as_ptr(), c"5".as_ptr(), 0));
                are(&[b"D=5"])
            })();
            *list = saved.cast();
            outcome
        })
        .needs(&[SETS])
        .listed_on(&HOST),
    ]
};
