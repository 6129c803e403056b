//! What values of a type are like: their fields, and whether they are copied, need a drop or can hold a borrow.

use std::sync::OnceLock;

use rustc_hash::FxHashSet;
use tenon_base::Diagnostic;
use tenon_names::AdtId;

use crate::imported::Record;
use crate::item::{Bound, Generics};
use crate::items::Items;
use crate::items::declare::report_lazy_error;
use crate::lazy::LazyError;
use crate::ty::{Access, FAILED, SOME, Ty, TyKind};

pub(crate) struct AdtFacts {
    /// The type needs a drop whatever its type arguments are.
    pub always_drops: bool,
    /// For each generic parameter, whether a value of that type is stored inline.
    pub owns: Vec<bool>,
    /// It is a `@cell`, or stores one inline whatever its arguments are.
    pub has_cell: bool,
}

impl Items {
    /// How many variants a type has: one for a struct, union or tuple, and none for a type without fields.
    pub fn variant_count(&self, ty: Ty) -> u32 {
        match self.kind(ty) {
            TyKind::Adt(adt, _) => self.adt(*adt).variants.len() as u32,
            TyKind::Optional(_) | TyKind::Fallible(_) => 2,
            TyKind::Tuple(_) => 1,
            _ => 0,
        }
    }

    /// The types of one variant's fields, with the type's arguments filled in.
    pub fn field_types(&self, ty: Ty, variant: u32) -> smallvec::SmallVec<[Ty; 4]> {
        match self.kind(ty) {
            TyKind::Adt(adt, arguments) => {
                let fields = &self.adt(*adt).variants[variant as usize].fields;
                fields.iter().map(|field| self.types.substitute(field.ty, arguments)).collect()
            }
            TyKind::Tuple(parts) => parts.iter().copied().collect(),
            TyKind::Optional(inner) if variant == SOME => [*inner].into_iter().collect(),
            TyKind::Fallible(_) if variant == FAILED => [self.lang.error].into_iter().collect(),
            TyKind::Fallible(inner) => [*inner].into_iter().collect(),
            _ => smallvec::SmallVec::new(),
        }
    }

    /// Whether dropping a value may run anything. A generic parameter that is not `Copy` may.
    pub fn needs_drop(&self, ty: Ty, generics: &Generics) -> bool {
        if ty.is_primitive() {
            return false;
        }
        match self.kind(ty) {
            TyKind::Boxed(_) | TyKind::Closure(..) | TyKind::Dyn(..) | TyKind::Fallible(_) => true,
            TyKind::Param { .. } => !self.is_copy(ty, generics),
            TyKind::Slice(inner) | TyKind::Array(inner, _) | TyKind::Optional(inner) => {
                self.needs_drop(*inner, generics)
            }
            TyKind::Tuple(parts) => parts.iter().any(|&part| self.needs_drop(part, generics)),
            TyKind::Adt(adt, arguments) => {
                let facts = self.adt_facts(*adt);
                facts.always_drops
                    || arguments.iter().zip(&facts.owns).any(|(&part, &owned)| owned && self.needs_drop(part, generics))
            }
            _ => false,
        }
    }

    /// Whether a value's own bytes can change behind a `&`, since a `@cell` lies in them.
    pub fn may_change_when_shared(&self, ty: Ty) -> bool {
        match self.kind(ty) {
            TyKind::Dyn(..) => without_lock(&self.has_cells, || self.adt_ids().any(|adt| self.adt(adt).is_cell)),
            // An inline closure's captures may not be known yet.
            TyKind::Code(..) => true,
            TyKind::Closure(_, signature) => self.may_change_when_shared(signature.code),
            TyKind::Slice(inner) | TyKind::Array(inner, _) | TyKind::Optional(inner) | TyKind::Fallible(inner) => {
                self.may_change_when_shared(*inner)
            }
            TyKind::Tuple(parts) => parts.iter().any(|&part| self.may_change_when_shared(part)),
            TyKind::Adt(adt, arguments) => {
                let facts = self.adt_facts(*adt);
                facts.has_cell
                    || arguments
                        .iter()
                        .zip(&facts.owns)
                        .any(|(&part, &owned)| owned && self.may_change_when_shared(part))
            }
            _ => false,
        }
    }

    pub fn is_copy(&self, ty: Ty, generics: &Generics) -> bool {
        if ty.is_primitive() {
            return true;
        }
        match self.kind(ty) {
            TyKind::Ref(access, _) | TyKind::ClosureView(access, _) => *access == Access::Read,
            TyKind::Pointer(..) | TyKind::CFunction { .. } | TyKind::Size(_) | TyKind::Error => true,
            TyKind::Array(inner, _) | TyKind::Optional(inner) => self.is_copy(*inner, generics),
            TyKind::Tuple(parts) => parts.iter().all(|&part| self.is_copy(part, generics)),
            TyKind::Adt(adt, _) => self.names.syntax.adts[*adt].syntax.is_copy(),
            TyKind::Opaque(..) => self.opaque_bounds(ty).any(|bound| bound == Bound::Copy),
            TyKind::Param { index, .. } => {
                generics.params.get(*index as usize).is_some_and(|param| param.bounds.contains(&Bound::Copy))
            }
            _ => false,
        }
    }

