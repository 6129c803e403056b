//! Assignments: computes each kind of value, as scalars or straight into memory.

use smallvec::smallvec;
use tenon_check::{BinaryOp as Operator, Call, Callee, Operand, Place, Projection, Rvalue, SliceRange, Ty, TyKind};
use tenon_ir::{BinaryOp, Condition, TrapKind, Type, Value};

use super::{Memory, Storage, Translator};
use crate::context::Lowered;
use crate::emit::{Argument, Arguments, Destination, Held, Location, Parts};
use crate::item::Item;
use crate::repr::Repr;

impl<'a> Translator<'a> {
    pub(super) fn assign(&mut self, place: Place, rvalue: &Rvalue) -> Lowered<()> {
        let repr = self.emit.repr(self.body.place_ty(place))?;
        // A fast path for the commonest statement, which builds no list of parts.
        if let (Rvalue::Binary(op, left, right), Some(local)) = (rvalue, place.as_local())
            && !self.is_wide_arithmetic(rvalue, repr)
        {
            let value = self.binary(*op, left, right)?;
            return self.define(local, repr, &[value]);
        }
        self.assign_parts(place, rvalue, repr)
    }

    fn binary(&mut self, op: Operator, left: &Operand, right: &Operand) -> Lowered<Value> {
        let ((left, operands), (right, _)) = (self.scalar(left)?, self.scalar(right)?);
        self.emit.operator(op, left, right, operands)
    }

    #[inline(never)]
    fn assign_parts(&mut self, place: Place, rvalue: &Rvalue, repr: &'a Repr) -> Lowered<()> {
        if let (&Rvalue::Static(global), true) = (rvalue, self.emit.context.program.has_volatile()) {
            self.statics.insert(place.local, global);
        }
        if place.step_count > 0 && self.is_volatile(place) {
            return self.assign_volatile(place, rvalue, repr);
        }
        if !repr.is_small {
            return self.assign_large(place, rvalue, repr);
        }
        let parts = self.small(place, rvalue, repr)?;
        if let Some(local) = place.as_local() {
            return self.define(local, repr, &parts);
        }
        let address = self.address(place)?;
        self.emit.write(address, repr, &parts);
        Ok(())
    }

    /// Assigns to a volatile place. A large value arrives as an operand, since the type checker put it in a temporary.
    fn assign_volatile(&mut self, place: Place, rvalue: &Rvalue, repr: &'a Repr) -> Lowered<()> {
        let value = match rvalue {
            _ if repr.is_small => Argument { repr, held: Held::Parts(self.small(place, rvalue, repr)?) },
            Rvalue::Use(operand) => self.operand(operand)?,
            _ => return self.assign_large(place, rvalue, repr),
        };
        let address = self.address(place)?;
        self.emit.write_volatile(address, &value)
    }

    fn small(&mut self, target: Place, rvalue: &Rvalue, repr: &'a Repr) -> Lowered<Parts> {
        let value = match rvalue {
            _ if self.is_wide_arithmetic(rvalue, repr) => return self.wide_arithmetic(rvalue, repr),
            Rvalue::Binary(op, left, right) => self.binary(*op, left, right)?,
            Rvalue::Unary(op, operand) => {
                let (value, _) = self.scalar(operand)?;
                self.emit.prefix(*op, value, repr)
            }
            Rvalue::Cast(operand) | Rvalue::Wrap(operand) => {
                let (value, from) = self.scalar(operand)?;
                self.emit.cast(value, from, repr, matches!(rvalue, Rvalue::Wrap(_)))
            }
            Rvalue::Static(global) => self.emit.data_address(Item::Static(*global)),
            Rvalue::Length(place) => self.length(*place)?,
            Rvalue::CheckIndex(place, index) => {
                let ((index, index_repr), length) = (self.index(index)?, self.length(*place)?);
                self.emit.check_bound(Condition::UnsignedLess, index, index_repr, length)?
            }
            Rvalue::Size(ty) => self.size(*ty)?,
            Rvalue::Limit { max } => self.emit.limit(repr, *max),
            Rvalue::Freeze(_) => return Ok(Parts::new()),
            Rvalue::Weaken(closure)
                if let program = self.emit.context.program
                    && program.kind(repr.ty).is_indirect_closure()
                    && let Some(code) =
                        program.kind(self.emit.concrete(self.body.operand_ty(closure))).inline_code() =>
            {
                return self.forget_code(target, code, closure);
            }
            Rvalue::Use(operand) | Rvalue::Weaken(operand) => {
                let value = self.operand(operand)?;
                // The number of parts differs only when a `never` is converted, and then they are undefined.
                let is_alike = value.parts().len() == repr.parts.len();
                return Ok(if is_alike { value.parts().into() } else { self.emit.gather_parts(&[], repr) });
            }
            Rvalue::Borrow(_, place) => return self.borrow(*place, repr),
            Rvalue::ToDyn(operand) => return self.make_dyn(operand, repr),
            Rvalue::ViewClosure(_, place) => return self.view_closure(*place, repr),
            Rvalue::Closure(body, environment) => {
                return Ok(self.closure(target, *body, environment, repr)?.parts().into());
            }
            Rvalue::Aggregate(variant, fields) => {
                let fields = self.operands(fields)?;
                return Ok(self.emit.build(repr, *variant, &fields));
            }
            Rvalue::Repeat(element) => {
                return Ok(self.operand(element)?.parts().iter().copied().cycle().take(repr.parts.len()).collect());
            }
            Rvalue::CheckRange(place, range) => return self.check_range(*place, range),
            Rvalue::Call(call) => return self.call(call, Destination::small(repr)),
        };
        Ok(Parts::from_buf_and_len([value; 6], 1))
    }

