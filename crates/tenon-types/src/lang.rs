//! The library's types and interfaces that the language itself refers to.

use tenon_names::{AdtId, Definition, FunctionId, InterfaceId, ModuleId, Modules};

use crate::ty::{Ty, TyKind, Types};

pub struct LangItems {
    pub eq: InterfaceId,
    pub ord: InterfaceId,
    pub clone: InterfaceId,
    pub hash: InterfaceId,
    pub show: InterfaceId,
    pub iterator: InterfaceId,
    pub into_iterator: InterfaceId,
    pub from_iterator: InterfaceId,
    pub vec: AdtId,
    pub string: AdtId,
    pub map: AdtId,
    pub volatile: AdtId,
    pub range: AdtId,
    pub range_inclusive: AdtId,
    pub error: Ty,
    pub owned_text: Ty,
    pub writer: Ty,
    pub c_float16: Ty,
    pub c_float128: Ty,
    /// `f64` where C's `long double` is no wider.
    pub c_longdouble: Ty,
    pub c_complex: AdtId,
    pub c_vector: AdtId,
    /// `sync.Shared`, if the program uses its module.
    pub shared: Option<AdtId>,
    pub threads: Option<ThreadItems>,
}

/// Those of `std.thread`.
#[derive(Clone, Copy)]
pub struct ThreadItems {
    pub scope: AdtId,
    /// Every thread is started here, and runs this function's closure.
    pub launch: FunctionId,
    /// Is told each result that `main` is about to return.
    pub note_result: FunctionId,
}

fn in_library(modules: &Modules, module: &str, name: &str) -> Option<Definition> {
    let module = modules.ids().find(|&id| modules.in_std(id) && modules[id].name == module)?;
    modules[module].names.get(name).map(|binding| binding.definition)
}

impl ThreadItems {
    fn find(modules: &Modules) -> Option<ThreadItems> {
        match ["Scope", "launch", "note_result"].map(|name| in_library(modules, "std.thread", name)) {
            [
                Some(Definition::Adt(scope)),
                Some(Definition::Function(launch)),
                Some(Definition::Function(note_result)),
            ] => Some(ThreadItems { scope, launch, note_result }),
            _ => None,
        }
    }
}

impl LangItems {
    /// Finds them in the prelude. The error is a name that is missing.
    pub fn find(modules: &Modules, types: &Types) -> Result<LangItems, &'static str> {
        let prelude = &modules[ModuleId::PRELUDE];
        let definition = |name: &str| prelude.names.get(name).map(|binding| binding.definition);
        let interface = |name| match definition(name) {
            Some(Definition::Interface(interface)) => Ok(interface),
            _ => Err(name),
        };
        let adt = |name| match definition(name) {
            Some(Definition::Adt(adt)) => Ok(adt),
            _ => Err(name),
        };
        let ty = |name| adt(name).map(|adt| types.intern(TyKind::Adt(adt, Box::default())));
        Ok(LangItems {
            eq: interface("Eq")?,
            ord: interface("Ord")?,
            clone: interface("Clone")?,
            hash: interface("Hash")?,
            show: interface("Show")?,
            iterator: interface("Iterator")?,
            into_iterator: interface("IntoIterator")?,
            from_iterator: interface("FromIterator")?,
            vec: adt("Vec")?,
            string: adt("String")?,
            map: adt("Map")?,
            volatile: adt("VolatileCell")?,
            range: adt("Range")?,
            range_inclusive: adt("RangeInclusive")?,
            error: ty("error")?,
            owned_text: ty("String")?,
            writer: ty("Writer")?,
            shared: match in_library(modules, "std.sync", "Shared") {
                Some(Definition::Adt(adt)) => Some(adt),
                _ => None,
            },
            threads: ThreadItems::find(modules),
            c_float16: ty("c_float16")?,
            c_float128: ty("c_float128")?,
            c_longdouble: ty("c_longdouble").unwrap_or(Ty::F64),
            c_complex: adt("c_complex")?,
            c_vector: adt("c_vector")?,
        })
    }

    /// Whether it is one of the structs that stand for C's floats.
    pub fn is_c_float(&self, ty: Ty) -> bool {
        ty != Ty::F64 && [self.c_float16, self.c_float128, self.c_longdouble].contains(&ty)
    }
}
