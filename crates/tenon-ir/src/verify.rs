//! Checks the rules that every reader of the IR relies on. A failure is a bug in whoever wrote the IR.

use std::fmt;

use tenon_base::{Id, IdVec};

use crate::analysis::{Cfg, Dominators};
use crate::{
    Atomic, AtomicOp, BinaryOp, Block, Body, Call, Conversion, Foreign, FunctionId, Global, Linkage, Module, NoWrap,
    Op, Origin, Signature, Symbol, Terminator, Type, Value, max_result_words,
};

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct VerifyError {
    /// The function or global at fault.
    pub item: String,
    pub message: String,
}

impl fmt::Display for VerifyError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "invalid IR in `{}`: {}", self.item, self.message)
    }
}

impl std::error::Error for VerifyError {}

type Verdict = Result<(), String>;

fn require(holds: bool, message: &str) -> Verdict {
    if holds { Ok(()) } else { Err(message.to_owned()) }
}

pub fn verify(module: &Module) -> Result<(), VerifyError> {
    let blame = |item: &str, message| VerifyError { item: item.to_owned(), message };
    require(module.bodies.len() == module.functions.len(), "bodies and declarations differ in number")
        .and(require(
            module.runtime.roles().all(|(_, id)| id.index() < module.functions.len()),
            "unknown runtime function",
        ))
        .map_err(|message| blame("module", message))?;
    for global in module.globals.iter() {
        check_global(module, global).map_err(|message| blame(&global.name, message))?;
    }
    for (id, declaration) in module.functions.entries() {
        let body = &module.bodies[id];
        check_signature(module, &declaration.signature)
            .and(require(body.is_none() == (declaration.linkage == Linkage::Import), "exactly the imports lack a body"))
            .map_err(|message| blame(&declaration.name, message))?;
        if let Some(body) = body {
            verify_body(module, id, body)?;
        }
    }
    Ok(())
}

/// Checks a body against the module's declarations. The module need not hold it.
pub fn verify_body(module: &Module, function: FunctionId, body: &Body) -> Result<(), VerifyError> {
    let declaration = &module.functions[function];
    check_body(module, &declaration.signature, body)
        .map_err(|message| VerifyError { item: declaration.name.to_string(), message })
}

fn check_symbol(module: &Module, symbol: Symbol) -> Verdict {
    match symbol {
        Symbol::Function(id) => require(id.index() < module.functions.len(), "unknown function"),
        Symbol::Global(id) => require(id.index() < module.globals.len(), "unknown global"),
    }
}

fn check_global(module: &Module, global: &Global) -> Verdict {
    let mut free = 0;
    for relocation in global.relocations() {
        check_symbol(module, relocation.symbol)?;
        require(u64::from(relocation.offset) >= free, "relocations overlap or do not ascend")?;
        free = u64::from(relocation.offset) + u64::from(module.target.word_bytes());
    }
    require(free <= global.size(), "a relocation lies outside the global")
}

fn check_signature(module: &Module, signature: &Signature) -> Verdict {
    for parameter in &signature.parameters {
        require(parameter.borrow.is_none() || parameter.ty == module.word(), "a borrowed parameter is not a pointer")?;
    }
    check_convention(module, signature.foreign.as_ref(), signature.parameters.len(), &signature.results)
}

fn check_convention(module: &Module, foreign: Option<&Foreign>, parameters: usize, results: &[Type]) -> Verdict {
    require(!results.contains(&Type::Void), "a result is void")?;
    match foreign {
        Some(foreign) => require(
            foreign.parameters.len() == parameters && foreign.results.len() == results.len(),
            "a C signature needs one place for each parameter and result",
        ),
        None => {
            let words: u32 = results.iter().map(|ty| ty.bytes().div_ceil(module.target.word_bytes())).sum();
            require(words <= max_result_words(module.target), "too many results")
        }
    }
}

fn check_body(module: &Module, signature: &Signature, body: &Body) -> Verdict {
    require(!body.blocks.is_empty(), "no entry block")?;
    let mut targets = body.blocks.ids().flat_map(|block| body.successors(block));
    require(targets.all(|target| target.index() < body.blocks.len()), "an edge leads to an unknown block")?;
    let cfg = Cfg::new(body);
    require(cfg.predecessors(Body::ENTRY).is_empty(), "an edge leads to the entry block")?;
    let declared = signature.parameters.iter().map(|parameter| parameter.ty);
    for (id, scope) in body.scopes.entries() {
        require(scope.call.scope.is_none_or(|parent| parent < id), "a scope comes before its parent")?;
    }

    let definitions = IdVec::filled(None, body.values.len());
    let mut verifier = Verifier { module, signature, body, dominators: Dominators::new(&cfg), definitions };
    for &block in cfg.order() {
        verifier.block(block).map_err(|message| format!("{block:?}: {message}"))?;
    }
    require(verifier.types(body.parameters()).eq(declared), "the entry block's parameters are not the function's")
}

