//! The short form of a signature that tables of cases use, such as `i32 {f32[2] !{u8 i32}} ... f64 -> i64`.

use std::iter::Peekable;

use tenon_abi::{Target, Type};

use crate::{Case, CaseType, Record};

impl Case {
    /// `{}` is a struct, `!{}` a packed struct and `T[n]` an array, `Txn` a vector and `cT` a complex number; `...` precedes the unnamed arguments.
    pub fn parse(target: Target, number: u32, text: &str) -> Option<Case> {
        let spaced = text.replace('{', "{ ").replace('}', " } ").replace('[', " [");
        let mut parser = Parser { words: spaced.split_whitespace().peekable(), number, records: 0 };
        let mut case = Case {
            number,
            target,
            convention: None,
            arguments: Vec::new(),
            named: None,
            result: None,
            redrawn: 0,
            work: String::new(),
        };
        while parser.words.peek().is_some() {
            if parser.words.next_if_eq(&"...").is_some() {
                case.named = Some(case.arguments.len());
            } else if parser.words.next_if_eq(&"->").is_some() {
                case.result = Some(parser.ty()?);
            } else {
                case.arguments.push(parser.ty()?);
            }
        }
        Some(case)
    }
}

struct Parser<Words: Iterator> {
    words: Peekable<Words>,
    number: u32,
    records: u32,
}

impl<'a, Words: Iterator<Item = &'a str>> Parser<Words> {
    fn ty(&mut self) -> Option<CaseType> {
        let ty = match self.words.next()? {
            "{" => self.record(false)?,
            "!{" => self.record(true)?,
            word if let Some((element, length)) = word.split_once('x') => {
                self.records += 1;
                let name = format!("V{}_{}", self.number, self.records);
                CaseType::Vector { name, element: scalar(element)?, length: length.parse().ok()? }
            }
            word => CaseType::Scalar(scalar(word)?),
        };
        Some(match self.words.next_if(|word| word.starts_with('[')) {
            Some(length) => CaseType::Array(Box::new(ty), Some(length.trim_matches(['[', ']']).parse().ok()?)),
            None => ty,
        })
    }

    fn record(&mut self, packed: bool) -> Option<CaseType> {
        self.records += 1;
        let mut record = Record { name: format!("S{}_{}", self.number, self.records), packed, ..Record::default() };
        while self.words.next_if_eq(&"}").is_none() {
            record.fields.push(self.ty()?.into());
        }
        Some(CaseType::Record(record))
    }
}

fn scalar(word: &str) -> Option<Type> {
    Some(match word {
        "bool" => Type::Bool,
        "i8" => Type::I8,
        "u8" => Type::U8,
        "i16" => Type::I16,
        "u16" => Type::U16,
        "i32" => Type::I32,
        "u32" => Type::U32,
        "i64" => Type::I64,
        "u64" => Type::U64,
        "i128" => Type::I128,
        "u128" => Type::U128,
        "f32" => Type::F32,
        "f64" => Type::F64,
        "f16" => Type::F16,
        "f128" => Type::F128,
        "ld" => Type::LongDouble,
        _ => scalar(word.strip_prefix('c')?)?.complex()?,
    })
}
