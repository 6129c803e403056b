//! A board: what the compiler must know to make a whole image for a chip. `tenon-package` reads one from its file.

use std::path::PathBuf;

/// The module that a board's code becomes. No `use` can name it.
pub const BOARD_MODULE: &str = "@board";

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Region {
    pub start: u64,
    pub size: u64,
}

impl Region {
    pub fn end(self) -> u64 {
        self.start + self.size
    }

    pub fn overlaps(self, other: Region) -> bool {
        self.start < other.end() && other.start < self.end()
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Board {
    pub name: String,
    /// Where the image lies.
    pub flash: Region,
    /// Where the same bytes are read as data, on a chip that fetches instructions over another bus.
    pub flash_as_data: Option<u64>,
    pub ram: Region,
    /// The size of a stack that has no bound.
    pub stack_size: Option<u64>,
    /// How many levels of priority its interrupts have.
    pub priorities: u8,
    /// Names and numbers.
    pub interrupts: Vec<(String, i32)>,
    /// The image starts with the RP2040's block of 256 bytes, which the section `.boot2` fills.
    pub has_boot_block: bool,
    pub uf2_family: Option<u32>,
    pub esp_chip: Option<u16>,
    /// The command that runs an ELF image, without its path.
    pub runner: Option<String>,
    /// The file name and the text of its Tenon module.
    pub module: (String, String),
    /// Tenon source that gives each interrupt a constant. It is part of `std.board`.
    pub constants: String,
    /// The files that it was read from. A built-in board has none.
    pub inputs: Vec<PathBuf>,
}

/// The place of an interrupt handler in a vector table.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Vector {
    /// As the board numbers it. Cortex-M's own exceptions are negative.
    pub number: i32,
    /// A handler can interrupt only those of a lower priority.
    pub priority: u8,
}

impl Vector {
    /// The priorities of Cortex-M's `HardFault` and `NMI`, which are fixed.
    pub const HARD_FAULT: u8 = 254;
    pub const NMI: u8 = 255;

    pub fn can_be_masked(self) -> bool {
        self.priority < Vector::HARD_FAULT
    }
}
