//! libScePngDec, on files that the suite writes. The calls' layouts are from shadPS4 and psOff.

use super::oracle::png::{Color::*, Damage, Picture};
use super::oracle::zlib::Blocks;
use super::png_codec::{Codec, color_space};
use super::*;

pub static SECTION: Section =
    section("076-pngdec", "PNG decoding", "libScePngDec", |probe| LIBRARY.load(probe), CHECKS);

functions! {
    late "libScePngDec" {
        fn scePngDecQueryMemorySize(setup: &Setup) -> c_int;
        fn scePngDecCreate(setup: &Setup, memory: *mut u8, size: u32, handle: &mut usize) -> c_int;
        fn scePngDecDelete(handle: usize) -> c_int;
        fn scePngDecParseHeader(file: &File, info: &mut Info) -> c_int;
        fn scePngDecDecode(handle: usize, job: Option<&Job>, info: &mut Info) -> c_int;
    }
}

// SAFETY: the first call only reads, and the second is refused for its handle.
static LIBRARY: Library = Library::new("libScePngDec", Module::Optional(0x8C), || unsafe {
    answers(&scePngDecQueryMemorySize, |call| call(&SETUP))
        || answers(&scePngDecDecode, |call| call(0, None, &mut Info::default()))
});

#[repr(C)]
struct Setup {
    size: u32,
    allows_16_bits: u32,
    widest: u32,
}

const SETUP: Setup = Setup { size: size_of::<Setup>() as u32, allows_16_bits: 1, widest: 1024 };

#[repr(C)]
struct File {
    bytes: *const u8,
    length: u32,
    reserved: u32,
}

#[derive(Debug, Default, PartialEq)]
#[repr(C)]
struct Info {
    width: u32,
    height: u32,
    color_space: u16,
    depth: u16,
    flags: u32,
}

impl faultpad_core::Observed for Info {}

impl Info {
    fn of(picture: &Picture) -> Self {
        Self {
            width: picture.width as u32,
            height: picture.height as u32,
            color_space: color_space(picture.color),
            depth: picture.depth as u16,
            flags: u32::from(picture.interlaced) | u32::from(picture.transparent) << 1,
        }
    }
}

#[repr(C)]
struct Job {
    file: *const u8,
    pixels: *mut u8,
    file_length: u32,
    room: u32,
    is_bgra: u16,
    /// The alpha of a pixel that has none in the file.
    opaque: u16,
    pitch: u32,
}

static DECODER: Codec<Setup> = Codec {
    memory_size: &scePngDecQueryMemorySize,
    create: &scePngDecCreate,
    delete: &scePngDecDelete,
};

const RGB: Picture = Picture::new(Rgb, 8);
const RGBA: Picture = Picture::new(Rgba, 8);

pub const PICTURES: &[(&str, Picture)] = &[
    ("gray-1", Picture::new(Gray, 1)),
    ("gray-2", Picture::new(Gray, 2)),
    ("gray-4", Picture::new(Gray, 4)),
    ("gray-8", Picture::new(Gray, 8)),
    ("gray-16", Picture::new(Gray, 16)),
    ("gray-alpha-8", Picture::new(GrayAlpha, 8)),
    ("gray-alpha-16", Picture::new(GrayAlpha, 16)),
    ("palette-1", Picture::new(Palette, 1)),
    ("palette-2", Picture::new(Palette, 2)),
    ("palette-4", Picture::new(Palette, 4)),
    ("palette-8", Picture::new(Palette, 8)),
    ("rgb-8", RGB),
    ("rgb-16", Picture::new(Rgb, 16)),
    ("rgba-8", RGBA),
    ("rgba-16", Picture::new(Rgba, 16)),
    ("transparent-gray", Picture { transparent: true, ..Picture::new(Gray, 4) }),
    ("transparent-rgb", Picture { transparent: true, ..RGB }),
    ("transparent-palette", Picture { transparent: true, ..Picture::new(Palette, 4) }),
    ("interlaced-rgba", Picture { interlaced: true, ..RGBA }),
    ("interlaced-palette", Picture { interlaced: true, ..Picture::new(Palette, 2) }),
    ("interlaced-with-empty-passes", Picture { interlaced: true, width: 2, height: 3, ..RGB }),
    ("one-pixel", Picture { width: 1, height: 1, ..RGBA }),
    ("wide", Picture { width: 300, height: 3, ..RGB }),
    ("up-filter-on-the-first-row", Picture { filter: Some(2), ..RGB }),
    ("average-filter-on-the-first-row", Picture { filter: Some(3), ..RGB }),
    ("paeth-filter-on-the-first-row", Picture { filter: Some(4), ..RGB }),
    ("stored-blocks", Picture { blocks: Blocks::Stored, ..RGBA }),
    ("data-in-many-chunks", Picture { chunk_size: 7, blocks: Blocks::Mixed, ..RGBA }),
    ("ancillary-chunks", Picture { annotated: true, ..RGBA }),
];

