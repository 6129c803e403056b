//! Resolves each declaration the first time that it is asked for.

use crate::item::Link;
use tenon_base::{Diagnostic, Span};
use tenon_names::Anchor;
use tenon_names::ItemId;
use tenon_names::RelativeSpan;
use tenon_names::{
    AdtId, AdtSyntax, AliasId, FunctionId, FunctionRole, GlobalId, ImplId, InterfaceId, ModuleId, Owner,
};
use tenon_syntax::ast;

use crate::item::{
    Adt, AdtKind, Bound, Field, Function, FunctionAttributes, FunctionKind, GenericParam, Generics, Global, Impl,
    Interface, Parameter, Variant,
};
use crate::items::Items;
use crate::items::attributes::{Site, read_attributes, read_keeps, read_owns};
use crate::items::opaque::resolve_result;
use crate::items::resolve::{
    Scope, resolve_convention, resolve_generics, resolve_interface, resolve_type, resolve_unsized,
};
use crate::lazy::{LazyError, MAX_CHAIN};
use crate::ty::{Access, IntKind, MAX_WEIGHT, Ty, TyKind};
use crate::value::Value;

impl Items {
    #[inline]
    pub fn adt(&self, id: AdtId) -> &Adt {
        let declared = &self.names.syntax.adts[id];
        let placeholder = |error| {
            report_lazy_error(self, error, declared.syntax.name());
            let variant =
                Variant { name: String::new(), span: RelativeSpan::default(), fields: Vec::new(), discriminant: 0 };
            Adt { variants: vec![variant], ..adt_outline(self, id) }
        };
        self.adts[id].force(|| resolve_adt(self, id), placeholder)
    }

    #[inline]
    pub fn function(&self, id: FunctionId) -> &Function {
        self.functions[id].get().unwrap_or_else(|| self.unresolved_function(id))
    }

    #[cold]
    fn unresolved_function(&self, id: FunctionId) -> &Function {
        let declared = &self.names.syntax.functions[id];
        // A build resolves only those of the library's signatures that it uses. A check of the whole finds any cycle.
        if !self.names.warns_in_library && self.names.modules.in_std(declared.module) {
            return self.functions[id].force_acyclic(|| resolve_function(self, id));
        }
        let placeholder = |error| {
            report_lazy_error(self, error, declared.syntax.function.name);
            function_outline(self, id)
        };
        self.functions[id].force(|| resolve_function(self, id), placeholder)
    }

    pub fn global(&self, id: GlobalId) -> &Global {
        let declared = &self.names.syntax.globals[id];
        let placeholder = |error| {
            report_lazy_error(self, error, declared.syntax.global.name);
            global_outline(self, id)
        };
        self.globals[id].force(|| resolve_global(self, id), placeholder)
    }

    pub fn alias(&self, id: AliasId) -> Ty {
        let declared = &self.names.syntax.aliases[id];
        let resolve = || {
            read_attributes(self, declared.module, &declared.header.attributes, Site::Other);
            let scope = Scope::of_module(declared.module);
            let generics = resolve_generics(self, scope, ItemId::Alias(id), &declared.syntax.generics);
            let ty = resolve_type(self, Scope { params: &generics.params, ..scope }, &declared.syntax.ty);
            limit_weight(self, ty, declared.syntax.name)
        };
        *self.aliases[id].force(resolve, |error| {
            report_lazy_error(self, error, declared.syntax.name);
            Ty::ERROR
        })
    }

    pub fn interface(&self, id: InterfaceId) -> &Interface {
        let declared = &self.names.syntax.interfaces[id];
        let head = &declared.syntax.head;
        let with = |written: &[ast::Generic]| {
            let ty = self.types.intern(TyKind::Param { index: 0, declared: None });
            let this = [GenericParam {
                ty,
                is_size: false,
                closure: None,
                bounds: Vec::new(),
                written_bounds: 1,
                is_damaged: false,
            }];
            let scope = Scope { params: &this, self_ty: Some(ty), ..Scope::of_module(declared.module) };
            let mut generics = resolve_generics(self, scope, ItemId::Interface(id), written);
            generics.params[0].bounds = vec![Bound::Interface(id, generics.identity()[1..].into())];
            Interface {
                name: self.text(head.name).into(),
                span: head.name,
                generics,
                methods: declared.syntax.methods.clone(),
            }
        };
        self.interfaces[id].force(
            || with(&head.generics),
            |error| {
                report_lazy_error(self, error, head.name);
                with(&[])
            },
        )
    }

