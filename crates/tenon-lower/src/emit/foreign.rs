//! Calls to and from C, for every convention alike: `tenon-abi` says where each byte goes.
//!
//! Each register or stack location in its answer becomes one scalar argument or result in the IR, called a *carrier*.
//! A register that holds more than 8 bytes becomes two.
//! `send` packs a value into carriers and `receive` unpacks it. A caller sends arguments and receives the result, and a
//! callee does the reverse.

use smallvec::{SmallVec, smallvec};
use tenon_abi::{Extension, Location as AbiLocation, Placement, RegisterClass};
use tenon_base::{Diagnostic, Span};
use tenon_check::{CConvention, CError, CRole, CSignature, Function, FunctionId, Ty};
use tenon_ir::{AliasClass, Align, Conversion, Declaration, Foreign, Linkage, Place, Signature, Type, Value};

use super::memory::{Pieces, chunks};
use super::{Address, Argument, Arguments, Destination, Emitter, Held, Location, Ownership, Parts};
use crate::context::{Context, Lowered};
use crate::item::{Item, Product, References};
use crate::repr::Repr;

/// The least alignment of an argument that is passed by reference. Microsoft x64 requires it, and no other needs more.
const COPY_ALIGN: Align = Align::new(16);

/// One scalar of a C call, and the bytes of a value that it carries.
#[derive(Clone, Copy)]
struct Carrier {
    place: Place,
    ty: Type,
    offset: u32,
    size: u32,
}

/// How one C argument or result is passed.
#[derive(Default)]
struct CPassing {
    carriers: SmallVec<[Carrier; 2]>,
    /// The carriers hold the value's address.
    by_reference: bool,
    extension: Option<Extension>,
}

struct Plan {
    c: CSignature,
    arguments: Vec<CPassing>,
    result: CPassing,
    signature: Signature,
}

impl CPassing {
    fn new(placement: &Placement, align: Align, word: Type) -> CPassing {
        let extension = placement.extension;
        let carrier = |offset, size: u32, location| {
            let integer = Type::integer(extension.map_or(size, |extension| extension.size).next_power_of_two());
            let (place, ty) = match (location, integer) {
                (AbiLocation::Register(register), _) if register.class() != RegisterClass::General => {
                    (Place::Register(register), if size <= 4 { Type::F32 } else { Type::F64 })
                }
                (AbiLocation::Register(register), _) => (Place::Register(register), integer.unwrap_or(word)),
                (AbiLocation::Stack(offset), Some(ty)) if size.is_power_of_two() => (Place::Stack { offset }, ty),
                (AbiLocation::Stack(at), _) => {
                    let align = align.at_offset(i64::from(offset | at));
                    (Place::StackBlock { offset: at, size, align }, word)
                }
            };
            Carrier { place, ty, offset, size }
        };
        let mut carriers = SmallVec::new();
        for &tenon_abi::Part { offset, size, location, .. } in placement.parts() {
            match location {
                AbiLocation::Register(register) if size > 8 => {
                    let upper = Type::integer((size - 8).next_power_of_two()).expect("no register has over 16 bytes");
                    carriers.push(Carrier { place: Place::Register(register), ty: Type::I64, offset, size: 8 });
                    carriers.push(Carrier { place: Place::Upper, ty: upper, offset: offset + 8, size: size - 8 });
                }
                _ => carriers.push(carrier(offset, size, location)),
            }
        }
        if let Some(register) = placement.duplicate {
            carriers.push(carrier(0, placement.parts()[0].size, AbiLocation::Register(register)));
        }
        CPassing { carriers, by_reference: placement.by_reference, extension }
    }
}

