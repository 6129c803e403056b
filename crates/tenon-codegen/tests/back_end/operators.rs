//! Every operator at every type, on edge values, with each operand in each form that selection tells apart.

use tenon_base::{OptLevel, Target};
use tenon_ir::{
    Access, Align, BinaryOp, Builder, CheckedOp, Condition, Conversion, FloatCondition, Global, TrapKind, Type,
    UnaryOp, Value, eval,
};

use crate::harness::{Script, call, for_each_cpu, mix};

const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 2] = [Type::F32, Type::F64];
const DIRT: u64 = 0xa5c3_9d71_e4b6_8f00;

fn edge_values(ty: Type) -> Vec<u64> {
    let floats = [0.0, -0.0, 1.0, -2.5, 0.1, 200.7, -3e9, 3e9, 1.2e19, 1e-40, f64::INFINITY, f64::NAN];
    let integers =
        [0, 1, 5, 8, 0xff, 0x800, 0x1000, 0xffff_ffff, 0x1234_5678_9abc_def1, 0_u64.wrapping_sub(3), u64::MAX];
    let mut values: Vec<_> = match ty.is_float() {
        true => floats.map(|number| eval::float_to_bits(ty, number)).to_vec(),
        false => integers.into_iter().chain([ty.sign_bit(), ty.sign_bit() - 1, u64::from(ty.bits()) - 1]).collect(),
    };
    values.iter_mut().for_each(|value| *value &= ty.mask());
    values.sort_unstable();
    values.dedup();
    values
}

#[derive(Clone, Copy, PartialEq, Debug)]
enum Form {
    /// In a register, under bits that are not zero.
    Dirty,
    Loaded,
    Constant(u64),
}

/// A computation on two operands of one type.
struct Subject<'a> {
    name: String,
    ty: Type,
    is_defined: &'a dyn Fn(u64, u64) -> bool,
    write: &'a dyn Fn(&mut Builder, Value, Value) -> Value,
}

impl Subject<'_> {
    fn add_forms(&self, script: &mut Script) {
        let values = edge_values(self.ty);
        let mut forms = vec![[Form::Dirty; 2], [Form::Loaded, Form::Dirty], [Form::Dirty, Form::Loaded]];
        let other = [Form::Dirty, Form::Loaded].into_iter().cycle();
        forms.extend(values.iter().zip(other).map(|(&value, other)| [other, Form::Constant(value)]));
        forms.extend([values[0], values[values.len() - 2]].map(|value| [Form::Constant(value), Form::Dirty]));
        // An operation that changes nothing must still clean its register, if its users count on that.
        forms.extend([0, 1].map(|value| [Form::Dirty, Form::Constant(value)]));
        self.add(script, &forms);
    }

    /// Adds a case that loops, for each pair of forms, over all operands that suit it.
    fn add(&self, script: &mut Script, forms: &[[Form; 2]]) {
        let ty = self.ty;
        let choices = |form| if let Form::Constant(value) = form { vec![value] } else { edge_values(ty) };
        let tables = forms.iter().filter_map(|&[left, right]| {
            let pairs =
                choices(left).into_iter().flat_map(|left| choices(right).into_iter().map(move |right| [left, right]));
            let words = pairs.filter(|&[left, right]| (self.is_defined)(left, right)).flatten();
            let bytes: Vec<u8> = words.flat_map(|word| (word | DIRT & !ty.mask()).to_le_bytes()).collect();
            let size = bytes.len() as u64;
            let table = Global::constant("operands", bytes, Vec::new(), Align::new(8));
            (size > 0).then(|| ([left, right], script.module.globals.push(table), size))
        });
        let tables: Vec<_> = tables.collect();
        script.case(&format!("{} {ty}", self.name), |ir| {
            tables.into_iter().fold(ir.constant(Type::I64, 0), |hash, (forms, table, size)| {
                let (again, done, zero) = (ir.block(), ir.block(), ir.word_constant(0));
                ir.jump(again, &[zero, hash]);
                ir.switch_to(again);
                let (at, hash) = (ir.block_parameter(again, ir.word()), ir.block_parameter(again, Type::I64));
                let table = ir.global_address(table);
                let row = ir.offset(table, at);
                let [left, right] = [0, 1].map(|side| operand(ir, ty, forms[side], row, 8 * side as i32));
                let result = (self.write)(ir, left, right);
                let (hash, next) = (mix(ir, hash, result), ir.binary_constant(BinaryOp::Add, at, 16));
                let condition = ir.compare_constant(Condition::UnsignedLess, next, size);
                let edges = [ir.edge(again, &[next, hash]), ir.edge(done, &[])];
                ir.terminate(tenon_ir::Terminator::Branch { condition, edges });
                ir.switch_to(done);
                hash
            })
        });
    }
}