    pub fn implementation(&self, id: ImplId) -> &Impl {
        let declared = &self.names.syntax.impls[id];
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
            let generics = resolve_generics(self, Scope::of_module(module), ItemId::Impl(id), &syntax.head.generics);
            let scope = Scope { params: &generics.params, ..Scope::of_module(module) };
            let mut subject = resolve_unsized(self, scope, &syntax.head.ty);
            let scope = Scope { self_ty: Some(subject), ..scope };
            let interface = syntax.head.interface.as_ref().and_then(|named| resolve_interface(self, scope, named));
            if interface.is_none() && syntax.head.interface.is_some() {
                subject = Ty::ERROR;
            }
            with(generics, subject, interface)
        };
        self.impls[id].force(resolve, |error| {
            report_lazy_error(self, error, syntax.span);
            with(Generics::default(), Ty::ERROR, None)
        })
    }

    /// The scope that a member of `owner` starts from.
    pub fn owner_scope(&self, module: ModuleId, owner: Owner) -> Scope<'_> {
        let (params, self_ty) = match owner {
            Owner::Module => return Scope::of_module(module),
            Owner::Impl(id) => (&self.implementation(id).generics.params, self.implementation(id).subject),
            Owner::Interface(id) => (&self.interface(id).generics.params, self.interface(id).generics.params[0].ty),
        };
        Scope { params, self_ty: Some(self_ty), ..Scope::of_module(module) }
    }

    pub fn require_constant_type(&self, ty: Ty, span: Span) -> bool {
        let fits = self.is_copy(ty, &Generics::default()) || self.types.has_error(ty);
        if !fits {
            let diagnostic = Diagnostic::error(span, format!("a constant cannot be a `{}`", self.show(ty)));
            self.report(diagnostic.note("each use of a constant is a copy, so its type must be `Copy`"));
        }
        fits
    }
}

fn adt_outline(items: &Items, id: AdtId) -> Adt {
    let declared = &items.names.syntax.adts[id];
    let syntax = &declared.syntax;
    Adt {
        name: items.text(syntax.name()).into(),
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
        owns: Vec::new(),
        is_cell: false,
        is_shareable: false,
    }
}

fn resolve_adt(items: &Items, id: AdtId) -> Adt {
    let declared = &items.names.syntax.adts[id];
    let outline = adt_outline(items, id);
    let anchor = outline.anchor();
    let site = if outline.kind == AdtKind::Enum { Site::Enum } else { Site::Struct };
    let attributes = read_attributes(items, declared.module, &declared.header.attributes, site);
    let generics =
        resolve_generics(items, Scope::of_module(declared.module), ItemId::Adt(id), declared.syntax.generics());
    let self_ty = Some(items.types.intern(TyKind::Adt(id, generics.identity())));
    let scope = Scope { params: &generics.params, self_ty, ..Scope::of_module(declared.module) };
    let (variants, tag) = match &declared.syntax {
        AdtSyntax::Struct(record) => {
            let fields = record.fields.iter().map(|field| resolve_field(items, scope, anchor, field)).collect();
            (
                vec![Variant {
                    name: outline.name.clone(),
                    span: anchor.relative(record.name),
                    fields,
                    discriminant: 0,
                }],
                Ty::I32,
            )
        }
        AdtSyntax::Enum(choice) => resolve_variants(items, scope, choice),
    };
    let (packed, align, is_cell) = (attributes.packed, attributes.align, attributes.is_cell);
    let owns = read_owns(items, &declared.header.attributes, &generics);
    let named = variants.iter().filter(|_| outline.kind == AdtKind::Enum).map(|variant| variant.name.clone());
    let variant_positions = named.zip(0..).collect();
    Adt {
        generics,
        variants,
        variant_positions,
        tag,
        packed,
        align,
        owns,
        is_cell,
        is_shareable: attributes.is_shareable,
        ..outline
    }
}

fn resolve_field(items: &Items, scope: Scope, anchor: Anchor, field: &ast::Field) -> Field {
    read_attributes(items, scope.module, &field.header.attributes, Site::Field);
    let (name, ty) = (items.text(field.name).into(), resolve_type(items, scope, &field.ty));
    Field { name, span: anchor.relative(field.name), ty, public: field.header.public }
}

