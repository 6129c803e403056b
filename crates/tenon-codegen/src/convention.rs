//! Where arguments and results are passed, and which registers survive a call.
//!
//! A C signature arrives with its locations already decided by `tenon-abi`. Tenon's own convention starts with the
//! platform's argument and result registers, and goes on with the other caller-saved ones.
//!
//! The stack pointer never moves between prologue and epilogue, and a tail call writes its stack arguments over the
//! function's own. To make them fit, every call of a function that may make a tail call reserves at least the *tail
//! area*: the most that any tail call in the module needs. In nearly all programs that is zero.

use tenon_abi::{Convention, Register, RegisterClass, Window};
use tenon_base::IdVec;
use tenon_ir::{Align, Body, Call, Foreign, FunctionId, Module, Place, Terminator, Type};

use crate::cpu::Cpu;
use crate::regalloc::Registers;
use crate::register::{Bank, Reg, RegSet};

/// Where one argument or result is. Offsets are from the stack pointer at the call.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Position {
    Register(Reg),
    /// The low 8 bytes of a result on the x87 stack. Such results are in order from its top.
    X87,
    /// The rest of the vector or x87 register at the position before.
    Upper,
    Stack(i32),
    StackBlock {
        offset: i32,
        size: u32,
        align: Align,
    },
}

pub struct Conventions {
    /// The platform's C convention. Tenon's own has the same caller-saved and callee-saved registers.
    pub native: Convention,
    native_registers: Registers,
    all: Registers,
    /// What a call in the native convention overwrites.
    clobbers: RegSet,
    /// By bank.
    arguments: [Vec<Reg>; 2],
    results: [Vec<Reg>; 2],
    pub tail_area: u32,
    makes_tail_calls: IdVec<FunctionId, bool>,
}

pub fn machine_register(register: Register) -> Option<Reg> {
    match register.class() {
        RegisterClass::General => Some(Reg::integer(register.number())),
        RegisterClass::Float => Some(Reg::float(register.number())),
        RegisterClass::Double => Some(Reg::float(2 * register.number())),
        _ => None,
    }
}

fn machine_registers(registers: &[Register]) -> impl Iterator<Item = Reg> {
    registers.iter().copied().filter_map(machine_register)
}

pub fn bank_of(ty: Type) -> Bank {
    if ty.is_float() || ty == Type::V128 { Bank::Float } else { Bank::Integer }
}

/// Splits `all` into caller-saved and callee-saved. With register windows, a function may overwrite all that it sees.
fn registers_of(convention: Convention, all: Registers) -> Registers {
    let usable = |registers| machine_registers(registers).collect::<RegSet>() & all.volatile;
    let roles = convention.registers();
    match convention.frame().window {
        Some(_) => all,
        None => Registers { volatile: usable(roles.clobbered), preserved: usable(roles.preserved), ..all },
    }
}

impl Conventions {
    pub fn new<C: Cpu>(module: &Module) -> Conventions {
        let (native, allocatable) = (module.target.abi().convention(), C::allocatable(module.target));
        let word_bytes = module.target.word_bytes() as u8;
        let all = Registers { volatile: allocatable, preserved: RegSet::EMPTY, preferred: C::PREFERRED, word_bytes };
        let native_registers = registers_of(native, all);
        let extended = |first: &[Register], bank, spare: RegSet| {
            let rest = (spare & RegSet::bank(bank)) - machine_registers(first).collect::<RegSet>();
            machine_registers(first).filter(|&register| allocatable.contains(register)).chain(rest.iter()).collect()
        };
        // With register windows, only the platform's argument registers are visible to both caller and callee.
        let volatile = if native.frame().window.is_some() { RegSet::EMPTY } else { native_registers.volatile };
        let roles = native.registers();
        let mut conventions = Conventions {
            native,
            native_registers,
            all,
            clobbers: machine_registers(roles.clobbered).collect::<RegSet>() & allocatable,
            arguments: [
                extended(roles.general_arguments, Bank::Integer, volatile - C::TAIL_CALL_TARGET),
                extended(roles.float_arguments, Bank::Float, volatile),
            ],
            results: [
                extended(roles.general_results, Bank::Integer, volatile),
                extended(roles.float_results, Bank::Float, volatile),
            ],
            tail_area: 0,
            makes_tail_calls: IdVec::filled(false, module.functions.len()),
        };
        let mut positions = Vec::new();
        for (function, body) in module.bodies.entries().filter_map(|(id, body)| Some((id, body.as_ref()?))) {
            for call in tail_calls(body).filter(|_| native.frame().window.is_none()) {
                let types = body.list(call.arguments).iter().map(|&argument| body.ty(argument));
                let size = conventions.place_arguments(call.foreign.map(|id| body.foreign(id)), types, &mut positions);
                conventions.tail_area = conventions.tail_area.max(size);
                conventions.makes_tail_calls[function] = true;
            }
        }
        conventions
    }

