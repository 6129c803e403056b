//! The code of C headers, which `tenon-c` has compiled: a macro in the function that uses it, and an inline function or
//! a static variable as an item of its own.

use rustc_hash::FxHashMap;
use tenon_base::{IdVec, Span};
use tenon_c::code::{
    Access, Atomic, BinaryOp, BlockId, Call, Data, DefinitionKind, Exit, LocalId, Number, Op, Operand, Passed, Routine,
    Signature, Storage, Symbol, UnaryOp, ValueId,
};
use tenon_check::{BinaryOp as Operator, CParameter, CRole, CSignature, Comparison, IntKind, ModuleId, Ty, TyKind};
use tenon_ir::{self as ir, Align, Contents, Global, Linkage, Relocation, TrapKind, Value};

use super::{Address, Argument, Destination, Emitter, Held, Location, Ownership, Parts, foreign};
use crate::context::{Context, Lowered, refuse};
use crate::item::{Item, Product, References};
use crate::repr::Repr;

/// Lowers an [`Item::C`].
pub fn c_item(context: &Context, item: &Item, header: ModuleId, symbol: &Symbol) -> Lowered<(Product, References)> {
    let (definition, span) =
        (context.program.headers.definition(header, symbol), context.program.headers.span_of(header));
    let name = &*definition.name;
    match &definition.kind {
        DefinitionKind::External { signature: Some(signature), .. } => {
            let imported = foreign::declare(name, c_signature(context, signature), context, span)?;
            foreign::or_stand_in(context, item, name, imported)
        }
        DefinitionKind::External { signature: None, .. } => {
            let empty = Global::constant(name, Vec::new(), Vec::new(), Align::BYTE);
            let global = Global { contents: Contents::Zeroed(0), writable: true, linkage: Linkage::Import, ..empty };
            Ok((Product::Data(global), References::default()))
        }
        DefinitionKind::Data(data) => c_data(name, header, data),
        DefinitionKind::Function(signature, routine) => {
            let mut emitter = Emitter::new(context, &[], span);
            let reprs = signature.parameters.iter().map(|it| emitter.passed_repr(it)).collect::<Lowered<Vec<_>>>()?;
            let result = emitter.result_repr(signature)?;
            emitter.define_for_c(c_signature(context, signature), &reprs, result, |emitter, arguments, result| {
                emitter.c_routine(header, routine, arguments, result)
            })?;
            Ok(emitter.finish(item, |declaration| declaration.position = span.start))
        }
    }
}

fn c_data(name: &str, header: ModuleId, data: &Data) -> Lowered<(Product, References)> {
    let (mut references, mut relocations) = (References::default(), Vec::new());
    for (offset, symbol, addend) in &data.addresses {
        let Ok(addend) = i32::try_from(*addend) else { return refuse(Span::NONE, format!("`{name}` points too far")) };
        let item = Item::C(header, symbol.clone());
        let symbol = match symbol {
            Symbol::Function(_) => ir::Symbol::Function(references.function(item, Span::NONE)),
            _ => ir::Symbol::Global(references.data(item, Span::NONE)),
        };
        relocations.push(Relocation { offset: *offset as u32, symbol, addend });
    }
    let mut global = Global::constant(name, data.bytes.clone(), relocations, Align::new(data.layout.align.into()));
    if data.bytes.is_empty() {
        global.contents = Contents::Zeroed(data.layout.size);
    }
    Ok((Product::Data(Global { writable: data.is_writable, ..global }), references))
}

fn c_signature(context: &Context, signature: &Signature) -> CSignature {
    let parameter = |(index, passed): (usize, &Passed)| CParameter { index, role: CRole::Whole, ty: passed.ty.clone() };
    CSignature {
        target: context.program.target.abi(),
        convention: signature.convention,
        parameters: signature.parameters.iter().enumerate().map(parameter).collect(),
        result: signature.result.as_ref().map(|passed| passed.ty.clone()),
        named: signature.named,
    }
}

/// The Tenon type that has the same arithmetic.
fn type_of(context: &Context, number: Number) -> Ty {
    use IntKind::{I8, I16, I32, I64, I128, U8, U16, U32, U64, U128};
    match number {
        Number::F32 => Ty::F32,
        Number::F64 => Ty::F64,
        Number::F16 => context.program.lang.c_float16,
        Number::F128 => context.program.lang.c_float128,
        Number::LongDouble => context.program.lang.c_longdouble,
        Number::Integer { bytes, is_signed } => {
            let kinds = if is_signed { [I8, I16, I32, I64, I128] } else { [U8, U16, U32, U64, U128] };
            kinds[bytes.ilog2() as usize].ty()
        }
    }
}

