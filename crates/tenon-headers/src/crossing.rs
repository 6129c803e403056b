//! Types on their way into a macro and out of it.
//!
//! A macro is expanded while a body is type checked, when no more items can be added. So its arguments' types are
//! described to C, and the type of its value must be one that Tenon has already.

use rustc_hash::FxHashMap;
use tenon_abi::{Convention, Layout, RecordBuilder, Type};
use tenon_base::Span;
use tenon_c::{CType, Declarations, Entity, Field, FunctionType, Parameter, Record, RecordId, Typedef};
use tenon_names::{AdtId, ModuleId};
use tenon_types::imported::Unit;
use tenon_types::{Access, AdtKind, CConvention, FnType, IntKind, Items, Promises, Ty, TyKind};

use crate::numbers::{float, integer, lacks};

const MAX_DEPTH: u32 = 48;
/// Typedefs are expanded, so a type can double with each one.
const MAX_PARTS: u32 = 4096;

pub struct Crossing<'a> {
    items: &'a Items,
    unit: &'a Unit,
    /// The records that have been found or made for Tenon's types.
    records: FxHashMap<Ty, RecordId>,
    depth: u32,
}

impl<'a> Crossing<'a> {
    pub fn new(items: &'a Items, header: ModuleId) -> Crossing<'a> {
        Crossing { items, unit: &items.headers.units[&header], records: FxHashMap::default(), depth: 0 }
    }

    /// The error says why C has no such type.
    pub fn for_c(&mut self, ty: Ty) -> Result<CType, String> {
        self.depth += 1;
        let translated =
            if self.depth > MAX_DEPTH { Err("its type is too complex".to_owned()) } else { self.translate(ty) };
        self.depth -= 1;
        translated
    }

    fn translate(&mut self, ty: Ty) -> Result<CType, String> {
        let items = self.items;
        let is_thin = |ty| match *items.kind(ty) {
            TyKind::Ref(_, target) => !items.types.is_unsized(target),
            ref kind => matches!(kind, TyKind::CFunction { .. }),
        };
        Ok(match *items.kind(ty) {
            _ if items.types.has_params(ty) => {
                return Err(format!("a macro is expanded once, so `{}` cannot be generic", items.show(ty)));
            }
            TyKind::Void | TyKind::Never => CType::Void,
            TyKind::Int(kind @ (IntKind::Usize | IntKind::Isize)) => {
                let mut declarations = self.unit.import.declarations();
                let name = if kind.is_signed() { "intptr_t" } else { "size_t" }.to_owned();
                let typedef = Typedef { name, ty: declarations.word(kind.is_signed()), align: None, span: Span::NONE };
                CType::Typedef(declarations.typedefs.push(typedef))
            }
            TyKind::Int(_) | TyKind::Float(_) | TyKind::Bool => {
                let is_long = items.target.abi().dialect().int64 == "long";
                CType::Scalar(match items.c_type(ty).map_err(|error| error.reason)? {
                    Type::I64 if is_long => Type::Long,
                    Type::U64 if is_long => Type::UnsignedLong,
                    scalar => scalar,
                })
            }
            _ if let Some(number) = items.c_only_number(ty) => CType::Scalar(number.map_err(|error| error.reason)?),
            TyKind::Pointer(access, target) => self.pointer(access, target),
            TyKind::Ref(access, target) if is_thin(ty) => self.pointer(access, target),
            TyKind::Optional(inner) if is_thin(inner) => self.for_c(inner)?,
            TyKind::Array(element, length) if let &TyKind::Size(length) = items.kind(length) => {
                CType::Array(Box::new(self.for_c(element)?), Some(length))
            }
            TyKind::CFunction { ref signature, convention, variadic } => {
                let parameter = |&ty: &Ty| Ok(Parameter { name: None, ty: self.for_c(ty)?, span: Span::NONE });
                let parameters = signature.params.iter().map(parameter).collect::<Result<_, String>>()?;
                let convention = match convention {
                    CConvention::Platform => None,
                    CConvention::Sysv64 => Some(Convention::SystemV),
                    CConvention::Win64 => Some(Convention::MicrosoftX64),
                };
                let function = FunctionType::new(parameters, self.for_c(signature.result)?);
                CType::Function(Box::new(FunctionType { variadic, convention, ..function })).pointer()
            }
            TyKind::Adt(..) if let Some(&id) = self.records.get(&ty) => CType::Record(id),
            TyKind::Adt(adt, _) if let Some(id) = self.imported_record(adt) => {
                self.records.insert(ty, id);
                CType::Record(id)
            }
            TyKind::Adt(adt, _) if items.adt(adt).is_payloadless_enum() => self.for_c(items.adt(adt).tag)?,
            TyKind::Adt(adt, _)
                if items.adt(adt).kind != AdtKind::Enum && !items.needs_drop(ty, &Default::default()) =>
            {
                CType::Record(self.describe_record(ty, adt)?)
            }
            _ => return Err(format!("C has nothing like `{}`", items.show(ty))),
        })
    }

    fn pointer(&mut self, access: Access, target: Ty) -> CType {
        let target = self.for_c(target).unwrap_or(CType::Void);
        if access == Access::Read { target.constant() } else { target }.pointer()
    }

    /// A struct that came from another header is this header's of the same name.
    fn imported_record(&self, adt: AdtId) -> Option<RecordId> {
        let record = self.items.headers.records.get(&adt)?;
        let own = self.unit.records.iter().filter(|(_, known)| **known == adt).map(|(&id, _)| id).min();
        own.or_else(|| {
            let Entity::Type(ty) = self.unit.import.entity(record.name.as_ref()?)?.ok()? else { return None };
            let declarations = self.unit.import.declarations();
            let &CType::Record(id) = declarations.resolve(&ty) else { return None };
            is_alike(&declarations.records[id], record).then_some(id)
        })
    }

    /// Declares a struct to C. A field that C cannot use keeps its place.
    fn describe_record(&mut self, ty: Ty, adt: AdtId) -> Result<RecordId, String> {
        let (items, declared) = (self.items, self.items.adt(adt));
        let is_union = declared.kind == AdtKind::Union;
        let id = self.unit.import.declarations().records.push(Record::new(Some(&declared.name), is_union, Span::NONE));
        self.records.insert(ty, id);
        let Ok(whole) = items.layout(ty) else { return Ok(id) };
        let imported = items.c_record(ty);
        let mut fields = Vec::new();
        for (field, ty) in declared.variants[0].fields.iter().zip(items.field_types(ty, 0)) {
            let own = self.for_c(ty).ok().filter(|it| self.unit.import.declarations().layout(it).is_ok());
            let Ok(tenon_types::Layout { size, align, .. }) = items.layout(ty) else { return Ok(id) };
            let ty = own.unwrap_or_else(|| CType::Sized(items.show(ty), Layout { size, align }));
            let is_volatile = imported.is_some_and(|record| record.volatile_fields[fields.len()]);
            // The hidden fields of a header's struct are its anonymous members and the bytes of its bit-fields.
            let name = (field.public || imported.is_none()).then(|| field.name.clone());
            fields.push(Field { name, ty: if is_volatile { CType::Volatile(Box::new(ty)) } else { ty } });
        }
        let mut declarations = self.unit.import.declarations();
        let types: Result<Vec<_>, _> = fields.iter().map(|field| declarations.object_type(&field.ty)).collect();
        let builder = if is_union { RecordBuilder::union() } else { RecordBuilder::structure() };
        let builder = if declared.packed { builder.packed() } else { builder }.aligned(whole.align);
        let built = builder.fields(types.map_err(|problem| problem.to_string())?).build(declarations.target);
        if let Ok(Type::Record(record)) = built
            && record.layout().size == whole.size
            && record.members().iter().map(|member| &member.offset).eq(whole.offsets.iter().flatten())
        {
            (declarations.records[id].fields, declarations.records[id].layout) = (fields, Ok(record));
        }
        Ok(id)
    }

    /// The error says why Tenon has no such type.
    pub fn for_tenon(&self, ty: &CType) -> Result<Ty, String> {
        self.import(&self.unit.import.declarations(), ty, &mut { MAX_PARTS }, 0)
    }

    fn import(&self, declarations: &Declarations, ty: &CType, budget: &mut u32, depth: u32) -> Result<Ty, String> {
        *budget = budget.checked_sub(1).filter(|_| depth < MAX_DEPTH).ok_or("its type is too complex")?;
        let mut inner = |ty: &CType| self.import(declarations, ty, budget, depth + 1);
        let is_byte = |ty| matches!(declarations.resolve(ty), CType::Void | CType::Scalar(Type::Char));
        let lang = &self.items.lang;
        let kind = match declarations.resolve(ty) {
            _ if let Some(number) = integer(declarations, ty).or_else(|| float(declarations, ty)) => return Ok(number),
            CType::Void => return Ok(Ty::VOID),
            CType::Scalar(Type::F16) => return Ok(lang.c_float16),
            CType::Scalar(Type::F128) => return Ok(lang.c_float128),
            CType::Scalar(Type::LongDouble) => return Ok(lang.c_longdouble),
            CType::Scalar(Type::Vector(vector)) => {
                let length = self.items.types.intern(TyKind::Size(vector.length()));
                TyKind::Adt(lang.c_vector, [inner(&CType::Scalar(vector.element().clone()))?, length].into())
            }
            CType::Scalar(complex) if let Some(half) = complex.complex_half() => {
                TyKind::Adt(lang.c_complex, [inner(&CType::Scalar(half.clone()))?].into())
            }
            CType::Pointer(target) => match inner(target) {
                Ok(function) if matches!(declarations.resolve(target), CType::Function(_)) => {
                    TyKind::Optional(function)
                }
                found => {
                    let access = if declarations.is_const(target) { Access::Read } else { Access::Write };
                    TyKind::Pointer(access, found.ok().filter(|_| !is_byte(target)).unwrap_or(Ty::U8))
                }
            },
            CType::Array(element, length) => {
                let element = if is_byte(element) { Ty::U8 } else { inner(element)? };
                TyKind::Array(element, self.items.types.intern(TyKind::Size(length.unwrap_or(0))))
            }
            CType::Function(function) => {
                let params = function.parameters.iter().map(|it| inner(&it.ty)).collect::<Result<_, _>>()?;
                let convention = match function.convention.filter(|&it| it != declarations.target.convention()) {
                    _ if !self.items.target.has_named_conventions() => CConvention::Platform,
                    Some(Convention::MicrosoftX64) => CConvention::Win64,
                    Some(Convention::SystemV) => CConvention::Sysv64,
                    _ => CConvention::Platform,
                };
                let signature = FnType::new(params, inner(&function.result)?, Promises::default());
                TyKind::CFunction { signature, convention, variadic: function.variadic }
            }
            &CType::Record(id) => return self.record(declarations, id),
            other => return Err(lacks(declarations, other)),
        };
        Ok(self.items.types.intern(kind))
    }

    fn record(&self, declarations: &Declarations, id: RecordId) -> Result<Ty, String> {
        if let Some((&ty, _)) = self.records.iter().find(|(_, known)| **known == id) {
            return Ok(ty);
        }
        let name = declarations.record_name(id);
        let namesakes = self.items.headers.records.iter().filter(|(_, it)| it.name.as_ref() == Some(&name));
        let namesake = namesakes.filter(|(_, it)| is_alike(&declarations.records[id], it)).map(|(adt, _)| adt).min();
        let adt = self
            .unit
            .records
            .get(&id)
            .or(namesake)
            .ok_or(format!("its value is a `{name}`, which has no name in Tenon"))?;
        Ok(self.items.types.intern(TyKind::Adt(*adt, [].into())))
    }
}

/// Whether two records of one name can be the same. One that is not defined can be any.
fn is_alike(own: &Record, imported: &tenon_types::imported::Record) -> bool {
    match (&own.layout, &imported.layout) {
        (Ok(own), Ok(imported)) => own.layout().size == imported.size,
        _ => true,
    }
}
