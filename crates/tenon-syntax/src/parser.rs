//! A recursive-descent parser. This file has its state and its handling of tokens; the grammar is in the submodules.
//!
//! A mistake whose meaning is plain, such as `->` for `:`, is reported and parsing goes on. Any other is reported
//! and returned as [`Failed`] up to the nearest statement, arm, field or item, which `recovery` skips.

mod compound_pattern;
mod control;
mod expression;
mod function;
mod item;
mod pattern;
mod primary;
mod recovery;
mod statement;
mod text;
mod types;

use smallvec::SmallVec;
use tenon_base::{Diagnostic, SourceFile, Span};

use crate::ast::{Body, Expr, ExprId, ExprKind, File, MAX_DEPTH, Name, Nodes};
use crate::lexer::Lexer;
use crate::roles::{Marks, Role};
use crate::scan;
use crate::token::{Token, TokenKind};

/// How far brackets, blocks and prefix operators may nest. Each level costs several frames of the parser's stack.
const MAX_NESTING: u32 = 1_200;

/// Parses a file's items, leaving each body as a span for [`parse_body`].
pub fn parse_file(file: &SourceFile) -> (File, Vec<Diagnostic>) {
    parse_items(file, scan::body_end)
}

/// As [`parse_file`] but faster, for a file that is known to be formatted, as the standard library's are.
pub fn parse_formatted_file(file: &SourceFile) -> (File, Vec<Diagnostic>) {
    parse_items(file, scan::formatted_body_end)
}

fn parse_items(file: &SourceFile, body_end: fn(&[u8], usize) -> usize) -> (File, Vec<Diagnostic>) {
    let mut parser = Parser { body_end, ..Parser::new(file, Span::new(file.start, file.end())) };
    let items = parser.items();
    (File { items, damaged: parser.damaged }, parser.finish())
}

/// Parses the body of a function or a test, into the buffers of an earlier one.
pub fn parse_body(file: &SourceFile, span: Span, mut buffers: Nodes) -> (Body, Vec<Diagnostic>) {
    buffers.clear();
    let mut parser = Parser::new(file, span);
    parser.nodes = buffers;
    let root = parser.block().unwrap_or_else(|Failed| parser.push(ExprKind::Error, span));
    (Body { root, nodes: std::mem::take(&mut parser.nodes) }, parser.finish())
}

/// Parses a field's default, which is the body of a function without being a block.
pub fn parse_default(file: &SourceFile, span: Span, mut buffers: Nodes) -> (Body, Vec<Diagnostic>) {
    buffers.clear();
    let mut parser = Parser::new(file, span);
    parser.nodes = buffers;
    let root = parser.expression().unwrap_or_else(|Failed| parser.push(ExprKind::Error, span));
    (Body { root, nodes: std::mem::take(&mut parser.nodes) }, parser.finish())
}

/// For the formatter: parses a body, or else the file's items, only to record the role of each token.
pub fn marks(file: &SourceFile, body: Option<Span>) -> (Marks, Vec<Diagnostic>) {
    let mut parser = Parser::new(file, body.unwrap_or(Span::new(file.start, file.end())));
    parser.marks = Some(Marks::default());
    let mut items = Vec::new();
    match body {
        Some(_) => _ = parser.block(),
        None => items.extend(parser.items().iter().map(|item| item.span)),
    }
    (Marks { items, ..parser.marks.take().unwrap_or_default() }, parser.finish())
}

/// The error type of parsing. It holds nothing, since the diagnostic has been reported already.
struct Failed;

type Parsed<T> = Result<T, Failed>;

type Few<T> = SmallVec<[T; 4]>;

struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token,
    previous_end: u32,
    /// Where the text that is being parsed starts.
    start: u32,
    nodes: Nodes,
    diagnostics: Vec<Diagnostic>,
    context: Context,
    damaged: bool,
    body_end: fn(&[u8], usize) -> usize,
    /// Kept only for the formatter.
    marks: Option<Marks>,
}

/// The state that depends on the enclosing constructs. Error recovery restores it.
#[derive(Clone, Copy, Default)]
struct Context {
    nesting: u32,
    /// An upper bound on the height of the tree parsed so far in the innermost [`Parser::nested`].
    height: u32,
    /// A `{` here opens the block of an `if`, `while`, `for` or `match`, and not a struct literal.
    in_condition: bool,
    /// The parser is trying a `<` as the start of type arguments, and will backtrack if that fails.
    speculating: bool,
}

