//! Cuts a macro's code into steps, at the points where it first needs each argument.
//!
//! An argument is Tenon code, which must run at most once, and only if C would evaluate it. So the macro stops and says
//! which argument it wants, and the caller evaluates that and runs the step that takes it. The steps keep their locals
//! in one frame.

use rustc_hash::FxHashSet;
use tenon_abi::Layout;
use tenon_base::{Id, IdVec};

use super::{Access, Block, BlockId, Exit, Local, LocalId, Number, Op, Operand, Routine, Storage, ValueId};

/// The limit on a macro's arguments, which is also the least that C allows.
pub const MAX_ARGUMENTS: usize = 127;
/// What a step gives when the macro is done. Otherwise it gives the position of the argument that is wanted.
const DONE: i128 = -1;
/// What a step gives when the macro has reached a `return`.
pub const RETURNED: i128 = -2;

/// How to run a macro.
pub struct Steps {
    /// The arguments that `start` takes. To evaluate them has no effect.
    pub early: Vec<usize>,
    /// If there is no `rest`, this is the whole macro, and gives its value.
    pub start: Routine,
    pub rest: Option<Rest>,
    /// Whether it can come to its end.
    pub ends: bool,
}

/// Every routine but `frame` takes the frame's address first, as `start` then does.
pub struct Rest {
    /// Gives the address of a new frame.
    pub frame: Routine,
    /// The steps, each with the argument that it takes. One that is not wanted when its turn comes is skipped.
    pub resumes: Vec<(usize, Routine)>,
    /// Gives what a `return` in the macro returned, if it has one.
    pub returned: Option<Routine>,
    /// Gives the macro's value.
    pub result: Routine,
}

/// `routine` has a parameter for each argument. `returned` is where its `return`s leave their value.
pub(crate) fn cut(mut routine: Routine, is_inert: &[bool], returned: Option<LocalId>, word: Number) -> Steps {
    let arguments = std::mem::take(&mut routine.parameters);
    let mut early = Vec::new();
    for block in routine.blocks.iter_mut() {
        if let Exit::Ask(argument, next) = block.exit
            && is_inert[argument]
        {
            early.push(argument);
            block.exit = Exit::Jump(next);
        }
    }
    early.sort_unstable();
    early.dedup();
    routine.parameters = early.iter().map(|&argument| arguments[argument]).collect();
    let has = |test: fn(&Exit) -> bool| routine.blocks.iter().any(|block| test(&block.exit));
    let (ends, leaves) = (has(|exit| matches!(exit, Exit::Return)), has(|exit| matches!(exit, Exit::Leave)));
    if !leaves && !has(|exit| matches!(exit, Exit::Ask(..))) {
        return Steps { early, start: routine, rest: None, ends };
    }
    let result = routine.result;
    let cutter = Cutter::new(routine, arguments.len(), word);
    let (start, first) = cutter.step(None, cutter.routine.parameters.clone());
    let steps: Vec<_> = (0..arguments.len()).map(|it| cutter.step(Some(it), vec![arguments[it]])).collect();
    let resumes = schedule(&first, &steps).into_iter().map(|argument| (argument, steps[argument].0.clone())).collect();
    let (frame, returned) = (cutter.frame(word), leaves.then(|| cutter.fetch(returned)));
    Steps { early, start, rest: Some(Rest { frame, resumes, returned, result: cutter.fetch(result) }), ends }
}

struct Cutter {
    routine: Routine,
    frame: Layout,
    /// For each block, the arguments that must have been given by its start, and those that may have been.
    given: IdVec<BlockId, (u128, u128)>,
    /// For each argument, a truth that says whether it has been asked for.
    flags: Vec<LocalId>,
    /// The block to go on at.
    site: LocalId,
    pointer: LocalId,
    status: LocalId,
}

impl Cutter {
    fn new(mut routine: Routine, count: usize, word: Number) -> Cutter {
        let add = |routine: &mut Routine, ty: Number| {
            routine.locals.push(Local { layout: ty.layout(), storage: Storage::Routine })
        };
        let flags = (0..count).map(|_| add(&mut routine, Number::BYTE)).collect();
        let site = add(&mut routine, Number::INT);
        let mut frame = Layout { size: 0, align: 1 };
        for local in routine.locals.iter_mut() {
            let offset = frame.size.next_multiple_of(local.layout.align.into());
            frame = Layout { size: offset + local.layout.size, align: frame.align.max(local.layout.align) };
            local.storage = Storage::Frame(offset);
        }
        let (pointer, status) = (add(&mut routine, word), add(&mut routine, Number::INT));
        Cutter { given: given(&routine), routine, frame, flags, site, pointer, status }
    }

    fn frame(&self, word: Number) -> Routine {
        let mut routine = Routine::default();
        let frame = routine.locals.push(Local { layout: self.frame, storage: Storage::Function });
        let address = routine.locals.push(Local { layout: word.layout(), storage: Storage::Routine });
        let ops = vec![set(word, address, Operand::Local(frame, 0))];
        routine.blocks.push(Block { ops, exit: Exit::Return, refusal: None });
        Routine { result: Some(address), ..routine }
    }

    fn fetch(&self, result: Option<LocalId>) -> Routine {
        let blocks = [Block { exit: Exit::Return, ..Block::default() }].into_iter().collect();
        Routine { locals: self.routine.locals.clone(), blocks, parameters: vec![self.pointer], result }
    }

