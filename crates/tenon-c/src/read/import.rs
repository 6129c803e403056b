//! One `use c`: a header, and as much of it as the program has needed so far.
//!
//! A declaration is read when something first mentions it. Macros are expanded while bodies are type checked, on any
//! thread, so what has been read is behind a lock.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_abi::{Target, Type};
use tenon_base::{Diagnostic, SourceMap, Span};

use super::Explained;
use super::header::Header;
use super::macros::{Definition as Macro, Expander, Spellings};
use super::outline::{Mention, mentions};
use super::reader::{Name, Reader, Scope};
use super::tokens::Token;
use crate::code::{Definition, Symbol};
use crate::{CType, Declarations, Entity, Linkage, Problem, Record, Typedef, Value};

self_cell::self_cell! {
    struct Text {
        owner: SourceMap,
        #[covariant]
        dependent: Header,
    }
}

pub struct Import {
    text: Text,
    state: Mutex<State>,
}

pub(super) struct State {
    pub scope: Scope,
    /// The entries that have been read.
    read: FxHashSet<usize>,
    /// Each symbol that code has used.
    pub definitions: FxHashMap<Symbol, Explained<Defined>>,
}

/// What a symbol stands for, and the symbols that this refers to.
type Defined = (Arc<Definition>, Vec<Symbol>);

/// The declarations that have been read. No macro can be expanded while this is held.
pub struct Declared<'a>(MutexGuard<'a, State>);

impl std::ops::Deref for Declared<'_> {
    type Target = Declarations;

    fn deref(&self) -> &Declarations {
        &self.0.scope.declarations
    }
}

impl std::ops::DerefMut for Declared<'_> {
    fn deref_mut(&mut self) -> &mut Declarations {
        &mut self.0.scope.declarations
    }
}

impl Import {
    /// `text` is the output of `cc -E -dD`.
    pub fn new(name: String, text: String, target: Target) -> Result<Import, String> {
        let mut sources = SourceMap::default();
        let file = sources.add(name, text).ok_or("it is too large")?;
        let text = Text::try_new(sources, |sources| Header::new(sources.file(file), target).map_err(|it| it.message))?;
        let mut state = State::new(target);
        state.require(text.borrow_dependent(), &[Token::new("size_t", Span::NONE)]);
        Ok(Import { text, state: Mutex::new(state) })
    }

    pub fn header(&self) -> &Header<'_> {
        self.text.borrow_dependent()
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn declarations(&self) -> Declared<'_> {
        Declared(self.state())
    }

    /// What an ordinary name, a macro or a tag written as `struct S` means, or why it cannot be used. `None` if the
    /// header does not have it.
    pub fn entity(&self, name: &str) -> Option<Result<Entity, String>> {
        let (header, spellings) = (self.header(), Spellings::new());
        let written: Vec<Token> = name.split(' ').map(|word| Token::new(word, Span::NONE)).collect();
        let is_known = match written[..] {
            [keyword, tag] => header.keyword_of(tag.text) == Some(keyword.text),
            _ => header.declares(name),
        };
        let mut state = is_known.then(|| self.state())?;
        let tokens =
            if written.len() == 1 { Expander::new(&header.macros, &spellings).expand(&written) } else { Ok(written) };
        let plain = tokens.map_or(Ok(None), |tokens| state.plain_entity(header, &tokens));
        Some(plain.map(|entity| entity.unwrap_or_else(|| state.code_entity(header, name))))
    }
}

impl State {
    pub fn new(target: Target) -> State {
        State { scope: Scope::new(target), read: FxHashSet::default(), definitions: FxHashMap::default() }
    }

    /// What the tokens mean, unless that takes code.
    fn plain_entity(&mut self, header: &Header, tokens: &[Token]) -> Result<Option<Entity>, String> {
        self.require(header, tokens);
        let mut reader = Reader::new(tokens, &mut self.scope);
        if reader.is_at_type(0) {
            return Ok(reader.type_name().ok().filter(|_| reader.is_at_end()).map(Entity::Type));
        }
        let mut bare = tokens;
        while let [Token { text: "(", .. }, inside @ .., Token { text: ")", .. }] = bare {
            bare = inside;
        }
        let declarations = &*reader.declarations;
        match if let [only] = bare { reader.lookup(only.text) } else { None } {
            Some(Name::Unreadable(why)) => return Err(why.clone()),
            Some(&Name::Function(index)) => {
                let function = &declarations.functions[index];
                return Ok((!function.is_weak && !function.has_extras_in_memory()).then_some(Entity::Function(index)));
            }
            Some(&Name::Variable(index)) => {
                let variable = &declarations.variables[index];
                let takes_code = variable.is_thread_local || variable.is_weak || variable.linkage == Linkage::Static;
                return Ok(match declarations.constant_value(variable) {
                    Some(value) => Some(constant(declarations, variable.ty.clone(), value.clone())),
                    None => (!takes_code).then_some(Entity::Variable(index)),
                });
            }
            _ => {}
        }
        Ok(match reader.evaluate(|reader| reader.expression().and_then(|term| reader.rvalue(term))) {
            Ok((_, Some(Value::Address(..)))) => None,
            Ok((ty, Some(value))) if reader.is_at_end() => Some(constant(reader.declarations, ty, value)),
            _ => None,
        })
    }

