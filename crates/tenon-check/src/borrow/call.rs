//! Calls: by the callee's summary where its body is known, and else by its signature.

use smallvec::SmallVec;
use tenon_base::Span;

use super::Behaviour;
use super::body::BodyChecker;
use super::shape::{Shapes, Tag};
use super::signature::{self, Signature};
use super::state::{Entries, Entry};
use super::summary::{Depth, Flow, Habit, Input, Mix, Origin, Summary};
use crate::body::{Call, Callee};
use crate::items::{FunctionId, Generics};
use crate::ty::{Ty, TyKind};

pub(super) type Arguments = SmallVec<[Entries; 3]>;

impl<'a> BodyChecker<'a> {
    /// A closure that is called is the first.
    pub(super) fn arguments(&mut self, call: &Call, span: Span) -> Arguments {
        let callee = if let Callee::Value(callee) = &call.callee { Some(callee) } else { None };
        self.operands(callee.into_iter().chain(&call.arguments), span)
    }

    pub(super) fn shapes_of(&self, generics: &'a Generics) -> Shapes<'a> {
        Shapes { generics, ..self.shapes }
    }

    pub(super) fn call(&mut self, call: &Call, arguments: &[Entries], span: Span) -> Entries {
        match &call.callee {
            Callee::Function(function, types) => self.call_function(*function, types, arguments, span),
            Callee::Value(callee) => {
                let ty = self.body.operand_ty(callee);
                match self.program.kind(ty) {
                    TyKind::ClosureView(_, signature) => self.call_closure(ty, signature, arguments, span),
                    TyKind::CFunction { signature, .. } => {
                        let signature = Signature {
                            shapes: self.shapes,
                            params: signature.params[..].into(),
                            result: signature.result,
                        };
                        self.apply(&signature.trusted(), &[], &arguments[1..], span)
                    }
                    _ => Entries::new(),
                }
            }
            Callee::Compare(..) | Callee::Syscall => Entries::new(),
        }
    }

    fn call_function(&mut self, id: FunctionId, types: &[Ty], arguments: &[Entries], span: Span) -> Entries {
        let function = self.program.function(id);
        if types.iter().any(|&ty| !self.shapes.tags(ty).is_empty()) {
            let all: Entries = arguments.iter().flatten().copied().collect();
            for (param, argument) in function.params.iter().zip(arguments) {
                self.check_generic_callbacks(param.ty, &function.generics, types, argument, span);
            }
            types.iter().for_each(|&ty| self.may_drop(ty, &all, span));
        }
        match self.knowledge.behaviour(id, types, self.shapes.generics) {
            Behaviour::Inert => Entries::new(),
            Behaviour::Known(summary, own_types) => {
                self.apply(summary, own_types.as_deref().unwrap_or(types), arguments, span)
            }
            Behaviour::Dispatched(summary) => {
                for &mix in &summary.mixes {
                    let from = mix.from.map(|from| (function.params[from as usize].ty, &arguments[from as usize][..]));
                    self.mix(mix, from, &arguments[mix.into as usize], span);
                }
                let signature = Signature::of(self.shapes_of(&function.generics), function);
                self.call_unknown(&signature, types, arguments, 0, span)
            }
        }
    }

    /// An argument's borrows: those that it is, if it is declared as one, and those that it holds.
    pub(super) fn storage_and_held(&self, declared: Ty, argument: &[Entry]) -> (Entries, Entries) {
        let mut held = self.all_from(argument);
        let is_borrow = Tag::of_borrow(self.program.kind(declared)).is_some();
        (held.drain(..if is_borrow { argument.len() } else { 0 }).collect(), held)
    }

    fn mix(&mut self, mix: Mix, from: Option<(Ty, &[Entry])>, into: &[Entry], span: Span) {
        let mut given = match from.map(|(declared, argument)| self.storage_and_held(declared, argument)) {
            Some((storage, _)) if mix.of_storage => storage,
            Some((_, held)) => held,
            None => [self.habit(Habit::Returns(u64::MAX), span, Tag::Closure)].into_iter().collect(),
        };
        given.retain(|entry| {
            mix.exclusive || entry.tag.is_opaque() && self.origin(*entry).is_some() || !self.is_exclusive(*entry)
        });
        self.scatter(&self.writable(into), &given);
    }

    /// The signature rule. The first `callees` arguments are the closure that is called, whose storage stays its own.
    pub(super) fn call_unknown(
        &mut self,
        signature: &Signature,
        types: &[Ty],
        arguments: &[Entries],
        callees: usize,
        span: Span,
    ) -> Entries {
        for argument in &arguments[callees..] {
            self.absorb(argument);
            self.hand_to_unknown(argument, span);
        }
        let mut result = Entries::new();
        for &slot in signature.shapes.tags(signature.result) {
            let tags = self.shapes.instantiate(slot, types);
            for (param, (&declared, argument)) in
                signature.params.iter().zip(arguments).enumerate().filter(|_| !tags.is_empty())
            {
                let (storage, held) = self.storage_and_held(declared, argument);
                let lends = param >= callees && signature.lends_storage(param, slot);
                for entry in held.into_iter().chain(storage.into_iter().filter(|_| lends)) {
                    result.extend(tags.iter().filter_map(|&tag| self.recast(entry, tag)));
                }
            }
            if matches!(slot, Tag::Closure | Tag::View(_)) {
                result.push(self.habit(Habit::Returns(u64::MAX), span, slot));
            }
        }
        result
    }

    /// The entries, here, that one of a callee's inputs stands for.
    fn resolve(&self, input: Input, types: &[Ty], arguments: &[Entries]) -> Entries {
        let (argument, mut found) = (&arguments[input.param as usize], Entries::new());
        if argument.is_empty() {
            return found;
        }
        let tags = self.shapes.instantiate(input.tag, types);
        if input.depth != Depth::Behind {
            found.extend(argument.iter().copied().filter(|entry| tags.contains(&entry.tag)));
        }
        if input.depth != Depth::Direct && !tags.is_empty() {
            self.behind(argument, |_| true)
                .into_iter()
                .for_each(|(entry, blurred)| self.sort_into(entry, blurred, &tags, &mut found));
        }
        if input.depth == Depth::Within { self.all_from(&found) } else { found }
    }

    fn origin_entries(&mut self, origin: Origin, types: &[Ty], arguments: &[Entries]) -> Entries {
        match origin {
            Origin::Input(input) => self.resolve(input, types, arguments),
            Origin::Habit(habit, span) => [self.habit(habit, span, Tag::Closure)].into_iter().collect(),
        }
    }

    fn follow(&mut self, flow: Flow, types: &[Ty], arguments: &[Entries]) -> Entries {
        let tags = self.shapes.instantiate(flow.tag, types);
        let entries = if tags.is_empty() { Entries::new() } else { self.origin_entries(flow.origin, types, arguments) };
        let blur = |entry: Entry| Entry { blurred: entry.blurred || flow.blurred, ..entry };
        match flow.origin {
            Origin::Input(input) if input.tag == flow.tag && input.depth != Depth::Within => {
                entries.into_iter().map(blur).collect()
            }
            Origin::Input(input) if !input.tag.is_opaque() && !flow.tag.is_opaque() => {
                entries.into_iter().map(|entry| Entry { tag: tags[0], ..blur(entry) }).collect()
            }
            _ => {
                let this = &*self;
                entries.iter().flat_map(|&entry| tags.iter().filter_map(move |&tag| this.recast(entry, tag))).collect()
            }
        }
    }

    /// Makes a summary's stores, and says whether any was news.
    pub(super) fn apply_stores<'s>(
        &mut self,
        stores: impl Iterator<Item = &'s (Input, Flow)>,
        types: &[Ty],
        arguments: &[Entries],
    ) -> bool {
        // Inputs name what was there before the call, so all are read before any store is made.
        let mut pending = Vec::new();
        for &(through, flow) in stores {
            let is_opaque = through.tag.is_opaque();
            let value = if is_opaque {
                self.origin_entries(flow.origin, types, arguments)
            } else {
                self.follow(flow, types, arguments)
            };
            if !value.is_empty() {
                let pointers = self.resolve(through, types, arguments);
                pending.push((if is_opaque { self.writable(&pointers) } else { pointers }, value, is_opaque));
            }
        }
        let mut changed = false;
        for (pointers, value, is_opaque) in pending {
            changed |= if is_opaque { self.scatter(&pointers, &value) } else { self.store(&pointers, &value) };
        }
        changed
    }

