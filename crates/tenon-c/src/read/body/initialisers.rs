//! Initialisers, with their designators and with any inner braces left out.

use std::collections::BTreeMap;

use super::{Kind, Place, Term};
use crate::CType;
use crate::read::Result;
use crate::read::reader::{Name, Reader};
use crate::read::types::Declared;

/// The limit on a range such as `[0 ... 9]`.
const MAX_RANGE: usize = 1 << 16;

/// The records and arrays that are open, from the outside in, each with the position of its next part.
type Path = Vec<(CType, usize)>;

impl<'a> Reader<'a> {
    pub fn local_variable(
        &mut self,
        name: &'a str,
        Declared { mut ty, attributes, storage, span, .. }: Declared,
    ) -> Result<()> {
        if attributes.has_cleanup || attributes.label.is_some() {
            let what = if attributes.has_cleanup { "the `cleanup` attribute" } else { "a register by name" };
            self.code.refuse(span, format!("`{name}` has {what}, which Tenon does not compile"));
        }
        // The variable is in scope in its own initialiser, unless that gives its type.
        let mut value = None;
        if storage.is_inferred || matches!(self.resolve(&ty), CType::Array(_, None)) {
            self.expect("=")?;
            let given = match storage.is_inferred {
                true => self.assignment().and_then(|term| self.rvalue(term))?,
                false => self.initialiser(&ty)?,
            };
            (ty, value) = (self.qualified_like(given.ty.clone(), &ty), Some(given));
        }
        let mut layout = self.layout(&ty)?;
        layout.align = layout.align.max(attributes.align.unwrap_or(1));
        let local = self.code.local(layout);
        let mut variable = self.local_term(ty.clone(), local);
        self.introduce(name, Name::Term(variable.clone()), span)?;
        if value.is_none() && self.eat("=") {
            value = Some(self.initialiser(&ty)?);
        }
        let Some(value) = value else { return Ok(()) };
        let is_fixed =
            self.declarations.is_const(&ty) && !self.declarations.is_volatile(&ty) && !self.is_aggregate(&ty);
        let known = self.value_of(&value).filter(|_| is_fixed);
        self.store(&variable, value)?;
        if let Kind::Place(place) = &mut variable.kind {
            place.known = known;
        }
        self.names().ordinary.insert(name.into(), Name::Term(variable));
        Ok(())
    }

    /// The declared type, with the length that its initialiser's type gives if it had none.
    pub fn completed(&self, declared: CType, given: CType) -> CType {
        if matches!(self.resolve(&declared), CType::Array(_, None)) {
            self.qualified_like(given, &declared)
        } else {
            declared
        }
    }

    /// A value of the type, which for an array of unknown length is completed.
    pub fn initialiser(&mut self, ty: &CType) -> Result<Term> {
        if !self.eat("{") {
            return self.assignment().and_then(|term| self.converted_part(term, ty));
        }
        self.nested(|reader| {
            let is_text =
                reader.is_at_string() && reader.is_array_of_integers(ty) && matches!(reader.ahead(1), "}" | ",");
            let value = match reader.peek() {
                _ if reader.is_aggregate(ty) && !is_text && !reader.is_complex(ty) => reader.list(ty)?,
                "}" => reader.cast(Term::integer(0, tenon_abi::Type::I32), ty)?,
                _ => reader.initialiser(ty)?,
            };
            reader.eat(",");
            reader.expect("}").map(|()| value)
        })
    }

    fn is_complex(&self, ty: &CType) -> bool {
        self.as_array(ty).is_some() && !self.is_vector(ty)
    }

    fn is_array_of_integers(&self, ty: &CType) -> bool {
        matches!(self.resolve(ty), CType::Array(element, _) if self.integer(element).is_some())
    }

    /// Whether the expression initialises the whole of a `ty`, and not just its first part.
    fn fills(&self, term: &Term, ty: &CType) -> bool {
        match (self.resolve(ty), &term.kind) {
            (CType::Array(..), Kind::Place(Place { known: Some(_), .. })) => {
                self.is_array_of_integers(ty) && self.is_array_of_integers(&term.ty)
            }
            (CType::Array(..), _) => false,
            (CType::Record(_), _) => self.are_compatible(&term.ty, ty),
            _ => true,
        }
    }

    fn converted_part(&mut self, term: Term, ty: &CType) -> Result<Term> {
        let (CType::Array(element, length), Kind::Place(Place { known: Some(text), .. }), true) =
            (self.resolve(ty).clone(), &term.kind, self.fills(&term, ty))
        else {
            let value = self.assigned(term, &self.unqualified(ty))?;
            return if let Kind::Place(_) = value.kind { self.snapshot(value) } else { Ok(value) };
        };
        let Kind::Parts(units) = self.term_of(term.ty.clone(), text).kind else {
            return self.fail("this is no string");
        };
        let length = length.unwrap_or(units.len() as u64);
        if units.len() as u64 > length + 1 {
            return self.fail(format!("this string does not fit in {length} elements"));
        }
        let units =
            units.into_iter().take(length as usize).map(|(index, unit)| Ok((index, self.cast(unit, &element)?)));
        let parts = Kind::Parts(units.collect::<Result<_>>()?);
        Ok(Term::new(CType::Array(element, Some(length)), parts))
    }

