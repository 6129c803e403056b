//! Unknown types, and unification with undo.

use tenon_base::Span;

use crate::Program;
use crate::items::{Bound, Generics};
use crate::ty::{Ty, TyKind, Tys};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Sort {
    Any,
    /// The type of an integer literal.
    Integer,
    Float,
}

#[derive(Clone, Copy)]
pub(crate) struct Unknown {
    pub ty: Ty,
    pub value: Option<Ty>,
    pub sort: Sort,
    /// The depth of the outermost statement that it belongs to, which is the one that must settle it.
    pub level: u32,
    /// Where to say that it could not be inferred.
    pub origin: Span,
}

pub(crate) struct Infer<'p> {
    pub program: &'p Program,
    /// The bounds that may be assumed.
    pub generics: &'p Generics,
    pub unknowns: Vec<Unknown>,
    pub level: u32,
    trail: Vec<(u32, Unknown)>,
}

impl<'p> Infer<'p> {
    pub fn new(program: &'p Program, generics: &'p Generics) -> Self {
        Infer { program, generics, unknowns: Vec::new(), level: 0, trail: Vec::new() }
    }

    pub fn fresh(&mut self, sort: Sort, origin: Span) -> Ty {
        let ty = self.program.types.intern(TyKind::Unknown(self.unknowns.len() as u32));
        self.unknowns.push(Unknown { ty, value: None, sort, level: self.level, origin });
        ty
    }

    pub fn fresh_arguments(&mut self, count: usize, origin: Span) -> Tys {
        (0..count).map(|_| self.fresh(Sort::Any, origin)).collect()
    }

    /// Runs `attempt`, and undoes what it inferred unless `keep` likes the outcome.
    pub fn tentatively<T>(&mut self, attempt: impl FnOnce(&mut Self) -> T, keep: impl FnOnce(&T) -> bool) -> T {
        let mark = self.mark();
        let outcome = attempt(self);
        if !keep(&outcome) {
            self.undo(mark);
        }
        outcome
    }

    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn undo(&mut self, mark: usize) {
        for (index, before) in self.trail.drain(mark..).rev() {
            self.unknowns[index as usize] = before;
        }
    }

    pub fn probe<T>(&mut self, attempt: impl FnOnce(&mut Self) -> T) -> T {
        self.tentatively(attempt, |_| false)
    }

    /// Follows what is inferred at the top of the type only.
    #[inline]
    pub fn shallow(&self, ty: Ty) -> Ty {
        if self.program.types.has_unknowns(ty) { self.follow(ty) } else { ty }
    }

    #[inline(never)]
    fn follow(&self, mut ty: Ty) -> Ty {
        while self.program.types.has_unknowns(ty)
            && let TyKind::Unknown(index) = self.program.kind(ty)
            && let Some(value) = self.unknowns[*index as usize].value
        {
            ty = value;
        }
        ty
    }

