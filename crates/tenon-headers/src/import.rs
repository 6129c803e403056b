//! Reads each header, and chooses what to take from it.

use rustc_hash::FxHashMap;
use tenon_base::{Diagnostic, SourceFile, Span};
use tenon_c::{Header, Import};
use tenon_names::{HeaderModule, HeaderRequest, Input, ModuleId, PackageId};

use tenon_types::imported::VolatileScalars;

use crate::bindings::{Bindings, Item, Mention, Unit, VolatileTypes};

/// A `use c`.
pub(crate) struct UseC<'a> {
    pub request: HeaderRequest<'a>,
    pub package: PackageId,
    /// The span of the header's name.
    pub span: Span,
    pub file: &'a SourceFile,
    pub alias: &'a str,
    /// The module that the alias names.
    pub module: ModuleId,
}

pub(crate) struct WrittenItems {
    pub text: String,
    pub items: Vec<Item>,
    /// One for each header that could be read.
    pub modules: Vec<(ModuleId, HeaderModule, Import)>,
    pub volatile: VolatileScalars,
}

pub(crate) fn bind(uses: &[UseC], input: &Input, diagnostics: &mut Vec<Diagnostic>) -> WrittenItems {
    let mut read = Vec::new();
    for used in uses {
        let source = (input.load)(used.package, &used.request.to_string());
        match source.and_then(|source| Import::new(source.name, source.text, input.target.abi())) {
            Ok(import) => read.push((used, mentions(used, import.header()), import)),
            Err(why) => {
                let error = Diagnostic::error(used.span, format!("cannot import `{}`", used.request.name));
                diagnostics.push(why.lines().fold(error, Diagnostic::note));
            }
        }
    }
    let units: Vec<Unit> = (read.iter())
        .map(|(used, mentions, import)| {
            Unit::new(import, mentions.iter().flat_map(|it| it.ordinary.iter().chain(&it.tag)), used.module)
        })
        .collect();
    let mut bindings = Bindings::new(&units, input.target);
    let mut modules = Vec::new();
    for (unit, (used, mentions, _)) in units.iter().zip(&read) {
        let names = unit.header.names().map(Box::from).collect();
        let mut module = HeaderModule { name: used.request.name.to_owned(), names, ..HeaderModule::default() };
        for mention in mentions {
            if let Err(why) = bindings.add(unit, mention) {
                module.refused.insert(mention.name.to_owned(), why);
            }
        }
        modules.push(module);
    }
    let volatile = VolatileTypes::new(&units);
    let (text, items) = bindings.finish(&volatile);
    drop(units);
    let modules = read.into_iter().zip(modules).map(|((used, _, import), module)| (used.module, module, import));
    WrittenItems { text, items, modules: modules.collect(), volatile: volatile.scalars }
}

/// What C calls the things that a name after a header's alias may mean: an ordinary name or macro, and a tag.
fn meanings(header: &Header, name: &str) -> (Option<String>, Option<String>) {
    let bare = Some(name.trim_end_matches('_')).filter(|bare| tenon_syntax::is_reserved(bare));
    let spellings = || [name].into_iter().chain(bare);
    let prefixed = name.split_once('_').filter(|&(keyword, tag)| header.keyword_of(tag) == Some(keyword));
    let tag = spellings().find_map(|tag| Some((header.keyword_of(tag)?, tag))).or(prefixed);
    (
        spellings().find(|name| header.declares(name)).map(String::from),
        tag.map(|(keyword, tag)| format!("{keyword} {tag}")),
    )
}

/// How C writes a name that follows the header's alias.
pub fn c_name(header: &Header, name: &str) -> String {
    let (ordinary, tag) = meanings(header, name);
    ordinary.or(tag).unwrap_or_else(|| name.to_owned())
}

/// Finds each `alias.name` by searching the text, since bodies are not parsed yet. One in a comment is imported too,
/// harmlessly.
fn mentions<'a>(import: &UseC<'a>, header: &Header) -> Vec<Mention<'a>> {
    let text = &import.file.text;
    let is_word_part = |character: char| character.is_alphanumeric() || character == '_';
    let mut first: FxHashMap<&str, (bool, usize)> = FxHashMap::default();
    for (start, alias) in text.match_indices(import.alias) {
        let Some(rest) = skip_trivia(&text[start + alias.len()..]).strip_prefix('.').map(skip_trivia) else { continue };
        let name = &rest[..rest.find(|next| !is_word_part(next)).unwrap_or(rest.len())];
        if !name.is_empty() && !text[..start].ends_with(is_word_part) {
            let may_be_comment = text[..start].rsplit('\n').next().is_some_and(|line| line.contains("//"));
            let place = (may_be_comment, text.len() - rest.len());
            first.entry(name).and_modify(|first| *first = place.min(*first)).or_insert(place);
        }
    }
    let mut found: Vec<Mention> = (first.into_iter())
        .filter(|(name, _)| !tenon_syntax::is_reserved(name))
        .map(|(name, (_, offset))| {
            let start = import.file.start + offset as u32;
            let (ordinary, tag) = meanings(header, name);
            Mention { name, span: Span::new(start, start + name.len() as u32), ordinary, tag }
        })
        .collect();
    found.sort_by_key(|mention| mention.span);
    found
}

fn skip_trivia(mut text: &str) -> &str {
    while let Some(comment) = text.trim_start().strip_prefix("//") {
        text = comment.split_once('\n').map_or("", |(_, rest)| rest);
    }
    text.trim_start()
}
