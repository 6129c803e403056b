//! The error for a constant whose run did not reach a result, with the chain of calls that led there.

use tenon_base::{Diagnostic, Span};
use tenon_check::{BodyId, Computation, Program};
use tenon_interpret::{Halt, Memory};
use tenon_ir::{Symbol, TrapKind};

use super::host::{Cause, Code};
use super::{MAX_DEPTH, MAX_MEMORY, MAX_STEPS};
use crate::context::Context;
use crate::item::Item;

/// An error shows only the start and the end of a longer chain of calls.
const MAX_CALLS_SHOWN: usize = 12;
/// The most characters of a trap's own text that are shown.
const MAX_TEXT: usize = 500;

/// A call that had not returned, and the source position that it had got to.
#[derive(Clone, Copy, PartialEq)]
pub struct Call<'a> {
    pub item: &'a Item,
    pub position: u32,
}

/// `None` if the cause has been reported already. The first of the calls is that of the constant itself.
pub fn halt(
    code: &Code,
    computation: &Computation,
    memory: &Memory,
    halt: Halt,
    cause: Option<Cause>,
    calls: &[Call],
) -> Option<Diagnostic> {
    let (context, program) = (code.context, code.context.program);
    let is_shown = |item: &Item| {
        item.source().is_some_and(|(id, _)| {
            matches!(item, Item::Code(..) | Item::Spread(..))
                && (id == computation.function || !program.names.modules.in_std(program.function(id).module))
        })
    };
    let is_in_library = calls.last().is_some_and(|call| !is_shown(call.item));
    let effect = |action: &str| {
        let note = "a constant is computed while compiling, so it can only call functions that have no effects";
        (format!("a constant cannot have effects, but this one {action}"), "does so here", Some(note))
    };
    let limit = |message: String| (message, "had got this far", Some("if it is not endless, compute it at run time"));
    let (message, verb, note) = match (halt, cause) {
        // Code with a type that has errors cannot be lowered.
        (_, Some(Cause::Reported | Cause::Refused(_))) if program.names.diagnostics.has_errors() => return None,
        (_, Some(Cause::Refused(refusal))) => (refusal.message, "needs that here", None),
        (_, Some(Cause::EndlessSpecialisation)) => {
            ("specialising this never ends, or makes types that are too large".into(), "needs a larger type here", None)
        }
        (Halt::Trapped { kind, details, .. }, _) => (trap(context, memory, kind, details), "traps here", None),
        (Halt::OutOfFuel, _) => limit(format!("this constant takes more than {} million steps", MAX_STEPS / 1_000_000)),
        (Halt::TooDeep, _) => limit(format!("this constant's calls nest more than {MAX_DEPTH} deep")),
        (Halt::OutOfMemory, _) if context.word.bytes() == 4 => limit(format!(
            "this constant needs more than {} MiB of memory, or than a 32-bit target has room for",
            MAX_MEMORY >> 20
        )),
        (Halt::OutOfMemory, _) => limit(format!("this constant needs more than {} MiB of memory", MAX_MEMORY >> 20)),
        (Halt::Import(Symbol::Function(id)), _) if code.item(id.0).is_own_import(program) => {
            effect(&format!("calls the C function `{}`", code.item(id.0).name(program)))
        }
        (Halt::Import(Symbol::Global(id)), _)
            if let Item::Static(global) = *code.item(id.0)
                && !program.names.modules.in_std(program.global(global).module) =>
        {
            effect(&format!("uses the static `{}`", program.global(global).name))
        }
        (Halt::Import(Symbol::Global(id)), _) if let item @ Item::C(..) = code.item(id.0) => {
            effect(&format!("uses the C variable `{}`", item.name(program)))
        }
        (_, Some(Cause::Effect(action))) => effect(action),
        (_, Some(Cause::SystemCall)) if !is_in_library => effect("makes a system call"),
        // Apart from the heap, the library's statics and imports all serve I/O.
        (Halt::Import(_), _) | (_, Some(Cause::SystemCall)) => effect("does I/O"),
        (Halt::Fault(fault), _) => (format!("undefined behaviour in a constant: {fault}"), "does so here", None),
        (Halt::Returned(_) | Halt::Host | Halt::Deadlock, _) => {
            ("this cannot be computed while compiling".into(), "stops here", None)
        }
    };

    // The library's internal calls would not help the user. Each step is a call in the user's code, and its callee.
    let mut steps: Vec<(Call, Option<&Item>)> = Vec::new();
    for (index, call) in calls.iter().enumerate().filter(|(_, call)| is_shown(call.item)) {
        let is_named = |item: &&Item| matches!(item, Item::Code(..) | Item::Spread(..));
        steps.push((*call, calls[index + 1..].iter().map(|next| next.item).find(is_named)));
    }
    let count = steps.len();
    steps.dedup();

    let name = |item: &Item| describe(program, computation, item);
    let place = |call: &Call| span_at(context, call).unwrap_or(computation.span);
    let mut error = Diagnostic::error(steps.first().map_or(computation.span, |step| place(&step.0)), message);
    let (mut chain, mut labelled) = (Vec::new(), Vec::new());
    for (index, (call, callee)) in steps.iter().enumerate() {
        if index >= MAX_CALLS_SHOWN / 2 && index + MAX_CALLS_SHOWN / 2 < steps.len() {
            chain.extend((index == MAX_CALLS_SHOWN / 2).then(|| "...".to_owned()));
            continue;
        }
        // The library may have called back.
        if index > 0 && steps[index - 1].1 != Some(call.item) {
            chain.push(name(call.item));
        }
        chain.extend(callee.map(name));
        error = match callee {
            _ if labelled.contains(&call.position) => error,
            Some(callee) if index == 0 => error.label(format!("calls {}", name(callee))),
            None if index == 0 => error,
            Some(callee) => error.related(place(call), format!("{} calls {}", name(call.item), name(callee))),
            None => error.related(place(call), format!("{} {verb}", name(call.item))),
        };
        labelled.push(call.position);
    }
    if chain.len() > 1 {
        let repeats = if count > steps.len() { ", with recursion left out" } else { "" };
        error = error.note(format!("the chain of calls is {}{repeats}", chain.join(" -> ")));
    }
    Some(note.into_iter().fold(error, Diagnostic::note))
}