    /// The items between the braces of a record or an array.
    fn list(&mut self, ty: &CType) -> Result<Term> {
        if let CType::Record(_) = self.resolve(ty) {
            self.layout(ty)?;
        }
        let mut whole = Term::new(ty.clone(), Kind::Parts(BTreeMap::new()));
        let mut path: Path = vec![(ty.clone(), self.next_part(ty, 0))];
        while self.peek() != "}" {
            let count = self.designation(&mut path)?;
            let value = self.item(&mut path)?;
            for remaining in (0..count).rev() {
                self.insert(&mut whole, &path, value.clone())?;
                if let Some((_, index)) = path.last_mut().filter(|_| remaining > 0) {
                    *index += 1;
                }
            }
            self.advance(&mut path);
            if !self.eat(",") {
                break;
            }
        }
        if let (CType::Array(element, None), Kind::Parts(parts)) = (self.resolve(ty), &whole.kind) {
            whole.ty =
                CType::Array(element.clone(), Some(parts.last_key_value().map_or(0, |(&last, _)| last as u64 + 1)));
        }
        Ok(whole)
    }

    /// Reads any designators, and gives how many elements they name.
    fn designation(&mut self, path: &mut Path) -> Result<usize> {
        let mut count = 1;
        let is_old_style = self.ahead(1) == ":" && self.tokens[self.at].is_word();
        if !is_old_style && !matches!(self.peek(), "." | "[") {
            return Ok(count);
        }
        let mut ty = path.swap_remove(0).0;
        path.clear();
        while count == 1 && (matches!(self.peek(), "." | "[") || path.is_empty()) {
            let steps = if self.eat("[") {
                let first = self.constant()?;
                let last = if self.eat("...") { self.constant()? } else { first };
                self.expect("]")?;
                let range =
                    u32::try_from(first).ok().zip(u32::try_from(last).ok()).map(|(a, b)| a as usize..b as usize + 1);
                let Some(range) =
                    range.filter(|it| (1..=MAX_RANGE).contains(&it.len()) && self.part_type(&ty, it.end - 1).is_some())
                else {
                    return self.fail("there is no such element");
                };
                count = range.len();
                vec![range.start]
            } else {
                self.eat(".");
                let name = self.word()?;
                self.member_path(&ty, name)?
            };
            for index in steps {
                let part = self.part_type(&ty, index).unwrap_or(CType::Void);
                path.push((std::mem::replace(&mut ty, part), index));
            }
        }
        self.eat(if is_old_style { ":" } else { "=" });
        Ok(count)
    }

    /// Reads the value of the next part. If that has no braces of its own, the path goes into it.
    fn item(&mut self, path: &mut Path) -> Result<Term> {
        let term = (self.peek() != "{").then(|| self.assignment()).transpose()?;
        loop {
            let Some(ty) = path.last().and_then(|(whole, index)| self.part_type(whole, *index)) else {
                return self.fail("this initialiser has too many values");
            };
            match &term {
                _ if matches!(self.resolve(&ty), CType::Array(_, None)) => {
                    return self.fail("a flexible array member cannot be initialised");
                }
                None => return self.initialiser(&ty),
                Some(term) if self.fills(term, &ty) => return self.converted_part(term.clone(), &ty),
                Some(_) => path.push((ty.clone(), self.next_part(&ty, 0))),
            }
        }
    }

    /// The first position from `index` on that is not an unnamed bit-field.
    fn next_part(&self, whole: &CType, index: usize) -> usize {
        let &CType::Record(id) = self.resolve(whole) else { return index };
        let fields = self.declarations.records[id].fields.iter().skip(index);
        index + fields.take_while(|field| field.name.is_none() && !self.is_aggregate(&field.ty)).count()
    }

    fn is_union(&self, ty: &CType) -> bool {
        matches!(*self.resolve(ty), CType::Record(id) if self.declarations.records[id].is_union)
    }

    fn advance(&self, path: &mut Path) {
        while let Some((whole, index)) = path.pop() {
            let next = if self.is_union(&whole) { usize::MAX } else { self.next_part(&whole, index.saturating_add(1)) };
            if path.is_empty() || self.part_type(&whole, next).is_some() {
                return path.push((whole, next));
            }
        }
    }

    fn insert(&self, mut whole: &mut Term, path: &Path, value: Term) -> Result<()> {
        for (ty, index) in path {
            let Kind::Parts(parts) = &mut whole.kind else { return self.fail("this part is initialised twice") };
            if self.is_union(ty) {
                parts.retain(|other, _| other == index);
            }
            let empty = || Term::new(self.part_type(ty, *index).unwrap_or(CType::Void), Kind::Parts(BTreeMap::new()));
            whole = parts.entry(*index).or_insert_with(empty);
        }
        *whole = value;
        Ok(())
    }
}