    /// Makes all of a summary's effects that concern no other parameters than those that have arguments.
    pub(super) fn apply_effects(&mut self, summary: &Summary, types: &[Ty], arguments: &[Entries], span: Span) -> bool {
        let is_given = |input: Input| (input.param as usize) < arguments.len();
        let mut changed = false;
        for offer in summary.offers.iter().filter(|offer| is_given(offer.closure)) {
            let closure = self.resolve(offer.closure, types, arguments);
            let store = offer.store.filter(|store| is_given(store.0) && is_given(store.1));
            let store = store.map(|(through, given)| {
                (self.writable(&self.resolve(through, types, arguments)), self.resolve(given, types, arguments))
            });
            changed |= self.offer(
                &closure,
                offer.keeping,
                store.as_ref().map(|(through, given)| (&through[..], &given[..])),
                (offer.span, span),
            );
        }
        for &input in summary.absorbs.iter().filter(|&&input| is_given(input)) {
            self.absorb(&self.resolve(input, types, arguments));
        }
        let is_known = |(through, flow): &&(Input, Flow)| {
            is_given(*through) && !matches!(flow.origin, Origin::Input(input) if !is_given(input))
        };
        self.apply_stores(summary.stores.iter().filter(is_known), types, arguments) || changed
    }

    fn apply(&mut self, summary: &Summary, types: &[Ty], arguments: &[Entries], span: Span) -> Entries {
        if summary.is_empty() {
            return Entries::new();
        }
        // What a closure keeps at one call, it may hand on at the next.
        while self.apply_effects(summary, types, arguments, span) && !summary.offers.is_empty() {}
        summary.result.iter().flat_map(|&flow| self.follow(flow, types, arguments)).collect()
    }

    /// A value of this type, among the entries, may be dropped now, and its `drop` may store one borrow through another.
    pub(super) fn may_drop(&mut self, ty: Ty, entries: &[Entry], span: Span) {
        for &method in &self.shapes.of(ty).drops {
            let summary = self.knowledge.summary_of(method);
            if summary.offers.iter().next().is_some() {
                self.hand_to_unknown(entries, span);
            }
            if !summary.absorbs.is_empty() || !summary.stores.is_empty() {
                self.absorb(entries);
            }
            for mix in signature::mixes(summary, |_| true) {
                self.mix(mix, mix.from.map(|_| (ty, entries)), entries, span);
            }
        }
    }

    /// The entries of a value once its type is forgotten. Nothing will know of its `drop` then, so that counts now.
    pub(super) fn hide(&mut self, ty: Ty, value: &[Entry], tags: &[Tag], span: Span) -> Entries {
        self.may_drop(ty, value, span);
        self.check_generic_callbacks(ty, self.shapes.generics, &[], value, span);
        value.iter().flat_map(|&entry| tags.iter().map(move |&tag| Entry { tag, blurred: true, ..entry })).collect()
    }
}
