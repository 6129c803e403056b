//! Closures. A closure's type does not say whether it keeps what it is given, so the value does, as a [`Habit`].

use tenon_base::{Diagnostic, Span};

use super::body::BodyChecker;
use super::shape::Tag;
use super::signature::{self, Signature};
use super::state::{Entries, Entry, Loan};
use super::summary::{Depth, Habit, Input, Keeping, Offer, Origin, Summary};
use super::{Behaviour, Rule};
use crate::Value;
use crate::body::{BodyId, ConstantId, Environment};
use crate::items::Generics;
use crate::ty::{FnType, Ty, TyKind};

fn bit(argument: usize) -> u64 {
    1 << argument.min(63)
}

/// `first` is the position of the first parameter that is not the closure itself.
fn habits(summary: &Summary, is_borrow: impl Fn(u32) -> bool, first: u32) -> Vec<Habit> {
    let returned = summary.result.iter().fold(0, |all, flow| match flow.origin {
        Origin::Input(Input { param, depth: Depth::Direct, .. }) if param >= first && is_borrow(param) => {
            all | bit((param - first) as usize)
        }
        _ => all,
    });
    let mixes = signature::mixes(summary, is_borrow).into_iter();
    let kept = mixes.filter(|mix| mix.into >= first || mix.from.is_some_and(|from| from >= first));
    let kept = kept.map(|mix| Habit::Keeps(Keeping { in_captures: mix.into < first, of_storage: mix.of_storage }));
    kept.chain((returned != 0).then_some(Habit::Returns(returned))).collect()
}

