//! Variadic functions that a header defines, and `va_list`.
//!
//! Only our own code calls such a function. So the caller puts the extra arguments in memory, as the convention would on
//! the stack, and passes their address. `va_start` then makes a `va_list` whose registers are all used up.

use tenon_abi::Layout;

use super::Term;
use crate::code::{Access, Op, Operand};
use crate::read::Result;
use crate::read::reader::Reader;
use crate::{CType, FunctionType, Parameter};

/// The hidden parameter.
const EXTRAS: &str = "__tenon_extras";

/// The function as it is compiled.
pub(in crate::read) fn with_extras_in_memory(function: &FunctionType) -> FunctionType {
    let mut function = FunctionType { variadic: false, ..function.clone() };
    let (name, span) = (Some(EXTRAS.to_owned()), tenon_base::Span::NONE);
    function.parameters.push(Parameter { name, ty: CType::Void.pointer(), span });
    function
}

/// The forms of `va_list`, each with the members that `tenon-abi` declares for it.
enum List {
    Pointer,
    SystemV,
    Aapcs64,
    Xtensa,
}

impl Reader<'_> {
    /// Gives the address of the arguments, which have been promoted.
    pub(super) fn extras_in_memory(&mut self, extras: Vec<Term>) -> Result<Term> {
        let (local, mut size) = (self.code.local(Layout { size: 0, align: 16 }), 0u64);
        for term in extras {
            let (slot, number) = (self.slot(&term.ty)?, self.number(&term.ty));
            let (offset, value) = (size.next_multiple_of(slot), self.operand(term)?);
            self.code.store(number, Operand::Local(local, offset as i64), value, Access::plain(slot as u32));
            size = offset + slot;
        }
        self.code.routine.locals[local].layout.size = size;
        Ok(Term::scalar(CType::Void.pointer(), Operand::Local(local, 0)))
    }

    /// The size and alignment of an extra argument in memory.
    fn slot(&self, ty: &CType) -> Result<u64> {
        match self.as_number(ty).filter(|number| number.bytes() <= 8) {
            Some(number) => Ok(number.bytes().max(self.code.word.bytes()).into()),
            None => self.fail(format!("it has a `{}` among its `...`, which Tenon does not compile", self.spell(ty))),
        }
    }

    /// The arguments of `va_start`, `va_arg`, `va_copy` or `va_end`.
    pub(super) fn on_list(&mut self, name: &str) -> Result<Term> {
        let (address, list, size) = self.list_argument()?;
        if name == "va_end" {
            return Ok(Term::void());
        }
        self.expect(",")?;
        if name == "va_arg" {
            return self.type_name().and_then(|ty| self.next_extra(address, &list, &ty));
        }
        if name == "va_copy" {
            let (from, to) = (self.list_argument().and_then(|it| self.operand(it.0))?, self.operand(address)?);
            self.code.run(Op::Copy { to, from, size: Operand::Bits(size.into()), align: self.code.word.bytes() });
            return Ok(Term::void());
        }
        self.skip_argument();
        let text = match list {
            List::Pointer => "(void)(*(void **)a = b)",
            List::SystemV => "(void)(a->general = 48, a->vector = 176, a->stack = a->saved = b)",
            List::Aapcs64 => "(void)(a->general = a->vector = 0, a->stack = a->general_top = a->vector_top = b)",
            List::Xtensa => "(void)(a->index = 32, a->stack = a->saved = b - 32)",
        };
        let extras =
            self.identifier(EXTRAS).or_else(|_| self.fail("it has a `va_start` outside a variadic function"))?;
        self.formula(text, vec![address, extras])
    }

    /// Gives the list's address, form and size.
    fn list_argument(&mut self) -> Result<(Term, List, u64)> {
        let term = self.assignment()?;
        let decayed = self.unevaluated(|reader| reader.rvalue(term.clone()))?.ty;
        let is_array = self.pointee(&decayed).is_some_and(|target| self.is_aggregate(target));
        let address = if is_array { self.rvalue(term)? } else { self.address_of(term)? };
        let ty = self.pointee(&address.ty).unwrap_or(&CType::Void);
        let list = match () {
            () if self.member_path(ty, "general_top").is_ok() => List::Aapcs64,
            () if self.member_path(ty, "general").is_ok() => List::SystemV,
            () if self.member_path(ty, "index").is_ok() => List::Xtensa,
            () if self.size(ty)? == self.code.word.bytes().into() => List::Pointer,
            () => return self.fail("a `va_list` is needed here"),
        };
        let size = self.size(ty)?;
        Ok((address, list, size))
    }

    fn next_extra(&mut self, address: Term, list: &List, ty: &CType) -> Result<Term> {
        let (slot, is_float) = (self.slot(ty)?, self.format(ty).is_some());
        let (used, step, end) = if is_float { ("vector", 16, 176) } else { ("general", 8, 48) };
        let text = match list {
            List::Pointer => {
                format!("({{ char **p = (void *)a; (*p += (-(size_t)*p & {slot} - 1) + {slot}) - {slot}; }})")
            }
            List::SystemV => {
                format!("a->{used} < {end} ? a->saved + (a->{used} += {step}) - {step} : (a->stack += 8) - 8")
            }
            List::Aapcs64 => {
                format!("a->{used} < 0 ? a->{used}_top + (a->{used} += {step}) - {step} : (a->stack += 8) - 8")
            }
            List::Xtensa => format!(
                "({{ int at = a->index + {slot} - 1 & -{slot}, is_saved = at + {slot} <= 24;
                    if (!is_saved && at <= 24) at = 32;
                    a->index = at + {slot}; (char *)(is_saved ? a->saved : a->stack) + at; }})"
            ),
        };
        let place = self.formula(&text, vec![address])?;
        let place = self.cast(place, &ty.clone().pointer()).and_then(|pointer| self.dereference(pointer))?;
        self.rvalue(place)
    }
}
