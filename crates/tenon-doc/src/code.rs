//! Declarations in Tenon's syntax, with the item that each type's name stands for.

use std::ops::Range;

use tenon_check::resolve::param_name;
use tenon_check::{
    AdtId, AdtKind, Bound, CConvention, FunctionId, FunctionKind, GenericParam, GlobalId, ImplId, InterfaceId, ItemId,
    Program, Ty, Value,
};
use tenon_names::{AdtSyntax, AliasId};
use tenon_syntax::{TokenKind, tokens_in};

use crate::surface::{bound_mentions, declaration, mentions};

/// A longer value of a constant or default is left out.
const MAX_VALUE: usize = 60;

#[derive(Default)]
pub struct Code {
    pub text: String,
    /// In order.
    pub links: Vec<(Range<usize>, ItemId)>,
}

impl Code {
    pub fn plain(text: impl Into<String>) -> Code {
        Code { text: text.into(), links: Vec::new() }
    }

    pub fn then(mut self, text: &str) -> Code {
        self.text += text;
        self
    }

    pub fn link(mut self, text: &str, item: ItemId) -> Code {
        self.links.push((self.text.len()..self.text.len() + text.len(), item));
        self.then(text)
    }

    /// Adds text that the checker has written, in which the names of these items come in this order.
    fn shown(mut self, program: &Program, text: &str, items: Vec<ItemId>) -> Code {
        let (base, mut items) = (self.text.len(), items.into_iter().peekable());
        for token in tokens_in(text).take_while(|token| token.kind != TokenKind::End) {
            let (start, end) = (token.span.start as usize, token.span.end as usize);
            let item = items.next_if(|&item| declaration(program, item).1 == &text[start..end]);
            self.links.extend(item.map(|item| (base + start..base + end, item)));
        }
        self.then(text)
    }

    fn ty(self, program: &Program, ty: Ty) -> Code {
        let mut items = Vec::new();
        mentions(program, ty, &mut items);
        self.shown(program, &program.show(ty), items)
    }

    fn bound(self, program: &Program, bound: &Bound) -> Code {
        let mut items = Vec::new();
        bound_mentions(program, bound, &mut items);
        self.shown(program, &program.show_bound(bound), items)
    }

    fn list<T>(self, parts: impl IntoIterator<Item = T>, between: &str, add: impl Fn(Code, T) -> Code) -> Code {
        let step = |code: Code, (index, part)| add(code.then(if index == 0 { "" } else { between }), part);
        parts.into_iter().enumerate().fold(self, step)
    }

    fn generics(self, program: &Program, params: &[GenericParam]) -> Code {
        let add = |code: Code, param: &GenericParam| match (
            param_name(program, param),
            &param.bounds[..param.written_bounds],
        ) {
            (name, _) if param.is_size => code.then(&format!("const {name}: usize")),
            (name, _) if let Some(closure) = param.closure => {
                code.then(name).then(": ").ty(program, program.types.with_any_code(closure))
            }
            (name, []) => code.then(name),
            (name, bounds) => code.then(name).then(": ").list(bounds, " + ", |code, it| code.bound(program, it)),
        };
        if params.is_empty() { self } else { self.then("<").list(params, ", ", add).then(">") }
    }
}

/// Source text on one line, without its comments.
fn brief(text: &str) -> String {
    let (mut line, mut end) = (String::new(), 0);
    for token in tokens_in(text).take_while(|it| it.kind != TokenKind::End).filter(|it| !it.kind.is_trivia()) {
        line += if token.span.start > end { " " } else { "" };
        line += &text[token.span.start as usize..token.span.end as usize];
        end = token.span.end;
    }
    if line.len() > MAX_VALUE || line.contains('\n') { "...".into() } else { line }
}

pub fn adt(program: &Program, id: AdtId) -> Code {
    let adt = program.adt(id);
    let attributes = [
        adt.packed.then(|| "@packed ".into()),
        adt.align.map(|bytes| format!("@align({bytes}) ")),
        adt.is_cell.then(|| "@cell ".into()),
        (adt.is_shareable && !program.names.modules.in_std(adt.module)).then(|| "@shareable ".into()),
    ];
    let keyword = match adt.kind {
        AdtKind::Union => "union ",
        AdtKind::Struct if adt.is_copy => "copy struct ",
        AdtKind::Struct => "struct ",
        AdtKind::Enum if adt.is_copy && !adt.is_payloadless_enum() => "copy enum ",
        AdtKind::Enum => "enum ",
    };
    let code = Code::plain(String::from_iter(attributes.into_iter().flatten())).then(keyword).then(&adt.name);
    let code = code.generics(program, &adt.generics.params);
    if has_written_tag(program, id) { code.then(": ").ty(program, adt.tag) } else { code }
}

pub fn has_written_tag(program: &Program, id: AdtId) -> bool {
    matches!(&program.names.syntax.adts[id].syntax, AdtSyntax::Enum(syntax) if syntax.tag.is_some())
}

