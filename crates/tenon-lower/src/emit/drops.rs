//! Drop glue: one function for each type that needs a drop.
//!
//! Glue takes a small value as its parts, so that dropping a `Vec` or a `Box` does not force it into memory.
//!
//! A closure's heap environment is one block, and the closure points into it:
//!
//! ```text
//! | padding | drop function | captures ... |
//!                           ^ environment
//! ```

use smallvec::smallvec;
use tenon_base::Span;
use tenon_check::{Ty, TyKind};
use tenon_ir::{Align, Borrow, Value};

use super::{Address, Argument, Destination, Emitter, Location, Passing};
use crate::context::{Context, Lowered};
use crate::data::{TABLE_ALIGN, TABLE_DROP, TABLE_SIZE};
use crate::item::{Item, Product, References};
use crate::shape::{Form, Shape};

fn is_dropped_by_address(shape: &Shape) -> bool {
    !shape.is_small || shape.drops_in_place
}

pub fn drop_glue(context: &Context, item: &Item, ty: Ty) -> Lowered<(Product, References)> {
    let mut emitter = Emitter::new(context, &[], Span::NONE);
    let shape = emitter.shape(ty)?;
    if let Item::DropEnvironment(_) = item {
        let captures = Address::new(emitter.parameter(context.word, None), shape.align);
        emitter.drop(&Location::Memory(captures), shape)?;
        let (header, [size, align]) = emitter.environment_block(shape);
        let block = emitter.ir.offset_constant(captures.base, -i64::from(header));
        emitter.call_runtime("release", &[block, size, align], false)?;
    } else {
        let location = if is_dropped_by_address(shape) || matches!(item, Item::DropAt(_)) {
            let pointer = emitter.parameter(context.word, Some(Borrow::Unique(shape.size)));
            Location::Memory(Address::new(pointer, shape.align))
        } else {
            emitter.declare_parameter(shape, Passing::Owned)?.location()
        };
        match item {
            Item::DropAt(_) => emitter.drop(&location, shape)?,
            _ => emitter.expand_drop(location, shape)?,
        }
    }
    emitter.ir.return_values(&[]);
    Ok(emitter.finish(item, |_| {}))
}

impl<'a> Emitter<'a> {
    pub fn drop(&mut self, location: &Location, shape: &'a Shape) -> Lowered<()> {
        if !shape.needs_drop {
            return Ok(());
        }
        let scalars = if is_dropped_by_address(shape) {
            let address = self.in_memory(location, shape)?;
            smallvec![self.pointer(address)]
        } else {
            self.read(location, shape)
        };
        let glue = self.function_address(Item::Drop(shape.ty));
        self.ir.call(glue, &scalars, &[], None);
        Ok(())
    }

    /// Wrappers are expanded in place, so that a recursive type's glue calls itself directly.
    fn drop_field(&mut self, location: Location, shape: &'a Shape) -> Lowered<()> {
        match self.context.program.kind(shape.ty) {
            TyKind::Optional(_) | TyKind::Boxed(_) if shape.needs_drop => self.expand_drop(location, shape),
            _ => self.drop(&location, shape),
        }
    }

    fn expand_drop(&mut self, mut location: Location, shape: &'a Shape) -> Lowered<()> {
        let program = self.context.program;
        match program.kind(shape.ty) {
            TyKind::Boxed(target) => return self.drop_box(&location, *target),
            TyKind::Closure(..) => return self.drop_closure(&location),
            TyKind::Array(..) => {
                let (element, length) = self.context.shapes.element(shape);
                let (array, length) = (self.in_memory(&location, shape)?, self.ir.word_constant(length));
                return self.drop_elements(array, element, length);
            }
            TyKind::Adt(adt, types) => {
                if let Some(method) = program.drop_method(*adt) {
                    let address = self.in_memory(&location, shape)?;
                    let (receiver, void) = (self.pointer(address), Destination::small(self.shape(Ty::VOID)?));
                    self.call_named(method, types, smallvec![self.word_argument(receiver)], void)?;
                    location = Location::Memory(address);
                }
            }
            _ => {}
        }
        match shape.form {
            Form::Tagged(_) | Form::Nullable => self.drop_payload(location, shape),
            _ => self.drop_fields(&location, shape, 0),
        }
    }

