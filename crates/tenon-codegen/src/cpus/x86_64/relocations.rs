//! Relocations, and what else the object file writers need to know of this CPU.

use object::{Architecture, elf, macho, pe};
use tenon_image::{DynamicLinking, ElfMachine, Field, MachOMachine, Machine, RelocationKind, Snippet, signed_field};

/// A `rip`-relative operand.
pub const RELATIVE: RelocationKind = RelocationKind::Instruction(&Field {
    elf_type: Some(elf::R_X86_64_PC32),
    macho_type: Some((macho::X86_64_RELOC_SIGNED, true)),
    coff_type: Some(pe::IMAGE_REL_AMD64_REL32),
    ..Field::new("relative", displacement)
});

/// A `call` or `jmp`, which a linker may send through a PLT stub.
pub const BRANCH: RelocationKind = RelocationKind::Instruction(&Field {
    elf_type: Some(elf::R_X86_64_PLT32),
    macho_type: Some((macho::X86_64_RELOC_BRANCH, true)),
    coff_type: Some(pe::IMAGE_REL_AMD64_REL32),
    ..Field::new("branch", displacement)
});

/// A `mov` from a GOT entry.
pub const GOT_LOAD: RelocationKind = RelocationKind::Instruction(&Field {
    uses_got: true,
    elf_type: Some(elf::R_X86_64_REX_GOTPCRELX),
    macho_type: Some((macho::X86_64_RELOC_GOT_LOAD, true)),
    coff_type: Some(pe::IMAGE_REL_AMD64_REL32),
    ..Field::new("got load", displacement)
});

fn displacement(place: u64, target: u64) -> Option<u64> {
    signed_field(target.wrapping_sub(place) as i64, 32).map(u64::from)
}

const INT3: u8 = 0xcc;

pub const MACHINE: Machine = Machine {
    architecture: Architecture::X86_64,
    code_padding: INT3,
    elf: ElfMachine {
        e_machine: elf::EM_X86_64,
        e_flags: 0,
        pointer_type: elf::R_X86_64_64,
        absolute32_type: elf::R_X86_64_32,
        relative32_type: elf::R_X86_64_PC32,
        has_stack_note: true,
        arm_attributes: None,
    },
    macho: Some(MachOMachine {
        cpu_type: macho::CPU_TYPE_X86_64,
        cpu_subtype: macho::CPU_SUBTYPE_X86_64_ALL,
        addend_bits: None,
        dwarf_unwind_mode: 0x0400_0000,
    }),
    dynamic: Some(DynamicLinking {
        // `jmp [rip + entry]`.
        import_stub: Snippet {
            instructions: &[&[0xff, 0x25, 0, 0, 0, 0]],
            align: 2,
            relocations: &[(2, GOT_LOAD, -4)],
        },
        self_relocation: Snippet { instructions: &SELF_RELOCATION, align: 16, relocations: &[(3, RELATIVE, -4)] },
        relative_type: elf::R_X86_64_RELATIVE,
        got_entry_type: elf::R_X86_64_GLOB_DAT,
        tls_index_types: [elf::R_X86_64_DTPMOD64, elf::R_X86_64_DTPOFF64],
    }),
};

const SELF_RELOCATION: [&[u8]; 20] = [
    &[0x4c, 0x8d, 0x05, 0, 0, 0, 0],        //    lea r8, [rip + plan]
    &[0x4d, 0x89, 0xc1],                    //    mov r9, r8
    &[0x4d, 0x2b, 0x08],                    //    sub r9, [r8]              the image's address
    &[0x49, 0x8b, 0x70, 0x08],              //    mov rsi, [r8 + 8]
    &[0xeb, 0x14],                          //    jmp 2f
    &[0x49, 0x8b, 0x04, 0x31],              // 1: mov rax, [r9 + rsi]       r_offset
    &[0x49, 0x8b, 0x4c, 0x31, 0x10],        //    mov rcx, [r9 + rsi + 16]  r_addend
    &[0x4c, 0x01, 0xc9],                    //    add rcx, r9
    &[0x49, 0x89, 0x0c, 0x01],              //    mov [r9 + rax], rcx
    &[0x48, 0x83, 0xc6, 0x18],              //    add rsi, 24
    &[0x49, 0x3b, 0x70, 0x10],              // 2: cmp rsi, [r8 + 16]
    &[0x72, 0xe6],                          //    jb 1b
    &[0x49, 0x8b, 0x78, 0x18],              //    mov rdi, [r8 + 24]
    &[0x48, 0x81, 0xe7, 0, 0xf0, 255, 255], //   and rdi, -4096
    &[0x49, 0x8b, 0x70, 0x20],              //    mov rsi, [r8 + 32]
    &[0x48, 0x29, 0xfe],                    //    sub rsi, rdi
    &[0x4c, 0x01, 0xcf],                    //    add rdi, r9
    &[0xba, 1, 0, 0, 0],                    //    mov edx, PROT_READ
    &[0xb8, 10, 0, 0, 0],                   //    mov eax, SYS_mprotect
    &[0x0f, 0x05],                          //    syscall
];

#[cfg(test)]
mod tests {
    #[test]
    fn a_displacement_takes_its_whole_range_and_no_more() {
        const FAR: u64 = 1 << 40;
        assert_eq!(super::displacement(FAR, FAR + 0x7fff_ffff), Some(0x7fff_ffff));
        assert_eq!(super::displacement(FAR, FAR + 0x8000_0000), None);
    }
}