    /// The code from the start, or from where `taken` is asked for. Also gives the arguments that it may ask for.
    fn step(&self, taken: Option<usize>, mut parameters: Vec<LocalId>) -> (Routine, Vec<usize>) {
        parameters.insert(0, self.pointer);
        let mut step = Routine { parameters, result: Some(self.status), ..self.routine.clone() };
        // The first block is set aside, so that the step can start elsewhere.
        let entry = std::mem::take(&mut step.blocks[BlockId(0)]);
        let entry = step.blocks.push(entry);
        let mut sites = Vec::new();
        for (id, &(must, may)) in self.given.entries() {
            let id = if id == BlockId(0) { entry } else { id };
            let mut block = std::mem::take(&mut step.blocks[id]);
            match block.exit {
                Exit::Return => self.stop(&mut block, DONE),
                Exit::Leave => self.stop(&mut block, RETURNED),
                Exit::Ask(argument, next) if must >> argument & 1 == 1 => block.exit = Exit::Jump(next),
                Exit::Ask(argument, next) if taken == Some(argument) => {
                    sites.push((next.index() as u64, next));
                    block.exit = Exit::Jump(next);
                }
                Exit::Ask(argument, next) => {
                    let flag = self.flags[argument];
                    let place = set(Number::INT, self.site, Operand::Bits(next.index() as i128));
                    let ops = vec![set(Number::BYTE, flag, Operand::Bits(1)), place];
                    let mut asks = Block { ops, ..Block::default() };
                    self.stop(&mut asks, argument as i128);
                    let asks = step.blocks.push(asks);
                    block.exit = Exit::Jump(asks);
                    if may >> argument & 1 == 1 {
                        let exit = Exit::Branch(Operand::Value(ValueId(0)), [next, asks]);
                        let test = Block { ops: vec![get(Number::BYTE, flag)], exit, refusal: None };
                        block.exit = Exit::Jump(step.blocks.push(test));
                    }
                }
                _ => {}
            }
            step.blocks[id] = block;
        }
        let (ops, exit) = match (taken, sites.pop()) {
            (None, _) => {
                (self.flags.iter().map(|&flag| set(Number::BYTE, flag, Operand::Bits(0))).collect(), Exit::Jump(entry))
            }
            (_, None) => (Vec::new(), Exit::Unreachable),
            (_, Some((_, default))) => {
                let value = Operand::Value(ValueId(0));
                (vec![get(Number::INT, self.site)], Exit::Switch { ty: Number::INT, value, cases: sites, default })
            }
        };
        step.blocks[BlockId(0)] = Block { ops, exit, refusal: None };
        step.prune();
        let wanted = step.blocks.iter().filter_map(|block| match block.ops.last()?.1 {
            Op::Store { address: Operand::Local(local, _), value: Operand::Bits(status), .. }
                if local == self.status =>
            {
                usize::try_from(status).ok()
            }
            _ => None,
        });
        let wanted = wanted.collect();
        (step, wanted)
    }

    fn stop(&self, block: &mut Block, status: i128) {
        block.ops.push(set(Number::INT, self.status, Operand::Bits(status)));
        block.exit = Exit::Return;
    }
}

fn set(ty: Number, local: LocalId, value: Operand) -> (Option<ValueId>, Op) {
    (None, Op::Store { ty, address: Operand::Local(local, 0), value, access: Access::plain(ty.bytes()) })
}

/// The only value of its block.
fn get(ty: Number, local: LocalId) -> (Option<ValueId>, Op) {
    (Some(ValueId(0)), Op::Load(ty, Operand::Local(local, 0), Access::plain(ty.bytes())))
}

fn given(routine: &Routine) -> IdVec<BlockId, (u128, u128)> {
    let mut given = IdVec::filled((u128::MAX, 0), routine.blocks.len());
    given[BlockId(0)] = (0, 0);
    let mut pending = vec![BlockId(0)];
    while let Some(block) = pending.pop() {
        let exit = &routine.blocks[block].exit;
        let asked = if let Exit::Ask(argument, _) = exit { 1 << argument } else { 0 };
        let (must, may) = (given[block].0 | asked, given[block].1 | asked);
        for next in exit.successors() {
            let merged = (given[next].0 & must, given[next].1 | may);
            if std::mem::replace(&mut given[next], merged) != merged {
                pending.push(next);
            }
        }
    }
    given
}

/// A list of arguments that has, as a subsequence, every order in which they can be asked for.
fn schedule(first: &[usize], steps: &[(Routine, Vec<usize>)]) -> Vec<usize> {
    fn visit(argument: usize, steps: &[(Routine, Vec<usize>)], seen: &mut FxHashSet<usize>, order: &mut Vec<usize>) {
        if seen.insert(argument) {
            steps[argument].1.iter().for_each(|&next| visit(next, steps, seen, order));
            order.insert(0, argument);
        }
    }
    let reach = |roots: &[usize]| {
        let (mut seen, mut order) = (FxHashSet::default(), Vec::new());
        roots.iter().for_each(|&root| visit(root, steps, &mut seen, &mut order));
        order
    };
    let order = reach(first);
    // If the macro has them in either order, as in `c ? (a, b) : (b, a)`, some can be wanted after their turn. Each of
    // those is wanted once, and so calls for at most one more round.
    let is_late =
        |&(position, argument): &(usize, &usize)| order[position..].iter().any(|&it| steps[it].1.contains(argument));
    let late: Vec<usize> = order.iter().enumerate().filter(is_late).map(|(_, &argument)| argument).collect();
    let again = reach(&late);
    let round: Vec<usize> = order.iter().copied().filter(|argument| again.contains(argument)).collect();
    [order, round.repeat(late.len())].concat()
}
