//! Turns variables that are assigned many times into values and block parameters (Cytron et al.).
//!
//! A user walks the body twice in the dominator tree's preorder: first it notes reads and writes, and after
//! [`Variables::place`] it brackets each block with `enter` and `leave` and reads and writes for real.

use tenon_base::{IdVec, define_ids};
use tenon_ir::{Block, Body, Op, Origin, Type, Value};

use crate::edit::Values;
use crate::unit::Flow;

define_ids! { pub Variable; }

/// Many short lists in one vector. Each yields its newest item first.
pub struct Lists<K, T> {
    heads: IdVec<K, Option<u32>>,
    links: Vec<(T, Option<u32>)>,
}

impl<K: tenon_base::Id, T: Copy> Lists<K, T> {
    pub fn new(keys: usize) -> Self {
        Lists { heads: IdVec::filled(None, keys), links: Vec::new() }
    }

    pub fn push(&mut self, key: K, item: T) {
        if key.index() >= self.heads.len() {
            self.heads.as_vec_mut().resize(key.index() + 1, None);
        }
        let next = self.heads[key].replace(self.links.len() as u32);
        self.links.push((item, next));
    }

    /// Takes back the latest push, which was to this key.
    pub fn undo_push(&mut self, key: K) {
        self.heads[key] = self.links.pop().and_then(|(_, next)| next);
    }

    pub fn get(&self, key: K) -> impl Iterator<Item = T> {
        let head = self.heads.get(key.index()).copied().flatten();
        std::iter::successors(head, |&link| self.links[link as usize].1).map(|link| self.links[link as usize].0)
    }
}

struct State {
    ty: Type,
    last_writer: Option<Block>,
    /// Some block reads what another wrote.
    crosses_blocks: bool,
    /// A writer that dominates every such read: outside its subtree the variable is dead.
    scope: Option<Block>,
    current: Option<Value>,
}

pub struct Variables {
    states: IdVec<Variable, State>,
    writers: Lists<Variable, Block>,
    parameters: Lists<Block, (Variable, Value)>,
    undo: Vec<(Variable, Option<Value>)>,
    /// The length of `undo` on entry to each dominator of the current block.
    marks: Vec<usize>,
}

impl Variables {
    pub fn new(body: &Body) -> Variables {
        let parameters = Lists::new(body.blocks.len());
        Variables { states: IdVec::new(), writers: Lists::new(0), parameters, undo: Vec::new(), marks: Vec::new() }
    }

    pub fn add(&mut self, ty: Type) -> Variable {
        self.states.push(State { ty, last_writer: None, crosses_blocks: false, scope: None, current: None })
    }

    pub fn ty(&self, variable: Variable) -> Type {
        self.states[variable].ty
    }

    pub fn note_read(&mut self, variable: Variable, block: Block, flow: &Flow) {
        let state = &mut self.states[variable];
        if state.last_writer != Some(block) {
            state.crosses_blocks = true;
            state.scope = state.scope.filter(|&scope| flow.dominators.dominates(scope, block));
        }
    }

    pub fn note_write(&mut self, variable: Variable, block: Block) {
        let state = &mut self.states[variable];
        if state.last_writer.is_none() && !state.crosses_blocks {
            state.scope = Some(block);
        }
        if state.last_writer.replace(block) != Some(block) {
            self.writers.push(variable, block);
        }
    }

    /// Gives a parameter to each block in the iterated dominance frontier of a variable's writers.
    pub fn place(&mut self, body: &mut Body, flow: &Flow) {
        let Flow { cfg, dominators, .. } = flow;
        let mut frontiers = Lists::new(body.blocks.len());
        for &join in cfg.order().iter().filter(|&&block| cfg.predecessors(block).len() > 1) {
            for predecessor in cfg.predecessors(join) {
                let mut runner = Some(predecessor.block);
                while let Some(block) = runner
                    && runner != dominators.parent(join)
                    && frontiers.get(block).next() != Some(join)
                {
                    frontiers.push(block, join);
                    runner = dominators.parent(block);
                }
            }
        }
        let mut placed = IdVec::filled(None, body.blocks.len());
        let mut pending = Vec::new();
        for (variable, state) in self.states.entries().filter(|(_, state)| state.crosses_blocks) {
            pending.extend(self.writers.get(variable));
            while let Some(block) = pending.pop() {
                for join in frontiers.get(block) {
                    let is_in_scope =
                        state.scope.is_none_or(|scope| scope != join && dominators.dominates(scope, join));
                    if is_in_scope && placed[join].replace(variable) != Some(variable) {
                        self.parameters.push(join, (variable, body.add_parameter(join, state.ty)));
                        pending.push(join);
                    }
                }
            }
        }
    }

    pub fn enter(&mut self, block: Block, flow: &Flow) {
        let depth = flow.dominators.depth(block) as usize;
        if let Some(&mark) = self.marks.get(depth) {
            for (variable, old) in self.undo.drain(mark..).rev() {
                self.states[variable].current = old;
            }
        }
        self.marks.truncate(depth);
        self.marks.push(self.undo.len());
        for (variable, parameter) in self.parameters.get(block) {
            self.undo.push((variable, self.states[variable].current.replace(parameter)));
        }
    }

    pub fn read(&self, variable: Variable, body: &mut Body) -> Value {
        let State { ty, current, .. } = self.states[variable];
        current.unwrap_or_else(|| body.add_value(Op::Undefined, ty, Origin::NONE))
    }

    /// The variable's value, unless it is undefined.
    pub fn current(&self, variable: Variable) -> Option<Value> {
        self.states[variable].current
    }

    pub fn write(&mut self, variable: Variable, value: Option<Value>) {
        self.undo.push((variable, std::mem::replace(&mut self.states[variable].current, value)));
    }

    /// Adds the arguments for the new parameters of the block's successors.
    pub fn leave(&self, block: Block, body: &mut Body) {
        for index in 0..body[block].terminator.edges().len() {
            let edge = body[block].terminator.edges()[index];
            let mut more: Values =
                self.parameters.get(edge.block).map(|(variable, _)| self.read(variable, body)).collect();
            if !more.is_empty() {
                more.reverse();
                body[block].terminator.edges_mut()[index].arguments = body.extended_list(edge.arguments, &more);
            }
        }
    }
}
