//! C's types, as Tenon writes them.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tenon_abi::{Convention, Signature, Type};
use tenon_c::code::Definition;
use tenon_c::{CType, Declared, Entity, FunctionType, Header, Import, Problem};
use tenon_names::ModuleId;
use tenon_types::imported::Pointee;
use tenon_types::{IntKind, Ty};

use super::Bindings;
use crate::numbers::{float, integer, lacks};

/// Typedefs are expanded when a type is written, so its text can double with each one.
const MAX_LENGTH: usize = 1 << 12;
const MAX_DEPTH: u32 = 48;

/// Why something cannot be imported.
pub(super) type Written<T = String> = Result<T, String>;

/// One header, and what is taken from it.
pub(crate) struct Unit<'a> {
    pub header: &'a Header<'a>,
    pub module: ModuleId,
    pub declarations: Declared<'a>,
    pub entities: FxHashMap<String, Written<Entity>>,
    /// For each function that the header defines, the symbols that its code needs from libraries.
    pub compiled: FxHashMap<usize, Written<Vec<Arc<Definition>>>>,
    /// The macros that may stand for members, by the first name in their paths.
    pub member_macros: FxHashMap<&'a str, Vec<(&'a str, &'a str)>>,
}

impl<'a> Unit<'a> {
    pub fn new<'n>(import: &'a Import, wanted: impl Iterator<Item = &'n String>, module: ModuleId) -> Unit<'a> {
        let (header, mut entities, mut compiled) = (import.header(), FxHashMap::default(), FxHashMap::default());
        for (name, entity) in wanted.filter_map(|name| Some((name, import.entity(name)?))) {
            let is_in_header = |index: usize| import.declarations().functions[index].is_in_header();
            if let Ok(Entity::Function(index)) = entity
                && is_in_header(index)
            {
                compiled.insert(index, import.compile(index));
            }
            entities.insert(name.clone(), entity);
        }
        let mut member_macros: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (name, path) in header.member_macros() {
            member_macros.entry(path.split('.').next().unwrap_or(path)).or_default().push((name, path));
        }
        Unit { header, module, declarations: import.declarations(), entities, compiled, member_macros }
    }

    pub fn pointee(&self, ty: &CType) -> Pointee {
        let CType::Pointer(target) = self.declarations.resolve(ty) else { return Pointee::AsWritten };
        match self.declarations.resolve(target) {
            CType::Void => Pointee::Void,
            CType::Scalar(Type::Char) => Pointee::Char,
            _ => Pointee::AsWritten,
        }
    }

    /// The type as an argument or result.
    pub fn passed(&self, ty: &CType) -> Written<Type> {
        self.declarations.value_type(ty).map_err(|problem| problem.to_string())
    }
}

impl<'a> Bindings<'a> {
    pub fn ty(&mut self, unit: &'a Unit, ty: &CType) -> Written {
        self.depth += 1;
        let written = if self.depth > MAX_DEPTH { Err(String::new()) } else { self.unlimited_type(unit, ty) };
        self.depth -= 1;
        match written {
            Ok(text) if text.len() <= MAX_LENGTH => Ok(text),
            Err(why) if !why.is_empty() => Err(why),
            _ => Err("its type is too complex".to_owned()),
        }
    }

    fn unlimited_type(&mut self, unit: &'a Unit, ty: &CType) -> Written {
        if let Some(integer) = integer(&unit.declarations, ty) {
            return Ok(integer.int_kind().map_or("bool", IntKind::name).to_owned());
        }
        match unit.declarations.resolve(ty) {
            CType::Void => Ok("void".to_owned()),
            _ if let Some(float) = float(&unit.declarations, ty) => {
                Ok(if float == Ty::F32 { "f32" } else { "f64" }.to_owned())
            }
            CType::Scalar(scalar) if let Err(error) = unit.declarations.target.layout(scalar) => Err(error.to_string()),
            CType::Scalar(Type::F16) => Ok("c_float16".to_owned()),
            CType::Scalar(Type::F128) => Ok("c_float128".to_owned()),
            CType::Scalar(Type::LongDouble) => Ok("c_longdouble".to_owned()),
            CType::Scalar(Type::Vector(vector)) => Ok(format!(
                "c_vector<{}, {}>",
                self.ty(unit, &CType::Scalar(vector.element().clone()))?,
                vector.length()
            )),
            CType::Scalar(complex) if let Some(half) = complex.complex_half() => {
                Ok(format!("c_complex<{}>", self.ty(unit, &CType::Scalar(half.clone()))?))
            }
            CType::Pointer(target) => Ok(self.pointer(unit, target)),
            CType::Array(element, length) => Ok(format!("[{}; {}]", self.element(unit, element)?, length.unwrap_or(0))),
            CType::Function(function) => {
                let (parameters, result) = self.signature(unit, function)?;
                Ok(format!("extern {}fn({}){result}", self.convention(function), parameters.join(", ")))
            }
            &CType::Record(id) => Ok(self.record_name(unit, id, None)),
            CType::Enum(_) => Err(Problem::Incomplete(unit.declarations.spell(ty, "")).to_string()),
            other => Err(lacks(&unit.declarations, other)),
        }
    }

    /// Text is bytes, whatever the sign of `char`.
    pub fn element(&mut self, unit: &'a Unit, ty: &CType) -> Written {
        match unit.declarations.resolve(ty) {
            CType::Void | CType::Scalar(Type::Char) => Ok("u8".to_owned()),
            _ => self.ty(unit, ty),
        }
    }

    /// A pointer to a type that Tenon lacks is written like `void *`. A pointer to a function is optional, since it may
    /// be null.
    pub fn pointer(&mut self, unit: &'a Unit, target: &CType) -> String {
        let star = if unit.declarations.is_const(target) { "*" } else { "*+" };
        match self.element(unit, target) {
            Ok(function) if matches!(unit.declarations.resolve(target), CType::Function(_)) => format!("({function})?"),
            Ok(optional) if optional.ends_with('?') => format!("{star}({optional})"),
            Ok(target) => format!("{star}{target}"),
            Err(_) => format!("{star}u8"),
        }
    }

    /// The types of the parameters with any `...` after them, and the result with its colon.
    pub fn signature(&mut self, unit: &'a Unit, function: &FunctionType) -> Written<(Vec<String>, String)> {
        let (mut parameters, mut passed) = (Vec::new(), Vec::new());
        for parameter in &function.parameters {
            passed.push(unit.passed(&parameter.ty)?);
            parameters.push(self.ty(unit, &parameter.ty)?);
        }
        parameters.extend(function.variadic.then(|| "...".to_owned()));
        let is_void = matches!(unit.declarations.resolve(&function.result), CType::Void);
        let returned = (!is_void).then(|| unit.passed(&function.result)).transpose()?;
        unit.declarations.target.classify(&Signature::new(&passed, returned.as_ref())).map_err(|it| it.to_string())?;
        Ok((parameters, if is_void { String::new() } else { format!(": {}", self.ty(unit, &function.result)?) }))
    }

    /// The calling convention as it is written after `extern`, with a space after it.
    pub fn convention(&self, function: &FunctionType) -> &'static str {
        match function.convention.filter(|&convention| convention != self.target.abi().convention()) {
            _ if !self.target.has_named_conventions() => "",
            Some(Convention::MicrosoftX64) => "\"win64\" ",
            Some(Convention::SystemV) => "\"sysv64\" ",
            _ => "",
        }
    }
}
