//! Finds the targets on which code exists that `@target` leaves out of a program.

use tenon_base::{SourceFile, Span, Target};
use tenon_check::Program;
use tenon_names::covers;
use tenon_syntax::ast::{self, Header, ItemKind};

use crate::syntax::{find_word, user_files};

/// An item or a member that has a `@target`.
pub(crate) struct Gate {
    pub span: Span,
    is_import: bool,
    /// Its own header, and that of the impl around it.
    headers: Vec<Header>,
}

impl Gate {
    pub(crate) fn is_open(&self, file: &SourceFile, target: Target) -> bool {
        let holds = |word: &ast::Body| target.matches(file.slice(word.span())).unwrap_or(true);
        self.headers.iter().all(|header| {
            let mut conditions = conditions(file, header).peekable();
            conditions.peek().is_none() || conditions.any(|words| words.iter().all(holds))
        })
    }
}

fn conditions<'a>(file: &SourceFile, header: &'a Header) -> impl Iterator<Item = &'a [ast::Body]> {
    header.attributes.iter().filter(|it| file.slice(it.name) == "target").map(|it| &it.arguments[..])
}

pub(crate) fn gates(file: &SourceFile) -> Vec<Gate> {
    let mut all = Vec::new();
    if find_word(&file.text, "target").next().is_none() {
        return all;
    }
    let is_gated = |header| conditions(file, header).next().is_some();
    let items = tenon_syntax::parse_file(file).0.items;
    for item in &items {
        if let ItemKind::Impl(ast::Impl { members, .. }) | ItemKind::Interface(ast::Interface { members, .. }) =
            &item.kind
        {
            for member in members.iter().filter(|member| is_gated(&member.header)) {
                let headers = vec![item.header.clone(), member.header.clone()];
                all.push(Gate { span: member.span, is_import: false, headers });
            }
        }
        if is_gated(&item.header) {
            let is_import = matches!(item.kind, ItemKind::Use(_));
            all.push(Gate { span: item.span, is_import, headers: vec![item.header.clone()] });
        }
    }
    all
}

fn all_targets() -> impl Iterator<Item = Target> {
    Target::ALL.into_iter().chain(Target::ALL.into_iter().flat_map(|target| target.on_each_platform().skip(1)))
}

/// If the program leaves out the code at a position, a target that has it.
pub fn target_with(program: &Program, position: u32) -> Option<Target> {
    let file = program.sources.file(program.sources.file_at(position)?);
    let is_closed = |gate: &Gate| covers(gate.span, position) && !gate.is_open(file, program.target);
    let gate = gates(file).into_iter().find(is_closed)?;
    all_targets().find(|&target| gate.is_open(file, target))
}

/// A few targets that between them have all the code which the program leaves out, and which may have one of the words.
pub fn other_targets(program: &Program, words: &[&str]) -> Vec<Target> {
    let mut chosen = vec![program.target];
    for file in user_files(program) {
        for gate in gates(file) {
            let has = |word: &&str| find_word(file.slice(gate.span), word).next().is_some();
            if (gate.is_import || words.iter().any(has)) && !chosen.iter().any(|&it| gate.is_open(file, it)) {
                chosen.extend(all_targets().find(|&target| gate.is_open(file, target)));
            }
        }
    }
    chosen.split_off(1)
}
