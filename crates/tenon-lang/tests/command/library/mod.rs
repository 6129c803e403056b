//! The library on its worst inputs: the heap's use of memory, the seed of maps, and text that is not UTF-8.

mod formats;
mod unicode;

use crate::Project;

fn numbers(output: &str) -> Vec<u64> {
    output.split_whitespace().map(|word| word.parse().unwrap()).collect()
}

#[test]
fn the_heap_stays_within_twice_the_peak_of_glibc() {
    let project = Project::with(include_str!("patterns.tn")).and("twin.c", include_str!("patterns.c"));
    project.shell("tenon build main.tn && gcc -O1 twin.c -o twin").output();
    let patterns = "up down survivors-up survivors-down rare-survivors large-up large-down churn grow";
    for pattern in patterns.split(' ') {
        let peaks = numbers(&project.shell(&format!("./main {pattern} && ./twin {pattern}")).output());
        assert!(peaks[0] < 2 * peaks[1], "{pattern}: {peaks:?} KiB");
    }
}

#[test]
fn freed_memory_goes_back_to_the_system() {
    // The few blocks that stay keep every chunk mapped.
    let project = Project::with(
        r#"use std.fs; use std.process;
        fn show_resident(): void! {
            let status = fs.read_text("/proc/self/status")?;
            println(status.split_once("VmRSS:")!.1.words().next()!);
        }
        fn main(): void! {
            let size = usize.parse(process.args()[1])?;
            var blocks: Vec<Vec<u8>> = Vec.new();
            for _ in 0..(64 << 20) / size { blocks.push(Vec.filled(1, size)); }
            show_resident()?;
            var kept: Vec<Vec<u8>> = Vec.new();
            for (index, block) in blocks.into_iter().enumerate() {
                if size < 10_000 && index % (900_000 / size) == 0 { kept.push(move block); }
            }
            show_resident()?;
            assert(kept.iter().all(|block| block[size - 1] == 1));
        }"#,
    );
    project.shell("tenon build main.tn").output();
    for size in [100, 3000, 100_000, 1_000_000] {
        let resident = numbers(&project.shell(&format!("./main {size}")).output());
        assert!(resident[1] < resident[0] / 4, "blocks of {size}: {resident:?} KiB");
    }
}

#[test]
fn maps_have_a_seed_for_each_process_and_a_new_hasher_has_none() {
    let project = Project::with(
        r#"@derive(Eq) struct Spy {}
        impl Hash for Spy {
            fn hash(&self, state: &+Hasher) { state.write("key".bytes()); println("${state.finish()}"); }
        }
        fn main() {
            var map: Map<Spy, i32> = Map.new();
            map.insert(Spy {}, 1);
            var hasher = Hasher.new();
            Spy {}.hash(&+hasher);
        }"#,
    );
    let hashes = numbers(&project.shell("tenon build main.tn && ./main && ./main").output());
    assert_ne!(hashes[0], hashes[2]);
    assert_eq!(hashes[1], hashes[3]);
}

/// Builds `./main`, which runs `body` for each `text` and `part` among its arguments, and then runs the Python script.
fn check_pairs_with_python(oracle: &str, body: &str) {
    let source = format!(
        "use std.process;
        fn main() {{
            for pair in process.args()[1..].chunks(2) {{
                let (text, part) = (pair[0], pair[1]);
                {body}
            }}
        }}"
    );
    Project::with(source).and("oracle.py", oracle).shell("tenon build main.tn && python3 oracle.py").output();
}

/// Python's `surrogateescape` also makes a character of each stray byte.
#[test]
fn text_that_is_not_utf8_behaves_as_in_python() {
    let oracle = r#"
import os, random, subprocess
random.seed(1)
pieces = [b"a", b".", b"\xa3", b"\xa9", b"\xc3", b"\xe2", b"\x82", b"\xf0\x9f", b"\x98\x80", b"\xed\xa0\x80", b"\xff", "é€".encode()]
def some(most): return b"".join(random.choices(pieces, k=random.randint(1, most)))
pairs = [(some(8), some(2)) for _ in range(3000)]
lines = subprocess.check_output([b"./main"] + [text for pair in pairs for text in pair], text=True).splitlines()
assert len(lines) == len(pairs)
for pair, line in zip(pairs, lines):
    text, part = (raw.decode("utf-8", "surrogateescape") for raw in pair)
    def size(text): return len(text.encode("utf-8", "surrogateescape"))
    def offset(at): return size(text[:at]) if at >= 0 else 99
    ends = [size(text[:at]) for at in range(len(text) + 1)]
    answers = [ends, ends[-2::-1], [size(each) for each in text], [size(each) for each in text.split(part)]]
    answers += [offset(text.find(part)), offset(text.rfind(part)), int(text.startswith(part)), int(text.endswith(part))]
    answers += [size(text.rjust(40))]
    assert line == " ".join(map(str, answers)), (pair, line, answers)
"#;
    check_pairs_with_python(
        oracle,
        r#"let ends = (0..text.len() + 1).filter(|at| text.is_char_boundary(*at)).collect();
        for end in ends {
            var start = text.to_string();
            start.truncate(end);
            assert(start.bytes() == &text.bytes()[..end] && "${&text[..end]}${&text[end..]}" == text);
        }
        var left = text.to_string();
        var lengths: Vec<usize> = Vec.new();
        while left.pop().is_some() { lengths.push(left.len()); }
        print("${ends} ${lengths} ");
        for separator in ["", part] { print("${text.split(separator).map(|each| each.len()).collect()} "); }
        print("${text.find(part) otherwise 99} ${text.rfind(part) otherwise 99} ");
        println("${text.starts_with(part) as u8} ${text.ends_with(part) as u8} ${"${text:40}".len()}");"#,
    );
}

/// A long part that almost matches in many places is what makes a search change to its second algorithm.
#[test]
fn searches_in_repetitive_text_agree_with_python() {
    let oracle = r#"
import random, subprocess
random.seed(2)
def spoil(text, times):
    for _ in range(times):
        at = random.randrange(len(text))
        text = text[:at] + random.choice(["a", "b", "c", "", "ab"]) + text[at + 1:]
    return text
pairs = []
for _ in range(2500):
    unit = "".join(random.choices("aab", k=random.randint(1, 6)))
    part = spoil((unit * 60)[:random.randint(36, 60)], random.randint(0, 2))
    def filler(): return spoil((unit * 150)[:random.randint(50, 150)], random.randint(0, 6))
    pairs.append((filler() + random.choice([part, "", part[:-1], part + part[9:]]) + filler(), part))
lines = subprocess.check_output(["./main"] + [text for pair in pairs for text in pair], text=True).splitlines()
assert len(lines) == len(pairs)
for (text, part), line in zip(pairs, lines):
    assert line == f"{text.find(part) % 1000} {text.rfind(part) % 1000} {text.replace(part, '-')}", (text, part, line)
"#;
    check_pairs_with_python(
        oracle,
        r#"println("${text.find(part) otherwise 999} ${text.rfind(part) otherwise 999} ${text.replace(part, "-")}");"#,
    );
}

#[test]
fn a_path_that_is_not_utf8_can_be_taken_apart() {
    let project = Project::with(
        r#"use std.path; use std.process;
        fn main() {
            let file = process.args()[1];
            println("${path.parent(file)!.bytes()} ${path.name(file).bytes()} ${path.extension(file)!.bytes()}");
        }"#,
    );
    let ran = project.shell(r#"tenon run main.tn -- "$(printf '\251/\2435.\260')""#);
    assert_eq!(ran.output(), "[169] [163, 53, 46, 176] [176]\n");
}
