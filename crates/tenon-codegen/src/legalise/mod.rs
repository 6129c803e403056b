//! Legalisation: rewrites a module for a CPU with 32-bit words, so that selection sees only what the CPU
//! can do.
//!
//! ```text
//! c: i64 = add a, b      =>      c.low = add a.low, b.low
//!                                c.high = a.high + b.high + (c.low < a.low)
//! ```
//!
//! An `i64` or `f64` becomes two words, and an `f32` one. Overflow checks become comparisons, and unaligned accesses
//! become smaller ones. Operations that are too long to expand call a [`Helper`] in the library. `i8` and `i16` remain
//! in comparisons, and in operators whose low result bits depend only on low operand bits.
//!
//! A CPU with a carry flag keeps some 64-bit operations; see [`NativeOps::pairs`].

mod carriers;
mod control;
mod float;
mod memory;
mod pairs;
mod wide;
mod word;

use rayon::prelude::*;
use tenon_base::{Diagnostic, IdVec, Span};
use tenon_ir::analysis::Cfg;
use tenon_ir::{
    BinaryOp, Block, Body, Builder, Conversion, Declaration, Helper, Module, Op, Origin, Signature, Type, Value,
};

use self::wide::Wide;

/// The optional operations that a 32-bit CPU has instructions for. Legalisation expands the others.
#[derive(Clone, Copy, Default)]
pub struct NativeOps {
    pub high_products: bool,
    /// It lacks high products and leading zeros, and has too few registers and immediates to expand them well.
    pub prefers_calls: bool,
    pub division: bool,
    pub leading_zeros: bool,
    pub trailing_zeros: bool,
    /// `rotr` and `bswap` of a word.
    pub rotations: bool,
    pub unaligned_accesses: bool,
    /// It has flags. So it takes checked sums and differences, and the 64-bit operations that `pairs.rs` lists.
    pub pairs: bool,
    /// It has `f32` registers and every operator except division and square root.
    pub single_floats: bool,
    /// The same for `f64`.
    pub double_floats: bool,
    /// It has those two operators as well, and calls pass floats in their own registers.
    pub full_floats: bool,
}

impl NativeOps {
    fn has_float(self, ty: Type) -> bool {
        ty == Type::F32 && self.single_floats || ty == Type::F64 && self.double_floats
    }
}

/// The new value or values that stand for an old one.
#[derive(Clone, Copy)]
enum Parts {
    One(Value),
    Two(Wide),
}

impl Parts {
    /// The only part, or the low one.
    fn low(self) -> Value {
        let (Parts::One(part) | Parts::Two(Wide { low: part, .. })) = self;
        part
    }

    fn iter(self) -> impl Iterator<Item = Value> {
        let (first, second) = match self {
            Parts::One(value) => (value, None),
            Parts::Two(wide) => (wide.low, Some(wide.high)),
        };
        std::iter::once(first).chain(second)
    }
}

struct Rewriter<'a> {
    module: &'a Module,
    native_ops: NativeOps,
    signature: &'a Signature,
    old: &'a Body,
    ir: Builder,
    parts: IdVec<Value, Option<Parts>>,
    missing: Option<Helper>,
}

pub fn legalise(module: &Module, native_ops: NativeOps) -> Result<Module, Box<Diagnostic>> {
    let functions = module.functions.par_iter().zip(&*module.bodies).with_max_len(tenon_ir::FUNCTIONS_PER_TASK);
    let rewritten = functions.map(|(declaration, body)| {
        let signature = carriers::signature(native_ops, &declaration.signature);
        let body = body.as_ref().map(|body| rewrite(module, native_ops, declaration, body)).transpose()?;
        Ok((Declaration { signature, ..declaration.clone() }, body))
    });
    let rewritten: Vec<Result<_, Box<Diagnostic>>> = rewritten.collect();
    let mut legal = Module::new(module.target, module.sources.clone());
    (legal.globals, legal.runtime, legal.debug) = (module.globals.clone(), module.runtime, module.debug.clone());
    for function in rewritten {
        let (declaration, body) = function?;
        legal.add_function(declaration, body);
    }
    Ok(legal)
}

