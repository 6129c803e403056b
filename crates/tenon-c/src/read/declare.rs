//! Walks the declarations of a file, and keeps the names that they introduce.

use lang_c::ast::{Declaration, DeclarationSpecifier, ExternalDeclaration, StaticAssert, StorageClassSpecifier};
use lang_c::span::Node;
use rustc_hash::FxHashMap;
use tenon_abi::Target;
use tenon_base::{Diagnostic, Span};

use super::constants::Constant;
use super::syntax::Parsed;
use super::types::{Declared, Specifier};
use super::{Result, error};
use crate::{CType, Declarations, Function, FunctionType, Problem, Typedef, TypedefId, Variable};

pub(super) struct Reader<'a> {
    pub parsed: &'a Parsed<'a>,
    pub declarations: Declarations,
    pub names: FxHashMap<&'a str, Name>,
    /// Each is a `CType::Record` or a `CType::Enum`.
    pub tags: FxHashMap<&'a str, CType>,
    /// Inside a parameter list, where an array's length need not be constant.
    pub in_parameters: bool,
    /// Inside `#if`, where every integer has 64 bits.
    pub in_condition: bool,
}

#[derive(Clone)]
pub(super) enum Name {
    Typedef(TypedefId),
    Constant(Constant),
    Function(usize),
    Variable(usize),
}

impl<'a> Reader<'a> {
    pub fn new(parsed: &'a Parsed<'a>, target: Target) -> Reader<'a> {
        Reader {
            parsed,
            declarations: Declarations::new(target),
            names: FxHashMap::default(),
            tags: FxHashMap::default(),
            in_parameters: false,
            in_condition: false,
        }
    }

    pub fn read(mut self) -> Result<Declarations> {
        for item in &self.parsed.unit.0 {
            match &item.node {
                ExternalDeclaration::Declaration(declaration) => self.declaration(&declaration.node)?,
                ExternalDeclaration::StaticAssert(assertion) => self.static_assert(assertion)?,
                ExternalDeclaration::FunctionDefinition(_) => {
                    return Err(error(self.span(item), "cannot read this definition; a function needs a prototype"));
                }
            }
        }
        Ok(self.declarations)
    }

    /// The truth of an `#if`, which was parsed as a static assertion.
    pub fn condition(mut self, span: Span) -> Result<bool> {
        self.in_condition = true;
        match &self.parsed.unit.0[..] {
            [Node { node: ExternalDeclaration::StaticAssert(assertion), .. }] => {
                Ok(self.constant(&assertion.node.expression)?.value != 0)
            }
            _ => Err(error(span, "cannot read this condition")),
        }
    }

    pub fn span<T>(&self, node: &Node<T>) -> Span {
        self.parsed.span(node.span)
    }

    pub fn static_assert(&mut self, assertion: &'a Node<StaticAssert>) -> Result<()> {
        if self.constant(&assertion.node.expression)?.value != 0 {
            return Ok(());
        }
        let text = assertion.node.message.node.concat();
        let message = format!("static assertion failed on {}: {text}", self.declarations.target);
        Err(error(self.span(&assertion.node.expression), message))
    }

    fn declaration(&mut self, declaration: &'a Declaration) -> Result<()> {
        let is_typedef = declaration.specifiers.iter().any(|specifier| {
            matches!(&specifier.node, DeclarationSpecifier::StorageClass(class) if class.node == StorageClassSpecifier::Typedef)
        });
        let Some(first) = declaration.specifiers.first() else { return Ok(()) };
        let base = self.specifiers(declaration.specifiers.iter().map(Specifier::from), self.span(first))?;
        for item in &declaration.declarators {
            let Declared { name, ty, attributes, span } = self.declarator(&base, Some(&item.node.declarator))?;
            let Some(name) = name else { continue };
            match self.declarations.resolve(&ty) {
                _ if is_typedef => self.typedef(name, ty, attributes.align, span)?,
                CType::Function(function) => self.function(name, (**function).clone(), span)?,
                _ => {
                    if !matches!(self.names.get(name), Some(Name::Variable(_))) {
                        self.introduce(name, Name::Variable(self.declarations.variables.len()), span)?;
                        self.declarations.variables.push(Variable { name: name.to_owned(), ty, span });
                    }
                }
            }
        }
        Ok(())
    }

    fn typedef(&mut self, name: &'a str, ty: CType, align: Option<u32>, span: Span) -> Result<()> {
        if let Some(&Name::Typedef(earlier)) = self.names.get(name) {
            let earlier = &self.declarations.typedefs[earlier];
            if earlier.span != Span::NONE {
                let is_same =
                    self.declarations.object_type(&earlier.ty).ok() == self.declarations.object_type(&ty).ok();
                return if is_same { Ok(()) } else { Err(conflict(name, span, earlier.span)) };
            }
        }
        let id = self.declarations.typedefs.next_id();
        if let (CType::Record(record), None) = (&ty, align) {
            self.declarations.records[*record].alias.get_or_insert(id);
        }
        self.declarations.typedefs.push(Typedef { name: name.to_owned(), ty, align, span });
        self.introduce(name, Name::Typedef(id), span)
    }

    fn function(&mut self, name: &'a str, ty: FunctionType, span: Span) -> Result<()> {
        let Some(&Name::Function(index)) = self.names.get(name) else {
            self.introduce(name, Name::Function(self.declarations.functions.len()), span)?;
            self.declarations.functions.push(Function { name: name.to_owned(), ty, span });
            return Ok(());
        };
        let shape = |function: &FunctionType| {
            let types = function.parameters.iter().map(|parameter| &parameter.ty).chain([&function.result]);
            (types.map(|ty| self.declarations.object_type(ty).ok()).collect::<Vec<_>>(), function.variadic)
        };
        let earlier = &self.declarations.functions[index];
        // `f()` says nothing about parameters, so a later prototype completes it.
        if earlier.ty.parameters.is_empty() {
            self.declarations.functions[index].ty = ty;
        } else if !ty.parameters.is_empty() && shape(&earlier.ty) != shape(&ty) {
            return Err(conflict(name, span, earlier.span));
        }
        Ok(())
    }

    /// Adds an ordinary name, which may replace only a built-in one.
    pub fn introduce(&mut self, name: &'a str, meaning: Name, span: Span) -> Result<()> {
        match self.names.insert(name, meaning) {
            Some(Name::Typedef(id)) if self.declarations.typedefs[id].span == Span::NONE => Ok(()),
            Some(_) => Err(error(span, format!("`{name}` is already declared"))),
            None => Ok(()),
        }
    }
}

fn conflict(name: &str, span: Span, earlier: Span) -> Box<Diagnostic> {
    Box::new(
        Diagnostic::error(span, format!("`{name}` is declared with two types")).related(earlier, "first declared here"),
    )
}

/// Gives a problem its place.
pub(super) fn at<E: Into<Problem>>(span: Span) -> impl Fn(E) -> Box<Diagnostic> {
    move |problem| error(span, problem.into().to_string())
}
