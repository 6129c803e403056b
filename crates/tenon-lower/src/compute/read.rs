//! Reads a value out of the interpreter's memory: the reverse of [`crate::data`].
//!
//! `unsafe` code may have left anything there, so every tag, pointer and text is checked. What a borrow points to is
//! copied into the value, wherever it lies.

use std::sync::Arc;

use tenon_base::{Diagnostic, Span};
use tenon_check::{Access, Computation, Ty, TyKind, Value};
use tenon_interpret::{Kind, Memory};

use super::host::Code;
use crate::context::Context;
use crate::data::Image;
use crate::item::{Constant, Item, References};
use crate::repr::{Form, Repr};

/// The limit on how deep values and borrows nest. Borrows that `unsafe` code has made into a ring meet it too.
const MAX_DEPTH: u32 = 1_000;
/// A shorter array is kept element by element, even if they are all alike.
const LEAST_REPEAT: u64 = 64;

/// What is wrong with a value, worded to follow "this constant".
type Read<T> = Result<T, String>;

pub struct Reader<'a> {
    code: &'a Code<'a>,
    context: &'a Context<'a>,
    memory: &'a Memory,
    /// The words so far that may or may not be addresses, in the order of reading.
    doubtful: Vec<u64>,
    /// Those of an earlier run, in which every object had another address.
    first_run: Option<Vec<u64>>,
    parts_left: u64,
    depth: u32,
}

impl<'a> Reader<'a> {
    pub fn new(code: &'a Code<'a>, memory: &'a Memory, first_run: Option<Vec<u64>>) -> Reader<'a> {
        let parts_left = Value::MAX_PARTS.into();
        Reader { code, context: code.context, memory, doubtful: Vec::new(), first_run, parts_left, depth: 0 }
    }

    pub fn whole(&mut self, address: u64, computation: &Computation) -> Result<Value, Box<Diagnostic>> {
        let value = self.repr(computation.ty).and_then(|repr| self.value(address, repr));
        value.map_err(|problem| Diagnostic::error(computation.span, format!("this constant {problem}")).into())
    }

    /// The words that may be addresses, if any of them lies in an object. The value is then not to be trusted, unless
    /// there was an earlier run.
    pub fn into_doubtful(self) -> Option<Vec<u64>> {
        self.doubtful.iter().any(|&word| self.memory.kind_at(word).is_some()).then_some(self.doubtful)
    }

    fn repr(&self, ty: Ty) -> Read<&'a Repr> {
        self.context.repr(ty, Span::NONE).map_err(|refusal| format!("is refused: {}", refusal.message))
    }

    fn invalid<T>(&self, ty: Ty) -> Read<T> {
        Err(format!("holds an invalid `{}`", self.context.program.show(ty)))
    }

    fn spend(&mut self, parts: u64) -> Read<()> {
        let left = self.parts_left.checked_sub(parts);
        self.parts_left = left.ok_or_else(|| format!("has more than {} parts", Value::MAX_PARTS))?;
        Ok(())
    }

