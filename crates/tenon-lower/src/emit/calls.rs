//! Calls between Tenon functions. Arguments become a list of scalars, which the back end assigns to registers and
//! stack.
//!
//! A small value is passed as its parts. A large argument is passed as the address of a copy that the callee owns, or
//! of the original if the callee is known and only reads it. For a large result, the caller passes an address as the
//! first argument. A closure takes its environment before its other arguments.

use smallvec::{SmallVec, smallvec};
use tenon_base::Span;
use tenon_check::{Access, BodyId, Comparison, FunctionId, Local, Ty, TyKind, Tys};
use tenon_ir::{Align, Borrow, Value};

use super::memory::chunks;
use super::{Address, Emitter, Location, Parts, Wide};
use crate::context::{Context, Lowered, has_become};
use crate::data::VTABLE_METHODS;
use crate::item::{self, Item, Product, References, Route};
use crate::repr::Repr;

const MAX_SCALARS: usize = 16_384;

/// What may be done with the memory that holds a large value. It decides whether a call needs a copy.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Ownership {
    /// Nothing else uses it again, so it may be overwritten.
    Owned,
    /// It may be read, and no call changes it.
    Stable,
    /// It may be read now, but a call might change it.
    Transient,
}

#[derive(Clone, Debug)]
pub enum Held {
    Parts(Parts),
    Memory(Address, Ownership),
}

/// A value and its representation. It is held as parts if it is small, and in memory otherwise.
#[derive(Clone, Debug)]
pub struct Argument<'a> {
    pub repr: &'a Repr,
    pub held: Held,
}

pub type Arguments<'a> = SmallVec<[Argument<'a>; 4]>;

impl<'a> Argument<'a> {
    pub fn scalar(repr: &'a Repr, value: Value) -> Argument<'a> {
        Argument { repr, held: Held::Parts(smallvec![value]) }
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
            Held::Parts(parts) => Location::of_parts(self.repr, parts),
            Held::Memory(address, _) => Location::Memory(*address),
        }
    }
}

/// Where a result goes. A large one has an address, fully aligned, that nothing else in the call can reach.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub repr: &'a Repr,
    pub address: Option<Address>,
}

