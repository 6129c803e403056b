//! Trap stubs: the code that a failed check jumps to. A stub calls the runtime's trap handler, which never returns.
//!
//! Stubs follow the function's blocks, and identical ones are shared. In a function without a frame, the stub pushes a
//! frame record itself, so a check never forces a prologue on the normal path.

use tenon_base::IdVec;
use tenon_ir::{Origin, Symbol, TrapKind, Type};

use super::{CallKind, Emit, Emitter, Label, Transfer, list};
use crate::machine::Location;
use crate::regalloc::Move;
use crate::register::RegSet;
use crate::select::{Callee, Trap};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stub {
    kind: TrapKind,
    origin: Origin,
    details: Option<([Location; 2], Type)>,
    framed: bool,
}

impl<C: Emit> Emitter<'_, C> {
    pub(super) fn stub(&self, trap: Trap) -> Stub {
        let details = trap.details.map(|(operands, ty)| (operands.map(|operand| self.location(operand)), ty));
        Stub { kind: trap.kind, origin: self.origin, details, framed: self.framed }
    }

    /// The label of the stub for a check in the current instruction.
    pub fn trap_label(&mut self, trap: Trap) -> Label {
        let stub = self.stub(trap);
        *self.scratch.stub_labels.entry(stub).or_insert_with(|| {
            let label = self.buffer.new_label();
            self.scratch.stubs.push((label, stub));
            label
        })
    }

    pub(super) fn emit_trap_stubs(&mut self) {
        for index in 0..self.scratch.stubs.len() {
            let (label, stub) = self.scratch.stubs[index];
            self.scratch.stub_labels.remove(&stub);
            self.buffer.offer_island();
            self.buffer.bind(label);
            self.set_framed(stub.framed);
            self.list_source(stub.origin);
            self.emit_trap(stub);
        }
        self.scratch.stubs.clear();
    }

    pub(super) fn emit_trap(&mut self, stub: Stub) {
        let (module, conventions) = (self.context.module, self.context.conventions);
        list!(self.buffer, "{} trap: {}", C::COMMENT, stub.kind);
        let Some(handler) = crate::sections::trap_handler(module, self.section) else {
            return C::emit_transfer(self, Transfer::Fault);
        };
        // The handler takes the place in three arguments, and then the details. With only four registers, the last detail
        // passes through the first of them to the stack.
        let (registers, mut pushed) = (conventions.integer_arguments(), 0);
        let arguments: [_; 5] = std::array::from_fn(|index| conventions.for_caller(registers[index % registers.len()]));
        let (place, reported) = arguments.split_at(3);
        if let Some((locations, ty)) = stub.details {
            let moves = locations.iter().zip(reported).map(|(&from, &to)| Move { from, to: Location::Register(to) });
            // Nothing else is live, so the sequencer always finds a free register and needs no spill slot.
            let mut sequencer = std::mem::take(&mut self.scratch.sequencer);
            self.emit_moves(sequencer.order(moves, RegSet::EMPTY, conventions.registers(None), &mut IdVec::new()));
            self.scratch.sequencer = sequencer;
            if ty.bytes() < module.word().bytes() {
                reported[..2].iter().for_each(|&register| C::emit_zero_extension(self.buffer, register, ty));
            }
        }
        if !stub.framed {
            C::push_frame_record(self);
            self.announced = None;
            pushed += conventions.stack_align();
        }
        if stub.details.is_some() && registers.len() < arguments.len() {
            C::push_argument(self.buffer, reported[1]);
            pushed += conventions.stack_align();
        }
        let (file, line, column) =
            module.sources.locate(stub.origin.position).map_or((0, 0, 0), |at| (at.file.0, at.line, at.column));
        for (&register, number) in place.iter().zip([stub.kind as u32 | file << 8, line, column]) {
            C::emit_constant(self.buffer, register, number.into());
        }
        self.call(CallKind::Trap, Callee::Direct(Symbol::Function(handler)), stub.origin, pushed);
        // Windows looks up the frame by the return address, so that must still lie within the stub.
        if self.is_for_windows() {
            C::emit_transfer(self, Transfer::Fault);
        }
    }
}
