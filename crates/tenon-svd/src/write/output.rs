//! The text that is being written, and the tables that go with it.

use tenon_base::Id;
use tenon_names::{AdtId, FunctionId, ItemSyntax};
use tenon_types::registers::{Accessor, Part, Registers};

/// Clusters that are derived from each other can multiply without end.
pub(super) const MAX_BYTES: usize = 64 << 20;

const MAX_DOC_CHARS: usize = 2000;

pub(crate) struct Output<'o> {
    text: String,
    registers: &'o mut Registers,
    /// The loader numbers types and functions in the order of the text, so their ids are known already.
    next_type: usize,
    next_function: usize,
}

/// A struct with its methods.
#[derive(Default)]
pub(super) struct Type {
    pub part: Part,
    methods: Vec<(String, Accessor)>,
    bytes: usize,
}

impl Type {
    /// `noun` is what its members are.
    pub fn new(noun: &'static str) -> Type {
        Type { part: Part { noun, ..Part::default() }, ..Type::default() }
    }

    /// `docs` comes from [`docs`], and `code` is a whole method.
    pub fn add(&mut self, docs: &str, code: &str, accessor: Accessor) {
        if self.bytes <= MAX_BYTES {
            self.bytes += docs.len() + code.len();
            self.methods.push((format!("{docs}{code}\n"), accessor));
        }
    }

    /// A method that needs nothing from the checker. `docs` is one line of Markdown.
    pub fn method(&mut self, docs: &str, code: &str) {
        self.add(&format!("/// {docs}\n"), code, Accessor::default());
    }

    /// Something that is written as a field.
    pub fn member(&mut self, docs: &str, name: &str, result: &str, value: &str) {
        self.add(docs, &format!("@inline pub fn {name}(self): {result} {{ return {value}; }}"), Accessor::member());
    }

    /// A member that the program never names. It is there only for completion and for suggestions.
    pub fn unused_member(&mut self, docs: &str, name: &str) {
        self.add(docs, &format!("pub fn {name}(self) {{}}"), Accessor::member());
    }

    /// `error` follows the thing's name, as in "is read-only".
    pub fn refuse(&mut self, name: &str, error: &str, notes: &[&str]) {
        self.part.refused.insert(name.into(), (error.into(), notes.iter().map(|&note| note.into()).collect()));
    }
}

impl<'o> Output<'o> {
    pub fn new(registers: &'o mut Registers, loaded: &ItemSyntax) -> Output<'o> {
        Output { text: String::new(), registers, next_type: loaded.adts.len(), next_function: loaded.functions.len() }
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub(super) fn is_full(&self) -> bool {
        self.text.len() > MAX_BYTES
    }

    /// A constant or an alias.
    pub(super) fn item(&mut self, docs: &str, code: &str) {
        if !self.is_full() {
            self.text.extend([docs, code, "\n"]);
        }
    }

    /// The id that the first method of the next type will have.
    pub(super) fn next_function(&self) -> FunctionId {
        FunctionId::new(self.next_function)
    }

    /// `keyword` is `struct` or `copy struct`.
    pub(super) fn add_type(&mut self, keyword: &str, name: &str, fields: &str, ty: Type) {
        self.text += &format!("\npub {keyword} {name} {{ {fields} }}\nimpl {name} {{\n");
        self.registers.parts.insert(AdtId::new(self.next_type), ty.part);
        self.next_type += 1;
        for (code, accessor) in ty.methods {
            self.text += &code;
            self.registers.accessors.insert(self.next_function(), accessor);
            self.next_function += 1;
        }
        self.text += "}\n";
    }
}

/// A documentation comment. The maker's `description` stays plain text, and `facts` is Markdown.
pub(super) fn docs(description: Option<&str>, facts: &str) -> String {
    let mut text = String::new();
    let mut previous = ' ';
    for next in description.unwrap_or_default().chars().take(MAX_DOC_CHARS) {
        let next = if next.is_whitespace() || next.is_control() { ' ' } else { next };
        // An underscore inside a word is not emphasis.
        if "\\`*<[&~".contains(next) || (next == '_' && !previous.is_alphanumeric()) {
            text.push('\\');
        }
        text.extend((next != ' ' || previous != ' ').then_some(next));
        previous = next;
    }
    let paragraphs = [text.trim_end(), facts].into_iter().filter(|paragraph| !paragraph.is_empty());
    paragraphs.map(|paragraph| format!("/// {paragraph}\n")).collect::<Vec<_>>().join("///\n")
}
