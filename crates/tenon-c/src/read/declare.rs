//! Walks the declarations of a file, and keeps the names that they introduce.

use tenon_base::{Diagnostic, Span};

use super::attributes::RETURNS_TWICE;
use super::reader::{Name, Reader};
use super::types::{Declared, Storage};
use super::{Result, error};
use crate::{CType, Function, FunctionType, Linkage, Typedef, Variable};

/// The functions that GCC knows to return twice without an attribute, under any number of leading underscores.
const RETURN_TWICE: [&str; 7] = ["setjmp", "sigsetjmp", "setjmpex", "qsetjmp", "savectx", "vfork", "getcontext"];

impl<'a> Reader<'a> {
    /// Adds what all the remaining tokens declare.
    pub fn read(&mut self) -> Result<()> {
        while !self.is_at_end() {
            match self.peek() {
                ";" | "__extension__" => self.at += 1,
                "asm" | "__asm" | "__asm__" => (0..2).for_each(|_| self.skip()),
                _ => self.declaration()?,
            }
        }
        Ok(())
    }

    pub fn is_at_assertion(&self) -> bool {
        self.peek() == "_Static_assert" || self.peek() == "static_assert" && self.lookup("static_assert").is_none()
    }

    pub fn static_assert(&mut self) -> Result<()> {
        self.at += 1;
        self.expect("(")?;
        let start = self.span();
        let (holds, span) = (self.constant()? != 0, self.since(start));
        let text = if self.eat(",") { self.text()? } else { Vec::new() };
        self.expect(")")?;
        if holds {
            return self.expect(";");
        }
        let (target, text) = (self.declarations.target, String::from_utf8_lossy(&text));
        Err(error(span, format!("static assertion failed on {target}: \"{text}\"")))
    }

    /// One declaration, at file level or in a block. The body of a function is skipped.
    pub fn declaration(&mut self) -> Result<()> {
        if self.is_at_assertion() {
            return self.static_assert();
        }
        let base = self.specifiers()?;
        while !self.eat(";") {
            let declared = self.declarator(&base)?;
            let name = declared.name.ok_or_else(|| self.unexpected())?;
            let Declared { ty, attributes, span, storage, .. } = &declared;
            match self.declarations.resolve(ty) {
                resolved if storage.is_typedef => {
                    if let (&CType::Record(id), true) = (resolved, attributes.is_transparent) {
                        self.declarations.records[id].is_transparent = true;
                    }
                    self.typedef(name, ty.clone(), attributes.align, *span)?;
                }
                CType::Function(ty) => {
                    let has_body = self.peek() == "{" && self.blocks.is_empty();
                    // A library has the function itself, unless its header is the only place that defines it.
                    let is_ours =
                        storage.is_static || storage.is_inline && (!storage.is_extern || attributes.always_inline);
                    let function = Function {
                        linkage: self.linkage(name, &declared),
                        never_returns: attributes.never_returns,
                        is_weak: attributes.is_weak,
                        body: (has_body && is_ours).then_some(self.at),
                        ..Function::new(name.to_owned(), (**ty).clone(), *span)
                    };
                    self.function(name, function)?;
                    if has_body {
                        self.skip();
                        break;
                    }
                }
                _ if self.blocks.is_empty() || storage.is_static || storage.is_extern => {
                    self.variable(name, declared)?
                }
                _ => self.local_variable(name, declared)?,
            }
            if !self.eat(",") {
                return self.expect(";");
            }
        }
        Ok(())
    }

    fn linkage(&self, name: &str, Declared { ty, attributes, storage, .. }: &Declared) -> Linkage {
        let is_function = matches!(self.declarations.resolve(ty), CType::Function(_));
        let symbols = [name, attributes.label.as_deref().unwrap_or(name)];
        let returns_twice =
            is_function && symbols.iter().any(|symbol| RETURN_TWICE.contains(&symbol.trim_start_matches('_')));
        let refusal = match storage {
            _ if returns_twice => Some(RETURNS_TWICE),
            _ if self.tokens[self.at - 1].pragmas.adds_attribute => Some("`#pragma clang attribute` changes it"),
            Storage { is_static: true, is_thread_local: true, .. } => {
                Some("it is both `static` and thread-local, so no library has it")
            }
            _ => attributes.refusal,
        };
        match &attributes.label {
            _ if let Some(why) = refusal => Linkage::Refused(why.to_owned()),
            _ if storage.is_static => Linkage::Static,
            label => label.clone().map_or(Linkage::External, Linkage::Renamed),
        }
    }

