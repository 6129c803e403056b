//! How firmware reaches a program's `main`.

use tenon_base::{BOARD_MODULE, Platform};
use tenon_names::FunctionId;
use tenon_types::FunctionKind;

use crate::program::Program;

impl Program {
    /// Whether the function is in the board's own module.
    pub fn is_boards(&self, function: FunctionId) -> bool {
        self.target.board.is_some()
            && self.names.modules[self.names.syntax.functions[function].module].path == BOARD_MODULE
    }

    /// The library's export that runs `main` on a chip, unless the program exports that name itself.
    pub fn firmware_entry(&self) -> Option<FunctionId> {
        let name = match self.target.platform {
            Platform::Esp => "app_main",
            Platform::Bare => "tenon_main",
            _ => return None,
        };
        let entry = self.main.and(self.names.prelude_function(name))?;
        let mut others = self.user_function_ids().map(|id| self.function(id));
        (!others.any(|other| other.name == name && matches!(other.kind, FunctionKind::Export(_)))).then_some(entry)
    }
}
