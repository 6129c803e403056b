//! Completion. The text at the cursor is rarely whole, so a name is put there and its line is mended around it.

use std::path::Path;

use serde_json::{Value, json};
use tenon_check::{Offer, Program, SymbolKind};
use tenon_lang::{Source, files, library};
use tenon_syntax::TokenKind;

use super::protocol::{self, Lines};
use super::workspace::Workspace;

const STAND_IN: &str = "at_cursor";

/// What may be missing after the cursor, once the line's brackets are closed: a block, an arm's value, a field's.
const ENDINGS: [&str; 4] = ["", " {}", " => 0,", ": 0,"];

/// An editor asks again as the word grows, if it is told that there is more.
const MAX_ITEMS: usize = 500;

const KEYWORD: u8 = 14;

pub fn complete(workspace: &mut Workspace, params: &Value) -> Option<Value> {
    let path = protocol::document(params)?;
    let (root, Source { name, text }) = (workspace.root_of(&path), workspace.read(&path).ok()?);
    let (before, after) = text.split_at(Lines::new(&text).offset(&params["position"])?);
    let (line, rest_of_line) = (before.rsplit('\n').next()?, after.lines().next().unwrap_or(""));
    let lead = line.trim_end_matches(|character: char| character.is_ascii_alphanumeric() || character == '_');
    let word = &line[lead.len()..];
    if let Some(items) = lead.trim_start().strip_prefix("use ").and_then(|path| modules(workspace, &root, path)) {
        return Some(items);
    }
    let closers = closers(&format!("{line}{STAND_IN}{rest_of_line}"), line.len())?;
    let found = ENDINGS.iter().find_map(|ending| {
        let (stand_in, ending) = if ending.starts_with(':') { (*ending, "") } else { ("", *ending) };
        let text =
            format!("{before}{STAND_IN}{stand_in}{rest_of_line}{closers}{ending}{}", &after[rest_of_line.len()..]);
        let mended = Source { name: name.clone(), text };
        workspace.with_input(&root, Some(&mended), |input| Program::complete(input, &name, before.len() as u32))?
    });
    let mut items: Vec<Value> = Vec::new();
    let mut is_incomplete = false;
    if let Some((program, mut offers)) = found {
        is_incomplete = offers.len() > MAX_ITEMS;
        offers.retain(|offer| !is_incomplete || offer.name.to_lowercase().starts_with(&word.to_lowercase()));
        items.extend(offers.iter().take(MAX_ITEMS).map(|offer| item(&program, offer)));
    }
    if !lead.ends_with('.') || lead.ends_with("..") {
        items.extend(TokenKind::KEYWORDS.iter().map(|word| json!({ "label": word, "kind": KEYWORD })));
    }
    Some(json!({ "isIncomplete": is_incomplete, "items": items }))
}

fn item(program: &Program, Offer { name, symbol }: &Offer) -> Value {
    let Some(symbol) = *symbol else { return json!({ "label": name, "kind": KEYWORD }) };
    let declaration = program.declaration(symbol);
    json!({
        "label": name,
        "kind": protocol::numbers(program.symbol_kind(symbol)).completion,
        "detail": declaration.split(" {\n").next(),
        "documentation": { "kind": "markdown", "value": program.documentation(symbol) },
    })
}

/// What closes the parentheses and square brackets that a line leaves open. `None` if the cursor is in a comment.
fn closers(line: &str, cursor: usize) -> Option<String> {
    let mut sources = tenon_base::SourceMap::default();
    let file = sources.add(String::new(), line.into()).map(|file| sources.file(file))?;
    let mut open = String::new();
    for token in tenon_syntax::tokens(file) {
        match token.kind {
            TokenKind::OpenParen => open.insert(0, ')'),
            TokenKind::OpenBracket => open.insert(0, ']'),
            TokenKind::CloseParen | TokenKind::CloseBracket if !open.is_empty() => _ = open.remove(0),
            TokenKind::Comment if ((token.span.start - file.start) as usize) < cursor => return None,
            _ => {}
        }
    }
    Some(open)
}

/// The modules that may follow what a `use` has so far, such as `std.`.
fn modules(workspace: &Workspace, root: &Path, written: &str) -> Option<Value> {
    let names: Vec<String> = match written.trim() {
        "std." => library::FILES.iter().map(|(path, _)| (*path).to_owned()).filter(|it| !it.contains('/')).collect(),
        path => {
            let folder = files::module_path(root, &format!("{}any", path.replace('.', "/")));
            let files = workspace.sources_in(folder.parent()?).into_iter().filter(|file| file != root);
            let names = files.filter_map(|file| Some(file.file_name()?.to_str()?.to_owned()));
            names.chain(path.is_empty().then(|| "std".into())).collect()
        }
    };
    let kind = protocol::numbers(SymbolKind::Module).completion;
    Some(names.iter().map(|name| json!({ "label": name.trim_end_matches(".tn"), "kind": kind })).collect())
}
