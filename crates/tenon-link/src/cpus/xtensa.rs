//! Xtensa. One type of relocation serves for every instruction.

use object::elf::*;
use tenon_abi::Convention;
use tenon_image::Object;

use super::{Cpu, Form, POINTER_32, RELATIVE_32, Rule, Via, distance, other_convention};
use crate::file::{Binding, Fault, File, Home};

pub(super) const CPU: Cpu = Cpu { prepare, rule, has_addend_in_slot: false, loader: None };

const CALL: Form = form!(0xff_ffc0, |place, target| Some(distance((place & !3) + 4, target, 2, 18)? << 6));
const JUMP: Form = form!(0xff_ffc0, |place, target| Some(distance(place + 4, target, 0, 18)? << 6));
/// The distance is always negative, so its sign is not stored.
const LITERAL: Form = form!(0xff_ff00, |place, target| {
    distance((place + 3) & !3, target, 2, 17).filter(|words| words >> 16 == 1).map(|words| (words & 0xffff) << 8)
});

/// `None` for a conditional branch.
fn instruction(first_byte: u8) -> Option<Form> {
    match (first_byte & 0xf, first_byte >> 4 & 3) {
        (1, _) => Some(LITERAL),
        (5, _) => Some(CALL),
        (6, 0) => Some(JUMP),
        _ => None,
    }
}

fn rule(r_type: u32, first_byte: u8) -> Rule {
    match r_type {
        // These only help a linker that shortens code.
        R_XTENSA_NONE | R_XTENSA_ASM_EXPAND | R_XTENSA_DIFF8..=R_XTENSA_DIFF32 | R_XTENSA_PDIFF8..=R_XTENSA_NDIFF32 => {
            Rule::Ignored
        }
        R_XTENSA_TLSDESC_FN..=R_XTENSA_TLS_CALL => Rule::ThreadLocal,
        R_XTENSA_32 | R_XTENSA_PLT => Rule::Field(POINTER_32, Via::Direct),
        R_XTENSA_32_PCREL => Rule::Field(RELATIVE_32, Via::Direct),
        R_XTENSA_SLOT0_OP => instruction(first_byte).map_or(Rule::Unknown, |form| Rule::Field(form, Via::Direct)),
        _ => Rule::Unknown,
    }
}

fn prepare(file: &mut File, object: &Object) -> Result<(), Fault> {
    let is_windowed = object.target.abi().convention() == Convention::XtensaWindowed;
    let (other, what) = if is_windowed { (b"ABI=1", "is Call0 code") } else { (b"ABI=0", "uses register windows") };
    for (index, section) in file.sections.iter_mut().enumerate() {
        if section.name == ".xtensa.info" && section.bytes.windows(other.len()).any(|text| text == other) {
            return Err(other_convention(what, object));
        }
        for position in 0..section.relocations.len() {
            let bits = section.bits_at(section.relocations[position].r_offset);
            let relocation = &mut section.relocations[position];
            let symbol = &file.symbols[relocation.r_sym as usize];
            let is_nearby = symbol.home == Home::Section(index) && symbol.binding == Binding::Local;
            match relocation.r_type {
                // A word's own contents count too.
                R_XTENSA_32 | R_XTENSA_PLT => relocation.r_addend += i64::from(bits as i32),
                // The assembler has filled it in.
                R_XTENSA_SLOT0_OP if is_nearby && instruction(bits as u8).is_none() => {
                    relocation.r_type = R_XTENSA_NONE
                }
                _ => {}
            }
        }
    }
    Ok(())
}
