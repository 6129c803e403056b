//! `tenon frame` against running programs, the drawings, and the shadow call stack.

use std::collections::HashMap;

use serde_json::Value as Json;
use tenon_base::Target;

use super::named;
use crate::Project;

fn number(value: &Json) -> i64 {
    value.as_i64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[test]
fn drawn_offsets_are_those_of_the_running_program() {
    let project = Project::with(include_str!("dump.tn"));
    for target in tenon_lang::targets() {
        let level = if target == Target::X86_64_LINUX { "-O2" } else { "-O0" };
        let [callee, caller] = ["callee", "caller"].map(|name| {
            project.json(&format!("tenon frame main.tn {name} --target {} {level}", target.name))[0].take()
        });
        project.build_for(target, level);
        let output = project.run_program(target, &[]).output();
        let seen: HashMap<&str, i64> = (output.lines().filter_map(|line| line.split_once(' ')))
            .map(|(name, value)| (name, value.parse::<u64>().unwrap() as i64))
            .collect();
        let context = format!("{} at {level}: {callee:#}", target.name);
        let offset = |frame: &Json, name: &str| number(&named(&frame["regions"], name)["offset"]);
        let stack_pointer = seen["small"] - offset(&callee, "small");
        let word = |name: &str| {
            seen[&*((stack_pointer + offset(&callee, name) - seen["first"]) / i64::from(target.word_bytes()))
                .to_string()]
        };

        assert_eq!(seen["large"], stack_pointer + offset(&callee, "large"), "{context}");
        assert_eq!(word("last"), 0x5eed_0001, "{context}");
        let top = stack_pointer + number(&callee["size"]);
        assert_eq!(
            [seen["wide"], seen["spare"]],
            [top + offset(&caller, "wide"), top + offset(&caller, "spare")],
            "{context}"
        );
        if let Some(register) = callee["frame_pointer"]["register"].as_str() {
            // The caller is realigned, so its own top lies a little higher than its size says.
            let nearest = top + number(&caller["size"]) + number(&caller["frame_pointer"]["from_top"]);
            assert!((0..64).contains(&(word(register) - nearest)), "{context}");
            assert!((word("return address") - seen["code"]).abs() < 0x4000, "{context}");
        }
    }
}

#[test]
fn the_shadow_call_stack_outlives_an_overwritten_return_address() {
    let project = Project::with(
        "use std.process;
        fn hijacked() { println(\"hijacked\"); process.exit(3); }
        @noinline fn overwrite(place: usize) {
            let code: extern fn() = hijacked;
            unsafe { (place as *+extern fn()).write_volatile(code); }
        }
        @noinline fn victim(distance: usize) {
            var buffer: [u64; 2] = [0; 2];
            overwrite(&+buffer as *+u64 as usize + distance);
        }
        fn main(): void! { victim(usize.parse(process.args()[1])?); println(\"returned\"); }",
    );
    let target = Target::named("aarch64-linux").unwrap();
    for (flags, status, output) in [("", 3, "hijacked\n"), ("--shadow-call-stack", 0, "returned\n")] {
        let regions =
            &project.json(&format!("tenon frame main.tn victim --target aarch64-linux {flags}"))[0]["regions"];
        let distance =
            number(&named(regions, "return address")["offset"]) - number(&named(regions, "buffer")["offset"]);
        project.build_for(target, flags);
        let ran = project.run_program(target, &[&distance.to_string()]);
        assert_eq!((ran.status, &*ran.stdout), (Some(status), output));
    }
    project.shell("tenon build main.tn --shadow-call-stack --target arm64-darwin").fails(2, "only for aarch64-linux");
}

#[test]
fn drawings_keep_names_as_text() {
    let project = Project::with(
        "@noinline fn first<T: Copy>(größe: &[T; 3], index: usize): T { var copy = *größe; copy[index] = copy[0]; return copy[1]; }
        export fn entry(index: usize): u8 { return first(&[1, 2, 3], index) + first(&[1.0, 2.0, 3.0], index) as u8; }",
    );
    let drawing = project.shell("tenon frame main.tn 'first<u8>' -O0 --target x86_64-windows,esp32").output();
    assert!(
        drawing.starts_with("first<u8> on x86_64-windows ") && drawing.lines().next().unwrap().ends_with("on esp32"),
        "{drawing}"
    );
    project.shell("tenon frame main.tn 'first<u8>' -O0 --svg first.svg").output();
    let svg = String::from_utf8(project.read("first.svg")).unwrap();
    assert!(svg.contains(">first&lt;u8&gt; on ") && svg.contains(">größe</text>") && !svg.contains("<u8"), "{svg}");

    let svg = project.shell("tenon abi --c 'struct S { char c[40]; }; int f(struct S s, double d);' --target x86_64-linux,arm64-darwin --svg -").output();
    assert!(
        [">f on arm64-darwin<", ">address of s<", ">xmm0<", ">rsp+0<"].iter().all(|text| svg.contains(text)),
        "{svg}"
    );

    project.shell("tenon frame main.tn first -O0").fails(1, "choose one of `first<f64>`, `first<u8>`");
    project.shell("tenon frame main.tn entyr -O0").fails(1, "the closest name is `entry`");
    project.shell("tenon frame main.tn entry -O0 --svg main.tn").fails(2, "is a source file");
}
