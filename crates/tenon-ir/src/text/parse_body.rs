//! Reads the text form of a function's body.

use rustc_hash::FxHashMap;

use super::lexer::{Cursor, LINE_END, Parsed, integer};
use super::parse::{Symbols, align, foreign, ty};
use crate::{
    Access, AliasClass, Align, Atomic, AtomicOp, BinaryOp, Block, Body, Call, CheckedOp, Condition, Control,
    Conversion, Edge, FloatCondition, LaneOp, List, NoWrap, Op, Ordering, Origin, Scope, ScopeId, Signature, Slot,
    SlotData, Switch, Symbol, Terminator, TrapKind, Type, UnaryOp, Value, eval,
};

/// Reads from after the opening brace to after the closing one.
pub(super) fn parse_body<'a>(
    cursor: &mut Cursor<'a>,
    symbols: &'a Symbols,
    word: Type,
    signature: &Signature,
) -> Parsed<Body> {
    cursor.expect(LINE_END)?;
    let (values, blocks, slots) = Default::default();
    let mut parser = Parser { cursor: *cursor, symbols, word, body: Body::default(), values, blocks, slots };
    parser.scan_headers(*cursor)?;
    while parser.table_entry()? {
        parser.cursor.expect(LINE_END)?;
    }
    for block in parser.body.blocks.ids() {
        if parser.cursor.skip_line() != ":" {
            return Err(parser.cursor.error("the line before this one belongs to no block".to_owned()));
        }
        parser.block(block, &signature.results)?;
    }
    parser.cursor.expect("}")?;
    *cursor = parser.cursor;
    Ok(parser.body)
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    symbols: &'a Symbols,
    word: Type,
    body: Body,
    values: FxHashMap<&'a str, Value>,
    blocks: FxHashMap<&'a str, Block>,
    slots: FxHashMap<&'a str, Slot>,
}

fn definition<'a>(cursor: &mut Cursor<'a>) -> Parsed<(&'a str, Type)> {
    cursor.expect("%")?;
    let name = cursor.word()?;
    cursor.expect(":")?;
    Ok((name, ty(cursor)?))
}

fn bind<'a, T>(names: &mut FxHashMap<&'a str, T>, name: &'a str, item: T, cursor: &Cursor<'_>) -> Parsed<()> {
    names.insert(name, item).map_or(Ok(()), |_| Err(cursor.error(format!("`{name}` is defined twice"))))
}

impl<'a> Parser<'a> {
    /// Makes all blocks first, so that an edge knows the types of its arguments.
    fn scan_headers(&mut self, mut cursor: Cursor<'a>) -> Parsed<()> {
        while !cursor.is_done() && cursor.peek() != "}" {
            let mut line = cursor;
            if cursor.skip_line() != ":" {
                continue;
            }
            let block = self.body.add_block();
            bind(&mut self.blocks, line.word()?, block, &line)?;
            if line.peek() == "(" {
                for (name, ty) in line.parenthesised(definition)? {
                    bind(&mut self.values, name, self.body.add_parameter(block, ty), &line)?;
                }
            }
            self.body[block].is_rare = line.eat("rare");
            line.expect(":")?;
        }
        if self.body.blocks.is_empty() { Err(self.cursor.expected("a block")) } else { Ok(()) }
    }

