//! The functions of libSceNet that only convert: byte order and the text of addresses.

use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use faultpad_core::{Function, Observed};

use super::oracle::noise;
use super::*;

pub static SECTION: Section =
    section("078-net", "Network addresses", "libSceNet", |probe| LIBRARY.load(probe), CHECKS);

functions! {
    late "libSceNet" {
        fn sceNetHtons(value: u16) -> u16;
        fn sceNetHtonl(value: u32) -> u32;
        fn sceNetHtonll(value: u64) -> u64;
        fn sceNetNtohs(value: u16) -> u16;
        fn sceNetNtohl(value: u32) -> u32;
        fn sceNetNtohll(value: u64) -> u64;
        fn sceNetInetPton(family: c_int, text: *const c_char, address: *mut u8) -> c_int;
        fn sceNetInetNtop(family: c_int, address: *const u8, text: *mut u8, room: u32) -> *const u8;
        fn sceNetEtherStrton(text: *const c_char, address: *mut u8) -> c_int;
        fn sceNetEtherNtostr(address: &[u8; 6], text: *mut u8, room: usize) -> c_int;
        fn sceNetErrnoLoc() -> *mut c_int;
    }
}

// SAFETY: the text is terminated, and the address has room.
static LIBRARY: Library = Library::new("libSceNet", Module::Preloaded(0x8000_001C), || unsafe {
    answers(&sceNetHtonl, |call| call(1))
        || answers(&sceNetInetPton, |call| call(INET, c"192.0.2.1".as_ptr(), [0; 4].as_mut_ptr()))
});

const INET: c_int = 2;
const INET6: c_int = 28;
const NO_FAMILY: c_int = 99;
const NO_SPACE: c_int = 28;
const FAMILY_NOT_SUPPORTED: c_int = 47;

const ETHERNET: [u8; 6] = [0x00, 0x00, 0x5E, 0x00, 0x53, 0xAF];

type Text = heapless::String<48>;

/// The forms of RFC 4291, section 2.2. The `core` library's parser gives what they mean.
const IPV6_FORMS: &[(&str, &CStr)] = &[
    ("full", c"2001:0db8:0000:0000:0008:0800:200c:417a"),
    ("upper-case", c"2001:DB8:0:0:8:800:200C:417A"),
    ("gap-inside", c"2001:db8::8:800:200c:417a"),
    ("gap-first", c"::1"),
    ("gap-last", c"2001:db8::"),
    ("only-a-gap", c"::"),
    ("dotted-tail", c"::ffff:192.0.2.33"),
];

/// RFC 5952, section 4: each is the one right way to write its address.
const IPV6_TEXTS: &[(&str, &str)] = &[
    ("no-leading-zeros", "2001:db8:1:20:300:abcd:e:f"),
    ("longest-gap", "2001:0:0:1::1"),
    ("first-of-equal-gaps", "2001:db8::1:0:0:1"),
    ("one-zero-is-no-gap", "2001:db8:0:1:1:1:1:1"),
    ("gap-first", "::1"),
    ("gap-last", "2001:db8::"),
    ("only-a-gap", "::"),
    ("mapped-ipv4", "::ffff:192.0.2.33"),
];

const BAD_IPV4: &[&CStr] =
    &[c"", c"192.0.2", c"192.0.2.1.5", c"192.0.2.256", c"192..2.1", c"192.0.2.1x", c"0xc0.0.2.1"];
const BAD_IPV6: &[&CStr] =
    &[c"", c"1::2::3", c"1:2:3:4:5:6:7", c"1:2:3:4:5:6:7:8:9", c"12345::", c"::g", c"192.0.2.1"];

fn swaps<T: Observed + Copy>(
    probe: &Probe,
    swap: &Function<unsafe extern "C" fn(T) -> T>,
    pairs: [(T, T); 2],
) -> Outcome {
    pairs.into_iter().try_for_each(|(value, wanted)| {
        // SAFETY: the function takes no pointer.
        probe.equal(format_args!("{value:#x?}"), unsafe { swap(value) }, wanted)
    })
}