fn resolve_variants(items: &Items, scope: Scope, choice: &ast::Enum) -> (Vec<Variant>, Ty) {
    let has_payloads = choice.variants.iter().any(ast::Variant::has_payload);
    let mut tag = match choice.variants.len() {
        _ if !has_payloads || choice.variants.iter().any(|variant| variant.discriminant.is_some()) => IntKind::I32,
        0..=0x100 => IntKind::U8,
        0x101..=0x1_0000 => IntKind::U16,
        _ => IntKind::U32,
    };
    if let Some(written) = &choice.tag {
        match resolve_type(items, scope, written) {
            Ty::ERROR => {}
            ty if ty.is_wide() => items.error(written.span, "an enum's tag has at most 64 bits"),
            ty => match ty.int_kind() {
                Some(kind) => tag = kind,
                None => items.error(written.span, "an enum's tag has an integer type"),
            },
        }
    }
    let anchor = Anchor::at(choice.name);
    let mut next = 0;
    let mut taken = rustc_hash::FxHashMap::default();
    let mut variants = Vec::with_capacity(choice.variants.len());
    for variant in &choice.variants {
        let written = variant.discriminant.as_ref().and_then(|body| items.evaluate(scope, body, body.root, tag.ty()));
        let discriminant = if let Some(Value::Int(value)) = written { value } else { next };
        next = discriminant + 1;
        let name = items.text(variant.name);
        if discriminant == tag.limit(true, items.target.word_bytes()) + 1 {
            items.error(
                variant.name,
                format!("`{name}` would be {discriminant}, which does not fit in `{}`", tag.name()),
            );
        }
        if let Some(earlier) = taken.insert(discriminant, variant.name) {
            let diagnostic = Diagnostic::error(variant.name, format!("two variants have the value {discriminant}"));
            items.report(diagnostic.related(earlier, "the first"));
        }
        let field = |ty: &ast::Type| Field {
            name: String::new(),
            span: anchor.relative(ty.span),
            ty: resolve_type(items, scope, ty),
            public: true,
        };
        let named = variant.fields.iter().map(|it| Field { public: true, ..resolve_field(items, scope, anchor, it) });
        let fields = variant.payload.iter().map(field).chain(named).collect();
        variants.push(Variant { name: name.into(), span: anchor.relative(variant.name), fields, discriminant });
    }
    (variants, tag.ty())
}

fn function_outline(items: &Items, id: FunctionId) -> Function {
    let declared = &items.names.syntax.functions[id];
    let (syntax, owner) = (&declared.syntax.function, declared.syntax.owner);
    let from_interface = match owner {
        Owner::Module => None,
        Owner::Impl(id) => items.names.syntax.impls[id].syntax.head.interface.as_ref().map(|_| true),
        Owner::Interface(id) => Some(items.names.syntax.interfaces[id].header.public),
    };
    Function {
        name: match declared.syntax.role {
            // A method may have the field's name too.
            FunctionRole::Default => format!("{}.default", items.text(syntax.name)),
            _ => items.text(syntax.name).into(),
        },
        span: syntax.name,
        module: declared.module,
        owner,
        kind: match declared.syntax.role {
            FunctionRole::Ordinary | FunctionRole::Default => FunctionKind::Ordinary,
            FunctionRole::Drop => FunctionKind::Drop,
            FunctionRole::Test => FunctionKind::Test,
        },
        generics: Generics::default(),
        params: Vec::new(),
        result: Ty::ERROR,
        opaques: Vec::new(),
        has_receiver: false,
        variadic: syntax.variadic.is_some(),
        is_unsafe: syntax.is_unsafe,
        public: from_interface.unwrap_or(declared.header.public),
        attributes: FunctionAttributes::default(),
    }
}