impl Plan {
    fn new(c: CSignature, word: Type) -> Result<Plan, CError> {
        let call = c.classify()?;
        let passing = |placement, ty| {
            // AAPCS32 does not align a stack argument beyond the stack, whatever its type asks for.
            let align = c.target.layout(ty).map_or(1, |layout| layout.align).min(call.stack_align);
            CPassing::new(placement, Align::new(align.into()), word)
        };
        let arguments = call.arguments.iter().zip(&c.parameters);
        let arguments: Vec<_> = arguments.map(|(placement, parameter)| passing(placement, &parameter.ty)).collect();
        let result = call.result.iter().zip(&c.result).map(|(placement, ty)| passing(placement, ty)).next();
        let result = result.unwrap_or_default();

        let places = |passing: &CPassing| passing.carriers.iter().map(|carrier| (carrier.place, carrier.ty)).collect();
        let (mut parameters, results): (Vec<_>, Vec<_>) = if result.by_reference {
            let handed_back = call.convention.registers().returned_result_pointer;
            (places(&result), handed_back.map(|register| (Place::Register(register), word)).into_iter().collect())
        } else {
            (Vec::new(), places(&result))
        };
        parameters.extend(arguments.iter().flat_map(places));
        let signature = Signature {
            parameters: parameters.iter().map(|&(_, ty)| ty.into()).collect(),
            results: results.iter().map(|&(_, ty)| ty).collect(),
            foreign: Some(Foreign {
                convention: call.convention,
                parameters: parameters.iter().map(|&(place, _)| place).collect(),
                results: results.iter().map(|&(place, _)| place).collect(),
                stack_size: call.stack_size,
                vector_count: call.vector_count,
            }),
        };
        Ok(Plan { c, arguments, result, signature })
    }
}

fn refusal(error: &CError, span: Span) -> Box<Diagnostic> {
    let note = "C takes numbers, `bool`, pointers, borrows, `extern fn` pointers, enums without payloads, \
                and structs and unions of these and of arrays";
    Box::new(Diagnostic::error(span, format!("this cannot cross to C: {error}")).note(note))
}

fn declaration_refusal(error: &CError, function: &Function) -> Box<Diagnostic> {
    refusal(
        error,
        error.parameter.map_or(function.span, |index| function.anchor().absolute(function.params[index].span)),
    )
}

pub fn import(context: &Context, item: &Item, function: FunctionId) -> Lowered<(Product, References)> {
    or_stand_in(context, item, context.program.symbol(function), declare_import(context, item, function)?)
}

/// If no shared library has a C function, as with glibc's `atexit`, the standard library defines it instead.
pub(super) fn or_stand_in(
    context: &Context,
    item: &Item,
    symbol: &str,
    imported: (Product, References),
) -> Lowered<(Product, References)> {
    let stand_in = context.program.names.prelude_function(&format!("stand_in_{symbol}"));
    let Some(stand_in) = stand_in.filter(|_| context.hosting.uses_c) else { return Ok(imported) };
    let defined = c_entry(context, item, stand_in, &[], CConvention::Platform)?;
    Ok(match (&imported.0, &defined.0) {
        (Product::Function(wanted, _), Product::Function(given, _)) if wanted.signature == given.signature => defined,
        _ => imported,
    })
}

fn declare_import(context: &Context, item: &Item, function: FunctionId) -> Lowered<(Product, References)> {
    let declared = context.program.function(function);
    let plan = context.program.c_signature(function).and_then(|c| Plan::new(c, context.word));
    let plan = plan.map_err(|error| declaration_refusal(&error, declared))?;
    let link = declared.attributes.links.first();
    let declaration = Declaration {
        linkage: Linkage::Import,
        // Only the standard library's imports name their library here. The driver searches for the program's own.
        library: link
            .filter(|_| context.program.names.modules.in_std(declared.module))
            .map(|link| link.library.as_str().into()),
        no_return: declared.result == Ty::NEVER,
        position: declared.span.start,
        ..Declaration::new(item.name(context.program), plan.signature)
    };
    Ok((Product::Function(declaration, None), References::default()))
}

/// Imports a function that a header's code refers to.
pub(super) fn declare(name: &str, c: CSignature, context: &Context, span: Span) -> Lowered<(Product, References)> {
    let signature = Plan::new(c, context.word).map_err(|error| refusal(&error, span))?.signature;
    let declaration =
        Declaration { linkage: Linkage::Import, position: span.start, ..Declaration::new(name, signature) };
    Ok((Product::Function(declaration, None), References::default()))
}