struct Verifier<'a> {
    module: &'a Module,
    signature: &'a Signature,
    body: &'a Body,
    dominators: Dominators,
    /// Filled in reverse post-order, so a definition is known before any use that it dominates.
    definitions: IdVec<Value, Option<Block>>,
}

impl Verifier<'_> {
    fn types(&self, values: &[Value]) -> impl Iterator<Item = Type> {
        values.iter().map(|&value| self.body.ty(value))
    }

    fn define(&mut self, value: Value, block: Block) -> Verdict {
        require(value.index() < self.body.values.len(), "an unknown value is listed")?;
        require(self.definitions[value].replace(block).is_none(), "a value is listed twice")
    }

    fn block(&mut self, block: Block) -> Verdict {
        let body = self.body;
        for &parameter in &body[block].parameters {
            self.define(parameter, block)?;
            require(body.op(parameter) == Op::Parameter(block), "a parameter belongs to another block")?;
            require(body.ty(parameter) != Type::Void, "a parameter is void")?;
        }
        for &value in &body[block].instructions {
            require(value.index() < body.values.len(), "an unknown value is listed")?;
            let mut verdict = self.origin(body[value].origin);
            body.for_each_operand(value, |operand| {
                verdict = verdict.clone().and_then(|()| self.operand(operand, block))
            });
            for result in body.results(value) {
                self.define(result, block)?;
            }
            verdict
                .and_then(|()| self.instruction(value))
                .and_then(|()| self.define(value, block))
                .map_err(|message| format!("{value:?}, {} {:?}: {message}", body.ty(value), body.op(value)))?;
        }
        let mut verdict = self.origin(body[block].origin);
        body.for_each_terminator_operand(block, |operand| {
            verdict = verdict.clone().and_then(|()| self.operand(operand, block));
        });
        let terminator = &body[block].terminator;
        verdict.and_then(|()| self.terminator(terminator)).map_err(|message| format!("{terminator:?}: {message}"))
    }

    fn origin(&self, origin: Origin) -> Verdict {
        require(origin.scope.is_none_or(|scope| scope.index() < self.body.scopes.len()), "unknown scope")
    }

    fn operand(&self, value: Value, user: Block) -> Verdict {
        require(value.index() < self.body.values.len(), "unknown operand")?;
        let (op, ty) = (self.body.op(value), self.body.ty(value));
        require(ty != Type::Void, "an operand has no value")?;
        match op {
            Op::Constant(bits) => return require(bits <= ty.mask(), "a constant is not zero-extended"),
            Op::Undefined => return Ok(()),
            Op::SlotAddress(slot) => require(slot.index() < self.body.slots.len(), "unknown slot")?,
            Op::GlobalAddress(id) => check_symbol(self.module, Symbol::Global(id))?,
            Op::FunctionAddress(id) => check_symbol(self.module, Symbol::Function(id))?,
            _ if self.definitions[value].is_some_and(|block| self.dominators.dominates(block, user)) => return Ok(()),
            _ => return Err(format!("the definition of {value:?}, {op:?}, does not dominate this use")),
        }
        require(ty == self.module.word(), "an address is not a word")
    }

    fn instruction(&self, value: Value) -> Verdict {
        let (body, word) = (self.body, self.module.word());
        let ty = body.ty(value);
        let all = |values: &[Value], ty: Type| values.iter().all(|&value| body.ty(value) == ty);
        let integers = |left: Value, right: Value| body.ty(left).is_integer() && body.ty(left) == body.ty(right);
        let may_wrap =
            matches!(body.op(value), Op::Binary(BinaryOp::Add | BinaryOp::Offset | BinaryOp::Sub | BinaryOp::Mul, ..));
        require(
            may_wrap || body[value].no_wrap == NoWrap::default(),
            "only add, offset, sub and mul can promise not to wrap",
        )?;
        let well_typed = match body.op(value) {
            Op::Constant(_)
            | Op::Undefined
            | Op::SlotAddress(_)
            | Op::GlobalAddress(_)
            | Op::FunctionAddress(_)
            | Op::Parameter(_)
            | Op::Result(_) => return Err("a block cannot list this".to_owned()),
            Op::Unary(..) | Op::Binary(..) | Op::Convert(..) | Op::Select { .. } if ty == Type::V128 => false,
            Op::Unary(op, operand) => body.ty(operand) == ty && op.is_float() == ty.is_float(),
            Op::Binary(BinaryOp::Offset, base, bytes) => all(&[value, base, bytes], word),
            Op::Binary(op, left, right) => all(&[left, right], ty) && op.is_float() == ty.is_float(),
            Op::Convert(conversion, operand) => converts(conversion, body.ty(operand), ty),
            Op::Compare(_, left, right) | Op::Overflows(_, left, right) => ty == Type::BOOL && integers(left, right),
            Op::FloatCompare(_, left, right) => {
                ty == Type::BOOL && body.ty(left).is_float() && body.ty(left) == body.ty(right)
            }
            Op::Select { condition, then, otherwise } => {
                body.ty(condition) == Type::BOOL && all(&[then, otherwise], ty)
            }
            Op::Lanes(op, lane, left, right) => {
                let is_count = body.constant(right).is_some_and(|count| (1..lane.bits().into()).contains(&count));
                let fits = if op.is_shift() { is_count && body.ty(right) == lane } else { body.ty(right) == ty };
                fits && all(&[value, left], Type::V128) && op.cost(self.module.target, lane).is_some()
            }
            Op::Splat(operand) => ty == Type::V128 && body.ty(operand) != ty,
            Op::Checked(_, left, right) => integers(left, right) && body.ty(left) == ty,
            Op::Check { left, right, .. } => ty == Type::Void && integers(left, right),
            Op::Load { address, .. } => ty != Type::Void && body.ty(address) == word,
            Op::Store { address, .. } => ty == Type::Void && body.ty(address) == word,
            Op::Copy { to, from, size, .. } => ty == Type::Void && all(&[to, from, size], word),
            Op::Fill { to, byte, size, .. } => ty == Type::Void && all(&[to, size], word) && body.ty(byte) == Type::I8,
            Op::Atomic(Atomic { op, .. }, list) => match body.list(list) {
                [address, values @ ..] if values.len() == op.value_count() => {
                    let accessed = values.first().map_or(ty, |&value| body.ty(value));
                    body.ty(*address) == word
                        && [Type::I32, word].contains(&accessed)
                        && all(values, accessed)
                        && ty == if op == AtomicOp::Store { Type::Void } else { accessed }
                }
                _ => false,
            },
            Op::Control(control, list) => {
                list.len() == control.operand_count()
                    && (!control.names_register() || body.constant(body.list(list)[0]).is_some())
                    && all(body.list(list), word)
                    && ty == if control.has_result() { word } else { Type::Void }
            }
            Op::SlotStart(slot) | Op::SlotEnd(slot) => ty == Type::Void && slot.index() < body.slots.len(),
            Op::Call(call) => {
                self.call(&call, &body.results(value).map(|result| body.ty(result)).collect::<Vec<_>>())?;
                ty == Type::Void
            }
            Op::Syscall(list) => ty == word && (1..=7).contains(&list.len()) && all(body.list(list), word),
        };
        require(well_typed, "wrong types")
    }

    fn call(&self, call: &Call, results: &[Type]) -> Verdict {
        let foreign = call.foreign.map(|id| self.body.foreign(id));
        require(self.body.ty(call.callee) == self.module.word(), "the callee is not a pointer")?;
        check_convention(self.module, foreign, call.arguments.len(), results)?;
        let Some(callee) = self.body.direct_callee(call) else { return Ok(()) };
        let callee = &self.module.functions[callee];
        let matches =
            callee.accepts(self.types(self.body.list(call.arguments)), results.iter().copied(), foreign.is_some());
        if matches { Ok(()) } else { Err(format!("does not match the signature of `{}`", callee.name)) }
    }

    fn terminator(&self, terminator: &Terminator) -> Verdict {
        let body = self.body;
        for edge in terminator.edges() {
            let parameters = &body[edge.block].parameters;
            require(parameters.iter().all(|value| value.index() < body.values.len()), "an unknown value is listed")?;
            require(self.types(body.list(edge.arguments)).eq(self.types(parameters)), "wrong block arguments")?;
        }
        match terminator {
            Terminator::Jump(_) | Terminator::Unreachable => Ok(()),
            Terminator::Branch { condition, .. } => require(body.ty(*condition) == Type::BOOL, "wrong types"),
            Terminator::Switch(switch) => {
                let ty = body.ty(switch.value);
                require(ty.is_integer() && switch.cases.iter().all(|&case| case <= ty.mask()), "wrong types")?;
                require(switch.cases.is_sorted_by(|first, second| first < second), "cases do not ascend")?;
                require(switch.edges.len() == switch.cases.len() + 1, "wrong number of edges")
            }
            Terminator::Return(values) => {
                require(self.types(body.list(*values)).eq(self.signature.results.iter().copied()), "wrong results")
            }
            Terminator::TailCall(call) => self.call(call, &self.signature.results),
            Terminator::Trap { kind, details } => {
                require(kind.has_details() == details.is_some(), "the details do not suit the kind")?;
                require(details.iter().flatten().all(|&value| body.ty(value) == self.module.word()), "wrong types")
            }
        }
    }
}

fn converts(conversion: Conversion, from: Type, to: Type) -> bool {
    let integers = from.is_integer() && to.is_integer();
    match conversion {
        Conversion::ZeroExtend | Conversion::SignExtend => integers && from.bytes() < to.bytes(),
        Conversion::Truncate => integers && from.bytes() > to.bytes(),
        Conversion::SignedToFloat | Conversion::UnsignedToFloat => from.is_integer() && to.is_float(),
        Conversion::FloatToSigned | Conversion::FloatToUnsigned => from.is_float() && to.is_integer(),
        Conversion::FloatResize => from.is_float() && to.is_float() && from != to,
        Conversion::Bitcast => from != to && from.bytes() == to.bytes(),
    }
}
