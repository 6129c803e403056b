//! Writes the IR of one function in terms of concrete types: memory, numbers, calls and drops.
//!
//! Checked bodies and the functions that the compiler adds are both written through an [`Emitter`].

mod atomics;
mod c_code;
mod calls;
mod drop_chains;
mod drops;
mod foreign;
mod intrinsics;
mod memory;
mod numbers;
mod volatile;
mod wide;
mod wide_casts;

use std::sync::Arc;

pub use c_code::c_item;
pub use calls::{Argument, Arguments, Code, Destination, Held, Ownership, Passing, forwarder};
pub use drops::drop_glue;
pub use foreign::{c_entry, import};
pub use memory::{Address, Location, Parts};
use rustc_hash::FxHashMap;
use tenon_base::{Diagnostic, Span};
use tenon_check::{Function, Inlining, Ty};
use tenon_ir::debug::Details;
use tenon_ir::{
    Align, Block, Body, Borrow, Builder, Condition, Declaration, Inline, Parameter, Signature, Slot, Type, Value,
};
pub use wide::Wide;

use crate::context::{Context, Lowered};
use crate::item::{Item, Product, References};
use crate::repr::Repr;

/// The limit on a frame's size. It must still fit a 32-bit displacement after inlining.
const MAX_FRAME: u64 = 256 << 20;

pub struct Emitter<'a> {
    pub context: &'a Context<'a>,
    pub ir: Builder,
    pub references: References,
    /// What the generic parameters stand for.
    pub types: &'a [Ty],
    /// The function is the program's own, and not the library's or the compiler's.
    pub is_users_code: bool,
    span: Span,
    signature: Signature,
    parameter_names: Vec<Arc<str>>,
    /// A cache, keyed by the type before its generic parameters are substituted.
    reprs: FxHashMap<Ty, &'a Repr>,
    /// Slots that live to the end of the current statement.
    temporaries: Vec<Slot>,
    frame_size: u64,
}

impl<'a> Emitter<'a> {
    pub fn new(context: &'a Context<'a>, types: &'a [Ty], span: Span) -> Emitter<'a> {
        let mut emitter = Emitter {
            context,
            ir: Builder::new(context.word, []),
            references: References::default(),
            types,
            is_users_code: false,
            span,
            signature: Signature::default(),
            parameter_names: Vec::new(),
            reprs: FxHashMap::default(),
            temporaries: Vec::new(),
            frame_size: 0,
        };
        emitter.at(span);
        emitter
    }

    pub fn finish(mut self, item: &Item, describe: impl FnOnce(&mut Declaration)) -> (Product, References) {
        let mut declaration = Declaration::new("", self.signature);
        describe(&mut declaration);
        // `tenon check` needs the code only of `@inline` functions, whose size has a limit. It also need not lower string
        // literals, which cannot cause an error.
        if self.context.is_only_for_errors && !declaration.inline.is_forced() {
            self.ir.discard();
            self.references.items.retain(|(item, _)| !matches!(item, Item::Text(_)));
            return (Product::Function(declaration, None), self.references);
        }
        declaration.name = item.name(self.context.program).into();
        if self.context.options.keeps_all || self.context.options.types {
            declaration.details =
                Some(Arc::new(Details { parameter_names: self.parameter_names, ..Details::default() }));
        }
        (Product::Function(declaration, Some(self.ir.finish())), self.references)
    }

    /// Sets the source position of the instructions that follow, and of any error.
    #[inline]
    pub fn at(&mut self, span: Span) {
        (self.span, self.ir.position) = (span, span.start);
    }

    pub fn span(&self) -> Span {
        self.span
    }

    pub fn refusal(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.span, message)
    }

    #[inline]
    pub fn concrete(&self, ty: Ty) -> Ty {
        if self.types.is_empty() { ty } else { self.context.program.types.substitute(ty, self.types) }
    }

