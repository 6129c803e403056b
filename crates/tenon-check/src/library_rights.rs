//! Checks that the standard library says which right each of its functions needs.
//!
//! A dependency is refused only for naming a function that has a `@needs`, so a missing mark would be a hole. This
//! follows each function's calls, through those without a mark, to see what it really reaches:
//!
//! - Whatever a program can call must have a mark if it reaches the system, or anything that needs a right.
//! - A mark must cover the marks that its function reaches, apart from what `@waives` names.
//! - A method that is called unnamed, through an interface or as a `drop`, needs no more than its caller was asked for.
//!
//! It runs only when the whole library is checked, as a test does for every platform.

use rustc_hash::FxHashSet;
use tenon_base::{Diagnostic, IdVec, Rights};
use tenon_body::{BodyTable, Call, Callee, Exit, Rvalue, StatementKind};
use tenon_names::{FunctionId, FunctionRole, Owner};
use tenon_types::{AdtKind, FunctionKind, Items, TyKind, Value};

/// What one function's own code uses.
#[derive(Default)]
struct Uses {
    functions: Vec<FunctionId>,
    /// It calls C or the kernel, or uses a static, which may hold what the system gave the program.
    system: bool,
}

/// What a function reaches before any mark.
#[derive(Default)]
struct Reach {
    rights: Rights,
    /// The calls that lead to the system, or to a right. It is empty if there are neither.
    chain: Vec<FunctionId>,
}

pub(crate) fn check(items: &Items, bodies: &BodyTable) {
    let in_std = |module| items.names.modules.in_std(module);
    let uses = |id| if in_std(items.function(id).module) { uses_of(items, bodies, id) } else { Uses::default() };
    let uses: IdVec<FunctionId, Uses> = items.function_ids().map(uses).collect();
    for id in items.function_ids().filter(|&id| in_std(items.function(id).module)) {
        if let Some(diagnostic) = check_function(items, &uses, id) {
            items.report(diagnostic.note("see \"Rights\" in docs/internals/library.md"));
        }
    }
    for id in items.global_ids().filter(|&id| items.names.syntax.globals[id].header.public) {
        let (global, mut held) = (items.global(id), Uses::default());
        held.add_value(&global.value);
        if in_std(global.module) && !held.functions.is_empty() {
            items.error(
                global.span,
                "a public constant of the library cannot hold a function, since it has no `@needs`",
            );
        }
    }
}

fn check_function(items: &Items, uses: &IdVec<FunctionId, Uses>, id: FunctionId) -> Option<Diagnostic> {
    let function = items.function(id);
    let (name, needs, waives) = (&function.name, function.attributes.needs, function.attributes.waives);
    let refuse = |message: String| Some(Diagnostic::error(function.span, message));
    let unnamed = rights_when_unnamed(items, id);
    // Only `unsafe` code can call an `unsafe fn`, and that right can be turned into any other.
    let is_entry = (function.public || unnamed.is_some()) && !function.is_unsafe;
    if needs.is_none() && !is_entry && waives.is_empty() {
        return None;
    }
    let Reach { rights, chain } = reach(items, uses, id);
    let chain: Vec<String> = chain.iter().map(|&step| format!("`{}`", items.function_name(step, &[]))).collect();
    let with_chain = |diagnostic: Diagnostic| diagnostic.note(format!("it gets there by {}", chain.join(" -> ")));
    let Some(needs) = needs else {
        if chain.is_empty() && waives.is_empty() {
            return None;
        }
        return refuse(format!("`{name}` reaches the system, so it must say what it `@needs`")).map(with_chain);
    };
    let (missing, excess) = (rights - waives - needs, needs - unnamed.unwrap_or(needs));
    if !missing.is_empty() {
        refuse(format!("`{name}` uses {}, which its `@needs` lacks", missing.describe())).map(with_chain)
    } else if !excess.is_empty() {
        refuse(format!("`{name}` can be called without being named, so it cannot need {}", excess.describe()))
    } else if needs.is_empty() && !waives.is_empty() && has_forgeable_receiver(items, id) {
        refuse(format!("`{name}` takes its receiver as proof of a right, but any package can make such a value"))
    } else {
        None
    }
}

