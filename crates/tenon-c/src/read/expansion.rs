//! Expands a macro where a Tenon program uses it, and compiles the result.
//!
//! An argument that C can read, such as a literal or one of the header's names, goes in as C's own tokens. Any other is
//! one token that stands for Tenon code, with a C type.

use std::sync::Arc;

use tenon_abi::Type;
use tenon_base::{Diagnostic, Span};

use super::body::{Kind, Place, Term};
use super::import::{Import, as_imported};
use super::macros::{Expander, Spellings};
use super::outline::skip;
use super::reader::Reader;
use super::tokens::{self, Token};
use super::{Explained, Result, error};
use crate::code::steps::{self, MAX_ARGUMENTS, Steps};
use crate::code::{Definition, Exit, LocalId, Operand, Storage, Symbol};
use crate::{CType, Value};

pub struct MacroUse<'a> {
    pub name: &'a str,
    /// `None` if the name is not called.
    pub arguments: Option<Vec<Argument<'a>>>,
    /// The type that an initialiser in braces is for.
    pub expected: Option<CType>,
    /// What the function that uses the macro returns.
    pub returns: Option<CType>,
    pub file: &'a str,
    pub line: u32,
    pub function: &'a str,
}

pub struct Argument<'a> {
    /// What `#` and `##` see.
    pub spelling: &'a str,
    pub given: Given,
}

pub enum Given {
    /// C text.
    Tokens(String),
    Type(CType),
    Constant(CType, Value),
    /// An argument is *inert* if it makes no difference when it is evaluated, or whether it is.
    Value {
        ty: CType,
        is_inert: bool,
    },
    /// A variable, or a part of one, which is passed by its address.
    Place {
        ty: CType,
        is_inert: bool,
        is_writable: bool,
        is_aligned: bool,
    },
    /// Only its spelling can be used, for this reason.
    Unusable(String),
}

pub enum Expansion {
    /// A number, a string or an absolute address.
    Constant(CType, Value),
    Code(Box<MacroCode>),
}

pub struct MacroCode {
    /// If the macro is a place, this is a pointer to it.
    pub ty: CType,
    pub is_place: bool,
    /// It only builds a constant.
    pub is_constant: bool,
    /// It names a function that is sure to exist.
    pub is_function: bool,
    pub steps: Steps,
    /// For each argument, whether the macro may change it.
    pub changes: Vec<bool>,
    /// The symbols that libraries must have.
    pub externals: Vec<Arc<Definition>>,
}

/// An argument, and the local that receives its value or its address.
pub(super) struct Bound<'a> {
    argument: &'a Argument<'a>,
    local: LocalId,
    is_changed: bool,
}

impl Import {
    /// The error has a line for each note.
    pub fn expand(&self, usage: &MacroUse) -> Explained<Expansion> {
        let (header, spellings) = (self.header(), Spellings::new());
        let explain = |why: String| [why].into_iter().chain(header.show(usage.name)).collect::<Vec<_>>().join("\n");
        let describe = |failure: Box<Diagnostic>| explain(header.describe(failure.primary.span, &failure.message));
        let mut expander = Expander::new(&header.macros, &spellings);
        expander.place = Some((usage.file, usage.line));
        let tokens = tidied(expander.expand(&written(usage).map_err(describe)?).map_err(describe)?);
        if matches!(tokens[..], [only] if header.macros.contains_key(only.text) && !header.is_declared(only.text)) {
            return Err(explain("it is a macro with parameters, so it can only be called".to_owned()));
        }
        let mut state = self.state();
        state.require(header, &tokens);
        let (mut expansion, symbols) = Reader::new(&tokens, &mut state.scope).macro_body(usage).map_err(describe)?;
        if let Expansion::Code(code) = &mut expansion {
            code.externals = state.reach(header, symbols).map_err(explain)?;
        }
        Ok(expansion)
    }
}

/// The use, as C would write it.
fn written<'a>(usage: &'a MacroUse) -> Result<Vec<Token<'a>>> {
    let mut written = vec![Token::new(usage.name, Span::NONE)];
    let Some(arguments) = &usage.arguments else { return Ok(written) };
    if arguments.len() > MAX_ARGUMENTS {
        return Err(error(Span::NONE, format!("a macro takes at most {MAX_ARGUMENTS} arguments")));
    }
    let punctuation = |text| Token { follows_space: false, ..Token::new(text, Span::NONE) };
    written.push(punctuation("("));
    for (index, argument) in (0..).zip(arguments) {
        written.extend((index > 0).then(|| punctuation(",")));
        match &argument.given {
            Given::Tokens(text) => tokens::append(text, None, &mut written)?,
            _ => written.push(Token {
                is_final: true,
                argument: Some(index),
                ..Token::new(argument.spelling, Span::NONE)
            }),
        }
    }
    written.push(punctuation(")"));
    Ok(written)
}

