//! Compiles one file of Tenon in memory, with the compiler's own checks on.

use tenon_abi::Target;
use tenon_base::OptLevel;
use tenon_lang::{Compilation, Emit, Options, Source, no_modules, report};
use tenon_rig::{Error, Result};

pub fn build(target: Target, level: OptLevel, emit: Emit, text: &str) -> Result<Vec<u8>> {
    compile(target, level, text, |compilation| compilation.build(emit))
}

pub fn header(target: Target, text: &str) -> Result<String> {
    compile(target, OptLevel::None, text, |compilation| compilation.header("test"))
}

fn compile<T: Send>(
    target: Target,
    level: OptLevel,
    text: &str,
    finish: impl FnOnce(&mut Compilation) -> Option<T> + Send,
) -> Result<T> {
    let target = tenon_base::Target::named(target.name()).expect("the target has a back end");
    let pool = tenon_lang::thread_pool(Some(1)).map_err(|error| Error(error.to_string()))?;
    pool.install(|| {
        let source = Source { name: "test.tn".to_owned(), text: text.to_owned() };
        let mut compilation =
            Compilation::new(Options { verify: true, ..Options::new(target, level) }, source, &no_modules);
        finish(&mut compilation)
            .ok_or_else(|| Error(report::text(&compilation.sources, &compilation.diagnostics, false)))
    })
}
