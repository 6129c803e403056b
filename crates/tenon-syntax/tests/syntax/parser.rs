//! The parser from outside: how it groups, what it decodes, how it mends, and that nothing breaks it.
//! The wording of its errors is tested by `tests/ui` at the top of the repository.

use tenon_base::SourceFile;
use tenon_syntax::ast::*;
use tenon_syntax::{TokenKind, parse_file, tokens};

use crate::{errors, parse_all, with_file};

const GRAMMAR: &str = include_str!("grammar.tn");

/// Writes an expression with parentheses around every operator, and its literals decoded.
fn grouped(source: &SourceFile, body: &Body, expr: ExprId) -> String {
    let show = |expr| grouped(source, body, expr);
    let list = |list: List<ExprId>| body[list].iter().map(|&expr| show(expr)).collect::<Vec<_>>().join(", ");
    let types =
        |list: List<Type>| body[list].iter().map(|ty| format!("<{}>", source.slice(ty.span))).collect::<String>();
    match body[expr].kind {
        ExprKind::Integer(value) => value.value().to_string(),
        ExprKind::Text(ref text) => format!("{text:?}"),
        ExprKind::Interpolation(pieces) => String::from_iter(body[pieces].iter().map(|piece| match *piece {
            Piece::Text(ref text) => format!("[{text}]"),
            Piece::Value { value, format } if format == Format::default() => format!("{{{}}}", show(value)),
            Piece::Value { value, format: Format { align, width, precision, style, .. } } => {
                format!("{{{} {align:?} {width} {precision:?} {:?}}}", show(value), style.map(char::from))
            }
        })),
        ExprKind::Binary { op, left, right, .. } => format!("({} {} {})", show(left), op.symbol(), show(right)),
        ExprKind::Assign { op, place, value, .. } => {
            format!("({} {}= {})", show(place), op.map_or("", BinaryOp::symbol), show(value))
        }
        ExprKind::Unary(op, operand) => format!("({op:?} {})", show(operand)),
        ExprKind::Borrow { exclusive, place } => format!("(&{}{})", if exclusive { "+" } else { "" }, show(place)),
        ExprKind::Cast { value, ty, .. } => format!("({} as {})", show(value), source.slice(body[ty].span)),
        ExprKind::Otherwise { value, fallback } => format!("({} otherwise {})", show(value), show(fallback)),
        ExprKind::Catch { value, .. } => format!("({} catch)", show(value)),
        ExprKind::Is { value, pattern } => format!("({} is {})", show(value), source.slice(body[pattern].span)),
        ExprKind::Range { start, end, .. } => {
            format!("({}..{})", start.map(show).unwrap_or_default(), end.map(show).unwrap_or_default())
        }
        ExprKind::Propagate(operand) => format!("({}?)", show(operand)),
        ExprKind::TupleMember { base, index, .. } => format!("({}.{index})", show(base)),
        ExprKind::Index { base, index } => format!("{}[{}]", show(base), show(index)),
        ExprKind::Generic { base, arguments } => format!("{}{}", show(base), types(arguments)),
        ExprKind::Call { callee, arguments } => format!("call[{}]({})", show(callee), list(arguments)),
        ExprKind::MemberCall { base, name, type_arguments, arguments } => {
            format!("{}.{}{}({})", show(base), source.slice(name), types(type_arguments), list(arguments))
        }
        ExprKind::Block { value: Some(value), statements } if statements.is_empty() => show(value),
        _ => source.slice(body[expr].span).to_owned(),
    }
}

#[test]
fn expressions_group_and_decode_as_the_reference_says() {
    for case in include_str!("expressions.txt").lines().filter(|line| !line.is_empty()) {
        let (text, expected) = case.split_once("  ==>  ").unwrap();
        with_file(&format!("fn f() {{ {text} }}"), |source| {
            let (bodies, errors) = parse_all(source);
            assert_eq!(errors, [], "in {text}");
            assert_eq!(grouped(source, &bodies[0], bodies[0].root), expected, "in {text}");
        });
    }
}

