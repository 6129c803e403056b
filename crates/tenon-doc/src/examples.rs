//! Finds the examples in a file's `///` comments, and makes a program of each.
//!
//! The program has the file's name, and each of its lines stands where it does in the comment. So errors and traps point
//! at the comment. Items cannot be declared among statements, so the two go in separate files of one module.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use tenon_base::{SourceFile, SourceMap, Span, Target};
use tenon_names::Source;
use tenon_syntax::ast::{self, ItemKind, MemberKind};
use tenon_syntax::{Token, TokenKind, tokens_in};

pub struct Example {
    /// The item that the comment is about, such as `Version.parse`.
    pub owner: String,
    /// The place of the opening fence.
    pub line: usize,
    pub column: usize,
    pub expectation: Expectation,
    pub items: Source,
    /// The statements, as a `test` block.
    pub statements: Source,
    /// It has a `main` to run, and no tests.
    pub is_program: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expectation {
    Passes,
    Builds,
    Refused,
}

/// A code block's words, if it is in Tenon.
pub(crate) fn tenon_words(info: &str) -> Option<Vec<&str>> {
    let words: Vec<&str> = info.split([' ', '\t', ',']).filter(|word| !word.is_empty()).collect();
    words.first().is_none_or(|it| ["tenon", "tn", "ignore", "no_run", "refused"].contains(it)).then_some(words)
}

/// If the line is left out of the pages, the position of the `#` that says so.
pub(crate) fn hiding_mark(line: &str) -> Option<usize> {
    let code = line.trim_start();
    (code.trim_end() == "#" || code.starts_with("# ")).then_some(line.len() - code.len())
}

/// Each `///` line of the text: its number from 0, where its contents start, and those.
pub(crate) fn comment_lines(text: &str) -> impl Iterator<Item = (usize, usize, &str)> {
    text.lines().enumerate().filter_map(|(number, line)| {
        let rest = line.trim_start().strip_prefix("///")?;
        let rest = rest.strip_prefix(' ').unwrap_or(rest);
        Some((number, line.len() - rest.len(), rest))
    })
}

/// `library` is the name of the package's library, which an example need not import.
pub fn examples(source: Source, library: Option<&str>, target: Target) -> Vec<Example> {
    let mut sources = SourceMap::default();
    let Some(file) = sources.add(source.name, source.text) else { return Vec::new() };
    let mut found = Vec::new();
    for (owner, docs) in comments(sources.file(file), target) {
        let Some(start) = sources.locate(docs.start) else { continue };
        // For each line of the Markdown: its offset there, and its line and indentation in the file.
        let (mut markdown, mut places) = (String::new(), Vec::new());
        for (number, indent, text) in comment_lines(sources.text(docs)) {
            let before = if number == 0 { start.column as usize - 1 } else { 0 };
            places.push((markdown.len(), start.line as usize + number, before + indent));
            markdown.extend([text, "\n"]);
        }
        let place = |offset: usize| {
            let (start, line, indent) = places[places.partition_point(|it| it.0 <= offset) - 1];
            (line, indent + offset - start)
        };
        let mut events = Parser::new(&markdown).into_offset_iter();
        while let Some((event, fence)) = events.next() {
            let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) = event else { continue };
            let expectation = match tenon_words(&info).filter(|words| !words.contains(&"ignore")) {
                None => continue,
                Some(words) if words.contains(&"refused") => Expectation::Refused,
                Some(words) if words.contains(&"no_run") => Expectation::Builds,
                Some(_) => Expectation::Passes,
            };
            let mut lines = Vec::new();
            for (_, range) in events.by_ref().take_while(|(event, _)| *event != Event::End(TagEnd::CodeBlock)) {
                let mut offset = range.start;
                for text in markdown[range].split_inclusive('\n') {
                    lines.push((place(offset), text.trim_end_matches('\n')));
                    offset += text.len();
                }
            }
            let (line, indent) = place(fence.start);
            let (items, statements, is_program) = split(&lay_out(line, &lines), line, library);
            let [items, statements] =
                [items, statements].map(|text| Source { name: sources.file(file).name.clone(), text });
            found.push(Example {
                owner: owner.clone(),
                line,
                column: indent + 1,
                expectation,
                items,
                statements,
                is_program,
            });
        }
    }
    found
}

/// The comment of each item, member, field and variant that exists on the target, with its name.
fn comments(file: &SourceFile, target: Target) -> Vec<(String, Span)> {
    let exists = |header: &ast::Header| {
        let mut gates = header.attributes.iter().filter(|it| file.slice(it.name) == "target").peekable();
        let matches = |word: &ast::Body| target.matches(file.slice(word.span())) == Some(true);
        gates.peek().is_none() || gates.any(|gate| gate.arguments.iter().all(matches))
    };
    let fields = |fields: &[ast::Field]| fields.iter().map(|it| (it.name, it.header.docs)).collect::<Vec<_>>();
    let members = |members: &[ast::Member]| {
        let describe = |member: &ast::Member| match &member.kind {
            MemberKind::Function(function) | MemberKind::Drop(function) => (function.name, member.header.docs),
            MemberKind::Const(global) => (global.name, member.header.docs),
        };
        members.iter().filter(|member| exists(&member.header)).map(describe).collect()
    };
    let mut found = Vec::new();
    for item in tenon_syntax::parse_file(file).0.items.iter().filter(|item| exists(&item.header)) {
        let (name, parts) = match &item.kind {
            ItemKind::Use(it) => (it.path[it.path.len() - 1], Vec::new()),
            ItemKind::UseC(it) => (it.alias, Vec::new()),
            ItemKind::UseSvd(it) => (it.alias, Vec::new()),
            ItemKind::Const(it) | ItemKind::Static(it) => (it.name, Vec::new()),
            ItemKind::Alias(it) => (it.name, Vec::new()),
            ItemKind::Function(it) => (it.name, Vec::new()),
            ItemKind::Test(it) => (it.name.span, Vec::new()),
            ItemKind::Struct(it) => (it.name, fields(&it.fields)),
            ItemKind::Enum(it) => {
                let parts =
                    |variant: &ast::Variant| [vec![(variant.name, variant.docs)], fields(&variant.fields)].concat();
                (it.name, it.variants.iter().flat_map(parts).collect())
            }
            ItemKind::Interface(it) => (it.name, members(&it.members)),
            ItemKind::Impl(it) => (it.ty.span, members(&it.members)),
        };
        let name = file.slice(name).split('<').next().unwrap_or_default();
        found.extend(item.header.docs.map(|docs| (name.to_owned(), docs)));
        found
            .extend(parts.into_iter().filter_map(|(part, docs)| Some((format!("{name}.{}", file.slice(part)), docs?))));
    }
    found
}

