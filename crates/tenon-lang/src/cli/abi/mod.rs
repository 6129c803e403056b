//! `tenon abi`: where each argument goes, and why.

mod from_c;
mod from_tenon;
mod json;
mod picture;
mod report;
mod table;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::{ArgGroup, Args};
use tenon_base::{Diagnostic, SourceMap, Span, Target};
use tenon_lang::{HeaderTarget, Source, files};

pub use self::from_tenon::places;
use self::report::{Machine, Question, Report};
use super::c_flags::CFlags;
use super::targets::{ChipPlatform, on_platform};
use super::{Failure, Level, Outcome, Program, draw, print, tell, write_svg};

#[derive(Args)]
#[command(group(ArgGroup::new("input").required(true)))]
pub struct Arguments {
    /// A Tenon program (.tn), or a C header, which is looked for as `use c` does
    #[arg(group = "input")]
    file: Option<PathBuf>,
    /// C declarations, in place of a file
    #[arg(long, group = "input", value_name = "DECLARATIONS")]
    c: Option<String>,
    /// A target, several with commas between them, or `all` [default: this machine]
    #[arg(long, value_delimiter = ',', value_parser = parse_targets)]
    target: Vec<Targets>,
    /// What the chips' programs run on [default: esp]
    #[arg(long)]
    platform: Option<ChipPlatform>,
    /// Describe only this function, and the types that it passes
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// The unnamed arguments in a call of a variadic function, as in 'int, double'
    #[arg(long, value_name = "TYPES")]
    varargs: Option<String>,
    /// Print a JSON array, with one element for each target
    #[arg(long)]
    json: bool,
    /// Draw each call as SVG, to this file or - for standard output
    #[arg(long, value_name = "OUT", conflicts_with = "json")]
    svg: Option<PathBuf>,
    #[command(flatten)]
    c_flags: CFlags,
    /// Accepted as elsewhere; C calls are the same at every level
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", overrides_with = "level")]
    level: Level,
}

#[derive(Clone)]
struct Targets {
    machines: Vec<Machine>,
    is_all: bool,
}

/// `all` has each ABI once, and so leaves out a chip that has the ABI of another target.
fn parse_targets(name: &str) -> Result<Targets, String> {
    let machine =
        |name| Target::named(name).map(Machine::Built).or(tenon_abi::Target::named(name).map(Machine::Described));
    let abis = || tenon_abi::Target::ALL.iter().map(|abi| abi.name());
    if name == "all" {
        return Ok(Targets { machines: abis().filter_map(machine).collect(), is_all: true });
    }
    machine(name).map(|machine| Targets { machines: vec![machine], is_all: false }).ok_or_else(|| {
        let names = Target::ALL.iter().map(|it| it.name).chain(abis().filter(|name| Target::named(name).is_none()));
        format!("no such target; choose `all` or one of {}", names.collect::<Vec<_>>().join(", "))
    })
}

/// One target's report, unless an error prevented it, and the errors.
struct Answer {
    report: Option<Report>,
    sources: Arc<SourceMap>,
    errors: Vec<Diagnostic>,
}

impl Answer {
    fn new(sources: Arc<SourceMap>, report: Result<Report, Box<Diagnostic>>, mut errors: Vec<Diagnostic>) -> Answer {
        Answer { report: report.map_err(|error| errors.push(*error)).ok(), sources, errors }
    }
}

pub fn abi(arguments: &Arguments) -> Outcome {
    let tenon_file = arguments.file.as_ref().filter(|file| file.extension().is_some_and(|extension| extension == "tn"));
    let mut targets = Vec::new();
    for named in &arguments.target {
        let is_meant =
            |machine: &&Machine| matches!(machine, Machine::Built(_)) || !named.is_all || tenon_file.is_none();
        targets.extend(named.machines.iter().filter(is_meant));
    }
    if targets.is_empty() {
        let unknown = || Failure::Usage("this machine is no target; give --target".to_owned());
        targets.push(Machine::Built(tenon_lang::host().ok_or_else(unknown)?));
    }
    // Among several targets, `--platform` concerns those that can have it.
    let can = |target: Target| on_platform(target, arguments.platform).is_ok();
    let any_can = targets.iter().any(|machine| matches!(machine, Machine::Built(target) if can(*target)));
    for machine in &mut targets {
        if let Machine::Built(target) = machine
            && (can(*target) || !any_can)
        {
            *target = on_platform(*target, arguments.platform)?;
        }
    }
    let (function, varargs) = (arguments.function.as_deref(), arguments.varargs.as_deref());
    let questions = targets.into_iter().map(|target| Question { target, function, varargs });
    let answers: Vec<Answer> = match (&arguments.file, &arguments.c) {
        _ if let Some(file) = tenon_file => {
            questions.map(|question| ask_tenon(file, arguments, question)).collect::<Result<_, _>>()?
        }
        (Some(file), _) => {
            questions.map(|question| ask_header(file, &arguments.c_flags, question)).collect::<Result<_, _>>()?
        }
        (None, text) => {
            let source = Source { name: "--c".to_owned(), text: text.clone().unwrap_or_default() };
            questions.map(|question| ask_c(source.clone(), from_c::report, question)).collect::<Result<_, _>>()?
        }
    };

    let has_errors = show_errors(&answers);
    let reports: Vec<Report> = answers.into_iter().filter_map(|answer| answer.report).collect();
    let has_functions = reports.iter().any(|report| !report.functions.is_empty());
    // Show the functions that could be described, even if others had errors.
    if let Some(path) = &arguments.svg {
        match has_functions {
            true => write_svg(path, &picture::draw(&reports), arguments.file.as_slice())?,
            false if has_errors => {}
            false => {
                return Err(Failure::Message("there is nothing to draw: no function here crosses to C".to_owned()));
            }
        }
    } else if has_functions || !has_errors {
        let mut text = if arguments.json { json::write(&reports) } else { table::write(&reports) };
        // A drawing of more would be too wide or too long to take in.
        if !arguments.json
            && has_functions
            && reports.len() <= 2
            && reports.iter().all(|report| report.functions.len() <= 1)
        {
            text = format!("{text}\n{}", draw::terminal(&picture::draw(&reports)));
        }
        if text.is_empty() {
            tell("note: this declares no struct or union, and no function that crosses to C\n");
        }
        print(text.as_bytes())?;
    }
    if has_errors { Err(Failure::Reported) } else { Ok(ExitCode::SUCCESS) }
}

