//! The pipeline. Each step runs on the current thread pool, which should come from [`crate::thread_pool`].

use std::sync::Arc;
use std::time::{Duration, Instant};

use tenon_base::{Diagnostic, OptLevel, SourceMap, Span, Target};
use tenon_check::{Input, PackageId, PackageInput, Program, Source};
use tenon_image::Format;
use tenon_ir::{Linkage, Module};
use tenon_lower::{LowerOptions, Output};

use crate::linking::Linking;
use crate::{FrameView, ImageReport, StackUse};

/// Reads a module by its path from the root file's folder, such as `net/http.tn`, or a C header; or says why it cannot.
/// [`crate::Toolchain::load`] does both.
pub type Loader<'a> = &'a dyn Fn(&str) -> Result<Source, String>;

/// The loader of a program that is one file.
pub fn no_modules(path: &str) -> Result<Source, String> {
    Err(format!("there is no {path}"))
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub target: Target,
    pub level: OptLevel,
    /// Write DWARF. At `-O0` that also keeps every variable in memory.
    pub debug: bool,
    /// Needs a target with `Feature::ShadowCallStack`.
    pub shadow_call_stack: bool,
    /// Verify the borrows, the IR and every register allocation, and panic at a fault. It is slow, and meant for tests.
    pub verify: bool,
    /// Check all of the library, and not only what the program reaches.
    pub whole_library: bool,
    /// The kind of file that a board's executable is.
    pub format: Format,
}

