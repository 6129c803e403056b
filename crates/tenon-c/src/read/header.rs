//! The output of a real preprocessor (`cc -E -dD`), as tokens, macros and an outline of its declarations.
//!
//! Each declaration is read separately, and only when it is needed, so a syntax error loses only the names in it.

use tenon_abi::Target;
use tenon_base::{Diagnostic, SourceFile, Span};

use super::import::State;
use super::literals::{quoted, unescape};
use super::macros::{Definition, Expander, Macros, Spellings};
use super::outline::{Entry, Mention, Outline};
use super::pragmas::Pragmas;
use super::tokens::{self, Token};
use super::{Result, builtin, type_list};
use crate::{Declarations, Parameter};

pub struct Header<'a> {
    file: &'a SourceFile,
    target: Target,
    pub(super) tokens: Vec<Token<'a>>,
    pub(super) macros: Macros<'a>,
    pub(super) pragmas: Pragmas,
    pub(super) outline: Outline<'a>,
    markers: Vec<Marker<'a>>,
    /// The file that was asked for, and not one that it includes.
    own_file: Option<&'a str>,
}

/// A line marker: the text from `position` on is line `line` of `file`.
struct Marker<'a> {
    position: u32,
    file: &'a str,
    line: usize,
}

/// The declarations in the requested header itself, and those from its includes that they depend on.
pub struct OwnDeclarations {
    pub declarations: Declarations,
    pub types: Vec<Parameter>,
    /// The declarations that could not be read.
    pub errors: Vec<Diagnostic>,
}

impl<'a> Header<'a> {
    pub fn new(file: &'a SourceFile, target: Target) -> Result<Header<'a>> {
        let mut tokens = Vec::with_capacity(file.text.len() / 12);
        for text in builtin::for_preprocessed_header(target) {
            tokens::append(text, None, &mut tokens)?;
        }
        let (macros, pragmas, outline) = Default::default();
        let mut header = Header { file, target, tokens, macros, pragmas, outline, markers: Vec::new(), own_file: None };
        let mut position = file.start;
        for line in file.text.split_inclusive('\n') {
            if let Some(directive) = line.strip_prefix('#') {
                let text = directive.trim_start();
                let end = position + line.len() as u32;
                header.directive(text.trim_end(), end - text.len() as u32, end);
            } else {
                let first = header.tokens.len();
                tokens::append(line, Some(position), &mut header.tokens)?;
                header.tokens[first..].iter_mut().for_each(|token| token.pragmas = header.pragmas.layout);
            }
            position += line.len() as u32;
        }
        header.outline = Outline::new(&header.tokens);
        header.note_assembly();
        Ok(header)
    }

    /// Scans top-level `asm("...")` statements for directives that affect symbols.
    fn note_assembly(&mut self) {
        for entry in &self.outline.entries {
            if let [Token { text: "asm" | "__asm" | "__asm__", .. }, rest @ ..] = &self.tokens[entry.tokens.clone()] {
                let units = rest.iter().filter_map(|token| unescape(quoted(token.text, '"')?.1, 4)).flatten();
                self.pragmas.note_assembly(&units.filter_map(char::from_u32).collect::<String>());
            }
        }
    }

    /// The text is at `start`, and the next line at `end`.
    fn directive(&mut self, text: &'a str, start: u32, end: u32) {
        let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
        match word {
            "define" => {
                let (name, definition) = rest.split_at(rest.find([' ', '(']).unwrap_or(rest.len()));
                let position = start + (text.len() - definition.len()) as u32;
                self.macros.insert(name, Definition::Text(definition, Some(position)));
            }
            "undef" => _ = self.macros.remove(rest),
            "pragma" => {
                let (tokens, spellings) = (tokens::split(rest, None).unwrap_or_default(), Spellings::new());
                // Compilers ignore a malformed pragma, so we do too.
                _ = self.pragmas.apply(&tokens, self.target, &self.macros, &spellings);
            }
            _ => {
                let (Ok(line), Some(file)) = (word.parse(), rest.split('"').nth(1)) else { return };
                if self.markers.last().is_some_and(|outer| outer.file == "<stdin>") && !file.starts_with('<') {
                    self.own_file = Some(file);
                }
                self.markers.push(Marker { position: end, file, line });
            }
        }
    }

    /// The file and line that a place in the preprocessor's output came from.
    pub fn locate(&self, span: Span) -> Option<(&'a str, usize)> {
        let marker = self.marker_at(span.start)?;
        let lines = self.file.slice(Span::new(marker.position, span.start)).matches('\n').count();
        Some((marker.file, marker.line + lines))
    }

    fn marker_at(&self, position: u32) -> Option<&Marker<'a>> {
        self.markers[..self.markers.partition_point(|marker| marker.position <= position)].last()
    }

    pub fn is_own(&self, span: Span) -> bool {
        self.locate(span).map(|place| place.0) == self.own_file
    }

