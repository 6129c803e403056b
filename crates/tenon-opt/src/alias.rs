//! Alias analysis: which memory accesses may touch the same bytes.
//!
//! Each pointer is traced back, through `offset`s and block parameters, to its *root*: a stack slot, a heap allocation,
//! a global or a parameter. Different objects never overlap, and an object whose address has not escaped is reachable
//! only from its own root. The borrow rules add two facts: a `&+T` parameter is such an object (like C's `restrict`),
//! and nothing writes what a `&T` parameter points to.

use tenon_base::{Id, IdVec};
use tenon_ir::{
    AliasClass, Atomic, BinaryOp, Block, Body, Borrow, Control, GlobalId, Op, Ordering, Slot, Terminator, Value,
};

use crate::edit::{argument, pointer_base, readable_bytes};
use crate::effects::Effects;
use crate::unit::Unit;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Root {
    Unknown,
    Slot(Slot),
    Allocation(Value),
    Global(GlobalId),
    Parameter(u32),
}

/// Which pointers can access a root's memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Visibility {
    /// The memory is never written while the function runs.
    Constant,
    /// Only pointers derived from this root: its address has not escaped.
    Private,
    Shared,
}

/// A range of bytes at a constant offset from a pointer.
#[derive(Clone, Copy, Debug)]
pub struct Location {
    pub root: Root,
    pub visibility: Visibility,
    /// The object overlaps no object with another root. A pointer with an `Unknown` root may still point into it.
    pub is_distinct: bool,
    pub class: AliasClass,
    pub base: Value,
    pub offset: i32,
    /// `None` if the access may be anywhere in the object.
    pub size: Option<u32>,
}

impl Location {
    pub fn may_overlap(&self, other: &Location) -> bool {
        if !self.class.may_overlap(other.class) {
            return false;
        }
        match (self.root, other.root) {
            _ if self.base == other.base => {
                self.range().zip(other.range()).is_none_or(|(a, b)| a.start < b.end && b.start < a.end)
            }
            (first, second) if first == second => true,
            (Root::Unknown, _) | (_, Root::Unknown) => {
                self.visibility != Visibility::Private && other.visibility != Visibility::Private
            }
            (Root::Global(_), Root::Global(_)) => false,
            _ => !self.is_distinct && !other.is_distinct,
        }
    }

    pub fn covers(&self, other: &Location) -> bool {
        self.base == other.base
            && self.range().zip(other.range()).is_some_and(|(a, b)| a.start <= b.start && b.end <= a.end)
    }

    pub fn is_exactly(&self, other: &Location) -> bool {
        (self.base, self.offset, self.size) == (other.base, other.offset, other.size) && self.size.is_some()
    }

    fn range(&self) -> Option<std::ops::Range<i64>> {
        self.size.map(|size| self.offset.into()..i64::from(self.offset) + i64::from(size))
    }
}

/// One of the things that an instruction may write.
#[derive(Clone, Copy, Debug)]
pub enum Write {
    At(Location),
    /// A slot's lifetime starts or ends, which makes its contents undefined.
    Lifetime(Slot),
    /// Any escaped memory in this set of alias classes.
    Shared(u64),
    /// Anything at all. No access may move across it.
    Barrier,
}

impl Write {
    #[inline]
    pub fn may_change(&self, location: &Location) -> bool {
        location.visibility != Visibility::Constant
            && match self {
                Write::At(written) => written.may_overlap(location),
                Write::Lifetime(slot) => location.root == Root::Slot(*slot),
                Write::Shared(classes) => {
                    location.visibility == Visibility::Shared && classes & Effects::class_set(location.class) != 0
                }
                Write::Barrier => true,
            }
    }
}

pub struct Aliases {
    roots: IdVec<Value, Root>,
    escaped_slots: IdVec<Slot, bool>,
    /// Indexed by the parameter or the allocation.
    escaped_values: IdVec<Value, bool>,
}

