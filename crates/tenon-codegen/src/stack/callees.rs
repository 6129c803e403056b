//! Which functions each call through a closure or a `dyn` value can reach.
//!
//! This is Andersen's analysis of the optimised IR. Every value and every word of memory has a set of *targets*:
//! functions, and places in objects. Targets flow along assignments, loads, stores and calls until nothing changes.
//! They survive any arithmetic and any width of access, so no `unsafe` code can hide one. An object is a slot, a
//! global or a call that allocates; a small function that allocates is looked at afresh for each call, so that one
//! `Vec`'s elements are not taken for another's.

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_base::{Id, IdVec, define_ids};
use tenon_ir::analysis::Cfg;
use tenon_ir::{BinaryOp, Body, Call, FunctionId, Module, Op, Origin, Symbol, Terminator, Type, Value};

use super::Unbounded;

/// Past so many facts, a call counts as reaching every function of its signature whose address is taken.
const MAX_FACTS: usize = 1 << 22;
/// A pointer that steps along would otherwise have no end of offsets.
const MAX_OFFSETS: u32 = 64;
const MAX_COPIED_WORDS: u64 = 32;
// A function is looked at afresh if it is this small and this near the allocator, while there is room.
const MAX_WRAPPER_VALUES: usize = 200;
const MAX_WRAPPER_DEPTH: usize = 3;
const MAX_NODES_FOR_WRAPPERS: usize = 1 << 22;

define_ids! { Node; Object; CallId; }

/// Memory that C or the system may know, and what lies at constant addresses.
const OUTSIDE: Object = Object(0);
/// What is given to a function that nothing calls.
const UNSUPPLIED: Object = Object(1);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target {
    Function(FunctionId),
    /// At this offset, or anywhere in it.
    Place(Object, Option<i32>),
}

/// What becomes of each target of a node. An access without an offset may be anywhere in the object.
#[derive(Clone, Copy)]
enum Rule {
    Flow(Node),
    Shift(Node, Option<i32>),
    Load { to: Node, at: Option<(i32, u32)> },
    Store { from: Node, at: Option<(i32, u32)> },
    Call(CallId),
    Escape,
}

#[derive(Default)]
struct NodeData {
    targets: Vec<Target>,
    rules: Vec<Rule>,
}

struct ObjectData {
    /// What is stored at an unknown offset, and so may be in any word.
    anywhere: Node,
    /// What is in any of its words.
    whole: Node,
    offsets: u32,
}

/// The nodes of one look at a function. Each value's is so far after `first`.
#[derive(Clone, Copy)]
struct Instance {
    first: Node,
    first_result: Node,
}

impl Instance {
    fn node(self, value: Value) -> Node {
        Node(self.first.0 + value.0)
    }
}

#[derive(Clone, Copy)]
struct IndirectCall {
    caller: FunctionId,
    instance: Instance,
    call: Call,
    /// `None` for a tail call.
    value: Option<Value>,
    origin: Origin,
}

pub struct Callees<'a> {
    module: &'a Module,
    word: i32,
    nodes: IdVec<Node, NodeData>,
    objects: IdVec<Object, ObjectData>,
    cells: FxHashMap<(Object, i32), Node>,
    offsets: FxHashSet<(Object, i32)>,
    facts: FxHashSet<(Node, Target)>,
    flows: FxHashSet<(Node, Node)>,
    /// Rules that have yet to be applied to targets.
    pending: Vec<(Rule, Target)>,
    unscanned: Vec<(FunctionId, Instance)>,
    instances: IdVec<FunctionId, Option<Instance>>,
    wrapper_depths: IdVec<FunctionId, Option<usize>>,
    calls: IdVec<CallId, IndirectCall>,
    found: FxHashMap<(FunctionId, Origin), Vec<Result<FunctionId, Unbounded>>>,
}