fn tokens(text: &str) -> Vec<Token> {
    tokens_in(text).take_while(|it| it.kind != TokenKind::End).filter(|it| !it.kind.is_trivia()).collect()
}

/// Puts each line at its line and indentation. The text starts at the end of the fence's line.
fn lay_out(fence: usize, lines: &[((usize, usize), &str)]) -> String {
    let plain: String = lines.iter().flat_map(|(_, text)| [text, "\n"]).collect();
    let (tokens, mut code, mut current, mut offset) = (tokens(&plain), String::new(), fence, 0);
    for &((line, indent), text) in lines {
        // A line inside a string stays as it is.
        let next = tokens.get(tokens.partition_point(|it| it.span.end <= offset));
        let is_code = next.is_none_or(|it| it.span.start >= offset);
        code += &"\n".repeat(line - current);
        code += &" ".repeat(if is_code && line > current { indent } else { 0 });
        code += &if is_code && hiding_mark(text).is_some() { text.replacen('#', " ", 1) } else { text.into() };
        (current, offset) = (line, offset + text.len() as u32 + 1);
    }
    code
}

/// The file of items, the file of statements, and whether the example is a program with a `main`.
fn split(code: &str, fence: usize, library: Option<&str>) -> (String, String, bool) {
    let word = |token: &Token| &code[token.span.start as usize..token.span.end as usize];
    let blank = |text: &str| text.chars().map(|it| if it == '\n' { it } else { ' ' }).collect::<String>();
    let (mut items, mut statements) = ("\n".repeat(fence - 1), String::new());
    let (all, mut done) = (tokens(code), 0);
    let (mut rest, mut has_statements, mut has_main, mut has_tests, mut names_library) =
        (&all[..], false, false, false, false);
    while !rest.is_empty() {
        let words: Vec<&str> = rest.iter().take(2).map(word).collect();
        let second = rest.get(1).map(|it| it.kind);
        let is_item = match words[..] {
            [
                "use" | "struct" | "enum" | "interface" | "impl" | "pub" | "@" | "extern" | "export" | "static"
                | "const",
                ..,
            ] => true,
            ["fn" | "type" | "union", _] => second == Some(TokenKind::Name),
            ["unsafe", "fn"] | ["copy", "struct" | "enum"] => true,
            ["test", _] => second == Some(TokenKind::Text),
            _ => false,
        };
        let (piece, later) = rest.split_at(piece_length(rest, is_item));
        let end = piece[piece.len() - 1].span.end as usize;
        let (own, other) = if is_item { (&mut items, &mut statements) } else { (&mut statements, &mut items) };
        *own += &code[done..end];
        *other += &blank(&code[done..end]);
        if is_item {
            let mut pairs = piece.windows(2).map(|pair| (word(&pair[0]), word(&pair[1])));
            has_main |= pairs.clone().find(|pair| pair.0 == "fn") == Some(("fn", "main"));
            names_library |= pairs.any(|(name, next)| Some(name) == library && next != ".");
        }
        has_tests |= is_item && words[0] == "test";
        has_statements |= !is_item;
        (rest, done) = (later, end);
    }
    items.extend(library.filter(|_| !names_library).map(|name| format!("\nuse {name};")));
    if !has_statements && (has_main || has_tests) {
        return (items, String::new(), !has_tests);
    }
    (items, format!("{}test \"example\" {{{statements}\n}}", "\n".repeat(fence - 1)), false)
}

/// How many tokens come before the next place where an item may start.
fn piece_length(tokens: &[Token], is_item: bool) -> usize {
    let (mut depth, mut needs_semicolon) = (0usize, false);
    let is_last = |token: &Token| {
        match token.kind {
            TokenKind::OpenParen | TokenKind::OpenBracket | TokenKind::OpenBrace => depth += 1,
            TokenKind::CloseParen | TokenKind::CloseBracket | TokenKind::CloseBrace => depth = depth.saturating_sub(1),
            TokenKind::Use | TokenKind::Equal if depth == 0 && is_item => needs_semicolon = true,
            _ => {}
        }
        depth == 0 && (token.kind == TokenKind::Semicolon || (token.kind == TokenKind::CloseBrace && !needs_semicolon))
    };
    tokens.iter().position(is_last).map_or(tokens.len(), |last| last + 1)
}
