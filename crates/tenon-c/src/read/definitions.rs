//! Finds what each symbol that code refers to stands for: compiles a header's functions, and lays out its variables.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use tenon_abi::Layout;
use tenon_base::Span;

use super::body::with_extras_in_memory;
use super::header::Header;
use super::import::{Import, State};
use super::outline::skip;
use super::reader::{Name, Names, Reader};
use super::tokens::Token;
use super::{Explained, Result, error};
use crate::code::{Data, Definition, DefinitionKind, Exit, Routine, Symbol};
use crate::model::elements;
use crate::{CType, Declarations, FunctionType, Linkage, Value};

/// The limit on a variable that is not all zeros.
const MAX_DATA: u64 = 64 << 20;

impl Import {
    /// Compiles a function that the header defines, and all that it reaches. Gives the symbols that libraries must have.
    pub fn compile(&self, function: usize) -> Explained<Vec<Arc<Definition>>> {
        self.state().reach(self.header(), vec![Symbol::Function(function)])
    }

    /// `None` unless code that was compiled without an error refers to the symbol.
    pub fn definition(&self, symbol: &Symbol) -> Option<Arc<Definition>> {
        Some(self.state().definitions.get(symbol)?.as_ref().ok()?.0.clone())
    }
}

impl State {
    /// Defines the symbols and all that they refer to. Gives the external ones.
    pub fn reach(&mut self, header: &Header, mut pending: Vec<Symbol>) -> Explained<Vec<Arc<Definition>>> {
        let (mut seen, mut externals) = (FxHashSet::default(), Vec::new());
        while let Some(symbol) = pending.pop() {
            if !seen.insert(symbol.clone()) {
                continue;
            }
            if !self.definitions.contains_key(&symbol) {
                let defined = self.define(header, &symbol).map(|mut definition| {
                    let symbols = match &mut definition.kind {
                        DefinitionKind::External { .. } => Vec::new(),
                        DefinitionKind::Function(_, routine) => routine.symbols(),
                        DefinitionKind::Data(data) => data.addresses.iter().map(|it| it.1.clone()).collect(),
                    };
                    (Arc::new(definition), symbols)
                });
                self.definitions.insert(symbol.clone(), defined);
            }
            let (definition, symbols) = self.definitions[&symbol].as_ref().map_err(String::clone)?;
            pending.extend_from_slice(symbols);
            externals.extend(matches!(definition.kind, DefinitionKind::External { .. }).then(|| definition.clone()));
        }
        Ok(externals)
    }

    fn define(&mut self, header: &Header, symbol: &Symbol) -> Explained<Definition> {
        let describe = |declarations: &Declarations| match *symbol {
            Symbol::Function(index) => {
                let it = &declarations.functions[index];
                (it.name.clone(), it.span, it.linkage.clone(), it.is_weak)
            }
            Symbol::Variable(index) => {
                let it = &declarations.variables[index];
                (it.name.clone(), it.span, it.linkage.clone(), it.is_weak)
            }
            Symbol::Text(_) => ("text".to_owned(), Span::NONE, Linkage::Static, false),
        };
        // It may have been reached through an early declaration, and be defined later.
        self.require(header, &[Token::new(&describe(&self.scope.declarations).0, Span::NONE)]);
        let declarations = &self.scope.declarations;
        let (name, span, linkage, is_weak) = describe(declarations);
        let within = |span: Span, why: &str| header.describe(span, &format!("in `{name}`: {why}"));
        let kind = match (symbol, &linkage) {
            (Symbol::Text(text), _) => {
                let (layout, bytes) = (Layout { size: text.len() as u64 + 1, align: 1 }, [text, &[0][..]].concat());
                DefinitionKind::Data(Data { layout, is_writable: false, bytes, addresses: Vec::new() })
            }
            (_, Linkage::Refused(why)) => return Err(within(span, why)),
            (&Symbol::Function(index), _) if let Some(body) = declarations.functions[index].body => {
                self.function(header, index, body).map_err(|it| within(it.primary.span, &it.message))?
            }
            (Symbol::Function(_), Linkage::Static) => {
                return Err(within(span, "it is `static`, and has no definition"));
            }
            (&Symbol::Variable(index), Linkage::Static) => {
                data(declarations, index).map_err(|why| within(span, &why))?
            }
            _ => {
                let name = declarations.symbol(&name, &linkage).map_err(|why| within(span, &why))?;
                let is_thread_local =
                    matches!(*symbol, Symbol::Variable(it) if declarations.variables[it].is_thread_local);
                let function =
                    if let Symbol::Function(it) = *symbol { Some(declarations.functions[it].ty.clone()) } else { None };
                // Each call has a signature of its own. One whose address alone is used may have none that we can make.
                let reader = Reader::new(&[], &mut self.scope);
                let signature = |ty: &FunctionType| reader.signature(ty, ty.parameters.iter().map(|it| &it.ty));
                let unknown = |_| signature(&FunctionType::new(Vec::new(), CType::Void));
                let signature = function.map(|ty| signature(&ty).or_else(unknown)).transpose()?;
                return Ok(Definition { name, kind: DefinitionKind::External { signature, is_weak, is_thread_local } });
            }
        };
        Ok(Definition { name, kind })
    }

