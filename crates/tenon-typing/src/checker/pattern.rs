//! Patterns, and how they bind: by value, or as borrows of the subject.

use tenon_base::{Diagnostic, Span};
use tenon_names::{Definition, Symbol, count};
use tenon_syntax::ast::{self, ExprId, PatternId};
use tenon_types::{Access, FAILED, Infer, IntKind, NONE, OK, SOME, Ty, TyKind, UnknownKind, Value, Verdict};

use super::Checker;
use super::path::Meaning;
use crate::places::{is_packed, is_writable};
use crate::state::scopes::LocalName;
use crate::tree::{Kind, NodeId, Origin, Pattern, PatternKind, VariableId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// The subject is a temporary, and its parts are taken.
    Value,
    /// Copy parts are bound by value, and others as `&`.
    Shared,
    /// Every part is bound as `&+`.
    Exclusive,
}

impl Mode {
    /// The mode for what lies behind a borrow or a `Box`.
    pub fn through(self, kind: &TyKind) -> Mode {
        match (kind, self) {
            (TyKind::Ref(Access::Write, _), Mode::Value | Mode::Exclusive) => Mode::Exclusive,
            (TyKind::Ref(..), _) | (TyKind::Boxed(_), Mode::Value) => Mode::Shared,
            _ => self,
        }
    }
}

pub(super) struct Bindings {
    origin: Origin,
    mutable: bool,
    bound: Vec<(Span, VariableId)>,
    /// What the first alternative of an enclosing `|` bound, which the others must bind alike.
    expected: Vec<(Span, VariableId)>,
}

