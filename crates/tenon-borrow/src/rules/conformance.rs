//! Checks a method against its interface.
//!
//! The method is called with the regions of the declared signature. Those of `Self` and of the interface's arguments
//! belong to the dictionary, and any flow among them is allowed: it becomes the impl's contract. The others are new in
//! each call, so a flow that touches one must be in the declared contract.

use tenon_base::{Diagnostic, Span};
use tenon_names::FunctionId;
use tenon_types::{Access, Function, Items, Parameter, Ty, TyKind};

use super::graph::{Graph, Value};
use super::resolve::{declaration, trust_of};
use crate::contracts::{Cause, Constraint, Contract, End, Inferred, Signature, Unit, Via, Worker};
use crate::regions::{Dictionary, Expansion, Obligation, Origin, Position, TooComplex};

/// What an end of a flow is to a caller that sees only the interface.
#[derive(Clone, Copy)]
enum Side {
    /// In the impl's contract.
    Impl(End),
    /// A region of the declared contract.
    Call(usize),
}

struct Check<'a> {
    items: &'a Items,
    method: &'a Function,
    interface: &'a Function,
    declared: &'a Contract,
    /// The declared signature in the method's terms, and then the obligations that the method adds.
    seen: &'a Signature,
    expansion: &'a Expansion,
    /// For each region of `seen`.
    sides: Vec<Side>,
    constraints: Vec<Constraint>,
    diagnostics: Vec<Diagnostic>,
    is_sharing: bool,
}

/// What a method of an impl, or a default one, does with the regions of its dictionary.
pub fn infer_method(worker: &mut Worker, id: FunctionId, mut signature: Signature) -> Result<Inferred, TooComplex> {
    let (items, method) = (worker.items, worker.items.function(id));
    let Some((interface_id, types)) = declaration(items, id) else {
        return Ok(Inferred { contract: Contract::new(signature, Vec::new()), diagnostics: Vec::new() });
    };
    let (interface, declared) = (items.function(interface_id), worker.contract(Unit::Declared(interface_id))?);
    let (mut seen, expansion) = declared.signature.substitute(&mut worker.regions, items, &types)?;
    if seen.obligations.is_empty() {
        // The declaration is too complex, which has been reported.
        return Ok(Inferred { contract: Contract::new(signature, Vec::new()), diagnostics: Vec::new() });
    }
    // A call of the method from inside itself gets a dictionary like any other call.
    let (own, _) = seen.obligations.remove(0);
    let (known, first_new) = (seen.obligations.len(), seen.regions.len());
    let layout = worker.regions.dictionary(&own)?;
    let (is_trusted, body) = (trust_of(worker, id).is_some(), worker.contract(Unit::Function(id))?);

    let values: Vec<Value> = seen.parts.iter().map(|part| Value::of_signature(&seen, part.range.clone())).collect();
    let (result, arguments) = (&values[values.len() - 1], &values[..values.len() - 1]);
    let mut graph = Graph::new(worker, &method.generics, seen);
    graph.span = method.span;
    let checked = body.constraints.iter().filter(|it| !is_trusted || it.cause.via != Via::Trusted).copied().collect();
    graph.call(&Contract { signature: body.signature.clone(), constraints: checked }, arguments, result)?;
    let (proved, mut assumed) = (graph.close_to_constraints(), Vec::new());
    if is_trusted {
        graph.call(&body, arguments, result)?;
        assumed = graph.close_to_constraints();
    }
    let seen = graph.signature;

    let side = |index: usize| {
        let generic = expansion.source(index);
        match declared.signature.regions[generic].param().map(|param| param as usize) {
            Some(param) if param < interface.generics.inherited => {
                let ranges = if declared.signature.is_sink(generic) { &layout.outputs } else { &layout.inputs };
                Side::Impl(End::Region(ranges[param].start + index - expansion.of(generic).start))
            }
            _ => Side::Call(generic),
        }
    };
    let (mut sides, mut diagnostics): (Vec<Side>, _) = ((0..first_new).map(side).collect(), Vec::new());
    for (obligation, range) in &seen.obligations[known..] {
        let own_params = &method.generics.params[method.generics.inherited..];
        let is_own = |&ty: &Ty| own_params.iter().any(|param| items.types.mentions(ty, param.ty));
        if obligation.types().iter().any(is_own) {
            diagnostics.push(unknown_obligation(items, method, obligation));
            sides.extend(range.clone().map(|_| Side::Impl(End::Used)));
        } else {
            let range = signature.require(&mut worker.regions, items, obligation)?;
            sides.extend(range.map(|index| Side::Impl(End::Region(index))));
        }
    }
    let mut check = Check {
        items,
        method,
        interface,
        declared: &declared,
        seen: &seen,
        expansion: &expansion,
        sides,
        constraints: Vec::new(),
        diagnostics,
        is_sharing: worker.regions.is_sharing(),
    };
    if check.diagnostics.is_empty() {
        let broken: Vec<&Constraint> = proved.iter().filter(|flow| !check.admit(flow)).collect();
        check.explain(&broken);
        // Code with `unsafe` inside is trusted to keep to its interface.
        assumed.iter().for_each(|flow| _ = check.admit(flow));
    }
    Ok(Inferred { contract: Contract::new(signature, check.constraints), diagnostics: check.diagnostics })
}