const SHORTS: [(u16, u16); 2] = [(0x0102, 0x0201), (0x80FF, 0xFF80)];
const LONGS: [(u32, u32); 2] = [(0x0102_0304, 0x0403_0201), (0x8000_00FF, 0xFF00_0080)];
const LONG_LONGS: [(u64, u64); 2] =
    [(0x0102_0304_0506_0708, 0x0807_0605_0403_0201), (0x80FF, 0xFF80 << 48)];

fn family_and_bytes(address: IpAddr) -> (c_int, heapless::Vec<u8, 16>) {
    match address {
        IpAddr::V4(address) => (INET, address.octets().into()),
        IpAddr::V6(address) => (INET6, address.octets().into()),
    }
}

fn reads(probe: &Probe, text: &CStr) -> Outcome {
    let address = text.to_str().ok().and_then(|text| text.parse().ok()).expect("it is an address");
    let ((family, wanted), mut seen) = (family_and_bytes(address), [UNWRITTEN; 32]);
    // SAFETY: the text is terminated, and the buffer holds any address.
    let result = unsafe { sceNetInetPton(family, text.as_ptr(), seen.as_mut_ptr()) };
    probe.equal(format_args!("the result for {text:?}"), result, 1)?;
    probe.equal(format_args!("{text:?}"), &seen[..wanted.len()], &wanted)?;
    untouched(probe, "past the address", &seen[wanted.len()..])
}

/// Gives the call no more room than the text needs.
fn writes(probe: &Probe, wanted: &str) -> Outcome {
    let (family, bytes) = family_and_bytes(wanted.parse().expect("it is an address"));
    let (mut text, room) = ([UNWRITTEN; 64], wanted.len() + 1);
    // SAFETY: the address is whole, and the buffer is longer than the call is told.
    let result = unsafe { sceNetInetNtop(family, bytes.as_ptr(), text.as_mut_ptr(), room as u32) };
    probe.equal(
        format_args!("for {wanted}, it returns its buffer"),
        result == text.as_ptr(),
        true,
    )?;
    probe.holds("the text", string_in(probe, &text)?, wanted.as_bytes())?;
    untouched(probe, "past the room", &text[room..])
}

/// Addresses as text with a terminator. Those of IPv6 have every pattern of zero groups after the
/// first group, which is never zero, because systems differ on when to end in dotted form.
fn addresses(family: c_int) -> impl Iterator<Item = Text> {
    (0..128).map(move |index| {
        let group = |at: usize| (noise(index * 8 + at) as u16 >> (at % 4 * 4)).max(1);
        let groups = core::array::from_fn(|at| group(at) * ((index << 1 | 1) >> at & 1) as u16);
        let address: IpAddr = match family {
            INET => Ipv4Addr::from_bits(noise(index) >> (index % 32)).into(),
            _ => Ipv6Addr::from_segments(groups).into(),
        };
        heapless::format!("{address}\0").expect("it fits")
    })
}

const FAMILIES: &[(&str, c_int)] = &[("ipv4", INET), ("ipv6", INET6)];

/// The call must return null and set libSceNet's own `errno`.
fn write_fails(probe: &Probe, family: c_int, room: usize, wanted: c_int) -> Outcome {
    let mut text = [UNWRITTEN; 64];
    // SAFETY: the address is long enough for any family, the buffer is longer than the call is told,
    // and the `errno` is this thread's.
    let errno = unsafe {
        let result = sceNetInetNtop(family, [100; 16].as_ptr(), text.as_mut_ptr(), room as u32);
        probe.equal("it returns null", result.is_null(), true)?;
        sceNetErrnoLoc().as_ref().copied()
    };
    untouched(probe, "past the room", &text[room..])?;
    probe.equal("libSceNet's errno", errno, Some(wanted))
}

