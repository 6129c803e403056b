//! Tenon's private convention, as scalars: the back end decides where they go.
//!
//! A small value travels as its parts. A large argument is the address of a copy that the callee owns, or of the
//! original if a direct callee only reads it. A large result is written through an address that comes first. A
//! closure's code takes its environment before its arguments.

use smallvec::{SmallVec, smallvec};
use tenon_base::Span;
use tenon_check::{Access, BodyId, Comparison, FunctionId, Local, Ty, TyKind, Tys};
use tenon_ir::{Align, Borrow, Value};

use super::memory::chunks;
use super::{Address, Emitter, Location, Parts};
use crate::context::{Context, Lowered, has_become};
use crate::data::TABLE_METHODS;
use crate::item::{self, Item, Product, References, Route};
use crate::shape::Shape;

const MAX_SCALARS: usize = 16_384;

/// What may be done with the memory of a large value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Tenure {
    /// Nothing else uses it again, so it may be overwritten.
    Given,
    /// It may be read, and no call changes it.
    Stable,
    /// It may be read now.
    Fleeting,
}

#[derive(Clone, Debug)]
pub enum Held {
    Parts(Parts),
    Memory(Address, Tenure),
}

/// A value with its shape: as parts exactly if the shape is small.
#[derive(Clone, Debug)]
pub struct Argument<'a> {
    pub shape: &'a Shape,
    pub held: Held,
}

pub type Arguments<'a> = SmallVec<[Argument<'a>; 4]>;

impl<'a> Argument<'a> {
    pub fn scalar(shape: &'a Shape, value: Value) -> Argument<'a> {
        Argument { shape, held: Held::Parts(smallvec![value]) }
    }

    /// Empty for a large value.
    pub fn parts(&self) -> &[Value] {
        match &self.held {
            Held::Parts(parts) => parts,
            Held::Memory(..) => &[],
        }
    }

    pub fn location(&self) -> Location {
        match &self.held {
            Held::Parts(parts) => Location::of_parts(self.shape, parts),
            Held::Memory(address, _) => Location::Memory(*address),
        }
    }
}

/// Where a result goes. A large one has an address, fully aligned, that nothing else in the call can reach.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub shape: &'a Shape,
    pub address: Option<Address>,
}

impl<'a> Destination<'a> {
    pub fn small(shape: &'a Shape) -> Destination<'a> {
        Destination { shape, address: None }
    }
}

/// A callee of the private convention.
pub enum Code {
    Function(FunctionId, Tys),
    Pointer(Value),
}

/// How a large parameter arrives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Owned,
    ReadOnly,
    Spread,
}

