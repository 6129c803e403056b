//! Corrupts a true witness in one place at a time, and expects the verifier to object.

use std::collections::BTreeSet;

use tenon_base::Target;
use tenon_body::BodyTable;
use tenon_names::{Input, Source};
use tenon_types::validate;

use super::*;
use crate::verify::{Node, Verdict};

const ACCEPTED: &str = r#"
interface See {
    @keeps(name)
    fn see(&+self, name: &str);
}

struct Last { name: &str }

impl See for Last {
    fn see(&+self, name: &str) { self.name = name; }
}

struct Guard { slot: &+Last, name: &str }

impl Guard {
    drop(&+self) { self.slot.name = self.name; }
}

fn longer(a: &str, b: &str): &str {
    return if a.len() > b.len() { a } else { b };
}

fn tell<S: See>(seer: &+S, name: &str) { seer.see(name); }

fn show_temporary(show: fn(&str)) {
    let text: String = "temporary";
    show(&text);
}

fn measure(make: fn(): &str): usize { return make().len(); }

fn gather(words: &[&str], last: &+Last): &str {
    let own: String = "own";
    var best = "";
    var local = Last { name: &own };
    let slot = &+local;
    for word in words {
        let pick = fn(other: &str): &str { return longer(other, best); };
        slot.name = pick(word);
        best = word;
        tell(last, best);
    }
    println(local.name);
    return best;
}
"#;

/// Tells what the checker does, but for one change.
struct Liar<'l, 'a> {
    checker: Checker<'a>,
    /// A constraint to leave out.
    omitted: Option<(Unit, usize)>,
    change: &'l dyn Fn(&mut IdVec<BodyId, Claim>),
}

impl Witness for Liar<'_, '_> {
    fn contract(&mut self, unit: Unit) -> Result<Arc<Contract>, TooComplex> {
        let mut contract = self.checker.contract(unit)?;
        if let Some((_, constraint)) = self.omitted.filter(|omitted| omitted.0 == unit) {
            Arc::make_mut(&mut contract).constraints.remove(constraint);
        }
        Ok(contract)
    }

    fn claims(&mut self, id: FunctionId) -> Result<IdVec<BodyId, Claim>, TooComplex> {
        let mut claims = self.checker.claims(id)?;
        claims[BodyId::FUNCTION].contract = Contract::clone(&*self.contract(Unit::Function(id))?);
        (self.change)(&mut claims);
        Ok(claims)
    }

    fn implementation(&self, generics: &Generics, method: FunctionId, types: &[Ty]) -> Option<(FunctionId, Tys)> {
        self.checker.implementation(generics, method, types)
    }

    fn declaration(&self, id: FunctionId) -> Option<(FunctionId, Tys)> {
        self.checker.declaration(id)
    }

    fn is_trusted(&self, id: FunctionId) -> bool {
        self.checker.is_trusted(id)
    }
}

impl Findings<'_> {
    fn judge(&self, unit: Unit, omit: Option<usize>, change: &dyn Fn(&mut IdVec<BodyId, Claim>)) -> Verdict {
        let (items, bodies) = (self.shared.items, self.shared.bodies);
        let witness = &mut Liar { checker: Checker::new(&self.shared), omitted: omit.map(|it| (unit, it)), change };
        Verifier { items, bodies, table: RegionTable::new(items, &AdtTable::new(items, false)), witness }.verify(unit)
    }

    /// The units of the program itself that are not taken as given.
    fn own_units(&self) -> Vec<Unit> {
        let items = self.shared.items;
        let is_own = |unit: &Unit| match *unit {
            Unit::Function(id) | Unit::Method(id) => self.functions.contains(&id),
            Unit::Drop(id) => !items.names.modules.in_std(items.adt(id).module),
            Unit::Declared(_) => false,
        };
        self.shared.finished().filter(is_own).collect()
    }

    fn function(&self, name: &str) -> FunctionId {
        *self.functions.iter().find(|&&id| &*self.shared.items.function(id).name == name).expect("it is declared")
    }
}

fn with_findings(text: &str, is_accepted: bool, test: impl FnOnce(&Findings)) {
    let (target, root) = (Target::X86_64_LINUX, Source { name: "test.tn".into(), text: text.into() });
    let (library, load) = (&tenon_std::files(target), &|_: &str| Err(String::new()));
    let input = Input { target, root, library, packages: &[], load: &|_, path| load(path), whole_library: false };
    let program = tenon_check::load(input, |_, _| unreachable!("no constant calls a function"), |_| Default::default())
        .ok()
        .expect("the library is complete");
    let functions = validate::resolve_declarations(&program, |module| !program.names.modules.in_std(module));
    let bodies = BodyTable::new(&program);
    let findings = crate::check(&program, &bodies, functions);
    let diagnostics = &program.names.diagnostics;
    assert_eq!(!diagnostics.has_errors(), is_accepted, "{:?}", diagnostics.take());
    test(&findings);
}