fn operand(ir: &mut Builder, ty: Type, form: Form, row: Value, offset: i32) -> Value {
    let wide = if ty.is_float() { ty } else { Type::I64 };
    match form {
        Form::Constant(bits) => ir.constant(ty, bits),
        Form::Loaded => ir.load(ty, row, offset, Access::natural(ty)),
        Form::Dirty => {
            let loaded = ir.load(wide, row, offset, Access { volatile: true, ..Access::natural(wide) });
            ir.resize(loaded, ty, false)
        }
    }
}

/// Uses a bool as a value, in a choice, and in a branch.
fn decide(ir: &mut Builder, make: impl Fn(&mut Builder) -> Value) -> Value {
    let [plain, for_choice, for_branch] = [(); 3].map(|()| make(ir));
    let (ten, join) = (ir.constant(Type::I8, 10), ir.block());
    let next = ir.binary_constant(BinaryOp::Add, plain, 1);
    let chosen = ir.select(for_choice, next, ten);
    let other = ir.binary_constant(BinaryOp::Xor, chosen, 0x40);
    let edges = [ir.edge(join, &[chosen]), ir.edge(join, &[other])];
    ir.terminate(tenon_ir::Terminator::Branch { condition: for_branch, edges });
    ir.switch_to(join);
    ir.block_parameter(join, Type::I8)
}

fn types(is_float: bool) -> impl Iterator<Item = Type> {
    if is_float { &FLOATS[..] } else { &INTEGERS }.iter().copied()
}

fn add_arithmetic(script: &mut Script) {
    for (&op, ty) in BinaryOp::ALL.iter().flat_map(|op| types(op.is_float()).map(move |ty| (op, ty))) {
        let is_defined = &|left, right| eval::binary(op, ty, left, right).is_some();
        if op != BinaryOp::Offset {
            Subject { name: op.to_string(), ty, is_defined, write: &|ir, left, right| ir.binary(op, left, right) }
                .add_forms(script);
        }
    }
    for (&op, ty) in CheckedOp::ALL.iter().flat_map(|op| types(false).map(move |ty| (op, ty))) {
        let is_defined = &|left, right| eval::checked(op, ty, left, right).is_some();
        Subject {
            name: format!("checked {op}"),
            ty,
            is_defined,
            write: &|ir, left, right| ir.checked(op, left, right),
        }
        .add_forms(script);
        let write = &|ir: &mut Builder, left, right| ir.overflows(op, left, right);
        Subject { name: format!("overflows {op}"), ty, is_defined: &|_, _| true, write }.add_forms(script);
    }
}

/// Products with a constant, on both sides of each limit.
fn add_bounds(script: &mut Script) {
    for (ty, factor) in INTEGERS.into_iter().flat_map(|ty| [(ty, 2), (ty, 10)]) {
        let limits = [ty.mask() / factor, (ty.sign_bit() - 1) / factor, (ty.sign_bit() / factor).wrapping_neg()];
        let opaque = |ir: &mut Builder, bits| {
            let (slot, access) = (ir.slot(8, Align::new(8), None), Access { volatile: true, ..Access::natural(ty) });
            let (address, constant) = (ir.slot_address(slot), ir.constant(ty, bits));
            ir.store(address, 0, constant, access);
            ir.load(ty, address, 0, access)
        };
        script.case(&format!("bounds of {ty} times {factor}"), |ir| {
            let (mut hash, by) = (ir.constant(Type::I64, 0), ir.constant(ty, factor));
            for bits in limits.into_iter().flat_map(|limit| [limit - 1, limit, limit + 1]) {
                for op in [CheckedOp::SignedMul, CheckedOp::UnsignedMul] {
                    let value = opaque(ir, bits);
                    let overflows = ir.overflows(op, value, by);
                    let fits = eval::checked(op, ty, bits & ty.mask(), factor).is_some();
                    let result = if fits { ir.checked(op, value, by) } else { value };
                    hash = [overflows, result].into_iter().fold(hash, |hash, seen| mix(ir, hash, seen));
                }
            }
            hash
        });
    }
}

