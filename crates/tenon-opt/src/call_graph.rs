//! The call graph, extended to all references between functions and globals. It gives the order in which functions are
//! optimised, and which symbols are reachable.

use rayon::prelude::*;
use tenon_base::{Id, IdVec};
use tenon_ir::analysis::Cfg;
use tenon_ir::{FunctionId, Global, GlobalId, Linkage, Module, Op, Symbol, Value};

/// How the program uses a function, before any inlining.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// The number of calls and other uses of its address. An export counts as two, so it never seems to have one
    /// caller.
    pub references: u32,
    pub is_recursive: bool,
    /// The runtime's block copy or fill calls it, so turning one of its loops into a `copy` or `fill` would recurse.
    pub implements_blocks: bool,
}

/// Nodes are numbered with the functions first, then the globals. There is one edge for each use.
pub struct Graph {
    function_count: usize,
    edges: Vec<Vec<u32>>,
    /// For each function, whether any of its values, reachable or not, is the address of a symbol.
    has_addresses: Vec<bool>,
}

fn node(module: &Module, symbol: Symbol) -> u32 {
    match symbol {
        Symbol::Function(id) => id.0,
        Symbol::Global(id) => module.functions.len() as u32 + id.0,
    }
}

impl Graph {
    pub fn new(module: &Module) -> Graph {
        let function_count = module.functions.len();
        let mut graph = Graph {
            function_count,
            edges: vec![Vec::new(); function_count],
            has_addresses: vec![false; function_count],
        };
        graph.read_bodies(module, |_| true);
        let of_global = |global: &Global| global.relocations().iter().map(|to| node(module, to.symbol)).collect();
        graph.edges.extend(module.globals.iter().map(of_global));
        graph
    }

    /// Recomputes the edges of the functions that `is_stale` selects.
    pub fn read_bodies(&mut self, module: &Module, is_stale: impl Fn(FunctionId) -> bool + Sync) {
        let stale = self.edges[..self.function_count]
            .par_iter_mut()
            .zip(&mut self.has_addresses)
            .with_max_len(tenon_ir::FUNCTIONS_PER_TASK)
            .enumerate()
            .filter(|&(index, _)| is_stale(FunctionId::new(index)));
        stale.for_each_init(Cfg::default, |cfg, (index, (nodes, has_addresses))| {
            nodes.clear();
            let Some(body) = &module.bodies[FunctionId::new(index)] else { return };
            let mut note = |value: Value| match body[value].op {
                Op::FunctionAddress(id) => nodes.push(node(module, Symbol::Function(id))),
                Op::GlobalAddress(id) => nodes.push(node(module, Symbol::Global(id))),
                _ => {}
            };
            *has_addresses =
                body.values.iter().any(|value| matches!(value.op, Op::FunctionAddress(_) | Op::GlobalAddress(_)));
            if *has_addresses {
                cfg.compute(body);
                for &block in cfg.order() {
                    body[block].instructions.iter().for_each(|&value| body.for_each_operand(value, &mut note));
                    body.for_each_terminator_operand(block, &mut note);
                }
            }
        });
    }

    /// Whether a function refers to an `@inline` function.
    pub fn names_forced(&self, module: &Module, function: FunctionId) -> bool {
        self.edges[function.index()]
            .iter()
            .filter_map(|&node| self.function(node))
            .any(|id| module.functions[id].inline.is_forced())
    }

    fn reached_from(&self, roots: impl IntoIterator<Item = u32>) -> Vec<bool> {
        let mut reached = vec![false; self.edges.len()];
        let mut stack = Vec::from_iter(roots);
        while let Some(node) = stack.pop() {
            if !std::mem::replace(&mut reached[node as usize], true) {
                stack.extend(&self.edges[node as usize]);
            }
        }
        reached
    }

    /// The nodes that go into the output, and those that are compiled only to measure their stack.
    fn needed(&self, module: &Module) -> Vec<bool> {
        let kept = module.functions.ids().filter(|&id| module.functions[id].kept);
        self.reached_from(self.roots(module).chain(kept.map(|id| id.0)))
    }

    /// The nodes that other programs or the back end may refer to.
    fn roots(&self, module: &Module) -> impl Iterator<Item = u32> {
        let runtime = module.runtime;
        let roles = [runtime.start, runtime.trap, runtime.trap_in_ram, runtime.block_copy, runtime.block_fill]
            .into_iter()
            .chain(runtime.helpers)
            .flatten();
        let exports = module.functions.ids().filter(|&id| module.functions[id].is_root());
        let globals = module
            .globals
            .entries()
            .filter(|(_, global)| global.linkage == Linkage::Export || global.section.is_some());
        roles.chain(exports).map(|id| id.0).chain(globals.map(|(id, _)| self.function_count as u32 + id.0))
    }

