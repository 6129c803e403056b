//! Finds the method, function or constant that a type has under a name.

use tenon_base::{Diagnostic, Span};
use tenon_names::{Definition, FunctionId, GlobalId, Nearness, Owner, suggest};
use tenon_syntax::ast::{self, ExprId};
use tenon_types::validate::unmet_bound;
use tenon_types::{Access, Bound, FunctionKind, Infer, Member, Ty, TyKind, Tys, UnknownKind, Verdict};

use super::Checker;
use super::expr::Hint;
use super::path::Meaning;
use crate::members::{
    collecting_variant, has_field, inherent_candidates, is_visible, member_names, takes_self, view_variant,
};
use crate::state::decisions::Pass;
use crate::state::obligations::UNWRAPPING;
use crate::tree::{Conversion, Kind, NodeId};

pub(super) enum Found {
    /// With the type arguments of its impl or interface.
    Function(FunctionId, Tys),
    Constant(GlobalId),
}

impl<'p> Checker<'p> {
    /// Finds a method, function or constant. The type's own members come before those of its interfaces.
    pub(super) fn find_member(&mut self, ty: Ty, name: Span, is_method: bool) -> Option<Found> {
        if let TyKind::Adt(adt, arguments) = self.kind(ty)
            && let Some(default) = self.items.names.derived_default(*adt, name)
        {
            return Some(Found::Function(default, arguments.iter().copied().collect()));
        }
        let found = self.find_inherent(ty, name, is_method).or_else(|| self.find_interface_method(ty, name, is_method));
        found.inspect(|found| self.note_member(ty, name, found))
    }

    fn find_inherent(&mut self, ty: Ty, name: Span, is_method: bool) -> Option<Found> {
        for (block, member) in inherent_candidates(&self.infer, ty, self.text(name)) {
            if !is_visible(self.items, self.module, member) || (is_method && !takes_self(self.items, member)) {
                continue;
            }
            let attempt = |infer: &mut Infer| infer.apply_impl(block, ty, &[], 0);
            match (self.infer.commit_if(attempt, |outcome| outcome.0 != Verdict::No), member) {
                ((Verdict::No, _), _) => {}
                ((_, inherited), Member::Function(id)) => return Some(Found::Function(id, inherited)),
                (_, Member::Constant(id)) => return Some(Found::Constant(id)),
            }
        }
        None
    }

    fn find_interface_method(&mut self, ty: Ty, name: Span, is_method: bool) -> Option<Found> {
        let items = self.items;
        let mut found: Vec<(FunctionId, Tys)> = Vec::new();
        for &id in items.interface_methods(self.text(name)) {
            let function = items.function(id);
            let Owner::Interface(interface) = function.owner else { continue };
            if let TyKind::Dyn(own, arguments) = self.kind(ty)
                && *own == interface
            {
                return Some(Found::Function(id, [ty].iter().chain(arguments).copied().collect()));
            }
            if !is_visible(self.items, self.module, Member::Function(id)) || (is_method && !function.has_receiver) {
                continue;
            }
            let arguments = self.infer.fresh_arguments(function.generics.inherited - 1, Span::NONE);
            if self.infer.probe(|infer| infer.solve(ty, &Bound::Interface(interface, arguments.clone()))) != Verdict::No
            {
                found.push((id, [ty].iter().chain(&arguments).copied().collect()));
            }
        }
        // The nearest interface wins, so that a new method in the library cannot break a program.
        if found.len() > 1 {
            let nearest = found.iter().filter_map(|(id, _)| self.nearness(*id)).min();
            found.retain(|(id, _)| self.nearness(*id) == nearest);
        }
        if let [(first, _), (second, _), ..] = found[..] {
            let [first, second] = [first, second].map(|id| items.function_name(id, &[]));
            let diagnostic = Diagnostic::error(name, format!("this could be `{first}` or `{second}`"));
            self.report(diagnostic.note(format!("call it through its interface, as in `{first}(&value)`")));
        }
        found.into_iter().next().map(|(id, inherited)| Found::Function(id, inherited))
    }

