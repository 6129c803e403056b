//! Adds the items of a parsed file to the tables, leaving out those that are for other targets.

use tenon_base::{Diagnostic, Span};
use tenon_syntax::ast::{self, ItemKind, MemberKind};

use super::{HeaderUse, Loader, SvdUse};
use crate::derive;
use crate::ids::{FunctionId, GlobalId, ModuleId, Owner};
use crate::input::Source;
use crate::modules::{Binding, Definition};
use crate::syntax::{AdtSyntax, Declared, FunctionRole, FunctionSyntax, GlobalSyntax, ImplSyntax, InterfaceSyntax};

fn item_name(item: &ItemKind) -> Option<Span> {
    match item {
        ItemKind::Const(global) | ItemKind::Static(global) => Some(global.name),
        ItemKind::Alias(alias) => Some(alias.name),
        ItemKind::Struct(record) => Some(record.name),
        ItemKind::Enum(choice) => Some(choice.name),
        ItemKind::Function(function) => Some(function.name),
        _ => None,
    }
}

impl Loader<'_> {
    pub(super) fn add_syntax(&mut self, module: ModuleId, (syntax, diagnostics): (ast::File, Vec<Diagnostic>)) {
        self.diagnostics.extend(diagnostics);
        self.modules[module].damaged |= syntax.damaged;
        for item in syntax.items {
            // Only the tests of the package that is being built are checked and run.
            if matches!(item.kind, ItemKind::Test(_)) && !self.modules.in_root_package(module) {
                continue;
            }
            if self.exists_on_target(&item.header) {
                self.require_rights_for(module, &item);
                if self.modules.in_root_package(module) {
                    self.usage.add_item(&self.sources, module, &item);
                }
                self.add_item(module, item);
                continue;
            }
            self.usage.add_absent(module, item.span);
            if let (Some(name), Some(gate)) =
                (item_name(&item.kind), item.header.attributes.iter().find(|it| self.sources.text(it.name) == "target"))
            {
                self.modules[module].absent.insert(self.sources.text(name).into(), gate.span);
            }
        }
    }

    /// An item exists if any one of its `@target`s matches, and one matches if all of its words do.
    pub(super) fn exists_on_target(&mut self, header: &ast::Header) -> bool {
        let mut verdict = None;
        for attribute in header.attributes.iter().filter(|attribute| self.sources.text(attribute.name) == "target") {
            let mut all = true;
            if attribute.arguments.is_empty() {
                self.diagnostics
                    .push(Diagnostic::error(attribute.span, "`@target` needs words, as in `@target(linux)`"));
            }
            for word in &attribute.arguments {
                let text = self.sources.text(word.span());
                all &= self.input.target.matches(text).unwrap_or_else(|| {
                    let known = tenon_base::Target::known_words();
                    self.diagnostics
                        .push(Diagnostic::error(word.span(), format!("unknown target word `{text}`")).note(known));
                    true
                });
            }
            verdict = Some(all || verdict == Some(true));
        }
        verdict.unwrap_or(true)
    }

    pub(super) fn define(
        &mut self,
        module: ModuleId,
        span: Span,
        definition: Definition,
        public: bool,
        imported: bool,
    ) {
        let name = self.sources.text(span);
        if let Some(earlier) = self.modules[module].names.get_mut(name) {
            if earlier.definition == definition {
                earlier.public |= public;
            } else {
                let (first, second) = (earlier.span.min(span), earlier.span.max(span));
                let diagnostic = Diagnostic::error(second, format!("`{name}` is defined twice"));
                self.diagnostics.push(diagnostic.related(first, "first defined here"));
            }
            return;
        }
        self.modules[module].names.insert(name.into(), Binding { definition, span, public, imported });
    }

    fn add_item(&mut self, module: ModuleId, item: ast::Item) {
        let ast::Item { header, kind, span } = item;
        let public = header.public;
        if public && matches!(kind, ItemKind::UseC(_)) {
            self.diagnostics.push(Diagnostic::error(span, "a `use c` cannot be `pub`"));
        }
        let (name, definition) = match kind {
            ItemKind::Use(import) => return self.add_import(module, import, public),
            ItemKind::UseC(import) => {
                // Until the header has been read, a missing name in it is not reported.
                let name = format!("<{}>", import.header.value);
                let made = self.modules.add(self.modules[module].package, name);
                self.modules[made].damaged = true;
                self.define(module, import.alias, Definition::Module(made), false, true);
                self.note_import(import.alias, Definition::Module(made), true);
                return self.header_uses.push(HeaderUse {
                    module,
                    attributes: header.attributes,
                    import,
                    header: made,
                });
            }
            ItemKind::UseSvd(ast::UseSvd { file, alias }) => {
                let named = self.modules.add(self.modules[module].package, format!("<{}>", file.value));
                self.define(module, alias, Definition::Module(named), public, true);
                self.note_import(alias, Definition::Module(named), true);
                return self.svd_uses.push(SvdUse { module, file, named });
            }
            ItemKind::Const(global) => {
                (global.name, Definition::Global(self.add_global(module, header, global, Owner::Module, false)))
            }
            ItemKind::Static(global) => {
                (global.name, Definition::Global(self.add_global(module, header, global, Owner::Module, true)))
            }
            ItemKind::Alias(alias) => {
                (alias.name, Definition::Alias(self.syntax.aliases.push(Declared::new(module, header, alias))))
            }
            ItemKind::Struct(syntax) => return self.add_adt(module, header, AdtSyntax::Struct(syntax)),
            ItemKind::Enum(syntax) => return self.add_adt(module, header, AdtSyntax::Enum(syntax)),
            ItemKind::Interface(mut head) => {
                let owner = Owner::Interface(self.syntax.interfaces.next_id());
                let (methods, _) = self.add_members(module, owner, std::mem::take(&mut head.members));
                let name = head.name;
                let declared = Declared::new(module, header, InterfaceSyntax { head, methods });
                (name, Definition::Interface(self.syntax.interfaces.push(declared)))
            }
            ItemKind::Impl(mut head) => {
                let owner = Owner::Impl(self.syntax.impls.next_id());
                let (methods, constants) = self.add_members(module, owner, std::mem::take(&mut head.members));
                let span = head.interface.as_ref().map_or(head.ty.span, |interface| interface.span.to(head.ty.span));
                self.syntax.impls.push(Declared::new(module, header, ImplSyntax { span, head, methods, constants }));
                return;
            }
            ItemKind::Function(function) => (
                function.name,
                Definition::Function(self.add_function(
                    module,
                    header,
                    function,
                    Owner::Module,
                    FunctionRole::Ordinary,
                )),
            ),
            ItemKind::Test(test) => {
                let function = ast::Function {
                    is_unsafe: false,
                    linkage: ast::Linkage::Tenon,
                    convention: None,
                    name: test.name.span,
                    generics: Vec::new(),
                    receiver: None,
                    parameters: Vec::new(),
                    variadic: None,
                    result: None,
                    body: Some(test.body),
                };
                self.add_function(module, header, function, Owner::Module, FunctionRole::Test);
                return;
            }
        };
        self.define(module, name, definition, public, false);
    }

    pub fn add_adt(&mut self, module: ModuleId, header: ast::Header, syntax: AdtSyntax) {
        let (name, public) = (syntax.name(), header.public);
        let derived = derive::expand(&self.sources, &header, &syntax, &mut self.diagnostics);
        let adt = self.syntax.adts.push(Declared::new(module, header, syntax));
        self.define(module, name, Definition::Adt(adt), public, false);
        self.add_defaults(adt);
        for (word, text) in derived {
            if self.sources.text(word) == "Json" {
                self.library_module("json").ok();
            }
            self.derived.insert(self.sources.files().next_id(), word);
            self.add_file(module, Source { name: "@derive".into(), text });
        }
    }

    fn add_members(
        &mut self,
        module: ModuleId,
        owner: Owner,
        members: Vec<ast::Member>,
    ) -> (Vec<FunctionId>, Vec<GlobalId>) {
        let (mut methods, mut constants) = (Vec::new(), Vec::new());
        for ast::Member { header, kind, span } in members {
            if !self.exists_on_target(&header) {
                self.usage.add_absent(module, span);
                continue;
            }
            match kind {
                MemberKind::Function(function) => {
                    methods.push(self.add_function(module, header, function, owner, FunctionRole::Ordinary))
                }
                _ if matches!(owner, Owner::Interface(_)) => {
                    self.diagnostics.push(Diagnostic::error(span, "an interface holds only methods"));
                }
                MemberKind::Drop(function) => {
                    methods.push(self.add_function(module, header, function, owner, FunctionRole::Drop));
                }
                MemberKind::Const(global) => constants.push(self.add_global(module, header, global, owner, false)),
            }
        }
        (methods, constants)
    }

    pub fn add_function(
        &mut self,
        module: ModuleId,
        header: ast::Header,
        function: ast::Function,
        owner: Owner,
        role: FunctionRole,
    ) -> FunctionId {
        self.syntax.functions.push(Declared::new(module, header, FunctionSyntax { function, owner, role }))
    }

    pub fn add_global(
        &mut self,
        module: ModuleId,
        header: ast::Header,
        global: ast::Global,
        owner: Owner,
        is_static: bool,
    ) -> GlobalId {
        self.syntax.globals.push(Declared::new(module, header, GlobalSyntax { global, owner, is_static }))
    }
}
