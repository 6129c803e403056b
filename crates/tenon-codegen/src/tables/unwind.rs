//! DWARF's call frame information, which says at every instruction where the caller's registers are.

use gimli::write::{
    Address, CallFrameInstruction as Rule, CommonInformationEntry, DebugFrame, EhFrame, Expression,
    FrameDescriptionEntry, FrameTable, Result, Writer,
};
use gimli::{Encoding, Format, Register};
use tenon_base::{IdVec, ObjectFormat, Target};
use tenon_image::{EH_FRAME, Object, SectionId, SectionKind, SymbolId};

use super::section_writer::{SectionWriter, address};
use super::{place, unwind_index};
use crate::convention::machine_register;
use crate::{CompiledFunction, FrameStep, Reg};

/// DWARF's numbers for the registers that link frames.
#[derive(Clone, Copy)]
pub struct Registers {
    number: fn(Reg) -> u16,
    pub stack_pointer: Register,
    frame_pointer: Register,
    return_address: Register,
    /// The bytes that a call pushes.
    pushed: i32,
}

impl Registers {
    pub fn of(target: Target, number: fn(Reg) -> u16) -> Registers {
        let roles = target.abi().convention().registers();
        let named = |register| Register(number(machine_register(register).expect("it is a general register")));
        Registers {
            number,
            stack_pointer: named(roles.stack_pointer),
            frame_pointer: named(roles.frame_pointer),
            return_address: roles.return_address.map_or(gimli::X86_64::RA, named),
            pushed: if roles.return_address.is_some() { 0 } else { 8 },
        }
    }
}

pub fn add_eh_frame(
    object: &mut Object,
    registers: Registers,
    entry: Option<SymbolId>,
    functions: &[CompiledFunction],
    is_loaded: bool,
) -> Result<()> {
    if entry.is_none() && functions.is_empty() {
        return Ok(());
    }
    // Refer to code through its section's start, since a shared library's export may be interposed.
    let starts: IdVec<SectionId, _> = object.sections.ids().map(|section| object.start_of(section)).collect();
    let locate = |symbol| {
        let at = place(object, symbol);
        address(starts[at.section], at.offset)
    };
    let is_wide = object.target.format == ObjectFormat::MachO;
    let encoding = gimli::DW_EH_PE_pcrel | if is_wide { gimli::DW_EH_PE_absptr } else { gimli::DW_EH_PE_sdata4 };
    let mut writer = EhFrame(SectionWriter::default());
    table(object, registers, entry, functions, encoding, locate).write_eh_frame(&mut writer)?;
    // Mach-O's linkers read only 64-bit fields here. Code lies before the table, so each is negative: set its upper
    // half.
    let SectionWriter { bytes, relocations } = &mut writer.0;
    relocations.iter().filter(|_| is_wide).try_for_each(|field| bytes.write_at(field.offset + 4, &[0xff; 4]))?;

    let terminator: &[u8] = if is_loaded { &[0; 4] } else { &[] };
    let section = object.section(SectionKind::ReadOnly, Some(EH_FRAME));
    let frames =
        object.append(section, &[writer.bytes.slice(), terminator].concat(), object.target.word_bytes().into());
    writer.link(object, frames, |_| frames);
    if is_loaded {
        unwind_index::add(object, frames);
    }
    Ok(())
}

pub fn add_debug_frame(object: &mut Object, registers: Registers, functions: &[CompiledFunction]) -> Result<()> {
    let mut writer = DebugFrame(SectionWriter::default());
    table(object, registers, None, functions, gimli::DW_EH_PE_absptr, |symbol| address(symbol, 0))
        .write_debug_frame(&mut writer)?;
    let section = object.section(SectionKind::Debug, Some(gimli::SectionId::DebugFrame.name()));
    let frames = object.append(section, writer.bytes.slice(), object.target.word_bytes().into());
    writer.link(object, frames, |_| frames);
    Ok(())
}