    /// A variable that lasts as long as the program.
    fn variable(&mut self, name: &'a str, declared: Declared) -> Result<()> {
        let variable = Variable {
            name: name.to_owned(),
            linkage: self.linkage(name, &declared),
            is_weak: declared.attributes.is_weak,
            is_thread_local: declared.storage.is_thread_local || declared.attributes.is_thread_local,
            align: declared.attributes.align,
            ..Variable::new(declared.ty, declared.span)
        };
        let known =
            if declared.storage.is_extern { self.file.ordinary.get(name) } else { self.names().ordinary.get(name) };
        let index = match known {
            Some(&Name::Variable(index)) => {
                let earlier = &self.declarations.variables[index];
                let completes = matches!(self.declarations.resolve(&earlier.ty), CType::Array(_, None));
                let is_weak = earlier.is_weak || variable.is_weak;
                if overrides(&variable.linkage, &earlier.linkage) && earlier.value.is_none() {
                    self.declarations.variables[index] = variable;
                } else if completes {
                    self.declarations.variables[index].ty = variable.ty;
                }
                self.declarations.variables[index].is_weak = is_weak;
                self.names().ordinary.insert(name.into(), Name::Variable(index));
                index
            }
            _ => {
                self.introduce(name, Name::Variable(self.declarations.variables.len()), variable.span)?;
                self.declarations.variables.push(variable);
                self.declarations.variables.len() - 1
            }
        };
        if self.eat("=") {
            self.initialise_variable(index);
        }
        Ok(())
    }

    /// An initialiser that cannot be read matters only to code that needs the value.
    fn initialise_variable(&mut self, index: usize) {
        let (start, ty) = (self.at, self.declarations.variables[index].ty.clone());
        let outcome = self.constant_initialiser(ty);
        let variable = &mut self.declarations.variables[index];
        match outcome {
            Ok((ty, value)) => (variable.ty, variable.value) = (ty, Some(value)),
            Err(failure) => {
                if variable.linkage == Linkage::Static {
                    let why = format!("it is `static`, and its value cannot be computed: {}", failure.message);
                    variable.linkage = Linkage::Refused(why);
                }
                self.at = start;
                while !self.is_at_end() && !matches!(self.peek(), "," | ";") {
                    self.skip();
                }
            }
        }
    }

    fn typedef(&mut self, name: &'a str, ty: CType, align: Option<u32>, span: Span) -> Result<()> {
        if let Some(&Name::Typedef(earlier)) = self.names().ordinary.get(name) {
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

    fn function(&mut self, name: &'a str, function: Function) -> Result<()> {
        let span = function.span;
        let Some(&Name::Function(index)) = self.file.ordinary.get(name) else {
            self.introduce(name, Name::Function(self.declarations.functions.len()), span)?;
            self.declarations.functions.push(function);
            return Ok(());
        };
        let signature = |function: &FunctionType| {
            let types = function.parameters.iter().map(|parameter| &parameter.ty).chain([&function.result]);
            (types.map(|ty| self.declarations.object_type(ty).ok()).collect::<Vec<_>>(), function.variadic)
        };
        let earlier = &self.declarations.functions[index];
        let is_open = !earlier.ty.has_prototype;
        if !is_open && function.ty.has_prototype && signature(&earlier.ty) != signature(&function.ty) {
            return Err(conflict(name, span, earlier.span));
        }
        let earlier = &mut self.declarations.functions[index];
        // `f()` says nothing about parameters, so a later prototype completes it. A definition names them.
        if is_open || function.body.is_some() {
            let convention = function.ty.convention.or(earlier.ty.convention);
            earlier.ty = FunctionType { convention, ..function.ty };
        }
        if overrides(&function.linkage, &earlier.linkage) {
            earlier.linkage = function.linkage;
        }
        earlier.never_returns |= function.never_returns;
        earlier.is_weak |= function.is_weak;
        earlier.body = earlier.body.or(function.body);
        self.names().ordinary.insert(name.into(), Name::Function(index));
        Ok(())
    }

    /// Declares an identifier that is not a tag. Only a built-in one may be redeclared.
    pub fn introduce(&mut self, name: &str, meaning: Name, span: Span) -> Result<()> {
        match self.names().ordinary.insert(name.into(), meaning) {
            Some(Name::Typedef(id)) if self.declarations.typedefs[id].span == Span::NONE => Ok(()),
            Some(Name::Unreadable(_)) | None => Ok(()),
            Some(_) => Err(error(span, format!("`{name}` is already declared"))),
        }
    }
}

/// Whether a later declaration's linkage replaces an earlier one's.
fn overrides(later: &Linkage, earlier: &Linkage) -> bool {
    *later != Linkage::External && !matches!(earlier, Linkage::Refused(_))
}

fn conflict(name: &str, span: Span, earlier: Span) -> Box<Diagnostic> {
    Box::new(
        Diagnostic::error(span, format!("`{name}` is declared with two types")).related(earlier, "first declared here"),
    )
}
