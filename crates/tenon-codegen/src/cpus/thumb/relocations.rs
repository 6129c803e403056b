//! Relocations, and what else the object file writers need to know of this CPU.

use object::{Architecture, elf};
use tenon_base::{Feature, Target};
use tenon_image::{ElfMachine, Field, Machine, RelocationKind, signed_field};

/// The distance to the symbol, in a `bl`. Arm's manual calls its type `R_ARM_THM_CALL`.
pub const CALL: RelocationKind =
    RelocationKind::Instruction(&Field { elf_type: Some(elf::R_ARM_THM_PC22), ..Field::new("call", jump) });

/// The same, in a `b.w`.
pub const JUMP: RelocationKind =
    RelocationKind::Instruction(&Field { elf_type: Some(elf::R_ARM_THM_JUMP24), ..Field::new("jump", jump) });

/// The distance to the symbol's entry in the GOT, in a word among the code.
pub const GOT_ENTRY: RelocationKind = RelocationKind::Instruction(&Field {
    uses_got: true,
    elf_type: Some(elf::R_ARM_GOT_PREL),
    ..Field::new("GOT entry", |place, target| signed_field(target.wrapping_sub(place) as i64, 32).map(u64::from))
});

/// The distance to the symbol, in 31 bits of an unwind table.
pub const TABLE_DISTANCE: RelocationKind = RelocationKind::Instruction(&Field {
    elf_type: Some(elf::R_ARM_PREL31),
    ..Field::new("table distance", |place, target| signed_field(target.wrapping_sub(place) as i64, 31).map(u64::from))
});

fn jump(place: u64, target: u64) -> Option<u64> {
    jump_field((target & !1).wrapping_sub(place + 4) as i64).map(|bits| bits.rotate_left(16).into())
}

/// The bits of a `bl` or a `b.w` that make it jump so far from the instruction after it.
pub fn jump_field(distance: i64) -> Option<u32> {
    let bits = signed_field(distance, 25)?;
    // The two bits under the sign are stored as whether they equal it.
    let [upper, lower] = [23, 22].map(|bit| !(bits >> bit ^ bits >> 24) & 1);
    Some((bits >> 24) << 26 | (bits >> 12 & 0x3ff) << 16 | upper << 13 | lower << 11 | bits >> 1 & 0x7ff)
}

/// The section `.ARM.attributes` with these tags and values, in the order of the tags.
macro_rules! attributes {
    ($($tag:ident = $value:expr),*) => {{
        const SIZE: u8 = 5 + 2 * [$($tag),*].len() as u8;
        // The version; the length and name of the standard's part; and in that, those of the whole file's.
        &[b'A', 10 + SIZE, 0, 0, 0, b'a', b'e', b'a', b'b', b'i', 0, 1, SIZE, 0, 0, 0, $($tag, $value),*]
    }};
}

/// 10 is ARMv7, 12 is ARMv6S-M and 13 is ARMv7E-M.
const ARCHITECTURE: u8 = 6;
const PROFILE: u8 = 7;
const THUMB_VERSION: u8 = 9;
/// 4 is VFPv3-D16, and 6 is FPv4-D16.
const FPU: u8 = 10;
/// 3 is all of IEEE 754. Without this tag, linkers take the code to have no floats, and so accept either convention.
const FLOAT_MODEL: u8 = 23;
/// These two say that the stack is aligned to 8 bytes.
const NEEDS_ALIGNMENT: u8 = 24;
const KEEPS_ALIGNMENT: u8 = 25;
const ONLY_SINGLES: u8 = 27;
const FLOAT_ARGUMENTS: u8 = 28;

const fn with(float_flag: u32, has_stack_note: bool, attributes: &'static [u8]) -> Machine {
    Machine {
        architecture: Architecture::Arm,
        code_padding: 0xde,
        elf: ElfMachine {
            e_machine: elf::EM_ARM,
            e_flags: elf::EF_ARM_EABI_VER5 | float_flag,
            pointer_type: elf::R_ARM_ABS32,
            absolute32_type: elf::R_ARM_ABS32,
            relative32_type: elf::R_ARM_REL32,
            has_stack_note,
            arm_attributes: Some(attributes),
        },
        macho: None,
        dynamic: None,
    }
}

const ARMV6M: Machine = with(
    elf::EF_ARM_ABI_FLOAT_SOFT,
    false,
    attributes!(
        ARCHITECTURE = 12,
        PROFILE = b'M',
        THUMB_VERSION = 1,
        FLOAT_MODEL = 3,
        NEEDS_ALIGNMENT = 1,
        KEEPS_ALIGNMENT = 1
    ),
);

const ARMV7M: Machine = with(
    elf::EF_ARM_ABI_FLOAT_SOFT,
    false,
    attributes!(
        ARCHITECTURE = 10,
        PROFILE = b'M',
        THUMB_VERSION = 2,
        FLOAT_MODEL = 3,
        NEEDS_ALIGNMENT = 1,
        KEEPS_ALIGNMENT = 1
    ),
);

const ARMV7EM: Machine = with(
    elf::EF_ARM_ABI_FLOAT_HARD,
    false,
    attributes!(
        ARCHITECTURE = 13,
        PROFILE = b'M',
        THUMB_VERSION = 2,
        FPU = 6,
        FLOAT_MODEL = 3,
        NEEDS_ALIGNMENT = 1,
        KEEPS_ALIGNMENT = 1,
        ONLY_SINGLES = 1,
        FLOAT_ARGUMENTS = 1
    ),
);

const ARMV7A: Machine = with(
    elf::EF_ARM_ABI_FLOAT_HARD,
    true,
    attributes!(
        ARCHITECTURE = 10,
        PROFILE = b'A',
        THUMB_VERSION = 2,
        FPU = 4,
        FLOAT_MODEL = 3,
        NEEDS_ALIGNMENT = 1,
        KEEPS_ALIGNMENT = 1,
        FLOAT_ARGUMENTS = 1
    ),
);

pub fn machine(target: Target) -> &'static Machine {
    match target {
        _ if !target.is_chip() => &ARMV7A,
        _ if target.has(Feature::SingleFloats) => &ARMV7EM,
        _ if target.has(Feature::Thumb2) => &ARMV7M,
        _ => &ARMV6M,
    }
}
