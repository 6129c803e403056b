//! The preserved registers of each convention against its compiler, which saves exactly those when told that a
//! function changes them.

use std::fs;

use tenon_abi::{Convention, Register, RegisterClass, Target};
use tenon_rig::{Result, Rig, succeed};

#[test]
fn compilers_save_exactly_the_preserved_registers() -> Result<()> {
    // A window preserves registers without any code, and WebAssembly has none.
    let has_saves = |&&target: &&Target| target.convention().frame().window.is_none() && target != Target::Wasm32;
    for &target in Target::ALL.iter().filter(has_saves) {
        let roles = target.convention().registers();
        let registers =
            roles.clobbered.iter().chain(roles.preserved).filter(|&&register| is_testable(target, register));
        let registers: Vec<&Register> = registers.collect();
        let function = |register| format!("void f_{register}(void) {{ __asm__ volatile(\"\" ::: \"{register}\"); }}\n");
        let folder = tempfile::tempdir()?;
        let source = folder.path().join("clobbers.c");
        fs::write(&source, registers.iter().map(function).collect::<String>())?;
        let flags = ["-O2", "-fomit-frame-pointer", "-S", "-o", "-"];
        let assembly = succeed(Rig::new(target).compiler()?.args(flags).arg(&source))?.text();
        for &register in &registers {
            let (_, body) = assembly.split_once(&format!("f_{register}:")).expect("the function is there");
            let end =
                ["\tret", "\tjr\tra", "\tbx\tlr", "\tpop"].into_iter().filter_map(|returns| body.find(returns)).min();
            let body = &body[..end.expect("it returns")];
            let is_instruction =
                |line: &str| line.strip_prefix('\t').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
            assert_eq!(body.lines().any(is_instruction), roles.preserved.contains(register), "{register} on {target}");
        }
    }
    Ok(())
}

fn is_testable(target: Target, register: Register) -> bool {
    // These compilers are set up for CPUs without float registers.
    let is_known = match register.class() {
        RegisterClass::General => true,
        RegisterClass::Float => {
            ![Convention::XtensaCall0, Convention::Aapcs32, Convention::RiscvIlp32].contains(&target.convention())
        }
        _ => false,
    };
    let roles = target.convention().registers();
    // GCC for AArch64 ignores a claim to change the frame pointer.
    let is_ignored = target == Target::Aarch64Linux && register == roles.frame_pointer;
    is_known && !is_ignored && Some(register) != roles.return_address
}
