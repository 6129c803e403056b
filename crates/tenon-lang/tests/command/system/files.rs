//! Trees that are very deep, or that change meanwhile.

use std::sync::atomic::{AtomicBool, Ordering};

use rustix::fs::{CWD, RenameFlags, renameat_with};

use crate::Project;

#[test]
fn a_deep_tree_is_walked_as_find_does_and_removed_with_few_descriptors() {
    let project = Project::with(
        "use std.fs;
        fn main(): void! {
            for path in fs.walk(\"top\")? { println(&path); }
            return fs.remove_all(\"top\");
        }",
    );
    let dig = "import os\nfor name in ['top'] + ['dd'] * 2500: os.mkdir(name); os.chdir(name); os.makedirs('e/f'); os.symlink('..', 'up')";
    project.shell(&format!("tenon build main.tn && python3 -c \"{dig}\" && find top | LC_ALL=C sort >theirs")).output();
    project.shell("(ulimit -n 24; ulimit -s 128; ./main) >ours && cmp ours theirs").output();
    assert!(project.read("ours").len() > 10_000_000 && !project.path("top").exists());
}

#[test]
fn a_link_that_is_swapped_in_is_not_followed() {
    let project = Project::with(
        "use std.fs;
        fn main() {
            for _ in 0..3000 {
                _ = fs.create_dirs(\"top/place\");
                _ = fs.symlink(\"../outside\", \"top/other\");
                for found in fs.Walk.new(\"top\") { assert(!(found is ok(entry) && entry.path.ends_with(\"precious\"))); }
                _ = fs.remove_all(\"top\");
            }
        }",
    )
    .and("outside/precious", "kept");
    project.shell("tenon build main.tn").output();
    let (is_done, mut swaps) = (AtomicBool::new(false), 0);
    let (place, other) = (project.path("top/place"), project.path("top/other"));
    std::thread::scope(|scope| {
        let run = scope.spawn(|| {
            let mut ran = project.shell("./main");
            while ran.status == Some(0) && !is_done.load(Ordering::Relaxed) {
                ran = project.shell("./main");
            }
            ran
        });
        while !run.is_finished() {
            swaps += u32::from(renameat_with(CWD, &place, CWD, &other, RenameFlags::EXCHANGE).is_ok());
            is_done.store(swaps > 1000, Ordering::Relaxed);
        }
        run.join().unwrap().output();
    });
    assert_eq!(project.read("outside/precious"), b"kept");
}

#[test]
fn info_agrees_with_stat_and_a_failed_replace_leaves_the_old_file() {
    let project = Project::with(
        "use std.fs;
        fn main(): void! {
            for path in [\"file\", \"link\", \"pipe\"] {
                let info = fs.info(path)?;
                println(\"${info.size()} ${info.permissions():o} ${info.modified().as_nanos()}\");
            }
            assert(fs.info(\"pipe\")?.kind() == .Other && fs.replace(\"pipe\", &[]).is_error());
            assert(fs.replace(\"file\", &Vec.filled(0 as u8, 1 << 20)).is_error());
        }",
    )
    .and("file", "old");
    project.shell("tenon build main.tn && ln -s file link && mkfifo pipe && chmod 2640 file").output();
    let theirs = project.shell("stat -c '%s %a %.9Y' file link pipe | tr -d .").output();
    assert_eq!(project.shell("trap '' XFSZ; ulimit -f 8; ./main").output(), theirs);
    assert_eq!(project.read("file"), b"old");
    assert_eq!(project.names(), ["file", "link", "main", "main.tn", "pipe"]);
}

#[test]
fn a_dropped_writer_that_cannot_write_stops_the_program() {
    let project = Project::with(
        "use std.fs;
        use std.io;
        fn main(): void! { io.BufferedWriter.new(fs.File.create(\"/dev/full\")?).print(\"lost\")?; }",
    );
    project.shell("tenon run main.tn -O0").fails(101, "could not write: io.full: cannot write /dev/full");
}
