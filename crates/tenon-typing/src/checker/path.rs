//! What a name or a dotted path means inside a body.

use tenon_base::{Diagnostic, Span};
use tenon_names::{Definition, FunctionId, GlobalId, InterfaceId, ModuleId, Symbol, suggest};
use tenon_syntax::ast::{self, ExprId, ExprKind};
use tenon_types::resolve::{TypeName, apply_arguments, find_param, param_symbol, resolve_arguments, type_name};
use tenon_types::{Access, CConvention, FnType, FunctionKind, GenericParam, Ty, TyKind, Tys};

use super::Checker;
use super::expr::Hint;
use super::method::Found;
use crate::members::member_names;
use crate::state::scopes::LocalName;
use crate::tree::{Kind, NodeId, VariableId};

pub(super) enum Meaning {
    Value(NodeId),
    Module(ModuleId),
    Type(Ty),
    Interface(InterfaceId),
    /// With an argument for every generic parameter.
    Function(FunctionId, Tys),
    Variant(Ty, u32),
    Constant(GlobalId),
    Syscall,
}

impl Checker<'_> {
    fn refuse_path(&mut self, diagnostic: Diagnostic) -> Meaning {
        Meaning::Value(self.refuse(diagnostic))
    }

    /// Applies type arguments to a type's name. If none are written, they are inferred.
    pub(super) fn instantiate_type(&mut self, name: TypeName, written: &[ast::Type], span: Span) -> Ty {
        let declarations = &self.items.names.syntax;
        match name {
            TypeName::Boxed if written.is_empty() => {
                let inner = self.fresh(span);
                self.intern(TyKind::Boxed(inner))
            }
            TypeName::Item(Definition::Adt(adt)) if written.is_empty() => {
                let arguments = self.infer.fresh_arguments(declarations.adts[adt].syntax.generics().len(), span);
                self.intern(TyKind::Adt(adt, arguments))
            }
            TypeName::Item(Definition::Alias(alias)) if written.is_empty() => {
                let arguments = self.infer.fresh_arguments(declarations.aliases[alias].syntax.generics.len(), span);
                self.items.types.substitute(self.items.alias(alias), &arguments)
            }
            _ => {
                let mut ty = apply_arguments(self.items, self.scope(), name, written, span);
                if let (TypeName::Item(Definition::Adt(_)), TyKind::Adt(adt, arguments)) = (name, self.items.kind(ty))
                    && written.len() < arguments.len()
                {
                    let params = &self.items.adt(*adt).generics.params;
                    let arguments = self.infer_omitted_codes(params, arguments.clone(), span);
                    ty = self.intern(TyKind::Adt(*adt, arguments));
                }
                self.require_well_formed(ty, span);
                ty
            }
        }
    }

    /// Completes the inherited arguments with the function's own, written or to be inferred.
    pub(super) fn function_arguments(
        &mut self,
        id: FunctionId,
        inherited: &[Ty],
        written: &[ast::Type],
        span: Span,
    ) -> Tys {
        let generics = &self.items.function(id).generics;
        let params = &generics.params[generics.inherited..];
        let own = match written {
            [] => self.infer.fresh_arguments(params.len(), span),
            _ => {
                let own =
                    resolve_arguments(self.items, self.scope(), params.iter().map(GenericParam::kind), written, span);
                if written.len() < params.len() { self.infer_omitted_codes(params, own, span) } else { own }
            }
        };
        own.iter().for_each(|&argument| self.require_well_formed(argument, span));
        inherited.iter().chain(&own).copied().collect()
    }

    pub(super) fn meaning(&mut self, expr: ExprId, hint: Hint) -> Meaning {
        self.meaning_with(expr, &[], hint)
    }

    fn meaning_with(&mut self, expr: ExprId, type_arguments: &[ast::Type], hint: Hint) -> Meaning {
        let (body, span) = (self.body, self.body[expr].span);
        match body[expr].kind {
            ExprKind::Name => self.name(span, type_arguments),
            ExprKind::Variant(name) => self.contextual_variant(name, hint, span),
            ExprKind::Generic { base, arguments } => self.meaning_with(base, &body[arguments], hint),
            ExprKind::Member { base, name } => {
                let owner = self.meaning(base, None);
                self.member(owner, body[base].span, name, type_arguments, span)
            }
            _ => Meaning::Value(self.check(expr, None)),
        }
    }

    /// The fast path for a local variable. While notes are recorded for an editor, [`Checker::meaning`] is used
    /// instead.
    #[inline]
    pub(super) fn variable_named(&self, name: Span) -> Option<VariableId> {
        match self.scopes.get(self.text(name)) {
            Some(&LocalName::Variable(variable)) if !self.items.names.notes.is_recording() => Some(variable),
            _ => None,
        }
    }

    fn name(&mut self, span: Span, type_arguments: &[ast::Type]) -> Meaning {
        let (items, text) = (self.items, self.text(span));
        self.note_name(span);
        let node = match self.scopes.get(text) {
            Some(&LocalName::Variable(variable)) => self.variable(variable, span),
            Some(&LocalName::Constant(index)) => {
                let constant = &self.scopes.constants()[index];
                self.add(Kind::Constant(constant.value.clone()), constant.ty, span)
            }
            None => match find_param(items, self.scope(), text).filter(|param| param.is_size) {
                Some(param) => {
                    items.names.notes.mention(span, || param_symbol(items, param));
                    self.add(Kind::Size(param.ty), Ty::USIZE, span)
                }
                None => return self.item(span, type_arguments),
            },
        };
        self.refuse_type_arguments(type_arguments);
        Meaning::Value(node)
    }

    pub(super) fn refuse_type_arguments(&mut self, written: &[ast::Type]) {
        if let Some(first) = written.first() {
            self.report(Diagnostic::error(first.span, "only a type or function takes type arguments"));
        }
    }

    pub(super) fn item(&mut self, span: Span, type_arguments: &[ast::Type]) -> Meaning {
        match type_name(self.items, self.scope(), span) {
            // A function may be named like a built-in type, such as `str`. The type is meant only if a dot follows.
            Some(TypeName::Complete(_))
                if let Some(function @ Definition::Function(_)) =
                    self.items.names.lookup(self.module, self.text(span))
                    && !self.text(Span::new(span.end, self.file.end())).starts_with('.') =>
            {
                self.items.names.lookup_at(self.module, span);
                self.named(TypeName::Item(function), type_arguments, span)
            }
            Some(name) => self.named(name, type_arguments, span),
            None if self.text(span) == "syscall" => Meaning::Syscall,
            None => {
                if self.errors.unknown_names.insert(self.text(span)) {
                    self.items.names.report_unknown(
                        self.module,
                        span,
                        "name",
                        self.scopes.visible().map(|(name, _)| name),
                    );
                }
                Meaning::Value(self.error_node(span))
            }
        }
    }

    fn named(&mut self, name: TypeName, type_arguments: &[ast::Type], span: Span) -> Meaning {
        let meaning = match name {
            TypeName::Item(Definition::Function(id)) => {
                return Meaning::Function(id, self.function_arguments(id, &[], type_arguments, span));
            }
            TypeName::Item(Definition::Module(module)) => Meaning::Module(module),
            TypeName::Item(Definition::Interface(interface)) => Meaning::Interface(interface),
            TypeName::Item(Definition::Global(global)) => Meaning::Constant(global),
            TypeName::Item(Definition::Error) => return Meaning::Value(self.error_node(span)),
            _ => return Meaning::Type(self.instantiate_type(name, type_arguments, span)),
        };
        self.refuse_type_arguments(type_arguments);
        meaning
    }

    pub(super) fn member(
        &mut self,
        owner: Meaning,
        owner_span: Span,
        name: Span,
        type_arguments: &[ast::Type],
        span: Span,
    ) -> Meaning {
        let (items, text) = (self.items, self.text(name));
        match owner {
            Meaning::Module(module) => {
                self.named(TypeName::Item(items.names.module_member(self.module, module, name)), type_arguments, span)
            }
            Meaning::Type(ty) => self.type_member(ty, name, type_arguments, span),
            Meaning::Interface(id) => {
                let interface = items.interface(id);
                let Some(method) = items.method_named(&interface.methods, text) else {
                    return self
                        .refuse_path(Diagnostic::error(name, format!("`{}` has no method `{text}`", interface.name)));
                };
                items.names.notes.mention(name, || Some(Symbol::Function(method)));
                let inherited = self.infer.fresh_arguments(interface.generics.params.len(), owner_span);
                Meaning::Function(method, self.function_arguments(method, &inherited, type_arguments, span))
            }
            _ => {
                let base = self.meaning_as_value(owner, None, owner_span);
                self.refuse_type_arguments(type_arguments);
                Meaning::Value(self.field(base, name, span))
            }
        }
    }

    pub(super) fn unknown_variant(&self, ty: Ty, name: Span) -> Diagnostic {
        let text = self.text(name);
        let diagnostic = Diagnostic::error(name, format!("`{}` has no variant `{text}`", self.show(ty)));
        suggest(diagnostic, (name, text), self.infer.variant_names(ty))
    }

    fn contextual_variant(&mut self, name: Span, hint: Hint, span: Span) -> Meaning {
        self.solve_pending();
        if let Some(value) = self.named_value(name, hint, span) {
            return Meaning::Value(value);
        }
        let text = self.text(name);
        match self.infer.without_wrappers(hint).inspect(|&ty| self.note_part(ty, name, true)) {
            Some(Ty::ERROR) => Meaning::Value(self.error_node(span)),
            Some(ty) if self.infer.is_enum(ty) => match self.infer.variant_named(ty, text) {
                Some(variant) => Meaning::Variant(ty, variant),
                None => self.refuse_path(self.unknown_variant(ty, name)),
            },
            Some(ty) if self.infer.unknown_kind(ty).is_none() => self
                .refuse_path(Diagnostic::error(span, format!("expected {}, found a variant", self.infer.describe(ty)))),
            _ => {
                let diagnostic = Diagnostic::error(span, format!("nothing here says which enum `.{text}` belongs to"));
                self.refuse_path(diagnostic.note(format!("name the enum, as in `Name.{text}`")))
            }
        }
    }

    fn type_member(&mut self, ty: Ty, name: Span, type_arguments: &[ast::Type], span: Span) -> Meaning {
        let text = self.text(name);
        if ty == Ty::ERROR {
            return Meaning::Value(self.error_node(span));
        }
        self.offer_type_members(ty, name);
        if let Some(variant) = self.infer.variant_named(ty, text) {
            self.note_part(ty, name, true);
            self.refuse_type_arguments(type_arguments);
            return Meaning::Variant(ty, variant);
        }
        if self.infer.is_number(ty) && matches!(text, "MIN" | "MAX") {
            return Meaning::Value(self.add(Kind::Limit { max: text == "MAX" }, ty, span));
        }
        match self.find_member(ty, name, false).or_else(|| self.find_near_miss(ty, name)) {
            Some(Found::Function(id, inherited)) => {
                self.remark_on_function(ty, name, id);
                for &argument in inherited.iter() {
                    self.infer.set_origin(argument, span);
                }
                Meaning::Function(id, self.function_arguments(id, &inherited, type_arguments, name))
            }
            Some(Found::Constant(global)) => Meaning::Constant(global),
            None if self.infer.is_enum(ty) && text.starts_with(char::is_uppercase) => {
                self.refuse_path(self.unknown_variant(ty, name))
            }
            None => {
                let diagnostic =
                    Diagnostic::error(name, format!("`{}` has no function or constant `{text}`", self.show(ty)));
                self.refuse_path(suggest(diagnostic, (name, text), member_names(&self.infer, self.module, ty)))
            }
        }
    }

    pub(super) fn meaning_as_value(&mut self, meaning: Meaning, hint: Hint, span: Span) -> NodeId {
        let what = match meaning {
            Meaning::Value(node) => return node,
            Meaning::Constant(global) => {
                return self.c_global(global, hint, span).unwrap_or_else(|| self.global(global, span));
            }
            Meaning::Function(id, arguments) => return self.function_value(id, arguments, hint, span),
            Meaning::Variant(ty, variant) if self.items.field_types(self.infer.shallow(ty), variant).is_empty() => {
                return self.variant(ty, variant, &[], hint, span);
            }
            Meaning::Variant(ty, variant) if let Some(error) = self.braces_needed(ty, variant, span) => {
                return self.refuse(error);
            }
            Meaning::Variant(ty, variant)
                if matches!(
                    self.infer.without_wrappers(hint).map(|hint| self.kind(hint)),
                    Some(TyKind::Closure(..) | TyKind::ClosureView(..))
                ) =>
            {
                return self.constructor(ty, variant, hint, span);
            }
            Meaning::Variant(..) => {
                return self.error(span, format!("`{}` needs its payload, in parentheses", self.text(span)));
            }
            Meaning::Type(Ty::ERROR) => return self.error_node(span),
            Meaning::Module(_) => "a module",
            Meaning::Type(_) => "a type",
            Meaning::Interface(_) => "an interface",
            Meaning::Syscall => "built in",
        };
        self.error(span, format!("`{}` is {what}, not a value", self.text(span)))
    }

    fn function_value(&mut self, id: FunctionId, arguments: Tys, hint: Hint, span: Span) -> NodeId {
        let (function, types) = (self.items.function(id), &self.items.types);
        self.require_bounds(id, &arguments, span);
        let wanted = self.infer.without_wrappers(hint).map(|hint| self.kind(hint));
        let promises = match wanted {
            Some(
                TyKind::Closure(_, wanted)
                | TyKind::ClosureView(_, wanted)
                | TyKind::CFunction { signature: wanted, .. },
            ) => wanted.promises,
            _ => function.attributes.promises,
        };
        let params = function.params.iter().map(|param| types.substitute(param.ty, &arguments)).collect();
        let signature = FnType::new(params, types.substitute(function.result, &arguments), promises);
        let variadic = function.variadic;
        let kind = match (wanted, function.kind) {
            (Some(TyKind::CFunction { .. }), FunctionKind::Extern(convention) | FunctionKind::Export(convention))
            | (None | Some(TyKind::Unknown(_) | TyKind::Pointer(..)), FunctionKind::Extern(convention)) => {
                TyKind::CFunction { signature, convention, variadic }
            }
            (Some(&TyKind::CFunction { convention, .. }), _) => TyKind::CFunction { signature, convention, variadic },
            (Some(TyKind::Pointer(..)), _) => {
                TyKind::CFunction { signature, convention: CConvention::Platform, variadic }
            }
            (_, kind) if function.is_unsafe || matches!(kind, FunctionKind::Extern(_)) => {
                let diagnostic = Diagnostic::error(
                    span,
                    format!("`{}` is not safe to call, so it cannot be a closure", function.name),
                );
                return self.refuse(diagnostic.note("write a closure that calls it inside `unsafe`"));
            }
            (Some(kind @ (TyKind::Closure(access, wanted) | TyKind::ClosureView(access, wanted))), _) => {
                let code = self.choose_code(TyKind::Code(id, None, arguments.clone()), wanted.code, span);
                let form = if let TyKind::Closure(..) = kind { TyKind::Closure } else { TyKind::ClosureView };
                form(*access, FnType { is_move: wanted.is_move, code, ..signature })
            }
            _ => TyKind::Closure(Access::Read, signature),
        };
        self.add(Kind::Function(id, arguments), self.intern(kind), span)
    }
}
