//! Thumb code. A relocation's addend is in its field, and a wide instruction has its upper half first.

use object::LittleEndian;
use object::elf::*;
use object::read::elf::AttributesSection;
use tenon_image::Object;

use super::{Cpu, Form, POINTER_32, RELATIVE_32, Rule, Slot, Via, distance, other_convention};
use crate::file::{Fault, File, Home};

pub(super) const CPU: Cpu = Cpu { prepare, rule, has_addend_in_slot: false, loader: None };

const ONLY_THUMB: &str = "which is for Arm's wide instruction set\ncompile it with `-mthumb`";

const NUMBER: Form = form!(0xffff_ffff, |_, value| Some(value & 0xffff_ffff));
const CALL: Form = form!(0x2fff_07ff, |place, target| {
    let bits = distance(place, target & !1, 1, 24)?;
    // The two bits under the sign are stored as whether they equal it.
    let [upper, lower] = [22, 21].map(|bit| !(bits >> bit ^ bits >> 23) & 1);
    Some(bits >> 23 << 10 | bits >> 11 & 0x3ff | (upper << 13 | lower << 11 | bits & 0x7ff) << 16)
});
const BRANCH: Form = form!(0x2fff_043f, |place, target| {
    let bits = distance(place, target & !1, 1, 20)?;
    Some(bits >> 19 << 10 | bits >> 11 & 0x3f | ((bits >> 17 & 1) << 13 | (bits >> 18 & 1) << 11 | bits & 0x7ff) << 16)
});
const SHORT_JUMP: Form = form!(0x7ff, |place, target| distance(place, target & !1, 1, 11));
const SHORT_BRANCH: Form = form!(0xff, |place, target| distance(place, target & !1, 1, 8));
const LOW_HALF: Form = form!(0x70ff_040f, |_, target| Some(half(target)));
const HIGH_HALF: Form = form!(0x70ff_040f, |_, target| Some(half(target >> 16)));
const NEAR_LOW_HALF: Form = form!(0x70ff_040f, |place, target| Some(half(target.wrapping_sub(place))));
const NEAR_HIGH_HALF: Form = form!(0x70ff_040f, |place, target| Some(half(target.wrapping_sub(place) >> 16)));

/// The immediate of a `movw` or `movt`.
fn half(value: u64) -> u64 {
    value >> 12 & 0xf | (value >> 11 & 1) << 10 | (value >> 8 & 7) << 28 | (value & 0xff) << 16
}

fn addend(r_type: u32, bits: u64) -> i64 {
    let signed = |value: u64, width: u32| (value as i64) << (64 - width) >> (64 - width);
    let (sign, upper, lower, low) = (bits >> 10 & 1, bits >> 29 & 1, bits >> 27 & 1, bits >> 16 & 0x7ff);
    match r_type {
        R_ARM_THM_PC22 | R_ARM_THM_JUMP24 => {
            2 * signed(
                sign << 23 | (upper ^ sign ^ 1) << 22 | (lower ^ sign ^ 1) << 21 | (bits & 0x3ff) << 11 | low,
                24,
            )
        }
        R_ARM_THM_JUMP19 => 2 * signed(sign << 19 | lower << 18 | upper << 17 | (bits & 0x3f) << 11 | low, 20),
        R_ARM_THM_PC11 => 2 * signed(bits, 11),
        R_ARM_THM_PC9 => 2 * signed(bits, 8),
        R_ARM_THM_MOVW_ABS_NC..=R_ARM_THM_MOVT_PREL => {
            signed((bits & 0xf) << 12 | sign << 11 | (bits >> 28 & 7) << 8 | low & 0xff, 16)
        }
        _ => signed(bits, 32),
    }
}

