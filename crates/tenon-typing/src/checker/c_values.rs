//! What a header's constants and variables are as expressions, and what its functions and fields accept.
//!
//! C converts between pointers where Tenon does not, and a header cannot say "borrow". So at this border alone, a value
//! also fits where it is the same thing to C.

use tenon_base::{Diagnostic, Span};
use tenon_names::GlobalId;
use tenon_syntax::ast::{ExprId, ExprKind};
use tenon_types::imported::{Global, Pointee};
use tenon_types::{Access, Items, Ty, TyKind, Value};

use super::Checker;
use super::expr::Hint;
use super::path::Meaning;
use crate::c_compatible::{is_same_to_c, serves_as};
use crate::exact::float;
use crate::operator::Unwrap;
use crate::tree::{Conversion, Kind, NodeId, Typed};

impl Checker<'_> {
    /// A constant or variable from a header, as an expression. `None` if it needs no special handling.
    pub(super) fn c_global(&mut self, id: GlobalId, hint: Hint, span: Span) -> Option<NodeId> {
        let global = self.items.global(id);
        match self.items.headers.globals.get(&id)? {
            &Global::Constant { exact } => self.c_constant(&global.value, global.ty, exact, hint, span),
            &Global::Variable { is_const, is_address, .. } => {
                self.require_unsafe(span, "a C variable");
                let place = self.add(Kind::Global(id), global.ty, span);
                let access = if is_const { Access::Read } else { Access::Write };
                let borrow = is_address.then(|| self.borrow(access, place, false, span));
                Some(borrow.map_or(place, |borrow| self.as_pointer(borrow)))
            }
            Global::Macro(used) => Some(self.c_macro(used, None, hint, span)),
        }
    }

    /// A constant in the type that its context wants, as a literal would be. `None` if it keeps its own, `ty`.
    pub(super) fn c_constant(
        &mut self,
        value: &Value,
        ty: Ty,
        exact: Option<tenon_c::Real>,
        hint: Hint,
        span: Span,
    ) -> Option<NodeId> {
        let wanted = self.infer.without_wrappers(hint);
        match *value {
            // Such as `TRUE`.
            Value::Int(0 | 1) if ty.int_kind().is_some() && wanted == Some(Ty::BOOL) => {
                Some(self.add(Kind::Constant(value.clone()), Ty::BOOL, span))
            }
            Value::Int(value) if ty.int_kind().is_some() => {
                let adapts = ty == Ty::I32 || wanted.is_some_and(|ty| ty.int_kind().is_some());
                adapts.then(|| self.any_int_literal(Kind::integer_of(value, ty), hint, span))
            }
            Value::Int(0) if matches!(self.kind(ty), TyKind::Pointer(_, Ty::U8)) => {
                wanted.map(|_| self.null(hint, span))
            }
            Value::Float(bits) => {
                let ty = wanted?;
                if !ty.is_float() {
                    return self.c_float_constant(exact?, ty, span);
                }
                let value = exact.filter(|_| ty == Ty::F32).map_or(f64::from_bits(bits), |real| real.to_f32().into());
                Some(self.add(Kind::Constant(float(value, ty)), ty, span))
            }
            Value::Text(ref text) if wanted == Some(Ty::TEXT) || wanted == Some(self.items.lang.owned_text) => {
                Some(self.typed.text_literal(text, span))
            }
            _ => None,
        }
    }

    /// Makes a string macro interpolate as its text, and not as a `*u8`.
    pub(super) fn macro_as_text(&mut self, node: NodeId) -> NodeId {
        match (constant_text(self.items, &self.typed, node), self.node(node)) {
            (_, Kind::Global(id)) if !self.items.headers.globals.contains_key(id) => node,
            (Some(Value::Text(text)), _) => self.typed.text_literal(&text, self.span(node)),
            _ => node,
        }
    }

    /// Coerces a value for a parameter or field that a header declares.
    pub(super) fn coerce_for_c(&mut self, node: NodeId, to: Ty, pointee: Pointee) -> NodeId {
        if let Some(node) = self.try_coerce(node, to) {
            return node;
        }
        let (from, span) = (self.ty(node), self.span(node));
        let converted = match (self.kind(from), self.kind(to)) {
            (_, TyKind::Pointer(access, Ty::U8)) if let Some(text) = constant_text(self.items, &self.typed, node) => {
                // Many functions that only read take a `char *`, as C's own literals are.
                (*access == Access::Read || pointee == Pointee::Char).then(|| self.add(Kind::Constant(text), to, span))
            }
            (_, &TyKind::Array(Ty::U8, length))
                if let Some(Value::Text(text)) = constant_text(self.items, &self.typed, node)
                    && let &TyKind::Size(length) = self.kind(length) =>
            {
                Some(self.text_as_array(&text, to, length, span))
            }
            (TyKind::Ref(..), &TyKind::Pointer(access, target)) => self.lend_to_c(node, access, target, pointee),
            (TyKind::Pointer(given, own), TyKind::Pointer(wanted, target)) => {
                let fits = given >= wanted && (pointee == Pointee::Void || is_same_to_c(&self.infer, *own, *target));
                fits.then(|| self.typed.converted(Conversion::Weaken, node, to))
            }
            (TyKind::CFunction { .. }, TyKind::Pointer(..)) if pointee == Pointee::Void => {
                Some(self.typed.converted(Conversion::Cast, node, to))
            }
            (TyKind::CFunction { .. }, _) => {
                self.infer.without_wrappers(Some(to)).filter(|&bare| serves_as(&self.infer, from, bare)).map(|bare| {
                    let function = self.typed.converted(Conversion::Weaken, node, bare);
                    self.coerce(function, to)
                })
            }
            (TyKind::Int(_), _) => {
                is_same_to_c(&self.infer, from, to).then(|| self.typed.converted(Conversion::Cast, node, to))
            }
            _ => None,
        };
        converted.unwrap_or_else(|| self.coerce(node, to))
    }

    /// As in C, the rest of the array is zeros, and text that just fills it has no NUL.
    fn text_as_array(&mut self, text: &str, array: Ty, length: u64, span: Span) -> NodeId {
        if text.len() as u64 > length || length > Value::MAX_PARTS.into() {
            return self
                .error(span, format!("this text has {} bytes, and cannot be a `{}`", text.len(), self.show(array)));
        }
        let bytes = text.bytes().chain(std::iter::repeat(0)).take(length as usize);
        let fields = bytes.map(|byte| Value::Int(byte.into())).collect();
        self.add(Kind::Constant(Value::Aggregate { variant: 0, fields }), array, span)
    }

    /// Checks an argument that no parameter gives a type to. A function and `null` are pointers there.
    pub(super) fn unnamed_argument(&mut self, expr: ExprId) -> NodeId {
        match self.body[expr].kind {
            ExprKind::Null => self.check(expr, Some(self.intern(TyKind::Pointer(Access::Write, Ty::U8)))),
            _ if self.is_path(expr) => {
                let meaning = self.meaning(expr, None);
                self.meaning_for_c(meaning, self.body[expr].span)
            }
            _ => self.check(expr, None),
        }
    }

    pub(super) fn meaning_for_c(&mut self, meaning: Meaning, span: Span) -> NodeId {
        let pointer =
            matches!(meaning, Meaning::Function(..)).then(|| self.intern(TyKind::Pointer(Access::Write, Ty::U8)));
        self.meaning_as_value(meaning, pointer, span)
    }

    /// An argument after the `...` of a header's function.
    pub(super) fn unnamed_for_c(&mut self, node: NodeId) -> NodeId {
        let element = match self.kind(self.ty(node)) {
            TyKind::Ref(_, Ty::STR) => Some((Access::Read, Ty::U8, Pointee::Char)),
            TyKind::Adt(..) if self.ty(node) == self.items.lang.owned_text => {
                Some((Access::Read, Ty::U8, Pointee::Char))
            }
            &TyKind::Ref(access, target) => {
                self.infer.element_of(target).map(|element| (access, element, Pointee::Char))
            }
            _ => None,
        };
        let Some((access, element, pointee)) = element else { return self.value(node) };
        self.coerce_for_c(node, self.intern(TyKind::Pointer(access, element)), pointee)
    }

    /// Converts a borrow to a C pointer: to the value, or to its first element if it is a sequence.
    fn lend_to_c(&mut self, node: NodeId, access: Access, target: Ty, pointee: Pointee) -> Option<NodeId> {
        let (&TyKind::Ref(_, lent), span) = (self.kind(self.ty(node)), self.span(node)) else { return None };
        let (to, element) = (self.intern(TyKind::Pointer(access, target)), self.infer.element_of(lent));
        let is_owner = matches!(self.kind(lent), TyKind::Boxed(_) | TyKind::Ref(..))
            || matches!(self.kind(lent), TyKind::Adt(..)) && element.is_some();
        if pointee == Pointee::Char && self.infer.is_text(lent) {
            let error = Diagnostic::error(span, "C wants a NUL after this text, and only a literal has one");
            return Some(
                self.refuse(error.note("end it with `\\0` and cast it, as in `\"${name}\\0\".as_str() as *u8`")),
            );
        }
        if pointee == Pointee::Void && is_owner {
            let (shown, star) = (self.show(lent), if access == Access::Write { "*+" } else { "*" });
            let error = Diagnostic::error(span, format!("C's `void *` could mean this `{shown}` or what it holds"));
            let inside =
                if element.is_some() { "its elements, as in `&items[..]`" } else { "its target, as in `&*value`" };
            return Some(
                self.refuse(error.note(format!("borrow {inside}, or cast the borrow with `as {star}{shown}`"))),
            );
        }
        let own = match element.unwrap_or(lent) {
            own if pointee == Pointee::Void && self.items.types.is_unsized(own) => return None,
            own if pointee == Pointee::Void || is_same_to_c(&self.infer, own, target) => own,
            _ => target,
        };
        let address = self.address_of_borrow(node, self.intern(TyKind::Pointer(access, own)), span)?;
        Some(self.typed.converted(Conversion::Weaken, address, to))
    }

    /// Calling a C function pointer that may be null unwraps it, and traps on null.
    pub(super) fn non_null_function(&mut self, callee: NodeId, span: Span) -> NodeId {
        let (&TyKind::Optional(function), true) =
            (self.kind(self.ty(callee)), self.infer.is_nullable_function(self.ty(callee)))
        else {
            return callee;
        };
        let subject = self.add(Kind::Temporary(callee), self.ty(callee), self.span(callee));
        let trap = self.add(Kind::Trap(Unwrap::None), Ty::NEVER, span);
        self.unpack((subject, function, false), None, (trap, None), span)
    }

    /// A cast between addresses, of which one at least is a nullable function.
    pub(super) fn nullable_function_cast(&mut self, node: NodeId, to: Ty, span: Span) -> Option<NodeId> {
        let ends = [self.ty(node), to];
        let is_nullable = |&ty: &Ty| self.infer.is_nullable_function(ty);
        let is_address =
            |ty: &Ty| is_nullable(ty) || matches!(self.kind(*ty), TyKind::Pointer(..) | TyKind::CFunction { .. });
        (ends.iter().any(is_nullable) && ends.iter().all(is_address))
            .then(|| self.library_call("transmute", &ends, vec![node], span))
    }
}

/// The text of a literal or a macro, after which there is always a NUL.
fn constant_text(items: &Items, typed: &Typed, node: NodeId) -> Option<Value> {
    let value = match typed.kind(node) {
        Kind::Constant(value) => value,
        &Kind::Global(id) if !items.global(id).is_static => &items.global(id).value,
        _ => return None,
    };
    matches!(value, Value::Text(_)).then(|| value.clone())
}
