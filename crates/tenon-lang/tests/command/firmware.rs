//! The chips: their objects, linked by GNU ld with a stand-in for ESP-IDF or with a bare board, and run in QEMU.

mod console;
mod files;
mod iram;

use std::io::{Read, Write};
use std::net::Shutdown;
use std::process::Command;

use tenon_base::{Platform, Target};
use tenon_rig::{Firmware, Rig};

use crate::examples::example;
use crate::net::Server;
use crate::{Project, Ran};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");

fn chip(name: &str) -> Target {
    Target::named(name).unwrap()
}

impl Project {
    /// The command that runs the firmware made of these objects, archives and C files.
    fn firmware(&self, target: Target, inputs: &[&str]) -> Command {
        let mut paths: Vec<_> = inputs.iter().map(|name| self.path(name)).collect();
        for path in paths.iter_mut().filter(|path| path.extension().unwrap() == "c") {
            let source = std::mem::replace(path, path.with_added_extension("o"));
            Rig::new(target.abi()).compile(&source, path, &["-O2", "-include", Firmware::STAND_IN_HEADER]).unwrap();
        }
        let paths: Vec<_> = paths.iter().map(|path| path.as_path()).collect();
        assert_eq!(Firmware(target).link(&paths, &self.path("firmware")).unwrap(), "");
        Firmware(target).command(&self.path("firmware")).unwrap()
    }

    /// Builds `main.tn`, and runs it in the project's folder with this C, which has `app_main`.
    pub(crate) fn run_with_c(&self, name: &str, level: &str, c: &str) -> Ran {
        std::fs::write(self.path("driver.c"), c).unwrap();
        self.shell(&format!("tenon build main.tn --target {name} {level}")).output();
        Ran::of(self.firmware(chip(name), &["driver.c", "main.o"]).current_dir(self.path("")), "")
    }

    pub(crate) fn imports(&self, object: &str) -> Vec<String> {
        self.shell(&format!("llvm-nm-19 --undefined-only -j {object}")).output().lines().map(String::from).collect()
    }
}

/// Two clients at once, of which one sends much before it reads.
fn assert_echoes(server: &mut Server) {
    let (mut eager, mut brief) = (server.connect(), server.connect());
    let bytes: Vec<u8> = (0..40_000_u32).map(|number| (number % 251) as u8).collect();
    eager.write_all(&bytes).unwrap();
    for (client, sent) in [(&mut brief, &b"hello"[..]), (&mut eager, &bytes)] {
        if sent.len() < bytes.len() {
            client.write_all(sent).unwrap();
        }
        client.shutdown(Shutdown::Write).unwrap();
        let mut echoed = Vec::new();
        client.read_to_end(&mut echoed).unwrap();
        assert!(echoed == sent);
        assert_eq!(server.next_line(), format!("{} has left", client.local_addr().unwrap()));
    }
}

#[test]
fn one_echo_server_serves_on_both_cpus_with_the_same_imports() {
    let project = Project::new();
    let [s3, c3] = ["esp32s3", "esp32c3"].map(|name| {
        project.shell(&format!("tenon build '{EXAMPLES}/esp32/main/main.tn' --target {name}")).output();
        assert_echoes(&mut Server::start(&mut project.firmware(chip(name), &["main.o"])));
        project.imports("main.o")
    });
    assert_eq!(s3, c3);
    let code = project.shell("llvm-objdump-19 -d main.o").output();
    assert!(code.contains("<app_main>:") && !code.contains("ecall"));
    let lwip: Vec<&str> = s3.iter().filter_map(|name| name.strip_prefix("lwip_")).collect();
    assert_eq!(lwip.join(" "), "accept bind close getsockname ioctl listen poll recv send setsockopt socket");
}

