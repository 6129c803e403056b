//! Splits loads and stores into pieces that are no wider than a word or than their alignment allows.

use tenon_ir::{Access, Align, BinaryOp, Type, Value};

use super::{Parts, Rewriter};

impl Rewriter<'_> {
    /// The type and the access of each piece of a `ty` at this alignment, and their offsets. A float is aligned to a word.
    fn pieces(&self, ty: Type, access: Access) -> (Type, Access, impl Iterator<Item = u32> + use<>) {
        // A device's registers take no unaligned access on any CPU.
        let is_whole = ty.is_float() || self.native_ops.unaligned_accesses && !access.volatile;
        let align = u64::from(ty.bytes()).min(access.align.bytes());
        let piece = if is_whole { ty } else { Type::integer(align as u32).expect("it is a power of two") };
        (piece, Access { align: Align::new(align), ..access }, (0..ty.bytes()).step_by(piece.bytes() as usize))
    }

    pub(super) fn load(&mut self, ty: Type, address: Value, mut offset: i32, access: Access) -> Parts {
        let address = self.one(address);
        let loaded = if access.align.bytes() < 4 { ty.as_integer() } else { ty };
        let parts = self.each_part(loaded, |this, ty| {
            offset += 4;
            this.load_part(ty, address, offset - 4, access)
        });
        if loaded == ty { parts } else { self.reinterpreted(parts, ty) }
    }

    fn load_part(&mut self, ty: Type, address: Value, offset: i32, access: Access) -> Value {
        let (piece, access, offsets) = self.pieces(ty, access);
        if piece == ty {
            return self.ir.load(ty, address, offset, access);
        }
        offsets.fold(self.ir.constant(ty, 0), |whole, at| {
            let loaded = self.ir.load(piece, address, offset + at as i32, access);
            let extended = self.ir.resize(loaded, ty, false);
            let placed = self.with(BinaryOp::ShiftLeft, extended, 8 * at);
            self.binary(BinaryOp::Or, whole, placed)
        })
    }

    pub(super) fn store(&mut self, address: Value, offset: i32, value: Value, access: Access) {
        let address = self.one(address);
        let parts = if access.align.bytes() < 4 { self.bits(value) } else { self.parts(value) };
        for (part, offset) in parts.iter().zip([offset, offset + 4]) {
            let (piece, access, offsets) = self.pieces(self.ir.ty(part), access);
            for at in offsets {
                let lowered = if at == 0 { part } else { self.with(BinaryOp::UnsignedShiftRight, part, 8 * at) };
                let cut = if piece == self.ir.ty(part) { part } else { self.ir.resize(lowered, piece, false) };
                self.ir.store(address, offset + at as i32, cut, access);
            }
        }
    }
}
