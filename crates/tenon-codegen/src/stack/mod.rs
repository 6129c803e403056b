//! How much stack each function needs at worst, from the frames and the calls of the finished machine code.
//!
//! A function needs the most of: its own frame; what it holds at a call, plus what the callee needs; and what the
//! callee of a tail call needs. So a cycle has a bound only if all its calls are tail calls.

mod callees;
mod promises;
mod solve;

use tenon_base::IdVec;
use tenon_ir::{FunctionId, Linkage, Module, Origin, Symbol};

use self::callees::Callees;
use self::solve::{Answers, solve};
use crate::emit::{CallKind, CallSite};
use crate::frame::STACK_ALIGN;
use crate::rounds::{Functions, referred_by};

/// Why a function has no bound.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Unbounded {
    /// This function leads back to itself.
    Recursion(FunctionId),
    /// This `extern` function promises nothing.
    Extern(FunctionId),
    /// This function calls through a C function pointer.
    CPointer(FunctionId),
    /// This function calls a closure or a `dyn` method that no code in the program supplies.
    Unsupplied(FunctionId),
}

impl Unbounded {
    pub fn reason(self, module: &Module) -> String {
        let name = |function: FunctionId| &module.functions[function].name;
        match self {
            Unbounded::Recursion(at) => format!("recursion: `{}` can call itself", name(at)),
            Unbounded::Extern(at) => format!("`{}` is an `extern` function without `@stack`", name(at)),
            Unbounded::CPointer(at) => format!("`{}` calls through an `extern fn` pointer", name(at)),
            Unbounded::Unsupplied(at) => {
                format!("`{}` calls a closure or `dyn` value that depends on its caller", name(at))
            }
        }
    }
}

/// One way on from a function.
#[derive(Clone, Copy, Debug)]
struct Edge {
    to: Result<FunctionId, Unbounded>,
    /// What the caller keeps on the stack meanwhile.
    held: u64,
    kind: CallKind,
    origin: Origin,
}

/// One function on a path.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub function: FunctionId,
    /// What it adds to the depth.
    pub bytes: u64,
    /// How it goes on, and from which position in its own source.
    pub call: Option<(CallKind, u32)>,
}

#[derive(Debug)]
pub struct Stacks {
    frames: IdVec<FunctionId, u64>,
    ships: IdVec<FunctionId, bool>,
    /// What may be written below the deepest frame.
    overhang: u64,
    /// Among the functions that the output holds, and among all.
    answers: [Answers; 2],
    /// Under the trap function, whose own checks cannot fail.
    trapping: Answers,
    trap: Option<FunctionId>,
}

impl Stacks {
    /// `module` is the one that was compiled, before any legalisation.
    pub(crate) fn measure(module: &Module, functions: &Functions) -> Stacks {
        let frames: IdVec<FunctionId, u64> = (functions.iter().zip(&*module.functions))
            .map(|(compiled, declared)| {
                compiled.as_ref().map_or(declared.stack.unwrap_or(0), |it| it.frame.reach().into())
            })
            .collect();
        let ships = shipped(module, functions);
        let mut callees = Callees::new(module);
        callees.add(module.functions.ids().filter(|&id| ships[id]), |_| false);
        let graph = call_graph(module, functions, &callees);
        let trapping = solve(&frames, &graph, None);
        let of_shipped = solve(&frames, &graph, Some(&trapping));

        let mut is_called = IdVec::filled(false, frames.len());
        for (caller, compiled) in functions.entries() {
            for reference in compiled.iter().flat_map(|compiled| &compiled.code.references) {
                if let Symbol::Function(callee) = reference.symbol {
                    is_called[callee] |= callee != caller;
                }
            }
        }
        callees.add(module.functions.ids().filter(|&id| !ships[id]), |id| !is_called[id]);
        let of_all = solve(&frames, &call_graph(module, functions, &callees), Some(&trapping));
        let window = module.target.abi().convention().frame().window.as_ref();
        let overhang = window.map_or(0, |window| window.spill_below_stack_pointer.into());
        Stacks { frames, ships, overhang, answers: [of_shipped, of_all], trapping, trap: module.runtime.trap }
    }

