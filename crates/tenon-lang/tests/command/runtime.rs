//! What the library promises about streams, memory and size, which only a real process shows.

use crate::Project;

fn built(source: &str) -> Project {
    let project = Project::with(source);
    project.shell("tenon build main.tn").output();
    project
}

#[test]
fn hello_world_is_small() {
    assert!(built("fn main() { println(\"Hello, world!\"); }").read("main").len() < 24_000);
}

#[test]
fn a_failed_write_is_not_a_success() {
    let project = built("fn main() { println(\"lost\"); }");
    project.shell("./main >/dev/full").fails(1, "error: io.full: cannot write the output");
    project.shell("./main >&-").fails(1, "error: io.not_open");
    let endless = built("fn main() { loop { println(\"y\"); } }");
    endless.shell("trap '' PIPE; { ./main; echo status $? >&2; } | head -1").fails(0, "io.broken_pipe");
    let handled = built(
        "use std.io; use std.fs;
        fn main() { print(\"a\"); eprintln(\"${io.flush().is_error()} ${fs.write(\"/dev/full\", &[1])}\"); }",
    );
    handled.shell("./main >/dev/full").fails(0, "true error(io.full: cannot write /dev/full");
    built("fn main() { print(\"a\"); trap(\"own\"); }").shell("./main >/dev/full").fails(101, "trap: own");
}

#[test]
fn both_streams_keep_their_order_in_one_file() {
    let project = built("fn main() { print(\"a\"); eprint(\"b\"); println(\"c\"); unreachable(); }");
    assert!(project.shell("./main 2>&1").stdout.starts_with("abc\ntrap: unreachable at main.tn:1:"));
}

#[test]
fn output_waits_for_a_file_and_not_for_a_terminal() {
    // It ends behind the library's back, so only what was flushed by then shows.
    let project = built("fn main() { println(\"early\"); unsafe { syscall(231, 0); } }");
    assert_eq!(project.shell("./main").output(), "");
    assert_eq!(project.shell("script -qec ./main /dev/null").output(), "early\r\n");
}

#[test]
fn lines_of_any_length_pass_through_pipes() {
    let project = built("use std.io; fn main(): void! { while io.read_line()? is some(line) { println(&line); } }");
    let lines: Vec<String> = (0..60).map(|index| "é".repeat(index * index * 13)).collect();
    let echoed = project.shell_with_input("cat | ./main | cat", &lines.join("\r\n")).output();
    assert!(echoed == lines.join("\n") + "\n");
}

#[test]
fn arguments_that_are_not_utf8_still_name_files() {
    let project = built(
        "use std.fs; use std.process;
        fn main(): void! { let name = process.args()[1]; println(\"${fs.read_text(name)?} ${name.chars().collect()}\"); }",
    );
    assert_eq!(
        project.shell(r#"name=$(printf 'a\351'); printf in >"$name"; ./main "$name""#).output(),
        "in [97, 65533]\n"
    );
}

#[test]
fn released_memory_is_used_again() {
    // A gigabyte in all, in small, middling and large blocks, within 130 MB of address space.
    let project = built(
        "fn main() {
            var total: usize = 0;
            for size in [24, 5000, 300_000, 3_000_000, 30_000_000] {
                var kept: Vec<Vec<u8>> = Vec.filled(Vec.new(), 2);
                for round in 0..200_000_000 / size {
                    kept[round % 2] = Vec.with_capacity((size + round % 7 * size / 50) as usize);
                    total += kept[0].capacity();
                }
            }
            println(\"${total > 0}\");
        }",
    );
    assert_eq!(project.shell("ulimit -v 130000; ./main").output(), "true\n");
    project.shell("ulimit -v 20000; ./main").fails(101, "trap: out of memory");
}

#[test]
fn a_trap_needs_less_than_a_kibibyte_of_stack() {
    // C calls a trapping export on a painted stack, and looks at the paint from a process that shares it.
    let project = Project::with(
        "export fn fail(index: usize): u8 { print(\"\"); let items: [u8; 2] = [1, 2]; return items[index]; }",
    )
    .and("paint.c", include_str!("paint.c"));
    for level in ["0", "2"] {
        let ran = project.shell(&format!("tenon build main.tn --emit obj -O{level} && gcc paint.c main.o && ./a.out"));
        ran.fails(0, "trap: index out of bounds");
        assert!(ran.stdout.trim().parse::<u32>().unwrap() < 1024, "-O{level}: {}", ran.stdout);
    }
}

#[test]
fn a_library_serves_the_threads_of_a_c_program() {
    let project = Project::with(
        "use std.mem;
        export fn work(id: usize): usize {
            var lines: Vec<String> = Vec.new();
            for number in 0..20_000 { lines.push(\"${id} ${number}\"); }
            for _ in 0..100 { print(\"line\\n\"); }
            return lines.iter().filter(|line| line.starts_with(\"${id} \")).count();
        }
        export fn live(): usize { return mem.live_blocks(); }",
    )
    .and("threads.c", include_str!("threads.c"));
    let ran = project.shell("tenon build main.tn --emit staticlib && gcc threads.c libmain.a -pthread && ./a.out");
    assert_eq!(ran.output(), "line\n".repeat(400) + "80000 0\n");
}
