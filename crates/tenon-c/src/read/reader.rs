//! The state of the one pass that parses C, checks it and compiles it, and its way through the tokens.
//!
//! The other files of this folder add the methods for declarations, and `body` those for expressions and statements.

use rustc_hash::FxHashMap;
use tenon_abi::Target;
use tenon_base::{Diagnostic, Span};

use super::body::{Body, Term};
use super::tokens::Token;
use super::{Result, error};
use crate::code::builder::Builder;
use crate::{CType, Declarations, Problem, TypedefId};

/// The limit on nesting. A pair of braces, or of parentheses in an expression, counts twice.
pub(super) const MAX_DEPTH: usize = 256;

/// What has been declared at file level.
pub(super) struct Scope {
    pub declarations: Declarations,
    pub names: Names,
}

#[derive(Default)]
pub(super) struct Names {
    pub ordinary: FxHashMap<Box<str>, Name>,
    /// Each is a `CType::Record` or a `CType::Enum`.
    pub tags: FxHashMap<Box<str>, CType>,
}

#[derive(Clone)]
pub(super) enum Name {
    Typedef(TypedefId),
    Function(usize),
    Variable(usize),
    /// An enumerator, a parameter or a local variable.
    Term(Term),
    /// Its declaration could not be read, for this reason.
    Unreadable(String),
}

impl Scope {
    pub fn new(target: Target) -> Scope {
        Scope { declarations: Declarations::new(target), names: Names::default() }
    }
}

pub(super) struct Reader<'a> {
    pub tokens: &'a [Token<'a>],
    pub at: usize,
    depth: usize,
    pub declarations: &'a mut Declarations,
    pub file: &'a mut Names,
    /// The scopes of the open blocks, from the outside in.
    pub blocks: Vec<Names>,
    /// Inside a parameter list, where an array's length need not be constant.
    pub in_parameters: bool,
    /// Inside `#if`, where every integer has 64 bits.
    pub in_condition: bool,
    /// The end of the tokens counts as a `;`, which the user of a macro would write.
    pub ends_statement: bool,
    pub code: Builder,
    pub body: Body<'a>,
}

impl<'a> Reader<'a> {
    pub fn new(tokens: &'a [Token<'a>], Scope { declarations, names }: &'a mut Scope) -> Reader<'a> {
        Reader::within(tokens, declarations, names)
    }

    pub fn within(tokens: &'a [Token<'a>], declarations: &'a mut Declarations, file: &'a mut Names) -> Reader<'a> {
        Reader {
            tokens,
            at: 0,
            depth: 0,
            code: Builder::new(declarations.target.pointer_size()),
            declarations,
            file,
            blocks: Vec::new(),
            in_parameters: false,
            in_condition: false,
            ends_statement: false,
            body: Body::default(),
        }
    }

    pub fn lookup(&self, name: &str) -> Option<&Name> {
        self.blocks.iter().rev().chain([&*self.file]).find_map(|names| names.ordinary.get(name))
    }

    /// The innermost scope.
    pub fn names(&mut self) -> &mut Names {
        self.blocks.last_mut().unwrap_or(self.file)
    }

    pub fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.blocks.push(Names::default());
        let outcome = inside(self);
        self.blocks.pop();
        outcome
    }

    pub fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(too_deep(self.span()));
        }
        self.depth += 1;
        let outcome = inside(self);
        self.depth -= 1;
        outcome
    }

    /// The text of a coming token. It is empty at the end, and for a macro's argument, which is not C.
    pub fn ahead(&self, distance: usize) -> &'a str {
        self.tokens.get(self.at + distance).filter(|token| token.argument.is_none()).map_or("", |token| token.text)
    }

    pub fn peek(&self) -> &'a str {
        self.ahead(0)
    }

    pub fn is_at_end(&self) -> bool {
        self.at >= self.tokens.len()
    }

    /// The span of the next token, or at the end that of the last.
    pub fn span(&self) -> Span {
        self.tokens.get(self.at).or(self.tokens.last()).map_or(Span::NONE, |token| token.span)
    }

    /// The span of the token that has just been read.
    pub fn last_span(&self) -> Span {
        self.tokens.get(self.at.wrapping_sub(1)).map_or(Span::NONE, |token| token.span)
    }

    /// From `start` to the token that has just been read.
    pub fn since(&self, start: Span) -> Span {
        let last = self.last_span();
        if start != Span::NONE && start.start <= last.start { start.to(last) } else { start }
    }

    pub fn next(&mut self) -> &'a str {
        let text = self.peek();
        self.at += 1;
        text
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_there = self.peek() == text;
        self.at += usize::from(is_there);
        is_there
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        match self.tokens.get(self.at) {
            _ if self.eat(text) => Ok(()),
            Some(token) => Err(error(token.span, format!("expected `{text}` before `{}`", token.text))),
            None if self.ends_statement && text == ";" => Ok(()),
            None => Err(error(self.span(), format!("expected `{text}` at the end"))),
        }
    }

    pub fn unexpected(&self) -> Box<Diagnostic> {
        let what = self.tokens.get(self.at).map_or("end".to_owned(), |token| format!("`{}`", token.text));
        error(self.span(), format!("unexpected {what}"))
    }

    /// Any word. A macro's argument counts as its spelling, which is how a member's name is passed.
    pub fn word(&mut self) -> Result<&'a str> {
        let token = self.tokens.get(self.at).filter(|token| token.is_word()).ok_or_else(|| self.unexpected())?;
        self.at += 1;
        Ok(token.text)
    }

    /// Skips a bracket and its contents, or any other token.
    pub fn skip(&mut self) {
        self.at = super::outline::skip(self.tokens, self.at);
    }

    /// Skips to the `,` or `)` that ends an argument.
    pub fn skip_argument(&mut self) {
        while !self.is_at_end() && !matches!(self.peek(), "," | ")") {
            self.skip();
        }
    }

    pub fn parenthesised<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let outcome = inside(self)?;
        self.expect(")").map(|()| outcome)
    }

    /// An error at the token that has just been read.
    pub fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(error(self.last_span(), message))
    }

    pub fn spell(&self, ty: &CType) -> String {
        self.declarations.spell(ty, "")
    }
}

pub(super) fn too_deep(span: Span) -> Box<Diagnostic> {
    error(span, "this is nested too deeply")
}

/// Returns a function that turns a problem into a diagnostic at `span`.
pub(super) fn at<E: Into<Problem>>(span: Span) -> impl Fn(E) -> Box<Diagnostic> {
    move |problem| error(span, problem.into().to_string())
}
