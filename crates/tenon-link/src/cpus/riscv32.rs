//! RV32.

use object::elf::*;
use object::read::elf::Crel;
use tenon_image::Object;

use super::{Cpu, Form, POINTER_32, RELATIVE_32, Rule, Slot, Via, distance, other_convention};
use crate::file::{Fault, File, Home, Section, Symbol, damaged};

pub(super) const CPU: Cpu = Cpu { prepare, rule, has_addend_in_slot: false, loader: None };

/// Our own type, for the load that goes with an `R_RISCV_GOT_HI20`.
const GOT_LOW: u32 = 0x100;

const UPPER: Form = form!(0xffff_f000, |_, target| Some(upper(target)));
const LOWER: Form = form!(0xfff0_0000, |_, target| Some(lower(target)));
const STORE: Form = form!(0xfe00_0f80, |_, target| Some(store(target)));
const NEAR_UPPER: Form = form!(0xffff_f000, |place, target| Some(upper(target.wrapping_sub(place))));
const NEAR_LOWER: Form = form!(0xfff0_0000, |place, target| Some(lower(target.wrapping_sub(place))));
const NEAR_STORE: Form = form!(0xfe00_0f80, |place, target| Some(store(target.wrapping_sub(place))));
const CALL: Form = form!(0xfff0_0000_ffff_f000, |place, target| {
    Some(upper(target.wrapping_sub(place)) | lower(target.wrapping_sub(place)) << 32)
});
const JUMP: Form = form!(0xffff_f000, |place, target| {
    scatter(place, target, &[21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 20, 12, 13, 14, 15, 16, 17, 18, 19, 31])
});
const BRANCH: Form =
    form!(0xfe00_0f80, |place, target| scatter(place, target, &[8, 9, 10, 11, 25, 26, 27, 28, 29, 30, 7, 31]));
const SHORT_JUMP: Form = form!(0x1ffc, |place, target| scatter(place, target, &[3, 4, 5, 11, 2, 7, 6, 9, 10, 8, 12]));
const SHORT_BRANCH: Form = form!(0x1c7c, |place, target| scatter(place, target, &[3, 4, 10, 11, 2, 5, 6, 12]));

fn upper(value: u64) -> u64 {
    value.wrapping_add(0x800) & 0xffff_f000
}

fn lower(value: u64) -> u64 {
    (value & 0xfff) << 20
}

fn store(value: u64) -> u64 {
    (value & 0xfe0) << 20 | (value & 0x1f) << 7
}

/// `positions` says where each bit of the distance goes, from bit 1 up.
fn scatter(place: u64, target: u64, positions: &[u32]) -> Option<u64> {
    let bits = distance(place, target, 1, positions.len() as u32)?;
    Some(positions.iter().enumerate().map(|(bit, position)| (bits >> bit & 1) << position).sum())
}

fn rule(r_type: u32, _: u8) -> Rule {
    let form = match r_type {
        R_RISCV_NONE | R_RISCV_RELAX | R_RISCV_ALIGN => return Rule::Ignored,
        R_RISCV_TLS_GOT_HI20 | R_RISCV_TLS_GD_HI20 | R_RISCV_TPREL_HI20..=R_RISCV_TPREL_ADD => {
            return Rule::ThreadLocal;
        }
        R_RISCV_GOT_HI20 => return Rule::Field(NEAR_UPPER, Via::Slot(Slot::Address)),
        GOT_LOW => return Rule::Field(NEAR_LOWER, Via::Slot(Slot::Address)),
        R_RISCV_32 => POINTER_32,
        R_RISCV_32_PCREL | R_RISCV_PLT32 => RELATIVE_32,
        R_RISCV_HI20 => UPPER,
        R_RISCV_LO12_I => LOWER,
        R_RISCV_LO12_S => STORE,
        R_RISCV_PCREL_HI20 => NEAR_UPPER,
        R_RISCV_PCREL_LO12_I => NEAR_LOWER,
        R_RISCV_PCREL_LO12_S => NEAR_STORE,
        R_RISCV_CALL | R_RISCV_CALL_PLT => CALL,
        R_RISCV_JAL => JUMP,
        R_RISCV_BRANCH => BRANCH,
        R_RISCV_RVC_JUMP => SHORT_JUMP,
        R_RISCV_RVC_BRANCH => SHORT_BRANCH,
        _ => return Rule::Unknown,
    };
    Rule::Field(form, Via::Direct)
}

