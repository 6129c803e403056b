//! `tenon lsp`, through the protocol and through Neovim's client. `‸` marks the cursor.

mod clients;
mod disk;
mod forms;
mod hints;
mod packages;
mod registers;
mod rename;
mod signatures;

use std::io::{BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};
use tenon_syntax::TokenKind;

use crate::Project;

struct Editor {
    project: Project,
    server: Child,
    output: Box<dyn Write>,
    replies: Receiver<Message>,
}

fn server(flags: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tenon"));
    command.arg("lsp").args(flags).stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

fn start_server(flags: &[&str]) -> Child {
    server(flags).spawn().unwrap()
}

impl Editor {
    fn new(project: Project) -> Editor {
        Editor::with_flags(project, &[])
    }

    fn with_flags(project: Project, flags: &[&str]) -> Editor {
        let mut server = start_server(flags);
        let (input, output) = (server.stdout.take().unwrap(), server.stdin.take().unwrap());
        Editor::connected(project, server, input, output)
    }

    fn connected(
        project: Project,
        server: Child,
        input: impl Read + Send + 'static,
        output: impl Write + 'static,
    ) -> Editor {
        let ((sender, replies), mut input) = (mpsc::channel(), BufReader::new(input));
        std::thread::spawn(move || {
            while let Some(message) = Message::read(&mut input).unwrap() {
                if sender.send(message).is_err() {
                    break;
                }
            }
        });
        let mut editor = Editor { project, server, output: Box::new(output), replies };
        editor.request("initialize", json!({ "capabilities": {} }));
        editor.notify("initialized", json!({}));
        editor
    }

    fn uri(&self, name: &str) -> String {
        format!("file://{}", self.project.path(name).display()).replace(' ', "%20").replace('é', "%C3%A9")
    }

    fn notify(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params)).write(&mut self.output).unwrap();
    }

    fn receive(&self) -> Message {
        self.replies.recv_timeout(Duration::from_secs(120)).expect("the server should have sent more")
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.try_request(method, params).unwrap()
    }

    fn try_request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        Message::from(Request::new(1.into(), method.into(), params)).write(&mut self.output).unwrap();
        loop {
            if let Message::Response(response) = self.receive() {
                return response.response_result.map_err(|error| error.message);
            }
        }
    }

    fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        self.diagnostics_at(&self.uri(name))
    }

    fn diagnostics_at(&mut self, uri: &str) -> Vec<Value> {
        loop {
            match self.receive() {
                Message::Notification(note) if note.params["uri"] == uri => {
                    return note.params["diagnostics"].as_array().unwrap().clone();
                }
                _ => {}
            }
        }
    }

    /// Gives the parameters of a request at the cursor.
    fn open(&mut self, name: &str, text: &str) -> Value {
        self.open_at(&self.uri(name), text)
    }

    fn open_at(&mut self, uri: &str, text: &str) -> Value {
        let before = text.split('‸').next().unwrap();
        self.notify("textDocument/didOpen", json!({ "textDocument": { "uri": uri, "text": text.replace('‸', "") } }));
        let (line, character) =
            (before.matches('\n').count(), before.rsplit('\n').next().unwrap().encode_utf16().count());
        json!({ "textDocument": { "uri": uri }, "position": { "line": line, "character": character } })
    }

    fn ask(&mut self, method: &str, text: &str) -> Value {
        let params = self.open("main.tn", text);
        self.request(&format!("textDocument/{method}"), params)
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.request("shutdown", Value::Null);
        self.notify("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

fn start(place: &Value) -> (u64, u64) {
    let start = &place["range"]["start"];
    (start["line"].as_u64().unwrap(), start["character"].as_u64().unwrap())
}

fn labels(completions: &Value) -> Vec<&str> {
    let items = completions.get("items").unwrap_or(completions).as_array().into_iter().flatten();
    items.map(|item| item["label"].as_str().unwrap()).collect()
}

const SHAPES: &str = "use std.fs;
/// A place.
copy struct Point { x: f64, /// Down.
    y: f64 }
enum Shape { Dot(Point), Empty }
interface Area { /// In square units.
    fn area(&self): f64; }
impl Area for Point { fn area(&self): f64 { return self.x; } }
impl Point { fn origin(): Point { return Point { x: 0.0, y: 0.0 }; } }
const LIMIT: usize = 4;
";

fn in_main(code: &str) -> String {
    format!(
        "{SHAPES}fn main() {{\n    let p = Point.origin(); var v = Vec.filled(p, 3); let s = Shape.Empty;\n    {code}\n}}\n"
    )
}

#[test]
fn diagnostics_follow_edits_and_unsaved_modules() {
    let mut editor =
        Editor::new(Project::new().and("a é/net/http.tn", "use util;\npub fn get(): i32 { return util.one(); }"));
    editor.open("a é/main.tn", "use net.http;\nfn main() { println(\"😀 ${http.gte()}\"); }");
    let [unknown] = &editor.diagnostics("a é/main.tn")[..] else { panic!() };
    assert_eq!(start(unknown), (1, 31));
    let [missing] = &editor.diagnostics("a é/net/http.tn")[..] else { panic!() };
    assert!(missing["message"].as_str().unwrap().starts_with("cannot load module `util`"));

    editor.open("a é/util.tn", "pub fn one(): i32 { return 1; }");
    assert_eq!(editor.diagnostics("a é/net/http.tn"), [] as [Value; 0]);
    let document = json!({ "uri": editor.uri("a é/main.tn") });
    let fixes =
        editor.request("textDocument/codeAction", json!({ "textDocument": document, "range": unknown["range"] }));
    let edit = &fixes[0]["edit"]["changes"][editor.uri("a é/main.tn")][0];
    let change = json!({ "range": edit["range"], "text": edit["newText"] });
    editor.notify("textDocument/didChange", json!({ "textDocument": document, "contentChanges": [change] }));
    assert_eq!(editor.diagnostics("a é/main.tn"), [] as [Value; 0]);

    // Its `use` starts from the root's folder, and not from its own.
    let at = editor.open("a é/net/http.tn", "use util;\npub fn get(): i32 { return util.o‸ne(); }");
    assert_eq!(editor.request("textDocument/definition", at)["uri"], editor.uri("a é/util.tn"));
    editor.open("b/main.tn", "@noalloc fn main() { _ = Box.new(1); }");
    assert!(editor.diagnostics("b/main.tn")[0]["message"].as_str().unwrap().contains("@noalloc"));
}

#[test]
fn warnings_are_shown_and_their_fixes_remove_them() {
    let mut editor = Editor::new(Project::new());
    let document =
        editor.open("main.tn", "use std.fs;\nfn main() { var n = 1; println(\"${n}\"); }")["textDocument"].clone();
    for (message, tags) in [("unused import `fs`", json!([1])), ("`n` is a `var`", Value::Null)] {
        let warning = editor.diagnostics("main.tn").remove(0);
        assert!(warning["message"].as_str().unwrap().starts_with(message), "{warning}");
        assert_eq!((&warning["severity"], &warning["tags"]), (&json!(2), &tags));
        let fixes =
            editor.request("textDocument/codeAction", json!({ "textDocument": document, "range": warning["range"] }));
        let edit = &fixes[0]["edit"]["changes"][editor.uri("main.tn")][0];
        let change = json!({ "range": edit["range"], "text": edit["newText"] });
        editor.notify("textDocument/didChange", json!({ "textDocument": document, "contentChanges": [change] }));
    }
    assert_eq!(editor.diagnostics("main.tn"), [] as [Value; 0]);
}

#[test]
fn a_module_is_checked_in_its_program_however_deep_and_with_an_export() {
    let project =
        Project::with("use a.b.c.d.e.f.g.h.i.deep;\nfn main() {}").and("util.tn", "pub fn one(): i32 { return 1; }");
    let (mut editor, deep) = (Editor::new(project), "a/b/c/d/e/f/g/h/i/deep.tn");
    for linkage in ["pub", "export"] {
        let at = editor.open(deep, &format!("use util;\n{linkage} fn two(): i32 {{ return util.o‸ne() + 1; }}"));
        assert_eq!(editor.request("textDocument/definition", at)["uri"], editor.uri("util.tn"));
    }
}

#[test]
fn a_module_that_an_edit_drops_is_still_checked() {
    let mut editor = Editor::new(Project::new());
    let main = editor.open("main.tn", "use util;\nfn main() {}");
    let at = editor.open("util.tn", "pub fn o‸ne() {}");
    assert_ne!(editor.request("textDocument/hover", at.clone()), Value::Null);
    let changes = json!([{ "text": "fn main() {}" }]);
    editor.notify("textDocument/didChange", json!({ "textDocument": main["textDocument"], "contentChanges": changes }));
    assert_ne!(editor.request("textDocument/hover", at), Value::Null);
}

#[test]
fn a_constant_that_calls_a_function_is_computed() {
    let mut editor = Editor::new(Project::new());
    let half = "fn half(n: i32): i32 { return 84 / n; }\n";
    editor.open("main.tn", &format!("{half}const HALF: i32 = half(0);"));
    assert_eq!(start(&editor.diagnostics("main.tn")[0]), (1, 18));
    editor.open("main.tn", &format!("{half}fn main() {{ let _: [u8; half(42)] = [1, 2]; }}"));
    assert!(editor.diagnostics("main.tn").is_empty());
}

#[test]
fn every_line_ending_counts() {
    let mut editor = Editor::new(Project::new());
    editor.open("main.tn", "fn main() {\r\n\r\n\r    gone();\n}");
    assert_eq!(start(&editor.diagnostics("main.tn")[0]), (3, 4));
}

#[test]
fn headers_are_found_and_preprocessed_as_the_flags_say() {
    let project = Project::new().and("include/board.h", "#define PIN (BASE + 1)\n");
    let folder = project.path("include").display().to_string();
    let mut editor = Editor::with_flags(project, &["-I", &folder, "--cpp", "cc -DBASE=6"]);
    let hover = editor.ask("hover", "use c \"board.h\" as board;\nfn main() { _ = board.P‸IN; }");
    assert!(hover["contents"]["value"].as_str().unwrap().contains("const PIN: i32 = 7"), "{hover}");
}

#[test]
fn hover_shows_types_and_documentation() {
    let mut editor = Editor::new(Project::new());
    for (code, wanted) in [
        ("_ = ‸v;", "var v: Vec<Point>"),
        ("let ‸n = v.len() + LIMIT;", "let n: usize"),
        ("_ = p.‸y;", "Point.y: f64\n```\n\nDown."),
        ("_ = p.ar‸ea();", "fn Point.area(&self): f64\n```\n\nIn square units."),
        ("let q: Po‸int = p;", "y: f64,\n}\n```\n\nA place.\n\nSize 16, alignment 8"),
        ("v.pu‸sh(p);", "fn Vec<T>.push(&+self, "),
        ("if s is .D‸ot(at) {}", "Shape.Dot(Point)"),
        ("} enum E { A { n: u8 = 1 } } fn f(e: E) { let .A { ‸n: _ } = e;", "E.A.n: u8 = 1"),
        ("} struct C { po‸rt: u16 = 80 } fn f() {", "C.port: u16 = 80"),
        ("} struct C { room: usize = LIM‸IT } fn f() {", "const LIMIT: usize = 4"),
        ("if v is [_, ..re‸st] {}", "rest: &[Point]"),
        ("defer _ = p.‸y;", "Point.y: f64"),
        ("for ‸item in v {}", "item: Point"),
        ("println(\"é😀 ${LIM‸IT}\");", "const LIMIT: usize = 4"),
        ("} extern fn f‸ma(a: f64, at: Point); fn g() {", "`a` in xmm0, `at` in xmm1+xmm2"),
        ("_ = Point.ori‸gin();", "a frame of 8 bytes, and at most 8 bytes of stack"),
        ("} fn de‸ep(n: u32): u32 { return if n < 2 { n } else { deep(n - 1) * deep(n - 2) };", "no stack bound"),
        ("} use c \"stdlib.h\" as stdlib; fn f() { _ = stdlib.la‸bs;", "fn labs(x: i64): i64"),
        ("} fn sc‸ale(n: i32, by: f64): f64 { return by * n as f64;", "`n` in rdi, `by` in xmm0"),
        ("let broken = ;\n_ = p.‸x;", "Point.x: f64"),
        ("} fn fi‸rst(text: &str, stop: &str): &str { return &text[..stop.len()];", "the result borrows from `text`."),
        ("} fn no‸te(all: &+Vec<&str>, a: &str, b: &str) { all.push(a);", "`all` keeps a borrow from `a`."),
        ("} fn ea‸ch(text: &str, f: &fn(&str)) { f(text);", "`f` is given borrows from `text`, and may keep them"),
        ("} fn ea‸ch(f: &fn(&i32)) { let n = 1; f(&n);", "`f` is given borrows that do not last"),
        ("} interface I { @keeps(name) fn s‸ee(&+self, name: &str);", "`self` keeps a borrow from `name`"),
    ] {
        let hover = editor.ask("hover", &in_main(code));
        assert!(hover["contents"]["value"].as_str().unwrap_or("").contains(wanted), "{code}: {hover}");
    }
}

#[test]
fn definitions_and_references_are_found() {
    let mut editor = Editor::new(Project::new());
    assert_eq!(start(&editor.ask("definition", &in_main("_ = p.ar‸ea();"))), (7, 25));
    assert_eq!(start(&editor.ask("definition", &in_main("let p = 1; _ = ‸p;"))), (12, 8));
    let library = editor.ask("definition", &in_main("_ = fs.read_t‸ext(\"a\");"));
    let copy = std::fs::read_to_string(library["uri"].as_str().unwrap().strip_prefix("file://").unwrap()).unwrap();
    assert!(copy.lines().nth(start(&library).0 as usize).unwrap().contains("fn read_text("));

    let mut references =
        |code| Vec::from_iter(editor.ask("references", &in_main(code)).as_array().unwrap().iter().map(start));
    assert_eq!(references("_ = v[0].‸x;"), [(2, 20), (7, 56), (8, 49), (12, 13)]);
    assert_eq!(references("let a: &dyn Area = &p; _ = a.‸area();"), [(6, 7), (7, 25), (12, 33)]);
    assert_eq!(references("let f = |p: i32| ‸p;"), [(12, 13), (12, 21)]);
}

#[test]
fn completion_works_in_unfinished_code() {
    let mut editor = Editor::new(Project::new());
    for (code, present, absent) in [
        ("p.‸", "x y area", "origin push let"),
        ("v.‸\n_ = 1;", "push len sort_by", "x drop"),
        ("v[0].a‸", "area", "push"),
        ("println(\"${p.‸}\");", "x", "len"),
        ("v.push(Point.‸", "origin", "x"),
        ("} fn two(s: Shape, n: u8) { two(.‸", "Dot Empty", "area"),
        ("if s is .‸", "Dot Empty", "area"),
        ("match s {\n.‸\n}", "Dot Empty", "area"),
        ("_ = Point { ‸ };", "x y", "area"),
        ("let Point { ‸ } = p;", "x y", "area"),
        ("} enum E { A { n: u8 } } fn f() { let e: E = .A { ‸ };", "n", "A x"),
        ("fs.‸", "read File", "println"),
        ("let late = ‸; let later = 1;", "p v LIMIT println Point while", "late later"),
        ("let q: ‸ = p;", "Point Vec i32", "p println"),
        ("} fn f(shape: ‸) {", "Shape", "main"),
        ("} \nuse std.‸\nfn f() {", "fs process", "vec"),
        ("} use c \"stdlib.h\" as stdlib; fn f() { stdlib.‸", "qsort div_t EXIT_FAILURE", "println"),
        ("// p.‸", "", "x"),
    ] {
        let answer = editor.ask("completion", &in_main(code));
        let has = |name| labels(&answer).contains(&name);
        assert!(present.split_whitespace().all(has) && !absent.split_whitespace().any(has), "{code}: {answer}");
    }
}

#[test]
fn symbols_and_formatting() {
    let mut editor = Editor::new(Project::new());
    let symbols = editor.ask("documentSymbol", &in_main("let = ;"));
    let names = Vec::from_iter(symbols.as_array().unwrap().iter().map(|symbol| symbol["name"].as_str().unwrap()));
    assert_eq!(names, ["Point", "Shape", "Area", "impl Area for Point", "impl Point", "LIMIT", "main"]);
    assert_eq!(symbols[1]["children"][1]["name"], "Empty");
    assert_eq!(start(&editor.request("workspace/symbol", json!({ "query": "ORIG" }))[0]["location"]), (8, 16));
    assert_eq!(editor.ask("formatting", "fn main( ){}")[0]["newText"], "fn main() {}\n");
    assert_eq!(editor.ask("formatting", "fn main( {}"), Value::Null);
}

#[test]
fn every_request_is_answered_while_a_program_is_typed() {
    let (mut editor, program) = (Editor::new(Project::new()), include_str!("../../../../examples/json/src/lib.tn"));
    let cuts = std::env::var("TENON_SAMPLES").map_or(8, |count| count.parse().unwrap());
    for cut in (1..=cuts).map(|step| program.floor_char_boundary(program.len() * step / (cuts + 1))) {
        // The rest of the line is yet to be typed.
        let text = format!("{}‸\n{}", &program[..cut], program[cut..].split_once('\n').unwrap().1);
        let at = editor.open("main.tn", &text);
        for method in ["hover", "completion", "references", "signatureHelp"] {
            editor.request(&format!("textDocument/{method}"), at.clone());
        }
    }
}

/// Neovim turns its byte columns into the protocol's, and back.
#[test]
fn neovim_edits_a_program_with_wide_characters() {
    let project = Project::with(
        "/// Größe.\nfn size(): i32 { return 1; }\nfn main() { println(\"😀é ${size()} ${sise()}\");   }\n",
    );
    let steps = [
        "vim.lsp.buf_attach_client(0, vim.lsp.start_client({ cmd = { 'tenon', 'lsp' } }))",
        "vim.wait(60000, function() return #vim.diagnostic.get(0) == 1 end)",
        "local fault = vim.diagnostic.get(0)[1]",
        "vim.api.nvim_buf_set_text(0, fault.lnum, fault.col, fault.end_lnum, fault.end_col, { 'size' })",
        "vim.wait(60000, function() return #vim.diagnostic.get(0) == 0 end)",
        "vim.api.nvim_win_set_cursor(0, { 3, fault.col })",
        "local function ask(method) return vim.lsp.buf_request_sync(0, method, vim.lsp.util.make_position_params(), 60000)[1].result end",
        "io.write(#vim.diagnostic.get(0), ' ', #ask('textDocument/references'), ' ', ask('textDocument/hover').contents.value)",
        "vim.lsp.buf.formatting_sync(nil, 60000)",
    ];
    let script = format!("HOME=. nvim --headless --clean -n main.tn -c \"lua {}\" -c 'silent wq'", steps.join("; "));
    let shown = project.shell(&script).output();
    assert!(shown.starts_with("0 3 ```tenon\nfn size(): i32\n```\n\nGröße."), "{shown}");
    assert!(project.read("main.tn").ends_with("{ println(\"😀é ${size()} ${size()}\"); }\n".as_bytes()));
}

#[test]
fn the_grammar_has_every_keyword() {
    let grammar: Value =
        serde_json::from_str(include_str!("../../../../editors/vscode/tenon.tmLanguage.json")).unwrap();
    let patterns = grammar["repository"]["code"]["patterns"].as_array().unwrap();
    let words =
        Vec::from_iter(patterns.iter().filter_map(|it| it["match"].as_str()).flat_map(|it| it.split([':', '|', ')'])));
    TokenKind::KEYWORDS.iter().for_each(|keyword| assert!(*keyword == "_" || words.contains(keyword), "{keyword}"));
}
