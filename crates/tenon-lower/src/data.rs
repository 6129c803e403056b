//! Lowers data to bytes and relocations: constants, statics, text and vtables.

use std::sync::Arc;

use tenon_base::Span;
use tenon_check::{Dispatch, FunctionId, FunctionKind, GlobalId, Ty, TyKind, Tys, Value};
use tenon_ir::{Align, Contents, Global, Linkage, Relocation, Symbol, Type, eval};

use crate::context::{Context, Lowered, refuse};
use crate::item::{Constant, Item, Product, References, type_promises};
use crate::repr::{Form, Repr};

/// The position of each word in a vtable. The drop function is null if the type needs no drop.
pub const VTABLE_DROP: u32 = 0;
pub const VTABLE_SIZE: u32 = 1;
pub const VTABLE_ALIGN: u32 = 2;
pub const VTABLE_METHODS: u32 = 3;

/// The limit on one initialised global. The compiler holds several copies of its bytes before it writes them.
const MAX_WRITTEN: u32 = 64 << 20;

pub fn constant(context: &Context, item: &Item, value: &Value, ty: Ty) -> Lowered<(Product, References)> {
    let (global, references) = global(context, item.name(context.program), value, ty, Span::NONE)?;
    Ok((Product::Data(global), references))
}

pub fn variable(context: &Context, id: GlobalId) -> Lowered<(Product, References)> {
    let declared = context.program.global(id);
    if let Some(symbol) = context.program.imported_variable(id) {
        let (size, align) = context.program.layout(declared.ty).map_or((0, 1), |layout| (layout.size, layout.align));
        let empty = Global::constant(symbol, Vec::new(), Vec::new(), Align::new(align.into()));
        let global = Global { contents: Contents::Zeroed(size), writable: true, linkage: Linkage::Import, ..empty };
        return Ok((Product::Data(global), References::default()));
    }
    let (mut global, references) = global(context, declared.name.clone(), &declared.value, declared.ty, declared.span)?;
    global.writable = context.program.can_change(declared);
    global.align = global.align.max(Align::new(declared.align.unwrap_or(1).into()));
    global.section = declared.section.as_deref().map(Arc::from);
    Ok((Product::Data(global), references))
}

fn global(context: &Context, name: String, value: &Value, ty: Ty, span: Span) -> Lowered<(Global, References)> {
    let repr = context.repr(ty, span)?;
    let mut references = References::default();
    let mut global = Global::constant(name, Vec::new(), Vec::new(), repr.align);
    global.contents = if is_zero(context, value, repr) {
        Contents::Zeroed(repr.size.into())
    } else if repr.size > MAX_WRITTEN {
        let message = format!("a constant or static that is not all zeros is at most {} MiB", MAX_WRITTEN >> 20);
        return refuse(span, message);
    } else {
        let Image { bytes, relocations, .. } = Image::of(context, &mut references, value, repr, span)?;
        Contents::Bytes { bytes, relocations }
    };
    Ok((global, references))
}

pub fn text(context: &Context, item: &Item, text: &str) -> (Product, References) {
    (Product::Data(terminated(context, item, [text])), References::default())
}

/// The source files' names, for traps. It is marked writable so that the optimiser does not fold loads from it, since
/// the back end may leave some names out.
pub fn file_names(context: &Context, item: &Item) -> (Product, References) {
    let names = context.program.sources.files().iter().map(|file| &*file.name);
    (Product::Data(Global { writable: true, ..terminated(context, item, names) }), References::default())
}

/// A global that holds the texts, each followed by a NUL.
fn terminated<'a>(context: &Context, item: &Item, texts: impl IntoIterator<Item = &'a str>) -> Global {
    let bytes = texts.into_iter().flat_map(|text| text.bytes().chain([0])).collect();
    Global::constant(item.name(context.program), bytes, Vec::new(), Align::BYTE)
}

/// A placeholder for a table that the back end fills in: that of call sites, or that of threads' stacks. It is marked
/// writable so that the optimiser does not fold loads from it.
pub fn back_end_table(context: &Context, item: &Item) -> (Product, References) {
    const HEADER_WORDS: u32 = 7;
    let global = Global::constant(item.name(context.program), Vec::new(), Vec::new(), Align::of(context.word));
    let contents = Contents::Zeroed((HEADER_WORDS * context.word.bytes()).into());
    (Product::Data(Global { contents, writable: true, ..global }), References::default())
}