fn unknown_obligation(items: &Items, method: &Function, obligation: &Obligation) -> Diagnostic {
    let ty = items.show(obligation.types()[0]);
    let action = match obligation {
        Obligation::Drop(_) => format!("drops a `{ty}`"),
        Obligation::Method(called, _) => format!("calls `{}` on a `{ty}`", items.function(*called).name),
    };
    Diagnostic::error(method.span, format!("`{}` {action}, which its interface does not tell callers", method.name))
        .note(
            "which impl runs depends on the method's own type arguments: add the bound to the interface's declaration",
        )
}

impl Check<'_> {
    fn side(&self, end: End) -> Side {
        match end {
            End::Region(index) => self.sides[index],
            other => Side::Impl(other),
        }
    }

    fn is_declared(&self, from: End, to: End) -> bool {
        self.declared.find(from, to).is_some()
    }

    /// One of the fixed regions of the method's dictionary, in the declared contract.
    fn own(&self, region: usize) -> End {
        End::Region(self.declared.signature.obligations[0].1.start + region)
    }

    /// The region of the dictionary by which a source's loans may go to `target`, if there is one.
    fn kept_by(&self, source: usize, target: End) -> Option<End> {
        let (signature, region) = (&self.declared.signature, self.declared.signature.regions[source]);
        let result = &self.seen.result().range;
        let goes_on = |index: usize| result.contains(&index) || index >= result.end && !self.is_lasting(target);
        let is_returned = matches!(target, End::Region(index) if goes_on(index));
        // What an argument holds goes this way only into the result, or on to a bound. To keep it takes `@keeps`.
        let is_only_returned = region.param().is_none() && signature.is_always_used(source);
        let is_open = |kept| kept != Dictionary::KEPT_VALUES || is_returned || !is_only_returned || self.is_sharing;
        let kept = [Dictionary::KEPT_STORAGE, Dictionary::KEPT_HELD, Dictionary::KEPT_VALUES];
        kept.into_iter()
            .find(|&kept| is_open(kept) && self.is_declared(End::Region(source), self.own(kept)))
            .map(End::Region)
    }

    /// Whether callers send a sink what the dictionary gives.
    fn is_given(&self, sink: usize) -> bool {
        self.is_declared(self.own(Dictionary::GIVEN), End::Region(sink))
    }

    /// Says whether callers expect a flow, and adds to the impl's contract the part that they learn from there.
    fn admit(&mut self, flow: &Constraint) -> bool {
        let (from, to) = match (self.side(flow.from), self.side(flow.to)) {
            // A loan that has expired is worse than any other.
            (_, Side::Call(to)) if self.is_declared(End::Expired, End::Region(to)) => return true,
            (Side::Call(from), Side::Call(to)) if self.is_declared(End::Region(from), End::Region(to)) => return true,
            (Side::Call(from), Side::Call(to)) => match self.kept_by(from, flow.to).filter(|_| self.is_given(to)) {
                Some(kept) => (kept, End::Region(Dictionary::GIVEN)),
                None => return false,
            },
            (Side::Call(from), Side::Impl(End::Used)) => {
                return self.declared.signature.is_always_used(from) || self.is_declared(End::Region(from), End::Used);
            }
            (Side::Impl(End::Expired), Side::Call(_)) => return false,
            (Side::Impl(from), Side::Call(to)) if self.is_given(to) => (from, End::Region(Dictionary::GIVEN)),
            (Side::Impl(_), Side::Call(_)) => return false,
            (Side::Call(from), Side::Impl(to)) => match self.kept_by(from, flow.to) {
                Some(kept) => (kept, to),
                None if self.is_lasting(flow.to) => return false,
                None => (End::Expired, to),
            },
            (Side::Impl(from), Side::Impl(to)) => (from, to),
        };
        let lent = if from == End::Expired && flow.from != from { flow.cause.at } else { flow.cause.lent };
        self.constraints.push(Constraint { from, to, cause: Cause { lent, ..flow.cause } });
        true
    }

    fn is_lasting(&self, end: End) -> bool {
        end == End::Escapes
            || matches!(end, End::Region(index) if self.seen.regions[index].role.position == Position::Held)
    }

    /// The parameter that a region belongs to. For a dictionary's, that is one whose type has the dictionary's `Self`.
    fn param(&self, end: End) -> Option<usize> {
        let End::Region(index) = end else { return None };
        let Some((obligation, _)) = self.seen.obligations.iter().find(|(_, range)| range.contains(&index)) else {
            return self.seen.param_of(index);
        };
        let has_self = |param: &Parameter| self.items.types.mentions(param.ty, obligation.types()[0]);
        self.method.params.iter().position(has_self).or(self.method.has_receiver.then_some(0))
    }

    /// Reports one error for each pair of parameters, or parameter and result, that the flows join.
    fn explain(&mut self, broken: &[&Constraint]) {
        let mut pairs = Vec::new();
        let mut kept = Vec::new();
        let mut broken = broken.to_vec();
        // A parameter's own storage explains the most.
        broken.sort_by_key(|flow| (!self.is_storage(flow.from), !self.is_forward(flow.from)));
        for flow in broken {
            let pair = (self.param(flow.from), self.param(flow.to));
            // Keeping a value also lets later stores go the other way, so one `@keeps` mends both.
            if !pairs.contains(&pair) && !kept.contains(&(pair.1, pair.0)) {
                pairs.push(pair);
                kept.extend(self.is_forward(flow.from).then_some(pair));
                let diagnostic = self.diagnose(flow, pair);
                let is_users = self.items.names.modules.in_root_package(self.interface.module);
                let is_shown = diagnostic.fix.is_some() || self.interface.span == self.method.span || !is_users;
                self.diagnostics.push(if is_shown {
                    diagnostic
                } else {
                    diagnostic.related(self.interface.span, "declared here")
                });
            }
        }
    }

    /// Whether a source has what a value holds, and not what is stored into it later.
    fn is_forward(&self, end: End) -> bool {
        let End::Region(index) = end else { return false };
        let Some(part) = self.param(end).map(|param| &self.seen.parts[param]) else { return false };
        let is_exclusive = matches!(self.items.kind(part.ty), TyKind::Ref(Access::Write, _));
        index <= part.range.start + part.range.len() / if is_exclusive { 2 } else { 1 }
    }

    fn is_storage(&self, end: End) -> bool {
        let storage = self.param(end).and_then(|param| self.seen.parts[param].storage(self.items));
        let is_declared = |index| matches!(self.sides[index], Side::Call(_));
        storage.is_some_and(|index| End::Region(index) == end && is_declared(index))
    }

    fn diagnose(&self, flow: &Constraint, pair: (Option<usize>, Option<usize>)) -> Diagnostic {
        let (name, at) = (&self.method.name, flow.cause.at);
        let error = |message: String, step: &str| {
            let error = Diagnostic::error(self.method.span, message);
            if at == Span::NONE || at == self.method.span { error } else { error.related(at, step) }
        };
        let param = |position: usize| &self.method.params[position].name;
        match pair {
            (Some(from), _) if flow.to == End::Escapes => {
                let message = format!(
                    "`{name}` hands a borrow from `{}` to a static or a thread, which its interface does not say",
                    param(from)
                );
                let diagnostic = error(message, "handed on here");
                if from == 0 || !self.interface.has_receiver {
                    return diagnostic.note("hand on an owned value, or start the thread in `thread.scope`");
                }
                self.with_keeps(diagnostic, from, 0, false)
            }
            (Some(from), Some(to)) if from == to && self.is_storage(flow.from) => {
                error(format!("this leaves `{}` holding a borrow of its own storage", param(from)), "stored here")
                    .note("a call that sees only its signature would not expect that")
            }
            (Some(from), Some(to)) => {
                let message = format!(
                    "`{name}` keeps a borrow from `{}` in `{}`, which its interface does not say",
                    param(from),
                    param(to)
                );
                // A `&+` would stay exclusive for as long as the keeper is used, so it is left out where it can be.
                let is_exclusive =
                    matches!(self.items.kind(self.method.params[from].ty), TyKind::Ref(Access::Write, _));
                let is_receivers = to == 0 && self.interface.has_receiver;
                let is_only_held = is_exclusive && !self.is_storage(flow.from) && !is_receivers && from != to;
                let diagnostic = self.with_keeps(error(message, "kept here"), from, to, is_only_held);
                let is_borrow = self.seen.parts[from].storage(self.items).is_some();
                if is_only_held || is_receivers || from == to || !is_borrow || self.is_storage(flow.from) {
                    return diagnostic;
                }
                let [kept, keeper] = [from, to].map(|position| &self.interface.params[position].name);
                diagnostic.note(format!(
                    "`@keeps(*{kept} in {keeper})` asks less of callers, if no impl keeps `{kept}` itself"
                ))
            }
            (Some(from), None) if self.is_storage(flow.from) => {
                let message = format!(
                    "the result of `{name}` borrows from `{}` itself, which its interface does not allow",
                    param(from)
                );
                error(message, "returned here").note(self.result_rule(flow.to, param(from)))
            }
            (Some(from), None) => {
                let message = format!(
                    "the result of `{name}` borrows from `{}` in a way that its interface does not allow",
                    param(from)
                );
                error(message, "returned here").note(self.result_rule(flow.to, param(from)))
            }
            (None, _) if flow.from == End::Expired => error(
                format!("`{name}` hands on a borrow that does not last, which its interface does not allow"),
                "handed on here",
            )
            .note("the value that is given it may keep it"),
            (None, _) => error(
                format!("what `{name}` returns keeps the borrows that it is given, which its interface does not allow"),
                "returned here",
            ),
        }
    }

    fn result_rule(&self, end: End, from: &str) -> String {
        let End::Region(index) = end else { return "callers rely on the declaration alone".into() };
        let Some(region) = (index < self.seen.result().range.end)
            .then(|| self.declared.signature.regions[self.expansion.source(index)])
        else {
            return "callers rely on the declaration alone".into();
        };
        let show = |ty| self.items.show(ty);
        match (region.param(), region.origin) {
            (Some(param), _) => {
                let param = show(self.interface.generics.params[param as usize].ty);
                format!("callers keep a `{param}` after the call, so it may borrow only what `{from}` holds by `&`")
            }
            (_, Origin::Borrow(_, target)) if self.items.types.has_params(target) => {
                let target = if let TyKind::Slice(element) = self.items.kind(target) { *element } else { target };
                format!("a `&{0}` comes only from parameters whose types or bounds mention `{0}`", show(target))
            }
            _ => "callers rely on the declaration alone".into(),
        }
    }

    fn with_keeps(&self, diagnostic: Diagnostic, kept: usize, keeper: usize, is_only_held: bool) -> Diagnostic {
        let name = |position: usize| &self.interface.params[position].name;
        let attribute = match keeper == 0 && self.interface.has_receiver {
            true => format!("@keeps({})", name(kept)),
            false => format!("@keeps({}{} in {})", if is_only_held { "*" } else { "" }, name(kept), name(keeper)),
        };
        if !self.items.names.modules.in_root_package(self.interface.module) {
            return diagnostic
                .note(format!("that would need `{attribute}` on a method that is not yours: keep an owned copy"));
        }
        // The words between the attributes and the name are `unsafe` and `fn`.
        let file = self.items.sources.file_at(self.interface.span.start).map(|file| self.items.sources.file(file));
        let before = file.map_or("", |file| file.slice(Span::new(file.start, self.interface.span.start)));
        let strip = |text: &'_ str, word| text.trim_end().strip_suffix(word).map(str::len);
        let length =
            strip(before, "fn").map(|end| strip(&before[..end], "unsafe").unwrap_or(end)).unwrap_or(before.len());
        let start = self.interface.span.start - (before.len() - length) as u32;
        diagnostic.fix("say so in the interface", Span::point(start), format!("{attribute} "))
    }
}
