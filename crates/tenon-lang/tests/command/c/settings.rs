//! Where flags come from other than the command line: `pkg-config` and the manifest.

use tenon_abi::Target;

use crate::Project;

#[test]
fn pkg_config_gives_folders_and_libraries_but_never_to_a_cross_build() {
    let project = Project::with("@link(\"kit-1.0\") use c \"kit.h\" as c;\nfn main(): i32 { return unsafe { c.kit() } + c.MORE; }")
        .and("opt/include/kit.h", "int kit(void);")
        .and("opt/kit.c", "int kit(void) { return 40; }")
        .and("opt/kit-1.0.pc", "Name: kit\nDescription: A test\nVersion: 1\nCflags: -I${pcfiledir}/include -DMORE=2 -wrapper false\nLibs: -L${pcfiledir} -lkit\n");
    project.shell("cc -shared opt/kit.c -o opt/libkit.so").output();
    assert_eq!(project.shell("PKG_CONFIG_PATH=$PWD/opt tenon run main.tn").status, Some(42));
    for variable in ["PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR"] {
        let ran = project.shell(&format!("{variable}=$PWD/opt tenon check main.tn --target aarch64-linux"));
        ran.fails(1, "cannot import `kit.h`");
    }
    let source =
        "@link(\"glib-2.0\") use c \"glib.h\" as g;\nfn main(): i32 { return unsafe { g.g_ascii_digit_value(55) }; }";
    assert_eq!(project.and("main.tn", source).shell("tenon run main.tn").status, Some(7));
}

#[test]
fn a_manifest_has_settings_for_each_target_and_they_stay_with_its_package() {
    let manifest = "[package]\nname = \"kit\"
        [c]\ndefines = [\"BASE=30\"]\ninclude_folders = [\"include\"]\nlibraries = [\"libkit.a\"]
        [c.x86_64]\ndefines = [\"MORE=1\"]\nlibrary_folders = [\"x86\"]
        [c.aarch64-linux]\ndefines = [\"MORE=2\"]\nlibrary_folders = [\"arm\"]";
    let project = Project::new()
        .and("kit/tenon.toml", manifest)
        .and("kit/include/kit.h", "int kit(int);")
        .and("kit/kit.c", "int kit(int n) { return n + 10; }")
        .and(
            "kit/src/lib.tn",
            "use c \"kit.h\" as c;\npub fn answer(): i32 { return unsafe { c.kit(c.BASE + c.MORE) }; }",
        )
        .and(
            "app/tenon.toml",
            "[package]\nname = \"app\"\n[dependencies]\nkit = { path = \"../kit\", allow = [\"unsafe\"] }",
        )
        .and("app/src/own.h", "#ifndef BASE\n#define BASE 0\n#endif")
        .and("app/src/main.tn", "use kit;\nuse c \"own.h\" as c;\nfn main() { print(\"${kit.answer()} ${c.BASE}\"); }");
    let archive = |compiler, folder| format!("mkdir {folder} && {compiler} -c kit.c && ar rcs {folder}/libkit.a kit.o");
    project
        .shell(&format!("cd kit && {} && {}", archive("gcc", "x86"), archive("aarch64-linux-gnu-gcc", "arm")))
        .output();
    assert_eq!(project.run_on(Target::X86_64Linux, "app").output(), "41 0");
    assert_eq!(project.run_on(Target::Aarch64Linux, "app -D BASE=7").output(), "19 7");
    for (old, new, complaint) in [
        ("c.x86_64", "c.x87", "unknown target `x87`"),
        ("libraries", "librares", "the nearest is `libraries`"),
        ("BASE=30", "-BASE", "write a C name"),
        ("[\"include\"]", "\"include\"", "`include_folders` takes a list"),
    ] {
        std::fs::write(project.path("kit/tenon.toml"), manifest.replace(old, new)).unwrap();
        project.shell("tenon check app").fails(1, complaint);
    }
}
