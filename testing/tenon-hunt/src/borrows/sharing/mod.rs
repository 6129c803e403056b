//! Writes a safe, well-typed program that starts threads, and shares values with them at random.
//!
//! `main` makes a few owners and a few keepers, such as a `Mutex<Vec<&String>>`. Then come statements, which read,
//! change, store and take out what is in scope, and start threads whose bodies are more statements. A `dyn` value or
//! a closure hides any value in scope, so a raw pointer can travel in anything.

mod statements;
mod types;
mod values;

use super::draft::{DECLARE, Draft, Kind, piece};
use types::{Ty, Wrapper};

/// How many statements a program may try.
const STATEMENTS: usize = 14;

/// A variable, or what is reached from one.
#[derive(Clone)]
struct Place {
    text: String,
    ty: Ty,
    is_mutable: bool,
    /// A `&+` in it can be used as one.
    can_lend: bool,
    /// Its index among the variables, if it is one that can be moved.
    variable: Option<usize>,
}

#[derive(Default)]
struct Body {
    /// `None` once it has moved.
    variables: Vec<Option<Place>>,
    /// The variables before this index are outside a `fn` closure, so they can be neither moved nor changed.
    frozen: usize,
    /// The names of the scopes that can start threads here.
    scopes: Vec<String>,
    block: String,
}

struct Generator {
    random: fastrand::Rng,
    last_name: usize,
    statements_left: usize,
    depth: usize,
    items: String,
    statics: Vec<Place>,
    body: Body,
}

pub fn program(seed: u64) -> Draft {
    let (random, items, statics, body) = (fastrand::Rng::with_seed(seed), String::new(), Vec::new(), Body::default());
    let mut generator = Generator { random, last_name: 0, statements_left: STATEMENTS, depth: 0, items, statics, body };
    generator.main();
    Draft::new(format!("{}pub fn main() {{\n{}}}\n", generator.items, generator.body.block))
}

impl Generator {
    fn name(&mut self, letter: char) -> String {
        self.last_name += 1;
        format!("{letter}{}", self.last_name)
    }

    fn chance(&mut self, percent: usize) -> bool {
        self.random.usize(..100) < percent
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())].clone()
    }

    /// The variables and statics as they can be used here, the newest last.
    fn places(&self) -> Vec<Place> {
        let variables = self.body.variables.iter().enumerate().filter_map(|(index, place)| {
            let place = place.clone()?;
            let is_frozen = index < self.body.frozen;
            Some(if is_frozen { Place { is_mutable: false, can_lend: false, variable: None, ..place } } else { place })
        });
        self.statics.iter().cloned().chain(variables).collect()
    }

    /// Newer ones are likelier.
    fn any_place(&mut self) -> Option<Place> {
        let mut places = self.places();
        let index = self.random.choice(0..places.len())?;
        let later = if self.chance(40) { self.random.usize(index..places.len()) } else { index };
        Some(places.swap_remove(later))
    }

    fn bind(&mut self, name: &str, ty: &Ty, is_mutable: bool) -> Place {
        let variable = Some(self.body.variables.len());
        let place = Place { text: name.into(), ty: ty.clone(), is_mutable, can_lend: true, variable };
        self.body.variables.push(Some(place.clone()));
        place
    }

    fn emit(&mut self, statement: &str) {
        self.body.block += &piece(Kind::Statement, &format!("{statement}\n"));
    }

    fn declare(&mut self, ty: &Ty, value: &str) -> Place {
        let name = self.name('v');
        self.emit(&format!("var {DECLARE}{name}: {ty} = {value};"));
        self.bind(&name, ty, true)
    }

    /// Writes an inner block, and gives its statements.
    fn nested<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> (String, T) {
        let (outer, frozen) = (std::mem::take(&mut self.body.block), self.body.frozen);
        let (variables, scopes) = (self.body.variables.len(), self.body.scopes.len());
        self.depth += 1;
        let written = write(self);
        self.depth -= 1;
        self.body.variables.truncate(variables);
        self.body.scopes.truncate(scopes);
        self.body.frozen = frozen;
        (std::mem::replace(&mut self.body.block, outer), written)
    }

    /// Writes the body of a method, which sees none of the current variables.
    fn apart(&mut self, write: impl FnOnce(&mut Self)) -> String {
        let outer = std::mem::take(&mut self.body);
        let (block, ()) = self.nested(write);
        self.body = outer;
        block
    }

    fn owner_type(&mut self) -> Ty {
        self.pick(&[Ty::Int, Ty::Text, Ty::Text, Ty::Tally, Ty::Tally, Ty::Atomic])
    }

    /// What a keeper may come to hold.
    fn kept_type(&mut self) -> Ty {
        let owner = self.any_place().map_or(Ty::Text, |place| place.ty);
        let (shared, exclusive) = (Wrapper::Ref.around(&owner), Wrapper::Mut.around(&owner));
        self.pick(&[Ty::Job, Ty::Job, Ty::Action, Ty::Action, Ty::Maker, shared.clone(), shared, exclusive, owner])
    }

    fn keeper_type(&mut self) -> Ty {
        let kept = self.kept_type();
        let (list, is_plain) = (Wrapper::Vec.around(&kept), self.chance(30));
        let cell = match self.random.usize(..5) {
            0 | 1 => Wrapper::Channel.around(&kept),
            2 => list,
            _ => Wrapper::Mutex.around(if is_plain { &kept } else { &list }),
        };
        if self.chance(50) { Wrapper::Shared.around(&cell) } else { cell }
    }

    fn add_static(&mut self) {
        let kept = self.kept_type();
        if !kept.any(|part| *part == Ty::Tally) {
            let (name, ty) = (self.name('S'), Wrapper::Mutex.around(&Wrapper::Vec.around(&kept)));
            self.items += &piece(Kind::Item, &format!("static {DECLARE}{name}: {ty} = Mutex.new(Vec.new());\n"));
            self.statics.push(Place { text: name, ty, is_mutable: false, can_lend: false, variable: None });
        }
    }
}