fn add_comparisons(script: &mut Script) {
    for (&condition, ty) in Condition::ALL.iter().flat_map(|condition| types(false).map(move |ty| (condition, ty))) {
        let write = &|ir: &mut Builder, left, right| decide(ir, |ir| ir.compare(condition, left, right));
        Subject { name: condition.to_string(), ty, is_defined: &|_, _| true, write }.add_forms(script);
        let write = &|ir: &mut Builder, left, right| {
            ir.check(condition, left, right, TrapKind::Index);
            left
        };
        let is_defined = &|left, right| eval::compare(condition, ty, left, right);
        Subject { name: format!("check {condition}"), ty, is_defined, write }.add(script, &[[Form::Dirty; 2]]);
    }
    for ty in INTEGERS {
        let write = &|ir: &mut Builder, left, right| {
            decide(ir, |ir| {
                let common = ir.binary(BinaryOp::And, left, right);
                ir.compare_constant(Condition::NotEqual, common, 0)
            })
        };
        Subject { name: "common bits".to_owned(), ty, is_defined: &|_, _| true, write }.add_forms(script);
    }
    for (&condition, ty) in FloatCondition::ALL.iter().flat_map(|condition| types(true).map(move |ty| (condition, ty)))
    {
        let write = &|ir: &mut Builder, left, right| decide(ir, |ir| ir.float_compare(condition, left, right));
        Subject { name: condition.to_string(), ty, is_defined: &|_, _| true, write }.add_forms(script);
        let write = &|ir: &mut Builder, left, right| {
            let holds = ir.float_compare(condition, left, right);
            ir.select(holds, left, right)
        };
        Subject { name: format!("choice by {condition}"), ty, is_defined: &|_, _| true, write }
            .add(script, &[[Form::Dirty; 2]]);
    }
}

fn add_conversions(script: &mut Script) {
    let forms = [[Form::Dirty, Form::Constant(0)], [Form::Loaded, Form::Constant(0)]];
    for (&op, ty) in UnaryOp::ALL.iter().flat_map(|op| types(op.is_float()).map(move |ty| (op, ty))) {
        Subject { name: op.to_string(), ty, is_defined: &|_, _| true, write: &|ir, value, _| ir.unary(op, value) }
            .add(script, &forms);
    }
    let all = || types(false).chain(FLOATS);
    for (from, to) in all().flat_map(|from| all().map(move |to| (from, to))).filter(|(from, to)| from != to) {
        let mut conversions = match (from.is_float(), to.is_float()) {
            (false, false) if to.bytes() < from.bytes() => vec![Conversion::Truncate],
            (false, false) => vec![Conversion::ZeroExtend, Conversion::SignExtend],
            (false, true) => vec![Conversion::SignedToFloat, Conversion::UnsignedToFloat],
            (true, false) => vec![Conversion::FloatToSigned, Conversion::FloatToUnsigned],
            (true, true) => vec![Conversion::FloatResize],
        };
        conversions.extend((from.bytes() == to.bytes()).then_some(Conversion::Bitcast));
        for conversion in conversions {
            let is_defined = &|value, _| eval::convert(conversion, from, to, value).is_some();
            let write = &|ir: &mut Builder, value, _| ir.convert(conversion, value, to);
            Subject { name: format!("{conversion} to {to} from"), ty: from, is_defined, write }.add(script, &forms);
        }
    }
}

