//! Finds the memory or the scalars that a place stands for, and reads operands.

use smallvec::smallvec;
use tenon_check::{Local, Operand, Place, Projection, Step, Ty, TyKind, Value as ConstValue};
use tenon_ir::Value;

use super::{Storage, Translator};
use crate::context::Lowered;
use crate::data;
use crate::emit::{Address, Argument, Held, Location, Ownership, Parts};
use crate::repr::{HEADER, Repr};

impl<'a> Translator<'a> {
    /// One scalar of a small local.
    #[inline]
    pub(super) fn local_part(&mut self, local: Local, index: usize) -> Lowered<Value> {
        if let Storage::Scalars(start) = self.storage[local] {
            return Ok(self.scalars[start as usize + index]);
        }
        self.load_part(local, index)
    }

    #[inline(never)]
    fn load_part(&mut self, local: Local, index: usize) -> Lowered<Value> {
        let (repr, address) = (self.local_repr(local)?, self.memory(local)?.address);
        Ok(self.emit.load(address, repr.parts[index], false))
    }

    pub(super) fn locate(&mut self, place: Place) -> Lowered<Location> {
        self.follow(place.local, self.body.steps(place))
    }

    /// The address of a place that is borrowed or assigned in part, and therefore lives in memory.
    pub(super) fn address(&mut self, place: Place) -> Lowered<Address> {
        match self.locate(place)? {
            Location::Memory(address) => Ok(address),
            // Only a zero-sized local gets here, and any address will do for it.
            scalars => {
                let repr = self.emit.repr(self.body.place_ty(place))?;
                assert!(repr.size == 0, "a local that is borrowed, or assigned in part, lives in memory");
                self.emit.in_memory(&scalars, repr)
            }
        }
    }

    fn follow(&mut self, local: Local, steps: &[Step]) -> Lowered<Location> {
        let mut location = match self.storage[local] {
            Storage::Scalars(start) => Location::of_parts(self.local_repr(local)?, &self.scalars[start as usize..]),
            _ => Location::Memory(self.memory(local)?.address),
        };
        let mut ty = self.body.locals[local].ty;
        for step in steps {
            location = self.step(location, ty, step)?;
            ty = step.ty;
        }
        Ok(location)
    }

    fn step(&mut self, location: Location, ty: Ty, step: &Step) -> Lowered<Location> {
        Ok(match step.projection {
            Projection::Field(field) => location.field(self.emit.repr(ty)?, 0, field),
            Projection::Payload { variant, field } => location.field(self.emit.repr(ty)?, variant, field),
            Projection::Deref | Projection::Contents => {
                let (program, repr) = (self.emit.context.program, self.emit.repr(ty)?);
                let (pointer, align) = (self.pointer_word(location, repr, 0), self.emit.align_of(step.ty)?);
                Location::Memory(match program.kind(repr.ty) {
                    TyKind::Pointer(..) if program.types.is_unsized(self.emit.concrete(step.ty)) => {
                        return Err(self
                            .emit
                            .refusal("a raw pointer cannot reach a value without a fixed size")
                            .into());
                    }
                    TyKind::Pointer(..) => Address::raw(pointer, align),
                    _ => Address::new(pointer, align),
                })
            }
            Projection::Index(index) | Projection::Slice(index) => {
                let (element, index) = (self.emit.element_repr(ty)?, self.local_part(index, 0)?);
                let array = match location {
                    Location::Memory(address) => address,
                    Location::Scalars { .. } => unreachable!("a local that is indexed lives in memory"),
                };
                Location::Memory(self.emit.element(array, element, index))
            }
        })
    }

    /// Reads one word of a borrow, `Box`, `Shared`, `Vec` or `String`: 0 for the pointer, and 1 for the length or vtable.
    fn pointer_word(&mut self, mut owner: Location, repr: &Repr, index: u32) -> Value {
        let program = self.emit.context.program;
        let is_header = !repr.variants.is_empty() && program.shared_contents(program.kind(repr.ty)).is_none();
        if let (Location::Memory(address), true) = (&mut owner, is_header) {
            *address = address.within(Some(HEADER));
        }
        self.emit.read_word(&owner, index)
    }

    /// Splits an unsized place into the place before its last step, and that step.
    fn split_last(&mut self, place: Place) -> (Place, Step) {
        let last = *self.body.steps(place).last().expect("no local is unsized");
        (Place { step_count: place.step_count - 1, ..place }, last)
    }

    /// The length of an array, `[T]` or `str`. For a `dyn` value, its vtable.
    pub(super) fn length(&mut self, place: Place) -> Lowered<Value> {
        let program = self.emit.context.program;
        if let TyKind::Array(_, length) = *program.kind(self.emit.concrete(self.body.place_ty(place))) {
            return self.size(length);
        }
        match self.split_last(place) {
            (_, Step { projection: Projection::Slice(range), .. }) => self.local_part(range, 1),
            (owner, _) => {
                let (location, repr) = (self.locate(owner)?, self.emit.repr(self.body.place_ty(owner))?);
                Ok(self.pointer_word(location, repr, 1))
            }
        }
    }

