//! The promises that need no C compiler. `tenon-proof` compares the answers with real ones.

use tenon_abi::{Convention, Error, Field, Reason, RecordBuilder, Register, RegisterClass, Signature, Target, Type};

const LINUX: Target = Target::X86_64Linux;

fn structure(target: Target, fields: impl IntoIterator<Item: Into<Field>>) -> Type {
    RecordBuilder::structure().fields(fields).build(target).expect("it is valid C")
}

fn refusal(target: Target, signature: Signature<'_>) -> Option<Error> {
    target.classify(&signature).err()
}

#[test]
fn every_register_has_exactly_one_role() {
    for convention in Convention::ALL {
        let roles = convention.registers();
        let mut listed = [roles.clobbered, roles.preserved, roles.reserved].concat();
        listed.sort();
        let all = [RegisterClass::General, RegisterClass::Float, RegisterClass::X87, RegisterClass::Mmx]
            .into_iter()
            .flat_map(|class| (0..).map_while(move |number| Register::new(convention.architecture(), class, number)));
        assert_eq!(listed, all.collect::<Vec<_>>(), "{convention}");
    }
}

#[test]
fn names_lead_back() {
    for &target in Target::ALL {
        assert_eq!(Target::named(target.name()), Some(target));
        assert_eq!(Convention::named(target.convention().name()), Some(target.convention()));
        for &register in target.convention().registers().clobbered {
            assert_eq!(Register::named(target.architecture(), register.name()), Some(register));
        }
    }
}

#[test]
fn a_placement_says_why() {
    let pair = structure(LINUX, [Type::I64, Type::I64]);
    let call = LINUX.classify(&Signature::new(&[pair.clone(), pair.clone(), Type::I32, pair], None)).unwrap();
    assert_eq!(call.arguments[3].reason, Reason::OutOfRegisters { class: RegisterClass::General, needed: 2, left: 1 });
    assert_eq!(call.arguments[3].reason.to_string(), "needs two registers, one is left");
}

#[test]
fn the_stack_size_covers_home_space_and_alignment() {
    let size = |target: Target, arguments: &[Type]| {
        target.classify(&Signature::new(arguments, None)).map(|call| (call.stack_size, call.stack_align))
    };
    assert_eq!(size(LINUX, &[]), Ok((0, 16)));
    assert_eq!(size(LINUX, &[const { Type::I8 }; 7]), Ok((16, 16)));
    assert_eq!(size(Target::X86_64Windows, &[]), Ok((32, 16)));
    assert_eq!(size(Target::X86_64Windows, &[const { Type::I8 }; 5]), Ok((48, 16)));
    let aligned = RecordBuilder::structure().field(Type::I8).aligned(64).build(LINUX).unwrap();
    assert_eq!(size(LINUX, &[aligned, Type::LongDouble]), Ok((128, 64)));
}

#[test]
fn invalid_calls_are_errors() {
    let riscv = Target::Riscv32Linux;
    let array = LINUX.array(Type::I8, 1 << 30).unwrap();
    let huge = structure(LINUX, [array.clone()]);
    assert_eq!(refusal(riscv, Signature::new(&[Type::I128], None)), Some(Error::NoInt128(riscv)));
    assert_eq!(refusal(riscv, Signature::new(&[], Some(&huge))), Some(Error::ForeignType(LINUX)));
    assert_eq!(
        refusal(riscv, Signature::new(&[], None).convention(Convention::SystemV)),
        Some(Error::ForeignConvention(riscv, Convention::SystemV))
    );
    assert_eq!(refusal(LINUX, Signature::new(&[array], None)), Some(Error::ArrayByValue));
    assert_eq!(refusal(LINUX, Signature::new(&vec![huge; 5], None)), Some(Error::TooLarge));
    assert_eq!(refusal(LINUX, Signature::new(&[Type::F32, Type::F32], None).variadic(1)), Some(Error::Unpromoted(1)));
    assert_eq!(refusal(LINUX, Signature::new(&[], None).variadic(1)), Some(Error::MissingArguments));
}

