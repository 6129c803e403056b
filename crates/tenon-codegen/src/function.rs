//! The steps that compile one function: block layout, selection, register allocation, frame layout and encoding.

use tenon_base::{Diagnostic, OptLevel, Platform, Span};
use tenon_ir::{Body, FunctionId, Symbol};

use crate::emit::Emit;
use crate::emit::{self, Buffer, MachineCode};
use crate::frame::{Frame, FrameDescription, MAX_FRAME_BYTES};
use crate::layout::Layout;
use crate::regalloc::{self, Allocation, Allocator, Registers};
use crate::register::RegSet;
use crate::select::{self, Context, Selected};
use crate::{Options, Output};

pub struct Compiled {
    pub code: MachineCode,
    pub frame: FrameDescription,
    /// The registers that a call to it overwrites. Valid only if it makes no tail calls.
    pub clobbers: RegSet,
}

/// One thread's buffers, reused from function to function.
#[derive(Default)]
pub struct Workspace<C: Emit> {
    layout: Layout,
    select: select::Scratch,
    selected: Selected<C>,
    allocator: Allocator,
    allocation: Allocation,
    frame: Frame,
    emit: emit::Scratch,
    buffer: Buffer<C>,
}

impl<C: Emit> Workspace<C> {
    pub fn compile(
        &mut self,
        context: Context,
        options: Options,
        function: FunctionId,
        body: &Body,
    ) -> Result<Compiled, Box<Diagnostic>> {
        let Workspace { layout, selected, allocation, frame, buffer, .. } = self;
        let (declaration, window) = (&context.module.functions[function], context.conventions.window());
        let error = |message| Box::new(Diagnostic::error(Span::point(declaration.position), message));
        let name = &declaration.name;

        if context.module.runtime.own_frame == Some(function) {
            return Ok(own_frame(context, options, buffer));
        }
        layout.compute(context.module, body);
        // Windows' unwind format and register windows both need the prologue to be the first thing in the function.
        if options.level == OptLevel::Speed && context.module.target.platform != Platform::Windows && window.is_none() {
            layout.find_early_exits(body);
        }
        select::select(context, declaration, body, layout, &mut self.select, selected)?;

        let registers = context.conventions.registers(declaration.signature.foreign.as_ref());
        self.allocator.allocate(&mut selected.code, registers, allocation);
        if options.check {
            let writable = Registers { volatile: registers.volatile | C::TAIL_CALL_TARGET, ..registers };
            regalloc::check(&selected.code, writable, allocation)
                .map_err(|fault| error(format!("compiler bug: wrong register allocation in `{name}`: {fault}")))?;
        }

        frame.window_bytes = window.map(|window| window.spill_at_top_of_frame);
        frame.probes_ahead = window.is_some() && context.module.target.platform == Platform::Linux;
        (frame.stack_align, frame.long_code_bytes) = (context.conventions.stack_align(), 0);
        let is_fast = options.level == OptLevel::Speed && !declaration.cold;
        let mut code = loop {
            frame.compute(body, layout, selected, registers, allocation).map_err(|bytes| {
                error(format!("`{name}` needs {bytes} bytes of stack, and a frame holds at most {MAX_FRAME_BYTES}"))
            })?;
            buffer.start(
                Some(Symbol::Function(function)),
                C::FUNCTION_ALIGN[usize::from(is_fast)],
                options.output == Output::Assembly,
            );
            emit::emit(context, declaration.section.as_deref(), selected, allocation, frame, &mut self.emit, buffer);
            let code = buffer.finish();
            let bytes = code.as_ref().map_or(u32::MAX, |code| code.bytes.len() as u32);
            if bytes <= C::SHORT_CODE_BYTES || frame.long_code_bytes > 0 {
                break code.ok_or_else(|| error(format!("`{name}` is too large for this CPU's branches")))?;
            }
            frame.long_code_bytes = bytes;
        };
        let description = frame.describe(selected.incoming_bytes, std::mem::take(&mut code.steps));
        // Stack probes and linker stubs may overwrite `TAIL_CALL_TARGET` without the allocator knowing.
        Ok(Compiled {
            code,
            frame: description,
            clobbers: (allocation.written | C::TAIL_CALL_TARGET) & registers.volatile,
        })
    }
}

fn own_frame<C: Emit>(context: Context, options: Options, buffer: &mut Buffer<C>) -> Compiled {
    let result = context.conventions.first_result();
    buffer.start(None, C::FUNCTION_ALIGN[0], options.output == Output::Assembly);
    let size = C::emit_own_frame(buffer, context, result);
    let mut code = buffer.finish().expect("it has no branches");
    let (align, steps) = (context.conventions.stack_align(), std::mem::take(&mut code.steps));
    let frame = FrameDescription { size, align, steps, ..Default::default() };
    Compiled { code, frame, clobbers: RegSet::from(result) | C::TAIL_CALL_TARGET }
}
