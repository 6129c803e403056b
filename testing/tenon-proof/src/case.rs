//! A signature under test, in a form that can be written as C or Tenon and given to `tenon-abi`.

use tenon_abi::{Architecture, Call, Convention, RecordBuilder, Signature, Target, Type};

#[derive(Clone, Debug)]
pub struct Case {
    /// Makes its names unique in a file. With the seed, it also reproduces the case.
    pub number: u32,
    pub target: Target,
    /// Present if it is not the target's own.
    pub convention: Option<Convention>,
    pub arguments: Vec<CaseType>,
    /// How many arguments come before the `...` of a variadic function.
    pub named: Option<usize>,
    pub result: Option<CaseType>,
    /// How many signatures the generator threw away before this one.
    pub redrawn: u32,
    /// Statements that each of its Tenon functions starts with, to force a particular frame layout.
    pub work: String,
}

#[derive(Clone, Debug)]
pub enum CaseType {
    Scalar(Type),
    Enum {
        name: String,
        least: i64,
        greatest: i64,
        packed: bool,
    },
    /// No length makes a flexible array member.
    Array(Box<CaseType>, Option<u64>),
    Record(Record),
    Vector {
        name: String,
        element: Type,
        length: u64,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Record {
    pub name: String,
    pub is_union: bool,
    pub packed: bool,
    pub pack: Option<u32>,
    pub align: Option<u32>,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub ty: CaseType,
    pub width: Option<u32>,
    pub named: bool,
    pub packed: bool,
    pub align: Option<u32>,
}

impl From<CaseType> for Field {
    fn from(ty: CaseType) -> Field {
        Field { ty, width: None, named: true, packed: false, align: None }
    }
}

impl Case {
    /// The arguments, then the result.
    pub fn values(&self) -> impl Iterator<Item = &CaseType> {
        self.arguments.iter().chain(&self.result)
    }

    pub fn named_count(&self) -> usize {
        self.named.unwrap_or(self.arguments.len())
    }

    /// Every enum, vector and record that it uses, each after those inside it.
    pub fn definitions(&self) -> Vec<&CaseType> {
        fn visit<'a>(ty: &'a CaseType, found: &mut Vec<&'a CaseType>) {
            match ty {
                CaseType::Scalar(_) => return,
                CaseType::Array(element, _) => return visit(element, found),
                CaseType::Record(record) => record.fields.iter().for_each(|field| visit(&field.ty, found)),
                CaseType::Enum { .. } | CaseType::Vector { .. } => {}
            }
            found.push(ty);
        }
        let mut found = Vec::new();
        self.values().for_each(|ty| visit(ty, &mut found));
        found
    }

    /// Whether it has a type beyond C89's numbers and `long long`: `long double`, `__int128`, `_Float16`, `_Float128`, a
    /// complex number or a vector.
    pub fn has_extended_type(&self) -> bool {
        let is_extended = |ty: &CaseType| match ty {
            CaseType::Scalar(Type::LongDouble | Type::I128 | Type::U128 | Type::F16 | Type::F128) => true,
            CaseType::Scalar(ty) => ty.complex_half().is_some(),
            _ => matches!(ty, CaseType::Vector { .. }),
        };
        self.values().any(|ty| ty.holds(&is_extended))
    }

    pub fn classify(&self) -> Result<Call, tenon_abi::Error> {
        let (arguments, result) = self.types();
        self.target.classify(&self.signature(&arguments, result.as_ref()))
    }

    pub fn types(&self) -> (Vec<Type>, Option<Type>) {
        let abi_type = |ty: &CaseType| ty.abi_type(self.target);
        (self.arguments.iter().map(abi_type).collect(), self.result.as_ref().map(abi_type))
    }

    pub fn signature<'a>(&self, arguments: &'a [Type], result: Option<&'a Type>) -> Signature<'a> {
        let signature =
            Signature::new(arguments, result).convention(self.convention.unwrap_or(self.target.convention()));
        self.named.map_or(signature, |named| signature.variadic(named))
    }
}

impl CaseType {
    pub fn abi_type(&self, target: Target) -> Type {
        let ty = match self {
            CaseType::Scalar(ty) => Ok(ty.clone()),
            CaseType::Enum { least, greatest, packed, .. } => {
                target.enumeration((*least).into(), (*greatest).into(), *packed)
            }
            CaseType::Array(element, Some(length)) => target.array(element.abi_type(target), *length),
            CaseType::Array(element, None) => target.flexible_array(element.abi_type(target)),
            CaseType::Vector { element, length, .. } => target.vector(element.clone(), *length),
            CaseType::Record(record) => record.builder(target).build(target),
        };
        ty.expect("cases hold only valid C")
    }

