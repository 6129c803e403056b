//! The programs in `examples/c`.

use tenon_abi::Target;

use crate::Project;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/c");

fn output_of(name: &str, flags: &str) -> String {
    Project::new().shell(&format!("tenon run '{FOLDER}/{name}.tn' {flags}")).output()
}

#[test]
fn zlib_makes_a_round_trip() {
    // The second line is CRC-32's published check value.
    let expected = "2690 bytes, smaller when packed: true, the same again: true\nCRC-32 of 123456789: cbf43926\nzlib: data error\n";
    assert_eq!(output_of("zlib", ""), expected);
}

#[test]
fn sqlite_calls_back_with_each_row() {
    let rows = "name = oak, density = 0.75\nname = pine, density = 0.5\nname = ash, density = NULL\n";
    assert_eq!(output_of("sqlite", ""), format!("{rows}no such table: metal\n"));
}

#[test]
fn chipmunk_takes_and_gives_vectors_and_boxes() {
    let output = output_of("chipmunk", "");
    // The moment is m (w² + h²) / 12, and in the first second the box falls g / 2.
    assert!(output.contains("moment of inertia 5.0\n1 s: at (5, 5), from 3 to 7, top 6\n"), "{output}");
    assert!(output.ends_with("3 s: at (5, 1), from 3 to 7, top 2\n"), "{output}");
}

#[test]
fn libc_works_on_both_cpus() {
    let expected = "[41, 26, 9, 3, -5]\ntenon 41 2.50 has 13 bytes\n17 = 5 * 3 + 2\nC and Tenon print in order\n";
    assert_eq!(output_of("libc", "-O0"), expected);
    assert_eq!(output_of("libc", "--target aarch64-linux"), expected);
}

#[test]
fn threads_of_c_allocate_at_once() {
    let jobs = "88890 digits, [0, 10000]\n100000 digits, [20000, 30000]\n100000 digits, [40000, 50000]\n";
    assert_eq!(output_of("threads", ""), format!("{jobs}100000 digits, [60000, 70000]\n0 blocks are left\n"));
}

#[test]
fn win32_runs_under_wine() {
    assert_eq!(
        Project::new().run_on(Target::X86_64Windows, &format!("'{FOLDER}/win32.tn'")).output(),
        "9 by 5, with the point inside: true\nWINDOWS 64\nnot found: true\nthe thread added 42 and returned 7\n"
    );
}

#[test]
fn c_python_and_rust_call_the_geometry_library() {
    for client in ["main.c", "main.py", "main.rs"] {
        let source = std::fs::read_to_string(format!("{FOLDER}/geometry/{client}")).unwrap();
        let commands = source.lines().map_while(|line| line.strip_prefix("// ").or(line.strip_prefix("# ")));
        let script = format!("cp '{FOLDER}'/geometry/* . && {}", commands.collect::<Vec<_>>().join(" && "));
        assert_eq!(Project::new().shell(&script).output(), "(-2, 3)\n(0, -5)\n(4, 1)\n(8, 6)\n", "{client}");
    }
}