fn resolve_function(items: &Items, id: FunctionId) -> Function {
    let declared = &items.names.syntax.functions[id];
    let syntax = &declared.syntax.function;
    let outline = function_outline(items, id);
    let anchor = outline.anchor();
    let site = if syntax.linkage == ast::Linkage::Extern { Site::Extern } else { Site::Function };
    let attributes = read_attributes(items, declared.module, &declared.header.attributes, site);
    let outer = items.owner_scope(declared.module, outline.owner);
    let generics = resolve_generics(items, outer, ItemId::Function(id), &syntax.generics);
    let scope = Scope { params: &generics.params, ..outer };
    let receiver = syntax.receiver.map(|receiver| {
        let subject = scope.self_ty.unwrap_or_else(|| {
            items.error(receiver.span, "only a function in an `impl` or `interface` takes `self`");
            Ty::ERROR
        });
        let ty = match receiver.kind {
            ast::ReceiverKind::Value { .. } => subject,
            ast::ReceiverKind::Shared => items.types.borrow(Access::Read, subject),
            ast::ReceiverKind::Exclusive => items.types.borrow(Access::Write, subject),
        };
        Parameter { name: "self".into(), span: anchor.relative(receiver.name), ty }
    });
    let written = syntax.parameters.iter().map(|param| Parameter {
        name: items.text(param.name).into(),
        span: anchor.relative(param.name),
        ty: resolve_type(items, scope, &param.ty),
    });
    let params = receiver.into_iter().chain(written).collect();
    let kind = match syntax.linkage {
        ast::Linkage::Extern => FunctionKind::Extern(resolve_convention(items, syntax.convention.as_ref())),
        ast::Linkage::Export => FunctionKind::Export(resolve_convention(items, syntax.convention.as_ref())),
        ast::Linkage::Tenon if attributes.intrinsic => FunctionKind::Intrinsic,
        ast::Linkage::Tenon if syntax.body.is_none() && matches!(outline.owner, Owner::Interface(_)) => {
            FunctionKind::Required
        }
        ast::Linkage::Tenon => outline.kind,
    };
    let mut outline = Function { kind, ..outline };
    let result = match &syntax.result {
        Some(written) => resolve_result(items, scope, id, &mut outline, written),
        None if kind == FunctionKind::Test => items.types.intern(TyKind::Fallible(Ty::VOID)),
        None => Ty::VOID,
    };
    let has_receiver = syntax.receiver.is_some();
    let relative = |Link { library, span }| Link { library, span: anchor.relative(span) };
    let links = attributes.links.into_iter().map(relative).collect();
    let attributes = FunctionAttributes { links, ..attributes.function };
    let mut function = Function { generics, params, result, has_receiver, attributes, ..outline };
    function.attributes.keeps = read_keeps(items, &declared.header.attributes, &function);
    function
}

fn global_outline(items: &Items, id: GlobalId) -> Global {
    let declared = &items.names.syntax.globals[id];
    let span = declared.syntax.global.name;
    Global {
        name: items.text(span).into(),
        span,
        module: declared.module,
        ty: Ty::ERROR,
        value: Value::Int(0),
        is_static: declared.syntax.is_static,
        is_var: declared.syntax.global.is_var,
        is_imported: false,
        section: None,
        align: None,
    }
}

fn resolve_global(items: &Items, id: GlobalId) -> Global {
    let declared = &items.names.syntax.globals[id];
    let syntax = &declared.syntax.global;
    let site = if declared.syntax.is_static { Site::Static } else { Site::Constant };
    let attributes = read_attributes(items, declared.module, &declared.header.attributes, site);
    let outer = items.owner_scope(declared.module, declared.syntax.owner);
    // A constant has one value for all of the impl's type arguments, so it cannot name them.
    let scope = Scope { params: &[], self_ty: outer.self_ty.filter(|&ty| !items.types.has_params(ty)), ..outer };
    let ty = resolve_type(items, scope, &syntax.ty);
    let outline = Global { section: attributes.function.section, align: attributes.align, ..global_outline(items, id) };
    if attributes.imported || outline.is_static && items.headers.globals.contains_key(&id) {
        return Global { ty, is_imported: true, ..outline };
    }
    if !outline.is_static && !items.require_constant_type(ty, syntax.ty.span) {
        return outline;
    }
    match items.evaluate(scope, &syntax.value, syntax.value.root, ty) {
        Some(value) => Global { ty, value, ..outline },
        None => outline,
    }
}

/// Refuses a huge type. Aliases such as `type B = (A, A);` double the size with each line.
pub fn limit_weight(items: &Items, ty: Ty, span: Span) -> Ty {
    if items.types.weight(ty) <= MAX_WEIGHT {
        return ty;
    }
    items.error(span, format!("this type is made of more than {MAX_WEIGHT} names"));
    Ty::ERROR
}

pub fn report_lazy_error(items: &Items, error: LazyError, name: Span) {
    let text = items.text(name);
    items.error(
        name,
        match error {
            LazyError::Cycle => format!("`{text}` is defined in terms of itself"),
            LazyError::TooDeep => {
                format!("`{text}` is reached through more than {MAX_CHAIN} declarations that each need the next, or through deeply nested ones")
            }
        },
    );
}