    /// Every ordinary name, tag and macro, in no order.
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.outline.names.keys().chain(self.outline.tags.keys()).chain(self.macros.keys()).copied()
    }

    /// Every tag, with its keyword.
    pub fn tags(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.outline.tags.iter().map(|(&tag, &(keyword, _))| (keyword, tag))
    }

    pub fn typedefs(&self) -> impl Iterator<Item = &'a str> {
        self.outline.entries.iter().flat_map(Entry::typedefs).copied()
    }

    /// Whether this is an ordinary name or a macro.
    pub fn declares(&self, name: &str) -> bool {
        self.is_declared(name) || self.macros.contains_key(name)
    }

    /// Whether this is an ordinary name, whether or not it is a macro too.
    pub fn is_declared(&self, name: &str) -> bool {
        self.outline.names.contains_key(name)
    }

    /// The file that has an ordinary name's first declaration, or else the macro of that name.
    pub fn file_of(&self, name: &str) -> Option<&'a str> {
        let position = match (self.outline.names.get(name), self.macros.get(name)) {
            (Some(entries), _) => self.tokens[self.outline.entries[entries[0]].tokens.start].span.start,
            (_, Some(&Definition::Text(_, position))) => position?,
            _ => return None,
        };
        Some(self.marker_at(position)?.file)
    }

    /// How many parameters a macro has, if it has a list of them. A `...` counts as one.
    pub fn parameter_count(&self, name: &str) -> Option<usize> {
        let tokens = self.macros.get(name).filter(|it| it.has_parameters())?.tokens().ok()?;
        let list = &tokens[1..tokens.iter().position(|token| token.text == ")")?];
        Some(list.split(|token| token.text == ",").filter(|parameter| !parameter.is_empty()).count())
    }

    /// `struct`, `union` or `enum`, if this is a tag.
    pub fn keyword_of(&self, tag: &str) -> Option<&'a str> {
        self.outline.tags.get(tag).map(|place| place.0)
    }

    /// The macros that may stand for a member, as `st_mtime` does for `st_mtim.tv_sec`, each with its path.
    pub fn member_macros(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let is_part = |part: &str| Token::new(part, Span::NONE).is_word() && part.bytes().all(tokens::is_word_part);
        self.macros.iter().filter_map(move |(&name, definition)| match definition {
            Definition::Text(text, _) => Some((name, text.trim())).filter(|(_, path)| path.split('.').all(is_part)),
            Definition::Tokens(_) => None,
        })
    }

    /// Reads the header's own declarations or, if `function` is given, only that one. Also reads a list of `types`.
    pub fn own_declarations(&self, function: Option<&str>, types: Option<&'a SourceFile>) -> Result<OwnDeclarations> {
        let spellings = Spellings::new();
        let listed = types.map_or(Ok(Vec::new()), |file| tokens::split(&file.text, Some(file.start)))?;
        let listed = Expander::new(&self.macros, &spellings).expand(&listed)?;
        let is_own = |&index: &usize| self.is_own(self.tokens[self.outline.entries[index].tokens.start].span);
        let own: Vec<usize> = match function.and_then(|name| self.outline.names.get(name)) {
            Some(entries) => entries.clone(),
            None => (0..self.outline.entries.len()).filter(is_own).collect(),
        };
        let mut state = State::new(self.target);
        let failures = state.read_entries(self, own.clone()).into_iter();
        let errors = failures.filter(|(index, _)| own.contains(index)).map(|(_, failure)| failure).collect();
        state.require(self, &listed);
        let types = type_list(&listed, &mut state.scope)?;
        Ok(OwnDeclarations { declarations: state.scope.declarations, types, errors })
    }

    /// A macro's definition, and its place.
    pub fn show(&self, name: &str) -> Option<String> {
        const LONGEST: usize = 200;
        let &Definition::Text(text, position) = self.macros.get(name)? else { return None };
        let definition = format!("`#define {name}{text:.LONGEST$}{}`", if text.len() > LONGEST { "..." } else { "" });
        Some(self.describe(position.map_or(Span::NONE, Span::point), &definition))
    }

    /// The message, after the file and line that it is about.
    pub(super) fn describe(&self, span: Span, message: &str) -> String {
        self.locate(span).map_or_else(|| message.to_owned(), |(file, line)| format!("{file}:{line}: {message}"))
    }

    pub(super) fn entries_of(&self, mention: &Mention) -> &[usize] {
        match *mention {
            // `__builtin_strlen` calls the header's `strlen`.
            Mention::Name(name) => {
                let entries =
                    self.outline.names.get(name).or_else(|| self.outline.names.get(name.strip_prefix("__builtin_")?));
                entries.map_or(&[], Vec::as_slice)
            }
            Mention::Tag(tag) => self.outline.tags.get(tag).map_or(&[], |place| std::slice::from_ref(&place.1)),
        }
    }
}
