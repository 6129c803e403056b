//! Writes a body from top to bottom, inferring types and reusing equal constants and addresses.
//!
//! After a terminator there is no current block, and whatever is written until the next [`Builder::switch_to`] is
//! dropped. So a caller may lower the code after a `return` like any other.

use std::cell::Cell;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tenon_base::{recycle, settle};

use crate::{
    Access, Align, Atomic, AtomicOp, BinaryOp, Block, BlockData, Body, Call, CheckedOp, Condition, Control, Conversion,
    Edge, FloatCondition, Foreign, FunctionId, GlobalId, Instruction, Op, Ordering, Origin, Slot, SlotData, Switch,
    Terminator, TrapKind, Type, UnaryOp, Value,
};

thread_local! {
    static VALUES: Cell<Vec<Instruction>> = const { Cell::new(Vec::new()) };
    static BLOCKS: Cell<Vec<BlockData>> = const { Cell::new(Vec::new()) };
}

pub struct Builder {
    pub body: Body,
    /// The source position of what is written next.
    pub position: u32,
    word: Type,
    current: Option<Block>,
    /// The current block's instructions, gathered here so that each block allocates once.
    pending: Vec<Value>,
    constants: FxHashMap<(u64, Type), Value>,
    /// The remaining constants and addresses that have been made, for reuse.
    floating: FxHashMap<(Op, Type), Value>,
    slot_addresses: Vec<Value>,
}

impl Builder {
    /// Starts in an entry block with these parameters.
    pub fn new(word: Type, parameters: impl IntoIterator<Item = Type>) -> Builder {
        let mut body = Body::default();
        (body.values, body.blocks) = (VALUES.take().into(), BLOCKS.take().into());
        let entry = body.add_block();
        for ty in parameters {
            body.add_parameter(entry, ty);
        }
        Builder {
            body,
            position: 0,
            word,
            current: Some(entry),
            pending: Vec::with_capacity(64),
            constants: FxHashMap::with_capacity_and_hasher(56, Default::default()),
            floating: FxHashMap::with_capacity_and_hasher(28, Default::default()),
            slot_addresses: Vec::new(),
        }
    }

    /// Blocks that were given no terminator end in [`Terminator::Unreachable`].
    pub fn finish(mut self) -> Body {
        self.leave_block();
        settle(&VALUES, self.body.values.as_vec_mut());
        settle(&BLOCKS, self.body.blocks.as_vec_mut());
        self.body
    }

    /// Throws the body away, and leaves its buffers for the next.
    pub fn discard(mut self) {
        self.leave_block();
        recycle(&VALUES, self.body.values.as_vec_mut());
        recycle(&BLOCKS, self.body.blocks.as_vec_mut());
    }

    pub fn word(&self) -> Type {
        self.word
    }

    pub fn ty(&self, value: Value) -> Type {
        self.body.ty(value)
    }

    /// A parameter of the function.
    pub fn parameter(&self, index: usize) -> Value {
        self.body.parameters()[index]
    }

    pub fn block(&mut self) -> Block {
        self.body.add_block()
    }

    pub fn block_parameter(&mut self, block: Block, ty: Type) -> Value {
        self.body.add_parameter(block, ty)
    }

    pub fn current_block(&self) -> Option<Block> {
        self.current
    }

    /// Goes on after the block's last instruction, before any terminator that it has.
    pub fn switch_to(&mut self, block: Block) {
        self.leave_block();
        self.current = Some(block);
    }

    fn leave_block(&mut self) {
        if let Some(block) = self.current.take() {
            self.body[block].instructions.extend_from_slice(&self.pending);
        }
        self.pending.clear();
    }

    /// Appends any instruction but a call.
    #[inline]
    pub fn push(&mut self, op: Op, ty: Type) -> Value {
        let value = self.body.add_value(op, ty, Origin::at(self.position));
        self.pending.push(value);
        value
    }

    fn floating(&mut self, op: Op, ty: Type) -> Value {
        *self.floating.entry((op, ty)).or_insert_with(|| self.body.add_value(op, ty, Origin::NONE))
    }

