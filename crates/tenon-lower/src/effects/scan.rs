//! Reduces one specialised body to what matters for a promise: its offences, its calls, and where pointers flow.

use std::sync::Arc;

use tenon_base::{Id, IdVec, Span};
use tenon_check::{
    Access, Body, BodyId, Call, Callee, Environment, Exit, FunctionId, Local, Operand, Place, Program, Projection,
    Rvalue, StatementKind, Ty, TyKind, Tys, Value,
};

use super::contents::Contents;
use super::pointers::{Flow, Object, Write};
use super::{NodeId, Nodes, Promise};
use crate::context::{Context, Lowered, Usage};
use crate::emit::Intrinsic;
use crate::item::{self, Item, Route};

#[derive(Default)]
pub struct Scan {
    /// Each with its name, if the source gives it one.
    pub parameters: Vec<(Ty, Span)>,
    /// What breaks the promise whatever the arguments are. The text completes "it ...".
    pub offences: Vec<(Span, String)>,
    pub calls: Vec<CallSite>,
    /// Each is `(flow, to, from)`.
    pub flows: Vec<(Flow, Object, Object)>,
    pub writes: Vec<Write>,
    pub object_count: usize,
}

pub struct CallSite {
    pub span: Span,
    pub callee: NodeId,
    pub arguments: Vec<Object>,
    pub result: Object,
    /// How many flows come before it. Solving in the order of the source takes few rounds.
    pub position: usize,
}

/// A function value that is traced to where it was made.
enum Origin<'a> {
    Literal(BodyId, &'a Environment),
    Named(FunctionId, &'a Tys),
}

/// What needs no body to scan.
struct Scanner<'a, 'b> {
    program: &'a Program,
    promise: Promise,
    nodes: &'b mut Nodes,
    contents: &'b mut Contents<'a>,
    scan: Scan,
    span: Span,
}

struct BodyScanner<'a, 'b> {
    out: Scanner<'a, 'b>,
    function: FunctionId,
    types: &'b [Ty],
    body: &'a Body,
    is_library: bool,
    /// The only value of each local that never changes.
    definitions: IdVec<Local, Option<&'a Rvalue>>,
}

pub fn item<'a>(
    context: &Context<'a>,
    promise: Promise,
    item: &Item,
    nodes: &mut Nodes,
    contents: &mut Contents<'a>,
) -> Lowered<Scan> {
    let program = context.program;
    let mut out = Scanner { program, promise, nodes, contents, scan: Scan::default(), span: Span::NONE };
    let (function, body_id, types) = match item {
        Item::Code(function, body, types) => (*function, *body, types),
        _ => {
            let ty = item.types()[0];
            out.start(vec![(ty, Span::NONE)], 2);
            let address = out.made(Flow::Address, out.local(Local(1)));
            out.drop(ty, address)?;
            return Ok(out.scan);
        }
    };
    let declared = program.function(function);
    let concrete = |ty| program.types.substitute(ty, types);
    if program.bodies(function).is_none() || declared.attributes.trusted || out.heap_role(function).is_some() {
        out.start(declared.params.iter().map(|it| (concrete(it.ty), it.span)).collect(), declared.params.len() + 1);
        let arguments = (1..=declared.params.len()).map(|index| out.local(Local::new(index))).collect();
        out.call_named(function, types, arguments, out.local(Local::RESULT))?;
        return Ok(out.scan);
    }
    let body = context.body(function, body_id)?;
    let name = |local: Local| {
        if body_id != BodyId::FUNCTION && local == Local(1) { Span::NONE } else { body.locals[local].span }
    };
    out.start(body.params().map(|local| (concrete(body.locals[local].ty), name(local))).collect(), body.locals.len());
    let definitions = definitions(body, &context.usage(function, body_id)?);
    let is_library = program.is_library(declared.module);
    BodyScanner { out, function, types, body, is_library, definitions }.run()
}

