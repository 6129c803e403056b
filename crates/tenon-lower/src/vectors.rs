//! The functions that the hardware calls: an image's start-up code, and the handlers in the vector table.

use rustc_hash::FxHashMap;
use tenon_base::Diagnostic;
use tenon_check::{CConvention, FunctionId, FunctionKind, Program, Tys};
use tenon_ir::{IMAGE_ENTRIES, Linkage};

use crate::context::Context;
use crate::graph::{Graph, NodeId};
use crate::item::{Item, Product};

fn entry(program: &Program, function: FunctionId) -> Item {
    match program.function(function).kind {
        FunctionKind::Extern(_) => Item::Import(function),
        _ => Item::AsC(function, Tys::default(), CConvention::Platform),
    }
}

/// A handler of the board's own module is not among them. It is in the table only if the program reaches it.
pub fn roots(context: &Context) -> Vec<Item> {
    let program = context.program;
    let is_root = |&id: &FunctionId| program.function(id).attributes.vector.is_some() && !program.is_boards(id);
    let start_up = IMAGE_ENTRIES.iter().filter(|_| !context.output.is_library());
    let start_up = start_up.filter_map(|name| program.names.prelude_function(name));
    start_up.chain(program.user_function_ids().filter(is_root)).map(|id| entry(program, id)).collect()
}

pub fn handler_of(program: &Program, item: &Item) -> Option<FunctionId> {
    let (&Item::AsC(function, ..) | &Item::Import(function)) = item else { return None };
    program.function(function).attributes.vector.as_ref().map(|_| function)
}

/// Gives the needed handlers their vectors, and refuses two for one.
pub fn assign(program: &Program, graph: &mut Graph, needed: &[NodeId]) -> Vec<Diagnostic> {
    let (mut owners, mut diagnostics) = (FxHashMap::default(), Vec::new());
    let nodes = &mut graph.nodes;
    for &node in needed {
        let Some(id) = handler_of(program, &nodes[node].item) else { continue };
        let function = program.function(id);
        let (Some((vector, name)), Some(Product::Function(declaration, _))) =
            (&function.attributes.vector, &mut nodes[node].product)
        else {
            continue;
        };
        declaration.vector = Some(*vector);
        if declaration.linkage == Linkage::Local {
            declaration.linkage = Linkage::Export;
            declaration.name =
                if program.target.board.is_some() { program.function_name(id, &[]) } else { cmsis_symbol(name) }.into();
        }
        if let Some(other) = owners.insert((vector.number, program.target.board.is_none().then_some(name)), id) {
            let [own, other] = if program.is_boards(id) { [other, id] } else { [id, other] };
            let error = Diagnostic::error(program.function(own).span, format!("`{name}` has two handlers"));
            let error = error.related(program.function(other).span, "the other one");
            let why = "the board needs this interrupt for its clock and for `board.every_millis`; use those, or another timer";
            diagnostics.push(if program.is_boards(other) { error.note(why) } else { error });
        }
    }
    diagnostics
}

/// The name by which the makers' start-up files know a handler.
fn cmsis_symbol(interrupt: &str) -> String {
    match interrupt {
        "SVCall" => "SVC_Handler".into(),
        "DebugMonitor" => "DebugMon_Handler".into(),
        "NMI" | "HardFault" | "MemManage" | "BusFault" | "UsageFault" | "PendSV" | "SysTick" => {
            format!("{interrupt}_Handler")
        }
        _ => format!("{interrupt}_IRQHandler"),
    }
}