    /// Reads a slot or a scope, if one is next.
    fn table_entry(&mut self) -> Parsed<bool> {
        if self.cursor.eat("slot") {
            let cursor = &mut self.cursor;
            cursor.expect("$")?;
            bind(&mut self.slots, cursor.word()?, self.body.slots.next_id(), cursor)?;
            cursor.expect("size")?;
            let (size, align) = (cursor.number()?, align(cursor, Align::BYTE)?);
            let name = (cursor.peek() != LINE_END).then(|| cursor.text()).transpose()?;
            self.body.slots.push(SlotData { size, align, name: name.map(Into::into) });
        } else if self.cursor.eat("scope") {
            self.cursor.expect(&self.body.scopes.len().to_string())?;
            let callee = self.cursor.text()?.into();
            let scope = Scope { callee, is_runtime: self.cursor.eat("hidden"), call: self.origin()? };
            self.body.scopes.push(scope);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn origin(&mut self) -> Parsed<Origin> {
        let position = self.cursor.number_after("at")?.unwrap_or(0);
        Ok(Origin { position, scope: self.cursor.number_after("in")?.map(ScopeId) })
    }

    fn block(&mut self, block: Block, results: &[Type]) -> Parsed<()> {
        loop {
            if let Some(terminator) = self.terminator(results)? {
                self.body[block].terminator = terminator;
                self.body[block].origin = self.origin()?;
                return self.cursor.expect(LINE_END);
            }
            let value = self.instruction()?;
            self.body[block].instructions.push(value);
            self.cursor.expect(LINE_END)?;
        }
    }

    fn slot(&mut self) -> Parsed<Slot> {
        self.cursor.expect("$")?;
        self.cursor.read("a slot", |name| self.slots.get(name).copied())
    }

    /// A literal without a type of its own takes `expected`.
    fn operand(&mut self, expected: Option<Type>) -> Parsed<Value> {
        let (op, ty) = match self.cursor.peek() {
            "%" => {
                self.cursor.expect("%")?;
                return self.cursor.read("a value that is defined above", |name| self.values.get(name).copied());
            }
            "$" => (Op::SlotAddress(self.slot()?), self.word),
            "@" => match self.symbols.read(&mut self.cursor)? {
                Symbol::Function(id) => (Op::FunctionAddress(id), self.word),
                Symbol::Global(id) => (Op::GlobalAddress(id), self.word),
            },
            _ => {
                let text = self.cursor.word()?;
                let ty = if self.cursor.eat(":") { Some(ty(&mut self.cursor)?) } else { expected };
                let ty = ty.ok_or_else(|| self.cursor.error(format!("`{text}` needs a type, as in `{text}:i32`")))?;
                (literal(text, ty).ok_or_else(|| self.cursor.error(format!("`{text}` is no {ty}")))?, ty)
            }
        };
        Ok(self.body.add_value(op, ty, Origin::NONE))
    }

    fn next_operand(&mut self, expected: Type) -> Parsed<Value> {
        self.cursor.expect(",")?;
        self.operand(Some(expected))
    }

    /// Two operands of one type.
    fn pair(&mut self, expected: Option<Type>) -> Parsed<(Value, Value)> {
        let left = self.operand(expected)?;
        Ok((left, self.next_operand(self.body.ty(left))?))
    }

    /// Operands up to the next token that is not a comma.
    fn operands(&mut self, expected: impl Fn(usize) -> Option<Type>) -> Parsed<List> {
        let mut values = Vec::new();
        while values.is_empty() && ![")", LINE_END, "at", "in"].contains(&self.cursor.peek()) || self.cursor.eat(",") {
            values.push(self.operand(expected(values.len()))?);
        }
        if values.len() > List::MAX_LENGTH {
            return Err(self.cursor.error("too many operands".to_owned()));
        }
        Ok(self.body.add_list(&values))
    }

    fn place(&mut self) -> Parsed<(Value, i32)> {
        Ok((self.operand(Some(self.word))?, self.cursor.number_after("+")?.unwrap_or(0)))
    }

    fn access(&mut self, ty: Type) -> Parsed<Access> {
        let align = align(&mut self.cursor, Align::of(ty))?;
        let class = self.cursor.number_after("class")?.map_or(AliasClass::ANY, AliasClass);
        Ok(Access { align, class, volatile: self.cursor.eat("volatile") })
    }

    fn call(&mut self) -> Parsed<Call> {
        let callee = self.operand(Some(self.word))?;
        self.cursor.expect("(")?;
        let arguments = self.operands(|_| None)?;
        self.cursor.expect(")")?;
        let foreign = foreign(&mut self.cursor)?.map(|foreign| self.body.add_foreign(&foreign));
        Ok(Call { callee, arguments, foreign })
    }

    fn instruction(&mut self) -> Parsed<Value> {
        let mut defined = Vec::new();
        if self.cursor.peek() == "%" {
            defined = self.cursor.separated(definition)?;
            self.cursor.expect("=")?;
        }
        if self.cursor.eat("call") {
            let (call, origin) = (self.call()?, self.origin()?);
            let call = self.body.add_value(Op::Call(call), Type::Void, origin);
            for (name, ty) in defined {
                bind(&mut self.values, name, self.body.add_value(Op::Result(call), ty, origin), &self.cursor)?;
            }
            return Ok(call);
        }
        if defined.len() > 1 {
            return Err(self.cursor.error("only a call has several results".to_owned()));
        }
        let (op, ty) = match defined.first() {
            Some(&(_, ty)) => (self.computation(ty)?, ty),
            None => (self.statement()?, Type::Void),
        };
        let no_wrap = NoWrap { signed: self.cursor.eat("nsw"), unsigned: self.cursor.eat("nuw") };
        let origin = self.origin()?;
        let value = self.body.add_value(op, ty, origin);
        self.body[value].no_wrap = no_wrap;
        defined.first().map_or(Ok(()), |&(name, _)| bind(&mut self.values, name, value, &self.cursor))?;
        Ok(value)
    }

    /// An instruction that gives a value of this type.
    fn computation(&mut self, ty: Type) -> Parsed<Op> {
        let word = self.word;
        Ok(if let Some(op) = self.cursor.try_read(UnaryOp::named) {
            Op::Unary(op, self.operand(Some(ty))?)
        } else if let Some(op) = self.cursor.try_read(BinaryOp::named) {
            self.pair(Some(ty)).map(|(left, right)| Op::Binary(op, left, right))?
        } else if let Some(conversion) = self.cursor.try_read(Conversion::named) {
            Op::Convert(conversion, self.operand(None)?)
        } else if let Some(condition) = self.cursor.try_read(Condition::named) {
            self.pair(None).map(|(left, right)| Op::Compare(condition, left, right))?
        } else if let Some(condition) = self.cursor.try_read(FloatCondition::named) {
            self.pair(None).map(|(left, right)| Op::FloatCompare(condition, left, right))?
        } else if self.cursor.eat("overflows") {
            let op = self.cursor.read("a checked operator", CheckedOp::named)?;
            self.pair(None).map(|(left, right)| Op::Overflows(op, left, right))?
        } else if self.cursor.eat("checked") {
            let op = self.cursor.read("a checked operator", CheckedOp::named)?;
            self.pair(Some(ty)).map(|(left, right)| Op::Checked(op, left, right))?
        } else if self.cursor.eat("lanes") {
            let lane = super::parse::ty(&mut self.cursor)?;
            let op = self.cursor.read("an operator on lanes", LaneOp::named)?;
            Op::Lanes(op, lane, self.operand(None)?, self.next_operand(lane)?)
        } else if self.cursor.eat("splat") {
            Op::Splat(self.operand(None)?)
        } else if self.cursor.eat("select") {
            let condition = self.operand(Some(Type::BOOL))?;
            Op::Select { condition, then: self.next_operand(ty)?, otherwise: self.next_operand(ty)? }
        } else if self.cursor.eat("load") {
            let (address, offset) = self.place()?;
            Op::Load { address, offset, access: self.access(ty)? }
        } else if let Some(op) = self.for_threads()? {
            op
        } else if self.cursor.eat("syscall") {
            Op::Syscall(self.operands(|_| Some(word))?)
        } else {
            return Err(self.cursor.expected("an instruction that gives a value"));
        })
    }

    /// An instruction that gives no value.
    fn statement(&mut self) -> Parsed<Op> {
        let word = self.word;
        Ok(if self.cursor.eat("check") {
            let condition = self.cursor.read("a condition", Condition::named)?;
            let (left, right) = self.pair(None)?;
            self.cursor.expect("else")?;
            Op::Check { condition, left, right, trap: self.cursor.read("a kind of trap", TrapKind::named)? }
        } else if self.cursor.eat("store") {
            let (address, offset) = self.place()?;
            self.cursor.expect(",")?;
            let value = self.operand(None)?;
            Op::Store { address, offset, value, access: self.access(self.body.ty(value))? }
        } else if self.cursor.eat("copy") {
            let ((to, from), size) = (self.pair(Some(word))?, self.next_operand(word)?);
            let align = align(&mut self.cursor, Align::BYTE)?;
            Op::Copy { to, from, size, align, may_overlap: self.cursor.eat("may_overlap") }
        } else if self.cursor.eat("fill") {
            let (to, byte, size) = (self.operand(Some(word))?, self.next_operand(Type::I8)?, self.next_operand(word)?);
            Op::Fill { to, byte, size, align: align(&mut self.cursor, Align::BYTE)? }
        } else if let Some(op) = self.for_threads()? {
            op
        } else if self.cursor.eat("start") {
            Op::SlotStart(self.slot()?)
        } else if self.cursor.eat("end") {
            Op::SlotEnd(self.slot()?)
        } else {
            return Err(self.cursor.expected("an instruction or a terminator"));
        })
    }

    /// An atomic or control instruction, with or without a value.
    fn for_threads(&mut self) -> Parsed<Option<Op>> {
        let word = self.word;
        if self.cursor.eat("atomic") {
            let op = self.cursor.read("an atomic operator", AtomicOp::named)?;
            let order = self.cursor.read("an ordering", Ordering::named)?;
            return Ok(Some(Op::Atomic(Atomic { op, order }, self.operands(|index| (index == 0).then_some(word))?)));
        }
        let Some(control) = self.cursor.try_read(Control::named) else { return Ok(None) };
        let operands = if control.operand_count() == 0 { List::EMPTY } else { self.operands(|_| Some(word))? };
        Ok(Some(Op::Control(control, operands)))
    }

    fn edge(&mut self) -> Parsed<Edge> {
        let block = self.cursor.read("a block", |name| self.blocks.get(name).copied())?;
        if !self.cursor.eat("(") {
            return Ok(Edge::to(block));
        }
        let types: Vec<_> = self.body[block].parameters.iter().map(|&value| self.body.ty(value)).collect();
        let arguments = self.operands(|index| types.get(index).copied())?;
        self.cursor.expect(")")?;
        Ok(Edge { block, arguments })
    }

    fn next_edge(&mut self) -> Parsed<Edge> {
        self.cursor.expect(",")?;
        self.edge()
    }

    fn terminator(&mut self, results: &[Type]) -> Parsed<Option<Terminator>> {
        Ok(Some(if self.cursor.eat("jump") {
            Terminator::Jump(self.edge()?)
        } else if self.cursor.eat("branch") {
            let condition = self.operand(Some(Type::BOOL))?;
            Terminator::Branch { condition, edges: [self.next_edge()?, self.next_edge()?] }
        } else if self.cursor.eat("switch") {
            Terminator::Switch(Box::new(self.switch()?))
        } else if self.cursor.eat("return") {
            Terminator::Return(self.operands(|index| results.get(index).copied())?)
        } else if self.cursor.eat("tail_call") {
            Terminator::TailCall(self.call()?)
        } else if self.cursor.eat("trap") {
            let kind = self.cursor.read("a kind of trap", TrapKind::named)?;
            let details = kind.has_details().then(|| self.pair(Some(self.word))).transpose()?;
            Terminator::Trap { kind, details: details.map(Into::into) }
        } else if self.cursor.eat("unreachable") {
            Terminator::Unreachable
        } else {
            return Ok(None);
        }))
    }

    fn switch(&mut self) -> Parsed<Switch> {
        let mut switch = Switch { value: self.operand(None)?, cases: Vec::new(), edges: Vec::new() };
        self.cursor.expect(",")?;
        while !self.cursor.eat("else") {
            switch.cases.push(self.cursor.number()?);
            self.cursor.expect(":")?;
            switch.edges.push(self.edge()?);
            self.cursor.expect(",")?;
        }
        switch.edges.push(self.edge()?);
        Ok(switch)
    }
}

/// An integer may be written signed or unsigned, and a hexadecimal float gives its bits.
fn literal(text: &str, ty: Type) -> Option<Op> {
    if text == "undefined" {
        Some(Op::Undefined)
    } else if ty.is_float() && !text.starts_with("0x") {
        Some(Op::Constant(eval::float_to_bits(ty, text.parse().ok()?)))
    } else {
        let number = integer(text).filter(|number| (-i128::from(ty.sign_bit())..=ty.mask().into()).contains(number))?;
        Some(Op::Constant(number as u64 & ty.mask()))
    }
}
