//! The oracles, held against implementations that we did not write.

extern crate std;

use std::io::Cursor;
use std::vec::Vec;

use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::decompress_to_vec_zlib;

use super::calendar::{DAY, Date, SECOND, date, month_ends};
use super::png::{Color, Damage, Picture, decode};
use super::zlib::{Blocks, DISTANCES, deflate, inflate};
use super::{noise, uri};

/// Noise, then a copy from each distance that the compressor knows.
fn repetitive() -> Vec<u8> {
    let mut data: Vec<u8> = (0..33_000).map(|index| noise(index) as u8).collect();
    for (distance, length) in DISTANCES.into_iter().zip([600, 3, 10, 11, 130, 257, 258, 259]) {
        data.extend((0..8).map(|index| noise(distance + index) as u8));
        (0..length).for_each(|_| data.push(data[data.len() - distance]));
    }
    data
}

#[test]
fn another_decompressor_reads_each_kind_of_block() {
    for blocks in [Blocks::Stored, Blocks::Fixed, Blocks::Dynamic, Blocks::Mixed] {
        for data in [&[][..], b"a", &repetitive()] {
            let (mut stream, mut ours) = (Vec::new(), std::vec![0; data.len()]);
            deflate(data, blocks, |byte| stream.push(byte));
            assert_eq!(decompress_to_vec_zlib(&stream).unwrap(), data);
            assert_eq!((inflate(&stream, &mut ours), &ours[..]), (Ok(data.len()), data));
        }
    }
}

#[test]
fn another_compressors_streams_are_read_and_no_damaged_one_is() {
    let data: Vec<u8> = (0..600).map(|index| (noise(index % 250) % 11) as u8).collect();
    for level in [0, 1, 9] {
        let (stream, mut out) = (compress_to_vec_zlib(&data, level), [0; 600]);
        assert_eq!((inflate(&stream, &mut out), &out[..]), (Ok(600), &data[..]));
        for at in 0..stream.len() {
            assert!(inflate(&stream[..at], &mut out).is_err());
            let mut damaged = stream.clone();
            damaged[at] ^= 1 << (at % 8);
            assert!(inflate(&damaged, &mut out).is_err() || out[..] == data);
        }
    }
}

fn rgba_by_another_decoder(file: &[u8]) -> Result<Vec<u8>, png::DecodingError> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_transformations(png::Transformations::ALPHA | png::Transformations::STRIP_16);
    let (mut reader, mut pixels) = (decoder.read_info()?, std::vec![0; 8192]);
    let frame = reader.next_frame(&mut pixels)?;
    reader.finish()?;
    pixels.truncate(frame.buffer_size());
    if frame.color_type == png::ColorType::GrayscaleAlpha {
        pixels = pixels.chunks(2).flat_map(|it| [it[0], it[0], it[0], it[1]]).collect();
    }
    Ok(pixels)
}

#[test]
fn another_decoder_finds_the_pixels_of_each_picture() {
    for (name, picture) in super::super::png_decoder::PICTURES {
        let places = (0..picture.height).flat_map(|y| (0..picture.width).map(move |x| (x, y)));
        let wanted: Vec<u8> = places.flat_map(|(x, y)| picture.pixel(x, y, 255)).collect();
        assert_eq!(rgba_by_another_decoder(&picture.file()).unwrap(), wanted, "{name}");
    }
    for damage in [Damage::ReservedBlockType, Damage::MissingRows] {
        let file = Picture { damage: Some(damage), ..Picture::new(Color::Rgba, 8) }.file();
        assert!(rgba_by_another_decoder(&file).is_err() && decode(&file).is_err());
    }
}

#[test]
fn another_encoders_files_are_read_and_no_damaged_one_is() {
    use png::Filter::{Avg, NoFilter, Paeth, Sub, Up};
    let samples: Vec<u8> = (0..7 * 5 * 3).map(|index| noise(index) as u8).collect();
    for (number, filter) in [NoFilter, Sub, Up, Avg, Paeth].into_iter().enumerate() {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, 7, 5);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_filter(filter);
        encoder.write_header().unwrap().write_image_data(&samples).unwrap();
        let decoded = decode(&file).unwrap();
        assert_eq!((decoded.width, decoded.height, decoded.filters), (7, 5, 1 << number));
        assert_eq!(decoded.samples[..], samples);
        for at in 0..file.len() {
            let mut damaged = file.clone();
            damaged[at] ^= 0x10;
            assert!(decode(&damaged).is_err() && decode(&file[..at]).is_err());
        }
    }
}

#[test]
fn the_calendar_agrees_with_known_days() {
    // From Python's `datetime`: the seconds since 0001-01-01, and the weekday with Sunday as 0.
    let known = [
        ([1, 1, 1], 0, 1),
        ([1970, 1, 1], 62_135_596_800, 4),
        ([2000, 2, 29], 63_087_379_200, 2),
        ([9999, 12, 31], 315_537_811_200, 5),
    ];
    for (day, seconds, weekday) in known {
        let day = date(day, [0; 3]);
        assert_eq!((day.tick(), day.weekday()), (seconds * SECOND, weekday));
    }
    for last in month_ends(1..=400).filter(|it| it.day > 1) {
        let next = last.plus_months(1);
        assert_eq!(last.tick() + DAY, Date { day: 1, ..next }.tick());
    }
    assert_eq!(date([2024, 3, 31], [0; 3]).plus_months(-1), date([2024, 2, 29], [0; 3]));
}

#[test]
fn uris_follow_the_examples_of_rfc_3986() {
    let examples =
        [("/a/b/c/./../../g", "/a/g"), ("/b/c/..", "/b/"), ("/../g", "/g"), ("/b/g..", "/b/g..")];
    for (path, wanted) in examples {
        assert_eq!(uri::remove_dot_segments(path.as_bytes()), wanted.as_bytes());
    }
    assert_eq!(uri::unescape(b"%7ea%2F").unwrap(), b"~a/");
    assert_eq!(uri::unescape(b"%7"), None);
}
