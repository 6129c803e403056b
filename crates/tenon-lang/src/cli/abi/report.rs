//! The data that `tenon abi` shows for one target, in the same form for C and Tenon input.

use tenon_abi::{Call, Convention, Placement, Signature, Type};
use tenon_base::Target;

/// What `--target` names.
#[derive(Clone, Copy)]
pub enum Machine {
    Built(Target),
    /// Tenon has no back end for it, so only C can be asked about.
    Described(tenon_abi::Target),
}

impl Machine {
    pub fn name(self) -> &'static str {
        match self {
            Machine::Built(target) => target.name,
            Machine::Described(abi) => abi.name(),
        }
    }

    pub fn abi(self) -> tenon_abi::Target {
        match self {
            Machine::Built(target) => target.abi(),
            Machine::Described(abi) => abi,
        }
    }
}

/// Which part of a file to describe.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub target: Machine,
    pub function: Option<&'a str>,
    /// The types of the unnamed arguments in a call of a variadic function.
    pub varargs: Option<&'a str>,
}

pub struct Report {
    pub target: Machine,
    pub functions: Vec<Function>,
    pub records: Vec<Record>,
}

pub struct Function {
    pub name: String,
    /// The declaration, in the syntax of its own language.
    pub declaration: String,
    pub parameters: Vec<Value>,
    /// In a variadic function, how many parameters come before the `...`.
    pub named: Option<usize>,
    pub result: Option<Value>,
    pub call: Call,
}

pub struct Value {
    pub name: Option<String>,
    pub type_name: String,
    pub ty: Type,
}

#[derive(PartialEq)]
pub struct Record {
    pub name: String,
    pub size: u64,
    pub align: u32,
    pub fields: Vec<Field>,
}

#[derive(PartialEq)]
pub struct Field {
    pub name: Option<String>,
    pub type_name: String,
    pub offset: u64,
    /// The bytes that it touches.
    pub size: u64,
    /// A bit-field's first bit within the byte at `offset`, and its width.
    pub bits: Option<(u32, u32)>,
}

/// A function that is yet to be classified.
pub struct Prototype {
    pub name: String,
    pub declaration: String,
    pub convention: Convention,
    pub parameters: Vec<Value>,
    pub is_variadic: bool,
    pub result: Option<Value>,
}

impl Prototype {
    /// Places the arguments. For a variadic function, `unnamed` are the arguments that match the `...`.
    pub fn classify(self, target: Machine, unnamed: &[Value]) -> Result<Function, tenon_abi::Error> {
        let Prototype { name, declaration, convention, mut parameters, is_variadic, result } = self;
        let named = is_variadic.then_some(parameters.len());
        parameters.extend(unnamed.iter().filter(|_| is_variadic).map(|value| value.promoted(target)));
        let types: Vec<Type> = parameters.iter().map(|parameter| parameter.ty.clone()).collect();
        let signature = Signature::new(&types, result.as_ref().map(|result| &result.ty)).convention(convention);
        let call = target.abi().classify(&named.map_or(signature, |named| signature.variadic(named)))?;
        Ok(Function { name, declaration, parameters, named, result, call })
    }
}

impl Value {
    fn promoted(&self, target: Machine) -> Value {
        let ty = target.abi().promoted(&self.ty);
        let type_name = match ty {
            _ if ty == self.ty => &self.type_name,
            Type::F64 => "double",
            _ => "int",
        };
        Value { name: None, type_name: type_name.to_owned(), ty }
    }

    pub fn size(&self, target: Machine) -> u64 {
        target.abi().layout(&self.ty).map_or(0, |layout| layout.size)
    }
}

impl Function {
    /// Each parameter and then the result, with a label for people.
    pub fn values(&self) -> impl Iterator<Item = (String, &Value, &Placement)> {
        let label = |index: usize, value: &Value| match &value.name {
            Some(name) => name.clone(),
            None if self.named.is_some_and(|named| index >= named) => format!("... #{}", index + 1),
            None => format!("#{}", index + 1),
        };
        let parameters = self.parameters.iter().zip(&self.call.arguments).enumerate();
        let result = self.result.iter().zip(&self.call.result);
        let parameters = parameters.map(move |(index, (value, placement))| (label(index, value), value, placement));
        parameters.chain(result.map(|(value, placement)| ("(result)".to_owned(), value, placement)))
    }
}
