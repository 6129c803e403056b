//! Builds the report of `tenon abi` from a checked Tenon program.

use tenon_base::{Diagnostic, SourceMap, Span};
use tenon_check::{AdtKind, CRole, FunctionId, FunctionKind, IntKind, Program, Ty, TyKind};

use super::from_c;
use super::report::{Field, Machine, Prototype, Question, Record, Report, Value};

/// Describes the `extern` and `export` functions. Any other function that is asked for is described as C would call it
/// through a pointer. What cannot be described is left out, with an entry in `errors`.
pub fn report(program: &Program, question: Question, errors: &mut Vec<Diagnostic>) -> Result<Report, Box<Diagnostic>> {
    let own =
        || program.function_ids().filter(|&id| program.names.modules.in_root_package(program.function(id).module));
    let asked: Vec<FunctionId> = own()
        .filter(|&id| match (question.function, program.function(id)) {
            (Some(name), function) => function.name == name,
            (None, function) => matches!(function.kind, FunctionKind::Extern(_) | FunctionKind::Export(_)),
        })
        .collect();
    let names = own().map(|id| program.function(id).name.as_str());
    super::check_question(question, names, asked.iter().any(|&id| program.function(id).variadic))?;

    let own_types: Vec<Ty> = (program.adt_ids().map(|id| (id, program.adt(id))))
        .filter(|(_, adt)| program.names.modules.in_root_package(adt.module) && adt.generics.params.is_empty())
        .map(|(id, _)| program.types.intern(TyKind::Adt(id, Box::default())))
        .collect();
    let written = question.varargs.iter().flat_map(|list| list.split(',')).map(str::trim).filter(|it| !it.is_empty());
    let unnamed = written.map(|name| unnamed(program, &own_types, name)).collect::<Result<Vec<_>, _>>()?;

    let classified = asked.iter().map(|&id| {
        let (function, classified) =
            (program.function(id), prototype(program, id)?.classify(question.target, &unnamed));
        classified.map_err(|error| super::cannot_classify(&function.name, function.span, &error))
    });
    let functions = classified.filter_map(|function| function.map_err(|error| errors.push(*error)).ok()).collect();

    let mut shown = Vec::new();
    let signatures = asked.iter().map(|&id| program.function(id));
    let used = signatures.flat_map(|function| function.params.iter().map(|it| it.ty).chain([function.result]));
    own_types
        .into_iter()
        .filter(|_| question.function.is_none())
        .chain(used)
        .for_each(|ty| add_held(program, ty, &mut shown));
    Ok(Report {
        target: question.target,
        functions,
        records: shown.into_iter().filter_map(|ty| record(program, ty)).collect(),
    })
}

/// Each parameter and the result, with its place in a C call.
pub fn places(program: &Program, id: FunctionId) -> Option<Vec<(String, String)>> {
    let function = prototype(program, id).ok()?.classify(Machine::Built(program.target), &[]).ok()?;
    Some(function.values().map(|(label, _, placement)| (label, placement.to_string())).collect())
}

fn prototype(program: &Program, id: FunctionId) -> Result<Prototype, Box<Diagnostic>> {
    let function = program.function(id);
    let signature = program.c_signature(id).map_err(|error| {
        let span =
            error.parameter.map_or(function.span, |index| function.anchor().absolute(function.params[index].span));
        super::cannot_classify(&function.name, span, &error)
    })?;
    let parameters = signature.parameters.into_iter().map(|parameter| {
        let declared = &function.params[parameter.index];
        let (suffix, ty) = match parameter.role {
            CRole::Whole => ("", declared.ty),
            CRole::ViewPointer => (".pointer", declared.ty),
            CRole::ViewLength => (".length", Ty::USIZE),
        };
        Value { name: Some(format!("{}{suffix}", declared.name)), type_name: program.show(ty), ty: parameter.ty }
    });
    let written = function.params.iter().map(|parameter| format!("{}: {}", parameter.name, program.show(parameter.ty)));
    let written: Vec<String> = written.chain(function.variadic.then(|| "...".to_owned())).collect();
    let result =
        if function.result == Ty::VOID { String::new() } else { format!(": {}", program.show(function.result)) };
    let (keyword, remark) = match function.kind {
        FunctionKind::Extern(_) => ("extern ", ""),
        FunctionKind::Export(_) => ("export ", ""),
        _ => ("", ", called through an `extern fn` pointer"),
    };
    Ok(Prototype {
        name: function.name.clone(),
        declaration: format!("{keyword}fn {}({}){result}{remark}", function.name, written.join(", ")),
        convention: signature.convention,
        parameters: parameters.collect(),
        is_variadic: function.variadic,
        result: signature.result.map(|ty| Value { name: None, type_name: program.show(function.result), ty }),
    })
}

