//! Addresses as text, judged by `core::net`, and the byte order of the network.

use core::ffi::{CStr, c_int};
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use fastrand::Rng;
use faultpad_core::Provenance::{Derived, Spec};
use faultpad_core::{ABI, Bytes, Check, Outcome, Probe, functions};

use crate::runtime::buffers::string;
use crate::runtime::text::area::Area;
use crate::runtime::text::callee::{Characters, out};
use crate::runtime::text::{one_in, pick, put, quoted, seeded};

functions! {
    import "libkernel" {
        fn htonl(value: u32) -> u32;
        fn ntohl(value: u32) -> u32;
        fn htons(value: u16) -> u16;
        fn ntohs(value: u16) -> u16;
        fn inet_pton(family: c_int, text: usize, address: usize) -> c_int;
        fn inet_ntop(family: c_int, address: *const u8, text: usize, size: u32) -> usize;
    }
    import "libSceLibcInternal" {
        fn inet_addr(text: usize) -> u32;
        fn inet_aton(text: usize, address: usize) -> c_int;
        fn inet_ntoa(address: u32) -> *const u8;
    }
}

type Text = heapless::Vec<u8, 80>;

fn address(rng: &mut Rng, is_long: bool) -> IpAddr {
    let short = Ipv4Addr::from([(); 4].map(|()| pick(rng, &[0, 1, 9, 10, 99, 100, 199, 249, 255])));
    let zeros = rng.u8(1..4);
    let mut group = |()| if rng.u8(..4) < zeros { 0 } else { rng.u16(1..) >> (4 * rng.u8(..4)) };
    match [(); 8].map(&mut group) {
        _ if !is_long => short.into(),
        _ if one_in(rng, 8) => short.to_ipv6_mapped().into(),
        groups => groups.into(),
    }
}

fn family_and_bytes(address: IpAddr) -> (c_int, Text) {
    match address {
        IpAddr::V4(address) => (ABI.AF_INET, address.octets().into_iter().collect()),
        IpAddr::V6(address) => (ABI.AF_INET6, address.octets().into_iter().collect()),
    }
}

fn reads_addresses(probe: &Probe) -> Outcome {
    let area = |seed| Area::new(probe, Characters::Narrow, 80, seed);
    let (rng, mut source, mut target) = (&mut seeded(), area(1)?, area(2)?);
    for is_long in (0..1200).map(|case| case >= 300) {
        let (mut text, original) = (Text::new(), address(rng, is_long));
        match original {
            IpAddr::V6(long) if one_in(rng, 3) => {
                let is_dotted = rng.bool();
                long.segments()[..if is_dotted { 6 } else { 8 }]
                    .iter()
                    .for_each(|it| put!(&mut text, "{it:X}:"));
                if is_dotted { put!(&mut text, "{}", address(rng, false)) } else { _ = text.pop() }
            }
            _ => put!(&mut text, "{original}"),
        }
        let (at, byte) = (rng.usize(..text.len()), pick(rng, b"::::...1569afg/ G`@"));
        match rng.u8(..6) {
            0 => text.truncate(at),
            1 => text[at] = byte,
            2 => text.insert(at, byte).expect("the text has room"),
            3 => text.extend(pick(rng, &[":", "::", ":1", ".", ".1", "1", " "]).bytes()),
            _ => {}
        }
        // POSIX allows leading zeros in a dotted address, which most libraries refuse as octal.
        let is_padded = |part: &[u8]| matches!(part, [b'0', b'0'..=b'9', ..]);
        if text.contains(&b'.') && text.split(|byte| b".:".contains(byte)).any(is_padded) {
            continue;
        }
        let written = str::from_utf8(&text).unwrap_or("");
        let wanted = if is_long {
            written.parse::<Ipv6Addr>().map(IpAddr::V6)
        } else {
            written.parse().map(IpAddr::V4)
        };
        let (family, bytes) = family_and_bytes(wanted.clone().unwrap_or(original));
        // SAFETY: the text is terminated, and the place has the size of the family's addresses.
        let result =
            unsafe { inet_pton(family, source.place_string(&text), target.reserve(bytes.len())) };
        probe.equal(
            format_args!("the result for {}", quoted(&text)),
            result,
            wanted.is_ok().into(),
        )?;
        target.kept_to_its_bounds(probe, quoted(&text))?;
        if wanted.is_ok() {
            probe.holds(quoted(&text), target.bytes(), &bytes)?;
        }
    }
    // SAFETY: the text is terminated, and the place has room for an address of either family.
    let result = unsafe { inet_pton(-1, source.place_string(b"1.2.3.4"), target.reserve(16)) };
    probe.equal("the result for an unknown family", result, -1)
}

