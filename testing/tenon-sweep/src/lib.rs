//! Imports every function and macro of a C library, and runs those that compute with numbers beside GCC.
//!
//! GCC decides what is asked of Tenon: a macro counts if GCC takes it as an expression or a statement, with some
//! arguments that we can guess. Tenon then gets the same arguments.

mod arguments;
mod beside;
mod libraries;
mod program;
mod workshop;

use std::fmt;
use std::ops::AddAssign;

use anyhow::Result;
use tenon_c::Entity;

pub use crate::libraries::{DEBIAN, Library};
use crate::program::Use;
use crate::workshop::Workshop;

#[derive(Clone, Copy, Default)]
pub struct Count {
    pub imported: usize,
    pub all: usize,
}

#[derive(Default)]
pub struct Figures {
    pub functions: Count,
    /// Without those that need assembly.
    pub inline_functions: Count,
    pub with_assembly: usize,
    pub macros_with_parameters: Count,
    pub other_macros: Count,
    /// The macros that GCC took as neither an expression nor a statement.
    pub untried_macros: usize,
    /// The functions and macros that were run, and how many calls that made.
    pub run: usize,
    pub calls: usize,
    /// Each use that Tenon refused, and why.
    pub refusals: Vec<String>,
    pub differences: Vec<String>,
}

/// `rounds` is how many sets of random arguments each function or macro is run on.
pub fn sweep(library: &Library, rounds: u32) -> Result<Figures> {
    let workshop = Workshop::new(library)?;
    let (header, mut figures) = (workshop.import.header(), Figures::default());
    let mut names: Vec<&str> =
        header.names().filter(|name| header.file_of(name).is_some_and(|it| library.owns(it))).collect();
    names.sort_unstable();
    names.dedup();
    let (mut functions, mut inline, mut macros) = (Vec::new(), Vec::new(), Vec::new());
    for name in names {
        match (header.is_declared(name), workshop.import.entity(name)) {
            (false, _) if header.declares(name) => macros.push(name),
            (true, Some(Ok(Entity::Function(index))))
                if workshop.import.declarations().functions[index].is_in_header() =>
            {
                inline.push((name, index));
            }
            (true, Some(Ok(Entity::Function(_)) | Err(_))) => functions.push(Use::name(name)),
            _ => {}
        }
    }
    let tried = arguments::guess(&workshop, &macros)?;
    figures.untried_macros = macros.len() - tried.len();
    let (with_parameters, others): (Vec<Use>, Vec<Use>) = tried.into_iter().partition(|it| it.arguments.is_some());
    let inline_uses: Vec<Use> = inline.iter().map(|(name, _)| Use::name(name)).collect();
    let groups = [&functions, &inline_uses, &with_parameters, &others];
    let all: Vec<&Use> = groups.into_iter().flatten().collect();
    let mut outcomes = program::refusals(&workshop, &all)?.into_iter();
    let counts = [
        &mut figures.functions,
        &mut figures.inline_functions,
        &mut figures.macros_with_parameters,
        &mut figures.other_macros,
    ];
    for (group, count) in groups.into_iter().zip(counts) {
        for (used, refusal) in group.iter().zip(&mut outcomes) {
            match refusal {
                Some(why) if std::ptr::eq(group, &inline_uses) && why.contains("inline assembly") => {
                    figures.with_assembly += 1;
                }
                refusal => {
                    *count += Count { imported: refusal.is_none().into(), all: 1 };
                    figures.refusals.extend(refusal.map(|why| format!("{}: {why}", used.in_tenon())));
                }
            }
        }
    }
    beside::run(&workshop, &inline, &with_parameters, rounds, &mut figures)?;
    Ok(figures)
}

impl Count {
    pub fn percent(self) -> f64 {
        100.0 * self.imported as f64 / self.all as f64
    }
}

impl AddAssign for Count {
    fn add_assign(&mut self, other: Count) {
        *self = Count { imported: self.imported + other.imported, all: self.all + other.all };
    }
}

impl fmt::Display for Count {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} of {}", self.imported, self.all)
    }
}

impl AddAssign for Figures {
    fn add_assign(&mut self, other: Figures) {
        self.functions += other.functions;
        self.inline_functions += other.inline_functions;
        self.with_assembly += other.with_assembly;
        self.macros_with_parameters += other.macros_with_parameters;
        self.other_macros += other.other_macros;
        self.untried_macros += other.untried_macros;
        self.run += other.run;
        self.calls += other.calls;
        self.refusals.extend(other.refusals);
        self.differences.extend(other.differences);
    }
}
