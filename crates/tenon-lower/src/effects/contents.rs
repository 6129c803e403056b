//! Questions about what a type holds: any pointers, any that can be written through, and anything with a drop.
//!
//! A raw pointer in a library type that has a drop, such as `Vec`, points to memory that the value owns. That memory
//! counts as part of the value, as a `Box`'s does.

use std::hash::Hash;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_check::{Access, Program, Ty, TyKind};

/// A generic type may hold ever larger types behind a `Box`. After this many, a search gives the conservative answer.
const MAX_TYPES: usize = 1 << 14;

pub struct Contents<'a> {
    program: &'a Program,
    holds_pointers: FxHashMap<Ty, bool>,
    leads_to_closures: FxHashMap<Ty, bool>,
    dropped: FxHashMap<Ty, Rc<[Ty]>>,
}

/// A graph search from `start`. `visit` pushes a node's successors, and returns true to end the search with true.
fn search<T: Copy + Eq + Hash>(start: T, mut visit: impl FnMut(T, &mut Vec<T>) -> bool) -> bool {
    let (mut pending, mut seen) = (vec![start], FxHashSet::default());
    while let Some(next) = pending.pop() {
        if seen.insert(next) && (visit(next, &mut pending) || seen.len() > MAX_TYPES) {
            return true;
        }
    }
    false
}

impl<'a> Contents<'a> {
    pub fn new(program: &'a Program) -> Contents<'a> {
        let (holds_pointers, leads_to_closures, dropped) = Default::default();
        Contents { program, holds_pointers, leads_to_closures, dropped }
    }

    pub fn is_owned_pointer(&self, owner: Ty, field: Ty) -> bool {
        let program = self.program;
        matches!(program.kind(field), TyKind::Pointer(..))
            && matches!(*program.kind(owner), TyKind::Adt(adt, _)
                if program.names.modules.is_trusted(program.adt(adt).module) && program.drop_method(adt).is_some())
    }

    fn fields(&self, ty: Ty) -> Vec<Ty> {
        match *self.program.kind(ty) {
            TyKind::Boxed(inner) | TyKind::Slice(inner) | TyKind::Array(inner, _) => vec![inner],
            ref kind if let Some(code) = kind.inline_code() => vec![self.program.built_literal(code).captures],
            _ => {
                (0..self.program.variant_count(ty)).flat_map(|variant| self.program.field_types(ty, variant)).collect()
            }
        }
    }

    /// The types of the fields, with each owning pointer replaced by its target: `T` for the pointer in a `Vec<T>`.
    fn owned(&self, ty: Ty) -> impl Iterator<Item = Ty> {
        self.fields(ty).into_iter().map(move |field| match *self.program.kind(field) {
            TyKind::Pointer(_, target) if self.is_owned_pointer(ty, field) => target,
            _ => field,
        })
    }

    pub fn holds_pointers(&mut self, ty: Ty) -> bool {
        use TyKind::*;
        if let Some(known) = ty.is_primitive().then_some(false).or_else(|| self.holds_pointers.get(&ty).copied()) {
            return known;
        }
        let holds = search(ty, |ty, pending| {
            pending.extend(self.owned(ty));
            matches!(self.program.kind(ty), Ref(..) | Pointer(..) | Closure(..) | ClosureView(..) | Dyn(..))
        });
        self.holds_pointers.insert(ty, holds);
        holds
    }

    /// Whether a closure or a view of one lies in a value, or behind its borrows.
    pub fn leads_to_closures(&mut self, ty: Ty) -> bool {
        if let Some(known) = ty.is_primitive().then_some(false).or_else(|| self.leads_to_closures.get(&ty).copied()) {
            return known;
        }
        let leads = search(ty, |ty, pending| {
            match *self.program.kind(ty) {
                TyKind::Closure(..) | TyKind::ClosureView(..) => return true,
                TyKind::Ref(_, target) => pending.push(target),
                _ => pending.extend(self.fields(ty)),
            }
            false
        });
        self.leads_to_closures.insert(ty, leads);
        leads
    }

    /// Whether the holder of a value can write, without a cast, to memory that the value does not own.
    pub fn allows_writes(&self, ty: Ty) -> bool {
        search((ty, Access::Write), |(ty, access), pending| {
            pending.extend(self.owned(ty).map(|inner| (inner, access)));
            match *self.program.kind(ty) {
                TyKind::Pointer(..) => true,
                TyKind::Ref(own, target) => {
                    pending.push((target, Access::Read));
                    own.min(access) == Access::Write
                }
                TyKind::Closure(..) | TyKind::ClosureView(..) | TyKind::Dyn(..) => access == Access::Write,
                _ => false,
            }
        })
    }

    /// Whether dropping a value frees a `Box`, or may free the captures of a closure.
    pub fn has_box(&self, ty: Ty) -> bool {
        search(ty, |ty, pending| {
            pending.extend(self.fields(ty));
            matches!(self.program.kind(ty), TyKind::Boxed(_)) || self.program.kind(ty).is_indirect_closure()
        })
    }

    /// Whether a value has an `f32` in its own bytes.
    pub fn has_single_float(&self, ty: Ty) -> bool {
        search(ty, |ty, pending| {
            pending.extend(self.fields(ty).into_iter().filter(|_| !matches!(self.program.kind(ty), TyKind::Boxed(_))));
            ty == Ty::F32
        })
    }

    /// The types in a value whose drops run code: those with a `drop`, ordinary closures and `dyn` values.
    pub fn dropped(&mut self, ty: Ty) -> Rc<[Ty]> {
        if let Some(known) = self.dropped.get(&ty) {
            return known.clone();
        }
        let mut found = Vec::new();
        search(ty, |ty, pending| {
            pending.extend(self.fields(ty).into_iter().rev());
            match *self.program.kind(ty) {
                TyKind::Adt(adt, _) if self.program.drop_method(adt).is_some() => found.push(ty),
                TyKind::Dyn(..) => found.push(ty),
                ref kind if kind.is_indirect_closure() => found.push(ty),
                _ => {}
            }
            false
        });
        self.dropped.entry(ty).or_insert(found.into()).clone()
    }
}
