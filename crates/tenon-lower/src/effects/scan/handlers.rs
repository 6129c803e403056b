//! The calls that the proof of an interrupt handler judges without reading a body.

use std::sync::PoisonError;

use tenon_base::{Feature, Platform};
use tenon_check::{FunctionId, Ty};
use tenon_ir::Control;

use super::Scanner;
use crate::effects::Promise;
use crate::intrinsic::Intrinsic;
use crate::item::Route;

pub const FREES: &str = "frees memory";
const MASKS: &str = "relies on masking interrupts";

impl Scanner<'_, '_> {
    /// Returns whether there is no more to say of the call.
    pub(super) fn judge_for_handler(&mut self, route: &Route) -> bool {
        match *route {
            Route::Direct(function, _) => self.judge_by_effect(function),
            Route::Foreign(function, _) => {
                let declared = self.program.function(function);
                // The program's own calls of C are trusted. The library's are for files, sockets and the like.
                let is_systems = self.program.target.is_chip() && self.program.names.modules.in_std(declared.module);
                if !self.judge_by_effect(function) && is_systems {
                    self.violate(
                        Promise::Interrupt,
                        &format!("calls the system's `{}`, which may wait", declared.name),
                    );
                }
                true
            }
            Route::Intrinsic(intrinsic, ref types) => {
                self.judge_intrinsic(intrinsic, types);
                false
            }
            Route::Virtual(_) => false,
        }
    }

    fn judge_by_effect(&mut self, function: FunctionId) -> bool {
        let effect = self.program.function(function).attributes.effect.as_deref();
        match effect {
            None | Some("nothing") => {}
            Some("masks") => self.violate(Promise::Unmasked, MASKS),
            Some(action) => self.violate(Promise::Interrupt, action),
        }
        effect.is_some()
    }

    fn judge_intrinsic(&mut self, intrinsic: Intrinsic, types: &[Ty]) {
        let target = self.program.target;
        match intrinsic {
            Intrinsic::Control(Control::MaskInterrupts) => self.violate(Promise::Unmasked, MASKS),
            Intrinsic::AtomicUse { updates } => {
                let is_wide =
                    self.program.layout(types[0]).is_ok_and(|layout| layout.size > target.word_bytes().into());
                if is_wide || updates && !target.has(Feature::Atomics) {
                    self.violate(
                        Promise::Unmasked,
                        "uses an atomic operation that this CPU does by masking interrupts",
                    );
                }
            }
            // On a bare chip every lock is a critical section.
            Intrinsic::IsCritical if target.platform == Platform::Esp => {
                self.context.critical.write().unwrap_or_else(PoisonError::into_inner).insert(types[0]);
            }
            _ => {}
        }
    }
}