fn prepare(file: &mut File, object: &Object) -> Result<(), Fault> {
    if file.flags & (EF_RISCV_FLOAT_ABI | EF_RISCV_RVE) != 0 {
        return Err(other_convention("was not compiled with `-mabi=ilp32`", object));
    }
    for (index, section) in file.sections.iter_mut().enumerate() {
        trim_padding(section, index, &mut file.symbols)?;
        join_pairs(section, index, &file.symbols)?;
    }
    Ok(())
}

/// The assembler pads for the worst case, and leaves it to the linker to remove what an alignment does not need.
fn trim_padding(section: &mut Section, index: usize, symbols: &mut [Symbol]) -> Result<(), Fault> {
    const NOP: [u8; 4] = [0x13, 0, 0, 0];
    const SHORT_NOP: [u8; 2] = [1, 0];
    // For each padding, where it ended, and how many bytes have been removed up to there.
    let (mut bytes, mut cuts, mut read) = (Vec::new(), Vec::new(), 0);
    for padding in section.relocations.iter().filter(|it| it.r_type == R_RISCV_ALIGN) {
        let (start, wrong) = (padding.r_offset as usize, || damaged("some padding is out of range"));
        let length = u16::try_from(padding.r_addend).map_err(|_| wrong())?.into();
        bytes.extend_from_slice(section.bytes.get(read..start).ok_or_else(wrong)?);
        let needed = bytes.len().next_multiple_of(usize::next_power_of_two(length + 1)) - bytes.len();
        read = start + length;
        if needed > length || needed % 2 != 0 || read > section.bytes.len() {
            return Err(wrong());
        }
        bytes.extend([NOP.repeat(needed / 4), SHORT_NOP.repeat(needed % 4 / 2)].concat());
        cuts.push((read as u64, (read - bytes.len()) as u64));
    }
    if cuts.is_empty() {
        return Ok(());
    }
    bytes.extend_from_slice(&section.bytes[read..]);
    (section.size, section.bytes) = (bytes.len() as u64, bytes.into());
    let moved =
        |offset: u64| offset - cuts[..cuts.partition_point(|cut| cut.0 <= offset)].last().map_or(0, |cut| cut.1);
    section.relocations.iter_mut().for_each(|relocation| relocation.r_offset = moved(relocation.r_offset));
    for symbol in symbols.iter_mut().filter(|symbol| symbol.home == Home::Section(index)) {
        let (start, end) = (moved(symbol.value), moved(symbol.value + symbol.size));
        (symbol.value, symbol.size) = (start, end.saturating_sub(start));
    }
    Ok(())
}

/// Makes relocations that depend on another stand alone.
fn join_pairs(section: &mut Section, index: usize, symbols: &[Symbol]) -> Result<(), Fault> {
    let original = section.relocations.clone();
    let find = |offset: u64, types: &[u32]| {
        let rest = &original[original.partition_point(|it| it.r_offset < offset)..];
        rest.iter().take_while(|it| it.r_offset == offset).find(|it| types.contains(&it.r_type))
    };
    let label = |relocation: &Crel| {
        let symbol = &symbols[relocation.r_sym as usize];
        (symbol.home == Home::Section(index)).then(|| symbol.value.wrapping_add_signed(relocation.r_addend))
    };
    for relocation in &mut section.relocations {
        let place = relocation.r_offset;
        let counted_from = |start: u64, addend: i64| addend.wrapping_add(place.wrapping_sub(start) as i64);
        match relocation.r_type {
            // Its symbol is the `auipc` that has the upper bits, and the distance counts from there.
            R_RISCV_PCREL_LO12_I | R_RISCV_PCREL_LO12_S => {
                let types = [R_RISCV_PCREL_HI20, R_RISCV_GOT_HI20, R_RISCV_TLS_GOT_HI20, R_RISCV_TLS_GD_HI20];
                let high = label(relocation).and_then(|offset| find(offset, &types));
                let high = high.ok_or_else(|| damaged("a relocation lacks its upper half"))?;
                (relocation.r_sym, relocation.r_addend) = (high.r_sym, counted_from(high.r_offset, high.r_addend));
                if high.r_type == R_RISCV_GOT_HI20 {
                    relocation.r_type = GOT_LOW;
                }
            }
            // An entry of a jump table: one label, less another in this section.
            R_RISCV_ADD32 if let Some(start) = find(place, &[R_RISCV_SUB32]).and_then(label) => {
                (relocation.r_type, relocation.r_addend) = (R_RISCV_32_PCREL, counted_from(start, relocation.r_addend));
            }
            R_RISCV_SUB32 if label(relocation).is_some() && find(place, &[R_RISCV_ADD32]).is_some() => {
                relocation.r_type = R_RISCV_NONE;
            }
            _ => {}
        }
    }
    Ok(())
}