    /// The type of a macro's value depends on its arguments. This finds all that it could be made from.
    fn code_entity(&mut self, header: &Header, name: &str) -> Entity {
        let (mut tokens, mut seen, mut next) = (vec![Token::new(name, Span::NONE)], FxHashSet::default(), 0);
        while let Some(&Token { text, .. }) = tokens.get(next) {
            next += 1;
            if let Some(Ok(body)) = header.macros.get(text).filter(|_| seen.insert(text)).map(Macro::tokens) {
                tokens.extend(body.iter());
            }
        }
        self.require(header, &tokens);
        let Scope { declarations, names } = &self.scope;
        let types = mentions(&tokens).into_iter().filter_map(|mention| match mention {
            Mention::Tag(tag) => names.tags.get(tag).cloned(),
            Mention::Name(name) => match *names.ordinary.get(name)? {
                Name::Typedef(id) => Some(CType::Typedef(id)),
                Name::Function(index) => Some(declarations.functions[index].ty.result.clone()),
                Name::Variable(index) => Some(declarations.variables[index].ty.clone()),
                Name::Term(_) | Name::Unreadable(_) => None,
            },
        });
        let mentions_volatile = tokens.iter().any(|token| token.text.trim_matches('_') == "volatile");
        Entity::Code { types: types.collect(), mentions_volatile }
    }

    /// Reads the declarations of all that the tokens mention.
    pub fn require(&mut self, header: &Header, tokens: &[Token]) {
        let wanted = mentions(tokens).into_iter().flat_map(|mention| header.entries_of(&mention).to_vec());
        self.read_entries(header, wanted.collect());
    }

    /// Reads these entries and all that they mention, in the order of the header. Returns those that could not be read.
    pub fn read_entries(&mut self, header: &Header, mut pending: Vec<usize>) -> Vec<(usize, Diagnostic)> {
        let mut chosen = BTreeSet::new();
        while let Some(index) = pending.pop() {
            if self.read.insert(index) {
                chosen.insert(index);
                for mention in mentions(&header.tokens[header.outline.entries[index].tokens.clone()]) {
                    // A name is declared before it is used, and a tag may be defined after.
                    let is_needed = |&&other: &&usize| other < index || matches!(mention, Mention::Tag(_));
                    pending.extend(header.entries_of(&mention).iter().filter(is_needed));
                }
            }
        }
        let mut failures = Vec::new();
        for &index in &chosen {
            let entry = &header.outline.entries[index];
            let mut reader = Reader::new(&header.tokens[..entry.end], &mut self.scope);
            reader.at = entry.tokens.start;
            if let Err(failure) = reader.read() {
                self.note_failure(header, index, header.describe(failure.primary.span, &failure.message));
                failures.push((index, Diagnostic::error(failure.primary.span, failure.message)));
            }
        }
        if !chosen.is_empty() {
            header.pragmas.rename_symbols(&mut self.scope.declarations);
        }
        failures
    }

    /// The types that an unreadable entry declares can still be pointed to.
    fn note_failure(&mut self, header: &Header, index: usize, why: String) {
        let (entry, Scope { declarations, names }) = (&header.outline.entries[index], &mut self.scope);
        let span = header.tokens[entry.tokens.start].span;
        for &name in entry.typedefs() {
            let typedef = Typedef { name: name.to_owned(), ty: CType::Unreadable(why.clone()), align: None, span };
            names.ordinary.entry(name.into()).or_insert_with(|| Name::Typedef(declarations.typedefs.push(typedef)));
        }
        for &name in &entry.names[entry.typedefs().len()..] {
            names.ordinary.insert(name.into(), Name::Unreadable(why.clone()));
        }
        for &tag in entry.tags.iter().filter(|tag| header.keyword_of(tag) != Some("enum")) {
            let record = || Record::new(Some(tag), header.keyword_of(tag) == Some("union"), span);
            let ty = names.tags.entry(tag.into()).or_insert_with(|| CType::Record(declarations.records.push(record())));
            if let CType::Record(id) = *ty
                && let layout @ Err(_) = &mut declarations.records[id].layout
            {
                *layout = Err(Problem::Unreadable(why.clone()));
            }
        }
    }
}

/// A constant as a program sees it.
fn constant(declarations: &Declarations, ty: CType, value: Value) -> Entity {
    let (ty, value) = as_imported(declarations, ty, value);
    Entity::Constant(ty, value)
}

/// A string is a pointer to `const char`, even if it is in an array, and a `long double` is a `double`.
pub(super) fn as_imported(declarations: &Declarations, ty: CType, value: Value) -> (CType, Value) {
    let is_char = |ty| matches!(declarations.resolve(ty), CType::Scalar(Type::Char));
    let text = match (declarations.resolve(&ty), &value) {
        (CType::Pointer(target), Value::Text(text)) if is_char(target) => Some(text.clone()),
        (CType::Array(element, length), Value::Parts(parts))
            if is_char(element) && *length == Some(parts.len() as u64) =>
        {
            let bytes = parts.iter().map(|(_, part)| if let Value::Integer(byte) = part { *byte as u8 } else { 0 });
            bytes.collect::<Vec<u8>>().strip_suffix(&[0]).filter(|text| !text.contains(&0)).map(<[u8]>::to_vec)
        }
        (CType::Scalar(Type::F32), _) => None,
        (_, Value::Real(_)) => return (CType::Scalar(Type::F64), value),
        _ => None,
    };
    text.map_or((ty, value), |text| (CType::Scalar(Type::Char).constant().pointer(), Value::Text(text)))
}
