//! Instruction selection: the walk that all CPUs share, and the tools that their rules use.
//!
//! The walk goes backward, so a value's users are selected before its definition. An instruction without effects is
//! selected only if some user asked for its register.
//!
//! ```text
//! %1 = shl %i, 2
//! %2 = offset %p, %1      =>      mov eax, [p + 4*i]
//! %3 = load %2
//! ```
//!
//! Here the rule for the load folds `%2` and `%1` into its address, and never asks for them, so they emit nothing.

mod atomic;
mod block_memory;
mod call;
mod carry;
mod control;
mod extension;
mod halves;
mod operands;
mod pattern;
mod rules;
mod switch;
mod wide_registers;

use rustc_hash::FxHashMap;
use tenon_base::{Diagnostic, IdVec, OptLevel, Span};
use tenon_ir::{
    Block, Body, Control, Conversion, Declaration, FunctionId, Module, Op, Origin, Slot, Symbol, TrapKind, Type, Value,
};

pub use atomic::AtomicOperands;
pub use carry::{Carried, Pairs};
pub use pattern::{Address, Base, Test};
pub use rules::{Select, Syscall};

use crate::convention::{Conventions, Position, bank_of};
use crate::layout::Layout;
use crate::machine::{BlockId, FramePart, MachineFunction, Operand, RegClass, Remat, VReg, VRegData};
use crate::register::{Bank, RegSet};

/// The index of an operand within its instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Arg(pub u8);

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Direct(Symbol),
    Indirect(Arg),
}

/// The trap that a failed check raises.
#[derive(Clone, Copy, Debug)]
pub struct Trap {
    pub kind: TrapKind,
    /// The two operands that it reports, and their type.
    pub details: Option<([Arg; 2], Type)>,
}

impl Trap {
    pub const OVERFLOW: Trap = Trap { kind: TrapKind::Overflow, details: None };
}

/// What a machine instruction does.
#[derive(Clone, Copy)]
pub enum Action<C> {
    Cpu(C),
    /// Defines the parameters that arrive in registers.
    Entry,
    Call(Callee),
    Syscall,
    Clone,
    /// A system instruction, with the number of a control register, and the register that goes in or out.
    Control(Control, u32, Option<Arg>),
    TailCall(Callee),
    Return,
    Jump,
    Trap(Trap),
    Unreachable,
}

/// A function in machine instructions.
pub struct Selected<C: Select> {
    pub code: MachineFunction,
    /// One for each instruction.
    pub actions: Vec<(Action<C::Op>, Origin)>,
    /// The entries of all jump tables: each is the index of an edge within its block.
    pub table_entries: Vec<u32>,
    pub used_slots: IdVec<Slot, bool>,
    pub makes_calls: bool,
    pub outgoing_bytes: u32,
    pub outgoing_align: u32,
    pub incoming_bytes: u32,
    /// The first block after the early exits, where the prologue may go.
    pub frame_block: Option<BlockId>,
}

impl<C: Select> Default for Selected<C> {
    fn default() -> Self {
        Selected {
            code: MachineFunction::default(),
            actions: Vec::new(),
            table_entries: Vec::new(),
            used_slots: IdVec::new(),
            makes_calls: false,
            outgoing_bytes: 0,
            outgoing_align: 1,
            incoming_bytes: 0,
            frame_block: None,
        }
    }
}

#[derive(Clone, Copy)]
struct ValueFacts {
    vreg: Option<VReg>,
    uses: u32,
    block: Block,
    /// Two instructions have the same epoch if they share a block and nothing between them writes memory.
    epoch: u32,
    /// Only for block parameters.
    zero_extended: bool,
}

/// Buffers that are reused from one function to the next.
#[derive(Default)]
pub struct Scratch {
    values: IdVec<Value, ValueFacts>,
    terminator_epochs: IdVec<Block, u32>,
    remats: FxHashMap<Remat, VReg>,
    /// The operands of the instructions being built. Building one may start another, so this is a stack.
    pending: Vec<Operand>,
    positions: Vec<Position>,
    result_positions: Vec<Position>,
    arguments: Vec<(VReg, Type)>,
    /// Arguments, with the narrow block parameters that they become.
    narrow_transfers: Vec<(Value, Value)>,
    /// See `halves.rs`.
    high_word: Option<VReg>,
    control: control::Drafts,
}

