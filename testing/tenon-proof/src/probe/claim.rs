//! Where `tenon-abi` says that each value goes, as plain data. A test can corrupt it to show that the probe notices.

use std::fmt;

use tenon_abi::{Call, Extension, Location, Part, Placement, Register, RegisterClass, WasmType};

#[derive(Clone, PartialEq, Debug)]
pub struct Claim {
    pub arguments: Vec<ValueClaim>,
    pub result: Option<ValueClaim>,
    pub stack_size: u32,
    pub stack_align: u32,
    pub vector_count: Option<u8>,
    pub callee_pops: u32,
    pub unnamed_pointer: Option<Register>,
    pub returned_result_pointer: Option<Register>,
}

#[derive(Clone, PartialEq, Debug)]
pub struct ValueClaim {
    pub slots: Vec<Slot>,
    pub by_reference: bool,
    pub extension: Option<Extension>,
    pub duplicate: Option<Register>,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Slot {
    pub offset: u32,
    pub size: u32,
    pub location: Location,
    pub wasm_type: Option<WasmType>,
}

impl From<&Call> for Claim {
    fn from(call: &Call) -> Claim {
        Claim {
            arguments: call.arguments.iter().map(ValueClaim::from).collect(),
            result: call.result.as_ref().map(ValueClaim::from),
            stack_size: call.stack_size,
            stack_align: call.stack_align,
            vector_count: call.vector_count,
            callee_pops: call.callee_pops,
            unnamed_pointer: call.unnamed_pointer,
            returned_result_pointer: call.convention.registers().returned_result_pointer,
        }
    }
}

impl Claim {
    /// The slots that are filled at the call, and those that are at the return.
    pub(super) fn slots(&self) -> [Vec<Slot>; 2] {
        let (hidden, returned): (Vec<_>, Vec<_>) = self.result.iter().partition(|result| result.by_reference);
        let passed = hidden.into_iter().chain(&self.arguments).collect();
        [passed, returned].map(|values: Vec<&ValueClaim>| values.iter().flat_map(|value| value.slots.clone()).collect())
    }
}

impl Slot {
    pub(super) fn is_in(&self, class: RegisterClass) -> bool {
        matches!(self.location, Location::Register(register) if register.class() == class)
    }
}

impl From<&Placement> for ValueClaim {
    fn from(placement: &Placement) -> ValueClaim {
        let slots = placement.parts().iter().map(|&Part { offset, size, location, wasm_type, .. }| Slot {
            offset,
            size,
            location,
            wasm_type,
        });
        let Placement { by_reference, extension, duplicate, .. } = *placement;
        ValueClaim { slots: slots.collect(), by_reference, extension, duplicate }
    }
}

/// The form that tables of cases use: `rsi xmm0+rdx @0 -> *rdi`.
impl fmt::Display for Claim {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |value: &ValueClaim| {
            let places: Vec<String> = value.slots.iter().map(|slot| slot.location.to_string()).collect();
            let places = if places.is_empty() { "-".to_owned() } else { places.join("+") };
            format!("{}{places}", if value.by_reference { "*" } else { "" })
        };
        let result = self.result.iter().map(|result| format!("-> {}", describe(result)));
        formatter.write_str(&self.arguments.iter().map(describe).chain(result).collect::<Vec<_>>().join(" "))
    }
}
