//! Relocations, and what else the object file writers need to know of this CPU.

use object::{Architecture, elf};
use tenon_image::{ElfMachine, Field, Machine, RelocationKind, signed_field};

/// The upper 20 bits of the symbol's address, in a `lui`.
pub const UPPER: RelocationKind = RelocationKind::Instruction(&Field {
    elf_type: Some(elf::R_RISCV_HI20),
    ..Field::new("upper", |_, target| u32::try_from(target).ok().map(upper))
});

/// The lower 12 bits of the symbol's address, in an `addi`.
pub const LOWER: RelocationKind = RelocationKind::Instruction(&Field {
    elf_type: Some(elf::R_RISCV_LO12_I),
    ..Field::new("lower", |_, target| Some(lower(target as u32)))
});

/// The distance to the symbol, in a `jal`.
pub const JUMP: RelocationKind = RelocationKind::Instruction(&Field {
    elf_type: Some(elf::R_RISCV_JAL),
    ..Field::new("jump", |place, target| jump_field(target.wrapping_sub(place) as i64).map(u64::from))
});

/// The distance to the symbol, in an `auipc` and the `jalr` that follows it.
pub const CALL: RelocationKind =
    RelocationKind::Instruction(&Field { elf_type: Some(elf::R_RISCV_CALL_PLT), ..Field::new("call", call) });

/// Rounded, since the lower bits are added as a signed number.
fn upper(value: u32) -> u64 {
    (value.wrapping_add(0x800) & !0xfff).into()
}

fn lower(value: u32) -> u64 {
    (value << 20).into()
}

fn call(place: u64, target: u64) -> Option<u64> {
    let distance = signed_field(target.wrapping_sub(place) as i64, 32)?;
    Some(upper(distance) | lower(distance) << 32)
}

/// The bits of a `jal` that make it jump so far.
pub fn jump_field(distance: i64) -> Option<u32> {
    let bits = signed_field(distance, 21).filter(|bits| bits % 2 == 0)?;
    Some((bits >> 20) << 31 | (bits & 0x7fe) << 20 | (bits & 0x800) << 9 | bits & 0xf_f000)
}

pub const MACHINE: Machine = Machine {
    architecture: Architecture::Riscv32,
    code_padding: 0,
    elf: ElfMachine {
        e_machine: elf::EM_RISCV,
        e_flags: elf::EF_RISCV_RVC,
        pointer_type: elf::R_RISCV_32,
        absolute32_type: elf::R_RISCV_32,
        relative32_type: elf::R_RISCV_32_PCREL,
        has_stack_note: true,
        arm_attributes: None,
    },
    macho: None,
    dynamic: None,
};