/// Drops each `_Pragma(...)`, and any `;` at the end.
fn tidied(mut tokens: Vec<Token>) -> Vec<Token> {
    while let Some(at) = tokens.iter().position(|token| token.text == "_Pragma") {
        tokens.drain(at..skip(&tokens, at + 1).min(tokens.len()));
    }
    // A tag comes as `struct S`, and the macro may supply the keyword too.
    tokens.dedup_by(|later, first| later.text == first.text && matches!(first.text, "struct" | "union" | "enum"));
    let is_statement = tokens.iter().any(|token| matches!(token.text, "while" | "for" | "if"));
    while !is_statement && tokens.pop_if(|last| last.text == ";").is_some() {}
    tokens
}

impl<'a> Reader<'a> {
    fn macro_body(mut self, usage: &'a MacroUse) -> Result<(Expansion, Vec<Symbol>)> {
        (self.body.is_macro, self.body.name) = (true, usage.function);
        for argument in usage.arguments.iter().flatten() {
            let layout = match &argument.given {
                Given::Value { ty, .. } => self.layout(ty)?,
                _ => self.code.word.layout(),
            };
            let local = self.code.local(layout);
            self.code.routine.parameters.push(local);
            self.body.arguments.push(Bound { argument, local, is_changed: false });
        }
        if let Some(ty) = &usage.returns {
            self.body.result = Some((ty.clone(), self.temporary(ty).ok().map(|(local, _)| local)));
        }
        let term = self.scoped(|reader| reader.macro_term(usage.expected.as_ref().filter(|ty| !reader.is_void(ty))))?;
        self.require_labels()?;
        let is_function = matches!(term.kind, Kind::Place(Place { address: Operand::Symbol(Symbol::Function(index), _), .. })
            if !self.declarations.functions[index].is_weak);
        let is_place = self.is_lasting_place(&term);
        let term = match &term.kind {
            Kind::Parts(_) => term,
            _ if is_place => self.address_of(term)?,
            _ => self.rvalue(term)?,
        };
        let value = self.value_of(&term).filter(|_| self.code.is_empty() && !is_place);
        let is_constant = value.is_some();
        let is_code = |target| matches!(self.resolve(target), CType::Function(_));
        let is_plain = |value: &Value| match value {
            _ if self.pointee(&term.ty).is_some_and(is_code) => false,
            Value::Text(text) => str::from_utf8(text).is_ok(),
            _ => !matches!(value, Value::Address(..) | Value::Parts(_)),
        };
        if let Some(value) = value.filter(is_plain) {
            let (ty, value) = as_imported(self.declarations, term.ty, value);
            return Ok((Expansion::Constant(ty, value), Vec::new()));
        }
        let ty = match term.kind {
            Kind::Scalar(Operand::Symbol(Symbol::Text(_), _)) => CType::Scalar(Type::Char).constant().pointer(),
            _ => term.ty.clone(),
        };
        if !self.is_void(&ty) {
            let (local, result) = self.temporary(&ty)?;
            self.store(&result, term)?;
            self.code.routine.result = Some(local);
        }
        self.code.exit(Exit::Return);
        let (word, returned) = (self.code.word, self.body.result.and_then(|(_, local)| local));
        let mut routine = self.code.finish().map_err(|(span, why)| error(span, why))?;
        let is_inert = |it: &Bound| {
            matches!(it.argument.given, Given::Value { is_inert: true, .. } | Given::Place { is_inert: true, .. })
        };
        let is_inert: Vec<bool> = self.body.arguments.iter().map(is_inert).collect();
        let changes = self.body.arguments.iter().map(|it| it.is_changed).collect();
        let (symbols, steps) = (routine.symbols(), steps::cut(routine, &is_inert, returned, word));
        let code = MacroCode { ty, is_place, is_constant, is_function, steps, changes, externals: Vec::new() };
        Ok((Expansion::Code(Box::new(code)), symbols))
    }