/// What ESP-IDF's `project.cmake` gives a component, and no more.
const PROJECT: &str = "
cmake_minimum_required(VERSION 3.20)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER riscv64-unknown-elf-gcc)
set(CMAKE_C_COMPILER_WORKS ON)
project(firmware C)
set(CONFIG_IDF_TARGET esp32c3)
macro(idf_component_register SRCS)
    set(COMPONENT_LIB main)
    add_library(main STATIC ${ARGN})
endmacro()
add_subdirectory(main)
";

#[test]
fn the_component_is_built_again_when_a_module_changes_and_only_then() {
    let project = Project::new().and("CMakeLists.txt", PROJECT);
    let flags = format!(
        "-march=rv32imc -mabi=ilp32 -Wall -Wextra -Werror {}",
        Firmware::idf_include_flags().unwrap().join(" ")
    );
    project.shell(&format!("cp -r '{EXAMPLES}/esp32/main' . && CFLAGS='{flags}' cmake -G Ninja -B build")).output();
    assert!(project.shell("ninja -C build").output().contains("Building Tenon object"));
    assert_echoes(&mut Server::start(&mut project.firmware(chip("esp32c3"), &["build/main/libmain.a"])));
    assert!(project.shell("ninja -C build").output().contains("no work to do"));
    assert!(
        project.shell("touch -d tomorrow main/echo.tn && ninja -n -C build").output().contains("Building Tenon object")
    );
}

#[test]
fn the_component_reports_a_trap_in_a_critical_section() {
    let driver = "void fail(void); void app_main(void) { idf_enter_critical(); fail(); }";
    let project = Project::new().and("CMakeLists.txt", PROJECT).and("driver.c", driver);
    let flags = format!("-march=rv32imc -mabi=ilp32 {}", Firmware::idf_include_flags().unwrap().join(" "));
    project.shell(&format!("cp -r '{EXAMPLES}/esp32/main' .")).output();
    std::fs::write(project.path("main/main.tn"), "export fn fail() { trap(\"too hot\"); }").unwrap();
    project.shell(&format!("CFLAGS='{flags}' cmake -G Ninja -B build && ninja -C build")).output();
    Ran::of(&mut project.firmware(chip("esp32c3"), &["driver.c", "build/main/libmain.a"]), "")
        .fails(101, "trap: too hot");

    let old_chip = format!("riscv64-unknown-elf-gcc {flags} -DCONFIG_SPIRAM_CACHE_WORKAROUND=1 -c main/abi_check.c");
    project.shell(&old_chip).fails(1, "CONFIG_ESP32_REV_MIN_3");
}

/// In picolibc the streams are variables, which a program may assign to.
#[test]
fn the_component_builds_with_picolibc_and_follows_its_streams() {
    let picolibc = "
        void **__getreent(void), show(void), *stdin, *stdout, *stderr;
        __thread int errno;
        void app_main(void) { stdout = __getreent()[2]; show(); stdout = __getreent()[3]; show(); }";
    let project = Project::new().and("CMakeLists.txt", PROJECT).and("driver.c", picolibc);
    let flags = Firmware::picolibc_include_flags().unwrap().join(" ");
    let flags = format!("-march=rv32imc -mabi=ilp32 -Wall -Wextra -Werror {flags}");
    project.shell(&format!("cp -r '{EXAMPLES}/esp32/main' .")).output();
    project
        .shell(&format!("CFLAGS='{flags}' cmake -G Ninja -B build -DCONFIG_LIBC_PICOLIBC=y && ninja -C build"))
        .output();
    let imports = project.imports("build/main/main.tn.o");
    assert!(imports.contains(&"tenon_errno".into()) && !imports.contains(&"__errno".into()), "{imports:?}");

    std::fs::write(project.path("main/main.tn"), "export fn show() { println(\"here\"); }").unwrap();
    project.shell("touch -d tomorrow main/main.tn && ninja -C build").output();
    let ran = Ran::of(&mut project.firmware(chip("esp32c3"), &["driver.c", "build/main/libmain.a"]), "");
    assert_eq!((&*ran.stdout, &*ran.stderr), ("here\n", "here\n"));
}

