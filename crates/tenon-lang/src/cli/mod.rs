//! What the commands share: the flags that choose a program, compiling it, and how a command fails.

pub mod abi;
pub mod bisect;
pub mod boards;
pub mod build;
mod c_flags;
pub mod check;
mod draw;
pub mod fmt;
pub mod frame;
pub mod lsp;
pub mod package;
mod pass_flags;
pub mod run;
mod selection;
pub mod stack;
pub mod targets;
pub mod test;

use std::cell::RefCell;
use std::io::{ErrorKind, Write};
use std::num::NonZeroU8;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::{ArgAction, Args, ValueEnum};
use rustc_hash::FxHashSet;
use tenon_base::{Diagnostic, Feature, OptLevel, SourceMap, Span, Target};
use tenon_lang::{Compilation, Emit, Options, Source, files, report};
use tenon_package::Layout;

pub type Outcome = Result<ExitCode, Failure>;

pub enum Failure {
    /// The input has errors, which have been shown. Status 1.
    Reported,
    /// A file could not be read or written, or a program not be started. Status 1.
    Message(String),
    /// A manifest, the lock file or a dependency is wrong. Status 1.
    Package(Box<tenon_package::Error>),
    /// The command was called wrongly. Status 2.
    Usage(String),
}

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure::Message(message)
    }
}

impl From<Box<tenon_package::Error>> for Failure {
    fn from(error: Box<tenon_package::Error>) -> Failure {
        Failure::Package(error)
    }
}

impl Failure {
    pub fn report(self) -> ExitCode {
        let status = if matches!(self, Failure::Usage(_)) { 2 } else { 1 };
        let (sources, diagnostic) = match self {
            Failure::Reported => return ExitCode::FAILURE,
            Failure::Package(error) => (error.sources, error.diagnostic),
            Failure::Message(text) | Failure::Usage(text) => {
                (SourceMap::default(), Diagnostic::error(Span::NONE, text))
            }
        };
        tell(&format!("{}\n", report::text(&sources, &[diagnostic], true).trim_end()));
        ExitCode::from(status)
    }
}

/// Writes to standard error, in colour if that is a terminal and `NO_COLOR` is not set.
pub fn tell(text: &str) {
    // There is nowhere left to report this failure.
    _ = anstream::stderr().write_all(text.as_bytes());
}

/// Writes a command's result to standard output. A closed pipe, as in `tenon ... | head`, is not an error.
pub fn print(bytes: &[u8]) -> Result<(), Failure> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(format!("cannot write to standard output: {}", files::cause(&error)).into())
        }
        _ => Ok(()),
    }
}

/// `-` is standard output.
fn write_svg(path: &Path, picture: &draw::Picture, inputs: &[PathBuf]) -> Result<(), Failure> {
    if path == "-" {
        return print(draw::svg(picture).as_bytes());
    }
    build::refuse_to_overwrite(path, inputs)?;
    Ok(files::write_output(path, draw::svg(picture).as_bytes(), false)?)
}

pub fn blame_panics_on_the_compiler() {
    let describe = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tell("error: this is a bug in the compiler, not in your program; please report it\n");
        describe(panic);
        std::process::exit(101);
    }));
}

#[derive(Clone, Copy, ValueEnum)]
enum Level {
    /// Compile quickly, and keep the code close to the source
    #[value(name = "0")]
    None,
    /// Make the code fast
    #[value(name = "2")]
    Speed,
    /// Make the code small
    #[value(name = "s")]
    Size,
}

