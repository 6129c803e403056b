//! Random signatures, weighted towards the edges: small mixed records, and registers that run out midway.

use fastrand::Rng;
use tenon_abi::{Architecture, Convention, Target, Type};
use tenon_rig::Rig;

use crate::{Case, CaseType, Field, Record, compiler_faults};

/// The probes' buffers hold this many values of this size.
const MAX_ARGUMENTS: usize = 16;
const MAX_SIZE: usize = 160;

/// Which types a signature may use.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Dialect {
    /// All of C that `tenon-abi` describes.
    C,
    /// What Tenon can write too.
    Tenon,
}

/// The same seed and number always give the same case. It is drawn again if `tenon-abi` refuses it as
/// unreliable, or if the rig's compiler is known to get it wrong.
pub fn generate(rig: Rig, dialect: Dialect, seed: u32, number: u32) -> Case {
    let target = rig.target;
    let mut random = Rng::with_seed(u64::from(seed) << 32 | u64::from(number));
    let float_percent = [5, 35, 35, 85][random.usize(..4)];
    let extended_percent = [3, 15, 50][random.usize(..3)];
    let mut generator = Generator { random, rig, target, dialect, number, names: 0, float_percent, extended_percent };
    let mut redrawn = 0;
    loop {
        let case = Case { redrawn, ..generator.case() };
        match case.classify() {
            Err(tenon_abi::Error::Unspecified(_)) => redrawn += 1,
            Ok(call) if compiler_faults::affect(rig, &case, &call) => redrawn += 1,
            _ => return case,
        }
    }
}

struct Generator {
    random: Rng,
    rig: Rig,
    target: Target,
    dialect: Dialect,
    number: u32,
    names: u32,
    float_percent: u32,
    /// How many of the floats are not a `float` or a `double`.
    extended_percent: u32,
}

impl Generator {
    fn case(&mut self) -> Case {
        let count = if self.percent(40) { self.random.usize(..5) } else { self.random.usize(5..=MAX_ARGUMENTS) };
        let is_other =
            |&convention: &Convention| convention != self.target.convention() && self.target.supports(convention);
        let others: Vec<Convention> = Convention::ALL.iter().copied().filter(is_other).collect();
        let convention = match others[..] {
            [] => None,
            [other] => self.percent(12).then_some(other),
            _ => self.percent(67).then(|| self.pick(&others)),
        };
        let has_foreign_list = convention.is_some() && self.target.architecture() == Architecture::X86_64;
        let named = (count > 0 && self.percent(20)).then(|| self.random.usize(1..=count));
        let mut arguments: Vec<CaseType> = (0..count).map(|_| self.value()).collect();
        // `va_start` needs the last named argument to be promoted too.
        for argument in arguments.iter_mut().skip(named.map_or(count, |named| named - 1)) {
            match argument {
                // The compilers' `va_arg` for a foreign convention is reliable only for words.
                _ if has_foreign_list => *argument = CaseType::Scalar(self.pick(&[Type::I32, Type::I64, Type::F64])),
                CaseType::Record(_) | CaseType::Vector { .. } => {}
                _ => *argument = CaseType::Scalar(self.target.promoted(&argument.abi_type(self.target))),
            }
        }
        let result = self.percent(90).then(|| self.value());
        Case {
            number: self.number,
            target: self.target,
            convention,
            arguments,
            named,
            result,
            redrawn: 0,
            work: String::new(),
        }
    }

    fn value(&mut self) -> CaseType {
        if self.percent(55) {
            return self.scalar();
        }
        // Most rules are about records that fit in registers.
        let limit = if self.percent(70) { 2 * self.target.pointer_size() as usize + 8 } else { MAX_SIZE };
        loop {
            let only = self.percent(self.float_percent / 2).then(|| self.float());
            let ty = self.record(0, only.as_ref());
            if ty.size(self.target) <= limit {
                return ty;
            }
        }
    }

    fn scalar(&mut self) -> CaseType {
        if self.percent(self.float_percent) {
            self.float()
        } else if self.percent(8) {
            CaseType::Scalar(Type::Pointer)
        } else if self.percent(5) {
            let least = self.pick(&[0, 0, 0, -1, -200, -70_000, i64::MIN / 2]);
            let greatest = self.pick(&[1, 127, 255, 40_000, 1 << 31, 1 << 40]);
            CaseType::Enum { name: self.name("E"), least, greatest, packed: self.percent(40) }
        } else {
            CaseType::Scalar(self.integer())
        }
    }

