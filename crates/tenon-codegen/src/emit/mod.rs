//! Walks a function after register allocation, and has the CPU encode each instruction.
//!
//! The output has, in order: the blocks, the split edges (edges whose moves need a block of their own), the trap stubs,
//! and then constants and jump tables.

mod buffer;
mod edges;
mod encoder;
mod islands;
mod literals;
mod trap;

use rustc_hash::FxHashMap;
use tenon_base::{FileId, Id, IdVec, OptLevel, Platform};
use tenon_ir::{Linkage, Origin, Symbol};

pub(crate) use buffer::list;
pub use buffer::{Buffer, CallKind, CallSite, Label, MachineCode};
pub use encoder::{Branch, Emit, Transfer};
pub use islands::Constant;
pub use literals::Literal;

use crate::frame::{Frame, FrameStep};
use crate::machine::{BlockId, IndexRange, Location, MachineFunction, Operand, Remat, SpillSlot, VReg};
use crate::marks::Note;
use crate::regalloc::{Allocation, Move, Sequencer};
use crate::register::Reg;
use crate::select::{Action, Arg, Callee, Context, Selected};

/// Buffers that are reused from one function to the next.
#[derive(Default)]
pub struct Scratch {
    /// For each block, where a jump to it really goes once empty blocks are skipped.
    destinations: IdVec<BlockId, BlockId>,
    /// Edges whose moves are emitted after all blocks, each with its label.
    split_edges: Vec<(Label, usize)>,
    stubs: Vec<(Label, trap::Stub)>,
    stub_labels: FxHashMap<trap::Stub, Label>,
    constants: Vec<(Label, u64)>,
    constant_labels: FxHashMap<u64, Label>,
    tables: Vec<(Label, IndexRange, Vec<Label>)>,
    sequencer: Sequencer,
}

pub struct Emitter<'a, C: Emit> {
    pub context: Context<'a>,
    pub buffer: &'a mut Buffer<C>,
    pub frame: &'a Frame,
    /// Whether the prologue has run when the code being emitted is reached.
    pub framed: bool,
    section: Option<&'a str>,
    selected: &'a Selected<C>,
    code: &'a MachineFunction,
    allocation: &'a Allocation,
    scratch: &'a mut Scratch,
    block: BlockId,
    /// The block that follows in memory.
    next: Option<BlockId>,
    operands: &'a [Operand],
    origin: Origin,
    listed_line: Option<(FileId, u32)>,
    /// Whether the unwind steps so far say that the frame exists. `None` after an epilogue, when they must say it
    /// again.
    announced: Option<bool>,
}

pub fn emit<C: Emit>(
    context: Context,
    section: Option<&str>,
    selected: &Selected<C>,
    allocation: &Allocation,
    frame: &Frame,
    scratch: &mut Scratch,
    buffer: &mut Buffer<C>,
) {
    let code = &selected.code;
    // A block's label has the block's own number.
    code.blocks.iter().for_each(|_| _ = buffer.new_label());
    let mut emitter = Emitter {
        context,
        buffer,
        frame,
        framed: false,
        section,
        selected,
        code,
        allocation,
        scratch,
        block: BlockId(0),
        next: None,
        operands: &[],
        origin: Origin::NONE,
        listed_line: None,
        announced: Some(false),
    };
    emitter.find_destinations();
    emitter.next = Some(BlockId(0));
    while let Some(block) = emitter.next {
        emitter.next =
            (block.index() + 1..code.blocks.len()).map(BlockId::new).find(|&later| emitter.is_emitted(later));
        emitter.emit_block(block);
    }
    emitter.emit_split_edges();
    emitter.emit_trap_stubs();
    emitter.emit_data();
}