fn writes_addresses(probe: &Probe) -> Outcome {
    let (rng, mut area) = (&mut seeded(), Area::new(probe, Characters::Narrow, 80, 1)?);
    for address in (0..400).map(|case| address(rng, case >= 50)) {
        let ((family, bytes), mut wanted) = (family_and_bytes(address), Text::new());
        let mut write = |size: usize| {
            // SAFETY: the address has the family's size, and the buffer has that size.
            let result =
                unsafe { inet_ntop(family, bytes.as_ptr(), area.reserve(size), size as u32) };
            area.kept_to_its_bounds(probe, format_args!("{address} in {size} bytes"))?;
            let text =
                CStr::from_bytes_until_nul(area.bytes()).ok().filter(|_| result == area.address(0));
            Ok(text.map(|text| text.to_bytes().iter().copied().collect::<Text>()))
        };
        let seen = write(46)?.unwrap_or_default();
        put!(&mut wanted, "{address}");
        // RFC 5952 gives the usual form, which POSIX does not demand. Libraries differ on which of two
        // equal runs of zeros to leave out, and on ending in dots after 96 zero bits.
        let colons = |text: &[u8]| text.iter().filter(|&&byte| byte == b':').count();
        let is_as_short =
            seen.len().abs_diff(wanted.len()) <= 1 && colons(&seen).abs_diff(colons(&wanted)) <= 1;
        let is_usual = (is_as_short || bytes.starts_with(&[0; 12]))
            && !seen.iter().any(u8::is_ascii_uppercase);
        if !(is_usual && str::from_utf8(&seen).is_ok_and(|it| it.parse() == Ok(address))) {
            probe.holds("the text", &seen, &wanted)?;
        }
        let fits = [write(seen.len() + 1)?.is_some(), write(seen.len())?.is_some()];
        probe.equal(
            format_args!("{address} fits with room for the NUL, and without"),
            fits,
            [true, false],
        )?;
        probe.errno_is(ABI.ENOSPC)?;
    }
    // SAFETY: the address and the buffer are large enough for either family.
    let result = unsafe { inet_ntop(-1, [0; 16].as_ptr(), area.reserve(46), 46) };
    probe.equal("an unknown family gives null", result == 0, true)
}

/// POSIX's older form has one to four parts in any base, of which the last fills the rest.
fn reads_short_forms(probe: &Probe, read: &dyn Fn(usize) -> Option<u32>) -> Outcome {
    let (rng, mut area) = (&mut seeded(), Area::new(probe, Characters::Narrow, 80, 1)?);
    for parts in (0..300).map(|case| 1 + case % 5) {
        let (mut text, mut wanted) = (Text::new(), (parts <= 4).then_some(0));
        for part in 1..=parts {
            let (bits, shift) = if part == parts && parts <= 4 {
                (40 - 8 * part, 0)
            } else {
                (8, 32 - 8 * part.min(4))
            };
            let most = (1_u64 << bits) - 1;
            let any = rng.u64(..most);
            // Libraries differ on a single number beyond 32 bits.
            let value =
                pick(rng, &[0, 9, any, any, any, most - 1, most, most + u64::from(parts > 1)]);
            match rng.u8(..4) {
                0 => put!(&mut text, "{value:#x}."),
                1 => put!(&mut text, "0{value:o}."),
                _ => put!(&mut text, "{value}."),
            }
            wanted = wanted.filter(|_| value <= most).map(|high| high | (value << shift) as u32);
        }
        text.pop();
        if one_in(rng, 8) {
            text.insert(pick(rng, &[0, text.len()]), pick(rng, b".g+")).expect("the text has room");
            wanted = None;
        }
        // That is also `inet_addr`'s result for an error.
        if wanted != Some(u32::MAX) {
            probe.equal(quoted(&text), read(area.place_string(&text)).map(u32::from_be), wanted)?;
        }
    }
    Ok(())
}

// SAFETY: the bodies own only mappings, and pass terminated texts and places of the right size.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("htonl-swaps-four-bytes", &htonl, Spec, |probe| {
            probe.equal("0x8192a3b4", htonl(0x8192_A3B4), 0xB4A3_9281)
        }),
        Check::new("ntohl-swaps-four-bytes", &ntohl, Spec, |probe| {
            probe.equal("0x8192a3b4", ntohl(0x8192_A3B4), 0xB4A3_9281)
        }),
        Check::new("htons-swaps-two-bytes", &htons, Spec, |probe| {
            probe.equal("0x81a3", htons(0x81A3), 0xA381)
        }),
        Check::new("ntohs-swaps-two-bytes", &ntohs, Spec, |probe| {
            probe.equal("0x81a3", ntohs(0x81A3), 0xA381)
        }),
        Check::new("inet_pton-matches-the-reference", &inet_pton, Spec, reads_addresses),
        Check::new("inet_ntop-matches-the-reference", &inet_ntop, Derived, writes_addresses),
        Check::new("inet_addr-matches-the-reference", &inet_addr, Spec, |probe| {
            reads_short_forms(probe, &|text| Some(inet_addr(text)).filter(|&it| it != u32::MAX))
        }),
        Check::new("inet_aton-matches-the-reference", &inet_aton, Derived, |probe| {
            reads_short_forms(probe, &|text| {
                let mut address = 0_u32;
                (inet_aton(text, out(&mut address)) != 0).then_some(address)
            })
        }),
        Check::new("inet_ntoa-writes-four-numbers", &inet_ntoa, Spec, |probe| {
            let text = |bytes| string(inet_ntoa(u32::from_ne_bytes(bytes)));
            probe.equal("a short one", text([1, 0, 30, 4]), Some(Bytes(b"1.0.30.4")))?;
            probe.equal("a long one", text([255, 128, 200, 254]), Some(Bytes(b"255.128.200.254")))
        }),
    ]
};