fn definitions<'a>(body: &'a Body, usage: &Arc<Usage>) -> IdVec<Local, Option<&'a Rvalue>> {
    let mut definitions = IdVec::filled(None, body.locals.len());
    for statement in body.blocks.iter().flat_map(|block| &block.statements) {
        if let StatementKind::Assign(place, rvalue) = &statement.kind
            && let Some(local) =
                place.as_local().filter(|&local| body.locals[local].assigned_once && !usage.lent[local])
        {
            definitions[local] = Some(rvalue);
        }
    }
    definitions
}

impl Scanner<'_, '_> {
    fn start(&mut self, parameters: Vec<(Ty, Span)>, locals: usize) {
        self.scan.object_count = Object::local(parameters.len(), locals).index();
        self.scan.parameters = parameters;
    }

    fn local(&self, local: Local) -> Object {
        Object::local(self.scan.parameters.len(), local.index())
    }

    /// A value that points to nothing so far.
    fn value(&mut self) -> Object {
        self.scan.object_count += 1;
        Object::new(self.scan.object_count - 1)
    }

    fn flow(&mut self, flow: Flow, to: Object, from: Object) {
        if self.promise == Promise::Pure {
            self.scan.flows.push((flow, to, from));
        }
    }

    fn made(&mut self, flow: Flow, from: Object) -> Object {
        let to = self.value();
        self.flow(flow, to, from);
        to
    }

    fn write(&mut self, pointer: Object, is_raw: bool) {
        self.scan.writes.push(Write { pointer, span: self.span, is_raw });
    }

    fn offend(&mut self, promise: Promise, deed: &str) {
        if promise == self.promise {
            self.scan.offences.push((self.span, deed.to_owned()));
        }
    }

    fn call(&mut self, callee: Item, arguments: Vec<Object>, result: Object) {
        let (callee, position) = (self.nodes.id(callee), self.scan.flows.len());
        self.scan.calls.push(CallSite { span: self.span, callee, arguments, result, position });
    }

    /// A call that is not looked into. Its result may point to anything that its arguments lead to.
    fn opaque_call(&mut self, is_promised: bool, deed: impl FnOnce() -> String, arguments: &[Object], result: Object) {
        if !is_promised {
            self.offend(self.promise, &format!("{}, which is not known to be {}", deed(), self.promise.attribute()));
        }
        arguments.iter().for_each(|&argument| self.flow(Flow::Copy, result, argument));
        self.flow(Flow::Load, result, result);
    }