fn table(
    object: &Object,
    registers: Registers,
    entry: Option<SymbolId>,
    functions: &[CompiledFunction],
    address_encoding: gimli::DwEhPe,
    locate: impl Fn(SymbolId) -> Address,
) -> FrameTable {
    let word = object.target.word_bytes() as u8;
    let encoding = Encoding { address_size: word, format: Format::Dwarf32, version: 1 };
    let mut common = CommonInformationEntry::new(encoding, 1, -(word as i8), registers.return_address);
    common.fde_address_encoding = address_encoding;
    common.add_instruction(Rule::Cfa(registers.stack_pointer, registers.pushed));
    if registers.pushed > 0 {
        common.add_instruction(Rule::Offset(registers.return_address, -registers.pushed));
    }
    let mut table = FrameTable::default();
    let common = table.add_cie(common);
    let start = |symbol| FrameDescriptionEntry::new(locate(symbol), place(object, symbol).size as u32);
    if let Some(mut outermost) = entry.map(start) {
        outermost.add_instruction(0, Rule::Undefined(registers.return_address));
        table.add_fde(common, outermost);
    }
    for function in functions {
        let mut entry = start(function.symbol);
        describe(registers, &function.frame.steps, |offset, rule| entry.add_instruction(offset, rule));
        table.add_fde(common, entry);
    }
    table
}

/// What an unwinder knows at some instruction.
#[derive(Clone)]
struct State {
    /// The canonical frame address (the top of the frame), as a register and an offset.
    top: (Register, i32),
    depth: i32,
    /// The registers whose rules differ from those at the entry.
    changed: Vec<Register>,
}

fn describe(registers: Registers, steps: &[(u32, FrameStep)], mut add: impl FnMut(u32, Rule)) {
    let Registers { stack_pointer, frame_pointer, pushed, .. } = registers;
    let number = |register| Register((registers.number)(register));
    let on_entry = State { top: (stack_pointer, pushed), depth: pushed, changed: Vec::new() };
    let (mut state, mut framed, mut is_framed) = (on_entry.clone(), None, false);
    let last_framed = steps.iter().rposition(|&(_, step)| step == FrameStep::Framed);
    for (index, &(offset, step)) in steps.iter().enumerate() {
        let mut add = |rule| add(offset, rule);
        // An epilogue in the middle of a function is followed by code that still has the frame.
        if std::mem::take(&mut is_framed) && Some(index) <= last_framed {
            add(Rule::RememberState);
        }
        let before = state.top;
        match step {
            FrameStep::StackPointerAt { depth } => {
                state.depth = depth as i32;
                if state.top.0 == stack_pointer {
                    state.top.1 = state.depth;
                }
            }
            FrameStep::FramePointerAt { depth } => state.top = (frame_pointer, depth as i32),
            FrameStep::FramePointerIn { register } => state.top.0 = number(register),
            // Only a frame with a register window has no frame pointer.
            FrameStep::Realigned { .. } if state.top.0 == stack_pointer => {
                add(Rule::Undefined(registers.return_address))
            }
            FrameStep::Realigned { .. } => {}
            FrameStep::Saved { register, depth } => {
                state.changed.push(number(register));
                add(Rule::Offset(number(register), -(depth as i32)));
            }
            FrameStep::Shadowed { pointer } => {
                let mut popped = Expression::new();
                popped.op_breg(number(pointer), -8);
                state.changed.push(number(pointer));
                add(Rule::ValExpression(number(pointer), popped));
            }
            FrameStep::Restored { register } | FrameStep::Unshadowed { pointer: register } => {
                state.changed.retain(|&changed| changed != number(register));
                add(Rule::Restore(number(register)));
                if state.top.0 == number(register) {
                    state.top = (stack_pointer, state.depth);
                }
            }
            FrameStep::Frameless => {
                state.changed.iter().for_each(|&register| add(Rule::Restore(register)));
                state = on_entry.clone();
            }
            FrameStep::Framed => {
                is_framed = true;
                if framed.is_some() {
                    add(Rule::RestoreState);
                }
                state = framed.get_or_insert(state).clone();
                continue;
            }
        }
        match state.top {
            top if top == before => {}
            (register, offset) if register == before.0 => add(Rule::CfaOffset(offset)),
            (register, offset) if offset == before.1 => add(Rule::CfaRegister(register)),
            (register, offset) => add(Rule::Cfa(register, offset)),
        }
    }
}
