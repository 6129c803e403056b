//! Emits the intrinsics that threads are built on.
//!
//! The library chooses among them by tests that are constant. One that this target lacks is still lowered, in a branch
//! that never runs, so it gives any value.

use tenon_base::{Cpu, Feature};
use tenon_ir::{AtomicOp, Control, Ordering, Value};

use super::{Emitter, Parts};
use crate::context::Lowered;
use crate::repr::Repr;

impl Emitter<'_> {
    pub(super) fn has_atomic(&self, op: AtomicOp, repr: &Repr) -> bool {
        let is_plain = matches!(op, AtomicOp::Load | AtomicOp::Store);
        [4, self.context.word.bytes()].contains(&repr.size)
            && (is_plain || self.context.program.target.has(Feature::Atomics))
    }

    /// `words` are the operands, and then the number of the ordering.
    pub(super) fn atomic(&mut self, op: AtomicOp, repr: &Repr, words: &[Value], result: &Repr) -> Parts {
        let Some((&order, operands)) = words.split_last().filter(|_| self.has_atomic(op, repr)) else {
            return self.gather_parts(&[], result);
        };
        let emit = |this: &mut Self, order: Ordering| {
            let old = this.ir.atomic(op, order, repr.scalar(), operands);
            Parts::from_iter((op != AtomicOp::Store).then_some(old))
        };
        if let Some(number) = self.ir.body.constant(order) {
            return emit(self, Ordering::ALL[number as usize]);
        }
        let (blocks, after) = ([(); 3].map(|()| self.ir.block()), self.ir.block());
        let old = result.parts.iter().map(|part| self.ir.block_parameter(after, part.ty)).collect();
        self.switch(order, &[(0, blocks[0]), (1, blocks[1])], blocks[2]);
        for (block, &order) in blocks.into_iter().zip(Ordering::ALL) {
            self.ir.switch_to(block);
            let old = emit(self, order);
            self.ir.jump(after, &old);
        }
        self.ir.switch_to(after);
        old
    }

    pub(super) fn control(&mut self, control: Control, operands: &[Value]) -> Lowered<Parts> {
        let target = self.context.program.target;
        if control.is_for_chips() && !target.is_chip() {
            let error = self.refusal(format!("only a chip can do this, and the target is {}", target.name));
            return Err(error.note("give `--board`, or a chip as the `--target`").into());
        }
        match operands.first().filter(|_| control.names_register()).map(|&number| self.ir.body.constant(number)) {
            Some(None) => return Err(self.refusal("the number of a control register must be a constant").into()),
            Some(Some(number)) if !target.has_control_register(number) => {
                return Err(self.refusal(format!("{} has no control register {number}", target.name)).into());
            }
            _ => {}
        }
        let value = match control {
            Control::ThreadPointer if matches!(self.context.program.target.cpu, Cpu::Riscv32 | Cpu::Xtensa) => {
                self.ir.undefined(self.context.word)
            }
            _ => self.ir.control(control, operands),
        };
        Ok(Parts::from_iter(control.has_result().then_some(value)))
    }
}
