//! Gives a chain of iterator adapters the shape of the loop that one would write by hand.
//!
//! `filter` leaves a loop inside a loop, and `zip` leaves one exit for each side:
//!
//! ```text
//! loop { loop { x = next()?; if p(x) break }  body }      =>      loop { x = next()?; if p(x) { body } }
//! while i < n && j < m { body; i += 1; j += 1 }           =>      while i < the earlier end { body; i += 1; j += 1 }
//! ```

use tenon_ir::analysis::LoopId;
use tenon_ir::{BinaryOp, Block, Condition, Terminator, Type, Value};

use super::counter::{Induction, continue_condition};
use super::{Definitions, LoopView, add_preheaders, always_continues};
use crate::edit::{Emitter, Replacements, Values, is_same_edge};
use crate::unit::Unit;

pub fn merge_nested_loops(unit: &mut Unit<'_>) -> bool {
    if !super::has_loops(unit) {
        return false;
    }
    unit.need_loops();
    let pairs: Vec<(Block, Block)> = unit.flow.loops.all().ids().filter_map(|id| resumed_loop(unit, id)).collect();
    if pairs.is_empty() {
        return false;
    }
    let (body, cfg) = (&mut unit.body, &unit.flow.cfg);
    let mut replacements = Replacements::new(body);
    for (outer, inner) in pairs {
        // The inner header takes the outer one's parameters too, and its own back edges pass them on unchanged.
        let old = Values::from_slice(&body[outer].parameters);
        let added: Values = old.iter().map(|&parameter| body.add_parameter(inner, body.ty(parameter))).collect();
        for &from in cfg.predecessors(inner).iter().filter(|from| from.block != outer) {
            from.edge_mut(body).arguments = body.extended_list(from.edge(body).arguments, &added);
        }
        let passed = Values::from_slice(body.list(body[outer].terminator.edges()[0].arguments));
        for &from in cfg.predecessors(outer) {
            let given = Values::from_slice(body.list(from.edge(body).arguments));
            let through = |value: Value| old.iter().position(|&it| it == value).map_or(value, |index| given[index]);
            let arguments: Values = passed.iter().map(|&value| through(value)).chain(given.iter().copied()).collect();
            *from.edge_mut(body) = tenon_ir::Edge { block: inner, arguments: body.add_list(&arguments) };
        }
        body[outer] = Default::default();
        old.into_iter().zip(added).for_each(|(old, new)| replacements.insert(old, new));
    }
    replacements.apply(body, cfg.order());
    unit.flow_changed();
    true
}

/// The headers of this loop and of an inner one, if this one only goes back into that, whose first test ends both.
fn resumed_loop(unit: &Unit<'_>, id: LoopId) -> Option<(Block, Block)> {
    let (body, loops, outer) = (&unit.body, &unit.flow.loops, unit.flow.loops[id].header);
    let Terminator::Jump(edge) = body[outer].terminator else { return None };
    let inner = loops.headed_by(edge.block).filter(|&inner| inner != id)?;
    let ends_both = body.successors(edge.block).any(|to| !loops.contains(id, to));
    let has_one_entry = unit
        .flow
        .cfg
        .predecessors(edge.block)
        .iter()
        .all(|from| from.block == outer || loops.contains(inner, from.block));
    let resumes = body.list(edge.arguments).iter().all(|argument| body[outer].parameters.contains(argument));
    (body[outer].instructions.is_empty() && ends_both && has_one_entry && resumes).then_some((outer, edge.block))
}

/// A branch that stays in its loop while a counter, which rises by one, is below a fixed limit.
struct Exit {
    counter: Induction,
    limit: Value,
    staying: usize,
}

impl Exit {
    fn of(unit: &Unit<'_>, view: &LoopView, definitions: &Definitions, block: Block) -> Option<Exit> {
        let (Condition::UnsignedLess, counter, limit, staying) = continue_condition(unit, view.id, block)? else {
            return None;
        };
        let counter = Induction::of(unit, view, definitions, counter).filter(|counter| counter.step == Some(1))?;
        (!definitions.is_inside(unit, view.id, limit)).then_some(Exit { counter, limit, staying })
    }

    /// How many rounds it lets pass.
    fn rounds(&self, out: &mut Emitter<'_>) -> Value {
        let is_entered = out.compare(Condition::UnsignedLess, self.counter.start, self.limit);
        let distance = out.binary(BinaryOp::Sub, self.limit, self.counter.start);
        let zero = out.body.add_constant(out.body.ty(distance), 0);
        out.select(is_entered, distance, zero)
    }
}

pub fn merge_exits(unit: &mut Unit<'_>) -> bool {
    add_preheaders(unit);
    let definitions = Definitions::new(unit);
    let mut changed = false;
    for view in LoopView::innermost(unit) {
        changed |= merge_first_exits(unit, &view, &definitions).is_some();
    }
    if changed {
        unit.flow_changed();
    }
    changed
}

fn merge_first_exits(unit: &mut Unit<'_>, view: &LoopView, definitions: &Definitions) -> Option<()> {
    let first = Exit::of(unit, view, definitions, view.header)?;
    let Terminator::Branch { edges, .. } = unit.body[view.header].terminator else { return None };
    let next = edges[first.staying].block;
    let second = Exit::of(unit, view, definitions, next).filter(|_| unit.flow.cfg.predecessors(next).len() == 1)?;
    let (body, onward) = (&mut unit.body, |body: &tenon_ir::Body, side: usize| body[next].terminator.edges()[side]);
    let has_no_effect =
        body[next].instructions.iter().all(|&value| !body[value].op.has_effect() && always_continues(&body[value].op));
    let is_alike = is_same_edge(body, edges[1 - first.staying], onward(body, 1 - second.staying))
        && body.ty(first.limit) == body.ty(second.limit);
    if !has_no_effect || !is_alike {
        return None;
    }
    let mut out = view.before(body);
    let rounds = [&first, &second].map(|exit| exit.rounds(&mut out));
    let is_first_shorter = out.compare(Condition::UnsignedLess, rounds[0], rounds[1]);
    let least = out.select(is_first_shorter, rounds[0], rounds[1]);
    let limit = out.binary(BinaryOp::Add, first.counter.start, least);
    out.block = view.header;
    let condition =
        out.push(tenon_ir::Op::Compare(Condition::UnsignedLess, first.counter.parameter, limit), Type::BOOL);
    body[view.header].terminator =
        Terminator::Branch { condition, edges: [edges[first.staying], edges[1 - first.staying]] };
    body[next].terminator = Terminator::Jump(onward(body, second.staying));
    Some(())
}
