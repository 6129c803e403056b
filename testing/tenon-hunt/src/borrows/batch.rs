//! Checks and interprets many programs as the modules of one, since the library costs more than a program does.

use std::ops::Range;

use tenon_base::{Diagnostic, Span};
use tenon_check::{Input, Program, Source, validate};
use tenon_ir_testing::interpret::{self, Ending};
use tenon_lang::{library, report};
use tenon_lower::Output;

use super::Subject;
use crate::guard::{Failure, reference_target};

/// How many instructions a program may run. Few need a hundredth of it.
const FUEL: u64 = 2_000_000;

#[derive(Clone, PartialEq, Debug)]
pub enum Behaviour {
    Finished,
    /// It trapped or did not end, as a safe program may.
    Stopped,
    Misbehaved(Failure),
}

/// The program as one file.
pub fn standalone(subject: Subject, program: &str) -> String {
    format!("{}\n{program}\n{}", subject.imports(program), subject.support())
}

/// It runs the programs from `$FIRST` on, and after each writes whether that leaked.
fn root(count: usize) -> String {
    let uses: String = (0..count).map(|index| format!("use p{index};\n")).collect();
    let arms: String = (0..count).map(|index| format!("{index} => p{index}.main(),\n")).collect();
    format!(
        "use std.mem;
        use std.process;
        {uses}
        fn main() {{
            for index in u32.parse(process.env(\"FIRST\")!)!..{count} {{
                let before = mem.live_blocks();
                match index {{ {arms} _ => {{}} }}
                eprint(if mem.live_blocks() == before {{ \".\" }} else {{ \"!\" }});
            }}
        }}"
    )
}

/// Programs whose types and moves have been checked.
pub struct Batch {
    program: std::sync::Arc<Program>,
    subject: Subject,
    /// For each program, whether it may leave heap blocks behind.
    may_leak: Vec<bool>,
}

impl Batch {
    /// Also gives the errors, none of which is the borrow checker's.
    pub fn check_types(subject: Subject, programs: &[&str]) -> (Batch, Vec<Diagnostic>) {
        let load = |path: &str| {
            let text = match index_of(path).map(|index| programs[index]) {
                Some(program) => [program, &subject.use_support(), &subject.imports(program)].concat(),
                None => subject.imports("") + subject.support(),
            };
            Ok(Source { name: path.into(), text })
        };
        let root = Source { name: "batch.tn".into(), text: root(programs.len()) };
        let target = reference_target();
        let input = Input {
            target,
            root,
            library: &library::files(target),
            packages: &[],
            load: &|_, path| load(path),
            whole_library: false,
        };
        let program = tenon_check::load(input, tenon_lower::compute, |_| Default::default())
            .ok()
            .expect("the library is complete");
        for function in validate::resolve_declarations(&program, |module| !program.names.modules.in_std(module)) {
            validate::validate_function(&program, function);
            program.bodies(function);
        }
        let batch = Batch { program, subject, may_leak: programs.iter().map(|it| subject.may_leak(it)).collect() };
        let errors = batch.take_errors();
        (batch, errors)
    }

    pub fn check_borrows(&self) -> Vec<Diagnostic> {
        tenon_check::check_loaded(&self.program, false);
        self.take_errors()
    }

    /// Panics if the verifier objects. The checker must have accepted every program.
    pub fn verify_borrows(&self) {
        tenon_check::check_loaded(&self.program, false).verify();
    }

    fn take_errors(&self) -> Vec<Diagnostic> {
        self.program.names.diagnostics.take().into_iter().filter(Diagnostic::is_error).collect()
    }

    pub fn explain(&self, errors: &[Diagnostic]) -> String {
        report::text(&self.program.sources, errors, false)
    }

    /// The program that the span lies in, and its bytes there.
    pub fn locate(&self, span: Span) -> Option<(usize, Range<usize>)> {
        let sources = &self.program.sources;
        let file = sources.file(sources.file_at(span.start)?);
        Some((index_of(&file.name)?, (span.start - file.start) as usize..(span.end - file.start) as usize))
    }

    /// Interprets each program, unoptimised. The checker must have accepted them all.
    pub fn run(&self) -> Result<Vec<Behaviour>, Failure> {
        let module = tenon_lower::lower(&self.program, Output::Executable).map_err(|errors| self.explain(&errors))?;
        let mut worst = self.run_in_order(&module, 0);
        for schedule in 1..self.subject.schedules() {
            let behaviours = worst.iter_mut().zip(self.run_in_order(&module, schedule));
            behaviours.filter(|(_, new)| matches!(new, Behaviour::Misbehaved(_))).for_each(|(old, new)| *old = new);
        }
        Ok(worst)
    }

    fn run_in_order(&self, module: &tenon_ir::Module, schedule: u64) -> Vec<Behaviour> {
        let mut behaviours = Vec::new();
        while behaviours.len() < self.may_leak.len() {
            let first = behaviours.len();
            let environment = vec![format!("FIRST={first}").into_bytes()];
            let outcome =
                interpret::run(module, interpret::Options { environment, fuel: FUEL, schedule, ..Default::default() });
            behaviours.extend(outcome.stderr.iter().zip(&self.may_leak[first..]).map_while(|(verdict, &may_leak)| {
                match verdict {
                    b'.' => Some(Behaviour::Finished),
                    b'!' if may_leak => Some(Behaviour::Finished),
                    b'!' => Some(Behaviour::Misbehaved("heap blocks leak".into())),
                    _ => None,
                }
            }));
            match outcome.ending {
                Ending::Exited(0) => {}
                // Others used up the fuel, so the interrupted program starts again.
                Ending::OutOfFuel if behaviours.len() > first => {}
                Ending::Fault(_) => behaviours.push(Behaviour::Misbehaved(outcome.ending.to_string())),
                _ => behaviours.push(Behaviour::Stopped),
            }
        }
        behaviours
    }
}

fn index_of(path: &str) -> Option<usize> {
    path.strip_prefix('p')?.strip_suffix(".tn")?.parse().ok()
}