    #[inline]
    pub fn kind(&self, ty: Ty) -> &'p TyKind {
        self.program.kind(self.shallow(ty))
    }

    #[inline]
    pub fn resolve(&self, ty: Ty) -> Ty {
        if self.program.types.has_unknowns(ty) { self.resolve_unknowns(ty) } else { ty }
    }

    fn resolve_unknowns(&self, ty: Ty) -> Ty {
        let ty = self.shallow(ty);
        match self.program.kind(ty) {
            TyKind::Unknown(_) => ty,
            _ if !self.program.types.has_unknowns(ty) => ty,
            kind => self.program.types.intern(kind.map(|part| self.resolve(part))),
        }
    }

    /// Whether the type, as far as it is inferred, takes at most `budget` names to write. It looks at no more.
    pub fn fits(&self, ty: Ty, budget: &mut u32) -> bool {
        let (ty, types) = (self.shallow(ty), &self.program.types);
        let is_open = types.has_unknowns(ty);
        let Some(rest) = budget.checked_sub(if is_open { 1 } else { types.weight(ty) }) else { return false };
        *budget = rest;
        !is_open || self.kind(ty).parts().all(|part| self.fits(part, budget))
    }

    /// Makes every unknown an error, so that nothing walks a type that has grown too large.
    pub fn abandon(&mut self) {
        self.unknowns.iter_mut().for_each(|unknown| unknown.value = Some(Ty::ERROR));
    }

    /// `None` once the top of the type is known.
    #[inline]
    pub fn sort(&self, ty: Ty) -> Option<Sort> {
        if !self.program.types.has_unknowns(ty) {
            return None;
        }
        match self.kind(ty) {
            TyKind::Unknown(index) => Some(self.unknowns[*index as usize].sort),
            _ => None,
        }
    }

    /// The type as it would be if its literals took their default types now.
    pub fn with_defaults(&self, ty: Ty) -> Ty {
        match self.sort(ty) {
            Some(Sort::Integer) => Ty::I32,
            Some(Sort::Float) => Ty::F64,
            Some(Sort::Any) => self.shallow(ty),
            None => self.program.types.intern(self.kind(ty).map(|part| self.with_defaults(part))),
        }
    }

    pub fn show(&self, ty: Ty) -> String {
        self.program.show(self.with_defaults(ty))
    }

    pub fn has_error(&self, ty: Ty) -> bool {
        self.program.types.has_error(self.resolve(ty))
    }

    pub fn assumes(&self, ty: Ty, bound: &Bound) -> bool {
        let TyKind::Param { index, .. } = self.kind(ty) else { return false };
        self.generics.params.get(*index as usize).is_some_and(|param| param.bounds.contains(bound))
    }

    /// Makes two types equal, or changes nothing.
    #[inline]
    pub fn unify(&mut self, a: Ty, b: Ty) -> bool {
        a == b || self.tentatively(|infer| infer.equate(a, b), |&equal| equal)
    }

    pub fn unify_all(&mut self, a: &[Ty], b: &[Ty]) -> bool {
        a.len() == b.len()
            && self.tentatively(|infer| a.iter().zip(b).all(|(&a, &b)| infer.equate(a, b)), |&equal| equal)
    }

    fn equate(&mut self, a: Ty, b: Ty) -> bool {
        let (a, b) = (self.shallow(a), self.shallow(b));
        if a == b {
            return true;
        }
        match (self.program.kind(a), self.program.kind(b)) {
            (&TyKind::Unknown(first), &TyKind::Unknown(second)) => {
                let sorts = (self.unknowns[first as usize].sort, self.unknowns[second as usize].sort);
                match sorts {
                    (Sort::Integer, Sort::Float) | (Sort::Float, Sort::Integer) => false,
                    (Sort::Any, Sort::Integer | Sort::Float) => self.bind(first, b),
                    (Sort::Integer | Sort::Float, Sort::Any) => self.bind(second, a),
                    // Towards the older, so that a long list of literals makes no long chain.
                    _ if first < second => self.bind(second, a),
                    _ => self.bind(first, b),
                }
            }
            (&TyKind::Unknown(index), _) => self.admits(index, b) && self.bind(index, b),
            (_, &TyKind::Unknown(index)) => self.admits(index, a) && self.bind(index, a),
            (TyKind::Error, other) | (other, TyKind::Error) => other.parts().all(|part| self.equate(part, Ty::ERROR)),
            (first, second) => {
                first.same_constructor(second) && first.parts().zip(second.parts()).all(|(a, b)| self.equate(a, b))
            }
        }
    }

    fn admits(&self, index: u32, ty: Ty) -> bool {
        ty == Ty::ERROR
            || match self.unknowns[index as usize].sort {
                Sort::Any => true,
                Sort::Integer => ty.int_kind().is_some() || self.assumes(ty, &Bound::Number),
                Sort::Float => ty.is_float() || self.assumes(ty, &Bound::Float),
            }
    }

    fn bind(&mut self, index: u32, ty: Ty) -> bool {
        let unknown = self.unknowns[index as usize];
        if !self.adopt(ty, index, unknown.level) {
            return false;
        }
        self.trail.push((index, unknown));
        self.unknowns[index as usize].value = Some(ty);
        true
    }

    /// Hands the unknowns in `ty` to the statement at `level`. Fails if `owner` is among them.
    fn adopt(&mut self, ty: Ty, owner: u32, level: u32) -> bool {
        if !self.program.types.has_unknowns(ty) {
            return true;
        }
        match self.kind(ty) {
            &TyKind::Unknown(index) => {
                let unknown = self.unknowns[index as usize];
                if unknown.level > level {
                    self.trail.push((index, unknown));
                    self.unknowns[index as usize].level = level;
                }
                index != owner
            }
            kind => kind.parts().all(|part| self.adopt(part, owner, level)),
        }
    }
}
