//! Which places of a typed body are volatile.
//!
//! Lowering marks the accesses. The checker makes sure that there is exactly one for each use in the source, by reading
//! such a place into a temporary before anything looks at its value, and that no borrow hides the place from lowering.

use tenon_types::{Items, Ty, TyKind};

use crate::tree::{Kind, NodeId, Typed};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Volatility {
    No,
    /// It has the type of some volatile memory, or has volatile parts.
    Possible,
    Certain,
}

/// `resolve` fills in what has been inferred.
pub fn volatility(items: &Items, typed: &Typed, place: NodeId, resolve: impl Fn(Ty) -> Ty) -> Volatility {
    if !items.has_volatile() || !typed.nodes[place].kind.is_place() {
        return Volatility::No;
    }
    let ty = |node: NodeId| resolve(typed.nodes[node].ty);
    let (mut root, mut in_volatile_field, mut in_volatile_record) = (place, false, false);
    while let Kind::Field(base, _) | Kind::Index { base, .. } | Kind::Slice { base, .. } = typed.nodes[root].kind {
        if let Kind::Field(_, field) = typed.nodes[root].kind {
            in_volatile_field |= items.is_volatile_field(ty(base), field);
            in_volatile_record |= items.is_volatile_record(ty(base));
        }
        root = base;
    }
    let is_certain = match typed.nodes[root].kind {
        Kind::Global(global) if items.global(global).is_var => in_volatile_field || items.is_volatile_variable(global),
        Kind::Deref(_) | Kind::Contents(_) => in_volatile_field || in_volatile_record,
        Kind::Variable(variable) if typed.variables[variable].mutable => in_volatile_field,
        // Nothing can change a `let`, a constant or a temporary.
        _ => return Volatility::No,
    };
    let is_pointee = matches!(typed.nodes[root].kind, Kind::Deref(pointer) if matches!(items.kind(ty(pointer)), TyKind::Pointer(..)));
    if is_certain {
        Volatility::Certain
    } else if in_volatile_record || items.holds_volatile(ty(place)) || is_pointee && items.is_volatile_scalar(ty(root))
    {
        Volatility::Possible
    } else {
        Volatility::No
    }
}
