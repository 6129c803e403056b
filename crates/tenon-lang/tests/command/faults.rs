//! What the machine may do to a build, or to a program that was built.

use crate::Project;

const HELLO: &str = "fn main() { println(\"hello\"); }\n";

fn with_an_old_output() -> Project {
    Project::with(HELLO).and("main", "old")
}

#[test]
fn a_full_disk_leaves_the_old_output_and_nothing_else() {
    let project = with_an_old_output();
    project.shell("trap '' XFSZ; ulimit -f 4; tenon build main.tn").fails(1, "cannot write main: file too large");
    assert_eq!((project.read("main"), project.names()), (b"old".into(), vec!["main".into(), "main.tn".into()]));
}

#[test]
fn so_does_a_build_that_is_killed_as_it_writes() {
    // The limit on a file's size sends its signal in the middle of the write, which no timer could.
    let project = with_an_old_output();
    assert_eq!(project.shell("ulimit -c 0; ulimit -f 4; exec tenon build main.tn").status, None);
    assert_eq!(project.read("main"), b"old");
}

#[test]
fn a_read_only_folder_is_named() {
    let project = with_an_old_output();
    let as_a_user = "[ $(id -u) = 0 ] && user='setpriv --bounding-set -dac_override --inh-caps -dac_override'";
    let ran =
        project.shell(&format!("chmod 555 .; {as_a_user}; $user tenon build main.tn; s=$?; chmod 755 .; exit $s"));
    ran.fails(1, "cannot write main: permission denied");
    assert_eq!(project.read("main"), b"old");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let project = Project::with(HELLO).and("bad.tn", "fn main() { oops }");
    let closed = "mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; rm pipe";
    assert_eq!(project.shell(&format!("{closed}; tenon build main.tn --emit asm >&4")).output(), "");
    assert_eq!(project.shell(&format!("{closed}; tenon check bad.tn 2>&4")).status, Some(1));
}

#[test]
fn builds_at_once_leave_one_whole_output() {
    let project = Project::with(HELLO).and("other.tn", include_str!("numbers.tn"));
    let script = "tenon build main.tn -O0 -o a; tenon build other.tn -O0 -o b
        for source in main other main other; do tenon build $source.tn -O0 -o out & done; wait";
    project.shell(script).output();
    assert!([project.read("a"), project.read("b")].contains(&project.read("out")));
    assert_eq!(project.names(), ["a", "b", "main.tn", "other.tn", "out"]);
}

#[test]
fn no_output_replaces_a_source_of_any_program() {
    let project = Project::with(HELLO).and("other.tn", HELLO);
    for flags in ["-o other.tn", "-o link", "--depfile other.tn", "--emit asm -o other.tn"] {
        project.shell(&format!("ln -sf other.tn link; tenon build main.tn {flags}")).fails(2, "is a source file");
    }
    project.shell("tenon build main.tn -o out --depfile out").fails(2, "the same file");
    assert_eq!(project.read("other.tn"), HELLO.as_bytes());
}

#[test]
fn odd_names_stay_text_in_every_output() {
    let folder = r#"a <b>&"é' #$:"#;
    let project = Project::new()
        .and(
            &format!("{folder}/1 é.tn"),
            "use m; export fn f(x: i32): i32 { m.g(x) }\nfn main() { let unused = \"]]><&\"; }",
        )
        .and(&format!("{folder}/m.tn"), "pub fn g(x: i32): i32 { x + 1 }")
        .and("Makefile", "include out.d\nout\\:put:\n\ttrue\n");
    let script = r#"set -e; root=$(echo a*)/'1 é.tn'
        tenon build "$root" --emit header 2>/dev/null | gcc -fsyntax-only -Werror -x c -
        tenon frame "$root" main --svg - 2>/dev/null | python3 -c 'import sys, xml.dom.minidom as d; d.parse(sys.stdin)'
        tenon build "$root" -o out:put --depfile out.d 2>/dev/null
        make -q out:put; touch -d tomorrow a*/m.tn; make -q out:put 2>/dev/null || echo stale $?
        tenon stack "$root" --json 2>/dev/null"#;
    let printed = project.shell(script).output();
    let stack: serde_json::Value = serde_json::from_str(printed.strip_prefix("stale 1\n").unwrap()).unwrap();
    assert_eq!(stack[0]["name"], "f");
    let ran = project.shell("for f in a*/m.tn; do echo oops >>\"$f\"; done; tenon check --json a*/1*");
    let errors: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(errors[0]["file"], format!("{folder}/m.tn"));
}

#[test]
fn a_program_copies_whole_through_short_and_interrupted_transfers() {
    let project = Project::with("use std.io; export fn echo() { print(&io.read_text()!); io.flush()!; }")
        .and("pester.c", include_str!("pester.c"));
    let ran = project.shell("tenon build main.tn --emit obj && gcc pester.c main.o -pthread && ./a.out");
    assert_eq!(ran.output(), "");
}
