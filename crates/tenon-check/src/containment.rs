//! What a struct or enum holds in its own bytes, which decides whether it has a size and whether it needs a drop.

use tenon_base::Diagnostic;

use crate::Program;
use crate::items::AdtId;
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
        self.adt_facts[id].force(compute, || {
            let adt = self.adt(id);
            let diagnostic = Diagnostic::error(adt.span, format!("`{}` contains itself, so it has no size", adt.name));
            self.report(diagnostic.note(format!("keep the inner one on the heap, as `Box<{}>`", adt.name)));
            AdtFacts { always_drops: false, owns: Vec::new() }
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
