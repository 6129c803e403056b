//! What may be done with a place in the tree: whether it can be written, and whether it can be borrowed.

use tenon_types::{Access, Infer, Ty, TyKind};

use crate::tree::{Kind, NodeId, Typed};

/// Why the place cannot be written, and the node at fault. If it is `behind_borrow`, a `&+`, its variable need not be a
/// `var`.
pub(crate) fn write_problem(
    typed: &Typed,
    infer: &Infer,
    node: NodeId,
    behind_borrow: bool,
) -> Option<(&'static str, NodeId)> {
    match *typed.kind(node) {
        _ if infer.shallow(typed.nodes[node].ty) == Ty::STR => Some(("text is read-only", node)),
        Kind::Variable(variable) if !behind_borrow && !typed.variables[variable].mutable => {
            Some(("it is not a `var`", node))
        }
        Kind::Global(global) if !infer.items.global(global).is_static => Some(("it is a constant", node)),
        Kind::Global(global) if !infer.items.global(global).is_var => Some(("a `static` is read-only", node)),
        Kind::Contents(base) if infer.items.shared_contents(infer.kind(typed.nodes[base].ty)).is_some() => {
            Some(("what a `Shared` holds is read-only", node))
        }
        Kind::Global(global) if infer.items.headers.is_read_only_variable(global) => Some(("it is `const` in C", node)),
        Kind::Deref(base) => match infer.kind(typed.nodes[base].ty) {
            TyKind::Ref(Access::Read, _) => Some(("it is behind a read-only `&`", base)),
            TyKind::Pointer(Access::Read, _) => Some(("it is behind a read-only `*`", base)),
            TyKind::Ref(..) => write_problem(typed, infer, base, true),
            _ => None,
        },
        ref kind => write_problem(typed, infer, kind.base()?, behind_borrow),
    }
}

pub(crate) fn is_writable(typed: &Typed, infer: &Infer, node: NodeId, behind_borrow: bool) -> bool {
    write_problem(typed, infer, node, behind_borrow).is_none()
}

pub(crate) fn is_packed(typed: &Typed, infer: &Infer, mut place: NodeId) -> bool {
    while let Kind::Field(base, _) | Kind::Index { base, .. } | Kind::Slice { base, .. } = *typed.kind(place) {
        if matches!(infer.kind(typed.nodes[base].ty), TyKind::Adt(adt, _) if infer.items.adt(*adt).packed) {
            return true;
        }
        place = base;
    }
    false
}
