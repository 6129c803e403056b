//! Writes the text form. Values and blocks are renumbered in order, and garbage is left out.

use std::fmt::{self, Display, Formatter, Write};

use rustc_hash::FxHashMap;
use tenon_base::IdVec;

use super::lexer::is_word_byte;
use crate::analysis::Cfg;
use crate::{
    Access, AliasClass, Align, Block, Body, Borrow, Call, Contents, Declaration, Edge, Foreign, FunctionId, Global,
    Inline, Linkage, Module, Op, Origin, Place, Symbol, Terminator, Type, Value, eval,
};

impl Display for Module {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let names = Names::new(self);
        writeln!(out, "target {}", self.target.name)?;
        for (role, function) in self.runtime.roles() {
            writeln!(out, "runtime {role} = {}", names.0[&Symbol::Function(function)])?;
        }
        for (id, global) in self.globals.entries() {
            write!(out, "{}global {}", if id.0 == 0 { "\n" } else { "" }, names.0[&Symbol::Global(id)])?;
            write_global(out, global, &names)?;
        }
        for id in self.functions.ids() {
            writeln!(out)?;
            write_function(out, self, &names, id, self.bodies[id].as_ref())?;
        }
        Ok(())
    }
}

impl Module {
    /// The text of one function, with a body that need not be in the module.
    pub fn function_text(&self, id: FunctionId, body: &Body) -> String {
        fmt::from_fn(|out| write_function(out, self, &Names::new(self), id, Some(body))).to_string()
    }
}

fn write_function(
    out: &mut Formatter<'_>,
    module: &Module,
    names: &Names,
    id: FunctionId,
    body: Option<&Body>,
) -> fmt::Result {
    write!(out, "function {}", names.0[&Symbol::Function(id)])?;
    write_declaration(out, &module.functions[id])?;
    if let Some(body) = body {
        BodyPrinter::new(module, names, body).write(out)?;
    }
    writeln!(out)
}

/// How each symbol is written. Namesakes are told apart by `#1`, `#2` and so on.
struct Names(FxHashMap<Symbol, String>);

impl Names {
    fn new(module: &Module) -> Names {
        let functions = module.functions.entries().map(|(id, function)| (Symbol::Function(id), &*function.name));
        let globals = module.globals.entries().map(|(id, global)| (Symbol::Global(id), &*global.name));
        let mut counts: FxHashMap<&str, u32> = FxHashMap::default();
        let spell = |(symbol, name): (Symbol, _)| {
            let earlier = *counts.entry(name).and_modify(|count| *count += 1).or_default();
            let is_word = !name.is_empty() && name.bytes().all(is_word_byte);
            let text = if is_word { format!("@{name}") } else { format!("@{}", Quoted(name.as_bytes())) };
            (symbol, if earlier == 0 { text } else { format!("{text}#{earlier}") })
        };
        Names(functions.chain(globals).map(spell).collect())
    }
}

struct Quoted<'a>(&'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_char('"')?;
        for &byte in self.0 {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => out.write_char(byte.into())?,
                _ => write!(out, "\\{byte:02x}")?,
            }
        }
        out.write_char('"')
    }
}

fn separated<T>(
    out: &mut Formatter<'_>,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    for (index, item) in items.into_iter().enumerate() {
        out.write_str(if index == 0 { "" } else { ", " })?;
        write(out, item)?;
    }
    Ok(())
}

fn write_flag(out: &mut Formatter<'_>, is_set: bool, word: &str) -> fmt::Result {
    if is_set { write!(out, " {word}") } else { Ok(()) }
}

fn write_placement(out: &mut Formatter<'_>, linkage: Linkage, section: Option<&str>) -> fmt::Result {
    write_flag(out, linkage == Linkage::Export, "export")?;
    write_flag(out, linkage == Linkage::Import, "import")?;
    section.map_or(Ok(()), |section| write!(out, " section {}", Quoted(section.as_bytes())))
}

fn write_global(out: &mut Formatter<'_>, global: &Global, names: &Names) -> fmt::Result {
    write!(out, " align {}", global.align.bytes())?;
    write_flag(out, global.writable, "writable")?;
    write_placement(out, global.linkage, global.section.as_deref())?;
    match &global.contents {
        Contents::Zeroed(size) => write!(out, " = zeroed {size}")?,
        Contents::Bytes { bytes, .. } => write!(out, " = {}", Quoted(bytes))?,
    }
    for relocation in global.relocations() {
        write!(out, ", {}: {}", relocation.offset, names.0[&relocation.symbol])?;
        if relocation.addend != 0 {
            write!(out, " + {}", relocation.addend)?;
        }
    }
    writeln!(out)
}

