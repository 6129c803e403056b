//! The grammar of expressions.

use tenon_abi::Type;

use super::{Place, Term};
use crate::code::{BinaryOp, Exit, Operand, Symbol};
use crate::read::Result;
use crate::read::literals::quoted;
use crate::read::outline::{Word, classify};
use crate::read::reader::{Name, Reader};
use crate::read::tokens::Token;
use crate::{CType, Linkage, Value, Variable};

/// How tightly an operator binds, and what it does. `&&` and `||` are not operations.
fn infix(operator: &str) -> Option<(u8, Option<BinaryOp>)> {
    let (level, op) = match operator {
        "||" => return Some((0, None)),
        "&&" => return Some((1, None)),
        "|" => (2, BinaryOp::Or),
        "^" => (3, BinaryOp::Xor),
        "&" => (4, BinaryOp::And),
        "==" => (5, BinaryOp::Equal),
        "!=" => (5, BinaryOp::NotEqual),
        "<" => (6, BinaryOp::Less),
        "<=" => (6, BinaryOp::LessOrEqual),
        ">" => (6, BinaryOp::Greater),
        ">=" => (6, BinaryOp::GreaterOrEqual),
        "<<" => (7, BinaryOp::ShiftLeft),
        ">>" => (7, BinaryOp::ShiftRight),
        "+" => (8, BinaryOp::Add),
        "-" => (8, BinaryOp::Subtract),
        "*" => (9, BinaryOp::Multiply),
        "/" => (9, BinaryOp::Divide),
        "%" => (9, BinaryOp::Remainder),
        _ => return None,
    };
    Some((level, Some(op)))
}

impl<'a> Reader<'a> {
    pub fn expression(&mut self) -> Result<Term> {
        let mut term = self.assignment()?;
        while self.eat(",") {
            self.discard(term)?;
            term = self.assignment().and_then(|term| self.rvalue(term))?;
        }
        Ok(term)
    }

    pub fn assignment(&mut self) -> Result<Term> {
        let left = self.conditional()?;
        let Some(operator) = self.peek().strip_suffix('=').filter(|it| it.is_empty() || infix(it).is_some()) else {
            return Ok(left);
        };
        self.at += 1;
        let right = self.nested(Self::assignment)?;
        Ok(self.assign(infix(operator).and_then(|it| it.1), left, right)?.0)
    }

    pub fn conditional(&mut self) -> Result<Term> {
        let condition = self.nested(|reader| reader.binary(0))?;
        if self.eat("?") { self.nested(|reader| reader.choice(condition)) } else { Ok(condition) }
    }

    /// What follows the `?`. GCC lets the first branch be left out, and it is then the condition.
    fn choice(&mut self, condition: Term) -> Result<Term> {
        let condition = self.rvalue(condition)?;
        let truth = self.truth(condition.clone())?;
        let branch = |reader: &mut Self, is_first: bool| {
            let term = match is_first {
                true if reader.peek() == ":" => condition.clone(),
                true => reader.expression()?,
                false => reader.expect(":").and_then(|()| reader.conditional())?,
            };
            reader.promoted(term)
        };
        if let Operand::Bits(truth) = truth {
            let mut read = |is_first| match is_first == (truth != 0) {
                true => branch(self, is_first),
                false => self.unevaluated(|reader| branch(reader, is_first)),
            };
            let (first, second) = (read(true)?, read(false)?);
            let ty = self.merged_type(&first, &second)?;
            return self.cast(if truth != 0 { first } else { second }, &ty);
        }
        let [then, otherwise, after] = [(); 3].map(|()| self.code.block());
        self.code.branch(truth, then, otherwise);
        // The type depends on both branches, so each is left open until then.
        let mut read = |block, is_first| {
            self.code.current = Some(block);
            branch(self, is_first).map(|term| (term, self.code.current.take()))
        };
        let branches = [read(then, true)?, read(otherwise, false)?];
        let ty = self.merged_type(&branches[0].0, &branches[1].0)?;
        let result = (!self.is_void(&ty)).then(|| self.temporary(&ty)).transpose()?.map(|(_, place)| place);
        for (term, end) in branches {
            self.code.current = end;
            let term = self.cast(term, &ty)?;
            if let Some(result) = &result {
                self.store(result, term)?;
            }
            self.code.exit(Exit::Jump(after));
        }
        self.code.enter(after);
        self.rvalue(result.unwrap_or_else(Term::void))
    }

