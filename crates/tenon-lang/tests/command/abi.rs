//! `tenon abi` and `--emit header` as a user calls them. `tenon-proof` checks the answers against C compilers.

use std::process::Command;

use serde_json::{Value, json};

use crate::{Project, Ran};

const TENON: &str = "
copy struct Point { x: f32, tag: u8 }
export fn scale(p: Point, name: &str): Point { return p; }
extern fn printf(format: *u8, ...): c_int;
fn plain(value: i16): bool { return value > 0; }
";

/// The status, standard output and standard error, in a folder that holds `a.tn` and `a.h`.
fn tenon(arguments: &[&str]) -> (i32, String, String) {
    let header = "#include <stdint.h>\nuint8_t f(size_t n);\nvoid g(void);\n";
    let project = Project::new().and("a.tn", TENON).and("a.h", header);
    let ran = Ran::of(Command::new(env!("CARGO_BIN_EXE_tenon")).args(arguments).current_dir(&project.folder), "");
    (ran.status.expect("a status"), ran.stdout, ran.stderr)
}

fn table(arguments: &[&str]) -> String {
    let (status, stdout, stderr) = tenon(&[&["abi"], arguments].concat());
    assert_eq!((status, stderr.as_str()), (0, ""));
    stdout
}

fn json(arguments: &[&str]) -> Value {
    serde_json::from_str(&table(&[arguments, &["--json"]].concat())).expect("it is JSON")
}

/// Whether `found` has all that `wanted` has. Fields may be added.
fn includes(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (Value::Object(found), Value::Object(wanted)) => {
            wanted.iter().all(|(key, wanted)| found.get(key).is_some_and(|found| includes(found, wanted)))
        }
        (Value::Array(found), Value::Array(wanted)) => {
            found.len() == wanted.len() && found.iter().zip(wanted).all(|(found, wanted)| includes(found, wanted))
        }
        _ => found == wanted,
    }
}

fn assert_includes(found: &Value, wanted: &Value) {
    assert!(includes(found, wanted), "{found:#}");
}

#[test]
fn json_has_the_promised_form() {
    let c = "struct N { long a; double b; }; void f(int, int, int, int, int, float, struct N s, int k);";
    let found = json(&["--c", c, "--target", "x86_64-linux"]);
    let parameters = json!([{"name": null}, {}, {}, {}, {}, {},
        {"name": "s", "type": "struct N", "size": 16, "by_reference": false,
         "parts": [{"offset": 0, "size": 8, "register": "r9"}, {"offset": 8, "size": 8, "register": "xmm1"}]},
        {"name": "k", "type": "int", "size": 4, "by_reference": false, "parts": [{"offset": 0, "size": 4, "stack": 0}]}]);
    let function = json!({"name": "f", "stack_size": 16, "parameters": parameters, "result": null});
    assert_includes(&found, &json!([{"target": "x86_64-linux", "functions": [function]}]));
}

#[test]
fn all_means_every_abi_and_a_chip_may_be_named() {
    let names = |target| -> Vec<Value> {
        let reports = json(&["a.h", "--function", "f", "--target", target]);
        reports.as_array().expect("an array").iter().map(|report| report["target"].clone()).collect()
    };
    assert_eq!(names("all"), tenon_abi::Target::ALL.iter().map(|target| target.name()).collect::<Vec<_>>());
    let built = json(&["a.tn", "--target", "all"]);
    assert!(built.as_array().expect("an array").iter().all(|report| report["target"] != "wasm32"));
    assert_eq!(names("esp32,arm64-darwin"), ["esp32", "arm64-darwin"]);
}

#[test]
fn targets_without_a_back_end_show_what_only_they_have() {
    let c = "int __stdcall s(int, double); int __fastcall f(char, int, int); int __cdecl c(int);";
    let functions = json!([
        {"convention": "stdcall", "callee_pops": 12},
        {"convention": "fastcall", "callee_pops": 4,
         "parameters": [{"parts": [{"register": "ecx"}]}, {"parts": [{"register": "edx"}]}, {"parts": [{"stack": 0}]}]},
        {"convention": "cdecl", "callee_pops": 0},
    ]);
    assert_includes(&json(&["--c", c, "--target", "i386-windows"]), &json!([{"functions": functions}]));
    let function = json!({"unnamed_pointer": "param1", "result": {"parts": [{"register": "result", "wasm_type": "f32"}]},
        "parameters": [{"parts": [{"register": "param0", "wasm_type": "i64"}]}, {"parts": [{"stack": 0}]}]});
    let found = json(&["--c", "float f(long long, ...);", "--varargs", "int", "--target", "wasm32"]);
    assert_includes(&found, &json!([{"functions": [function]}]));
    // Through MinGW's preprocessor.
    let found = json(&["windows.h", "--function", "MessageBoxA", "--target", "i386-windows"]);
    assert_includes(&found, &json!([{"functions": [{"convention": "stdcall", "callee_pops": 16}]}]));
}

