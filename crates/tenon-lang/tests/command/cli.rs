//! Flags, files and exit statuses.

use serde_json::{Value, json};

use crate::Project;

const HELLO: &str = "fn main() { println(\"hello\"); }\n";
const MISSPELT: &str = "fn main() {\n    let count = 1;\n    println(\"é ${cuont}\");\n}\n";
const EXPORT: &str = "export fn triple(x: i32): i32 { return 3 * x; }\n";

#[test]
fn run_passes_on_arguments_input_and_status() {
    let project = Project::with(
        "use std.io; use std.process;
        fn main(): i32! { println(\"${process.args()[1..]} ${io.read_text()?}\"); return 7; }",
    );
    let ran = project.shell_with_input("mkdir tmp; TMPDIR=$PWD/tmp tenon run main.tn -O0 a -- --target 'b c'", "typed");
    assert_eq!((ran.status, &*ran.stdout), (Some(7), "[a, --target, b c] typed\n"));
    assert_eq!(project.shell("find . -type f").output(), "./main.tn\n");
}

#[test]
fn run_reports_a_signal_as_a_shell_does() {
    let project = Project::with("fn main() { unsafe { (8 as *+u8).write_volatile(1); } }");
    project.shell("tenon run main.tn").fails(139, "SIGSEGV");
}

#[test]
fn a_foreign_target_runs_in_its_emulator_or_says_what_it_needs() {
    let project = Project::with(HELLO);
    assert_eq!(project.shell("tenon run main.tn --target aarch64-linux").output(), "hello\n");
    project.shell("t=$(command -v tenon); PATH=/none $t run main.tn --target aarch64-linux").fails(1, "qemu-user");
    project.shell("t=$(command -v tenon); PATH=/none $t run main.tn --target x86_64-windows").fails(1, "wine");
    let ran = project.shell(r#"tenon run main.tn --runner 'sh -c "echo first; \$0"'"#);
    assert_eq!(ran.output(), "first\nhello\n");
    project.shell("tenon run main.tn --runner no-such-runner").fails(1, "cannot run no-such-runner");
}

#[test]
fn every_listed_target_builds_and_no_other_is_accepted() {
    let project = Project::with(HELLO);
    let listed = project.shell("tenon targets").output();
    assert!(listed.starts_with("x86_64-linux\n"));
    assert_eq!(listed.lines().count(), 16);
    for target in listed.lines() {
        project.shell(&format!("tenon build main.tn --emit obj -o /dev/null --target {target}")).output();
    }
    project.shell("tenon build main.tn --target vax").fails(2, "choose one of x86_64-linux");
    assert_eq!(project.names(), ["main.tn"]);
}

#[test]
fn outputs_are_named_after_the_source() {
    let project = Project::new().and("src/my app.tn", format!("{HELLO}{EXPORT}"));
    let built =
        project.shell("for kind in exe obj staticlib; do tenon build 'src/my app.tn' --emit $kind; done; './my app'");
    assert_eq!(built.output(), "hello\n");
    assert_eq!(project.names(), ["libmy app.a", "my app", "my app.o", "src"]);
}

#[test]
fn listings_go_to_standard_output_and_need_no_main() {
    let project = Project::with(EXPORT);
    assert!(project.shell("tenon build main.tn --emit asm").output().contains("triple:"));
    assert!(project.shell("tenon build main.tn --emit ir -Os").output().contains("triple"));
    project.shell("tenon check main.tn").output();
    project.shell("tenon build main.tn").fails(1, "there is no `main`");
}

#[test]
fn the_output_depends_on_neither_threads_nor_folder() {
    for flags in ["", "-O0 -g --target x86_64-windows", "-Os --target esp32c3"] {
        let [one, several] = [1, 7].map(|threads| {
            let project = Project::with(include_str!("numbers.tn"));
            project.shell(&format!("tenon build main.tn -o out -j {threads} {flags}")).output();
            project.read("out")
        });
        assert!(one == several, "{flags}");
    }
}

#[test]
fn a_failed_build_leaves_the_old_output_and_a_good_one_replaces_it() {
    let project = Project::with(MISSPELT).and("main", "old").and("good.tn", HELLO);
    project.shell("tenon build main.tn").fails(1, "unknown name");
    assert_eq!(project.read("main"), b"old");
    assert_eq!(project.shell("ln main link; tenon build good.tn -o main; ./main; cat link").output(), "hello\nold");
    assert_eq!(project.names(), ["good.tn", "link", "main", "main.tn"]);
}

#[test]
fn an_output_never_destroys_a_source_or_a_device() {
    let project = Project::with(HELLO).and("plain", HELLO);
    project.shell("tenon build main.tn -o ./main.tn").fails(2, "is a source file");
    project.shell("tenon build plain").fails(2, "is a source file");
    project.shell("tenon build main.tn -o missing/out").fails(1, "cannot write missing/out: no such file");
    project.shell("tenon build main.tn -o .").fails(1, "is a directory");
    project.shell("tenon build main.tn --emit asm >/dev/full").fails(1, "no space left");
    project.shell("mkfifo pipe; cat pipe >copy & tenon build main.tn -o pipe; wait; test -p pipe -a -s copy").output();
    assert_eq!([project.read("main.tn"), project.read("plain")], [HELLO.as_bytes(); 2]);
}

#[test]
fn the_depfile_names_every_module() {
    let project = Project::new()
        .and("my src/main.tn", "use net.http; use std.fs; fn main() { http.get(); }")
        .and("my src/net/http.tn", "pub fn get() {}");
    project.shell("tenon build 'my src/main.tn' -o out --depfile out.d").output();
    assert_eq!(project.read("out.d"), b"out: my\\ src/main.tn my\\ src/net/http.tn\nmy\\ src/net/http.tn:\n");
    project.shell(r#"tenon build 'my src/main.tn' -o "$(printf 'caf\351')" --depfile out.d"#).output();
    assert!(project.read("out.d").starts_with(b"caf\xe9: "));
}

#[test]
fn a_wrong_call_is_status_2() {
    let project = Project::with(HELLO);
    for call in ["", "frobnicate", "build", "build main.tn -O7", "build main.tn -j 0", "build main.tn --emit pdf"] {
        project.shell(&format!("tenon {call}")).fails(2, "--help");
    }
    assert!(project.shell("tenon --version").output().starts_with("tenon 0."));
}

#[test]
fn bash_completes_a_flag() {
    let script =
        "source <(tenon completions bash); COMP_WORDS=(tenon build --dep); COMP_CWORD=2; _tenon tenon --dep build";
    assert_eq!(Project::new().shell(&format!("bash -c '{script}; echo $COMPREPLY'")).output(), "--depfile\n");
}

#[test]
fn timings_name_each_step() {
    let ran = Project::with(HELLO).shell("tenon build main.tn --timings");
    let steps: Vec<_> = ran.stderr.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(steps, ["check", "lower", "optimise", "generate", "total"]);
}

#[test]
fn colour_follows_the_terminal_and_no_color() {
    let project = Project::with(MISSPELT);
    let plain = project.shell("tenon check main.tn");
    plain.fails(1, "main.tn:3:18");
    assert!(!plain.stderr.contains('\x1b'));
    let on_terminal = |setting| project.shell(&format!("{setting} script -qec 'tenon check main.tn' /dev/null")).stdout;
    assert!(on_terminal("TERM=xterm").contains('\x1b'));
    assert_eq!(on_terminal("TERM=xterm NO_COLOR=1").replace('\r', ""), plain.stderr);
}

#[test]
fn json_has_the_place_and_the_fix() {
    let project = Project::with(MISSPELT).and("good.tn", HELLO);
    let diagnostics = |file| -> Value {
        let ran = project.shell(&format!("tenon check --json {file}"));
        assert_eq!((ran.status, &*ran.stderr), (Some(i32::from(file != "good.tn")), ""));
        serde_json::from_str(&ran.stdout).unwrap()
    };
    let expected = json!([{
        "file": "main.tn", "line": 3, "column": 18, "end_line": 3, "end_column": 23,
        "severity": "error", "message": "unknown name `cuont`", "label": "not found in this scope",
        "related": [], "notes": [],
        "fix": {
            "file": "main.tn", "line": 3, "column": 18, "end_line": 3, "end_column": 23,
            "message": "did you mean `count`?", "replacement": "count",
        },
    }]);
    assert_eq!(diagnostics("main.tn"), expected);
    assert_eq!(diagnostics("good.tn"), json!([]));
    assert_eq!(diagnostics("absent.tn")[0]["message"], "cannot read absent.tn: no such file or directory");
}

#[test]
fn every_target_builds_with_nothing_but_the_compiler() {
    let project = Project::with("fn main() { println(\"hello\"); }");
    let script = "t=$(command -v tenon); for target in $($t targets); do env -i PATH= $t build main.tn --target $target -o $target; done";
    project.shell(script).output();
    for (target, magic) in [
        ("x86_64-linux", &b"\x7fELF"[..]),
        ("aarch64-linux", b"\x7fELF"),
        ("arm64-darwin", b"\xcf\xfa\xed\xfe\x0c"),
        ("x86_64-darwin", b"\xcf\xfa\xed\xfe\x07"),
        ("x86_64-windows", b"MZ"),
    ] {
        assert!(project.read(target).starts_with(magic), "{target}");
    }
}