#[test]
fn each_habit_is_one_error_whose_fix_parses() {
    for case in include_str!("fixes.txt").lines().map(|line| line.replace("\\n", "\n")) {
        let (wrong, right) = case.split_once("  ==>  ").unwrap();
        let [error] = &errors(wrong)[..] else { panic!("in {wrong}: {:#?}", errors(wrong)) };
        let fix = error.fix.as_ref().unwrap_or_else(|| panic!("no fix in {error:?}"));
        let mut mended = wrong.to_owned();
        mended.replace_range(fix.span.start as usize - 1..fix.span.end as usize - 1, &fix.replacement);
        assert_eq!(mended, right);
        assert_eq!(errors(right), []);
    }
}

#[test]
fn the_whole_grammar_parses_with_any_line_ending() {
    assert_eq!(errors(GRAMMAR), []);
    assert_eq!(errors(&format!("\u{feff}{}", GRAMMAR.replace('\n', "\r\n").trim_end())), []);
    with_file("fn f() { r\"a\r\nb\" }", |source| {
        let body = &parse_all(source).0[0];
        assert_eq!(grouped(source, body, body.root), r#""a\nb""#);
    });
}

#[test]
fn comments_are_kept() {
    with_file("// plain\n/// One.\n/// Two.\n@inline fn f() {} // last", |source| {
        let docs = parse_file(source).0.items[0].header.docs.unwrap();
        assert_eq!(source.slice(docs), "/// One.\n/// Two.");
        assert_eq!(tokens(source).filter(|token| token.kind == TokenKind::Comment).count(), 4);
    });
}

#[test]
fn a_missing_brace_is_one_error_at_its_partner() {
    let body = "    fn f() {\n        if a {\n            b();\n    }\n";
    for rest in ["}\nfn g() {}\n", "    fn g() {}\n}\n"] {
        let text = format!("impl T {{\n{body}{rest}");
        let starts: Vec<_> = errors(&text).iter().map(|error| error.primary.span.start as usize - 1).collect();
        assert_eq!(starts, [text.find("a {").unwrap() + 2], "in {text}");
    }
}

#[test]
fn damaged_text_never_panics_or_hangs() {
    let boundaries = GRAMMAR.char_indices().map(|(at, character)| (at, at + character.len_utf8()));
    let intruders = ["", "\"", "'", "{", "}", "${", "\\", "<", "é", "r#", "/*", "1e", "“"];
    for ((start, end), intruder) in boundaries.zip(intruders.iter().cycle()) {
        for text in [GRAMMAR[..start].to_owned(), [&GRAMMAR[..start], intruder, &GRAMMAR[end..]].concat()] {
            for span in errors(&text).iter().map(|error| error.primary.span) {
                assert!(text.get(span.start as usize - 1..span.end as usize - 1).is_some(), "{span:?} in {text}");
            }
        }
    }
}

#[test]
fn long_is_accepted_and_deep_is_refused() {
    let check = || {
        let in_function = |body: String| errors(&format!("fn f() {{ {body} }}"));
        assert_eq!(in_function("if a { 1 } else ".repeat(20_000) + "{ 2 }"), []);
        assert_eq!(in_function(format!("[{}]", "a < b, ".repeat(2_000) + &"1, ".repeat(200_000))), []);
        assert_eq!(in_function("1 + ".repeat(4_000) + "1"), []);
        let nests = [("(", ")"), ("{", "}"), ("-", ""), ("", " + 1"), ("", ".a()"), ("|| ", ""), ("\"${", "}\"")];
        for (before, after) in nests {
            let errors = in_function(format!("{}x{}", before.repeat(10_000), after.repeat(10_000)));
            assert!(matches!(&errors[..], [error] if error.message.contains("too deeply")), "{before} {after}");
        }
    };
    std::thread::Builder::new().stack_size(256 << 20).spawn(check).unwrap().join().unwrap();
}