pub fn vtable(context: &Context, item: &Item, ty: Ty, dyn_type: Ty) -> Lowered<(Product, References)> {
    let (program, word) = (context.program, context.word.bytes());
    let TyKind::Dyn(interface, arguments) = program.kind(dyn_type) else { unreachable!("a table is for a `dyn` type") };
    let (repr, methods) = (context.repr(ty, Span::NONE)?, program.virtual_methods(*interface));
    let mut references = References::default();
    let mut image = Image::new(context, &mut references, (VTABLE_METHODS + methods.len() as u32) * word, Span::NONE);
    if repr.needs_drop {
        image.function(VTABLE_DROP * word, Item::DropAt(ty));
    }
    image.scalar(VTABLE_SIZE * word, context.word, repr.size.into());
    image.scalar(VTABLE_ALIGN * word, context.word, repr.align.bytes());
    let arguments: Tys = [ty].iter().chain(arguments).copied().collect();
    for (position, method) in (VTABLE_METHODS..).zip(methods) {
        let Dispatch::Direct(function, types) = program.dispatch(method, &arguments) else {
            unreachable!("a sized type's methods are known")
        };
        image.function(position * word, Item::function(function, types));
    }
    let global = Global::constant(item.name(program), image.bytes, image.relocations, Align::of(context.word));
    Ok((Product::Data(global), references))
}

/// The bits of a number as a `ty`. In generic code an integer literal may turn out to be a float. The type checker
/// limits such literals to 127, so the conversion is exact.
pub fn number_bits(value: &Value, ty: Type) -> Option<u64> {
    match *value {
        Value::Int(number) if ty.is_float() => Some(eval::float_to_bits(ty, number as f64)),
        Value::Int(number) => Some(number as u64 & ty.mask()),
        // The sign bit is copied by hand, since converting a NaN may lose it.
        Value::Float(bits) if ty == Type::F32 => Some(eval::float_to_bits(ty, f64::from_bits(bits)) | bits >> 63 << 31),
        Value::Float(bits) => Some(bits),
        _ => None,
    }
}

pub fn is_zero(context: &Context, value: &Value, repr: &Repr) -> bool {
    match value {
        Value::Int(0) | Value::Float(0) => true,
        Value::Repeat(element) => is_zero(context, element, context.reprs.element(repr).0),
        Value::Aggregate { fields, .. } if repr.form == Form::Array => {
            fields.iter().all(|element| is_zero(context, element, context.reprs.element(repr).0))
        }
        Value::Aggregate { variant, fields } => {
            let mut fields = fields.iter().zip(repr.fields_given(*variant));
            repr.tag(*variant, context.word).is_none_or(|tag| tag.1 == 0)
                && fields.all(|(value, field)| is_zero(context, value, &context.reprs[field.repr]))
        }
        _ => false,
    }
}

/// The value with a generic function's arguments filled in, or `None` if it mentions none of them.
pub fn specialise(context: &Context, value: &Value, arguments: &[Ty]) -> Option<Value> {
    let types = &context.program.types;
    let one = |inner: &Value| specialise(context, inner, arguments);
    let all = |values: &[Value]| {
        let is_generic = values.iter().any(|value| one(value).is_some());
        is_generic.then(|| values.iter().map(|value| one(value).unwrap_or_else(|| value.clone())).collect())
    };
    match value {
        _ if arguments.is_empty() => None,
        Value::Function(function, generic) if generic.iter().any(|&ty| types.has_params(ty)) => {
            Some(Value::Function(*function, types.substitute_all(generic, arguments)))
        }
        Value::Aggregate { variant, fields } => Some(Value::Aggregate { variant: *variant, fields: all(fields)? }),
        Value::Slice(elements) => all(elements).map(Value::Slice),
        Value::Repeat(inner) => Some(Value::Repeat(Arc::new(one(inner)?))),
        Value::Borrow(inner) => Some(Value::Borrow(Arc::new(one(inner)?))),
        _ => None,
    }
}

/// The bytes and relocations of a constant, which are written from low offsets to high.
pub struct Image<'a> {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    context: &'a Context<'a>,
    references: &'a mut References,
    span: Span,
}

impl<'a> Image<'a> {
    fn new(context: &'a Context<'a>, references: &'a mut References, size: u32, span: Span) -> Image<'a> {
        Image { bytes: vec![0; size as usize], relocations: Vec::new(), context, references, span }
    }

    pub fn of(
        context: &'a Context<'a>,
        references: &'a mut References,
        value: &Value,
        repr: &Repr,
        span: Span,
    ) -> Lowered<Image<'a>> {
        let mut image = Image::new(context, references, repr.size, span);
        image.value(0, value, repr)?;
        Ok(image)
    }

