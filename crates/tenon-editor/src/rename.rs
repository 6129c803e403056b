//! Rename: finds the edits from surveys of every program that may be affected, and checks them against new surveys.
//!
//! It knows no rules of scope. A new name is good if there is no new error, and each name means what it did.

use std::collections::{BTreeMap, BTreeSet};

use tenon_base::Span;
use tenon_check::Program;
use tenon_names::{Symbol, covers};
use tenon_syntax::TokenKind;
use tenon_syntax::ast::Linkage;

use crate::survey::{Occurrence, Role, Survey};
use crate::symbols::{Place, interface_method_of, resolved_names, symbol_at};
use crate::syntax::find_word;

/// Why a rename is not made.
pub struct Refusal {
    pub reason: String,
    /// In the text as it is now.
    pub place: Option<Place>,
}

impl From<String> for Refusal {
    fn from(reason: String) -> Refusal {
        Refusal { reason, place: None }
    }
}

/// The name that is to be changed.
pub struct Subject {
    pub name: String,
    pub span: Span,
    /// The symbol, as [`Place::of_symbol`] gives it.
    pub meaning: Place,
    /// It is a name that `use ... as` gave, and the symbol keeps its own.
    pub is_alias: bool,
    /// No other file can name it.
    pub is_local: bool,
    /// For a variable, the bytes of its file in which it may be named.
    scope: Option<std::ops::Range<usize>>,
    place: Place,
}

impl Subject {
    pub fn at(program: &Program, position: u32) -> Result<Subject, Refusal> {
        let nothing = || "there is no name here that can be renamed".to_owned();
        let (span, symbol) = symbol_at(program, position).ok_or_else(nothing)?;
        // In `Point { x }`, the variable is meant.
        let variable = resolved_names(program).into_iter().rfind(|it| it.0 == span && matches!(it.1, Symbol::Local(_)));
        let (name, symbol) = (program.text(span), variable.map_or(symbol, |it| it.1));
        if check_name(name).is_err() {
            return Err(nothing().into());
        }
        let is_alias = (program.names.imported_names.iter())
            .any(|it| it.is_alias && it.definition.symbol() == Some(symbol) && program.text(it.name) == name);
        if let Some(why) = why_fixed(program, symbol).filter(|_| !is_alias) {
            return Err(format!("`{name}` cannot be renamed: {why}").into());
        }
        let place = Place::of(program, span).ok_or_else(nothing)?;
        let functions = program.names.syntax.functions.iter().map(|it| &it.syntax.function);
        let function = functions.filter_map(|it| Some(it.name.to(it.body?))).find(|&it| covers(it, span.start));
        let offset = |position: u32| place.offset + position as usize - span.start as usize;
        Ok(Subject {
            name: name.into(),
            span,
            meaning: Place::of_symbol(program, symbol),
            is_alias,
            is_local: matches!(symbol, Symbol::Local(_) | Symbol::Generic(_)),
            scope: variable.and(function).map(|it| offset(it.start)..offset(it.end)),
            place,
        })
    }

    fn may_be_at(&self, place: &Place) -> bool {
        (!self.is_local || place.file == self.place.file) && self.scope.iter().all(|it| it.contains(&place.offset))
    }
}

/// Why the symbol must keep its name, if it must.
pub(crate) fn why_fixed(program: &Program, symbol: Symbol) -> Option<&'static str> {
    let declared = interface_method_of(program, symbol);
    let file = Place::of_symbol(program, declared).file;
    match declared {
        Symbol::Module(_) => Some("a module is named after its file or its package"),
        _ if file.starts_with("std/") && declared != symbol => {
            Some("it is a method of the standard library's interface")
        }
        _ if file.starts_with("std/") => Some("it is part of the standard library"),
        _ if file == tenon_names::SVD_ITEMS => Some("it comes from an SVD file"),
        _ if file.starts_with('@') => Some("it comes from a C header"),
        Symbol::Function(id) if program.main == Some(id) => Some("the program starts there"),
        Symbol::Function(id) if program.names.syntax.functions[id].syntax.function.linkage != Linkage::Tenon => {
            Some("C code knows it by that name")
        }
        _ => None,
    }
}

fn check_name(name: &str) -> Result<(), String> {
    match tenon_syntax::tokens_in(name).next().filter(|token| token.span == Span::new(0, name.len() as u32)) {
        Some(token) if token.kind == TokenKind::Name && name.is_ascii() => Ok(()),
        Some(token) if token.kind.is_keyword() => Err(format!("`{name}` is a keyword")),
        _ => Err(format!("`{name}` is not a name, which is an ASCII letter or `_`, then letters, digits or `_`")),
    }
}

/// Replaces the old name at an offset.
pub struct Edit {
    pub offset: usize,
    pub text: String,
}

pub struct Rename<'a> {
    subject: &'a Subject,
    new_name: &'a str,
    /// The edits of each file, in order.
    pub edits: BTreeMap<String, Vec<Edit>>,
}