    /// `body` is the position of the function's `{`.
    fn function(&mut self, header: &Header, index: usize, body: usize) -> Result<DefinitionKind> {
        let tokens = &header.tokens[body..skip(&header.tokens, body)];
        self.require(header, tokens);
        let function = &self.scope.declarations.functions[index];
        let (name, ty, span) = (function.name.clone(), function.ty.clone(), function.span);
        let ty = if ty.variadic { with_extras_in_memory(&ty) } else { ty };
        let mut reader = Reader::new(tokens, &mut self.scope);
        let signature = reader.signature(&ty, ty.parameters.iter().map(|it| &it.ty)).map_err(|why| error(span, why))?;
        reader.body.name = &name;
        Ok(DefinitionKind::Function(signature, reader.function_body(&ty)?))
    }
}

impl Reader<'_> {
    fn function_body(mut self, function: &FunctionType) -> Result<Routine> {
        self.blocks.push(Names::default());
        for parameter in &function.parameters {
            let (local, _) = self.temporary(&parameter.ty)?;
            self.code.routine.parameters.push(local);
            if let Some(name) = &parameter.name {
                self.introduce(name, Name::Term(self.local_term(parameter.ty.clone(), local)), parameter.span)?;
            }
        }
        let result = (!self.is_void(&function.result)).then(|| self.temporary(&function.result)).transpose()?;
        self.code.routine.result = result.map(|(local, _)| local);
        self.body.result = Some((function.result.clone(), self.code.routine.result));
        self.substatement()?;
        self.code.exit(Exit::Return);
        self.require_labels()?;
        self.code.finish().map_err(|(span, why)| error(span, why))
    }
}

fn data(declarations: &Declarations, index: usize) -> Explained<DefinitionKind> {
    let variable = &declarations.variables[index];
    let mut layout = declarations.layout(&variable.ty).map_err(|problem| problem.to_string())?;
    layout.align = layout.align.max(variable.align.unwrap_or(1));
    let is_writable = declarations.constant_value(variable).is_none();
    let mut data = Data { layout, is_writable, bytes: Vec::new(), addresses: Vec::new() };
    if let Some(value) = &variable.value {
        if layout.size > MAX_DATA {
            return Err(format!("it is larger than {} MiB", MAX_DATA >> 20));
        }
        data.bytes = vec![0; layout.size as usize];
        write(declarations, &mut data, &variable.ty, value, 0, None)?;
    }
    Ok(DefinitionKind::Data(data))
}

fn write(
    declarations: &Declarations,
    data: &mut Data,
    ty: &CType,
    value: &Value,
    offset: u64,
    bits: Option<tenon_abi::Bits>,
) -> Explained<()> {
    let size = |ty| declarations.layout(ty).map(|layout| layout.size).map_err(|problem| problem.to_string());
    let number = match *value {
        Value::Integer(number) => number.cast_unsigned(),
        Value::Large(number) => number,
        Value::Real(real) => real.bits_in(real.format),
        Value::Text(ref text) => {
            data.addresses.push((offset, Symbol::Text(text[..].into()), 0));
            0
        }
        Value::Address(ref symbol, added) => {
            data.addresses.push((offset, symbol.clone(), added));
            0
        }
        Value::Parts(ref parts) => {
            return parts.iter().try_for_each(|(index, part)| match declarations.resolve(ty) {
                CType::Array(element, _) => {
                    write(declarations, data, element, part, offset + *index as u64 * size(element)?, None)
                }
                &CType::Record(id) if let Ok(record) = &declarations.records[id].layout => {
                    let (member, field) = (&record.members()[*index], &declarations.records[id].fields[*index]);
                    write(declarations, data, &field.ty, part, offset + member.offset, member.bits)
                }
                CType::Scalar(scalar) if let Some((element, _)) = elements(scalar) => {
                    let element = CType::Scalar(element.clone());
                    let stride = declarations.layout(&element).map_or(0, |layout| layout.size);
                    write(declarations, data, &element, part, offset + *index as u64 * stride, None)
                }
                _ => Err("its layout is not known".to_owned()),
            });
        }
    };
    let (shift, width) = bits.map_or((0, 8 * size(ty)?), |bits| (bits.shift.into(), bits.width.into()));
    for bit in (0..width.min(128)).filter(|bit| number >> bit & 1 == 1) {
        data.bytes[(offset + (shift + bit) / 8) as usize] |= 1 << ((shift + bit) % 8);
    }
    Ok(())
}
