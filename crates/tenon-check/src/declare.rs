//! Resolves each declaration the first time that it is asked for.

use tenon_base::{Diagnostic, Span};
use tenon_syntax::ast;

use crate::attributes::Site;
use crate::items::*;
use crate::lazy::{Knot, MAX_CHAIN};
use crate::program::AdtSyntax;
use crate::resolve::Scope;
use crate::ty::{Access, IntKind, MAX_WEIGHT, Ty, TyKind};
use crate::{Program, Value};

impl Program {
    pub(crate) fn report_knot(&self, knot: Knot, name: Span) {
        let text = self.text(name);
        self.error(
            name,
            match knot {
                Knot::Cycle => format!("`{text}` is defined in terms of itself"),
                Knot::Chain => {
                    format!("`{text}` is reached through more than {MAX_CHAIN} declarations that each need the next, or through deeply nested ones")
                }
            },
        );
    }

    #[inline]
    pub fn adt(&self, id: AdtId) -> &Adt {
        let declared = &self.declarations.adts[id];
        let stand_in = |knot| {
            self.report_knot(knot, declared.syntax.name());
            let variant = Variant { name: String::new(), span: Span::NONE, fields: Vec::new(), discriminant: 0 };
            Adt { variants: vec![variant], ..self.adt_outline(id) }
        };
        declared.resolved.force(|| self.resolve_adt(id), stand_in)
    }

    #[inline]
    pub fn function(&self, id: FunctionId) -> &Function {
        let declared = &self.declarations.functions[id];
        let stand_in = |knot| {
            self.report_knot(knot, declared.syntax.function.name);
            self.function_outline(id)
        };
        declared.resolved.force(|| self.resolve_function(id), stand_in)
    }

    pub fn global(&self, id: GlobalId) -> &Global {
        let declared = &self.declarations.globals[id];
        let stand_in = |knot| {
            self.report_knot(knot, declared.syntax.global.name);
            self.global_outline(id)
        };
        declared.resolved.force(|| self.resolve_global(id), stand_in)
    }

    pub(crate) fn alias(&self, id: AliasId) -> Ty {
        let declared = &self.declarations.aliases[id];
        let resolve = || {
            self.attributes(declared.module, &declared.header.attributes, Site::Other);
            let scope = Scope::of_module(declared.module);
            let generics = self.resolve_generics(scope, &declared.syntax.generics);
            let ty = self.resolve_type(Scope { params: &generics.params, ..scope }, &declared.syntax.ty);
            self.limit_weight(ty, declared.syntax.name)
        };
        *declared.resolved.force(resolve, |knot| {
            self.report_knot(knot, declared.syntax.name);
            Ty::ERROR
        })
    }

    pub fn interface(&self, id: InterfaceId) -> &Interface {
        let declared = &self.declarations.interfaces[id];
        let head = &declared.syntax.head;
        let with = |written: &[ast::Generic]| {
            let ty = self.types.intern(TyKind::Param { index: 0, name: Span::NONE });
            let this = [GenericParam { ty, is_size: false, bounds: Vec::new(), written_bounds: 1, is_damaged: false }];
            let scope = Scope { params: &this, self_ty: Some(ty), ..Scope::of_module(declared.module) };
            let mut generics = self.resolve_generics(scope, written);
            generics.params[0].bounds = vec![Bound::Interface(id, generics.identity()[1..].into())];
            Interface {
                name: self.text(head.name).into(),
                span: head.name,
                generics,
                methods: declared.syntax.methods.clone(),
            }
        };
        declared.resolved.force(
            || with(&head.generics),
            |knot| {
                self.report_knot(knot, head.name);
                with(&[])
            },
        )
    }

