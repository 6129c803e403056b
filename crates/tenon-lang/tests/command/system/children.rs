//! What a child receives. `tests/run/library/children.tn` has the rest.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use tenon_abi::Target;
use tenon_rig::Rig;

use super::shell_line;
use crate::{Project, Ran};

/// Runs its arguments.
const RUNNER: &str = "use std.process;
    fn main(): i32! { return process.Command.new(process.args()[1]).args(&process.args()[2..]).status(); }";

#[test]
fn a_child_inherits_only_its_streams_and_a_failed_exec_is_a_failure() {
    let project = Project::with(RUNNER).and("text", "echo a shell would run this");
    for target in ["x86_64-linux", "riscv32-linux", "x86_64-darwin"] {
        let runner = shell_line(&project.built_for(target));
        let ran = project.shell(&format!("{runner} sh -c 'ls /proc/$$/fd; :' 7<text 9>>text"));
        assert_eq!(ran.output(), "0\n1\n2\n", "{target}");
        project
            .shell(&format!("chmod +x text; {runner} ./text"))
            .fails(1, "cannot start ./text: the file is not a program");
    }
}

#[test]
fn arguments_on_windows_come_back_from_microsofts_rules() {
    let echo = r#"#include <stdio.h>
        int _dowildcard = 0;
        int wmain(int count, wchar_t **words) {
            for (int i = 1; i < count; i++, puts("."))
                for (wchar_t *unit = words[i]; *unit; unit++) printf("%x ", *unit);
            return 0;
        }"#;
    let pieces = ["\\", "\\", "\"", " ", "\t", "a", "é", "😀", "%PATH%", "^", "&", "*"];
    let mut random = fastrand::Rng::with_seed(1);
    let words: Vec<String> =
        (0..500).map(|_| (0..random.usize(0..7)).map(|_| random.choice(pieces).unwrap()).collect()).collect();
    let project = Project::with(
        "use std.io;
        use std.process;
        fn main(): i32! { return process.Command.new(\"./an echo\").args(&io.read_text()?.split(\"|\").collect()).status(); }",
    )
    .and("echo.c", echo);
    Rig::new(Target::X86_64Windows)
        .link(&[&project.path("echo.c")], &project.path("an echo.exe"), &["-municode"])
        .unwrap();
    let units = |word: &String| {
        word.encode_utf16().map(|unit| format!("{unit:x} ")).chain([".\r\n".into()]).collect::<String>()
    };
    let echoed = Ran::of(&mut project.built_for("x86_64-windows"), &words.join("|")).output();
    assert_eq!(echoed, words.iter().map(units).collect::<String>());
}

/// Wine turns `SIGINT` into Ctrl-C.
#[test]
fn ctrl_c_on_windows_is_caught() {
    let project = Project::with(
        "use std.process;
        fn main(): i32! {
            let signals = process.catch_signals()?;
            println(\"ready\");
            return if signals.wait() == .Interrupt { 42 } else { 1 };
        }",
    );
    let mut command = project.built_for("x86_64-windows");
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "ready");
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(42));
}

/// The threads are C's, and use the heap while others fork. Each child must see the end of its own input.
#[test]
fn threads_start_children_at_once() {
    let host = "#include <pthread.h>
        void *work(void *);
        int main(void) {
            pthread_t threads[4];
            for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, work, &threads[i]);
            for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
        }";
    let project = Project::with(
        "use std.process.{Command};
        export fn work(own: *u8): *u8 {
            for round in 0..50 {
                let text = \"${own} ${round} \".repeat(5000);
                assert(Command.new(\"cat\").input(text.bytes()).output()!.stdout == text.bytes());
            }
            print(\"done \");
            return own;
        }",
    )
    .and("host.c", host);
    let ran = project.shell("tenon build main.tn -O0 --emit obj -o main.o && gcc host.c main.o -o host && ./host");
    assert_eq!(ran.output(), "done ".repeat(4));
}