/// What is the same for all functions of a module.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub module: &'a Module,
    pub conventions: &'a Conventions,
    pub level: OptLevel,
    /// The program is larger than `Emit::CALL_REACH`.
    pub far_calls: bool,
    /// The registers that a call overwrites, for each function that has already been compiled.
    pub clobbers: &'a IdVec<FunctionId, Option<RegSet>>,
}

pub struct Selector<'a, C: Select> {
    pub context: Context<'a>,
    pub body: &'a Body,
    declaration: &'a Declaration,
    layout: &'a Layout,
    scratch: &'a mut Scratch,
    out: &'a mut Selected<C>,
    block: Block,
    epoch: u32,
    origin: Origin,
    /// Where the innermost instruction under construction has its operands in `pending`.
    first_pending: usize,
    clobbers: RegSet,
    missing_runtime: Option<&'static str>,
    /// Some code uses the frame where the block layout does not expect it.
    needs_frame_at_entry: bool,
}

pub fn select<C: Select>(
    context: Context,
    declaration: &Declaration,
    body: &Body,
    layout: &Layout,
    scratch: &mut Scratch,
    out: &mut Selected<C>,
) -> Result<(), Box<Diagnostic>> {
    out.code.clear();
    out.actions.clear();
    out.table_entries.clear();
    out.used_slots.reset(false, body.slots.len());
    (out.makes_calls, out.outgoing_bytes, out.outgoing_align) = (false, 0, 1);
    scratch.remats.clear();
    let mut selector = Selector {
        context,
        body,
        declaration,
        layout,
        scratch,
        out,
        block: Body::ENTRY,
        epoch: 0,
        origin: Origin::NONE,
        first_pending: 0,
        clobbers: RegSet::EMPTY,
        missing_runtime: None,
        needs_frame_at_entry: false,
    };
    selector.count_uses();
    selector.find_extended_parameters();
    selector.note_stack_parameters();
    for &block in layout.order.iter().rev() {
        selector.select_block(block);
    }
    selector.assemble();
    match selector.missing_runtime {
        Some(role) => {
            let message = format!("`{}` needs the runtime's `{role}`, which this program lacks", declaration.name);
            Err(Diagnostic::error(Span::point(declaration.position), message).into())
        }
        None => Ok(()),
    }
}

