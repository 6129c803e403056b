//! Handlers at run time. What the compiler refuses in one is in `tests/ui/interrupts`.

use super::{IN_QEMU, figure};
use crate::Project;

/// The storm for a board, with three of its interrupts.
fn storm(board: &str) -> String {
    let pend = ["cpu.pend(Interrupt.MIDDLE);", "", "cpu.pend(Interrupt.HIGH);", "", "0x2000_0000"];
    // The alarm of the CPU's timer, and the UART's interrupt for an empty transmitter.
    let virt = [
        "unsafe { board.write(0x0200_4004, 0); }",
        "unsafe { board.write(0x0200_4004, u32.MAX); }",
        "unsafe { (0x1000_0001 as *+u8).write_volatile(2); } while SENT.is_empty() {}",
        "unsafe { (0x1000_0001 as *+u8).write_volatile(0); }",
        "0x8040_0000",
    ];
    let (code, names) = match board {
        "microbit" => (pend, ["SWI0", "SWI1", "SWI2"]),
        "netduinoplus2" => (pend, ["EXTI0", "EXTI1", "EXTI2"]),
        "virt-rv32" => (virt, ["MachineSoft", "MachineTimer", "UART0"]),
        _ => (pend, ["SPI_2", "I2S", "TSC"]),
    };
    let holes = ["RAISE_MIDDLE;", "CLEAR_MIDDLE", "RAISE_HIGH", "CLEAR_HIGH", "RAM_START", "LOW", "MIDDLE", "HIGH"];
    let source = include_str!("storm.tn").replace("STOP_MIDDLE;", code[1]);
    holes.iter().zip(code.iter().chain(&names)).fold(source, |source, (hole, filling)| source.replace(hole, filling))
}

#[test]
fn a_storm_of_nested_interrupts_stays_within_the_bound() {
    for (board, level) in IN_QEMU.into_iter().flat_map(|board| [(board, "-O0"), (board, "-O2")]) {
        let project = Project::with(storm(board));
        let bound = figure(
            &project.shell(&format!("tenon build main.tn --board {board} {level}")).stderr,
            " of stack (proved)",
        );
        let output = project.run_on_board(board, level).output();
        let untouched = output.strip_prefix("4 8000 true\n").unwrap_or_else(|| panic!("{board} {level}: {output}"));
        // The bound also has room for a trap at each level.
        assert!((1..bound / 2).contains(&untouched.trim().parse().unwrap()), "{board} {level}: {untouched} of {bound}");
        let stack = project.shell(&format!("tenon stack main.tn --board {board} {level}")).output();
        let image = stack.lines().find(|line| line.starts_with("(image)")).unwrap();
        assert!(["main", "> low", "> middle", "> high"].iter().all(|step| image.contains(step)), "{image}");
    }
}

#[test]
fn a_trap_in_a_handler_and_an_interrupt_without_one_are_reported() {
    let main = "use std.board.Interrupt; use std.cpu;
        fn main() { cpu.enable(Interrupt.IT); cpu.pend(Interrupt.IT); loop { cpu.wait_for_interrupt(); } }";
    for (board, name) in [("microbit", "SWI0"), ("mps2-an386", "TSC"), ("virt-rv32", "MachineSoft")] {
        let handled = format!("@interrupt(\"IT\") fn on_it() {{ trap(\"too hot\"); }} {main}");
        let ran = Project::with(handled.replace("IT", name)).run_on_board(board, "");
        assert!(
            ran.status == Some(101) && ran.stdout.starts_with("trap: too hot") && ran.stdout.contains("in on_it"),
            "{ran:?}"
        );
    }
    let ran = Project::with(main.replace("IT", "SWI0")).run_on_board("microbit", "");
    assert_eq!((ran.status, &*ran.stdout), (Some(101), "trap: no handler for interrupt 20\n"));
}

#[test]
fn a_critical_section_holds_interrupts_back() {
    let source = "use std.board.Interrupt; use std.cpu; use std.sync.{Atomic, Mutex};
        static CALLS: Atomic<u32> = Atomic.new(0);
        static LOCK: Mutex<u32> = Mutex.new(0);
        @interrupt(\"IT\") fn on_it() { LOCK.with(|_| CALLS.add(1)); }
        fn raise(): u32 { cpu.pend(Interrupt.IT); cpu.without_interrupts(|| {}); cpu.barrier(); return CALLS.load(); }
        fn main() {
            cpu.enable(Interrupt.IT);
            let masked = cpu.without_interrupts(|| raise());
            while CALLS.load() < 1 {}
            let locked = LOCK.with(|_| raise());
            while CALLS.load() < 2 {}
            cpu.disable(Interrupt.IT);
            println(\"${masked} ${locked} ${raise()} ${cpu.priority(Interrupt.IT)}\");
        }";
    for (board, name) in [("microbit", "SWI0"), ("mps2-an385", "TSC"), ("virt-rv32", "MachineSoft")] {
        assert_eq!(Project::with(source.replace("IT", name)).run_on_board(board, "").output(), "0 1 2 1\n", "{board}");
    }
}

/// The stand-in's flash cannot be read while the handler runs, and its locks refuse to be taken in one.
#[test]
fn with_esp_idf_a_handler_lies_in_ram_and_its_locks_are_critical_sections() {
    let project = Project::with(
        "use std.sync.{Atomic, Mutex, Queue};
        static TOTAL: Mutex<u64> = Mutex.new(1);
        static WIDE: Atomic<u32> = Atomic.new(0);
        static SEEN: Queue<u8, 2> = Queue.new();
        @interrupt export fn handler(_argument: *+void) { TOTAL.with(|total| *total += 41); WIDE.store(5); _ = SEEN.push(9); }
        export fn show() { println(\"${TOTAL.with(|total| *total)} ${WIDE.load()} ${SEEN.pop()!}\"); }",
    );
    let driver = "void handler(void *), show(void); void app_main(void) { idf_without_cache(handler, 0); show(); }";
    for (name, level) in [("esp32s3", "-O2"), ("esp32c3", "-O0")] {
        assert_eq!(project.run_with_c(name, level, driver).output(), "42 5 9\n");
        let imports = project.imports("main.o").join(" ");
        assert!(imports.contains("vPortExitCritical") && !imports.contains("_lock_acquire"), "{imports}");
    }
}