/// A header that needs no other is read without a toolchain, so that every target can be asked about it.
fn ask_header(file: &Path, flags: &CFlags, question: Question) -> Result<Answer, Failure> {
    let alone = files::read_source(file).map(|source| (tenon_c::includes_others(&source.text), source));
    let toolchain = match question.target {
        Machine::Built(target) => flags.toolchain(target)?,
        // Its own target matters only to libraries, and none is looked for.
        Machine::Described(abi) => {
            let mut toolchain = flags.toolchain(Target::ALL[0])?;
            toolchain.header_target = HeaderTarget::without_back_end(abi);
            toolchain
        }
    };
    let is_asked_for = toolchain.preprocessor.is_some() || !toolchain.defines.is_empty();
    let needs_toolchain = is_asked_for || !matches!(alone, Ok((false, _)));
    let preprocess = || toolchain.preprocess(&file.to_string_lossy(), file.is_file().then_some(file), &[]);
    match (needs_toolchain.then(preprocess), alone) {
        (Some(Ok((header, _))), _) => ask_c(header, from_c::report_header, question),
        (Some(Err(why)), _) if is_asked_for => Err(why.into()),
        (failure, alone) => {
            let mut answer = ask_c(alone?.1, from_c::report, question)?;
            if let (Some(Err(why)), Some(error)) = (failure, answer.errors.first_mut()) {
                error.notes = why.lines().map(String::from).collect();
            }
            Ok(answer)
        }
    }
}

fn ask_c(source: Source, read: from_c::Reader, question: Question) -> Result<Answer, Failure> {
    let mut sources = SourceMap::default();
    let mut add = |name: String, text| sources.add(name.clone(), text).ok_or(format!("{name} is too large"));
    let file = add(source.name, source.text)?;
    let list = question.varargs.map(|list| add("--varargs".to_owned(), list.to_owned())).transpose()?;
    let mut errors = Vec::new();
    let report = super::thread_pool(Some(1))?
        .install(|| read(sources.file(file), list.map(|list| sources.file(list)), question, &mut errors));
    Ok(Answer::new(Arc::new(sources), report, errors))
}

fn ask_tenon(file: &Path, arguments: &Arguments, question: Question) -> Result<Answer, Failure> {
    let Machine::Built(target) = question.target else {
        let name = question.target.name();
        return Err(Failure::Usage(format!(
            "Tenon has no back end for {name}; give a C header, or declarations with --c"
        )));
    };
    let program = Program {
        board: Default::default(),
        format: None,
        selection: super::selection::Selection::of(file),
        target: vec![target],
        debug: false,
        shadow_call_stack: false,
        platform: None,
        level: arguments.level,
        c_flags: arguments.c_flags.clone(),
        jobs: None,
        deny_warnings: false,
        timings: false,
        passes: Default::default(),
    };
    let compiled = program.compile(|compilation| {
        let sources = compilation.sources.clone();
        let mut errors: Vec<_> = compilation.diagnostics.drain(..).filter(Diagnostic::is_error).collect();
        match &compilation.program {
            Some(program) => Answer::new(sources, from_tenon::report(program, question, &mut errors), errors),
            None => Answer { report: None, sources, errors },
        }
    })?;
    Ok(compiled.product)
}

/// Shows each error once, however many targets have it, and tells whether there were any.
fn show_errors(answers: &[Answer]) -> bool {
    let mut shown = Vec::new();
    for answer in answers {
        let errors: Vec<Diagnostic> = answer.errors.iter().filter(|&error| !shown.contains(error)).cloned().collect();
        tell(&tenon_lang::report::text(&answer.sources, &errors, true));
        shown.extend(errors);
    }
    !shown.is_empty()
}

/// `names` are the functions that the input declares.
fn check_question<'a>(
    question: Question,
    names: impl Iterator<Item = &'a str>,
    asks_about_variadic: bool,
) -> Result<(), Box<Diagnostic>> {
    let names: Vec<&str> = names.collect();
    let error = |message: String| Diagnostic::error(Span::NONE, message);
    if let Some(name) = question.function.filter(|name| !names.contains(name)) {
        let closest = names.iter().min_by_key(|known| strsim::levenshtein(known, name));
        let error = error(format!("there is no function `{name}`"));
        return Err(Box::new(
            closest.into_iter().fold(error, |error, it| error.note(format!("the closest name is `{it}`"))),
        ));
    }
    if question.varargs.is_some() && !asks_about_variadic {
        return Err(Box::new(error("`--varargs` needs a function whose parameters end with `...`".to_owned())));
    }
    Ok(())
}

fn cannot_classify(name: &str, span: Span, why: &dyn Display) -> Box<Diagnostic> {
    Box::new(Diagnostic::error(span, format!("cannot place the arguments of `{name}`: {why}")))
}
