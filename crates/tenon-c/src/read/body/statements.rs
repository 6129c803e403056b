//! Statements, and the jumps between them.

use rustc_hash::FxHashMap;
use tenon_base::Span;

use super::{Kind, Term};
use crate::CType;
use crate::code::{BinaryOp, BlockId, Exit, Number, Operand};
use crate::read::attributes::Attributes;
use crate::read::reader::Reader;
use crate::read::{Result, error};

/// Where each kind of jump leads.
#[derive(Default)]
pub(in crate::read) struct Jumps<'a> {
    on_break: Option<BlockId>,
    on_continue: Option<BlockId>,
    switch: Option<Cases>,
    labels: FxHashMap<&'a str, Label>,
}

struct Cases {
    ty: CType,
    /// The least and the greatest value of each case.
    ranges: Vec<(i128, i128, BlockId)>,
    default: Option<BlockId>,
}

struct Label {
    block: BlockId,
    /// Its first mention, until it is defined.
    missing: Option<Span>,
}

impl<'a> Reader<'a> {
    /// Ends a function or a macro.
    pub fn require_labels(&self) -> Result<()> {
        let missing = self.body.jumps.labels.iter().filter_map(|(name, label)| Some((label.missing?, name))).min();
        missing.map_or(Ok(()), |(span, name)| {
            Err(error(span, format!("it jumps to `{name}`, a label that it does not have")))
        })
    }

    pub fn statement_expression(&mut self) -> Result<Term> {
        let value = self.block().and_then(|last| self.rvalue(last))?;
        if let Kind::Place(_) = value.kind { self.snapshot(value) } else { Ok(value) }
    }

    /// Gives the value of the last item, if that is an expression.
    fn block(&mut self) -> Result<Term> {
        self.expect("{")?;
        self.scoped(|reader| {
            let mut hidden = Vec::new();
            while reader.eat("__label__") {
                while !reader.eat(";") {
                    let name = reader.word()?;
                    hidden.push((name, reader.body.jumps.labels.remove(name)));
                    reader.eat(",");
                }
            }
            let mut last = Term::void();
            while !reader.eat("}") {
                reader.discard(last)?;
                last = reader.statement()?;
            }
            for (name, outer) in hidden {
                let own = reader.body.jumps.labels.remove(name);
                if let Some(span) = own.and_then(|label| label.missing) {
                    return Err(error(span, format!("the label `{name}` is never defined")));
                }
                reader.body.jumps.labels.extend(outer.map(|label| (name, label)));
            }
            Ok(last)
        })
    }

    /// A statement whose value nothing uses.
    pub fn substatement(&mut self) -> Result<()> {
        self.statement().and_then(|term| self.discard(term))
    }

    fn statement(&mut self) -> Result<Term> {
        while self.label()? {}
        let start = self.at;
        if self.peek().starts_with("__attribute") || self.peek() == "[" {
            self.attributes(&mut Attributes::default())?;
            self.at = if self.peek() == ";" { self.at } else { start };
        }
        self.nested(|reader| {
            match reader.peek() {
                // A label may end a block.
                "}" if reader.tokens[reader.at - 1].text == ":" => {}
                ";" => reader.at += 1,
                "{" => reader.nested(Self::block).and_then(|last| reader.discard(last))?,
                "if" => reader.if_statement()?,
                "while" | "for" => reader.scoped(Self::loop_statement)?,
                "do" => reader.do_statement()?,
                "switch" => reader.switch_statement()?,
                "break" | "continue" | "goto" | "return" => reader.jump()?,
                "asm" | "__asm" | "__asm__" => reader.assembly()?,
                _ if reader.is_at_type(0) || reader.is_at_assertion() => reader.declaration()?,
                _ => return reader.expression().and_then(|term| reader.expect(";").map(|()| term)),
            }
            Ok(Term::void())
        })
    }

    /// Reads a label, if one comes next.
    fn label(&mut self) -> Result<bool> {
        let is_case = self.peek() == "case";
        if !is_case && (self.ahead(1) != ":" || !self.tokens[self.at].is_word()) {
            return Ok(false);
        }
        let name = self.word()?;
        let block = if is_case || name == "default" { self.case(is_case)? } else { self.label_block(name) };
        if let Some(label) = self.body.jumps.labels.get_mut(name)
            && label.missing.take().is_none()
        {
            return self.fail(format!("the label `{name}` is defined twice"));
        }
        self.code.enter(block);
        self.expect(":").map(|()| true)
    }

    fn label_block(&mut self, name: &'a str) -> BlockId {
        let missing = Some(self.last_span());
        self.body.jumps.labels.entry(name).or_insert_with(|| Label { block: self.code.block(), missing }).block
    }

    fn case(&mut self, has_value: bool) -> Result<BlockId> {
        let Some(ty) = self.body.jumps.switch.as_ref().and_then(|cases| self.integer(&cases.ty)) else {
            return self.fail("this case is outside any `switch`");
        };
        let least = has_value.then(|| self.constant()).transpose()?;
        let greatest = if self.eat("...") { Some(self.constant()?) } else { least };
        let (range, block) =
            (least.zip(greatest).map(|(a, b)| (self.wrapped(a, &ty), self.wrapped(b, &ty))), self.code.block());
        if let Some(cases) = &mut self.body.jumps.switch {
            match range {
                Some((least, greatest)) => cases.ranges.push((least, greatest, block)),
                None => cases.default = Some(block),
            }
        }
        Ok(block)
    }

    fn condition(&mut self) -> Result<Operand> {
        self.expression().and_then(|term| self.truth(term))
    }

