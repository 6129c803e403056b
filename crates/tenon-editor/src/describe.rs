//! A symbol as an editor shows it: its kind, its declaration and its documentation.

use tenon_base::Span;
use tenon_check::Program;
use tenon_names::{AdtId, AdtSyntax, FunctionId, Owner, Symbol};
use tenon_syntax::ast;
use tenon_types::imported::Global;
use tenon_types::resolve::param_name;
use tenon_types::{AdtKind, FunctionKind, GenericParam, Ty, TyKind};

use crate::symbols::interface_method_of;

/// A struct or enum is shown with at most this many fields or variants.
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

pub fn symbol_kind(program: &Program, symbol: Symbol) -> SymbolKind {
    match symbol {
        Symbol::Module(_) => SymbolKind::Module,
        Symbol::Adt(id) if program.adt(id).kind == AdtKind::Enum => SymbolKind::Enum,
        Symbol::Adt(_) | Symbol::Alias(_) => SymbolKind::Struct,
        Symbol::Interface(_) => SymbolKind::Interface,
        Symbol::Function(id) if program.registers.is_member(id) => SymbolKind::Field,
        Symbol::Function(id) if program.function(id).has_receiver => SymbolKind::Method,
        Symbol::Function(_) => SymbolKind::Function,
        Symbol::Global(id) if !program.global(id).is_static => SymbolKind::Constant,
        Symbol::Global(_) | Symbol::Local(_) => SymbolKind::Variable,
        Symbol::Field(..) | Symbol::PayloadField(..) => SymbolKind::Field,
        Symbol::Variant(..) => SymbolKind::Variant,
        Symbol::Generic(_) => SymbolKind::TypeParameter,
    }
}

/// The symbol's declaration in Tenon's syntax, with inferred types filled in, and without a body.
pub fn declaration(program: &Program, symbol: Symbol) -> String {
    let name = program.text(program.names.declaring_name(symbol));
    match symbol {
        Symbol::Module(id) => format!("use {}", program.names.modules[id].name.as_str()),
        Symbol::Adt(id) => adt_declaration(program, id),
        Symbol::Alias(id) => format!("type {name} = {}", program.show(program.alias(id))),
        Symbol::Interface(id) => {
            format!("interface {name}{}", show_generics(program, &program.interface(id).generics.params[1..]))
        }
        Symbol::Function(id) if program.registers.is_member(id) => match program.function(id).result {
            Ty::VOID => name.into(),
            ty => format!("{name}: {}", program.show(ty)),
        },
        Symbol::Function(id) => function_declaration(program, id),
        Symbol::Global(id) if matches!(program.headers.globals.get(&id), Some(Global::Macro(_))) => {
            format!("macro {name}")
        }
        Symbol::Global(id) if program.global(id).is_static => {
            format!("{} {name}: {}", program.global(id).keyword(), program.show(program.global(id).ty))
        }
        Symbol::Global(id) => {
            let value = program.text(program.names.syntax.globals[id].syntax.global.value.span());
            let value = if value.contains('\n') { "..." } else { value };
            format!("const {name}: {} = {value}", program.show(program.global(id).ty))
        }
        Symbol::Field(id, index) => format!("{}.{}", program.adt(id).name, show_field(program, id, 0, index)),
        Symbol::PayloadField(id, variant, index) => {
            let (adt, variant) = (program.adt(id), variant as usize);
            format!("{}.{}.{}", adt.name, adt.variants[variant].name, show_field(program, id, variant, index as usize))
        }
        Symbol::Variant(id, index) => {
            format!("{}.{}", program.adt(id).name, show_variant(program, id, index))
        }
        Symbol::Local(span) => {
            match program.local_notes.iter().flat_map(|notes| notes.all()).find_map(|locals| locals.get(&span).copied())
            {
                Some(local) => format!("{}{name}: {}", local.keyword, program.show(local.ty)),
                None => match parameter_type(program, span) {
                    Some(ty) => format!("{name}: {}", program.text(ty)),
                    None => name.into(),
                },
            }
        }
        Symbol::Generic(_) => name.into(),
    }
}

/// For a function without a body, whose parameters have no notes.
fn parameter_type(program: &Program, name: Span) -> Option<Span> {
    let mut all = program.names.syntax.functions.iter().flat_map(|it| &it.syntax.function.parameters);
    all.find(|parameter| parameter.name == name).map(|parameter| parameter.ty.span)
}

/// The `///` lines before it, without their slashes. A method that has none takes its interface's.
pub fn documentation(program: &Program, symbol: Symbol) -> String {
    let docs = own_docs(program, symbol).or_else(|| own_docs(program, interface_method_of(program, symbol)));
    let lines = program.text(docs.unwrap_or(Span::NONE)).lines().filter_map(|line| line.trim().strip_prefix("///"));
    lines.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n")
}

/// The type that a struct or enum without parameters declares.
pub fn declared_type(program: &Program, symbol: Symbol) -> Option<Ty> {
    let Symbol::Adt(id) = symbol else { return None };
    program.adt(id).generics.params.is_empty().then(|| program.types.intern(TyKind::Adt(id, Box::default())))
}

fn own_docs(program: &Program, symbol: Symbol) -> Option<Span> {
    let (all, name) = (&program.names.syntax, program.names.declaring_name(symbol));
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
        Symbol::PayloadField(id, variant, index) => {
            all.adts[id].syntax.named_fields()[variant as usize][index as usize].header.docs
        }
        Symbol::Module(_) | Symbol::Local(_) | Symbol::Generic(_) => None,
    }
}

