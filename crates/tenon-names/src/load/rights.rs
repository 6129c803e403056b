//! Refuses the items that need the right `unsafe` by their form alone. This comes before any header is preprocessed.

use tenon_base::{Rights, Span};
use tenon_syntax::ast::{self, ItemKind, Linkage, MemberKind};

use super::Loader;
use crate::ids::ModuleId;

/// The attributes that the compiler proves, or that promise nothing. Any other is trusted, so a new one is refused
/// until it is listed here.
const SAFE_ATTRIBUTES: [&str; 11] =
    ["align", "cell", "derive", "inline", "keeps", "noalloc", "noinline", "packed", "pure", "stack", "target"];

impl Loader<'_> {
    pub(super) fn require_rights_for(&mut self, module: ModuleId, item: &ast::Item) {
        if !self.modules.in_dependency(module) {
            return;
        }
        self.refuse_attributes(module, &item.header);
        match &item.kind {
            ItemKind::UseC(import) => self.refuse(module, import.header.span, "a C header"),
            ItemKind::UseSvd(import) => self.refuse(module, import.file.span, "an SVD file"),
            ItemKind::Function(function) => self.refuse_function(module, function),
            ItemKind::Impl(ast::Impl { members, .. }) | ItemKind::Interface(ast::Interface { members, .. }) => {
                for member in members {
                    if !self.exists_on_target(&member.header) {
                        continue;
                    }
                    self.refuse_attributes(module, &member.header);
                    if let MemberKind::Function(function) | MemberKind::Drop(function) = &member.kind {
                        self.refuse_function(module, function);
                    }
                }
            }
            _ => {}
        }
    }

    fn refuse_attributes(&mut self, module: ModuleId, header: &ast::Header) {
        for attribute in &header.attributes {
            let name = self.sources.text(attribute.name);
            // Plain `@interrupt` is proved, but a name takes a vector of the hardware.
            if !SAFE_ATTRIBUTES.contains(&name) && (name != "interrupt" || !attribute.arguments.is_empty()) {
                self.refuse(module, attribute.span, &format!("`@{name}`"));
            }
        }
    }

    fn refuse_function(&mut self, module: ModuleId, function: &ast::Function) {
        match function.linkage {
            Linkage::Extern => self.refuse(module, function.name, "an `extern fn`"),
            Linkage::Export => self.refuse(module, function.name, "an `export fn`"),
            Linkage::Tenon if function.is_unsafe => self.refuse(module, function.name, "an `unsafe fn`"),
            Linkage::Tenon => {}
        }
    }

    fn refuse(&mut self, module: ModuleId, span: Span, what: &str) {
        let refusal = self.modules.refuse_without(module, Rights::UNSAFE, span, || what.into());
        self.lacks_rights |= refusal.is_some();
        self.diagnostics.extend(refusal);
    }
}