    /// Tenon cannot pass an operator to a macro, as in `timercmp(a, b, <)`, so it is given in quotes.
    fn operator(&self) -> &'a str {
        quoted(self.peek(), '"').filter(|_| self.body.is_macro).map_or(self.peek(), |(_, inside)| inside)
    }

    fn binary(&mut self, least: u8) -> Result<Term> {
        let mut left = self.unary()?;
        while let Some((level, op)) = infix(self.operator()).filter(|&(level, _)| level >= least) {
            let is_and = self.operator() == "&&";
            self.at += 1;
            let right = |reader: &mut Self| reader.nested(|reader| reader.binary(level + 1));
            left = match op {
                Some(op) => {
                    let (left, right) = (self.rvalue(left)?, right(self)?);
                    self.operate(op, left, right)?
                }
                None => self.logical(is_and, left, right)?,
            };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Term> {
        self.nested(|reader| match reader.peek() {
            "(" if reader.is_at_type(1) => reader.cast_or_literal(),
            "sizeof" | "_Alignof" | "__alignof" | "__alignof__" => reader.size_or_alignment(),
            "+" | "-" | "~" | "!" | "*" | "&" | "++" | "--" | "__extension__" => {
                let (operator, operand) = (reader.next(), reader.unary()?);
                reader.apply_prefix(operator, operand)
            }
            _ => reader.primary().and_then(|term| reader.postfix(term)),
        })
    }

    #[inline(never)]
    fn apply_prefix(&mut self, operator: &str, operand: Term) -> Result<Term> {
        match operator {
            "__extension__" => Ok(operand),
            "*" => self.dereference(operand),
            "&" => self.address_of(operand),
            "++" | "--" => Ok(self.step(operator, operand)?.0),
            _ => self.prefix(operator, operand),
        }
    }

    fn step(&mut self, operator: &str, place: Term) -> Result<(Term, Option<Term>)> {
        let op = if operator == "++" { BinaryOp::Add } else { BinaryOp::Subtract };
        self.assign(Some(op), place, Term::integer(1, Type::I32))
    }

    #[inline(never)]
    fn cast_or_literal(&mut self) -> Result<Term> {
        let ty = self.parenthesised(Self::type_name)?;
        if self.peek() != "{" {
            return self.unary().and_then(|term| self.cast(term, &ty));
        }
        let literal = self.initialiser(&ty)?;
        let literal = if self.is_aggregate(&ty) { literal } else { self.literal_in_memory(literal)? };
        self.postfix(literal)
    }

    #[inline(never)]
    fn size_or_alignment(&mut self) -> Result<Term> {
        let (is_size, start) = (self.next() == "sizeof", self.at);
        let is_type = self.peek() == "(" && self.is_at_type(1) && {
            self.skip();
            self.peek() != "{"
        };
        self.at = start;
        let ty = if is_type { self.parenthesised(Self::type_name)? } else { self.unevaluated(Self::unary)?.ty };
        let bytes = if is_size { self.size(&ty)? } else { self.layout(&ty)?.align.into() };
        Ok(Term::scalar(self.size_type(), Operand::Bits(bytes.into())))
    }

    #[inline(never)]
    pub fn postfix(&mut self, mut term: Term) -> Result<Term> {
        loop {
            term = match self.peek() {
                "(" => self.call(term)?,
                "[" => {
                    self.at += 1;
                    let index = self.expression()?;
                    self.expect("]")?;
                    self.index(term, index)?
                }
                "." | "->" => {
                    let record = if self.next() == "." { term } else { self.dereference(term)? };
                    let name = self.word()?;
                    self.member(record, name)?
                }
                "++" | "--" => {
                    let operator = self.next();
                    self.step(operator, term)?.1.unwrap_or_else(Term::void)
                }
                _ => return Ok(term),
            };
        }
    }

    fn primary(&mut self) -> Result<Term> {
        match (self.peek(), self.ahead(1)) {
            ("(", "{") => self.parenthesised(Self::statement_expression),
            ("(", _) => self.parenthesised(Self::expression),
            ("_Generic", _) => self.generic_selection(),
            _ => self.atom(),
        }
    }

    #[inline(never)]
    fn atom(&mut self) -> Result<Term> {
        if self.is_at_string() {
            let (ty, units) = self.string()?;
            return Ok(self.string_term(ty, units));
        }
        let is_atom = |token: &&Token| {
            token.argument.is_some()
                || token.is_number()
                || quoted(token.text, '\'').is_some()
                || token.is_word() && classify(token.text) == Word::Identifier
        };
        let token = self.tokens.get(self.at).filter(is_atom).ok_or_else(|| self.unexpected())?;
        self.at += 1;
        let literal = match (token.argument, quoted(token.text, '\'')) {
            (Some(argument), _) => return self.argument(argument.into()),
            (_, Some((prefix, inside))) => self.character(prefix, inside),
            _ if token.is_number() => self.number_literal(token.text),
            _ => return self.identifier(token.text),
        };
        literal.map_or_else(|| self.fail(format!("cannot read the constant {}", token.text)), Ok)
    }

    pub fn string_term(&mut self, element: Type, units: Vec<u32>) -> Term {
        let elements = units.iter().chain([&0]).map(|&unit| Value::Integer(self.wrapped(unit.into(), &element)));
        let (value, align) = (Value::Parts(elements.enumerate().collect()), self.bits(&element) / 8);
        let ty = CType::Array(Box::new(CType::Scalar(element)), Some(units.len() as u64 + 1));
        let symbol = if align == 1 {
            Symbol::Text(units.into_iter().map(|unit| unit as u8).collect())
        } else {
            let variable = Variable::new(ty.clone().constant(), self.last_span());
            self.declarations.variables.push(Variable { name: "text".into(), value: Some(value.clone()), ..variable });
            Symbol::Variable(self.declarations.variables.len() - 1)
        };
        Term::place(ty, Place { known: Some(value), ..Place::new(Operand::Symbol(symbol, 0), align) })
    }

    pub fn identifier(&mut self, name: &'a str) -> Result<Term> {
        match self.lookup(name).cloned() {
            Some(Name::Term(term)) => Ok(term),
            Some(Name::Function(index)) => {
                let function = &self.declarations.functions[index];
                let (ty, mut linkage) = (CType::Function(Box::new(function.ty.clone())), function.linkage.clone());
                if function.has_extras_in_memory() && self.peek() != "(" {
                    linkage = Linkage::Refused("a variadic function that a header defines can only be called".into());
                }
                Ok(Term::place(ty, Place::new(self.symbol(name, Symbol::Function(index), &linkage), 1)))
            }
            Some(Name::Variable(index)) => {
                let variable = &self.declarations.variables[index];
                let (ty, linkage, is_thread_local) =
                    (variable.ty.clone(), variable.linkage.clone(), variable.is_thread_local);
                let is_array = matches!(self.resolve(&ty), CType::Array(..));
                let known = self.declarations.constant_value(variable).filter(|_| !is_array).cloned();
                let address = self.symbol(name, Symbol::Variable(index), &linkage);
                let address = if is_thread_local { self.thread_local(name, address)? } else { address };
                Ok(Term::place(ty.clone(), Place { known, ..Place::new(address, self.align(&ty)) }))
            }
            Some(Name::Typedef(_)) => self.fail(format!("`{name}` is a type, and a value is needed here")),
            Some(Name::Unreadable(why)) => self.fail(format!("it needs `{name}`, which cannot be read: {why}")),
            None if matches!(name, "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") => {
                Ok(self.string_term(Type::Char, self.body.name.bytes().map(u32::from).collect()))
            }
            None if self.peek() == "("
                && ["__builtin_", "__atomic_", "__sync_"].iter().any(|it| name.starts_with(it)) =>
            {
                self.builtin(name)
            }
            None => self.fail(format!("`{name}` is not declared")),
        }
    }

    fn symbol(&mut self, name: &str, symbol: Symbol, linkage: &Linkage) -> Operand {
        match linkage {
            Linkage::Refused(why) => self.code.refuse(self.last_span(), format!("it needs `{name}`, and {why}")),
            _ => Operand::Symbol(symbol, 0),
        }
    }

    /// The dynamic loader knows where the calling thread's copy is.
    fn thread_local(&mut self, name: &str, index: Operand) -> Result<Operand> {
        let target = self.declarations.target;
        if !target.dialect().macros.contains(&"__linux__") {
            let why = format!("`{name}` is thread-local, which Tenon has no way to reach on {target}");
            return Ok(self.code.refuse(self.last_span(), why));
        }
        let index = Term::scalar(CType::Void.pointer(), index);
        let address = self.formula("({ void *__tls_get_addr(void *); __tls_get_addr(a); })", vec![index])?;
        self.operand(address)
    }

    #[inline(never)]
    fn generic_selection(&mut self) -> Result<Term> {
        self.at += 1;
        self.expect("(")?;
        let ty = self.unevaluated(|reader| reader.assignment().and_then(|term| reader.rvalue(term)))?.ty;
        let (mut chosen, mut default) = (None, None);
        while self.eat(",") {
            let offered = (!self.eat("default")).then(|| self.type_name()).transpose()?;
            self.expect(":")?;
            let is_plain = |it: &CType| !self.declarations.is_const(it) && !self.declarations.is_volatile(it);
            match offered {
                None => default = Some(self.at),
                Some(offered) if is_plain(&offered) && self.are_compatible(&offered, &ty) => {
                    chosen = chosen.or(Some(self.at))
                }
                Some(_) => {}
            }
            self.skip_argument();
        }
        self.expect(")")?;
        let Some(start) = chosen.or(default) else {
            return self.fail(format!("this `_Generic` has no choice for `{}`", self.spell(&ty)));
        };
        let end = std::mem::replace(&mut self.at, start);
        let term = self.assignment()?;
        self.at = end;
        Ok(term)
    }
}