/// A wrapper with a C calling convention around a Tenon function, for an export or a C function pointer.
pub fn c_entry(
    context: &Context,
    item: &Item,
    function: FunctionId,
    types: &[Ty],
    convention: CConvention,
) -> Lowered<(Product, References)> {
    let (program, declared) = (context.program, context.program.function(function));
    let is_export = item.is_export(program);
    let mut emitter = Emitter::new(context, types, if is_export { declared.span } else { Span::NONE });
    let params: Vec<Ty> = declared.params.iter().map(|param| emitter.concrete(param.ty)).collect();
    let plan = program.c_call(&params, emitter.concrete(tenon_check::real_result(program, function)), convention, None);
    let plan = plan.and_then(|c| Plan::new(c, context.word)).map_err(|error| match is_export {
        true => declaration_refusal(&error, declared),
        false => refusal(&error, Span::NONE),
    })?;
    let incoming = emitter.enter_from_c(&plan)?;
    let (hidden, mut incoming) = incoming.split_at(usize::from(plan.result.by_reference));
    emitter.name_parameters(hidden.len(), "(result's address)");
    let mut arguments = Arguments::new();
    for (parameter, passing) in plan.c.parameters.iter().zip(&plan.arguments) {
        let carried;
        (carried, incoming) = incoming.split_at(passing.carriers.len());
        emitter.name_parameters(carried.len(), &declared.params[parameter.index].name);
        let repr = emitter.repr(params[parameter.index])?;
        match (parameter.role, arguments.last_mut()) {
            (CRole::ViewLength, Some(Argument { held: Held::Parts(view), .. })) => view.push(carried[0]),
            (CRole::ViewPointer, _) => arguments.push(Argument::scalar(repr, carried[0])),
            _ => arguments.push(emitter.receive(passing, carried, repr)?),
        }
    }

    let repr = emitter.repr(tenon_check::real_result(program, function))?;
    emitter
        .return_to_c(&plan, hidden, repr, |emitter, result| emitter.call_named(function, types, arguments, result))?;
    Ok(emitter.finish(item, |declaration| {
        let is_support =
            program.names.modules.in_std(declared.module) && crate::assemble::C_SUPPORT.contains(&&*declared.name);
        declaration.linkage = if is_export || is_support { Linkage::Export } else { Linkage::Local };
        declaration.section = declared.attributes.section.as_deref().map(Into::into);
        declaration.position = declared.span.start;
    }))
}

impl<'a> Emitter<'a> {
    /// Gives the function a C signature, and returns its carriers.
    fn enter_from_c(&mut self, plan: &Plan) -> Lowered<Vec<Value>> {
        self.check_scalar_count(plan.signature.parameters.len())?;
        let incoming = plan.signature.parameters.iter().map(|it| self.parameter(it.ty, None)).collect();
        self.signature = plan.signature.clone();
        Ok(incoming)
    }

