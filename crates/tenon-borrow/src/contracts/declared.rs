//! The contracts that follow from a declaration alone.

use std::ops::Range;

use tenon_base::Span;
use tenon_names::FunctionId;
use tenon_types::{Bound, Function, FunctionKind, GenericParam, Generics, Items, Ty};

use super::contract::{Cause, Constraint, Contract, End, Via};
use super::signature::Signature;
use crate::regions::{
    Callee, Dictionary, Obligation, Origin, Position, RegionTable, TooComplex, can_become, default_flows, may_lend,
};

/// The most regions in a signature whose contract is declared. The number of its constraints is quadratic.
pub const MAX_DECLARED: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// An interface's method, against which every impl is checked. Its first obligation is the method itself.
    Interface(FunctionId),
    /// Code that cannot be checked: an `extern fn`, or a function with `unsafe` inside.
    Unchecked,
    /// Safe code that passes raw pointers about, and so may move a type parameter's values unseen.
    Pointers,
}

/// `signature` may have obligations already. `function` is absent for a closure or a C function pointer.
pub fn declared_contract(
    table: &mut RegionTable,
    items: &Items,
    mut signature: Signature,
    function: Option<&Function>,
    trust: Trust,
) -> Result<Contract, TooComplex> {
    if signature.regions.len() > MAX_DECLARED {
        return Err(TooComplex);
    }
    let no_generics = Generics::default();
    let generics = function.map_or(&no_generics, |function| &function.generics);
    let mut dictionary = None;
    if let Trust::Interface(method) = trust {
        let own = Obligation::Method(method, generics.identity()[..generics.inherited].into());
        dictionary = Some((signature.require(table, items, &own)?.start, table.dictionary(&own)?));
    }
    let inherited = if dictionary.is_some() { generics.inherited } else { 0 };
    if trust != Trust::Pointers {
        for obligation in generics.params[inherited..].iter().flat_map(|param| obligations_of(items, param)) {
            signature.require(table, items, &obligation)?;
        }
    }
    let via = if dictionary.is_some() { Via::Plain } else { Via::Trusted };
    let cause =
        Cause::new(via, function.filter(|it| !items.names.modules.in_std(it.module)).map_or(Span::NONE, |it| it.span));
    let mut draft = Draft { items, generics, signature, dictionary, inherited, cause, constraints: Vec::new() };
    draft.move_values();
    if trust != Trust::Pointers {
        draft.lend();
        draft.hide_values(trust);
        draft.call_back(function);
    }
    match (trust, function) {
        (Trust::Interface(_), Some(_)) if table.is_sharing() => draft.pass_through_impl(),
        (Trust::Interface(_), Some(function)) => draft.keep(function),
        (Trust::Unchecked, _) => draft.store_anything(),
        _ => {}
    }
    let mut contract = Contract::new(draft.signature, draft.constraints);
    if table.is_sharing() {
        contract.keep_only_sharing();
    }
    Ok(contract)
}

/// The contract of `require_lasting(&value)` or `require_shareable(&value)`, if the function is one of those.
pub fn requirement(table: &RegionTable, function: &Function, signature: &Signature) -> Option<Vec<Constraint>> {
    let is_about_sharing = match &function.name[..] {
        _ if function.kind != FunctionKind::Intrinsic => return None,
        "require_lasting" => false,
        "require_shareable" => true,
        _ => return None,
    };
    let value = End::Region(signature.parts[0].range.start + 1);
    let escape = Constraint { from: value, to: End::Escapes, cause: Cause::default() };
    Some(Vec::from_iter((is_about_sharing == table.is_sharing()).then_some(escape)))
}

/// All that code can do with the values of a type parameter.
fn obligations_of(items: &Items, param: &GenericParam) -> Vec<Obligation> {
    let methods = |interface, arguments: &[Ty]| -> Vec<Obligation> {
        let types = || [param.ty].into_iter().chain(arguments.iter().copied()).collect();
        items.interface(interface).methods.iter().map(|&method| Obligation::Method(method, types())).collect()
    };
    if param.is_size {
        return Vec::new();
    }
    let mut all = match param.bounds.contains(&Bound::Copy) {
        true if param.is_scalar() => Vec::new(),
        true => methods(items.lang.clone, &[]),
        false => vec![Obligation::Drop(param.ty)],
    };
    for bound in &param.bounds {
        if let Bound::Interface(interface, arguments) = bound {
            all.extend(methods(*interface, arguments));
        }
    }
    all
}