fn operator(op: BinaryOp) -> Operator {
    match op {
        BinaryOp::Add => Operator::WrappingAdd,
        BinaryOp::Subtract => Operator::WrappingSubtract,
        BinaryOp::Multiply => Operator::WrappingMultiply,
        BinaryOp::Divide => Operator::Divide,
        BinaryOp::Remainder => Operator::Remainder,
        BinaryOp::And => Operator::And,
        BinaryOp::Or => Operator::Or,
        BinaryOp::Xor => Operator::Xor,
        BinaryOp::ShiftLeft => Operator::ShiftLeft,
        BinaryOp::ShiftRight => Operator::ShiftRight,
        BinaryOp::Equal => Operator::Compare(Comparison::Equal),
        BinaryOp::NotEqual => Operator::Compare(Comparison::NotEqual),
        BinaryOp::Less => Operator::Compare(Comparison::Less),
        BinaryOp::LessOrEqual => Operator::Compare(Comparison::LessOrEqual),
        BinaryOp::Greater => Operator::Compare(Comparison::Greater),
        BinaryOp::GreaterOrEqual => Operator::Compare(Comparison::GreaterOrEqual),
    }
}

impl<'a> Emitter<'a> {
    /// A record is held as an array of integers, since only its bytes matter here.
    fn passed_repr(&mut self, passed: &Passed) -> Lowered<&'a Repr> {
        let program = self.context.program;
        let (None, Ok(layout)) = (passed.number, program.target.abi().layout(&passed.ty)) else {
            return self.repr(passed.number.map_or(Ty::VOID, |number| type_of(self.context, number)));
        };
        let unit = layout.align.min(self.context.word.bytes());
        let length = program.types.intern(TyKind::Size(layout.size / u64::from(unit)));
        self.repr(program.types.intern(TyKind::Array(type_of(self.context, Number::unsigned(unit)), length)))
    }

    fn result_repr(&mut self, signature: &Signature) -> Lowered<&'a Repr> {
        match &signature.result {
            Some(passed) => self.passed_repr(passed),
            None => self.repr(Ty::VOID),
        }
    }

    /// Writes a routine in place.
    pub fn c_routine(
        &mut self,
        header: ModuleId,
        routine: &Routine,
        arguments: &[Argument<'a>],
        result: Destination<'a>,
    ) -> Lowered<Parts> {
        if self.ir.current_block().is_none() {
            return Ok(self.gather_parts(&[], result.repr));
        }
        let mut locals = IdVec::new();
        for local in routine.locals.iter() {
            let align = Align::new(local.layout.align.into());
            let size = u32::try_from(local.layout.size).unwrap_or(u32::MAX);
            let address = match local.storage {
                _ if size == 0 => Address::new(self.ir.word_constant(align.bytes()), align),
                Storage::Routine => self.temporary(size, align)?,
                Storage::Function => self.slot(size, align, None)?.1,
                Storage::Frame(offset) => {
                    Address { offset: offset as i32, ..Address::new(arguments[0].parts()[0], align) }
                }
            };
            locals.push(address.within(Some(ir::AliasClass::ANY)));
        }
        for (&local, argument) in routine.parameters.iter().zip(arguments) {
            self.put(locals[local], argument);
        }
        let blocks: IdVec<BlockId, ir::Block> = routine.blocks.iter().map(|_| self.ir.block()).collect();
        let ends = routine.blocks.iter().any(|block| matches!(block.exit, Exit::Return));
        let after = ends.then(|| self.ir.block());
        self.ir.jump(blocks[BlockId(0)], &[]);
        let mut writer = Writer { emit: self, header, locals, values: FxHashMap::default() };
        for (id, block) in routine.blocks.entries() {
            writer.emit.ir.switch_to(blocks[id]);
            for (value, op) in &block.ops {
                let parts = writer.op(op)?;
                writer.values.extend(value.map(|value| (value, parts)));
            }
            writer.exit(&block.exit, &blocks, after)?;
        }
        let address = routine.result.map(|local| writer.locals[local]).filter(|_| ends);
        after.into_iter().for_each(|after| self.ir.switch_to(after));
        let Some(address) = address else { return Ok(self.gather_parts(&[], result.repr)) };
        let value = self.take(&Location::Memory(address), result.repr, Ownership::Owned);
        Ok(self.deliver(&value, result))
    }
}