fn rule(r_type: u32, _: u8) -> Rule {
    let form = match r_type {
        R_ARM_NONE | R_ARM_V4BX => return Rule::Ignored,
        R_ARM_TLS_GD32..=R_ARM_TLS_LE32 => return Rule::ThreadLocal,
        R_ARM_CALL | R_ARM_JUMP24 | R_ARM_MOVW_ABS_NC | R_ARM_MOVT_ABS => return Rule::Refused(ONLY_THUMB),
        R_ARM_GOT32 => return Rule::Field(NUMBER, Via::SlotOffset),
        R_ARM_GOT_PREL => return Rule::Field(RELATIVE_32, Via::Slot(Slot::Address)),
        R_ARM_ABS32 | R_ARM_TARGET1 => POINTER_32,
        R_ARM_REL32 | R_ARM_GOTPC => RELATIVE_32,
        R_ARM_THM_PC22 | R_ARM_THM_JUMP24 => CALL,
        R_ARM_THM_JUMP19 => BRANCH,
        R_ARM_THM_PC11 => SHORT_JUMP,
        R_ARM_THM_PC9 => SHORT_BRANCH,
        R_ARM_THM_MOVW_ABS_NC => LOW_HALF,
        R_ARM_THM_MOVT_ABS => HIGH_HALF,
        R_ARM_THM_MOVW_PREL_NC => NEAR_LOW_HALF,
        R_ARM_THM_MOVT_PREL => NEAR_HIGH_HALF,
        _ => return Rule::Unknown,
    };
    Rule::Field(form, Via::Direct)
}

fn prepare(file: &mut File, object: &Object) -> Result<(), Fault> {
    let ours = object.machine.elf.arm_attributes.map_or(Ok(None), floats_in_registers)?;
    for section in &mut file.sections {
        if section.ty == SHT_ARM_ATTRIBUTES
            && let Some(theirs) = floats_in_registers(&section.bytes)?
            && Some(theirs) != ours
        {
            return Err(other_convention(if theirs { "has hard floats" } else { "has soft floats" }, object));
        }
        for position in 0..section.relocations.len() {
            let bits = section.bits_at(section.relocations[position].r_offset);
            let relocation = &mut section.relocations[position];
            relocation.r_addend += addend(relocation.r_type, bits);
        }
    }
    // The program's writer sets the lowest bit of every function's address again.
    for symbol in file.symbols.iter_mut().filter(|it| it.ty == STT_FUNC && matches!(it.home, Home::Section(_))) {
        if symbol.value & 1 == 0 {
            return Err(Fault(format!(
                "`{}` is not Thumb code\ncompile it with `-mthumb`",
                symbol.name.escape_debug()
            )));
        }
        symbol.value -= 1;
    }
    Ok(())
}

/// Whether the attributes say that floats are passed in the FPU's registers. `None` if the code suits both conventions.
fn floats_in_registers(attributes: &[u8]) -> Result<Option<bool>, Fault> {
    const FLOAT_MODEL: u64 = 23;
    const FLOAT_ARGUMENTS: u64 = 28;
    const COMPATIBILITY: u64 = 32;
    let (mut has_floats, mut convention) = (false, 0);
    for part in AttributesSection::<FileHeader32<LittleEndian>>::new(LittleEndian, attributes)?.subsections()? {
        let part = part?;
        for list in part.subsubsections().filter(|_| part.vendor() == b"aeabi") {
            let mut reader = list?.attributes();
            while let Some(tag) = reader.read_tag()? {
                match tag {
                    FLOAT_MODEL => has_floats = reader.read_integer()? != 0,
                    FLOAT_ARGUMENTS => convention = reader.read_integer()?,
                    COMPATIBILITY => _ = (reader.read_integer()?, reader.read_string()?),
                    _ if matches!(tag, 4 | 5) || tag > COMPATIBILITY && tag % 2 == 1 => _ = reader.read_string()?,
                    _ => _ = reader.read_integer()?,
                }
            }
        }
    }
    Ok((has_floats && convention <= 1).then_some(convention == 1))
}
