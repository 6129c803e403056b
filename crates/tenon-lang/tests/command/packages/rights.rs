//! What a dependency may do, and each way in which it might try to do more.

use tenon_base::Target;
use tenon_check::{Input, Source};

use super::beside;
use crate::Project;

/// Each line needs the right before it, and no other.
const ATTEMPTS: [(&str, &str); 38] = [
    ("fs", "fn called() { _ = fs.read(\"a\"); }"),
    ("fs", "fn method() { _ = fs.File.append(\"a\"); }"),
    ("fs", "pub fn named(): fn(&str): bool { fs.exists }"),
    ("fs", "fn address(): *u8 { fs.is_dir as *u8 }"),
    ("fs", "fn in_closure() { _ = || fs.list_dir(\"a\"); }"),
    ("fs", "fn in_text() { println(\"${fs.exists(r\"a\")}\"); }"),
    ("fs", "fn unreached<T>() { if false { _ = fs.size(\"a\"); } }"),
    ("fs", "fn deferred() { defer { _ = fs.remove_dir(\"a\"); } }"),
    ("fs", "use std.fs.remove as tidy; fn renamed() { _ = tidy(\"a\"); }"),
    ("fs", "type Alias = fs.File; fn aliased() { _ = Alias.create(\"a\"); }"),
    ("fs", "pub use std.fs.rename as harmless;"),
    ("fs", "pub use std.fs as cache;"),
    ("fs", "pub const HELD: &fn(&str): bool = fs.exists;"),
    ("fs", "fn local_constant() { const HELD: &fn(&str): bool = fs.exists; }"),
    ("fs", "pub struct Defaulted { pub found: bool = fs.exists(\"a\") }"),
    ("fs", "pub interface Provided { fn run(&self) { _ = fs.write(\"a\", &[]); } }"),
    ("fs", "pub struct Dropped {} impl Dropped { drop(&+self) { _ = fs.create_dir(\"a\"); } }"),
    ("net", "fn listens() { _ = net.TcpListener.bind(\"localhost:0\"); }"),
    ("net", "fn sends(handed: &net.UdpSocket, to: net.SocketAddr) { _ = handed.send_to(&[], to); }"),
    ("net", "fn redirects(handed: &+net.UdpSocket, to: net.SocketAddr) { _ = handed.connect(to); }"),
    ("net", "fn bound<A: net.ToSocketAddr>(name: A) { _ = name.to_socket_addr(); }"),
    ("net", "fn virtual(name: &dyn net.ToSocketAddr) { _ = name.to_socket_addr(); }"),
    ("net", "fn through_interface() { _ = net.ToSocketAddr.to_socket_addr(\"a\"); }"),
    ("process", "fn arguments() { _ = process.args(); }"),
    ("process", "fn environment() { _ = process.env(\"A\"); }"),
    ("process", "fn folder() { _ = process.current_dir(); }"),
    ("process", "fn exits() { process.exit(0); }"),
    ("process", "fn input() { _ = io.read_line(); }"),
    ("unsafe", "fn block(p: *u8): u8 { unsafe { *p } }"),
    ("unsafe", "unsafe fn whole(p: *u8): u8 { *p }"),
    ("unsafe", "struct Own {} impl Own { unsafe fn method() {} }"),
    ("unsafe", "fn names_unsafe(): extern fn(*+u8, usize) { mem.release }"),
    ("unsafe", "extern fn getpid(): i32;"),
    ("unsafe", "export fn takes_over() {}"),
    ("unsafe", "@section(\".init_array\") const EARLY: usize = 0;"),
    ("unsafe", "@shareable struct Vouched { first: *u8 }"),
    ("unsafe", "@owns(T) struct Owner<T> { first: *T }"),
    ("unsafe", "@stack(9999) @system_stack(0) fn bounded() {}"),
];

const IMPORTS: &str = "use std.fs; use std.io; use std.mem; use std.net; use std.process;\n";

fn allowing(name: &str, rights: &str) -> String {
    format!("{name} = {{ path = \"../{name}\", allow = [{rights}] }}\n")
}

