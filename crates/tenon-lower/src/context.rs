//! What all threads share while they lower one program.

use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_base::{Diagnostic, Id, IdVec, Span};
use tenon_check::{
    Access, Bodies, Body, BodyId, Computation, ConstantId, Exit, FunctionId, Generics, Local, Operand, Program,
    Projection, Rvalue, StatementKind, Ty,
};
use tenon_ir::Type;

use crate::escape::Mentions;
use crate::hosting::Hosting;
use crate::item::Item;
use crate::options::{LowerOptions, Output};
use crate::repr::{Repr, Reprs};

/// Lowering an item stops at its first error. An error without a span is reported at the item's first use.
pub type Lowered<T> = Result<T, Box<Diagnostic>>;

pub fn refuse<T>(span: Span, message: impl Into<String>) -> Lowered<T> {
    Err(Box::new(Diagnostic::error(span, message)))
}

pub struct Context<'a> {
    pub program: &'a Program,
    pub output: Output,
    pub options: LowerOptions,
    /// The program is lowered only to find its errors, as for `tenon check`, so most of the code is thrown away.
    pub is_only_for_errors: bool,
    pub hosting: Hosting,
    pub word: Type,
    pub reprs: Reprs,
    /// The constant that the code is lowered for, if it is to run while compiling. Declarations may then be half
    /// resolved, and asking for one that the code does not need could make a false cycle.
    pub computation: Option<&'a Computation>,
    /// The library functions that `@noalloc` code reaches, each with the one that stands in for it. See `effects`.
    pub stand_ins: RwLock<FxHashMap<Item, FunctionId>>,
    /// Each `T` of which an interrupt handler reaches a `Mutex<T>`, where that makes a difference.
    pub critical: RwLock<FxHashSet<Ty>>,
    usages: RwLock<FxHashMap<(FunctionId, BodyId), Arc<Usage>>>,
}

/// How a body treats its locals, which decides when a large value can be shared instead of copied.
pub struct Usage {
    /// Some of the local's own storage is borrowed with `&+`.
    pub lent: IdVec<Local, bool>,
    /// The local holds this constant all its life.
    pub constant: IdVec<Local, Option<ConstantId>>,
    pub has_become: bool,
    mentions: OnceLock<Mentions>,
}

impl<'a> Context<'a> {
    pub fn new(program: &'a Program, output: Output) -> Context<'a> {
        Context::with_hosting(program, output, Hosting::guess(program, output))
    }

    pub fn for_constant(program: &'a Program, computation: &'a Computation) -> Context<'a> {
        let alone = Hosting { uses_c: false, is_threaded: false };
        Context { computation: Some(computation), ..Context::with_hosting(program, Output::Executable, alone) }
    }

    fn with_hosting(program: &'a Program, output: Output, hosting: Hosting) -> Context<'a> {
        let word = Type::word(program.target);
        Context {
            program,
            output,
            options: LowerOptions::default(),
            is_only_for_errors: false,
            hosting,
            computation: None,
            word,
            reprs: Reprs::new(program),
            stand_ins: RwLock::default(),
            critical: RwLock::default(),
            usages: RwLock::default(),
        }
    }

    pub fn repr(&self, ty: Ty, span: Span) -> Lowered<&Repr> {
        let repr = self.reprs.of(self.program, ty);
        repr.or_else(|error| refuse(span, format!("cannot make a value of `{}`: {error}", self.program.show(ty))))
    }

    pub fn is_copy(&self, ty: Ty) -> bool {
        self.program.is_copy(ty, &Generics::default())
    }

    /// `None` for a function without a body, and for one with errors.
    pub fn bodies(&self, function: FunctionId) -> Option<&'a Bodies> {
        match self.computation {
            None => self.program.bodies(function),
            Some(computation) if computation.function == function => Some(&computation.bodies),
            Some(_) => self.program.bodies_for_constant(function),
        }
    }

    pub fn body(&self, function: FunctionId, body: BodyId) -> Lowered<&'a Body> {
        let declared = self.program.function(function);
        match self.bodies(function) {
            Some(bodies) => Ok(&bodies[body]),
            None => refuse(declared.span, format!("`{}` has no usable body", declared.name)),
        }
    }

    pub fn prelude_function(&self, name: &str) -> Lowered<FunctionId> {
        let function = self.program.names.prelude_function(name);
        function.map_or_else(|| refuse(Span::NONE, format!("the library has no `{name}` for this target")), Ok)
    }

    pub fn stand_in(&self, item: &Item) -> Option<FunctionId> {
        self.stand_ins.read().unwrap_or_else(PoisonError::into_inner).get(item).copied()
    }

    pub fn is_critical(&self, ty: Ty) -> bool {
        self.critical.read().unwrap_or_else(PoisonError::into_inner).contains(&ty)
    }

    /// How many decisions the proofs of promises have made for lowering.
    pub fn stand_in_count(&self) -> usize {
        self.stand_ins.read().unwrap_or_else(PoisonError::into_inner).len()
            + self.critical.read().unwrap_or_else(PoisonError::into_inner).len()
    }

    pub fn usage(&self, function: FunctionId, body: BodyId) -> Lowered<Arc<Usage>> {
        if let Some(usage) = self.usages.read().unwrap_or_else(PoisonError::into_inner).get(&(function, body)) {
            return Ok(usage.clone());
        }
        let usage = Arc::new(Usage::of(self.body(function, body)?));
        self.usages.write().unwrap_or_else(PoisonError::into_inner).insert((function, body), usage.clone());
        Ok(usage)
    }

    /// Whether a large parameter is never written, so that a caller may pass the original instead of a copy. A function
    /// with a tail call does not qualify, since that may reuse the parameter's memory.
    pub fn only_reads(&self, function: FunctionId, body: BodyId, parameter: Local, ty: Ty) -> Lowered<bool> {
        // An impl that a constant calls may yet turn out to have too few parameters.
        let is_fixed = |body: &Body| body.locals.get(parameter.index()).is_some_and(|local| local.assigned_once);
        if !self.is_copy(ty) || !is_fixed(self.body(function, body)?) {
            return Ok(false);
        }
        let usage = self.usage(function, body)?;
        Ok(!usage.lent[parameter] && !usage.has_become)
    }
}

pub fn has_become(body: &Body) -> bool {
    body.blocks.iter().any(|block| matches!(block.exit, Exit::Become(..)))
}

impl Usage {
    fn of(body: &Body) -> Usage {
        let mut lent = IdVec::filled(false, body.locals.len());
        let mut constant = IdVec::filled(None, body.locals.len());
        for statement in &body.statements {
            match statement.kind {
                StatementKind::Assign(
                    _,
                    Rvalue::Borrow(Access::Write, place) | Rvalue::ViewClosure(Access::Write, place),
                ) => {
                    lent[place.local] |= body.steps(place).iter().all(|step| step.projection != Projection::Deref);
                }
                StatementKind::Assign(place, Rvalue::Use(Operand::Constant(value))) if place.step_count == 0 => {
                    constant[place.local] = Some(value);
                }
                _ => {}
            }
        }
        for (local, declared) in body.locals.entries() {
            if lent[local] || !declared.assigned_once {
                constant[local] = None;
            }
        }
        Usage { lent, constant, has_become: has_become(body), mentions: OnceLock::new() }
    }

    /// Few bodies need this, so it is worked out on demand.
    pub fn mentions(&self, body: &Body) -> &Mentions {
        self.mentions.get_or_init(|| Mentions::of(body))
    }
}