fn objection(verdict: Verdict) -> String {
    verdict.err().map_or_else(|| "no objection".into(), |objection| objection.0)
}

#[test]
fn a_true_witness_passes() {
    with_findings(ACCEPTED, true, |findings| findings.verify());
}

#[test]
fn every_constraint_is_missed() {
    with_findings(ACCEPTED, true, |findings| {
        let mut rules = BTreeSet::new();
        for unit in findings.own_units() {
            let rule = match unit {
                Unit::Method(_) => "Impl:",
                Unit::Drop(_) => "Drop:",
                _ => "Contract:",
            };
            let contract = Checker::new(&findings.shared).contract(unit).expect("it is simple");
            for (position, constraint) in contract.constraints.iter().enumerate() {
                let objection = objection(findings.judge(unit, Some(position), &|_| {}));
                assert!(objection.contains(rule), "{unit:?} without {constraint:?}: {objection}");
                rules.insert(rule);
            }
        }
        assert_eq!(rules.len(), 3);
    });
}

#[test]
fn every_element_of_a_state_is_missed() {
    with_findings(ACCEPTED, true, |findings| {
        let (id, mut kinds) = (findings.function("gather"), Vec::new());
        let claims = Checker::new(&findings.shared).claims(id).expect("it is simple");
        for (block, state) in claims[BodyId::FUNCTION].states.entries() {
            for pair in state {
                let change = |claims: &mut IdVec<_, Claim>| _ = claims[BodyId::FUNCTION].states[block].remove(pair);
                let objection = objection(findings.judge(Unit::Function(id), None, &change));
                // A fault stands for any loan.
                let is_spare = matches!(pair.1, Node::Loan(..)) && state.contains(&(pair.0, Node::Expired));
                assert!(is_spare || objection.contains("Edge:"), "{block:?} without {pair:?}: {objection}");
                kinds.push(pair.1);
            }
        }
        assert!(kinds.iter().any(|it| matches!(it, Node::Loan(..))) && kinds.contains(&Node::Expired));
        assert!(kinds.iter().any(|it| matches!(it, Node::Backward(..))));
        assert!(kinds.iter().any(|it| matches!(it, Node::Signature(_))));
    });
}

#[test]
fn a_closure_is_held_to_its_contract_and_its_latent_flows() {
    with_findings(ACCEPTED, true, |findings| {
        let unit = Unit::Function(findings.function("gather"));
        let empty = objection(findings.judge(unit, None, &|claims| claims[BodyId(1)].contract.constraints.clear()));
        assert!(empty.starts_with("in `gather` at test.tn:") && empty.contains("Contract:"), "{empty}");
        let forget = |claims: &mut IdVec<_, Claim>| claims[BodyId::FUNCTION].latents.iter_mut().for_each(Vec::clear);
        let forgotten = objection(findings.judge(unit, None, &forget));
        assert!(forgotten.contains("Edge:"), "{forgotten}");
    });
}

/// As if the checker had found the right states, and then failed to report an error.
#[test]
fn refused_programs_do_not_pass() {
    let cases = [
        ("fn f() { let a: String = \"a\"; let b: &str = &a; drop a; println(b); }", "is used, and has a fault"),
        ("fn f(): &str { let a: String = \"a\"; return &a; }", "a fault reaches the sink"),
        ("fn f(out: &+&str) { let a: String = \"a\"; *out = &a; }", "a fault reaches the sink"),
        ("fn f() { let a = [1]; become h(&a); } fn h(a: &[i32; 1]) {}", "has a fault"),
        (
            "interface I { fn f(&+self, a: &str); } struct S { a: &str }
             impl I for S { fn f(&+self, a: &str) { self.a = a; } }",
            "Impl:",
        ),
    ];
    for (text, expected) in cases {
        with_findings(text, false, |findings| {
            let judge = |unit| objection(findings.judge(unit, None, &|_| {}));
            let objections: Vec<String> = findings.own_units().into_iter().map(judge).collect();
            assert!(objections.iter().any(|it| it.contains(expected)), "{text}: {objections:?}");
        });
    }
}
