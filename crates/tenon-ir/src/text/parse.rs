//! Reads the text form's declarations and globals.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tenon_abi::{Convention, Register};
use tenon_base::{Id, Target};

use super::lexer::{Cursor, LINE_END, ParseError, Parsed, tokens};
use super::parse_body::parse_body;
use crate::{
    Align, Borrow, Contents, Declaration, Foreign, FunctionId, Global, GlobalId, Inline, Linkage, Module, Parameter,
    Place, Relocation, Signature, Symbol, Type,
};

/// Reads a module without verifying it. Without a `target` line it is for `x86_64-linux`.
pub fn parse(text: &str) -> Result<Module, ParseError> {
    let tokens = tokens(text)?;
    let cursor = &mut Cursor::new(&tokens);
    let symbols = Symbols::scan(*cursor)?;
    let mut module = Module::new(Target::X86_64_LINUX, Arc::default());
    if cursor.eat("target") {
        module.target = cursor.read("a target", Target::named)?;
        cursor.expect(LINE_END)?;
    }
    while !cursor.is_done() {
        if cursor.eat("runtime") {
            let mut roles = module.runtime.roles_mut();
            let (_, role) = cursor.read("a runtime role", |text| roles.find(|&(name, _)| name == text))?;
            cursor.expect("=")?;
            let Symbol::Function(function) = symbols.read(cursor)? else {
                return Err(cursor.error("a runtime role needs a function".to_owned()));
            };
            *role = Some(function);
        } else if cursor.eat("global") {
            module.globals.push(global(cursor, &symbols)?);
        } else if cursor.eat("function") {
            let declaration = declaration(cursor)?;
            let body = cursor.eat("{").then(|| parse_body(cursor, &symbols, module.word(), &declaration.signature));
            module.add_function(declaration, body.transpose()?);
        } else {
            return Err(cursor.expected("`runtime`, `global` or `function`"));
        }
        cursor.expect(LINE_END)?;
    }
    Ok(module)
}

/// Symbols by name and, where several share a name, by their index among those.
pub(super) struct Symbols(FxHashMap<(String, u32), Symbol>);

impl Symbols {
    fn scan(mut cursor: Cursor<'_>) -> Parsed<Symbols> {
        let mut symbols = FxHashMap::default();
        let (mut functions, mut globals) = ((0..).map(FunctionId::new), (0..).map(GlobalId::new));
        while !cursor.is_done() {
            let symbol = cursor.try_read(|keyword| match keyword {
                "function" => functions.next().map(Symbol::Function),
                "global" => globals.next().map(Symbol::Global),
                _ => None,
            });
            if let Some(symbol) = symbol
                && symbols.insert(symbol_name(&mut cursor)?, symbol).is_some()
            {
                return Err(cursor.error("this symbol is declared twice".to_owned()));
            }
            cursor.skip_line();
        }
        Ok(Symbols(symbols))
    }

    pub fn read(&self, cursor: &mut Cursor<'_>) -> Parsed<Symbol> {
        let name = symbol_name(cursor)?;
        self.0.get(&name).copied().ok_or_else(|| cursor.error(format!("unknown symbol `{}`", name.0)))
    }
}

fn symbol_name(cursor: &mut Cursor<'_>) -> Parsed<(String, u32)> {
    cursor.expect("@")?;
    let name = if cursor.peek().starts_with('"') { cursor.text()? } else { cursor.word()?.to_owned() };
    Ok((name, cursor.number_after("#")?.unwrap_or(0)))
}

pub(super) fn ty(cursor: &mut Cursor<'_>) -> Parsed<Type> {
    cursor.read("a type", |text| Type::named(text).filter(|&ty| ty != Type::Void))
}

pub(super) fn align(cursor: &mut Cursor<'_>, default: Align) -> Parsed<Align> {
    match cursor.number_after::<u64>("align")? {
        Some(bytes) if bytes.is_power_of_two() => Ok(Align::new(bytes)),
        Some(_) => Err(cursor.error("an alignment is a power of two".to_owned())),
        None => Ok(default),
    }
}

