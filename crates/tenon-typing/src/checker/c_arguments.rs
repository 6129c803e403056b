//! The arguments of a C macro: how each one looks to C, and the node that gives its value or its address.

use std::fmt::Write;

use tenon_c::{CType, Given, Real};
use tenon_headers::Crossing;
use tenon_names::{Definition, ModuleId};
use tenon_syntax::ast::{self, ExprId, ExprKind};
use tenon_types::resolve::{find_param, type_name};
use tenon_types::{Access, IntKind, Ty, TyKind, UnknownKind, Value};

use super::Checker;
use super::path::Meaning;
use crate::evaluate::Evaluator;
use crate::places::{is_packed, is_writable};
use crate::tree::{Conversion, Kind, NodeId};
use crate::volatile::Volatility;

/// The Tenon code behind an argument.
#[derive(Clone, Copy)]
pub(super) enum Code {
    None,
    Value(NodeId),
    /// It is borrowed once it is known whether the macro changes it.
    Place(NodeId),
}

impl Checker<'_> {
    /// `None` after an error.
    pub(super) fn macro_argument(
        &mut self,
        crossing: &mut Crossing,
        header: ModuleId,
        expr: ExprId,
    ) -> Option<(Given, Code)> {
        if let Some(tokens) = self.as_c_tokens(header, expr) {
            return Some((Given::Tokens(tokens), Code::None));
        }
        let (span, first) = (self.body[expr].span, self.typed.nodes.len());
        let node = match self.is_path(expr).then(|| self.meaning(expr, None)) {
            Some(Meaning::Type(ty)) if ty != Ty::ERROR => {
                return Some((
                    crossing.for_c(self.infer.resolve(ty)).map_or_else(Given::Unusable, Given::Type),
                    Code::None,
                ));
            }
            Some(Meaning::Module(_) | Meaning::Interface(_) | Meaning::Syscall) => {
                return Some((Given::Unusable("it is not a value".to_owned()), Code::None));
            }
            Some(meaning) => self.meaning_for_c(meaning, span),
            None => self.check(expr, None),
        };
        self.settle_type(node)?;
        if let Some(given) = self.constant_argument(crossing, first, node) {
            return Some((given, Code::None));
        }
        let (given, code) =
            self.run_time_argument(crossing, node).unwrap_or_else(|why| (Given::Unusable(why), Code::None));
        (!matches!(code, Code::Value(node) if self.ty(node) == Ty::ERROR)).then_some((given, code))
    }

    pub(super) fn is_path(&self, expr: ExprId) -> bool {
        matches!(self.body[expr].kind, ExprKind::Name | ExprKind::Member { .. } | ExprKind::Generic { .. })
    }

    /// A literal, one of the header's names, or a name that means nothing to Tenon, such as that of a member.
    fn as_c_tokens(&mut self, header: ModuleId, expr: ExprId) -> Option<String> {
        let (items, text) = (self.items, self.text(self.body[expr].span));
        match &self.body[expr].kind {
            ExprKind::Integer(integer) => {
                let value = u64::try_from(integer.value()).ok()?;
                // C gives a hexadecimal literal an unsigned type sooner than a decimal one.
                let is_bits = ["0x", "0b", "0o"].iter().any(|prefix| text.starts_with(prefix));
                Some(if text.starts_with("0x") {
                    text.replace('_', "")
                } else if is_bits {
                    format!("{value:#x}")
                } else {
                    value.to_string()
                })
            }
            ExprKind::Float => Some(text.replace('_', "")),
            &ExprKind::Unary(ast::UnaryOp::Negate, operand) => match &self.body[operand].kind {
                ExprKind::Integer(integer) => i64::try_from(integer.value()).ok().map(|value| format!("-{value}")),
                ExprKind::Float => self.as_c_tokens(header, operand).map(|number| format!("-{number}")),
                _ => None,
            },
            ExprKind::Text(text) | ExprKind::CText(text) => Some(c_string(text)),
            ExprKind::Null => Some("((void *)0)".to_owned()),
            ExprKind::Name => {
                let is_known = self.scopes.get(text).is_some()
                    || find_param(items, self.scope(), text).is_some()
                    || type_name(items, self.scope(), self.body[expr].span).is_some();
                (!is_known).then(|| text.to_owned())
            }
            &ExprKind::Member { base, name } if matches!(self.body[base].kind, ExprKind::Name) => {
                let alias = self.text(self.body[base].span);
                let is_header =
                    matches!(items.names.lookup(self.module, alias), Some(Definition::Module(it)) if it == header);
                (is_header && self.scopes.get(alias).is_none()).then(|| {
                    self.meaning(base, None);
                    tenon_headers::c_name(items.headers.units[&header].import.header(), self.text(name))
                })
            }
            _ => None,
        }
    }

    /// A macro needs the types of its arguments at once. `None` after an error, and if it is too early to know.
    fn settle_type(&mut self, node: NodeId) -> Option<()> {
        if let Kind::Int(value) = *self.node(node) {
            let kinds = [IntKind::I32, IntKind::I64, IntKind::U64];
            self.type_literal(node, kinds.into_iter().find(|kind| kind.holds(value, 8)).unwrap_or(IntKind::I128).ty());
        }
        self.solve_pending();
        let ty = self.infer.resolve(self.ty(node));
        let is_literal =
            matches!(self.node(node), Kind::Real(_)) && self.infer.unknown_kind(ty) == Some(UnknownKind::Float);
        if self.items.types.has_unknowns(ty) && (is_literal || !self.is_surveying()) {
            self.infer.unify(ty, self.infer.with_defaults(ty));
        }
        if self.items.types.has_unknowns(self.infer.resolve(ty)) && !self.errors.failed {
            self.error(self.span(node), "the type of this must be known here");
        }
        (!self.items.types.has_unknowns(self.infer.resolve(ty)) && !self.infer.has_error(ty)).then_some(())
    }

    /// `first` is the first node that the argument made.
    fn constant_argument(&mut self, crossing: &mut Crossing, first: usize, node: NodeId) -> Option<Given> {
        for made in &mut self.typed.nodes.as_vec_mut()[first..] {
            made.ty = self.infer.resolve(made.ty);
            if self.items.types.has_unknowns(made.ty) || self.items.types.has_error(made.ty) {
                return None;
            }
        }
        let ty = self.ty(node);
        let is_pointer = matches!(self.kind(ty), TyKind::Pointer(..));
        if !ty.is_primitive() && ty != Ty::TEXT && !is_pointer {
            return None;
        }
        let value = match (Evaluator { items: self.items, typed: &self.typed, arguments: None }).value(node).ok()? {
            Value::Text(text) => return Some(Given::Tokens(c_string(&text))),
            Value::Int(value) if !ty.is_float() => tenon_c::Value::Integer(value),
            Value::Float(bits) => tenon_c::Value::Real(Real::from_f64(f64::from_bits(bits))),
            _ => return None,
        };
        Some(Given::Constant(crossing.for_c(ty).ok()?, value))
    }

    fn run_time_argument(&mut self, crossing: &mut Crossing, node: NodeId) -> Result<(Given, Code), String> {
        let ty = self.infer.resolve(self.ty(node));
        match *self.kind(ty) {
            // C passes an array by its name, and `sizeof` then gives its size.
            TyKind::Ref(access, target) if matches!(self.kind(target), TyKind::Array(..)) => {
                let (is_inert, is_writable, borrow) = (self.is_inert(node), access == Access::Write, self.value(node));
                let given = Given::Place { ty: crossing.for_c(target)?, is_inert, is_writable, is_aligned: true };
                Ok((given, Code::Value(self.as_pointer(borrow))))
            }
            TyKind::Void | TyKind::Never => Err("it has no value".to_owned()),
            _ if self.infer.is_text(ty) || matches!(self.kind(ty), TyKind::Ref(..)) => {
                let (is_inert, pointer) =
                    (self.is_inert(node) && !self.is_sequence_borrow(ty), self.unnamed_for_c(node));
                let pointer = self.as_pointer(pointer);
                let ty = if self.ty(pointer) == Ty::ERROR {
                    CType::Void
                } else {
                    crossing.for_c(self.infer.resolve(self.ty(pointer)))?
                };
                Ok((Given::Value { ty, is_inert }, Code::Value(pointer)))
            }
            _ if self.is_stored(node) => {
                let mut c_type = crossing.for_c(ty)?;
                let has_own_qualifiers =
                    self.items.is_from_header(self.items.innermost_element(ty)) && !self.items.is_volatile_record(ty);
                if self.volatility(node) == Volatility::Certain
                    || self.volatility(node) == Volatility::Possible && !has_own_qualifiers
                {
                    c_type = CType::Volatile(Box::new(c_type));
                }
                let (is_inert, is_aligned) = (self.is_inert(node), !is_packed(&self.typed, &self.infer, node));
                let is_writable = is_writable(&self.typed, &self.infer, node, false);
                Ok((Given::Place { ty: c_type, is_inert, is_writable, is_aligned }, Code::Place(node)))
            }
            _ => Ok((Given::Value { ty: crossing.for_c(ty)?, is_inert: self.is_inert(node) }, Code::Value(node))),
        }
    }

    fn is_sequence_borrow(&self, ty: Ty) -> bool {
        matches!(*self.kind(ty), TyKind::Ref(_, target) if self.infer.element_of(target).is_some())
    }

    /// Whether the node is a variable or lies in memory, and is not part of a constant or of a temporary value.
    fn is_stored(&self, node: NodeId) -> bool {
        match *self.node(node) {
            Kind::Variable(_) | Kind::Deref(_) | Kind::Contents(_) => true,
            Kind::Global(global) => self.items.global(global).is_static,
            ref kind => kind.base().is_some_and(|base| self.is_stored(base)),
        }
    }

    /// Whether the place's address, or the value of anything else, is the same whenever it is computed, and cannot trap.
    fn is_inert(&self, node: NodeId) -> bool {
        match *self.node(node) {
            Kind::Variable(_) | Kind::Global(_) | Kind::Function(..) | Kind::Constant(_) => true,
            Kind::Field(place, _) | Kind::Borrow { place, .. } => self.is_inert(place),
            Kind::Deref(borrow) => {
                matches!((self.node(borrow), self.kind(self.ty(borrow))), (Kind::Variable(_), TyKind::Ref(..)))
            }
            _ => false,
        }
    }

    /// A borrow as a raw pointer. Anything else stays as it is.
    pub(super) fn as_pointer(&mut self, node: NodeId) -> NodeId {
        match *self.kind(self.ty(node)) {
            TyKind::Ref(access, target) if !self.items.types.is_unsized(self.infer.shallow(target)) => {
                self.typed.converted(Conversion::Cast, node, self.intern(TyKind::Pointer(access, target)))
            }
            _ => node,
        }
    }
}

fn c_string(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        _ = match character {
            '"' | '\\' => write!(quoted, "\\{character}"),
            '\n' => write!(quoted, "\\n"),
            '\0'..' ' => write!(quoted, "\\{:03o}", u32::from(character)),
            _ => write!(quoted, "{character}"),
        };
    }
    quoted + "\""
}
