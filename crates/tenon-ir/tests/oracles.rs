//! The evaluator against Rust's own arithmetic, and the analyses against their definitions.

use tenon_ir::analysis::{Cfg, Dominators, Loops};
use tenon_ir::{BinaryOp, Block, Body, Builder, CheckedOp, Conversion, Type, UnaryOp, eval};

macro_rules! agrees_with_rust {
    ($test:ident, $ty:expr, $unsigned:ty, $signed:ty) => {
        #[test]
        fn $test() {
            let near = |edge: $unsigned| (0..12).map(move |step| edge.wrapping_add(step).wrapping_sub(3));
            let edges = [0, <$unsigned>::BITS as $unsigned, <$signed>::MAX as $unsigned, <$unsigned>::MAX / 3];
            let samples: Vec<$unsigned> = edges.into_iter().flat_map(near).collect();
            for &a in &samples {
                assert_eq!(eval::unary(UnaryOp::LeadingZeros, $ty, a.into()), a.leading_zeros().into());
                assert_eq!(eval::unary(UnaryOp::TrailingZeros, $ty, a.into()), a.trailing_zeros().into());
                assert_eq!(eval::unary(UnaryOp::SwapBytes, $ty, a.into()), u64::from(a.swap_bytes()));
                let to_f32 = |conversion| eval::convert(conversion, $ty, Type::F32, a.into());
                assert_eq!(to_f32(Conversion::UnsignedToFloat), Some((a as f32).to_bits().into()));
                assert_eq!(to_f32(Conversion::SignedToFloat), Some((a as $signed as f32).to_bits().into()));
                for &b in &samples {
                    let (x, y, count) = (a as $signed, b as $signed, u64::from(b).min(1000) as u32);
                    let bits = |result: Option<$signed>| result.map(|number| number as $unsigned);
                    for (op, expected) in [
                        (BinaryOp::SignedDiv, bits(x.checked_div(y))),
                        (BinaryOp::SignedRem, bits(x.checked_rem(y))),
                        (BinaryOp::UnsignedRem, a.checked_rem(b)),
                        (BinaryOp::ShiftLeft, a.checked_shl(count)),
                        (BinaryOp::SignedShiftRight, bits(x.checked_shr(count))),
                        (BinaryOp::RotateLeft, Some(a.rotate_left((b % 64) as u32))),
                        (BinaryOp::RotateRight, Some(a.rotate_right((b % 64) as u32))),
                        (BinaryOp::UnsignedMulHigh, Some(a.carrying_mul(b, 0).1)),
                    ] {
                        assert_eq!(eval::binary(op, $ty, a.into(), b.into()), expected.map(u64::from), "{op} {a} {b}");
                    }
                    for (op, expected) in [
                        (CheckedOp::SignedAdd, bits(x.checked_add(y))),
                        (CheckedOp::SignedSub, bits(x.checked_sub(y))),
                        (CheckedOp::SignedMul, bits(x.checked_mul(y))),
                        (CheckedOp::UnsignedAdd, a.checked_add(b)),
                        (CheckedOp::UnsignedSub, a.checked_sub(b)),
                        (CheckedOp::UnsignedMul, a.checked_mul(b)),
                    ] {
                        assert_eq!(eval::checked(op, $ty, a.into(), b.into()), expected.map(u64::from), "{op} {a} {b}");
                    }
                }
            }
        }
    };
}

agrees_with_rust!(bytes_agree_with_rust, Type::I8, u8, i8);
agrees_with_rust!(halves_agree_with_rust, Type::I16, u16, i16);
agrees_with_rust!(words_agree_with_rust, Type::I32, u32, i32);
agrees_with_rust!(doubles_agree_with_rust, Type::I64, u64, i64);

#[test]
fn a_float_converts_only_if_its_whole_part_fits() {
    let convert = |conversion, to, number: f64| eval::convert(conversion, Type::F64, to, number.to_bits());
    assert_eq!(convert(Conversion::FloatToUnsigned, Type::I8, -0.9), Some(0));
    assert_eq!(convert(Conversion::FloatToSigned, Type::I8, -128.9), Some(0x80));
    assert_eq!(convert(Conversion::FloatToSigned, Type::I64, i64::MIN as f64), Some(1 << 63));
    assert_eq!(convert(Conversion::FloatToSigned, Type::I64, -(i64::MIN as f64)), None);
    assert_eq!(convert(Conversion::FloatToUnsigned, Type::I64, f64::NAN), None);
}

fn reaches(body: &Body, from: Block, to: Block, avoiding: Option<Block>) -> bool {
    let (mut seen, mut stack) = (Vec::from_iter(avoiding), vec![from]);
    while let Some(block) = stack.pop() {
        if !seen.contains(&block) {
            seen.push(block);
            stack.extend(body.successors(block));
        }
    }
    Some(to) != avoiding && seen.contains(&to)
}

#[test]
fn dominators_and_loops_match_their_definitions_on_random_graphs() {
    let mut state = 1u64;
    let mut below = |limit: u32| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as u32 % limit
    };
    for _ in 0..2000 {
        let mut builder = Builder::new(Type::I64, [Type::I8]);
        let count = 1 + below(10);
        (0..count).for_each(|_| _ = builder.block());
        for block in 0..=count {
            let cases: Vec<_> = (0..below(3)).map(|case| (case.into(), Block(1 + below(count)))).collect();
            builder.switch_to(Block(block));
            builder.switch(builder.parameter(0), &cases, Block(1 + below(count)));
        }
        let body = builder.finish();
        let cfg = Cfg::new(&body);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        for &upper in cfg.order() {
            let sources = cfg.predecessors(upper).iter().map(|predecessor| predecessor.block);
            let latches: Vec<_> = sources.filter(|&block| dominators.dominates(upper, block)).collect();
            assert_eq!(loops.headed_by(upper).is_some(), !latches.is_empty());
            for &lower in cfg.order() {
                assert_eq!(dominators.dominates(upper, lower), !reaches(&body, Body::ENTRY, lower, Some(upper)));
                if let Some(id) = loops.headed_by(upper) {
                    let inside =
                        lower == upper || latches.iter().any(|&latch| reaches(&body, lower, latch, Some(upper)));
                    assert_eq!((loops.contains(id, lower), loops.blocks(id).contains(&lower)), (inside, inside));
                }
            }
        }
    }
}