    fn assign_large(&mut self, place: Place, rvalue: &Rvalue, repr: &'a Repr) -> Lowered<()> {
        if let Rvalue::Use(operand) = rvalue
            && self.elide_copy(place, operand)?
        {
            return Ok(());
        }
        let address = self.address(place)?;
        let is_unaliased = self.is_unaliased(place) && address.align >= repr.align;
        match rvalue {
            Rvalue::Use(Operand::Constant(constant)) => {
                let is_in_place = matches!(self.storage[place.local], Storage::Memory(memory) if memory.is_shared);
                if !(is_in_place && place.step_count == 0) {
                    self.emit.constant_at(address, &self.body.constants[*constant].0, repr)?;
                }
            }
            Rvalue::Use(operand) | Rvalue::Weaken(operand) => {
                let value = self.operand(operand)?;
                self.emit.put(address, &value);
            }
            Rvalue::Aggregate(variant, fields) => {
                let fields = self.operands(fields)?;
                self.emit.build_at(address, repr, *variant, &fields);
            }
            Rvalue::Repeat(element) => {
                let element = self.operand(element)?;
                self.emit.repeat_at(address, repr, &element)?;
            }
            Rvalue::Call(call) => {
                let result = if is_unaliased { address } else { self.emit.temporary(repr.size, repr.align)? };
                self.call(call, Destination { repr, address: Some(result) })?;
                self.emit.copy(address, result, repr.size);
            }
            Rvalue::Closure(body, environment) => {
                let closure = self.closure(place, *body, environment, repr)?;
                self.emit.put(address, &closure);
            }
            _ => unreachable!("nothing else makes a large value"),
        }
        Ok(())
    }

    /// Whether no pointer to the place can exist, so that a call may write its result there directly.
    fn is_unaliased(&mut self, place: Place) -> bool {
        let Storage::Memory(memory) = &mut self.storage[place.local] else { return false };
        let is_fresh = std::mem::take(&mut memory.is_fresh);
        self.is_own_storage(place) && (is_fresh || !self.body.locals[place.local].addressed)
    }

    fn is_own_storage(&self, place: Place) -> bool {
        let mut steps = self.body.steps(place).iter();
        steps.all(|step| matches!(step.projection, Projection::Field(_) | Projection::Payload { .. }))
    }

    /// Elides the copy in `let b = a;`, by letting a large `b` use `a`'s memory. Returns whether it did.
    ///
    /// Both must be assigned only once. In a loop, `a` is not assigned again before `b`'s last use, since each
    /// assignment dominates its uses.
    fn elide_copy(&mut self, place: Place, operand: &Operand) -> Lowered<bool> {
        let is_settled = |place: Place| {
            let declared = &self.body.locals[place.local];
            declared.assigned_once && !declared.addressed && self.is_own_storage(place)
        };
        let Some(source) = operand.place().filter(|&source| is_settled(source) && is_settled(place)) else {
            return Ok(false);
        };
        let (Storage::Unset, Storage::Memory(mut memory), 0) =
            (self.storage[place.local], self.storage[source.local], place.step_count)
        else {
            return Ok(false);
        };
        if matches!(operand, Operand::Copy(_)) {
            let whole = self.local_repr(source.local)?;
            if !self.emit.context.is_copy(whole.ty) {
                return Ok(false);
            }
            memory.is_shared = true;
            self.storage[source.local] = Storage::Memory(memory);
        }
        let address = self.address(source)?;
        self.storage[place.local] = Storage::Memory(Memory { is_shared: memory.is_shared, ..Memory::at(address) });
        Ok(true)
    }