/// If code can run the function without naming it, the rights that such code is asked for.
fn rights_when_unnamed(items: &Items, id: FunctionId) -> Option<Rights> {
    let (function, role) = (items.function(id), items.names.syntax.functions[id].syntax.role);
    if matches!(role, FunctionRole::Drop | FunctionRole::Default) {
        return Some(Rights::NONE);
    }
    let Owner::Impl(block) = function.owner else { return None };
    let (interface, _) = items.implementation(block).interface.as_ref()?;
    let declared = items.method_named(&items.interface(*interface).methods, &function.name)?;
    Some(items.function(declared).attributes.needs.unwrap_or_default())
}

/// Whether the receiver is of a public type that a literal outside the library can make.
fn has_forgeable_receiver(items: &Items, id: FunctionId) -> bool {
    let function = items.function(id);
    let (true, Owner::Impl(block)) = (function.has_receiver, function.owner) else { return false };
    let &TyKind::Adt(id, _) = items.kind(items.implementation(block).subject) else { return true };
    let (adt, syntax) = (items.adt(id), &items.names.syntax);
    let is_sealed = adt.kind == AdtKind::Struct
        && (0..).zip(&adt.variants[0].fields).any(|(at, it)| !it.public && !syntax.defaults.contains_key(&(id, 0, at)));
    syntax.adts[id].header.public && !is_sealed
}

/// Searches breadth first. The chain leads to a right that is not declared, if there is one.
fn reach(items: &Items, uses: &IdVec<FunctionId, Uses>, start: FunctionId) -> Reach {
    let own = &items.function(start).attributes;
    let declared = own.needs.unwrap_or_default() | own.waives;
    let (mut found, mut seen) = (vec![(start, None)], FxHashSet::from_iter([start]));
    let (mut rights, mut to_right, mut to_system, mut next) = (Rights::NONE, None, None, 0);
    while let Some(&(id, _)) = found.get(next) {
        if let Some(needs) = items.function(id).attributes.needs.filter(|_| id != start) {
            rights = rights | needs;
            to_right = to_right.or((!(needs - declared).is_empty()).then_some(next));
        } else {
            to_system = to_system.or(uses[id].system.then_some(next));
            found.extend(uses[id].functions.iter().filter(|&&used| seen.insert(used)).map(|&used| (used, Some(next))));
        }
        next += 1;
    }
    let mut chain: Vec<_> =
        std::iter::successors(to_right.or(to_system), |&at| found[at].1).map(|at| found[at].0).collect();
    chain.reverse();
    Reach { rights, chain }
}

fn uses_of(items: &Items, bodies: &BodyTable, id: FunctionId) -> Uses {
    let function = items.function(id);
    let is_hardware = function.kind == FunctionKind::Intrinsic && function.name.contains("volatile");
    let mut uses = Uses { system: is_hardware || matches!(function.kind, FunctionKind::Extern(_)), ..Uses::default() };
    for body in bodies.get(items, id).into_iter().flat_map(|bodies| bodies.iter()) {
        body.constants.iter().for_each(|(value, _)| uses.add_value(value));
        for statement in &body.statements {
            match &statement.kind {
                StatementKind::Assign(_, Rvalue::Call(call)) => uses.add_call(call),
                &StatementKind::Assign(_, Rvalue::Static(global)) => {
                    uses.system |= items.global(global).is_var;
                    uses.add_value(&items.global(global).value);
                }
                _ => {}
            }
        }
        for block in body.blocks.iter() {
            if let Exit::Become(call, _) = &block.exit {
                uses.add_call(call);
            }
        }
        uses.system |= body.locals.iter().any(|local| matches!(items.kind(local.ty), TyKind::CFunction { .. }));
    }
    uses
}

impl Uses {
    fn add_call(&mut self, call: &Call) {
        if let Callee::Function(function, _) = call.callee {
            self.functions.push(function);
        }
        self.system |= matches!(call.callee, Callee::Syscall);
    }

    fn add_value(&mut self, value: &Value) {
        match value {
            Value::Function(function, _) => self.functions.push(*function),
            Value::Aggregate { fields: parts, .. } | Value::Slice(parts) => {
                parts.iter().for_each(|part| self.add_value(part))
            }
            Value::Repeat(part) | Value::Borrow(part) => self.add_value(part),
            _ => {}
        }
    }
}
