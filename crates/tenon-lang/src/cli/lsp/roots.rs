//! Finds the program that a file belongs to. A module's `use`s start from the root's folder, so it cannot be checked alone.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use tenon_lang::files;
use tenon_syntax::ast::{ItemKind, Linkage};

use super::workspace::Workspace;

/// How many folders above a module its root may lie.
const MAX_DEPTH: usize = 8;

#[derive(Default)]
struct Links {
    /// It has a `main` or an `export`.
    is_entry: bool,
    /// The files that its `use`s may mean, from the root's folder.
    modules: Vec<String>,
}

fn links(workspace: &Workspace, path: &Path) -> Links {
    let mut links = Links::default();
    let sources = workspace.alone(path).unwrap_or_default();
    for item in sources.files().iter().flat_map(|file| tenon_syntax::parse_file(file).0.items) {
        match item.kind {
            ItemKind::Function(it) => {
                links.is_entry |= sources.text(it.name) == "main" || it.linkage == Linkage::Export
            }
            ItemKind::Use(import) => {
                let names: Vec<&str> = import.path.iter().map(|&name| sources.text(name)).collect();
                // The last name may be an item's.
                links.modules.extend([&names[..], &names[..names.len() - 1]].map(|path| path.join("/") + ".tn"));
            }
            _ => {}
        }
    }
    links
}

/// How many files the program of `root` has, if `file` is among them.
fn size_if_it_uses(workspace: &Workspace, root: &Path, file: &Path) -> Option<usize> {
    let (mut seen, mut waiting) = (FxHashSet::from_iter([root.to_owned()]), vec![root.to_owned()]);
    while let Some(next) = waiting.pop() {
        let used = links(workspace, &next).modules.into_iter().map(|module| files::module_path(root, &module));
        waiting.extend(used.filter(|path| workspace.exists(path) && seen.insert(path.clone())));
    }
    seen.contains(file).then_some(seen.len())
}

/// The file itself if it has a `main`; otherwise the file in its folder or above that uses it and the most others.
pub fn root_of(workspace: &Workspace, file: &Path) -> PathBuf {
    if links(workspace, file).is_entry {
        return file.to_owned();
    }
    let mut best = ((false, 0), file.to_owned());
    for folder in file.ancestors().skip(1).take(MAX_DEPTH) {
        for root in workspace.sources_in(folder) {
            let Some(size) = size_if_it_uses(workspace, &root, file) else { continue };
            let merit = (links(workspace, &root).is_entry, size);
            if merit > best.0 {
                best = (merit, root);
            }
        }
        if let ((true, _), _) = best {
            break;
        }
    }
    best.1
}