impl<'a> Callees<'a> {
    pub fn new(module: &'a Module) -> Callees<'a> {
        let mut this = Callees {
            module,
            word: module.target.word_bytes() as i32,
            nodes: IdVec::new(),
            objects: IdVec::new(),
            cells: FxHashMap::default(),
            offsets: FxHashSet::default(),
            facts: FxHashSet::default(),
            flows: FxHashSet::default(),
            pending: Vec::new(),
            unscanned: Vec::new(),
            instances: IdVec::filled(None, module.functions.len()),
            wrapper_depths: wrapper_depths(module),
            calls: IdVec::new(),
            found: FxHashMap::default(),
        };
        for _ in [OUTSIDE, UNSUPPLIED] {
            let object = this.new_object();
            this.give(this.objects[object].anywhere, Target::Place(object, None));
        }
        this.add_rule(this.objects[OUTSIDE].whole, Rule::Escape);
        module.globals.iter().for_each(|_| _ = this.new_object());
        for (id, global) in module.globals.entries() {
            for pointer in global.relocations() {
                let from = this.new_nodes(1);
                this.give(from, address_of(pointer.symbol, pointer.addend));
                let at = Some((pointer.offset as i32, this.word as u32));
                this.pending.push((Rule::Store { from, at }, address_of(Symbol::Global(id), 0)));
            }
        }
        this
    }

    /// Takes these functions as running too. Nothing is known of the arguments of one that `is_uncalled`.
    pub fn add(&mut self, functions: impl Iterator<Item = FunctionId>, is_uncalled: impl Fn(FunctionId) -> bool) {
        let module = self.module;
        if !module.bodies.iter().flatten().any(has_indirect_calls) {
            return;
        }
        for function in functions {
            let Some(body) = &module.bodies[function] else { continue };
            let instance = self.shared_instance(function);
            let is_for_c = module.functions[function].signature.foreign.is_some();
            if is_for_c {
                self.expose(function, instance);
            } else if is_uncalled(function) {
                for &parameter in body.parameters() {
                    self.give(instance.node(parameter), Target::Place(UNSUPPLIED, None));
                }
            }
        }
        loop {
            if let Some((function, instance)) = self.unscanned.pop() {
                self.scan(function, instance);
            } else if self.facts.len() + self.flows.len() + self.pending.len() > MAX_FACTS {
                return self.assume_every_address();
            } else if let Some((rule, target)) = self.pending.pop() {
                self.apply(rule, target);
            } else {
                return;
            }
        }
    }

    /// Where the indirect calls of this origin may go.
    pub fn at(&self, caller: FunctionId, origin: Origin) -> impl Iterator<Item = Result<FunctionId, Unbounded>> {
        self.found.get(&(caller, origin)).into_iter().flatten().copied()
    }

    fn new_nodes(&mut self, count: usize) -> Node {
        let first = self.nodes.next_id();
        self.nodes.as_vec_mut().resize_with(first.index() + count, NodeData::default);
        first
    }

    fn new_object(&mut self) -> Object {
        let (anywhere, whole) = (self.new_nodes(1), self.new_nodes(1));
        self.add_rule(anywhere, Rule::Flow(whole));
        self.objects.push(ObjectData { anywhere, whole, offsets: 0 })
    }

    fn give(&mut self, node: Node, target: Target) {
        if self.facts.insert((node, target)) {
            let NodeData { targets, rules } = &mut self.nodes[node];
            targets.push(target);
            self.pending.extend(rules.iter().map(|&rule| (rule, target)));
        }
    }

    fn add_rule(&mut self, node: Node, rule: Rule) {
        let NodeData { targets, rules } = &mut self.nodes[node];
        rules.push(rule);
        self.pending.extend(targets.iter().map(|&target| (rule, target)));
    }

    /// For a flow that may be found more than once.
    fn connect(&mut self, from: Node, to: Node) {
        if self.flows.insert((from, to)) {
            self.add_rule(from, Rule::Flow(to));
        }
    }

    fn cell(&mut self, object: Object, index: i32) -> Node {
        if let Some(&cell) = self.cells.get(&(object, index)) {
            return cell;
        }
        let cell = self.new_nodes(1);
        self.cells.insert((object, index), cell);
        self.add_rule(self.objects[object].anywhere, Rule::Flow(cell));
        self.add_rule(cell, Rule::Flow(self.objects[object].whole));
        cell
    }

    /// The words that an access touches, if they are known.
    fn words(&self, base: Option<i32>, at: Option<(i32, u32)>) -> Option<std::ops::RangeInclusive<i32>> {
        let (offset, bytes) = at?;
        let first = base?.checked_add(offset)?;
        Some(first.div_euclid(self.word)..=first.checked_add(bytes as i32 - 1)?.div_euclid(self.word))
    }

    fn apply(&mut self, rule: Rule, target: Target) {
        match (rule, target) {
            (Rule::Shift(to, by), Target::Place(object, offset)) => {
                let moved = offset.zip(by).and_then(|(offset, by)| offset.checked_add(by)).filter(|&moved| {
                    let count = &mut self.objects[object].offsets;
                    *count += u32::from(*count < MAX_OFFSETS && self.offsets.insert((object, moved)));
                    self.offsets.contains(&(object, moved))
                });
                self.give(to, Target::Place(object, moved));
            }
            (Rule::Flow(to) | Rule::Shift(to, _), _) => self.give(to, target),
            (Rule::Load { to, at }, Target::Place(object, offset)) => match self.words(offset, at) {
                Some(words) => words.for_each(|index| {
                    let cell = self.cell(object, index);
                    self.connect(cell, to);
                }),
                None => self.connect(self.objects[object].whole, to),
            },
            (Rule::Store { .. }, Target::Place(UNSUPPLIED, _)) => {}
            (Rule::Store { from, at }, Target::Place(object, offset)) => match self.words(offset, at) {
                Some(words) => words.for_each(|index| {
                    let cell = self.cell(object, index);
                    self.connect(from, cell);
                }),
                None => self.connect(from, self.objects[object].anywhere),
            },
            (Rule::Escape, Target::Place(object, _)) if object != UNSUPPLIED => {
                self.connect(self.objects[object].whole, self.objects[OUTSIDE].anywhere);
                self.connect(self.objects[OUTSIDE].whole, self.objects[object].anywhere);
            }
            (Rule::Call(id), Target::Function(callee)) if self.fits(id, callee) => {
                let IndirectCall { caller, instance, call, value, .. } = self.calls[id];
                self.note(id, Ok(callee));
                self.bind(caller, instance, call, value, callee);
            }
            (Rule::Call(id), Target::Place(UNSUPPLIED, _)) => {
                self.note(id, Err(Unbounded::Unsupplied(self.calls[id].caller)))
            }
            _ => {}
        }
    }

    fn note(&mut self, id: CallId, callee: Result<FunctionId, Unbounded>) {
        self.found.entry((self.calls[id].caller, self.calls[id].origin)).or_default().push(callee);
    }

    fn body(&self, function: FunctionId) -> &'a Body {
        self.module.bodies[function].as_ref().expect("only a function with a body is looked at")
    }

