//! Lowers the exit of each block: a jump, branch, return, trap or tail call.

use tenon_base::Span;
use tenon_check::{BlockId, BodyId, Call, Callee, Exit, Local, Operand, Place, Ty, TyKind, Unwrap};
use tenon_ir::{Align, TrapKind, Value};

use super::Translator;
use crate::context::Lowered;
use crate::emit::{Address, Argument, Code, Destination, Held, Ownership};
use crate::item::{self, Item, Route};
use crate::repr::Form;

/// How many bytes of large arguments a tail call may pass as separate words.
const MAX_SPREAD: u64 = 8192;

impl<'a> Translator<'a> {
    pub(super) fn exit(&mut self, exit: &Exit) -> Lowered<()> {
        match exit {
            Exit::Jump(target) => self.jump(*target),
            Exit::Branch { condition, then, otherwise } => {
                let condition = self.scalar(condition)?.0;
                self.branch(condition, *then, *otherwise);
            }
            Exit::Switch { value, cases, otherwise } => {
                let value = self.scalar(value)?.0;
                self.switch(value, cases.iter().map(|&(number, block)| (number as u64, block)), *otherwise);
            }
            Exit::Match { subject, cases, otherwise } => self.match_variant(*subject, cases, *otherwise)?,
            Exit::Return(span) => {
                self.emit.at(self.anchor.absolute(*span));
                let whole = Operand::Move(Place::whole(Local::RESULT, *span));
                let result = if self.result.repr.is_small { Some(self.operand(&whole)?) } else { None };
                self.emit.ir.return_values(result.as_ref().map_or(&[], Argument::parts));
            }
            Exit::Become(call, span) => self.tail_call(call, self.anchor.absolute(*span))?,
            Exit::Trap(unwrap, span) => {
                self.emit.at(self.anchor.absolute(*span));
                let kind = if *unwrap == Unwrap::None { TrapKind::UnwrappedNone } else { TrapKind::UnwrappedFailure };
                self.emit.ir.trap(kind, None);
            }
            Exit::Unreachable => self.emit.ir.unreachable(),
        }
        Ok(())
    }

    fn jump(&mut self, target: BlockId) {
        let target = self.block(target);
        self.emit.ir.jump(target, &[]);
    }

    fn branch(&mut self, condition: Value, then: BlockId, otherwise: BlockId) {
        match self.emit.ir.body.constant(condition) {
            Some(truth) => self.jump(if truth == 0 { otherwise } else { then }),
            None => {
                let (then, otherwise) = (self.block(then), self.block(otherwise));
                self.emit.ir.branch(condition, then, otherwise);
            }
        }
    }

    fn switch(&mut self, value: Value, cases: impl Iterator<Item = (u64, BlockId)>, otherwise: BlockId) {
        let cases: Vec<_> = cases.map(|(bits, target)| (bits, self.block(target))).collect();
        let otherwise = self.block(otherwise);
        self.emit.switch(value, &cases, otherwise);
    }

    fn match_variant(&mut self, subject: Place, cases: &[(u32, BlockId)], otherwise: Option<BlockId>) -> Lowered<()> {
        let repr = self.emit.repr(self.body.place_ty(subject))?;
        // If the cases are exhaustive, the last one needs no test.
        let (tested, default) = match (otherwise, cases.split_last()) {
            (Some(otherwise), _) => (cases, otherwise),
            (None, Some((last, rest))) => (rest, last.1),
            (None, None) => {
                self.emit.ir.unreachable();
                return Ok(());
            }
        };
        let location = self.locate(subject)?;
        let discriminant = self.emit.discriminant(location, repr);
        if repr.form == Form::Nullable || matches!(self.emit.context.program.kind(repr.ty), TyKind::Optional(_)) {
            let target = |variant| tested.iter().find(|case| case.0 == variant).map_or(default, |case| case.1);
            self.branch(discriminant, target(1), target(0));
        } else {
            let tested = tested.iter().map(|&(variant, block)| (repr.variants[variant as usize].discriminant, block));
            self.switch(discriminant, tested, default);
        }
        Ok(())
    }

