//! The C header for a program's exports.

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_abi::{Convention, Type};
use tenon_base::Span;
use tenon_c::{CType, Declarations, FunctionType, Parameter, Problem, RecordId, identifier};
use tenon_check::{Access, Adt, AdtKind, CConvention, FunctionKind, IntKind, Program, Ty, TyKind};

/// A generic type may point to ever larger instances of itself. Those with longer names stay opaque.
const MAX_TYPE_NAME: usize = 200;

/// The program must have passed the preflight. `name` makes the include guard.
pub fn write(program: &Program, name: &str) -> String {
    let own = program.function_ids().filter(|&id| !program.names.modules.in_std(program.function(id).module));
    let exports: Vec<_> = (own.chain(program.firmware_entry()).map(|id| program.function(id)))
        .filter_map(|function| match function.kind {
            FunctionKind::Export(convention) => Some((function, convention)),
            _ => None,
        })
        .collect();
    let mut header = Header {
        program,
        declarations: Declarations::new(program.target.abi()),
        types: FxHashMap::default(),
        names: exports.iter().map(|(function, _)| function.name.clone()).collect(),
        undefined: Vec::new(),
        includes: Vec::new(),
    };
    for (function, convention) in exports {
        let parameters = function.params.iter().map(|parameter| (Some(parameter.name.as_str()), parameter.ty));
        let ty = header.function(parameters, function.result, convention, false);
        let declared = tenon_c::Function::new(function.name.clone(), ty, function.span);
        header.declarations.functions.push(declared);
    }
    while let Some((id, ty)) = header.undefined.pop() {
        header.define(id, ty);
    }
    header.keep_parameters_from_hiding_types();
    tenon_c::write_header(&header.declarations, name, &header.includes)
}

struct Header<'a> {
    program: &'a Program,
    declarations: Declarations,
    /// The headers that the imported types come from.
    includes: Vec<&'a str>,
    types: FxHashMap<Ty, CType>,
    /// The names in use. In C, functions, typedefs and constants share one namespace.
    names: FxHashSet<String>,
    /// Records whose fields are still to be translated. They may lead back to the record.
    undefined: Vec<(RecordId, Ty)>,
}

