//! Which types may go to another thread.
//!
//! What a closure or a `dyn` value hides is not in its type. The borrow checker follows that.

use rustc_hash::FxHashSet;
use tenon_base::Diagnostic;
use tenon_names::AdtId;

use crate::item::{AdtKind, Global};
use crate::items::Items;
use crate::ty::{Ty, TyKind};

/// Why the values of a type must stay on their thread.
pub struct Confinement {
    /// The way from a value to the part at fault, such as `.port.registers`.
    path: String,
    /// A raw pointer or a `@cell`.
    culprit: Ty,
    /// The innermost struct on the way, whose author could vouch for it.
    owner: Option<AdtId>,
}

/// A type to look at, and the step that led to it from an earlier one.
struct Visit {
    ty: Ty,
    from: Option<(usize, String)>,
    owner: Option<AdtId>,
}

impl Items {
    /// Finds the nearest raw pointer or `@cell` in a type that no `@shareable` covers.
    pub fn confinement(&self, ty: Ty) -> Option<Confinement> {
        self.confinement_beyond(ty, &mut FxHashSet::default())
    }

    /// As [`Items::confinement`], but skips the fields of the types in `opened`, and adds to it those that it reads.
    pub fn confinement_beyond(&self, ty: Ty, opened: &mut FxHashSet<AdtId>) -> Option<Confinement> {
        let (mut visits, mut seen) = (vec![Visit { ty, from: None, owner: None }], FxHashSet::default());
        for index in 0.. {
            let Visit { ty, owner, .. } = *visits.get(index)?;
            let mut add = |ty: Ty, step: String, owner| {
                if !ty.is_primitive() && seen.insert(ty) {
                    visits.push(Visit { ty, from: Some((index, step)), owner });
                }
            };
            match self.kind(ty) {
                TyKind::Pointer(..) => return Some(Confinement { path: path_to(&visits, index), culprit: ty, owner }),
                &TyKind::Adt(id, _) if self.adt(id).is_cell && !self.adt(id).is_shareable => {
                    return Some(Confinement { path: path_to(&visits, index), culprit: ty, owner: Some(id) });
                }
                TyKind::Adt(id, arguments) => {
                    let adt = self.adt(*id);
                    let has_fields = !adt.is_shareable && opened.insert(*id);
                    for (position, variant) in (0..).zip(&adt.variants).filter(|_| has_fields) {
                        for (number, ty) in self.field_types(ty, position).into_iter().enumerate() {
                            let step = match &variant.fields[number].name[..] {
                                "" => format!(".{}.{number}", variant.name),
                                name if adt.kind == AdtKind::Enum => format!(".{}.{name}", variant.name),
                                name => format!(".{name}"),
                            };
                            add(ty, step, (adt.kind != AdtKind::Enum).then_some(*id).or(owner));
                        }
                    }
                    let step = if *id == self.lang.vec { "[_]" } else { "" };
                    arguments.iter().for_each(|&argument| add(argument, step.into(), owner));
                }
                TyKind::Tuple(parts) => {
                    parts.iter().enumerate().for_each(|(number, &part)| add(part, format!(".{number}"), owner));
                }
                &(TyKind::Slice(element) | TyKind::Array(element, _)) => add(element, "[_]".into(), owner),
                &(TyKind::Ref(_, inner) | TyKind::Boxed(inner) | TyKind::Optional(inner) | TyKind::Fallible(inner)) => {
                    add(inner, String::new(), owner);
                }
                _ => {}
            }
        }
        None
    }

    /// Adds the notes that say where the part at fault is. `name` stands for the whole value.
    pub fn explain_confinement(&self, diagnostic: Diagnostic, name: &str, found: &Confinement) -> Diagnostic {
        let Confinement { path, culprit, owner } = found;
        let is_cell = matches!(self.kind(*culprit), TyKind::Adt(..));
        let what = if is_cell { "which is a `@cell`" } else { "which is a raw pointer" };
        let place = if path.is_empty() { format!("`{name}` has") } else { format!("`{name}{path}` is") };
        let diagnostic = diagnostic.note(format!("{place} a `{}`, {what}", self.show(*culprit)));
        match owner.map(|id| self.adt(id)).filter(|adt| self.names.modules.in_root_package(adt.module)) {
            Some(adt) => diagnostic
                .related(adt.span, "if several threads can safely use this type, vouch for it with `@shareable`"),
            None => diagnostic.note("if several threads can safely use it, wrap it in a `@shareable` struct"),
        }
    }

    /// Whether a global's bytes can change while the program runs.
    pub fn can_change(&self, global: &Global) -> bool {
        global.is_var || global.is_static && self.may_change_when_shared(global.ty)
    }
}

fn path_to(visits: &[Visit], index: usize) -> String {
    let steps = std::iter::successors(visits[index].from.as_ref(), |(earlier, _)| visits[*earlier].from.as_ref());
    let steps: Vec<&str> = steps.map(|(_, step)| step.as_str()).collect();
    steps.into_iter().rev().collect()
}