    /// The `T` of a `Shared<T>`, which is read through as a `Box` is.
    pub fn shared_contents(&self, kind: &TyKind) -> Option<Ty> {
        match kind {
            TyKind::Adt(adt, arguments) if Some(*adt) == self.lang.shared => arguments.first().copied(),
            _ => None,
        }
    }

    pub fn is_from_header(&self, ty: Ty) -> bool {
        self.c_record(ty).is_some()
    }

    pub fn c_record(&self, ty: Ty) -> Option<&Record> {
        let TyKind::Adt(adt, _) = self.kind(ty) else { return None };
        self.headers.records.get(adt)
    }

    pub(crate) fn adt_facts(&self, id: AdtId) -> &AdtFacts {
        let compute = || {
            let adt = self.adt(id);
            let mut facts = AdtFacts {
                always_drops: self.drop_method(id).is_some(),
                owns: vec![false; adt.generics.params.len()],
                has_cell: adt.is_cell,
            };
            for field in adt.variants.iter().flat_map(|variant| &variant.fields) {
                add_contents(self, field.ty, &mut facts);
            }
            facts
        };
        self.adt_facts[id].force(compute, |error| {
            let adt = self.adt(id);
            match error {
                LazyError::Cycle => {
                    let diagnostic =
                        Diagnostic::error(adt.span, format!("`{}` contains itself, so it has no size", adt.name));
                    self.report(diagnostic.note(format!("keep the inner one on the heap, as `Box<{}>`", adt.name)));
                }
                LazyError::TooDeep => report_lazy_error(self, error, adt.span),
            }
            AdtFacts { always_drops: false, owns: Vec::new(), has_cell: false }
        })
    }

    /// Whether a value can have a borrow anywhere inside it, on the heap too.
    pub fn may_hold_borrows(&self, ty: Ty, generics: &Generics) -> bool {
        if ty.is_primitive() {
            return false;
        }
        match self.kind(ty) {
            TyKind::Ref(..) | TyKind::Closure(..) | TyKind::ClosureView(..) | TyKind::Dyn(..) => true,
            TyKind::Pointer(..) | TyKind::CFunction { .. } => false,
            TyKind::Param { index, .. } => generics.params.get(*index as usize).is_some_and(|param| {
                !param.is_size && !param.bounds.iter().any(|bound| matches!(bound, Bound::Number | Bound::PlainEnum))
            }),
            TyKind::Adt(adt, _) if self.declares_borrows(*adt) => true,
            kind => kind.parts().any(|part| self.may_hold_borrows(part, generics)),
        }
    }

    /// Whether a field holds a borrow whatever the type arguments are, as in `struct Word { text: &str }`.
    pub fn declares_borrows(&self, id: AdtId) -> bool {
        without_lock(&self.adt_borrows[id], || {
            let mut seen = FxHashSet::from_iter([id]);
            let fields = |adt| self.adt(adt).variants.iter().flat_map(|variant| &variant.fields).map(|field| field.ty);
            let mut pending: Vec<Ty> = fields(id).collect();
            while let Some(ty) = pending.pop() {
                match self.kind(ty) {
                    TyKind::Ref(..) | TyKind::Closure(..) | TyKind::ClosureView(..) | TyKind::Dyn(..) => return true,
                    TyKind::Pointer(..) | TyKind::CFunction { .. } => continue,
                    TyKind::Adt(adt, _) => match self.adt_borrows[*adt].get() {
                        Some(true) => return true,
                        None if seen.insert(*adt) => pending.extend(fields(*adt)),
                        _ => {}
                    },
                    _ => {}
                }
                pending.extend(self.kind(ty).parts());
            }
            false
        })
    }
}

/// The cell's value. Computing it may resolve a type that runs a constant, whose functions may ask for it again.
#[inline]
fn without_lock(cell: &OnceLock<bool>, compute: impl FnOnce() -> bool) -> bool {
    *cell.get().unwrap_or_else(|| {
        let value = compute();
        cell.get_or_init(|| value)
    })
}

fn add_contents(items: &Items, ty: Ty, facts: &mut AdtFacts) {
    match items.kind(ty) {
        TyKind::Param { index, .. } => {
            if let Some(owns) = facts.owns.get_mut(*index as usize) {
                *owns = true;
            }
        }
        TyKind::Boxed(_) => facts.always_drops = true,
        TyKind::Closure(_, signature) => {
            facts.always_drops = true;
            add_contents(items, signature.code, facts);
        }
        TyKind::Fallible(inner) => {
            facts.always_drops = true;
            add_contents(items, *inner, facts);
        }
        TyKind::Array(inner, _) | TyKind::Optional(inner) => add_contents(items, *inner, facts),
        TyKind::Tuple(parts) => parts.iter().for_each(|&part| add_contents(items, part, facts)),
        TyKind::Adt(adt, arguments) => {
            let inner = items.adt_facts(*adt);
            facts.always_drops |= inner.always_drops;
            facts.has_cell |= inner.has_cell;
            for (&argument, _) in arguments.iter().zip(&inner.owns).filter(|(_, owned)| **owned) {
                add_contents(items, argument, facts);
            }
        }
        _ => {}
    }
}
