//! The relocations that each CPU's C compilers write.

/// A [`Form`] with these bits, and this function from the field's address and its target to them.
macro_rules! form {
    ($mask:expr, $encode:expr) => {
        Form { mask: $mask, kind: tenon_image::RelocationKind::Instruction(&tenon_image::Field::new("C", $encode)) }
    };
}

mod aarch64;
mod arm;
mod riscv32;
mod x86_64;
mod xtensa;

use tenon_base::Cpu as Name;
use tenon_image::{Object, RelocationKind};

use crate::file::{Fault, File};

pub(crate) struct Cpu {
    /// Checks the file's calling convention. Rewrites its relocations so that each has its addend, and stands alone.
    pub prepare: fn(&mut File, &Object) -> Result<(), Fault>,
    /// Takes a relocation's type, and the first byte of its field.
    pub rule: fn(u32, u8) -> Rule,
    /// An entry of the GOT holds the symbol's address plus the addend. Otherwise the addend is added to the entry's address.
    pub has_addend_in_slot: bool,
    /// `None` if programs are static.
    pub loader: Option<Loader>,
}

/// The types of some dynamic relocations, and the layout of thread-local data.
pub(crate) struct Loader {
    pub copy: u32,
    pub thread_offset: u32,
    pub descriptor: u32,
    /// From the size and alignment of an executable's block, its offset from the thread pointer.
    pub block_start: fn(u64, u64) -> i64,
}

pub(crate) enum Rule {
    Field(Form, Via),
    Ignored,
    Unknown,
    Refused(&'static str),
    /// It is for thread-local data, on a CPU whose programs have none.
    ThreadLocal,
}

pub(crate) const NOT_PIC: &str = "which is not position-independent\ncompile it with `-fPIC`";

#[derive(Clone, Copy)]
pub(crate) struct Form {
    pub kind: RelocationKind,
    /// The field's bits, among the eight bytes at its offset.
    pub mask: u64,
}

const POINTER_32: Form = Form { kind: RelocationKind::Pointer, mask: 0xffff_ffff };
const POINTER_64: Form = Form { kind: RelocationKind::Pointer, mask: u64::MAX };
const RELATIVE_32: Form = Form { kind: RelocationKind::Relative32, mask: 0xffff_ffff };
const RELATIVE_64: Form = form!(u64::MAX, |place, target| Some(target.wrapping_sub(place)));

/// What a field refers to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Via {
    /// The symbol, which must be in the program.
    Direct,
    /// The symbol, which the loader may supply: this is a call or a pointer.
    Loader,
    Slot(Slot),
    /// The offset in the GOT of an entry with the symbol's address.
    SlotOffset,
    /// A thread-local variable's offset among those of the program.
    BlockOffset,
    /// Its offset from the thread pointer.
    ThreadOffset,
}

/// What an entry of the GOT holds. All but the first are for thread-local data.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Slot {
    Address,
    ThreadOffset,
    /// The argument of `__tls_get_addr`.
    Index,
    /// The same, for the start of the block.
    Module,
    /// A function that gives the offset from the thread pointer, and its argument.
    Descriptor,
}

impl Via {
    pub fn is_thread_local(self) -> bool {
        !matches!(self, Via::Direct | Via::Loader | Via::Slot(Slot::Address) | Via::SlotOffset)
    }
}

pub(crate) fn of(object: &Object) -> &'static Cpu {
    match object.target.cpu {
        Name::X86_64 => &x86_64::CPU,
        Name::Aarch64 => &aarch64::CPU,
        Name::Riscv32 => &riscv32::CPU,
        Name::Xtensa => &xtensa::CPU,
        Name::Arm => &arm::CPU,
    }
}

/// The distance in units of `1 << shift` bytes, if it is whole and fits in so many signed bits.
fn distance(from: u64, to: u64, shift: u32, bits: u32) -> Option<u64> {
    let bytes = Some(to.wrapping_sub(from) as i64).filter(|bytes| bytes.trailing_zeros() >= shift)?;
    tenon_image::signed_field(bytes >> shift, bits).map(u64::from)
}

fn other_convention(what: &str, object: &Object) -> Fault {
    Fault(format!("it {what}, unlike a program for {}", object.target.name))
}