impl Aliases {
    /// The control-flow graph must be current.
    pub fn new(unit: &Unit<'_>) -> Aliases {
        let body = &unit.body;
        let roots = body.values.entries().map(|(value, instruction)| match instruction.op {
            Op::SlotAddress(slot) => Root::Slot(slot),
            Op::GlobalAddress(global) => Root::Global(global),
            Op::Result(_) if unit.is_allocation(value) => Root::Allocation(value),
            _ => Root::Unknown,
        });
        let mut aliases = Aliases {
            roots: roots.collect(),
            escaped_slots: IdVec::filled(false, body.slots.len()),
            escaped_values: IdVec::filled(false, body.values.len()),
        };
        for (index, &parameter) in (0..).zip(body.parameters()).filter(|&(_, &value)| body.ty(value) == unit.word) {
            aliases.roots[parameter] = Root::Parameter(index);
        }
        for &block in unit.flow.cfg.order() {
            aliases.trace_parameters(unit, block);
            body[block].instructions.iter().for_each(|&value| aliases.trace_instruction(unit, value));
        }
        for &block in unit.flow.cfg.order() {
            for edge in body[block].terminator.edges() {
                for (&argument, &parameter) in body.list(edge.arguments).iter().zip(&body[edge.block].parameters) {
                    if aliases.roots[argument] != aliases.roots[parameter] {
                        aliases.escape(body, argument);
                    }
                }
            }
            if !matches!(body[block].terminator, Terminator::Branch { .. } | Terminator::Switch(_)) {
                body.for_each_control_operand(block, |operand| aliases.escape(body, operand));
            }
        }
        aliases
    }

    /// A block parameter has a root if every incoming argument has that root, or is an offset from the parameter
    /// itself.
    fn trace_parameters(&mut self, unit: &Unit<'_>, block: Block) {
        let (body, cfg) = (&unit.body, &unit.flow.cfg);
        let Some((&first, rest)) = cfg.predecessors(block).split_first() else { return };
        for (index, &parameter) in body[block].parameters.iter().enumerate() {
            let root = self.roots[argument(body, first, index)];
            let agrees = |value: Value| self.roots[value] == root || pointer_base(body, value) == parameter;
            if root != Root::Unknown && rest.iter().all(|&from| agrees(argument(body, from, index))) {
                self.roots[parameter] = root;
            }
        }
    }

    fn trace_instruction(&mut self, unit: &Unit<'_>, value: Value) {
        let body = &unit.body;
        match body[value].op {
            Op::Binary(BinaryOp::Offset, base, bytes) => {
                self.roots[value] = self.roots[base];
                self.escape(body, bytes);
            }
            Op::Load { .. } | Op::Compare(..) | Op::Check { .. } | Op::Copy { .. } | Op::Fill { .. } => {}
            Op::Store { value, .. } => self.escape(body, value),
            Op::Call(ref call) => {
                let captures = unit.effects(call).captures;
                for (index, &argument) in body.list(call.arguments).iter().enumerate() {
                    if captures & Effects::parameter_set(index) != 0 {
                        self.escape(body, argument);
                    }
                }
            }
            _ => body.for_each_operand(value, |operand| self.escape(body, operand)),
        }
    }

    #[inline]
    fn escape(&mut self, body: &Body, pointer: Value) {
        match self.roots[pointer] {
            Root::Slot(slot) => self.escaped_slots[slot] = true,
            Root::Allocation(value) => self.escaped_values[value] = true,
            Root::Parameter(index) => self.escaped_values[body.parameters()[index as usize]] = true,
            Root::Unknown | Root::Global(_) => {}
        }
    }

    pub fn has_escaped(&self, parameter: Value) -> bool {
        self.escaped_values[parameter]
    }

