//! The files as the editor sees them, with unsaved buffers overriding the disk, and the programs that they belong to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsp_types::{self as lsp, Location, TextDocumentContentChangeEvent as Change, Uri};
use rustc_hash::FxHashMap;
use tempfile::TempDir;
use tenon_base::{Diagnostic, FileId, SourceFile, SourceMap, Span, Target};
use tenon_check::{HeaderRequest, Input, Program};
use tenon_editor::Symbol;
use tenon_lang::{Source, files, library};
use tenon_package::{Layout, MANIFEST};

use super::analysis::Analysis;
use super::disk::Disk;
use super::packages::Packages;
use super::protocol::Lines;
use super::roots::{self, Links};
use super::uris::{self, Spellings};
use crate::cli::thread_pool;

pub struct Workspace {
    /// Whether a source has changed since the last diagnostics were sent.
    pub has_changed: bool,
    pub packages: Packages,
    pub target: Target,
    disk: Disk,
    spellings: Spellings,
    threads: Arc<rayon::ThreadPool>,
    /// Runs work that no request is waiting for.
    background: rayon::ThreadPool,
    buffers: BTreeMap<PathBuf, String>,
    /// Each open file's [`Links`] when `roots` was last computed. If they change, `roots` is stale.
    links: FxHashMap<PathBuf, Links>,
    roots: FxHashMap<PathBuf, PathBuf>,
    analyses: FxHashMap<PathBuf, Arc<Analysis>>,
    /// Editors can open only real files, so embedded sources such as the library's are copied here when needed.
    copies: TempDir,
    /// Where the files of git dependencies are.
    cache: Option<PathBuf>,
}

/// A program as the checker leaves it, which is less work than an [`Analysis`].
pub struct Checked {
    pub program: Arc<Program>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Workspace {
    pub fn new(target: Target, disk: Disk) -> Result<Workspace, String> {
        let copies = tempfile::tempdir().map_err(|error| format!("cannot make a folder: {}", files::cause(&error)))?;
        let (threads, background) = (Arc::new(thread_pool(None)?), thread_pool(Some(1))?);
        let (spellings, buffers, links, roots, analyses) = Default::default();
        let has_changed = false;
        Ok(Workspace {
            has_changed,
            packages: Packages::default(),
            cache: tenon_package::cache_folder().ok(),
            target,
            disk,
            spellings,
            threads,
            background,
            buffers,
            links,
            roots,
            analyses,
            copies,
        })
    }

    pub fn threads(&self) -> Arc<rayon::ThreadPool> {
        self.threads.clone()
    }

    /// The file that the editor means. An open file keeps the spelling that it was opened with.
    pub fn path(&mut self, uri: &Uri) -> PathBuf {
        let path = uris::path(uri);
        if !self.buffers.contains_key(&path) {
            self.spellings.learn(uri);
        }
        path
    }

    pub fn open(&mut self, params: lsp::DidOpenTextDocumentParams) {
        let lsp::TextDocumentItem { uri, text, .. } = params.text_document;
        self.spellings.learn(&uri);
        self.buffers.insert(uris::path(&uri), text);
        self.reread();
    }

    pub fn close(&mut self, params: lsp::DidCloseTextDocumentParams) {
        self.buffers.remove(&uris::path(&params.text_document.uri));
        self.reread();
    }

    pub fn edit(&mut self, params: lsp::DidChangeTextDocumentParams) {
        let path = uris::path(&params.text_document.text_document_identifier.uri);
        let Some(text) = self.buffers.get_mut(&path) else { return };
        for change in params.content_changes {
            match change {
                Change::TextDocumentContentChangeWholeDocument(whole) => *text = whole.text,
                Change::TextDocumentContentChangePartial(part) => {
                    let lines = Lines::new(text);
                    let (start, end) = (lines.offset(part.range.start), lines.offset(part.range.end));
                    text.replace_range(start..end.max(start), &part.text);
                }
            }
        }
        if path.ends_with(MANIFEST) {
            return self.reread();
        }
        // Looking for roots is slow, and few edits can move a file to another program.
        let links = self.threads.install(|| Links::of(self, &path));
        if self.links.get(&path) != Some(&links) {
            self.roots.clear();
            self.links.insert(path, links);
        }
        self.forget_analyses();
    }

    pub fn notice_disk_changes(&mut self) {
        if self.disk.poll() {
            self.reread();
        }
    }

    pub fn reread(&mut self) {
        self.packages.forget();
        self.roots.clear();
        self.links.clear();
        self.forget_analyses();
    }

    fn forget_analyses(&mut self) {
        self.analyses.clear();
        self.disk.forget_failures();
        self.has_changed = true;
    }

    /// Reads a buffer or a file, without any byte-order mark, as the compiler does.
    pub fn read(&self, path: &Path) -> Result<Source, String> {
        let Source { name, text } = match self.buffers.get(path) {
            Some(text) => Source { name: path.display().to_string(), text: text.clone() },
            None => self.disk.read(path)?,
        };
        Ok(Source { name, text: text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text) })
    }

