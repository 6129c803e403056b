//! Generates the points-to constraints for a function's instructions and calls.

use tenon_base::{Id, IdVec};
use tenon_ir::analysis::Cfg;
use tenon_ir::{BinaryOp, Body, Call, Control, FunctionId, Module, Op, Origin, Symbol, Terminator, TrapKind, Value};

use super::{Callees, IndirectCall, Instance, Node, OUTSIDE, Object, ObjectData, Rule, Target, address_of};
use crate::stack::Unbounded;

const MAX_COPIED_WORDS: u64 = 32;
// A function is analysed separately for each call if it is this small and this few calls away from the allocator.
const MAX_WRAPPER_VALUES: usize = 200;
const MAX_WRAPPER_DEPTH: usize = 3;
const MAX_NODES_FOR_WRAPPERS: usize = 1 << 22;

impl Callees<'_> {
    fn new_instance(&mut self, function: FunctionId) -> Instance {
        let first = self.new_nodes(self.body(function).values.len());
        let first_result = self.new_nodes(self.module.functions[function].signature.results.len());
        let (instance, parameters) = (Instance { first, first_result }, self.body(function).parameters());
        self.unscanned.push((function, instance));
        self.uses[function].parameters.extend(parameters.iter().map(|&parameter| instance.node(parameter)));
        instance
    }

    pub(super) fn shared_instance(&mut self, function: FunctionId) -> Instance {
        let instance = self.instances[function].unwrap_or_else(|| self.new_instance(function));
        *self.instances[function].insert(instance)
    }

    /// Models calls from C: the arguments come from outside, and the results escape.
    pub(super) fn expose(&mut self, function: FunctionId, instance: Instance) {
        let ObjectData { anywhere, whole, .. } = self.objects[OUTSIDE];
        self.body(function).parameters().iter().for_each(|&parameter| self.connect(whole, instance.node(parameter)));
        for index in 0..self.module.functions[function].signature.results.len() {
            self.connect(Node(instance.first_result.0 + index as u32), anywhere);
        }
    }

    fn result_nodes(&self, caller: FunctionId, instance: Instance, value: Option<Value>) -> Vec<Node> {
        let own = 0..self.module.functions[caller].signature.results.len() as u32;
        match value {
            Some(value) => self.body(caller).results(value).map(|result| instance.node(result)).collect(),
            None => own.map(|index| Node(instance.first_result.0 + index)).collect(),
        }
    }

    pub(super) fn bind(
        &mut self,
        caller: FunctionId,
        instance: Instance,
        call: Call,
        value: Option<Value>,
        callee: FunctionId,
    ) {
        let (arguments, results) = (self.body(caller).list(call.arguments), self.result_nodes(caller, instance, value));
        let runtime = &self.module.runtime;
        if runtime.is_heap_function(callee) {
            for result in results.into_iter().filter(|_| runtime.live_blocks != Some(callee)) {
                let block = self.new_object();
                self.give(result, Target::Place(block, Some(0)));
                if runtime.reallocate == Some(callee) {
                    self.connect(instance.node(arguments[0]), result);
                }
            }
            return;
        }
        let (depth, callers) = (self.wrapper_depths[callee], self.wrapper_depths[caller]);
        let is_afresh =
            depth.is_some() && (callers.is_none() || depth < callers) && self.nodes.len() < MAX_NODES_FOR_WRAPPERS;
        let inner = if is_afresh { self.new_instance(callee) } else { self.shared_instance(callee) };
        for (&argument, &parameter) in arguments.iter().zip(self.body(callee).parameters()) {
            self.connect(instance.node(argument), inner.node(parameter));
        }
        for (index, result) in (0..).zip(results) {
            self.connect(Node(inner.first_result.0 + index), result);
        }
    }

    fn call(&mut self, caller: FunctionId, instance: Instance, call: Call, value: Option<Value>, origin: Origin) {
        let body = self.body(caller);
        let callee = body.direct_callee(&call);
        if let Some(callee) = callee.filter(|&callee| self.module.bodies[callee].is_some()) {
            return self.bind(caller, instance, call, value, callee);
        }
        if call.foreign.is_some() {
            let ObjectData { anywhere, whole, .. } = self.objects[OUTSIDE];
            let is_system = callee.is_some_and(|callee| self.module.functions[callee].is_system);
            for &argument in body.list(call.arguments) {
                self.uses[caller].reads.push(instance.node(argument));
                if !is_system {
                    self.connect(instance.node(argument), anywhere);
                }
            }
            self.result_nodes(caller, instance, value).into_iter().for_each(|result| self.connect(whole, result));
        }
        if callee.is_none() {
            let id = self.calls.push(IndirectCall { caller, instance, call, value, origin });
            match call.foreign {
                Some(_) => self.note(id, Err(Unbounded::CPointer(caller))),
                None => self.add_rule(instance.node(call.callee), Rule::Call(id)),
            }
        }
    }

    pub(super) fn scan(&mut self, function: FunctionId, instance: Instance) {
        let body = self.body(function);
        let slots: Vec<Object> = body.slots.iter().map(|_| self.new_object()).collect();
        for (value, instruction) in body.values.entries() {
            let target = match instruction.op {
                Op::SlotAddress(slot) => Target::Place(slots[slot.index()], Some(0)),
                Op::GlobalAddress(global) => address_of(Symbol::Global(global), 0),
                Op::Constant(0x1000..) | Op::Syscall(_) if instruction.ty == self.module.word() => {
                    Target::Place(OUTSIDE, None)
                }
                _ => continue,
            };
            self.give(instance.node(value), target);
        }
        for &block in Cfg::new(body).order() {
            for &value in &body[block].instructions {
                match body.op(value) {
                    Op::Call(call) => {
                        body.list(call.arguments).iter().for_each(|&it| self.take_address(body, instance, it))
                    }
                    _ => body.for_each_operand(value, |operand| self.take_address(body, instance, operand)),
                }
                self.scan_instruction(function, instance, value);
            }
            body.for_each_terminator_operand(block, |operand| self.take_address(body, instance, operand));
            match body[block].terminator {
                Terminator::Return(values) => (0..).zip(body.list(values)).for_each(|(index, &value)| {
                    self.add_rule(instance.node(value), Rule::Flow(Node(instance.first_result.0 + index)));
                }),
                Terminator::TailCall(call) => self.call(function, instance, call, None, body[block].origin),
                // The trap handler reads the message.
                Terminator::Trap { kind: TrapKind::Text, details: Some([text, _]) } => {
                    self.uses[function].reads.push(instance.node(text))
                }
                _ => {}
            }
            for edge in body[block].terminator.edges() {
                for (&argument, &parameter) in body.list(edge.arguments).iter().zip(&body[edge.block].parameters) {
                    self.add_rule(instance.node(argument), Rule::Flow(instance.node(parameter)));
                }
            }
        }
    }

    /// A function's address counts as taken wherever it is an operand, other than as the callee of a call.
    fn take_address(&mut self, body: &Body, instance: Instance, value: Value) {
        if let Op::FunctionAddress(function) = body.op(value) {
            self.give(instance.node(value), Target::Function(function));
        }
    }

    fn scan_instruction(&mut self, function: FunctionId, instance: Instance, value: Value) {
        let (body, own) = (self.body(function), instance.node(value));
        if let Op::Load { address, .. }
        | Op::Copy { from: address, .. }
        | Op::Check { left: address, trap: TrapKind::Text, .. } = body.op(value)
        {
            self.uses[function].reads.push(instance.node(address));
        }
        let mut add = |operand: Value, rule| self.add_rule(instance.node(operand), rule);
        match body.op(value) {
            Op::Binary(BinaryOp::Offset, base, bytes) => {
                add(base, Rule::Shift(own, body.signed_constant(bytes).and_then(|bytes| bytes.try_into().ok())));
            }
            Op::Binary(..) | Op::Checked(..) | Op::Lanes(..) | Op::Unary(..) => {
                body.for_each_operand(value, |operand| add(operand, Rule::Shift(own, None)));
            }
            Op::Convert(_, operand) | Op::Splat(operand) => add(operand, Rule::Flow(own)),
            Op::Select { then, otherwise, .. } => [then, otherwise].into_iter().for_each(|it| add(it, Rule::Flow(own))),
            Op::Load { address, offset, .. } => {
                add(address, Rule::Load { to: own, at: Some((offset, body.ty(value).bytes())) })
            }
            Op::Store { address, offset, value, .. } => {
                add(address, Rule::Store { from: instance.node(value), at: Some((offset, body.ty(value).bytes())) });
            }
            Op::Atomic(_, operands) => {
                let (address, values) = (body.list(operands)[0], &body.list(operands)[1..]);
                let at = Some((0, values.first().map_or(body.ty(value), |&value| body.ty(value)).bytes()));
                add(address, Rule::Load { to: own, at });
                values.iter().for_each(|&value| add(address, Rule::Store { from: instance.node(value), at }));
            }
            Op::Control(Control::Publish, pointer) => {
                self.connect(instance.node(body.list(pointer)[0]), self.objects[OUTSIDE].anywhere);
            }
            Op::Fill { to, byte, .. } => add(to, Rule::Store { from: instance.node(byte), at: None }),
            Op::Copy { to, from, size, .. } => {
                let word = self.word as u64;
                let pieces: Vec<_> = match body.constant(size).filter(|&size| size <= MAX_COPIED_WORDS * word) {
                    Some(size) => (0..size)
                        .step_by(word as usize)
                        .map(|at| Some((at as i32, word.min(size - at) as u32)))
                        .collect(),
                    None => vec![None],
                };
                for at in pieces {
                    let carried = self.new_nodes(1);
                    self.add_rule(instance.node(from), Rule::Load { to: carried, at });
                    self.add_rule(instance.node(to), Rule::Store { from: carried, at });
                }
            }
            Op::Call(call) => self.call(function, instance, call, Some(value), body[value].origin),
            _ => {}
        }
    }
}