    /// Returns what `compute` gives. `hidden` has the address that the caller gave for it, if there is one.
    fn return_to_c(
        &mut self,
        plan: &Plan,
        hidden: &[Value],
        repr: &'a Repr,
        compute: impl FnOnce(&mut Self, Destination<'a>) -> Lowered<Parts>,
    ) -> Lowered<()> {
        let callers = hidden.first().map(|&pointer| Address::raw(pointer, repr.align));
        let address = match callers {
            _ if repr.is_small => None,
            Some(address) => Some(address),
            None => Some(self.temporary(repr.size, repr.align)?),
        };
        let parts = compute(self, Destination { repr, address })?;
        let result =
            Argument { repr, held: address.map_or(Held::Parts(parts), |at| Held::Memory(at, Ownership::Owned)) };
        let mut outgoing = Vec::new();
        match callers {
            Some(address) => {
                self.put(address, &result);
                outgoing.extend(plan.signature.results.iter().map(|_| address.base));
            }
            None => self.send(&plan.result, &result, &mut outgoing)?,
        }
        self.ir.return_values(&outgoing);
        Ok(())
    }

    /// Writes a whole function with a C signature, whose parameters and result have these representations.
    pub(super) fn define_for_c(
        &mut self,
        c: CSignature,
        parameters: &[&'a Repr],
        result: &'a Repr,
        body: impl FnOnce(&mut Self, &[Argument<'a>], Destination<'a>) -> Lowered<Parts>,
    ) -> Lowered<()> {
        let plan = Plan::new(c, self.context.word).map_err(|error| refusal(&error, self.span))?;
        let incoming = self.enter_from_c(&plan)?;
        let (hidden, mut incoming) = incoming.split_at(usize::from(plan.result.by_reference));
        let mut arguments = Arguments::new();
        for (passing, repr) in plan.arguments.iter().zip(parameters) {
            let carried;
            (carried, incoming) = incoming.split_at(passing.carriers.len());
            arguments.push(self.receive(passing, carried, repr)?);
        }
        self.return_to_c(&plan, hidden, result, |emitter, result| body(emitter, &arguments, result))
    }

    /// `named` counts the arguments before the `...` of a variadic function.
    pub fn call_c(
        &mut self,
        callee: Value,
        convention: CConvention,
        named: Option<usize>,
        arguments: &[Argument<'a>],
        result: Destination<'a>,
    ) -> Lowered<Parts> {
        let types: Vec<Ty> = arguments.iter().map(|argument| argument.repr.ty).collect();
        let c = self.context.program.c_call(&types, result.repr.ty, convention, named);
        self.call_by_signature(callee, c.map_err(|error| refusal(&error, self.span))?, arguments, result)
    }

    pub(super) fn call_by_signature(
        &mut self,
        callee: Value,
        c: CSignature,
        arguments: &[Argument<'a>],
        result: Destination<'a>,
    ) -> Lowered<Parts> {
        let plan = Plan::new(c, self.context.word).map_err(|error| refusal(&error, self.span))?;
        self.check_scalar_count(plan.signature.parameters.len())?;

        let repr = result.repr;
        let hidden = match result.address {
            _ if !plan.result.by_reference => None,
            Some(address) => Some(address),
            None => Some(self.temporary(repr.size, repr.align)?),
        };
        let mut outgoing: Vec<Value> = hidden.map(|address| self.pointer(address)).into_iter().collect();
        for (parameter, passing) in plan.c.parameters.iter().zip(&plan.arguments) {
            let argument = &arguments[parameter.index];
            let value = match parameter.role {
                CRole::ViewPointer => self.word_argument(argument.parts()[0]),
                CRole::ViewLength => self.word_argument(argument.parts()[1]),
                CRole::Whole => self.promoted(argument, &parameter.ty)?,
            };
            self.send(passing, &value, &mut outgoing)?;
        }
        let incoming = self.ir.call(callee, &outgoing, &plan.signature.results, plan.signature.foreign.as_ref());
        if repr.ty == Ty::NEVER {
            self.ir.unreachable();
        }
        let value = match hidden {
            Some(address) => self.take(&Location::Memory(address), repr, Ownership::Owned),
            None => self.receive(&plan.result, &incoming, repr)?,
        };
        Ok(self.deliver(&value, result))
    }

    /// Stores a large result at its destination, or returns the parts of a small one.
    pub fn deliver(&mut self, value: &Argument, result: Destination) -> Parts {
        if let Some(address) = result.address {
            self.put(address, value);
        }
        value.parts().into()
    }

    fn promoted(&mut self, argument: &Argument<'a>, ty: &tenon_abi::Type) -> Lowered<Argument<'a>> {
        let (ty, value) = match (ty, argument.parts()) {
            (tenon_abi::Type::I32, &[narrow]) => (Ty::I32, self.ir.resize(narrow, Type::I32, argument.repr.is_signed)),
            (tenon_abi::Type::F64, &[single]) if argument.repr.ty == Ty::F32 => {
                (Ty::F64, self.ir.convert(Conversion::FloatResize, single, Type::F64))
            }
            (tenon_abi::Type::F64, [_]) if argument.repr.size == 2 => {
                (Ty::F64, self.convert_c_float(argument, Ty::F64)?[0])
            }
            _ => return Ok(argument.clone()),
        };
        Ok(Argument::scalar(self.repr(ty)?, value))
    }

    fn send(&mut self, passing: &CPassing, value: &Argument<'a>, outgoing: &mut Vec<Value>) -> Lowered<()> {
        if passing.by_reference {
            outgoing.push(self.fresh_copy(value, COPY_ALIGN)?.base);
            return Ok(());
        }
        for carrier in &passing.carriers {
            let carried = match (carrier.place, &value.held, passing.extension) {
                (Place::StackBlock { align, .. }, ..) => {
                    let address = match value.held {
                        Held::Memory(address, _) if address.align >= align => address,
                        _ => self.fresh_copy(value, align)?,
                    };
                    self.pointer(address.plus(carrier.offset))
                }
                (_, Held::Parts(narrow), Some(extension)) => self.ir.resize(narrow[0], carrier.ty, extension.signed),
                // Exactly the value's bytes are loaded: one more could be on another page.
                (_, Held::Memory(address, _), _) => {
                    let bytes =
                        Location::Memory(Address { class: Some(AliasClass::ANY), ..*address }.plus(carrier.offset));
                    let chunks = chunks(carrier.size, Type::I64);
                    let pieces: Pieces =
                        chunks.map(|(offset, ty)| (offset, self.read_scalar(&bytes, offset, ty))).collect();
                    self.gather(&pieces, 0, carrier.ty)
                }
                (_, Held::Parts(_), None) => self.read_scalar(&value.location(), carrier.offset, carrier.ty),
            };
            outgoing.push(carried);
        }
        Ok(())
    }

    /// Unpacks a value from its carriers. It ignores their unused bytes, so nothing relies on C extending a narrow
    /// integer.
    fn receive(&mut self, passing: &CPassing, incoming: &[Value], repr: &'a Repr) -> Lowered<Argument<'a>> {
        let carriers = passing.carriers.iter().zip(incoming.iter().copied());
        let is_block = |carrier: &Carrier| matches!(carrier.place, Place::StackBlock { .. });
        let address = match passing.carriers[..] {
            _ if passing.by_reference => Address::raw(incoming[0], repr.align),
            [Carrier { place: Place::StackBlock { align, size, .. }, .. }] if size == repr.size => {
                Address::raw(incoming[0], align)
            }
            _ if repr.is_small && !passing.carriers.iter().any(is_block) => {
                let piece = |(carrier, value): (&Carrier, Value)| match carrier.ty {
                    // The next register of an aggregate may carry the bytes right after a `_Float16`.
                    Type::F32 if carrier.size == 2 => (carrier.offset, self.gather(&[(0, value)], 0, Type::I16)),
                    _ => (carrier.offset, value),
                };
                let pieces: Pieces = carriers.map(piece).collect();
                return Ok(Argument { repr, held: Held::Parts(self.gather_parts(&pieces, repr)) });
            }
            _ => {
                let address = self.temporary(repr.size, repr.align)?.within(Some(AliasClass::ANY));
                for (carrier, value) in carriers {
                    let to = address.plus(carrier.offset);
                    if let Place::StackBlock { align, .. } = carrier.place {
                        self.copy(to, Address::raw(value, align), carrier.size);
                        continue;
                    }
                    let pieces: Pieces = smallvec![(0, value)];
                    for (offset, ty) in chunks(carrier.size, Type::I64) {
                        let chunk = self.gather(&pieces, offset, ty);
                        self.write_scalar(to, offset, chunk);
                    }
                }
                address
            }
        };
        Ok(self.take(&Location::Memory(address), repr, Ownership::Owned))
    }
}