    fn heap_role(&self, function: FunctionId) -> Option<&'static str> {
        let roles = ["allocate", "reallocate", "release", "live_blocks", "text_writer"];
        let name = &self.program.function(function).name;
        roles.into_iter().find(|role| role == name && self.program.prelude_function(role) == Some(function))
    }

    fn call_named(
        &mut self,
        function: FunctionId,
        types: &[Ty],
        arguments: Vec<Object>,
        result: Object,
    ) -> Lowered<()> {
        let (program, promise) = (self.program, self.promise);
        let is_promised = |function| promise.is_in(item::promises(program, function));
        let name = || program.function_name(function, types);
        let (function, types) = match item::route(program, function, types)? {
            Route::Direct(function, types) => (function, types),
            Route::Intrinsic(intrinsic, types) => return self.intrinsic(intrinsic, &types, &arguments, result),
            Route::Virtual(_) => {
                let deed = || format!("calls `{}` through `dyn`", program.function(function).name);
                self.opaque_call(is_promised(function), deed, &arguments, result);
                return Ok(());
            }
            Route::Foreign(function, _) => {
                let deed = || format!("calls the C function `{}`", name());
                self.opaque_call(is_promised(function), deed, &arguments, result);
                return Ok(());
            }
        };
        let declared = program.function(function);
        if let Some(role) = self.heap_role(function) {
            match role {
                "live_blocks" => self.offend(Promise::Pure, "reads the state of the heap"),
                "text_writer" => self.offend(Promise::NoAlloc, "builds a `String`, which allocates"),
                "release" => {}
                _ => self.offend(Promise::NoAlloc, "allocates"),
            }
            if matches!(role, "release" | "reallocate") {
                self.write(arguments[0], false);
                self.flow(Flow::Copy, result, arguments[0]);
            }
            self.flow(Flow::Address, result, Object::FRESH);
        } else if declared.attributes.trusted {
            let lent =
                declared.params.iter().map(|param| matches!(program.kind(param.ty), TyKind::Ref(Access::Write, _)));
            lent.zip(&arguments).filter(|pair| pair.0).for_each(|(_, &argument)| self.write(argument, false));
            self.opaque_call(true, String::new, &arguments, result);
        } else if is_promised(function) {
            self.opaque_call(true, String::new, &arguments, result);
        } else {
            self.call(Item::function(function, types), arguments, result);
        }
        Ok(())
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, types: &[Ty], arguments: &[Object], result: Object) -> Lowered<()> {
        match intrinsic {
            Intrinsic::Read { volatile: true } | Intrinsic::Write { volatile: true } => {
                self.offend(Promise::Pure, "does I/O through a volatile access");
            }
            Intrinsic::Read { .. } | Intrinsic::BoxFromRaw => self.flow(Flow::Load, result, arguments[0]),
            Intrinsic::Write { .. } | Intrinsic::FillBytes | Intrinsic::AtomicSwap => {
                self.write(arguments[0], false);
                self.flow(Flow::Store, arguments[0], arguments[1]);
            }
            Intrinsic::CopyBytes => {
                self.write(arguments[0], false);
                let bytes = self.made(Flow::Load, arguments[1]);
                self.flow(Flow::Store, arguments[0], bytes);
            }
            Intrinsic::DropAt => self.drop(types[0], arguments[0])?,
            Intrinsic::Transmute | Intrinsic::PointerOffset | Intrinsic::Reinterpret => {
                self.flow(Flow::Copy, result, arguments[0]);
            }
            Intrinsic::BoxIntoRaw => self.move_to_heap(result, arguments[0]),
            _ => {}
        }
        Ok(())
    }

    fn move_to_heap(&mut self, pointer: Object, value: Object) {
        self.flow(Flow::Address, pointer, Object::FRESH);
        self.flow(Flow::Copy, Object::FRESH, value);
    }

    fn drop(&mut self, ty: Ty, address: Object) -> Lowered<()> {
        let program = self.program;
        for &inner in self.contents.dropped(ty).iter() {
            let nothing = self.value();
            if let TyKind::Adt(adt, types) = program.kind(inner)
                && let Some(method) = program.drop_method(*adt)
            {
                self.call_named(method, types, vec![address], nothing)?;
            } else {
                let is_promised = self.promise.is_in(item::type_promises(program, inner));
                self.opaque_call(is_promised, || format!("runs the drop of a `{}`", program.show(inner)), &[], nothing);
            }
        }
        Ok(())
    }
}

