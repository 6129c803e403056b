//! Selects terminators, and builds the machine blocks. One IR block becomes one or more, as a switch does.

use tenon_base::{Id, IdVec};
use tenon_ir::{Block, Body, Edge, Terminator, Value};

use super::{Action, Select, Selector, Trap};
use crate::layout::is_bare_return;
use crate::machine::{self, BlockId, IndexRange, LoopId};

/// A machine block whose number and position are not yet known.
#[derive(Clone, Copy)]
struct Draft {
    source: Block,
    instructions: u32,
    edges: IndexRange,
    /// Its frequency, as a fraction of the IR block's.
    share: f32,
}

#[derive(Default)]
pub struct Drafts {
    /// The blocks so far. Those of the current IR block are in order; those before `first` are in reverse, like the
    /// function.
    drafts: Vec<Draft>,
    /// Where the current IR block's drafts begin.
    first: usize,
    /// For each edge: the IR block that it enters, and which of that block's machine blocks.
    targets: Vec<(Block, u32)>,
    /// Where the current draft's instructions and edges begin.
    instruction_mark: usize,
    edge_mark: usize,
    first_blocks: IdVec<Block, BlockId>,
    loop_ids: IdVec<tenon_ir::analysis::LoopId, Option<LoopId>>,
}

impl Drafts {
    pub fn count(&self) -> usize {
        self.drafts.len()
    }

    /// Finishes an IR block, whose first machine block also gets `body_length` instructions before its terminator.
    pub fn close(&mut self, first: usize, body_length: usize) {
        self.drafts[first].instructions += body_length as u32;
        self.drafts[first..].reverse();
    }
}