fn write_declaration(out: &mut Formatter<'_>, declaration: &Declaration) -> fmt::Result {
    let signature = &declaration.signature;
    out.write_char('(')?;
    separated(out, &signature.parameters, |out, parameter| match parameter.borrow {
        None => write!(out, "{}", parameter.ty),
        Some(Borrow::Unique(size)) => write!(out, "{} unique {size}", parameter.ty),
        Some(Borrow::Frozen(size)) => write!(out, "{} frozen {size}", parameter.ty),
    })?;
    out.write_str(if signature.results.is_empty() { ")" } else { ") -> " })?;
    separated(out, &signature.results, |out, ty| ty.fmt(out))?;
    write_foreign(out, signature.foreign.as_ref())?;
    write_flag(out, declaration.inline == Inline::Always, "inline")?;
    write_flag(out, declaration.inline == Inline::Never, "noinline")?;
    write_flag(out, declaration.inline == Inline::AtCaller, "at_caller")?;
    write_flag(out, declaration.cold, "cold")?;
    write_flag(out, declaration.no_return, "no_return")?;
    write_flag(out, declaration.is_runtime, "hidden")?;
    write_flag(out, declaration.is_outermost, "outermost")?;
    if let Some(library) = &declaration.library {
        write!(out, " library {}", Quoted(library.as_bytes()))?;
    }
    write_placement(out, declaration.linkage, declaration.section.as_deref())?;
    write_origin(out, Origin::at(declaration.position))
}

fn write_foreign(out: &mut Formatter<'_>, foreign: Option<&Foreign>) -> fmt::Result {
    let Some(foreign) = foreign else { return Ok(()) };
    let write_place = |out: &mut Formatter<'_>, place: &Place| match place {
        Place::Register(register) => write!(out, "{register}"),
        Place::Upper => write!(out, "upper"),
        Place::Stack { offset } => write!(out, "stack {offset}"),
        Place::StackBlock { offset, size, align } => write!(out, "block {offset} size {size} align {}", align.bytes()),
    };
    write!(out, " foreign {}(", foreign.convention.name())?;
    separated(out, &foreign.parameters, write_place)?;
    out.write_str(") -> (")?;
    separated(out, &foreign.results, write_place)?;
    write!(out, ") stack {}", foreign.stack_size)?;
    foreign.vector_count.map_or(Ok(()), |count| write!(out, " vectors {count}"))
}

fn write_origin(out: &mut Formatter<'_>, origin: Origin) -> fmt::Result {
    if origin.position != 0 {
        write!(out, " at {}", origin.position)?;
    }
    origin.scope.map_or(Ok(()), |scope| write!(out, " in {}", scope.0))
}

struct BodyPrinter<'a> {
    module: &'a Module,
    names: &'a Names,
    body: &'a Body,
    cfg: Cfg,
    numbers: IdVec<Value, Option<u32>>,
}

impl<'a> BodyPrinter<'a> {
    fn new(module: &'a Module, names: &'a Names, body: &'a Body) -> BodyPrinter<'a> {
        let cfg = Cfg::new(body);
        let mut numbers = IdVec::filled(None, body.values.len());
        let defined = cfg.order().iter().flat_map(|&block| {
            let instructions = body[block].instructions.iter().flat_map(|&value| body.results(value).chain([value]));
            body[block].parameters.iter().copied().chain(instructions)
        });
        for (number, value) in (0..).zip(defined.filter(|&value| body.ty(value) != Type::Void)) {
            numbers[value] = Some(number);
        }
        BodyPrinter { module, names, body, cfg, numbers }
    }

    fn write(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, " {{")?;
        for (id, slot) in self.body.slots.entries() {
            write!(out, "    slot ${} size {} align {}", id.0, slot.size, slot.align.bytes())?;
            slot.name.iter().try_for_each(|name| write!(out, " {}", Quoted(name.as_bytes())))?;
            writeln!(out)?;
        }
        for (id, scope) in self.body.scopes.entries() {
            write!(out, "    scope {} {}", id.0, Quoted(scope.callee.as_bytes()))?;
            write_flag(out, scope.is_runtime, "hidden")?;
            self.end_line(out, scope.call)?;
        }
        for &block in self.cfg.order() {
            write!(out, "b{}", self.cfg.rank(block))?;
            if !self.body[block].parameters.is_empty() {
                out.write_char('(')?;
                self.definitions(out, self.body[block].parameters.iter().copied())?;
                out.write_char(')')?;
            }
            write_flag(out, self.body[block].is_rare, "rare")?;
            writeln!(out, ":")?;
            for &value in &self.body[block].instructions {
                self.instruction(out, value)?;
                self.end_line(out, self.body[value].origin)?;
            }
            self.terminator(out, block)?;
            self.end_line(out, self.body[block].origin)?;
        }
        out.write_char('}')
    }