#[test]
fn a_header_is_read_by_the_chips_own_driver() {
    let project = Project::with("use c \"chip.h\" as chip; export fn name(): i32 { return chip.DRIVER; }")
        .and("chip.h", "enum { DRIVER = NUMBER };");
    let script = |flags: &str| format!("#!/bin/sh\nexec xtensa-lx106-elf-gcc -ffreestanding {flags} \"$@\"\n");
    let big_endian = "-w -U__BYTE_ORDER__ -D__BYTE_ORDER__=__ORDER_BIG_ENDIAN__";
    let project = project.and("xtensa-esp-elf-gcc", script(&format!("-DNUMBER=1 {big_endian}")));
    let project =
        [("esp32", 7001), ("esp32s2", 7002), ("esp32s3", 7003)].into_iter().fold(project, |project, (name, number)| {
            let project = project.and(&format!("xtensa-{name}-elf-gcc"), script(&format!("-DNUMBER={number}")));
            let build = format!("chmod +x xtensa-* && PATH=$PWD:$PATH tenon build main.tn --target {name} --emit ir");
            assert!(project.shell(&build).output().contains(&number.to_string()));
            project
        });
    project.shell("tenon check main.tn --target esp32 --cpp ./xtensa-esp-elf-gcc").fails(1, "is big-endian");
}

#[test]
fn the_librarys_assumptions_hold_for_xtensa_too() {
    let (project, flags) = (Project::new(), Firmware::idf_include_flags().unwrap());
    let (source, flags) =
        (format!("{EXAMPLES}/esp32/main/abi_check.c"), Vec::from_iter(flags.iter().map(String::as_str)));
    Rig::new(chip("esp32").abi()).compile(source.as_ref(), &project.path("check.o"), &flags).unwrap();

    let checked = std::fs::read_to_string(source).unwrap();
    let files = tenon_lang::library::ALL_FILES.iter().filter(|(path, _)| path.contains("/esp"));
    for (name, _) in
        files.flat_map(|(_, text)| text.split("extern fn ").skip(1)).filter_map(|rest| rest.split_once('('))
    {
        // GCC fixes the types of its own routines, and no header declares them.
        assert!(
            name.starts_with("__atomic_") || checked.contains(&format!("{name}(")),
            "abi_check.c does not call `{name}`"
        );
    }
}