#[test]
fn calls_that_compilers_get_wrong_are_errors() {
    let is_refused = |target, signature| matches!(refusal(target, signature), Some(Error::Unspecified(_)));
    let padding = [structure(LINUX, [Field::unnamed_bits(Type::I32, 5)])];
    assert!(is_refused(LINUX, Signature::new(&padding, None)));
    let late_int128 = [Type::I128, Type::I128, Type::I32, Type::I128, Type::I32];
    assert!(is_refused(Target::X86_64Darwin, Signature::new(&late_int128, None)));
    assert!(!is_refused(Target::X86_64Darwin, Signature::new(&late_int128[..4], None)));
    assert!(!is_refused(LINUX, Signature::new(&late_int128, None)));
}

#[test]
fn invalid_records_are_errors() {
    let refusal = |record: RecordBuilder| record.build(LINUX).err();
    let after_int = |field: Field| RecordBuilder::structure().field(Type::I32).field(field);
    for field in
        [Field::bits(Type::F32, 1), Field::bits(Type::Bool, 2), Field::bits(Type::I8, 9), Field::bits(Type::I8, 0)]
    {
        assert_eq!(refusal(after_int(field)), Some(Error::BadBitField(1)));
    }
    assert_eq!(refusal(after_int(Field::new(Type::I8).aligned(3))), Some(Error::BadAlignment));
    assert_eq!(refusal(RecordBuilder::union().pack(0)), Some(Error::BadAlignment));
    let flexible = LINUX.flexible_array(Type::I8).unwrap();
    assert_eq!(refusal(after_int(flexible.into()).field(Type::I8)), Some(Error::MisplacedFlexibleArray));
    let half = LINUX.array(Type::I8, 1 << 62).unwrap();
    assert_eq!(refusal(RecordBuilder::structure().fields(vec![half; 9])), Some(Error::TooLarge));
    assert_eq!(Target::XtensaLinux.array(Type::I64, 1 << 28), Err(Error::TooLarge));
    assert_eq!(LINUX.enumeration(-1, u64::MAX.into(), false), Err(Error::TooLarge));
}

#[test]
fn types_that_a_target_lacks_are_errors() {
    let (xtensa, darwin) = (Target::XtensaLinux, Target::Arm64Darwin);
    assert_eq!(xtensa.layout(&Type::ComplexF16), Err(Error::NoFloat16(xtensa)));
    assert_eq!(darwin.layout(&Type::F128), Err(Error::NoFloat128(darwin)));
    for (element, length) in [(Type::F32, 3), (Type::F32, 0), (Type::Bool, 8), (Type::I128, 1), (Type::I64, 1 << 62)] {
        assert_eq!(LINUX.vector(element, length), Err(Error::BadVector));
    }
    assert_eq!(darwin.layout(&LINUX.vector(Type::F32, 4).unwrap()), Err(Error::ForeignType(LINUX)));
    let halves = Signature::new(&[Type::F16, Type::F16], None).variadic(1);
    assert_eq!((refusal(darwin, halves), refusal(LINUX, halves)), (Some(Error::Unpromoted(1)), None));
}

#[test]
fn webassembly_has_names_for_255_parameters() {
    let classify = |count| Target::Wasm32.classify(&Signature::new(&vec![Type::F32; count], None));
    let arguments = classify(255).unwrap().arguments;
    assert!(arguments.iter().enumerate().all(|(index, it)| it.to_string() == format!("param{index}")));
    assert_eq!(classify(256).err(), Some(Error::TooLarge));
}

#[test]
fn extreme_nesting_is_an_error() {
    let double = |ty: Type, _| RecordBuilder::union().fields([ty.clone(), ty]).build(LINUX);
    assert_eq!((0..300).try_fold(Type::F32, double).err(), Some(Error::TooComplex));
    let exponential = (0..60).try_fold(Type::F32, double).unwrap();
    assert_eq!(refusal(LINUX, Signature::new(&[exponential], None)), Some(Error::TooComplex));
}