/// Whether the enum chooses its variants' values, so that users may rely on them.
pub fn has_written_values(program: &Program, id: AdtId) -> bool {
    let AdtSyntax::Enum(syntax) = &program.names.syntax.adts[id].syntax else { return false };
    syntax.tag.is_some() || syntax.variants.iter().any(|variant| variant.discriminant.is_some())
}

pub fn field(code: Code, program: &Program, id: AdtId, variant: usize, index: usize) -> Code {
    let (all, field) = (&program.names.syntax, &program.adt(id).variants[variant].fields[index]);
    if field.name.is_empty() {
        return code.ty(program, field.ty);
    }
    let code = code.then(&field.name).then(": ").ty(program, field.ty);
    match all.defaults.get(&(id, variant as u32, index as u32)).and_then(|&it| all.functions[it].syntax.function.body) {
        Some(value) => code.then(" = ").then(&brief(program.text(value))),
        None => code,
    }
}

pub fn variant(program: &Program, id: AdtId, position: usize) -> Code {
    let variant = &program.adt(id).variants[position];
    let (open, close) = match variant.fields.len() {
        0 => ("", ""),
        _ if variant.has_names() => (" { ", " }"),
        _ => ("(", ")"),
    };
    let add = |code, index| field(code, program, id, position, index);
    let code = Code::plain(&variant.name).then(open).list(0..variant.fields.len(), ", ", add).then(close);
    if has_written_values(program, id) { code.then(&format!(" = {}", variant.discriminant)) } else { code }
}

pub fn alias(program: &Program, id: AliasId) -> Code {
    let syntax = &program.names.syntax.aliases[id].syntax;
    let names: Vec<&str> = syntax.generics.iter().map(|it| program.text(it.name)).collect();
    let generics = if names.is_empty() { String::new() } else { format!("<{}>", names.join(", ")) };
    Code::plain(format!("type {}{generics} = ", program.text(syntax.name))).ty(program, program.alias(id))
}

pub fn interface(program: &Program, id: InterfaceId) -> Code {
    let interface = program.interface(id);
    Code::plain("interface ").then(&interface.name).generics(program, &interface.generics.params[1..])
}

pub fn implementation(program: &Program, id: ImplId) -> Code {
    let block = program.implementation(id);
    let code = Code::plain("impl").generics(program, &block.generics.params).then(" ");
    let code = match block.interface.clone() {
        Some((interface, arguments)) => code.bound(program, &Bound::Interface(interface, arguments)).then(" for "),
        None => code,
    };
    code.ty(program, block.subject)
}

pub fn global(program: &Program, id: GlobalId) -> Code {
    let global = program.global(id);
    let code = Code::plain(global.keyword()).then(" ");
    let code = code.then(&global.name).then(": ").ty(program, global.ty);
    match (&global.value, global.ty.int_kind()) {
        _ if global.is_static => code,
        (&Value::Int(number), Some(kind)) => code.then(" = ").then(&kind.show(number)),
        _ => code.then(" = ").then(&brief(program.text(program.names.syntax.globals[id].syntax.global.value.span()))),
    }
}

pub fn function(program: &Program, id: FunctionId) -> Code {
    let function = program.function(id);
    let (attributes, name) = (&function.attributes, |position: usize| &function.params[position].name);
    let keeps = attributes.keeps.iter().map(|it| {
        let star = if it.is_only_held { "*" } else { "" };
        Some(format!("@keeps({star}{} in {}) ", name(it.kept), name(it.keeper)))
    });
    let (linkage, convention) = match function.kind {
        FunctionKind::Extern(convention) => ("extern ", convention),
        FunctionKind::Export(convention) => ("export ", convention),
        _ => ("", CConvention::Platform),
    };
    let words = [Some(attributes.promises.written()), attributes.stack.map(|bytes| format!("@stack({bytes}) "))];
    let code = Code::plain(String::from_iter(words.into_iter().chain(keeps).flatten()));
    let code = code.then(if function.is_unsafe { "unsafe " } else { "" }).then(linkage).then(match convention {
        CConvention::Platform => "",
        CConvention::Sysv64 => "\"sysv64\" ",
        CConvention::Win64 => "\"win64\" ",
    });
    let receiver = program.names.syntax.functions[id].syntax.function.receiver;
    let add = |code: Code, position: usize| match receiver.filter(|_| position == 0) {
        // To a caller, `var self` is `self`.
        Some(receiver) => code.then(brief(program.text(receiver.span)).trim_start_matches("var ")),
        None => code.then(name(position)).then(": ").ty(program, function.params[position].ty),
    };
    let code = code
        .then("fn ")
        .then(&function.name)
        .generics(program, &function.generics.params[function.generics.inherited..]);
    let code =
        code.then("(").list(0..function.params.len(), ", ", add).then(if function.variadic { ", ...)" } else { ")" });
    if function.result == Ty::VOID { code } else { code.then(": ").ty(program, function.result) }
}