// SAFETY: the bodies own nothing, strings are terminated, and each buffer holds its result.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("htons-swaps", &sceNetHtons, Spec, |probe| swaps(probe, &sceNetHtons, SHORTS)),
        Check::new("ntohs-swaps", &sceNetNtohs, Spec, |probe| swaps(probe, &sceNetNtohs, SHORTS)),
        Check::new("htonl-swaps", &sceNetHtonl, Spec, |probe| swaps(probe, &sceNetHtonl, LONGS)),
        Check::new("ntohl-swaps", &sceNetNtohl, Spec, |probe| swaps(probe, &sceNetNtohl, LONGS)),
        Check::new("htonll-swaps", &sceNetHtonll, Spec, |probe| {
            swaps(probe, &sceNetHtonll, LONG_LONGS)
        }),
        Check::new("ntohll-swaps", &sceNetNtohll, Spec, |probe| {
            swaps(probe, &sceNetNtohll, LONG_LONGS)
        }),
        Check::family(
            "reads-addresses",
            &sceNetInetPton,
            Spec,
            &Rows::new(FAMILIES, |probe, &family| {
                addresses(family).try_for_each(|text| {
                    reads(
                        probe,
                        CStr::from_bytes_with_nul(text.as_bytes()).expect("it is terminated"),
                    )
                })
            }),
        ),
        Check::family(
            "reads-ipv6",
            &sceNetInetPton,
            Spec,
            &Rows::new(IPV6_FORMS, |probe, text| reads(probe, text)),
        ),
        Check::family(
            "refuses-malformed",
            &sceNetInetPton,
            Spec,
            &Rows::new(&[("ipv4", (INET, BAD_IPV4)), ("ipv6", (INET6, BAD_IPV6))], |probe, row| {
                // POSIX returns 0. A console may return an error number of its own.
                row.1.iter().try_for_each(|text| {
                    let result = sceNetInetPton(row.0, text.as_ptr(), [0; 16].as_mut_ptr());
                    probe.within(format_args!("{text:?}"), result, ..=0)
                })
            }),
        )
        .needs(&["078-net/reads-ipv6/gap-first"]),
        Check::new("read-refuses-an-unknown-family", &sceNetInetPton, Spec, |probe| {
            let result = sceNetInetPton(NO_FAMILY, c"192.0.2.1".as_ptr(), [0; 16].as_mut_ptr());
            refused(probe, "family 99", result)
        }),
        Check::family(
            "writes-addresses",
            &sceNetInetNtop,
            Spec,
            &Rows::new(FAMILIES, |probe, &family| {
                addresses(family).try_for_each(|text| writes(probe, text.trim_end_matches('\0')))
            }),
        ),
        Check::family(
            "writes-ipv6",
            &sceNetInetNtop,
            Spec,
            &Rows::new(IPV6_TEXTS, |probe, text| writes(probe, text)),
        ),
        Check::new("write-needs-room-for-the-terminator", &sceNetInetNtop, Spec, |probe| {
            write_fails(probe, INET, "100.100.100.100".len(), NO_SPACE)?;
            write_fails(probe, INET6, "6464:".len() * 8 - 1, NO_SPACE)
        }),
        Check::new("write-refuses-an-unknown-family", &sceNetInetNtop, Spec, |probe| {
            write_fails(probe, NO_FAMILY, 48, FAMILY_NOT_SUPPORTED)
        }),
        Check::new("errno-belongs-to-its-thread", &sceNetErrnoLoc, Assumed, |probe| {
            let (own, other) =
                (sceNetErrnoLoc().addr(), probe.elsewhere(|| sceNetErrnoLoc().addr())?);
            probe.equal("two threads have two places", own != other && own != 0 && other != 0, true)
        }),
        Check::new("reads-an-ethernet-address", &sceNetEtherStrton, Assumed, |probe| {
            let mut address = [UNWRITTEN; 16];
            must!(probe, sceNetEtherStrton(c"00:00:5e:00:53:af".as_ptr(), address.as_mut_ptr()));
            probe.equal("the address", &address[..6], &ETHERNET)?;
            untouched(probe, "past the address", &address[6..])
        }),
        Check::new("writes-an-ethernet-address", &sceNetEtherNtostr, Assumed, |probe| {
            let mut text = [UNWRITTEN; 32];
            must!(probe, sceNetEtherNtostr(&ETHERNET, text.as_mut_ptr(), 18));
            text.make_ascii_lowercase();
            probe.holds("the text", string_in(probe, &text)?, b"00:00:5e:00:53:af")
        }),
    ]
};
