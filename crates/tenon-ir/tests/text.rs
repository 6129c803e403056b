//! The text form round-trips, and the parser and the verifier refuse what is wrong.

const EVERYTHING: &str = include_str!("everything.ir");

#[test]
fn printing_what_was_parsed_gives_the_same_text() {
    let module = tenon_ir::parse(EVERYTHING).unwrap();
    tenon_ir::verify(&module).unwrap();
    assert_eq!(module.to_string(), EVERYTHING);
}

#[test]
fn damaged_text_never_panics() {
    let mut refused = 0;
    for (at, _) in EVERYTHING.char_indices() {
        for damaged in [EVERYTHING[..at].to_owned(), [&EVERYTHING[..at], &EVERYTHING[at + 1..]].concat()] {
            refused += usize::from(!tenon_ir::parse(&damaged).is_ok_and(|module| tenon_ir::verify(&module).is_ok()));
        }
    }
    assert!(refused > EVERYTHING.len());
}

#[test]
fn mistakes_are_named() {
    for (lines, message) in [
        ("return %nothing", "line 3: expected a value that is defined above"),
        ("%x: i32 = add %a, 1; %x: i32 = add %a, 2; return %x", "defined twice"),
        ("%x: i8 = add 256, 1; return %a", "`256` is no i8"),
        ("%x: i64 = add %a, %a; return %a", "wrong types"),
        ("%x: i32 = fadd %a, %a; return %a", "wrong types"),
        ("%x: i32 = zext %a; return %a", "wrong types"),
        ("return", "wrong results"),
        ("jump entry(%a)", "leads to the entry"),
        ("jump next; next(%b: i32):; return %b", "wrong block arguments"),
        ("branch 1, left, join; left:; %x: i32 = add %a, 1; jump join; join:; return %x", "does not dominate"),
        ("%x: i32 = call @f(); return %x", "does not match the signature of `f`"),
        ("switch %a, 2: next, 1: next, else next; next:; return %a", "do not ascend"),
    ] {
        let text = format!("function @f(i32) -> i32 {{\nentry(%a: i32):\n{}\n}}", lines.replace(';', "\n"));
        let error = match tenon_ir::parse(&text) {
            Ok(module) => tenon_ir::verify(&module).unwrap_err().to_string(),
            Err(error) => error.to_string(),
        };
        assert!(error.contains(message), "{lines}: {error}");
    }
}
