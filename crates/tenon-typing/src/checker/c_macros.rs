//! A use of a C macro: has it expanded for these arguments, and builds the nodes that run its code.

use tenon_base::{Diagnostic, Span};
use tenon_c::code::Routine;
use tenon_c::{Argument, CType, Expansion, MacroCode, MacroUse, RETURNED, Rest, Steps};
use tenon_headers::Crossing;
use tenon_syntax::ast::ExprId;
use tenon_types::imported::Macro;
use tenon_types::{Access, Ty, TyKind, Value};

use super::Checker;
use super::c_arguments::Code;
use super::expr::Hint;
use crate::exact::float;
use crate::operator::{BinaryOp, Comparison};
use crate::tree::{Kind, NodeId, Target, VariableId};
use crate::volatile::Volatility;

impl Checker<'_> {
    /// `arguments` is `None` if the macro is not called.
    #[inline(never)]
    pub(super) fn c_macro(&mut self, used: &Macro, arguments: Option<&[ExprId]>, hint: Hint, span: Span) -> NodeId {
        let (items, mut crossing) = (self.items, Crossing::new(self.items, used.header));
        let checked = arguments.unwrap_or_default().iter().map(|&expr| {
            let (given, code) =
                self.conditionally(|checker| checker.macro_argument(&mut crossing, used.header, expr))?;
            Some((Argument { spelling: self.text(self.body[expr].span), given }, code))
        });
        let checked: Option<(Vec<_>, Vec<_>)> = checked.collect::<Vec<_>>().into_iter().collect();
        let Some((given, codes)) = checked else { return self.error_node(span) };
        let mut known =
            |ty: Ty| Some(self.infer.resolve(ty)).filter(|&ty| !items.types.has_unknowns(ty) && ty != Ty::NEVER);
        let aggregate = self.infer.without_wrappers(hint).and_then(&mut known);
        let returns = known(self.frames.result());
        let usage = MacroUse {
            name: &used.name,
            arguments: arguments.map(|_| given),
            expected: aggregate.and_then(|ty| crossing.for_c(ty).ok()),
            returns: returns.and_then(|ty| crossing.for_c(ty).ok()),
            file: &self.file.name,
            line: items.sources.locate_line(span.start).map_or(0, |(_, line)| line),
            function: self.function.map_or("", |id| &items.function(id).name),
        };
        // The same call may be a constant for one target, and need `unsafe` for another.
        self.unsafe_uses += 1;
        let node = items.headers.units[&used.header].import.expand(&usage).and_then(|expansion| match expansion {
            Expansion::Constant(ty, value) => {
                crossing.for_tenon(&ty).map(|ty| self.macro_constant(value, ty, hint, span))
            }
            Expansion::Code(code) => self.macro_code(used, *code, &codes, &crossing, span),
        });
        match node {
            // C has no `bool` to give, so a macro that tests something is an `int`.
            Ok(node)
                if hint.map(|it| self.infer.shallow(it)) == Some(Ty::BOOL) && self.infer.is_integer(self.ty(node)) =>
            {
                let zero = self.add(Kind::Int(0), self.ty(node), span);
                self.add(Kind::Binary(BinaryOp::Compare(Comparison::NotEqual), node, zero), Ty::BOOL, span)
            }
            Ok(node) => node,
            Err(why) => {
                let error = Diagnostic::error(span, format!("`{}` cannot be used here", used.name));
                self.refuse(why.lines().fold(error, Diagnostic::note))
            }
        }
    }

    fn macro_constant(&mut self, value: tenon_c::Value, ty: Ty, hint: Hint, span: Span) -> NodeId {
        let (value, exact) = match value {
            tenon_c::Value::Integer(value) => (Value::Int(value), None),
            tenon_c::Value::Large(bits) => (Value::Int(bits.cast_signed()), None),
            tenon_c::Value::Real(real) if ty == Ty::F32 => (float(real.to_f32().into(), ty), Some(real)),
            tenon_c::Value::Real(real) => (float(real.to_f64(), ty), Some(real)),
            tenon_c::Value::Text(text) => (Value::Text(String::from_utf8_lossy(&text).into()), None),
            tenon_c::Value::Address(..) | tenon_c::Value::Parts(_) => unreachable!("those take code"),
        };
        self.c_constant(&value, ty, exact, hint, span).unwrap_or_else(|| self.add(Kind::Constant(value), ty, span))
    }

    fn macro_code(
        &mut self,
        used: &Macro,
        code: MacroCode,
        codes: &[Code],
        crossing: &Crossing,
        span: Span,
    ) -> Result<NodeId, String> {
        let MacroCode { ty: c_type, is_place, is_constant, is_function, steps, changes, externals } = code;
        let (c_type, is_volatile) = match &c_type {
            CType::Pointer(target) if is_place => {
                (&**target, self.items.headers.units[&used.header].import.declarations().is_volatile(target))
            }
            _ => (&c_type, false),
        };
        let ty = match crossing.for_tenon(c_type)? {
            _ if !steps.ends => Ty::NEVER,
            ty if is_function && let TyKind::Optional(function) = *self.kind(ty) => function,
            ty => ty,
        };
        if !is_constant {
            self.require_unsafe(span, if is_place { "a C variable" } else { "a C macro" });
        }
        self.items.headers.note_externals(externals, used.header, span);
        let operands: Vec<Option<NodeId>> =
            codes.iter().zip(changes).map(|(&code, changes)| self.operand_of(code, changes)).collect();
        if !is_place || ty == Ty::NEVER {
            return Ok(self.run_steps(used, steps, &operands, ty, span));
        }
        let is_const = self.items.headers.units[&used.header].import.declarations().is_const(c_type);
        let pointer = self.intern(TyKind::Pointer(if is_const { Access::Read } else { Access::Write }, ty));
        let pointer = self.run_steps(used, steps, &operands, pointer, span);
        let place = self.typed.deref(pointer, ty);
        if is_volatile && self.volatility(place) == Volatility::No {
            return Ok(self.library_call("read_volatile", &[ty], vec![pointer], span));
        }
        Ok(place)
    }

    fn operand_of(&mut self, code: Code, changes: bool) -> Option<NodeId> {
        match code {
            Code::None => None,
            Code::Value(node) => Some(node),
            Code::Place(place) => {
                if changes {
                    self.require_writable(place, false, "change");
                }
                let borrow =
                    self.borrow(if changes { Access::Write } else { Access::Read }, place, false, self.span(place));
                Some(self.as_pointer(borrow))
            }
        }
    }

    /// ```text
    /// let frame = frame(); let wanted = start(frame, early...);
    /// let wanted = if wanted == 0 { resume(frame, argument 0) } else { wanted }; ...
    /// if wanted == RETURNED { return returned(frame); }
    /// result(frame)
    /// ```
    fn run_steps(&mut self, used: &Macro, steps: Steps, operands: &[Option<NodeId>], ty: Ty, span: Span) -> NodeId {
        let call = |checker: &mut Self, routine: Routine, operands: Vec<NodeId>, ty: Ty| {
            let target = Target::C(checker.items.headers.add_routine(used.header, routine));
            checker.add(Kind::Call(target, operands), ty, span)
        };
        let early: Vec<NodeId> = steps.early.iter().filter_map(|&argument| operands[argument]).collect();
        let Some(Rest { frame, resumes, returned, result }) = steps.rest else {
            return call(self, steps.start, early, ty);
        };
        let frame = call(self, frame, Vec::new(), self.intern(TyKind::Pointer(Access::Write, Ty::U8)));
        let (frame, statement) = self.bind_hidden(frame);
        let in_frame = |checker: &mut Self, routine: Routine, mut operands: Vec<NodeId>, ty: Ty| {
            operands.insert(0, checker.variable(frame, span));
            call(checker, routine, operands, ty)
        };
        let (mut statements, mut status) = (vec![statement], in_frame(self, steps.start, early, Ty::I32));
        let leaving = returned.map(|routine| {
            let value = in_frame(self, routine, Vec::new(), self.frames.result());
            let value = self.place_result(value);
            let leave = self.add(Kind::Return(value), Ty::NEVER, span);
            (RETURNED, self.coerce(leave, Ty::I32))
        });
        let resume = |(argument, routine): (usize, Routine)| {
            (argument as i128, in_frame(self, routine, operands[argument].into_iter().collect(), Ty::I32))
        };
        for (turn, step) in resumes.into_iter().map(resume).collect::<Vec<_>>().into_iter().chain(leaving) {
            let (wanted, statement) = self.bind_hidden(status);
            statements.push(statement);
            status = self.step_if_wanted(wanted, turn, step, span);
        }
        statements.push(self.bind_hidden(status).1);
        let value = Some(in_frame(self, result, Vec::new(), ty));
        self.add(Kind::Block { statements, value }, ty, span)
    }

    fn step_if_wanted(&mut self, wanted: VariableId, turn: i128, step: NodeId, span: Span) -> NodeId {
        let (status, turn) = (self.variable(wanted, span), self.add(Kind::Int(turn), Ty::I32, span));
        let is_wanted = self.add(Kind::Binary(BinaryOp::Compare(Comparison::Equal), status, turn), Ty::BOOL, span);
        let fallback = Some(self.variable(wanted, span));
        self.add(Kind::If { branches: vec![(is_wanted, step)], fallback }, Ty::I32, span)
    }
}
