//! ELF, the format of Linux and of the chips.

mod executable;

use object::{BinaryFormat, RelocationFlags, elf};
use tenon_base::Cpu;

pub(crate) use executable::executable;

use crate::{Error, Object, Relocation, RelocationKind};

pub(crate) fn relocatable(object: &Object) -> Result<Vec<u8>, Error> {
    let flags = |to: &Relocation| Some(RelocationFlags::Elf { r_type: relocation_type(object.target.cpu, to.kind)? });
    let mut file = crate::relocatable::translate(object, BinaryFormat::Elf, flags)?;
    // Without this note, linkers make the stack executable.
    file.add_section(Vec::new(), b".note.GNU-stack".to_vec(), object::SectionKind::Other);
    Ok(file.write()?)
}

fn relocation_type(cpu: Cpu, kind: RelocationKind) -> Option<u32> {
    Some(match kind {
        RelocationKind::ImageOffset32 => return None,
        RelocationKind::Pointer => match cpu {
            Cpu::X86_64 => elf::R_X86_64_64,
            Cpu::Aarch64 => elf::R_AARCH64_ABS64,
            Cpu::Riscv32 => elf::R_RISCV_32,
            Cpu::Xtensa => elf::R_XTENSA_32,
        },
        RelocationKind::X86Relative32 => elf::R_X86_64_PC32,
        RelocationKind::X86Branch32 => elf::R_X86_64_PLT32,
        RelocationKind::X86Got32 => elf::R_X86_64_REX_GOTPCRELX,
        RelocationKind::Arm64Branch26 => elf::R_AARCH64_CALL26,
        RelocationKind::Arm64Page21 => elf::R_AARCH64_ADR_PREL_PG_HI21,
        RelocationKind::Arm64PageOffset12 => elf::R_AARCH64_ADD_ABS_LO12_NC,
        RelocationKind::Arm64GotPage21 => elf::R_AARCH64_ADR_GOT_PAGE,
        RelocationKind::Arm64GotOffset12 => elf::R_AARCH64_LD64_GOT_LO12_NC,
    })
}
