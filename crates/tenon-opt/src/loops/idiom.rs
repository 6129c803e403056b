//! Replaces a loop that only fills or copies an array with the block operation.

use tenon_ir::{BinaryOp, Op, Terminator, Type, Value};

use super::counter::Counter;
use super::linear::Linear;
use super::{Homes, Shape, add_preheaders};
use crate::alias::Aliases;
use crate::edit::Emitter;
use crate::unit::Unit;

/// A loop that is plainly shorter is cheaper than a call.
const LEAST_ROUNDS: u64 = 32;

/// Where a loop's one store takes its value from.
enum Source {
    Byte(Value),
    Array(Linear, i32),
}

pub fn replace_idioms(unit: &mut Unit<'_>) -> bool {
    if unit.program.usage[unit.id].implements_blocks || !unit.contains(|op| matches!(op, Op::Store { .. })) {
        return false;
    }
    add_preheaders(unit);
    let homes = Homes::new(unit);
    let mut changed = false;
    for shape in Shape::innermost(unit) {
        changed |= replace(unit, &shape, &homes).is_some();
    }
    if changed {
        unit.flow_changed();
    }
    changed
}

fn replace(unit: &mut Unit<'_>, shape: &Shape, homes: &Homes) -> Option<()> {
    let (body, word, latch) = (&unit.body, unit.word, shape.latch.filter(|latch| latch.block == shape.header)?);
    let mut effects = body[shape.header].instructions.iter().filter(|&&value| body[value].op.has_effect());
    let (&store, None) = (effects.next()?, effects.next()) else { return None };
    let Op::Store { address, offset, value, access } = body.op(store) else { return None };
    let counter = Counter::of(unit, shape, homes).filter(|counter| counter.most_rounds(body) >= LEAST_ROUNDS)?;
    let (ty, parameters) = (body.ty(value), &body[shape.header].parameters);
    let steps_by_element = |address| {
        Linear::of(unit, shape, homes, address).filter(|linear| linear.stride(body) == Some(ty.bytes().into()))
    };
    let to = steps_by_element(address)
        .filter(|_| !access.volatile && parameters.len() == 1 && counter.variable.step.is_some())?;
    let source = match body.op(value) {
        Op::Constant(bits) if bits == (bits & 0xff) * (ty.mask() / 0xff) => Source::Byte(value),
        _ if ty == Type::I8 && !homes.is_inside(unit, shape.id, value) => Source::Byte(value),
        Op::Load { address, offset, .. } if homes.is_inside(unit, shape.id, value) => {
            let aliases = Aliases::new(unit);
            let [read, written] = [value, store].map(|value| {
                aliases.access(unit, value).map(|location| crate::alias::Location { size: None, ..location })
            });
            Source::Array(
                steps_by_element(address)
                    .filter(|_| read.zip(written).is_some_and(|(read, written)| !read.may_overlap(&written)))?,
                offset,
            )
        }
        _ => return None,
    };
    let align =
        if let Op::Load { access: read, .. } = body.op(value) { read.align.min(access.align) } else { access.align };
    let align = align.min(tenon_ir::Align::of(ty));

    // The block operation does all rounds, and the loop then repeats the last one, for the values that outlive it.
    let entry = unit.body[shape.preheader].terminator.edges()[0];
    let mut out = shape.before(&mut unit.body);
    let is_entered = counter.is_entered(&mut out);
    let (steps, last, none) = (counter.steps(&mut out), counter.last(&mut out), out.body.add_constant(word, 0));
    let steps = out.resize(steps, word, false);
    let size = out.binary_constant(BinaryOp::Mul, steps, ty.bytes().into());
    let (size, last) = match counter.test {
        tenon_ir::Condition::NotEqual => (size, last),
        _ => (out.select(is_entered, size, none), out.select(is_entered, last, counter.variable.start)),
    };
    let start = |out: &mut Emitter<'_>, linear: &Linear, offset: i32| {
        let pointer = linear.after(out, word, 0);
        out.binary_constant(BinaryOp::Offset, pointer, offset as u64)
    };
    let to = start(&mut out, &to, offset);
    let op = match source {
        Source::Byte(value) => Op::Fill { to, byte: out.reinterpret(value, Type::I8), size, align },
        Source::Array(from, offset) => {
            Op::Copy { to, from: start(&mut out, &from, offset), size, align, may_overlap: false }
        }
    };
    out.push(op, Type::Void);
    let body = &mut unit.body;
    body.list_mut(entry.arguments)[0] = last;
    body[shape.header].terminator = Terminator::Jump(body[shape.header].terminator.edges()[1 - latch.edge as usize]);
    Some(())
}