impl Header<'_> {
    fn function<'n>(
        &mut self,
        parameters: impl Iterator<Item = (Option<&'n str>, Ty)>,
        result: Ty,
        convention: CConvention,
        variadic: bool,
    ) -> FunctionType {
        let (mut list, mut taken) = (Vec::new(), FxHashSet::default());
        for (name, ty) in parameters {
            let parts = self.view(ty).map_or_else(|| vec![self.translate(ty)], Vec::from);
            for (ty, suffix) in parts.into_iter().zip(["", "_length"]) {
                let name = name.map(|name| unique(&mut taken, &format!("{name}{suffix}")));
                list.push(Parameter { name, ty, span: Span::NONE });
            }
        }
        let convention = match convention {
            CConvention::Platform => None,
            CConvention::Sysv64 => Some(Convention::SystemV),
            CConvention::Win64 => Some(Convention::MicrosoftX64),
        };
        FunctionType { variadic, convention, ..FunctionType::new(list, self.translate(result)) }
    }

    /// The pointer and the length of a view.
    fn view(&mut self, ty: Ty) -> Option<[CType; 2]> {
        let &TyKind::Ref(access, target) = self.program.kind(ty) else { return None };
        let element = match *self.program.kind(target) {
            TyKind::Str => CType::Scalar(Type::Char),
            TyKind::Slice(element) => self.translate(element),
            _ => return None,
        };
        Some([pointer(access, element), self.translate(Ty::USIZE)])
    }

    fn translate(&mut self, ty: Ty) -> CType {
        if let Some(known) = self.types.get(&ty) {
            return known.clone();
        }
        let program = self.program;
        let scalar = program.c_type(ty).ok().filter(|it| !matches!(it, Type::Record(_) | Type::Array(_)));
        let translated = match (program.kind(ty), scalar) {
            (TyKind::Void | TyKind::Never, _) => CType::Void,
            (&TyKind::Int(kind), Some(scalar)) => self.typedef(integer_name(kind), scalar, Span::NONE),
            (TyKind::Bool, Some(scalar)) => self.typedef("bool".to_owned(), scalar, Span::NONE),
            (_, Some(scalar)) if scalar.is_float() || scalar.complex_half().is_some() => CType::Scalar(scalar),
            (_, Some(vector @ Type::Vector(_))) => CType::Scalar(vector),
            (&TyKind::Optional(inner), Some(_)) => self.translate(inner),
            (&TyKind::Ref(access, target) | &TyKind::Pointer(access, target), Some(_)) => {
                // C callers have a pointer to an array's first element.
                let target = if let &TyKind::Array(element, _) = program.kind(target) { element } else { target };
                pointer(access, self.translate(target))
            }
            (TyKind::CFunction { signature, convention, variadic }, _) => {
                let parameters = signature.params.iter().map(|&ty| (None, ty));
                CType::Function(Box::new(self.function(parameters, signature.result, *convention, *variadic))).pointer()
            }
            (&TyKind::Array(element, length), _) if program.c_type(ty).is_ok() => {
                let length = if let &TyKind::Size(length) = program.kind(length) { Some(length) } else { None };
                CType::Array(Box::new(self.translate(element)), length)
            }
            (&TyKind::Adt(id, _), Some(_)) => self.enumeration(program.adt(id)),
            _ if let Some((header, name)) = program.c_name(ty) => {
                self.includes.extend(Some(header).filter(|header| !self.includes.contains(header)));
                self.alias(name.to_owned(), CType::Void.pointer(), Span::NONE)
            }
            _ => self.record(ty),
        };
        self.types.insert(ty, translated.clone());
        translated
    }

    fn typedef(&mut self, name: String, scalar: Type, span: Span) -> CType {
        self.alias(name, CType::Scalar(scalar), span)
    }

    fn alias(&mut self, name: String, ty: CType, span: Span) -> CType {
        CType::Typedef(self.declarations.typedefs.push(tenon_c::Typedef { name, ty, align: None, span }))
    }

    fn enumeration(&mut self, adt: &Adt) -> CType {
        let name = unique(&mut self.names, &adt.name);
        let constant = |variant: &tenon_check::Variant| {
            (unique(&mut self.names, &format!("{name}_{}", variant.name)), variant.discriminant)
        };
        let values = adt.variants.iter().map(constant).collect();
        let integer = self.program.c_type(adt.tag).ok();
        self.declarations.enums.push(tenon_c::Enum { tag: Some(name.clone()), integer, values });
        let tag = self.translate(adt.tag);
        self.alias(name, tag, adt.span)
    }

    /// A type that C cannot hold by value is a struct that is declared and never defined.
    fn record(&mut self, ty: Ty) -> CType {
        let program = self.program;
        let adt = if let &TyKind::Adt(id, _) = program.kind(ty) { Some(program.adt(id)) } else { None };
        let name = if adt.is_some() { program.show(ty) } else { format!("Tenon {}", program.show(ty)) };
        let layout = match program.c_type(ty) {
            Ok(Type::Record(record)) if name.len() <= MAX_TYPE_NAME => Ok(record),
            _ => Err(Problem::Incomplete(name.clone())),
        };
        let is_defined = layout.is_ok();
        let id = self.declarations.records.push(tenon_c::Record {
            tag: Some(unique(&mut self.names, &name)),
            alias: None,
            is_union: adt.is_some_and(|adt| adt.kind == AdtKind::Union),
            fields: Vec::new(),
            packed: adt.is_some_and(|adt| adt.packed),
            align: adt.and_then(|adt| adt.align),
            is_transparent: false,
            layout,
            span: adt.map_or(Span::NONE, |adt| adt.span),
        });
        self.undefined.extend(is_defined.then_some((id, ty)));
        let tag = self.declarations.records[id].tag.clone().unwrap_or_default();
        self.alias(tag, CType::Record(id), Span::NONE)
    }

    fn define(&mut self, id: RecordId, ty: Ty) {
        let program = self.program;
        let fields: Vec<(&str, CType)> = match *program.kind(ty) {
            TyKind::Adt(adt, _) => (program.adt(adt).variants[0].fields.iter().zip(program.field_types(ty, 0)))
                .map(|(field, ty)| (field.name.as_str(), self.translate(ty)))
                .collect(),
            _ => ["pointer", "length"].into_iter().zip(self.view(ty).into_iter().flatten()).collect(),
        };
        let mut taken = FxHashSet::default();
        let field = |(name, ty)| tenon_c::Field { name: Some(unique(&mut taken, name)), ty };
        self.declarations.records[id].fields = fields.into_iter().map(field).collect();
    }

    /// In a prototype, a parameter's name hides a typedef from the parameters after it.
    fn keep_parameters_from_hiding_types(&mut self) {
        let Declarations { functions, typedefs, .. } = &mut self.declarations;
        let types: FxHashSet<&String> = typedefs.iter().map(|typedef| &typedef.name).collect();
        for parameter in functions.iter_mut().flat_map(|function| &mut function.ty.parameters) {
            parameter.name.take_if(|name| types.contains(name));
        }
    }
}

fn pointer(access: Access, target: CType) -> CType {
    if access == Access::Read { target.constant().pointer() } else { target.pointer() }
}

fn integer_name(kind: IntKind) -> String {
    match kind {
        IntKind::I128 => "__int128_t".to_owned(),
        IntKind::U128 => "__uint128_t".to_owned(),
        IntKind::Usize => "size_t".to_owned(),
        IntKind::Isize => "ptrdiff_t".to_owned(),
        _ => format!("{}int{}_t", if kind.is_signed() { "" } else { "u" }, &kind.name()[1..]),
    }
}

/// An identifier like `name` that is not yet taken.
fn unique(taken: &mut FxHashSet<String>, name: &str) -> String {
    let name = identifier(name);
    let mut candidates = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}_{number}")));
    candidates.find(|candidate| taken.insert(candidate.clone())).expect("the numbers never run out")
}