    /// The value of a size parameter.
    pub(super) fn size(&mut self, ty: Ty) -> Lowered<Value> {
        match *self.emit.context.program.kind(self.emit.concrete(ty)) {
            TyKind::Size(size) if size <= self.emit.context.word.mask() => Ok(self.emit.ir.word_constant(size)),
            _ => Err(self.emit.refusal("this size does not fit in a `usize`").into()),
        }
    }

    pub(super) fn borrow(&mut self, place: Place, borrow: &Repr) -> Lowered<Parts> {
        if let Storage::Memory(memory) = &mut self.storage[place.local] {
            memory.is_fresh = false;
        }
        let address = self.address(place)?;
        if address.class == Some(HEADER) {
            return Err(self.emit.refusal("a field of `Vec` cannot be borrowed; copy it to a local first").into());
        }
        let mut parts: Parts = smallvec![self.emit.pointer(address)];
        if borrow.parts.len() == 2 {
            parts.push(self.length(place)?);
        }
        Ok(parts)
    }

    /// The first scalar of an operand, and the operand's representation.
    #[inline(always)]
    pub(super) fn scalar(&mut self, operand: &Operand) -> Lowered<(Value, &'a Repr)> {
        match *operand {
            Operand::Copy(place) | Operand::Move(place) if place.step_count == 0 => {
                Ok((self.local_part(place.local, 0)?, self.local_repr(place.local)?))
            }
            Operand::Int(number, ty) => {
                let repr = self.emit.repr(ty)?;
                let bits = data::number_bits(&ConstValue::Int(number.into()), repr.scalar()).expect("it is a number");
                Ok((self.emit.ir.constant(repr.scalar(), bits), repr))
            }
            _ => self.first_part(operand),
        }
    }

    #[inline(never)]
    fn first_part(&mut self, operand: &Operand) -> Lowered<(Value, &'a Repr)> {
        self.operand(operand).map(|value| (value.parts()[0], value.repr))
    }

    pub(super) fn operand(&mut self, operand: &Operand) -> Lowered<Argument<'a>> {
        let repr = self.emit.repr(self.body.operand_ty(operand))?;
        match *operand {
            _ if repr.size == 0 => {
                if let Operand::Constant(constant) = *operand {
                    self.require_promises(&self.body.constants[constant].0, repr.ty);
                }
                Ok(Argument { repr, held: Held::Parts(Parts::new()) })
            }
            Operand::Copy(place) if self.is_volatile(place) => {
                let address = self.address(place)?;
                self.emit.read_volatile(address, repr)
            }
            Operand::Copy(place) | Operand::Move(place) if repr.is_small && place.step_count == 0 => {
                let parts = (0..repr.parts.len()).map(|index| self.local_part(place.local, index));
                Ok(Argument { repr, held: Held::Parts(parts.collect::<Lowered<_>>()?) })
            }
            Operand::Copy(place) | Operand::Move(place) => {
                let location = self.locate(place)?;
                let is_move = matches!(operand, Operand::Move(_));
                let ownership = if repr.is_small { Ownership::Transient } else { self.ownership(place, is_move)? };
                Ok(self.emit.take(&location, repr, ownership))
            }
            Operand::Int(number, _) if repr.ty.is_wide() => Ok(self.emit.wide_constant(number.into()).argument(repr)),
            Operand::Int(..) => Ok(Argument::scalar(repr, self.scalar(operand)?.0)),
            Operand::Constant(constant) => self.emit.constant(&self.body.constants[constant].0, repr),
        }
    }

    fn ownership(&mut self, place: Place, is_move: bool) -> Lowered<Ownership> {
        let (mut ty, mut last_pointer) = (self.body.locals[place.local].ty, None);
        for step in self.body.steps(place) {
            if step.projection == Projection::Deref {
                last_pointer = Some(self.emit.concrete(ty));
            }
            ty = step.ty;
        }
        let is_shared = matches!(self.storage[place.local], Storage::Memory(memory) if memory.is_shared);
        Ok(match last_pointer.map(|ty| self.emit.context.program.kind(ty)) {
            Some(TyKind::Pointer(..)) => Ownership::Transient,
            Some(_) => Ownership::Stable,
            None if is_move && !is_shared => Ownership::Owned,
            // The local is borrowed with `&+` somewhere, and a callee could write to it through a raw pointer made from
            // that.
            None if self.usage()?.lent[place.local] => Ownership::Transient,
            None => Ownership::Stable,
        })
    }
}
