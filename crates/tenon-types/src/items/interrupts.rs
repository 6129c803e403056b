//! Reads `@interrupt` and `@priority`.

use tenon_base::{Diagnostic, Platform, Vector};
use tenon_names::{ModuleId, suggest};
use tenon_syntax::ast::Attribute;

use super::attributes::{Site, attribute_text};
use crate::item::FunctionAttributes;
use crate::items::Items;

/// ESP-IDF may run a handler while the flash cache is off.
const ESP_SECTION: &str = ".iram1";

/// `priority` is the function's `@priority`, with its number.
pub(super) fn read_interrupt(
    items: &Items,
    function: &mut FunctionAttributes,
    (module, attribute, site): (ModuleId, &Attribute, Site),
    priority: Option<(&Attribute, u64)>,
) {
    function.promises.interrupt = true;
    if items.target.platform == Platform::Esp && site == Site::Function && !items.names.modules.in_std(module) {
        function.section.get_or_insert_with(|| ESP_SECTION.into());
    }
    if attribute.arguments.len() > usize::from(site != Site::FunctionType) {
        let wanted = if site == Site::FunctionType { "no arguments in a type" } else { "at most one argument" };
        return items.error(attribute.span, format!("`@interrupt` takes {wanted}"));
    }
    let name = attribute.arguments.first().and_then(|_| attribute_text(items, attribute));
    function.vector = name.and_then(|name| Some((vector_named(items, attribute, &name)?, name)));
    let (Some((attribute, level)), Some((vector, name))) = (priority, &mut function.vector) else { return };
    let most = items.target.priorities();
    match u8::try_from(level) {
        _ if items.target.board.is_none() => {
            items.error(attribute.span, "`@priority` needs `--board`, whose start-up code sets it")
        }
        _ if !vector.can_be_masked() => items.error(attribute.span, format!("the priority of `{name}` is fixed")),
        Ok(level) if (1..=most).contains(&level) => vector.priority = level,
        _ => items
            .error(attribute.span, format!("this board's priorities go from 1 to {most}, which is the most urgent")),
    }
}

fn vector_named(items: &Items, attribute: &Attribute, name: &str) -> Option<Vector> {
    let target = items.target;
    let priority = match name {
        "NMI" if target.is_cortex_m() => Vector::NMI,
        "HardFault" if target.is_cortex_m() => Vector::HARD_FAULT,
        _ => 1,
    };
    let Some(board) = target.board else {
        // The firmware's own table finds it by its symbol.
        if target.is_cortex_m() {
            return Some(Vector { number: 0, priority });
        }
        let error =
            Diagnostic::error(attribute.span, format!("there is no vector table on {} without a board", target.name));
        items.report(
            error.note("build with `--board`, or write plain `@interrupt` and register the function at run time"),
        );
        return None;
    };
    let found = board.interrupts.iter().find(|(known, _)| known == name);
    if found.is_none() {
        let (span, names) =
            (attribute.arguments[0].span(), board.interrupts.iter().map(|(name, _)| format!("\"{name}\"")));
        let (error, names) =
            (Diagnostic::error(span, format!("{} has no interrupt `{name}`", board.name)), names.collect::<Vec<_>>());
        let error = suggest(error, (span, items.text(span)), names.iter().map(String::as_str));
        items.report(error.note(format!("it has {}", names.join(", ").replace('"', ""))));
    }
    found.map(|&(_, number)| Vector { number, priority })
}
