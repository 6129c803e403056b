//! Conversions to and from the floats that only C has. They become calls of `core/c_floats.tn`.

use tenon_base::Span;
use tenon_types::{Ty, UnknownKind};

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
        if from == to || !lang.is_c_float(to) && !(lang.is_c_float(from) && to.is_float()) {
            return None;
        }
        let (name, types) = match from {
            _ if lang.is_c_float(from) => (self.show(from), None),
            _ if self.infer.is_integer(from) => ("integer".to_owned(), Some(from)),
            _ if self.infer.is_number(from) => ("float".to_owned(), Some(from)),
            _ => return None,
        };
        let node = self.value(node);
        let exact = self.library_call(&format!("unpack_{name}"), types.as_slice(), vec![node], span);
        Some(self.library_call(&format!("pack_{}", self.show(to)), &[], vec![exact], span))
    }

    pub(super) fn is_real_literal(&self, node: NodeId) -> bool {
        matches!(self.node(node), Kind::Real(_))
    }
}
