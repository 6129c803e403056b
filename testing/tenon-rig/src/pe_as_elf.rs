//! Wraps a Windows executable that imports nothing as a Linux one, so that QEMU can run it.

use object::write::elf::{FileHeader, ProgramHeader, Writer};
use object::{Endianness, Object, ObjectSection, elf};

const PAGE: usize = 1 << 16;

/// The whole image becomes one segment, at the address that it was linked for.
pub(crate) fn convert(bytes: &[u8]) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let file = object::File::parse(bytes)?;
    let (base, mut image) = (file.relative_address_base(), Vec::new());
    for section in file.sections() {
        image.resize((section.address() - base) as usize, 0);
        image.extend(section.data()?);
        image.resize((section.address() + section.size() - base) as usize, 0);
    }
    let mut output = Vec::new();
    let mut writer = Writer::new(Endianness::Little, file.is_64(), &mut output);
    writer.reserve_file_header();
    writer.reserve_program_headers(1);
    let (offset, size) = (writer.reserve(image.len(), PAGE), image.len() as u64);
    writer.write_file_header(&FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: elf::ET_EXEC,
        e_machine: if file.is_64() { elf::EM_AARCH64 } else { elf::EM_386 },
        e_entry: file.entry(),
        e_flags: 0,
    })?;
    writer.write_align_program_headers();
    writer.write_program_header(&ProgramHeader {
        p_type: elf::PT_LOAD,
        p_flags: elf::PF_R | elf::PF_W | elf::PF_X,
        p_offset: offset as u64,
        p_vaddr: base,
        p_paddr: base,
        p_filesz: size,
        p_memsz: size,
        p_align: PAGE as u64,
    });
    writer.pad_until(offset);
    writer.write(&image);
    Ok(output)
}
