//! Decides whether a type satisfies a bound, inferring what the only possible impl implies.

use smallvec::SmallVec;
use tenon_base::Span;

use crate::impls::Head;
use crate::infer::{Infer, Sort};
use crate::items::{Bound, Generics, ImplId, InterfaceId};
use crate::ty::{Ty, TyKind, Tys};

/// Deeper than any honest chain of impls; past it the search is going round in circles.
const MAX_DEPTH: u32 = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Verdict {
    No,
    /// It depends on types that are not yet known.
    Unsure,
    Yes,
}

impl From<bool> for Verdict {
    fn from(holds: bool) -> Verdict {
        if holds { Verdict::Yes } else { Verdict::No }
    }
}

impl Bound {
    pub(crate) fn map(&self, change: impl FnMut(Ty) -> Ty) -> Bound {
        match self {
            Bound::Interface(interface, arguments) => {
                Bound::Interface(*interface, arguments.iter().copied().map(change).collect())
            }
            built_in => built_in.clone(),
        }
    }
}

impl Infer<'_> {
    pub fn solve(&mut self, ty: Ty, bound: &Bound) -> Verdict {
        self.solve_within(ty, bound, 0)
    }

    fn solve_within(&mut self, ty: Ty, bound: &Bound, depth: u32) -> Verdict {
        let ty = self.shallow(ty);
        let sort = self.sort(ty);
        if ty == Ty::ERROR {
            if let Bound::Interface(_, arguments) = bound {
                arguments.iter().for_each(|&argument| _ = self.unify(argument, Ty::ERROR));
            }
            return Verdict::Yes;
        }
        if sort == Some(Sort::Any) {
            return Verdict::Unsure;
        }
        let integer = ty.int_kind().is_some() || sort == Some(Sort::Integer);
        let float = ty.is_float() || sort == Some(Sort::Float);
        match bound {
            Bound::Copy => self.copies(ty),
            Bound::Number => (integer || float || self.assumes(ty, bound)).into(),
            // An integer literal may yet become a `T: Number`, which is no `Integer`.
            Bound::Integer if sort == Some(Sort::Integer) && self.has_generic_numbers() => Verdict::Unsure,
            Bound::Integer => (integer || self.assumes(ty, bound)).into(),
            Bound::Float => (float || self.assumes(ty, bound)).into(),
            Bound::PlainEnum => self.is_plain_enum(ty).into(),
            Bound::Interface(..) if depth > MAX_DEPTH => Verdict::No,
            Bound::Interface(interface, arguments) => self.implements(ty, *interface, arguments, depth),
        }
    }

    pub fn is_plain_enum(&self, ty: Ty) -> bool {
        match self.kind(ty) {
            TyKind::Adt(adt, _) => self.program.adt(*adt).is_payloadless_enum(),
            _ => self.assumes(ty, &Bound::PlainEnum),
        }
    }

    fn has_generic_numbers(&self) -> bool {
        self.generics.params.iter().any(|param| param.bounds.contains(&Bound::Number))
    }

    pub fn copies(&self, ty: Ty) -> Verdict {
        match self.kind(ty) {
            TyKind::Unknown(_) if self.sort(ty) == Some(Sort::Any) => Verdict::Unsure,
            TyKind::Unknown(_) => Verdict::Yes,
            TyKind::Array(inner, _) | TyKind::Optional(inner) => self.copies(*inner),
            TyKind::Tuple(parts) => parts.iter().map(|&part| self.copies(part)).min().unwrap_or(Verdict::Yes),
            _ => self.program.is_copy(self.shallow(ty), self.generics).into(),
        }
    }

    fn implements(&mut self, ty: Ty, interface: InterfaceId, arguments: &[Ty], depth: u32) -> Verdict {
        match self.kind(ty) {
            TyKind::Param { index, .. } => {
                for bound in self.generics.params.get(*index as usize).into_iter().flat_map(|param| &param.bounds) {
                    if let Bound::Interface(assumed, given) = bound
                        && *assumed == interface
                        && self.unify_all(given, arguments)
                    {
                        return Verdict::Yes;
                    }
                }
            }
            TyKind::Dyn(own, given) if *own == interface => {
                return (self.program.dyn_implements_itself(interface) && self.unify_all(given, arguments)).into();
            }
            _ => {}
        }
        self.select(ty, interface, arguments, depth).0
    }

    /// Finds the impl. One for the type's own constructor wins over one for every type.
    pub fn select(
        &mut self,
        ty: Ty,
        interface: InterfaceId,
        arguments: &[Ty],
        depth: u32,
    ) -> (Verdict, Option<(ImplId, Tys)>) {
        let program = self.program;
        let specific: SmallVec<[ImplId; 4]> = match self.sort(ty) {
            Some(_) => Head::numbers().flat_map(|head| program.impls_for(interface, head)).copied().collect(),
            None => program.impls_for(interface, Head::of(self.kind(ty), self.shallow(ty))).into(),
        };
        let blanket = program.impls_for(interface, Head::Any);
        for candidates in [&specific[..], blanket] {
            let mut viable: SmallVec<[ImplId; 4]> = candidates.into();
            if viable.len() > 1 {
                viable.retain(|&mut candidate| {
                    self.probe(|infer| infer.apply_impl(candidate, ty, arguments, depth).0 != Verdict::No)
                });
            }
            let open = || [ty].iter().chain(arguments).any(|&part| program.types.has_unknowns(self.resolve(part)));
            // A literal's type is not to be decided by the one number type that happens to have its own impl.
            let rivalled = self.sort(ty).is_some() && !specific.is_empty() && !blanket.is_empty();
            if rivalled || (viable.len() > 1 && open()) {
                return (Verdict::Unsure, None);
            }
            if let Some(&only) = viable.first() {
                let attempt = |infer: &mut Self| infer.apply_impl(only, ty, arguments, depth);
                let (verdict, inferred) = self.tentatively(attempt, |outcome| outcome.0 != Verdict::No);
                if verdict != Verdict::No {
                    return (verdict, Some((only, inferred)));
                }
            }
        }
        (Verdict::No, None)
    }

    /// Matches an impl against a type and the interface's arguments, and gives the impl's own.
    pub fn apply_impl(&mut self, id: ImplId, ty: Ty, arguments: &[Ty], depth: u32) -> (Verdict, Tys) {
        let (types, candidate) = (&self.program.types, self.program.implementation(id));
        let inferred = self.fresh_arguments(candidate.generics.params.len(), Span::NONE);
        let given = candidate.interface.as_ref().map_or(&[][..], |(_, given)| given);
        let matches = self.unify(types.substitute(candidate.subject, &inferred), ty)
            && self.unify_all(&types.substitute_all(given, &inferred), arguments);
        let verdict = if matches { self.satisfy(&candidate.generics, &inferred, depth + 1) } else { Verdict::No };
        (verdict, inferred)
    }

    /// Whether the arguments meet every bound of the parameters.
    pub fn satisfy(&mut self, generics: &Generics, arguments: &[Ty], depth: u32) -> Verdict {
        let types = &self.program.types;
        let bounds = generics.params.iter().zip(arguments).flat_map(|(param, &ty)| {
            param.bounds[..param.written_bounds]
                .iter()
                .map(move |bound| (ty, bound.map(|part| types.substitute(part, arguments))))
        });
        let mut open: Vec<(Ty, Bound)> = bounds.collect();
        // One bound can infer the type that an earlier one is about.
        loop {
            let before = open.len();
            let mut refuted = false;
            open.retain(|(ty, bound)| {
                let verdict = if refuted { Verdict::No } else { self.solve_within(*ty, bound, depth) };
                refuted |= verdict == Verdict::No;
                verdict == Verdict::Unsure
            });
            match open.len() {
                _ if refuted => return Verdict::No,
                0 => return Verdict::Yes,
                left if left == before => return Verdict::Unsure,
                _ => {}
            }
        }
    }
}