impl BodyChecker<'_> {
    pub(super) fn make_closure(&mut self, id: BodyId, environment: &Environment, ty: Ty, span: Span) -> Entries {
        let (summary, kind) = (&self.closures[id], self.program.kind(ty));
        let (TyKind::Closure(access, signature) | TyKind::ClosureView(access, signature)) = kind else {
            return Entries::new();
        };
        let tag = Tag::of_borrow(kind).unwrap_or(Tag::Closure);
        let mut value = Entries::new();
        if let Environment::Borrowed(operand) | Environment::Heap(operand) = environment {
            let pointer = match (environment, operand.place()) {
                (Environment::Heap(_), Some(captures)) => {
                    self.point_to(captures, Tag::Borrow(*access, self.body.place_ty(captures)), span)
                }
                _ => self.operand(operand, span),
            };
            // While the closure lives nothing else can see what it writes, so its stores may as well count from now.
            while self.apply_effects(summary, &[], std::slice::from_ref(&pointer), span) {}
            value = match (environment, tag) {
                (Environment::Heap(_), _) => {
                    let captures = self.operand(operand, span);
                    self.hide(self.body.operand_ty(operand), &captures, &[tag], span)
                }
                (_, Tag::Closure) => {
                    pointer.iter().map(|&entry| Entry { tag: Tag::Frame, blurred: true, ..entry }).collect()
                }
                _ => pointer.iter().map(|&entry| Entry { tag, blurred: true, ..entry }).collect(),
            };
        }
        let is_borrow = |param: u32| {
            param == 0 || Tag::of_borrow(self.program.kind(signature.params[param as usize - 1])).is_some()
        };
        for habit in habits(summary, is_borrow, 1) {
            value.push(self.habit(habit, span, tag));
        }
        value
    }

    /// The habits of the named functions in a constant.
    pub(super) fn constant(&mut self, id: ConstantId, span: Span) -> Entries {
        let (value, ty) = &self.body.constants[id];
        let (tags, mut found) = (self.shapes.tags(*ty), Entries::new());
        let holds_closures = |tags: &[Tag]| tags.iter().any(|tag| matches!(tag, Tag::Closure | Tag::View(_)));
        let mut pending = Vec::from_iter(
            (*ty != Ty::TEXT && (holds_closures(tags) || holds_closures(self.shapes.behind(*ty)))).then_some(value),
        );
        while let Some(value) = pending.pop() {
            match value {
                Value::Aggregate { fields, .. } | Value::Slice(fields) => pending.extend(fields.iter()),
                Value::Repeat(inner) | Value::Borrow(inner) => pending.push(inner),
                Value::Function(id, types) => {
                    let function = self.program.function(*id);
                    let is_borrow = |param: u32| {
                        Tag::of_borrow(
                            self.program.kind(self.program.types.substitute(function.params[param as usize].ty, types)),
                        )
                        .is_some()
                    };
                    let all = match self.knowledge.behaviour(*id, types, self.shapes.generics) {
                        Behaviour::Inert => Vec::new(),
                        Behaviour::Known(summary, _) => {
                            let params: Vec<(Ty, Span)> =
                                function.params.iter().map(|param| (param.ty, param.span)).collect();
                            self.diagnostics.extend(signature::unspoken_store(self.program, summary, &params, span));
                            habits(summary, is_borrow, 0)
                        }
                        Behaviour::Dispatched(summary) => {
                            let kept = summary
                                .mixes
                                .iter()
                                .map(|mix| Habit::Keeps(Keeping { in_captures: false, of_storage: mix.of_storage }));
                            kept.chain([Habit::Returns(u64::MAX)]).collect()
                        }
                    };
                    for habit in all {
                        found.extend(tags.iter().map(|&tag| self.habit(habit, function.span, tag)));
                    }
                }
                _ => {}
            }
        }
        found
    }

    pub(super) fn call_closure(&mut self, view: Ty, signature: &FnType, arguments: &[Entries], span: Span) -> Entries {
        let params = [view].into_iter().chain(signature.params.iter().copied()).collect();
        let signature = Signature { shapes: self.shapes, params, result: signature.result };
        if arguments[1..].iter().any(|argument| !argument.is_empty()) {
            let parts: Vec<(Entries, Entries)> = signature
                .params
                .iter()
                .zip(arguments)
                .map(|(&ty, argument)| self.storage_and_held(ty, argument))
                .collect();
            let closure = self.all_from(&arguments[0]);
            for (into, argument) in arguments.iter().enumerate() {
                let (through, in_captures) = (self.writable(argument), into == 0);
                let others = parts.iter().enumerate().filter(|&(from, _)| from != 0 && from != into);
                let storage: Entries = others.flat_map(|(_, part)| part.0.iter().copied()).collect();
                let held: Entries =
                    parts[usize::from(in_captures)..].iter().flat_map(|part| part.1.iter().copied()).collect();
                for (given, of_storage) in [(storage, true), (held, false)] {
                    if !through.is_empty() && !given.is_empty() {
                        self.offer(
                            &closure,
                            Keeping { in_captures, of_storage },
                            Some((&through, &given)),
                            (span, span),
                        );
                    }
                }
            }
        }
        self.call_unknown(&signature, &[], arguments, 1, span)
    }

    /// Code that we cannot see may call any closure in the value with borrows of its own locals.
    pub(super) fn hand_to_unknown(&mut self, value: &[Entry], span: Span) {
        let all = self.all_from(value);
        Keeping::ALL.into_iter().for_each(|keeping| _ = self.offer(&all, keeping, None, (span, span)));
    }

    /// A call lets `closure` store borrows through others, if that is its habit. `None` offers borrows that end soon.
    /// The spans are of that call, and of the one in this body that leads to it. Says whether a store was news.
    pub(super) fn offer(
        &mut self,
        closure: &[Entry],
        keeping: Keeping,
        store: Option<(&[Entry], &[Entry])>,
        (inner, outer): (Span, Span),
    ) -> bool {
        let mut changed = false;
        for entry in closure {
            match (&self.loans[entry.loan], store) {
                (&Loan::Habit(habit, _), Some((through, given))) if habit == Habit::Keeps(keeping) => {
                    changed |= self.scatter(through, given)
                }
                (&Loan::Habit(habit, made), None) if habit == Habit::Keeps(keeping) && self.enforces(Rule::Habits) => {
                    let diagnostic =
                        Diagnostic::error(outer, "this closure keeps a borrow that it is only lent for the call");
                    let mut diagnostic = diagnostic.related(made, "it stores what it is given");
                    if inner != outer {
                        diagnostic = diagnostic.related(inner, "and here it may be given something that does not last");
                    }
                    self.report_once(made, diagnostic.note("keep a copy, with `.clone()` or `String.from`"));
                }
                (&Loan::Input(input, _), _) if input.tag.is_opaque() && entry.tag.is_opaque() => {
                    changed |= self.pass_offer_on(input, keeping, store, inner)
                }
                _ => {}
            }
        }
        changed
    }

    /// Only the caller knows the closure's habits.
    fn pass_offer_on(
        &mut self,
        closure: Input,
        keeping: Keeping,
        store: Option<(&[Entry], &[Entry])>,
        span: Span,
    ) -> bool {
        let (through, given) = store.unwrap_or_default();
        let lasting: Entries = given.iter().copied().filter(|&entry| self.origin(entry).is_some()).collect();
        let is_brief = |entry: &Entry| entry.tag != Tag::Frame && matches!(self.loans[entry.loan], Loan::Place(_));
        let mut offers = Vec::from_iter((store.is_none() || given.iter().any(is_brief)).then_some(None));
        let mut changed = false;
        for &pointer in through {
            let Loan::Input(target, _) = self.loans[pointer.loan] else {
                changed |= self.scatter(&[pointer], &lasting);
                continue;
            };
            for &entry in &lasting {
                offers.push(if let Loan::Input(given, _) = self.loans[entry.loan] {
                    Some((target, given))
                } else {
                    None
                });
            }
        }
        for store in offers {
            // One call is enough to show the user, and so a summary does not grow with the program.
            let offer = Offer { closure, keeping, store, span: Span::new(0, 0) };
            if !self
                .summary
                .offers
                .range(offer..)
                .next()
                .is_some_and(|next| Offer { span: offer.span, ..*next } == offer)
            {
                self.summary.offers.insert(Offer { span, ..offer });
            }
        }
        changed
    }

    /// Generic code takes a closure's `T` not to borrow from its arguments. `declared` is written with `generics`.
    pub(super) fn check_generic_callbacks(
        &mut self,
        declared: Ty,
        generics: &Generics,
        types: &[Ty],
        value: &[Entry],
        span: Span,
    ) {
        let program = self.program;
        let ty = if types.is_empty() { declared } else { program.types.substitute(declared, types) };
        if ![self.shapes.tags(ty), self.shapes.behind(ty)].iter().any(|tags| tags.contains(&Tag::Closure))
            || !self.enforces(Rule::Habits)
        {
            return;
        }
        let mut forbidden = if types.is_empty() { 0 } else { self.forbidden_returns(declared, generics, types) };
        self.shapes.walk(ty, |part| {
            if let TyKind::Adt(adt, arguments) = program.kind(part) {
                let adt = program.adt(*adt);
                let fields = adt.variants.iter().flat_map(|variant| &variant.fields);
                fields.for_each(|field| forbidden |= self.forbidden_returns(field.ty, &adt.generics, arguments));
            }
            true
        });
        let culprit = self.all_from(value).into_iter().find_map(|entry| match self.loans[entry.loan] {
            Loan::Habit(Habit::Returns(returned), made) if returned & forbidden != 0 => {
                Some((made, "its result may borrow from an argument"))
            }
            Loan::Input(input, _) if input.tag == Tag::Closure && entry.tag == Tag::Closure && forbidden != 0 => {
                Some((
                    self.body.locals[crate::Local(input.param + 1)].span,
                    "by its type, its result may borrow from an argument",
                ))
            }
            _ => None,
        });
        if let Some((made, why)) = culprit {
            let diagnostic = Diagnostic::error(
                span,
                "this closure returns a borrow of its argument, where generic code takes the result to outlive it",
            );
            self.report_once(
                made,
                diagnostic
                    .related(made, why)
                    .note("return a copy, or declare the closure's result as a borrow, such as `&T`"),
            );
        }
    }

    /// The arguments whose storage the closure types written in `declared` may not return, though `types` would allow it.
    fn forbidden_returns(&self, declared: Ty, generics: &Generics, types: &[Ty]) -> u64 {
        let (program, kind) = (self.program, self.program.kind(declared));
        if !program.types.has_params(declared) {
            return 0;
        }
        let mut forbidden = kind.parts().fold(0, |all, part| all | self.forbidden_returns(part, generics, types));
        if let TyKind::Closure(_, written) | TyKind::ClosureView(_, written) = kind {
            let shapes = super::shape::Shapes { generics, ..self.shapes };
            let signature = Signature { shapes, params: written.params[..].into(), result: written.result };
            for &slot in shapes.tags(written.result) {
                let is_generic = |tag: &Tag| matches!(*tag, Tag::Hidden(ty) | Tag::Borrow(_, ty) if matches!(program.kind(ty), TyKind::Param { .. }));
                if !self.shapes.instantiate(slot, types).iter().all(is_generic) {
                    let borrows = written
                        .params
                        .iter()
                        .enumerate()
                        .filter(|(_, ty)| Tag::of_borrow(program.kind(**ty)).is_some());
                    borrows
                        .filter(|&(param, _)| !signature.lends_storage(param, slot))
                        .for_each(|(param, _)| forbidden |= bit(param));
                }
            }
        }
        forbidden
    }
}
