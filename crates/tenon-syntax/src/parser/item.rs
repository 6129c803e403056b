//! Items other than functions, and what stands before any item.

use tenon_base::{Diagnostic, Span};

use super::recovery::Unit;
use super::{Parsed, Parser};
use crate::ast::*;
use crate::roles::Role;
use crate::token::TokenKind;

impl Parser<'_> {
    pub(super) fn items(&mut self) -> Vec<Item> {
        let mut items = Vec::new();
        // Refuse a file whose lines end in a lone CR, since its first `//` would comment out all the rest.
        if !self.lexer.text.contains('\n')
            && let Some(at) = self.lexer.text.trim_end().find('\r')
        {
            let error = Diagnostic::error(Span::point(self.start + at as u32), "lines end in a carriage return alone");
            self.report(error.note("save the file with LF or CRLF line endings"));
            self.damaged = true;
            return items;
        }
        while !self.at(TokenKind::End) {
            if self.at(TokenKind::Semicolon) {
                let span = self.bump();
                self.report(Diagnostic::error(span, "no `;` belongs here").fix("remove it", span, ""));
            } else {
                items.extend(self.recovering(Unit::Item, Self::item));
            }
        }
        items
    }

    fn item(&mut self) -> Parsed<Item> {
        self.mark(Role::First);
        let start = self.position();
        let header = self.header()?;
        let kind = match (self.token.kind, self.token_text()) {
            (TokenKind::Use, _) => self.use_item()?,
            (TokenKind::Const, _) => ItemKind::Const(self.global()?),
            (TokenKind::Static, _) => ItemKind::Static(self.global()?),
            (TokenKind::Struct, _) => self.struct_item(StructKind::MoveOnly)?,
            (TokenKind::Enum, _) => self.enum_item(false)?,
            (TokenKind::Interface, _) => self.interface()?,
            (TokenKind::Impl, _) => self.impl_item()?,
            (TokenKind::Fn | TokenKind::Unsafe | TokenKind::Extern | TokenKind::Export, _) => {
                ItemKind::Function(self.function()?)
            }
            (TokenKind::Name, "copy") => self.copy_item()?,
            (TokenKind::Name, "union") => self.struct_item(StructKind::Union)?,
            (TokenKind::Name, "type") => self.alias()?,
            (TokenKind::Name, "test") => self.test()?,
            _ => return self.not_an_item(),
        };
        Ok(Item { header, kind, span: self.since(start) })
    }

    #[cold]
    fn not_an_item<T>(&mut self) -> Parsed<T> {
        let span = self.token.span;
        let error = self.unexpected("an item such as `fn` or `struct`");
        let error = match self.token_text() {
            "func" | "function" | "def" | "fun" => error.fix("write `fn`", span, "fn"),
            "trait" | "protocol" => error.fix("write `interface`", span, "interface"),
            "class" => error.fix("write `struct`", span, "struct"),
            "import" | "mod" => error.note("a file is a module, and `use name;` imports it"),
            "let" | "var" => error.note("outside a function, write `const` or `static var`"),
            "}" => Diagnostic::error(span, "this `}` closes nothing"),
            _ => error.note("statements belong in a function; check that no `}` above ends one early"),
        };
        self.fail(error)
    }

    fn header(&mut self) -> Parsed<Header> {
        let docs = self.docs();
        let attributes = self.attributes()?;
        let docs = docs.or_else(|| self.docs());
        Ok(Header { docs, attributes, public: self.eat(TokenKind::Pub) })
    }

    /// The `///` lines between the previous token and this one.
    fn docs(&self) -> Option<Span> {
        memchr::memchr(b'/', self.lexer.slice(Span::new(self.previous_end, self.position())).as_bytes())?;
        let first = self.lexer.token_at(self.previous_end);
        std::iter::successors(Some(first), |token| Some(self.lexer.token_at(token.span.end)))
            .take_while(|token| token.kind.is_trivia())
            .map(|token| token.span)
            .filter(|&span| self.lexer.slice(span).starts_with("///"))
            .reduce(Span::to)
    }

    pub(super) fn attributes(&mut self) -> Parsed<Vec<Attribute>> {
        let mut attributes = Vec::new();
        while self.at(TokenKind::At) {
            let start = self.bump().start;
            let is_keeps = self.at_word("keeps");
            let name = self.name("the name of an attribute")?;
            let (mut arguments, mut keeps) = (Vec::new(), Vec::new());
            if self.at(TokenKind::OpenParen) && is_keeps {
                keeps = self.list(TokenKind::OpenParen, TokenKind::CloseParen, Self::keeps)?.into_vec();
            } else if self.at(TokenKind::OpenParen) {
                let argument = |parser: &mut Self| parser.constant(Self::expression);
                arguments = self.list(TokenKind::OpenParen, TokenKind::CloseParen, argument)?.into_vec();
            }
            attributes.push(Attribute { name, arguments, keeps, span: self.since(start) });
        }
        Ok(attributes)
    }

    fn keeps(&mut self) -> Parsed<Keeps> {
        let parameter = |parser: &mut Self| match parser.at(TokenKind::SelfValue) {
            true => Ok(parser.bump()),
            false => parser.name("the name of a parameter"),
        };
        let (has_star, kept) = (self.eat(TokenKind::Star), parameter(self)?);
        Ok(Keeps { has_star, kept, keeper: self.eat(TokenKind::In).then(|| parameter(self)).transpose()? })
    }

    fn use_item(&mut self) -> Parsed<ItemKind> {
        self.bump();
        if self.at_word("c") && matches!(self.peek(), TokenKind::Text | TokenKind::RawText) {
            self.bump();
            let header = self.plain_text("the name of a header")?;
            self.expect(TokenKind::As)?;
            let alias = self.name("a name for the header's declarations")?;
            self.semicolon()?;
            return Ok(ItemKind::UseC(UseC { header, alias }));
        }
        if self.at_word("svd") && matches!(self.peek(), TokenKind::Text | TokenKind::RawText) {
            self.bump();
            let file = self.plain_text("the name of an SVD file")?;
            self.expect(TokenKind::As)?;
            let alias = self.name("a name for the chip")?;
            self.semicolon()?;
            return Ok(ItemKind::UseSvd(UseSvd { file, alias }));
        }
        let mut path = Path::new();
        let imports = loop {
            path.push(self.name("the name of a module")?);
            if !self.eat_dot() {
                break Imports::Whole { alias: self.import_alias()? };
            }
            if self.at(TokenKind::OpenBrace) {
                let import =
                    |parser: &mut Self| Ok(Import { name: parser.name("a name")?, alias: parser.import_alias()? });
                break Imports::Items(self.list(TokenKind::OpenBrace, TokenKind::CloseBrace, import)?.into_vec());
            }
        };
        self.semicolon()?;
        Ok(ItemKind::Use(Use { path, imports }))
    }

    fn import_alias(&mut self) -> Parsed<Option<Name>> {
        self.eat(TokenKind::As).then(|| self.name("a name")).transpose()
    }

    fn global(&mut self) -> Parsed<Global> {
        let is_static = self.at(TokenKind::Static);
        self.bump();
        let is_foreign = is_static && self.at_word("mut");
        if is_foreign {
            self.foreign_token("a global variable is a `static var`", "var");
        }
        let is_var = is_foreign || is_static && self.eat(TokenKind::Var);
        let name = self.name("a name")?;
        let ty = self.declared_type(name)?;
        self.expect(TokenKind::Equal)?;
        let value = self.constant(Self::expression)?;
        self.semicolon()?;
        Ok(Global { is_var, name, ty, value })
    }

    fn alias(&mut self) -> Parsed<ItemKind> {
        self.bump();
        let name = self.name("a name for the type")?;
        let generics = self.generics()?;
        self.expect(TokenKind::Equal)?;
        let ty = self.ty()?;
        self.semicolon()?;
        Ok(ItemKind::Alias(Alias { name, generics, ty }))
    }

    fn test(&mut self) -> Parsed<ItemKind> {
        self.bump();
        let name = self.plain_text("the test's name in quotes")?;
        Ok(ItemKind::Test(Test { name, body: self.skim_body()? }))
    }

    fn copy_item(&mut self) -> Parsed<ItemKind> {
        self.bump();
        match self.token.kind {
            TokenKind::Struct => self.struct_item(StructKind::Copy),
            TokenKind::Enum => self.enum_item(true),
            _ => self.expected("`struct` or `enum`"),
        }
    }

    fn struct_item(&mut self, kind: StructKind) -> Parsed<ItemKind> {
        self.bump();
        let name = self.name("a name for the type")?;
        let generics = self.generics()?;
        let fields = self.elements(Self::field)?;
        Ok(ItemKind::Struct(Struct { kind, name, generics, fields }))
    }

    fn field(&mut self) -> Parsed<Field> {
        let header = self.header()?;
        let name = self.name("a field")?;
        let ty = self.declared_type(name)?;
        let mut default = None;
        if self.eat(TokenKind::Equal) {
            let start = self.position();
            self.constant(Self::expression)?;
            default = Some(self.since(start));
        }
        Ok(Field { header, name, ty, default })
    }

    fn enum_item(&mut self, copy: bool) -> Parsed<ItemKind> {
        self.bump();
        let name = self.name("a name for the type")?;
        let generics = self.generics()?;
        let tag = self.eat(TokenKind::Colon).then(|| self.ty()).transpose()?;
        let variants = self.elements(Self::variant)?;
        Ok(ItemKind::Enum(Enum { copy, name, generics, tag, variants }))
    }

    fn variant(&mut self) -> Parsed<Variant> {
        let docs = self.docs();
        let name = self.name("a variant")?;
        let (mut payload, mut fields) = (Vec::new(), Vec::new());
        match self.token.kind {
            TokenKind::OpenParen => {
                payload = self.list(TokenKind::OpenParen, TokenKind::CloseParen, Self::ty)?.into_vec();
            }
            TokenKind::OpenBrace => fields = self.elements(Self::payload_field)?,
            _ => {}
        }
        let discriminant = self.eat(TokenKind::Equal).then(|| self.constant(Self::expression)).transpose()?;
        Ok(Variant { docs, name, payload, fields, discriminant })
    }

    fn payload_field(&mut self) -> Parsed<Field> {
        if self.at(TokenKind::Pub) {
            let word = self.bump();
            let error = Diagnostic::error(word, "a variant's fields are as public as its enum");
            self.report(error.fix("remove `pub`", Span::new(word.start, self.position()), ""));
        }
        self.field()
    }

    /// Parses fields or variants in braces.
    fn elements<T>(&mut self, mut element: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.braced(Unit::Element, |parser, opening| {
            let parsed = element(parser)?;
            if parser.starts_line() && parser.at(TokenKind::Name) && !parser.starts_item(parser.token) {
                parser.insert(",");
            } else if !parser.at_top_level_item(Unit::Element) {
                parser.separator(opening, TokenKind::CloseBrace)?;
            }
            Ok(parsed)
        })
    }

    fn braced<T>(&mut self, unit: Unit, mut parse: impl FnMut(&mut Self, Span) -> Parsed<T>) -> Parsed<Vec<T>> {
        if unit == Unit::Member {
            self.mark(Role::Members);
        }
        let opening = self.expect(TokenKind::OpenBrace)?;
        let mut parsed = Vec::new();
        while !self.eat(TokenKind::CloseBrace) {
            if self.at_top_level_item(unit) {
                self.damaged = true;
                self.report_unclosed(opening.start, opening);
                break;
            }
            parsed.extend(self.recovering(unit, |parser| parse(parser, opening)));
        }
        Ok(parsed)
    }

    /// Whether the next tokens start a top-level item, which means that the enclosing `{` was never closed.
    fn at_top_level_item(&self, unit: Unit) -> bool {
        let could_belong = match self.token.kind {
            TokenKind::At | TokenKind::Pub => true,
            TokenKind::Fn | TokenKind::Unsafe | TokenKind::Const => unit == Unit::Member,
            _ => false,
        };
        self.at(TokenKind::End) || !could_belong && self.starts_item(self.token) && self.at_margin(self.token)
    }

    fn interface(&mut self) -> Parsed<ItemKind> {
        self.bump();
        let name = self.name("a name for the interface")?;
        let generics = self.generics()?;
        if self.at(TokenKind::Colon) {
            let error = Diagnostic::error(self.token.span, "an interface cannot extend another");
            return self.fail(error.note("ask for both where they are needed, as in `T: Shape + Show`"));
        }
        let members = self.braced(Unit::Member, |parser, _| parser.member())?;
        Ok(ItemKind::Interface(Interface { name, generics, members }))
    }

    fn impl_item(&mut self) -> Parsed<ItemKind> {
        self.bump();
        let generics = self.generics()?;
        let first = self.ty()?;
        let (interface, ty) = match (self.eat(TokenKind::For), first) {
            (false, ty) => (None, ty),
            (true, Type { kind: TypeKind::Named(interface), .. }) => (Some(interface), self.ty()?),
            (true, other) => return self.fail(Diagnostic::error(other.span, "expected an interface before `for`")),
        };
        let members = self.braced(Unit::Member, |parser, _| parser.member())?;
        Ok(ItemKind::Impl(Impl { generics, interface, ty, members }))
    }

    fn member(&mut self) -> Parsed<Member> {
        self.mark(Role::First);
        let start = self.position();
        let header = self.header()?;
        let kind = match self.token.kind {
            TokenKind::Const => MemberKind::Const(self.global()?),
            TokenKind::Drop => MemberKind::Drop(self.drop_function()?),
            TokenKind::Fn if self.peek() == TokenKind::Drop => {
                let keyword = self.bump();
                let error = Diagnostic::error(keyword, "`drop` is declared without `fn`");
                self.report(error.fix("remove `fn`", Span::new(keyword.start, self.position()), ""));
                MemberKind::Drop(self.drop_function()?)
            }
            TokenKind::Fn | TokenKind::Unsafe | TokenKind::Extern | TokenKind::Export => {
                MemberKind::Function(self.function()?)
            }
            _ => return self.expected("`fn`, `const` or `drop`"),
        };
        Ok(Member { header, kind, span: self.since(start) })
    }
}