    pub fn convention(&self, foreign: Option<&Foreign>) -> Convention {
        foreign.map_or(self.native, |foreign| foreign.convention)
    }

    pub fn registers(&self, foreign: Option<&Foreign>) -> Registers {
        match self.convention(foreign) {
            convention if convention == self.native => self.native_registers,
            convention => registers_of(convention, self.all),
        }
    }

    /// What a call overwrites, as its caller sees it.
    pub fn clobbers(&self, foreign: Option<&Foreign>) -> RegSet {
        if self.convention(foreign) == self.native { self.clobbers } else { self.registers(foreign).volatile }
    }

    pub fn stack_align(&self) -> u32 {
        self.native.frame().stack_align
    }

    pub fn window(&self) -> Option<&'static Window> {
        self.native.frame().window.as_ref()
    }

    /// The caller's name for a callee's argument or result register. The two differ only with register windows.
    pub fn for_caller(&self, register: Reg) -> Reg {
        self.window().map_or(register, |window| Reg::integer(register.number() + window.rotation))
    }

    /// The integer registers of Tenon's own convention, in order.
    pub fn integer_arguments(&self) -> &[Reg] {
        &self.arguments[Bank::Integer as usize]
    }

    pub fn first_result(&self) -> Reg {
        self.results[Bank::Integer as usize][0]
    }

    /// Replaces `positions` with those of the arguments, and returns the bytes of stack that they take.
    pub fn place_arguments(
        &self,
        foreign: Option<&Foreign>,
        types: impl Iterator<Item = Type>,
        positions: &mut Vec<Position>,
    ) -> u32 {
        match foreign {
            Some(foreign) => {
                translate(&foreign.parameters, positions);
                foreign.stack_size
            }
            None => self.place(&self.arguments, types, positions),
        }
    }

    pub fn place_results(
        &self,
        foreign: Option<&Foreign>,
        types: impl Iterator<Item = Type>,
        positions: &mut Vec<Position>,
    ) {
        match foreign {
            Some(foreign) => translate(&foreign.results, positions),
            None => _ = self.place(&self.results, types, positions),
        }
    }

    /// The least argument area that a call to `callee`, or through a pointer, must reserve. See the tail area above.
    pub fn least_area(&self, callee: Option<FunctionId>, foreign: Option<&Foreign>) -> u32 {
        let may_tail_call = foreign.is_none() && callee.is_none_or(|callee| self.makes_tail_calls[callee]);
        if may_tail_call { self.tail_area } else { 0 }
    }

    fn place(
        &self,
        registers: &[Vec<Reg>; 2],
        types: impl Iterator<Item = Type>,
        positions: &mut Vec<Position>,
    ) -> u32 {
        let mut unused = registers.each_ref().map(|bank| bank.iter());
        let mut stack = 0_u32;
        positions.clear();
        positions.extend(types.map(|ty| match unused[bank_of(ty) as usize].next() {
            Some(&register) => Position::Register(register),
            None => {
                let size = ty.bytes().max(self.native_registers.word_bytes.into());
                stack = stack.next_multiple_of(size) + size;
                Position::Stack((stack - size) as i32)
            }
        }));
        stack
    }
}

pub fn tail_calls(body: &Body) -> impl Iterator<Item = &Call> {
    body.blocks.iter().filter_map(|block| match &block.terminator {
        Terminator::TailCall(call) => Some(call),
        _ => None,
    })
}

fn translate(places: &[Place], positions: &mut Vec<Position>) {
    positions.clear();
    positions.extend(places.iter().map(|&place| match place {
        Place::Register(register) => machine_register(register).map_or(Position::X87, Position::Register),
        Place::Upper => Position::Upper,
        Place::Stack { offset } => Position::Stack(offset as i32),
        Place::StackBlock { offset, size, align } => Position::StackBlock { offset: offset as i32, size, align },
    }));
}