/// A program, and how to compile it.
#[derive(Args, Clone)]
pub struct Program {
    #[command(flatten)]
    pub selection: selection::Selection,
    /// What to compile for, from `tenon targets` [default: this machine]
    #[arg(long, value_parser = targets::parse, action = ArgAction::Set)]
    target: Vec<Target>,
    /// What a chip's program runs on [default: esp]
    #[arg(long)]
    platform: Option<targets::ChipPlatform>,
    #[command(flatten)]
    board: boards::BoardFlag,
    /// How to optimise
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", overrides_with = "level")]
    level: Level,
    /// Write debug information: lines, functions and types, and at -O0 also variables
    #[arg(short = 'g')]
    debug: bool,
    /// On aarch64-linux, keep return addresses on a separate stack that x18 points to
    #[arg(long)]
    shadow_call_stack: bool,
    /// How many threads compile [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroU8>,
    #[command(flatten)]
    c_flags: c_flags::CFlags,
    /// Fail if there is a warning
    #[arg(long)]
    deny_warnings: bool,
    /// Print how long each step took
    #[arg(long)]
    timings: bool,
    #[command(flatten)]
    passes: pass_flags::PassFlags,
    /// Set by `tenon build`, which also says how much of a board the image uses.
    #[arg(skip)]
    format: Option<tenon_image::Format>,
}

/// What a command made of a program, and the source files that went into it.
pub struct Compiled<T> {
    pub product: T,
    pub inputs: Vec<PathBuf>,
}

impl Program {
    pub fn target(&self) -> Result<Target, Failure> {
        if let Some(target) = self.board.target()? {
            return Ok(target);
        }
        targets::on_platform(self.target.first().copied().map_or_else(targets::default, Ok)?, self.platform)
    }

    /// These options, for a root that a tool has made up. Nobody can mend its warnings.
    fn allowing_warnings(&self) -> Program {
        Program { deny_warnings: false, ..self.clone() }
    }

    /// A copy of these options for each `--target`, for commands that take several.
    fn for_each_target(&self) -> Vec<Program> {
        let with = |&target| Program { target: vec![target], ..self.clone() };
        if self.target.is_empty() { vec![self.clone()] } else { self.target.iter().map(with).collect() }
    }

    /// Checks the program, and hands it to `finish` on the compiler's threads.
    pub fn compile<T: Send>(&self, finish: impl FnOnce(&mut Compilation) -> T + Send) -> Result<Compiled<T>, Failure> {
        self.compile_layout(&self.selection.layout()?, finish)
    }

    /// As `compile`, for one of a package's programs.
    pub fn compile_layout<T: Send>(
        &self,
        layout: &Layout,
        finish: impl FnOnce(&mut Compilation) -> T + Send,
    ) -> Result<Compiled<T>, Failure> {
        self.compile_source(layout, || files::read_source(&layout.root), finish)
    }

    /// As `compile_layout`, with a root that need not be on the disk.
    pub fn compile_source<T: Send>(
        &self,
        layout: &Layout,
        root: impl FnOnce() -> Result<Source, String>,
        finish: impl FnOnce(&mut Compilation) -> T + Send,
    ) -> Result<Compiled<T>, Failure> {
        let level = match self.level {
            Level::None => OptLevel::None,
            Level::Speed => OptLevel::Speed,
            Level::Size => OptLevel::Size,
        };
        let (target, debug, shadow_call_stack) = (self.target()?, self.debug, self.shadow_call_stack);
        if shadow_call_stack && !target.has(Feature::ShadowCallStack) {
            return Err(Failure::Usage(format!(
                "--shadow-call-stack is only for {}, and the target is {}",
                targets::names(|target| target.has(Feature::ShadowCallStack)),
                target.name
            )));
        }
        let options = Options {
            debug,
            shadow_call_stack,
            format: self.format.unwrap_or_default(),
            ..Options::new(target, level)
        };
        let (root, toolchain) = (root()?, Arc::new(self.c_flags.toolchain(options.target)?));
        Ok(thread_pool(self.jobs.map(|jobs| jobs.get().into()))?.install(|| {
            let inputs = RefCell::new(Vec::from_iter([&layout.root].into_iter().chain(&layout.files).cloned()));
            let load = |package, request: &str| {
                let (anchor, settings) = (layout.anchor_for(package, request)?, layout.c_settings(package, target)?);
                let (source, files) = toolchain.load(anchor, request, &settings)?;
                inputs.borrow_mut().extend(files);
                Ok(source)
            };
            let mut compilation = Compilation::with_packages(options, root, &layout.packages, &load);
            compilation.linking.toolchain = Some(toolchain.clone());
            compilation.linking.layout = Some(layout.clone());
            compilation.pass_controls = self.passes.controls();
            compilation.denies_warnings = self.deny_warnings;
            if self.deny_warnings || std::env::var_os("TENON_NO_WARNINGS").is_none_or(|value| value.is_empty()) {
                compilation.warn();
            }
            let product = finish(&mut compilation);
            let (mut inputs, mut seen) = (inputs.into_inner(), FxHashSet::default());
            inputs.append(&mut compilation.linking.inputs);
            inputs.extend(target.board.iter().flat_map(|board| board.inputs.clone()));
            inputs.retain(|input| seen.insert(input.clone()));
            if self.timings {
                tell(&timing_table(&compilation));
            }
            // The process is about to end, and freeing a large program takes a noticeable time.
            std::mem::forget(compilation);
            Compiled { product, inputs }
        }))
    }

