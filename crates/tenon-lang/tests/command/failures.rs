//! What a failure knows besides its code: the system's number and reason, and where it was made.

use std::collections::BTreeSet;

use tenon_lang::library;

use crate::Project;

#[test]
fn a_failure_has_the_kernels_number_and_reason() {
    let project = Project::with(
        r#"use std.fs;
        fn show(result: void!) { (move result).context("trying") catch e { println("${e.clone().os_code()} ${e}"); }; }
        fn main() {
            show(fs.remove("absent"));
            show(fs.rename("outer", "outer/inner"));
            show(fs.write("circle", &[]));
            show(fs.remove("a\0b"));
        }"#,
    );
    project.shell("mkdir outer && ln -s circle circle").output();
    let line = |number: i32, code: &str, action: &str| {
        let reason = std::io::Error::from_raw_os_error(number).to_string().to_lowercase();
        format!("some({number}) io.{code}: trying: cannot {action}: {}\n", reason.split(" (").next().unwrap())
    };
    let expected = line(2, "not_found", "remove absent")
        + &line(22, "other", "rename outer")
        + &line(40, "invalid_path", "open circle")
        + "none io.invalid_path: trying: cannot remove a\0b: the path is not valid\n";
    assert_eq!(project.shell("tenon run main.tn").output(), expected);
}

#[test]
fn a_socket_failure_has_its_number() {
    let project = Project::with(
        r#"use std.net;
        fn main(): void! {
            let first = net.TcpListener.bind("127.0.0.1:0")?;
            let second = net.TcpListener.bind("${first.local_addr()?}");
            if second is error(e) { println("${e.code == net.IN_USE} ${e.os_code()}"); }
        }"#,
    );
    assert_eq!(project.shell("tenon run main.tn").output(), "true some(98)\n");
}

#[test]
fn a_failure_that_leaves_main_says_where_it_was_made() {
    let bodies = [
        r#"return ^error("a.b", "constant");"#,
        r#"return ^error("a.b", "${1}");"#,
        r#"let made: void! = ^error("a.b", "c"); made.context("d")?;"#,
        r#"^fs.read("absent")?;"#,
        r#"^fs.read("absent").context("reading")?;"#,
        r#"^fs.remove("absent")"#,
        r#"return ^fs.remove("absent");"#,
        r#"^fs.remove("absent") catch e { return e.clone(); };"#,
        r#"let held = ^fs.remove("absent"); return held;"#,
        r#"match ^fs.remove("absent") { ok(_) => {}, error(e) => return e }"#,
        r#"if ^fs.remove("absent") is error(e) { return e; }"#,
        r#"^io.read_line()?;"#,
    ];
    let (mut source, mut arms) = (String::from("use std.fs; use std.io; use std.process;\n"), String::new());
    for (number, body) in bodies.iter().enumerate() {
        source += &format!("fn case{number}(): void! {{ {} }}\n", body.replace('^', ""));
        arms += &format!("\"{number}\" => case{number}()?, ");
    }
    let project =
        Project::with(format!("{source}fn main(): void! {{ match process.args()[1] {{ {arms} _ => {{}} }} }}"));
    project.shell("tenon build main.tn").output();
    for (number, body) in bodies.iter().enumerate() {
        let column = format!("fn case{number}(): void! {{ ").len() + body.find('^').unwrap() + 1;
        project.shell(&format!("./main {number} <.")).fails(1, &format!("\n  at main.tn:{}:{column}\n", number + 2));
    }
}

#[test]
fn every_code_of_the_library_is_a_constant_that_the_compiler_knows() {
    let is_code = |word: &&str| {
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        word.split_once('.').is_some_and(|(family, name)| {
            ["io", "net", "parse", "text", "mem", "time", "json", "http", "flags", "process", "sync", "thread"]
                .contains(&family)
                && is_name(name)
        })
    };
    let (mut used, mut constants, mut listed) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for &(path, text) in library::ALL_FILES {
        for code in text.split('"').filter(is_code) {
            let (family, name) = code.split_once('.').unwrap();
            let constant = format!("pub const {}: &str = \"{code}\";", name.to_uppercase());
            if path.starts_with(family) && text.contains(&constant) {
                constants.insert(code);
            }
            used.insert(code);
        }
        if let Some((_, list)) = text.split_once("const FAILURE_CODES: &str = r\"") {
            listed.extend(list.split('"').next().unwrap().split_whitespace());
        }
    }
    assert!(used.contains("io.not_found"));
    assert_eq!((&used, &used), (&constants, &listed));
}
