//! Puts the blocks in an order that suits a forward analysis, and leaves out those that nothing reaches.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tenon_base::IdVec;

use crate::body::{Block, BlockId, Body};

/// Each block follows its predecessors, back edges aside, and otherwise keeps its place in the source. So a loop's
/// blocks come before what follows the loop.
pub(super) fn sort_blocks(body: &mut Body, started: &[BlockId], latches: &[BlockId]) {
    #[derive(Clone, Copy)]
    struct Facts {
        rank: u32,
        is_latch: bool,
        waits_for: u32,
        renamed: BlockId,
    }
    let unseen = Facts { rank: u32::MAX, is_latch: false, waits_for: 0, renamed: BlockId::ENTRY };
    let mut facts: IdVec<BlockId, Facts> = IdVec::filled(unseen, body.blocks.len());
    (0..).zip(started).for_each(|(rank, &block)| facts[block].rank = rank);
    latches.iter().for_each(|&latch| facts[latch].is_latch = true);

    let mut pending = vec![BlockId::ENTRY];
    while let Some(block) = pending.pop() {
        if !facts[block].is_latch {
            for successor in body.blocks[block].exit.successors() {
                facts[successor].waits_for += 1;
                pending.extend((facts[successor].waits_for == 1).then_some(successor));
            }
        }
    }

    let mut sorted: IdVec<BlockId, Block> = IdVec::with_capacity(body.blocks.len());
    let mut ready = BinaryHeap::from([Reverse((0, BlockId::ENTRY))]);
    while let Some(Reverse((_, id))) = ready.pop() {
        let block = std::mem::take(&mut body.blocks[id]);
        if !facts[id].is_latch {
            for successor in block.exit.successors() {
                facts[successor].waits_for -= 1;
                ready.extend((facts[successor].waits_for == 0).then_some(Reverse((facts[successor].rank, successor))));
            }
        }
        facts[id].renamed = sorted.push(block);
    }
    sorted.iter_mut().for_each(|block| block.exit.retarget(|target| *target = facts[*target].renamed));
    body.blocks = sorted;
}