/// A picture's file, and a job that decodes it to tightly packed RGBA.
struct Decoding {
    picture: Picture,
    job: Job,
    /// Four times the room that packed rows need.
    pixels: &'static mut [u8],
}

impl Decoding {
    fn new(probe: &Probe, picture: Picture) -> Self {
        let (file, room) = (probe.lasting(picture.file()), picture.width * picture.height * 4);
        let job = Job {
            file: file.as_ptr(),
            pixels: ptr::null_mut(),
            file_length: file.len() as u32,
            room: room as u32,
            is_bgra: 0,
            opaque: 255,
            pitch: picture.width as u32 * 4,
        };
        Self { picture, job, pixels: buffer(probe, 4 * room, 256) }
    }

    fn run_with(&mut self, decoder: usize) -> (c_int, Info) {
        let mut info = Info::default();
        self.job.pixels = self.pixels.as_mut_ptr();
        // SAFETY: the file and the pixels are lasting, and at least as long as the job says.
        (unsafe { scePngDecDecode(decoder, Some(&self.job), &mut info) }, info)
    }

    fn run(&mut self, probe: &Probe) -> Outcome<(c_int, Info)> {
        Ok(self.run_with(DECODER.open(probe, &SETUP)?))
    }

    fn gives_its_pixels_with(&mut self, probe: &Probe, decoder: usize) -> Outcome {
        let (status, _) = self.run_with(decoder);
        probe.expect(status >= 0, "scePngDecDecode", "success", Code(status))?;
        let Picture { width, height, .. } = self.picture;
        let pitch = if self.job.pitch == 0 { width * 4 } else { self.job.pitch as usize };
        for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
            let mut wanted = self.picture.pixel(x, y, self.job.opaque as u8);
            wanted.swap(0, 2 * usize::from(self.job.is_bgra));
            let seen = &self.pixels[y * pitch + x * 4..][..4];
            probe.equal(format_args!("pixel ({x}, {y})"), seen, &wanted)?;
        }
        untouched(probe, "past the last row", &self.pixels[height * pitch..])
    }

    fn gives_its_pixels(&mut self, probe: &Probe) -> Outcome {
        self.gives_its_pixels_with(probe, DECODER.open(probe, &SETUP)?)
    }
}

fn parse(file: &[u8]) -> (c_int, Info) {
    let file = File { bytes: file.as_ptr(), length: file.len() as u32, reserved: 0 };
    let mut info = Info::default();
    // SAFETY: the length is the file's.
    (unsafe { scePngDecParseHeader(&file, &mut info) }, info)
}