    /// The representation of a type, which may mention the function's generic parameters.
    #[inline]
    pub fn repr(&mut self, ty: Ty) -> Lowered<&'a Repr> {
        self.context.reprs.primitive(ty).map_or_else(|| self.other_repr(ty), Ok)
    }

    #[inline(never)]
    fn other_repr(&mut self, ty: Ty) -> Lowered<&'a Repr> {
        if !self.context.program.types.has_params(ty) {
            return self.context.repr(ty, self.span);
        }
        if let Some(&repr) = self.reprs.get(&ty) {
            return Ok(repr);
        }
        let repr = self.context.repr(self.concrete(ty), self.span)?;
        self.reprs.insert(ty, repr);
        Ok(repr)
    }

    pub fn parameter(&mut self, ty: Type, borrow: Option<Borrow>) -> Value {
        self.signature.parameters.push(Parameter { ty, borrow });
        self.ir.block_parameter(Body::ENTRY, ty)
    }

    /// Names the parameter that the next `count` scalars of the signature belong to, for `tenon frame`.
    pub fn name_parameters(&mut self, count: usize, name: &str) {
        if self.context.options.keeps_all {
            self.parameter_names.extend(std::iter::repeat_n(name.into(), count));
        }
    }

    pub fn function_address(&mut self, item: Item) -> Value {
        let function = self.references.function(item, self.span);
        self.ir.function_address(function)
    }

    pub fn data_address(&mut self, item: Item) -> Value {
        let global = self.references.data(item, self.span);
        self.ir.global_address(global)
    }

    pub fn slot(&mut self, size: u32, align: Align, name: Option<Arc<str>>) -> Lowered<(Slot, Address)> {
        self.frame_size += u64::from(size) + align.bytes() - 1;
        if self.frame_size > MAX_FRAME {
            let error = self.refusal(format!("this function's frame is larger than {} MiB", MAX_FRAME >> 20));
            return Err(error.note("put large values in a `Vec` or a `static var`").into());
        }
        let slot = self.ir.slot(size, align, name);
        Ok((slot, Address::new(self.ir.slot_address(slot), align)))
    }

    /// Memory that lasts until [`Emitter::end_temporaries`].
    pub fn temporary(&mut self, size: u32, align: Align) -> Lowered<Address> {
        let (slot, address) = self.slot(size, align, None)?;
        self.ir.slot_start(slot);
        self.temporaries.push(slot);
        Ok(address)
    }

    #[inline]
    pub fn end_temporaries(&mut self) {
        while let Some(slot) = self.temporaries.pop() {
            self.ir.slot_end(slot);
        }
    }

    /// Writes code that runs only if the `bool` is true.
    pub fn when(&mut self, condition: Value, write: impl FnOnce(&mut Self) -> Lowered<()>) -> Lowered<()> {
        let (then, after) = (self.ir.block(), self.ir.block());
        let is_live = self.ir.current_block().is_some();
        self.ir.branch(condition, then, after);
        self.resume(is_live, then);
        write(self)?;
        self.ir.jump(after, &[]);
        self.resume(is_live, after);
        Ok(())
    }

    /// Switches to the block, unless the current code is unreachable.
    fn resume(&mut self, is_live: bool, block: Block) {
        if is_live {
            self.ir.switch_to(block);
        }
    }

    /// Emits a switch. With one case it is a branch, and with none a jump.
    pub fn switch(&mut self, value: Value, cases: &[(u64, Block)], default: Block) {
        match *cases {
            [] => self.ir.jump(default, &[]),
            [(bits, block)] => {
                let is_equal = self.ir.compare_constant(Condition::Equal, value, bits);
                self.ir.branch(is_equal, block, default);
            }
            _ => self.ir.switch(value, cases, default),
        }
    }

    pub fn is_not_null(&mut self, pointer: Value) -> Value {
        self.ir.compare_constant(Condition::NotEqual, pointer, 0)
    }

    /// Writes a loop, whose body gets each index below the count.
    pub fn repeat(&mut self, count: Value, write: impl FnOnce(&mut Self, Value) -> Lowered<()>) -> Lowered<()> {
        let (test, turn, after) = (self.ir.block(), self.ir.block(), self.ir.block());
        let is_live = self.ir.current_block().is_some();
        let (index, zero) = (self.ir.block_parameter(test, self.context.word), self.ir.word_constant(0));
        self.ir.jump(test, &[zero]);
        self.resume(is_live, test);
        let has_more = self.ir.compare(Condition::UnsignedLess, index, count);
        self.ir.branch(has_more, turn, after);
        self.resume(is_live, turn);
        write(self, index)?;
        let next = self.ir.binary_constant(tenon_ir::BinaryOp::Add, index, 1);
        self.ir.jump(test, &[next]);
        self.resume(is_live, after);
        Ok(())
    }
}

/// Carries a function's attributes over to its code.
pub fn describe(declaration: &mut Declaration, function: &Function) {
    declaration.inline = match function.attributes.inlining {
        Inlining::Auto => Inline::Auto,
        Inlining::Always => Inline::Always,
        Inlining::Never => Inline::Never,
        Inlining::AtCaller => Inline::AtCaller,
    };
    declaration.cold = function.attributes.cold;
    declaration.is_runtime = function.attributes.runtime;
    declaration.is_outermost = function.attributes.outermost;
    declaration.no_return = function.result == Ty::NEVER;
    declaration.section = function.attributes.section.as_deref().map(Arc::from);
    declaration.position = function.span.start;
}