#[test]
fn unnamed_arguments_are_promoted_and_follow_the_named_ones() {
    let wanted = json!([{"functions": [{"named_count": 1, "parameters": [
        {"parts": [{"register": "x0"}]},
        {"type": "int", "parts": [{"stack": 0}]},
        {"type": "double", "size": 8, "parts": [{"stack": 8}]},
        {"size": 8, "parts": [{"stack": 16}]},
    ]}]}]);
    let c = ["--c", "typedef struct { int a, b; } S; int printf(const char *, ...)", "--varargs", "char, float, S"];
    for input in [&c[..], &["a.tn", "--function", "printf", "--varargs", "u8, float, Point"]] {
        assert_includes(&json(&[input, &["--target", "arm64-darwin"]].concat()), &wanted);
    }
}

#[test]
fn a_tenon_file_shows_what_crosses_to_c() {
    let parameters = json!([
        {"name": "p", "type": "Point", "parts": [{"register": "rcx"}]},
        {"name": "name.pointer", "parts": [{"register": "rdx"}]},
        {"name": "name.length", "parts": [{"register": "r8"}]},
    ]);
    let functions = json!([{"name": "scale", "parameters": parameters}, {"name": "printf"}]);
    let types = json!([{"name": "struct Point", "size": 8, "fields": [{"offset": 0}, {"offset": 4, "size": 1}]}]);
    assert_includes(&json(&["a.tn", "--target", "x86_64-windows"]), &json!([{"functions": functions, "types": types}]));
    assert!(table(&["a.tn", "--function", "plain"]).contains("called through an `extern fn` pointer"));
}

/// Every command in the manual prints what the manual shows.
#[test]
fn the_manual_is_true() {
    let examples: Vec<&str> =
        include_str!("../../../../docs/reference/abi.md").split("```console\n$ tenon abi ").skip(1).collect();
    assert!(examples.len() >= 2);
    for example in examples {
        let (command, rest) = example.split_once('\n').expect("output follows");
        let words = shlex::split(command).expect("it is well quoted");
        let found = table(&words.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(Some(found.as_str()), rest.split("```").next());
    }
}

#[test]
fn mistakes_have_their_status_and_cause() {
    let cases: [(&[&str], i32, &str); 12] = [
        (&[], 2, "required"),
        (&["a.h", "--c", "int f(void);"], 2, "cannot be used with"),
        (&["a.h", "--target", "vax"], 2, "no such target"),
        (&["a.tn", "--target", "wasm32"], 2, "no back end for wasm32"),
        (
            &["--c", "void __attribute__((regparm(3))) f(int);", "--target", "i386-linux"],
            1,
            "`regparm` is not supported",
        ),
        (&["missing.h"], 1, "cannot read missing.h"),
        (&["a.h", "--function", "h"], 1, "there is no function `h`"),
        (&["a.h", "--varargs", "int"], 1, "`--varargs` needs a function"),
        (&["a.tn", "--varargs", "Pointt"], 1, "unknown type `Pointt`"),
        (&["--c", "int f(FILE *);"], 1, "--c:1:7"),
        (&["--c", "struct S; int f(struct S);"], 1, "the size of `struct S` is not known"),
        (&["--c", "void f(__int128);", "--target", "esp32c3", "--json"], 1, "has no `__int128`"),
    ];
    for (arguments, expected, message) in cases {
        let (status, stdout, stderr) = tenon(&[&["abi"], arguments].concat());
        assert!(
            status == expected && stdout.is_empty() && stderr.contains(message),
            "{arguments:?}: {status} {stderr}"
        );
    }
}

#[test]
fn what_can_be_placed_is_shown_beside_what_cannot() {
    let (status, stdout, stderr) = tenon(&["abi", "--c", "struct S; void bad(struct S); void good(int);"]);
    assert!(status == 1 && stdout.contains("void good(int)") && !stdout.contains("bad"), "{stdout}{stderr}");
}

#[test]
fn a_header_declares_the_exports_alone() {
    let (status, header, _) = tenon(&["build", "a.tn", "--emit", "header"]);
    assert_eq!(status, 0);
    assert!(header.contains("Point scale(Point p, const char *name, size_t name_length);"), "{header}");
    assert!(header.contains("#ifndef TENON_A_H") && !header.contains("printf") && !header.contains("plain"));
}