    /// The bytes of the output. Diagnostics go to standard error.
    pub fn build(&self, emit: Emit) -> Result<Compiled<Vec<u8>>, Failure> {
        self.build_named(emit, None)
    }

    /// As `build`, and sets the soname of a shared library.
    pub fn build_named(&self, emit: Emit, soname: Option<String>) -> Result<Compiled<Vec<u8>>, Failure> {
        let Compiled { product, inputs } = self.compile(|compilation| {
            compilation.linking.soname = soname;
            let module = std::mem::ManuallyDrop::new(compilation.module(emit));
            let bytes = module.as_ref().and_then(|module| compilation.emit(module, emit));
            show_diagnostics(compilation);
            compilation.image.iter().filter(|_| self.format.is_some()).for_each(|image| tell(&image.to_string()));
            bytes
        })?;
        Ok(Compiled { product: product.ok_or(Failure::Reported)?, inputs })
    }

    /// The C header for the program's exports. Diagnostics go to standard error.
    pub fn header(&self) -> Result<Compiled<Vec<u8>>, Failure> {
        let name = self.selection.name()?;
        let Compiled { product, inputs } = self.compile(|compilation| {
            let header = compilation.header(&name.to_string_lossy());
            show_diagnostics(compilation);
            header
        })?;
        Ok(Compiled { product: product.ok_or(Failure::Reported)?.into_bytes(), inputs })
    }
}

fn thread_pool(threads: Option<usize>) -> Result<rayon::ThreadPool, String> {
    tenon_lang::thread_pool(threads).map_err(|error| format!("cannot start the compiler's threads: {error}"))
}

pub fn show_diagnostics(compilation: &Compilation) {
    tell(&report::text(&compilation.sources, &compilation.diagnostics, true));
}

/// The diagnostics that have been shown. A package's programs share its library, and so would repeat its errors.
#[derive(Default)]
pub struct Shown(FxHashSet<(String, Option<(String, u32)>)>);

impl Shown {
    pub fn show_new(&mut self, Compilation { sources, diagnostics, .. }: &Compilation) {
        let key = |diagnostic: &Diagnostic| {
            let start = diagnostic.primary.span.start;
            let file = sources.file_at(start).map(|file| sources.file(file));
            (diagnostic.message.clone(), file.map(|file| (file.name.clone(), start - file.start)))
        };
        let new: Vec<Diagnostic> = diagnostics.iter().filter(|it| !self.0.contains(&key(it))).cloned().collect();
        self.0.extend(new.iter().map(key));
        tell(&report::text(sources, &new, true));
    }
}

fn timing_table(compilation: &Compilation) -> String {
    let total = ("total", compilation.timings.iter().map(|(_, time)| time).sum());
    let rows = compilation.timings.iter().copied().chain([total]);
    rows.map(|(step, time)| format!("{step:<10}{:>9.1} ms\n", time.as_secs_f64() * 1e3)).collect()
}