impl Checker<'_> {
    /// Checks the subject of a `match`, `is` or `for`, and says how patterns bind its parts.
    pub(super) fn subject(&mut self, expr: ExprId) -> (NodeId, Mode) {
        let node = self.check(expr, None);
        match (self.node(node), self.kind(self.ty(node))) {
            (&Kind::Borrow { access: Access::Write, place, .. }, _) => (place, Mode::Exclusive),
            (&Kind::Borrow { place, .. }, _) => (place, Mode::Shared),
            (kind, _) if !kind.is_place() => (node, Mode::Value),
            (_, &TyKind::Ref(Access::Write, target)) if is_writable(&self.typed, &self.infer, node, true) => {
                (self.typed.deref(node, target), Mode::Exclusive)
            }
            _ => (node, Mode::Shared),
        }
    }

    pub(super) fn subject_pattern(&mut self, pattern: PatternId, subject: NodeId, mode: Mode) -> Pattern {
        let bind = |it: &mut Self| it.bind_pattern(pattern, it.ty(subject), mode, Origin::Pattern, false);
        let pattern = self.with_named_values(self.values_given_by(subject), bind);
        if mode == Mode::Exclusive && pattern.binds() {
            self.note_write(subject);
        }
        if is_packed(&self.typed, &self.infer, subject) || self.lends_a_copy(subject) {
            self.refuse_borrows_of_parts(&pattern);
        }
        pattern
    }

    /// Checks a pattern and brings its names into scope.
    pub(super) fn bind_pattern(
        &mut self,
        pattern: PatternId,
        ty: Ty,
        mode: Mode,
        origin: Origin,
        mutable: bool,
    ) -> Pattern {
        let mut bindings = Bindings { origin, mutable, bound: Vec::new(), expected: Vec::new() };
        let pattern = self.pattern(pattern, ty, mode, &mut bindings);
        bindings
            .bound
            .into_iter()
            .for_each(|(name, variable)| self.scopes.bind(self.text(name), LocalName::Variable(variable)));
        pattern
    }

    pub(super) fn pattern(&mut self, id: PatternId, ty: Ty, mode: Mode, bindings: &mut Bindings) -> Pattern {
        let (body, span) = (self.body, self.body[id].span);
        let is_slice = matches!(body[id].kind, ast::PatternKind::Slice { .. }) || self.byte_string(id).is_some();
        let ty = if is_slice { self.require_known(ty, span) } else { ty };
        let kind = match &body[id].kind {
            ast::PatternKind::Wildcard => PatternKind::Any,
            ast::PatternKind::Name if !self.names_constant(span) => self.binding(span, ty, mode, bindings),
            ast::PatternKind::Or(alternatives) => self.alternatives(&body[*alternatives], ty, mode, bindings),
            _ => match self.kind(ty) {
                kind @ TyKind::Ref(_, target) => {
                    PatternKind::Deref(Box::new(self.pattern(id, *target, mode.through(kind), bindings)))
                }
                kind @ TyKind::Boxed(inner) => {
                    PatternKind::Contents(Box::new(self.pattern(id, *inner, mode.through(kind), bindings)))
                }
                kind if let Some(inner) = self.items.shared_contents(kind) => {
                    PatternKind::Contents(Box::new(self.pattern(id, inner, Mode::Shared, bindings)))
                }
                TyKind::Adt(adt, _) if *adt == self.items.lang.string => {
                    PatternKind::Contents(Box::new(self.pattern(id, Ty::STR, Mode::Shared, bindings)))
                }
                TyKind::Adt(adt, arguments) if is_slice && *adt == self.items.lang.vec => {
                    let mode = if mode == Mode::Value { Mode::Shared } else { mode };
                    PatternKind::Contents(Box::new(self.pattern(
                        id,
                        self.intern(TyKind::Slice(arguments[0])),
                        mode,
                        bindings,
                    )))
                }
                _ => self.test_pattern(id, ty, mode, bindings),
            },
        };
        Pattern { kind, ty, span }
    }

    fn names_constant(&self, name: Span) -> bool {
        match self.scopes.get(self.text(name)) {
            _ if self.items.names.is_derived(name) => false,
            Some(local) => matches!(local, LocalName::Constant(_)),
            None => {
                matches!(self.items.names.lookup(self.module, self.text(name)), Some(Definition::Global(id)) if !self.items.global(id).is_static)
            }
        }
    }

    pub(super) fn binding(&mut self, name: Span, mut ty: Ty, mode: Mode, bindings: &mut Bindings) -> PatternKind {
        let text = self.text(name);
        let mut subject = self.infer.shallow(ty);
        while let TyKind::Ref(_, target) = self.kind(subject) {
            subject = self.infer.shallow(*target);
        }
        if self.infer.variant_named(subject, text).is_some() {
            let diagnostic = Diagnostic::error(name, format!("`{text}` would bind a new name and match everything"));
            self.report(diagnostic.fix("match the variant", Span::point(name.start), "."));
        }
        let borrow = match mode {
            Mode::Value => None,
            Mode::Exclusive if self.infer.shallow(ty) != Ty::STR => Some(Access::Write),
            _ if self.items.names.is_derived(name) => Some(Access::Read),
            _ => {
                ty = self.require_known(ty, name);
                (self.infer.copies(ty) != Verdict::Yes).then_some(Access::Read)
            }
        };
        let ty = borrow.map_or(ty, |access| self.items.types.borrow(access, ty));
        if let Some(&(first, _)) = bindings.bound.iter().find(|(earlier, _)| self.text(*earlier) == text) {
            self.report(
                Diagnostic::error(name, format!("`{text}` is bound twice in one pattern")).related(first, "first here"),
            );
        }
        let variable = match bindings.expected.iter().find(|(earlier, _)| self.text(*earlier) == text) {
            Some(&(first, variable)) => {
                self.items.names.notes.mention(name, || Some(Symbol::Local(first)));
                let earlier = self.typed.variables[variable].ty;
                if !self.infer.unify(earlier, ty) {
                    let diagnostic = Diagnostic::error(name, format!("`{text}` is {} here", self.infer.describe(ty)));
                    self.report(
                        diagnostic.related(first, format!("but {} in this alternative", self.infer.describe(earlier))),
                    );
                }
                variable
            }
            None => self.new_variable(name, ty, bindings.origin, bindings.mutable),
        };
        bindings.bound.push((name, variable));
        PatternKind::Bind(variable, borrow)
    }

    fn alternatives(&mut self, written: &[PatternId], ty: Ty, mode: Mode, bindings: &mut Bindings) -> PatternKind {
        let (bound_before, expected_before) = (bindings.bound.len(), bindings.expected.len());
        let mut alternatives = vec![self.pattern(written[0], ty, mode, bindings)];
        let first = bindings.bound.split_off(bound_before);
        bindings.expected.extend(&first);
        for &alternative in &written[1..] {
            alternatives.push(self.pattern(alternative, ty, mode, bindings));
            let own = bindings.bound.split_off(bound_before);
            let missing = |from: &[(Span, VariableId)], among: &[(Span, VariableId)]| {
                from.iter().find(|(_, variable)| !among.iter().any(|other| other.1 == *variable)).map(|found| found.0)
            };
            if let Some(name) = missing(&first, &own).or(missing(&own, &first)) {
                self.error(name, format!("`{}` is not bound in every alternative", self.text(name)));
            }
        }
        bindings.expected.truncate(expected_before);
        bindings.bound.extend(first);
        PatternKind::Or(alternatives)
    }

    /// Reports a pattern that does not fit, unless the subject has an error. Its names are still bound, to avoid
    /// further errors.
    pub(super) fn refuse_pattern(
        &mut self,
        diagnostic: Diagnostic,
        ty: Ty,
        parts: &[PatternId],
        bindings: &mut Bindings,
    ) -> PatternKind {
        if self.infer.shallow(ty) != Ty::ERROR {
            self.report(diagnostic);
        }
        self.errors.failed = true;
        for &part in parts {
            self.pattern(part, Ty::ERROR, Mode::Value, bindings);
        }
        PatternKind::Any
    }

    /// A pattern that looks at a value which is neither a borrow nor a box.
    fn test_pattern(&mut self, id: PatternId, ty: Ty, mode: Mode, bindings: &mut Bindings) -> PatternKind {
        let (body, span) = (self.body, self.body[id].span);
        let payload_of = |list: &Option<ast::List<PatternId>>| list.map_or(&[][..], |list| &body[list]);
        let (variant, payload) = match &body[id].kind {
            ast::PatternKind::Tuple(parts) => return self.tuple_pattern(&body[*parts], ty, mode, bindings, span),
            ast::PatternKind::Record(record) => return self.record_pattern(record, ty, mode, bindings, span),
            ast::PatternKind::Slice { parts, rest } => {
                return self.slice_pattern(&body[*parts], *rest, ty, mode, bindings, span);
            }
            _ if let Some(bytes) = self.byte_string(id) => return self.bytes_pattern(bytes, ty, bindings, span),
            ast::PatternKind::Literal(literal) => {
                let node = self.check(*literal, Some(ty));
                return self.constant_pattern(node, ty);
            }
            ast::PatternKind::Name => {
                self.note_name(span);
                let meaning = match self.scopes.get(self.text(span)) {
                    Some(&LocalName::Constant(index)) => Meaning::Value(self.add(
                        Kind::Constant(self.scopes.constants()[index].value.clone()),
                        self.scopes.constants()[index].ty,
                        span,
                    )),
                    _ => self.item(span, &[]),
                };
                let node = self.meaning_as_value(meaning, None, span);
                return self.constant_pattern(node, ty);
            }
            ast::PatternKind::Range { start, end } => return self.range_pattern(*start, *end, ty, span),
            ast::PatternKind::None
            | ast::PatternKind::Some(_)
            | ast::PatternKind::Ok(_)
            | ast::PatternKind::Failure(_) => {
                let (variant, payload, optional) = match &body[id].kind {
                    ast::PatternKind::Some(inner) => (SOME, std::slice::from_ref(inner), true),
                    ast::PatternKind::Ok(inner) => (OK, std::slice::from_ref(inner), false),
                    ast::PatternKind::Failure(inner) => (FAILED, std::slice::from_ref(inner), false),
                    _ => (NONE, &[][..], true),
                };
                let inner = self.fresh(Span::NONE);
                if !self
                    .infer
                    .unify(ty, self.intern(if optional { TyKind::Optional(inner) } else { TyKind::Fallible(inner) }))
                {
                    return self.refuse_pattern(
                        pattern_mismatch(&self.infer, if optional { "a `T?`" } else { "a `T!`" }, ty, span),
                        ty,
                        payload,
                        bindings,
                    );
                }
                (variant, payload)
            }
            ast::PatternKind::Variant { name, payload: None }
                if let Some(value) = self.named_value(*name, Some(ty), span) =>
            {
                return self.constant_pattern(value, ty);
            }
            ast::PatternKind::Variant { name, payload } => {
                let ty = self.require_known(ty, span);
                self.note_part(ty, *name, true);
                match self.infer.variant_named(ty, self.text(*name)) {
                    Some(variant) => (variant, payload_of(payload)),
                    None if self.infer.is_enum(ty) => {
                        return self.refuse_pattern(self.unknown_variant(ty, *name), ty, payload_of(payload), bindings);
                    }
                    None => {
                        return self.refuse_pattern(
                            pattern_mismatch(&self.infer, "an enum", ty, span),
                            ty,
                            payload_of(payload),
                            bindings,
                        );
                    }
                }
            }
            ast::PatternKind::Qualified { path, payload } => {
                let mut meaning = self.item(path[0], &[]);
                for pair in path.windows(2) {
                    meaning = self.member(meaning, path[0].to(pair[0]), pair[1], &[], path[0].to(pair[1]));
                }
                match meaning {
                    Meaning::Variant(own, variant) if self.infer.unify(own, ty) => (variant, payload_of(payload)),
                    Meaning::Variant(own, _) => {
                        return self.refuse_pattern(
                            pattern_mismatch(&self.infer, &self.infer.describe(own), ty, span),
                            ty,
                            payload_of(payload),
                            bindings,
                        );
                    }
                    other => {
                        let hint = matches!(other, Meaning::Constant(_)).then_some(ty);
                        let node = self.meaning_as_value(other, hint, span);
                        if payload.is_none() {
                            return self.constant_pattern(node, ty);
                        }
                        return self.refuse_pattern(
                            Diagnostic::error(span, "only a variant has a payload"),
                            self.ty(node),
                            payload_of(payload),
                            bindings,
                        );
                    }
                }
            }
            _ => return self.refuse_pattern(Diagnostic::error(span, ""), Ty::ERROR, &[], bindings),
        };
        if let Some(error) = self.braces_needed(ty, variant, span) {
            let error = error.note("`{ .. }` matches any fields; in a condition, put the whole pattern in parentheses");
            return self.refuse_pattern(error, ty, payload, bindings);
        }
        self.note_payload(ty, variant, || Some(body[*payload.first()?].span));
        let fields = self.items.field_types(self.infer.shallow(ty), variant);
        if fields.len() != payload.len() {
            let message =
                format!("this variant has {}, but the pattern has {}", count(fields.len(), "field"), payload.len());
            return self.refuse_pattern(Diagnostic::error(span, message), ty, payload, bindings);
        }
        PatternKind::Variant(
            variant,
            payload.iter().zip(fields).map(|(&part, field)| self.pattern(part, field, mode, bindings)).collect(),
        )
    }

    fn tuple_pattern(
        &mut self,
        parts: &[PatternId],
        ty: Ty,
        mode: Mode,
        bindings: &mut Bindings,
        span: Span,
    ) -> PatternKind {
        let fields = self.infer.fresh_arguments(parts.len(), span);
        if !self.infer.unify(ty, self.intern(TyKind::Tuple(fields.clone()))) {
            return self.refuse_pattern(
                pattern_mismatch(&self.infer, &format!("a tuple of {}", parts.len()), ty, span),
                ty,
                parts,
                bindings,
            );
        }
        PatternKind::Fields(
            parts.iter().zip(fields).map(|(&part, field)| self.pattern(part, field, mode, bindings)).collect(),
        )
    }

    /// The value of a literal or constant that has the subject's type.
    fn pattern_value(&mut self, node: NodeId, ty: Ty) -> Option<Value> {
        let wanted = if self.infer.shallow(ty) == Ty::STR { Ty::TEXT } else { ty };
        if !self.infer.unify(self.ty(node), wanted) {
            self.report(pattern_mismatch(&self.infer, &self.infer.describe(self.ty(node)), ty, self.span(node)));
            return None;
        }
        let word_bytes = self.items.target.word_bytes();
        match self.node(node) {
            _ if self.ty(node) == Ty::ERROR => None,
            &Kind::Int(value) => Some(Value::Int(value)),
            Kind::Large(large) => Some(Value::Int(large.bits())),
            Kind::Real(real) => Some(Value::Float(real.double.to_bits())),
            Kind::Constant(value) => Some(value.clone()),
            &Kind::Global(id) if !self.items.global(id).is_static => Some(self.items.global(id).value.clone()),
            &Kind::Limit { max } => {
                Some(Value::Int(self.ty(node).int_kind().map_or(0, |kind| kind.limit(max, word_bytes))))
            }
            _ => {
                self.error(self.span(node), "a pattern needs a constant here");
                None
            }
        }
    }

    fn constant_pattern(&mut self, node: NodeId, ty: Ty) -> PatternKind {
        match self.pattern_value(node, ty) {
            Some(value) if has_ranges(&self.infer, ty) || matches!(value, Value::Aggregate { .. }) => {
                self.value_pattern(&value, ty, self.span(node))
            }
            Some(Value::Int(_) | Value::Float(_) | Value::Text(_)) => PatternKind::Equals(node),
            Some(value) => self.value_pattern(&value, ty, self.span(node)),
            None => {
                self.errors.failed = true;
                PatternKind::Any
            }
        }
    }

    fn value_pattern(&mut self, value: &Value, ty: Ty, span: Span) -> PatternKind {
        let ty = self.infer.shallow(ty);
        let is_union = self.infer.is_union(ty);
        match value {
            &Value::Int(value) if has_ranges(&self.infer, ty) => PatternKind::Range(value, value),
            Value::Int(_) | Value::Float(_) => PatternKind::Equals(self.add(Kind::Constant(value.clone()), ty, span)),
            Value::Text(text) if ty == Ty::TEXT => {
                let kind = PatternKind::Equals(self.typed.text_literal(text, span));
                PatternKind::Deref(Box::new(Pattern { kind, ty: Ty::STR, span }))
            }
            Value::Aggregate { variant, fields } if self.items.variant_count(ty) > 0 && !is_union => {
                let types = self.items.field_types(ty, *variant);
                let parts = fields
                    .iter()
                    .zip(types)
                    .map(|(field, ty)| Pattern { kind: self.value_pattern(field, ty, span), ty, span })
                    .collect();
                let has_variants = self.infer.is_enum(ty) || matches!(self.kind(ty), TyKind::Optional(_));
                if has_variants { PatternKind::Variant(*variant, parts) } else { PatternKind::Fields(parts) }
            }
            _ => {
                self.error(span, format!("a `{}` cannot be a pattern: compare it in a guard", self.show(ty)));
                PatternKind::Any
            }
        }
    }

    fn range_pattern(&mut self, start: ExprId, end: ExprId, ty: Ty, span: Span) -> PatternKind {
        let mut is_large = false;
        let ends = [start, end].map(|end| {
            let node = self.check(end, Some(ty));
            let value = self.pattern_value(node, ty);
            is_large |= self.ty(node) == Ty::U128 || matches!(self.node(node), Kind::Large(_));
            value
        });
        let rank = |value| if is_large { IntKind::U128.rank(value) } else { value };
        match ends {
            [Some(Value::Int(start)), Some(Value::Int(end))]
                if has_ranges(&self.infer, ty) && rank(start) <= rank(end) =>
            {
                return PatternKind::Range(start, end);
            }
            [Some(_), Some(_)] if has_ranges(&self.infer, ty) => self.error(span, "this range is empty"),
            [Some(_), Some(_)] => self.error(span, "only integers have range patterns: compare in a guard"),
            _ => self.error_node(span),
        };
        PatternKind::Any
    }
}

fn has_ranges(infer: &Infer, ty: Ty) -> bool {
    let ty = infer.shallow(ty);
    ty.int_kind().is_some() || ty == Ty::BOOL || infer.unknown_kind(ty) == Some(UnknownKind::Integer)
}

pub(super) fn pattern_mismatch(infer: &Infer, what: &str, ty: Ty, span: Span) -> Diagnostic {
    Diagnostic::error(span, format!("this pattern matches {what}, but the value is {}", infer.describe(ty)))
}
