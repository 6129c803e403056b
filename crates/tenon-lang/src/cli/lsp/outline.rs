//! A file's items as a tree. It needs only the parser, so it works whatever else is wrong.

use lsp_types::{DocumentSymbol, DocumentSymbolParams, DocumentSymbolResponse};
use tenon_base::{SourceFile, Span};
use tenon_editor::SymbolKind;
use tenon_syntax::ast::{Item, ItemKind, Member, MemberKind};

use super::protocol::{self, Lines};
use super::workspace::Workspace;

pub fn symbols(workspace: &mut Workspace, params: DocumentSymbolParams) -> Option<DocumentSymbolResponse> {
    let path = workspace.path(&params.text_document.uri);
    let sources = workspace.alone(&path)?;
    let file = sources.files().first()?;
    let outline = Outline { file, lines: workspace.lines(&path, &file.text) };
    let items = tenon_syntax::parse_file(file).0.items;
    Some(DocumentSymbolResponse::DocumentSymbolList(items.iter().filter_map(|item| outline.item(item)).collect()))
}

struct Outline<'a> {
    file: &'a SourceFile,
    lines: Lines<'a>,
}

impl Outline<'_> {
    fn item(&self, item: &Item) -> Option<DocumentSymbol> {
        let members = |members: &[Member]| members.iter().map(|member| self.member(member)).collect();
        let (kind, name, children) = match &item.kind {
            ItemKind::Use(_) | ItemKind::UseC(_) | ItemKind::UseSvd(_) => return None,
            ItemKind::Const(global) => (SymbolKind::Constant, global.name, Vec::new()),
            ItemKind::Static(global) => (SymbolKind::Variable, global.name, Vec::new()),
            ItemKind::Alias(alias) => (SymbolKind::Struct, alias.name, Vec::new()),
            ItemKind::Function(function) => (SymbolKind::Function, function.name, Vec::new()),
            ItemKind::Test(test) => (SymbolKind::Function, test.name.span, Vec::new()),
            ItemKind::Struct(record) => {
                let fields =
                    record.fields.iter().map(|it| self.node(SymbolKind::Field, it.name, it.ty.span, Vec::new()));
                (SymbolKind::Struct, record.name, fields.collect())
            }
            ItemKind::Enum(choice) => {
                let all = choice.variants.iter().map(|it| self.node(SymbolKind::Variant, it.name, it.name, Vec::new()));
                (SymbolKind::Enum, choice.name, all.collect())
            }
            ItemKind::Interface(interface) => (SymbolKind::Interface, interface.name, members(&interface.members)),
            ItemKind::Impl(block) => {
                let head = block.interface.as_ref().map_or(block.ty.span, |interface| interface.span.to(block.ty.span));
                let mut node = self.node(SymbolKind::Module, head, item.span, members(&block.members));
                node.name = format!("impl {}", self.file.slice(head));
                return Some(node);
            }
        };
        Some(self.node(kind, name, item.span, children))
    }

    fn member(&self, member: &Member) -> DocumentSymbol {
        let (kind, name) = match &member.kind {
            MemberKind::Function(function) | MemberKind::Drop(function) => (SymbolKind::Method, function.name),
            MemberKind::Const(global) => (SymbolKind::Constant, global.name),
        };
        self.node(kind, name, member.span, Vec::new())
    }

    fn node(&self, kind: SymbolKind, name: Span, extent: Span, children: Vec<DocumentSymbol>) -> DocumentSymbol {
        let [selection_range, range] = [name, name.to(extent)].map(|span| {
            self.lines.range((span.start - self.file.start) as usize..(span.end - self.file.start) as usize)
        });
        let (name, kind) = (self.file.slice(name).to_owned(), protocol::kinds(kind).symbol);
        #[expect(deprecated, reason = "the field `deprecated` is itself deprecated, and has to be given")]
        DocumentSymbol {
            name,
            detail: None,
            kind,
            tags: None,
            deprecated: None,
            range,
            selection_range,
            children: Some(children),
        }
    }
}