    fn drop_fields(&mut self, location: &Location, shape: &Shape, variant: u32) -> Lowered<()> {
        for (index, field) in (0..).zip(&shape.variants[variant as usize].fields) {
            self.drop_field(location.clone().field(shape, variant, index), &self.context.shapes[field.shape])?;
        }
        Ok(())
    }

    fn drop_payload(&mut self, location: Location, shape: &Shape) -> Lowered<()> {
        let shapes = &self.context.shapes;
        let mut cases = Vec::new();
        for (index, variant) in (0..).zip(&shape.variants) {
            if variant.fields.iter().any(|field| shapes[field.shape].needs_drop) {
                cases.push((index, (variant.discriminant, self.ir.block())));
            }
        }
        let (discriminant, after) = (self.discriminant(location.clone(), shape), self.ir.block());
        self.switch(discriminant, &cases.iter().map(|case| case.1).collect::<Vec<_>>(), after);
        for (variant, (_, block)) in cases {
            self.ir.switch_to(block);
            self.drop_fields(&location, shape, variant)?;
            self.ir.jump(after, &[]);
        }
        self.ir.switch_to(after);
        Ok(())
    }

    fn drop_elements(&mut self, array: Address, element: &'a Shape, length: Value) -> Lowered<()> {
        if !element.needs_drop {
            return Ok(());
        }
        self.repeat(length, |this, index| {
            let address = this.element(array, element, index);
            this.drop(&Location::Memory(address), element)
        })
    }

    /// A `Box` of nothing has no block.
    fn drop_box(&mut self, owner: &Location, target: Ty) -> Lowered<()> {
        let pointer = self.read_word(owner, 0);
        let contents = Address::new(pointer, self.align_of(target)?);
        let mut align = self.ir.word_constant(contents.align.bytes());
        let size = match self.context.program.kind(target) {
            TyKind::Dyn(..) => {
                let table = self.read_word(owner, 1);
                let glue = self.table_word(table, TABLE_DROP);
                let has_glue = self.is_not_null(glue);
                self.when(has_glue, |this| Ok(_ = this.ir.call(glue, &[pointer], &[], None)))?;
                align = self.table_word(table, TABLE_ALIGN);
                self.table_word(table, TABLE_SIZE)
            }
            TyKind::Slice(_) | TyKind::Str => {
                let (element, length) = (self.element_shape(target)?, self.read_word(owner, 1));
                self.drop_elements(contents, element, length)?;
                self.scale(length, element.size)
            }
            _ => {
                let shape = self.shape(target)?;
                self.drop(&Location::Memory(contents), shape)?;
                self.ir.word_constant(shape.size.into())
            }
        };
        let release = |this: &mut Self| this.call_runtime("release", &[pointer, size, align], false).map(drop);
        match self.ir.body.constant(size) {
            Some(0) => Ok(()),
            Some(_) => release(self),
            None => {
                let has_block = self.is_not_null(size);
                self.when(has_block, release)
            }
        }
    }

    fn drop_closure(&mut self, closure: &Location) -> Lowered<()> {
        let (environment, word) = (self.read_word(closure, 1), self.context.word);
        let has_environment = self.is_not_null(environment);
        self.when(has_environment, |this| {
            let header = Address { offset: -(word.bytes() as i32), ..Address::new(environment, Align::of(word)) };
            let glue = this.read_word(&Location::Memory(header), 0);
            this.ir.call(glue, &[environment], &[], None);
            Ok(())
        })
    }

    /// The offset of the captures in their block, then the block's size and alignment.
    fn environment_block(&mut self, captures: &Shape) -> (u32, [Value; 2]) {
        let header = captures.align.bytes().max(self.context.word.bytes().into());
        let size = header + u64::from(captures.size).next_multiple_of(header);
        (header as u32, [size, header].map(|bytes| self.ir.word_constant(bytes)))
    }

    /// Moves a closure's captures to the heap, and gives its environment.
    pub fn heap_environment(&mut self, captures: &Argument) -> Lowered<Value> {
        let (header, size_and_align) = self.environment_block(captures.shape);
        let block = Address::new(self.call_runtime("allocate", &size_and_align, true)?[0], Align::new(header.into()));
        let glue = self.function_address(Item::DropEnvironment(captures.shape.ty));
        self.write_scalar(block, header - self.context.word.bytes(), glue);
        self.put(block.plus(header), captures);
        Ok(self.pointer(block.plus(header)))
    }
}