    fn integer(&mut self) -> Type {
        use Type::{Bool, Char, I8, I16, I32, I64, I128, Long, U8, U16, U32, U64, U128, UnsignedLong};
        if self.rig.has(&I128) && self.percent(if self.dialect == Dialect::C { 4 } else { 12 }) {
            self.pick(&[I128, U128])
        } else if self.rarely_in_c(8) {
            Char
        } else {
            self.pick(&[Bool, I8, U8, I16, U16, I32, I32, U32, I64, U64, Long, UnsignedLong])
        }
    }

    /// A float, a complex number or a vector.
    fn float(&mut self) -> CaseType {
        use Type::{F16, F32, F64, F128, LongDouble};
        if !self.percent(self.extended_percent) {
            return CaseType::Scalar(self.pick(&[F32, F64]));
        }
        match self.random.u32(..10) {
            0..4 => self.vector(),
            4..6 => CaseType::Scalar(self.known(&[F16, F32, F32, F64, F128, LongDouble]).complex().expect("a float")),
            _ => CaseType::Scalar(self.known(&[F16, F16, F128, LongDouble])),
        }
    }

    fn vector(&mut self) -> CaseType {
        use Type::{F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
        let element = self.known(&[I8, U8, I16, U16, I32, U32, I64, U64, F16, F16, F32, F32, F32, F64, F64]);
        let size: u64 = self.pick(&[1, 2, 4, 4, 8, 8, 8, 8, 16, 16, 16, 16, 16, 16, 32, 32, 64, 128]);
        let length = size.div_ceil(CaseType::Scalar(element.clone()).size(self.target) as u64);
        CaseType::Vector { name: self.name("V"), element, length }
    }

    /// One of the types that both the target and the rig's compiler have.
    fn known(&mut self, types: &[Type]) -> Type {
        let known: Vec<Type> = types.iter().filter(|ty| self.rig.has(ty)).cloned().collect();
        self.pick(&known)
    }

    /// With `only`, nearly every scalar inside has that type.
    fn record(&mut self, depth: u32, only: Option<&CaseType>) -> CaseType {
        let is_union = self.percent(15);
        let count = if self.rarely_in_c(2) { 0 } else { self.pick(&[1, 1, 2, 2, 2, 3, 3, 4, 5, 6]) };
        let bit_field_percent = if self.rarely_in_c(15) { 65 } else { 0 };
        let mut fields: Vec<Field> = (0..count)
            .map(|_| if self.percent(bit_field_percent) { self.bit_field() } else { self.field(depth, only) })
            .collect();
        if depth == 0 && !is_union && fields.iter().any(|field| field.named) && self.rarely_in_c(2) {
            fields.push(CaseType::Array(Box::new(self.member(2, only)), None).into());
        }
        CaseType::Record(Record {
            name: self.name("S"),
            is_union,
            packed: self.percent(10),
            pack: self.rarely_in_c(5).then(|| self.pick(&[1, 2, 4, 8])),
            align: self.percent(7).then(|| self.pick(&[2, 4, 8, 8, 16, 16, 16, 32, 64])),
            fields,
        })
    }

    fn field(&mut self, depth: u32, only: Option<&CaseType>) -> Field {
        let mut ty = self.member(depth, only);
        while self.percent(18) {
            let length = if self.rarely_in_c(3) { 0 } else { self.pick(&[1, 2, 2, 3, 3, 4, 5, 7]) };
            ty = CaseType::Array(Box::new(ty), Some(length));
        }
        let align = self.rarely_in_c(3).then(|| self.pick(&[1, 2, 4, 8, 16, 32]));
        Field { packed: self.rarely_in_c(3), align, ..ty.into() }
    }

    fn member(&mut self, depth: u32, only: Option<&CaseType>) -> CaseType {
        match only {
            _ if depth < 2 && self.percent(18) => self.record(depth + 1, only),
            Some(ty) if self.percent(95) => ty.clone(),
            _ => self.scalar(),
        }
    }

    fn bit_field(&mut self) -> Field {
        let ty = self.integer();
        let widest = if ty == Type::Bool { 1 } else { 8 * CaseType::Scalar(ty.clone()).size(self.target) as u32 };
        let width = match self.random.u32(..10) {
            0 => 0,
            1 => widest,
            2..6 => self.random.u32(1..=widest.min(9)),
            _ => self.random.u32(1..=widest),
        };
        let named = width > 0 && self.percent(85);
        Field { width: Some(width), named, packed: named && self.percent(4), ..CaseType::Scalar(ty).into() }
    }

    fn name(&mut self, letter: &str) -> String {
        self.names += 1;
        format!("{letter}{}_{}", self.number, self.names)
    }

    fn percent(&mut self, chance: u32) -> bool {
        self.random.u32(..100) < chance
    }

    fn rarely_in_c(&mut self, chance: u32) -> bool {
        self.dialect == Dialect::C && self.percent(chance)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.u32(..choices.len() as u32) as usize].clone()
    }
}
