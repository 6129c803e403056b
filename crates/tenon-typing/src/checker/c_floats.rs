//! Conversions to and from the floats that only C has. They become calls of `core/c_floats.tn`.

use tenon_base::Span;
use tenon_c::Real;
use tenon_types::{Ty, UnknownKind, Value};

use super::Checker;
use crate::tree::{Kind, NodeId};

impl Checker<'_> {
    /// `node as to`, if one side is such a float, and the other is a float or an integer that is converted to it.
    pub(super) fn cast_c_float(&mut self, node: NodeId, to: Ty, span: Span) -> Option<NodeId> {
        let (lang, to) = (&self.items.lang, self.infer.shallow(to));
        if lang.is_c_float(to) {
            self.type_literal(node, Ty::I128);
            if self.infer.unknown_kind(self.ty(node)) == Some(UnknownKind::Float) && self.is_real_literal(node) {
                self.infer.unify(self.ty(node), Ty::F64);
            }
        }
        let from = self.ty(node);
        let applies = lang.is_c_float(to) || lang.is_c_float(from) && to.is_float();
        if from == to || !applies {
            return None;
        }
        if !lang.is_c_float(from) && !self.infer.is_number(from) {
            return None;
        }
        let ([unpack, pack], generic) = self.items.c_float_conversion(from, self.infer.is_integer(from), to);
        let node = self.value(node);
        let exact = self.library_call(&unpack, generic.as_slice(), vec![node], span);
        Some(self.library_call(&pack, &[], vec![exact], span))
    }

    /// A header's float constant, rounded once to `ty`, if that is such a float.
    pub(super) fn c_float_constant(&mut self, real: Real, ty: Ty, span: Span) -> Option<NodeId> {
        let bits = real.to_bits(&self.items.c_only_number(ty)?.ok()?, self.items.target.abi())?;
        let value = Value::Aggregate { variant: 0, fields: [Value::Int(bits.cast_signed())].into() };
        Some(self.add(Kind::Constant(value), ty, span))
    }

    pub(super) fn is_real_literal(&self, node: NodeId) -> bool {
        matches!(self.node(node), Kind::Real(_))
    }
}