#[test]
fn the_s2_needs_no_fpu_and_the_s3_uses_one() {
    let project = Project::with(
        "@noinline fn scale(a: f32, b: f32): f32 { return a * b + 0.25; }
        fn main() { println(\"${scale(1.5, 3.0).to_bits():x}\"); }",
    );
    for (built_for, run_on, works) in
        [("esp32s2", "esp32s2", true), ("esp32s3", "esp32s3", true), ("esp32s3", "esp32s2", false)]
    {
        project.shell(&format!("tenon build main.tn -O0 --target {built_for}")).output();
        let ran = Ran::of(project.firmware(chip(run_on), &["main.o"]).current_dir(project.path("")), "");
        assert_eq!(ran.stdout == format!("{:x}\n", 4.75_f32.to_bits()), works, "{built_for} on {run_on}: {ran:?}");
    }
}

#[test]
fn printing_and_trapping_need_few_functions_and_leave_constants_in_flash() {
    let project = Project::with("export fn show(n: u8): u8 { println(\"n is ${n}\"); return n + 1; }");
    let of_idf = "__getreent _exit abort esp_rom_printf fflush fileno fwrite spi_flash_cache_enabled xPortInIsrContext";
    for (flags, imports) in [("esp32", of_idf), ("esp32c3 --platform bare", "tenon_halt tenon_write")] {
        project.shell(&format!("tenon build main.tn --target {flags}")).output();
        assert_eq!(project.imports("main.o").join(" "), imports);
        let sections = project.shell("llvm-objdump-19 -h main.o").output();
        assert!(!sections.contains(".data"), "{sections}");
    }
}

#[test]
fn the_thermostat_runs_as_a_task() {
    let drivers = "
        void thermostat_task(void *), _exit(int);
        static const int readings[] = {21000, 0, 21000, 20000, 20000, 22000, 22000, 22000};
        static int count, switches;
        int read_temperature(void) { if (count == 8) _exit(switches); return readings[count++]; }
        void set_heater(_Bool is_on) { switches = 2 * switches + is_on; }
        void app_main(void) { thermostat_task(0); }";
    let project = Project::new().and("drivers.c", drivers);
    project.shell(&format!("tenon build {} --target esp32 -Os --emit staticlib", example("thermostat"))).output();
    let ran = Ran::of(&mut project.firmware(chip("esp32"), &["drivers.c", "libthermostat.a"]), "");
    assert_eq!((ran.status, &*ran.stdout), (Some(0b10), "heater on at 20000\nheater off at 22000\n"));
    assert!(!project.imports("libthermostat.a").contains(&"malloc".into()));
    assert!(
        project.shell(&format!("tenon test -O0 {}", example("thermostat"))).output().ends_with("2 passed, 0 failed\n")
    );
}

#[test]
fn the_bare_example_runs_on_a_whole_machine() {
    let project = Project::new();
    for name in ["esp32s3", "esp32c3"] {
        project.shell(&format!("tenon build '{EXAMPLES}/bare/main.tn' -O0 --target {name} --platform bare")).output();
        assert_eq!(project.imports("main.o"), ["tenon_halt", "tenon_heap", "tenon_write"]);
        assert_eq!(
            Ran::of(&mut project.firmware(Target { platform: Platform::Bare, ..chip(name) }, &["main.o"]), "").output(),
            "primes: [2, 3, 5, 7, 11, 13, 17, 19, 23, 29]\ntheir mean: 12.9\nsettings: io.unsupported\n"
        );
    }
}

#[test]
fn a_bare_program_may_supply_its_own_hooks() {
    let hooks = "export fn tenon_write(_stream: c_int, _bytes: *u8, _count: usize) {}
        export fn tenon_halt(_status: c_int): never { loop {} }
        fn main() { println(\"hello\"); unreachable(); }";
    let (project, build) = (Project::with(hooks), "tenon build main.tn -O0 --target esp32 --platform bare");
    project.shell(build).output();
    assert_eq!(project.imports("main.o"), [""; 0]);
    let wrong = Project::with(hooks.replace("_count: usize", "_count: u64")).shell(build);
    wrong.fails(1, "`tenon_write` is declared with one signature and exported with another");
}

#[test]
fn the_platform_decides_the_convention_and_the_entry() {
    let project = Project::with(
        "fn main() {} fn hop(n: u32): u32 { become skip(n); } export fn add(a: i32): i32 { return a; } fn skip(n: u32): u32 { return n; }",
    );
    project.shell("tenon check main.tn --target esp32s3").fails(1, "register windows");
    project.shell("tenon check main.tn --target esp32s3 --platform bare").output();
    let header = |flags| project.shell(&format!("tenon build main.tn --emit header --target {flags}")).output();
    assert!(
        header("esp32c3").contains("void app_main(void);")
            && header("esp32 --platform bare").contains(" tenon_main(void);")
    );
    assert!(project.shell("tenon abi main.tn --target esp32 --platform bare").output().contains("Call0"));
    assert!(!project.shell("tenon abi main.tn --target esp32").output().contains("Call0"));

    project.shell("tenon build main.tn --target esp32c3 --emit exe").fails(1, "esp32c3 has no executables");
    project.shell("tenon run main.tn --target esp32c3").fails(2, "--target riscv32-linux");
    for command in ["build", "run", "check", "test", "abi", "stack"] {
        project.shell(&format!("tenon {command} main.tn --platform bare")).fails(2, "--platform is for chips");
    }
}