    fn scalar(&mut self, offset: u32, ty: Type, bits: u64) {
        let size = ty.bytes() as usize;
        self.bytes[offset as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }

    fn function(&mut self, offset: u32, item: Item) {
        let symbol = Symbol::Function(self.references.function(item, self.span));
        self.relocations.push(Relocation { offset, symbol, addend: 0 });
    }

    /// Writes a pointer to the item, and after it the length if this is a slice or text.
    fn data(&mut self, offset: u32, item: Item, length: Option<usize>) {
        let symbol = Symbol::Global(self.references.data(item, self.span));
        self.relocations.push(Relocation { offset, symbol, addend: 0 });
        if let Some(length) = length {
            self.scalar(offset + self.context.word.bytes(), self.context.word, length as u64);
        }
    }

    fn value(&mut self, offset: u32, value: &Value, repr: &Repr) -> Lowered<()> {
        let (program, reprs) = (self.context.program, &self.context.reprs);
        let inner = |ty: Ty| program.kind(ty).parts().next().expect("the constant's type is a pointer or a slice");
        match value {
            _ if repr.size == 0 => {}
            Value::Int(number) if repr.ty.is_wide() => {
                self.bytes[offset as usize..][..16].copy_from_slice(&number.to_le_bytes());
            }
            Value::Int(_) | Value::Float(_) => {
                self.scalar(offset, repr.scalar(), number_bits(value, repr.scalar()).expect("it is a number"));
            }
            Value::Text(text) => {
                self.data(offset, Item::Text(text.clone()), (repr.parts.len() == 2).then(|| text.len()))
            }
            Value::Aggregate { fields, .. } if repr.form == Form::Array => {
                let element = reprs.element(repr).0;
                for (index, value) in (0..).zip(fields.iter()) {
                    self.value(offset + index * element.size, value, element)?;
                }
            }
            Value::Aggregate { variant, fields } => {
                if let Some((ty, bits)) = repr.tag(*variant, self.context.word) {
                    self.scalar(offset, ty, bits);
                }
                for (value, field) in fields.iter().zip(repr.fields_given(*variant)) {
                    self.value(offset + field.offset, value, &reprs[field.repr])?;
                }
            }
            Value::Repeat(value) => {
                let (element, length) = reprs.element(repr);
                let (start, size, relocations) = (offset as usize, element.size as usize, self.relocations.len());
                self.value(offset, value, element)?;
                if self.relocations.len() > relocations {
                    return (1..length as u32)
                        .try_for_each(|index| self.value(offset + index * element.size, value, element));
                }
                // Fill the array by doubling the part that is written already.
                let (array, mut done) = (&mut self.bytes[start..][..repr.size as usize], size);
                while done < array.len() {
                    array.copy_within(..done.min(array.len() - done), done);
                    done *= 2;
                }
            }
            Value::Borrow(target) => {
                self.data(offset, Item::Constant(Constant((**target).clone()), inner(repr.ty)), None)
            }
            Value::Slice(elements) => {
                let length = program.types.intern(TyKind::Size(elements.len() as u64));
                let array = program.types.intern(TyKind::Array(inner(inner(repr.ty)), length));
                let value = Value::Aggregate { variant: 0, fields: elements.clone() };
                self.data(offset, Item::Constant(Constant(value), array), Some(elements.len()));
            }
            Value::Function(function, arguments) => {
                let item = self.function_value(*function, arguments, repr.ty)?;
                self.function(offset, item);
            }
            Value::InHeader(header, symbol) => match (symbol, Item::C(*header, symbol.clone())) {
                (tenon_c::code::Symbol::Function(_), item) => self.function(offset, item),
                (_, item) => self.data(offset, item, None),
            },
            Value::Place(place) => {
                let start = program.function(place.function).anchor().absolute(place.span).start;
                if let Some(at) = program.sources.locate(start) {
                    let text = format!("{}:{}:{}", program.sources.file(at.file).name, at.line, at.column);
                    self.data(offset, Item::Text(text.into()), None);
                }
            }
            Value::Failure { code, message, place } => {
                let [code, message] = [code, message].map(|text| Value::Text(text.clone()));
                let place = place.map_or(Value::Int(0), Value::Place);
                let fields = [code, message, Value::Int(0), place, Value::Int(0)].into();
                let record = inner(program.field_types(program.lang.error, 0)[0]);
                self.data(offset, Item::Constant(Constant(Value::Aggregate { variant: 0, fields }), record), None);
            }
        }
        Ok(())
    }

    /// The item to point to when a named function is used as a closure or as a C function pointer.
    fn function_value(&mut self, function: FunctionId, arguments: &Tys, ty: Ty) -> Lowered<Item> {
        let program = self.context.program;
        self.references
            .add_obligation(type_promises(program, ty), self.span, || Item::function(function, arguments.clone()));
        let TyKind::CFunction { convention, variadic, .. } = *program.kind(ty) else {
            return Ok(Item::AsClosure(function, arguments.clone()));
        };
        if program.function(function).kind == FunctionKind::Extern(convention) {
            Ok(Item::foreign(program, function))
        } else if variadic {
            refuse(self.span, "only an `extern` function of the same convention can be a variadic function pointer")
        } else {
            Ok(Item::AsC(function, arguments.clone(), convention))
        }
    }
}
