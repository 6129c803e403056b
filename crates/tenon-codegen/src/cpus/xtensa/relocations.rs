//! Relocations, and what else the object file writers need to know of this CPU.

use object::{Architecture, elf};
use tenon_image::{ElfMachine, Field, Machine, RelocationKind, signed_field};

/// The distance in words to the symbol, in a `call`. It has no ELF type, as some linkers cannot relocate a `call8`.
pub const CALL: RelocationKind = RelocationKind::Instruction(&Field::new("call", call));

/// The distance counts from the word after the instruction's own.
fn call(place: u64, target: u64) -> Option<u64> {
    let words = target.is_multiple_of(4).then_some((target / 4) as i64 - (place / 4) as i64 - 1)?;
    Some((signed_field(words, 18)? << 6).into())
}

pub const MACHINE: Machine = Machine {
    architecture: Architecture::Xtensa,
    code_padding: 0,
    elf: ElfMachine {
        e_machine: elf::EM_XTENSA,
        e_flags: 0,
        pointer_type: elf::R_XTENSA_32,
        absolute32_type: elf::R_XTENSA_32,
        relative32_type: elf::R_XTENSA_32_PCREL,
        has_stack_note: false,
        arm_attributes: None,
    },
    macho: None,
    dynamic: None,
};