fn describe(program: &Program, computation: &Computation, item: &Item) -> String {
    match *item {
        Item::Code(function, BodyId::FUNCTION, _) if function == computation.function => "the constant".to_owned(),
        Item::Code(_, BodyId::FUNCTION, _) | Item::Spread(..) => {
            let name = item.name(program);
            // Type arguments that grow with each call would fill the screen.
            let end = name.find('<').filter(|_| name.len() > 100).unwrap_or(name.len());
            format!("`{}`", &name[..end])
        }
        _ => "a closure".to_owned(),
    }
}

/// The IR keeps only where an expression starts. Its statement knows where it ends.
fn span_at(context: &Context, call: &Call) -> Option<Span> {
    let (function, _) = call.item.source().filter(|_| call.position != 0)?;
    let anchor = context.program.function(function).anchor();
    let statements = context.bodies(function)?.iter().flat_map(|body| &body.statements);
    let assignments = statements.filter(|it| matches!(it.kind, tenon_check::StatementKind::Assign(..)));
    let spans = assignments.map(|it| anchor.absolute(it.span)).filter(|span| span.start == call.position);
    Some(spans.max().unwrap_or(Span::point(call.position)))
}

/// The words are those that the same trap prints at run time.
fn trap(context: &Context, memory: &Memory, kind: TrapKind, [first, second]: [u64; 2]) -> String {
    let cause = match kind {
        TrapKind::Text => {
            let text = String::from_utf8_lossy(memory.read(first, second).unwrap_or_default());
            // The text may be a dependency's, and must not steer the terminal.
            let shown = text.chars().take(MAX_TEXT).map(|it| if it.is_control() { ' ' } else { it });
            return format!("trap in a constant: {}", shown.collect::<String>());
        }
        TrapKind::Index | TrapKind::SignedIndex => {
            let index = if kind == TrapKind::Index { i128::from(first) } else { context.word.signed(first).into() };
            return format!("index out of bounds in a constant (index {index}, length {second})");
        }
        TrapKind::Overflow => "integer overflow",
        TrapKind::DivisionByZero => "division by zero",
        TrapKind::Shift => "shift out of range",
        TrapKind::Conversion => "conversion out of range",
        TrapKind::UnwrappedNone => "unwrapped none",
        TrapKind::UnwrappedFailure => "unwrapped failure",
    };
    format!("{cause} in a constant")
}
