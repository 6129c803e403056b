//! The library's 64-bit and float arithmetic, which test programs for 32-bit CPUs borrow from a Tenon program.

use std::sync::LazyLock;

use tenon_base::{Features, OptLevel, Target};
use tenon_ir::{FunctionId, GlobalId, Module};
use tenon_lang::{Compilation, Emit, Options, Source};

/// All 32-bit targets lower it alike. The rest of the library comes along, and so must need no optional instruction.
static LIBRARY: LazyLock<Module> = LazyLock::new(|| {
    let target = Target { features: Features::NONE, ..Target::named("riscv32-linux").expect("it is a target") };
    let options = Options::new(target, OptLevel::Speed);
    let empty = Source { name: "empty.tn".to_owned(), text: String::new() };
    let compile = || {
        let mut compilation = Compilation::new(options, empty, &tenon_lang::no_modules);
        compilation.module(Emit::Object).unwrap_or_else(|| panic!("{:#?}", compilation.diagnostics))
    };
    // A thread of the tests' own pool would take up other tests while it waited, and those wait for this.
    let pool = tenon_lang::thread_pool(Some(1)).expect("a thread can start");
    std::thread::scope(|scope| scope.spawn(|| pool.install(compile)).join().expect("the library compiles"))
});

pub fn with_helpers(module: &Module) -> Module {
    let mut module = module.clone();
    if module.target.word_bytes() == 8 {
        return module;
    }
    let (functions, globals) = (module.functions.len() as u32, module.globals.len() as u32);
    let (function, global) = (|id: FunctionId| FunctionId(id.0 + functions), |id: GlobalId| GlobalId(id.0 + globals));
    for (declaration, mut body) in LIBRARY.functions.iter().cloned().zip(LIBRARY.bodies.iter().cloned()) {
        body.iter_mut().for_each(|body| body.renumber(function, global));
        module.add_function(declaration, body);
    }
    for mut data in LIBRARY.globals.iter().cloned() {
        data.renumber(function, global);
        module.globals.push(data);
    }
    module.runtime.helpers = LIBRARY.runtime.helpers.map(|helper| helper.map(function));
    module
}
