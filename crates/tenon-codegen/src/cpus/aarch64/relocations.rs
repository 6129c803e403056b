//! Relocations, and what else the object file writers need to know of this CPU.

use object::{Architecture, elf, macho};
use tenon_image::{DynamicLinking, ElfMachine, Field, MachOMachine, Machine, RelocationKind, Snippet, signed_field};

/// The distance to the symbol, in a `b` or `bl`.
pub const BRANCH: RelocationKind = RelocationKind::Instruction(&Field {
    elf_type: Some(elf::R_AARCH64_CALL26),
    macho_type: Some((macho::ARM64_RELOC_BRANCH26, true)),
    ..Field::new("branch", branch)
});

/// The distance in pages to the symbol, in an `adrp`.
pub const PAGE: RelocationKind = RelocationKind::Instruction(&Field {
    elf_type: Some(elf::R_AARCH64_ADR_PREL_PG_HI21),
    macho_type: Some((macho::ARM64_RELOC_PAGE21, true)),
    ..Field::new("page", pages)
});

/// The symbol's offset within its page, in an `add`.
pub const PAGE_OFFSET: RelocationKind = RelocationKind::Instruction(&Field {
    elf_type: Some(elf::R_AARCH64_ADD_ABS_LO12_NC),
    macho_type: Some((macho::ARM64_RELOC_PAGEOFF12, false)),
    ..Field::new("page offset", |_, target| Some((target & 0xfff) << 10))
});

/// The distance in pages to the symbol's GOT entry, in an `adrp`.
pub const GOT_PAGE: RelocationKind = RelocationKind::Instruction(&Field {
    uses_got: true,
    elf_type: Some(elf::R_AARCH64_ADR_GOT_PAGE),
    macho_type: Some((macho::ARM64_RELOC_GOT_LOAD_PAGE21, true)),
    ..Field::new("got page", pages)
});

/// The GOT entry's offset within its page, in an `ldr`.
pub const GOT_OFFSET: RelocationKind = RelocationKind::Instruction(&Field {
    uses_got: true,
    elf_type: Some(elf::R_AARCH64_LD64_GOT_LO12_NC),
    macho_type: Some((macho::ARM64_RELOC_GOT_LOAD_PAGEOFF12, false)),
    ..Field::new("got offset", |_, target| target.is_multiple_of(8).then_some((target & 0xfff) >> 3 << 10))
});

fn branch(place: u64, target: u64) -> Option<u64> {
    let distance = target.wrapping_sub(place) as i64;
    signed_field((distance % 4 == 0).then_some(distance / 4)?, 26).map(u64::from)
}

fn pages(place: u64, target: u64) -> Option<u64> {
    let pages = signed_field((target >> 12) as i64 - (place >> 12) as i64, 21)?;
    Some(((pages & 3) << 29 | (pages >> 2) << 5).into())
}

pub const MACHINE: Machine = Machine {
    architecture: Architecture::Aarch64,
    code_padding: 0,
    elf: ElfMachine {
        e_machine: elf::EM_AARCH64,
        e_flags: 0,
        pointer_type: elf::R_AARCH64_ABS64,
        absolute32_type: elf::R_AARCH64_ABS32,
        relative32_type: elf::R_AARCH64_PREL32,
        has_stack_note: true,
        arm_attributes: None,
    },
    macho: Some(MachOMachine {
        cpu_type: macho::CPU_TYPE_ARM64,
        cpu_subtype: macho::CPU_SUBTYPE_ARM64_ALL,
        addend_bits: Some(24),
        dwarf_unwind_mode: 0x0300_0000,
    }),
    dynamic: Some(DynamicLinking {
        import_stub: Snippet {
            instructions: &IMPORT_STUB,
            align: 4,
            relocations: &[(0, GOT_PAGE, 0), (4, GOT_OFFSET, 0)],
        },
        self_relocation: Snippet {
            instructions: &SELF_RELOCATION,
            align: 16,
            relocations: &[(0, PAGE, 0), (4, PAGE_OFFSET, 0)],
        },
        relative_type: elf::R_AARCH64_RELATIVE,
        got_entry_type: elf::R_AARCH64_GLOB_DAT,
        tls_index_types: [elf::R_AARCH64_TLS_DTPMOD, elf::R_AARCH64_TLS_DTPREL],
    }),
};

const fn word(instruction: u32) -> [u8; 4] {
    instruction.to_le_bytes()
}

const IMPORT_STUB: [&[u8]; 3] = [
    &word(0x9000_0010), // adrp x16, entry
    &word(0xf940_0210), // ldr x16, [x16, :lo12:entry]
    &word(0xd61f_0200), // br x16
];

/// The kernel's pages have 4, 16 or 64 KiB, so `mprotect` is tried with each alignment until one is accepted.
const SELF_RELOCATION: [&[u8]; 25] = [
    &word(0x9000_0009), //    adrp x9, plan
    &word(0x9100_0129), //    add x9, x9, :lo12:plan
    &word(0xa940_2d2a), //    ldp x10, x11, [x9]
    &word(0xcb0a_012a), //    sub x10, x9, x10        the image's address
    &word(0xf940_092c), //    ldr x12, [x9, #16]
    &word(0x1400_0007), //    b 2f
    &word(0x8b0b_014d), // 1: add x13, x10, x11
    &word(0xf940_01ae), //    ldr x14, [x13]          r_offset
    &word(0xf940_09af), //    ldr x15, [x13, #16]     r_addend
    &word(0x8b0a_01ef), //    add x15, x15, x10
    &word(0xf82e_694f), //    str x15, [x10, x14]
    &word(0x9100_616b), //    add x11, x11, #24
    &word(0xeb0c_017f), // 2: cmp x11, x12
    &word(0x54ff_ff23), //    b.lo 1b
    &word(0xa941_b12b), //    ldp x11, x12, [x9, #24]
    &word(0x9281_ffed), //    mov x13, #-4096
    &word(0x8a0d_0160), // 3: and x0, x11, x13
    &word(0xcb00_0181), //    sub x1, x12, x0
    &word(0x8b0a_0000), //    add x0, x0, x10
    &word(0xd280_0022), //    mov x2, #PROT_READ
    &word(0xd280_1c48), //    mov x8, #SYS_mprotect
    &word(0xd400_0001), //    svc #0
    &word(0xd37e_f5ad), //    lsl x13, x13, #2
    &word(0xb400_0040), //    cbz x0, 4f
    &word(0x3787_ff0d), //    tbnz x13, #16, 3b
                        // 4:
];

#[cfg(test)]
mod tests {
    use super::{branch, pages};

    #[test]
    fn a_field_takes_its_whole_range_and_no_more() {
        const FAR: u64 = 1 << 40;
        assert_eq!(branch(FAR, FAR - (1 << 27)), Some(0x0200_0000));
        assert_eq!(branch(FAR, FAR + (1 << 27)), None);
        assert_eq!(branch(FAR, FAR + 2), None);
        assert_eq!(pages(FAR + 0xffc, FAR + 0x5000), Some(0x2000_0020));
        assert_eq!(pages(FAR, FAR + (1 << 32)), None);
    }
}
