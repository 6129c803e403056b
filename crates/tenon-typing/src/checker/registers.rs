//! What the types from an SVD file have beside their methods: members, elements and named values.

use tenon_base::{Diagnostic, Span};
use tenon_names::{FunctionId, Symbol, count, suggest};
use tenon_syntax::ast::ExprId;
use tenon_types::registers::{Limit, NamedValues, Part};
use tenon_types::{Ty, TyKind};

use super::Checker;
use super::expr::Hint;
use super::method::Found;
use crate::members::{library_method, member_names};
use crate::tree::{Kind, NodeId, Target};

impl<'p> Checker<'p> {
    pub(super) fn register_part(&self, ty: Ty) -> Option<&'p Part> {
        let TyKind::Adt(adt, _) = self.kind(ty) else { return None };
        self.items.registers.parts.get(adt)
    }

    /// `base.name`, which calls a method. `None` if `base` is not from an SVD file, or the method needs parentheses.
    pub(super) fn register_member(&mut self, base: NodeId, name: Span, span: Span) -> Option<NodeId> {
        // The code that is written for the file means the struct's real fields.
        self.register_part(self.ty(base)).filter(|_| !self.items.names.modules.in_std(self.module))?;
        let Some(Found::Function(id, _)) = self.find_member(self.ty(base), name, true) else {
            return self.unknown_register_member(base, name, false);
        };
        self.items.registers.is_member(id).then(|| self.direct_call(Some(id), &[], vec![base], span))
    }

    /// Reports a name that a value from an SVD file lacks.
    pub(super) fn unknown_register_member(&mut self, base: NodeId, name: Span, is_call: bool) -> Option<NodeId> {
        let (part, text) = (self.register_part(self.ty(base))?, self.text(name));
        let subject = Some(self.text(self.span(base))).filter(|written| !written.contains(['\n', '(']));
        let subject = subject.map_or_else(|| self.show(self.ty(base)), str::to_owned);
        let diagnostic = match part.refused.get(text) {
            Some((error, notes)) => {
                notes.iter().fold(Diagnostic::error(name, format!("`{subject}` {error}")), Diagnostic::note)
            }
            None => {
                let noun = if is_call && text.starts_with(char::is_lowercase) { "method" } else { part.noun };
                let error = Diagnostic::error(name, format!("`{subject}` has no {noun} `{text}`"));
                suggest(error, (name, text), member_names(&self.infer, self.module, self.ty(base)))
            }
        };
        Some(self.refuse(diagnostic))
    }

    /// `base[index]`, which calls `at`. `None` if `base` is not an array from an SVD file.
    pub(super) fn register_element(&mut self, base: NodeId, index: ExprId, span: Span) -> Option<NodeId> {
        self.register_part(self.ty(base))?;
        let at = library_method(&self.infer, self.infer.shallow(self.ty(base)), "at")?;
        let index = self.integer(index, Ty::USIZE, "an index is an integer");
        self.refuse_unfit_literals(at, &[index]);
        Some(self.direct_call(Some(at), &[self.ty(index)], vec![base, index], span))
    }

    /// Reports the arguments on which a method from an SVD file is sure to trap.
    pub(super) fn refuse_unfit_literals(&mut self, function: FunctionId, arguments: &[NodeId]) {
        let Some(accessor) = self.items.registers.accessors.get(&function) else { return };
        for (&limit, &argument) in accessor.limits.iter().zip(arguments) {
            let &Kind::Int(value) = self.node(argument) else { continue };
            let message = match limit {
                Limit::Index(length) if !(0..length.into()).contains(&value) => {
                    format!("the index {value} is out of bounds for {}", count(length as usize, "element"))
                }
                Limit::Bits(width) if value >= 1 << width => {
                    format!("{value} does not fit a field of {}", count(width as usize, "bit"))
                }
                _ => continue,
            };
            self.report(Diagnostic::error(self.span(argument), message));
        }
    }

    /// The named values that a function's arguments may be.
    pub(super) fn values_taken_by(&self, function: FunctionId) -> Option<&'p NamedValues> {
        self.items.registers.accessors.get(&function)?.takes.as_deref()
    }

    /// The named values that a node may be compared with, if it reads a field.
    pub(super) fn values_given_by(&self, node: NodeId) -> Option<&'p NamedValues> {
        let Kind::Call(Target::Function(function, _), _) = self.node(self.typed.tail(node)) else { return None };
        self.items.registers.accessors.get(function)?.gives.as_deref()
    }

    /// Runs `check`, in which `.Name` may stand for one of the values.
    #[inline]
    pub(super) fn with_named_values<T>(
        &mut self,
        values: Option<&'p NamedValues>,
        check: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.named_values, values);
        let checked = check(self);
        self.named_values = outer;
        checked
    }

    /// `.name` as a number. `None` if that is not what it means here.
    pub(super) fn named_value(&mut self, name: Span, hint: Hint, span: Span) -> Option<NodeId> {
        let NamedValues { field, values } = self.named_values?;
        let ty = hint.map(|hint| self.infer.shallow(hint)).filter(|ty| ty.int_kind().is_some())?;
        let (names, text) = (&self.items.names, self.text(name));
        let name_of = |id| names.text(names.declaring_name(Symbol::Function(id)));
        if names.notes.is_at_cursor(name) {
            names.notes.offer(values.iter().map(|&(id, _)| names.offer_of(Symbol::Function(id))).collect());
        }
        let Some(&(id, number)) = values.iter().find(|&&(id, _)| name_of(id) == text) else {
            const MOST_SHOWN: usize = 16;
            let all = || values.iter().map(|&(id, _)| name_of(id));
            let shown: Vec<_> = all().take(MOST_SHOWN).map(|name| format!("`.{name}`")).collect();
            let note = match values.len() {
                0 => "it has none here, so write a number".to_owned(),
                1..=MOST_SHOWN => format!("here it has {}", shown.join(", ")),
                _ => format!("here it has {}, and more", shown.join(", ")),
            };
            let error = Diagnostic::error(name, format!("the field `{field}` has no named value `{text}`"));
            return Some(self.refuse(suggest(error.note(note), (name, text), all())));
        };
        names.notes.mention(name, || Some(Symbol::Function(id)));
        Some(self.add(Kind::Int(number.into()), ty, span))
    }

    /// Reports `register = value`, which is how C writes one.
    pub(super) fn refuse_assignment_to_register(&mut self, place: NodeId) -> Option<NodeId> {
        self.register_part(self.ty(place)).filter(|_| !self.node(place).is_place())?;
        let span = self.span(place);
        let error = Diagnostic::error(span, format!("cannot assign to `{}`", self.text(span)));
        Some(self.refuse(error.note("a register or a field is changed with `.write(value)`")))
    }
}