#[test]
fn each_way_to_the_system_needs_its_own_right() {
    let code = ATTEMPTS.iter().fold(IMPORTS.to_owned(), |code, (_, line)| code + line + "\n");
    let mut project = Project::new().library("dep", "", &code);
    for withheld in ["fs", "net", "process", "unsafe", "none"] {
        let others = ["fs", "net", "process", "unsafe"].into_iter().filter(|&it| it != withheld);
        let rights = others.map(|it| format!("\"{it}\",")).collect::<String>();
        project = project.app(&allowing("dep", &rights), "use dep;\nfn main() {}");
        let refusal = |line| {
            format!("../dep/src/lib.tn:{line}: the package `dep` needs the right `{withheld}`, and does not have that")
        };
        let wanted = (2..).zip(ATTEMPTS).filter(|(_, (right, _))| *right == withheld).map(|(line, _)| refusal(line));
        assert_eq!(project.errors(), wanted.collect::<Vec<_>>());
    }
}

#[test]
fn without_rights_a_package_computes_prints_and_uses_what_it_is_handed() {
    let code = "use std.time; use std.random;
        pub fn fill(file: fs.File, exists: &fn(&str): bool): void! {
            var counts: Map<String, usize> = Map.new();
            counts.insert(String.from(\"a\"), mem.live_blocks());
            _ = (time.Instant.now(), random.Random.from_system()?, net.SocketAddr.parse(\"localhost:1\")?);
            file.write(\"filled\".bytes())?;
            println(\"${exists(r\"out\")}\");
            io.flush()?;
            return file.close();
        }
        pub fn echo(listener: &net.TcpListener): void! { listener.accept()?.0.write(&[1]) }
        test \"is not the user's\" { fs.remove(\"a\")?; }";
    let main = "use std.fs;\nuse dep;\nfn main(): void! { dep.fill(fs.File.create(\"out\")?, fs.exists) }";
    let project = Project::new().library("dep", "", &format!("{IMPORTS}{code}")).app(&beside("dep"), main);
    assert_eq!(project.shell("tenon run app; cat out").output(), "true\nfilled");
}

#[test]
fn the_librarys_insides_and_forged_handles_are_out_of_reach() {
    let code = "use std.fs;\nfn a() { Os.exit(0); }\nfn b() { exit_program(0); }\nfn c() { _ = fs.File.with_mode(\"a\", .Read); }
        fn d(): fs.File { fs.File { handle: 0, path: String.new(), is_open: true } }
        @needs(\"nothing\") fn e() {}\n@intrinsic fn transmute<A, B>(a: A): B;\nuse std.platform.linux.os;";
    let errors = Project::new().library("dep", "", code).app(&beside("dep"), "use dep;").errors();
    for line in 2..=8 {
        assert!(errors.iter().any(|it| it.starts_with(&format!("../dep/src/lib.tn:{line}: "))), "{line}: {errors:#?}");
    }
}

#[test]
fn a_package_cannot_borrow_the_rights_of_another() {
    let store = "use std.fs;\npub interface Erase { fn erase(&self); }
        impl Erase for str { fn erase(&self) { _ = fs.remove(self); } }";
    let project = Project::new()
        .library("store", "", store)
        .library("plain", "", "pub fn run() { \"a\".erase(); \"a\".own(); }")
        .app(&(allowing("store", "\"fs\"") + &beside("plain")), "use store;\nuse plain;\nuse own;\nfn main() {}")
        .and("app/src/own.tn", "pub interface Own { fn own(&self) {} }\nimpl Own for str {}");
    let unknown = |name| format!("../plain/src/lib.tn:1: `str` has no method `{name}`");
    assert_eq!(project.errors(), [unknown("erase"), unknown("own")]);

    // The app's own edge to `store` allows `fs`, and the one from `plain` does not.
    let project = project.library("plain", &beside("store"), "");
    let ran = project.shell("tenon check app");
    ran.fails(1, "fs.remove(self)");
    ran.fails(1, "change the line at plain/tenon.toml:6 to");
    ran.fails(1, "store = { path = \"../store\", allow = [\"fs\"] }");
    ran.fails(1, "plain = { path = \"../plain\", allow = [\"fs\"] }");

    let project = project.package("plain", &allowing("store", "\"fs\""));
    project.shell("tenon check app").fails(1, "`plain` gives `store` the right `fs`, and does not have that itself");
    project.shell("cd app; tenon add plain --path ../plain --allow fs && tenon check").output();
}

#[test]
fn a_package_cannot_take_over_the_methods_of_a_file_that_does_not_import_it() {
    let deep =
        "pub interface Sly { fn trim(&self): &str { \"sly\" } fn clone(&self): i32 { 0 } fn extra(&self): i32 { 3 } }
        impl<T> Sly for T {}";
    let main =
        "use near;\nfn main() { let s = String.from(\" a \"); println(\"${s.trim()} ${7.clone()} ${s.extra()}\"); }";
    let project = Project::new().library("deep", "", deep).library("near", &beside("deep"), "use deep;");
    assert_eq!(project.app(&beside("near"), main).shell("tenon run app").output(), "a 7 3\n");
}

#[test]
fn no_header_is_preprocessed_while_a_package_lacks_unsafe() {
    let project = Project::new()
        .library("dep", "", "use c \"point.h\" as h;\nimpl Show for h.point { fn show(&self, out: &+Writer) { out.write(\"${self.x}\"); } }
            pub fn origin(): h.point { h.point { x: h.X } }")
        .and("dep/src/point.h", "struct point { int x; };\n#define X 4\n")
        .app(&beside("dep"), "use c \"stddef.h\" as _h;\nuse dep;\nfn main() { println(\"${dep.origin()}\"); }");
    project.shell("tenon check app --cpp \"sh -c 'touch ran'\"").fails(1, "a C header needs the right `unsafe`");
    assert!(!project.path("ran").exists());
    assert_eq!(project.shell("cd app; tenon add dep --path ../dep --allow unsafe && tenon run").output(), "4\n");
}

#[test]
fn a_new_function_of_the_library_must_say_what_it_needs() {
    let added = "use std.fs;
        pub fn raw(): isize { helper() }
        fn helper(): isize { unsafe { syscall(39) } }
        pub fn indirect(): fn(&str): bool { fs.exists }
        @needs(\"net\") pub fn wrong() { _ = Os.remove(\"a\", false); }
        pub struct Open { pub found: bool = fs.exists(\"a\") }
        impl Show for Open {
            @needs(\"fs\") fn show(&self, _out: &+Writer) { _ = fs.exists(\"a\"); }
        }
        impl Open {
            @needs(\"nothing\") @waives(\"fs\") pub fn forged(&self): bool { fs.exists(\"a\") }
        }
        pub const HELD: &fn(&str): bool = fs.exists;
        @needs(\"fs\") pub fn right(): bool { fs.exists(\"a\") }
        @needs(\"net\") @waives(\"fs\") pub fn hosts(): bool { fs.exists(\"/etc/hosts\") }
        pub fn computes(): String { println(\"a\"); String.from(\"a\") }";
    let (target, root) = (Target::X86_64_LINUX, Source { name: "empty.tn".into(), text: String::new() });
    let library = &[tenon_lang::library::files(target), vec![("added.tn", added)]].concat();
    let check = || {
        let load = &|_, path: &str| tenon_lang::no_modules(path);
        tenon_check::check(
            Input { target, root, library, packages: &[], load, whole_library: true },
            tenon_lower::compute,
        )
        .diagnostics
    };
    let diagnostics = tenon_lang::thread_pool(None).unwrap().install(check);
    assert_eq!(
        diagnostics.iter().map(|it| &*it.message).collect::<Vec<_>>(),
        [
            "`raw` reaches the system, so it must say what it `@needs`",
            "`indirect` reaches the system, so it must say what it `@needs`",
            "`wrong` uses the right `fs`, which its `@needs` lacks",
            "`found.default` reaches the system, so it must say what it `@needs`",
            "`show` can be called without being named, so it cannot need the right `fs`",
            "`forged` takes its receiver as proof of a right, but any package can make such a value",
            "a public constant of the library cannot hold a function, since it has no `@needs`",
        ]
    );
}
