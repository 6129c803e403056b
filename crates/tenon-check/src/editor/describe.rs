//! A symbol as an editor shows it: its kind, its declaration and its documentation.

use tenon_base::Span;
use tenon_syntax::ast;

use super::Symbol;
use crate::Program;
use crate::items::{AdtId, AdtKind, FunctionId, FunctionKind, GenericParam, Owner, Variant};
use crate::program::AdtSyntax;
use crate::ty::{Ty, TyKind};

/// A long struct or enum is cut short after so many fields or variants.
const MAX_PARTS: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum SymbolKind {
    Module,
    Struct,
    Enum,
    Interface,
    Function,
    Method,
    Constant,
    Variable,
    Field,
    Variant,
    TypeParameter,
}

impl Program {
    pub fn symbol_kind(&self, symbol: Symbol) -> SymbolKind {
        match symbol {
            Symbol::Module(_) => SymbolKind::Module,
            Symbol::Adt(id) if self.adt(id).kind == AdtKind::Enum => SymbolKind::Enum,
            Symbol::Adt(_) | Symbol::Alias(_) => SymbolKind::Struct,
            Symbol::Interface(_) => SymbolKind::Interface,
            Symbol::Function(id) if self.function(id).has_receiver => SymbolKind::Method,
            Symbol::Function(_) => SymbolKind::Function,
            Symbol::Global(id) if !self.global(id).is_static => SymbolKind::Constant,
            Symbol::Global(_) | Symbol::Local(_) => SymbolKind::Variable,
            Symbol::Field(..) => SymbolKind::Field,
            Symbol::Variant(..) => SymbolKind::Variant,
            Symbol::Generic(_) => SymbolKind::TypeParameter,
        }
    }

    /// In Tenon's syntax, with the types that were inferred, and without a body.
    pub fn declaration(&self, symbol: Symbol) -> String {
        let name = self.text(self.declaring_name(symbol));
        match symbol {
            Symbol::Module(id) => format!("use {}", self.module_name(id)),
            Symbol::Adt(id) => self.adt_declaration(id),
            Symbol::Alias(id) => format!("type {name} = {}", self.show(self.alias(id))),
            Symbol::Interface(id) => {
                format!("interface {name}{}", self.show_generics(&self.interface(id).generics.params[1..]))
            }
            Symbol::Function(id) => self.function_declaration(id),
            Symbol::Global(id) if self.global(id).is_static => {
                format!("static var {name}: {}", self.show(self.global(id).ty))
            }
            Symbol::Global(id) => {
                let value = self.text(self.declarations.globals[id].syntax.global.value.span());
                let value = if value.contains('\n') { "..." } else { value };
                format!("const {name}: {} = {value}", self.show(self.global(id).ty))
            }
            Symbol::Field(id, index) => {
                format!("{}.{name}: {}", self.adt(id).name, self.show(self.adt(id).variants[0].fields[index].ty))
            }
            Symbol::Variant(id, index) => {
                format!("{}.{}", self.adt(id).name, self.show_variant(&self.adt(id).variants[index]))
            }
            Symbol::Local(span) => match self.local(span) {
                Some(local) => format!("{}{name}: {}", local.keyword, self.show(local.ty)),
                None => name.into(),
            },
            Symbol::Generic(_) => name.into(),
        }
    }

    /// The `///` lines before it, without their slashes. A method that has none takes its interface's.
    pub fn documentation(&self, symbol: Symbol) -> String {
        let docs = self.own_docs(symbol).or_else(|| self.own_docs(self.interface_method_of(symbol)));
        let lines = self.text(docs.unwrap_or(Span::NONE)).lines().filter_map(|line| line.trim().strip_prefix("///"));
        lines.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n")
    }

    /// The type that a struct or enum without parameters declares.
    pub fn declared_type(&self, symbol: Symbol) -> Option<Ty> {
        let Symbol::Adt(id) = symbol else { return None };
        self.adt(id).generics.params.is_empty().then(|| self.types.intern(TyKind::Adt(id, Box::default())))
    }