/// One type of `--varargs`: a number, a pointer or one of the program's own, or else a C type.
fn unnamed(program: &Program, own_types: &[Ty], name: &str) -> Result<Value, Box<Diagnostic>> {
    let error = |message: &str| Box::new(Diagnostic::error(Span::NONE, format!("`{name}` in `--varargs`: {message}")));
    let value = |ty| Value { name: None, type_name: name.to_owned(), ty };
    let mut known =
        IntKind::ALL.map(IntKind::ty).into_iter().chain([Ty::F32, Ty::F64, Ty::BOOL]).chain(own_types.iter().copied());
    if let Some(ty) = known.find(|&ty| program.show(ty) == name) {
        return program.c_type(ty).map(value).map_err(|why| error(&why.reason));
    }
    if name.starts_with('*') {
        return Ok(value(tenon_abi::Type::Pointer));
    }
    let mut sources = SourceMap::default();
    let files = [C_NAMES, name].map(|text| sources.add(String::new(), text.to_owned()));
    let [Some(names), Some(list)] = files else { return Err(error("it is too long")) };
    let read = tenon_c::read_with_types(sources.file(names), Some(sources.file(list)), program.target.abi());
    let (declarations, types) = read.map_err(|why| error(&why.message))?;
    let ty = &types.first().ok_or_else(|| error("it has no value"))?.ty;
    from_c::value(&declarations, None, ty, Span::NONE).map_err(|why| error(&why.message))
}

const C_NAMES: &str = "typedef char c_char; typedef short c_short; typedef int c_int; typedef long c_long; \
    typedef long long c_longlong; typedef unsigned char c_uchar; typedef unsigned short c_ushort; \
    typedef unsigned c_uint; typedef unsigned long c_ulong; typedef unsigned long long c_ulonglong; \
    typedef float c_float; typedef double c_double; typedef long double c_longdouble; \
    typedef _Float16 c_float16; typedef _Float128 c_float128;";

/// Adds the program's own structs and unions that a value of this type holds, inner ones first.
fn add_held(program: &Program, ty: Ty, shown: &mut Vec<Ty>) {
    match *program.kind(ty) {
        TyKind::Array(element, _) => add_held(program, element, shown),
        TyKind::Adt(id, _) if !shown.contains(&ty) && program.layout(ty).is_ok() => {
            let adt = program.adt(id);
            if adt.kind != AdtKind::Enum && program.names.modules.in_root_package(adt.module) {
                program.field_types(ty, 0).into_iter().for_each(|field| add_held(program, field, shown));
                shown.push(ty);
            }
        }
        _ => {}
    }
}

fn record(program: &Program, ty: Ty) -> Option<Record> {
    let &TyKind::Adt(id, _) = program.kind(ty) else { return None };
    let (adt, layout) = (program.adt(id), program.layout(ty).ok()?);
    let declared = adt.variants[0].fields.iter().zip(program.field_types(ty, 0));
    let fields = declared.zip(&layout.offsets[0]).map(|((field, ty), &offset)| {
        let size = program.layout(ty).ok()?.size;
        Some(Field { name: Some(field.name.clone()), type_name: program.show(ty), offset, size, bits: None })
    });
    let keyword = if adt.kind == AdtKind::Union { "union" } else { "struct" };
    let name = format!("{keyword} {}", program.show(ty));
    Some(Record { name, size: layout.size, align: layout.align, fields: fields.collect::<Option<_>>()? })
}