    pub fn size(&self, target: Target) -> usize {
        size(target, &self.abi_type(target))
    }

    /// Whether the type, or any inside it, passes the test.
    pub fn holds(&self, test: &dyn Fn(&CaseType) -> bool) -> bool {
        test(self)
            || match self {
                CaseType::Array(element, _) => element.holds(test),
                CaseType::Record(record) => record.fields.iter().any(|field| field.ty.holds(test)),
                CaseType::Scalar(_) | CaseType::Enum { .. } | CaseType::Vector { .. } => false,
            }
    }

    /// A mask as large as the value, in which all bits but padding are set.
    pub fn mask(&self, target: Target) -> Vec<u8> {
        let mut mask = vec![0; self.size(target)];
        mark(target, &self.abi_type(target), &mut mask);
        mask
    }
}

impl Record {
    fn builder(&self, target: Target) -> RecordBuilder {
        let mut builder = if self.is_union { RecordBuilder::union() } else { RecordBuilder::structure() };
        builder = builder.fields(self.fields.iter().map(|field| field.abi(target)));
        builder = if self.packed { builder.packed() } else { builder };
        builder = self.pack.into_iter().fold(builder, RecordBuilder::pack);
        self.align.into_iter().fold(builder, RecordBuilder::aligned)
    }
}

impl Field {
    fn abi(&self, target: Target) -> tenon_abi::Field {
        let ty = self.ty.abi_type(target);
        let field = match self.width {
            None => tenon_abi::Field::new(ty),
            Some(width) if self.named => tenon_abi::Field::bits(ty, width),
            Some(width) => tenon_abi::Field::unnamed_bits(ty, width),
        };
        self.align.into_iter().fold(if self.packed { field.packed() } else { field }, tenon_abi::Field::aligned)
    }
}

fn size(target: Target, ty: &Type) -> usize {
    target.layout(ty).expect("cases hold only valid C").size as usize
}

fn mark(target: Target, ty: &Type, mask: &mut [u8]) {
    let mask = &mut mask[..size(target, ty)];
    match ty {
        Type::Bool => mask[0] |= 1,
        Type::LongDouble | Type::ComplexLongDouble if target.dialect().long_double_is_x87 => {
            mask.chunks_mut(size(target, &Type::LongDouble)).for_each(|x87| x87[..10].fill(0xff));
        }
        // An x87 register changes a signalling NaN, so one bit of the exponent stays clear.
        Type::F32 | Type::F64 if target.architecture() == Architecture::X86 => {
            let (top, rest) = mask.split_last_mut().expect("it has bytes");
            rest.fill(0xff);
            *top |= 0xfe;
        }
        Type::Array(array) => {
            let stride = size(target, array.element()).max(1);
            mask.chunks_mut(stride).for_each(|element| mark(target, array.element(), element));
        }
        Type::Record(record) => {
            for member in record.members() {
                let mask = &mut mask[member.offset as usize..];
                match member.bits {
                    None => mark(target, &member.ty, mask),
                    Some(bits) if bits.named => {
                        (bits.shift..bits.shift + bits.width).for_each(|bit| mask[bit as usize / 8] |= 1 << (bit % 8));
                    }
                    Some(_) => {}
                }
            }
        }
        _ => mask.fill(0xff),
    }
}