impl Options {
    pub fn new(target: Target, level: OptLevel) -> Options {
        Options {
            target,
            level,
            debug: false,
            shadow_call_stack: false,
            verify: false,
            whole_library: false,
            format: Format::Elf,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Emit {
    Executable,
    /// An executable that runs one of [`Compilation::tests`]. Its argument is the test's index.
    Tests,
    Object,
    StaticLibrary,
    SharedLibrary,
    Assembly,
    Ir,
}

/// A `test` block.
pub struct Test {
    pub name: String,
    /// As `FILE:LINE:COLUMN`.
    pub place: String,
}

/// The state of one program's compilation. A step that returns `None` has added an error to `diagnostics`.
pub struct Compilation {
    pub options: Options,
    pub sources: Arc<SourceMap>,
    pub diagnostics: Vec<Diagnostic>,
    /// How long each step took.
    pub timings: Vec<(&'static str, Duration)>,
    /// `None` if the checker found errors.
    pub program: Option<Arc<Program>>,
    pub linking: Linking,
    /// Switches for debugging the optimiser.
    pub pass_controls: Option<tenon_opt::Controls>,
    /// A warning stops the build.
    pub denies_warnings: bool,
    /// About the image that was last built.
    pub image: Option<ImageReport>,
}

impl Compilation {
    /// Parses and checks the root file and the modules that it uses.
    pub fn new(options: Options, root: Source, load: Loader) -> Compilation {
        Compilation::with_packages(options, root, &[], &|_, request| load(request))
    }

    /// As [`Compilation::new`], for a program with a manifest. `load` is also told whose module it is asked for.
    pub fn with_packages(
        options: Options,
        root: Source,
        packages: &[PackageInput],
        load: &dyn Fn(PackageId, &str) -> Result<Source, String>,
    ) -> Compilation {
        let Options { target, whole_library, .. } = options;
        let start = Instant::now();
        let library = &crate::library::files(target);
        let check = if options.verify { tenon_check::check_and_verify } else { tenon_check::check };
        let checked = check(Input { target, root, library, packages, load, whole_library }, tenon_lower::compute);
        Compilation {
            options,
            sources: checked.sources,
            diagnostics: checked.diagnostics,
            timings: vec![("check", start.elapsed())],
            program: checked.program,
            linking: Linking::default(),
            pass_controls: None,
            denies_warnings: false,
            image: None,
        }
    }

    /// Starts from a program that has already been checked.
    pub fn of(options: Options, program: Arc<Program>) -> Compilation {
        let sources = program.sources.clone();
        Compilation {
            options,
            sources,
            diagnostics: Vec::new(),
            timings: Vec::new(),
            program: Some(program),
            linking: Linking::default(),
            pass_controls: None,
            denies_warnings: false,
            image: None,
        }
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// Adds the warnings about the source, unless it has errors.
    pub fn warn(&mut self) {
        let Some(program) = &self.program else { return };
        self.diagnostics.extend(timed(&mut self.timings, "check", || program.take_warnings()));
        self.refuse_warnings();
    }

    fn refuse_warnings(&mut self) {
        if self.denies_warnings && !self.diagnostics.is_empty() && !self.has_errors() {
            self.diagnostics.push(Diagnostic::error(Span::NONE, "there are warnings, and `--deny-warnings` is given"));
            self.program = None;
        }
    }

    pub fn tests(&self) -> Vec<Test> {
        let Some(program) = &self.program else { return Vec::new() };
        let describe = |test: &tenon_check::Function| {
            let at = self.sources.locate(test.span.start)?;
            let place = format!("{}:{}:{}", self.sources.file(at.file).name, at.line, at.column);
            let (_, quoted) = test.name.trim_end_matches('#').split_once('"')?;
            Some(Test { name: quoted.strip_suffix('"')?.into(), place })
        };
        program.tests().map(|id| describe(program.function(id)).expect("a test is named by a literal")).collect()
    }

    /// Reports what the target cannot build, whatever the kind of output. It generates code only if the program has a
    /// `@stack` bound to check, or must fit a board.
    pub fn preflight(&mut self) {
        let Some(program) = &self.program else { return };
        self.diagnostics.extend(timed(&mut self.timings, "preflight", || tenon_lower::preflight(program)));
        if !self.has_errors() && program.target.board.is_some() && program.main.is_some() {
            self.build(Emit::Executable);
        } else if !self.has_errors() && tenon_lower::has_stack_bounds(program) {
            self.compile_for_analysis(false, tenon_codegen::Output::Object);
        }
    }

    /// The stack use of each function: first the program's own in source order, then the library's. If a `@stack` bound
    /// is exceeded, this adds an error but still returns the figures.
    pub fn stack(&mut self) -> Option<Vec<StackUse>> {
        let (module, compiled) = self.compile_for_analysis(true, tenon_codegen::Output::Object)?;
        let Some(stacks) = &compiled.stacks else { return Some(Vec::new()) };
        let functions = crate::stack::representatives(&module, stacks);
        Some(
            functions
                .into_iter()
                .map(|function| crate::stack::describe(&module, stacks, &compiled.passing[function], function))
                .chain(compiled.image_stack.iter().map(|stack| crate::image::describe(&module, stack)))
                .collect(),
        )
    }

    /// The frame of the function with this name.
    pub fn frame(&mut self, name: &str) -> Option<FrameView> {
        let (module, compiled) = self.compile_for_analysis(true, tenon_codegen::Output::Assembly)?;
        crate::frame::find(&module, &compiled, name).map_err(|error| self.diagnostics.push(*error)).ok()
    }

    /// Compiles the program as an executable if it can be one, and otherwise as a library.
    fn compile_for_analysis(
        &mut self,
        keeps_all: bool,
        output: tenon_codegen::Output,
    ) -> Option<(Module, tenon_codegen::Program)> {
        let (program, known) = (self.program.as_ref()?, self.diagnostics.len());
        let can_start = program.main.is_some() && program.target.has_executables();
        let module = can_start.then(|| self.lower(Output::Executable, keeps_all)).flatten().or_else(|| {
            self.diagnostics.truncate(known);
            self.lower(Output::Library, keeps_all)
        })?;
        let compiled = self.generate(&module, output)?;
        Some((module, compiled))
    }

    /// The C header for the exports. `name` makes its include guard.
    pub fn header(&mut self, name: &str) -> Option<String> {
        self.preflight();
        self.program.as_ref().filter(|_| !self.has_errors()).map(|program| crate::header::write(program, name))
    }

    /// The optimised IR.
    pub fn module(&mut self, emit: Emit) -> Option<Module> {
        let program = self.program.as_ref()?;
        let output = match emit {
            Emit::Executable => Output::Executable,
            Emit::Tests => Output::Tests,
            Emit::SharedLibrary if !tenon_image::has_shared_libraries(program.target) => {
                let message = format!("Tenon writes no shared libraries for {}", program.target.name);
                let note = "build with `--emit obj`, and make one of that with a C linker";
                self.diagnostics.push(Diagnostic::error(Span::NONE, message).note(note));
                return None;
            }
            Emit::SharedLibrary => Output::Shared,
            Emit::Assembly | Emit::Ir if program.main.is_some() && program.target.has_executables() => {
                Output::Executable
            }
            _ => Output::Library,
        };
        self.lower(output, false)
    }

    fn lower(&mut self, output: Output, keeps_all: bool) -> Option<Module> {
        let (program, Options { target, level, debug, .. }) = (self.program.as_ref()?, self.options);
        let omits_call_names = !tenon_codegen::has_call_names(target.platform, level);
        let (variables, is_executable) =
            (debug && level == OptLevel::None, matches!(output, Output::Executable | Output::Tests));
        let links_without_loader = is_executable && self.linking.links_without_loader(program);
        let lowering = LowerOptions { keeps_all, types: debug, variables, omits_call_names, links_without_loader };
        let lowered = timed(&mut self.timings, "lower", || tenon_lower::lower_with(program, output, lowering));
        let mut module = lowered.map_err(|refusals| self.diagnostics.extend(refusals)).ok()?;
        module.has_shadow_stack = self.options.shadow_call_stack;
        // The program's own files come before the library's.
        let import = module.functions.iter().filter(|it| it.linkage == Linkage::Import).min_by_key(|it| it.position);
        if let Some(import) = import.filter(|_| module.has_shadow_stack && output != Output::Library) {
            let message =
                format!("with `--shadow-call-stack`, an executable cannot call the C function `{}`", import.name);
            let note = "C libraries overwrite x18; build with `--emit obj`, and link with code that keeps a shadow stack there";
            self.diagnostics.push(Diagnostic::error(Span::point(import.position), message).note(note));
            return None;
        }
        self.verify(&module, "lowering");
        timed(&mut self.timings, "optimise", || {
            tenon_opt::optimise_with(&mut module, level, self.pass_controls.as_ref())
        });
        self.verify(&module, "optimising");
        Some(module)
    }

    /// The output file for what [`Compilation::module`] gave.
    pub fn emit(&mut self, module: &Module, emit: Emit) -> Option<Vec<u8>> {
        let output = match emit {
            Emit::Ir => return Some(module.to_string().into_bytes()),
            Emit::Executable | Emit::Tests => tenon_codegen::Output::Executable,
            Emit::Object => tenon_codegen::Output::Object,
            Emit::StaticLibrary => tenon_codegen::Output::StaticLibrary,
            Emit::SharedLibrary => tenon_codegen::Output::SharedLibrary,
            Emit::Assembly => tenon_codegen::Output::Assembly,
        };
        let known = self.diagnostics.len();
        let mut compiled = self.generate(module, output).filter(|_| self.diagnostics.len() == known)?;
        let is_loaded = matches!(emit, Emit::Executable | Emit::Tests | Emit::SharedLibrary);
        if let Some(program) = self.program.as_ref().filter(|_| emit != Emit::Assembly)
            && let Err(refusal) = crate::linking::mark_imports(program, &mut compiled.object, is_loaded)
        {
            self.diagnostics.push(*refusal);
            return None;
        }
        if is_loaded {
            self.link(&mut compiled.object, emit == Emit::SharedLibrary)?;
        }
        if let (Some(plan), Some(entry), Some(stack), Emit::Executable | Emit::Tests) =
            (compiled.image, compiled.entry, &compiled.image_stack, emit)
        {
            let firmware = tenon_image::firmware(compiled.object, entry, plan, self.options.format);
            let firmware = firmware.map_err(|error| self.diagnostics.push(crate::image::explain(error))).ok()?;
            self.image = ImageReport::new(module, stack, compiled.table_bytes, &firmware);
            return Some(firmware.bytes);
        }
        let written = timed(&mut self.timings, "generate", || tenon_codegen::write(compiled, output));
        written.map_err(|refusal| self.diagnostics.push(*refusal)).ok()
    }

    fn link(&mut self, object: &mut tenon_image::Object, is_library: bool) -> Option<()> {
        let program = self.program.as_ref()?;
        self.diagnostics
            .extend(timed(&mut self.timings, "generate", || self.linking.link(program, object, is_library)));
        self.refuse_warnings();
        (!self.has_errors()).then_some(())
    }

    /// Generates machine code, and adds an error for each `@stack` bound that it exceeds.
    fn generate(&mut self, module: &Module, output: tenon_codegen::Output) -> Option<tenon_codegen::Program> {
        let options = tenon_codegen::Options { output, level: self.options.level, check: self.options.verify };
        let compiled = timed(&mut self.timings, "generate", || tenon_codegen::compile(module, options));
        let compiled = compiled.map_err(|refusal| self.diagnostics.push(*refusal)).ok()?;
        self.diagnostics.extend(compiled.stacks.iter().flat_map(|stacks| stacks.broken_promises(module)));
        Some(compiled)
    }

    /// Runs [`Compilation::module`] and then [`Compilation::emit`].
    pub fn build(&mut self, emit: Emit) -> Option<Vec<u8>> {
        let module = self.module(emit)?;
        self.emit(&module, emit)
    }

    fn verify(&self, module: &Module, step: &str) {
        if self.options.verify
            && let Err(fault) = tenon_ir::verify(module)
        {
            panic!("the IR is broken after {step}: {fault}");
        }
    }
}

fn timed<T>(timings: &mut Vec<(&'static str, Duration)>, name: &'static str, step: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let outcome = step();
    let earlier = timings.pop_if(|last| last.0 == name).map_or(Duration::ZERO, |last| last.1);
    timings.push((name, earlier + start.elapsed()));
    outcome
}
