//! Constant islands, for a CPU that loads constants from a short way after the load (Thumb).
//!
//! Constants wait until the function ends. If the first of them would then be out of reach, they are placed earlier:
//! after an instruction that does not fall through, or failing that behind a jump of their own.

use tenon_image::RelocationKind;
use tenon_ir::Symbol;

use super::buffer::{Buffer, Label, list};
use super::{Branch, Emit};
use crate::marks::Named;

/// What a prologue, a trap stub or one machine instruction can add to the code and the island together.
const MARGIN: usize = 160;
/// No branch grows larger than this.
const HOLE_BYTES: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Constant {
    Word(u32),
    Pair(u64),
    Address(Symbol),
    /// The distance to a symbol, or to its entry in the GOT, from `ahead` bytes after a label.
    Distance {
        kind: RelocationKind,
        symbol: Symbol,
        from: Label,
        ahead: i32,
    },
}

#[derive(Default)]
pub struct Island {
    waiting: Vec<(Label, Constant)>,
    /// The [`Buffer::extent`] at the first use of one.
    first_use: usize,
}

impl<C: Emit> Buffer<C> {
    /// The label of a constant that the next instruction can reach.
    pub fn constant_ahead(&mut self, constant: Constant) -> Label {
        match self.island.waiting.iter().find(|(_, known)| *known == constant) {
            Some(&(label, _)) => return label,
            None if self.island.waiting.is_empty() => self.island.first_use = self.extent(HOLE_BYTES),
            None => {}
        }
        let label = self.new_label();
        self.island.waiting.push((label, constant));
        label
    }

    /// Whether a constant might be out of reach if the island came after so many more bytes.
    #[inline]
    fn is_island_due(&self, upcoming: usize) -> bool {
        let size = |(_, constant): &(Label, Constant)| if matches!(constant, Constant::Pair(_)) { 8 } else { 4 };
        let (island, Some(reach)) = (&self.island, C::ISLAND_REACH) else { return false };
        !island.waiting.is_empty()
            && self.extent(HOLE_BYTES) - island.first_use + island.waiting.iter().map(size).sum::<usize>() + upcoming
                > reach - MARGIN
    }

    /// Comes before each machine instruction. `upcoming` is the size of any table that is part of it.
    #[inline]
    pub fn keep_island_in_reach(&mut self, upcoming: usize) {
        if self.is_island_due(upcoming) {
            let beyond = self.new_label();
            self.branch(C::Branch::ALWAYS, beyond);
            self.place_island();
            self.bind(beyond);
        }
    }

    /// Comes after an instruction that does not fall through, where an island needs no jump.
    #[inline]
    pub(super) fn offer_island(&mut self) {
        if self.is_island_due(MARGIN) {
            self.place_island();
        }
    }

    pub fn place_island(&mut self) {
        if self.island.waiting.is_empty() {
            return;
        }
        self.align(4, 3);
        let waiting = std::mem::take(&mut self.island.waiting);
        self.data(|buffer| waiting.into_iter().for_each(|(label, constant)| buffer.place_constant(label, constant)));
    }

    fn place_constant(&mut self, label: Label, constant: Constant) {
        self.bind(label);
        match constant {
            Constant::Word(word) => {
                list!(self, ".long {word:#x}");
                return self.bytes.extend(word.to_le_bytes());
            }
            Constant::Pair(bits) => {
                list!(self, ".quad {bits:#x}");
                return self.bytes.extend(bits.to_le_bytes());
            }
            Constant::Address(symbol) => {
                list!(self, ".long {}", Named(symbol));
                self.refer(RelocationKind::Pointer, symbol, 0);
            }
            Constant::Distance { kind, symbol, from, ahead } => {
                match kind.uses_got() {
                    true => list!(self, ".long {}(GOT_PREL) - ({from} + {ahead} - {label})", Named(symbol)),
                    false => list!(self, ".long {} - ({from} + {ahead})", Named(symbol)),
                }
                self.refer_from(from, kind, symbol, -ahead);
            }
        }
        self.bytes.extend([0; 4]);
    }
}
