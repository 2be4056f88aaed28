//! The fake-signed SELF container: the layout of a signed one, with nothing encrypted and zeros
//! for the digests and the signature. It follows OpenOrbis's create-fself (`pkg/fself`).

use crate::bytes::Put;
use crate::format::CONTAINER_MAGIC;
use crate::vendor_elf::VendorElf;

/// Version, mode, byte order, attributes and key type.
const IDENTITY: [u8; 8] = [0, 1, 1, 0x12, 1, 1, 0, 0];
const FLAGS: u16 = 0x22;

const HEADER_SIZE: usize = 0x20;
const ENTRY_SIZE: usize = 0x20;
const EXTENDED_INFO_SIZE: usize = 0x40;
const CONTROL_BLOCK_SIZE: usize = 0x30;
const METADATA_SIZE: usize = 0x50;
const FOOTER_SIZE: usize = 0x50;
const SIGNATURE_SIZE: usize = 0x100;
const BLOCK_SIZE: usize = 0x4000;
const DIGEST_SIZE: usize = 32;

/// Signed, and holds digests. The index of the entry that they cover goes at bit 20.
const DIGEST_ENTRY: usize = 0x1_0004;
/// Signed, and in blocks of 16 KiB. The index of the program header goes at bit 20.
const DATA_ENTRY: usize = 0x2804;

const PROGRAM_ID: u64 = 0x3800_0000_0000_0011;
const PROGRAM_TYPE_FAKE: u64 = 1;
const CONTROL_BLOCK_NPDRM: u16 = 3;

pub fn wrap(elf: &VendorElf) -> Vec<u8> {
    let segments = elf.segments();
    let digests_size = |segment: &[u8]| segment.len().div_ceil(BLOCK_SIZE) * DIGEST_SIZE;
    let entry_count = 2 * segments.len();
    let header_size = HEADER_SIZE
        + entry_count * ENTRY_SIZE
        + elf.headers.len().next_multiple_of(16)
        + EXTENDED_INFO_SIZE
        + CONTROL_BLOCK_SIZE;
    let metadata_size = entry_count * METADATA_SIZE + FOOTER_SIZE + SIGNATURE_SIZE;

    let mut entries = Vec::new();
    let mut offset = header_size + metadata_size;
    for (number, (program_header, segment)) in segments.into_iter().enumerate() {
        let digests = (DIGEST_ENTRY | (2 * number + 1) << 20, digests_size(segment));
        let data = (DATA_ENTRY | program_header << 20, segment.len());
        for (flags, size) in [digests, data] {
            for field in [flags, offset, size, size] {
                entries.u64(field as u64);
            }
            offset += size.next_multiple_of(16);
        }
    }

    let mut file = Vec::with_capacity(offset);
    file.bytes(&CONTAINER_MAGIC).bytes(&IDENTITY);
    file.u16(header_size as u16).u16(metadata_size as u16);
    file.u64(offset as u64).u16(entry_count as u16).u16(FLAGS);
    file.align(16).bytes(&entries).bytes(&elf.headers).align(16);
    // The application's and the firmware's versions are zero.
    file.u64(PROGRAM_ID).u64(PROGRAM_TYPE_FAKE).u64(0).u64(0);
    file.bytes(&elf.digest());
    file.u16(CONTROL_BLOCK_NPDRM).zeros(CONTROL_BLOCK_SIZE - 2);
    file.zeros(entry_count * METADATA_SIZE);
    file.zeros(0x30).u32(0x1_0000).zeros(FOOTER_SIZE - 0x34);
    file.zeros(SIGNATURE_SIZE);
    for (_, segment) in segments {
        file.zeros(digests_size(segment)).bytes(segment).align(16);
    }
    file
}