struct Draft<'a> {
    items: &'a Items,
    generics: &'a Generics,
    signature: Signature,
    /// For an interface's method: where its own dictionary starts, and the layout of that.
    dictionary: Option<(usize, Dictionary)>,
    /// How many type parameters that dictionary covers.
    inherited: usize,
    cause: Cause,
    constraints: Vec<Constraint>,
}

impl Draft<'_> {
    fn connect(&mut self, sources: &[usize], sinks: &[usize]) {
        for &from in sources {
            sinks.iter().for_each(|&to| self.add(End::Region(from), End::Region(to)));
        }
    }

    fn add(&mut self, from: End, to: End) {
        self.constraints.push(Constraint { from, to, cause: self.cause });
    }

    /// The sources in a range that pass a test, but for those in the method's own dictionary.
    fn sources(&self, range: Range<usize>, test: impl Fn(Origin, Position) -> bool) -> Vec<usize> {
        self.select(range, false, test)
    }

    fn sinks(&self, range: Range<usize>, test: impl Fn(Origin, Position) -> bool) -> Vec<usize> {
        self.select(range, true, test)
    }

    fn select(&self, range: Range<usize>, is_sink: bool, test: impl Fn(Origin, Position) -> bool) -> Vec<usize> {
        let own = self.dictionary.as_ref().map_or(0..0, |(start, own)| *start..start + own.regions.len());
        let passes = |&index: &usize| {
            let region = self.signature.regions[index];
            self.signature.is_sink(index) == is_sink
                && !own.contains(&index)
                && test(region.origin, region.role.position)
        };
        range.filter(passes).collect()
    }

    fn all(&self) -> Range<usize> {
        0..self.signature.regions.len()
    }

    fn params(&self) -> Range<usize> {
        0..self.signature.result().range.start
    }

    /// One of the fixed regions of the method's own dictionary, if it has one.
    fn own(&self, region: usize) -> Vec<usize> {
        self.dictionary.iter().map(|(start, _)| start + region).collect()
    }

    /// One of the fixed regions of the other dictionaries whose `Self` passes a test.
    fn of_bounds(&self, region: usize, test: impl Fn(Ty) -> bool) -> Vec<usize> {
        let others = self.signature.obligations.iter().skip(usize::from(self.dictionary.is_some()));
        let fits = |obligation: &Obligation| matches!(obligation, Obligation::Method(_, types) if test(types[0]));
        others.filter(|(obligation, _)| fits(obligation)).map(|(_, range)| range.start + region).collect()
    }

    /// The other dictionaries whose `Self` passes a test, without their last regions.
    fn bounds(&self, test: impl Fn(Ty) -> bool) -> Vec<Range<usize>> {
        let ranges = self.signature.obligations.iter().map(|(_, range)| range.start..range.end - 1);
        let starts = self.of_bounds(0, test);
        ranges.filter(|range| starts.contains(&range.start)).collect()
    }

    /// The regions by which those dictionaries give out borrows of no type parameter, such as the items of an
    /// `Iterator<&str>`.
    fn given_by_bounds(&self, test: impl Fn(Ty) -> bool) -> Vec<usize> {
        self.bounds(test).into_iter().flat_map(|range| self.sources(range, is_plain)).collect()
    }

    /// And those by which they take them.
    fn taken_by_bounds(&self, test: impl Fn(Ty) -> bool) -> Vec<usize> {
        self.bounds(test).into_iter().flat_map(|range| self.sinks(range, is_plain)).collect()
    }

    /// A type parameter's value may go wherever that type is wanted. Those of the interface go by way of the impl.
    fn move_values(&mut self) {
        let mut params: Vec<u32> = self.signature.regions.iter().filter_map(|region| region.param()).collect();
        params.sort_unstable();
        params.dedup();
        for param in params {
            let is_value = |origin, _| origin == Origin::Param(param);
            let (sources, sinks) = (self.sources(self.all(), is_value), self.sinks(self.all(), is_value));
            match &self.dictionary {
                Some((start, own)) if (param as usize) < self.inherited => {
                    let [input, output] = [&own.inputs, &own.outputs].map(|it| start + it[param as usize].start);
                    self.connect(&sources, &[input]);
                    self.connect(&[output], &sinks);
                }
                _ => self.connect(&sources, &sinks),
            }
        }
    }

    /// The result borrows from the inputs.
    fn lend(&mut self) {
        let (types, generics) = (&self.items.types, self.generics);
        let provides = |ty, wanted| {
            let names = |bound: &Bound| matches!(bound, Bound::Interface(_, all) if all.iter().any(|&it| types.mentions(it, wanted)));
            types.mentions(ty, wanted)
                || generics.params.iter().any(|other| types.mentions(ty, other.ty) && other.bounds.iter().any(names))
        };
        let callee = if self.dictionary.is_some() { Callee::Method } else { Callee::Unchecked };
        for (from, to) in default_flows(self.items, &self.signature.regions, &self.signature.parts, callee, provides) {
            self.add(End::Region(from), End::Region(to));
        }
        let result = self.signature.result().range.clone();
        let given = [self.own(Dictionary::GIVEN), self.given_by_bounds(|_| true)].concat();
        self.connect(&given, &self.sinks(result.clone(), is_plain));
        // What one of a bound's methods gives, another may be given.
        for source in self.given_by_bounds(|_| true) {
            let mut sinks = self.taken_by_bounds(|_| true);
            let origin = self.signature.regions[source].origin;
            sinks.retain(|&sink| origin != Origin::Hidden && self.signature.regions[sink].origin == origin);
            self.connect(&[source], &sinks);
        }
        // A value of one of the interface's types may borrow what the arguments hold.
        let inherited = self.inherited;
        if !self
            .sinks(result.clone(), |it, _| matches!(it, Origin::Param(param) if (param as usize) < inherited))
            .is_empty()
        {
            let mut held = self.sources(self.params(), is_plain_value);
            held.retain(|&source| self.signature.params().iter().all(|part| part.storage(self.items) != Some(source)));
            self.connect(&held, &self.own(Dictionary::KEPT_VALUES));
        }
        self.connect(&self.sources(result.clone(), is_plain_value), &self.own(Dictionary::KEPT_HELD));
        self.connect(&self.sources(result, is_plain_argument), &self.own(Dictionary::KEPT_VALUES));
    }

    /// A value of the function's own type parameters may be kept in a closure or a `dyn` value.
    fn hide_values(&mut self, trust: Trust) {
        let inherited = self.inherited;
        let is_own = |origin, position| {
            matches!(origin, Origin::Param(param) if param as usize >= inherited) && position != Position::Argument
        };
        let others = self.signature.obligations.iter().skip(usize::from(self.dictionary.is_some()));
        let used = others.map(|(_, range)| range.end - 1).collect();
        let values = [self.sources(self.all(), is_own), self.given_by_bounds(|_| true), used].concat();
        let end = self.signature.result().range.end;
        let hiding = self.sinks(0..end, |origin, position| origin == Origin::Hidden && position != Position::Argument);
        self.connect(&values, &hiding);
        if trust != Trust::Unchecked {
            self.connect(&values, &self.own(Dictionary::KEPT_VALUES));
        }
    }

    /// It may use whatever a closure returns, and show one a temporary unless `@keeps` names that closure as a keeper.
    fn call_back(&mut self, function: Option<&Function>) {
        let keeps = function.map_or(&[][..], |function| &function.attributes.keeps);
        let is_keeper = |sink: &usize| {
            keeps.iter().any(|it| it.kept != it.keeper && Some(it.keeper) == self.signature.param_of(*sink))
        };
        let in_keeper = |ty| keeps.iter().any(|it| self.items.types.mentions(self.signature.parts[it.keeper].ty, ty));
        let mut shown = self.sinks(self.params(), is_plain_argument);
        shown.retain(|sink| !is_keeper(sink));
        for region in [Dictionary::KEPT_STORAGE, Dictionary::KEPT_VALUES] {
            shown.extend(self.of_bounds(region, |ty| !in_keeper(ty)));
        }
        shown.into_iter().for_each(|sink| self.add(End::Expired, End::Region(sink)));
        if self.dictionary.is_some() {
            // What a callback returns or stores can land in any argument. That costs nothing if it gives nothing.
            let given = self.sources(self.params(), |origin, at| is_plain(origin, at) && at == Position::Signature);
            let held = self.sinks(self.params(), |origin, at| is_plain(origin, at) && at == Position::Held);
            for source in given {
                let elsewhere = |&sink: &usize| self.signature.param_of(sink) != self.signature.param_of(source);
                let sinks: Vec<usize> = held.iter().copied().filter(elsewhere).collect();
                self.connect(&[source], &[sinks, self.own(Dictionary::KEPT_VALUES)].concat());
            }
        }
        let result = self.signature.result().range.clone();
        for source in self.sources(self.all(), |_, position| position == Position::Signature) {
            if !result.contains(&source) {
                self.add(End::Region(source), End::Used);
            }
        }
    }

    fn keep(&mut self, function: &Function) {
        for keeps in &function.attributes.keeps {
            self.cause = Cause::new(Via::Keeps, function.anchor().absolute(keeps.span));
            let [kept, keeper] = [keeps.kept, keeps.keeper].map(|param| self.signature.parts[param].clone());
            let (types, inherited) = (&self.items.types, &self.generics.params[..self.inherited]);
            let in_dictionary = |ty| inherited.iter().any(|param| types.mentions(ty, param.ty));
            let mut sinks = self.sinks(keeper.range.clone(), is_plain);
            sinks.extend(self.taken_by_bounds(|ty| types.mentions(keeper.ty, ty)));
            if in_dictionary(kept.ty) {
                self.connect(&self.own(Dictionary::GIVEN), &sinks);
            }
            let given = self.given_by_bounds(|ty| types.mentions(kept.ty, ty));
            self.connect(&given, &sinks);
            for source in self.sources(kept.range.clone(), is_plain_value) {
                let is_storage = kept.storage(self.items) == Some(source);
                if is_storage && (keeps.is_only_held || keeps.kept == keeps.keeper) {
                    continue;
                }
                self.connect(&[source], &sinks);
                if in_dictionary(keeper.ty) {
                    let is_outer = is_storage && kept.range.len() > 1;
                    self.connect(
                        &[source],
                        &self.own(if is_outer { Dictionary::KEPT_STORAGE } else { Dictionary::KEPT_HELD }),
                    );
                }
            }
            // What the keeper stores later can go on into the value that it kept, as through a `&+` in it.
            if !keeps.is_only_held && keeps.kept != keeps.keeper {
                let mut later = self.sources(keeper.range.clone(), is_plain_value);
                later.retain(|&source| keeper.storage(self.items) != Some(source));
                later.extend(self.own(Dictionary::GIVEN).into_iter().filter(|_| in_dictionary(keeper.ty)));
                self.connect(&later, &self.sinks(kept.range, is_plain));
            }
        }
    }

    /// In the check of sharing no impl is refused. Whatever it does with hidden values goes through its dictionary.
    fn pass_through_impl(&mut self) {
        let inherited = self.inherited;
        let is_carried = |origin, _| !matches!(origin, Origin::Param(param) if (param as usize) < inherited);
        self.connect(&self.sources(self.all(), is_carried), &self.own(Dictionary::KEPT_VALUES));
        self.connect(&self.own(Dictionary::GIVEN), &self.sinks(self.all(), is_plain));
    }

    /// It may store any input through any other's `&+` where the types fit.
    fn store_anything(&mut self) {
        let inputs = [self.sources(self.params(), is_plain_value), self.given_by_bounds(|_| true)].concat();
        for sink in self.sinks(self.params(), is_plain_value) {
            for &source in &inputs {
                let (from, to) = (self.signature.regions[source], self.signature.regions[sink]);
                let fits = match (from.origin, to.origin) {
                    (Origin::Borrow(_, owner), Origin::Borrow(_, part)) => may_lend(self.items, owner, part),
                    _ => true,
                };
                if fits && can_become(from, to) && self.signature.param_of(source) != self.signature.param_of(sink) {
                    self.connect(&[source], &[sink]);
                }
            }
        }
    }
}

/// Whether a region belongs to no type parameter.
fn is_plain(origin: Origin, _: Position) -> bool {
    !matches!(origin, Origin::Param(_))
}

/// And is not in a closure's argument either.
fn is_plain_value(origin: Origin, position: Position) -> bool {
    is_plain(origin, position) && position != Position::Argument
}

fn is_plain_argument(origin: Origin, position: Position) -> bool {
    is_plain(origin, position) && position == Position::Argument
}
