//! Types, bounds and functions as the source writes them.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_base::Span;
use tenon_names::{FunctionId, InterfaceId, ModuleId, Owner, RelativeSpan};

use crate::item::{Bound, GenericParam};
use crate::items::Items;
use crate::items::resolve::ParamKind;
use crate::ty::{Access, CConvention, FloatKind, FnType, MAX_WEIGHT, Ty, TyKind};

fn plus(access: Access) -> &'static str {
    if access == Access::Write { "+" } else { "" }
}

impl Items {
    pub fn show(&self, ty: Ty) -> String {
        match self.kind(ty) {
            // Only specialising makes such a type, and its text could be exponentially long.
            TyKind::Adt(adt, _) if self.types.weight(ty) > MAX_WEIGHT => {
                format!("{}<...>", self.text(self.names.syntax.adts[*adt].syntax.name()))
            }
            _ if self.types.weight(ty) > MAX_WEIGHT => "...".into(),
            TyKind::Int(kind) => kind.name().into(),
            TyKind::Float(FloatKind::F32) => "f32".into(),
            TyKind::Float(FloatKind::F64) => "f64".into(),
            TyKind::Bool => "bool".into(),
            TyKind::Void => "void".into(),
            TyKind::Never => "never".into(),
            TyKind::Str => "str".into(),
            TyKind::Slice(element) => format!("[{}]", self.show(*element)),
            TyKind::Dyn(interface, arguments) => format!("dyn {}", self.show_interface(*interface, arguments)),
            TyKind::Array(element, length) => format!("[{}; {}]", self.show(*element), self.show(*length)),
            TyKind::Size(size) => size.to_string(),
            TyKind::Tuple(parts) if parts.len() == 1 => format!("({},)", self.show(parts[0])),
            TyKind::Tuple(parts) => format!("({})", show_list(self, parts)),
            TyKind::Ref(access, target) => format!("&{}{}", plus(*access), show_prefixed(self, *target)),
            TyKind::Pointer(access, target) => format!("*{}{}", plus(*access), show_prefixed(self, *target)),
            TyKind::Boxed(inner) => format!("Box<{}>", self.show(*inner)),
            TyKind::Optional(inner) => format!("{}?", show_suffixed(self, *inner)),
            TyKind::Fallible(inner) => format!("{}!", show_suffixed(self, *inner)),
            TyKind::Adt(adt, arguments) => {
                let declared = &self.names.syntax.adts[*adt];
                let arguments = shown_arguments(self, declared.syntax.generics().iter().map(ParamKind::of), arguments);
                show_applied(self, &qualified(self, declared.module, declared.syntax.name()), &arguments)
            }
            TyKind::Closure(_, signature) if is_param(self, signature.code) => self.show(signature.code),
            TyKind::ClosureView(access, signature) if is_param(self, signature.code) => {
                format!("&{}{}", plus(*access), self.show(signature.code))
            }
            TyKind::Code(function, offset, arguments) => {
                let name = self.function_name(*function, arguments);
                let start =
                    |start| self.function(*function).anchor().absolute(RelativeSpan { start, end: start }).start;
                match offset.and_then(|offset| self.sources.locate(start(offset))) {
                    Some(at) => format!("{name}.closure@{}:{}", at.line, at.column),
                    None => name,
                }
            }
            TyKind::Closure(_, signature) if signature.is_move => show_signature(self, "move fn", signature, false),
            TyKind::Closure(access, signature) => {
                show_signature(self, &format!("fn{}", plus(*access)), signature, false)
            }
            TyKind::ClosureView(access, signature) => {
                format!("&{}{}", plus(*access), show_signature(self, &format!("fn{}", plus(*access)), signature, false))
            }
            TyKind::CFunction { signature, convention, variadic } => {
                let keyword = match convention {
                    CConvention::Platform => "extern fn",
                    CConvention::Sysv64 => "extern \"sysv64\" fn",
                    CConvention::Win64 => "extern \"win64\" fn",
                };
                show_signature(self, keyword, signature, *variadic)
            }
            TyKind::Param { .. } => self.param_declaration(ty).map_or("Self", |name| self.text(name)).into(),
            TyKind::Opaque(..) => {
                format!(
                    "some {}",
                    self.opaque_bounds(ty).map(|it| self.show_bound(&it)).collect::<Vec<_>>().join(" + ")
                )
            }
            TyKind::Unknown(_) | TyKind::Error => "_".into(),
        }
    }

    pub fn show_interface(&self, interface: InterfaceId, arguments: &[Ty]) -> String {
        let declared = &self.names.syntax.interfaces[interface];
        show_applied(self, &qualified(self, declared.module, declared.syntax.head.name), arguments)
    }