    fn own_docs(&self, symbol: Symbol) -> Option<Span> {
        let (all, name) = (&self.declarations, self.declaring_name(symbol));
        match symbol {
            Symbol::Adt(id) => all.adts[id].header.docs,
            Symbol::Alias(id) => all.aliases[id].header.docs,
            Symbol::Interface(id) => all.interfaces[id].header.docs,
            Symbol::Function(id) => all.functions[id].header.docs,
            Symbol::Global(id) => all.globals[id].header.docs,
            Symbol::Field(id, _) | Symbol::Variant(id, _) => match &all.adts[id].syntax {
                AdtSyntax::Struct(record) => record.fields.iter().find(|field| field.name == name)?.header.docs,
                AdtSyntax::Enum(choice) => choice.variants.iter().find(|variant| variant.name == name)?.docs,
            },
            Symbol::Module(_) | Symbol::Local(_) | Symbol::Generic(_) => None,
        }
    }

    fn show_generics(&self, params: &[GenericParam]) -> String {
        let show = |param: &GenericParam| {
            let bounds: Vec<_> = param.bounds[..param.written_bounds].iter().map(|it| self.show_bound(it)).collect();
            match (self.param_name(param), &bounds[..]) {
                (name, _) if param.is_size => format!("const {name}: usize"),
                (name, []) => name.into(),
                (name, _) => format!("{name}: {}", bounds.join(" + ")),
            }
        };
        let shown: Vec<String> = params.iter().map(show).collect();
        if shown.is_empty() { String::new() } else { format!("<{}>", shown.join(", ")) }
    }

    fn show_variant(&self, variant: &Variant) -> String {
        let payload: Vec<String> = variant.fields.iter().map(|field| self.show(field.ty)).collect();
        if payload.is_empty() { variant.name.clone() } else { format!("{}({})", variant.name, payload.join(", ")) }
    }

    fn adt_declaration(&self, id: AdtId) -> String {
        let adt = self.adt(id);
        let keyword = match adt.kind {
            AdtKind::Union => "union",
            AdtKind::Struct if adt.is_copy => "copy struct",
            AdtKind::Struct => "struct",
            AdtKind::Enum if adt.is_copy && !adt.is_payloadless_enum() => "copy enum",
            AdtKind::Enum => "enum",
        };
        let parts: Vec<String> = match adt.kind {
            AdtKind::Enum => adt.variants.iter().map(|variant| self.show_variant(variant)).collect(),
            _ => (adt.variants[0].fields.iter())
                .filter(|field| field.public || !self.is_library(adt.module))
                .map(|field| format!("{}: {}", field.name, self.show(field.ty)))
                .collect(),
        };
        let head = format!("{keyword} {}{}", adt.name, self.show_generics(&adt.generics.params));
        let lines: String = parts.iter().take(MAX_PARTS).map(|part| format!("    {part},\n")).collect();
        let rest = if parts.len() > MAX_PARTS { "    ...\n" } else { "" };
        if parts.is_empty() { head } else { format!("{head} {{\n{lines}{rest}}}") }
    }

    fn function_declaration(&self, id: FunctionId) -> String {
        let (function, declared) = (self.function(id), &self.declarations.functions[id]);
        let is_shown = |attribute: &&ast::Attribute| {
            !self.is_library(function.module) || matches!(self.text(attribute.name), "pure" | "noalloc")
        };
        let attributes = declared.header.attributes.iter().filter(is_shown);
        let attributes: String = attributes.map(|attribute| format!("{} ", self.text(attribute.span))).collect();
        let keyword = match function.kind {
            FunctionKind::Test => return format!("test {}", self.text(function.span)),
            FunctionKind::Extern(_) => "extern fn",
            FunctionKind::Export(_) => "export fn",
            _ if function.is_unsafe => "unsafe fn",
            _ => "fn",
        };
        let owner = match function.owner {
            Owner::Module => String::new(),
            Owner::Impl(block) => format!("{}.", self.show(self.implementation(block).subject)),
            Owner::Interface(interface) => format!("{}.", self.interface(interface).name),
        };
        let receiver = declared.syntax.function.receiver.map(|receiver| self.text(receiver.span).to_owned());
        let others = function.params.iter().skip(receiver.iter().len());
        let others = others.map(|param| format!("{}: {}", param.name, self.show(param.ty)));
        let params: Vec<_> =
            receiver.into_iter().chain(others).chain(function.variadic.then(|| "...".into())).collect();
        let generics = self.show_generics(&function.generics.params[function.generics.inherited..]);
        let result = match function.result {
            Ty::VOID => String::new(),
            result => format!(": {}", self.show(result)),
        };
        format!("{attributes}{keyword} {owner}{}{generics}({}){result}", function.name, params.join(", "))
    }
}
