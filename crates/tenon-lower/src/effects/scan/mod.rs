//! Reduces one specialised body to what matters for a promise: its direct violations, its calls and its pointer flows.

mod body;
mod handlers;

use std::sync::PoisonError;

use tenon_base::{Id, Span};
use tenon_check::{Access, BodyId, FunctionId, Local, Program, Ty, TyKind};

use self::handlers::FREES;
use super::contents::Contents;
use super::known::{Known, Locals};
use super::pointers::{Flow, Object, Write};
use super::{NodeId, Nodes, Promise, survey};
use crate::context::{Context, Lowered};
use crate::intrinsic::Intrinsic;
use crate::item::{self, Item, Route};

#[derive(Default)]
pub struct Scan {
    /// The type of each parameter, and its name or `Span::NONE`.
    pub parameters: Vec<(Ty, Span)>,
    /// What breaks the promise whatever the arguments are, worded to follow "it".
    pub direct_violations: Vec<(Span, String)>,
    /// One of those is sure to be an effect, and not only a call that cannot be followed.
    pub has_effect: bool,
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
    /// How many flows come before the call. Applying both in source order reaches the fixed point sooner.
    pub position: usize,
}

/// Builds a [`Scan`]. It handles calls, intrinsics and drops; `body` walks the statements.
struct Scanner<'a, 'b> {
    context: &'b Context<'a>,
    program: &'a Program,
    promise: Promise,
    nodes: &'b mut Nodes,
    contents: &'b mut Contents<'a>,
    scan: Scan,
    span: Span,
}

pub fn node<'a>(
    context: &Context<'a>,
    promise: Promise,
    node: NodeId,
    nodes: &mut Nodes,
    contents: &mut Contents<'a>,
) -> Lowered<Scan> {
    let (program, item, given) = (context.program, &nodes.items[node].clone(), nodes.parameters[node].clone());
    let mut out = Scanner { context, program, promise, nodes, contents, scan: Scan::default(), span: Span::NONE };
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
    let has_effect = promise.is_for_handlers() && declared.attributes.effect.is_some() && body_id == BodyId::FUNCTION;
    if program.bodies(function).is_none()
        || has_effect
        || declared.attributes.trusted
        || out.heap_role(function).is_some()
    {
        let parameters = declared.params.iter().map(|it| (concrete(it.ty), declared.anchor().absolute(it.span)));
        out.start(parameters.collect(), declared.params.len() + 1);
        let arguments = (1..=declared.params.len()).map(|index| out.local(Local::new(index))).collect();
        out.call_named(function, types, arguments, Vec::new(), out.local(Local::RESULT))?;
        return Ok(out.scan);
    }
    let body = context.body(function, body_id)?;
    let name = |local: Local| {
        if body_id != BodyId::FUNCTION && local == Local(1) {
            Span::NONE
        } else {
            declared.anchor().absolute(body.locals[local].span)
        }
    };
    out.start(body.params().map(|local| (concrete(body.locals[local].ty), name(local))).collect(), body.locals.len());
    let locals = Locals::of(context, out.contents, (function, body_id), types, &given)?;
    body::scan(out, (function, body_id), types, body, locals)
}

impl Scanner<'_, '_> {
    fn start(&mut self, parameters: Vec<(Ty, Span)>, locals: usize) {
        self.scan.object_count = Object::local(parameters.len(), locals).index();
        self.scan.parameters = parameters;
    }

    fn local(&self, local: Local) -> Object {
        Object::local(self.scan.parameters.len(), local.index())
    }

    /// A new object, with an empty points-to set.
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

    fn violate(&mut self, promise: Promise, action: &str) {
        if promise == self.promise || (promise, self.promise) == (Promise::NoAlloc, Promise::Interrupt) {
            self.scan.direct_violations.push((self.span, action.to_owned()));
            self.scan.has_effect = true;
        }
    }

    fn call(&mut self, callee: Item, arguments: Vec<Object>, known: Vec<Known>, result: Object) {
        let (callee, position) = (self.nodes.id(callee, known), self.scan.flows.len());
        self.scan.calls.push(CallSite { span: self.span, callee, arguments, result, position });
    }

    /// A call whose callee is not analysed. Its result may point to anything reachable from its arguments.
    fn opaque_call(
        &mut self,
        is_promised: bool,
        action: impl FnOnce() -> String,
        arguments: &[Object],
        result: Object,
    ) {
        if !is_promised {
            let action = format!("{}, which is not known to be {}", action(), self.promise.attribute());
            self.scan.direct_violations.push((self.span, action));
        }
        arguments.iter().for_each(|&argument| self.flow(Flow::Copy, result, argument));
        self.flow(Flow::Load, result, result);
    }

    /// In a survey, a closure that is not known is taken to be the caller's, whose proof would follow it.
    fn is_callers_closure(&self, ty: Ty) -> bool {
        self.nodes.is_survey && matches!(self.program.kind(ty), TyKind::Closure(..) | TyKind::ClosureView(..))
    }

