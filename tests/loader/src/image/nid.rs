//! The names under which a console knows functions, libraries and modules.

use sha1::{Digest, Sha1};

const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+-";
const SUFFIX: u128 = 0x518D_64A6_35DE_D8C1_E6B0_39B1_C3E5_5230;

/// A function's NID: 64 bits of a salted SHA-1, padded to eleven base-64 digits.
pub fn of(name: &str) -> String {
    let digest = Sha1::new().chain_update(name).chain_update(SUFFIX.to_be_bytes()).finalize();
    let bits = u128::from(u64::from_le_bytes(std::array::from_fn(|at| digest[at]))) << 2;
    let digit = |place: u32| char::from(ALPHABET[(bits >> (6 * place)) as usize % 64]);
    (0..11).rev().map(digit).collect()
}

/// The library or module id that a symbol's name spells in the same digits.
pub fn id(digits: &str) -> Option<u64> {
    let append = |id: u64, digit| {
        let value = ALPHABET.iter().position(|&known| known == digit)?;
        Some(id.checked_mul(64)? + value as u64)
    };
    digits.bytes().try_fold(0, append)
}
