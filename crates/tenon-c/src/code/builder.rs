//! Writes a routine from top to bottom, and folds constants as it goes.
//!
//! After an exit there is no current block, and whatever is written until the next one starts is dropped. That is also
//! how an operand is left unevaluated, as that of `sizeof` is.

use rustc_hash::FxHashMap;
use tenon_abi::Layout;
use tenon_base::{Id, IdVec, Span};

use super::{
    Access, BinaryOp, Block, BlockId, Exit, Local, LocalId, Number, Op, Operand, Routine, Storage, Symbol, UnaryOp,
    ValueId, fold,
};

pub(crate) struct Builder {
    pub routine: Routine,
    pub current: Option<BlockId>,
    pub word: Number,
    /// The type of each value, and the block that computes it.
    values: IdVec<ValueId, (Number, Option<BlockId>)>,
}

impl Builder {
    pub fn new(pointer_size: u32) -> Builder {
        let mut routine = Routine::default();
        let current = Some(routine.blocks.push(Block::default()));
        Builder { routine, current, word: Number::unsigned(pointer_size), values: IdVec::new() }
    }

    /// Whether nothing has been written that would have to run.
    pub fn is_empty(&self) -> bool {
        let entry = &self.routine.blocks[BlockId(0)];
        self.current == Some(BlockId(0)) && entry.ops.is_empty() && entry.refusal.is_none()
    }

    pub fn local(&mut self, layout: Layout) -> LocalId {
        self.routine.locals.push(Local { layout, storage: Storage::Routine })
    }

    pub fn block(&mut self) -> BlockId {
        self.routine.blocks.push(Block::default())
    }

    pub fn exit(&mut self, exit: Exit) {
        if let Some(block) = self.current.take() {
            self.routine.blocks[block].exit = exit;
        }
    }

    /// Goes on in `block`, which the code so far falls into.
    pub fn enter(&mut self, block: BlockId) {
        self.exit(Exit::Jump(block));
        self.current = Some(block);
    }

    pub fn branch(&mut self, truth: Operand, then: BlockId, otherwise: BlockId) {
        self.exit(match truth {
            Operand::Bits(0) => Exit::Jump(otherwise),
            Operand::Bits(_) => Exit::Jump(then),
            _ => Exit::Branch(truth, [then, otherwise]),
        });
    }

    /// Notes that the code here cannot be compiled, and gives a value to go on with.
    pub fn refuse(&mut self, span: Span, why: String) -> Operand {
        if let Some(block) = self.current {
            self.routine.blocks[block].refusal.get_or_insert((span, why));
        }
        Operand::Value(self.values.push((Number::BYTE, None)))
    }

    pub fn run(&mut self, op: Op) {
        if let Some(block) = self.current {
            self.routine.blocks[block].ops.push((None, op));
        }
    }

    pub fn value(&mut self, ty: Number, op: Op) -> Operand {
        let value = self.values.push((ty, self.current));
        if let Some(block) = self.current {
            self.routine.blocks[block].ops.push((Some(value), op));
        }
        Operand::Value(value)
    }

    pub fn load(&mut self, ty: Number, address: Operand, access: Access) -> Operand {
        self.value(ty, Op::Load(ty, address, access))
    }

    pub fn store(&mut self, ty: Number, address: Operand, value: Operand, access: Access) {
        self.run(Op::Store { ty, address, value, access });
    }

    pub fn get(&mut self, ty: Number, local: LocalId) -> Operand {
        self.load(ty, Operand::Local(local, 0), Access::plain(self.routine.locals[local].layout.align))
    }

    pub fn set(&mut self, ty: Number, local: LocalId, value: Operand) {
        self.store(ty, Operand::Local(local, 0), value, Access::plain(self.routine.locals[local].layout.align));
    }

    pub fn offset(&mut self, address: Operand, bytes: Operand) -> Operand {
        let signed = |bytes| Number::Integer { bytes: self.word.bytes(), is_signed: true }.wrap(bytes) as i64;
        match (address, bytes) {
            (address, Operand::Bits(0)) => address,
            (Operand::Local(local, at), Operand::Bits(more)) => Operand::Local(local, at.wrapping_add(signed(more))),
            (Operand::Symbol(symbol, at), Operand::Bits(more)) => {
                Operand::Symbol(symbol, at.wrapping_add(signed(more)))
            }
            // A number points into no object, so the sum may point into any.
            (number @ Operand::Bits(_), bytes) => self.binary(BinaryOp::Add, self.word, number, bytes),
            (address, bytes) => self.value(self.word, Op::Offset(address, bytes)),
        }
    }

    pub fn unary(&mut self, op: UnaryOp, ty: Number, value: Operand) -> Operand {
        match value {
            Operand::Bits(bits) if let Some(folded) = fold::unary(op, ty, bits) => Operand::Bits(folded),
            _ => self.value(ty, Op::Unary(op, ty, value)),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, ty: Number, left: Operand, right: Operand) -> Operand {
        match (&left, &right) {
            (&Operand::Bits(a), &Operand::Bits(b))
                if !ty.is_float()
                    && let Some(folded) = fold::binary(op, ty, ty.wrap(a), ty.wrap(b)) =>
            {
                Operand::Bits(folded)
            }
            (_, Operand::Bits(1)) if matches!(op, BinaryOp::Multiply | BinaryOp::Divide) && !ty.is_float() => left,
            (Operand::Value(_), Operand::Bits(0))
                if matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight | BinaryOp::Or) =>
            {
                left
            }
            (Operand::Local(..) | Operand::Symbol(Symbol::Text(_), _), Operand::Bits(0))
                if matches!(op, BinaryOp::Equal | BinaryOp::NotEqual) =>
            {
                Operand::Bits((op == BinaryOp::NotEqual).into())
            }
            _ => self.value(if op.compares() { Number::BYTE } else { ty }, Op::Binary(op, ty, left, right)),
        }
    }

