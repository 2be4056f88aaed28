//! libScePngEnc, whose files the suite decodes. The calls' layouts are from shadPS4 and psOff.

use super::oracle::noise;
use super::oracle::png::{Color, Decoded, decode};
use super::png_codec::{Codec, color_space};
use super::*;

pub static SECTION: Section =
    section("077-pngenc", "PNG encoding", "libScePngEnc", |probe| LIBRARY.load(probe), CHECKS);

functions! {
    late "libScePngEnc" {
        fn scePngEncQueryMemorySize(setup: &Setup) -> c_int;
        fn scePngEncCreate(setup: &Setup, memory: *mut u8, size: u32, handle: &mut usize) -> c_int;
        fn scePngEncDelete(handle: usize) -> c_int;
        fn scePngEncEncode(handle: usize, job: Option<&Job>, written: &mut [u32; 2]) -> c_int;
    }
}

// SAFETY: the first call only reads, and the second is refused for its handle.
static LIBRARY: Library = Library::new("libScePngEnc", Module::Optional(0x8D), || unsafe {
    answers(&scePngEncQueryMemorySize, |call| call(&SETUP))
        || answers(&scePngEncEncode, |call| call(0, None, &mut [0; 2]))
});

static ENCODER: Codec<Setup> = Codec {
    memory_size: &scePngEncQueryMemorySize,
    create: &scePngEncCreate,
    delete: &scePngEncDelete,
};

const OVERFLOW: c_int = error(0x8069_0110);

#[repr(C)]
struct Setup {
    size: u32,
    attribute: u32,
    widest: u32,
    most_filters: u32,
}

const SETUP: Setup =
    Setup { size: size_of::<Setup>() as u32, attribute: 0, widest: 1024, most_filters: 4 };

#[repr(C)]
struct Job {
    pixels: *const u8,
    file: *mut u8,
    pixels_length: u32,
    room: u32,
    width: u32,
    height: u32,
    pitch: u32,
    is_bgra: u16,
    color_space: u16,
    depth: u16,
    palette_size: u16,
    filters: u16,
    level: u16,
}

#[derive(Clone, Copy)]
struct Options {
    width: usize,
    height: usize,
    padding: usize,
    is_bgra: bool,
    color: Color,
    /// The bits 1, 2, 4 and 8 allow the filters Sub, Up, Average and Paeth.
    filters: u16,
    level: u16,
    room: usize,
}

const RGBA: Options = Options {
    width: 32,
    height: 21,
    padding: 0,
    is_bgra: false,
    color: Color::Rgba,
    filters: 15,
    level: 6,
    room: 8192,
};
const RGB: Options = Options { color: Color::Rgb, ..RGBA };

const ROUND_TRIPS: &[(&str, Options)] = &[
    ("rgba", RGBA),
    ("rgb", RGB),
    ("rgba-from-bgra", Options { is_bgra: true, ..RGBA }),
    ("rgb-from-bgra", Options { is_bgra: true, ..RGB }),
    ("rgba-from-padded-rows", Options { padding: 64, ..RGBA }),
    ("rgb-from-padded-rows", Options { padding: 64, ..RGB }),
    ("one-pixel", Options { width: 1, height: 1, ..RGBA }),
    ("odd-width", Options { width: 19, ..RGB }),
    ("level-0", Options { level: 0, ..RGBA }),
    ("level-1", Options { level: 1, ..RGBA }),
    ("level-9", Options { level: 9, ..RGBA }),
];

/// A slope with a little noise, so that filters and compression both have something to gain.
fn sample(x: usize, y: usize, channel: usize) -> u8 {
    (x * (channel + 2) + y * 5 + channel * 60 + (noise(y * 64 + x) as usize >> channel & 1)) as u8
}

struct Encoded {
    result: c_int,
    /// The file's length, and the number of rows.
    written: [u32; 2],
    /// Longer than the room that the call was given.
    file: &'static [u8],
}

impl Options {
    fn encode_with(self, probe: &Probe, encoder: usize) -> Encoded {
        let pitch = self.width * 4 + self.padding;
        let (pixels, file) = (buffer(probe, pitch * self.height, 256), buffer(probe, 0x4000, 256));
        for (y, row) in pixels.chunks_mut(pitch).enumerate() {
            for (x, pixel) in row.as_chunks_mut().0.iter_mut().take(self.width).enumerate() {
                let order = if self.is_bgra { [2, 1, 0, 3] } else { [0, 1, 2, 3] };
                *pixel = order.map(|channel| sample(x, y, channel));
            }
        }
        let job = Job {
            pixels: pixels.as_ptr(),
            file: file.as_mut_ptr(),
            pixels_length: pixels.len() as u32,
            room: self.room as u32,
            width: self.width as u32,
            height: self.height as u32,
            pitch: pitch as u32,
            is_bgra: self.is_bgra.into(),
            color_space: color_space(self.color),
            depth: 8,
            palette_size: 0,
            filters: self.filters,
            level: self.level,
        };
        let mut written = [0; 2];
        // SAFETY: both buffers are lasting, and at least as long as the job says.
        let result = unsafe { scePngEncEncode(encoder, Some(&job), &mut written) };
        Encoded { result, written, file }
    }

