//! Keeps libraries that the program does not import from directly, but that its other libraries need.
//!
//! A library may not list all of its dependencies, and the loader does not search the program's rpath for those that it
//! does list. In both cases the program must load them itself.

use rustc_hash::FxHashSet;
use tenon_base::Span;
use tenon_image::{Export, Object};

use super::{Linker, assumed_name, c_libraries};
use crate::toolchain::libraries::{Found, is_part_of_c_library};

/// The symbols and libraries that the loaded libraries import.
#[derive(Default)]
struct Dependencies {
    symbols: FxHashSet<String>,
    sonames: FxHashSet<String>,
    /// Some library could not be inspected, so it may need any of the others.
    is_open: bool,
}

impl<'a> Linker<'a> {
    /// `named` has each `@link` of the program, and whether the program uses an import that it is attached to.
    pub(super) fn keep_indirect_libraries(&mut self, named: &[(&'a str, bool)], object: &mut Object) {
        let target = self.target;
        if named.iter().all(|&(name, _)| is_part_of_c_library(name, target)) {
            return;
        }
        let is_usable = |name: &str| !is_part_of_c_library(name, target) || c_libraries(target).contains(&name);
        let mut waiting: Vec<(&str, bool)> = named.iter().copied().filter(|&(name, _)| is_usable(name)).collect();
        waiting.iter().for_each(|&(name, _)| _ = self.open(name, Span::NONE));
        let loaded: FxHashSet<String> = object.libraries.values().chain(&object.other_libraries).cloned().collect();
        let mut needs = Dependencies::default();
        loop {
            let count = waiting.len();
            waiting.retain(|&(name, is_reached)| {
                let files = &self.libraries[name];
                if files.is_empty() {
                    let is_kept = is_reached || loaded.contains(&assumed_name(name, target));
                    object.other_libraries.extend(is_kept.then(|| assumed_name(name, target)));
                    needs.is_open |= is_kept;
                    return !is_kept;
                }
                let kept: Vec<&Found> = files
                    .iter()
                    .filter(|found| loaded.contains(&found.soname()) || needs.is_met_by(found, is_reached))
                    .collect();
                kept.iter().for_each(|found| self.load(found, &mut needs, object));
                kept.is_empty()
            });
            if waiting.len() == count {
                return;
            }
        }
    }

    /// Makes the program load a library, and adds its imports, and those of its dependencies, to `needs`.
    fn load(&self, found: &Found, needs: &mut Dependencies, object: &mut Object) {
        object.other_libraries.insert(found.soname());
        self.add_search_path(found, object);
        let mut pending = needs.add(found);
        while let (Some(soname), Some(toolchain)) = (pending.pop(), self.toolchain) {
            if c_libraries(self.target).iter().any(|name| assumed_name(name, self.target) == soname) {
                continue;
            }
            // A dependency that cannot be found or read on this machine is left to the loader.
            for inner in toolchain.find_library(&soname).unwrap_or_default() {
                pending.extend(needs.add(&inner));
                if self.add_search_path(&inner, object) {
                    object.other_libraries.insert(soname.clone());
                }
            }
        }
    }
}

impl Dependencies {
    /// Returns the sonames that are new.
    fn add(&mut self, found: &Found) -> Vec<String> {
        self.symbols.extend(found.library.imports.iter().cloned());
        found.library.needed.iter().filter(|&soname| self.sonames.insert(soname.clone())).cloned().collect()
    }

    fn is_met_by(&self, found: &Found, is_reached: bool) -> bool {
        let exports = &found.library.exports;
        let is_shared = |export: &Export| *export != Export::Static;
        self.symbols.iter().any(|symbol| exports.get(symbol).is_some_and(is_shared))
            || self.is_open && is_reached && exports.values().any(is_shared)
    }
}
