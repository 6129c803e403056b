//! Objects, libraries and headers in the hands of other people's tools.

use std::collections::BTreeSet;

use tenon_abi::{Architecture, Target};
use tenon_base::OptLevel;
use tenon_lang::Emit;
use tenon_proof::{both_ways, tenon};
use tenon_rig::{Result, Rig, Tool, succeed};

use crate::project::{Project, formats, outputs, program};

const TOUR: (&str, &str) = program!("tour");
/// The brackets are C's, which it writes with no buffer.
const TOUR_OUTPUT: &str = "[hello, world]\n";

const LINUX: [Rig; 3] = [Rig::new(Target::X86_64Linux), Rig::new(Target::Aarch64Linux), Rig::new(Target::ArmLinux)];

/// Debian's Xtensa C has no routines for floats that these programs could link.
fn rigs_with_floats() -> impl Iterator<Item = Rig> {
    both_ways::rigs().filter(|rig| rig.target.architecture() != Architecture::Xtensa)
}

#[test]
fn c_uses_every_kind_of_export_through_the_header() -> Result<()> {
    rigs_with_floats().try_for_each(|rig| {
        assert_eq!(outputs(rig, TOUR)?, [TOUR_OUTPUT; 2], "{rig}");
        Ok(())
    })
}

#[test]
fn headers_are_clean_c_and_cpp_on_every_target() -> Result<()> {
    for rig in both_ways::rigs() {
        let project = Project::new(rig)?;
        project.write("tenon.h", tenon::header(rig.target, TOUR.0)?)?;
        let source = project.write("twice.c", "#include \"tenon.h\"\n#include \"tenon.h\"\n")?;
        let dialects: &[&[&str]] = &[&["-std=c99"], &["-std=c2x"], &["-xc++", "-std=c++20"]];
        for &dialect in dialects.iter().filter(|dialect| rig.is_clang() || dialect.len() == 1) {
            let strict = ["-fsyntax-only", "-fno-builtin", "-Wall", "-Wextra", "-pedantic", "-Werror"];
            succeed(rig.compiler()?.args(strict).args(dialect).arg(&source))?;
        }
    }
    Ok(())
}

#[test]
fn gnu_ld_and_lld_link_every_kind_of_program() -> Result<()> {
    for rig in LINUX {
        let project = Project::new(rig)?;
        let (main, object) =
            (project.c(TOUR.0, TOUR.1)?, project.tenon("tour.o", OptLevel::Speed, Emit::Object, TOUR.0)?);
        // GCC looks for a linker under its plain name, in the folders that -B gives.
        std::os::unix::fs::symlink(Tool::LLD.path()?, project.path("ld.lld"))?;
        let folder = format!("-B{}", project.path("").display());
        for linker in ["-fuse-ld=bfd", "-fuse-ld=lld"] {
            let strict = [&folder, linker, "-Wl,--fatal-warnings,-z,text"];
            for kind in ["-pie", "-no-pie", "-static"] {
                assert_eq!(project.link_and_run(&[&main, &object], &[&strict[..], &[kind]].concat())?, TOUR_OUTPUT);
            }
            let shared = project.path("libtour.so");
            assert_eq!(rig.link(&[&object], &shared, &[&strict[..], &["-shared"]].concat())?, "");
            assert_eq!(project.link_and_run(&[&main, &shared], &strict)?, TOUR_OUTPUT);
        }
    }
    Ok(())
}

#[test]
fn a_static_library_links_like_its_object() -> Result<()> {
    formats().try_for_each(|rig| {
        let project = Project::new(rig)?;
        let library = project.tenon("libtour.a", OptLevel::Size, Emit::StaticLibrary, TOUR.0)?;
        assert_eq!(project.link_and_run(&[&project.c(TOUR.0, TOUR.1)?, &library], &[])?, TOUR_OUTPUT);
        Ok(())
    })
}

/// Each has its own runtime and a private function of the same name, and shows others only its export.
#[test]
fn two_objects_link_side_by_side() -> Result<()> {
    let source = |name: &str| {
        format!(
            "@noinline fn words(): Vec<String> {{ var all: Vec<String> = Vec.new(); all.push(\"{name}\"); return all; }}\n\
             export fn {name}(index: usize) {{ println(&words()[index]); }}"
        )
    };
    formats().try_for_each(|rig| {
        let project = Project::new(rig)?;
        let [left, right] = ["left", "right"]
            .map(|name| project.tenon(&format!("{name}.o"), OptLevel::Speed, Emit::Object, &source(name)));
        let (left, right) = (left?, right?);
        let c = "#include \"tenon.h\"\nvoid right(size_t);\nint main(void) { left(0), right(0), left(0); return 0; }";
        assert_eq!(
            project.link_and_run(&[&project.c(&source("left"), c)?, &left, &right], &[])?,
            "left\nright\nleft\n"
        );
        let names = succeed(Tool::new("llvm-nm-19", "llvm-19").command()?.arg("-gjU").arg(&left))?.text();
        assert_eq!(names.trim_start_matches('_'), "left\n", "{rig}");
        Ok(())
    })
}

#[test]
fn an_object_may_be_the_whole_program() -> Result<()> {
    let source = "export fn main(count: c_int, _arguments: **u8): c_int { println(\"${count}\"); return 0; }";
    formats().try_for_each(|rig| {
        let project = Project::new(rig)?;
        assert_eq!(
            project.link_and_run(&[&project.tenon("main.o", OptLevel::Speed, Emit::Object, source)?], &[])?,
            "1\n"
        );
        Ok(())
    })
}

#[test]
fn an_object_cannot_export_what_its_runtime_imports() {
    let source = "export fn write() { println(\"never\"); }";
    let error = tenon::build(Target::Arm64Darwin, OptLevel::None, Emit::Object, source).unwrap_err();
    assert!(error.0.contains("`write` cannot be exported on arm64-darwin"), "{error}");
}

/// The Mach-O loader has no threads.
#[test]
fn c_threads_share_the_allocator_and_the_output() -> Result<()> {
    let lines = (1..=4).flat_map(|thread| (0..200).map(move |round| format!("thread {thread} round {}", 100 * round)));
    let expected: BTreeSet<String> = lines.collect();
    for rig in LINUX.into_iter().chain([Rig::new(Target::X86_64Windows)]) {
        for output in outputs(rig, program!("threads"))? {
            assert_eq!(output.lines().count(), expected.len(), "{rig}");
            assert_eq!(output.lines().find(|&line| !expected.contains(line)), None, "{rig}");
        }
    }
    Ok(())
}

#[test]
fn an_executable_pays_for_no_lock() -> Result<()> {
    let program = "export fn work() { println(&\"text\".repeat(999)); } fn main() { work(); }";
    let project = Project::new(LINUX[0])?;
    let swaps = |emit| -> Result<bool> {
        let file = project.tenon("work", OptLevel::Speed, emit, program)?;
        let listing = succeed(crate::project::OBJDUMP.command()?.arg("-d").arg(file))?.text();
        Ok(listing.lines().any(|line| line.contains("xchg") && line.contains('(')))
    };
    assert_eq!((swaps(Emit::Object)?, swaps(Emit::Executable)?), (true, false));
    Ok(())
}