    pub fn convert(&mut self, from: Number, to: Number, value: Operand) -> Operand {
        let are_integers = !from.is_float() && !to.is_float();
        match value {
            Operand::Bits(bits) if are_integers => Operand::Bits(to.wrap(from.wrap(bits))),
            _ if from == to || are_integers && from.bytes() == to.bytes() => value,
            _ => self.value(to, Op::Convert { from, to, value }),
        }
    }

    /// Starts again with no code, until [`Builder::take_up`]. The locals stay.
    pub fn set_aside(&mut self) -> (IdVec<BlockId, Block>, Option<BlockId>) {
        let blocks = std::mem::take(&mut self.routine.blocks);
        let entry = self.block();
        (blocks, self.current.replace(entry))
    }

    pub fn take_up(&mut self, (blocks, current): (IdVec<BlockId, Block>, Option<BlockId>)) {
        (self.routine.blocks, self.current) = (blocks, current);
    }

    /// The first thing in a reachable block that cannot be compiled.
    pub fn first_refusal(&self) -> Option<(Span, String)> {
        let refused =
            self.routine.reachable().into_iter().filter(|&block| self.routine.blocks[block].refusal.is_some());
        self.routine.blocks[refused.min()?].refusal.clone()
    }

    /// The routine without its unreachable blocks.
    pub fn finish(mut self) -> Result<Routine, (Span, String)> {
        self.first_refusal().map_or(Ok(()), Err)?;
        self.spill(&self.routine.reachable());
        self.routine.prune();
        Ok(self.routine)
    }

    /// Passes each value that another block uses through a local.
    fn spill(&mut self, blocks: &[BlockId]) {
        let mut locals: FxHashMap<ValueId, LocalId> = FxHashMap::default();
        for &id in blocks {
            let Block { ops, mut exit, .. } = std::mem::take(&mut self.routine.blocks[id]);
            self.current = Some(id);
            let mut reload = |builder: &mut Builder, operand: &mut Operand| {
                if let Operand::Value(value) = *operand
                    && let (ty, home) = builder.values[value]
                    && home != Some(id)
                {
                    let local = *locals.entry(value).or_insert_with(|| builder.local(ty.layout()));
                    *operand = builder.get(ty, local);
                }
            };
            for (result, mut op) in ops {
                op.operands_mut().into_iter().for_each(|operand| reload(self, operand));
                self.routine.blocks[id].ops.push((result, op));
            }
            if let Exit::Branch(operand, _) | Exit::Switch { value: operand, .. } = &mut exit {
                reload(self, operand);
            }
            self.exit(exit);
        }
        let mut spilled: Vec<_> = locals.into_iter().collect();
        spilled.sort_by_key(|(value, _)| value.index());
        for (value, local) in spilled {
            let ty;
            (ty, self.current) = self.values[value];
            self.set(ty, local, Operand::Value(value));
        }
    }
}

impl Routine {
    fn reachable(&self) -> Vec<BlockId> {
        let mut seen = IdVec::filled(false, self.blocks.len());
        let (mut found, mut pending) = (Vec::new(), vec![BlockId(0)]);
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut seen[block], true) {
                found.push(block);
                pending.extend(self.blocks[block].exit.successors().into_iter().rev());
            }
        }
        found
    }

    /// Removes the blocks that cannot be reached, and gives the locals that nothing uses a size of zero.
    pub(super) fn prune(&mut self) {
        let reached = self.reachable();
        let mut numbers = IdVec::filled(BlockId(0), self.blocks.len());
        reached.iter().enumerate().for_each(|(position, &block)| numbers[block] = BlockId::new(position));
        self.blocks = reached.iter().map(|&block| std::mem::take(&mut self.blocks[block])).collect();
        let mut is_used = IdVec::filled(false, self.locals.len());
        self.parameters.iter().chain(&self.result).for_each(|&local| is_used[local] = true);
        for block in self.blocks.iter_mut() {
            block.exit.successors_mut().into_iter().for_each(|next| *next = numbers[*next]);
            for operand in block.ops.iter_mut().flat_map(|(_, op)| op.operands_mut()) {
                if let Operand::Local(local, _) = *operand {
                    is_used[local] = true;
                }
            }
        }
        self.locals
            .iter_mut()
            .zip(is_used.iter())
            .filter(|(_, is_used)| !**is_used)
            .for_each(|(it, _)| it.layout.size = 0);
    }

    /// The symbols that it refers to, with repeats.
    pub(crate) fn symbols(&mut self) -> Vec<Symbol> {
        let ops = self.blocks.iter_mut().flat_map(|block| &mut block.ops);
        let symbol = |operand: &mut Operand| if let Operand::Symbol(it, _) = operand { Some(it.clone()) } else { None };
        ops.flat_map(|(_, op)| op.operands_mut()).filter_map(symbol).collect()
    }
}
