//! What one instruction does, and the preconditions that it is held to.

use tenon_base::Id;
use tenon_ir::{Align, BinaryOp, CheckedOp, Instruction, NoWrap, Op, TrapKind, Type, Value, eval, lanes};

use super::{Frame, Machine, Transfer};
use crate::memory::{GARBAGE, Kind};
use crate::races::Access;
use crate::{Stop, fault};

impl Machine<'_, '_> {
    fn vector(&self, frame: &Frame<'_>, value: Value) -> u128 {
        match frame.body.ty(value) {
            Type::V128 => self.vectors.get(&(frame.base + value.index())).copied().unwrap_or(0),
            _ => self.get(frame, value).into(),
        }
    }

    fn set_vector(&mut self, frame: &Frame<'_>, value: Value, bits: u128) -> Result<Option<Transfer>, Stop> {
        self.vectors.insert(frame.base + value.index(), bits);
        Ok(None)
    }

    pub(super) fn pass_vectors(&mut self, frame: &Frame<'_>, arguments: &[Value], parameters: &[Value]) {
        let pairs = arguments.iter().zip(parameters).filter(|&(&argument, _)| frame.body.ty(argument) == Type::V128);
        let passed: Vec<_> = pairs.map(|(&from, to)| (frame.base + to.index(), self.vector(frame, from))).collect();
        self.vectors.extend(passed);
    }

    #[inline]
    pub(super) fn execute(&mut self, frame: &Frame<'_>, value: Value) -> Result<Option<Transfer>, Stop> {
        let body = frame.body;
        let Instruction { ref op, ty, no_wrap, .. } = body[value];
        if let Op::Load { access, .. } | Op::Store { access, .. } = op
            && access.volatile
        {
            self.host.volatile_access()?;
        }
        let get = |value: Value| self.get(frame, value);
        let broken = |operands: &[u64]| fault(format_args!("{ty} {op:?} is undefined for {operands:#x?}"));
        let place = |address: Value, offset: i32, align: Align| {
            let address = get(address).wrapping_add_signed(offset.into()) & self.word.mask();
            let is_aligned = address & (align.bytes() - 1) == 0;
            if is_aligned { Ok(address) } else { Err(self.misaligned(address, align)) }
        };
        let bits = match *op {
            Op::Unary(op, operand) => eval::unary(op, ty, get(operand)),
            Op::Binary(op, left, right) => {
                let (left, right) = (get(left), get(right));
                let keeps_promise = no_wrap == NoWrap::default() || !wraps(op, no_wrap, ty, left, right);
                eval::binary(op, ty, left, right).filter(|_| keeps_promise).ok_or_else(|| broken(&[left, right]))?
            }
            Op::Convert(conversion, operand) => {
                eval::convert(conversion, body.ty(operand), ty, get(operand)).ok_or_else(|| broken(&[get(operand)]))?
            }
            Op::Compare(condition, left, right) => {
                eval::compare(condition, body.ty(left), get(left), get(right)).into()
            }
            Op::FloatCompare(condition, left, right) => {
                eval::float_compare(condition, body.ty(left), get(left), get(right)).into()
            }
            Op::Overflows(op, left, right) => eval::checked(op, body.ty(left), get(left), get(right)).is_none().into(),
            Op::Select { condition, then, otherwise } => get(if get(condition) != 0 { then } else { otherwise }),
            Op::Checked(op, left, right) => match eval::checked(op, ty, get(left), get(right)) {
                Some(bits) => bits,
                None => return Ok(Some(Transfer::Trap(TrapKind::Overflow, [0; 2]))),
            },
            Op::Check { condition, left, right, trap } => {
                let holds = eval::compare(condition, body.ty(left), get(left), get(right));
                return Ok((!holds).then(|| Transfer::Trap(trap, [get(left), get(right)])));
            }
            Op::Lanes(op, lane, left, right) => {
                return self.set_vector(
                    frame,
                    value,
                    lanes::evaluate(op, lane, self.vector(frame, left), self.vector(frame, right)),
                );
            }
            Op::Splat(operand) => return self.set_vector(frame, value, lanes::splat(body.ty(operand), get(operand))),
            Op::Load { address, offset, access } => {
                let (address, size) = (place(address, offset, access.align)?, ty.bytes().into());
                let read = Access { writes: false, is_atomic: access.volatile };
                if ty == Type::V128 {
                    let bits =
                        self.memory.read(address, size)?.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
                    self.observe(read, address, size)?;
                    return self.set_vector(frame, value, bits);
                }
                let bits = self.memory.load(address, ty)?;
                self.observe(read, address, size)?;
                bits
            }
            Op::Store { address, offset, value, access } => {
                let (address, ty) = (place(address, offset, access.align)?, body.ty(value));
                if ty == Type::V128 {
                    let bytes = self.vector(frame, value).to_le_bytes();
                    self.memory.write(address, bytes.len() as u64)?.copy_from_slice(&bytes);
                } else {
                    self.memory.store(address, ty, self.get(frame, value))?;
                }
                let write = Access { writes: true, is_atomic: access.volatile };
                return self.observe(write, address, ty.bytes().into()).map(|()| None);
            }
            Op::Copy { size, .. } | Op::Fill { size, .. } if get(size) == 0 => return Ok(None),
            Op::Copy { to, from, size, align, may_overlap } => {
                let (to, from, size) = (place(to, 0, align)?, place(from, 0, align)?, get(size));
                if !may_overlap && to != from && to.abs_diff(from) < size {
                    return Err(fault("the ranges of a copy overlap"));
                }
                return self.copy(to, from, size).map(|()| None);
            }
            Op::Fill { to, byte, size, align } => {
                let (to, byte, size) = (place(to, 0, align)?, get(byte), get(size));
                self.memory.write(to, size)?.fill(byte as u8);
                self.observe(Access::WRITE, to, size)?;
                return self.charge(size).map(|()| None);
            }
            Op::Atomic(atomic, operands) => return self.atomic(frame, value, atomic, body.list(operands)),
            Op::Control(control, operands) => return self.control(frame, value, control, body.list(operands)),
            Op::SlotStart(slot) | Op::SlotEnd(slot) => {
                let address = self.registers[frame.base + body.values.len() + slot.index()];
                self.observe_end(address)?;
                if let Some(object) = self.memory.object(address) {
                    object.kind = if matches!(op, Op::SlotStart(_)) { Kind::Slot } else { Kind::EndedSlot };
                    object.bytes.fill(GARBAGE);
                    self.charge(body.slots[slot].size.into())?;
                }
                return Ok(None);
            }
            Op::Call(ref call) => {
                let results = body.results(value).map(|result| body.ty(result));
                return self.prepare_call(frame, call, results).map(|function| Some(Transfer::Call(function)));
            }
            Op::Syscall(operands) => return self.system_call(frame, value, body.list(operands)),
            _ => return Err(fault("a block lists a value that is no instruction")),
        };
        self.registers[frame.base + value.index()] = bits;
        Ok(None)
    }

    #[cold]
    fn misaligned(&self, address: u64, align: Align) -> Stop {
        fault(format_args!("an access of alignment {} is at {}", align.bytes(), self.memory.describe(address)))
    }
}

fn wraps(op: BinaryOp, promise: NoWrap, ty: Type, left: u64, right: u64) -> bool {
    CheckedOp::ALL.iter().any(|&checked| {
        let is_promised = if checked.is_signed() { promise.signed } else { promise.unsigned };
        checked.wrapping() == op && is_promised && eval::checked(checked, ty, left, right).is_none()
    })
}