    fn heap_role(&self, function: FunctionId) -> Option<&'static str> {
        let roles = ["allocate", "reallocate", "release", "live_blocks", "text_writer"];
        let name = &self.program.function(function).name;
        roles.into_iter().find(|role| role == name && self.program.names.prelude_function(role) == Some(function))
    }

    fn call_named(
        &mut self,
        function: FunctionId,
        types: &[Ty],
        arguments: Vec<Object>,
        known: Vec<Known>,
        result: Object,
    ) -> Lowered<()> {
        let (program, promise) = (self.program, self.promise);
        let is_promised = |function| promise.is_in(item::promises(program, function));
        let name = || program.function_name(function, types);
        let route = item::route(program, function, types);
        if self.nodes.is_survey && (route.is_err() || survey::is_too_far(program, self.nodes, function, types)) {
            self.opaque_call(true, String::new, &arguments, result);
            return Ok(());
        }
        let route = route?;
        if promise.is_for_handlers() && self.judge_for_handler(&route) {
            return Ok(());
        }
        let (function, types) = match route {
            Route::Direct(function, types) => (function, types),
            Route::Intrinsic(intrinsic, types) => return self.intrinsic(intrinsic, &types, &arguments, result),
            Route::Virtual(_) => {
                let action = || format!("calls `{}` through `dyn`", program.function(function).name);
                self.opaque_call(is_promised(function), action, &arguments, result);
                return Ok(());
            }
            Route::Foreign(function, _) => {
                let action = || format!("calls the C function `{}`", name());
                self.scan.has_effect = true;
                self.opaque_call(is_promised(function), action, &arguments, result);
                return Ok(());
            }
        };
        let declared = program.function(function);
        if let Some(role) = self.heap_role(function) {
            match role {
                "live_blocks" => self.violate(Promise::Pure, "reads the state of the heap"),
                "text_writer" => self.violate(Promise::NoAlloc, "builds a `String`, which allocates"),
                "release" => self.violate(Promise::Interrupt, FREES),
                _ => self.violate(Promise::NoAlloc, "allocates"),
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
            self.call(Item::function(self.stand_in(function, &types), types), arguments, known, result);
        }
        Ok(())
    }

    /// The function that runs in place of this one.
    fn stand_in(&self, function: FunctionId, types: &[Ty]) -> FunctionId {
        let (names, name) = (&self.program.names, &self.program.function(function).name);
        if self.promise == Promise::Pure || names.prelude_function(name) != Some(function) {
            return function;
        }
        let Some(other) = names.prelude_function(&format!("{name}_without_allocating")) else { return function };
        let mut stand_ins = self.context.stand_ins.write().unwrap_or_else(PoisonError::into_inner);
        stand_ins.insert(Item::function(function, types.into()), other);
        other
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, types: &[Ty], arguments: &[Object], result: Object) -> Lowered<()> {
        match intrinsic {
            Intrinsic::Read { volatile: true } | Intrinsic::Write { volatile: true } => {
                self.violate(Promise::Pure, "does I/O through a volatile access");
            }
            Intrinsic::Read { .. } | Intrinsic::BoxFromRaw => self.flow(Flow::Load, result, arguments[0]),
            Intrinsic::Atomic(_) | Intrinsic::Control(_) => self.violate(Promise::Pure, "uses an `Atomic` or a lock"),
            Intrinsic::Write { .. } | Intrinsic::FillBytes => {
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

    /// Drops a value, and follows the drops of the closures in it that are known.
    fn drop_known(&mut self, ty: Ty, known: &Known, address: Object) -> Lowered<()> {
        let program = self.program;
        match (program.kind(ty), known) {
            (TyKind::Closure(..), Known::Function(..)) => Ok(()),
            (kind @ TyKind::Closure(..), Known::Literal { owned, captures, .. }) => {
                let environment = if kind.is_indirect_closure() { self.made(Flow::Load, address) } else { address };
                self.drop_known(*owned, captures, environment)
            }
            (TyKind::Tuple(_) | TyKind::Optional(_), Known::Fields(variant, fields)) => {
                let mut fields = program.field_types(ty, *variant).into_iter().zip(fields.iter());
                fields.try_for_each(|(ty, known)| self.drop_known(ty, known, address))
            }
            _ => self.drop(ty, address),
        }
    }

    fn drop(&mut self, ty: Ty, address: Object) -> Lowered<()> {
        let program = self.program;
        if self.promise == Promise::Interrupt && self.contents.has_box(ty) {
            self.violate(Promise::Interrupt, FREES);
        }
        for &inner in self.contents.dropped(ty).iter() {
            let nothing = self.value();
            if let TyKind::Adt(adt, types) = program.kind(inner)
                && let Some(method) = program.drop_method(*adt)
            {
                self.call_named(method, types, vec![address], Vec::new(), nothing)?;
            } else {
                let is_promised =
                    self.promise.is_in(item::type_promises(program, inner)) || self.is_callers_closure(inner);
                self.opaque_call(is_promised, || format!("runs the drop of a `{}`", program.show(inner)), &[], nothing);
            }
        }
        Ok(())
    }
}
