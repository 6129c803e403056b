//! Hands the static libraries and objects among a program's `@link`s to `tenon-link`.

use rustc_hash::FxHashMap;
use tenon_base::{Diagnostic, ObjectFormat, Span};
use tenon_check::{Import, Link};
use tenon_image::{Export, Object, SymbolId};
use tenon_link::{Input, Request, Shared};

use super::{Linker, c_libraries};
use crate::toolchain::libraries::Found;

/// What C compilers link besides the C library. It has the unwinder.
const SHARED_SUPPORT: &str = "gcc_s";

impl<'a> Linker<'a> {
    /// Gives the imports that C's code has added, each with the file that wants it.
    pub(super) fn link_statics(
        &mut self,
        links: &'a [Link],
        declared: &FxHashMap<&str, &Import>,
        object: &mut Object,
        is_library: bool,
    ) -> Vec<(SymbolId, String, Span)> {
        let target = self.target;
        let has_statics = self.libraries.values().flatten().any(|found| found.library.is_static);
        // Without a loader, even a program that has none needs its list of constructors.
        let is_wanted = target.format == ObjectFormat::Elf && (has_statics || !target.loads_libraries());
        if !is_wanted || links.is_empty() || object.imports().is_empty() && !is_library {
            return Vec::new();
        }
        let defaults = c_libraries(target).iter().chain([&SHARED_SUPPORT]).filter(|_| target.loads_libraries());
        defaults.clone().for_each(|name| _ = self.open(name, Span::NONE));
        // glibc's `libc.a` works only with its own start-up code.
        let support: &[&str] = if target.is_chip() { &["libc.a", "libm.a", "libgcc.a"] } else { &["libgcc.a"] };
        let support = support.iter().filter_map(|name| self.toolchain?.support_library(name));
        self.support = support.collect();

        let files = |name: &str| self.libraries.get(name).into_iter().flatten();
        let named = links.iter().flat_map(|link| files(&link.library).map(|found| (found, link.span)));
        let others = defaults.flat_map(|name| files(name)).chain(&self.support).map(|found| (found, Span::NONE));
        let mut all: Vec<(&Found, Span)> = Vec::new();
        for (found, span) in named.chain(others) {
            if all.iter().all(|(known, _)| !same_file(known, found)) {
                all.push((found, span));
            }
        }
        let (statics, shared): (Vec<_>, Vec<_>) = all.into_iter().partition(|(found, _)| found.library.is_static);
        let inputs: Vec<Input> = (statics.iter())
            .map(|(found, span)| Input {
                name: found.path.display().to_string(),
                bytes: &found.bytes,
                is_fallback: *span == Span::NONE,
            })
            .collect();
        let prefers_shared = |name: &str| {
            let mut files =
                declared.get(name).into_iter().flat_map(|it| &it.links).flat_map(|link| files(&link.library));
            files.find_map(|found| found.library.exports.get(name)).is_some_and(|export| *export != Export::Static)
        };
        let shared = |name: &str| shared.iter().find_map(|(found, _)| describe(found, name));
        let request = Request { inputs: &inputs, shared: &shared, prefers_shared: &prefers_shared, is_library };
        let span = |input: usize| Some(statics[input].1).filter(|&span| span != Span::NONE).unwrap_or(links[0].span);
        let (mut needs, mut errors) = (Vec::new(), Vec::new());
        match tenon_link::link(object, &request) {
            Ok(found) => {
                for need in found {
                    let is_missing =
                        need.is_missing || !target.loads_libraries() && !object.weak_imports.contains(&need.symbol);
                    match is_missing {
                        true => errors.push(undefined(&object.symbols[need.symbol].name, &need.file, span(need.input))),
                        false => needs.push((need.symbol, need.file, span(need.input))),
                    }
                }
            }
            Err(error) => {
                let diagnostic = Diagnostic::error(span(error.input), format!("cannot link {}", error.file));
                errors.push(error.reason.lines().fold(diagnostic, Diagnostic::note));
            }
        }
        self.diagnostics.extend(errors.into_iter().take(MOST_ERRORS));
        needs
    }

    /// Finds the shared library of each import that C's code has added.
    pub(super) fn bind_needs(&mut self, needs: &[(SymbolId, String, Span)], links: &[Link], object: &mut Object) {
        let known = self.diagnostics.len();
        let mut links = links.to_vec();
        if self.libraries.get(SHARED_SUPPORT).is_some_and(|files| !files.is_empty()) {
            links.push(Link { library: SHARED_SUPPORT.to_owned(), span: Span::NONE });
        }
        for (symbol, file, span) in needs.iter().filter(|_| self.target.loads_libraries()).collect::<Vec<_>>() {
            let (name, before) = (object.symbols[*symbol].name.clone(), self.diagnostics.len());
            let is_thread_local = object.thread_local_imports.contains(symbol);
            self.bind(&Import { is_thread_local, ..Import::new(&name, *span, links.clone(), true) }, *symbol, object);
            if self.diagnostics.len() > before {
                self.diagnostics[before] = undefined(&name, file, *span);
            }
        }
        self.diagnostics.truncate(known + MOST_ERRORS);
    }
}

/// One library that is left out can leave hundreds of symbols undefined.
const MOST_ERRORS: usize = 5;

fn same_file(a: &Found, b: &Found) -> bool {
    a.path.file_name() == b.path.file_name() && a.path.canonicalize().ok() == b.path.canonicalize().ok()
}

fn undefined(symbol: &str, file: &str, span: Span) -> Diagnostic {
    Diagnostic::error(span, format!("nothing defines `{}`, which {file} needs", symbol.escape_debug()))
        .note("name the library that has it with another `@link`, or `export` it")
}

fn describe(found: &Found, name: &str) -> Option<Shared> {
    const MAX_ALIGN: u32 = 6;
    let variables = &found.library.variables;
    Some(match (found.library.exports.get(name)?, variables.get(name)) {
        (Export::ThreadLocal, _) => Shared::ThreadLocal,
        (_, Some(&(address, size))) => {
            let names = variables.iter().filter(|(_, other)| **other == (address, size)).map(|(name, _)| name.clone());
            Shared::Variable { size, align: 1 << address.trailing_zeros().min(MAX_ALIGN), names: names.collect() }
        }
        _ => Shared::Function,
    })
}