impl<'a> BodyScanner<'a, '_> {
    fn run(mut self) -> Lowered<Scan> {
        for block in self.body.blocks.iter() {
            for statement in &block.statements {
                self.out.span = statement.span;
                match &statement.kind {
                    StatementKind::Assign(place, rvalue) => {
                        let value = self.rvalue(rvalue, self.place_ty(*place))?;
                        self.assign(*place, value);
                    }
                    StatementKind::Drop { place, .. } => self.drop(*place)?,
                    StatementKind::Begin(_)
                    | StatementKind::End(_)
                    | StatementKind::Touch(_)
                    | StatementKind::Forget(_) => {}
                }
            }
            if let Exit::Become(call, span) = &block.exit {
                self.out.span = *span;
                self.call(call, self.out.local(Local::RESULT))?;
            }
        }
        Ok(self.out.scan)
    }

    fn concrete(&self, ty: Ty) -> Ty {
        self.out.program.types.substitute(ty, self.types)
    }

    fn place_ty(&self, place: Place) -> Ty {
        self.concrete(self.body.place_ty(place))
    }

    /// The place's address, whether it is an owned pointer, and whether a raw pointer leads to it.
    fn address(&mut self, place: Place) -> (Object, bool, bool) {
        let mut address = self.out.made(Flow::Address, self.out.local(place.local));
        let (mut ty, mut is_owned_pointer, mut is_raw) =
            (self.concrete(self.body.locals[place.local].ty), false, false);
        for step in self.body.steps(place) {
            if step.projection == Projection::Deref && !is_owned_pointer {
                address = self.out.made(Flow::Load, address);
                is_raw = matches!(self.out.program.kind(ty), TyKind::Pointer(..));
            }
            let inner = self.concrete(step.ty);
            is_owned_pointer =
                matches!(step.projection, Projection::Field(_)) && self.out.contents.is_owned_pointer(ty, inner);
            ty = inner;
        }
        (address, is_owned_pointer, is_raw)
    }

    fn read(&mut self, place: Place) -> Object {
        if !self.out.contents.holds_pointers(self.place_ty(place)) {
            return self.out.value();
        }
        match self.address(place) {
            (owner, true, _) => owner,
            (address, ..) => self.out.made(Flow::Load, address),
        }
    }

    fn assign(&mut self, place: Place, value: Object) {
        let (address, is_owned_pointer, is_raw) = self.address(place);
        self.out.write(address, is_raw && !self.is_library);
        if self.out.contents.holds_pointers(self.place_ty(place)) {
            let value = if is_owned_pointer { self.out.made(Flow::Load, value) } else { value };
            self.out.flow(Flow::Store, address, value);
        }
    }

    /// The library makes pointers from numbers only for memory of its own, and for empty containers.
    fn pointer_from_number(&mut self) -> Object {
        self.out.made(Flow::Address, if self.is_library { Object::FRESH } else { Object::UNKNOWN })
    }

    fn operand(&mut self, operand: &Operand) -> Object {
        let is_number = match *operand {
            Operand::Copy(place) | Operand::Move(place) => return self.read(place),
            Operand::Int(number, _) => number != 0,
            Operand::Constant(constant) => has_nonzero_integer(&self.body.constants[constant].0),
        };
        let ty = self.concrete(self.body.operand_ty(operand));
        if is_number && self.out.contents.allows_writes(ty) { self.pointer_from_number() } else { self.out.value() }
    }

    fn rvalue(&mut self, rvalue: &'a Rvalue, ty: Ty) -> Lowered<Object> {
        let result = self.out.value();
        match rvalue {
            Rvalue::Borrow(_, place) => return Ok(self.address(*place).0),
            Rvalue::ViewClosure(_, place) => return Ok(self.read(*place)),
            Rvalue::Static(global) if !self.out.program.global(*global).is_static => {}
            // All that the library keeps, apart from the heap, is the state of streams and of the process.
            Rvalue::Static(_) if self.is_library => self.out.offend(Promise::Pure, "does I/O"),
            Rvalue::Static(global) => {
                let name = &self.out.program.global(*global).name;
                self.out.offend(Promise::Pure, &format!("uses the `static var` `{name}`"));
            }
            Rvalue::Cast(from) if self.concrete(self.body.operand_ty(from)).is_primitive() && !ty.is_primitive() => {
                return Ok(self.pointer_from_number());
            }
            Rvalue::Closure(_, Environment::Heap(captures)) => {
                self.out.offend(Promise::NoAlloc, "allocates a closure's environment");
                let captures = self.operand(captures);
                self.out.move_to_heap(result, captures);
            }
            Rvalue::Call(call) => self.call(call, result)?,
            _ => rvalue.for_each_operand(|operand| {
                let is_owned = self.out.contents.is_owned_pointer(ty, self.concrete(self.body.operand_ty(operand)));
                let value = self.operand(operand);
                self.out.flow(if is_owned { Flow::Load } else { Flow::Copy }, result, value);
            }),
        }
        Ok(result)
    }

    fn call(&mut self, call: &'a Call, result: Object) -> Lowered<()> {
        let program = self.out.program;
        let mut arguments: Vec<Object> = call.arguments.iter().map(|argument| self.operand(argument)).collect();
        let (function, types) = match &call.callee {
            Callee::Function(function, types) => (*function, types),
            Callee::Syscall => {
                self.out.offend(Promise::Pure, "does I/O with a system call");
                return Ok(());
            }
            Callee::Compare(comparison, ty) => {
                let compared = item::compared(program, *comparison, self.concrete(*ty));
                for argument in &mut arguments {
                    (0..compared.borrows).for_each(|_| *argument = self.out.made(Flow::Load, *argument));
                }
                return compared.method.map_or(Ok(()), |it| self.out.call_named(it, &[compared.ty], arguments, result));
            }
            Callee::Value(callee) => {
                let ty = self.concrete(self.body.operand_ty(callee));
                let is_promised = self.out.promise.is_in(item::type_promises(program, ty));
                match self.origin(callee).filter(|_| !is_promised) {
                    Some(Origin::Named(function, types)) => (function, types),
                    origin => {
                        arguments.insert(0, self.operand(callee));
                        if let Some(Origin::Literal(body, _)) = origin {
                            self.out.call(Item::Code(self.function, body, self.types.into()), arguments, result);
                            return Ok(());
                        }
                        let deed = || format!("calls a `{}`", program.show(ty));
                        self.out.opaque_call(is_promised, deed, &arguments, result);
                        return Ok(());
                    }
                }
            }
        };
        self.out.call_named(function, &program.types.substitute_all(types, self.types), arguments, result)
    }

    fn drop(&mut self, place: Place) -> Lowered<()> {
        match self.origin(&Operand::Move(place)) {
            Some(Origin::Literal(_, Environment::Heap(captures))) => {
                let environment = self.read(place);
                self.out.drop(self.concrete(self.body.operand_ty(captures)), environment)
            }
            Some(_) => Ok(()),
            None => {
                let address = self.address(place).0;
                self.out.drop(self.place_ty(place), address)
            }
        }
    }

    /// A function value that this body made, and that nothing can have replaced, is a known callee.
    fn origin(&self, operand: &Operand) -> Option<Origin<'a>> {
        let mut operand = *operand;
        loop {
            let place = match operand {
                Operand::Constant(constant) => match &self.body.constants[constant].0 {
                    Value::Function(function, types) => return Some(Origin::Named(*function, types)),
                    _ => return None,
                },
                _ => operand.place()?,
            };
            let is_deref = matches!(self.body.steps(place), [step] if step.projection == Projection::Deref);
            operand = match (self.definitions[place.local]?, place.step_count) {
                (Rvalue::Borrow(Access::Read, target), 1) if is_deref => Operand::Copy(*target),
                (Rvalue::ViewClosure(_, closure), 0) => Operand::Copy(*closure),
                (Rvalue::Use(source) | Rvalue::Weaken(source), 0) => *source,
                (Rvalue::Closure(body, environment), 0) => return Some(Origin::Literal(*body, environment)),
                _ => return None,
            };
        }
    }
}

fn has_nonzero_integer(value: &Value) -> bool {
    match value {
        Value::Int(number) => *number != 0,
        Value::Aggregate { fields, .. } | Value::Slice(fields) => fields.iter().any(has_nonzero_integer),
        Value::Repeat(inner) | Value::Borrow(inner) => has_nonzero_integer(inner),
        _ => false,
    }
}