    pub(super) fn operands(&mut self, operands: &[Operand]) -> Lowered<Arguments<'a>> {
        operands.iter().map(|operand| self.operand(operand)).collect()
    }

    pub(super) fn call(&mut self, call: &Call, result: Destination<'a>) -> Lowered<Parts> {
        let program = self.emit.context.program;
        let mut arguments = self.operands(&call.arguments)?;
        match &call.callee {
            Callee::Function(function, types) => {
                let types = program.types.substitute_all(types, self.emit.types);
                self.emit.call_named(*function, &types, arguments, result)
            }
            Callee::Value(callee) => {
                let callee = self.operand(callee)?;
                if let TyKind::CFunction { signature, convention, variadic } = program.kind(callee.repr.ty) {
                    let named = variadic.then_some(signature.params.len());
                    return self.emit.call_c(callee.parts()[0], *convention, named, &arguments, result);
                }
                let code = self.through_closure(&callee, &mut arguments);
                self.emit.call(code, &arguments, result)
            }
            Callee::Compare(comparison, ty) => {
                Ok(smallvec![self.emit.compare_borrowed(*comparison, self.emit.concrete(*ty), arguments)?])
            }
            Callee::C(routine) => {
                let (header, routine) = program.headers.routine(*routine);
                self.emit.c_routine(*header, routine, &arguments, result)
            }
            Callee::Syscall => Ok(smallvec![self.emit.syscall(&arguments)?]),
        }
    }

    fn make_dyn(&mut self, operand: &Operand, repr: &Repr) -> Lowered<Parts> {
        let (program, value) = (self.emit.context.program, self.operand(operand)?);
        let target = |repr: &Repr| program.kind(repr.ty).parts().next().expect("it is a borrow or a `Box`");
        let (from, to) = (target(value.repr), target(repr));
        if from == to {
            return Ok(value.parts().into());
        }
        if program.types.is_unsized(from) {
            let message =
                format!("`{}` has no fixed size, so it cannot be a `{}`", program.show(from), program.show(to));
            return Err(self.emit.refusal(message).into());
        }
        Ok(smallvec![value.parts()[0], self.emit.data_address(Item::Vtable(from, to))])
    }

    /// Checks the bounds of a slice, and returns its start and length. A trap reports the bad bound and the full
    /// length.
    fn check_range(&mut self, place: Place, range: &SliceRange) -> Lowered<Parts> {
        let (length, (start, start_repr)) = (self.length(place)?, self.index(&range.start)?);
        let is_from_zero = self.emit.ir.body.constant(start) == Some(0);
        let word = self.emit.context.word;
        let start = match range.end.is_none() || start_repr.size > word.bytes() {
            true if !is_from_zero => self.emit.check_bound(Condition::UnsignedLessEqual, start, start_repr, length)?,
            _ => self.emit.ir.resize(start, word, start_repr.is_signed),
        };
        let mut end = length;
        if let Some(bound) = &range.end {
            let (bound, repr) = self.index(bound)?;
            let condition = if range.inclusive { Condition::UnsignedLess } else { Condition::UnsignedLessEqual };
            end = self.emit.check_bound(condition, bound, repr, length)?;
            if range.inclusive {
                end = self.emit.ir.binary_constant(BinaryOp::Add, end, 1);
            }
            if !is_from_zero {
                let is_backwards = self.emit.ir.compare(Condition::UnsignedGreater, start, end);
                let kind = if start_repr.is_signed { TrapKind::SignedIndex } else { TrapKind::Index };
                self.emit.when(is_backwards, |emit| {
                    emit.ir.trap(kind, Some([start, length]));
                    Ok(())
                })?;
            }
        }
        if self.emit.concrete(self.body.place_ty(place)) == Ty::STR {
            let bounds = [(!is_from_zero).then_some(start), range.end.map(|_| end)];
            bounds.into_iter().flatten().try_for_each(|bound| self.check_character_start(place, bound, length))?;
        }
        Ok(smallvec![start, if is_from_zero { end } else { self.emit.binary(BinaryOp::Sub, end, start) }])
    }

    fn check_character_start(&mut self, text: Place, index: Value, length: Value) -> Lowered<()> {
        let (bytes, byte) = (self.address(text)?, self.emit.repr(Ty::U8)?);
        let is_inside = self.emit.ir.compare(Condition::UnsignedLess, index, length);
        self.emit.when(is_inside, |emit| {
            let address = emit.element(bytes, byte, index);
            let byte = emit.read_scalar(&Location::Memory(address), 0, Type::I8);
            // UTF-8 continuation bytes, 0x80 to 0xbf, are the smallest signed bytes, so one comparison finds them.
            let continues = emit.ir.compare_constant(Condition::SignedLess, byte, 0xc0);
            emit.when(continues, |emit| {
                // In invalid UTF-8 such a byte may belong to no character, and then slicing there is allowed.
                let first = emit.pointer(bytes);
                let start = emit.call_runtime("character_start_in", &[first, length, index], true)?[0];
                let is_cut = emit.ir.compare(Condition::NotEqual, start, index);
                emit.when(is_cut, |emit| {
                    emit.ir.trap(TrapKind::Index, Some([index, length]));
                    Ok(())
                })
            })
        })
    }
}