fn rewrite(
    module: &Module,
    native_ops: NativeOps,
    declaration: &Declaration,
    old: &Body,
) -> Result<Body, Box<Diagnostic>> {
    let mut ir = Builder::new(Type::I32, []);
    old.slots.iter().for_each(|slot| _ = ir.slot(slot.size, slot.align, slot.name.clone()));
    ir.body.scopes = old.scopes.clone();
    // Blocks keep their numbers, and any new ones follow.
    for data in old.blocks.iter().skip(1) {
        let block = ir.block();
        ir.body[block].is_rare = data.is_rare;
    }
    let (signature, parts) = (&declaration.signature, IdVec::filled(None, old.values.len()));
    let mut rewriter = Rewriter { module, native_ops, signature, old, ir, parts, missing: None };
    Cfg::new(old).order().iter().for_each(|&block| rewriter.rewrite_block(block));
    match rewriter.missing {
        Some(helper) => {
            let message = format!("`{}` needs the runtime's `{helper}`, which this program lacks", declaration.name);
            Err(Diagnostic::error(Span::point(declaration.position), message).into())
        }
        None => Ok(rewriter.ir.finish()),
    }
}

fn is_wide(ty: Type) -> bool {
    ty.bytes() == 8
}

impl Rewriter<'_> {
    fn rewrite_block(&mut self, block: Block) {
        let old = self.old;
        self.ir.switch_to(block);
        if block == Body::ENTRY {
            self.receive_parameters();
        } else {
            for &parameter in &old[block].parameters {
                let parts = self.each_part(old.ty(parameter), |this, ty| this.ir.block_parameter(block, ty));
                self.parts[parameter] = Some(parts);
            }
        }
        for &value in &old[block].instructions {
            self.with_origin(old[value].origin, |this| this.parts[value] = this.rewrite_instruction(value));
        }
        self.with_origin(old[block].origin, |this| this.rewrite_terminator(&old[block].terminator));
    }

    fn with_origin(&mut self, origin: Origin, write: impl FnOnce(&mut Self)) {
        let (values, blocks, current) = (self.ir.body.values.len(), self.ir.body.blocks.len(), self.ir.current_block());
        write(self);
        let body = &mut self.ir.body;
        body.values.iter_mut().skip(values).for_each(|value| value.origin = origin);
        body.blocks.iter_mut().skip(blocks).for_each(|block| block.origin = origin);
        current.into_iter().for_each(|block| body[block].origin = origin);
    }

    fn rewrite_instruction(&mut self, value: Value) -> Option<Parts> {
        let (mut op, ty) = (self.old.op(value), self.old.ty(value));
        Some(match op {
            Op::Unary(op, operand) if op.is_float() => self.float_unary(op, operand),
            Op::Unary(op, operand) => match self.parts(operand) {
                Parts::One(operand) => Parts::One(self.unary(op, operand)),
                Parts::Two(operand) => Parts::Two(self.wide_unary(op, operand)),
            },
            Op::Binary(op, left, right) if op.is_float() => self.float_binary(op, left, right),
            Op::Binary(op, left, right) if is_wide(ty) => {
                let (left, right) = (self.wide(left), self.wide(right));
                Parts::Two(self.wide_binary(op, left, right))
            }
            Op::Binary(op, left, right) => {
                let (left, right) = (self.one(left), self.one(right));
                Parts::One(self.binary(op, left, right))
            }
            Op::Convert(conversion, from) => self.convert(conversion, from, ty),
            Op::Compare(condition, left, right) => {
                let test = self.comparison(condition, left, right);
                Parts::One(self.truth(test))
            }
            Op::FloatCompare(condition, left, right) => Parts::One(self.float_compare(condition, left, right)),
            Op::Overflows(op, left, right) => {
                let (_, overflows) = self.checked(op, left, right);
                Parts::One(self.truth(overflows))
            }
            Op::Checked(op, left, right)
                if self.native_ops.pairs && op.wrapping() != BinaryOp::Mul && ty.bytes() >= 4 =>
            {
                let (left, right) = (self.whole(left), self.whole(right));
                let result = self.ir.checked(op, left, right);
                if is_wide(ty) { Parts::Two(self.split(result)) } else { Parts::One(result) }
            }
            Op::Checked(op, left, right) => {
                let (result, overflows) = self.checked(op, left, right);
                self.trap_if(overflows, tenon_ir::TrapKind::Overflow);
                result
            }
            Op::Select { condition, then, otherwise } => {
                let (condition, then, otherwise) = (self.one(condition), self.parts(then), self.parts(otherwise));
                let mut pairs = then.iter().zip(otherwise.iter());
                self.each_part(ty, |this, _| {
                    let (then, otherwise) = pairs.next().expect("both have the result's type");
                    this.select(condition, then, otherwise)
                })
            }
            Op::Load { address, offset, access } => self.load(ty, address, offset, access),
            Op::Store { address, offset, value, access } => {
                self.store(address, offset, value, access);
                return None;
            }
            Op::Check { condition, left, right, trap } => {
                self.check(condition, left, right, trap);
                return None;
            }
            Op::Call(call) => {
                self.call(value, call);
                return None;
            }
            _ => {
                op.visit_direct_operands(|operand| *operand = self.one(*operand));
                if let Some(list) = op.list_mut() {
                    let operands: Vec<_> = self.old.list(*list).iter().map(|&word| self.one(word)).collect();
                    *list = self.ir.body.add_list(&operands);
                }
                Parts::One(self.ir.push(op, ty))
            }
        })
    }

    /// Calls `make` for each part of a value of this type, low word first.
    fn each_part(&mut self, ty: Type, mut make: impl FnMut(&mut Self, Type) -> Value) -> Parts {
        match ty {
            _ if self.native_ops.has_float(ty) => Parts::One(make(self, ty)),
            Type::I64 | Type::F64 => Parts::Two(Wide { low: make(self, Type::I32), high: make(self, Type::I32) }),
            Type::F32 => Parts::One(make(self, Type::I32)),
            _ => Parts::One(make(self, ty)),
        }
    }

    fn constant(&mut self, ty: Type, mut bits: u64) -> Parts {
        self.each_part(ty, |this, ty| {
            let part = this.ir.constant(ty, bits);
            bits >>= 32;
            part
        })
    }

    fn parts(&mut self, value: Value) -> Parts {
        let ty = self.old.ty(value);
        match self.old.op(value) {
            Op::Constant(bits) => self.constant(ty, bits),
            Op::Undefined => self.each_part(ty, |this, ty| this.ir.undefined(ty)),
            Op::SlotAddress(slot) => Parts::One(self.ir.slot_address(slot)),
            Op::GlobalAddress(global) => Parts::One(self.ir.global_address(global)),
            Op::FunctionAddress(function) => Parts::One(self.ir.function_address(function)),
            _ => self.parts[value].expect("definitions come before their uses"),
        }
    }

    fn one(&mut self, value: Value) -> Value {
        self.parts(value).low()
    }

    fn wide(&mut self, value: Value) -> Wide {
        self.extended(value, false)
    }

    /// An integer of any type, extended to 64 bits.
    fn extended(&mut self, value: Value, signed: bool) -> Wide {
        match self.parts(value) {
            Parts::Two(wide) => wide,
            Parts::One(part) => {
                let low = self.ir.resize(part, Type::I32, signed);
                Wide { low, high: if signed { self.sign_mask(low) } else { self.number(0) } }
            }
        }
    }

    fn truncated(&mut self, wide: Wide, ty: Type) -> Parts {
        if is_wide(ty) { Parts::Two(wide) } else { Parts::One(self.ir.resize(wide.low, ty, false)) }
    }

    fn convert(&mut self, conversion: Conversion, from: Value, ty: Type) -> Parts {
        let signed = conversion == Conversion::SignExtend;
        match conversion {
            Conversion::ZeroExtend | Conversion::SignExtend if is_wide(ty) => Parts::Two(self.extended(from, signed)),
            Conversion::ZeroExtend | Conversion::SignExtend | Conversion::Truncate => {
                let low = self.one(from);
                Parts::One(self.ir.resize(low, ty, signed))
            }
            _ => self.float_conversion(conversion, from, ty),
        }
    }
}