    /// A constant, with `bits` truncated to the type.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = bits & ty.mask();
        *self.constants.entry((bits, ty)).or_insert_with(|| self.body.add_constant(ty, bits))
    }

    pub fn word_constant(&mut self, bits: u64) -> Value {
        self.constant(self.word, bits)
    }

    pub fn bool_constant(&mut self, truth: bool) -> Value {
        self.constant(Type::BOOL, truth.into())
    }

    /// A float constant, rounded if the type is `f32`.
    pub fn float_constant(&mut self, ty: Type, number: f64) -> Value {
        self.constant(ty, if ty == Type::F32 { (number as f32).to_bits().into() } else { number.to_bits() })
    }

    pub fn undefined(&mut self, ty: Type) -> Value {
        self.floating(Op::Undefined, ty)
    }

    pub fn global_address(&mut self, global: GlobalId) -> Value {
        self.floating(Op::GlobalAddress(global), self.word)
    }

    pub fn function_address(&mut self, function: FunctionId) -> Value {
        self.floating(Op::FunctionAddress(function), self.word)
    }

    pub fn slot(&mut self, size: u32, align: Align, name: Option<Arc<str>>) -> Slot {
        let slot = self.body.slots.push(SlotData { size, align, name });
        self.slot_addresses.push(self.body.add_value(Op::SlotAddress(slot), self.word, Origin::NONE));
        slot
    }

    pub fn slot_address(&self, slot: Slot) -> Value {
        self.slot_addresses[slot.0 as usize]
    }

    pub fn slot_start(&mut self, slot: Slot) {
        self.push(Op::SlotStart(slot), Type::Void);
    }

    pub fn slot_end(&mut self, slot: Slot) {
        self.push(Op::SlotEnd(slot), Type::Void);
    }

    pub fn unary(&mut self, op: UnaryOp, value: Value) -> Value {
        self.push(Op::Unary(op, value), self.ty(value))
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.push(Op::Binary(op, left, right), self.ty(left))
    }

    pub fn binary_constant(&mut self, op: BinaryOp, left: Value, right: u64) -> Value {
        let right = self.constant(self.ty(left), right);
        self.binary(op, left, right)
    }

    pub fn offset(&mut self, base: Value, bytes: Value) -> Value {
        self.binary(BinaryOp::Offset, base, bytes)
    }

    pub fn offset_constant(&mut self, base: Value, bytes: i64) -> Value {
        if bytes == 0 { base } else { self.binary_constant(BinaryOp::Offset, base, bytes as u64) }
    }

    pub fn convert(&mut self, conversion: Conversion, value: Value, ty: Type) -> Value {
        self.push(Op::Convert(conversion, value), ty)
    }

    /// Extends an integer, truncates it, or leaves it alone.
    pub fn resize(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        let from = self.ty(value);
        if let Some(bits) = self.body.constant(value) {
            return self.constant(ty, if signed { from.signed(bits) as u64 } else { bits });
        }
        match ty.bytes().cmp(&from.bytes()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Less => self.convert(Conversion::Truncate, value, ty),
            std::cmp::Ordering::Greater if signed => self.convert(Conversion::SignExtend, value, ty),
            std::cmp::Ordering::Greater => self.convert(Conversion::ZeroExtend, value, ty),
        }
    }

    pub fn compare(&mut self, condition: Condition, left: Value, right: Value) -> Value {
        self.push(Op::Compare(condition, left, right), Type::BOOL)
    }

    pub fn compare_constant(&mut self, condition: Condition, left: Value, right: u64) -> Value {
        let right = self.constant(self.ty(left), right);
        self.compare(condition, left, right)
    }

    /// The opposite of a bool.
    pub fn not(&mut self, truth: Value) -> Value {
        self.compare_constant(Condition::Equal, truth, 0)
    }

    pub fn float_compare(&mut self, condition: FloatCondition, left: Value, right: Value) -> Value {
        self.push(Op::FloatCompare(condition, left, right), Type::BOOL)
    }

    pub fn overflows(&mut self, op: CheckedOp, left: Value, right: Value) -> Value {
        self.push(Op::Overflows(op, left, right), Type::BOOL)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.push(Op::Select { condition, then, otherwise }, self.ty(then))
    }

    pub fn checked(&mut self, op: CheckedOp, left: Value, right: Value) -> Value {
        self.push(Op::Checked(op, left, right), self.ty(left))
    }

    /// Traps unless the condition holds.
    pub fn check(&mut self, condition: Condition, left: Value, right: Value, trap: TrapKind) {
        self.push(Op::Check { condition, left, right, trap }, Type::Void);
    }

    pub fn load(&mut self, ty: Type, address: Value, offset: i32, access: Access) -> Value {
        self.push(Op::Load { address, offset, access }, ty)
    }

    pub fn store(&mut self, address: Value, offset: i32, value: Value, access: Access) {
        self.push(Op::Store { address, offset, value, access }, Type::Void);
    }

    pub fn copy(&mut self, to: Value, from: Value, size: Value, align: Align, may_overlap: bool) {
        self.push(Op::Copy { to, from, size, align, may_overlap }, Type::Void);
    }

    pub fn fill(&mut self, to: Value, byte: Value, size: Value, align: Align) {
        self.push(Op::Fill { to, byte, size, align }, Type::Void);
    }

    /// `ty` is the type that is accessed.
    pub fn atomic(&mut self, op: AtomicOp, order: Ordering, ty: Type, address_and_values: &[Value]) -> Value {
        let list = self.body.add_list(address_and_values);
        self.push(Op::Atomic(Atomic { op, order }, list), if op == AtomicOp::Store { Type::Void } else { ty })
    }

    pub fn control(&mut self, control: Control, operands: &[Value]) -> Value {
        let list = self.body.add_list(operands);
        self.push(Op::Control(control, list), if control.has_result() { self.word } else { Type::Void })
    }

    pub fn syscall(&mut self, number_and_arguments: &[Value]) -> Value {
        let list = self.body.add_list(number_and_arguments);
        self.push(Op::Syscall(list), self.word)
    }

    /// Calls a function pointer or a [`Builder::function_address`], and gives the results.
    pub fn call(
        &mut self,
        callee: Value,
        arguments: &[Value],
        results: &[Type],
        foreign: Option<&Foreign>,
    ) -> SmallVec<[Value; 6]> {
        let foreign = foreign.map(|foreign| self.body.add_foreign(foreign));
        let call = self.body.add_call(callee, arguments, results, foreign, Origin::at(self.position));
        self.pending.push(call);
        self.body.results(call).collect()
    }

    pub fn edge(&mut self, block: Block, arguments: &[Value]) -> Edge {
        Edge { block, arguments: self.body.add_list(arguments) }
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        if let Some(block) = self.current {
            self.body[block].terminator = terminator;
            self.body[block].origin = Origin::at(self.position);
        }
        self.leave_block();
    }

    pub fn jump(&mut self, block: Block, arguments: &[Value]) {
        let edge = self.edge(block, arguments);
        self.terminate(Terminator::Jump(edge));
    }

    /// Branches to blocks without parameters.
    pub fn branch(&mut self, condition: Value, then: Block, otherwise: Block) {
        self.terminate(Terminator::Branch { condition, edges: [Edge::to(then), Edge::to(otherwise)] });
    }

    /// Switches to blocks without parameters. Cases are cut to the value's type, and the first of equal ones wins.
    pub fn switch(&mut self, value: Value, cases: &[(u64, Block)], default: Block) {
        let mask = self.ty(value).mask();
        let mut sorted: Vec<_> = cases.iter().map(|&(bits, block)| (bits & mask, block)).collect();
        sorted.sort_by_key(|&(bits, _)| bits);
        sorted.dedup_by_key(|&mut (bits, _)| bits);
        let cases = sorted.iter().map(|&(bits, _)| bits).collect();
        let edges = sorted.iter().map(|&(_, block)| block).chain([default]).map(Edge::to).collect();
        self.terminate(Terminator::Switch(Box::new(Switch { value, cases, edges })));
    }

    pub fn return_values(&mut self, values: &[Value]) {
        let values = self.body.add_list(values);
        self.terminate(Terminator::Return(values));
    }

    pub fn tail_call(&mut self, callee: Value, arguments: &[Value], foreign: Option<&Foreign>) {
        let foreign = foreign.map(|foreign| self.body.add_foreign(foreign));
        let arguments = self.body.add_list(arguments);
        self.terminate(Terminator::TailCall(Call { callee, arguments, foreign }));
    }

    pub fn trap(&mut self, kind: TrapKind, details: Option<[Value; 2]>) {
        self.terminate(Terminator::Trap { kind, details });
    }

    pub fn unreachable(&mut self) {
        self.terminate(Terminator::Unreachable);
    }
}