    /// The lines of a file's text. A byte-order mark is a column only if the editor has sent it as part of the text.
    pub fn lines<'a>(&self, path: &Path, text: &'a str) -> Lines<'a> {
        Lines::new(text).after_mark(self.buffers.get(path).is_some_and(|buffer| buffer.starts_with('\u{feff}')))
    }

    pub fn uri(&self, path: &Path) -> Option<Uri> {
        self.spellings.uri(path)
    }

    /// A source map that holds only this file.
    pub fn alone(&self, path: &Path) -> Option<SourceMap> {
        let (Source { name, text }, mut sources) = (self.read(path).ok()?, SourceMap::default());
        sources.add(name, text).map(|_| sources)
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.buffers.contains_key(path) || self.disk.is_file(path)
    }

    pub fn sources_in(&self, folder: &Path) -> BTreeSet<PathBuf> {
        let saved = self.disk.sources_in(folder).into_iter();
        let open = self.buffers.keys().filter(|path| path.parent() == Some(folder)).cloned();
        saved.chain(open).filter(|path| path.extension().is_some_and(|it| it == "tn") && self.exists(path)).collect()
    }

    pub fn open_uris(&self) -> impl Iterator<Item = Uri> {
        self.buffers.keys().filter_map(|path| self.spellings.uri(path))
    }

    /// Whether the file is the compiler's or a git dependency's. It is checked only as part of the user's programs.
    fn is_borrowed(&self, path: &Path) -> bool {
        path.starts_with(&self.copies) || self.cache.as_ref().is_some_and(|cache| path.starts_with(cache.join("git")))
    }

    /// Whether the file is the user's to change.
    pub fn is_editable(&self, path: &Path) -> bool {
        (path.is_absolute() || self.buffers.contains_key(path)) && !self.is_borrowed(path)
    }

    /// The user's open source files.
    pub fn open_files(&self) -> Vec<PathBuf> {
        self.buffers.keys().filter(|path| !self.is_borrowed(path) && !path.ends_with(MANIFEST)).cloned().collect()
    }

    pub fn root_of(&mut self, path: &Path) -> PathBuf {
        if !self.roots.contains_key(path) {
            let root = self.threads.install(|| roots::root_of(self, path));
            self.roots.insert(path.to_owned(), root);
        }
        self.roots[path].clone()
    }

    /// Calls `ask` with the checker's input for the program of `root`. `replaced` overrides the files with those names.
    pub fn with_input<T>(&self, root: &Path, replaced: &[Source], ask: impl FnOnce(Input) -> T) -> Option<T> {
        self.with_input_for(self.target, &self.layout(root), replaced, ask)
    }

    fn with_input_for<T>(
        &self,
        target: Target,
        layout: &Layout,
        replaced: &[Source],
        ask: impl FnOnce(Input) -> T,
    ) -> Option<T> {
        let read = |path: &Path| match replaced.iter().find(|source| Path::new(&source.name) == path) {
            Some(source) => Ok(source.clone()),
            None => self.read(path),
        };
        let load = |package, request: &str| {
            let anchor = layout.anchor_for(package, request)?;
            match HeaderRequest::parse(request) {
                Some(header) => self.disk.header(anchor, request, &header, layout.c_settings(package, target)?),
                None => read(&files::module_path(anchor, request)),
            }
        };
        let library = &library::files(target);
        Some(ask(Input {
            target,
            root: read(&layout.root).ok()?,
            library,
            packages: &layout.packages,
            load: &load,
            whole_library: false,
        }))
    }

    /// Checks the program of `root` afresh.
    pub fn check(&self, root: &Path, target: Target, replaced: &[Source]) -> Option<Checked> {
        self.check_layout(&self.layout(root), target, replaced)
    }

    pub fn check_layout(&self, layout: &Layout, target: Target, replaced: &[Source]) -> Option<Checked> {
        let analyse = |input: Input| tenon_editor::analyse(input, tenon_lower::compute);
        let (program, diagnostics) = self.with_input_for(target, layout, replaced, analyse)??;
        Some(Checked { program, diagnostics })
    }

    /// The program of `root`, which is checked only if it is not open.
    pub fn checked(&self, root: &Path) -> Option<Checked> {
        match self.analyses.get(root) {
            Some(open) => {
                Some(Checked { program: open.program.clone(), diagnostics: open.checker_diagnostics().into() })
            }
            None => self.check(root, self.target, &[]),
        }
    }

    /// The program that a file belongs to.
    pub fn analysis(&mut self, path: &Path) -> Option<Arc<Analysis>> {
        if self.is_borrowed(path) {
            return self.open_analyses().into_iter().find(|it| self.file_in(&it.program, path).is_some());
        }
        let root = self.root_of(path);
        if !self.analyses.contains_key(&root) {
            let analyse = || self.with_input(&root, &[], |input| Analysis::new(input, &self.background));
            self.analyses.insert(root.clone(), self.threads.install(analyse)??);
        }
        self.analyses.get(&root).cloned()
    }

    /// The programs of all open files, each once.
    pub fn open_analyses(&mut self) -> Vec<Arc<Analysis>> {
        let roots: BTreeMap<_, _> = self.open_files().into_iter().map(|path| (self.root_of(&path), path)).collect();
        roots.values().filter_map(|path| self.analysis(path)).collect()
    }

    fn copy_path(&self, file: &SourceFile) -> PathBuf {
        match file.name.strip_prefix('@') {
            Some(generator) => self.copies.path().join(format!("{generator}-{}.tn", file.start)),
            None => self.copies.path().join(&file.name),
        }
    }

    /// Whether the file is the user's, and neither the library's nor generated.
    pub fn is_own(&self, file: &SourceFile) -> bool {
        Path::new(&file.name).is_absolute() || self.buffers.contains_key(Path::new(&file.name))
    }

    pub fn file_in<'a>(&self, program: &'a Program, path: &Path) -> Option<&'a SourceFile> {
        let is_it = |file: &&SourceFile| Path::new(&file.name) == path || self.copy_path(file) == path;
        program.sources.files().iter().find(is_it)
    }

    /// The program that a request is about, and its position in that.
    pub fn position(&mut self, at: &lsp::TextDocumentPositionParams) -> Option<(Arc<Analysis>, u32)> {
        let path = self.path(&at.text_document.uri);
        let analysis = self.analysis(&path)?;
        let file = self.file_in(&analysis.program, &path)?;
        let position = file.start + self.lines(&path, &file.text).offset(at.position) as u32;
        Some((analysis, position))
    }

    /// The name that a request points at, and what it means.
    pub fn symbol_at(&mut self, at: &lsp::TextDocumentPositionParams) -> Option<(Arc<Analysis>, Span, Symbol)> {
        let (analysis, position) = self.position(at)?;
        let (name, symbol) = tenon_editor::symbol_at(&analysis.program, position)?;
        Some((analysis, name, symbol))
    }

    fn uri_of(&self, file: &SourceFile) -> Option<Uri> {
        if self.is_own(file) {
            return self.spellings.uri(Path::new(&file.name));
        }
        let copy = self.copy_path(file);
        std::fs::create_dir_all(copy.parent()?).and_then(|()| std::fs::write(&copy, &file.text)).ok()?;
        self.spellings.uri(&copy)
    }

    pub fn locator<'a>(&'a self, sources: &'a SourceMap) -> Locator<'a> {
        Locator { workspace: self, sources, files: FxHashMap::default() }
    }
}

/// Turns spans into the protocol's locations, and measures each file's lines only once.
pub struct Locator<'a> {
    workspace: &'a Workspace,
    sources: &'a SourceMap,
    files: FxHashMap<FileId, (Option<Uri>, Lines<'a>)>,
}

impl Locator<'_> {
    pub fn is_own(&self, span: Span) -> bool {
        self.sources.file_at(span.start).is_some_and(|file| self.workspace.is_own(self.sources.file(file)))
    }

    pub fn locate(&mut self, span: Span) -> Option<Location> {
        let id = self.sources.file_at(span.start)?;
        let file = self.sources.file(id);
        let measure = || (self.workspace.uri_of(file), self.workspace.lines(Path::new(&file.name), &file.text));
        let (uri, lines) = self.files.entry(id).or_insert_with(measure);
        let range = lines.range((span.start - file.start) as usize..(span.end - file.start) as usize);
        Some(Location { uri: uri.clone()?, range })
    }
}
