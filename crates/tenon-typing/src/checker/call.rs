//! Calls of functions, closures, variants and the few things that are built in.

use tenon_base::{Diagnostic, Span};
use tenon_names::{Callee, FunctionId, ModuleId, Owner, count};
use tenon_syntax::ast::{ExprId, ExprKind};
use tenon_types::imported::{Global, Pointee};
use tenon_types::{Access, Bound, FnType, FunctionKind, Infer, Items, Ty, TyKind, Tys};

use super::Checker;
use super::expr::Hint;
use super::path::Meaning;
use super::text::Sink;
use crate::members::{implementation_of, library_method};
use crate::state::obligations::Reason;
use crate::tree::{Kind, NodeId, Target};

/// What a callee takes.
struct Parameters<'a> {
    types: &'a [Ty],
    /// The hint for each argument: its parameter's type, or the expected type of the call if the parameter has the
    /// result's type.
    hints: &'a [Ty],
    variadic: bool,
    declared: Option<Span>,
    /// Present for a function from a header.
    pointees: Option<&'a [Pointee]>,
}

impl<'a> Parameters<'a> {
    fn plain(types: &'a [Ty]) -> Self {
        Parameters { types, hints: types, variadic: false, declared: None, pointees: None }
    }
}

impl Checker<'_> {
    pub(super) fn call(
        &mut self,
        callee: Meaning,
        callee_span: Span,
        arguments: &[ExprId],
        hint: Hint,
        span: Span,
    ) -> NodeId {
        match callee {
            Meaning::Constant(id) if let Some(Global::Macro(used)) = self.items.headers.globals.get(&id) => {
                self.c_macro(used, Some(arguments), hint, span)
            }
            Meaning::Function(id, _)
                if !arguments.is_empty()
                    && let Some(used) =
                        self.items.headers.functions.get(&id).and_then(|it| it.unprototyped.as_ref()) =>
            {
                self.c_macro(used, Some(arguments), hint, span)
            }
            Meaning::Function(id, type_arguments) => {
                self.call_function(id, type_arguments, None, callee_span, arguments, hint, span)
            }
            Meaning::Variant(ty, variant) if let Some(error) = self.braces_needed(ty, variant, callee_span) => {
                let callee = self.refuse(error);
                self.call_value(callee, arguments, span)
            }
            Meaning::Variant(ty, variant) => self.variant(ty, variant, arguments, hint, span),
            Meaning::Type(ty) if ty == self.items.lang.error => {
                self.note_call(arguments, || Callee::Failure);
                let texts = self.arguments(Parameters::plain(&[Ty::TEXT; 2]), arguments, span);
                self.make_error(texts, span)
            }
            Meaning::Syscall => self.syscall(arguments, span),
            other => {
                let callee = self.meaning_as_value(other, None, callee_span);
                self.call_value(callee, arguments, span)
            }
        }
    }

    /// Closure literals come last, so that the other arguments can tell their parameters' types.
    fn arguments(&mut self, parameters: Parameters, arguments: &[ExprId], span: Span) -> Vec<NodeId> {
        let wanted = parameters.types.len();
        if arguments.len() < wanted || (arguments.len() > wanted && !parameters.variadic) {
            let diagnostic =
                Diagnostic::error(span, format!("expected {}, found {}", count(wanted, "argument"), arguments.len()));
            self.report(
                parameters
                    .declared
                    .into_iter()
                    .fold(diagnostic, |diagnostic, at| diagnostic.related(at, "declared here")),
            );
            // An editor asks about calls that are still being typed, whose arguments need their parameters' types.
            if !self.items.names.notes.has_cursor_in(span) {
                return arguments.iter().map(|&argument| self.expect(argument, Ty::ERROR)).collect();
            }
        }
        let mut nodes = vec![NodeId(0); arguments.len()];
        for closures in [false, true] {
            for (index, &argument) in arguments.iter().enumerate() {
                let literal = match self.body[argument].kind {
                    ExprKind::Borrow { place: inner, .. } | ExprKind::Cast { value: inner, .. } => inner,
                    _ => argument,
                };
                if closures != matches!(self.body[literal].kind, ExprKind::Closure(_)) {
                    continue;
                }
                if closures {
                    self.solve_pending();
                }
                nodes[index] = match parameters.types.get(index) {
                    Some(&ty) => {
                        let hint = if self.infer.unknown_kind(ty).is_some() { parameters.hints[index] } else { ty };
                        self.settle_code_of_choice(argument, ty);
                        let mut node = self.check(argument, Some(hint));
                        self.give_code_of_variable(node, ty);
                        if hint != ty
                            && self.infer.without_wrappers(Some(hint)) == Some(self.items.lang.owned_text)
                            && self.is_text_literal(node)
                        {
                            node = self.coerce_to_hint(node, Some(self.items.lang.owned_text));
                        }
                        if hint != ty && self.is_array_literal(node) {
                            let vec = self.infer.without_wrappers(Some(hint)).filter(|&hint| self.infer.is_vec(hint));
                            node = self.coerce_to_hint(node, vec);
                        }
                        match parameters.pointees {
                            Some(pointees) => self.coerce_for_c(node, ty, pointees[index]),
                            None => self.coerce(node, ty),
                        }
                    }
                    None => {
                        let node = self.unnamed_argument(argument);
                        if parameters.pointees.is_some() { self.unnamed_for_c(node) } else { self.value(node) }
                    }
                };
            }
        }
        nodes
    }

    pub(super) fn require_bounds(&mut self, id: FunctionId, arguments: &[Ty], span: Span) {
        let (function, types) = (self.items.function(id), &self.items.types);
        for (index, (param, &argument)) in function.generics.params.iter().zip(arguments).enumerate() {
            let is_dyn_receiver = index == 0
                && matches!((function.owner, self.kind(argument)), (Owner::Interface(owner), TyKind::Dyn(own, _)) if owner == *own);
            if is_dyn_receiver && self.items.is_virtual(id) {
                continue;
            }
            for bound in &param.bounds[..param.written_bounds] {
                self.require(argument, bound.map(|part| types.substitute(part, arguments)), span, Reason::Call(id));
            }
        }
    }

    #[expect(clippy::too_many_arguments, reason = "these are the parts of a call")]
    pub(super) fn call_function(
        &mut self,
        id: FunctionId,
        type_arguments: Tys,
        receiver: Option<NodeId>,
        name: Span,
        arguments: &[ExprId],
        hint: Hint,
        span: Span,
    ) -> NodeId {
        let (function, types) = (self.items.function(id), &self.items.types);
        self.note_call(arguments, || {
            let own = type_arguments.first().and_then(|&subject| implementation_of(&self.infer, id, subject));
            Callee::Function { id: own.unwrap_or(id), has_receiver: receiver.is_some() }
        });
        if let [only] = arguments
            && let ExprKind::Interpolation(pieces) = self.body[*only].kind
            && let Some(sink) = sink_of(self.items, id, receiver, &type_arguments)
        {
            return self.interpolate(&self.body[pieces], sink, span);
        }
        if arguments.len() > 1 && sink_of(self.items, id, receiver, &type_arguments).is_some() {
            let diagnostic = Diagnostic::error(span, format!("expected 1 argument, found {}", arguments.len()));
            return self.refuse(diagnostic.note(r#"values go into the text itself, as in `"sum ${a + b}"`"#));
        }
        match (receiver, arguments) {
            (Some(result), &[text]) if self.is_context(id) => return self.context(result, text, span),
            (Some(receiver), &[only])
                if let Some(call) = self.overloaded_call(id, &type_arguments, receiver, only, name, span) =>
            {
                return call;
            }
            (None, &[condition, text]) if self.items.names.prelude_function("assert") == Some(id) => {
                return self.assert_with_text(condition, text, span);
            }
            _ => {}
        }
        match function.kind {
            FunctionKind::Extern(_) => self.require_unsafe(span, "a call of an `extern fn`"),
            FunctionKind::Drop => {
                self.report(Diagnostic::error(name, "`drop` is never called by name: write `drop value;`"))
            }
            _ if function.is_unsafe => self.require_unsafe(span, "a call of an `unsafe fn`"),
            _ => {}
        }
        let skipped = usize::from(receiver.is_some());
        let params: Tys =
            function.params[skipped..].iter().map(|param| types.substitute(param.ty, &type_arguments)).collect();
        let result = types.substitute(function.result, &type_arguments);
        // An error in the signature explains whatever cannot be inferred from it.
        self.errors.failed |= params.iter().chain([&result]).any(|&ty| types.has_error(ty));
        let mut hints = params.clone();
        if !type_arguments.is_empty() {
            self.require_bounds(id, &type_arguments, name);
            infer_from_expected(&mut self.infer, result, hint);
            self.infer_from_bounds(result, hint);
            if let Some(wanted) = hint.filter(|_| self.infer.unknown_kind(result).is_some()) {
                hints.iter_mut().filter(|param| **param == result).for_each(|param| *param = wanted);
            }
        }
        let declared = Some(function.span).filter(|_| self.items.names.modules.in_root_package(function.module));
        let pointees = self.items.headers.functions.get(&id).map(|imported| &imported.pointees[..]);
        let parameters = Parameters { types: &params, hints: &hints, variadic: function.variadic, declared, pointees };
        let mut operands =
            self.with_named_values(self.values_taken_by(id), |it| it.arguments(parameters, arguments, span));
        self.refuse_unfit_literals(id, &operands);
        if let (true, &[condition]) = (self.in_test, &operands[..])
            && self.items.names.prelude_function("assert") == Some(id)
            && let Some(assertion) = self.assert_with_sides(condition, span)
        {
            return assertion;
        }
        operands.splice(0..0, receiver);
        if types.has_unknowns(result) {
            self.solve_pending();
        }
        let result = self.own_result(id, &type_arguments).unwrap_or(result);
        self.add(Kind::Call(Target::Function(id, type_arguments), operands), result, span)
    }

    fn call_value(&mut self, callee: NodeId, arguments: &[ExprId], span: Span) -> NodeId {
        let place = self.auto_deref_fully(callee);
        let place = self.non_null_function(place, span);
        let ty = self.ty(place);
        let written = self.span(callee);
        let (callee, signature, variadic) = match self.kind(ty) {
            TyKind::Closure(_, signature) if signature.is_move => {
                self.note_call(arguments, || self.value_callee(written, signature, false));
                return self.call_consuming(place, signature, arguments, span);
            }
            TyKind::Closure(access, signature) => {
                self.note_lent(place);
                let view = self.intern(TyKind::ClosureView(*access, signature.clone()));
                (self.view_closure(*access, place, view, false), signature, false)
            }
            TyKind::ClosureView(Access::Write, signature) => {
                (self.view_closure(Access::Write, place, ty, true), signature, false)
            }
            TyKind::ClosureView(Access::Read, signature) => (place, signature, false),
            TyKind::CFunction { signature, variadic, .. } => {
                self.require_unsafe(span, "a call through an `extern fn` pointer");
                (place, signature, *variadic)
            }
            kind => {
                if *kind != TyKind::Error {
                    self.error(self.span(callee), format!("{} cannot be called", self.infer.describe(ty)));
                }
                for &argument in arguments {
                    self.expect(argument, Ty::ERROR);
                }
                return self.error_node(span);
            }
        };
        self.note_call(arguments, || self.value_callee(written, signature, variadic));
        let mut operands =
            self.arguments(Parameters { variadic, ..Parameters::plain(&signature.params) }, arguments, span);
        operands.insert(0, callee);
        self.add(Kind::Call(Target::Value, operands), signature.result, span)
    }

    /// Calls a `move fn`: moves it into a hidden variable, calls that as a `fn+`, and drops what is left of it.
    fn call_consuming(&mut self, closure: NodeId, signature: &FnType, arguments: &[ExprId], span: Span) -> NodeId {
        let closure = self.move_implicitly(closure);
        let (variable, binding) = self.bind_hidden(closure);
        let place = self.variable(variable, self.span(closure));
        let view = self.intern(TyKind::ClosureView(Access::Write, FnType { is_move: false, ..signature.clone() }));
        let mut operands = vec![self.view_closure(Access::Write, place, view, false)];
        operands.extend(self.arguments(Parameters::plain(&signature.params), arguments, span));
        let call = self.add(Kind::Call(Target::Value, operands), signature.result, span);
        self.add(Kind::Block { statements: vec![binding], value: Some(call) }, signature.result, span)
    }

    pub(super) fn variant(&mut self, ty: Ty, variant: u32, arguments: &[ExprId], hint: Hint, span: Span) -> NodeId {
        self.note_payload(ty, variant, || Some(self.body[*arguments.first()?].span));
        infer_from_expected(&mut self.infer, ty, hint);
        self.require_well_formed(ty, span);
        let fields = self.items.field_types(self.infer.shallow(ty), variant);
        let payload = self.arguments(Parameters::plain(&fields), arguments, span);
        self.typed.aggregate(variant, payload, ty, span)
    }

    fn syscall(&mut self, arguments: &[ExprId], span: Span) -> NodeId {
        self.require_unsafe(span, "`syscall`");
        if !(1..=7).contains(&arguments.len()) {
            self.error(span, "`syscall` takes a number and at most six arguments");
        }
        let mut operands = Vec::with_capacity(arguments.len());
        for &argument in arguments {
            let node = match self.body[argument].kind {
                ExprKind::Null => self.int_literal(0, None, self.body[argument].span),
                _ => self.check(argument, None),
            };
            self.type_literal(node, Ty::ISIZE);
            if !matches!(self.kind(self.ty(node)), TyKind::Pointer(..) | TyKind::CFunction { .. }) {
                self.require(
                    self.ty(node),
                    Bound::Integer,
                    self.span(node),
                    Reason::Other("`syscall` takes integers and raw pointers"),
                );
            }
            operands.push(node);
        }
        self.add(Kind::Call(Target::Syscall, operands), Ty::ISIZE, span)
    }

    /// A call that the compiler adds, whose operands are known to fit.
    pub(super) fn direct_call(
        &mut self,
        id: Option<FunctionId>,
        type_arguments: &[Ty],
        operands: Vec<NodeId>,
        span: Span,
    ) -> NodeId {
        let Some(id) = id else { return self.error(span, "the standard library lacks a function that this needs") };
        let result = self.items.types.substitute(self.items.function(id).result, type_arguments);
        self.add(Kind::Call(Target::Function(id, type_arguments.into()), operands), result, span)
    }

    pub(super) fn library_call(
        &mut self,
        name: &str,
        type_arguments: &[Ty],
        operands: Vec<NodeId>,
        span: Span,
    ) -> NodeId {
        self.direct_call(self.items.names.prelude_function(name), type_arguments, operands, span)
    }

    pub(super) fn string_from(&mut self, text: NodeId) -> NodeId {
        self.direct_call(
            library_method(&self.infer, self.items.lang.owned_text, "from"),
            &[],
            vec![text],
            self.span(text),
        )
    }

    #[inline(never)]
    pub(super) fn tail_call(&mut self, call: ExprId, span: Span) -> NodeId {
        let wanted = self.frames.result();
        let call = self.check(call, Some(wanted));
        let result = self.ty(call);
        if let Kind::Block { value: Some(inner), .. } = *self.node(call)
            && matches!(self.node(inner), Kind::Call(Target::Value, _))
        {
            let message = "a `move fn` is dropped after its call, so that cannot be a tail call";
            self.report(Diagnostic::error(self.span(call), message).note("write `return` instead of `become`"));
        } else if result != Ty::ERROR && !matches!(self.node(call), Kind::Call(Target::Function(..) | Target::Value, _))
        {
            self.error(self.span(call), "`become` takes a call of a function or closure");
        } else if result != Ty::NEVER && !self.infer.unify(result, wanted) {
            let message = format!(
                "a tail call must return exactly `{}`, but this returns `{}`",
                self.show(wanted),
                self.show(result)
            );
            self.error(self.span(call), message);
        }
        self.add(Kind::Become(call), Ty::NEVER, span)
    }
}

fn sink_of(items: &Items, id: FunctionId, receiver: Option<NodeId>, type_arguments: &[Ty]) -> Option<Sink> {
    let function = items.function(id);
    match (function.owner, function.name.as_str()) {
        (Owner::Impl(block), name @ ("print" | "println")) if items.names.modules.in_std(function.module) => {
            let (owner, sink) = (items.implementation(block).subject, *type_arguments.first()?);
            Some(Sink::Buffered { receiver: receiver?, owner, sink, newline: name == "println" })
        }
        _ if function.module != ModuleId::PRELUDE => None,
        (Owner::Module, name @ ("print" | "println")) => Some(Sink::Stream { number: 1, newline: name == "println" }),
        (Owner::Module, name @ ("eprint" | "eprintln")) => {
            Some(Sink::Stream { number: 2, newline: name == "eprintln" })
        }
        (Owner::Impl(block), "write") if items.implementation(block).subject == items.lang.writer => {
            receiver.map(Sink::Writer)
        }
        _ => None,
    }
}

/// Unifies a call's result with the expected type before the arguments are checked, where no coercion could apply
/// instead.
pub(super) fn infer_from_expected(infer: &mut Infer, result: Ty, hint: Hint) {
    let (Some(result), Some(wanted)) = (infer.without_wrappers(Some(result)), infer.without_wrappers(hint)) else {
        return;
    };
    match (infer.kind(result), infer.kind(wanted)) {
        (TyKind::Boxed(_), TyKind::Boxed(inner)) if matches!(infer.kind(*inner), TyKind::Dyn(..)) => {}
        (TyKind::Adt(..) | TyKind::Boxed(_) | TyKind::Tuple(_) | TyKind::Array(..), _)
            if infer.unknown_kind(wanted).is_none() =>
        {
            infer.unify(result, wanted);
        }
        _ => {}
    }
}
