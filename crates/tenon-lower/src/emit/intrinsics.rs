//! Emits the code of intrinsics and system calls.

use smallvec::smallvec;
use tenon_base::Platform;
use tenon_check::{Ty, TyKind};
use tenon_ir::{AliasClass, Align, AtomicOp, BinaryOp, TrapKind, Type, UnaryOp, Value};

use super::{Address, Argument, Arguments, Destination, Emitter, Location, Ownership, Parts};
use crate::context::Lowered;
use crate::intrinsic::Intrinsic;
use crate::item::Item;
use crate::options::Output;
use crate::repr::Repr;

impl<'a> Emitter<'a> {
    pub fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        types: &[Ty],
        arguments: &[Argument<'a>],
        result: Destination<'a>,
    ) -> Lowered<Parts> {
        // The first type argument, which no intrinsic lets be unsized.
        let repr = self.repr(types.first().copied().unwrap_or(Ty::VOID))?;
        let program = self.context.program;
        if let Some(error) = program.is_from_header(repr.ty).then(|| program.layout(repr.ty).err()).flatten() {
            return crate::context::refuse(self.span, format!("`{}` has no size: {error}", program.show(repr.ty)));
        }
        let words: Parts = arguments.iter().flat_map(|argument| argument.parts()).copied().collect();
        let target = || Address::raw(words[0], repr.align);
        let value = match intrinsic {
            Intrinsic::SizeOf => self.ir.word_constant(repr.size.into()),
            Intrinsic::AlignOf => self.ir.word_constant(repr.align.bytes()),
            Intrinsic::NeedsDrop => self.ir.bool_constant(repr.needs_drop),
            Intrinsic::IsSigned => self.ir.bool_constant(repr.is_signed || repr.ty.is_float()),
            Intrinsic::IsFloat => self.ir.bool_constant(repr.ty.is_float()),
            Intrinsic::IsScalar => self.ir.bool_constant(repr.ty.is_primitive() && repr.size > 0),
            Intrinsic::HasCell => self.ir.bool_constant(self.context.program.may_change_when_shared(repr.ty)),
            Intrinsic::IsLibrary => self.ir.bool_constant(self.context.output.is_library()),
            Intrinsic::LinksWithoutLoader => self.ir.bool_constant(self.context.options.links_without_loader),
            Intrinsic::UsesC => self.ir.bool_constant(self.context.hosting.uses_c),
            Intrinsic::IsThreaded => self.ir.bool_constant(self.context.hosting.is_threaded),
            Intrinsic::IsCompiling => self.ir.bool_constant(self.context.computation.is_some()),
            Intrinsic::IsCountingBlocks => {
                let modules = &self.context.program.names.modules;
                self.ir.bool_constant(modules.find(tenon_check::PackageId::STD, "std.mem").is_some())
            }
            Intrinsic::SliceLength => words[1],
            Intrinsic::PointerOffset => {
                let bytes = self.scale(words[1], repr.size);
                self.ir.offset(words[0], bytes)
            }
            Intrinsic::Count(_) | Intrinsic::Unary(_) | Intrinsic::Rotate(_) | Intrinsic::Overflows(..)
                if repr.ty.is_wide() =>
            {
                return self.wide_intrinsic(intrinsic, arguments);
            }
            Intrinsic::Count(op) => {
                let count = self.ir.unary(op, words[0]);
                self.ir.resize(count, Type::I32, false)
            }
            Intrinsic::Unary(UnaryOp::SwapBytes) if repr.size == 1 => words[0],
            Intrinsic::Unary(op) => self.ir.unary(op, words[0]),
            Intrinsic::Rotate(op) => {
                let count = self.ir.resize(words[1], repr.scalar(), false);
                self.ir.binary(op, words[0], count)
            }
            Intrinsic::Overflows(signed, _) if repr.is_signed => self.ir.overflows(signed, words[0], words[1]),
            Intrinsic::Overflows(_, unsigned) => self.ir.overflows(unsigned, words[0], words[1]),
            Intrinsic::MultiplyHigh if repr.is_signed => self.ir.binary(BinaryOp::SignedMulHigh, words[0], words[1]),
            Intrinsic::MultiplyHigh => self.ir.binary(BinaryOp::UnsignedMulHigh, words[0], words[1]),
            Intrinsic::Atomic(op) => return Ok(self.atomic(op, repr, &words, result.repr)),
            Intrinsic::Control(control) => return self.control(control, &words),
            Intrinsic::IsAtomic => self.ir.bool_constant(self.has_atomic(AtomicOp::CompareSwap, repr)),
            Intrinsic::RequireWhole if repr.ty != Ty::BOOL && repr.ty.int_kind().is_none() => {
                let error = self
                    .refusal(format!("an `Atomic` holds an integer or a `bool`, not a `{}`", program.show(repr.ty)));
                return Err(error.note("a `Mutex` holds any value").into());
            }
            Intrinsic::RequireBoard if program.target.board.is_none() => {
                return Err(self
                    .refusal("this needs a board")
                    .note("give `--board` one of those that `tenon boards` lists")
                    .into());
            }
            Intrinsic::IsCritical => self.ir.bool_constant(self.context.is_critical(repr.ty)),
            Intrinsic::HasBoard => self.ir.bool_constant(program.target.board.is_some()),
            Intrinsic::Has(feature) => self.ir.bool_constant(program.target.has(feature)),
            Intrinsic::PriorityLevels => self.ir.constant(Type::I32, program.target.priorities().into()),
            Intrinsic::ImageFacts => self.data_address(Item::ImageFacts),
            Intrinsic::RequireWhole
            | Intrinsic::Requirement
            | Intrinsic::RequireBoard
            | Intrinsic::AtomicUse { .. } => return Ok(Parts::new()),
            Intrinsic::RefuseThreads => {
                let error = self.refusal("a bare chip cannot start a thread");
                return Err(error
                    .note("it has no scheduler; on an ESP32, `--platform esp` runs threads as FreeRTOS tasks")
                    .into());
            }
            Intrinsic::ThreadStacks => self.data_address(Item::ThreadStacks),
            Intrinsic::SourceFileNames => self.data_address(Item::FileNames),
            Intrinsic::CallTable => self.data_address(Item::CallTable),
            Intrinsic::HasCallNames => self.ir.bool_constant(!self.context.options.omits_call_names),
            Intrinsic::Reinterpret | Intrinsic::BoxFromRaw | Intrinsic::BoxIntoRaw => {
                return Ok(words[..result.repr.parts.len()].into());
            }
            Intrinsic::Forget | Intrinsic::Uninitialised => return Ok(self.gather_parts(&[], result.repr)),
            Intrinsic::Transmute => return self.transmute(&arguments[0], result),
            Intrinsic::CallTest => self.call_test(words[0], result.repr)?,
            Intrinsic::CallMain => return self.call_main(),
            Intrinsic::Read { volatile } => return self.read_through(target(), result, volatile),
            Intrinsic::Write { volatile } => {
                return self.write_through(target(), &arguments[1], volatile).map(|()| Parts::new());
            }
            Intrinsic::DropAt => return self.drop(&Location::Memory(target()), repr).map(|()| Parts::new()),
            Intrinsic::CopyBytes => {
                self.ir.copy(words[0], words[1], words[2], Align::BYTE, true);
                return Ok(Parts::new());
            }
            Intrinsic::FillBytes => {
                self.ir.fill(words[0], words[1], words[2], Align::BYTE);
                return Ok(Parts::new());
            }
            Intrinsic::Trap => {
                self.ir.trap(TrapKind::Text, Some([words[0], words[1]]));
                return Ok(Parts::new());
            }
        };
        Ok(smallvec![value])
    }