impl<'a> Rename<'a> {
    /// It has no edits until [`Rename::plan`].
    pub fn new(subject: &'a Subject, new_name: &'a str) -> Result<Rename<'a>, Refusal> {
        check_name(new_name)?;
        Ok(Rename { subject, new_name, edits: BTreeMap::new() })
    }

    /// What the surveys must be about.
    pub fn words(&self) -> [&'a str; 2] {
        [&self.subject.name, self.new_name]
    }

    /// Whether the rename could matter to a text.
    pub fn concerns(&self, text: &str) -> bool {
        self.words().iter().any(|word| find_word(text, word).next().is_some())
    }

    pub fn plan(&mut self, surveys: &[Survey]) -> Result<(), Refusal> {
        let [old, new] = self.words();
        let all: Vec<&Occurrence> = surveys.iter().flat_map(|survey| &survey.occurrences[0]).collect();
        let known: BTreeSet<&Place> = all.iter().map(|it| &it.place).collect();
        let mut unchecked = surveys.iter().flat_map(|survey| &survey.unchecked);
        if let Some((place, why)) = unchecked.find(|it| !known.contains(&it.0) && self.subject.may_be_at(&it.0)) {
            let reason = format!("another `{old}` may or may not be this one, since {why}");
            return Err(Refusal { reason, place: Some(place.clone()) });
        }
        let chosen = self.choose(&all);
        if let Some(why) = chosen.iter().find_map(|it| it.why_fixed).filter(|_| !self.subject.is_alias) {
            return Err(format!("`{old}` cannot be renamed: on some target, {why}").into());
        }
        let roles: BTreeMap<&Place, Role> = chosen.iter().map(|it| (&it.place, it.role)).collect();
        for (place, role) in roles {
            let text = match role {
                Role::Whole => new.into(),
                Role::ShortField => format!("{new}: {old}"),
                Role::ShortValue => format!("{old}: {new}"),
            };
            self.edits.entry(place.file.clone()).or_default().push(Edit { offset: place.offset, text });
        }
        Ok(())
    }

    /// The occurrences that are to change. A name may mean another item on another target, and then both are renamed.
    fn choose<'o>(&self, all: &[&'o Occurrence]) -> Vec<&'o Occurrence> {
        let Subject { meaning, place, is_alias, .. } = self.subject;
        // Each file's private alias is its own, even if another file has the same one.
        let aliases = all.iter().filter(|it| *is_alias && it.is_private_alias && it.meaning == *meaning);
        let with_own: BTreeSet<&str> = aliases.map(|it| it.place.file.as_str()).collect();
        let is_in_reach = |file: &str| match with_own.contains(place.file.as_str()) {
            true => file == place.file,
            false => !with_own.contains(file),
        };
        let mut meanings = BTreeSet::from([meaning]);
        loop {
            let is_chosen = |it: &&Occurrence| meanings.contains(&it.meaning) && is_in_reach(&it.place.file);
            let chosen: Vec<&Occurrence> = all.iter().copied().filter(is_chosen).collect();
            let names: BTreeSet<_> = chosen.iter().map(|it| (&it.place, it.role)).collect();
            let count = meanings.len();
            meanings.extend(all.iter().filter(|it| names.contains(&(&it.place, it.role))).map(|it| &it.meaning));
            if meanings.len() == count {
                return chosen;
            }
        }
    }

    /// A file's text after the edits.
    pub fn apply(&self, file: &str, text: &str) -> String {
        let (mut edited, mut copied) = (String::new(), 0);
        for edit in self.edits.get(file).into_iter().flatten() {
            edited.extend([text.get(copied..edit.offset).unwrap_or_default(), &edit.text]);
            copied = edit.offset + self.subject.name.len();
        }
        edited + text.get(copied..).unwrap_or_default()
    }

    /// Compares the surveys of one program, before and after the edits.
    pub fn verify(&self, before: &Survey, after: &Survey) -> Result<(), Refusal> {
        let new = self.new_name;
        let origins = Origins::new(self);
        let mut old_errors: Vec<&Option<Place>> = before.errors.iter().map(|(place, _)| place).collect();
        for (place, message) in &after.errors {
            let place = place.as_ref().map(|place| origins.of(place));
            let Some(index) = old_errors.iter().position(|&old| *old == place) else {
                return Err(Refusal { reason: format!("the name `{new}` would cause an error: {message}"), place });
            };
            old_errors.swap_remove(index);
        }
        let meanings = |survey: &Survey, origin: &dyn Fn(&Place) -> Place| -> BTreeSet<_> {
            let all = survey.occurrences.iter().flatten();
            all.map(|it| (origin(&it.place), it.is_field, origin(&it.meaning))).collect()
        };
        let (old, now) = (meanings(before, &Place::clone), meanings(after, &|place| origins.of(place)));
        if let Some((place, ..)) = old.symmetric_difference(&now).next() {
            let reason = format!("the name `{new}` would hide another, or be hidden, and change what the code means");
            return Err(Refusal { reason, place: Some(place.clone()) });
        }
        if before.main != after.main.as_ref().map(|main| origins.of(main)) {
            return Err(format!("the program would start at a function called `{new}`").into());
        }
        Ok(())
    }
}

/// Leads from places in the edited files back to those in the old ones.
struct Origins<'a> {
    /// For each edit of a file: its offset in the old text, and its bytes in the new.
    files: BTreeMap<&'a str, Vec<(usize, std::ops::Range<usize>)>>,
    old_length: usize,
}

impl<'a> Origins<'a> {
    fn new(rename: &'a Rename) -> Origins<'a> {
        let old_length = rename.subject.name.len();
        let moves = |edits: &[Edit]| {
            let mut added = 0;
            let moved = |(index, edit): (usize, &Edit)| {
                let start = edit.offset + added - index * old_length;
                added += edit.text.len();
                (edit.offset, start..start + edit.text.len())
            };
            edits.iter().enumerate().map(moved).collect()
        };
        Origins { files: rename.edits.iter().map(|(file, edits)| (file.as_str(), moves(edits))).collect(), old_length }
    }

    fn of(&self, place: &Place) -> Place {
        let edits = self.files.get(place.file.as_str()).map_or(&[][..], Vec::as_slice);
        let offset = match edits[..edits.partition_point(|(_, new)| new.start <= place.offset)].last() {
            Some((old, new)) if new.contains(&place.offset) => *old,
            Some((old, new)) => old + self.old_length + place.offset - new.end,
            None => place.offset,
        };
        Place { file: place.file.clone(), offset }
    }
}
