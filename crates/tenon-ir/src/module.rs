//! A whole program: its functions, its globals, and which functions are the runtime.

use std::sync::Arc;

use tenon_base::{IdVec, SourceMap, Target};

use crate::debug::{DebugInfo, Details};
use crate::{Align, Body, FunctionId, GlobalId, Helper, Signature, Type};

/// The name of the global that a back end replaces with its table for backtraces.
pub const CALL_TABLE: &str = "std.call_table";
/// The name of the global that a back end replaces with the stack bound of each thread.
pub const THREAD_STACKS: &str = "std.thread_stacks";
/// The name of the global that a back end replaces with the layout of a board's image.
pub const IMAGE_FACTS: &str = "std.image_facts";
/// The library's exports that an image's stubs enter: at a reset, at a fault, and before and after a handler.
pub const IMAGE_ENTRIES: [&str; 4] = ["tenon_reset", "tenon_fault", "tenon_enter_interrupt", "tenon_leave_interrupt"];
/// The name of the global that holds each source file's name and a NUL. A back end leaves out those that it never prints.
pub const FILE_NAMES: &str = "std.file_names";
/// The name of every string literal.
pub const TEXT: &str = "text";

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Linkage {
    /// Its name is only for people, and need not be unique.
    #[default]
    Local,
    Export,
    Import,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Inline {
    #[default]
    Auto,
    Never,
    /// Every direct call is inlined, at every level, unless the function reaches itself through such calls alone.
    Always,
    /// As `Always`, and the inlined instructions take the origin of the call.
    AtCaller,
}

impl Inline {
    pub fn is_forced(self) -> bool {
        matches!(self, Inline::Always | Inline::AtCaller)
    }
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Declaration {
    pub name: Arc<str>,
    pub signature: Signature,
    pub linkage: Linkage,
    pub inline: Inline,
    /// Rarely called.
    pub cold: bool,
    pub no_return: bool,
    /// Marked `@runtime`: it starts the program or reports a trap, and backtraces leave it out.
    pub is_runtime: bool,
    /// Marked `@outermost`: a backtrace stops at the call of this function.
    pub is_outermost: bool,
    pub section: Option<Arc<str>>,
    /// The shared library that an import comes from, unless that is the platform's C library.
    pub library: Option<Arc<str>>,
    /// Where the source declares it, or 0.
    pub position: u32,
    /// From `@stack`: the most stack that it may use, callees included. On an import, the figure is trusted.
    pub stack: Option<u64>,
    /// From `@system_stack`: the stack to assume for each system function that it reaches and that has no `@stack`.
    pub system_stack: Option<u64>,
    /// An import that the standard library declares. It does not retain the pointers that it is given.
    pub is_system: bool,
    /// Compile it even if it is unreachable, so that its stack use can be measured.
    pub kept: bool,
    /// It is the first function of the program that a thread runs.
    pub is_thread: bool,
    /// It is an interrupt handler in the vector table.
    pub vector: Option<tenon_base::Vector>,
    pub details: Option<Arc<Details>>,
}

impl Declaration {
    /// A local function without attributes.
    pub fn new(name: impl Into<Arc<str>>, signature: Signature) -> Declaration {
        Declaration {
            name: name.into(),
            signature,
            linkage: Linkage::Local,
            inline: Inline::Auto,
            cold: false,
            no_return: false,
            is_runtime: false,
            is_outermost: false,
            section: None,
            library: None,
            position: 0,
            stack: None,
            system_stack: None,
            is_system: false,
            kept: false,
            is_thread: false,
            vector: None,
            details: None,
        }
    }

    /// Whether C or the hardware may call it.
    pub fn is_root(&self) -> bool {
        self.linkage == Linkage::Export || self.vector.is_some()
    }

    /// Whether a call with these types, of C's convention or of Tenon's own, may name this function.
    pub fn accepts(
        &self,
        arguments: impl Iterator<Item = Type>,
        results: impl Iterator<Item = Type>,
        is_foreign: bool,
    ) -> bool {
        // One C symbol may be called with several signatures: a variadic one always is.
        is_foreign == self.signature.foreign.is_some()
            && (self.linkage == Linkage::Import && is_foreign || self.signature.accepts(arguments, results))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Symbol {
    Function(FunctionId),
    Global(GlobalId),
}

/// The word at `offset`, whose bytes are zero, holds the address of `symbol` plus `addend`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Relocation {
    pub offset: u32,
    pub symbol: Symbol,
    pub addend: i32,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Contents {
    /// Relocations ascend by offset.
    Bytes { bytes: Vec<u8>, relocations: Vec<Relocation> },
    /// This many zero bytes. An import has these contents, for its size alone.
    Zeroed(u64),
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Global {
    pub name: Arc<str>,
    pub contents: Contents,
    pub writable: bool,
    pub align: Align,
    pub linkage: Linkage,
    pub section: Option<Arc<str>>,
}

impl Global {
    /// A local, read-only global.
    pub fn constant(name: impl Into<Arc<str>>, bytes: Vec<u8>, relocations: Vec<Relocation>, align: Align) -> Global {
        let contents = Contents::Bytes { bytes, relocations };
        Global { name: name.into(), contents, writable: false, align, linkage: Linkage::Local, section: None }
    }

    pub fn size(&self) -> u64 {
        match &self.contents {
            Contents::Bytes { bytes, .. } => bytes.len() as u64,
            Contents::Zeroed(size) => *size,
        }
    }

    pub fn relocations(&self) -> &[Relocation] {
        match &self.contents {
            Contents::Bytes { relocations, .. } => relocations,
            Contents::Zeroed(_) => &[],
        }
    }

    /// Changes every reference to the rest of the module.
    pub fn renumber(
        &mut self,
        mut function: impl FnMut(FunctionId) -> FunctionId,
        mut global: impl FnMut(GlobalId) -> GlobalId,
    ) {
        let Contents::Bytes { relocations, .. } = &mut self.contents else { return };
        for relocation in relocations {
            match &mut relocation.symbol {
                Symbol::Function(id) => *id = function(*id),
                Symbol::Global(id) => *id = global(*id),
            }
        }
    }
}

/// The library functions that generated code calls. All use Tenon's own calling convention.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Runtime {
    /// `(stack_pointer)`: an executable's entry stub calls it, and it never returns.
    pub start: Option<FunctionId>,
    /// `(kind | file << 8: i32, line: i32, column: i32, detail, detail)`: never returns.
    pub trap: Option<FunctionId>,
    /// The same, for code in ESP-IDF's instruction RAM, which may run while flash cannot be read.
    pub trap_in_ram: Option<FunctionId>,
    /// `(to, from, size)`: the ranges may overlap.
    pub block_copy: Option<FunctionId>,
    /// `(to, byte: i8, size)`.
    pub block_fill: Option<FunctionId>,
    /// `(size, align) -> pointer`: a new object, never null. A call whose result is unused may be removed.
    pub allocate: Option<FunctionId>,
    /// `(pointer, size, align)`.
    pub release: Option<FunctionId>,
    /// `(pointer, old_size, new_size, align) -> pointer`.
    pub reallocate: Option<FunctionId>,
    /// `() -> count`.
    pub live_blocks: Option<FunctionId>,
    /// `() -> word`: returns its caller's frame pointer, where a backtrace starts. The back end supplies its code.
    pub own_frame: Option<FunctionId>,
    /// The software arithmetic routines, indexed by [`Helper`]. Only a 32-bit target has them.
    pub helpers: [Option<FunctionId>; Helper::ALL.len()],
}

impl Runtime {
    /// Every role, with its name in the text form.
    pub fn roles_mut(&mut self) -> impl Iterator<Item = (&'static str, &mut Option<FunctionId>)> {
        let roles = [
            ("start", &mut self.start),
            ("trap", &mut self.trap),
            ("trap_in_ram", &mut self.trap_in_ram),
            ("block_copy", &mut self.block_copy),
            ("block_fill", &mut self.block_fill),
            ("allocate", &mut self.allocate),
            ("release", &mut self.release),
            ("reallocate", &mut self.reallocate),
            ("live_blocks", &mut self.live_blocks),
            ("own_frame", &mut self.own_frame),
        ];
        roles.into_iter().chain(Helper::ALL.iter().map(|helper| helper.name()).zip(&mut self.helpers))
    }

    /// The roles that are filled.
    pub fn roles(mut self) -> impl Iterator<Item = (&'static str, FunctionId)> {
        self.roles_mut().filter_map(|(name, function)| Some((name, (*function)?))).collect::<Vec<_>>().into_iter()
    }

    pub fn is_heap_function(&self, function: FunctionId) -> bool {
        [self.allocate, self.release, self.reallocate, self.live_blocks].contains(&Some(function))
    }
}

#[derive(Clone, Debug)]
pub struct Module {
    pub target: Target,
    pub sources: Arc<SourceMap>,
    pub functions: IdVec<FunctionId, Declaration>,
    /// One for each declaration. Only an import has no body.
    pub bodies: IdVec<FunctionId, Option<Body>>,
    pub globals: IdVec<GlobalId, Global>,
    pub runtime: Runtime,
    /// Present if the output is to describe itself to debuggers.
    pub debug: Option<Arc<DebugInfo>>,
    /// Whether return addresses are also kept on a shadow call stack.
    pub has_shadow_stack: bool,
}

impl Module {
    pub fn new(target: Target, sources: Arc<SourceMap>) -> Module {
        Module {
            target,
            sources,
            functions: IdVec::new(),
            bodies: IdVec::new(),
            globals: IdVec::new(),
            runtime: Runtime::default(),
            debug: None,
            has_shadow_stack: false,
        }
    }

    pub fn word(&self) -> Type {
        Type::word(self.target)
    }

    pub fn add_function(&mut self, declaration: Declaration, body: Option<Body>) -> FunctionId {
        self.bodies.push(body);
        self.functions.push(declaration)
    }

    /// The first function of this name.
    pub fn function_named(&self, name: &str) -> Option<FunctionId> {
        self.functions.entries().find(|(_, declaration)| *declaration.name == *name).map(|(id, _)| id)
    }
}
