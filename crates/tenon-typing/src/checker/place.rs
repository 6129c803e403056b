//! Places: variables, fields, elements and what borrows point to; who may write them; and borrowing them.

use tenon_base::{Diagnostic, Span};
use tenon_names::{GlobalId, suggest};
use tenon_syntax::ast::{ExprId, ExprKind};
use tenon_types::{Access, AdtKind, Ty, TyKind, Verdict};

use super::Checker;
use super::expr::Hint;
use crate::places::{is_packed, is_writable, write_problem};
use crate::state::obligations::UNWRAPPING;
use crate::tree::{Kind, NodeId, Origin, Remark, VariableId};

impl Checker<'_> {
    pub(super) fn variable(&mut self, variable: VariableId, span: Span) -> NodeId {
        let declared = &mut self.typed.variables[variable];
        declared.owning_uses += 1;
        let (ty, depth) = (declared.ty, declared.depth);
        self.frames.note_use(variable, depth);
        self.typed.add_with(|| Kind::Variable(variable), ty, span)
    }

    pub(super) fn global(&mut self, id: GlobalId, span: Span) -> NodeId {
        let global = self.items.global(id);
        if global.is_var {
            self.require_unsafe(span, "a `static var`");
        }
        self.add(Kind::Global(id), global.ty, span)
    }

    pub(super) fn through_borrows(&mut self, mut node: NodeId) -> NodeId {
        while let TyKind::Ref(_, target) = self.kind(self.ty(node)) {
            node = self.typed.deref(node, *target);
        }
        node
    }

    /// One step through a borrow, a `Box` or a `Shared`.
    pub(super) fn auto_deref(&mut self, node: NodeId) -> Option<NodeId> {
        match self.kind(self.ty(node)) {
            TyKind::Ref(_, target) => Some(self.typed.deref(node, *target)),
            TyKind::Boxed(inner) => Some(self.typed.contents(node, *inner)),
            kind => self.items.shared_contents(kind).map(|inner| self.typed.contents(node, inner)),
        }
    }

    pub(super) fn auto_deref_fully(&mut self, mut node: NodeId) -> NodeId {
        loop {
            self.require_known(self.ty(node), self.span(node));
            match self.auto_deref(node) {
                Some(inner) => node = inner,
                None => return node,
            }
        }
    }

    /// The `[T]` of a `Vec` or array, or the `str` of a `String`.
    pub(super) fn as_view(&mut self, node: NodeId) -> Option<NodeId> {
        let lang = &self.items.lang;
        match self.kind(self.ty(node)) {
            TyKind::Adt(adt, arguments) if *adt == lang.vec => {
                Some(self.typed.contents(node, self.intern(TyKind::Slice(arguments[0]))))
            }
            TyKind::Adt(adt, _) if *adt == lang.string => Some(self.typed.contents(node, Ty::STR)),
            TyKind::Array(element, _) => {
                let whole = Kind::Slice { base: node, start: None, end: None, inclusive: false };
                Some(self.add(whole, self.intern(TyKind::Slice(*element)), self.span(node)))
            }
            _ => None,
        }
    }

    #[inline(never)]
    pub(super) fn explicit_deref(&mut self, pointer: ExprId, span: Span) -> NodeId {
        let pointer = self.check(pointer, None);
        let ty = self.require_known(self.ty(pointer), self.span(pointer));
        match self.kind(ty) {
            TyKind::Ref(_, target) => self.add(Kind::Deref(pointer), *target, span),
            TyKind::Boxed(inner) => self.add(Kind::Contents(pointer), *inner, span),
            kind if let Some(inner) = self.items.shared_contents(kind) => {
                self.add(Kind::Contents(pointer), inner, span)
            }
            TyKind::Pointer(_, target) => {
                self.require_unsafe(span, "following a raw pointer");
                self.add(Kind::Deref(pointer), *target, span)
            }
            TyKind::Error => pointer,
            TyKind::ClosureView(..) => self.error(span, "a view of a closure can be called and lent, but not followed"),
            // Whether a pattern's name is a copy or a borrow depends on its type, which is easy to misjudge.
            _ if self.is_copied_by_pattern(pointer) => {
                self.typed.remarks.push(Remark::NeedlessDeref { star: Span::new(span.start, span.start + 1) });
                pointer
            }
            _ => {
                let diagnostic = Diagnostic::error(
                    span,
                    format!("`{}` is not a borrow, so there is nothing to follow", self.show(ty)),
                );
                self.refuse(diagnostic.fix("remove the `*`", Span::new(span.start, span.start + 1), ""))
            }
        }
    }

    fn is_copied_by_pattern(&self, node: NodeId) -> bool {
        matches!(*self.node(node), Kind::Variable(variable) if self.typed.variables[variable].origin == Origin::Pattern)
            && self.infer.copies(self.ty(node)) == Verdict::Yes
    }

    /// The value whose field `base.name` means: it follows borrows, boxes and one raw pointer.
    fn record(&mut self, base: NodeId, span: Span) -> NodeId {
        let base = self.auto_deref_fully(base);
        let TyKind::Pointer(_, target) = self.kind(self.ty(base)) else { return base };
        self.require_unsafe(span, "following a raw pointer");
        let target = self.typed.deref(base, *target);
        self.auto_deref_fully(target)
    }

    pub(super) fn field(&mut self, base: NodeId, name_span: Span, span: Span) -> NodeId {
        let (items, name) = (self.items, self.text(name_span));
        self.offer_value_members(base, name_span);
        let (written, base) = (base, self.record(base, span));
        let ty = self.ty(base);
        self.note_part(ty, name_span, false);
        if ty == items.lang.error && matches!(name, "code" | "message") {
            let failure = self.implicit_borrow(base);
            return self.library_call(&format!("error_{name}"), &[], vec![failure], span);
        }
        if items.c_record(ty).is_some() {
            return self.c_field(base, name_span, span);
        }
        if let Some(member) = self.register_member(base, name_span, span) {
            return member;
        }
        let missing = || Diagnostic::error(name_span, format!("`{}` has no field `{name}`", self.show(ty)));
        let mut diagnostic = match self.kind(ty) {
            TyKind::Error => return base,
            TyKind::Adt(adt, arguments) if items.adt(*adt).kind != AdtKind::Enum => {
                let adt = items.adt(*adt);
                let (fields, sees_private) =
                    (&adt.variants[0].fields, items.names.modules.sees_private(self.module, adt.module));
                match fields.iter().position(|field| field.name == name) {
                    Some(index) if fields[index].public || sees_private => {
                        if adt.kind == AdtKind::Union {
                            self.require_unsafe(span, "a union's field");
                        }
                        return self.add(
                            Kind::Field(base, index as u32),
                            items.types.substitute(fields[index].ty, arguments),
                            span,
                        );
                    }
                    Some(index) if items.names.modules.in_same_package(self.module, adt.module) => {
                        let diagnostic =
                            Diagnostic::error(name_span, format!("the field `{name}` of `{}` is private", adt.name));
                        return self.refuse(
                            diagnostic
                                .related(adt.anchor().absolute(fields[index].span), "declared here without `pub`"),
                        );
                    }
                    _ => {
                        let visible = fields.iter().filter(|field| field.public || sees_private);
                        suggest(missing(), (name_span, name), visible.map(|field| field.name.as_str()))
                    }
                }
            }
            TyKind::Optional(_) | TyKind::Fallible(_) => missing().note(UNWRAPPING),
            _ => missing(),
        };
        if let Some(variable) = self.hides_module(written, name) {
            diagnostic = self.explain_hidden_module(Diagnostic { fix: None, ..diagnostic }, variable);
        } else if self.has_method(base, name_span) {
            diagnostic = diagnostic.fix("call the method", Span::point(name_span.end), "()");
        }
        self.refuse(diagnostic)
    }

    #[inline(never)]
    pub(super) fn tuple_member(&mut self, base: NodeId, index: u32, index_span: Span, span: Span) -> NodeId {
        let base = self.record(base, span);
        match self.kind(self.ty(base)) {
            TyKind::Tuple(parts) if (index as usize) < parts.len() => {
                self.add(Kind::Field(base, index), parts[index as usize], span)
            }
            TyKind::Error => base,
            _ => self.error(index_span, format!("`{}` has no field `{index}`", self.show(self.ty(base)))),
        }
    }

    #[inline(never)]
    pub(super) fn index(&mut self, base: ExprId, index: ExprId, span: Span) -> NodeId {
        let base = self.check(base, None);
        let mut base = self.auto_deref_fully(base);
        if let TyKind::Adt(..) = self.kind(self.ty(base)) {
            if let Some(element) = self.register_element(base, index, span) {
                return element;
            }
            base = self.as_view(base).unwrap_or(base);
        }
        let element = match self.kind(self.ty(base)) {
            TyKind::Array(element, _) | TyKind::Slice(element) => *element,
            TyKind::Str => Ty::U8,
            TyKind::Error => Ty::ERROR,
            _ => {
                let ty = self.ty(base);
                let diagnostic = Diagnostic::error(self.span(base), format!("`{}` cannot be indexed", self.show(ty)));
                self.report(match self.kind(ty) {
                    _ if self.infer.is_map(ty) => diagnostic.note("it has `.get(&key)` and `.insert(key, value)`"),
                    TyKind::Tuple(_) => diagnostic.note("its parts are `.0`, `.1` and so on"),
                    TyKind::Pointer(..) => diagnostic.note("write `*pointer.add(index)`"),
                    TyKind::Optional(_) | TyKind::Fallible(_) => diagnostic.note(UNWRAPPING),
                    _ => diagnostic,
                });
                self.check(index, Some(Ty::ERROR));
                return self.error_node(span);
            }
        };
        const WHY: &str = "an index is an integer";
        let ExprKind::Range { start, end, inclusive } = self.body[index].kind else {
            let index = self.integer(index, Ty::USIZE, WHY);
            return self.typed.add_with(|| Kind::Index { base, index, checked: true }, element, span);
        };
        let [start, end] = [start, end].map(|bound| bound.map(|bound| self.integer(bound, Ty::USIZE, WHY)));
        let ty = if [Ty::STR, Ty::ERROR].contains(&self.ty(base)) {
            self.ty(base)
        } else {
            self.intern(TyKind::Slice(element))
        };
        self.add(Kind::Slice { base, start, end, inclusive }, ty, span)
    }

    /// `action` completes "cannot ... this".
    pub(super) fn require_writable(&mut self, node: NodeId, behind_borrow: bool, action: &str) {
        let Some((why, culprit)) = write_problem(&self.typed, &self.infer, node, behind_borrow) else {
            return self.note_write(node);
        };
        if self.infer.has_error(self.ty(node)) {
            return;
        }
        let span = self.span(node);
        let mut diagnostic = Diagnostic::error(span, format!("cannot {action} `{}`: {why}", self.text(span)));
        if matches!(self.node(culprit), Kind::Contents(_)) && self.ty(culprit) != Ty::STR
            || matches!(*self.node(culprit), Kind::Global(id) if self.items.global(id).is_static && !self.items.global(id).is_var)
        {
            diagnostic = diagnostic.note("put what must change in a `Mutex` or an `Atomic`, from `std.sync`");
        } else if let Kind::Variable(variable) = *self.node(culprit) {
            if !self.errors.probing && !self.errors.unwritable.insert(variable) {
                return;
            }
            let variable = &self.typed.variables[variable];
            let is_borrow = why.contains("behind");
            diagnostic = match variable.origin {
                Origin::Let(Some(keyword)) if !is_borrow => diagnostic.fix("declare it with `var`", keyword, "var"),
                Origin::Parameter
                    if !is_borrow
                        && self.text(variable.name) == "self"
                        && matches!(self.kind(variable.ty), TyKind::Ref(..)) =>
                {
                    diagnostic.fix("assign to what it borrows", Span::point(span.start), "*")
                }
                Origin::Parameter if !is_borrow => {
                    diagnostic.fix("make the parameter a `var`", Span::point(variable.name.start), "var ")
                }
                Origin::Pattern => diagnostic
                    .related(variable.name, "bound here")
                    .note("a pattern's names only look; over `&+subject`, they are `&+` borrows of its parts"),
                Origin::Parameter => self.suggest_exclusive_parameter(diagnostic, variable.name),
                _ => diagnostic.related(variable.name, "declared here"),
            };
        }
        self.report(diagnostic);
    }

    fn suggest_exclusive_parameter(&self, diagnostic: Diagnostic, name: Span) -> Diagnostic {
        let after = self.text(Span::new(name.end, self.file.end()));
        let declared =
            after.trim_start().strip_prefix(':').map(str::trim_start).filter(|ty| ty.starts_with(['&', '*']));
        match declared {
            _ if self.text(name) == "self" => diagnostic.fix("take `&+self`", Span::point(name.start), "+"),
            Some(ty) => diagnostic.fix("make it writable", Span::point(self.file.end() - ty.len() as u32 + 1), "+"),
            None => diagnostic.related(name, "declared here"),
        }
    }

    /// Tells the enclosing closures that they change what they captured.
    pub(super) fn note_write(&mut self, place: NodeId) {
        let mut root = place;
        while let Some(base) = self.node(root).base() {
            if matches!(self.kind(self.ty(base)), TyKind::Pointer(..)) {
                return;
            }
            root = base;
        }
        let (&Kind::Variable(variable), false) = (self.node(root), self.errors.probing) else { return };
        self.frames.note_write(variable, self.typed.variables[variable].depth, self.span(place));
    }

    /// Borrows a place that is known to allow it.
    pub(super) fn borrow(&mut self, access: Access, place: NodeId, deferred: bool, span: Span) -> NodeId {
        self.add(Kind::Borrow { access, place, deferred }, self.items.types.borrow(access, self.ty(place)), span)
    }

    pub(super) fn checked_borrow(&mut self, access: Access, place: NodeId, deferred: bool, span: Span) -> NodeId {
        if is_packed(&self.typed, &self.infer, place) {
            let diagnostic = Diagnostic::error(span, "a packed field cannot be borrowed, since it may be misaligned");
            self.report(diagnostic.note("copy it to a variable first"));
        } else if access == Access::Write && self.as_bit_field(place).is_some() {
            self.report(Diagnostic::error(span, "a bit-field has no address").note("copy it to a variable first"));
        } else if access == Access::Write {
            self.require_writable(place, false, "change");
        }
        self.borrow(access, place, deferred, span)
    }

    /// A `&` that the compiler adds, as for a receiver. For a packed or volatile place it borrows a copy.
    pub(super) fn implicit_borrow(&mut self, place: NodeId) -> NodeId {
        let place = if is_packed(&self.typed, &self.infer, place) || self.lends_a_copy(place) {
            self.unpacked(place)
        } else {
            place
        };
        self.borrow(Access::Read, place, false, self.span(place))
    }

    fn unpacked(&mut self, place: NodeId) -> NodeId {
        let (ty, span) = (self.ty(place), self.span(place));
        let Kind::Slice { base, start, end, inclusive } = *self.node(place) else {
            return self.add(Kind::Temporary(place), ty, span);
        };
        let base = self.unpacked(base);
        self.add(Kind::Slice { base, start, end, inclusive }, ty, span)
    }

    #[inline(never)]
    pub(super) fn explicit_borrow(&mut self, access: Access, operand: ExprId, hint: Hint, span: Span) -> NodeId {
        let target = match self.infer.without_wrappers(hint).map(|hint| self.kind(hint)) {
            Some(TyKind::Ref(_, target)) => Some(*target),
            Some(TyKind::ClosureView(..)) if matches!(self.body[operand].kind, ExprKind::Closure(_)) => {
                return self.check(operand, hint);
            }
            _ => None,
        };
        let mut place = self.check(operand, target);
        // An array stays one for now, in case its borrow is to meet that of a `Vec` as a slice.
        let is_settled = |target| self.infer.unknown_kind(target).is_none() && !self.infer.is_vec(target);
        if !self.node(place).is_place() && target.is_some_and(is_settled) {
            place = self.coerce_to_hint(place, target);
        }
        if access == Access::Read && matches!(self.kind(self.ty(place)), TyKind::Closure(..)) {
            self.note_lent(place);
        }
        self.checked_borrow(access, place, false, span)
    }

    pub(super) fn require_sized(&mut self, node: NodeId) {
        let (ty, span) = (self.ty(node), self.span(node));
        if !ty.is_primitive() && self.items.types.is_unsized(ty) {
            let diagnostic = Diagnostic::error(
                span,
                format!("`{}` has no size of its own, so it can only be borrowed", self.show(ty)),
            );
            self.report(diagnostic.fix("borrow it", Span::point(span.start), "&"));
            self.typed.nodes[node].ty = Ty::ERROR;
        }
    }

    /// Uses a node as a value. A place that holds a `&+` is reborrowed, and not moved.
    pub(super) fn value(&mut self, node: NodeId) -> NodeId {
        if self.ty(node).is_primitive() || !self.node(node).is_place() {
            return node;
        }
        match self.kind(self.ty(node)) {
            TyKind::Ref(Access::Write, target) => {
                let place = self.typed.deref(node, *target);
                let access =
                    if is_writable(&self.typed, &self.infer, place, false) { Access::Write } else { Access::Read };
                self.checked_borrow(access, place, true, self.span(node))
            }
            TyKind::ClosureView(Access::Write, _) => self.view_closure(Access::Write, node, self.ty(node), true),
            _ => {
                self.require_sized(node);
                node
            }
        }
    }

    pub(super) fn view_closure(&mut self, access: Access, place: NodeId, view: Ty, behind_borrow: bool) -> NodeId {
        if access == Access::Write {
            self.require_writable(place, behind_borrow, "call or lend the `fn+`");
        }
        self.add(Kind::ViewClosure { access, place }, view, self.span(place))
    }

    /// Moves out of a place where `move` need not be written: a result, a block's value or a receiver.
    pub(super) fn move_implicitly(&mut self, node: NodeId) -> NodeId {
        let ty = self.ty(node);
        let is_lent = matches!(self.kind(ty), TyKind::Ref(..) | TyKind::ClosureView(..));
        if ty.is_primitive() || is_lent || !self.node(node).is_place() {
            return self.value(node);
        }
        self.require_sized(node);
        self.add(Kind::Move(node), self.ty(node), self.span(node))
    }
}
