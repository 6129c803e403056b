//! The programs in `examples/`, each against a tool that does the same job where there is one.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::Project;

pub fn example(name: &str) -> String {
    format!("'{}/../../examples/{name}.tn'", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn hello_greets() {
    assert_eq!(Project::new().shell(&format!("tenon run {}", example("hello"))).output(), "Hello, world!\n");
}

#[test]
fn wc_counts_as_coreutils_does() {
    let project = Project::new().and("a", "one two\n\tthree  \r\n\nfour").and("b", "word ".repeat(30_000)).and("c", "");
    project.shell(&format!("tenon build {}", example("wc"))).output();
    for arguments in ["a b c", "<b", "absent a"] {
        let [ours, theirs] = ["./wc", "LC_ALL=C wc"].map(|wc| project.shell(&format!("{wc} {arguments}")));
        assert_eq!(ours.status, theirs.status);
        assert!(ours.stdout.split_whitespace().eq(theirs.stdout.split_whitespace()), "{ours:?} {theirs:?}");
    }
}

#[test]
fn json_indents_as_serde_does() {
    let text = r#" {"name":"é \"x\"\n","items":[1,-2.5,true,null,[],{},[{"a":[0]}]]} "#;
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");
    let ran = Project::new().shell_with_input(&format!("tenon run '{examples}/jsonfmt' --locked"), text);
    assert_eq!(ran.output(), format!("{:#}\n", serde_json::from_str::<serde_json::Value>(text).unwrap()));
    let tested = Project::new().shell(&format!("tenon test '{examples}/json' --locked"));
    assert!(tested.output().ends_with("2 passed, 0 failed\n"));
}

#[test]
fn the_ray_tracer_draws_one_image_on_both_cpus() {
    let project = Project::new();
    let draw = |flags| {
        project.shell(&format!("tenon run {} {flags} -- image.ppm 64", example("raytracer"))).output();
        project.read("image.ppm")
    };
    let image = draw("");
    let pixels = image.strip_prefix(b"P6\n64 36\n255\n").unwrap();
    assert_eq!(pixels.len(), 64 * 36 * 3);
    assert!(pixels[2] > pixels[0], "the sky is blue");
    assert!(image == draw("-O0 --target aarch64-linux"));
}

fn output_of(name: &str) -> String {
    Project::new().shell(&format!("tenon run {}", example(name))).output()
}

#[test]
fn the_interpreter_runs_its_sample() {
    assert_eq!(output_of("interpreter"), "21\n-6765\ncannot print: `missing` is not defined\n");
}

#[test]
fn the_sorted_map_stays_sorted_and_balanced() {
    let output = output_of("sorted_map");
    assert!(
        output.contains("without [a, both, fits, glue]: holds: [2, 3], mortise: [1, 2], tenon: [1, 2]\n"),
        "{output}"
    );
    assert!(output.ends_with("500 squares, 9 levels, 31 gives 961\n"), "{output}");
}

#[test]
fn the_simulation_finds_short_orders_first_quicker() {
    let output = output_of("simulation");
    let means: Vec<&str> = output.lines().filter_map(|line| line.split("; ").nth(1)).collect();
    assert_eq!(means, ["86.0 minutes on average", "64.0 minutes on average"]);
}

#[test]
fn grep_agrees_with_gnu_grep_on_a_tree_with_a_cycle_of_links() {
    let long = format!("{}needle\n", "hay ".repeat(50_000));
    let project = Project::new()
        .and("tree/a", "needle\r\nhay\n\na.*b needle é")
        .and("tree/sub/deep/b c", b"\xff needle \0\n-x\n")
        .and("tree/sub/long", long)
        .and("tree/empty", "");
    let links =
        "ln -s .. tree/sub/up && ln -s sub tree/door && ln -s a tree/twin && ln -s self tree/self && mkfifo tree/pipe";
    project.shell(&format!("{links} && tenon build {}", example("grep"))).output();
    let searches = "-r needle tree,-rn é tree/,-rvn needle tree,-rc '' tree,-rn -- -x tree/door,'.*' tree/twin,\
        -n hay <tree/a,-c hay tree/a - <tree/a,-r absent tree,needle missing tree/a,needle tree,--recursive --line-n hay tree/a";
    for arguments in searches.split(',') {
        let run =
            |grep| project.shell(&format!("{grep} {arguments} >found; echo $?; LC_ALL=C sort found | cksum")).stdout;
        assert_eq!(run("./grep"), run("LC_ALL=C grep -Fa"), "{arguments}");
    }
}

#[test]
fn the_store_loses_no_acknowledged_write_over_200_kills() {
    let project = Project::new();
    project.shell(&format!("tenon build {}", example("store"))).output();
    let mut random = fastrand::Rng::with_seed(1);
    let mut expected: BTreeMap<u8, String> = (0..8).map(|key| (key, "none".into())).collect();
    let questions: String = expected.keys().map(|key| format!("get {key}\n")).collect();
    for round in 0..200 {
        let changes: Vec<(u8, String)> = (0..400)
            .map(|number| (random.u8(..8), format!("{round}-{number} {}", "x".repeat(random.usize(..99)))))
            .collect();
        let mut command = Command::new(project.path("store"));
        let mut store = command.arg(project.path("log")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let commands: String = changes.iter().map(|(key, value)| format!("set {key} {value}\n")).collect();
        store.stdin.as_mut().unwrap().write_all(commands.as_bytes()).unwrap();
        let mut answers = BufReader::new(store.stdout.take().unwrap()).lines();
        let early = answers.by_ref().take(random.usize(..24)).count();
        std::thread::sleep(Duration::from_micros(random.u64(..1500)));
        store.kill().unwrap();
        assert_eq!(store.wait().unwrap().code(), None);

        let acknowledged = early + answers.count();
        expected.extend(changes[..acknowledged].iter().map(|(key, value)| (*key, format!("value {value}"))));
        if round % 4 == 0 {
            // A kill does not tear a write as a power cut can.
            project.shell("printf '0123456789abcdef set 0 to' >>log").output();
        }
        let found = project.shell_with_input("./store log", &questions).output();
        // The change after the last that was acknowledged may have been made too.
        if let Some((key, value)) =
            changes.get(acknowledged).filter(|(_, value)| found.contains(&format!(" {value}\n")))
        {
            expected.insert(*key, format!("value {value}"));
        }
        assert!(found.lines().eq(expected.values()), "round {round}: {found} {expected:?}");
    }
    project.shell("sed -i 1s/set/sat/ log; ./store log").fails(1, "log is damaged at byte 0");
}

#[test]
fn hello_is_within_a_tenth_of_its_size_in_the_first_release() {
    const FIRST_RELEASE: usize = 15_304;
    let project = Project::new().and("hello.tn", include_str!("../../../../examples/hello.tn"));
    project.shell("tenon build hello.tn --target x86_64-linux").output();
    let size = project.read("hello").len();
    assert!(size <= FIRST_RELEASE * 11 / 10, "it has {size} bytes");
}
