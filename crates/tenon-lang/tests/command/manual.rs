//! Tests the docs: their samples, their links and the code map. `docs/internals/testing.md` says how to mark a sample.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::Project;

const NOT_RUN: [&str; 10] = ["c", "cmake", "json", "lua", "rust", "sh", "text", "toml", "ir", "xml"];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn pages_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    let files = WalkDir::new(root().join(folder)).into_iter().map(|entry| entry.unwrap().into_path());
    files.filter(|path| path.extension().is_some_and(|it| it == "md"))
}

fn pages() -> impl Iterator<Item = PathBuf> {
    pages_in("docs").chain(["README.md", "CONTRIBUTING.md"].map(|name| root().join(name)))
}

/// What the sample prints.
fn try_sample(project: &Project, name: Option<&str>, words: &[&str], code: &str) -> String {
    let target = words.iter().find_map(|word| word.strip_prefix("target="));
    let board = words.iter().find_map(|word| word.strip_prefix("board=")).map(|board| format!("--board {board}"));
    let flags = board.or(target.map(|target| format!("--target {target}"))).unwrap_or_default();
    let is_refused = words.contains(&"refused");
    let verb = if code.contains("fn main(") && name.is_none() && target.is_none() { "run" } else { "check" };
    let warnings = if words.contains(&"warns") { "TENON_NO_WARNINGS=" } else { "" };
    let ran = project.shell(&format!("{warnings} tenon {verb} {} {flags} 2>&1", name.unwrap_or("main.tn")));
    assert!(ran.status == Some(is_refused.into()), "{code}\n{}", ran.stdout);
    for (_, message) in code.lines().filter_map(|line| line.split_once("// error: ")) {
        let mut errors = ran.stdout.lines().filter_map(|line| line.strip_prefix("error: "));
        assert!(errors.any(|error| error.starts_with(message)), "{code}\n{}", ran.stdout);
    }
    ran.stdout.trim_end().lines().map(|line| format!("{line}\n")).collect()
}

fn replay(project: &Project, transcript: &str) -> String {
    let run = |command: &str| {
        let printed = project.shell(&format!("({command}) 2>&1")).stdout;
        format!("$ {command}\n{}{}", printed.trim_end(), if printed.is_empty() { "" } else { "\n" })
    };
    transcript.lines().filter_map(|line| line.strip_prefix("$ ")).map(run).collect()
}

/// The page as it should be.
fn refreshed(path: &Path, text: &str) -> String {
    let (mut project, mut printed) = (Project::new(), String::new());
    let mut parts: Vec<String> = text.split("\n```").map(str::to_owned).collect();
    for fenced in parts.iter_mut().skip(1).step_by(2) {
        let (info, code) = fenced.split_once('\n').unwrap_or((fenced, ""));
        let (words, code) = (Vec::from_iter(info.split(' ')), format!("{code}\n"));
        let name = words.iter().copied().find(|word| word.contains('.'));
        if words[0] == "tenon" || name.is_some() {
            project = project.and(name.unwrap_or("main.tn"), &code);
        }
        match words[0] {
            "tenon" => printed = try_sample(&project, name, &words, &code),
            "output" => *fenced = format!("{info}\n{}", printed.trim_end()),
            "console" => *fenced = format!("{info}\n{}", replay(&project, &code).trim_end()),
            other => assert!(NOT_RUN.contains(&other), "{}: say what this fence holds:\n{code}", path.display()),
        }
    }
    parts.join("\n```")
}

#[test]
fn every_sample_does_what_its_page_says() {
    for path in pages() {
        let text = std::fs::read_to_string(&path).unwrap();
        let wanted = refreshed(&path, &text);
        if std::env::var_os("TENON_BLESS").is_some() {
            std::fs::write(&path, &wanted).unwrap();
        } else if let Some(lines) = text.lines().zip(wanted.lines()).find(|(written, found)| written != found) {
            panic!("{} has {:?} in place of {:?}; run with TENON_BLESS=1", path.display(), lines.0, lines.1);
        }
    }
}

/// The page's lines, without its fenced blocks.
fn prose(path: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(path).unwrap();
    text.split("\n```").step_by(2).flat_map(str::lines).map(str::to_owned).collect()
}

/// Where the page's links lead, as they are written.
fn links(path: &Path) -> Vec<String> {
    let without_code: String = prose(path).join("\n").split('`').step_by(2).collect();
    without_code.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0.to_owned())).collect()
}

/// The `#fragment` that GitHub gives to each of the page's headings.
fn anchors(path: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.chars().filter(|&it| it.is_alphanumeric() || it == '-' || it == '_').collect()
    };
    prose(path).iter().filter(|line| line.starts_with('#')).map(|line| anchor(line)).collect()
}

#[test]
fn every_link_leads_to_a_file_and_its_heading() {
    let mut broken = Vec::new();
    for page in pages().chain(pages_in("crates")).chain([root().join("CHANGELOG.md")]) {
        for link in links(&page).iter().filter(|link| !link.contains("://")) {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || !(fragment.is_empty() || anchors(&target).iter().any(|it| it == fragment)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

/// The names of the folders in a folder, apart from hidden ones and Cargo's output.
fn folders_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap());
    let names = entries.filter(|entry| entry.path().is_dir()).map(|entry| entry.file_name().into_string().unwrap());
    names.filter(|name| !name.starts_with('.') && name != "target").collect()
}

#[test]
fn the_code_map_matches_the_tree() {
    let page = prose(&root().join("docs/internals/architecture.md"));
    let mut listed: Vec<&str> = Vec::new();
    for row in page.iter().filter(|line| line.starts_with("| `tenon-")) {
        let quoted: Vec<&str> = row.split('`').skip(1).step_by(2).collect();
        let (name, start) = (quoted[0], quoted[quoted.len() - 1]);
        let folder = root().join("crates").join(name);
        assert!(folder.join("src").join(start).exists(), "{name} has no {start}");

        let manifest = std::fs::read_to_string(folder.join("Cargo.toml")).unwrap();
        let dependencies = manifest.split("\n[").find(|table| table.starts_with("dependencies]")).unwrap_or("");
        for used in dependencies.lines().filter_map(|line| line.split(['.', ' ']).next()) {
            let is_ours = used.starts_with("tenon-") && root().join("crates").join(used).exists();
            assert!(!is_ours || listed.contains(&used), "{name} uses {used}, which is not above it in the code map");
        }
        listed.push(name);
    }
    for name in folders_in(&root().join("crates")) {
        assert!(listed.contains(&&*name), "the code map lacks {name}");
    }
    let text = page.join("\n");
    for name in folders_in(&root().join("testing")) {
        assert!(text.contains(&format!("`{name}`")), "the code map lacks testing/{name}");
    }
}

#[test]
fn the_readme_lists_every_page() {
    let listed = links(&root().join("README.md"));
    for page in pages_in("docs") {
        assert!(listed.iter().any(|link| root().join(link) == page), "the README lacks {}", page.display());
    }
}