    pub fn implementation(&self, id: ImplId) -> &Impl {
        let declared = &self.declarations.impls[id];
        let (syntax, module) = (&declared.syntax, declared.module);
        let with = |generics, subject, interface| Impl {
            span: syntax.span,
            module,
            generics,
            subject,
            interface,
            methods: syntax.methods.clone(),
            constants: syntax.constants.clone(),
        };
        let resolve = || {
            let generics = self.resolve_generics(Scope::of_module(module), &syntax.head.generics);
            let scope = Scope { params: &generics.params, ..Scope::of_module(module) };
            let mut subject = self.resolve_unsized(scope, &syntax.head.ty);
            let scope = Scope { self_ty: Some(subject), ..scope };
            let interface = syntax.head.interface.as_ref().and_then(|named| self.resolve_interface(scope, named));
            if interface.is_none() && syntax.head.interface.is_some() {
                subject = Ty::ERROR;
            }
            with(generics, subject, interface)
        };
        declared.resolved.force(resolve, |knot| {
            self.report_knot(knot, syntax.span);
            with(Generics::default(), Ty::ERROR, None)
        })
    }

    /// Types can double in size with each line that builds on the last, and every walk over them with it.
    pub(crate) fn limit_weight(&self, ty: Ty, span: Span) -> Ty {
        if self.types.weight(ty) <= MAX_WEIGHT {
            return ty;
        }
        self.error(span, format!("this type is made of more than {MAX_WEIGHT} names"));
        Ty::ERROR
    }

