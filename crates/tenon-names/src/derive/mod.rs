//! `@derive`: writes impls as source text, which is then checked like any other.
//!
//! Two rules differ in derived text: `std` names the prelude, and a pattern always binds by `&`.

pub(crate) mod json;

use tenon_base::{Diagnostic, SourceMap, Span};
use tenon_syntax::ast;

use crate::syntax::AdtSyntax;

/// A variant of an enum. A struct counts as one variant.
struct Variant<'a> {
    name: &'a str,
    /// The names of the fields. Those of a payload in parentheses are empty.
    fields: Vec<&'a str>,
}

struct Subject<'a> {
    is_enum: bool,
    /// The type of the tag, where an enum has no payloads.
    tag: &'a str,
    /// A packed struct's fields cannot be borrowed, so the code borrows copies of them.
    packed: bool,
    variants: Vec<Variant<'a>>,
}

/// The text of each impl, with the word that asked for it.
pub(crate) fn expand(
    sources: &SourceMap,
    header: &ast::Header,
    syntax: &AdtSyntax,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<(Span, String)> {
    let named = |wanted| header.attributes.iter().filter(move |attribute| sources.text(attribute.name) == wanted);
    let mut impls = Vec::new();
    for word in named("derive").flat_map(|attribute| &attribute.arguments).map(ast::Body::span) {
        let variants = match syntax {
            AdtSyntax::Struct(union) if union.kind == ast::StructKind::Union => {
                diagnostics.push(Diagnostic::error(word, "nothing can be derived for a union"));
                continue;
            }
            AdtSyntax::Struct(record) => {
                let fields = record.fields.iter().map(|field| sources.text(field.name)).collect();
                vec![Variant { name: sources.text(record.name), fields }]
            }
            AdtSyntax::Enum(choice) => (choice.variants.iter())
                .map(|variant| {
                    let named = variant.fields.iter().map(|field| sources.text(field.name));
                    let fields = variant.payload.iter().map(|_| "").chain(named).collect();
                    Variant { name: sources.text(variant.name), fields }
                })
                .collect(),
        };
        let tag = match syntax {
            AdtSyntax::Enum(ast::Enum { tag: Some(tag), .. }) => sources.text(tag.span),
            _ => "i32",
        };
        let subject = Subject {
            tag,
            is_enum: matches!(syntax, AdtSyntax::Enum(_)),
            packed: named("packed").count() > 0,
            variants,
        };
        let interface = sources.text(word);
        let method = match interface {
            "Eq" => subject.eq(),
            "Ord" => subject.compare(),
            "Hash" => subject.hash(),
            "Show" => subject.show(),
            "Clone" => subject.clone_method(),
            "Json" => subject.json(&json::layout(sources, syntax, diagnostics)),
            _ => {
                let diagnostic = Diagnostic::error(word, format!("`{interface}` cannot be derived"));
                diagnostics.push(diagnostic.note(match interface {
                    "Copy" => "a type is copied when it is declared as `copy struct` or `copy enum`",
                    _ => "`@derive` writes Eq, Ord, Hash, Show, Clone and Json",
                }));
                continue;
            }
        };
        impls.push((word, format!("{} {{\n{method}\n}}\n", impl_head(sources, syntax, interface))));
    }
    impls
}

fn impl_head(sources: &SourceMap, syntax: &AdtSyntax, interface: &str) -> String {
    let name = sources.text(syntax.name());
    let module = if interface == "Json" { json::MODULE } else { "std" };
    if syntax.generics().is_empty() {
        return format!("impl {module}.{interface} for {name}");
    }
    let declare = |generic: &ast::Generic| match &generic.kind {
        ast::GenericKind::Const { .. } => format!("const {}: usize", sources.text(generic.name)),
        ast::GenericKind::Closure { ty } => format!("{}: {}", sources.text(generic.name), sources.text(ty.span)),
        ast::GenericKind::Type { bounds } => {
            let written: String = bounds.iter().map(|bound| format!(" + {}", sources.text(bound.span))).collect();
            format!("{}: {module}.{interface}{written}", sources.text(generic.name))
        }
    };
    let params = join(syntax.generics().iter().map(declare), ", ");
    let arguments = join(syntax.generics().iter().map(|generic| sources.text(generic.name).to_owned()), ", ");
    format!("impl<{params}> {module}.{interface} for {name}<{arguments}>")
}

fn join(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.collect::<Vec<_>>().join(separator)
}

impl Variant<'_> {
    fn has_names(&self) -> bool {
        self.fields.first().is_some_and(|name| !name.is_empty())
    }

    fn variant_with(&self, part: impl Fn(usize) -> String) -> String {
        if self.fields.is_empty() {
            return format!(".{}", self.name);
        }
        if self.has_names() {
            let fields = self.fields.iter().enumerate().map(|(index, name)| format!("{name}: {}", part(index)));
            return format!("(.{} {{ {} }})", self.name, join(fields, ", "));
        }
        format!(".{}({})", self.name, join((0..self.fields.len()).map(part), ", "))
    }

    fn pattern(&self, owner: &str) -> String {
        self.variant_with(|index| format!("{owner}_{index}"))
    }
}