    fn end_line(&self, out: &mut Formatter<'_>, origin: Origin) -> fmt::Result {
        write_origin(out, origin)?;
        let sources = &self.module.sources;
        if let Some(location) = sources.locate(origin.position) {
            write!(
                out,
                "  // {}:{}:{}",
                sources.file(location.file).name.escape_debug(),
                location.line,
                location.column
            )?;
        }
        writeln!(out)
    }

    fn definitions(&self, out: &mut Formatter<'_>, values: impl Iterator<Item = Value>) -> fmt::Result {
        separated(out, values, |out, value| write!(out, "{}: {}", self.bare(value), self.body.ty(value)))
    }

    /// An operand whose type the reader knows.
    fn bare(&self, value: Value) -> impl Display {
        fmt::from_fn(move |out| {
            let ty = self.body.ty(value);
            match self.body.op(value) {
                Op::Constant(bits) if ty.is_integer() => write!(out, "{}", ty.signed(bits)),
                Op::Constant(bits) if !eval::float_from_bits(ty, bits).is_finite() => write!(out, "{bits:#x}"),
                Op::Constant(bits) => write!(out, "{:?}", eval::float_from_bits(ty, bits)),
                Op::Undefined => out.write_str("undefined"),
                Op::SlotAddress(slot) => write!(out, "${}", slot.0),
                Op::GlobalAddress(id) => out.write_str(&self.names.0[&Symbol::Global(id)]),
                Op::FunctionAddress(id) => out.write_str(&self.names.0[&Symbol::Function(id)]),
                _ => match self.numbers[value] {
                    Some(number) => write!(out, "%{number}"),
                    None => write!(out, "%unlisted{}", value.0),
                },
            }
        })
    }

    fn typed(&self, value: Value) -> impl Display {
        fmt::from_fn(move |out| match self.body.op(value) {
            Op::Constant(_) | Op::Undefined => write!(out, "{}:{}", self.bare(value), self.body.ty(value)),
            _ => self.bare(value).fmt(out),
        })
    }

    fn instruction(&self, out: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let body = self.body;
        let (bare, typed) = (|value| self.bare(value), |value| self.typed(value));
        out.write_str("    ")?;
        if body.ty(value) != Type::Void || body.results(value).len() > 0 {
            self.definitions(out, body.results(value).chain((body.ty(value) != Type::Void).then_some(value)))?;
            out.write_str(" = ")?;
        }
        match body.op(value) {
            Op::Unary(op, operand) => write!(out, "{op} {}", bare(operand)),
            Op::Binary(op, left, right) => {
                write!(out, "{op} {}, {}", bare(left), bare(right))?;
                write_flag(out, body[value].no_wrap.signed, "nsw")?;
                write_flag(out, body[value].no_wrap.unsigned, "nuw")
            }
            Op::Convert(conversion, operand) => write!(out, "{conversion} {}", typed(operand)),
            Op::Compare(condition, left, right) => write!(out, "{condition} {}, {}", typed(left), bare(right)),
            Op::FloatCompare(condition, left, right) => write!(out, "{condition} {}, {}", typed(left), bare(right)),
            Op::Overflows(op, left, right) => write!(out, "overflows {op} {}, {}", typed(left), bare(right)),
            Op::Select { condition, then, otherwise } => {
                write!(out, "select {}, {}, {}", bare(condition), bare(then), bare(otherwise))
            }
            Op::Lanes(op, lane, left, right) => write!(out, "lanes {lane} {op} {}, {}", bare(left), bare(right)),
            Op::Splat(operand) => write!(out, "splat {}", typed(operand)),
            Op::Checked(op, left, right) => write!(out, "checked {op} {}, {}", bare(left), bare(right)),
            Op::Check { condition, left, right, trap } => {
                write!(out, "check {condition} {}, {} else {trap}", typed(left), bare(right))
            }
            Op::Load { address, offset, access } => {
                write!(out, "load {}", self.place(address, offset))?;
                write_access(out, access, body.ty(value))
            }
            Op::Store { address, offset, value, access } => {
                write!(out, "store {}, {}", self.place(address, offset), typed(value))?;
                write_access(out, access, body.ty(value))
            }
            Op::Copy { to, from, size, align, may_overlap } => {
                write!(out, "copy {}, {}, {} align {}", bare(to), bare(from), bare(size), align.bytes())?;
                write_flag(out, may_overlap, "may_overlap")
            }
            Op::Fill { to, byte, size, align } => {
                write!(out, "fill {}, {}, {} align {}", bare(to), bare(byte), bare(size), align.bytes())
            }
            Op::Atomic(atomic, list) => {
                let (address, values) = (body.list(list)[0], &body.list(list)[1..]);
                write!(out, "atomic {} {} {}", atomic.op, atomic.order, bare(address))?;
                values.iter().try_for_each(|&value| write!(out, ", {}", self.typed(value)))
            }
            Op::Control(control, list) => {
                write!(out, "{control}{}", if list.is_empty() { "" } else { " " })?;
                separated(out, body.list(list), |out, &value| bare(value).fmt(out))
            }
            Op::SlotStart(slot) => write!(out, "start ${}", slot.0),
            Op::SlotEnd(slot) => write!(out, "end ${}", slot.0),
            Op::Call(call) => self.call(out, "call", &call),
            Op::Syscall(list) => {
                out.write_str("syscall ")?;
                separated(out, body.list(list), |out, &value| bare(value).fmt(out))
            }
            misplaced => write!(out, "{misplaced:?}"),
        }
    }