    fn fits(&self, id: CallId, callee: FunctionId) -> bool {
        let IndirectCall { caller, call, value, .. } = self.calls[id];
        let body = self.body(caller);
        let results: Vec<Type> = match value {
            Some(value) => body.results(value).map(|result| body.ty(result)).collect(),
            None => self.module.functions[caller].signature.results.clone(),
        };
        let arguments = body.list(call.arguments).iter().map(|&argument| body.ty(argument));
        self.module.functions[callee].accepts(arguments, results.into_iter(), call.foreign.is_some())
    }

    fn assume_every_address(&mut self) {
        let given = self.nodes.iter().flat_map(|node| &node.targets).filter_map(|&target| match target {
            Target::Function(function) => Some(function),
            Target::Place(..) => None,
        });
        let mut taken: Vec<FunctionId> = given.collect();
        taken.sort_unstable();
        taken.dedup();
        for id in self.calls.ids().filter(|&id| self.calls[id].call.foreign.is_none()).collect::<Vec<_>>() {
            for &callee in &taken {
                if self.fits(id, callee) {
                    self.note(id, Ok(callee));
                }
            }
        }
    }

    fn new_instance(&mut self, function: FunctionId) -> Instance {
        let first = self.new_nodes(self.body(function).values.len());
        let first_result = self.new_nodes(self.module.functions[function].signature.results.len());
        self.unscanned.push((function, Instance { first, first_result }));
        Instance { first, first_result }
    }

    fn shared_instance(&mut self, function: FunctionId) -> Instance {
        let instance = self.instances[function].unwrap_or_else(|| self.new_instance(function));
        *self.instances[function].insert(instance)
    }

    /// Lets C call the function.
    fn expose(&mut self, function: FunctionId, instance: Instance) {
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

    fn bind(&mut self, caller: FunctionId, instance: Instance, call: Call, value: Option<Value>, callee: FunctionId) {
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
            body.list(call.arguments).iter().for_each(|&argument| self.connect(instance.node(argument), anywhere));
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

    fn scan(&mut self, function: FunctionId, instance: Instance) {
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
                _ => {}
            }
            for edge in body[block].terminator.edges() {
                for (&argument, &parameter) in body.list(edge.arguments).iter().zip(&body[edge.block].parameters) {
                    self.add_rule(instance.node(argument), Rule::Flow(instance.node(parameter)));
                }
            }
        }
    }

    /// Merely calling a function does not take its address.
    fn take_address(&mut self, body: &Body, instance: Instance, value: Value) {
        if let Op::FunctionAddress(function) = body.op(value) {
            self.give(instance.node(value), Target::Function(function));
        }
    }

    fn scan_instruction(&mut self, function: FunctionId, instance: Instance, value: Value) {
        let (body, own) = (self.body(function), instance.node(value));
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
            Op::AtomicSwap { address, value } => {
                add(address, Rule::Load { to: own, at: None });
                add(address, Rule::Store { from: instance.node(value), at: None });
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

fn address_of(symbol: Symbol, addend: i32) -> Target {
    match symbol {
        Symbol::Function(function) => Target::Function(function),
        Symbol::Global(global) => Target::Place(Object(UNSUPPLIED.0 + 1 + global.0), Some(addend)),
    }
}

fn calls(body: &Body) -> impl Iterator<Item = Call> {
    let inner = body.blocks.iter().flat_map(|block| &block.instructions).filter_map(|&value| match body.op(value) {
        Op::Call(call) => Some(call),
        _ => None,
    });
    inner.chain(crate::convention::tail_calls(body).copied())
}

fn has_indirect_calls(body: &Body) -> bool {
    calls(body).any(|call| body.direct_callee(&call).is_none())
}

/// For each small function with results, the fewest calls that lead from it to the allocator.
fn wrapper_depths(module: &Module) -> IdVec<FunctionId, Option<usize>> {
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
