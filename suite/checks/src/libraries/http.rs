//! The functions of libSceHttp that only read and write text: URIs, status lines and headers.
//!
//! The layouts are from shadPS4, whose authors modelled these functions on the console's. Where
//! that model departs from RFC 3986 on purpose, a console probably does too, and there is no check:
//! a path that ends in a dot segment, and a reference that has no path of its own.

use faultpad_core::Function;

use super::oracle::uri::{Text, is_unreserved, remove_dot_segments, unescape};
use super::*;

pub static SECTION: Section =
    section("079-http", "URIs and headers", "libSceHttp", |probe| LIBRARY.load(probe), CHECKS);

type Recode = Function<unsafe extern "C" fn(*mut u8, &mut usize, usize, *const c_char) -> c_int>;

functions! {
    late "libSceHttp" {
        fn sceHttpUriEscape(to: *mut u8, needed: &mut usize, room: usize, text: *const c_char) -> c_int;
        fn sceHttpUriUnescape(to: *mut u8, needed: &mut usize, room: usize, text: *const c_char) -> c_int;
        fn sceHttpUriParse(
            parts: *mut Parts, uri: *const c_char, pool: *mut u8, needed: &mut usize, room: usize,
        ) -> c_int;
        fn sceHttpUriBuild(
            to: *mut u8, needed: &mut usize, room: usize, parts: &Parts, included: u32,
        ) -> c_int;
        fn sceHttpUriMerge(
            to: *mut u8, base: *const c_char, reference: *const c_char, needed: &mut usize,
            room: usize, options: u32,
        ) -> c_int;
        fn sceHttpUriSweepPath(to: *mut u8, path: *const c_char, size: usize) -> c_int;
        fn sceHttpParseStatusLine(
            line: *const u8, length: usize, major: &mut c_int, minor: &mut c_int, code: &mut c_int,
            reason: &mut *const u8, reason_length: &mut usize,
        ) -> c_int;
        fn sceHttpParseResponseHeader(
            headers: *const u8, length: usize, name: *const c_char, value: &mut *const u8,
            value_length: &mut usize,
        ) -> c_int;
    }
}

static LIBRARY: Library = Library::new("libSceHttp", Module::Preloaded(0x8000_000A), || {
    let (mut size, text, none) = (0, c"a".as_ptr(), ptr::null_mut());
    // SAFETY: with no buffer, each call only works out a size.
    let has_refused = unsafe {
        answers(&sceHttpUriEscape, |call| call(none, &mut size, 0, text))
            || answers(&sceHttpUriParse, |call| call(none.cast(), text, none, &mut size, 0))
    };
    has_refused || size != 0
});

const OUT_OF_MEMORY: c_int = error(0x8043_1022);
const NOT_FOUND: c_int = error(0x8043_2025);
const ROOM: usize = 1000;

#[repr(C)]
struct Parts {
    has_no_authority: u8,
    /// In the order of [`PART_NAMES`].
    texts: [*const c_char; 7],
    port: u16,
    reserved: [u8; 10],
}

const NO_PARTS: Parts =
    Parts { has_no_authority: 0, texts: [ptr::null(); 7], port: 0, reserved: [0; 10] };
const PART_NAMES: [&str; 7] = ["scheme", "user", "password", "host", "path", "query", "fragment"];
const ALL_PARTS: u32 = 0xFF;

/// A URI, its parts and its port. The library keeps the `?` and the `#` with their parts.
type Uri = (&'static CStr, [&'static CStr; 7], u16);

const WHOLE: Uri = (
    c"http://ann:pw@example.com:8080/a/b.c?d=e&f#g",
    [c"http", c"ann", c"pw", c"example.com", c"/a/b.c", c"?d=e&f", c"#g"],
    8080,
);

const fn plain(uri: &'static CStr, [scheme, host, path]: [&'static CStr; 3], port: u16) -> Uri {
    (uri, [scheme, c"", c"", host, path, c"", c""], port)
}

const URIS: &[(&str, Uri)] = &[
    ("every-part", WHOLE),
    ("http-port", plain(c"http://example.com/", [c"http", c"example.com", c"/"], 80)),
    ("https-port", plain(c"https://example.com/a", [c"https", c"example.com", c"/a"], 443)),
    ("highest-port", plain(c"http://192.0.2.1:65535/", [c"http", c"192.0.2.1", c"/"], 65535)),
    ("escapes-stay", plain(c"http://example.com/a%2Fb", [c"http", c"example.com", c"/a%2Fb"], 80)),
    (
        "delimiters-in-later-parts",
        (
            c"http://example.com/a:b@c?d/e?f#g?h/",
            [c"http", c"", c"", c"example.com", c"/a:b@c", c"?d/e?f", c"#g?h/"],
            80,
        ),
    ),
    (
        "user-alone",
        (c"http://ann@example.com/", [c"http", c"ann", c"", c"example.com", c"/", c"", c""], 80),
    ),
];

