//! Walks the statements of one body, and follows its places, operands and calls.

use tenon_check::{
    Body, BodyId, Call, Callee, Environment, Exit, FunctionId, Local, Operand, Place, Projection, Rvalue,
    StatementKind, Ty, TyKind, Value,
};

use super::{Scan, Scanner};
use crate::context::Lowered;
use crate::effects::Promise;
use crate::effects::known::{self, Known, Locals};
use crate::effects::pointers::{Flow, Object};
use crate::escape::stays_in_frame;
use crate::item;

struct BodyScanner<'a, 'b> {
    out: Scanner<'a, 'b>,
    function: FunctionId,
    body_id: BodyId,
    types: &'b [Ty],
    body: &'a Body,
    is_trusted: bool,
    locals: Locals<'b>,
}

pub(super) fn scan<'a, 'b>(
    out: Scanner<'a, 'b>,
    (function, body_id): (FunctionId, BodyId),
    types: &'b [Ty],
    body: &'a Body,
    locals: Locals<'b>,
) -> Lowered<Scan> {
    let is_trusted = out.program.names.modules.is_trusted(out.program.function(function).module);
    BodyScanner { out, function, body_id, types, body, is_trusted, locals }.run()
}

impl<'a> BodyScanner<'a, '_> {
    fn run(mut self) -> Lowered<Scan> {
        let anchor = self.out.program.function(self.function).anchor();
        for block in self.body.blocks.iter() {
            for statement in self.body.statements_of(block) {
                self.out.span = anchor.absolute(statement.span);
                match &statement.kind {
                    // No caller can see that a `move fn` has emptied its captures.
                    StatementKind::Assign(place, _) if self.body.is_taken_capture(*place) => {}
                    StatementKind::Assign(place, rvalue) => {
                        self.refuse_floats(*place, rvalue);
                        let value = self.rvalue(rvalue, *place)?;
                        self.assign(*place, value);
                    }
                    StatementKind::Drop { place, .. } => self.drop(*place)?,
                    StatementKind::Begin(_)
                    | StatementKind::End(_)
                    | StatementKind::Touch(_)
                    | StatementKind::Forget(_) => {}
                }
            }
            if let Exit::Become(call, span) = &block.exit {
                self.out.span = anchor.absolute(*span);
                self.call(call, self.out.local(Local::RESULT))?;
            }
        }
        Ok(self.out.scan)
    }

    /// Even a copy of one may go through the FPU's registers.
    fn refuse_floats(&mut self, place: Place, rvalue: &Rvalue) {
        const USES_FPU: &str = "uses an `f32`, and this chip does not save its FPU for a handler";
        if self.out.promise != Promise::Interrupt || self.out.program.target.has_floats_in_handlers() {
            return;
        }
        let mut types = vec![self.place_ty(place)];
        rvalue.for_each_operand(|operand| types.push(self.concrete(self.body.operand_ty(operand))));
        let is_reported = self.out.scan.direct_violations.iter().any(|(_, action)| action == USES_FPU);
        if !is_reported && types.into_iter().any(|ty| self.out.contents.has_single_float(ty)) {
            self.out.violate(Promise::Interrupt, USES_FPU);
        }
    }

    fn concrete(&self, ty: Ty) -> Ty {
        self.out.program.types.substitute(ty, self.types)
    }

    fn place_ty(&self, place: Place) -> Ty {
        self.concrete(self.body.place_ty(place))
    }

    /// The place's address, whether it is an owned pointer, and whether a raw pointer leads to it.
    fn address(&mut self, place: Place) -> (Object, bool, bool) {
        let mut address = self.out.made(Flow::Address, self.out.local(place.local));
        let (mut ty, mut is_owned_pointer, mut is_raw) =
            (self.concrete(self.body.locals[place.local].ty), false, false);
        for step in self.body.steps(place) {
            if step.projection == Projection::Deref && !is_owned_pointer {
                address = self.out.made(Flow::Load, address);
                is_raw = matches!(self.out.program.kind(ty), TyKind::Pointer(..));
            }
            let inner = self.concrete(step.ty);
            is_owned_pointer =
                matches!(step.projection, Projection::Field(_)) && self.out.contents.is_owned_pointer(ty, inner);
            ty = inner;
        }
        (address, is_owned_pointer, is_raw)
    }

    fn read(&mut self, place: Place) -> Object {
        if !self.out.contents.holds_pointers(self.place_ty(place)) {
            return self.out.value();
        }
        match self.address(place) {
            (owner, true, _) => owner,
            (address, ..) => self.out.made(Flow::Load, address),
        }
    }

    fn assign(&mut self, place: Place, value: Object) {
        let (address, is_owned_pointer, is_raw) = self.address(place);
        self.out.write(address, is_raw && !self.is_trusted);
        if self.out.contents.holds_pointers(self.place_ty(place)) {
            let value = if is_owned_pointer { self.out.made(Flow::Load, value) } else { value };
            self.out.flow(Flow::Store, address, value);
        }
    }

    /// A pointer cast from a number. The library makes these only for its own memory and for empty containers.
    fn pointer_from_number(&mut self) -> Object {
        self.out.made(Flow::Address, if self.is_trusted { Object::FRESH } else { Object::UNKNOWN })
    }

    fn operand(&mut self, operand: &Operand) -> Object {
        let is_number = match *operand {
            Operand::Copy(place) | Operand::Move(place) => return self.read(place),
            Operand::Int(number, _) => number != 0,
            Operand::Constant(constant) => has_nonzero_integer(&self.body.constants[constant].0),
        };
        let ty = self.concrete(self.body.operand_ty(operand));
        if is_number && self.out.contents.allows_writes(ty) { self.pointer_from_number() } else { self.out.value() }
    }

    fn rvalue(&mut self, rvalue: &'a Rvalue, target: Place) -> Lowered<Object> {
        let (result, ty) = (self.out.value(), self.place_ty(target));
        match rvalue {
            Rvalue::Borrow(_, place) => return Ok(self.address(*place).0),
            Rvalue::ViewClosure(_, place) if self.out.program.kind(self.place_ty(*place)).inline_code().is_some() => {
                return Ok(self.address(*place).0);
            }
            Rvalue::ViewClosure(_, place) => return Ok(self.read(*place)),
            Rvalue::Static(global) if !self.out.program.can_change(self.out.program.global(*global)) => {}
            // Apart from the heap, the library's statics hold only the state of streams and of the process.
            Rvalue::Static(_) if self.is_trusted => self.out.violate(Promise::Pure, "does I/O"),
            Rvalue::Static(global) => {
                let global = self.out.program.global(*global);
                self.out.violate(Promise::Pure, &format!("uses the `{}` `{}`", global.keyword(), global.name));
            }
            Rvalue::Cast(from) if self.concrete(self.body.operand_ty(from)).is_primitive() && !ty.is_primitive() => {
                return Ok(self.pointer_from_number());
            }
            Rvalue::Closure(_, Environment::Owned(captures)) if self.out.program.kind(ty).is_indirect_closure() => {
                self.own_captures(target, captures, result)?;
            }
            Rvalue::Weaken(closure)
                if self.out.program.kind(ty).is_indirect_closure() && self.has_inline_captures(closure) =>
            {
                self.own_captures(target, closure, result)?;
            }
            Rvalue::Call(call) => self.call(call, result)?,
            _ => rvalue.for_each_operand(|operand| {
                let is_owned = self.out.contents.is_owned_pointer(ty, self.concrete(self.body.operand_ty(operand)));
                let value = self.operand(operand);
                self.out.flow(if is_owned { Flow::Load } else { Flow::Copy }, result, value);
            }),
        }
        Ok(result)
    }

    fn call(&mut self, call: &'a Call, result: Object) -> Lowered<()> {
        let program = self.out.program;
        let mut arguments: Vec<Object> = call.arguments.iter().map(|argument| self.operand(argument)).collect();
        let mut known: Vec<Known> = call.arguments.iter().map(|argument| self.locals.operand(argument)).collect();
        let (function, types) = match &call.callee {
            Callee::Function(function, types) => (*function, program.types.substitute_all(types, self.types)),
            Callee::C(routine) => {
                let is_promised = program.headers.routine(*routine).1.keeps_to_itself();
                self.out.scan.has_effect |= !is_promised;
                // A handler's proof trusts C.
                let is_promised = is_promised || self.out.promise.is_for_handlers();
                self.out.opaque_call(is_promised, || "runs a C macro".to_owned(), &arguments, result);
                return Ok(());
            }
            Callee::Syscall => {
                self.out.violate(Promise::Pure, "does I/O with a system call");
                return Ok(());
            }
            Callee::Compare(comparison, ty) => {
                let compared = item::compared(program, *comparison, self.concrete(*ty));
                for argument in &mut arguments {
                    (0..compared.borrows).for_each(|_| *argument = self.out.made(Flow::Load, *argument));
                }
                return compared
                    .method
                    .map_or(Ok(()), |it| self.out.call_named(it, &[compared.ty], arguments, Vec::new(), result));
            }
            Callee::Value(callee) => {
                let ty = self.concrete(self.body.operand_ty(callee));
                let is_promised = self.out.promise.is_in(item::type_promises(program, ty));
                match if is_promised { Known::Nothing } else { self.callee(callee, ty)? } {
                    Known::Function(function, types) => (function, types),
                    closure => {
                        arguments.insert(0, self.operand(callee));
                        if let Known::Literal { code, captures, .. } = closure {
                            known.insert(0, (*captures).clone());
                            self.out.call(code, arguments, known, result);
                            return Ok(());
                        }
                        let action = || format!("calls a `{}`", program.show(ty));
                        let is_promised = is_promised || self.out.is_callers_closure(ty);
                        self.out.opaque_call(is_promised, action, &arguments, result);
                        return Ok(());
                    }
                }
            }
        };
        self.out.call_named(function, &types, arguments, known, result)
    }

    /// Which closure or function a callee of type `ty` is.
    fn callee(&mut self, callee: &Operand, ty: Ty) -> Lowered<Known> {
        match (self.locals.operand(callee), self.out.program.kind(ty)) {
            (Known::Nothing, TyKind::ClosureView(_, signature)) => {
                known::of_code(self.out.context, self.out.contents, signature.code)
            }
            (known, _) => Ok(known),
        }
    }

    fn drop(&mut self, place: Place) -> Lowered<()> {
        let address = self.address(place).0;
        self.out.drop_known(self.place_ty(place), &self.locals.place(place), address)
    }

    /// Gives the ordinary closure that is assigned to `target` its own copy of the captures.
    fn own_captures(&mut self, target: Place, captures: &Operand, closure: Object) -> Lowered<()> {
        let stays = stays_in_frame(self.out.context, (self.function, self.body_id), self.types, target);
        if !stays.or_else(|refusal| if self.out.nodes.is_survey { Ok(true) } else { Err(refusal) })? {
            self.out.violate(Promise::NoAlloc, "allocates a closure's environment");
        }
        let captures = self.operand(captures);
        self.out.move_to_heap(closure, captures);
        Ok(())
    }

    fn has_inline_captures(&self, closure: &Operand) -> bool {
        let program = self.out.program;
        let code = program.kind(self.concrete(self.body.operand_ty(closure))).inline_code();
        code.is_some_and(|code| program.built_literal(code).captures != Ty::VOID)
    }
}

fn has_nonzero_integer(value: &Value) -> bool {
    match value {
        Value::Int(number) => *number != 0,
        Value::Aggregate { fields, .. } | Value::Slice(fields) => fields.iter().any(has_nonzero_integer),
        Value::Repeat(inner) | Value::Borrow(inner) => has_nonzero_integer(inner),
        _ => false,
    }
}
