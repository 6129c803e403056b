//! The arguments and results of calls. Each *carrier* is one register or one word of the stack.

use tenon_abi::{Register, RegisterClass};
use tenon_ir::{Conversion, Foreign, Parameter, Place, Signature, Type, Value};

use super::{NativeOps, Parts, Rewriter, Wide, is_wide};

pub(super) struct Carrier {
    pub ty: Type,
    /// Only in a C call.
    place: Option<Place>,
    cargo: Cargo,
}

/// What a carrier holds. The numbers are indices among the old arguments or results.
#[derive(Clone, Copy)]
enum Cargo {
    Float(usize),
    /// The low or the high word of a value's bits.
    Word(usize, usize),
    /// The `f32`s in the two halves of a double register.
    Singles([Option<usize>; 2]),
}

fn register_beside(register: Register, class: RegisterClass, number: u8) -> Option<Place> {
    Register::new(register.architecture(), class, number).map(Place::Register)
}

/// Arm's float registers hold one `f32` each, and pair up to hold an `f64`. The allocator knows only one of those views:
/// the pairs, if the CPU has doubles. So a float that C puts in the other view is regrouped.
pub(super) fn carriers(ops: NativeOps, types: impl Iterator<Item = Type>, places: Option<&[Place]>) -> Vec<Carrier> {
    let mut all: Vec<Carrier> = Vec::new();
    for (index, ty) in types.enumerate() {
        let place = places.map(|places| places[index]);
        match place {
            Some(Place::Register(single)) if single.class() == RegisterClass::Float && ops.double_floats => {
                let place = register_beside(single, RegisterClass::Double, single.number() / 2);
                let at = all.iter().position(|carrier| carrier.place == place).unwrap_or_else(|| {
                    all.push(Carrier { ty: Type::F64, place, cargo: Cargo::Singles([None; 2]) });
                    all.len() - 1
                });
                if let Cargo::Singles(halves) = &mut all[at].cargo {
                    halves[usize::from(single.number() % 2)] = Some(index);
                }
            }
            Some(Place::Register(double)) if double.class() == RegisterClass::Double && !ops.double_floats => {
                all.extend([0, 1].map(|half| Carrier {
                    ty: Type::F32,
                    place: register_beside(double, RegisterClass::Float, 2 * double.number() + half),
                    cargo: Cargo::Word(index, half.into()),
                }));
            }
            _ if ops.full_floats && ops.has_float(ty) => all.push(Carrier { ty, place, cargo: Cargo::Float(index) }),
            // C's registers are words already, so only a place on the stack has a second half.
            _ => all.extend((0..1 + u32::from(is_wide(ty))).map(|half| Carrier {
                ty: if ty.bytes() < 4 { ty } else { Type::I32 },
                place: match place {
                    Some(Place::Stack { offset }) => Some(Place::Stack { offset: offset + 4 * half }),
                    other => other,
                },
                cargo: Cargo::Word(index, half as usize),
            })),
        }
    }
    for carrier in &mut all {
        if let Cargo::Singles([Some(index), None]) = carrier.cargo {
            (carrier.ty, carrier.cargo) = (Type::F32, Cargo::Float(index));
        }
    }
    all
}

/// The carriers of one call, in both directions.
pub(super) struct Plan {
    pub arguments: Vec<Carrier>,
    pub results: Vec<Carrier>,
    pub foreign: Option<Foreign>,
}

impl Plan {
    pub fn new(
        ops: NativeOps,
        arguments: impl Iterator<Item = Type>,
        results: impl Iterator<Item = Type>,
        old: Option<&Foreign>,
    ) -> Plan {
        let arguments = carriers(ops, arguments, old.map(|old| &old.parameters[..]));
        let results = carriers(ops, results, old.map(|old| &old.results[..]));
        let places = |carriers: &[Carrier]| carriers.iter().filter_map(|carrier| carrier.place).collect();
        let foreign = old.map(|old| Foreign { parameters: places(&arguments), results: places(&results), ..*old });
        Plan { arguments, results, foreign }
    }

    pub fn of(ops: NativeOps, signature: &Signature) -> Plan {
        let parameters = signature.parameters.iter().map(|parameter| parameter.ty);
        Plan::new(ops, parameters, signature.results.iter().copied(), signature.foreign.as_ref())
    }
}

pub(super) fn signature(ops: NativeOps, old: &Signature) -> Signature {
    let plan = Plan::of(ops, old);
    Signature {
        parameters: plan.arguments.iter().map(|carrier| Parameter::from(carrier.ty)).collect(),
        results: plan.results.iter().map(|carrier| carrier.ty).collect(),
        foreign: plan.foreign,
    }
}

impl Rewriter<'_> {
    /// Loads the carriers with old values.
    pub(super) fn send(&mut self, carriers: &[Carrier], values: &[Value]) -> Vec<Value> {
        let load = |carrier: &Carrier| match carrier.cargo {
            Cargo::Float(index) => self.one(values[index]),
            Cargo::Word(index, half) => {
                let word = self.bits(values[index]).iter().nth(half).expect("a value with two carriers has two words");
                if carrier.ty.is_float() { self.ir.convert(Conversion::Bitcast, word, carrier.ty) } else { word }
            }
            Cargo::Singles(halves) => {
                let [low, high] = halves.map(|half| match half {
                    Some(index) => self.bits(values[index]).low(),
                    None => self.ir.undefined(Type::I32),
                });
                self.reinterpreted(Parts::Two(Wide { low, high }), Type::F64).low()
            }
        };
        carriers.iter().map(load).collect()
    }

    /// Defines old values by what the carriers brought.
    pub(super) fn receive(&mut self, carriers: &[Carrier], carried: &[Value], values: &[Value]) {
        let mut low = None;
        for (carrier, &brought) in carriers.iter().zip(carried) {
            match carrier.cargo {
                Cargo::Float(index) => self.parts[values[index]] = Some(Parts::One(brought)),
                Cargo::Word(index, _) => {
                    let word = if carrier.ty.is_float() { self.bits_of_native(brought).low() } else { brought };
                    match low.take() {
                        Some(low) => self.define(values[index], Parts::Two(Wide { low, high: word })),
                        None if is_wide(self.old.ty(values[index])) => low = Some(word),
                        None => self.define(values[index], Parts::One(word)),
                    }
                }
                Cargo::Singles(halves) => {
                    for (half, word) in halves.into_iter().zip(self.bits_of_native(brought).iter()) {
                        half.into_iter().for_each(|index| self.define(values[index], Parts::One(word)));
                    }
                }
            }
        }
    }

    fn define(&mut self, value: Value, bits: Parts) {
        self.parts[value] = Some(self.reinterpreted(bits, self.old.ty(value)));
    }
}