/// RFC 3986, section 5.4: a reference, and the path that it leads to from `/b/c/d;p?q`.
const REFERENCES: &[(&str, (&CStr, &str))] = &[
    ("sibling", (c"g", "/b/c/g")),
    ("folder", (c"g/", "/b/c/g/")),
    ("from-the-root", (c"/g", "/g")),
    ("with-a-query", (c"g?y", "/b/c/g?y")),
    ("same-folder", (c"./g", "/b/c/g")),
    ("parent", (c"../g", "/b/g")),
    ("absolute", (c"http://example.com/x", "/x")),
];

const PATHS: &[&CStr] = &[
    c"/",
    c"/a/b/c",
    c"/a/./b",
    c"/a/b/../c",
    c"/a/b/c/./../../g",
    c"/../a",
    c"/a/../../b/",
    c"/a/..b/.c/d.",
];

const HEADERS: &[u8] =
    b"HTTP/1.1 200 OK\r\nContent-Type-Options: none\r\nX-Note: Content-Type: no\r\n\
    Content-Type: text/plain\r\nContent-Length:\t 42\r\nAge:7\r\n\r\n";

/// Calls a function in both of its modes: with no buffer for the size, then with just that room.
fn sized(
    probe: &Probe,
    call: impl Fn(*mut u8, &mut usize, usize) -> c_int,
) -> Outcome<&'static [u8]> {
    let mut needed = 0;
    probe.status("asking for the size", call(ptr::null_mut(), &mut needed, 0), 0)?;
    probe.within("the size", needed, 1..=ROOM)?;
    let bytes = buffer(probe, 2 * ROOM, 8);
    probe.status("the call", call(bytes.as_mut_ptr(), &mut 0, needed), 0)?;
    untouched(probe, "past the size that it asked for", &bytes[needed..])?;
    Ok(&bytes[..needed])
}

/// With one byte less than it asked for, the call must fail and keep to that room.
fn needs_its_room(probe: &Probe, call: impl Fn(*mut u8, &mut usize, usize) -> c_int) -> Outcome {
    let (room, bytes) = (sized(probe, &call)?.len() - 1, buffer(probe, 2 * ROOM, 8));
    probe.status("one byte less", call(bytes.as_mut_ptr(), &mut 0, room), OUT_OF_MEMORY)?;
    untouched(probe, "past the room", &bytes[room..])
}

fn recoded(probe: &Probe, recode: &Recode, text: &[u8]) -> Outcome<&'static [u8]> {
    let text: Text = text.iter().copied().chain([0]).collect();
    // SAFETY: the text is terminated, and `sized` gives the room that it states.
    let call = |to, needed: &mut _, room| unsafe { recode(to, needed, room, text.as_ptr().cast()) };
    string_in(probe, sized(probe, call)?)
}

fn every_byte() -> Text {
    (1..=255).collect()
}

fn parses(probe: &Probe, &(uri, wanted, port): &Uri) -> Outcome {
    let mut parts = NO_PARTS;
    let place = &raw mut parts;
    // SAFETY: the URI is terminated, and `sized` gives the room that it states.
    let pool = sized(probe, |pool, needed, room| unsafe {
        let place = if pool.is_null() { ptr::null_mut() } else { place };
        sceHttpUriParse(place, uri.as_ptr(), pool, needed, room)
    })?;
    for ((name, text), wanted) in PART_NAMES.into_iter().zip(parts.texts).zip(wanted) {
        let seen = match pool.get(text.addr().wrapping_sub(pool.as_ptr().addr())..) {
            Some(rest @ [_, ..]) => string_in(probe, rest)?,
            _ if text.is_null() => b"",
            _ => {
                return probe
                    .fail(format_args!("the {name}: wanted it in the pool, saw it elsewhere"));
            }
        };
        probe.holds(format_args!("the {name}"), seen, wanted.to_bytes())?;
    }
    probe.equal("the port", parts.port, port)
}

fn build(&(_, texts, port): &Uri, included: u32) -> impl Fn(*mut u8, &mut usize, usize) -> c_int {
    let parts = Parts { texts: texts.map(CStr::as_ptr), port, ..NO_PARTS };
    // SAFETY: the parts are terminated, and the room is the buffer's.
    move |to, needed, room| unsafe { sceHttpUriBuild(to, needed, room, &parts, included) }
}

