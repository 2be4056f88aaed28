//! The program's own memory functions, against loops over single bytes.

#![allow(unsafe_code)]

use std::ffi::c_int;

faultpad_hal::memory_functions!();

unsafe extern "C" {
    fn memmove(to: *mut u8, from: *const u8, size: usize) -> *mut u8;
    fn memset(to: *mut u8, byte: c_int, size: usize) -> *mut u8;
    fn memcmp(left: *const u8, right: *const u8, size: usize) -> c_int;
    fn strlen(text: *const u8) -> usize;
}

fn sizes() -> impl Iterator<Item = usize> {
    (0..=70).chain([1039, 1040, 1041, 1500])
}

fn pattern(index: usize) -> u8 {
    (index % 251) as u8 + 1
}

fn patterned(length: usize) -> Vec<u8> {
    (0..length).map(pattern).collect()
}

fn holds(bytes: &[u8], wanted: impl Fn(usize) -> u8) -> bool {
    bytes.iter().enumerate().all(|(index, &byte)| byte == wanted(index))
}

#[test]
fn a_move_is_right_at_every_overlap() {
    for size in sizes() {
        let distances = (0..=size + 1).filter(|&distance| distance < 40 || distance + 40 > size);
        for (from, to) in distances.flat_map(|distance| [(1, 1 + distance), (1 + distance, 1)]) {
            let mut bytes = patterned(2 * size + 3);
            let start = bytes.as_mut_ptr();
            // SAFETY: both ranges lie in the vector.
            unsafe { assert_eq!(memmove(start.add(to), start.add(from), size), start.add(to)) };
            let source = |at| if (to..to + size).contains(&at) { at - to + from } else { at };
            assert!(holds(&bytes, |at| pattern(source(at))), "{size} bytes from {from} to {to}");
        }
    }
}

#[test]
fn a_fill_and_a_length_are_exact() {
    for size in sizes() {
        let mut bytes = patterned(size + 2);
        let start = bytes[1..].as_mut_ptr();
        // SAFETY: the range and the NUL after it lie in the vector.
        unsafe {
            assert_eq!(memset(start, 0x1FE, size), start);
            assert_eq!(start.add(size).replace(0), pattern(size + 1));
            assert_eq!(strlen(start), size);
        }
        assert!(holds(&bytes[..=size], |at| if at == 0 { pattern(0) } else { 0xFE }), "{size}");
    }
}

#[test]
fn a_comparison_is_decided_by_the_first_difference_within_the_size() {
    for (size, at) in (0..40).flat_map(|size| (0..=size).map(move |at| (size, at))) {
        let (left, mut right) = (patterned(size + 2), patterned(size + 2));
        (right[at], right[at + 1]) = (0xFF, 0);
        // SAFETY: both vectors are longer than the size.
        let order = |a: &[u8], b: &[u8]| unsafe { memcmp(a.as_ptr(), b.as_ptr(), size) }.signum();
        let wanted = i32::from(at < size);
        assert_eq!([order(&left, &right), order(&right, &left)], [-wanted, wanted], "{size} {at}");
    }
}
