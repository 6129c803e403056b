//! Calls of functions.

use tenon_abi::Type;

use super::places::held;
use super::{Kind, Term, atomics, with_extras_in_memory};
use crate::code::{Call, Exit, Op, Operand, Passed, Signature, Symbol};
use crate::read::Result;
use crate::read::reader::Reader;
use crate::{CType, FunctionType, Linkage, Problem};

impl Reader<'_> {
    /// The arguments in parentheses that come next, each evaluated in its turn.
    pub fn arguments(&mut self) -> Result<Vec<Term>> {
        self.expect("(")?;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.assignment().and_then(|term| self.rvalue(term))?);
        }
        Ok(arguments)
    }

    pub fn call(&mut self, callee: Term) -> Result<Term> {
        let callee = self.rvalue(callee)?;
        let Some(CType::Function(mut function)) = self.pointee(&callee.ty).map(|ty| self.resolve(ty).clone()) else {
            return self.fail(format!("`{}` cannot be called", self.spell(&callee.ty)));
        };
        let (mut address, given) = (self.operand(callee.clone())?, self.arguments()?);
        let (wanted, is_open) = (function.parameters.len(), function.variadic || !function.has_prototype);
        if given.len() < wanted || given.len() > wanted && !is_open {
            return self.fail(format!("this call has {} arguments, and the function takes {wanted}", given.len()));
        }
        let mut arguments = Vec::new();
        for (index, term) in given.into_iter().enumerate() {
            arguments.push(match function.parameters.get(index) {
                Some(parameter) => self.passed_as(term, &parameter.ty)?,
                None if let CType::Scalar(float @ (Type::F16 | Type::F32)) = self.resolve(&term.ty) => {
                    let promoted = CType::Scalar(self.declarations.target.promoted(float));
                    self.cast(term, &promoted)?
                }
                None => self.promoted(term)?,
            });
        }
        let mut never_returns = false;
        if let Operand::Symbol(Symbol::Function(index), _) = address {
            let declared = &self.declarations.functions[index];
            let has_own_extras = declared.has_extras_in_memory();
            let is_as_declared = declared.ty.parameters.len() == arguments.len()
                && self.are_compatible(
                    &CType::Function(Box::new(declared.ty.clone())),
                    &CType::Function(function.clone()),
                );
            let is_library = declared.linkage == Linkage::External && declared.body.is_none();
            let (is_weak, is_defined) = (declared.is_weak, declared.body.is_some());
            never_returns = declared.never_returns;
            if is_library
                && is_as_declared
                && let Some(result) = self.on_memory(declared.name.clone(), &arguments)?
            {
                return Ok(result);
            }
            if is_weak {
                self.require_function(callee.clone())?;
            }
            if has_own_extras {
                let extras = self.extras_in_memory(arguments.split_off(wanted))?;
                arguments.push(extras);
                *function = with_extras_in_memory(&function);
            } else if is_defined && !is_as_declared {
                // A direct call must agree with the definition.
                let (local, _) = self.temporary(&callee.ty)?;
                self.code.set(self.code.word, local, address);
                address = self.code.get(self.code.word, local);
            }
        }
        let result = self.emit_call(address, &function, arguments)?;
        if never_returns {
            self.code.exit(Exit::Unreachable);
        }
        Ok(result)
    }

    /// A transparent union has become its first member, but takes any of them, and itself.
    fn passed_as(&mut self, term: Term, parameter: &CType) -> Result<Term> {
        let is_transparent =
            |ty| matches!(*self.resolve(ty), CType::Record(id) if self.declarations.records[id].is_transparent);
        let term = if is_transparent(&term.ty) { self.part(term, 0)? } else { term };
        self.assigned(term, parameter)
    }

    fn require_function(&mut self, weak: Term) -> Result<()> {
        let (is_there, present, absent) = (self.truth(weak)?, self.code.block(), self.code.block());
        self.code.branch(is_there, present, absent);
        self.code.enter(absent);
        self.code.exit(Exit::Trap("called a weak function that no library defines"));
        self.code.enter(present);
        Ok(())
    }

    /// Compiles `memcpy` and its like in place if the size is constant, as headers use them to read and write numbers.
    fn on_memory(&mut self, name: String, arguments: &[Term]) -> Result<Option<Term>> {
        let [to, second, Term { kind: Kind::Scalar(size @ Operand::Bits(..=256)), .. }] = arguments else {
            return Ok(None);
        };
        let is_fill = name == "memset" && self.integer(&second.ty).is_some();
        let is_copy = matches!(&*name, "memcpy" | "memmove") && self.pointee(&second.ty).is_some();
        if self.pointee(&to.ty).is_none() || !is_fill && !is_copy {
            return Ok(None);
        }
        let second = if is_fill { self.cast(second.clone(), &CType::Scalar(Type::U8))? } else { second.clone() };
        let (address, second, size) = (self.operand(to.clone())?, self.operand(second)?, size.clone());
        self.code.run(match is_fill {
            true => Op::Fill { to: address, byte: second, size, align: 1 },
            false => Op::Copy { to: address, from: second, size, align: 1 },
        });
        Ok(Some(to.clone()))
    }

    fn emit_call(&mut self, callee: Operand, function: &FunctionType, arguments: Vec<Term>) -> Result<Term> {
        let result = self.unqualified(&function.result);
        let signature = self.signature(function, arguments.iter().map(|term| &term.ty));
        let mut operands = Vec::new();
        for term in arguments {
            let term = if let Kind::Parts(_) = term.kind { self.snapshot(term)? } else { term };
            let term = match &term.kind {
                Kind::Place(place) if place.align < self.align(&term.ty) => self.snapshot(term)?,
                _ => term,
            };
            operands.push(if let Kind::Place(place) = term.kind { place.address } else { self.operand(term)? });
        }
        let record = self.is_aggregate(&result).then(|| self.temporary(&result)).transpose()?;
        let destination = record.as_ref().map(|&(local, _)| Operand::Local(local, 0));
        let value = match signature {
            Ok(signature) => {
                let atomic = match callee {
                    Operand::Symbol(Symbol::Function(index), _) if operands.len() > 1 => {
                        atomics::instruction(&self.declarations.functions[index].name)
                    }
                    _ => None,
                };
                let op = Op::Call(Box::new(Call { callee, signature, arguments: operands, destination, atomic }));
                match self.as_number(&result) {
                    Some(number) => Some(self.code.value(number, op)),
                    None => {
                        self.code.run(op);
                        None
                    }
                }
            }
            Err(why) => Some(self.code.refuse(self.last_span(), why)).filter(|_| !self.is_void(&result)),
        };
        Ok(match (record, value) {
            (Some((_, place)), _) => held(place),
            (_, Some(value)) => Term::scalar(result, value),
            _ => Term::void(),
        })
    }

    /// The signature of a call with arguments of these types, or why there can be no such call.
    pub fn signature<'t>(
        &self,
        function: &FunctionType,
        arguments: impl Iterator<Item = &'t CType>,
    ) -> std::result::Result<Signature, String> {
        let (declarations, target) = (&*self.declarations, self.declarations.target);
        let passed = |ty: &CType| -> std::result::Result<Passed, String> {
            Ok(Passed {
                ty: declarations.value_type(ty).map_err(|it: Problem| it.to_string())?,
                number: self.as_number(ty),
            })
        };
        let parameters = arguments.map(passed).collect::<std::result::Result<Vec<_>, _>>()?;
        let result = (!self.is_void(&function.result)).then(|| passed(&function.result)).transpose()?;
        // A function without a prototype may be variadic, but its arguments go where named ones do.
        let named = if function.variadic { Some(function.parameters.len()) } else { None };
        let named = named.or((!function.has_prototype && !parameters.is_empty()).then_some(parameters.len()));
        let convention = function.convention.filter(|&it| target.supports(it)).unwrap_or(target.convention());
        let types: Vec<Type> = parameters.iter().map(|it| it.ty.clone()).collect();
        let call = tenon_abi::Signature::new(&types, result.as_ref().map(|it| &it.ty)).convention(convention);
        target.classify(&named.map_or(call, |named| call.variadic(named))).map_err(|error| error.to_string())?;
        Ok(Signature { convention, parameters, result, named })
    }
}
