//! Calls, tail calls, function entry and return: the only place where argument positions become operands, loads and
//! stores.

use tenon_ir::{Call, Foreign, FunctionId, List, Symbol, Type, Value};

use super::{Action, Address, Base, Callee, Select, Selector};
use crate::convention::{Position, tail_calls};
use crate::machine::{FramePart, Remat, VReg};
use crate::register::{Reg, RegSet};

/// `al`, which tells a variadic System V function how many vector registers it was given.
const VECTOR_COUNT: Reg = Reg::integer(0);

/// The most that any convention returns in registers: four vectors, in the single registers of a Cortex-M.
const MAX_RESULTS: usize = 16;

#[derive(Clone, Copy)]
enum Target {
    Direct(FunctionId),
    Indirect(VReg),
}

impl<'a, C: Select> Selector<'a, C> {
    fn own_foreign(&self) -> Option<&'a Foreign> {
        self.declaration.signature.foreign.as_ref()
    }

    fn place_parameters(&mut self) -> Vec<Position> {
        let mut positions = std::mem::take(&mut self.scratch.positions);
        let types = self.declaration.signature.parameters.iter().map(|parameter| parameter.ty);
        self.out.incoming_bytes = self.context.conventions.place_arguments(self.own_foreign(), types, &mut positions);
        positions
    }

    /// A stack parameter stays where it is and is loaded when needed, unless a tail call may overwrite it.
    pub(super) fn note_stack_parameters(&mut self) {
        let (body, positions) = (self.body, self.place_parameters());
        let stable = self.out.incoming_bytes == 0 || tail_calls(body).next().is_none();
        for (&parameter, &position) in body.parameters().iter().zip(&positions) {
            let remat = match position {
                Position::Stack(offset) if stable => Remat::Incoming(body.ty(parameter), offset),
                Position::StackBlock { offset, .. } => Remat::FrameAddress(FramePart::Incoming, offset),
                _ => continue,
            };
            self.scratch.values[parameter].vreg = Some(self.remat(body.ty(parameter), remat));
        }
        self.scratch.positions = positions;
    }

    pub(super) fn select_entry(&mut self) {
        let (body, positions) = (self.body, self.place_parameters());
        let parameters = body.parameters().iter().copied().zip(positions.iter().copied());
        let wanted = |selector: &Self, index: usize| {
            let parameter = body.parameters()[index];
            Some((selector.scratch.values[parameter].vreg?, body.ty(parameter)))
        };
        let arriving = self.expect_halves(&positions, wanted);
        self.emit_action(|selector| {
            selector.receive(&positions, &arriving, false, wanted);
            Action::Entry
        });
        self.part_halves(&arriving);
        for (parameter, position) in parameters {
            if let (Some(vreg), Position::Stack(offset)) = (self.scratch.values[parameter].vreg, position)
                && self.remat_of(vreg).is_none()
            {
                C::load(
                    self,
                    vreg,
                    body.ty(parameter).bytes(),
                    Address { base: Base::Frame(FramePart::Incoming), offset },
                );
            }
        }
        self.scratch.positions = positions;
    }

    pub(super) fn select_return(&mut self, values: impl Iterator<Item = Value>) {
        let mut results = std::mem::take(&mut self.scratch.arguments);
        results.clear();
        results.extend(values.map(|value| (self.vreg(value), self.body.ty(value))));
        self.emit_return(&mut results);
        self.scratch.arguments = results;
    }

    fn emit_return(&mut self, results: &mut [(VReg, Type)]) {
        let mut positions = std::mem::take(&mut self.scratch.positions);
        self.context.conventions.place_results(
            self.own_foreign(),
            results.iter().map(|result| result.1),
            &mut positions,
        );
        self.join_halves(results, &positions, 0);
        self.emit_action(|selector| {
            for (&(vreg, _), &position) in results.iter().zip(&positions) {
                match position {
                    Position::Register(register) => _ = selector.read_in(vreg, register),
                    Position::X87 | Position::Upper => {}
                    _ => unreachable!("lowering returns through a pointer what does not fit the registers"),
                }
            }
            Action::Return
        });
        self.scratch.positions = positions;
    }

    pub(super) fn select_call(&mut self, value: Value, call: Call) {
        let body = self.body;
        let mut results = [(None, Type::Void); MAX_RESULTS];
        for (slot, result) in results.iter_mut().zip(body.results(value)) {
            *slot = (self.scratch.values[result].vreg, body.ty(result));
        }
        self.call(call, &results[..body.results(value).len()]);
    }

    fn call(&mut self, call: Call, results: &[(Option<VReg>, Type)]) {
        let foreign = call.foreign.map(|id| self.body.foreign(id));
        self.copy_stack_blocks(call, foreign);
        let (target, mut arguments) = self.operands_of(call);
        self.emit_call(target, foreign, &mut arguments, results);
        self.scratch.arguments = arguments;
    }

    /// Copies the aggregates that are passed on the stack. It comes before the other arguments, since a large copy is
    /// itself a call.
    fn copy_stack_blocks(&mut self, call: Call, foreign: Option<&Foreign>) {
        let Some(foreign) = foreign else { return };
        let mut positions = Vec::new();
        self.context.conventions.place_arguments(Some(foreign), std::iter::empty(), &mut positions);
        for (&argument, position) in self.body.list(call.arguments).iter().zip(positions) {
            if let Position::StackBlock { offset, size, align } = position {
                self.out.outgoing_align = self.out.outgoing_align.max(align.bytes() as u32);
                let from = self.address(argument, 0);
                if !self.copy_inline(
                    Address { base: Base::Frame(FramePart::Outgoing), offset },
                    from,
                    size.into(),
                    align,
                    false,
                ) {
                    let to = self.remat(self.word(), Remat::FrameAddress(FramePart::Outgoing, offset));
                    let arguments = [to, self.vreg(argument), self.constant(self.word(), size.into())];
                    self.call_runtime("block_copy", self.context.module.runtime.block_copy, arguments);
                }
            }
        }
    }

    fn operands_of(&mut self, call: Call) -> (Target, Vec<(VReg, Type)>) {
        let body = self.body;
        let mut arguments = std::mem::take(&mut self.scratch.arguments);
        arguments.clear();
        arguments.extend(body.list(call.arguments).iter().map(|&argument| (self.vreg(argument), body.ty(argument))));
        (body.direct_callee(&call).map_or_else(|| Target::Indirect(self.vreg(call.callee)), Target::Direct), arguments)
    }

    pub(super) fn call_runtime(&mut self, role: &'static str, function: Option<FunctionId>, arguments: [VReg; 3]) {
        if let Some(function) = self.runtime(role, function) {
            self.emit_call(Target::Direct(function), None, &mut arguments.map(|vreg| (vreg, self.word())), &[]);
        }
    }

    /// Places the arguments, and returns their positions and the stack that the callee may use.
    fn place(&mut self, target: Target, foreign: Option<&Foreign>, arguments: &[(VReg, Type)]) -> (Vec<Position>, u32) {
        let (conventions, mut positions) = (self.context.conventions, std::mem::take(&mut self.scratch.positions));
        let bytes = conventions.place_arguments(foreign, arguments.iter().map(|argument| argument.1), &mut positions);
        let callee = match target {
            Target::Direct(function) => Some(function),
            Target::Indirect(_) => None,
        };
        (positions, bytes.max(conventions.least_area(callee, foreign)))
    }

    /// Stores the stack arguments, and declares the others as operands of the instruction under construction.
    fn pass(&mut self, arguments: &[(VReg, Type)], positions: &[Position], foreign: Option<&Foreign>, area: FramePart) {
        for (&(vreg, ty), &position) in arguments.iter().zip(positions) {
            match position {
                Position::Register(register) => _ = self.read_in(vreg, self.context.conventions.for_caller(register)),
                Position::Stack(offset) => {
                    C::store(self, vreg, ty.bytes(), Address { base: Base::Frame(area), offset })
                }
                Position::StackBlock { .. } | Position::X87 | Position::Upper => {}
            }
        }
        if let Some(count) = foreign.and_then(|foreign| foreign.vector_count) {
            let count = self.constant(Type::I8, count.into());
            self.read_in(count, VECTOR_COUNT);
        }
    }

    fn emit_call(
        &mut self,
        target: Target,
        foreign: Option<&Foreign>,
        arguments: &mut [(VReg, Type)],
        results: &[(Option<VReg>, Type)],
    ) {
        let conventions = self.context.conventions;
        let (positions, bytes) = self.place(target, foreign, arguments);
        self.out.makes_calls = true;
        self.out.outgoing_bytes = self.out.outgoing_bytes.max(bytes);
        self.join_halves(arguments, &positions, bytes);
        let mut returned = std::mem::take(&mut self.scratch.result_positions);
        conventions.place_results(foreign, results.iter().map(|result| result.1), &mut returned);
        let wanted = |_: &Self, index: usize| results.get(index).and_then(|&(vreg, ty)| Some((vreg?, ty)));
        let arriving = self.expect_halves(&returned, wanted);
        self.emit_action(|selector| {
            let callee = match target {
                Target::Direct(function) => Callee::Direct(Symbol::Function(function)),
                Target::Indirect(vreg) => Callee::Indirect(selector.read(vreg)),
            };
            selector.pass(arguments, &positions, foreign, FramePart::Outgoing);
            selector.receive(&returned, &arriving, true, wanted);
            let known = match target {
                Target::Direct(function) if selector.context.module.functions[function].no_return => {
                    Some(RegSet::EMPTY)
                }
                Target::Direct(function) => selector.context.clobbers[function],
                Target::Indirect(_) => None,
            };
            selector.clobber(known.unwrap_or_else(|| conventions.clobbers(foreign)));
            Action::Call(callee)
        });
        self.part_halves(&arriving);
        (self.scratch.positions, self.scratch.result_positions) = (positions, returned);
    }

    pub(super) fn select_tail_call(&mut self, call: Call) {
        let (conventions, own) = (self.context.conventions, self.own_foreign());
        let foreign = call.foreign.map(|id| self.body.foreign(id));
        let (target, mut arguments) = self.operands_of(call);
        let (positions, bytes) = self.place(target, foreign, &arguments);
        let can_jump = conventions.convention(own) == conventions.convention(foreign)
            && conventions.window().is_none()
            && bytes <= own.map_or(conventions.tail_area, |own| own.stack_size)
            && !positions.iter().any(|position| matches!(position, Position::StackBlock { .. }))
            && self.results_agree(foreign);
        if can_jump {
            self.join_halves(&mut arguments, &positions, 0);
            self.emit_action(|selector| {
                let callee = match target {
                    Target::Direct(function) => Callee::Direct(Symbol::Function(function)),
                    Target::Indirect(vreg) => Callee::Indirect(selector.read_in(vreg, C::TAIL_CALL_TARGET)),
                };
                selector.pass(&arguments, &positions, foreign, FramePart::Incoming);
                Action::TailCall(callee)
            });
        }
        (self.scratch.positions, self.scratch.arguments) = (positions, arguments);
        if !can_jump {
            // A tail call is impossible with these C signatures or with register windows, so make an ordinary call and
            // return.
            let mut results: Vec<_> =
                self.declaration.signature.results.iter().map(|&ty| (self.temporary(ty), ty)).collect();
            self.call(call, &results.iter().map(|&(vreg, ty)| (Some(vreg), ty)).collect::<Vec<_>>());
            self.emit_return(&mut results);
        }
    }

    /// Whether a callee leaves its results where this function's caller looks for them.
    fn results_agree(&self, foreign: Option<&Foreign>) -> bool {
        let registers = |foreign| {
            let mut positions = Vec::new();
            self.context.conventions.place_results(
                foreign,
                self.declaration.signature.results.iter().copied(),
                &mut positions,
            );
            positions
        };
        foreign == self.own_foreign() || registers(foreign) == registers(self.own_foreign())
    }

    pub(super) fn select_syscall(&mut self, value: Value, inputs: List, action: Action<C::Op>) {
        let (body, syscall) = (self.body, C::LINUX_SYSCALL);
        self.emit_action(|selector| {
            for (&input, register) in body.list(inputs).iter().zip(syscall.inputs) {
                let vreg = selector.vreg(input);
                selector.read_in(vreg, register);
            }
            if let Some(result) = selector.scratch.values[value].vreg {
                selector.write_in(result, syscall.result);
            }
            selector.clobber(syscall.clobbers | syscall.result);
            action
        });
    }
}