    fn read_through(&mut self, from: Address, result: Destination<'a>, volatile: bool) -> Lowered<Parts> {
        let value = if volatile || self.is_volatile_pointee(result.repr.ty) {
            self.read_volatile(from, result.repr)?
        } else {
            self.take(&Location::Memory(from), result.repr, Ownership::Transient)
        };
        if let Some(to) = result.address {
            self.put(to, &value);
        }
        Ok(value.parts().into())
    }

    fn write_through(&mut self, to: Address, value: &Argument<'a>, volatile: bool) -> Lowered<()> {
        if volatile || self.is_volatile_pointee(value.repr.ty) {
            return self.write_volatile(to, value);
        }
        self.put(to, value);
        Ok(())
    }

    fn transmute(&mut self, value: &Argument, result: Destination<'a>) -> Lowered<Parts> {
        if value.repr.size != result.repr.size {
            let [from, to] = [value.repr, result.repr].map(|repr| self.context.program.show(repr.ty));
            return Err(self.refusal(format!("cannot read a `{from}` as a `{to}`: their sizes differ")).into());
        }
        Ok(match (result.address, value.location()) {
            (Some(address), _) => {
                self.put(address.within(Some(AliasClass::ANY)), value);
                Parts::new()
            }
            (None, Location::Memory(address)) => {
                let bytes = Location::Memory(Address { class: Some(AliasClass::ANY), ..address });
                self.take(&bytes, result.repr, Ownership::Transient).parts().into()
            }
            (None, scalars) => self.read(&scalars, result.repr),
        })
    }

