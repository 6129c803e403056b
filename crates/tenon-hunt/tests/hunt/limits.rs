//! The limits of `docs/limits.md`: past each there is one clear error, and far below them large programs build.

use tenon_base::{OptLevel, Target};
use tenon_ir::interpret::{self, Ending};
use tenon_lang::{Compilation, Emit, Loader, Options, Source, no_modules, report};

use crate::on_a_pool;

fn each(count: usize, write: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|index| write(index, index + 1)).collect()
}

fn nest(open: &str, core: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), core, &close.repeat(depth)].concat()
}

/// `x` starts as 1, and ends as the exit status.
fn compile(items: &str, body: &str, load: Loader) -> (Compilation, Option<tenon_ir::Module>) {
    let text = format!("{items}\nfn main(): i32 {{ var x: i32 = 1; {body} return x; }}");
    let options = Options::new(Target::named("x86_64-linux").expect("it is a target"), OptLevel::None);
    let mut compilation = Compilation::new(options, Source { name: "limit.tn".into(), text }, load);
    let module = compilation.module(Emit::Executable);
    (compilation, module)
}

#[track_caller]
fn refused(items: &str, body: &str, wanted: &str) {
    let (compilation, _) = on_a_pool(|| compile(items, body, &no_modules));
    let messages: Vec<&str> = compilation.diagnostics.iter().map(|diagnostic| &*diagnostic.message).collect();
    assert!(matches!(messages[..], [only] if only.contains(wanted)), "expected `{wanted}`, found {messages:?}");
}

#[track_caller]
fn gives(items: &str, body: &str, load: &(dyn Fn(&str) -> Result<Source, String> + Sync), status: u8) {
    let (compilation, module) = on_a_pool(|| compile(items, body, load));
    let module =
        module.unwrap_or_else(|| panic!("{}", report::text(&compilation.sources, &compilation.diagnostics, false)));
    assert_eq!(interpret::run(&module, interpret::Options::default()).ending, Ending::Exited(status));
}

#[test]
fn nesting() {
    let deep = "nested too deeply";
    refused("", &format!("x = {};", nest("(", "x", ")", 100_000)), deep);
    refused("", &nest("{", "", "}", 100_000), deep);
    refused("", &format!("x = x{};", " + x".repeat(100_000)), deep);
    refused(&format!("type Deep = {};", nest("Vec<", "u8", ">", 100_000)), "", deep);
    refused("", &format!("let deep: u8{} = none;", "?".repeat(300)), "nests more than 256 deep");
    gives("", &format!("x = {};", nest("-(", "x", ")", 500)), &no_modules, 1);
    gives("", &format!("x = x{};", " * x".repeat(4_000)), &no_modules, 1);
    gives("", &nest("if x > 0 {", "x = 2;", "}", 250), &no_modules, 2);
}

#[test]
fn types_and_constants_that_double() {
    let heavy = "more than 10000 names";
    refused("", &format!("let a0 = x; {}", each(100, |a, b| format!("let a{b} = (a{a}, a{a});"))), heavy);
    refused("fn two<T: Copy>(a: T): (T, T) { (a, a) }", &format!("_ = {};", nest("two(", "x", ")", 100)), heavy);
    let link =
        |a, b| format!("copy struct S{b} {{ a: S{a}, b: S{a} }} const C{b}: S{b} = S{b} {{ a: C{a}, b: C{a} }};");
    refused(&format!("copy struct S0 {{}} const C0: S0 = S0 {{}}; {}", each(60, link)), "", "more than 4194304 parts");
}

#[test]
fn chains_of_declarations() {
    let chain = |count| format!("{} const C{count}: i32 = 7;", each(count, |a, b| format!("const C{a}: i32 = C{b};")));
    refused(&chain(1_500), "", "more than 1000 declarations");
    gives(&chain(900), "x = C0;", &no_modules, 7);
}

#[test]
fn sizes() {
    refused("", "let a = [0 as u64; 1 << 28];", "smaller than 2 GiB");
    refused("", "var a = [0 as u8; 1 << 29]; a[x] = 1;", "frame is larger than 256 MiB");
    refused("const ONES: [u8; 1 << 30] = [1; 1 << 30];", "x = ONES[x] as i32;", "at most 64 MiB");
    let statics = each(2, |a, _| format!("static var zeros{a}: [u8; 1 << 30] = [0; 1 << 30];"));
    refused(&statics, "unsafe { zeros0[x] = zeros1[x]; }", "exceed 1.5 GiB");
}

#[test]
fn specialisation_and_inlining() {
    refused("struct Nest<T> { next: Box<Nest<(T, T)>>? }", "let a: Nest<u8> = Nest { next: none };", "never ends");
    let shuffle =
        "fn f<A, B, C, D, E, F, G, H, I>() { f<B, A, C, D, E, F, G, H, I>(); f<B, C, D, E, F, G, H, I, A>(); }";
    refused(shuffle, "f<i8, i16, i32, i64, u8, u16, u32, u64, bool>();", "more than 20000 sets of type arguments");
    let levels = each(60, |a, b| format!("@inline fn twice{b}(n: i32): i32 {{ twice{a}(twice{a}(n)) }}"));
    refused(&format!("fn twice0(n: i32): i32 {{ n }} {levels}"), "x = twice60(x);", "more than 1048576 instructions");
}

#[test]
fn patterns() {
    let (subject, pattern) = ("(x, x),".repeat(60), each(60, |a, _| format!("(a{a}, 1) | (1, a{a}),")));
    refused("", &format!("match ({subject}) {{ ({pattern}) => {{}}, _ => {{}} }}"), "too many alternatives");
    let guards = nest("match (x, x) { (a, 1) | (1, a) if ", "x", " > 0 => 1, _ => 0 }", 40);
    refused("", &format!("x = {guards};"), "each other's guards");
    gives(
        "",
        &format!("x = if ({}) is ({}) {{ 2 }} else {{ 3 }};", "x,".repeat(60), "1 | 2,".repeat(60)),
        &no_modules,
        2,
    );
}

#[test]
fn ten_times_the_usual_size() {
    gives("", &format!("{} x %= 256;", each(20_000, |a, b| format!("if x == {a} {{ x = {b}; }}\n"))), &no_modules, 32);
    let table = format!("const TABLE: [i32; 200_000] = [{}];", each(200_000, |a, _| format!("{},", a % 251)));
    gives(&table, "x = TABLE[199_999 - x];", &no_modules, 202);
    gives(
        "",
        &format!("x = match x + 9_000 {{ {} _ => 0 }};", each(10_000, |a, _| format!("{a} => {},", a % 200))),
        &no_modules,
        1,
    );
    let load = |path: &str| {
        let next: usize = path[1..].trim_end_matches(".tn").parse::<usize>().expect("a number") + 1;
        let text = match next {
            1_000 => "pub fn depth(): i32 { 1 }".into(),
            _ => format!("use m{next}; pub fn depth(): i32 {{ m{next}.depth() + 1 }}"),
        };
        Ok(Source { name: path.into(), text })
    };
    gives("use m0;", "x = m0.depth() / 10;", &load, 100);
}