    pub fn show_bound(&self, bound: &Bound) -> String {
        match bound {
            Bound::Interface(interface, arguments) => self.show_interface(*interface, arguments),
            built_in => format!("{built_in:?}"),
        }
    }

    /// Such as `Vec<u8>.push` or `std.fs.read`. Without arguments, the parameters are shown.
    pub fn function_name(&self, id: FunctionId, arguments: &[Ty]) -> String {
        let function = self.function(id);
        let identity = function.generics.identity();
        let arguments = if arguments.len() == identity.len() { arguments } else { &identity };
        let owner = match function.owner {
            Owner::Module => self.names.modules[function.module].name.as_str().into(),
            Owner::Impl(owner) => self.show(self.types.substitute(self.implementation(owner).subject, arguments)),
            Owner::Interface(owner) if arguments[0] == identity[0] => self.show_interface(owner, &[]),
            Owner::Interface(_) => self.show(arguments[0]),
        };
        let kinds = function.generics.params[function.generics.inherited..].iter().map(GenericParam::kind);
        let own = shown_arguments(self, kinds, &arguments[function.generics.inherited..]);
        let name = show_applied(self, &function.name, &own);
        if owner.is_empty() { name } else { format!("{owner}.{name}") }
    }
}

/// The name of a type or interface. A dependency's starts with its module, if another package uses that name too.
fn qualified(items: &Items, module: ModuleId, name: Span) -> Cow<'_, str> {
    let (modules, name) = (&items.names.modules, items.text(name));
    let is_dependency = !modules.in_std(module) && !modules.in_root_package(module);
    if is_dependency && items.shared_names.get_or_init(|| shared_names(items)).contains(name) {
        return format!("{}.{name}", modules[module].name).into();
    }
    name.into()
}

fn shared_names(items: &Items) -> FxHashSet<Box<str>> {
    let (syntax, modules) = (&items.names.syntax, &items.names.modules);
    let types = syntax.adts.iter().map(|it| (it.module, it.header.public, it.syntax.name()));
    let interfaces = syntax.interfaces.iter().map(|it| (it.module, it.header.public, it.syntax.head.name));
    let (mut first, mut shared) = (FxHashMap::default(), FxHashSet::default());
    for (module, _, name) in types.chain(interfaces).filter(|&(module, public, _)| public || !modules.in_std(module)) {
        if !modules.in_same_package(module, *first.entry(items.text(name)).or_insert(module)) {
            shared.insert(items.text(name).into());
        }
    }
    shared
}

fn is_param(items: &Items, ty: Ty) -> bool {
    matches!(items.kind(ty), TyKind::Param { .. })
}

/// Leaves out the argument for a closure parameter unless it says which closure, as the source would.
fn shown_arguments(items: &Items, kinds: impl Iterator<Item = ParamKind>, arguments: &[Ty]) -> Vec<Ty> {
    let is_shown = |&(kind, &ty): &(ParamKind, &Ty)| {
        kind != ParamKind::Closure || matches!(items.kind(ty), TyKind::Code(..) | TyKind::Param { .. })
    };
    kinds.zip(arguments).filter(is_shown).map(|(_, &ty)| ty).collect()
}

fn show_list(items: &Items, types: &[Ty]) -> String {
    types.iter().map(|&ty| items.show(ty)).collect::<Vec<_>>().join(", ")
}

fn show_applied(items: &Items, name: &str, arguments: &[Ty]) -> String {
    if arguments.is_empty() { name.into() } else { format!("{name}<{}>", show_list(items, arguments)) }
}

fn show_prefixed(items: &Items, ty: Ty) -> String {
    match items.kind(ty) {
        TyKind::Optional(_) | TyKind::Fallible(_) | TyKind::Closure(..) => format!("({})", items.show(ty)),
        _ => items.show(ty),
    }
}

fn show_suffixed(items: &Items, ty: Ty) -> String {
    match items.kind(ty) {
        TyKind::Closure(..) | TyKind::ClosureView(..) | TyKind::CFunction { .. } => format!("({})", items.show(ty)),
        _ => items.show(ty),
    }
}

fn show_signature(items: &Items, keyword: &str, signature: &FnType, variadic: bool) -> String {
    let promises = signature.promises.written();
    let rest = if variadic { ", ..." } else { "" };
    let result =
        if signature.result == Ty::VOID { String::new() } else { format!(": {}", items.show(signature.result)) };
    format!("{promises}{keyword}({}{rest}){result}", show_list(items, &signature.params))
}