    fn bytes(&self, address: u64, size: u64) -> Read<&'a [u8]> {
        self.memory.read(address, size).map_err(|_| match self.memory.kind_at(address) {
            Some((Kind::Import(_), _)) => "borrows a static".to_owned(),
            Some((Kind::DeadSlot | Kind::EndedSlot | Kind::ReleasedBlock, _)) => {
                "borrows a value that is gone".to_owned()
            }
            _ => "holds a borrow that points to no value".to_owned(),
        })
    }

    fn bits(&self, address: u64, size: u32) -> Read<u128> {
        Ok(self.bytes(address, size.into())?.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte)))
    }

    /// The word at this position after the address.
    fn word(&self, address: u64, position: u32) -> Read<u64> {
        let size = self.context.word.bytes();
        Ok(self.bits(address.wrapping_add((position * size).into()), size)? as u64)
    }

    /// Whether the word is the address of an object, and not a number. A first run cannot tell, and says no.
    fn is_address(&mut self, word: u64) -> bool {
        self.doubtful.push(word);
        self.first_run.as_ref().is_some_and(|first| first.get(self.doubtful.len() - 1) != Some(&word))
    }

    fn value(&mut self, address: u64, repr: &'a Repr) -> Read<Value> {
        self.spend(1)?;
        if self.depth == MAX_DEPTH {
            return Err(format!("nests values and borrows more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let value = match repr.form {
            Form::Plain => self.plain(address, repr),
            Form::Array => {
                let (element, length) = self.context.reprs.element(repr);
                self.array(address, element, length)
            }
            Form::Union => self.union(address, repr),
            Form::Record | Form::Tagged(_) | Form::Nullable => self.record(address, repr),
        };
        self.depth -= 1;
        value
    }

    fn record(&mut self, address: u64, repr: &'a Repr) -> Read<Value> {
        let variant = match repr.form {
            Form::Tagged(tag) => {
                let bits = self.bits(address, tag.bytes())? as u64;
                let marks =
                    |index: usize| repr.variants.get(index).is_some_and(|it| it.discriminant & tag.mask() == bits);
                // A tag is mostly the variant's position.
                let found = [bits as usize].into_iter().chain(0..repr.variants.len()).find(|&index| marks(index));
                found.map_or_else(|| self.invalid(repr.ty), Ok)? as u32
            }
            Form::Nullable => u32::from(self.word(address, 0)? != 0),
            _ => 0,
        };
        let reprs = &self.context.reprs;
        let fields = repr.fields_given(variant).iter();
        let fields = fields.map(|field| self.value(address.wrapping_add(field.offset.into()), &reprs[field.repr]));
        Ok(Value::Aggregate { variant, fields: fields.collect::<Read<_>>()? })
    }

    fn array(&mut self, address: u64, element: &'a Repr, length: u64) -> Read<Value> {
        let bytes = self.bytes(address, length * u64::from(element.size))?;
        let size = element.size as usize;
        if length >= LEAST_REPEAT && bytes[size..] == bytes[..bytes.len() - size] {
            // Comparing takes time too, and many borrows may lead to the same array.
            self.spend(bytes.len() as u64 / 4096)?;
            return Ok(Value::Repeat(Arc::new(self.value(address, element)?)));
        }
        Ok(Value::Aggregate { variant: 0, fields: self.elements(address, element, length)? })
    }

    fn elements(&mut self, address: u64, element: &'a Repr, length: u64) -> Read<Arc<[Value]>> {
        let size = u64::from(element.size);
        (0..length).map(|index| self.value(address.wrapping_add(index * size), element)).collect()
    }

    /// Nothing says which field was written, so this takes the first that gives the same bytes again.
    fn union(&mut self, address: u64, repr: &'a Repr) -> Read<Value> {
        let (bytes, word) = (self.bytes(address, repr.size.into())?, self.context.word.bytes());
        self.spend(u64::from(repr.size / word))?;
        for position in 0..repr.size / word {
            if self.is_address(self.word(address, position)?) {
                return Err("holds a union with an address in it".into());
            }
        }
        for (variant, field) in (0..).zip(&repr.variants[0].fields) {
            let Ok(field) = self.value(address, &self.context.reprs[field.repr]) else { continue };
            let value = Value::Aggregate { variant, fields: [field].into() };
            let mut references = References::default();
            let image = Image::of(self.context, &mut references, &value, repr, Span::NONE);
            if image.is_ok_and(|image| image.bytes == bytes && image.relocations.is_empty()) {
                return Ok(value);
            }
        }
        Err(format!("holds a `{}` whose bytes are not those of any one field", self.context.program.show(repr.ty)))
    }

    fn plain(&mut self, address: u64, repr: &'a Repr) -> Read<Value> {
        let (program, ty) = (self.context.program, repr.ty);
        Ok(match *program.kind(ty) {
            TyKind::Int(kind) => {
                Value::Int(kind.wrap(self.bits(address, repr.size)? as i128, self.context.word.bytes()))
            }
            TyKind::Bool => match self.bits(address, 1)? {
                truth @ 0..=1 => Value::Int(truth as i128),
                _ => return self.invalid(ty),
            },
            TyKind::Float(_) if ty == Ty::F32 => {
                // The sign bit is copied by hand, since converting a NaN may lose it.
                let bits = self.bits(address, 4)? as u32;
                Value::Float(f64::from(f32::from_bits(bits)).abs().to_bits() | u64::from(bits >> 31) << 63)
            }
            TyKind::Float(_) => Value::Float(self.bits(address, 8)? as u64),
            TyKind::Void => Value::unit(0),
            TyKind::Ref(Access::Read, target) => self.borrow(address, target)?,
            TyKind::Pointer(access, target) => self.pointer(self.word(address, 0)?, access, target)?,
            TyKind::Closure(..) | TyKind::ClosureView(..) | TyKind::CFunction { .. } => self.function(address, ty)?,
            TyKind::Boxed(_) => return Err(HOLDS_HEAP.into()),
            _ => return Err(format!("cannot hold a `{}`", program.show(ty))),
        })
    }

    fn borrow(&mut self, address: u64, target: Ty) -> Read<Value> {
        let (program, pointer) = (self.context.program, self.word(address, 0)?);
        match *program.kind(target) {
            TyKind::Dyn(..) => Err(format!("cannot hold a `&{}`", program.show(target))),
            _ if program.may_change_when_shared(target) => {
                Err(format!("cannot hold a `&{}`, since that value can change", program.show(target)))
            }
            TyKind::Str => {
                let bytes = self.bytes(pointer, self.word(address, 1)?)?;
                self.spend(bytes.len() as u64 / 16)?;
                str::from_utf8(bytes).map_or_else(|_| self.invalid(target), |text| Ok(Value::Text(text.into())))
            }
            TyKind::Slice(element) => {
                Ok(Value::Slice(self.elements(pointer, self.repr(element)?, self.word(address, 1)?)?))
            }
            _ => Ok(Value::Borrow(Arc::new(self.value(pointer, self.repr(target)?)?))),
        }
    }

    /// Nothing says how much memory a raw pointer is for. So it must be a number, or point to the whole of a constant.
    fn pointer(&mut self, word: u64, access: Access, target: Ty) -> Read<Value> {
        if !self.is_address(word) {
            return Ok(Value::Int(word.into()));
        }
        let item = |kind| match kind {
            Kind::Constant(id) | Kind::Import(id) => Some(self.code.item(id.0)),
            Kind::Function(id) => Some(self.code.item(id.0)),
            _ => None,
        };
        match self.memory.kind_at(word) {
            Some((kind, 0)) if let Some(Item::C(header, symbol)) = item(kind) => {
                return Ok(Value::InHeader(*header, symbol.clone()));
            }
            Some((Kind::Constant(id), 0)) if access == Access::Read => match self.code.item(id.0) {
                Item::Text(text) if target == Ty::U8 => return Ok(Value::Text(text.clone())),
                Item::Constant(Constant(value), ty) if *ty == target => return Ok(Value::Borrow(value.clone().into())),
                _ => {}
            },
            Some((Kind::Block(_), _)) => return Err(HOLDS_HEAP.into()),
            _ => {}
        }
        Err("holds a raw pointer to memory that exists only while compiling".into())
    }

    fn function(&mut self, address: u64, ty: Ty) -> Read<Value> {
        let word = self.word(address, 0)?;
        let is_for_c = matches!(self.context.program.kind(ty), TyKind::CFunction { .. });
        if is_for_c && word != 0 && !self.is_address(word) {
            return Ok(Value::Int(word.into()));
        }
        let Some((Kind::Function(id), 0)) = self.memory.kind_at(word) else { return self.invalid(ty) };
        match (self.code.item(id.0), is_for_c) {
            (Item::AsClosure(function, types), false) | (Item::AsC(function, types, _), true) => {
                Ok(Value::Function(*function, types.clone()))
            }
            (Item::Import(function), true) => Ok(Value::Function(*function, Default::default())),
            (Item::C(header, symbol), true) => Ok(Value::InHeader(*header, symbol.clone())),
            (Item::Code(..), false) => Err("holds a closure, and can only hold a named function".into()),
            _ => self.invalid(ty),
        }
    }
}

const HOLDS_HEAP: &str =
    "holds heap memory, which is gone once it is computed; use an array, or a borrow such as `&[T]` or `&str`";
