//! Whole images for a board.

mod formats;
mod layout;

pub use layout::Usage;
use tenon_base::Board;

use self::layout::Layout;
use crate::{Error, Object, SymbolId};

/// The section that holds the vector table, or the code that an image must start with.
pub const VECTORS: &str = ".vectors";

/// The first words of the table from which an image's start-up code learns its layout. `platform/bare/image/start.tn`
/// reads it.
#[derive(Clone, Copy)]
pub enum Fact {
    StackTop,
    RamEnd,
    StackBottom,
    /// Where the first values of the variables lie in flash. The variables follow the stack.
    DataImage,
    DataEnd,
    ZeroedEnd,
    /// The number of the test to run.
    Test,
    Vectors,
}

impl Fact {
    pub const COUNT: usize = Fact::Vectors as usize + 1;

    pub const fn offset(self) -> i32 {
        4 * self as i32
    }
}

/// What the back end knows of an image.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub facts: SymbolId,
    pub vectors: SymbolId,
    /// Whether the first vector is the first stack pointer.
    pub has_stack_vector: bool,
    /// `None` if the stack has no bound.
    pub stack: Option<u64>,
    /// The stack that reporting a fault needs. That uses the end of RAM, over the heap.
    pub fault_stack: u64,
    pub has_heap: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub enum Format {
    #[default]
    Elf,
    Bin,
    Hex,
    Uf2,
    EspImage,
}

pub struct Firmware {
    pub bytes: Vec<u8>,
    pub usage: Usage,
    /// Where an ELF file holds [`Fact::Test`].
    pub test_offset: usize,
}

pub fn firmware(mut object: Object, entry: SymbolId, plan: Plan, format: Format) -> Result<Firmware, Error> {
    let board: &Board = object.target.board.expect("only a board has images");
    if board.has_boot_block {
        formats::seal_boot_block(&mut object)?;
    }
    let layout = Layout::new(&object, board, plan)?;
    let mut set = |symbol: SymbolId, offset: i32, word: u64| {
        let at = object.symbols[symbol].definition.expect("the back end has defined it");
        let start = at.offset as usize + offset as usize;
        object.sections[at.section].bytes[start..start + 4].copy_from_slice(&(word as u32).to_le_bytes());
    };
    layout.facts.iter().for_each(|&(fact, word)| set(plan.facts, fact.offset(), word));
    if plan.has_stack_vector {
        set(plan.vectors, 0, layout.stack_top);
    }
    let mut test_offset = 0;
    let flash = || layout.flash(&object);
    let bytes = match format {
        Format::Elf => crate::elf::write(&object, Some(entry), None, |order, writer| {
            let (segments, placements) = layout.segments(&object, order, writer);
            let facts = object.symbols[plan.facts].definition.expect("the back end has defined it");
            test_offset = (placements[facts.section].offset + facts.offset) as usize + Fact::Test.offset() as usize;
            (segments, placements)
        })?,
        Format::Bin => flash()?,
        Format::Hex => formats::intel_hex(&flash()?, board.flash.start),
        Format::Uf2 => formats::uf2(&flash()?, board),
        Format::EspImage => {
            let start = object.address(entry, &layout.addresses).expect("the entry is defined");
            formats::esp_image(&flash()?, layout.code_bytes, start, board)?
        }
    };
    Ok(Firmware { bytes, usage: layout.usage, test_offset })
}
