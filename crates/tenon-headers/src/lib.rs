//! `use c`: the declarations of C headers, as Tenon items.
//!
//! The names that a file mentions after a header's alias are written out as Tenon source, in one file for all headers,
//! and loaded like any other. What Tenon's syntax cannot say, such as offsets, bit-fields and symbols, goes into the
//! tables of [`Headers`]. A macro has no one type, so it is expanded at each use, with the help of [`Crossing`].
//!
//! Internal to the Tenon compiler; nothing here is a stable API.

mod bindings;
mod crossing;
mod import;
mod numbers;

use tenon_base::Span;
use tenon_names::{
    AdtSyntax, Binding, Declared, Definition, FunctionRole, HEADER_ITEMS, HeaderRequest, HeaderUse, Loader, ModuleId,
    Owner, PackageId, Source,
};
use tenon_syntax::ast::{self, ItemKind};
use tenon_types::imported::{Headers, Unit};

use crate::bindings::ItemDetails;
pub use crate::crossing::Crossing;
pub use crate::import::c_name;
use crate::import::{UseC, WrittenItems};

/// Reads the header of every `use c`, and adds what the program mentions of it to the loader.
pub fn import(loader: &mut Loader) -> Headers {
    let mut headers = Headers::default();
    if !loader.header_uses.is_empty() {
        let bound = bind_headers(loader);
        add_items(loader, &mut headers, bound);
        headers.uses = std::mem::take(&mut loader.header_uses);
    }
    headers
}

fn bind_headers(loader: &mut Loader) -> WrittenItems {
    let folder = |it: &HeaderUse| {
        let path = loader.modules[it.module].path.replace('.', "/");
        path[..path.rfind('/').map_or(0, |slash| slash + 1)].to_owned()
    };
    let libraries = |it: &HeaderUse| {
        let links = it.attributes.iter().filter(|attribute| loader.sources.text(attribute.name) == "link");
        let names = links.filter_map(|link| link.arguments.first()?.as_text());
        names.filter(|name| !name.contains([' ', '<'])).collect::<Vec<_>>().join(" ")
    };
    let texts: Vec<(String, String)> = loader.header_uses.iter().map(|it| (libraries(it), folder(it))).collect();
    let uses =
        loader.header_uses.iter().zip(&texts).filter_map(|(HeaderUse { import, header, .. }, (libraries, folder))| {
            Some(UseC {
                request: HeaderRequest { libraries, folder, name: &import.header.value },
                package: loader.modules[*header].package,
                span: import.header.span,
                file: loader.sources.file(loader.sources.file_at(import.alias.start)?),
                alias: loader.sources.text(import.alias),
                module: *header,
            })
        });
    import::bind(&uses.collect::<Vec<_>>(), &loader.input, &mut loader.diagnostics)
}

fn add_items(
    loader: &mut Loader,
    headers: &mut Headers,
    WrittenItems { text, items, modules, volatile }: WrittenItems,
) {
    headers.volatile = volatile;
    for (id, header, import) in modules {
        headers.units.insert(id, Unit { import, records: Default::default() });
        (loader.modules[id].header, loader.modules[id].damaged) = (Some(header), false);
    }
    // The items of all headers are declared in one module, so that they can share structs. A header's own module only
    // names them.
    let shared = loader.modules.add(PackageId::ROOT, HEADER_ITEMS.into());
    let Some(file) = loader.add_source(Source { name: HEADER_ITEMS.into(), text }) else { return };
    let (syntax, diagnostics) = tenon_syntax::parse_file(loader.sources.file(file));
    loader.diagnostics.extend(diagnostics);
    for (written, item) in syntax.items.into_iter().zip(items) {
        let Some((span, definition)) = add_imported(loader, headers, shared, written, item.details) else { continue };
        let Some((module, name)) = item.binding else { continue };
        let module = &mut loader.modules[module];
        match &mut module.header {
            Some(header) if item.is_hidden_tag => _ = header.tags.insert(name, definition),
            _ => _ = module.names.insert(name.into(), Binding { definition, span, public: true, imported: false }),
        }
    }
}

fn add_imported(
    loader: &mut Loader,
    headers: &mut Headers,
    module: ModuleId,
    written: ast::Item,
    details: ItemDetails,
) -> Option<(Span, Definition)> {
    let (header, is_static) = (written.header, matches!(written.kind, ItemKind::Static(_)));
    Some(match (written.kind, details) {
        (ItemKind::Struct(syntax), ItemDetails::Record(record, sources)) => {
            for (header, source) in sources {
                headers.units.get_mut(&header)?.records.insert(source, loader.syntax.adts.next_id());
            }
            headers.records.insert(loader.syntax.adts.next_id(), record);
            loader.add_adt(module, header, AdtSyntax::Struct(syntax));
            return None;
        }
        (ItemKind::Alias(alias), ItemDetails::Alias) => {
            (alias.name, Definition::Alias(loader.syntax.aliases.push(Declared::new(module, header, alias))))
        }
        (ItemKind::Function(syntax), ItemDetails::Function(function, externals)) => {
            headers.note_externals(externals, function.origin.header, function.origin.span);
            headers.functions.insert(loader.syntax.functions.next_id(), function);
            (
                syntax.name,
                Definition::Function(loader.add_function(
                    module,
                    header,
                    syntax,
                    Owner::Module,
                    FunctionRole::Ordinary,
                )),
            )
        }
        (ItemKind::Const(syntax) | ItemKind::Static(syntax), ItemDetails::Global(global)) => {
            headers.globals.insert(loader.syntax.globals.next_id(), global);
            (syntax.name, Definition::Global(loader.add_global(module, header, syntax, Owner::Module, is_static)))
        }
        _ => return None,
    })
}
