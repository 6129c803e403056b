//! The parser and the formatter, from outside.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod format;
mod parser;

use tenon_base::{Diagnostic, SourceFile, SourceMap};
use tenon_syntax::ast::*;
use tenon_syntax::{parse_body, parse_file};

fn with_file<T>(text: &str, action: impl FnOnce(&SourceFile) -> T) -> T {
    let mut sources = SourceMap::default();
    let file = sources.add("test.tn".into(), text.into()).expect("a small file");
    action(sources.file(file))
}

fn parse_all(source: &SourceFile) -> (Vec<Body>, Vec<Diagnostic>) {
    let (file, mut errors) = parse_file(source);
    let mut spans = Vec::new();
    for item in &file.items {
        match &item.kind {
            ItemKind::Function(function) => spans.extend(function.body),
            ItemKind::Test(test) => spans.push(test.body),
            ItemKind::Impl(Impl { members, .. }) | ItemKind::Interface(Interface { members, .. }) => {
                spans.extend(members.iter().filter_map(|member| match &member.kind {
                    MemberKind::Function(function) | MemberKind::Drop(function) => function.body,
                    MemberKind::Const(_) => None,
                }));
            }
            _ => {}
        }
    }
    let (bodies, body_errors): (Vec<_>, Vec<_>) =
        spans.into_iter().map(|span| parse_body(source, span, Default::default())).unzip();
    errors.extend(body_errors.concat());
    (bodies, errors)
}

fn errors(text: &str) -> Vec<Diagnostic> {
    with_file(text, |source| parse_all(source).1)
}