#[derive(Clone, Copy)]
struct Checkpoint {
    token: Token,
    previous_end: u32,
    context: Context,
    diagnostics: usize,
}

impl<'a> Parser<'a> {
    fn new(file: &'a SourceFile, span: Span) -> Parser<'a> {
        let mut parser = Parser {
            lexer: Lexer::new(file, span.end),
            token: Token { kind: TokenKind::End, span },
            previous_end: span.start,
            start: span.start,
            nodes: Nodes::default(),
            diagnostics: Vec::new(),
            context: Context::default(),
            damaged: false,
            body_end: scan::body_end,
            marks: None,
        };
        parser.resume_at(span.start);
        parser
    }

    fn finish(mut self) -> Vec<Diagnostic> {
        // After backtracking, a bad comment or space is read and reported again, so remove the repeats.
        self.diagnostics.sort_by_key(|diagnostic| diagnostic.primary.span.start);
        self.diagnostics.dedup_by_key(|diagnostic| diagnostic.primary.span.start);
        self.diagnostics
    }

    /// Moves to the first token at or after `position`.
    #[inline(never)]
    fn resume_at(&mut self, position: u32) {
        self.previous_end = position;
        self.token = self.lexer.token_at(position);
        if self.token.kind.is_trivia() {
            self.skip_trivia();
        }
    }

    #[inline(never)]
    fn skip_trivia(&mut self) {
        while self.token.kind.is_trivia() {
            if self.token.kind != TokenKind::Comment {
                self.refuse_trivia();
            }
            self.token = self.lexer.token_at(self.token.span.end);
        }
    }

    fn bump(&mut self) -> Span {
        let span = self.token.span;
        self.resume_at(span.end);
        span
    }

    /// Takes one byte of the token: the first `>` of `>>`, or the first `&` of `&&`.
    fn bump_byte(&mut self) {
        self.resume_at(self.token.span.start + 1);
    }

    fn at(&self, kind: TokenKind) -> bool {
        self.token.kind == kind
    }

    fn at_word(&self, word: &str) -> bool {
        self.at(TokenKind::Name) && self.token_text() == word
    }

    fn token_text(&self) -> &'a str {
        self.lexer.slice(self.token.span)
    }

    fn peek(&self) -> TokenKind {
        self.lexer.after(self.token).kind
    }

    fn eat(&mut self, kind: TokenKind) -> bool {
        let found = self.at(kind);
        if found {
            self.bump();
        }
        found
    }

    #[inline]
    fn expect(&mut self, kind: TokenKind) -> Parsed<Span> {
        if self.at(kind) { Ok(self.bump()) } else { self.expected_token(kind) }
    }

    #[cold]
    fn expected_token(&mut self, kind: TokenKind) -> Parsed<Span> {
        self.expected(&quoted(kind))
    }

    fn name(&mut self, what: &str) -> Parsed<Name> {
        if self.at(TokenKind::Name) { Ok(self.bump()) } else { self.expected_name(what) }
    }

    /// The span from `start` to the last token read.
    fn since(&self, start: u32) -> Span {
        Span::new(start, self.previous_end)
    }

    fn position(&self) -> u32 {
        self.token.span.start
    }

    fn starts_line(&self) -> bool {
        self.lexer.slice(Span::new(self.previous_end, self.position())).contains('\n')
    }

    fn checkpoint(&self) -> Checkpoint {
        let Parser { token, previous_end, context, .. } = *self;
        Checkpoint { token, previous_end, context, diagnostics: self.diagnostics.len() }
    }

    /// Backtracks to the checkpoint, and forgets the errors reported since.
    fn rewind(&mut self, to: Checkpoint) {
        (self.token, self.previous_end, self.context) = (to.token, to.previous_end, to.context);
        self.diagnostics.truncate(to.diagnostics);
        if let Some(Marks { roles, .. }) = &mut self.marks {
            // Keep the roles of the checkpoint's own token, which were recorded before the attempt.
            roles.truncate(roles.partition_point(|&(position, _)| position <= to.token.span.start));
        }
    }

