//! What a struct or enum holds in its own bytes, which decides whether it has a size and whether it needs a drop.

use rustc_hash::FxHashSet;
use tenon_base::Diagnostic;

use crate::Program;
use crate::items::{AdtId, Bound, Generics};
use crate::lazy::Knot;
use crate::ty::{Ty, TyKind};

pub(crate) struct AdtFacts {
    /// It needs a drop whatever its arguments are.
    pub always_drops: bool,
    /// For each generic parameter, whether a value of it lies inside.
    pub owns: Vec<bool>,
}

impl Program {
    pub(crate) fn adt_facts(&self, id: AdtId) -> &AdtFacts {
        let compute = || {
            let adt = self.adt(id);
            let mut facts =
                AdtFacts { always_drops: self.drop_method(id).is_some(), owns: vec![false; adt.generics.params.len()] };
            for field in adt.variants.iter().flat_map(|variant| &variant.fields) {
                self.add_contents(field.ty, &mut facts);
            }
            facts
        };
        self.adt_facts[id].force(compute, |knot| {
            let adt = self.adt(id);
            match knot {
                Knot::Cycle => {
                    let diagnostic =
                        Diagnostic::error(adt.span, format!("`{}` contains itself, so it has no size", adt.name));
                    self.report(diagnostic.note(format!("keep the inner one on the heap, as `Box<{}>`", adt.name)));
                }
                Knot::Chain => self.report_knot(knot, adt.span),
            }
            AdtFacts { always_drops: false, owns: Vec::new() }
        })
    }

    /// Whether a value can have a borrow anywhere inside it, on the heap too.
    pub(crate) fn may_hold_borrows(&self, ty: Ty, generics: &Generics) -> bool {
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

    /// Whether it can hold a borrow whatever its arguments are.
    pub(crate) fn declares_borrows(&self, id: AdtId) -> bool {
        *self.adt_borrows[id].get_or_init(|| {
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

    fn add_contents(&self, ty: Ty, facts: &mut AdtFacts) {
        match self.kind(ty) {
            TyKind::Param { index, .. } => {
                facts.owns.get_mut(*index as usize).into_iter().for_each(|owns| *owns = true)
            }
            TyKind::Boxed(_) | TyKind::Closure(..) => facts.always_drops = true,
            TyKind::Fallible(inner) => {
                facts.always_drops = true;
                self.add_contents(*inner, facts);
            }
            TyKind::Array(inner, _) | TyKind::Optional(inner) => self.add_contents(*inner, facts),
            TyKind::Tuple(parts) => parts.iter().for_each(|&part| self.add_contents(part, facts)),
            TyKind::Adt(adt, arguments) => {
                let inner = self.adt_facts(*adt);
                facts.always_drops |= inner.always_drops;
                for (&argument, _) in arguments.iter().zip(&inner.owns).filter(|(_, owned)| **owned) {
                    self.add_contents(argument, facts);
                }
            }
            _ => {}
        }
    }
}