    fn tail_call(&mut self, call: &Call, span: Span) -> Lowered<()> {
        self.emit.at(span);
        let program = self.emit.context.program;
        let (route, result) = match &call.callee {
            Callee::Function(function, types) => {
                let types = program.types.substitute_all(types, self.emit.types);
                let result = program.types.substitute(tenon_check::real_result(program, *function), &types);
                (Some(item::route(program, *function, &types)?), result)
            }
            Callee::Value(callee) => match program.kind(self.emit.concrete(self.body.operand_ty(callee))) {
                TyKind::Closure(_, signature) | TyKind::ClosureView(_, signature) => (None, signature.result),
                _ => return self.refuse_tail_call("the callee is a C function", "write `return` instead"),
            },
            Callee::Compare(..) | Callee::Syscall | Callee::C(_) => return self.call_and_return(call, self.result),
        };
        // A callee that never returns cannot tail call back into this function, so an ordinary call leaves just one
        // frame.
        if result == Ty::NEVER && self.result.repr.ty != Ty::NEVER {
            let never = Destination::small(self.emit.repr(Ty::NEVER)?);
            return self.call_and_return(call, never);
        }
        if let Some(Route::Intrinsic(..)) = route {
            return self.call_and_return(call, self.result);
        }
        let mut arguments = self.operands(&call.arguments)?;
        let code = match (route, &call.callee) {
            (Some(Route::Direct(function, types)), _) => Code::Function(function, types),
            (Some(Route::Virtual(position)), _) => self.emit.through_vtable(position, &mut arguments),
            (_, Callee::Value(callee)) => {
                let callee = self.operand(callee)?;
                self.through_closure(&callee, &mut arguments)
            }
            _ => return self.refuse_tail_call("the callee is a C function", "write `return` instead"),
        };
        if let (Code::Function(function, types), Some(restart)) = (&code, self.restart)
            && (*function, BodyId::FUNCTION, &**types) == (self.function, self.body_id, self.emit.types)
        {
            let targets: Vec<Address> = self.large_parameters.iter().map(|parameter| parameter.0).collect();
            self.move_large_arguments(&mut arguments, &targets)?;
            let scalars: Vec<Value> = arguments.iter().flat_map(Argument::parts).copied().collect();
            self.emit.ir.jump(restart, &scalars);
            return Ok(());
        }
        if !self.emit.can_tail_call() {
            let why = "with register windows, only a return releases a frame";
            return self.refuse_tail_call(why, "on this target a function can `become` only itself");
        }
        self.tail_call_other(code, &mut arguments)
    }

    /// Makes a tail call of another function.
    ///
    /// A large argument is passed by address, and this frame is about to be released. So it is moved into the memory of
    /// one of this function's own large parameters, which the caller owns. If none fits, it is passed as separate words
    /// to an [`Item::Spread`] variant of the callee.
    fn tail_call_other(&mut self, code: Code, arguments: &mut [Argument<'a>]) -> Lowered<()> {
        let large = arguments.iter().map(|argument| argument.repr).filter(|repr| !repr.is_small);
        let mut free = if self.is_spread { Vec::new() } else { self.large_parameters.clone() };
        let targets = large.clone().map(|repr| {
            let fitting = (0..free.len()).filter(|&at| free[at].1.size >= repr.size && free[at].1.align >= repr.align);
            fitting.min_by_key(|&at| free[at].1.size).map(|at| free.remove(at).0)
        });
        match (targets.collect::<Option<Vec<_>>>(), code) {
            (Some(targets), code) => {
                self.move_large_arguments(arguments, &targets)?;
                self.emit.tail_call(code, arguments, self.result)
            }
            (None, Code::Function(function, types))
                if large.map(|repr| u64::from(repr.size)).sum::<u64>() <= MAX_SPREAD =>
            {
                self.emit.spread_tail_call(Item::Spread(function, types), arguments, self.result);
                Ok(())
            }
            (None, _) => self.refuse_tail_call(
                "a large argument would have to stay in the frame that is released",
                "pass it in a `Box`, or give this function a parameter of the same size, whose memory it can reuse",
            ),
        }
    }

    /// A parallel move: copies every argument aside first, since one may lie where another is going.
    fn move_large_arguments(&mut self, arguments: &mut [Argument<'a>], targets: &[Address]) -> Lowered<()> {
        let mut moves = Vec::new();
        for (argument, &target) in arguments.iter_mut().filter(|argument| !argument.repr.is_small).zip(targets) {
            if !matches!(argument.held, Held::Memory(address, _) if address == target) {
                moves.push((target, self.emit.fresh_copy(argument, Align::BYTE)?, argument.repr.size));
            }
            argument.held = Held::Memory(target, Ownership::Owned);
        }
        moves.into_iter().for_each(|(to, from, size)| self.emit.copy(to, from, size));
        Ok(())
    }

    /// Lowers `become` as an ordinary call, for a callee that cannot recurse and so cannot pile up frames.
    fn call_and_return(&mut self, call: &Call, result: Destination<'a>) -> Lowered<()> {
        let parts = self.call(call, result)?;
        self.emit.ir.return_values(&parts);
        Ok(())
    }

    fn refuse_tail_call(&self, why: &str, advice: &str) -> Lowered<()> {
        Err(self.emit.refusal(format!("this `become` cannot be a tail call: {why}")).note(advice).into())
    }
}