// SAFETY: the bodies own nothing, and the decoder is given only lasting memory.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("header-describes-each-layout", &scePngDecParseHeader, Spec, |probe| {
            PICTURES.iter().try_for_each(|(name, picture)| {
                let (status, info) = parse(&picture.file());
                probe.status(name, status, 0)?;
                probe.equal(name, info, Info::of(picture))
            })
        }),
        Check::new("header-needs-the-signature", &scePngDecParseHeader, Spec, |probe| {
            let mut file = RGB.file();
            file[1] = b'Q';
            refused(probe, "a file that starts with QNG", parse(&file).0)
        }),
        Check::new("memory-size-needs-a-width", &scePngDecQueryMemorySize, Assumed, |probe| {
            refused(probe, "a width of 0", scePngDecQueryMemorySize(&Setup { widest: 0, ..SETUP }))
        }),
        Check::new("decoder-fits-its-memory", &scePngDecCreate, Implementations, |probe| {
            DECODER.open(probe, &SETUP).map(drop)
        }),
        Check::family(
            "decodes",
            &scePngDecDecode,
            Spec,
            &Rows::new(PICTURES, |probe, &it| Decoding::new(probe, it).gives_its_pixels(probe)),
        ),
        Check::new("bgra-swaps-red-and-blue", &scePngDecDecode, Implementations, |probe| {
            [RGB, RGBA, Picture::new(Palette, 8)].into_iter().try_for_each(|picture| {
                let mut decoding = Decoding::new(probe, picture);
                decoding.job.is_bgra = 1;
                decoding.gives_its_pixels(probe)
            })
        }),
        Check::new("given-alpha-fills-only-a-gap", &scePngDecDecode, Assumed, |probe| {
            [RGB, RGBA, Picture::new(Gray, 8)].into_iter().try_for_each(|picture| {
                let mut decoding = Decoding::new(probe, picture);
                decoding.job.opaque = 0x42;
                decoding.gives_its_pixels(probe)
            })
        }),
        Check::family(
            "rows-follow-the-pitch",
            &scePngDecDecode,
            Assumed,
            &Rows::new(&[("padded", 128), ("zero-is-packed", 0)], |probe, &pitch| {
                let mut decoding = Decoding::new(probe, Picture { interlaced: true, ..RGBA });
                (decoding.job.pitch, decoding.job.room) = (pitch, 128 * RGBA.height as u32);
                decoding.gives_its_pixels(probe)
            }),
        ),
        Check::new("decode-describes-the-picture", &scePngDecDecode, Assumed, |probe| {
            let picture = Picture { interlaced: true, transparent: true, ..RGB };
            let (result, info) = Decoding::new(probe, picture).run(probe)?;
            probe.equal("the description", info, Info::of(&picture))?;
            probe.equal("the result", result as usize, picture.width << 16 | picture.height)
        }),
        Check::new("decoder-serves-a-second-file", &scePngDecDecode, Assumed, |probe| {
            let decoder = DECODER.open(probe, &SETUP)?;
            Decoding::new(probe, RGBA).gives_its_pixels_with(probe, decoder)?;
            Decoding::new(probe, Picture { width: 5, ..RGB }).gives_its_pixels_with(probe, decoder)
        }),
        Check::new("decode-keeps-to-its-room", &scePngDecDecode, Assumed, |probe| {
            let mut decoding = Decoding::new(probe, RGBA);
            decoding.job.room /= 2;
            let (status, _) = decoding.run(probe)?;
            untouched(probe, "past the room", &decoding.pixels[decoding.job.room as usize..])?;
            refused(probe, "half the room", status)
        }),
        Check::new("decode-keeps-to-the-files-length", &scePngDecDecode, Assumed, |probe| {
            let mut decoding = Decoding::new(probe, RGBA);
            decoding.job.file_length /= 2;
            refused(probe, "half the file", decoding.run(probe)?.0)
        }),
        Check::family(
            "refuses",
            &scePngDecDecode,
            Assumed,
            &Rows::new(
                &[
                    ("a-bad-block", Damage::ReservedBlockType),
                    ("missing-rows", Damage::MissingRows),
                ],
                |probe, &damage| {
                    let picture = Picture { damage: Some(damage), ..RGBA };
                    refused(probe, "the file", Decoding::new(probe, picture).run(probe)?.0)
                },
            ),
        ),
    ]
};