    /// Records the role of the current token, for the formatter.
    #[inline]
    fn mark(&mut self, role: Role) {
        if let Some(marks) = &mut self.marks {
            marks.roles.push((self.token.span.start, role));
        }
    }

    /// As `eat`, but also marks the token as an infix operator.
    fn eat_infix(&mut self, kind: TokenKind) -> bool {
        if self.at(kind) {
            self.mark(Role::Infix);
        }
        self.eat(kind)
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    fn fail<T>(&mut self, diagnostic: Diagnostic) -> Parsed<T> {
        self.report(diagnostic);
        Err(Failed)
    }

    fn push(&mut self, kind: ExprKind, span: Span) -> ExprId {
        self.nodes.exprs.push(Expr { kind, span })
    }

    /// As `push_since`, but builds the node in place, which is faster for the commonest expressions.
    #[inline(always)]
    fn push_with(&mut self, start: u32, kind: impl FnOnce() -> ExprKind) -> ExprId {
        let span = self.since(start);
        self.nodes.exprs.push_with(|| Expr { kind: kind(), span })
    }

    fn push_since(&mut self, start: u32, kind: ExprKind) -> ExprId {
        self.push(kind, self.since(start))
    }

    /// Parses something one level deeper. Every cycle in the grammar passes through here.
    #[inline]
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.context.nesting == MAX_NESTING {
            return self.too_deep();
        }
        let height_of_siblings = std::mem::take(&mut self.context.height);
        self.context.nesting += 1;
        let parsed = parse(self)?;
        self.context.nesting -= 1;
        self.context.height = height_of_siblings.max(self.context.height + 1);
        Ok(parsed)
    }

    /// Counts one more level of a left-nested chain such as `a + b + c`, which deepens the tree without recursion.
    fn deepen(&mut self) -> Parsed<()> {
        self.context.height += 1;
        if self.context.nesting + self.context.height > MAX_DEPTH { self.too_deep() } else { Ok(()) }
    }

    /// Runs `parse` with [`Context::in_condition`] set as given.
    fn with_condition<T>(&mut self, in_condition: bool, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let outer = std::mem::replace(&mut self.context.in_condition, in_condition);
        let parsed = parse(self);
        self.context.in_condition = outer;
        parsed
    }

    /// Parses `open element, element, close`.
    fn list<T>(
        &mut self,
        open: TokenKind,
        close: TokenKind,
        element: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Few<T>> {
        let opening = self.expect(open)?;
        self.rest_of_list(opening, close, element)
    }

    fn rest_of_list<T>(
        &mut self,
        opening: Span,
        close: TokenKind,
        mut element: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Few<T>> {
        self.with_condition(false, |parser| {
            let mut elements = Few::new();
            while !parser.eat_closing(close) {
                elements.push(element(parser)?);
                parser.separator(opening, close)?;
            }
            Ok(elements)
        })
    }

    /// Reads the comma after an element, unless the list ends here.
    fn separator(&mut self, opening: Span, close: TokenKind) -> Parsed<()> {
        let is_bracketed = !matches!(close, TokenKind::Greater | TokenKind::Pipe);
        let has_comma = if is_bracketed { self.eat(TokenKind::Comma) } else { self.eat_infix(TokenKind::Comma) };
        if has_comma || self.at_closing(close) { Ok(()) } else { self.missing_separator(opening, close) }
    }

    fn at_closing(&self, close: TokenKind) -> bool {
        self.at(close) || close == TokenKind::Greater && self.token_text().starts_with('>')
    }

    fn eat_closing(&mut self, close: TokenKind) -> bool {
        let found = self.at_closing(close);
        if found {
            self.bump_byte();
        }
        found
    }

    /// Parses an expression into a body of its own.
    fn constant(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<ExprId>) -> Parsed<Body> {
        let outer = std::mem::take(&mut self.nodes);
        let root = self.with_condition(false, parse);
        let nodes = std::mem::replace(&mut self.nodes, outer);
        Ok(Body { root: root?, nodes })
    }
}

fn quoted(kind: TokenKind) -> String {
    format!("`{}`", kind.spelling().expect("only keywords and symbols are asked for by kind"))
}
