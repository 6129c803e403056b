//! Loops. Each kind of `for` is desugared to a plain loop over hidden variables.

use tenon_base::{Diagnostic, Span};
use tenon_names::suggest;
use tenon_syntax::ast::{ExprId, ExprKind, PatternId};
use tenon_types::{Access, Bound, SOME, Ty, TyKind, Verdict};

use super::Checker;
use super::pattern::Mode;
use crate::operator::{BinaryOp, Comparison};
use crate::places::is_writable;
use crate::state::frames::Loop;
use crate::state::obligations::Reason;
use crate::tree::{Kind, LoopId, NodeId, Origin, Pattern, PatternKind, Statement, VariableId};

/// What a `for` turns into.
struct ForLoop {
    before: Vec<Statement>,
    condition: Option<NodeId>,
    item: NodeId,
    mode: Mode,
    step: Option<NodeId>,
}

impl Checker<'_> {
    /// Gives what `inside` gives, and whether a `break` leaves the loop.
    fn in_loop<T>(&mut self, id: LoopId, label: Option<Span>, inside: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        let label = label.map(|label| self.text(label));
        self.frames.loops().push(Loop { id, label, has_break: false });
        let outcome = self.conditionally(|checker| checker.scoped(inside));
        (outcome, self.frames.loops().pop().is_some_and(|finished| finished.has_break))
    }

    #[inline(never)]
    pub(super) fn while_loop(
        &mut self,
        label: Option<Span>,
        condition: Option<ExprId>,
        body: ExprId,
        span: Span,
    ) -> NodeId {
        let condition = condition.filter(|&condition| !matches!(self.body[condition].kind, ExprKind::Bool(true)));
        let id = self.frames.new_loop();
        let inside = |checker: &mut Self| {
            (condition.map(|condition| checker.condition(condition)), checker.check_for_effect(body))
        };
        let ((condition, body), has_break) = self.in_loop(id, label, inside);
        let ty = if condition.is_some() || has_break { Ty::VOID } else { Ty::NEVER };
        self.add(Kind::Loop { id, condition, body, step: None }, ty, span)
    }

    pub(super) fn jump(&mut self, label: Option<Span>, is_break: bool, span: Span) -> NodeId {
        let wanted = label.map(|label| self.text(label));
        let Some(target) =
            self.frames.loops().iter_mut().rev().find(|candidate| wanted.is_none() || candidate.label == wanted)
        else {
            match label {
                Some(label) => {
                    let text = self.text(label);
                    let mut diagnostic = Diagnostic::error(label, format!("no enclosing loop is labelled `{text}`"));
                    if self.scopes.get(text).is_some() {
                        diagnostic =
                            diagnostic.note("a loop has no value: store it in a `var` declared before the loop");
                    }
                    let labels: Vec<&str> = self.frames.loops().iter().filter_map(|open| open.label).collect();
                    self.refuse(suggest(diagnostic, (label, text), labels))
                }
                None => self.error(span, format!("`{}` is outside any loop", self.text(span))),
            };
            return self.add(Kind::Error, Ty::NEVER, span);
        };
        target.has_break |= is_break;
        let kind = if is_break { Kind::Break(target.id) } else { Kind::Continue(target.id) };
        self.add(kind, Ty::NEVER, span)
    }

    #[inline(never)]
    pub(super) fn for_loop(
        &mut self,
        label: Option<Span>,
        pattern: PatternId,
        subject: ExprId,
        body: ExprId,
        span: Span,
    ) -> NodeId {
        let (id, at) = (self.frames.new_loop(), self.body[subject].span);
        let parts = match self.body[subject].kind {
            ExprKind::Range { start: Some(start), end, inclusive } => {
                self.for_over_range(id, self.body[pattern].span, start, end, inclusive, at)
            }
            _ => self.for_over_value(subject, at),
        };
        let (body, has_break) = self.in_loop(id, label, |checker| {
            let pattern = checker.bind_pattern(pattern, checker.ty(parts.item), parts.mode, Origin::Pattern, false);
            let statements = vec![
                Statement::Let { pattern, subject: parts.item, whole: false },
                Statement::Run(checker.check_for_effect(body)),
            ];
            checker.add(Kind::Block { statements, value: None }, Ty::VOID, checker.body[body].span)
        });
        let ty = if parts.condition.is_some() || has_break || self.ty(parts.item) == Ty::ERROR {
            Ty::VOID
        } else {
            Ty::NEVER
        };
        let whole = self.add(Kind::Loop { id, condition: parts.condition, body, step: parts.step }, ty, span);
        self.add(Kind::Block { statements: parts.before, value: Some(whole) }, ty, span)
    }

    fn test(&mut self, comparison: Comparison, counter: VariableId, limit: NodeId, span: Span) -> NodeId {
        let counter = self.variable(counter, span);
        self.add(Kind::Binary(BinaryOp::Compare(comparison), counter, limit), Ty::BOOL, span)
    }

    fn advance(&mut self, op: BinaryOp, counter: VariableId, span: Span) -> NodeId {
        let place = self.variable(counter, span);
        let value = self.add(Kind::Int(1), self.ty(place), span);
        self.add(Kind::Assign { place, op: Some(op), value }, Ty::VOID, span)
    }

    fn for_over_range(
        &mut self,
        id: LoopId,
        name: Span,
        start: ExprId,
        end: Option<ExprId>,
        inclusive: bool,
        span: Span,
    ) -> ForLoop {
        let decided = self.decisions.type_of(&mut self.infer, name, span);
        let (start, end) = self.range_ends(start, end, decided);
        self.decisions.watch(&self.infer, name, name.to(span), self.typed.nodes[start].ty);
        let (counter, first) = self.bind_hidden(start);
        let item = self.variable(counter, span);
        let Some(end) = end else {
            let step = Some(self.advance(BinaryOp::Add, counter, span));
            return ForLoop { before: vec![first], condition: None, item, mode: Mode::Value, step };
        };
        let (last, second) = self.bind_hidden(end);
        let limit = self.variable(last, span);
        let condition =
            self.test(if inclusive { Comparison::LessOrEqual } else { Comparison::Less }, counter, limit, span);
        let mut step = self.advance(BinaryOp::WrappingAdd, counter, span);
        if inclusive {
            // The end may be the type's largest value, so the counter never passes it.
            let limit = self.variable(last, span);
            let done = self.test(Comparison::Equal, counter, limit, span);
            let leave = self.add(Kind::Break(id), Ty::NEVER, span);
            step = self.add(Kind::If { branches: vec![(done, leave)], fallback: Some(step) }, Ty::VOID, span);
        }
        ForLoop { before: vec![first, second], condition: Some(condition), item, mode: Mode::Value, step: Some(step) }
    }

    fn for_over_value(&mut self, subject: ExprId, span: Span) -> ForLoop {
        let (written, mut mode) = self.subject(subject);
        let mut place = written;
        loop {
            let ty = self.require_known(self.ty(place), span);
            let is_shared = self.items.shared_contents(self.kind(ty)).is_some();
            mode = if is_shared { Mode::Shared } else { mode.through(self.kind(ty)) };
            match self.auto_deref(place) {
                Some(inner) => place = inner,
                None => break,
            }
        }
        let (name, arguments) = match self.kind(self.ty(place)) {
            TyKind::Adt(adt, arguments) if *adt == self.items.lang.vec => ("vec_items", arguments.to_vec()),
            TyKind::Array(element, length) => ("array_items", vec![*element, *length]),
            TyKind::Slice(_) => return self.for_over_slice(place, mode, span),
            _ => {
                let Some((iterator, lends)) = self.iterator_of_container(place, mode, span) else {
                    return self.for_over_iterator(place, span);
                };
                let parts = self.for_over_iterator(iterator, span);
                return if lends { ForLoop { item: self.copy_lent_parts(parts.item), ..parts } } else { parts };
            }
        };
        if mode == Mode::Value && self.infer.copies(arguments[0]) != Verdict::Yes {
            let iterator = self.library_call(name, &arguments, vec![place], span);
            return self.for_over_iterator(iterator, span);
        }
        let elements = self.as_view(place).unwrap_or(place);
        self.for_over_slice(elements, mode, span)
    }

    fn for_over_slice(&mut self, elements: NodeId, mode: Mode, span: Span) -> ForLoop {
        let slice = self.ty(elements);
        let view = match mode {
            Mode::Exclusive => self.checked_borrow(Access::Write, elements, false, span),
            Mode::Shared | Mode::Value => self.implicit_borrow(elements),
        };
        let (view, first) = self.bind_hidden(view);
        let zero = self.add(Kind::Int(0), Ty::USIZE, span);
        let (counter, second) = self.bind_hidden(zero);
        let [measured, base] = [(); 2].map(|()| {
            let view = self.variable(view, span);
            self.typed.deref(view, slice)
        });
        let length = self.add(Kind::Length(measured), Ty::USIZE, span);
        let condition = Some(self.test(Comparison::Less, counter, length, span));
        let index = self.variable(counter, span);
        let element = self.kind(slice).parts().next().unwrap_or(Ty::ERROR);
        let item = self.add(Kind::Index { base, index, checked: false }, element, span);
        let step = Some(self.advance(BinaryOp::WrappingAdd, counter, span));
        let mode = if mode == Mode::Exclusive { Mode::Exclusive } else { Mode::Shared };
        ForLoop { before: vec![first, second], condition, item, mode, step }
    }

    fn for_over_iterator(&mut self, mut iterator: NodeId, span: Span) -> ForLoop {
        let (items, ty) = (self.items, self.ty(iterator));
        let item = self.fresh(span);
        let bound = Bound::Interface(items.lang.iterator, [item].into());
        let is_iterator = match self.kind(ty) {
            TyKind::Dyn(interface, arguments) => {
                *interface == items.lang.iterator && self.infer.unify(item, arguments[0])
            }
            _ if self.infer.solve(ty, &bound) == Verdict::No => false,
            _ => {
                self.require(ty, bound, span, Reason::Other("required by `for`"));
                true
            }
        };
        if !is_iterator {
            let diagnostic = Diagnostic::error(span, format!("`for` cannot go through {}", self.infer.describe(ty)));
            self.report(diagnostic.note(match ty {
                _ if ty == Ty::STR || ty == items.lang.owned_text => {
                    "ask for its `.chars()`, `.bytes()`, `.words()` or `.lines()`"
                }
                _ => "it takes a range, an array, a slice, an `Iterator`, or a container that has an `IntoIterator`",
            }));
            self.infer.unify(item, Ty::ERROR);
        }
        if !is_writable(&self.typed, &self.infer, iterator, false) && self.infer.copies(ty) == Verdict::Yes {
            iterator = self.temporary(iterator);
        }
        let access = if is_iterator { Access::Write } else { Access::Read };
        let borrow = self.checked_borrow(access, iterator, false, span);
        let (held, first) = self.bind_hidden(borrow);
        let held = self.variable(held, span);
        let receiver = self.value(held);
        let next = items.method_named(&items.interface(items.lang.iterator).methods, "next");
        let next = self.direct_call(next, &[ty, item], vec![receiver], span);
        let variable = self.new_variable(span, item, Origin::Hidden, false);
        let payload = vec![Pattern { kind: PatternKind::Bind(variable, None), ty: item, span }];
        let pattern = Pattern { kind: PatternKind::Variant(SOME, payload), ty: self.ty(next), span };
        let condition = Some(self.add(Kind::Is(next, Box::new(pattern)), Ty::BOOL, span));
        let place = self.variable(variable, span);
        let item = self.add(Kind::Move(place), item, span);
        ForLoop { before: vec![first], condition, item, mode: Mode::Value, step: None }
    }
}