    fn encode(self, probe: &Probe) -> Outcome<Encoded> {
        Ok(self.encode_with(probe, ENCODER.open(probe, &SETUP)?))
    }

    /// The file must be a valid PNG of the pixels that were given.
    fn read_back(self, probe: &Probe, encoded: &Encoded) -> Outcome<Decoded> {
        probe.expect(encoded.result >= 0, "scePngEncEncode", "success", Code(encoded.result))?;
        let length = encoded.written[0] as usize;
        probe.within("the file's length", length, 1..=self.room)?;
        let decoded = decode(&encoded.file[..length])
            .or_else(|fault| probe.fail(format_args!("the file: wanted a PNG, saw {fault}")))?;
        probe.equal("the size", [decoded.width, decoded.height], [self.width, self.height])?;
        let channels = self.color.channels();
        probe.equal("the channels", decoded.color.channels(), channels)?;
        for (index, seen) in decoded.samples.chunks(channels).enumerate() {
            let (x, y) = (index % self.width, index / self.width);
            let wanted = [0, 1, 2, 3].map(|channel| sample(x, y, channel));
            probe.equal(format_args!("pixel ({x}, {y})"), seen, &wanted[..channels])?;
        }
        Ok(decoded)
    }

    fn round_trip(self, probe: &Probe) -> Outcome<Decoded> {
        self.read_back(probe, &self.encode(probe)?)
    }
}

fn overflows(probe: &Probe, room: usize) -> Outcome {
    let encoded = Options { room, ..RGBA }.encode(probe)?;
    untouched(probe, "past the room", &encoded.file[room..])?;
    probe.status("the result, if it is an error", encoded.result.min(0), OVERFLOW)
}

// SAFETY: the bodies own nothing, and the encoder is given only lasting memory.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("memory-size-needs-a-width", &scePngEncQueryMemorySize, Assumed, |probe| {
            refused(probe, "a width of 0", scePngEncQueryMemorySize(&Setup { widest: 0, ..SETUP }))
        }),
        Check::new("encoder-fits-its-memory", &scePngEncCreate, Implementations, |probe| {
            ENCODER.open(probe, &SETUP).map(drop)
        }),
        Check::family(
            "round-trip",
            &scePngEncEncode,
            Spec,
            &Rows::new(ROUND_TRIPS, |probe, options| options.round_trip(probe).map(drop)),
        ),
        Check::family(
            "uses-the-filter",
            &scePngEncEncode,
            Assumed,
            &Rows::new(
                &[("none", 0_u8), ("sub", 1), ("up", 2), ("average", 3), ("paeth", 4)],
                |probe, &filter| {
                    let used =
                        Options { filters: 1 << filter >> 1, ..RGBA }.round_trip(probe)?.filters;
                    // An encoder may leave any row unfiltered.
                    probe.equal("the filters in use, as bits", used | 1, 1 << filter | 1)
                },
            ),
        ),
        Check::new("result-is-the-files-length", &scePngEncEncode, Assumed, |probe| {
            let encoded = RGBA.encode(probe)?;
            RGBA.read_back(probe, &encoded)?;
            probe.equal("the rows done", encoded.written[1] as usize, RGBA.height)?;
            probe.equal("it is the length", encoded.result as u32 == encoded.written[0], true)
        }),
        Check::new("higher-level-makes-a-smaller-file", &scePngEncEncode, Assumed, |probe| {
            let length = |level| Ok(Options { level, ..RGBA }.encode(probe)?.written[0]);
            probe.equal("level 9 is smaller than level 0", length(9)? < length(0)?, true)
        }),
        Check::new("encoder-serves-a-second-picture", &scePngEncEncode, Assumed, |probe| {
            let encoder = ENCODER.open(probe, &SETUP)?;
            [RGBA, Options { height: 7, ..RGBA }].into_iter().try_for_each(|options| {
                options.read_back(probe, &options.encode_with(probe, encoder)).map(drop)
            })
        }),
        Check::family(
            "overflow-is-reported",
            &scePngEncEncode,
            Assumed,
            &Rows::new(&[("in-the-header", 20), ("in-the-data", 100)], |probe, &room| {
                overflows(probe, room)
            }),
        ),
        Check::new("one-byte-too-few-is-an-overflow", &scePngEncEncode, Assumed, |probe| {
            let encoded = RGBA.encode(probe)?;
            RGBA.read_back(probe, &encoded)?;
            overflows(probe, encoded.written[0] as usize - 1)
        }),
    ]
};