    /// An expression, an initialiser, or some statements.
    fn macro_term(&mut self, expected: Option<&CType>) -> Result<Term> {
        let has_statements = self.tokens.iter().any(|token| token.text == ";");
        let starts_statement = ["{", "do", "if", "for", "while", "switch", "return", "goto", "break", "continue", ""];
        let is_assembly = matches!(self.peek(), "asm" | "__asm" | "__asm__");
        let is_initialiser = self.peek() == "{" && !has_statements && (self.tokens.len() > 2 || expected.is_some());
        let mut at = 0;
        while self.tokens.get(at).is_some_and(|token| token.text != ";") {
            at = skip(self.tokens, at);
        }
        let starts_with_argument = self.tokens.first().is_some_and(|token| token.argument.is_some());
        let is_statement = starts_statement.contains(&self.peek()) && !starts_with_argument
            || at < self.tokens.len()
            || is_assembly
            || self.is_at_type(0)
            || self.is_at_assertion();
        let term = match expected {
            Some(ty) if is_initialiser => self.initialiser(ty)?,
            None if is_initialiser => {
                return Err(error(
                    self.span(),
                    "it is an initialiser, so it needs a type, as in `let x: c.Name = ...`",
                ));
            }
            _ if is_statement => return self.macro_statements().map(|()| Term::void()),
            _ => self.expression()?,
        };
        if self.is_at_end() { Ok(term) } else { Err(self.unexpected()) }
    }

    fn macro_statements(&mut self) -> Result<()> {
        tokens::check_brackets(self.tokens)?;
        let last = self.tokens.len().checked_sub(1);
        let opening = last
            .and_then(|last| (0..last).rfind(|&at| self.tokens[at].text == "(" && skip(self.tokens, at) == last + 1));
        let before = |distance| opening.and_then(|at| at.checked_sub(distance)).map_or("", |at| self.tokens[at].text);
        let ends_do = before(1) == "while" && self.tokens.iter().any(|token| token.text == "do");
        if matches!(before(1), "for" | "while" | "if" | "switch") && !ends_do {
            return Err(error(self.span(), "it is the head of a C statement, and Tenon code cannot be its body"));
        }
        self.ends_statement = true;
        while !self.is_at_end() {
            self.substatement()?;
        }
        Ok(())
    }

    /// Whether the term is an object that outlives the macro, and that Tenon can reach through a pointer.
    fn is_lasting_place(&self, term: &Term) -> bool {
        let Kind::Place(place) = &term.kind else { return false };
        let is_object = match self.resolve(&term.ty) {
            CType::Array(_, length) => length.is_some() && place.known.is_none(),
            _ if self.is_aggregate(&term.ty) => self.layout(&term.ty).is_ok(),
            _ => self.as_number(&term.ty).is_some(),
        };
        let is_own = matches!(place.address, Operand::Local(..)) || place.is_temporary;
        is_object
            && !is_own
            && place.bits.is_none()
            && place.known.is_none()
            && place.argument.is_none()
            && place.align >= self.align(&term.ty)
    }

    /// The type that the token at this position stands for, if it is such an argument.
    pub fn argument_type(&self, position: usize) -> Option<CType> {
        let bound = self.body.arguments.get(usize::from(self.tokens.get(position)?.argument?))?;
        if let Given::Type(ty) = &bound.argument.given { Some(ty.clone()) } else { None }
    }

    /// A mention of an argument as a value.
    pub fn argument(&mut self, index: usize) -> Result<Term> {
        let Bound { argument: Argument { spelling, given }, local, .. } = self.body.arguments[index];
        let ty = match given {
            Given::Constant(ty, value) => return Ok(self.term_of(ty.clone(), value)),
            Given::Value { ty, .. } | Given::Place { ty, .. } => ty.clone(),
            Given::Unusable(why) => return self.fail(format!("`{spelling}` cannot be given to C: {why}")),
            Given::Type(_) | Given::Tokens(_) => {
                return self.fail(format!("`{spelling}` is a type, and a value is needed here"));
            }
        };
        let next = self.code.block();
        self.code.exit(Exit::Ask(index, next));
        self.code.enter(next);
        let (address, align) = match *given {
            Given::Place { is_aligned, .. } => {
                (self.code.get(self.code.word, local), if is_aligned { self.align(&ty) } else { 1 })
            }
            _ => (Operand::Local(local, 0), self.align(&ty)),
        };
        Ok(Term::place(ty, Place { argument: Some(index), ..Place::new(address, align) }))
    }

    /// Notes that the address of an argument is taken. Returns whether the argument may be changed through it.
    pub fn lend_argument(&mut self, index: usize) -> bool {
        let bound = &mut self.body.arguments[index];
        let is_writable = matches!(bound.argument.given, Given::Place { is_writable: true, .. });
        bound.is_changed |= is_writable && self.code.current.is_some();
        // The address may be the macro's value.
        if matches!(bound.argument.given, Given::Value { .. }) {
            self.code.routine.locals[bound.local].storage = Storage::Function;
        }
        is_writable
    }

    pub fn change_argument(&mut self, index: usize) -> Result<()> {
        if self.lend_argument(index) {
            return Ok(());
        }
        let spelling = self.body.arguments[index].argument.spelling;
        self.fail(format!("it assigns to `{spelling}`, which must be a `var` or a part of one"))
    }
}