fn calls(body: &Body) -> impl Iterator<Item = Call> {
    let inner = body.blocks.iter().flat_map(|block| &block.instructions).filter_map(|&value| match body.op(value) {
        Op::Call(call) => Some(call),
        _ => None,
    });
    inner.chain(crate::convention::tail_calls(body).copied())
}

pub(super) fn has_indirect_calls(body: &Body) -> bool {
    calls(body).any(|call| body.direct_callee(&call).is_none())
}

/// For each small function with results, the fewest calls that lead from it to the allocator.
pub(super) fn wrapper_depths(module: &Module) -> IdVec<FunctionId, Option<usize>> {
    let mut depths = IdVec::filled(None, module.functions.len());
    [module.runtime.allocate, module.runtime.reallocate].into_iter().flatten().for_each(|id| depths[id] = Some(0));
    for depth in 1..=MAX_WRAPPER_DEPTH {
        for (id, body) in module.bodies.entries().filter_map(|(id, body)| Some((id, body.as_ref()?))) {
            let is_small =
                body.values.len() <= MAX_WRAPPER_VALUES && !module.functions[id].signature.results.is_empty();
            let is_nearer = |call| body.direct_callee(&call).is_some_and(|callee| depths[callee] == Some(depth - 1));
            if depths[id].is_none() && is_small && !has_indirect_calls(body) && calls(body).any(is_nearer) {
                depths[id] = Some(depth);
            }
        }
    }
    depths
}