impl<C: Emit> Emitter<'_, C> {
    fn emit_block(&mut self, id: BlockId) {
        let block = &self.code.blocks[id];
        self.block = id;
        let heads_loop = block.innermost_loop.is_some_and(|around| self.code.loops[around].blocks.start == id.0);
        if let Some(align) =
            C::LOOP_ALIGN.filter(|_| heads_loop && !block.cold && self.context.level == OptLevel::Speed)
        {
            self.buffer.align(align, align - 1);
        }
        if id != BlockId(0) {
            self.buffer.bind(Label(id.0));
        }
        if self.frame.prologue == Some(id) {
            self.set_framed(false);
            self.list_source(self.selected.actions[0].1);
            self.buffer.keep_island_in_reach(0);
            self.buffer.explain(Note::Prologue);
            C::prologue(self);
            self.buffer.explain(Note::End);
        }
        self.emit_instructions(id);
    }

    fn emit_instructions(&mut self, id: BlockId) {
        let block = &self.code.blocks[id];
        self.block = id;
        self.set_framed(self.runs_in_frame(id));
        if let Some(edge) = self.edge_moved_into(id) {
            self.emit_moves(self.allocation.moves_on(edge));
        }
        let mut moves = self.allocation.moves_in(block.instructions).iter().peekable();
        for instruction in block.instructions.range() {
            let (action, origin) = self.selected.actions[instruction];
            self.list_source(origin);
            while let Some(&(_, step)) = moves.next_if(|&&(at, _)| at as usize == instruction) {
                self.emit_moves(&[step]);
            }
            self.buffer.keep_island_in_reach(0);
            (self.operands, self.origin) = (self.code.operands(instruction), origin);
            self.emit_action(action);
        }
    }

    #[inline]
    fn emit_action(&mut self, action: Action<C::Op>) {
        match action {
            Action::Cpu(op) => C::emit(self, op),
            Action::Entry => {}
            Action::Call(callee) => self.call(CallKind::Call, callee, self.origin, 0),
            Action::Syscall => C::emit_transfer(self, Transfer::Syscall),
            Action::Control(control, number, operand) => {
                let register = operand.map_or(C::TAIL_CALL_TARGET, |operand| self.register(operand));
                C::emit_control(self.buffer, control, number, register);
            }
            Action::Clone => {
                C::emit_transfer(self, Transfer::Syscall);
                C::enter_new_thread(self);
            }
            Action::TailCall(callee) => {
                self.leave(Transfer::Jump(callee), "jump to the callee, which returns in its place");
                self.call(CallKind::Tail, callee, self.origin, 0);
                self.buffer.explain(Note::End);
            }
            Action::Return => {
                let has_window = self.frame.window_bytes.is_some();
                self.leave(Transfer::Return, if has_window { "turn the window back, and return" } else { "return" });
                C::emit_transfer(self, Transfer::Return);
                self.buffer.explain(Note::End);
                self.buffer.offer_island();
            }
            Action::Jump => self.jump(),
            Action::Trap(trap) => self.emit_trap(self.stub(trap)),
            Action::Unreachable => C::emit_transfer(self, Transfer::Fault),
        }
    }

    /// Emits the epilogue. `how` describes the instruction that follows it, for `tenon frame`.
    fn leave(&mut self, exit: Transfer, how: &'static str) {
        self.buffer.explain(Note::Epilogue);
        if self.framed {
            C::epilogue(self, exit);
            self.announced = None;
        }
        self.buffer.explain(Note::Purpose(how));
    }

    fn call(&mut self, kind: CallKind, callee: Callee, origin: Origin, pushed: u32) {
        C::emit_transfer(self, if kind == CallKind::Tail { Transfer::Jump(callee) } else { Transfer::Call(callee) });
        let callee = if let Callee::Direct(Symbol::Function(function)) = callee { Some(function) } else { None };
        self.buffer.call_site(CallSite { end: 0, kind, callee, origin, framed: self.framed, pushed });
    }

    fn emit_moves(&mut self, moves: &[Move]) {
        for &step in moves {
            self.buffer.keep_island_in_reach(0);
            C::emit_move(self, step);
        }
    }

    fn runs_in_frame(&self, block: BlockId) -> bool {
        self.frame.prologue.is_some_and(|first| first == BlockId(0) || !self.code.blocks[block].before_frame)
    }

    fn set_framed(&mut self, framed: bool) {
        self.framed = framed;
        if self.announced.replace(framed) != Some(framed) {
            self.buffer.step(if framed { FrameStep::Framed } else { FrameStep::Frameless });
        }
    }

    /// Records the source position for debuggers, and quotes the source line in the listing when it changes.
    #[inline]
    fn list_source(&mut self, origin: Origin) {
        if self.context.module.debug.is_some() || self.context.module.target.board.is_some() {
            self.buffer.origin(origin);
        }
        if self.buffer.is_listing() {
            self.quote_line(origin);
        }
    }

    #[cold]
    fn quote_line(&mut self, origin: Origin) {
        if let Some(at) = self.context.module.sources.locate(origin.position)
            && self.listed_line.replace((at.file, at.line)) != Some((at.file, at.line))
        {
            let file = self.context.module.sources.file(at.file);
            list!(self.buffer, "{} {}:{}: {}", C::COMMENT, file.name, at.line, file.line(at.line).trim());
        }
    }

    fn emit_data(&mut self) {
        self.buffer.place_island();
        if !self.scratch.constants.is_empty() {
            self.buffer.align(8, 7);
            self.scratch.constant_labels.clear();
        }
        for (label, bits) in self.scratch.constants.drain(..) {
            self.buffer.bind(label);
            list!(self.buffer, ".quad {bits:#x}");
            self.buffer.bytes.extend(bits.to_le_bytes());
        }
        for (label, _, targets) in std::mem::take(&mut self.scratch.tables) {
            self.buffer.align(4, 3);
            self.emit_table(label, &targets);
        }
    }

    /// Appends a jump table: the distance from its start to each target, in 32 bits.
    pub fn emit_table(&mut self, label: Label, targets: &[Label]) {
        self.buffer.bind(label);
        for &target in targets {
            list!(self.buffer, ".long {target} - {label}");
            self.buffer.distance(Some(label), target, 0);
        }
    }

    /// The label of a jump table that will follow the code.
    pub fn table_after_code(&mut self, table: IndexRange) -> Label {
        if let Some(&(label, ..)) = self.scratch.tables.iter().rev().take(4).find(|(_, known, _)| *known == table) {
            return label;
        }
        let (label, targets) = (self.buffer.new_label(), self.table_targets(table));
        self.scratch.tables.push((label, table, targets));
        label
    }

    /// The label of eight constant bytes that will follow the code.
    pub fn constant_after_code(&mut self, bits: u64) -> Label {
        *self.scratch.constant_labels.entry(bits).or_insert_with(|| {
            let label = self.buffer.new_label();
            self.scratch.constants.push((label, bits));
            label
        })
    }

    #[inline]
    pub fn location(&self, operand: Arg) -> Location {
        self.operands[usize::from(operand.0)].location
    }

    #[inline]
    pub fn register(&self, operand: Arg) -> Reg {
        self.operands[usize::from(operand.0)].register()
    }

    /// Whether any operand of the current instruction is in this register.
    pub fn has_operand_in(&self, register: Reg) -> bool {
        self.operands.iter().any(|operand| operand.location == Location::Register(register))
    }

    pub fn remat(&self, vreg: VReg) -> Remat {
        self.code.vregs[vreg].remat.expect("only a value with a recipe is located at one")
    }

    pub fn spill_bytes(&self, slot: SpillSlot) -> u8 {
        self.allocation.spill_slots[slot].bytes
    }

    /// Whether a call to the symbol may take the form that reaches [`Emit::CALL_REACH`].
    pub fn is_near(&self, symbol: Symbol) -> bool {
        let Symbol::Function(function) = symbol else { return false };
        let section = self.context.module.functions[function].section.as_deref();
        !self.context.far_calls && !self.is_import(symbol) && section == self.section
    }

    pub fn is_for_windows(&self) -> bool {
        self.context.module.target.platform == Platform::Windows
    }

    /// Whether a symbol is defined elsewhere, so that its address must be loaded from the GOT.
    pub fn is_import(&self, symbol: Symbol) -> bool {
        let module = self.context.module;
        Linkage::Import
            == match symbol {
                Symbol::Function(id) => module.functions[id].linkage,
                Symbol::Global(id) => module.globals[id].linkage,
            }
    }
}