    /// `None` for a function that is not an interface's.
    fn nearness(&self, method: FunctionId) -> Option<Nearness> {
        let function = self.items.function(method);
        let Owner::Interface(interface) = function.owner else { return None };
        Some(self.items.names.modules.nearness(self.module, interface, function.module))
    }

    /// Finds the method on the first receiver that has it. That of an interface which is not imported is a last resort:
    /// otherwise any package could take over `name.trim()`, by giving `String` a `trim`.
    fn find_on_receivers(&mut self, receivers: &[NodeId], name: Span) -> Option<(NodeId, Found)> {
        let mut last_resort = None;
        for &node in receivers {
            match self.find_member(self.ty(node), name, true) {
                Some(Found::Function(id, types)) if self.nearness(id) == Some(Nearness::NotImported) => {
                    last_resort.get_or_insert((node, Found::Function(id, types)));
                }
                Some(found) => return Some((node, found)),
                None => {}
            }
        }
        last_resort
    }

    /// Finds a member that would fit if it were public or its bounds were met, so that the error can say which.
    pub(super) fn find_near_miss(&mut self, ty: Ty, name: Span) -> Option<Found> {
        let items = self.items;
        for (block, member) in inherent_candidates(&self.infer, ty, self.text(name)) {
            let block = items.implementation(block);
            let hidden = !is_visible(self.items, self.module, member);
            let is_blanket = matches!(items.kind(block.subject), TyKind::Param { .. });
            let inherited = self.infer.fresh_arguments(block.generics.params.len(), Span::NONE);
            if (is_blanket && !self.infer.is_number(ty))
                || (hidden && !items.names.modules.in_same_package(self.module, block.module))
            {
                continue;
            }
            if self.infer.unify(items.types.substitute(block.subject, &inherited), ty) {
                let (declared, found) = match member {
                    Member::Function(id) => (items.function(id).span, Found::Function(id, inherited)),
                    Member::Constant(id) => (items.global(id).span, Found::Constant(id)),
                };
                if hidden {
                    let diagnostic = Diagnostic::error(name, format!("`{}` is private to its module", self.text(name)));
                    self.report(diagnostic.related(declared, "declared here without `pub`"));
                }
                return Some(found);
            }
        }
        None
    }

    /// The places that a receiver may stand for, in the order in which they are tried. Borrows come last.
    pub(super) fn receivers(&mut self, mut node: NodeId) -> smallvec::SmallVec<[NodeId; 4]> {
        let mut all = smallvec::SmallVec::<[NodeId; 4]>::new();
        let mut owners = 0;
        loop {
            let ty = self.require_known(self.ty(node), self.span(node));
            if self.infer.unknown_kind(ty).is_some() && !self.is_surveying() {
                self.infer.unify(ty, self.infer.with_defaults(ty));
            }
            let is_borrow = matches!(self.kind(ty), TyKind::Ref(..));
            all.insert(owners, node);
            owners += usize::from(!is_borrow);
            node = match self.kind(ty) {
                TyKind::Pointer(Access::Write, target) => {
                    self.typed.converted(Conversion::Weaken, node, self.intern(TyKind::Pointer(Access::Read, *target)))
                }
                _ => match self.auto_deref(node).or_else(|| self.as_view(node)) {
                    Some(next) => next,
                    None => return all,
                },
            };
        }
    }

    pub(super) fn has_method(&mut self, receiver: NodeId, name: Span) -> bool {
        self.receivers(receiver).into_iter().any(|node| self.find_member(self.ty(node), name, true).is_some())
    }