impl<'a> Emitter<'a> {
    pub fn word_argument(&self, value: Value) -> Argument<'a> {
        Argument::scalar(self.context.shapes.word(), value)
    }

    /// Declares the function's result. It comes before any parameter.
    pub fn declare_result(&mut self, shape: &'a Shape) -> Destination<'a> {
        self.signature.results.extend(shape.part_types());
        let pointer = (!shape.is_small).then(|| self.parameter(self.context.word, Some(Borrow::Unique(shape.size))));
        Destination { shape, address: pointer.map(|pointer| Address::new(pointer, shape.align)) }
    }

    pub fn declare_parameter(&mut self, shape: &'a Shape, passing: Passing) -> Lowered<Argument<'a>> {
        let word = self.context.word;
        let held = match passing {
            _ if shape.is_small => {
                let mut borrow = self.borrow_mark(shape.ty);
                Held::Parts(shape.parts.iter().map(|part| self.parameter(part.ty, borrow.take())).collect())
            }
            Passing::Owned => {
                let pointer = self.parameter(word, Some(Borrow::Unique(shape.size)));
                Held::Memory(Address::new(pointer, shape.align), Tenure::Given)
            }
            Passing::ReadOnly => {
                let pointer = self.parameter(word, Some(Borrow::Frozen(shape.size)));
                Held::Memory(Address::new(pointer, shape.align), Tenure::Stable)
            }
            Passing::Spread => {
                let address = self.slot(shape.size, shape.align, None)?.1;
                for (offset, ty) in chunks(shape.size, word) {
                    let value = self.parameter(ty, None);
                    self.write_scalar(Address::raw(address.base, shape.align), offset, value);
                }
                Held::Memory(address, Tenure::Given)
            }
        };
        self.check_scalar_count(self.signature.parameters.len())?;
        Ok(Argument { shape, held })
    }

    pub(super) fn check_scalar_count(&self, count: usize) -> Lowered<()> {
        if count > MAX_SCALARS {
            return Err(self
                .refusal(format!("a call cannot pass more than {MAX_SCALARS} numbers and pointers"))
                .into());
        }
        Ok(())
    }

    fn borrow_mark(&self, ty: Ty) -> Option<Borrow> {
        let program = self.context.program;
        let TyKind::Ref(access, target) = *program.kind(ty) else { return None };
        let size = self.context.shapes.of(program, target).map_or(0, |shape| shape.size);
        Some(if access == Access::Write { Borrow::Unique(size) } else { Borrow::Frozen(size) })
    }

    /// Takes the table off the receiver, and gives the method's code.
    pub fn through_table(&mut self, position: usize, arguments: &mut Arguments<'a>) -> Code {
        let (data, table) = (arguments[0].parts()[0], arguments[0].parts()[1]);
        arguments[0] = self.word_argument(data);
        Code::Pointer(self.table_word(table, TABLE_METHODS + position as u32))
    }

    pub fn table_word(&mut self, table: Value, index: u32) -> Value {
        self.read_word(&Location::Memory(Address::new(table, Align::of(self.context.word))), index)
    }

    /// Adds the environment to the arguments, and gives the closure's code.
    pub fn through_closure(&mut self, closure: &Argument, arguments: &mut Arguments<'a>) -> Code {
        arguments.insert(0, self.word_argument(closure.parts()[1]));
        Code::Pointer(closure.parts()[0])
    }

    /// The types are concrete.
    pub fn call_named(
        &mut self,
        function: FunctionId,
        types: &[Ty],
        mut arguments: Arguments<'a>,
        result: Destination<'a>,
    ) -> Lowered<Parts> {
        let code = match item::route(self.context.program, function, types)? {
            Route::Direct(function, types) => Code::Function(function, types),
            Route::Virtual(position) => self.through_table(position, &mut arguments),
            Route::Intrinsic(intrinsic, types) => return self.intrinsic(intrinsic, &types, &arguments, result),
            Route::Foreign(function, convention) => {
                let declared = self.context.program.function(function);
                let named = declared.variadic.then_some(declared.params.len());
                let callee = self.function_address(Item::Import(function));
                return self.call_c(callee, convention, named, &arguments, result);
            }
        };
        self.call(code, &arguments, result)
    }

    pub fn call(&mut self, code: Code, arguments: &[Argument<'a>], result: Destination<'a>) -> Lowered<Parts> {
        let scalars = self.scalars(&code, arguments, result)?;
        let callee = self.code_address(code);
        let parts = self.ir.call(callee, &scalars, &result.shape.part_types(), None);
        if result.shape.ty == Ty::NEVER {
            self.ir.unreachable();
        }
        Ok(parts)
    }

    /// Every large argument is [`Tenure::Given`], and lies outside this frame.
    pub fn tail_call(&mut self, code: Code, arguments: &[Argument<'a>], result: Destination<'a>) -> Lowered<()> {
        let scalars = self.scalars(&code, arguments, result)?;
        let callee = self.code_address(code);
        self.ir.tail_call(callee, &scalars, None);
        Ok(())
    }

    /// A tail call of [`Item::Spread`].
    pub fn spread_tail_call(&mut self, item: Item, arguments: &[Argument<'a>], result: Destination<'a>) {
        let mut scalars: Vec<Value> = result.address.map(|address| self.pointer(address)).into_iter().collect();
        for argument in arguments {
            scalars.extend(argument.parts());
            if let Held::Memory(address, _) = argument.held {
                let bytes = Location::Memory(Address { class: Some(tenon_ir::AliasClass::ANY), ..address });
                let words = chunks(argument.shape.size, self.context.word);
                scalars.extend(words.map(|(offset, ty)| self.read_scalar(&bytes, offset, ty)));
            }
        }
        let callee = self.function_address(item);
        self.ir.tail_call(callee, &scalars, None);
    }

    fn code_address(&mut self, code: Code) -> Value {
        match code {
            Code::Function(function, types) => self.function_address(Item::function(function, types)),
            Code::Pointer(pointer) => pointer,
        }
    }

    fn scalars(&mut self, code: &Code, arguments: &[Argument], result: Destination) -> Lowered<SmallVec<[Value; 12]>> {
        let mut scalars: SmallVec<_> = result.address.map(|address| self.pointer(address)).into_iter().collect();
        for (parameter, argument) in (1..).map(Local).zip(arguments) {
            let Held::Memory(address, tenure) = argument.held else {
                scalars.extend_from_slice(argument.parts());
                continue;
            };
            let needs_no_copy = match (tenure, code) {
                _ if address.align < argument.shape.align => false,
                (Tenure::Given, _) => true,
                (Tenure::Stable, Code::Function(function, _)) => {
                    self.context.only_reads(*function, BodyId::FUNCTION, parameter, argument.shape.ty)?
                }
                _ => false,
            };
            let address = if needs_no_copy { address } else { self.fresh_copy(argument, Align::BYTE)? };
            scalars.push(self.pointer(address));
        }
        self.check_scalar_count(scalars.len())?;
        Ok(scalars)
    }

    /// Calls one of the runtime's functions of words.
    pub fn call_runtime(&mut self, name: &str, words: &[Value], has_result: bool) -> Lowered<Parts> {
        let callee = self.function_address(Item::function(self.context.prelude_function(name)?, Tys::default()));
        Ok(self.ir.call(callee, words, has_result.then_some(self.context.word).as_slice(), None))
    }

    /// An operator on two borrows of a concrete type.
    pub fn compare_borrowed(&mut self, comparison: Comparison, ty: Ty, mut operands: Arguments<'a>) -> Lowered<Value> {
        let program = self.context.program;
        let compared = item::compared(program, comparison, ty);
        for operand in &mut operands {
            for _ in 0..compared.borrows + usize::from(compared.method.is_none()) {
                let TyKind::Ref(_, target) = *program.kind(operand.shape.ty) else { unreachable!("it is a borrow") };
                let shape = self.shape(target)?;
                let location = Location::Memory(Address::new(operand.parts()[0], shape.align));
                *operand = self.take(&location, shape, Tenure::Fleeting);
            }
        }
        let Some(method) = compared.method else {
            let (left, right) = (&operands[0], &operands[1]);
            return Ok(self.compare(comparison, left.parts()[0], right.parts()[0], left.shape.is_signed));
        };
        let result = self.shape(program.function(method).result)?;
        let answer = self.call_named(method, &[compared.ty], operands, Destination::small(result))?[0];
        let zero = self.ir.constant(result.scalar(), 0);
        Ok(match comparison {
            Comparison::Equal => answer,
            Comparison::NotEqual => self.ir.not(answer),
            _ => self.compare(comparison, answer, zero, true),
        })
    }

    /// With register windows, a frame is released only by returning.
    pub fn can_tail_call(&self) -> bool {
        self.context.program.target.abi().convention().frame().window.is_none()
    }
}

/// A function that only calls a named one: as a closure's code, or to give an intrinsic an address.
pub fn forwarder(context: &Context, item: &Item, function: FunctionId, types: &[Ty]) -> Lowered<(Product, References)> {
    let declared = context.program.function(function);
    let mut emitter = Emitter::new(context, types, Span::NONE);
    emitter.ir.position = declared.span.start;
    let result = emitter.shape(declared.result)?;
    let result = emitter.declare_result(result);
    if matches!(item, Item::AsClosure(..)) {
        emitter.parameter(context.word, None);
    }
    let mut arguments = Arguments::new();
    for parameter in &declared.params {
        let shape = emitter.shape(parameter.ty)?;
        arguments.push(emitter.declare_parameter(shape, Passing::Owned)?);
    }
    match item::route(context.program, function, types)? {
        // A chain of tail calls through closures must leave no thunk's frame behind.
        Route::Direct(target, types)
            if has_become(context.body(target, BodyId::FUNCTION)?) && emitter.can_tail_call() =>
        {
            emitter.tail_call(Code::Function(target, types), &arguments, result)?;
        }
        _ => {
            let parts = emitter.call_named(function, types, arguments, result)?;
            emitter.ir.return_values(&parts);
        }
    }
    Ok(emitter.finish(item, |declaration| declaration.position = declared.span.start))
}