/// What a call pointed out inside `text`, less the white space around it.
fn part_of<'a>(
    probe: &Probe,
    text: &'a [u8],
    start: *const u8,
    length: usize,
) -> Outcome<&'a [u8]> {
    let rest = text.get(start.addr().wrapping_sub(text.as_ptr().addr())..);
    match rest.and_then(|rest| rest.get(..length)) {
        Some(part) => Ok(part.trim_ascii()),
        None => probe.fail("the result: wanted a part of the input, saw something else"),
    }
}

/// The two numbers of the version and the code, then the reason.
type StatusLine = ([c_int; 3], &'static [u8]);

fn status_line(probe: &Probe, line: &'static [u8]) -> Outcome<Result<StatusLine, c_int>> {
    let ([mut major, mut minor, mut code], mut reason, mut length) = ([-1; 3], ptr::null(), 0);
    // SAFETY: the length is the line's.
    let result = unsafe {
        let start = line.as_ptr();
        sceHttpParseStatusLine(
            start,
            line.len(),
            &mut major,
            &mut minor,
            &mut code,
            &mut reason,
            &mut length,
        )
    };
    if result < 0 {
        return Ok(Err(result));
    }
    Ok(Ok(([major, minor, code], part_of(probe, line, reason, length)?)))
}

fn header(name: &CStr) -> (c_int, *const u8, usize) {
    let (mut value, mut length) = (ptr::null(), 0);
    // SAFETY: the length is the headers', and the name is terminated.
    let result = unsafe {
        sceHttpParseResponseHeader(
            HEADERS.as_ptr(),
            HEADERS.len(),
            name.as_ptr(),
            &mut value,
            &mut length,
        )
    };
    (result, value, length)
}

// SAFETY: the bodies own nothing, strings are terminated, and each room is its buffer's.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("escape-leaves-nothing-reserved", &sceHttpUriEscape, Spec, |probe| {
            let escaped = recoded(probe, &sceHttpUriEscape, &every_byte())?;
            let bare = escaped.iter().copied().find(|&it| it != b'%' && !is_unreserved(it));
            probe.equal("a byte with no escape", bare.map(char::from), None)?;
            probe.holds("what it means", &unescape(escaped).unwrap_or_default(), &every_byte())
        }),
        Check::new("escape-keeps-unreserved-bytes", &sceHttpUriEscape, Spec, |probe| {
            let text: Text = (1..=255).filter(|&byte| is_unreserved(byte)).collect();
            probe.holds("the text", recoded(probe, &sceHttpUriEscape, &text)?, &text)
        }),
        Check::new("escape-needs-its-room", &sceHttpUriEscape, Assumed, |probe| {
            needs_its_room(probe, |to, size, room| {
                sceHttpUriEscape(to, size, room, c"a b".as_ptr())
            })
        }),
        Check::family(
            "unescapes-every-byte",
            &sceHttpUriUnescape,
            Spec,
            &Rows::new(
                &[("upper-case", b"0123456789ABCDEF"), ("lower-case", b"0123456789abcdef")],
                |probe, digits| {
                    let escapes = (1..=255).flat_map(|it| [b'%', digits[it / 16], digits[it % 16]]);
                    let seen = recoded(probe, &sceHttpUriUnescape, &escapes.collect::<Text>())?;
                    probe.holds("the bytes", seen, &every_byte())
                },
            ),
        ),
        Check::new("unescapes-only-once", &sceHttpUriUnescape, Spec, |probe| {
            probe.holds("the text", recoded(probe, &sceHttpUriUnescape, b"a%2541/b")?, b"a%41/b")
        }),
        Check::new("unescape-needs-its-room", &sceHttpUriUnescape, Assumed, |probe| {
            needs_its_room(probe, |to, size, room| {
                sceHttpUriUnescape(to, size, room, c"a%20b".as_ptr())
            })
        }),
        Check::family("parses", &sceHttpUriParse, Spec, &Rows::new(URIS, parses)),
        Check::new("parse-drops-the-brackets-of-ipv6", &sceHttpUriParse, Assumed, |probe| {
            parses(probe, &plain(c"http://[2001:db8::1]:81/", [c"http", c"2001:db8::1", c"/"], 81))
        }),
        Check::new("parse-refuses-a-bad-authority", &sceHttpUriParse, Spec, |probe| {
            [c"http://example.com:8x/", c"http://[2001:db8::1/"].into_iter().try_for_each(|uri| {
                let (pool, mut parts) = (buffer(probe, ROOM, 8).as_mut_ptr(), NO_PARTS);
                let status = sceHttpUriParse(&mut parts, uri.as_ptr(), pool, &mut 0, ROOM);
                refused(probe, format_args!("{uri:?}"), status)
            })
        }),
        Check::new("parse-needs-its-room", &sceHttpUriParse, Assumed, |probe| {
            needs_its_room(probe, |pool, needed, room| {
                let mut parts = NO_PARTS;
                let place = if pool.is_null() { ptr::null_mut() } else { &raw mut parts };
                sceHttpUriParse(place, WHOLE.0.as_ptr(), pool, needed, room)
            })
        }),
        Check::family(
            "builds",
            &sceHttpUriBuild,
            Spec,
            &Rows::new(URIS, |probe, uri| {
                let text = string_in(probe, sized(probe, build(uri, ALL_PARTS))?)?;
                probe.holds("the URI", text, uri.0.to_bytes())
            }),
        ),
        Check::new("build-leaves-out-parts", &sceHttpUriBuild, Assumed, |probe| {
            // The bits are scheme, host, port, path, user, password, query and fragment.
            let text = string_in(probe, sized(probe, build(&WHOLE, 0b0100_1011))?)?;
            probe.holds("the URI", text, b"http://example.com/a/b.c?d=e&f")
        }),
        Check::new("build-needs-its-room", &sceHttpUriBuild, Assumed, |probe| {
            needs_its_room(probe, build(&WHOLE, ALL_PARTS))
        }),
        Check::family(
            "resolves",
            &sceHttpUriMerge,
            Spec,
            &Rows::new(REFERENCES, |probe, (reference, wanted)| {
                let base = c"http://example.com/b/c/d;p?q".as_ptr();
                let call = |to, needed: &mut _, room| {
                    sceHttpUriMerge(to, base, reference.as_ptr(), needed, room, 0)
                };
                let merged = string_in(probe, sized(probe, call)?)?;
                let path = merged.strip_prefix(b"http://example.com");
                probe.expect(path.is_some(), "the URI", "the base's host", Bytes(merged))?;
                // A URI with its dot segments left in names the same resource.
                let path = remove_dot_segments(path.unwrap_or_default());
                probe.holds("the path", &path, wanted.as_bytes())
            }),
        ),
        Check::new("sweep-removes-dot-segments", &sceHttpUriSweepPath, Spec, |probe| {
            PATHS.iter().try_for_each(|path| {
                let (mut swept, size) = ([UNWRITTEN; 64], path.count_bytes() + 1);
                must!(probe, sceHttpUriSweepPath(swept.as_mut_ptr(), path.as_ptr(), size));
                let wanted = remove_dot_segments(path.to_bytes());
                probe.holds(format_args!("{path:?}"), string_in(probe, &swept)?, &wanted)?;
                untouched(probe, "past the path's size", &swept[size..])
            })
        }),
        Check::family(
            "reads-a-status-line",
            &sceHttpParseStatusLine,
            Spec,
            &Rows::new(
                &[
                    ("ok", ("HTTP/1.1 200 OK\r\n", [1, 1, 200], "OK")),
                    (
                        "two-words",
                        ("HTTP/1.0 404 Not Found\r\nAge: 7\r\n", [1, 0, 404], "Not Found"),
                    ),
                    ("no-reason", ("HTTP/1.1 204 \r\n", [1, 1, 204], "")),
                ],
                |probe, &(line, numbers, reason)| match status_line(probe, line.as_bytes())? {
                    Ok(seen) => {
                        probe.equal("the version and the code", seen.0, numbers)?;
                        probe.holds("the reason", seen.1, reason.as_bytes())
                    }
                    Err(status) => probe.status("the call", status, 0),
                },
            ),
        ),
        Check::new("refuses-a-bad-status-line", &sceHttpParseStatusLine, Spec, |probe| {
            let lines = ["HTTX/1.1 200 OK\r\n", "HTTP/1 200 OK\r\n", "HTTP/1.1 20 OK\r\n"];
            lines.into_iter().try_for_each(|line| {
                let status = status_line(probe, line.as_bytes())?.err().unwrap_or(0);
                refused(probe, format_args!("{line:?}"), status)
            })
        }),
        Check::family(
            "finds-a-header",
            &sceHttpParseResponseHeader,
            Spec,
            &Rows::new(
                &[
                    ("by-its-whole-name", (c"Content-Type", "text/plain")),
                    ("in-any-case", (c"cONTENT-lENGTH", "42")),
                    ("with-no-space", (c"Age", "7")),
                ],
                |probe, &(name, wanted)| {
                    let (result, value, length) = header(name);
                    probe.expect(result >= 0, "the call", "success", Code(result))?;
                    probe.holds(
                        "the value",
                        part_of(probe, HEADERS, value, length)?,
                        wanted.as_bytes(),
                    )
                },
            ),
        ),
        Check::new("absent-header-is-not-found", &sceHttpParseResponseHeader, Assumed, |probe| {
            probe.status("a name that only ends another", header(c"Length").0, NOT_FOUND)
        }),
    ]
};