fn show_generics(program: &Program, params: &[GenericParam]) -> String {
    let show = |param: &GenericParam| {
        let bounds: Vec<_> = param.bounds[..param.written_bounds].iter().map(|it| program.show_bound(it)).collect();
        match (param_name(program, param), &bounds[..]) {
            (name, _) if param.is_size => format!("const {name}: usize"),
            (name, _) if let Some(closure) = param.closure => {
                format!("{name}: {}", program.show(program.types.with_any_code(closure)))
            }
            (name, []) => name.into(),
            (name, _) => format!("{name}: {}", bounds.join(" + ")),
        }
    };
    let shown: Vec<String> = params.iter().map(show).collect();
    if shown.is_empty() { String::new() } else { format!("<{}>", shown.join(", ")) }
}

/// A named field, with its default.
fn show_field(program: &Program, id: AdtId, variant: usize, index: usize) -> String {
    let (all, field) = (&program.names.syntax, &program.adt(id).variants[variant].fields[index]);
    let default = all.defaults.get(&(id, variant as u32, index as u32));
    let default = match default.and_then(|&it| all.functions[it].syntax.function.body).map(|it| program.text(it)) {
        Some(value) => format!(" = {}", if value.contains('\n') { "..." } else { value }),
        None => String::new(),
    };
    format!("{}: {}{default}", field.name, program.show(field.ty))
}

fn show_variant(program: &Program, id: AdtId, position: usize) -> String {
    let variant = &program.adt(id).variants[position];
    if variant.has_names() {
        let fields: Vec<_> = (0..variant.fields.len()).map(|index| show_field(program, id, position, index)).collect();
        return format!("{} {{ {} }}", variant.name, fields.join(", "));
    }
    let payload: Vec<String> = variant.fields.iter().map(|field| program.show(field.ty)).collect();
    if payload.is_empty() { variant.name.clone() } else { format!("{}({})", variant.name, payload.join(", ")) }
}

fn adt_declaration(program: &Program, id: AdtId) -> String {
    let adt = program.adt(id);
    let keyword = match adt.kind {
        AdtKind::Union => "union",
        AdtKind::Struct if adt.is_copy => "copy struct",
        AdtKind::Struct => "struct",
        AdtKind::Enum if adt.is_copy && !adt.is_payloadless_enum() => "copy enum",
        AdtKind::Enum => "enum",
    };
    let parts: Vec<String> = match adt.kind {
        AdtKind::Enum => (0..adt.variants.len()).map(|position| show_variant(program, id, position)).collect(),
        _ => (adt.variants[0].fields.iter().enumerate())
            .filter(|(_, field)| field.public || program.names.modules.in_root_package(adt.module))
            .map(|(index, _)| show_field(program, id, 0, index))
            .collect(),
    };
    let head = format!("{keyword} {}{}", adt.name, show_generics(program, &adt.generics.params));
    let lines: String = parts.iter().take(MAX_PARTS).map(|part| format!("    {part},\n")).collect();
    let rest = if parts.len() > MAX_PARTS { "    ...\n" } else { "" };
    if parts.is_empty() { head } else { format!("{head} {{\n{lines}{rest}}}") }
}

fn function_declaration(program: &Program, id: FunctionId) -> String {
    if program.function(id).kind == FunctionKind::Test {
        return format!("test {}", program.text(program.function(id).span));
    }
    let (head, params, result) = function_parts(program, id);
    format!("{head}({}){result}", params.join(", "))
}

/// What stands before a function's parentheses, in them, and after them.
pub(crate) fn function_parts(program: &Program, id: FunctionId) -> (String, Vec<String>, String) {
    let (function, declared) = (program.function(id), &program.names.syntax.functions[id]);
    let is_shown = |attribute: &&ast::Attribute| {
        !program.names.modules.is_trusted(function.module)
            || matches!(program.text(attribute.name), "pure" | "noalloc" | "interrupt")
    };
    let attributes = declared.header.attributes.iter().filter(is_shown);
    let attributes: String = attributes.map(|attribute| format!("{} ", program.text(attribute.span))).collect();
    let keyword = match function.kind {
        FunctionKind::Extern(_) => "extern fn",
        FunctionKind::Export(_) => "export fn",
        _ if function.is_unsafe => "unsafe fn",
        _ => "fn",
    };
    let owner = match function.owner {
        Owner::Module => String::new(),
        Owner::Impl(block) => format!("{}.", program.show(program.implementation(block).subject)),
        Owner::Interface(interface) => format!("{}.", program.interface(interface).name),
    };
    let receiver = declared.syntax.function.receiver.map(|receiver| program.text(receiver.span).to_owned());
    let others = function.params.iter().skip(receiver.iter().len());
    let others = others.map(|param| format!("{}: {}", param.name, program.show(param.ty)));
    let params: Vec<_> = receiver.into_iter().chain(others).chain(function.variadic.then(|| "...".into())).collect();
    let generics = show_generics(program, &function.generics.params[function.generics.inherited..]);
    let result = match function.result {
        Ty::VOID => String::new(),
        result => format!(": {}", program.show(result)),
    };
    (format!("{attributes}{keyword} {owner}{}{generics}", function.name), params, result)
}