    /// A chain of `else if` is read in a loop, so that it can be of any length.
    fn if_statement(&mut self) -> Result<()> {
        let after = self.code.block();
        while self.eat("if") {
            let (truth, then, otherwise) = (self.parenthesised(Self::condition)?, self.code.block(), self.code.block());
            self.code.branch(truth, then, otherwise);
            self.code.enter(then);
            self.substatement()?;
            self.code.exit(Exit::Jump(after));
            self.code.enter(otherwise);
            if !self.eat("else") {
                break;
            }
            if self.peek() != "if" {
                self.substatement()?;
                break;
            }
        }
        self.code.enter(after);
        Ok(())
    }

    /// `while` or `for`.
    fn loop_statement(&mut self) -> Result<()> {
        let is_for = self.next() == "for";
        let [test, step, turn, after] = [(); 4].map(|()| self.code.block());
        self.expect("(")?;
        if is_for {
            self.substatement()?;
        }
        self.code.enter(test);
        let truth = if is_for && self.peek() == ";" { Operand::Bits(1) } else { self.condition()? };
        self.code.branch(truth, turn, after);
        self.code.enter(step);
        if is_for && self.expect(";").map(|()| self.peek() != ")")? {
            self.expression().and_then(|term| self.discard(term))?;
        }
        self.code.exit(Exit::Jump(test));
        self.expect(")")?;
        self.code.enter(turn);
        self.loop_body(step, after)?;
        self.code.exit(Exit::Jump(step));
        self.code.enter(after);
        Ok(())
    }

    fn do_statement(&mut self) -> Result<()> {
        self.at += 1;
        let [turn, test, after] = [(); 3].map(|()| self.code.block());
        self.code.enter(turn);
        self.loop_body(test, after)?;
        self.code.enter(test);
        self.expect("while")?;
        let truth = self.parenthesised(Self::condition)?;
        self.code.branch(truth, turn, after);
        self.code.enter(after);
        self.expect(";")
    }

    fn loop_body(&mut self, next: BlockId, after: BlockId) -> Result<()> {
        let outer = (self.body.jumps.on_continue.replace(next), self.body.jumps.on_break.replace(after));
        self.substatement()?;
        (self.body.jumps.on_continue, self.body.jumps.on_break) = outer;
        Ok(())
    }

    fn switch_statement(&mut self) -> Result<()> {
        self.at += 1;
        let subject = self.parenthesised(Self::expression).and_then(|term| self.promoted(term))?;
        let (ty, value, after) = (self.number(&subject.ty), self.operand(subject.clone())?, self.code.block());
        // The cases are known only after the body, so the block that chooses among them is left open until then.
        let dispatch = self.code.current.take();
        let cases = Cases { ty: subject.ty, ranges: Vec::new(), default: None };
        let outer = (self.body.jumps.switch.replace(cases), self.body.jumps.on_break.replace(after));
        self.substatement()?;
        self.code.exit(Exit::Jump(after));
        self.body.jumps.on_break = outer.1;
        let cases = std::mem::replace(&mut self.body.jumps.switch, outer.0);
        let (ranges, default) = cases.map_or((Vec::new(), after), |it| (it.ranges, it.default.unwrap_or(after)));
        self.code.current = dispatch;
        let (mut cases, unsigned) = (Vec::new(), Number::unsigned(ty.bytes()));
        for (least, greatest, block) in ranges {
            if least == greatest && ty.bytes() <= 8 && matches!(value, Operand::Value(_)) {
                cases.push((least as u64, block));
                continue;
            }
            let distance = self.code.binary(BinaryOp::Subtract, unsigned, value.clone(), Operand::Bits(least));
            let width = Operand::Bits(unsigned.wrap(greatest.wrapping_sub(least)));
            let (is_inside, next) =
                (self.code.binary(BinaryOp::LessOrEqual, unsigned, distance, width), self.code.block());
            self.code.branch(is_inside, block, next);
            self.code.enter(next);
        }
        self.code.exit(if cases.is_empty() { Exit::Jump(default) } else { Exit::Switch { ty, value, cases, default } });
        self.code.enter(after);
        Ok(())
    }

    fn jump(&mut self) -> Result<()> {
        let keyword = self.next();
        let target = match keyword {
            "break" => self.body.jumps.on_break,
            "continue" => self.body.jumps.on_continue,
            "goto" if self.peek() == "*" => return self.fail("it has a computed `goto`, which Tenon does not compile"),
            "goto" => Some(self.word().map(|name| self.label_block(name))?),
            _ => return self.return_statement(),
        };
        let Some(target) = target else { return self.fail(format!("its `{keyword}` would leave the macro")) };
        self.code.exit(Exit::Jump(target));
        self.expect(";")
    }

    fn return_statement(&mut self) -> Result<()> {
        let Some((ty, local)) = self.body.result.clone() else {
            return self.fail("it has a `return`, and the function that uses it returns no type that C has");
        };
        match (if self.is_at_end() { ";" } else { self.peek() }, local) {
            (";", Some(_)) if self.body.is_macro => {
                return self.fail("it has a `return` without the value that is needed");
            }
            (";", _) => {}
            (_, Some(local)) => {
                let value = self.expression().and_then(|term| self.assigned(term, &ty))?;
                self.store(&self.local_term(self.unqualified(&ty), local), value)?;
            }
            (_, None) => self.expression().and_then(|term| self.discard(term))?,
        }
        self.code.exit(if self.body.is_macro { Exit::Leave } else { Exit::Return });
        self.expect(";")
    }

    fn assembly(&mut self) -> Result<()> {
        let span = self.span();
        while self.tokens.get(self.at).is_some_and(|token| token.is_word()) {
            self.at += 1;
        }
        self.skip();
        self.code.refuse(span, "it needs inline assembly, which Tenon does not compile".to_owned());
        self.expect(";")
    }
}