struct Writer<'e, 'a> {
    emit: &'e mut Emitter<'a>,
    header: ModuleId,
    locals: IdVec<LocalId, Address>,
    values: FxHashMap<ValueId, Parts>,
}

impl<'a> Writer<'_, 'a> {
    fn operand(&mut self, operand: &Operand, ty: Number) -> Lowered<Argument<'a>> {
        let repr = self.emit.repr(type_of(self.emit.context, ty))?;
        let parts = match *operand {
            Operand::Bits(bits) if ty.bytes() == 16 => self.emit.wide_constant(bits).parts(),
            Operand::Bits(bits) => {
                return Ok(Argument::scalar(repr, self.emit.ir.constant(repr.scalar(), bits as u64)));
            }
            Operand::Value(value) => self.values[&value].clone(),
            Operand::Local(..) | Operand::Symbol(..) => return Ok(Argument::scalar(repr, self.word(operand))),
        };
        Ok(Argument { repr, held: Held::Parts(parts) })
    }

    fn scalar(&mut self, operand: &Operand, ty: Number) -> Lowered<Value> {
        Ok(self.operand(operand, ty)?.parts()[0])
    }

    fn word(&mut self, operand: &Operand) -> Value {
        let (base, offset) = match operand {
            &Operand::Bits(bits) => return self.emit.ir.word_constant(bits as u64),
            Operand::Value(value) => return self.values[value][0],
            &Operand::Local(local, offset) => {
                (self.locals[local].base, offset.wrapping_add(self.locals[local].offset.into()))
            }
            Operand::Symbol(symbol @ Symbol::Function(_), offset) => {
                (self.emit.function_address(Item::C(self.header, symbol.clone())), *offset)
            }
            Operand::Symbol(symbol, offset) => (self.emit.data_address(Item::C(self.header, symbol.clone())), *offset),
        };
        self.emit.ir.offset_constant(base, offset)
    }

    fn address(&mut self, operand: &Operand, align: u32) -> Address {
        let align = Align::new(align.into());
        match *operand {
            Operand::Local(local, offset @ 0..0x4000_0000) => {
                Address { align, ..self.locals[local].plus(offset as u32) }
            }
            _ => Address::raw(self.word(operand), align),
        }
    }

    fn op(&mut self, op: &Op) -> Lowered<Parts> {
        let value = match *op {
            Op::Load(ty, ref address, Access { align, is_volatile }) => {
                let (address, repr) = (self.address(address, align), self.emit.repr(type_of(self.emit.context, ty))?);
                return Ok(repr.parts.iter().map(|&part| self.emit.load(address, part, is_volatile)).collect());
            }
            Op::Store { ty, ref address, ref value, access: Access { align, is_volatile } } => {
                let (address, value) = (self.address(address, align), self.operand(value, ty)?);
                let parts = value.repr.parts.iter().zip(value.parts());
                parts.for_each(|(&part, &value)| self.emit.store(address, part, value, is_volatile));
                return Ok(Parts::new());
            }
            Op::Copy { ref to, ref from, ref size, align } => {
                let [to, from, size] = [to, from, size].map(|operand| self.word(operand));
                self.emit.ir.copy(to, from, size, Align::new(align.into()), true);
                return Ok(Parts::new());
            }
            Op::Fill { ref to, ref byte, ref size, align } => {
                let (to, byte, size) = (self.word(to), self.scalar(byte, Number::BYTE)?, self.word(size));
                self.emit.ir.fill(to, byte, size, Align::new(align.into()));
                return Ok(Parts::new());
            }
            Op::Offset(ref base, ref bytes) => {
                let (base, bytes) = (self.word(base), self.word(bytes));
                self.emit.ir.offset(base, bytes)
            }
            Op::Unary(op, ty, ref value) => {
                let op = match op {
                    UnaryOp::Negate => ir::UnaryOp::FloatNeg,
                    UnaryOp::Absolute => ir::UnaryOp::FloatAbs,
                    UnaryOp::LeadingZeros => ir::UnaryOp::LeadingZeros,
                    UnaryOp::TrailingZeros => ir::UnaryOp::TrailingZeros,
                    UnaryOp::CountOnes => ir::UnaryOp::CountOnes,
                    UnaryOp::SwapBytes => ir::UnaryOp::SwapBytes,
                };
                let value = self.scalar(value, ty)?;
                self.emit.ir.unary(op, value)
            }
            Op::Binary(op, ty, ref left, ref right) => {
                let (left, right) = (self.operand(left, ty)?, self.operand(right, ty)?);
                if left.repr.ty.is_wide() {
                    return self.emit.wide_operator(operator(op), &left, &right);
                }
                self.emit.operator(operator(op), left.parts()[0], right.parts()[0], left.repr)?
            }
            Op::Convert { from, to, ref value } => {
                let is_built_in = from.has_arithmetic() && to.has_arithmetic();
                let (value, to) = (self.operand(value, from)?, self.emit.repr(type_of(self.emit.context, to))?);
                if !is_built_in {
                    return self.emit.convert_c_float(&value, to.ty);
                }
                if value.repr.ty.is_wide() || to.ty.is_wide() {
                    return self.emit.wide_cast(&value, to, true);
                }
                self.emit.cast(value.parts()[0], value.repr, to, true)
            }
            Op::Call(ref call) => return self.call(call),
        };
        Ok(Parts::from_slice(&[value]))
    }

    fn call(&mut self, Call { callee, signature, arguments, destination, atomic }: &Call) -> Lowered<Parts> {
        let mut values = Vec::with_capacity(arguments.len());
        for (passed, operand) in signature.parameters.iter().zip(arguments) {
            let repr = self.emit.passed_repr(passed)?;
            values.push(match passed.number {
                Some(number) => self.operand(operand, number)?,
                None => {
                    let record = Location::Memory(self.address(operand, repr.align.bytes() as u32));
                    self.emit.take(&record, repr, Ownership::Transient)
                }
            });
        }
        let repr = self.emit.result_repr(signature)?;
        if let Some(parts) = atomic.and_then(|atomic| self.atomic(atomic, &values, repr)) {
            return Ok(parts);
        }
        let callee = self.word(callee);
        let address = destination.as_ref().map(|operand| self.address(operand, repr.align.bytes() as u32));
        self.emit.call_by_signature(
            callee,
            c_signature(self.emit.context, signature),
            &values,
            Destination { repr, address },
        )
    }

    /// `None` if the CPU has no instruction for it.
    fn atomic(&mut self, atomic: Atomic, arguments: &[Argument<'a>], result: &'a Repr) -> Option<Parts> {
        let (op, repr) = match atomic {
            Atomic::Load => (ir::AtomicOp::Load, result),
            Atomic::Store => (ir::AtomicOp::Store, arguments[1].repr),
            Atomic::Add => (ir::AtomicOp::Add, result),
            Atomic::CompareSwap => (ir::AtomicOp::CompareSwap, result),
        };
        let operands = arguments.get(..=op.value_count()).filter(|_| self.emit.has_atomic(op, repr))?;
        let operands: Vec<Value> = operands.iter().map(|argument| argument.parts()[0]).collect();
        let old = self.emit.ir.atomic(op, ir::Ordering::Sequential, repr.scalar(), &operands);
        Some(Parts::from_iter((op != ir::AtomicOp::Store).then_some(old)))
    }

    fn exit(&mut self, exit: &Exit, blocks: &IdVec<BlockId, ir::Block>, after: Option<ir::Block>) -> Lowered<()> {
        match *exit {
            Exit::Jump(next) => self.emit.ir.jump(blocks[next], &[]),
            Exit::Branch(ref truth, [then, otherwise]) => {
                let truth = self.scalar(truth, Number::BYTE)?;
                self.emit.ir.branch(truth, blocks[then], blocks[otherwise]);
            }
            Exit::Switch { ty, ref value, ref cases, default } => {
                let cases: Vec<_> = cases.iter().map(|&(bits, block)| (bits, blocks[block])).collect();
                let value = self.scalar(value, ty)?;
                self.emit.switch(value, &cases, blocks[default]);
            }
            Exit::Return => after.into_iter().for_each(|after| self.emit.ir.jump(after, &[])),
            Exit::Trap(text) => {
                let details =
                    [self.emit.data_address(Item::Text(text.into())), self.emit.ir.word_constant(text.len() as u64)];
                self.emit.ir.trap(TrapKind::Text, Some(details));
            }
            Exit::Unreachable => self.emit.ir.unreachable(),
            Exit::Ask(..) | Exit::Leave => unreachable!("a macro has been cut into steps"),
        }
        Ok(())
    }
}