    /// The scope that a member of `owner` starts from.
    pub(crate) fn owner_scope(&self, module: ModuleId, owner: Owner) -> Scope<'_> {
        let (params, self_ty) = match owner {
            Owner::Module => return Scope::of_module(module),
            Owner::Impl(id) => (&self.implementation(id).generics.params, self.implementation(id).subject),
            Owner::Interface(id) => (&self.interface(id).generics.params, self.interface(id).generics.params[0].ty),
        };
        Scope { params, self_ty: Some(self_ty), ..Scope::of_module(module) }
    }

    fn adt_outline(&self, id: AdtId) -> Adt {
        let declared = &self.declarations.adts[id];
        let syntax = &declared.syntax;
        Adt {
            name: self.text(syntax.name()).into(),
            span: syntax.name(),
            module: declared.module,
            kind: match syntax {
                AdtSyntax::Struct(record) if record.kind == ast::StructKind::Union => AdtKind::Union,
                AdtSyntax::Struct(_) => AdtKind::Struct,
                AdtSyntax::Enum(_) => AdtKind::Enum,
            },
            generics: Generics::default(),
            variants: Vec::new(),
            variant_positions: Default::default(),
            tag: Ty::I32,
            is_copy: syntax.is_copy(),
            packed: false,
            align: None,
            drops_elements: false,
        }
    }

    fn resolve_adt(&self, id: AdtId) -> Adt {
        let declared = &self.declarations.adts[id];
        let outline = self.adt_outline(id);
        let site = if outline.kind == AdtKind::Enum { Site::Enum } else { Site::Struct };
        let attributes = self.attributes(declared.module, &declared.header.attributes, site);
        let generics = self.resolve_generics(Scope::of_module(declared.module), declared.syntax.generics());
        let self_ty = Some(self.types.intern(TyKind::Adt(id, generics.identity())));
        let scope = Scope { params: &generics.params, self_ty, ..Scope::of_module(declared.module) };
        let (variants, tag) = match &declared.syntax {
            AdtSyntax::Struct(record) => {
                let field = |field: &ast::Field| {
                    if let Some(attribute) = field.header.attributes.first() {
                        self.error(attribute.span, "a field takes no attributes");
                    }
                    let (name, ty) = (self.text(field.name).into(), self.resolve_type(scope, &field.ty));
                    Field { name, span: field.name, ty, public: field.header.public }
                };
                let fields = record.fields.iter().map(field).collect();
                (vec![Variant { name: outline.name.clone(), span: record.name, fields, discriminant: 0 }], Ty::I32)
            }
            AdtSyntax::Enum(choice) => self.resolve_variants(scope, choice),
        };
        let (packed, align, drops_elements) = (attributes.packed, attributes.align, attributes.drops_elements);
        let named = variants.iter().filter(|_| outline.kind == AdtKind::Enum).map(|variant| variant.name.clone());
        let variant_positions = named.zip(0..).collect();
        Adt { generics, variants, variant_positions, tag, packed, align, drops_elements, ..outline }
    }

    fn resolve_variants(&self, scope: Scope, choice: &ast::Enum) -> (Vec<Variant>, Ty) {
        let has_payloads = choice.variants.iter().any(|variant| !variant.payload.is_empty());
        let mut tag = match choice.variants.len() {
            _ if !has_payloads || choice.variants.iter().any(|variant| variant.discriminant.is_some()) => IntKind::I32,
            0..=0x100 => IntKind::U8,
            0x101..=0x1_0000 => IntKind::U16,
            _ => IntKind::U32,
        };
        if let Some(written) = &choice.tag {
            match self.resolve_type(scope, written) {
                Ty::ERROR => {}
                ty => match ty.int_kind() {
                    Some(kind) => tag = kind,
                    None => self.error(written.span, "an enum's tag has an integer type"),
                },
            }
        }
        let mut next = 0;
        let mut taken = rustc_hash::FxHashMap::default();
        let mut variants = Vec::with_capacity(choice.variants.len());
        for variant in &choice.variants {
            let written =
                variant.discriminant.as_ref().and_then(|body| self.evaluate(scope, body, body.root, tag.ty()));
            let discriminant = if let Some(Value::Int(value)) = written { value } else { next };
            next = discriminant + 1;
            let name = self.text(variant.name);
            if discriminant == tag.range(self.target.word_bytes()).end() + 1 {
                self.error(
                    variant.name,
                    format!("`{name}` would be {discriminant}, which does not fit in `{}`", tag.name()),
                );
            }
            if let Some(earlier) = taken.insert(discriminant, variant.name) {
                let diagnostic = Diagnostic::error(variant.name, format!("two variants have the value {discriminant}"));
                self.report(diagnostic.related(earlier, "the first"));
            }
            let field = |ty: &ast::Type| Field {
                name: String::new(),
                span: ty.span,
                ty: self.resolve_type(scope, ty),
                public: true,
            };
            let fields = variant.payload.iter().map(field).collect();
            variants.push(Variant { name: name.into(), span: variant.name, fields, discriminant });
        }
        (variants, tag.ty())
    }

    fn function_outline(&self, id: FunctionId) -> Function {
        let declared = &self.declarations.functions[id];
        let (syntax, owner) = (&declared.syntax.function, declared.syntax.owner);
        let from_interface = match owner {
            Owner::Module => None,
            Owner::Impl(id) => self.declarations.impls[id].syntax.head.interface.as_ref().map(|_| true),
            Owner::Interface(id) => Some(self.declarations.interfaces[id].header.public),
        };
        Function {
            name: self.text(syntax.name).into(),
            span: syntax.name,
            module: declared.module,
            owner,
            kind: declared.syntax.kind.unwrap_or(FunctionKind::Ordinary),
            generics: Generics::default(),
            params: Vec::new(),
            result: Ty::ERROR,
            has_receiver: false,
            variadic: syntax.variadic.is_some(),
            is_unsafe: syntax.is_unsafe,
            public: from_interface.unwrap_or(declared.header.public),
            attributes: FunctionAttributes::default(),
        }
    }

    fn resolve_function(&self, id: FunctionId) -> Function {
        let declared = &self.declarations.functions[id];
        let syntax = &declared.syntax.function;
        let outline = self.function_outline(id);
        let site = if syntax.linkage == ast::Linkage::Extern { Site::Extern } else { Site::Function };
        let attributes = self.attributes(declared.module, &declared.header.attributes, site);
        let outer = self.owner_scope(declared.module, outline.owner);
        let generics = self.resolve_generics(outer, &syntax.generics);
        let scope = Scope { params: &generics.params, ..outer };
        let receiver = syntax.receiver.map(|receiver| {
            let subject = scope.self_ty.unwrap_or_else(|| {
                self.error(receiver.span, "only a function in an `impl` or `interface` takes `self`");
                Ty::ERROR
            });
            let ty = match receiver.kind {
                ast::ReceiverKind::Value { .. } => subject,
                ast::ReceiverKind::Shared => self.types.borrow(Access::Read, subject),
                ast::ReceiverKind::Exclusive => self.types.borrow(Access::Write, subject),
            };
            Parameter { name: "self".into(), span: receiver.name, ty }
        });
        let written = syntax.parameters.iter().map(|param| Parameter {
            name: self.text(param.name).into(),
            span: param.name,
            ty: self.resolve_type(scope, &param.ty),
        });
        let params = receiver.into_iter().chain(written).collect();
        let kind = match syntax.linkage {
            ast::Linkage::Extern => FunctionKind::Extern(self.resolve_convention(syntax.convention.as_ref())),
            ast::Linkage::Export => FunctionKind::Export(self.resolve_convention(syntax.convention.as_ref())),
            ast::Linkage::Tenon if attributes.intrinsic => FunctionKind::Intrinsic,
            ast::Linkage::Tenon if syntax.body.is_none() && matches!(outline.owner, Owner::Interface(_)) => {
                FunctionKind::Required
            }
            ast::Linkage::Tenon => outline.kind,
        };
        let result = match &syntax.result {
            Some(written) => self.resolve_type(scope, written),
            None if kind == FunctionKind::Test => self.types.intern(TyKind::Fallible(Ty::VOID)),
            None => Ty::VOID,
        };
        let has_receiver = syntax.receiver.is_some();
        Function { kind, generics, params, result, has_receiver, attributes: attributes.function, ..outline }
    }

    fn global_outline(&self, id: GlobalId) -> Global {
        let declared = &self.declarations.globals[id];
        let span = declared.syntax.global.name;
        Global {
            name: self.text(span).into(),
            span,
            module: declared.module,
            ty: Ty::ERROR,
            value: Value::Int(0),
            is_static: declared.syntax.is_static,
            is_imported: false,
            section: None,
            align: None,
        }
    }

    fn resolve_global(&self, id: GlobalId) -> Global {
        let declared = &self.declarations.globals[id];
        let syntax = &declared.syntax.global;
        let site = if declared.syntax.is_static { Site::Static } else { Site::Constant };
        let attributes = self.attributes(declared.module, &declared.header.attributes, site);
        let outer = self.owner_scope(declared.module, declared.syntax.owner);
        // A constant has one value, whatever the impl's arguments.
        let scope = Scope { params: &[], self_ty: outer.self_ty.filter(|&ty| !self.types.has_params(ty)), ..outer };
        let ty = self.resolve_type(scope, &syntax.ty);
        let outline =
            Global { section: attributes.function.section, align: attributes.align, ..self.global_outline(id) };
        if attributes.imported || outline.is_static && self.headers.globals.contains_key(&id) {
            return Global { ty, is_imported: true, ..outline };
        }
        if !outline.is_static && !self.require_constant_type(ty, syntax.ty.span) {
            return outline;
        }
        match self.evaluate(scope, &syntax.value, syntax.value.root, ty) {
            Some(value) => Global { ty, value, ..outline },
            None => outline,
        }
    }

    pub(crate) fn require_constant_type(&self, ty: Ty, span: Span) -> bool {
        let fits = self.is_copy(ty, &Generics::default()) || self.types.has_error(ty);
        if !fits {
            let diagnostic = Diagnostic::error(span, format!("a constant cannot be a `{}`", self.show(ty)));
            self.report(diagnostic.note("each use of a constant is a copy, so its type must be `Copy`"));
        }
        fits
    }
}
