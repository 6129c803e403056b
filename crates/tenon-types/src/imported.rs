//! What is known of the items that came from C headers, beyond what their Tenon declarations say.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tenon_base::Span;
use tenon_c::code::{Definition, Routine, Symbol};
use tenon_names::{AdtId, FunctionId, GlobalId, HeaderUse, ModuleId};

use crate::ty::Ty;

#[derive(Default)]
pub struct Headers {
    pub records: FxHashMap<AdtId, Record>,
    pub functions: FxHashMap<FunctionId, Function>,
    pub globals: FxHashMap<GlobalId, Global>,
    pub uses: Vec<HeaderUse>,
    pub volatile: VolatileScalars,
    pub units: FxHashMap<ModuleId, Unit>,
    /// The code of each use of a macro. Threads add to it in any order.
    routines: boxcar::Vec<(ModuleId, Routine)>,
    /// The symbols that the headers' own code needs from libraries, each with its header and the use that needs it.
    pub externals: boxcar::Vec<(Arc<Definition>, ModuleId, Span)>,
}

/// A header, which stays open so that macros can be expanded where they are used.
pub struct Unit {
    pub import: tenon_c::Import,
    /// The struct or union that each of its records has become.
    pub records: FxHashMap<tenon_c::RecordId, AdtId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct RoutineId(usize);

impl Headers {
    pub fn add_routine(&self, header: ModuleId, routine: Routine) -> RoutineId {
        RoutineId(self.routines.push((header, routine)))
    }

    pub fn routine(&self, id: RoutineId) -> &(ModuleId, Routine) {
        &self.routines[id.0]
    }

    pub fn note_externals(&self, externals: Vec<Arc<Definition>>, header: ModuleId, span: Span) {
        externals.into_iter().for_each(|external| _ = self.externals.push((external, header, span)));
    }

    pub fn definition(&self, header: ModuleId, symbol: &Symbol) -> Arc<Definition> {
        self.units[&header].import.definition(symbol).expect("compiled code refers only to what is defined")
    }

    /// The span of the header's name in its `use c`.
    pub fn span_of(&self, header: ModuleId) -> Span {
        self.uses.iter().find(|it| it.header == header).map_or(Span::NONE, |it| it.import.header.span)
    }

    pub fn is_read_only_variable(&self, global: GlobalId) -> bool {
        matches!(self.globals.get(&global), Some(Global::Variable { is_const: true, .. }))
    }
}

/// What a C pointer points to, where Tenon's `*u8` does not tell.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Pointee {
    Void,
    Char,
    #[default]
    AsWritten,
}

pub struct Record {
    pub header: ModuleId,
    /// As C writes it, if it has a name there.
    pub name: Option<String>,
    /// The error says why the type is opaque.
    pub layout: Result<RecordLayout, String>,
    pub members: FxHashMap<String, Member>,
    /// One for each field.
    pub pointees: Vec<Pointee>,
    /// One for each field.
    pub volatile_fields: Vec<bool>,
    /// Some field is volatile, at any depth.
    pub holds_volatile: bool,
    /// Some header has a volatile object of this type.
    pub is_volatile: bool,
    pub bit_units: Vec<BitUnit>,
}

pub struct RecordLayout {
    pub size: u64,
    pub align: u32,
    /// One for each field.
    pub offsets: Vec<u64>,
    /// Its C type when it is passed or returned by value, or why it cannot be.
    pub passed: Result<tenon_abi::Type, String>,
}

pub enum Member {
    Field(u32),
    Bits(Bits),
    /// A member inside an anonymous struct or union, or one that a macro abbreviates: the names that lead to it.
    Path(Vec<String>),
    Refused(String),
}

/// A bit-field, in a hidden field that is an array of bytes.
#[derive(Clone, Copy)]
pub struct Bits {
    pub field: u32,
    pub shift: u32,
    pub width: u32,
    pub ty: Ty,
    /// The aligned integer of its declared type that holds it, if that overlaps no ordinary member.
    pub unit: Option<BitUnit>,
}

/// The integer through which some volatile bit-fields are read and written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct BitUnit {
    /// The hidden field of bytes that lies in it.
    pub field: u32,
    /// Its offset in the record, in bytes.
    pub offset: u32,
    pub ty: Ty,
}

/// The scalars that some imported declaration makes volatile. Each size in bytes is one bit.
#[derive(Clone, Copy, Default)]
pub struct VolatileScalars {
    /// The sizes of volatile integers, including `bool` and pointers.
    pub integers: u64,
    pub floats: u64,
}

/// Where a function or variable comes from.
pub struct Origin {
    pub symbol: String,
    pub header: ModuleId,
    /// The first mention.
    pub span: Span,
}

pub struct Function {
    pub origin: Origin,
    /// One for each parameter.
    pub pointees: Vec<Pointee>,
    /// If the header defines it, its index among the header's functions.
    pub inline: Option<usize>,
    /// If it is declared as `f()`, a call with arguments is compiled as C would compile it.
    pub unprototyped: Option<Macro>,
}

/// A name whose every use is compiled as C: a macro, or something that takes code to reach.
pub struct Macro {
    pub header: ModuleId,
    pub name: String,
}

pub enum Global {
    /// A macro or enumerator. Like a literal, it takes the type that its context wants.
    Constant {
        /// A float's value in C. A `long double` would be rounded twice on its way through `f64`.
        exact: Option<tenon_c::Real>,
    },
    Variable {
        origin: Origin,
        is_const: bool,
        is_volatile: bool,
        /// It is an array of unknown length, so its name stands for its address.
        is_address: bool,
    },
    Macro(Macro),
}
