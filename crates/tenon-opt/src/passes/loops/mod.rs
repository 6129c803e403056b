//! The loop passes, and the queries that they share. In names, a *round* is one iteration of a loop.

mod counter;
pub mod hoist;
pub mod idiom;
mod linear;
pub mod merge;
pub mod promote;
pub mod rotate;
pub mod strength_reduce;
pub mod unroll;
pub mod vector;
pub mod version;

use tenon_base::{Id, IdVec};
use tenon_ir::analysis::{LoopId, Predecessor};
use tenon_ir::{Block, Body, Op, Terminator, Value};

pub use counter::inclusive_exit;

use crate::alias::{Aliases, Write};
use crate::edit::{Emitter, add_forwarder, argument, defining_blocks};
use crate::unit::Unit;

/// A loop with more writes is assumed to write all memory.
const MAX_WRITES: usize = 64;

pub fn has_loops(unit: &mut Unit<'_>) -> bool {
    unit.need_cfg();
    let cfg = &unit.flow.cfg;
    cfg.order().iter().any(|&block| crate::edit::is_cycle_header(cfg, block))
}

/// Gives every loop a preheader: a single block outside the loop that only jumps to its header. The loop analysis is up
/// to date afterwards.
fn add_preheaders(unit: &mut Unit<'_>) {
    unit.need_loops();
    let (body, flow) = (&mut unit.body, &*unit.flow);
    let mut changed = false;
    for (id, found) in flow.loops.all().entries() {
        let predecessors = flow.cfg.predecessors(found.header);
        let entries = &predecessors[..predecessors.partition_point(|from| !flow.loops.contains(id, from.block))];
        if matches!(entries, [only] if matches!(body[only.block].terminator, Terminator::Jump(_))) {
            continue;
        }
        let preheader = match entries {
            [only] => {
                let (block, edge) = (body.add_block(), only.edge(body));
                body[block].terminator = Terminator::Jump(edge);
                only.edge_mut(body).arguments = tenon_ir::List::EMPTY;
                block
            }
            _ => add_forwarder(body, found.header),
        };
        entries.iter().for_each(|entry| entry.edge_mut(body).block = preheader);
        changed = true;
    }
    if changed {
        unit.flow_changed();
        unit.need_loops();
    }
}

/// The blocks of a loop that the passes care about. The loop must have a preheader.
#[derive(Clone, Copy)]
struct LoopView {
    id: LoopId,
    preheader: Block,
    header: Block,
    /// The back edge, if there is only one.
    latch: Option<Predecessor>,
    /// The last block that dominates all back edges. It and its dominators run in every complete iteration.
    latch_dominator: Block,
}

impl LoopView {
    fn of(unit: &Unit<'_>, id: LoopId) -> LoopView {
        let header = unit.flow.loops[id].header;
        let (entry, latches) = unit.flow.cfg.predecessors(header).split_first().expect("a loop has an entry");
        let latch_dominator = latches
            .iter()
            .fold(latches[0].block, |latch_dominator, from| unit.flow.dominators.common(latch_dominator, from.block));
        LoopView {
            id,
            preheader: entry.block,
            header,
            latch: (latches.len() == 1).then(|| latches[0]),
            latch_dominator,
        }
    }

    /// The innermost loops, except the rarely run copies that `version` leaves behind.
    fn innermost(unit: &Unit<'_>) -> Vec<LoopView> {
        let all = unit.flow.loops.all().entries();
        all.filter(|(_, found)| found.is_innermost && !unit.body[found.header].is_rare)
            .map(|(id, _)| LoopView::of(unit, id))
            .collect()
    }

    fn runs_every_iteration(&self, unit: &Unit<'_>, block: Block) -> bool {
        unit.flow.dominators.dominates(block, self.latch_dominator)
    }

    fn has_exit(&self, unit: &Unit<'_>, block: Block) -> bool {
        unit.body.successors(block).any(|to| to == self.header || !unit.flow.loops.contains(self.id, to))
    }

    /// The arguments that a header parameter gets from the preheader and from the latch.
    fn arguments(&self, body: &Body, parameter: Value) -> Option<(Value, Value)> {
        let index = body[self.header].parameters.iter().position(|&other| other == parameter)?;
        Some((
            argument(body, Predecessor { block: self.preheader, edge: 0 }, index),
            argument(body, self.latch?, index),
        ))
    }

    fn before<'a>(&self, body: &'a mut Body) -> Emitter<'a> {
        Emitter { origin: body[self.header].origin, body, block: self.preheader }
    }

    /// All that the loop may write.
    fn writes(&self, unit: &Unit<'_>, aliases: &Aliases) -> Vec<Write> {
        let mut writes = Vec::new();
        for &value in unit.flow.loops.blocks(self.id).iter().flat_map(|&block| &unit.body[block].instructions) {
            aliases.for_each_write(unit, value, |write| writes.push(write));
            if writes.len() > MAX_WRITES {
                return vec![Write::Barrier];
            }
        }
        writes
    }
}

/// The block that defines each value. A value that is created later counts as outside every loop.
struct Definitions(IdVec<Value, Block>);

impl Definitions {
    fn new(unit: &Unit<'_>) -> Definitions {
        Definitions(defining_blocks(&unit.body, &unit.flow.cfg))
    }

    #[inline]
    fn is_inside(&self, unit: &Unit<'_>, id: LoopId, value: Value) -> bool {
        self.0.get(value.index()).is_some_and(|&home| unit.flow.loops.contains(id, home))
    }
}

/// Whether execution is sure to reach the next instruction: this one cannot trap, exit or block.
fn always_continues(op: &Op) -> bool {
    match op {
        Op::Check { .. } | Op::Checked(..) | Op::Call(_) | Op::Syscall(_) | Op::Atomic(..) | Op::Control(..) => false,
        Op::Load { access, .. } | Op::Store { access, .. } => !access.volatile,
        _ => true,
    }
}