    /// For an import, what it promises.
    pub fn frame(&self, function: FunctionId) -> u64 {
        self.frames[function]
    }

    /// Whether the output holds the function. One that is unused, or inlined everywhere, is only measured.
    pub fn ships(&self, function: FunctionId) -> bool {
        self.ships[function]
    }

    pub fn worst(&self, function: FunctionId) -> Result<u64, Unbounded> {
        self.answers_for(function)[function].worst.map(|bytes| bytes.saturating_add(self.overhang))
    }

    fn answers_for(&self, function: FunctionId) -> &Answers {
        if self.trap == Some(function) { &self.trapping } else { &self.answers[usize::from(!self.ships[function])] }
    }

    /// The calls that need the most, or that have no bound. A path through a cycle ends where it closes.
    pub fn path(&self, module: &Module, mut function: FunctionId) -> Vec<Step> {
        let (mut answers, mut steps) = (self.answers_for(function), Vec::new());
        let (outcome, mut is_in_cycle) = (answers[function].worst, false);
        loop {
            let closes = outcome == Err(Unbounded::Recursion(function)) && std::mem::replace(&mut is_in_cycle, true);
            let next = answers[function].next.filter(|_| !closes);
            let call = next.map(|edge| (edge.kind, outermost(module, function, edge.origin)));
            let bytes = next.map_or(self.frames[function] + self.overhang, |edge| edge.held);
            steps.push(Step { function, bytes, call });
            let Some(Edge { to: Ok(callee), kind, .. }) = next else { return steps };
            if kind == CallKind::Trap {
                answers = &self.trapping;
            }
            function = callee;
        }
    }
}

/// The position in the function's own source that led to an origin.
fn outermost(module: &Module, function: FunctionId, origin: Origin) -> u32 {
    let Some(body) = &module.bodies[function] else { return 0 };
    let chain = std::iter::successors(Some(origin), |origin| Some(body.scopes[origin.scope?].call));
    // An export is a wrapper around its own body, and both have one position.
    let own = module.functions[function].position;
    chain.map(|origin| origin.position).filter(|&position| position != own && position != 0).last().unwrap_or(own)
}

fn shipped(module: &Module, functions: &Functions) -> IdVec<FunctionId, bool> {
    let exports = module.functions.ids().filter(|&id| module.functions[id].linkage == Linkage::Export);
    let placed = module.globals.entries().filter(|(_, it)| it.linkage == Linkage::Export || it.section.is_some());
    let mut pending: Vec<Symbol> = exports.chain(module.runtime.start).map(Symbol::Function).collect();
    pending.extend(placed.map(|(id, _)| Symbol::Global(id)));
    let (mut ships, mut seen) = (IdVec::filled(false, functions.len()), IdVec::filled(false, module.globals.len()));
    while let Some(symbol) = pending.pop() {
        let is_known = match symbol {
            Symbol::Function(id) => &mut ships[id],
            Symbol::Global(id) => &mut seen[id],
        };
        if !std::mem::replace(is_known, true) {
            pending.extend(referred_by(module, functions, symbol));
        }
    }
    ships
}

fn call_graph(module: &Module, functions: &Functions, callees: &Callees) -> IdVec<FunctionId, Vec<Edge>> {
    let edges_of = |caller: FunctionId| {
        let Some(compiled) = &functions[caller] else {
            let to = Err(Unbounded::Extern(caller));
            let edge = Edge { to, held: 0, kind: CallKind::Call, origin: Origin::NONE };
            return Vec::from_iter(module.functions[caller].stack.is_none().then_some(edge));
        };
        let mut edges = Vec::new();
        for &CallSite { kind, callee, origin, framed, .. } in &compiled.code.calls {
            let held = match kind {
                CallKind::Tail => 0,
                _ if framed => compiled.frame.depth(),
                // A trap stub in code without a frame makes a frame record.
                _ => STACK_ALIGN,
            };
            let edge = |to| Edge { to, held: held.into(), kind, origin };
            match callee {
                Some(callee) => edges.push(edge(Ok(callee))),
                None => edges.extend(callees.at(caller, origin).map(edge)),
            }
        }
        edges
    };
    module.functions.ids().map(edges_of).collect()
}