/// Reads a linkage or a section, if one is next.
fn placement(cursor: &mut Cursor<'_>, linkage: &mut Linkage, section: &mut Option<Arc<str>>) -> Parsed<bool> {
    if cursor.eat("export") {
        *linkage = Linkage::Export;
    } else if cursor.eat("import") {
        *linkage = Linkage::Import;
    } else if cursor.eat("section") {
        *section = Some(cursor.text()?.into());
    } else {
        return Ok(false);
    }
    Ok(true)
}

fn global(cursor: &mut Cursor<'_>, symbols: &Symbols) -> Parsed<Global> {
    let mut global = Global::constant(symbol_name(cursor)?.0, Vec::new(), Vec::new(), align(cursor, Align::BYTE)?);
    global.writable = cursor.eat("writable");
    while placement(cursor, &mut global.linkage, &mut global.section)? {}
    cursor.expect("=")?;
    if let Some(size) = cursor.number_after("zeroed")? {
        return Ok(Global { contents: Contents::Zeroed(size), ..global });
    }
    let bytes = cursor.bytes()?;
    let mut relocations = Vec::new();
    while let Some(offset) = cursor.number_after(",")? {
        cursor.expect(":")?;
        let symbol = symbols.read(cursor)?;
        relocations.push(Relocation { offset, symbol, addend: cursor.number_after("+")?.unwrap_or(0) });
    }
    Ok(Global { contents: Contents::Bytes { bytes, relocations }, ..global })
}

fn declaration(cursor: &mut Cursor<'_>) -> Parsed<Declaration> {
    let (name, _) = symbol_name(cursor)?;
    let parameters = cursor.parenthesised(|cursor| {
        let ty = ty(cursor)?;
        let unique = cursor.number_after("unique")?.map(Borrow::Unique);
        Ok(Parameter { ty, borrow: unique.or(cursor.number_after("frozen")?.map(Borrow::Frozen)) })
    })?;
    let results = if cursor.eat("->") { cursor.separated(ty)? } else { Vec::new() };
    let mut declaration = Declaration::new(name, Signature { parameters, results, foreign: foreign(cursor)? });
    loop {
        if cursor.eat("inline") {
            declaration.inline = Inline::Always;
        } else if cursor.eat("noinline") {
            declaration.inline = Inline::Never;
        } else if cursor.eat("at_caller") {
            declaration.inline = Inline::AtCaller;
        } else if cursor.eat("cold") {
            declaration.cold = true;
        } else if cursor.eat("no_return") {
            declaration.no_return = true;
        } else if cursor.eat("hidden") {
            declaration.is_runtime = true;
        } else if cursor.eat("outermost") {
            declaration.is_outermost = true;
        } else if cursor.eat("library") {
            declaration.library = Some(cursor.text()?.into());
        } else if !placement(cursor, &mut declaration.linkage, &mut declaration.section)? {
            declaration.position = cursor.number_after("at")?.unwrap_or(0);
            return Ok(declaration);
        }
    }
}

pub(super) fn foreign(cursor: &mut Cursor<'_>) -> Parsed<Option<Foreign>> {
    if !cursor.eat("foreign") {
        return Ok(None);
    }
    let convention = cursor.read("a convention", Convention::named)?;
    let place = |cursor: &mut Cursor<'_>| {
        if let Some(offset) = cursor.number_after("stack")? {
            Ok(Place::Stack { offset })
        } else if cursor.eat("upper") {
            Ok(Place::Upper)
        } else if let Some(offset) = cursor.number_after("block")? {
            cursor.expect("size")?;
            Ok(Place::StackBlock { offset, size: cursor.number()?, align: align(cursor, Align::BYTE)? })
        } else {
            cursor.read("a register", |text| Register::named(convention.architecture(), text)).map(Place::Register)
        }
    };
    let parameters = cursor.parenthesised(place)?;
    cursor.expect("->")?;
    let results = cursor.parenthesised(place)?;
    let stack_size = cursor.number_after("stack")?.unwrap_or(0);
    Ok(Some(Foreign { convention, parameters, results, stack_size, vector_count: cursor.number_after("vectors")? }))
}