    fn place(&self, address: Value, offset: i32) -> impl Display {
        fmt::from_fn(move |out| match offset {
            0 => self.bare(address).fmt(out),
            _ => write!(out, "{} + {offset}", self.bare(address)),
        })
    }

    fn call(&self, out: &mut Formatter<'_>, word: &str, call: &Call) -> fmt::Result {
        write!(out, "{word} {}(", self.bare(call.callee))?;
        separated(out, self.body.list(call.arguments), |out, &value| self.typed(value).fmt(out))?;
        out.write_char(')')?;
        write_foreign(out, call.foreign.map(|id| self.body.foreign(id)))
    }

    fn edge(&self, edge: Edge) -> impl Display {
        fmt::from_fn(move |out| {
            write!(out, "b{}", self.cfg.rank(edge.block))?;
            if edge.arguments.is_empty() {
                return Ok(());
            }
            out.write_char('(')?;
            separated(out, self.body.list(edge.arguments), |out, &value| self.bare(value).fmt(out))?;
            out.write_char(')')
        })
    }

    fn terminator(&self, out: &mut Formatter<'_>, block: Block) -> fmt::Result {
        out.write_str("    ")?;
        match &self.body[block].terminator {
            Terminator::Jump(edge) => write!(out, "jump {}", self.edge(*edge)),
            Terminator::Branch { condition, edges: [then, otherwise] } => {
                write!(out, "branch {}, {}, {}", self.bare(*condition), self.edge(*then), self.edge(*otherwise))
            }
            Terminator::Switch(switch) => {
                write!(out, "switch {}", self.typed(switch.value))?;
                switch.edges.iter().enumerate().try_for_each(|(index, &edge)| match switch.cases.get(index) {
                    Some(case) => write!(out, ", {case}: {}", self.edge(edge)),
                    None => write!(out, ", else {}", self.edge(edge)),
                })
            }
            Terminator::Return(values) => {
                out.write_str(if values.is_empty() { "return" } else { "return " })?;
                separated(out, self.body.list(*values), |out, &value| self.bare(value).fmt(out))
            }
            Terminator::TailCall(call) => self.call(out, "tail_call", call),
            Terminator::Trap { kind, details: None } => write!(out, "trap {kind}"),
            Terminator::Trap { kind, details: Some([first, second]) } => {
                write!(out, "trap {kind} {}, {}", self.bare(*first), self.bare(*second))
            }
            Terminator::Unreachable => out.write_str("unreachable"),
        }
    }
}

fn write_access(out: &mut Formatter<'_>, access: Access, ty: Type) -> fmt::Result {
    if access.align != Align::of(ty) {
        write!(out, " align {}", access.align.bytes())?;
    }
    if access.class != AliasClass::ANY {
        write!(out, " class {}", access.class.0)?;
    }
    write_flag(out, access.volatile, "volatile")
}
