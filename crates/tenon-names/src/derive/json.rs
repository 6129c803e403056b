//! `@derive(Json)`. An enum is laid out as serde does: `"Plain"`, `{"One":1}`, `{"Two":[1,2]}` or `{"Named":{"a":1}}`.

use rustc_hash::FxHashMap;
use tenon_base::{Diagnostic, SourceMap};
use tenon_syntax::ast;

use super::{Subject, Variant, join};
use crate::syntax::AdtSyntax;

/// What derived code calls `std.json`, which the program need not import.
pub(crate) const MODULE: &str = "std_json";

const DEFAULT_PREFIX: &str = "default_of_";

/// The variant and the field whose default derived code calls by this name.
pub(crate) fn default_named(name: &str) -> Option<(u32, u32)> {
    let (variant, field) = name.strip_prefix(DEFAULT_PREFIX)?.split_once('_')?;
    Some((variant.parse().ok()?, field.parse().ok()?))
}

/// A field with a name.
pub(super) struct Field<'a> {
    /// Its name in JSON, as a string literal.
    key: String,
    ty: &'a str,
    has_default: bool,
}

/// The named fields of each variant.
pub(super) fn layout<'a>(
    sources: &'a SourceMap,
    syntax: &AdtSyntax,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Vec<Field<'a>>> {
    let variant = |fields: &[ast::Field]| {
        let mut taken = FxHashMap::default();
        let field = |field: &ast::Field| {
            let name = sources.text(field.name);
            let mut attributes =
                field.header.attributes.iter().filter(|attribute| sources.text(attribute.name) == "json");
            let given =
                attributes.find_map(|attribute| attribute.arguments.first().filter(|name| name.as_text().is_some()));
            let text = given.and_then(ast::Body::as_text).unwrap_or(name);
            if let Some(first) = taken.insert(text.to_owned(), field.name).filter(|&first| sources.text(first) != name)
            {
                let diagnostic = Diagnostic::error(field.name, format!("two fields are called {text:?} in JSON"));
                diagnostics.push(diagnostic.related(first, "the other is here"));
            }
            let key = given.map_or_else(|| format!("\"{name}\""), |literal| sources.text(literal.span()).to_owned());
            Field { key, ty: sources.text(field.ty.span), has_default: field.default.is_some() }
        };
        fields.iter().map(field).collect()
    };
    syntax.named_fields().into_iter().map(variant).collect()
}

impl Subject<'_> {
    pub(super) fn json(&self, layout: &[Vec<Field>]) -> String {
        let write = self.per_variant(|position, variant| self.write_variant(variant, &layout[position]));
        let read = match self.is_enum {
            true => self.read_enum(layout),
            false => format!("{} return value;", read_object("Self", 0, &self.variants[0], &layout[0])),
        };
        format!(
            "fn write_json(&self, out: &+{MODULE}.Encoder) {{ {write} }}
            fn read_json(input: &+{MODULE}.Decoder): Self! {{ {read} }}"
        )
    }

    fn write_variant(&self, variant: &Variant, fields: &[Field]) -> String {
        let parts = (0..variant.fields.len()).map(|index| self.field(variant, "self", index));
        let write = |part: String| format!("{MODULE}.Json.write_json({part}, out);\n");
        let payload = match variant.fields.len() {
            0 if self.is_enum => return format!("out.text(\"{}\");", variant.name),
            1 if !variant.has_names() => parts.map(write).collect(),
            2.. if !variant.has_names() => {
                format!(
                    "out.begin_array(); {} out.end_array();",
                    join(parts.map(|part| format!("out.item({part});")), "\n")
                )
            }
            _ => {
                let each =
                    fields.iter().zip(parts).map(|(field, part)| format!("out.key({}); {}", field.key, write(part)));
                format!("out.begin_object(); {} out.end_object();", each.collect::<String>())
            }
        };
        match self.is_enum {
            true => format!("out.begin_object(); out.key(\"{}\"); {payload} out.end_object();", variant.name),
            false => payload,
        }
    }

    fn read_enum(&self, layout: &[Vec<Field>]) -> String {
        let names =
            self.variants.iter().map(|variant| format!("(\"{}\", {})", variant.name, !variant.fields.is_empty()));
        let arm = |(position, variant): (usize, &Variant)| {
            let head = format!("Self.{}", variant.name);
            let read = match variant.fields.len() {
                0 => return format!("{position} => return {head},\n"),
                _ if variant.has_names() => read_object(&head, position, variant, &layout[position]),
                1 => format!("let value = {head}(input.value()?);"),
                count => format!(
                    "input.begin_array()?; let value = {head}({}); input.end_array()?;",
                    vec!["input.item()?"; count].join(", ")
                ),
            };
            format!("{position} => {{ {read} input.end_variant()?; return value; }},\n")
        };
        let arms: String = self.variants.iter().enumerate().map(arm).collect();
        format!("match input.begin_variant(&[{}])? {{ {arms} _ => std.unreachable(), }}", join(names, ", "))
    }
}

/// Statements that read the fields, and leave the literal `head { ... }` in `value`.
fn read_object(head: &str, position: usize, variant: &Variant, fields: &[Field]) -> String {
    let (mut slots, mut arms, mut values) = (String::new(), String::new(), String::new());
    for (index, (Field { key, ty, has_default }, name)) in fields.iter().zip(&variant.fields).enumerate() {
        slots += &format!("var field_{index}: ({ty})? = none;\n");
        arms += &format!("{key} => field_{index} = some(input.value<{ty}>()?),\n");
        let absent = match has_default {
            true => format!("Self.{DEFAULT_PREFIX}{position}_{index}()"),
            false => format!("input.missing<{ty}>(start, {key})?"),
        };
        values += &format!("{name}: match move field_{index} {{ some(given) => given, none => {absent} }},\n");
    }
    format!(
        "{slots} let start = input.offset();
        input.begin_object()?;
        while input.next_key()? is some(key) {{ match key {{ {arms} _ => input.skip()?, }} }}
        let value = {head} {{ {values} }};"
    )
}