impl<'a> Destination<'a> {
    pub fn small(repr: &'a Repr) -> Destination<'a> {
        Destination { repr, address: None }
    }
}

/// The target of a call that uses Tenon's own convention.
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
        Argument::scalar(self.context.reprs.word(), value)
    }

    /// Declares the function's result. It comes before any parameter.
    pub fn declare_result(&mut self, repr: &'a Repr) -> Destination<'a> {
        self.signature.results.extend(repr.part_types());
        let pointer = (!repr.is_small).then(|| self.parameter(self.context.word, Some(Borrow::Unique(repr.size))));
        Destination { repr, address: pointer.map(|pointer| Address::new(pointer, repr.align)) }
    }

    pub fn declare_parameter(&mut self, repr: &'a Repr, passing: Passing) -> Lowered<Argument<'a>> {
        let word = self.context.word;
        let held = match passing {
            _ if repr.is_small => {
                let mut borrow = self.borrow_mark(repr.ty);
                Held::Parts(repr.parts.iter().map(|part| self.parameter(part.ty, borrow.take())).collect())
            }
            Passing::Owned => {
                let pointer = self.parameter(word, Some(Borrow::Unique(repr.size)));
                Held::Memory(Address::new(pointer, repr.align), Ownership::Owned)
            }
            Passing::ReadOnly => {
                let pointer = self.parameter(word, Some(Borrow::Frozen(repr.size)));
                Held::Memory(Address::new(pointer, repr.align), Ownership::Stable)
            }
            Passing::Spread => {
                let address = self.slot(repr.size, repr.align, None)?.1;
                for (offset, ty) in chunks(repr.size, word) {
                    let value = self.parameter(ty, None);
                    self.write_scalar(Address::raw(address.base, repr.align), offset, value);
                }
                Held::Memory(address, Ownership::Owned)
            }
        };
        self.check_scalar_count(self.signature.parameters.len())?;
        Ok(Argument { repr, held })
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
        // The marks are for the optimiser, which a constant's code never reaches.
        let program = self.context.computation.is_none().then_some(self.context.program)?;
        let TyKind::Ref(access, target) = *program.kind(ty) else { return None };
        let size = self.context.reprs.of(program, target).map_or(0, |repr| repr.size);
        match access {
            Access::Write => Some(Borrow::Unique(size)),
            Access::Read => (!program.may_change_when_shared(target)).then_some(Borrow::Frozen(size)),
        }
    }

    /// Prepares a `dyn` call: removes the vtable from the receiver, and loads the method from it.
    pub fn through_vtable(&mut self, position: usize, arguments: &mut Arguments<'a>) -> Code {
        let (data, table) = (arguments[0].parts()[0], arguments[0].parts()[1]);
        arguments[0] = self.word_argument(data);
        Code::Pointer(self.vtable_word(table, VTABLE_METHODS + position as u32))
    }

    pub fn vtable_word(&mut self, table: Value, index: u32) -> Value {
        self.read_word(&Location::Memory(Address::new(table, Align::of(self.context.word))), index)
    }

    /// Calls a function, method, intrinsic or C function by name. `types` must be concrete.
    pub fn call_named(
        &mut self,
        function: FunctionId,
        types: &[Ty],
        mut arguments: Arguments<'a>,
        result: Destination<'a>,
    ) -> Lowered<Parts> {
        let code = match item::route(self.context.program, function, types)? {
            Route::Direct(function, types) => Code::Function(function, types),
            Route::Virtual(position) => self.through_vtable(position, &mut arguments),
            Route::Intrinsic(intrinsic, types) => return self.intrinsic(intrinsic, &types, &arguments, result),
            Route::Foreign(function, convention) => {
                let declared = self.context.program.function(function);
                let named = declared.variadic.then_some(declared.params.len());
                let callee = self.function_address(Item::foreign(self.context.program, function));
                return self.call_c(callee, convention, named, &arguments, result);
            }
        };
        self.call(code, &arguments, result)
    }

    pub fn call(&mut self, code: Code, arguments: &[Argument<'a>], result: Destination<'a>) -> Lowered<Parts> {
        let scalars = self.scalars(&code, arguments, result)?;
        let callee = self.code_address(code);
        let parts = self.ir.call(callee, &scalars, &result.repr.part_types(), None);
        if result.repr.ty == Ty::NEVER {
            self.ir.unreachable();
        }
        Ok(parts)
    }

    /// Every large argument is [`Ownership::Owned`], and lies outside this frame.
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
                let words = chunks(argument.repr.size, self.context.word);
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
            let Held::Memory(address, ownership) = argument.held else {
                scalars.extend_from_slice(argument.parts());
                continue;
            };
            let needs_no_copy = match (ownership, code) {
                _ if address.align < argument.repr.align => false,
                (Ownership::Owned, _) => true,
                (Ownership::Stable, Code::Function(function, _)) => {
                    self.context.only_reads(*function, BodyId::FUNCTION, parameter, argument.repr.ty)?
                }
                _ => false,
            };
            let address = if needs_no_copy { address } else { self.fresh_copy(argument, Align::BYTE)? };
            scalars.push(self.pointer(address));
        }
        self.check_scalar_count(scalars.len())?;
        Ok(scalars)
    }

    /// Calls a function of the runtime whose arguments and result are each one word.
    pub fn call_runtime(&mut self, name: &str, words: &[Value], has_result: bool) -> Lowered<Parts> {
        let callee = self.function_address(Item::function(self.context.prelude_function(name)?, Tys::default()));
        Ok(self.ir.call(callee, words, has_result.then_some(self.context.word).as_slice(), None))
    }

    /// Compares two `&T`, with an instruction or by calling `Eq.eq` or `Ord.compare`.
    pub fn compare_borrowed(&mut self, comparison: Comparison, ty: Ty, mut operands: Arguments<'a>) -> Lowered<Value> {
        let program = self.context.program;
        let compared = item::compared(program, comparison, ty);
        for operand in &mut operands {
            for _ in 0..compared.borrows + usize::from(compared.method.is_none()) {
                let TyKind::Ref(_, target) = *program.kind(operand.repr.ty) else { unreachable!("it is a borrow") };
                let repr = self.repr(target)?;
                let location = Location::Memory(Address::new(operand.parts()[0], repr.align));
                *operand = self.take(&location, repr, Ownership::Transient);
            }
        }
        let Some(method) = compared.method else {
            let (left, right) = (&operands[0], &operands[1]);
            if left.repr.ty.is_wide() {
                return Ok(self.wide_compare(comparison, Wide::of(left), Wide::of(right), left.repr.is_signed));
            }
            return Ok(self.compare(comparison, left.parts()[0], right.parts()[0], left.repr.is_signed));
        };
        let result = self.repr(program.function(method).result)?;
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

/// A thunk that only calls `function`. It serves as a closure's code, or gives an intrinsic an address.
pub fn forwarder(context: &Context, item: &Item, function: FunctionId, types: &[Ty]) -> Lowered<(Product, References)> {
    let declared = context.program.function(function);
    let mut emitter = Emitter::new(context, types, Span::NONE);
    emitter.ir.position = declared.span.start;
    let result = emitter.repr(tenon_check::real_result(context.program, function))?;
    let result = emitter.declare_result(result);
    if matches!(item, Item::AsClosure(..)) {
        emitter.parameter(context.word, None);
    }
    let mut arguments = Arguments::new();
    for parameter in &declared.params {
        let repr = emitter.repr(parameter.ty)?;
        arguments.push(emitter.declare_parameter(repr, Passing::Owned)?);
    }
    match item::route(context.program, function, types)? {
        // The thunk must make a tail call too, or a chain of tail calls through closures would pile up its frames.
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
