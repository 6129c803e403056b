//! Worst-case stack usage of each function, from the frames and the calls of the finished machine code.
//!
//! A function needs the maximum of: its own frame; its depth at a call plus what the callee needs; and what the callee
//! of a tail call needs. So a cycle has a bound only if all its calls are tail calls.
//!
//! An import's code cannot be measured. Its usage is trusted if the program states it, with `@stack` on its declaration
//! or `@system_stack` on the function being measured. Otherwise a system function gets a guess, which `tenon stack`
//! shows but which cannot prove a `@stack`.

pub(crate) mod callees;
mod image;
mod promises;
mod solve;

use rustc_hash::FxHashMap;
use tenon_base::{IdVec, Platform};
use tenon_ir::{FunctionId, Linkage, Module, Origin, Symbol};

use self::callees::Callees;
pub use self::image::ImageStack;
use self::solve::{Answers, Graph, solve};
use crate::emit::{CallKind, CallSite};
use crate::rounds::{Functions, referred_by};

/// Why a function has no bound.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Unbounded {
    /// This function is part of a cycle of calls.
    Recursion(FunctionId),
    /// This `extern` function has no `@stack`.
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

/// An edge of the call graph.
#[derive(Clone, Copy, Debug)]
struct Edge {
    to: Result<FunctionId, Unbounded>,
    /// The stack that the caller uses during the call.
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
    /// The call to the next function on the path, with its position in this function's source.
    pub call: Option<(CallKind, u32)>,
}

/// An import whose stack usage a bound depends on.
#[derive(Clone, Copy, Debug)]
pub struct Assumption {
    pub function: FunctionId,
    pub bytes: u64,
    /// The program states no figure for it.
    pub is_guess: bool,
}

/// The stack usage of every function, given a usage for each import.
#[derive(Debug)]
struct Solution {
    frames: IdVec<FunctionId, u64>,
    /// One for the call graph of the emitted functions, and one for that of all functions.
    answers: [Answers; 2],
    /// The usage while a trap handler runs. Its own checks are assumed not to fail.
    trapping: Answers,
}

impl Solution {
    fn new(graphs: &[Graph; 2], frames: IdVec<FunctionId, u64>) -> Solution {
        let trapping = solve(&frames, &graphs[0], None);
        let answers = graphs.each_ref().map(|graph| solve(&frames, graph, Some(&trapping)));
        Solution { frames, answers, trapping }
    }
}

#[derive(Debug)]
pub struct Stacks {
    is_emitted: IdVec<FunctionId, bool>,
    /// The bytes below the deepest frame that may be written too, by register window spills.
    overhang: u64,
    /// Each function's `@system_stack`.
    system_figures: IdVec<FunctionId, Option<u64>>,
    /// A solution for each distinct `@system_stack` value.
    solutions: FxHashMap<Option<u64>, Solution>,
    /// The solution in which imports use no stack.
    proved: Solution,
    /// The imports that each function reaches, in each of the two graphs.
    imports: [IdVec<FunctionId, Vec<FunctionId>>; 2],
    traps: [Option<FunctionId>; 2],
}

impl Stacks {
    /// `module` is the one that was compiled, before any legalisation.
    pub(crate) fn measure(module: &Module, functions: &Functions) -> Stacks {
        let is_emitted = shipped(module, functions);
        let graphs = call_graphs(module, functions, &is_emitted);
        let solution = |of_import: &dyn Fn(FunctionId) -> u64| {
            let frame = |id| functions[id].as_ref().map_or_else(|| of_import(id), |it| it.frame.reach().into());
            Solution::new(&graphs, module.functions.ids().map(frame).collect())
        };
        let guess = if module.target.platform == Platform::Windows { 2048 } else { 512 };
        let system_figures: IdVec<FunctionId, _> = module.functions.iter().map(|it| it.system_stack).collect();
        let mut solutions = FxHashMap::default();
        for &figure in system_figures.iter() {
            let of_import = |id: FunctionId| module.functions[id].stack.or(figure).unwrap_or(guess);
            solutions.entry(figure).or_insert_with(|| solution(&of_import));
        }
        let window = module.target.abi().convention().frame().window.as_ref();
        Stacks {
            is_emitted,
            overhang: window.map_or(0, |window| window.spill_below_stack_pointer.into()),
            system_figures,
            solutions,
            proved: solution(&|_| 0),
            imports: graphs.each_ref().map(|graph| reached_imports(functions, graph)),
            traps: [module.runtime.trap, module.runtime.trap_in_ram],
        }
    }