/// Two operations that a CPU may do as one.
fn add_combinations(script: &mut Script) {
    use BinaryOp::*;
    type Inner = fn(&mut Builder, Value) -> Value;
    let inner: [(&str, Inner); 10] = [
        ("shl", |ir, value| ir.binary_constant(ShiftLeft, value, 3)),
        ("ushr", |ir, value| ir.binary_constant(UnsignedShiftRight, value, 2)),
        ("sshr", |ir, value| ir.binary_constant(SignedShiftRight, value, 5)),
        ("mul", |ir, value| ir.binary_constant(Mul, value, 11)),
        ("and", |ir, value| ir.binary_constant(And, value, 0x3e)),
        ("add", |ir, value| ir.binary_constant(Add, value, 9)),
        ("not", |ir, value| ir.unary(UnaryOp::Not, value)),
        ("zext", |ir, value| extend_half(ir, value, false)),
        ("sext", |ir, value| extend_half(ir, value, true)),
        ("sext and shl", |ir, value| {
            let extended = extend_half(ir, value, true);
            ir.binary_constant(ShiftLeft, extended, 2)
        }),
    ];
    for (ty, (name, inner)) in INTEGERS.into_iter().flat_map(|ty| inner.map(|inner| (ty, inner))) {
        let write = &|ir: &mut Builder, left, right| {
            let mut hash = ir.constant(Type::I64, 0);
            for (op, swapped) in [Add, Sub, And, Or, Xor].into_iter().flat_map(|op| [(op, false), (op, true)]) {
                let folded = inner(ir, left);
                let result = if swapped { ir.binary(op, right, folded) } else { ir.binary(op, folded, right) };
                hash = mix(ir, hash, result);
            }
            let folded = inner(ir, left);
            let less = ir.compare(Condition::SignedLess, right, folded);
            mix(ir, hash, less)
        };
        let forms = [[Form::Dirty; 2], [Form::Dirty, Form::Constant(0x7f)]];
        Subject { name: format!("around {name}"), ty, is_defined: &|_, _| true, write }.add(script, &forms);
    }
}

fn extend_half(ir: &mut Builder, value: Value, signed: bool) -> Value {
    let ty = ir.ty(value);
    let half = ir.resize(value, Type::integer(ty.bytes() / 2).unwrap_or(ty), false);
    ir.resize(half, ty, signed)
}

pub const GROUPS: [fn(&mut Script); 5] =
    [add_arithmetic, add_bounds, add_comparisons, add_conversions, add_combinations];

pub fn script(target: Target, group: fn(&mut Script)) -> Script {
    let mut script = Script::new(target);
    group(&mut script);
    script
}

#[test]
fn every_operator_agrees_with_the_interpreter() {
    for_each_cpu(|target| GROUPS.into_iter().try_for_each(|group| script(target, group).check(&[OptLevel::Speed])));
}

/// The trap function prints the kind and the column, and then the program ends.
#[test]
fn every_checked_operator_traps_at_its_place() {
    for_each_cpu(|target| {
        CheckedOp::ALL.iter().zip(INTEGERS.into_iter().cycle().skip(2)).try_for_each(|(&op, ty)| {
            let (left, right) = match op {
                CheckedOp::SignedAdd | CheckedOp::SignedMul => (ty.sign_bit() - 2, 2),
                CheckedOp::SignedSub => (ty.sign_bit() + 1, 2),
                CheckedOp::UnsignedAdd => (ty.mask() - 1, 2),
                CheckedOp::UnsignedSub => (1, 2),
                CheckedOp::UnsignedMul => (ty.mask() / 10 + 1, 10),
            };
            let mut script = Script::new(target);
            let function = script.function("overflows", &[ty], &[ty], |ir, inputs| {
                let right = ir.constant(ty, right);
                ir.position = 77;
                let result = ir.checked(op, inputs[0], right);
                ir.return_values(&[result]);
            });
            script.case(&format!("{op} {ty}"), |ir| {
                let (left, zero) = (ir.constant(ty, left), ir.constant(Type::I64, 0));
                let result = call(ir, function, &[left], &[ty]);
                mix(ir, zero, result[0])
            });
            script.check(&[OptLevel::Speed])
        })
    });
}
