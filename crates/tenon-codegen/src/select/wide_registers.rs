//! The arguments and results of C calls that fill a vector or x87 register.
//!
//! The IR has each as two integers. They are joined just before the call or return, and parted just after, by way of
//! the frame. So no such register is live across another call, which on AArch64 would preserve only its low half.

use tenon_ir::Type;

use super::{Address, Base, Select, Selector};
use crate::convention::Position;
use crate::machine::{FramePart, VReg};

const BYTES: u32 = 16;

/// A vector or x87 register that is about to arrive, and where its two halves are wanted.
pub(super) struct Arriving {
    /// `None` on the x87 stack.
    whole: Option<VReg>,
    halves: [Option<(VReg, Type)>; 2],
}

/// The index of the low half of each.
fn low_halves(positions: &[Position]) -> impl DoubleEndedIterator<Item = usize> {
    (1..positions.len()).filter(|&index| positions[index] == Position::Upper).map(|index| index - 1)
}

impl<C: Select> Selector<'_, C> {
    /// Memory for one register, above the `taken` bytes of stack arguments.
    fn transit(&mut self, taken: u32) -> Address {
        let offset = taken.next_multiple_of(BYTES);
        self.out.outgoing_bytes = self.out.outgoing_bytes.max(offset + BYTES);
        self.needs_frame_at_entry = true;
        Address { base: Base::Frame(FramePart::Outgoing), offset: offset as i32 }
    }

    /// Replaces the low half of each vector register by the whole, and pushes what goes on the x87 stack.
    pub(super) fn join_halves(&mut self, values: &mut [(VReg, Type)], positions: &[Position], taken: u32) {
        for low in low_halves(positions).rev() {
            let address = self.transit(taken);
            for (&(vreg, ty), offset) in values[low..].iter().zip([0, 8]) {
                C::store(self, vreg, ty.bytes(), address.plus(offset));
            }
            if positions[low] == Position::X87 {
                C::move_x87(self, true, address);
            } else {
                values[low] = (self.temporary(Type::V128), Type::V128);
                C::load(self, values[low].0, BYTES, address);
            }
        }
    }

    /// `wanted` gives the virtual register for a position, if its value is used.
    pub(super) fn expect_halves(
        &mut self,
        positions: &[Position],
        wanted: impl Fn(&Self, usize) -> Option<(VReg, Type)>,
    ) -> Vec<Arriving> {
        let arriving = |low: usize| Arriving {
            whole: (positions[low] != Position::X87).then(|| self.temporary(Type::V128)),
            halves: [wanted(self, low), wanted(self, low + 1)],
        };
        low_halves(positions).map(arriving).collect()
    }

    /// Declares what arrives in registers as results of the instruction under construction.
    pub(super) fn receive(
        &mut self,
        positions: &[Position],
        arriving: &[Arriving],
        is_caller: bool,
        wanted: impl Fn(&Self, usize) -> Option<(VReg, Type)>,
    ) {
        let mut wholes = arriving.iter().map(|it| it.whole);
        for (index, &position) in positions.iter().enumerate() {
            let vreg = match positions.get(index + 1) {
                Some(Position::Upper) => wholes.next().flatten(),
                _ => wanted(self, index).map(|(vreg, _)| vreg),
            };
            if let (Some(vreg), Position::Register(register)) = (vreg, position) {
                self.write_in(vreg, if is_caller { self.context.conventions.for_caller(register) } else { register });
            }
        }
    }

    /// The x87 stack is emptied even if nothing wants its values.
    pub(super) fn part_halves(&mut self, arriving: &[Arriving]) {
        for Arriving { whole, halves } in arriving {
            let address = self.transit(0);
            match *whole {
                Some(vreg) => C::store(self, vreg, BYTES, address),
                None => C::move_x87(self, false, address),
            }
            for (half, offset) in halves.iter().zip([0, 8]) {
                if let &Some((vreg, ty)) = half {
                    C::load(self, vreg, ty.bytes(), address.plus(offset));
                }
            }
        }
    }
}
