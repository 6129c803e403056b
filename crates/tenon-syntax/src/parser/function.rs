//! Signatures: generic parameters, receivers, parameters and results. A body is only skipped, by matching its braces.

use tenon_base::{Diagnostic, Span};

use super::{Parsed, Parser};
use crate::ast::*;
use crate::token::TokenKind;

impl Parser<'_> {
    pub(super) fn function(&mut self) -> Parsed<Function> {
        let mut is_unsafe = self.eat(TokenKind::Unsafe);
        let linkage = if self.eat(TokenKind::Extern) {
            Linkage::Extern
        } else if self.eat(TokenKind::Export) {
            Linkage::Export
        } else {
            Linkage::Tenon
        };
        let mut convention = None;
        if linkage != Linkage::Tenon {
            convention = self.convention()?;
            is_unsafe |= self.eat(TokenKind::Unsafe);
        }
        self.expect(TokenKind::Fn)?;
        let name = self.name("a name for the function")?;
        Ok(Function { is_unsafe, linkage, convention, ..self.rest_of_function(name)? })
    }

    pub(super) fn convention(&mut self) -> Parsed<Option<Text>> {
        self.at(TokenKind::Text).then(|| self.plain_text("a calling convention")).transpose()
    }

    pub(super) fn drop_function(&mut self) -> Parsed<Function> {
        let name = self.bump();
        let function = self.rest_of_function(name)?;
        let is_exact = matches!(
            function,
            Function {
                receiver: Some(Receiver { kind: ReceiverKind::Exclusive, .. }),
                variadic: None,
                result: None,
                ..
            }
        );
        if !is_exact || !function.generics.is_empty() || !function.parameters.is_empty() || function.body.is_none() {
            return self.fail(Diagnostic::error(name, "a `drop` is written `drop(&+self) { ... }`"));
        }
        Ok(function)
    }

    fn rest_of_function(&mut self, name: Name) -> Parsed<Function> {
        let generics = self.generics()?;
        let (mut receiver, mut parameters) = (None, Vec::new());
        let variadic = self.parameter_list(|parser| {
            match parser.receiver()? {
                Some(found) if receiver.is_none() && parameters.is_empty() => receiver = Some(found),
                Some(found) => return parser.fail(Diagnostic::error(found.span, "`self` must be the first parameter")),
                None => parameters.push(parser.parameter()?),
            }
            Ok(())
        })?;
        let result = self.result_type()?;
        let body = match self.token.kind {
            TokenKind::OpenBrace => Some(self.skim_body()?),
            TokenKind::Name if self.at_word("where") => {
                let error = Diagnostic::error(self.token.span, "Tenon has no `where`");
                return self.fail(error.note("bounds go with their parameter, as in `fn largest<T: Ord + Copy>`"));
            }
            TokenKind::Semicolon | TokenKind::CloseBrace => self.semicolon().map(|()| None)?,
            _ if self.starts_line() && self.starts_item(self.token) => self.semicolon().map(|()| None)?,
            _ if result.is_none() => return self.expected("`{`, or `:` and the result type"),
            _ => return self.expected("`{`"),
        };
        let linkage = Linkage::Tenon;
        Ok(Function {
            is_unsafe: false,
            linkage,
            convention: None,
            name,
            generics,
            receiver,
            parameters,
            variadic,
            result,
            body,
        })
    }

    /// Parses parameters in parentheses, and returns the `...` that ends them.
    pub(super) fn parameter_list(
        &mut self,
        mut parameter: impl FnMut(&mut Self) -> Parsed<()>,
    ) -> Parsed<Option<Span>> {
        let mut variadic = None;
        self.list(TokenKind::OpenParen, TokenKind::CloseParen, |parser| match variadic {
            Some(dots) => parser.fail(Diagnostic::error(dots, "`...` must come last")),
            None if parser.at(TokenKind::Ellipsis) => {
                variadic = Some(parser.bump());
                Ok(())
            }
            None => parameter(parser),
        })?;
        Ok(variadic)
    }

    fn receiver(&mut self) -> Parsed<Option<Receiver>> {
        let start = self.checkpoint();
        let kind = if !self.eat(TokenKind::Ampersand) {
            ReceiverKind::Value { mutable: self.eat_var() }
        } else if self.eat_exclusive_mark() {
            ReceiverKind::Exclusive
        } else {
            ReceiverKind::Shared
        };
        if !self.at(TokenKind::SelfValue) {
            self.rewind(start);
            return Ok(None);
        }
        let name = self.bump();
        if self.at(TokenKind::Colon) {
            return self
                .fail(Diagnostic::error(name, "`self` takes no type").note("write `self`, `&self` or `&+self`"));
        }
        Ok(Some(Receiver { kind, name, span: self.since(start.token.span.start) }))
    }

    fn parameter(&mut self) -> Parsed<Parameter> {
        let mutable = self.eat_var();
        let name = if self.at(TokenKind::Underscore) { self.bump() } else { self.name("a parameter")? };
        Ok(Parameter { mutable, name, ty: self.declared_type(name)? })
    }

    /// Reads the `var` before a parameter.
    pub(super) fn eat_var(&mut self) -> bool {
        if self.at_word("mut") && matches!(self.peek(), TokenKind::Name | TokenKind::SelfValue) {
            self.foreign_token("a parameter that changes is marked `var`", "var");
            return true;
        }
        self.eat(TokenKind::Var)
    }

    pub(super) fn result_type(&mut self) -> Parsed<Option<Type>> {
        if self.at(TokenKind::Arrow) {
            let gap = Span::new(self.previous_end, self.token.span.end);
            let arrow = self.bump();
            self.report(Diagnostic::error(arrow, "a result type follows `:`, not `->`").fix("write `:`", gap, ":"));
        } else if !self.eat(TokenKind::Colon) {
            return Ok(None);
        }
        self.ty().map(Some)
    }

    pub(super) fn generics(&mut self) -> Parsed<Vec<Generic>> {
        if !self.at(TokenKind::Less) {
            return Ok(Vec::new());
        }
        Ok(self.list(TokenKind::Less, TokenKind::Greater, Self::generic)?.into_vec())
    }

    fn generic(&mut self) -> Parsed<Generic> {
        if self.eat(TokenKind::Const) {
            let name = self.name("a name for the size")?;
            return Ok(Generic { name, kind: GenericKind::Const { ty: self.declared_type(name)? } });
        }
        let name = self.name("a type parameter")?;
        if self.at(TokenKind::Colon) && matches!(self.peek(), TokenKind::Fn | TokenKind::Move | TokenKind::At) {
            return Ok(Generic { name, kind: GenericKind::Closure { ty: self.declared_type(name)? } });
        }
        let mut bounds = Vec::new();
        while if bounds.is_empty() { self.eat(TokenKind::Colon) } else { self.eat_infix(TokenKind::Plus) } {
            bounds.push(self.named_type("an interface")?);
        }
        Ok(Generic { name, kind: GenericKind::Type { bounds } })
    }

    pub(super) fn skim_body(&mut self) -> Parsed<Span> {
        if !self.at(TokenKind::OpenBrace) {
            return self.expected("`{`");
        }
        let start = self.position();
        let end = (self.body_end)(self.lexer.text.as_bytes(), self.lexer.offset(start));
        self.resume_at(self.lexer.base + end as u32);
        let body = self.since(start);
        self.marks.iter_mut().for_each(|marks| marks.bodies.push(body));
        Ok(body)
    }
}