    /// Calls `main`, and converts whatever it returns to an `i32!`.
    fn call_main(&mut self) -> Lowered<Parts> {
        let program = self.context.program;
        let main = if self.context.output == Output::Tests {
            program.names.prelude_function("run_test")
        } else {
            program.main
        };
        let Some(main) = main else { return Err(self.refusal("there is no `main` function").into()) };
        let repr = self.repr(program.function(main).result)?;
        let mut parts = self.call_named(main, &[], Arguments::new(), Destination::small(repr))?;
        if !matches!(program.kind(repr.ty), TyKind::Fallible(_)) {
            parts.insert(0, self.ir.word_constant(0));
        }
        let status = match parts.get(1) {
            Some(&status) => self.ir.resize(status, Type::I32, false),
            None => self.ir.constant(Type::I32, 0),
        };
        Ok(smallvec![parts[0], status])
    }

    /// Calls the test with this number, and returns its `void!`, which is one word. An unknown number succeeds.
    fn call_test(&mut self, number: Value, result: &'a Repr) -> Lowered<Value> {
        let tests: Vec<_> = self.context.program.tests().collect();
        let cases: Vec<_> = (0..tests.len() as u64).map(|number| (number, self.ir.block())).collect();
        let (unknown, after) = (self.ir.block(), self.ir.block());
        let outcome = self.ir.block_parameter(after, self.context.word);
        self.switch(number, &cases, unknown);
        for (test, (_, block)) in tests.into_iter().zip(cases) {
            self.ir.switch_to(block);
            let parts = self.call_named(test, &[], Arguments::new(), Destination::small(result))?;
            self.ir.jump(after, &parts);
        }
        self.ir.switch_to(unknown);
        let success = self.ir.word_constant(0);
        self.ir.jump(after, &[success]);
        self.ir.switch_to(after);
        Ok(outcome)
    }

    pub fn syscall(&mut self, arguments: &[Argument]) -> Lowered<Value> {
        let (target, word) = (self.context.program.target, self.context.word);
        if target.platform != Platform::Linux {
            let error = self.refusal(format!("`syscall` is only for Linux, and the target is {}", target.name));
            return Err(error.note("put this function under `@target(linux)`").into());
        }
        if !(1..=7).contains(&arguments.len()) {
            return Err(self.refusal("`syscall` takes a number and at most six arguments").into());
        }
        if arguments.iter().any(|argument| argument.repr.size > word.bytes()) {
            return Err(self.refusal("each argument of `syscall` must fit in a word").into());
        }
        let resize = |argument: &Argument| self.ir.resize(argument.parts()[0], word, argument.repr.is_signed);
        let words: Vec<Value> = arguments.iter().map(resize).collect();
        Ok(self.ir.syscall(&words))
    }
}
