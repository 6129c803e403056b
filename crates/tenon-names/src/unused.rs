//! Finds the imports and private items that nothing uses.
//!
//! Name resolution records each use as a pair of positions: where the name stands, and where it was declared. An item is
//! live if live code uses it. Anything that cannot be warned about is live, such as `main`, a test or a `pub` item. So
//! two functions that only call each other are both unused.

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_base::{Diagnostic, SourceMap, Span};
use tenon_syntax::ast::{self, ItemKind, MemberKind};

use crate::ids::ModuleId;
use crate::lookup::Names;
use crate::modules::Definition;
use crate::notes::PerThread;

/// An item that is warned about if it is not used.
struct Private {
    noun: &'static str,
    name: Span,
    /// With its documentation and attributes.
    whole: Span,
}

struct Import {
    name: Span,
    /// The name with its alias, in a list such as `{A, B as C}`.
    entry: Span,
    statement: Span,
}

/// The outline of the root package, and the uses of its names.
#[derive(Default)]
pub struct Usage {
    items: Vec<Private>,
    imports: Vec<Import>,
    /// Each impl, with the name of its type. It is live only if that type is.
    impls: Vec<(ModuleId, Span, Span)>,
    /// The items that are for other targets. They are not resolved, so each word in them counts as a use.
    absent: Vec<(ModuleId, Span)>,
    /// The module of each of `items` and `imports`, by the position of its name.
    modules: FxHashMap<u32, ModuleId>,
    uses: PerThread<Vec<(u32, u32)>>,
}

fn with_header(header: &ast::Header, span: Span) -> Span {
    header.docs.map_or(span, |docs| docs.to(span))
}

impl Usage {
    pub(crate) fn add_absent(&mut self, module: ModuleId, span: Span) {
        self.absent.push((module, span));
    }

    pub(crate) fn add_item(&mut self, sources: &SourceMap, module: ModuleId, item: &ast::Item) {
        let whole = with_header(&item.header, item.span);
        let (noun, name) = match &item.kind {
            ItemKind::Use(_) | ItemKind::UseSvd(_) if item.header.public => return,
            ItemKind::Use(ast::Use { path, imports: ast::Imports::Whole { alias } }) => {
                return self.add_import(module, alias.unwrap_or(path[path.len() - 1]), whole, whole);
            }
            ItemKind::Use(ast::Use { imports: ast::Imports::Items(list), .. }) => {
                for import in list {
                    let name = import.alias.unwrap_or(import.name);
                    self.add_import(module, name, import.name.to(name), whole);
                }
                return;
            }
            ItemKind::UseC(_) if is_for_the_linker(sources, &item.header) => return,
            ItemKind::UseC(import) => return self.add_import(module, import.alias, whole, whole),
            ItemKind::UseSvd(import) => return self.add_import(module, import.alias, whole, whole),
            ItemKind::Impl(block) => return self.add_impl(sources, module, block, whole),
            ItemKind::Test(_) => return,
            ItemKind::Function(function) if function.linkage == ast::Linkage::Export => return,
            ItemKind::Function(function) if sources.text(function.name) == "main" => return,
            ItemKind::Function(function) => ("function", function.name),
            ItemKind::Const(global) => ("constant", global.name),
            ItemKind::Static(global) => ("static", global.name),
            ItemKind::Alias(alias) => ("type", alias.name),
            ItemKind::Struct(record) if record.kind == ast::StructKind::Union => ("union", record.name),
            ItemKind::Struct(record) => ("struct", record.name),
            ItemKind::Enum(choice) => ("enum", choice.name),
            ItemKind::Interface(interface) => ("interface", interface.name),
        };
        self.add_private(sources, module, &item.header, Private { noun, name, whole });
    }

    fn add_import(&mut self, module: ModuleId, name: Span, entry: Span, statement: Span) {
        self.modules.insert(name.start, module);
        self.imports.push(Import { name, entry, statement });
    }

    fn add_impl(&mut self, sources: &SourceMap, module: ModuleId, block: &ast::Impl, whole: Span) {
        if let ast::TypeKind::Named(named) = &block.ty.kind {
            self.impls.push((module, named.path[0], whole));
        }
        for member in block.members.iter().filter(|_| block.interface.is_none()) {
            let (noun, name) = match &member.kind {
                MemberKind::Function(function) if function.linkage == ast::Linkage::Export => continue,
                MemberKind::Function(function) if function.receiver.is_some() => ("method", function.name),
                MemberKind::Function(function) => ("function", function.name),
                MemberKind::Const(global) => ("constant", global.name),
                MemberKind::Drop(_) => continue,
            };
            let whole = with_header(&member.header, member.span);
            self.add_private(sources, module, &member.header, Private { noun, name, whole });
        }
    }

    fn add_private(&mut self, sources: &SourceMap, module: ModuleId, header: &ast::Header, item: Private) {
        if !header.public && !is_for_the_linker(sources, header) {
            self.modules.insert(item.name.start, module);
            self.items.push(item);
        }
    }

    /// Records that the name at `name` means what is declared or imported at `declared`.
    #[inline]
    pub fn record(&self, name: Span, declared: Span) {
        if self.modules.contains_key(&declared.start) {
            self.uses.own().push((name.start, declared.start));
        }
    }
}

