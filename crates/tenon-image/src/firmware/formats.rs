//! The files that flashing tools and boot loaders read.

use std::fmt::Write;

use sha2::{Digest, Sha256};
use tenon_base::Board;

use crate::{Error, Object, RelocationKind, SectionKind};

pub(super) const BOOT_BLOCK: &str = ".boot2";

/// The RP2040's ROM copies 256 bytes to RAM, and runs them if the last four are the CRC of the rest.
pub(super) fn seal_boot_block(object: &mut Object) -> Result<(), Error> {
    const CODE_BYTES: usize = 252;
    let id = object.section(SectionKind::Code, Some(BOOT_BLOCK));
    let block = &mut object.sections[id];
    let refers =
        block.relocations.first().map(|to| (to.kind == RelocationKind::Pointer, &object.symbols[to.symbol].name));
    if let Some((is_data, name)) = refers {
        let verb = if is_data { "refers to" } else { "calls" };
        return Err(Error::Unsupported(format!(
            "the boot block {verb} `{name}`, but it runs before flash can be read"
        )));
    }
    if !(1..=CODE_BYTES).contains(&block.bytes.len()) {
        let size = block.bytes.len();
        return Err(Error::Unsupported(format!(
            "the section `{BOOT_BLOCK}` has {size} bytes, and needs 1 to {CODE_BYTES}"
        )));
    }
    block.bytes.resize(CODE_BYTES, 0);
    let crc = crc::Crc::<u32>::new(&crc::CRC_32_MPEG_2).checksum(&block.bytes);
    block.bytes.extend(crc.to_le_bytes());
    block.size = block.bytes.len() as u64;
    Ok(())
}

/// `start` is a multiple of 16, so no record crosses a boundary of 64 KiB.
pub(super) fn intel_hex(flash: &[u8], start: u64) -> Vec<u8> {
    const DATA: u8 = 0;
    const END: u8 = 1;
    const UPPER_ADDRESS: u8 = 4;
    let mut text = String::new();
    let mut record = |kind, address: u16, data: &[u8]| {
        let fields = [&[data.len() as u8][..], &address.to_be_bytes(), &[kind], data].concat();
        let sum = fields.iter().fold(0u8, |sum, &byte| sum.wrapping_sub(byte));
        text.push(':');
        fields.iter().chain([&sum]).for_each(|byte| _ = write!(text, "{byte:02X}"));
        text.push('\n');
    };
    for (address, data) in (start..).step_by(16).zip(flash.chunks(16)) {
        if address == start || address as u16 == 0 {
            record(UPPER_ADDRESS, 0, &((address >> 16) as u16).to_be_bytes());
        }
        record(DATA, address as u16, data);
    }
    record(END, 0, &[]);
    text.into_bytes()
}

pub(super) fn uf2(flash: &[u8], board: &Board) -> Vec<u8> {
    const PAGE: usize = 256;
    const HAS_FAMILY: u32 = 0x2000;
    let (flags, family) = board.uf2_family.map_or((0, 0), |family| (HAS_FAMILY, family));
    let (count, mut file) = (flash.len().div_ceil(PAGE) as u32, Vec::new());
    for (number, page) in (0..).zip(flash.chunks(PAGE)) {
        let address = board.flash.start as u32 + number * PAGE as u32;
        let header = [0x0a32_4655, 0x9e5d_5157, flags, address, PAGE as u32, number, count, family];
        let end = file.len() + 508;
        file.extend(header.iter().flat_map(|word| word.to_le_bytes()).chain(page.iter().copied()));
        file.resize(end, 0);
        file.extend(0x0ab1_6f30_u32.to_le_bytes());
    }
    file
}

/// An image that the ROM of an ESP32 loads from the start of its flash chip. The first `code_bytes` are code.
pub(super) fn esp_image(flash: &[u8], code_bytes: u64, entry: u64, board: &Board) -> Result<Vec<u8>, Error> {
    const DUAL_IO: u8 = 2;
    const FOUR_MB_AT_40_MHZ: u8 = 0x20;
    const NO_PIN: u8 = 0xee;
    let refusal = || Error::Unsupported(format!("{} is not an ESP32 board: its file has no `esp_chip`", board.name));
    let (chip, (code, data)) = (board.esp_chip.ok_or_else(refusal)?, flash.split_at(code_bytes as usize));
    let segments = [(board.flash.start, code), (board.flash_as_data.unwrap_or(board.flash.start) + code_bytes, data)];
    let mut file = vec![0xe9, segments.len() as u8, DUAL_IO, FOUR_MB_AT_40_MHZ];
    file.extend((entry as u32).to_le_bytes().into_iter().chain([NO_PIN, 0, 0, 0]).chain(chip.to_le_bytes()));
    // Any revision of the chip will do, and a digest follows.
    file.extend([0, 0, 0, 0xff, 0xff, 0, 0, 0, 0, 1]);
    for (address, bytes) in segments {
        file.extend([address as u32, bytes.len() as u32].iter().flat_map(|word| word.to_le_bytes()));
        file.extend(bytes);
    }
    file.resize((file.len() + 1).next_multiple_of(16) - 1, 0);
    file.push(flash.iter().fold(0xef, |sum, byte| sum ^ byte));
    let digest = Sha256::digest(&file);
    file.extend(digest);
    Ok(file)
}
