//! What the file writers need to know of a CPU. Each CPU's folder in the back end fills in one [`Machine`].

use crate::RelocationKind;

#[derive(Debug)]
pub struct Machine {
    pub architecture: object::Architecture,
    /// Fills the gaps between functions. It must fault when it is run.
    pub code_padding: u8,
    pub elf: ElfMachine,
    /// `None` if macOS does not run on the CPU.
    pub macho: Option<MachOMachine>,
    /// `None` if its executables are static, at a fixed address.
    pub dynamic: Option<DynamicLinking>,
}

#[derive(Debug)]
pub struct ElfMachine {
    pub e_machine: u16,
    pub e_flags: u32,
    /// The relocation type for [`RelocationKind::Pointer`].
    pub pointer_type: u32,
    /// For [`RelocationKind::SectionOffset32`].
    pub absolute32_type: u32,
    /// For [`RelocationKind::Relative32`].
    pub relative32_type: u32,
    /// Whether objects have a `.note.GNU-stack`. They should if the C compiler's do, or linkers warn.
    pub has_stack_note: bool,
    /// The contents of `.ARM.attributes`, for a CPU whose files follow Arm's supplement to ELF; see `elf/arm.rs`.
    pub arm_attributes: Option<&'static [u8]>,
}

#[derive(Debug)]
pub struct MachOMachine {
    pub cpu_type: u32,
    pub cpu_subtype: u32,
    /// How many signed bits the addend of an instruction's relocation may have, if there is a limit.
    pub addend_bits: Option<u32>,
    /// The compact unwind encoding that says "see the DWARF table".
    pub dwarf_unwind_mode: u32,
}

#[derive(Debug)]
pub struct DynamicLinking {
    /// A PLT stub: it jumps to the address in a GOT entry, to which its relocations refer.
    pub import_stub: Snippet,
    /// The start-up code of a static PIE, which `elf/self_relocation.rs` specifies. Its relocations refer to the plan.
    pub self_relocation: Snippet,
    /// The ELF relocation type that adds the load address.
    pub relative_type: u32,
    /// The ELF relocation type that fills a GOT entry.
    pub got_entry_type: u32,
    /// The ELF relocation types that give a thread-local variable's module, and its offset there.
    pub tls_index_types: [u32; 2],
}

/// Fixed machine code that refers to one symbol.
#[derive(Debug)]
pub struct Snippet {
    pub instructions: &'static [&'static [u8]],
    pub align: u64,
    /// The offset, kind and addend of each reference.
    pub relocations: &'static [(u64, RelocationKind, i64)],
}

impl Snippet {
    pub(crate) fn size(&self) -> usize {
        self.instructions.iter().map(|bytes| bytes.len()).sum()
    }
}

impl Machine {
    pub fn dynamic(&self) -> &DynamicLinking {
        self.dynamic.as_ref().expect("a target that loads libraries has a CPU that describes dynamic linking")
    }

    pub fn macho(&self) -> &MachOMachine {
        self.macho.as_ref().expect("a Mach-O target has a CPU that describes Mach-O")
    }
}