    /// A pointer that was created after the analysis ran must be an `offset` from an older value.
    pub fn locate(
        &self,
        unit: &Unit<'_>,
        pointer: Value,
        offset: i32,
        size: Option<u32>,
        class: AliasClass,
    ) -> Location {
        let body = &unit.body;
        let (base, offset) = match body.op(pointer) {
            Op::Binary(BinaryOp::Offset, base, bytes) => (body.signed_constant(bytes))
                .and_then(|bytes| offset.checked_add(bytes.try_into().ok()?))
                .map_or((pointer, offset), |sum| (base, sum)),
            _ => (pointer, offset),
        };
        let root = *self.roots.get(base.index()).unwrap_or_else(|| &self.roots[pointer_base(body, base)]);
        let distinct = |has_escaped: bool| (if has_escaped { Visibility::Shared } else { Visibility::Private }, true);
        let (visibility, is_distinct) = match root {
            Root::Slot(slot) => distinct(self.escaped_slots[slot]),
            Root::Allocation(value) => distinct(self.escaped_values[value]),
            Root::Global(global) if !unit.program.module.globals[global].writable => (Visibility::Constant, false),
            Root::Parameter(index) => match unit.declaration().signature.parameters[index as usize].borrow {
                Some(Borrow::Unique(_)) => distinct(self.escaped_values[body.parameters()[index as usize]]),
                Some(Borrow::Frozen(_)) => (Visibility::Constant, false),
                None => (Visibility::Shared, false),
            },
            Root::Global(_) | Root::Unknown => (Visibility::Shared, false),
        };
        Location { root, visibility, is_distinct, class, base, offset, size }
    }

    /// The location of a load or a store, unless it is volatile.
    pub fn access(&self, unit: &Unit<'_>, value: Value) -> Option<Location> {
        let (address, offset, access, data) = match unit.body.op(value) {
            Op::Load { address, offset, access } => (address, offset, access, value),
            Op::Store { address, offset, value, access } => (address, offset, access, value),
            _ => return None,
        };
        (!access.volatile).then(|| self.locate(unit, address, offset, Some(unit.body.ty(data).bytes()), access.class))
    }

    /// The location that a `copy` or `fill` accesses through one of its pointers.
    pub fn range(&self, unit: &Unit<'_>, pointer: Value, size: Value) -> Location {
        self.locate(unit, pointer, 0, unit.body.constant(size).and_then(|size| size.try_into().ok()), AliasClass::ANY)
    }

    #[inline]
    pub fn for_each_write(&self, unit: &Unit<'_>, value: Value, mut visit: impl FnMut(Write)) {
        match unit.body[value].op {
            Op::Store { .. } => visit(self.access(unit, value).map_or(Write::Barrier, Write::At)),
            Op::Load { access, .. } if access.volatile => visit(Write::Barrier),
            Op::Copy { to, size, .. } | Op::Fill { to, size, .. } => visit(Write::At(self.range(unit, to, size))),
            Op::SlotStart(slot) | Op::SlotEnd(slot) => visit(Write::Lifetime(slot)),
            // A relaxed load counts as a write too, so that it is never removed or hoisted.
            Op::Atomic(Atomic { order: Ordering::Relaxed, .. }, operands) => {
                visit(Write::At(self.locate(unit, unit.body.list(operands)[0], 0, None, AliasClass::ANY)));
            }
            Op::Control(Control::ThreadPointer, _) => {}
            Op::Atomic(..) | Op::Control(..) | Op::Syscall(_) => visit(Write::Barrier),
            Op::Call(ref call) => self.for_each_write_of_call(unit, call, visit),
            _ => {}
        }
    }

    pub fn for_each_write_of_call(&self, unit: &Unit<'_>, call: &tenon_ir::Call, mut visit: impl FnMut(Write)) {
        let effects = unit.effects(call);
        for (index, &argument) in unit.body.list(call.arguments).iter().enumerate() {
            if effects.writes & Effects::parameter_set(index) != 0 && unit.body.ty(argument) == unit.word {
                visit(Write::At(self.locate(unit, argument, 0, None, AliasClass::ANY)));
            }
        }
        if effects.writes & Effects::ELSEWHERE != 0 {
            visit(Write::Shared(effects.classes));
        }
    }
}

/// Whether a load cannot fault anywhere in the function, so that it may be executed speculatively.
pub fn is_always_readable(unit: &Unit<'_>, load: Value) -> bool {
    let body = &unit.body;
    let Op::Load { address, offset, access } = body.op(load) else { return false };
    let size = match body.op(address) {
        Op::SlotAddress(slot) => body.slots[slot].size.into(),
        Op::GlobalAddress(global) => unit.program.module.globals[global].size(),
        Op::Parameter(Body::ENTRY) => readable_bytes(unit, address).into(),
        _ => 0,
    };
    !access.volatile && u64::try_from(offset).is_ok_and(|offset| offset + u64::from(body.ty(load).bytes()) <= size)
}