    /// Groups the needed functions into strongly connected components, and those into waves. A wave refers only to
    /// earlier waves, so its components can be optimised in parallel.
    pub fn schedule(&self, module: &Module) -> (Vec<Vec<Vec<FunctionId>>>, IdVec<FunctionId, Usage>) {
        let (needed, used) = (self.needed(module), self.reached_from(self.roots(module)));
        let block_functions = [module.runtime.block_copy, module.runtime.block_fill];
        let implements_blocks = self.reached_from(block_functions.into_iter().flatten().map(|id| id.0));
        let mut usage: IdVec<_, _> = (module.functions.entries())
            .map(|(id, declaration)| Usage {
                references: if declaration.linkage == Linkage::Local { 0 } else { 2 },
                is_recursive: false,
                implements_blocks: implements_blocks[id.index()],
            })
            .collect();
        module.runtime.roles().for_each(|(_, id)| usage[id].references += 2);

        let mut waves: Vec<Vec<_>> = Vec::new();
        let mut wave_after = vec![0; self.edges.len()];
        for members in self.cycles((0..self.edges.len() as u32).filter(|&node| needed[node as usize]), |_| true) {
            let targets = || members.iter().flat_map(|&node| &self.edges[node as usize]);
            let wave = targets().map(|&target| wave_after[target as usize]).max().unwrap_or(0);
            // A function that is compiled only to be measured must not affect how the real ones are inlined.
            let counted = targets().filter(|&&target| used[members[0] as usize] || !used[target as usize]);
            counted.filter_map(|&target| self.function(target)).for_each(|id| usage[id].references += 1);
            let is_recursive = members.len() > 1 || targets().any(|&target| target == members[0]);
            members.iter().for_each(|&node| wave_after[node as usize] = wave + 1);
            let functions: Vec<_> = members.iter().filter_map(|&node| self.function(node)).collect();
            functions.iter().for_each(|&id| usage[id].is_recursive = is_recursive);
            waves.resize(waves.len().max(wave + 1), Vec::new());
            waves[wave].push(functions);
        }

        // Within a component, `@inline` functions go first, callees before callers. The others follow, smallest first.
        let is_forced = |id: FunctionId| module.functions[id].inline.is_forced();
        let mut forced_ranks = IdVec::filled(usize::MAX, self.function_count);
        let forced = module.functions.ids().filter(|&id| is_forced(id)).map(|id| id.0);
        for (rank, &node) in
            self.cycles(forced, |node| self.function(node).is_some_and(is_forced)).iter().flatten().enumerate()
        {
            forced_ranks[FunctionId(node)] = rank;
        }
        for cycle in waves.iter_mut().flatten() {
            cycle.sort_by_key(|&id| (forced_ranks[id], module.bodies[id].as_ref().map(|body| body.values.len())));
        }
        (waves, usage)
    }

    fn function(&self, node: u32) -> Option<FunctionId> {
        ((node as usize) < self.function_count).then_some(FunctionId(node))
    }

    /// The strongly connected components, in reverse topological order.
    fn cycles(&self, roots: impl Iterator<Item = u32>, follow: impl Fn(u32) -> bool) -> Vec<Vec<u32>> {
        tenon_base::components(self.edges.len(), roots, |node| {
            self.edges[node as usize].iter().copied().filter(|&target| follow(target))
        })
    }

    pub fn needed_functions(&self, module: &Module) -> IdVec<FunctionId, bool> {
        self.needed(module)[..self.function_count].to_vec().into()
    }
}

/// Drops the functions and globals that are not needed, and renumbers the rest.
pub fn prune(module: &mut Module, graph: &Graph) {
    fn retain<I: Id, T>(items: &mut IdVec<I, T>, needed: &[bool]) -> IdVec<I, Option<I>> {
        let mut flags = needed.iter();
        items.as_vec_mut().retain(|_| flags.next() == Some(&true));
        let mut ids = items.ids();
        needed.iter().map(|&is_needed| if is_needed { ids.next() } else { None }).collect()
    }
    let needed = graph.needed(module);
    let (needed_functions, needed_globals) = needed.split_at(module.functions.len());
    let functions = retain(&mut module.functions, needed_functions);
    let globals: IdVec<GlobalId, _> = retain(&mut module.globals, needed_globals);

    let bodies = module.bodies.par_iter_mut().zip(&graph.has_addresses).with_max_len(tenon_ir::FUNCTIONS_PER_TASK);
    bodies.filter_map(|(body, &has_addresses)| body.as_mut().filter(|_| has_addresses)).for_each(|body| {
        for instruction in body.values.iter_mut() {
            // Only an unreachable value can still refer to a symbol that was dropped.
            match instruction.op {
                Op::FunctionAddress(id) => instruction.op = functions[id].map_or(Op::Undefined, Op::FunctionAddress),
                Op::GlobalAddress(id) => instruction.op = globals[id].map_or(Op::Undefined, Op::GlobalAddress),
                _ => {}
            }
        }
    });
    retain(&mut module.bodies, needed_functions);
    const KEPT: &str = "what a needed global names is needed";
    for global in module.globals.iter_mut() {
        global.renumber(|id| functions[id].expect(KEPT), |id| globals[id].expect(KEPT));
    }
    for (_, role) in module.runtime.roles_mut() {
        *role = role.and_then(|id| functions[id]);
    }
}