    #[inline(never)]
    pub(super) fn member_call(
        &mut self,
        base: ExprId,
        name: Span,
        type_arguments: &[ast::Type],
        arguments: &[ExprId],
        hint: Hint,
        span: Span,
    ) -> NodeId {
        let base_span = self.body[base].span;
        let owner = self.meaning(base, None);
        if matches!(owner, Meaning::Module(_) | Meaning::Type(_) | Meaning::Interface(_)) {
            let callee = self.member(owner, base_span, name, type_arguments, base_span.to(name));
            return self.call(callee, base_span.to(name), arguments, hint, span);
        }
        let receiver = self.meaning_as_value(owner, None, base_span);
        self.offer_value_members(receiver, name);
        if let Some(number) = self
            .infer
            .without_wrappers(hint)
            .filter(|&hint| self.infer.is_number(hint) && self.infer.is_number(self.ty(receiver)))
        {
            self.adopt_result_type(receiver, name, number);
        }
        if self.items.has_volatile()
            && self.text(name) == "len"
            && arguments.is_empty()
            && type_arguments.is_empty()
            && let Some(length) = self.volatile_length(receiver, span)
        {
            return length;
        }
        let Some((subject, id, inherited)) = self.find_method(receiver, name) else {
            let record = self.auto_deref_fully(receiver);
            let callee = match has_field(&self.infer, self.module, self.ty(record), self.text(name)) {
                true => self.field(record, name, base_span.to(name)),
                false => self.unknown_method(receiver, name),
            };
            return self.call(Meaning::Value(callee), base_span.to(name), arguments, hint, span);
        };
        self.remark_on_method(receiver, name, id, span);
        let subject_ty = self.ty(subject);
        let (id, inherited) = view_variant(&mut self.infer, id, inherited, subject_ty);
        let collecting = collecting_variant(&mut self.infer, id, hint);
        let id = collecting.map_or(id, |(variant, _)| variant);
        let function = self.items.function(id);
        let is_dyn =
            matches!(function.owner, Owner::Interface(_)) && matches!(self.kind(inherited[0]), TyKind::Dyn(..));
        let problem = match function.kind {
            FunctionKind::Drop => Some("`drop` is never called by name: write `drop value;`".into()),
            _ if !function.has_receiver => {
                Some(format!("`{}` takes no `self`: call it through its type", function.name))
            }
            _ if is_dyn && !self.items.is_virtual(id) => {
                let why = if function.params[0].ty == function.generics.params[0].ty {
                    "takes `self` by value"
                } else if function.generics.params.len() > function.generics.inherited {
                    "is generic"
                } else {
                    "mentions `Self`"
                };
                Some(format!("`{}` {why}, so a `dyn` value does not have it", function.name))
            }
            _ => None,
        };
        if let Some(problem) = problem {
            let callee = self.error(name, problem);
            return self.call(Meaning::Value(callee), name, arguments, hint, span);
        }
        inherited.iter().for_each(|&argument| self.infer.set_origin(argument, name));
        let type_arguments = self.function_arguments(id, &inherited, type_arguments, name);
        if let (Some((_, container)), Some(&last)) = (collecting, type_arguments.last()) {
            self.infer.unify(last, container);
        }
        let receiver = self.pass_receiver(subject, id);
        self.call_function(id, type_arguments, Some(receiver), name, arguments, hint, span)
    }

    /// In `let x: f32 = 2.0.sqrt();` the context reaches the literal, since the method returns its own type.
    fn adopt_result_type(&mut self, receiver: NodeId, name: Span, wanted: Ty) {
        let items = self.items;
        let returns_self = |(block, member)| matches!(member, Member::Function(id) if items.function(id).result == items.implementation(block).subject);
        if matches!(self.node(receiver), Kind::Int(_) | Kind::Large(_) | Kind::Real(_))
            && inherent_candidates(&self.infer, wanted, self.text(name)).any(returns_self)
        {
            self.infer.unify(self.ty(receiver), wanted);
        }
    }

    fn find_method(&mut self, receiver: NodeId, name: Span) -> Option<(NodeId, FunctionId, Tys)> {
        let receivers = self.receivers(receiver);
        let is_lost = |&node: &NodeId| {
            self.ty(node) == Ty::ERROR || self.infer.unknown_kind(self.ty(node)) == Some(UnknownKind::Any)
        };
        if receivers.iter().any(is_lost) || (self.is_surveying() && self.is_too_early_for(&receivers, name)) {
            return None;
        }
        let exact = self.find_on_receivers(&receivers, name);
        match exact
            .or_else(|| receivers.iter().find_map(|&node| Some((node, self.find_near_miss(self.ty(node), name)?))))?
        {
            (node, Found::Function(id, inherited)) => Some((node, id, inherited)),
            (_, Found::Constant(_)) => None,
        }
    }