    pub fn frame(&self, function: FunctionId) -> u64 {
        self.proved.frames[function]
    }

    /// Whether the function is in the output. One that is unused, or inlined everywhere, is compiled only to be
    /// measured.
    pub fn is_emitted(&self, function: FunctionId) -> bool {
        self.is_emitted[function]
    }

    /// The worst-case usage, given [`Stacks::assumptions`].
    pub fn worst(&self, function: FunctionId) -> Result<u64, Unbounded> {
        self.worst_in(self.solution_for(function), function)
    }

    /// The worst-case usage of the code compiled here, leaving out imports.
    pub fn proved(&self, function: FunctionId) -> Result<u64, Unbounded> {
        self.worst_in(&self.proved, function)
    }

    /// The imports with a stated or guessed usage that the function can reach, sorted by name.
    pub fn assumptions(&self, module: &Module, function: FunctionId) -> Vec<Assumption> {
        let assume = |&import: &FunctionId| {
            let (declared, bytes) = (&module.functions[import], self.solution_for(function).frames[import]);
            let is_guess = declared.stack.or(self.system_figures[function]).is_none();
            (declared.is_system || declared.stack.is_some()).then_some(Assumption { function: import, bytes, is_guess })
        };
        let mut all: Vec<_> = self.imports[self.graph_of(function)][function].iter().filter_map(assume).collect();
        all.sort_by_key(|it| (&module.functions[it.function].name, std::cmp::Reverse(it.bytes)));
        all.dedup_by_key(|it| &module.functions[it.function].name);
        all
    }

    fn worst_in(&self, solution: &Solution, function: FunctionId) -> Result<u64, Unbounded> {
        self.answers_in(solution, function)[function].worst.map(|bytes| bytes.saturating_add(self.overhang))
    }

    fn solution_for(&self, function: FunctionId) -> &Solution {
        &self.solutions[&self.system_figures[function]]
    }

    fn graph_of(&self, function: FunctionId) -> usize {
        usize::from(!self.is_emitted[function])
    }

    fn answers_in<'a>(&self, solution: &'a Solution, function: FunctionId) -> &'a Answers {
        let is_trap = self.traps.contains(&Some(function));
        if is_trap { &solution.trapping } else { &solution.answers[self.graph_of(function)] }
    }

    /// The chain of calls that uses the most stack, or that has no bound. A path through a cycle ends where it repeats.
    pub fn path(&self, module: &Module, mut function: FunctionId) -> Vec<Step> {
        let solution = self.solution_for(function);
        let (mut answers, mut steps) = (self.answers_in(solution, function), Vec::new());
        let (outcome, mut is_in_cycle) = (answers[function].worst, false);
        loop {
            let closes = outcome == Err(Unbounded::Recursion(function)) && std::mem::replace(&mut is_in_cycle, true);
            let next = answers[function].next.filter(|_| !closes);
            let call = next.map(|edge| (edge.kind, outermost(module, function, edge.origin)));
            let bytes = next.map_or(solution.frames[function].saturating_add(self.overhang), |edge| edge.held);
            steps.push(Step { function, bytes, call });
            let Some(Edge { to: Ok(callee), kind, .. }) = next else { return steps };
            if kind == CallKind::Trap {
                answers = &solution.trapping;
            }
            function = callee;
        }
    }
}