impl<C: Select> Selector<'_, C> {
    pub(super) fn select_terminator(&mut self) {
        let (body, control) = (self.body, &mut self.scratch.control);
        (control.first, control.instruction_mark) = (control.drafts.len(), self.out.actions.len());
        control.edge_mark = self.out.code.edges.len();
        match &body[self.block].terminator {
            Terminator::Jump(edge) if self.returns_early(edge) => self.return_through(edge),
            Terminator::Jump(edge) => self.jump(edge),
            Terminator::Branch { condition, edges } => return self.select_branch(*condition, edges),
            Terminator::Switch(switch) => return self.select_switch(switch),
            Terminator::Return(values) => self.select_return(body.list(*values).iter().copied()),
            Terminator::TailCall(call) => self.select_tail_call(*call),
            &Terminator::Trap { kind, details } => self.emit_action(|selector| {
                Action::Trap(details.map_or(Trap { kind, details: None }, |details| selector.trap(kind, details)))
            }),
            Terminator::Unreachable => self.emit_action(|_| Action::Unreachable),
        }
        self.end_block(1.0);
    }

    fn select_branch(&mut self, condition: Value, edges: &[Edge; 2]) {
        C::branch(self, condition);
        let early = edges.each_ref().map(|edge| {
            if self.returns_early(edge) {
                return Some(self.add_inner_edge());
            }
            self.add_edge(edge);
            None
        });
        self.end_block(1.0);
        for (edge, inner) in edges.iter().zip(early) {
            if let Some(inner) = inner {
                self.continue_from(inner);
                self.return_through(edge);
                self.end_block(0.5);
            }
        }
    }

    /// Whether an edge goes from code before the prologue to a return that code after the prologue also uses. That
    /// return is then duplicated.
    fn returns_early(&self, edge: &Edge) -> bool {
        self.layout.blocks[self.block].before_frame
            && !self.layout.blocks[edge.block].before_frame
            && self.layout.frame_block != Some(edge.block)
            && is_bare_return(self.body, edge.block)
    }

    fn return_through(&mut self, edge: &Edge) {
        let (body, target) = (self.body, &self.body[edge.block]);
        let Terminator::Return(values) = target.terminator else { unreachable!("the edge leads to a bare return") };
        self.select_return(body.list(values).iter().map(|&value| {
            let index = target.parameters.iter().position(|&parameter| parameter == value);
            index.map_or(value, |index| body.list(edge.arguments)[index])
        }));
    }

    pub(super) fn jump(&mut self, edge: &Edge) {
        self.emit_action(|_| Action::Jump);
        self.add_edge(edge);
    }

    /// Adds the next edge of the current machine block.
    pub(super) fn add_edge(&mut self, edge: &Edge) {
        let (body, start) = (self.body, self.out.code.lists.len());
        for (&argument, &parameter) in body.list(edge.arguments).iter().zip(&body[edge.block].parameters) {
            if self.scratch.values[parameter].uses > 0 {
                let vreg = self.vreg(argument);
                self.out.code.lists.push(vreg);
            }
        }
        let arguments = IndexRange::new(start, self.out.code.lists.len());
        self.out.code.edges.push(machine::Edge { from: BlockId(0), to: BlockId(0), arguments });
        self.scratch.control.targets.push((edge.block, 0));
    }

    /// Adds an edge to a later machine block of the same IR block; see [`Self::continue_from`].
    pub(super) fn add_inner_edge(&mut self) -> usize {
        self.out.code.edges.push(machine::Edge { from: BlockId(0), to: BlockId(0), arguments: IndexRange::default() });
        self.scratch.control.targets.push((self.block, 0));
        self.out.code.edges.len() - 1
    }

    /// Makes the machine block that starts now the target of an inner edge.
    pub(super) fn continue_from(&mut self, edge: usize) {
        let control = &mut self.scratch.control;
        control.targets[edge].1 = (control.drafts.len() - control.first) as u32;
    }

    pub(super) fn end_block(&mut self, share: f32) {
        let control = &mut self.scratch.control;
        let (instruction_end, edge_end) = (self.out.actions.len(), self.out.code.edges.len());
        let instructions = (instruction_end - control.instruction_mark) as u32;
        control.drafts.push(Draft {
            source: self.block,
            instructions,
            edges: IndexRange::new(control.edge_mark, edge_end),
            share,
        });
        (control.instruction_mark, control.edge_mark) = (instruction_end, edge_end);
    }

    /// Reverses the instructions into program order, and numbers the blocks and loops.
    pub(super) fn assemble(&mut self) {
        self.out.actions.reverse();
        self.out.code.instructions.reverse();
        let mut control = std::mem::take(&mut self.scratch.control);
        control.first_blocks.reset(BlockId(0), self.body.blocks.len());
        control.loop_ids.reset(None, self.layout.loops.all().len());
        let (mut previous, mut position) = (None, 0);
        while let Some(draft) = control.drafts.pop() {
            let (id, source, facts) = (self.out.code.blocks.next_id(), draft.source, self.layout.blocks[draft.source]);
            let mut parameters = IndexRange::default();
            if previous.replace(source) != Some(source) {
                control.first_blocks[source] = id;
                parameters = self.list_parameters(source);
            }
            let innermost_loop = self.enter_loops(&mut control, source, id);
            self.out.code.edges[draft.edges.range()].iter_mut().for_each(|edge| edge.from = id);
            self.out.code.blocks.push(machine::Block {
                instructions: IndexRange { start: position, end: position + draft.instructions },
                parameters,
                edges: draft.edges,
                frequency: facts.frequency * draft.share,
                innermost_loop,
                cold: facts.cold,
                before_frame: facts.before_frame,
            });
            position += draft.instructions;
        }
        for (edge, (block, index)) in self.out.code.edges.iter_mut().zip(control.targets.drain(..)) {
            edge.to = BlockId(control.first_blocks[block].0 + index);
        }
        self.out.frame_block =
            self.layout.frame_block.filter(|_| !self.needs_frame_at_entry).map(|block| control.first_blocks[block]);
        self.out.code.finish();
        self.scratch.control = control;
    }

    fn list_parameters(&mut self, block: Block) -> IndexRange {
        let (body, start) = (self.body, self.out.code.lists.len());
        for &parameter in body[block].parameters.iter().filter(|_| block != Body::ENTRY) {
            if self.scratch.values[parameter].uses > 0 {
                let vreg = self.vreg(parameter);
                self.out.code.lists.push(vreg);
            }
        }
        IndexRange::new(start, self.out.code.lists.len())
    }

    /// Adds a machine block to the loops around it, and returns the innermost.
    fn enter_loops(&mut self, control: &mut Drafts, source: Block, id: BlockId) -> Option<LoopId> {
        let (analysis, loops) = (&self.layout.loops, &mut self.out.code.loops);
        let around = analysis.innermost(source)?;
        if control.loop_ids[around].is_none() {
            control.loop_ids[around] = Some(loops.push(machine::Loop {
                parent: analysis[around].parent.and_then(|parent| control.loop_ids[parent]),
                depth: analysis[around].depth,
                blocks: IndexRange::new(id.index(), id.index()),
                entry_frequency: self.layout.entry_frequency(around),
            }));
        }
        let mut next = control.loop_ids[around];
        while let Some(outer) = next.filter(|&outer| loops[outer].blocks.end == id.0) {
            loops[outer].blocks.end += 1;
            next = loops[outer].parent;
        }
        control.loop_ids[around]
    }
}