/// Whether the item has an effect on linking even if no code names it.
fn is_for_the_linker(sources: &SourceMap, header: &ast::Header) -> bool {
    let is_one = |it: &ast::Attribute| {
        matches!(sources.text(it.name), "link" | "section" | "interrupt") && !it.arguments.is_empty()
    };
    header.attributes.iter().any(is_one)
}

fn contains(outer: Span, position: u32) -> bool {
    (outer.start..outer.end).contains(&position)
}

/// Spans that do not overlap, each with the position of the name of the item that it belongs to.
struct Regions(Vec<(Span, u32)>);

impl Regions {
    fn new(mut regions: Vec<(Span, u32)>) -> Regions {
        regions.sort_unstable();
        Regions(regions)
    }

    fn owner(&self, position: u32) -> Option<u32> {
        let before = self.0.partition_point(|(span, _)| span.start <= position).checked_sub(1)?;
        Some(self.0[before]).filter(|&(span, _)| contains(span, position)).map(|(_, owner)| owner)
    }
}

impl Names {
    /// Call it only after the whole root package has been checked without errors.
    pub fn unused_items(&self) -> Vec<Diagnostic> {
        let usage = &self.usage;
        let items = Regions::new(usage.items.iter().map(|item| (item.whole, item.name.start)).collect());
        let private_type = |&(module, name, whole): &(ModuleId, Span, Span)| {
            let binding = self.modules[module].names.get(self.text(name))?;
            let is_private = !binding.imported && usage.modules.contains_key(&binding.span.start);
            (is_private && matches!(binding.definition, Definition::Adt(_))).then_some((whole, binding.span.start))
        };
        let impls = Regions::new(usage.impls.iter().filter_map(private_type).collect());

        let mut pending = self.exempt_names();
        let mut named: FxHashSet<u32> = pending.iter().copied().collect();
        let mut edges: FxHashMap<u32, Vec<u32>> = FxHashMap::default();
        for uses in usage.uses.all() {
            for &(position, used) in uses.iter() {
                let position = self.derived_by(Span::point(position)).map_or(position, |word| word.start);
                let item = items.owner(position);
                if item != Some(used) {
                    named.insert(used);
                }
                match item.or_else(|| impls.owner(position)) {
                    Some(user) => edges.entry(user).or_default().push(used),
                    None => pending.push(used),
                }
            }
        }
        let mut live = FxHashSet::default();
        while let Some(item) = pending.pop() {
            if live.insert(item) {
                pending.extend(edges.remove(&item).into_iter().flatten());
            }
        }

        let is_reported = |item: &&Private| {
            let type_is_unused = impls.owner(item.name.start).is_some_and(|ty| !live.contains(&ty));
            !live.contains(&item.name.start) && !type_is_unused
        };
        let unused = usage.items.iter().filter(is_reported).map(|item| {
            let warning = Diagnostic::warning(item.name, format!("unused {} `{}`", item.noun, self.text(item.name)));
            if named.contains(&item.name.start) {
                warning.label("only unused code names it")
            } else {
                warning.fix("remove it", self.with_own_lines(item.whole), "")
            }
        });
        let statements = usage.imports.chunk_by(|a, b| a.statement == b.statement);
        unused.chain(statements.flat_map(|imports| self.unused_imports(imports, &named))).collect()
    }

    /// The names that start with `_`, and those that another target may use.
    fn exempt_names(&self) -> Vec<u32> {
        let usage = &self.usage;
        let words = |&(module, span): &(ModuleId, Span)| {
            self.text(span).split(|it: char| !it.is_alphanumeric() && it != '_').map(move |word| (module, word))
        };
        let elsewhere: FxHashSet<(ModuleId, &str)> = usage.absent.iter().flat_map(words).collect();
        let names = usage.items.iter().map(|item| item.name).chain(usage.imports.iter().map(|import| import.name));
        let is_exempt = |&name: &Span| {
            self.text(name).starts_with('_') || elsewhere.contains(&(usage.modules[&name.start], self.text(name)))
        };
        names.filter(is_exempt).map(|name| name.start).collect()
    }

    /// `imports` are the names of one `use`.
    fn unused_imports(&self, imports: &[Import], named: &FxHashSet<u32>) -> Vec<Diagnostic> {
        let is_unused = |import: &Import| !named.contains(&import.name.start);
        let warn = |(index, import): (usize, &Import)| {
            let removed = if imports.iter().all(is_unused) {
                self.with_own_lines(import.statement)
            } else if imports[index..].iter().all(is_unused) {
                Span::new(imports[index - 1].entry.end, import.entry.end)
            } else {
                Span::new(import.entry.start, imports[index + 1].entry.start)
            };
            let message = format!("unused import `{}`", self.text(import.name));
            Diagnostic::warning(import.name, message).fix("remove it", removed, "")
        };
        imports.iter().enumerate().filter(|(_, import)| is_unused(import)).map(warn).collect()
    }

    /// Adds the indentation and the line's end, if nothing else shares the span's lines.
    fn with_own_lines(&self, span: Span) -> Span {
        let Some(file) = self.sources.file_at(span.start).map(|file| self.sources.file(file)) else { return span };
        let before = file.slice(Span::new(file.start, span.start)).trim_end_matches([' ', '\t']);
        let starts_line = before.is_empty() || before.ends_with('\n');
        if starts_line && file.slice(Span::new(span.end, file.end())).starts_with('\n') {
            Span::new(file.start + before.len() as u32, span.end + 1)
        } else {
            span
        }
    }
}
