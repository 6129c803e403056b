//! What the fuzzers call: one function for each reader of outside input, which panics if that misbehaves.

use std::hash::{DefaultHasher, Hash, Hasher};

use tenon_base::{Diagnostic, OptLevel, SourceFile, SourceMap, Target};
use tenon_lang::{Compilation, Options, Source, report};
use tenon_syntax::TokenKind;

/// The checker is a hundred times slower than a parser, so it gets only one in this many of the unpromising inputs.
const RARELY: u64 = 16;

/// A hash of the input. It chooses options such as the target, so that the input itself can be an ordinary file.
fn fingerprint(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    hasher.finish()
}

fn target_for(bytes: &[u8]) -> Target {
    Target::ALL[(fingerprint(bytes) / RARELY) as usize % Target::ALL.len()]
}

fn with_file<T>(text: &str, work: impl FnOnce(&SourceMap, &SourceFile) -> T) -> T {
    let mut sources = SourceMap::default();
    let file = sources.add("fuzz".into(), text.into()).expect("it is small");
    work(&sources, sources.file(file))
}

/// Only the compiler's own threads have the stack that its limits assume.
fn on_the_pool(work: impl FnOnce() + Send) {
    thread_local! { static POOL: rayon::ThreadPool = tenon_lang::thread_pool(Some(1)).expect("a thread"); }
    POOL.with(|pool| pool.install(work));
}

fn show(sources: &SourceMap, diagnostics: &[Diagnostic]) {
    let first = &diagnostics[..diagnostics.len().min(3)];
    report::text(sources, first, false);
    report::json(sources, first);
}

/// A program that passes the checker must either get an error in its own source, or lower to valid IR.
fn lower(text: &str, target: Target, load: tenon_lang::Loader) {
    let root = Source { name: "fuzz.tn".into(), text: text.into() };
    let compilation = Compilation::new(Options::new(target, OptLevel::None), root, load);
    show(&compilation.sources, &compilation.diagnostics);
    let Some(program) = &compilation.program else { return assert!(compilation.has_errors()) };
    let can_start = program.main.is_some() && !target.is_chip();
    let output = if can_start { tenon_lower::Output::Executable } else { tenon_lower::Output::Library };
    match tenon_lower::lower_with(program, output, tenon_lower::LowerOptions { keeps_all: true, ..Default::default() })
    {
        Ok(module) => tenon_ir::verify(&module).expect("lowering writes valid IR"),
        Err(refusals) => show(&compilation.sources, &refusals),
    }
}

/// The text in the formatter's style, if it parses. That must have the same tokens and comments, and be stable.
pub fn formatted(text: &str) -> Option<String> {
    let format = |text: &str| with_file(text, |_, file| tenon_syntax::format(file).ok());
    let words = |text: &str| {
        with_file(text, |_, file| {
            let tokens = tenon_syntax::tokens(file).filter(|token| token.kind != TokenKind::Comma);
            let (comments, code): (Vec<_>, Vec<_>) = tokens.partition(|token| token.kind == TokenKind::Comment);
            let all = code.iter().chain(&comments).map(|token| file.slice(token.span).trim_end().replace('\r', ""));
            all.collect::<String>()
        })
    };
    let once = format(text)?;
    assert_eq!(words(text), words(&once), "the formatter changed a token");
    assert_eq!(format(&once).as_ref(), Some(&once), "the formatter is not stable");
    Some(once)
}

/// Tenon source: the formatter, the checker and lowering.
pub fn source(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    on_the_pool(|| {
        if formatted(text).is_some() || fingerprint(bytes).is_multiple_of(RARELY) {
            lower(text, target_for(bytes), &tenon_lang::no_modules);
        }
    });
}

/// C declarations: as `tenon abi` reads them, as a preprocessor's output, and imported by `use c`.
pub fn header(bytes: &[u8]) {
    let (text, target) = (String::from_utf8_lossy(bytes), target_for(bytes));
    on_the_pool(|| {
        with_file(&text, |sources, file| {
            if let Err(error) = tenon_c::read(file, target.abi()) {
                show(sources, &[*error]);
            }
            let Ok(import) = tenon_c::Import::new(file.name.clone(), file.text.clone(), target.abi()) else { return };
            let header = import.header();
            if let Ok(part) = header.own_declarations(None, None) {
                show(sources, &part.errors);
            }
            let mut names: Vec<String> = header.names().filter(|name| text.contains(name)).map(String::from).collect();
            names.sort();
            for name in &names {
                if let Some(Ok(tenon_c::Entity::Function(index))) = import.entity(name) {
                    _ = import.compile(index);
                }
            }
            if fingerprint(bytes).is_multiple_of(RARELY) {
                let each = |(index, name): (usize, &String)| match header.declares(name) {
                    true if header.typedefs().all(|typedef| typedef != name) => {
                        let call = ["", "(n)", "(n + 1, &+n)"][index % 3];
                        format!("fn f{index}(var n: i32) {{ unsafe {{ _ = h.{name}{call}; }} }}\n")
                    }
                    _ => format!("fn f{index}(it: h.{name}): usize {{ size_of<h.{name}>() }}\n"),
                };
                let uses: String = names.iter().enumerate().map(each).collect();
                let load = |_: &str| Ok(Source { name: "fuzz.h".into(), text: text.to_string() });
                lower(&format!("use c \"fuzz.h\" as h;\n{uses}"), target, &load);
            }
        });
    });
}

/// The IR's text, of which a module that verifies must print and read back.
pub fn ir(bytes: &[u8]) {
    let Ok(module) = tenon_ir::parse(&String::from_utf8_lossy(bytes)) else { return };
    if tenon_ir::verify(&module).is_ok() {
        tenon_ir::parse(&module.to_string()).expect("what was printed parses");
    }
}

/// What `@link` may find: shared objects, archives, import libraries, linker scripts and Apple's text stubs.
pub fn library(bytes: &[u8]) {
    for target in tenon_lang::targets().filter(|target| target.loads_libraries()) {
        _ = tenon_image::Library::read(bytes, target, tenon_codegen::machine(target));
    }
}
