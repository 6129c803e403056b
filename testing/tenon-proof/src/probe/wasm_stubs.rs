//! The two ends of a call on WebAssembly, where each function type needs stubs of its own.
//!
//! They are C functions whose parameters are plain WebAssembly values. The engine traps if a call through a pointer
//! does not have exactly the callee's types.

use tenon_abi::{Location, WasmType};

use super::{Claim, Slot};
use crate::batch::place;

/// Defines `stub_call` and `stub_entry`, each with the number after it. They do as those of `probe-stubs.S`.
pub(super) fn write(number: u32, claim: &Claim) -> String {
    let value = |slot: &Slot| Some((slot.wasm_type?, place(slot.location)));
    let [mut parameters, results] = claim.slots().map(|slots| slots.iter().filter_map(value).collect::<Vec<_>>());
    let unnamed = claim.unnamed_pointer.map(|register| place(Location::Register(register)));
    parameters.extend(unnamed.clone().map(|place| (WasmType::I32, place)));

    let at = |(ty, place): &(WasmType, String)| format!("AT(wasm_{ty}, {place})");
    let declared = parameters.iter().enumerate().map(|(index, (ty, _))| format!("wasm_{ty} p{index}"));
    let declared = Some(declared.collect::<Vec<_>>().join(", ")).filter(|it| !it.is_empty()).unwrap_or("void".into());
    let saves: String = parameters.iter().enumerate().map(|(index, it)| format!("{} = p{index};\n", at(it))).collect();
    let loads = parameters.iter().map(at).collect::<Vec<_>>().join(", ");
    let (result, store, load) = match results.first() {
        Some(result) => (format!("wasm_{}", result.0), format!("{} = ", at(result)), at(result)),
        None => ("void".to_owned(), String::new(), String::new()),
    };
    let unnamed = unnamed.map_or("0".to_owned(), |place| format!("&AT(wasm_i32, {place})"));
    format!(
        "static void stub_call{number}(void) {{\nprobe_give_buffer({unnamed});\n\
         {store}AT(__typeof__({result} (*)({declared})), FUNCTION)({loads});\n}}\n\
         static {result} stub_entry{number}({declared}) {{\n{saves}probe_take_buffer({unnamed});\nreturn {load};\n}}\n"
    )
}