/// The position in the function's own source of the outermost inlined call around `origin`.
fn outermost(module: &Module, function: FunctionId, origin: Origin) -> u32 {
    let Some(body) = &module.bodies[function] else { return 0 };
    let chain = std::iter::successors(Some(origin), |origin| Some(body.scopes[origin.scope?].call));
    // An export is a wrapper with its body inlined. That call is at the function's own position, so skip it.
    let own = module.functions[function].position;
    chain.map(|origin| origin.position).filter(|&position| position != own && position != 0).last().unwrap_or(own)
}

fn shipped(module: &Module, functions: &Functions) -> IdVec<FunctionId, bool> {
    let exports = module.functions.ids().filter(|&id| module.functions[id].is_root());
    let placed = module.globals.entries().filter(|(_, it)| it.linkage == Linkage::Export || it.section.is_some());
    let mut pending: Vec<Symbol> = exports.chain(module.runtime.start).map(Symbol::Function).collect();
    pending.extend(placed.map(|(id, _)| Symbol::Global(id)));
    let (mut is_emitted, mut seen) =
        (IdVec::filled(false, functions.len()), IdVec::filled(false, module.globals.len()));
    while let Some(symbol) = pending.pop() {
        let is_known = match symbol {
            Symbol::Function(id) => &mut is_emitted[id],
            Symbol::Global(id) => &mut seen[id],
        };
        if !std::mem::replace(is_known, true) {
            pending.extend(referred_by(module, functions, symbol));
        }
    }
    is_emitted
}

/// The call graph of the emitted functions, and that of all functions.
fn call_graphs(module: &Module, functions: &Functions, is_emitted: &IdVec<FunctionId, bool>) -> [Graph; 2] {
    let mut callees = Callees::new(module);
    callees.add(module.functions.ids().filter(|&id| is_emitted[id]), |_| false);
    let of_shipped = call_graph(module, functions, &callees);

    let mut is_called = IdVec::filled(false, functions.len());
    for (caller, compiled) in functions.entries() {
        for reference in compiled.iter().flat_map(|compiled| &compiled.code.references) {
            if let Symbol::Function(callee) = reference.symbol {
                is_called[callee] |= callee != caller;
            }
        }
    }
    callees.add(module.functions.ids().filter(|&id| !is_emitted[id]), |id| !is_called[id]);
    [of_shipped, call_graph(module, functions, &callees)]
}

fn reached_imports(functions: &Functions, graph: &Graph) -> IdVec<FunctionId, Vec<FunctionId>> {
    let mut callers = IdVec::filled(Vec::new(), graph.len());
    for (caller, edges) in graph.entries() {
        edges.iter().filter_map(|edge| edge.to.ok()).for_each(|callee| callers[callee].push(caller));
    }
    let mut reached: IdVec<FunctionId, Vec<FunctionId>> = IdVec::filled(Vec::new(), graph.len());
    for import in functions.ids().filter(|&id| functions[id].is_none()) {
        let mut pending = vec![import];
        while let Some(function) = pending.pop() {
            if reached[function].last() != Some(&import) {
                reached[function].push(import);
                pending.extend(&callers[function]);
            }
        }
    }
    reached
}

fn call_graph(module: &Module, functions: &Functions, callees: &Callees) -> Graph {
    let edges_of = |caller: FunctionId| {
        let Some(compiled) = &functions[caller] else {
            let to = Err(Unbounded::Extern(caller));
            let edge = Edge { to, held: 0, kind: CallKind::Call, origin: Origin::NONE };
            let import = &module.functions[caller];
            return Vec::from_iter((import.stack.is_none() && !import.is_system).then_some(edge));
        };
        let mut edges = Vec::new();
        for &CallSite { kind, callee, origin, framed, pushed, .. } in &compiled.code.calls {
            let held = match kind {
                CallKind::Tail => 0,
                _ if framed => compiled.frame.depth() + pushed,
                _ => pushed,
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
