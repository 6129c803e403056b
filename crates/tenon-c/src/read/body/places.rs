//! Objects: finding their members, taking their addresses, and reading and writing them.

use tenon_abi::Type;

use super::{BitField, Kind, Place, Term};
use crate::code::{Access, BinaryOp, LocalId, Number, Op, Operand, Storage};
use crate::read::Result;
use crate::read::reader::Reader;
use crate::{CType, RecordId};

/// The limit on a volatile record that is copied whole, which takes code for each of its members.
const MAX_VOLATILE_COPY: u64 = 4096;

impl Reader<'_> {
    pub fn local_term(&self, ty: CType, local: LocalId) -> Term {
        Term::place(ty, Place::new(Operand::Local(local, 0), self.code.routine.locals[local].layout.align))
    }

    pub fn temporary(&mut self, ty: &CType) -> Result<(LocalId, Term)> {
        let local = self.code.local(self.layout(ty)?);
        Ok((local, self.local_term(self.unqualified(ty), local)))
    }

    /// A value in a local of its own, where nothing that runs later can change it.
    pub fn snapshot(&mut self, value: Term) -> Result<Term> {
        let (_, copy) = self.temporary(&value.ty)?;
        self.store(&copy, value)
    }

    /// Puts a compound literal in memory. In a macro its address may be the result, so it lasts as C's would.
    pub fn literal_in_memory(&mut self, value: Term) -> Result<Term> {
        let (local, place) = self.temporary(&value.ty)?;
        if self.body.is_macro {
            self.code.routine.locals[local].storage = Storage::Function;
        }
        self.store(&place, value).map(|_| place)
    }

    fn place_of(&mut self, term: Term) -> Result<Place> {
        match term.kind {
            Kind::Place(place) => Ok(place),
            Kind::Parts(_) => self.literal_in_memory(term).and_then(|term| self.place_of(term)),
            _ => self.fail("this is a value, and has no address"),
        }
    }

    pub fn address_of(&mut self, term: Term) -> Result<Term> {
        let (mut ty, place) = (term.ty.clone(), self.place_of(term)?);
        if place.bits.is_some() {
            return self.fail("a bit-field has no address");
        }
        if place.argument.is_some_and(|argument| !self.lend_argument(argument)) {
            ty = self.qualified_like(ty, &CType::Void.constant());
        }
        Ok(Term::scalar(ty.pointer(), place.address))
    }

    pub fn dereference(&mut self, pointer: Term) -> Result<Term> {
        let pointer = self.rvalue(pointer)?;
        let Some(target) = self.pointee(&pointer.ty).cloned() else {
            return self.fail(format!("a pointer is needed here, and not `{}`", self.spell(&pointer.ty)));
        };
        let align = self.align(&target);
        Ok(Term::place(target, Place::new(self.operand(pointer)?, align)))
    }

    pub fn index(&mut self, base: Term, index: Term) -> Result<Term> {
        let base = match self.as_array(&base.ty).filter(|_| self.is_vector(&base.ty)) {
            Some(array) => Term::new(self.qualified_like(array, &base.ty), base.kind),
            None => base,
        };
        // An array in a packed record may be misaligned, which a pointer to its elements would not show.
        let (argument, limit, is_temporary) = match (&base.kind, self.resolve(&base.ty)) {
            (Kind::Place(place), CType::Array(..)) => (place.argument, place.align, place.is_temporary),
            _ => (None, u32::MAX, false),
        };
        let base = match base.kind {
            Kind::Place(place) if argument.is_some() => Term::place(base.ty, Place { argument: None, ..place }),
            _ => base,
        };
        let address = self.operate(BinaryOp::Add, base, index)?;
        let mut element = self.dereference(address)?;
        if let Kind::Place(place) = &mut element.kind {
            (place.argument, place.align, place.is_temporary) = (argument, place.align.min(limit), is_temporary);
        }
        Ok(element)
    }

    /// The fields that lead to a member, through any anonymous ones.
    pub fn member_path(&self, ty: &CType, name: &str) -> Result<Vec<usize>> {
        let &CType::Record(id) = self.resolve(ty) else {
            return self.fail(format!("`{}` is not a struct or a union, so it has no `{name}`", self.spell(ty)));
        };
        self.layout(ty)?;
        self.find_member(id, name).map_or_else(|| self.fail(format!("`{}` has no member `{name}`", self.spell(ty))), Ok)
    }

    fn find_member(&self, id: RecordId, name: &str) -> Option<Vec<usize>> {
        self.declarations.records[id].fields.iter().enumerate().find_map(|(index, field)| {
            match (&field.name, self.resolve(&field.ty)) {
                (Some(found), _) => (found == name).then(|| vec![index]),
                (None, &CType::Record(inner)) => Some([vec![index], self.find_member(inner, name)?].concat()),
                (None, _) => None,
            }
        })
    }

    pub fn member(&mut self, record: Term, name: &str) -> Result<Term> {
        self.member_path(&record.ty, name)?.into_iter().try_fold(record, |whole, index| self.part(whole, index))
    }

    /// The type of a field or an element, if there is one at this position.
    pub fn part_type(&self, whole: &CType, index: usize) -> Option<CType> {
        match self.resolve(whole) {
            CType::Array(element, length) => length.is_none_or(|it| (index as u64) < it).then(|| (**element).clone()),
            &CType::Record(id) => self.declarations.records[id].fields.get(index).map(|field| field.ty.clone()),
            _ => self.part_type(&self.as_array(whole)?, index),
        }
    }

    /// A field or an element.
    pub fn part(&mut self, whole: Term, index: usize) -> Result<Term> {
        let Some(ty) = self.part_type(&whole.ty, index) else { return self.fail("there is no such element") };
        let (ty, whole_type, place) = (self.qualified_like(ty, &whole.ty), whole.ty.clone(), self.place_of(whole)?);
        let (offset, bits) = match self.resolve(&whole_type) {
            &CType::Record(id) if let Ok(record) = &self.declarations.records[id].layout => {
                let member = &record.members()[index];
                let unit = self.declarations.bit_unit(record, member).filter(|unit| unit.1 <= place.align);
                let start = unit.map_or(member.offset, |unit| unit.0);
                let bits = member.bits.map(|bits| BitField {
                    shift: bits.shift + 8 * (member.offset - start) as u32,
                    width: bits.width,
                    bytes: unit.map_or((bits.shift + bits.width).div_ceil(8), |unit| unit.1),
                    is_unit: unit.is_some(),
                });
                (start, bits)
            }
            _ => self.layout(&whole_type).and_then(|_| Ok((index as u64 * self.size(&ty)?, None)))?,
        };
        if bits.is_some_and(|bits| bits.width > 64) {
            return self.fail("it is a bit-field of more than 64 bits");
        }
        let align = 1 << (u64::from(place.align) | offset).trailing_zeros();
        let address = self.code.offset(place.address, Operand::Bits(offset.into()));
        Ok(Term::place(ty, Place { address, align, bits, known: None, ..place }))
    }

    /// Uses an expression for its value. An array or a function becomes a pointer, and a record stays where it is.
    pub fn rvalue(&mut self, term: Term) -> Result<Term> {
        let ty = self.unqualified(&term.ty);
        let place = match (self.resolve(&term.ty), &term.kind) {
            (CType::Array(element, _), _) => {
                let element = self.qualified_like((**element).clone(), &term.ty);
                let first = Term::place(element, self.place_of(term)?);
                return self.address_of(first);
            }
            (CType::Function(_), _) => return self.address_of(term),
            (CType::Void, _) => return Ok(Term::void()),
            (_, Kind::Place(place)) => place.clone(),
            _ => return Ok(term),
        };
        let access = Access { align: place.align, is_volatile: self.declarations.is_volatile(&term.ty) };
        if let Some(value) = &place.known {
            return Ok(self.term_of(ty, value));
        }
        if self.is_atomic(&term.ty) {
            return self.read_atomic(term).and_then(|(_, value)| self.rvalue(value));
        }
        if matches!(self.resolve(&term.ty), CType::Atomic(..)) {
            self.number(&term.ty);
        }
        if self.is_aggregate(&ty) && access.is_volatile {
            let (_, copy) = self.temporary(&ty)?;
            return self.copy_volatile(copy.clone(), term).map(|()| held(copy));
        }
        if self.is_aggregate(&ty) {
            return Ok(held(Term::place(ty, place)));
        }
        let number = self.number(&ty);
        let Some(bits) = place.bits else { return Ok(Term::scalar(ty, self.code.load(number, place.address, access))) };
        let holder = self.read_holder(&place.address, bits, access);
        Ok(self.bit_field_value(ty, holder, bits))
    }

    /// Uses an expression for its effects alone.
    pub fn discard(&mut self, term: Term) -> Result<()> {
        if self.declarations.is_volatile(&term.ty) { self.rvalue(term).map(drop) } else { Ok(()) }
    }

    pub fn require_assignable(&mut self, term: &Term) -> Result<()> {
        match &term.kind {
            Kind::Place(Place { argument: Some(argument), .. }) => self.change_argument(*argument)?,
            Kind::Place(place) if !place.is_temporary => {}
            _ => return self.fail("this assigns to a value, and not to a variable"),
        }
        match self.resolve(&term.ty) {
            _ if self.declarations.is_const(&term.ty) => {
                self.fail(format!("this assigns to a `{}`", self.spell(&term.ty)))
            }
            CType::Array(..) | CType::Function(_) | CType::Void => self.fail("this cannot be assigned to"),
            _ => Ok(()),
        }
    }

    /// Stores a value that has the place's type. Gives what the place then holds, without reading it.
    pub fn store(&mut self, target: &Term, value: Term) -> Result<Term> {
        let (place, ty) = (self.place_of(target.clone())?, self.unqualified(&target.ty));
        let access = Access { align: place.align, is_volatile: self.declarations.is_volatile(&target.ty) };
        // An assignment to an atomic number does not come here, and an initialisation need not be atomic.
        if matches!(self.resolve(&target.ty), CType::Atomic(..)) && !self.is_atomic(&target.ty) {
            self.number(&target.ty);
        }
        match (value.kind.clone(), place.bits) {
            (Kind::Parts(_) | Kind::Place(_), _) if access.is_volatile => {
                let value = self.snapshot(value)?;
                return self.copy_volatile(target.clone(), value.clone()).map(|()| value);
            }
            (Kind::Parts(parts), _) => {
                let size = Operand::Bits(self.size(&ty)?.into());
                self.code.run(Op::Fill { to: place.address, byte: Operand::Bits(0), size, align: place.align });
                for (index, part) in parts {
                    let to = self.part(target.clone(), index)?;
                    self.store(&to, part)?;
                }
            }
            (Kind::Place(from), _) => {
                let (size, align) = (Operand::Bits(self.size(&ty)?.into()), place.align.min(from.align));
                self.code.run(Op::Copy { to: place.address, from: from.address, size, align });
            }
            (_, None) => {
                let (number, operand) = (self.number(&ty), self.operand(value.clone())?);
                self.code.store(number, place.address, operand, access);
                return Ok(value);
            }
            (_, Some(bits)) => {
                let (holder, number, operand) = (bits.holder(), self.number(&ty), self.operand(value)?);
                let mask = ((1 << bits.width) - 1) << bits.shift;
                let new = self.code.convert(number, holder, operand);
                let new = self.code.binary(BinaryOp::ShiftLeft, holder, new, Operand::Bits(bits.shift.into()));
                let new = self.code.binary(BinaryOp::And, holder, new, Operand::Bits(mask));
                let old = self.read_holder(&place.address, bits, access);
                let kept = self.code.binary(BinaryOp::And, holder, old, Operand::Bits(holder.wrap(!mask)));
                let whole = self.code.binary(BinaryOp::Or, holder, kept, new.clone());
                self.write_holder(&place.address, bits, whole, access);
                return Ok(self.bit_field_value(ty, new, bits));
            }
        }
        Ok(held(target.clone()))
    }

    /// Accesses each member once, at its own width. Where members share bytes, the alignment is the best guide to that.
    fn copy_volatile(&mut self, to: Term, from: Term) -> Result<()> {
        let size = self.size(&to.ty)?;
        if size > MAX_VOLATILE_COPY {
            self.code.refuse(self.last_span(), format!("it copies a volatile record of {size} bytes"));
            return Ok(());
        }
        let (count, unit) = match self.resolve(&to.ty) {
            _ if size == 0 => (0, None),
            CType::Array(_, length) => (length.unwrap_or(0), None),
            _ if let Some(CType::Array(_, Some(length))) = self.as_array(&to.ty) => (length, None),
            &CType::Record(id) => match &self.declarations.records[id].layout {
                Ok(record) if !record.is_union() && record.members().iter().all(|it| it.bits.is_none()) => {
                    (record.members().len() as u64, None)
                }
                _ => {
                    let bytes = self.align(&to.ty).min(self.code.word.bytes());
                    (
                        size / u64::from(bytes),
                        Some([Type::U8, Type::U16, Type::U32, Type::U64][bytes.ilog2() as usize].clone()),
                    )
                }
            },
            _ => return self.rvalue(from).and_then(|value| self.store(&to, value)).map(drop),
        };
        let as_units = |term: Term| match &unit {
            Some(unit) => {
                let units = CType::Array(Box::new(CType::Scalar(unit.clone())), Some(count));
                Term::new(self.qualified_like(units, &term.ty), term.kind)
            }
            None => term,
        };
        let (to, from) = (as_units(to), as_units(from));
        for index in 0..count as usize {
            let (to, from) = (self.part(to.clone(), index)?, self.part(from.clone(), index)?);
            if !matches!(self.resolve(&to.ty), CType::Array(_, None)) {
                self.copy_volatile(to, from)?;
            }
        }
        Ok(())
    }

    fn read_holder(&mut self, address: &Operand, bits: BitField, access: Access) -> Operand {
        let holder = bits.holder();
        bits.pieces().fold(Operand::Bits(0), |whole, (offset, ty)| {
            let address = self.code.offset(address.clone(), Operand::Bits(offset));
            let piece = self.code.load(ty, address, Access { align: ty.bytes(), ..access });
            let piece = self.code.convert(ty, holder, piece);
            let piece = self.code.binary(BinaryOp::ShiftLeft, holder, piece, Operand::Bits(8 * offset));
            self.code.binary(BinaryOp::Or, holder, piece, whole)
        })
    }

    fn write_holder(&mut self, address: &Operand, bits: BitField, whole: Operand, access: Access) {
        for (offset, ty) in bits.pieces() {
            let piece = self.code.binary(BinaryOp::ShiftRight, bits.holder(), whole.clone(), Operand::Bits(8 * offset));
            let piece = self.code.convert(bits.holder(), ty, piece);
            let address = self.code.offset(address.clone(), Operand::Bits(offset));
            self.code.store(ty, address, piece, Access { align: ty.bytes(), ..access });
        }
    }

    fn bit_field_value(&mut self, ty: CType, holder: Operand, bits: BitField) -> Term {
        let number = self.number(&ty);
        let wide = Number::Integer { bytes: bits.holder().bytes(), is_signed: number.is_signed() };
        let value = self.extract_bits(wide, holder, bits.shift, bits.width);
        let precision = Some(bits.width).filter(|&width| width < 8 * number.bytes());
        Term { precision, ..Term::scalar(ty, self.code.convert(wide, number, value)) }
    }

    /// Some bits of an integer, extended as its sign says.
    pub fn extract_bits(&mut self, ty: Number, value: Operand, shift: u32, width: u32) -> Operand {
        let spare = i128::from(8 * ty.bytes() - width);
        let high = self.code.binary(BinaryOp::ShiftLeft, ty, value, Operand::Bits(spare - i128::from(shift)));
        self.code.binary(BinaryOp::ShiftRight, ty, high, Operand::Bits(spare))
    }
}

impl BitField {
    /// An integer that all of its bytes fit in.
    fn holder(self) -> Number {
        Number::unsigned(self.bytes.next_power_of_two().max(4))
    }

    /// The offset and type of each access.
    fn pieces(self) -> impl Iterator<Item = (i128, Number)> {
        let size = if self.is_unit { self.bytes } else { 1 };
        (0..self.bytes / size).map(move |index| (index.into(), Number::unsigned(size)))
    }
}

/// A record as a value.
pub(super) fn held(term: Term) -> Term {
    match term.kind {
        Kind::Place(place) => Term::place(term.ty, Place { is_temporary: true, argument: None, ..place }),
        _ => term,
    }
}