    fn pass_receiver(&mut self, subject: NodeId, id: FunctionId) -> NodeId {
        match self.items.names.syntax.functions[id].syntax.function.receiver.map(|receiver| receiver.kind) {
            Some(ast::ReceiverKind::Shared) => self.implicit_borrow(subject),
            Some(ast::ReceiverKind::Exclusive) => self.checked_borrow(Access::Write, subject, true, self.span(subject)),
            _ => self.move_implicitly(subject),
        }
    }

    /// If the node is a variable that is named like an imported module which has `member`, gives its declaration.
    pub(super) fn hides_module(&self, node: NodeId, member: &str) -> Option<Span> {
        let &Kind::Variable(variable) = self.node(node) else { return None };
        let (names, declared) = (&self.items.names, self.typed.variables[variable].name);
        let Definition::Module(module) = names.lookup(self.module, self.text(declared))? else { return None };
        (names.modules[module].names.contains_key(member)).then_some(declared)
    }

    pub(super) fn explain_hidden_module(&self, diagnostic: Diagnostic, variable: Span) -> Diagnostic {
        let name = self.text(variable);
        diagnostic
            .related(variable, format!("this hides the module `{name}`"))
            .note("rename the variable, or import the module under another name with `as`")
    }

    fn unknown_method(&mut self, receiver: NodeId, name: Span) -> NodeId {
        let receivers = self.receivers(receiver);
        let (ty, text) = (self.ty(receivers[0]), self.text(name));
        self.note_wanted_vec_method(receiver, name);
        if self.decisions.pass != Pass::Final
            || receivers.iter().any(|&node| self.infer.has_error(self.ty(node)))
            || self.items.names.modules[self.module].damaged
        {
            return self.error_node(name);
        }
        if let Some(error) = self.unknown_register_member(receivers[0], name, true) {
            return error;
        }
        let diagnostic = Diagnostic::error(name, format!("`{}` has no method `{text}`", self.show(ty)));
        let names: Vec<&str> =
            receivers.iter().flat_map(|&node| member_names(&self.infer, self.module, self.ty(node))).collect();
        let interface = self
            .items
            .interface_methods(text)
            .iter()
            .find(|&&id| is_visible(self.items, self.module, Member::Function(id)));
        let diagnostic = match (self.kind(ty), interface.map(|&id| self.items.function(id).owner)) {
            _ if let Some(variable) = self.hides_module(receiver, text) => {
                return self.refuse(self.explain_hidden_module(diagnostic, variable));
            }
            (TyKind::Optional(_) | TyKind::Fallible(_), _) => diagnostic.note(UNWRAPPING),
            (&TyKind::Array(element, _), _)
                if matches!(text, "push" | "pop" | "insert" | "remove" | "extend" | "clear") =>
            {
                diagnostic.note(format!(
                    "an array's length is fixed: declare the variable as a `Vec<{}>`",
                    self.show(element)
                ))
            }
            (_, Some(Owner::Interface(interface)))
                if self.items.interface(interface).name == "Iterator" && names.contains(&"iter") =>
            {
                let diagnostic = match text {
                    "find" | "position" => diagnostic.note("only text and bytes have a search for a run of elements"),
                    _ => diagnostic,
                };
                return self.refuse(diagnostic.note(format!("an iterator has `{text}`, as in `.iter().{text}(...)`")));
            }
            (_, Some(Owner::Interface(interface))) => {
                let unmet = unmet_bound(
                    self.items,
                    self.infer.with_defaults(ty),
                    &Bound::Interface(interface, Box::default()),
                    name,
                );
                Diagnostic { related: unmet.related, ..diagnostic }.label(unmet.message)
            }
            _ => diagnostic,
        };
        self.refuse(suggest(diagnostic, (name, text), names))
    }
}