impl Subject<'_> {
    /// A borrow of one field of `self` or `other`.
    fn field(&self, variant: &Variant, owner: &str, index: usize) -> String {
        match (self.is_enum, self.packed) {
            (true, _) => format!("{owner}_{index}"),
            (false, true) => format!("&({{ {owner}.{} }})", variant.fields[index]),
            (false, false) => format!("&{owner}.{}", variant.fields[index]),
        }
    }

    /// The statements that `write` gives for whichever variant `self` is.
    fn per_variant(&self, write: impl Fn(usize, &Variant) -> String) -> String {
        if !self.is_enum {
            return write(0, &self.variants[0]);
        }
        let arm = |(index, variant): (usize, &Variant)| {
            format!("{} => {{ {} }},\n", variant.pattern("self"), write(index, variant))
        };
        format!("match *self {{\n{}}}", self.variants.iter().enumerate().map(arm).collect::<String>())
    }

    /// Code that runs `write` on each field of `self` and the same field of `other`, if both are the same variant.
    fn pairwise(&self, write: impl Fn(String, String) -> String, when_same: &str) -> String {
        self.per_variant(|_, variant| {
            let step = |index| write(self.field(variant, "self", index), self.field(variant, "other", index));
            let steps = format!("{} {when_same}", join((0..variant.fields.len()).map(step), "\n"));
            if self.is_enum { format!("if *other is {} {{ {steps} }}", variant.pattern("other")) } else { steps }
        })
    }

    fn position(&self, owner: &str) -> String {
        let arm = |(index, variant): (usize, &Variant)| format!("{} => {index},", variant.variant_with(|_| "_".into()));
        format!("match *{owner} {{ {} }}", self.variants.iter().enumerate().map(arm).collect::<String>())
    }

    /// Whether it is an enum without payloads, which is compared and hashed as its tag.
    fn has_only_tags(&self) -> bool {
        self.is_enum && !self.variants.is_empty() && self.variants.iter().all(|variant| variant.fields.is_empty())
    }

    fn eq(&self) -> String {
        if self.has_only_tags() {
            return "fn eq(&self, other: &Self): bool { return *self as% u64 == *other as% u64; }".into();
        }
        let steps = self.pairwise(|a, b| format!("if {a} != {b} {{ return false; }}"), "return true;");
        format!("fn eq(&self, other: &Self): bool {{ {steps} return false; }}")
    }

    fn compare(&self) -> String {
        if self.has_only_tags() {
            let tag = self.tag;
            return format!(
                "fn compare(&self, other: &Self): i32 {{ return std.Ord.compare(&(*self as {tag}), &(*other as {tag})); }}"
            );
        }
        let step = |a, b| format!("let order = std.Ord.compare({a}, {b}); if order != 0 {{ return order; }}");
        let steps = self.pairwise(step, "return 0;");
        let by_position = match self.is_enum {
            true => format!(
                "let mine: u32 = {}; let theirs: u32 = {}; return if mine < theirs {{ -1 }} else {{ 1 }};",
                self.position("self"),
                self.position("other")
            ),
            false => String::new(),
        };
        format!("fn compare(&self, other: &Self): i32 {{ {steps} {by_position} }}")
    }

    fn hash(&self) -> String {
        if self.has_only_tags() {
            return format!(
                "fn hash(&self, state: &+std.Hasher) {{ std.Hash.hash(&(*self as {}), state); }}",
                self.tag
            );
        }
        let steps = self.per_variant(|position, variant| {
            let tag = self.is_enum.then(|| format!("&({position} as u32)"));
            let parts =
                tag.into_iter().chain((0..variant.fields.len()).map(|index| self.field(variant, "self", index)));
            parts.map(|part| format!("std.Hash.hash({part}, state);\n")).collect()
        });
        format!("fn hash(&self, state: &+std.Hasher) {{ {steps} }}")
    }

    fn show(&self) -> String {
        let steps = self.per_variant(|_, variant| {
            let (open, close) = if variant.has_names() { (" { ", " }") } else { ("(", ")") };
            let mut steps = String::new();
            let mut text = variant.name.to_owned();
            for (index, name) in variant.fields.iter().enumerate() {
                text += if index == 0 { open } else { ", " };
                let label = if name.is_empty() { String::new() } else { format!("{name}: ") };
                let field = self.field(variant, "self", index);
                steps += &format!("out.write(\"{text}{label}\"); std.Show.show({field}, out);\n");
                text.clear();
            }
            format!("{steps}out.write(\"{text}{}\");", if variant.fields.is_empty() { "" } else { close })
        });
        format!("fn show(&self, out: &+std.Writer) {{ {steps} }}")
    }

    fn clone_method(&self) -> String {
        let steps = self.per_variant(|_, variant| {
            let copy = |index| format!("std.Clone.clone({})", self.field(variant, "self", index));
            if self.is_enum {
                return format!("return {};", variant.variant_with(copy));
            }
            let fields = variant.fields.iter().enumerate().map(|(index, name)| format!("{name}: {}", copy(index)));
            format!("return Self {{ {} }};", join(fields, ", "))
        });
        format!("fn clone(&self): Self {{ {steps} }}")
    }
}
