//! `tenon stack` and `@stack`, as a user meets them.

use serde_json::json;

use super::named;
use crate::Project;

const WORK: &str = "
    @noinline fn leaf(n: usize): usize { var words: [usize; 100] = [n; 100]; words[n % 7] = 1; return words[n % 9]; }
    BOUND fn work(n: usize): usize { return leaf(n) + leaf(n + 1); }
    export fn entry(n: usize): usize { return work(n); }";

#[test]
fn a_bound_is_exact_in_check_as_in_build() {
    for flags in ["--target x86_64-linux", "--target esp32 -O0"] {
        let stacks = Project::with(WORK.replace("BOUND", "")).json(&format!("tenon stack main.tn {flags}"));
        let (work, leaf) = (named(&stacks, "work"), named(&stacks, "leaf"));
        let worst = work["worst"].as_u64().unwrap();
        assert_eq!(
            work["path_bytes"].as_array().unwrap().iter().map(|bytes| bytes.as_u64().unwrap()).sum::<u64>(),
            worst
        );
        assert_eq!(work["path"][0], "work");
        assert!(leaf["frame"].as_u64() >= Some(400));
        let [enough, short] =
            [worst, worst - 1].map(|bound| Project::with(WORK.replace("BOUND", &format!("@stack({bound})"))));
        for command in ["check main.tn", "build main.tn --emit obj"] {
            enough.shell(&format!("tenon {command} {flags}")).output();
            short.shell(&format!("tenon {command} {flags}")).fails(1, &format!("`work` needs {worst} bytes of stack"));
        }
        assert_eq!(short.names(), ["main.tn"]);
    }
}

#[test]
fn what_has_no_bound_says_why() {
    let project = Project::with(
        "extern fn silent(); @stack(300) extern fn promised();
        @noinline fn even(n: u32): u32 { return if n == 0 { 1 } else { odd(n -% 1) ^ 3 }; }
        @noinline fn odd(n: u32): u32 { return if n == 0 { 0 } else { even(n -% 1) ^ 5 }; }
        export fn recursive(n: u32): u32 { return even(n); }
        export fn unknown() { unsafe { silent(); } }
        export fn known() { unsafe { promised(); } }
        export fn pointer(call: extern fn()) { unsafe { call(); } }
        fn unused(call: &fn()) { call(); }",
    );
    let stacks = project.json("tenon stack main.tn --target aarch64-linux");
    for (name, reason) in [
        ("recursive", "recursion"),
        ("unknown", "`silent` is an `extern` function without `@stack`"),
        ("pointer", "`extern fn` pointer"),
        ("unused", "depends on its caller"),
    ] {
        let function = named(&stacks, name);
        assert!(function["worst"].is_null() && function["reason"].as_str().unwrap().contains(reason), "{function:#}");
    }
    assert_eq!(named(&stacks, "recursive")["path"], json!(["recursive", "even", "odd", "even"]));
    assert_eq!(
        (&named(&stacks, "known")["worst"], &named(&stacks, "known")["path"]),
        (&json!(316), &json!(["known", "promised"]))
    );
    let table = project.shell("tenon stack main.tn --target aarch64-linux").output();
    assert!(
        table.contains("known 16 > promised 300") && table.contains("unbounded  recursive > even > odd > even"),
        "{table}"
    );
}

#[test]
fn measuring_a_function_does_not_change_the_others() {
    let source = "fn helper(n: u32): u32 { var sum = n; for step in 0..n { sum = sum.rotate_left(3) *% step / (n | 1) ^ sum >> 3; } return sum; }
        export fn entry(n: u32): u32 { return helper(n); }";
    let built = |more: &str| {
        let project = Project::with(format!("{source}\n{more}"));
        project.shell("tenon build main.tn --emit obj -Os").output();
        project.read("main.o").len()
    };
    assert_eq!(built(""), built("@stack(9000) fn unused(): u32 { return helper(1) ^ helper(2); }"));
}
