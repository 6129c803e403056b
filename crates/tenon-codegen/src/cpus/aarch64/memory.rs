//! Loads and stores. Two in a row that touch neighbouring memory become one `ldp` or `stp`.

use tenon_image::signed_field;

use super::assemble::{Extension, Width, address_name, name};
use super::{Aarch64, SCRATCH};
use crate::emit::{Buffer, list};
use crate::register::{Bank, Reg};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Direction {
    Store,
    /// Zero-extends.
    Load,
    /// Sign-extends to 64 bits.
    SignedLoad,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Access {
    pub direction: Direction,
    pub bytes: u8,
    /// Never paired.
    pub volatile: bool,
}

impl Access {
    pub fn load(bytes: u32) -> Access {
        Access { direction: Direction::Load, bytes: bytes as u8, volatile: false }
    }

    pub fn store(bytes: u32) -> Access {
        Access { direction: Direction::Store, ..Access::load(bytes) }
    }

    fn scale(self) -> u32 {
        self.bytes.ilog2()
    }

    /// Whether the offset fits in one instruction.
    pub fn reaches(self, offset: i32) -> bool {
        self.scaled(offset).is_some() || (-256..256).contains(&offset)
    }

    fn scaled(self, offset: i32) -> Option<u32> {
        let (offset, bytes) = (u32::try_from(offset).ok()?, u32::from(self.bytes));
        (offset % bytes == 0 && offset / bytes < 0x1000).then_some(offset / bytes)
    }

    /// The bits that all addressing forms share.
    fn opcode(self, register: Reg) -> u32 {
        let kind = self.direction as u32 | if self.bytes == 16 { 2 } else { 0 };
        0x3800_0000 | (self.scale() % 4) << 30 | (register.bank() as u32) << 26 | kind << 22 | register.field()
    }

    fn register_text(self, register: Reg) -> String {
        match (self.bytes, self.direction) {
            (16, _) => format!("q{}", register.number()),
            (_, Direction::SignedLoad) => name(Width::Double, register).to_string(),
            (bytes, _) => name(Width::of_bytes(bytes.into()), register).to_string(),
        }
    }

    fn text(self, unscaled: bool, register: Reg) -> String {
        let stem = if self.direction == Direction::Store { "st" } else { "ld" };
        let sizes = if self.direction == Direction::SignedLoad { ["sb", "sh", "sw"] } else { ["b", "h", ""] };
        let size = sizes.get(self.scale() as usize).unwrap_or(&"");
        format!("{stem}{}r{size} {}", if unscaled { "u" } else { "" }, self.register_text(register))
    }
}

/// An access that may be merged with the next one into an `ldp` or `stp`.
#[derive(Clone, Copy)]
pub struct Single {
    access: Access,
    register: Reg,
    base: Reg,
    offset: i32,
}

impl Single {
    /// The two registers in memory order and the lower offset, if one instruction can do both.
    fn paired_with(self, next: Single) -> Option<([Reg; 2], i32)> {
        let (low, high) = if self.offset < next.offset { (self, next) } else { (next, self) };
        let bytes = i32::from(self.access.bytes);
        let alike = (self.access, self.base, self.register.bank()) == (next.access, next.base, next.register.bank());
        let independent =
            self.access.direction == Direction::Store || ![next.base, next.register].contains(&self.register);
        let placed =
            high.offset - low.offset == bytes && low.offset % bytes == 0 && (-64..64).contains(&(low.offset / bytes));
        (alike && independent && placed).then_some(([low.register, high.register], low.offset))
    }
}

/// How a pair's offset applies to its base.
#[derive(Clone, Copy)]
pub enum Indexing {
    AddAfter = 1,
    Offset = 2,
    AddBefore = 3,
}

impl Buffer<Aarch64> {
    /// An offset that does not fit goes through the scratch register.
    pub fn access(&mut self, access: Access, register: Reg, base: Reg, offset: i32) {
        if !access.reaches(offset) {
            self.load_constant(SCRATCH, i64::from(offset) as u64);
            return self.access_indexed(access, register, base, (SCRATCH, Extension::None, false));
        }
        let single = Single { access, register, base, offset };
        if let Some((registers, offset)) = self.take_back(|earlier| earlier.paired_with(single)) {
            return self.access_pair(access, registers, base, offset, Indexing::Offset);
        }
        let (start, scaled) = (self.here(), access.scaled(offset));
        list!(self, "{}, [{}, #{offset}]", access.text(scaled.is_none(), register), address_name(Width::Double, base));
        let field = scaled.map_or((offset as u32 & 0x1ff) << 12, |scaled| 1 << 24 | scaled << 10);
        self.word(access.opcode(register) | field | base.field() << 5);
        if access.bytes >= 4 && !access.volatile && access.direction != Direction::SignedLoad {
            self.note(start, single);
        }
    }

    /// The index is a 64-bit register or an extended 32-bit one, and is multiplied by the size if `scaled`.
    pub fn access_indexed(&mut self, access: Access, register: Reg, base: Reg, index: (Reg, Extension, bool)) {
        let (index, extension, scaled) = (index.0, index.1, index.2 && access.bytes > 1);
        if self.is_listing() {
            let how = match (extension, scaled) {
                (Extension::None, false) => String::new(),
                (_, false) => format!(", {}", extension.name()),
                (_, true) => format!(", {} #{}", extension.name(), access.scale()),
            };
            let (base, index) = (address_name(Width::Double, base), name(extension.source_width(), index));
            list!(self, "{}, [{base}, {index}{how}]", access.text(false, register));
        }
        let index = index.field() << 16 | (extension as u32) << 13 | u32::from(scaled) << 12;
        self.word(access.opcode(register) | 0x20_0800 | index | base.field() << 5);
    }

    pub fn access_pair(&mut self, access: Access, registers: [Reg; 2], base: Reg, offset: i32, indexing: Indexing) {
        let (loads, bank) = (access.direction == Direction::Load, registers[0].bank());
        if self.is_listing() {
            let ([first, second], base) =
                (registers.map(|it| access.register_text(it)), address_name(Width::Double, base));
            let address = match indexing {
                Indexing::AddAfter => format!("[{base}], #{offset}"),
                Indexing::Offset => format!("[{base}, #{offset}]"),
                Indexing::AddBefore => format!("[{base}, #{offset}]!"),
            };
            list!(self, "{} {first}, {second}, {address}", if loads { "ldp" } else { "stp" });
        }
        let size = (access.scale() - 2) << u32::from(bank == Bank::Integer);
        let offset = signed_field((offset >> access.scale()).into(), 7).expect("pairs are made only within reach");
        let form = size << 30 | (bank as u32) << 26 | (indexing as u32) << 23 | u32::from(loads) << 22;
        self.word(
            0x2800_0000 | form | offset << 15 | registers[1].field() << 10 | base.field() << 5 | registers[0].field(),
        );
    }
}