impl<C: Select> Selector<'_, C> {
    fn count_uses(&mut self) {
        let (body, values) = (self.body, &mut self.scratch.values);
        values.reset(
            ValueFacts { vreg: None, uses: 0, block: Body::ENTRY, epoch: 0, zero_extended: false },
            body.values.len(),
        );
        self.scratch.terminator_epochs.reset(0, body.blocks.len());
        let mut epoch = 0;
        for &block in &self.layout.order {
            epoch += 1;
            for &value in &body[block].instructions {
                (values[value].block, values[value].epoch) = (block, epoch);
                body.for_each_operand(value, |operand| values[operand].uses += 1);
                let op = &body[value].op;
                epoch += u32::from(op.has_effect() && !matches!(op, Op::Checked(..) | Op::Check { .. }));
            }
            self.scratch.terminator_epochs[block] = epoch;
            body.for_each_terminator_operand(block, |operand| values[operand].uses += 1);
        }
    }

    fn select_block(&mut self, block: Block) {
        let body = self.body;
        (self.block, self.epoch, self.origin) = (block, self.scratch.terminator_epochs[block], body[block].origin);
        let first_draft = self.scratch.control.count();
        self.backward(Self::select_terminator);
        let terminators_end = self.out.actions.len();
        for &value in body[block].instructions.iter().rev() {
            let (instruction, facts) = (&body[value], self.scratch.values[value]);
            if instruction.op.has_effect() || facts.vreg.is_some() {
                (self.epoch, self.origin) = (facts.epoch, instruction.origin);
                self.backward(|selector| selector.select_instruction(value));
            }
        }
        if block == Body::ENTRY {
            self.origin = Origin::at(self.declaration.position);
            self.backward(Self::select_entry);
        }
        self.scratch.control.close(first_draft, self.out.actions.len() - terminators_end);
    }

    /// Runs a rule, which emits in program order, and reverses its output, since the function as a whole is built
    /// backward.
    #[inline]
    fn backward(&mut self, rule: impl FnOnce(&mut Self)) {
        let start = self.out.actions.len();
        rule(self);
        if self.out.actions.len() > start + 1 {
            self.out.actions[start..].reverse();
            self.out.code.instructions[start..].reverse();
        }
    }

    fn select_instruction(&mut self, value: Value) {
        match self.body.op(value) {
            Op::Call(call) => self.select_call(value, call),
            Op::Syscall(inputs) => self.select_syscall(value, inputs, Action::Syscall),
            Op::Control(Control::Clone, inputs) => self.select_syscall(value, inputs, Action::Clone),
            Op::Control(
                control @ (Control::WaitForInterrupt
                | Control::Barrier
                | Control::ReadRegister
                | Control::WriteRegister
                | Control::Semihost),
                operands,
            ) => self.select_system(value, control, operands),
            Op::Copy { to, from, size, align, may_overlap } => self.select_copy(to, from, size, align, may_overlap),
            Op::Fill { to, byte, size, align } => self.select_fill(to, byte, size, align),
            Op::SlotStart(_) | Op::SlotEnd(_) | Op::Control(Control::Publish, _) => {}
            _ => C::select(self, value),
        }
    }

    pub fn word(&self) -> Type {
        self.context.module.word()
    }

    /// The virtual register of a value. Asking for it is what causes the value's instruction to be selected.
    #[inline]
    pub fn vreg(&mut self, value: Value) -> VReg {
        self.scratch.values[value].vreg.unwrap_or_else(|| self.new_vreg(value))
    }

    #[inline(never)]
    fn new_vreg(&mut self, mut value: Value) -> VReg {
        let remat = loop {
            match self.body.op(value) {
                Op::Convert(Conversion::Truncate, wider) => value = wider,
                Op::Convert(Conversion::ZeroExtend, narrower) if self.is_zero_extended(narrower) => value = narrower,
                Op::Constant(bits) => return self.constant(self.body.ty(value), bits),
                Op::Undefined => return self.remat(self.body.ty(value), Remat::Undefined(self.body.ty(value))),
                Op::GlobalAddress(global) => break Remat::SymbolAddress(Symbol::Global(global)),
                Op::FunctionAddress(function) => break Remat::SymbolAddress(Symbol::Function(function)),
                _ => {
                    if let Some((part, offset)) = self.frame_address(value) {
                        break Remat::FrameAddress(part, offset);
                    }
                    let vreg = self.scratch.values[value].vreg.unwrap_or_else(|| self.temporary(self.body.ty(value)));
                    self.scratch.values[value].vreg = Some(vreg);
                    return vreg;
                }
            }
        };
        self.remat(self.word(), remat)
    }

    pub fn temporary(&mut self, ty: Type) -> VReg {
        let (bank, word) = (bank_of(ty), self.word().bytes());
        self.temporary_of(RegClass {
            bank,
            bytes: if bank == Bank::Integer { word } else { ty.bytes().max(word) } as u8,
        })
    }

    /// Creates a word-sized virtual register, and has `define` emit the instruction that writes it.
    pub fn new_word(&mut self, define: impl FnOnce(&mut Self, VReg)) -> VReg {
        let vreg = self.temporary(self.word());
        define(self, vreg);
        vreg
    }

    fn temporary_of(&mut self, class: RegClass) -> VReg {
        self.out.code.vregs.push(VRegData { class, remat: None })
    }

    /// A virtual register for a constant, zero-extended to a word.
    pub fn constant(&mut self, ty: Type, bits: u64) -> VReg {
        let ty = if ty.is_float() { ty } else { self.word() };
        self.remat(ty, Remat::Constant(ty, bits))
    }

    pub fn remat(&mut self, ty: Type, remat: Remat) -> VReg {
        if let Some(&vreg) = self.scratch.remats.get(&remat) {
            return vreg;
        }
        if let Remat::FrameAddress(part, _) = remat {
            self.use_frame(part);
        }
        let vreg = self.temporary(ty);
        self.out.code.vregs[vreg].remat = Some(remat);
        self.scratch.remats.insert(remat, vreg);
        vreg
    }

    pub fn remat_of(&self, vreg: VReg) -> Option<Remat> {
        self.out.code.vregs[vreg].remat
    }

    pub fn bank(&self, vreg: VReg) -> Bank {
        self.out.code.vregs[vreg].class.bank
    }

    fn use_frame(&mut self, part: FramePart) {
        if let FramePart::Slot(slot) = part {
            self.out.used_slots[slot] = true;
        }
    }

    fn runtime(&mut self, role: &'static str, function: Option<FunctionId>) -> Option<FunctionId> {
        if function.is_none() {
            self.missing_runtime = Some(role);
        }
        function
    }
}
