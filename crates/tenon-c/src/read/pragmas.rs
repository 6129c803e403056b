//! The pragmas that change a layout or a symbol. The other pragmas of GCC and Clang do not affect a caller, and the
//! preprocessor handles `push_macro` and `pop_macro`.

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_abi::Target;
use tenon_base::Span;

use super::macros::{Expander, Macros, Spellings};
use super::tokens::Token;
use super::{Result, attributes, error};
use crate::{Declarations, Linkage};

/// The pragmas in force at a token.
#[derive(Clone, Copy, Default, Debug)]
pub(super) struct PragmaState {
    pub pack: Option<u32>,
    is_big_endian: bool,
    pub is_ms_struct: bool,
    is_mac68k: bool,
    /// A `#pragma clang attribute` is active that adds an attribute which we cannot ignore.
    pub adds_attribute: bool,
    pub options: Options,
}

/// The flags of `#pragma GCC optimize` that change a layout or a value.
#[derive(Clone, Copy, Default, Debug)]
pub(super) struct Options {
    pack_struct: bool,
    pub short_enums: bool,
    pub single_precision_constant: bool,
}

impl Options {
    /// `words` are the pragma's tokens. A string among them may hold several flags, separated by commas.
    fn set(&mut self, words: &[&str]) {
        for flag in words.iter().flat_map(|word| word.trim_matches('"').split(',')) {
            let flag = flag.strip_prefix("-f").unwrap_or(flag);
            let is_on = !flag.starts_with("no-");
            match flag.trim_start_matches("no-") {
                "pack-struct" => self.pack_struct = is_on,
                "short-enums" => self.short_enums = is_on,
                "single-precision-constant" => self.single_precision_constant = is_on,
                _ => {}
            }
        }
    }
}

impl PragmaState {
    /// The name of an active pragma that keeps us from laying out records, if there is one.
    pub fn unsupported_layout(self) -> Option<&'static str> {
        let pragmas = [
            (self.is_big_endian, "#pragma scalar_storage_order big-endian"),
            (self.is_mac68k, "#pragma options align=mac68k"),
            (self.adds_attribute, "#pragma clang attribute"),
            (self.options.pack_struct, "#pragma GCC optimize(\"pack-struct\")"),
        ];
        pragmas.into_iter().find_map(|(is_on, name)| is_on.then_some(name))
    }
}

#[derive(Default)]
pub(super) struct Pragmas {
    pub layout: PragmaState,
    /// What each `pack(push)` or `options align` saved, under its label.
    saved_packs: Vec<(Option<String>, PragmaState)>,
    /// What each `#pragma GCC push_options` saved.
    saved_options: Vec<Options>,
    /// For each open `#pragma clang attribute push`, whether it adds an attribute that matters.
    attribute_groups: Vec<bool>,
    /// The functions and variables that a pragma or directive has renamed or made unusable.
    symbols: FxHashMap<String, Linkage>,
    weak: FxHashSet<String>,
}

impl Pragmas {
    /// Applies one pragma, given the tokens after `pragma`. It fails if a compiler would warn and ignore the pragma.
    pub fn apply<'a>(
        &mut self,
        tokens: &[Token<'a>],
        target: Target,
        macros: &Macros<'a>,
        spellings: &'a Spellings,
    ) -> Result<()> {
        let [name, arguments @ ..] = tokens else { return Ok(()) };
        let expanded = || Expander::new(macros, spellings).expand(arguments);
        let is_clang = target.follows_clang();
        let words: Vec<&str> = arguments.iter().map(|token| token.text).collect();
        match (name.text, &words[..]) {
            ("pack", _) if is_clang => self.pack(name.span, &expanded()?)?,
            ("pack", _) => self.pack(name.span, arguments)?,
            ("redefine_extname", _) => {
                if let [old, new, ..] = expanded()?[..] {
                    self.symbols.entry(old.text.to_owned()).or_insert_with(|| Linkage::Renamed(new.text.to_owned()));
                }
            }
            ("weak", [alias, "=", other]) => {
                let why = format!("`#pragma weak` makes it another name for `{other}`");
                self.symbols.insert((*alias).to_owned(), Linkage::Refused(why));
            }
            ("weak", [name]) => _ = self.weak.insert((*name).to_owned()),
            ("scalar_storage_order", [order, ..]) if !is_clang => self.layout.is_big_endian = *order == "big",
            ("GCC", ["optimize", flags @ ..]) if !is_clang => self.layout.options.set(flags),
            ("GCC", ["push_options"]) => self.saved_options.push(self.layout.options),
            ("GCC", ["pop_options"]) => self.layout.options = self.saved_options.pop().unwrap_or(self.layout.options),
            ("GCC", ["reset_options"]) => self.layout.options = Options::default(),
            ("ms_struct", [switch, ..]) if is_clang => self.layout.is_ms_struct = *switch == "on",
            ("options", ["align", "=", mode]) | ("align", ["=", mode]) if is_clang => self.align(mode),
            ("clang", ["attribute", rest @ ..]) if is_clang => self.clang_attribute(rest),
            _ => {}
        }
        Ok(())
    }

    /// Notes a `.symver` directive, which binds a name to a version of a symbol that need not be the default.
    pub fn note_assembly(&mut self, text: &str) {
        for directive in text.split(".symver").skip(1) {
            let name = directive.split(',').next().unwrap_or(directive).trim();
            self.symbols
                .insert(name.to_owned(), Linkage::Refused("a `.symver` directive chooses its symbol".to_owned()));
        }
    }

    /// A pragma renames what is declared before it as well as after. An `asm` label wins over it.
    pub fn rename_symbols(&self, declarations: &mut Declarations) {
        if self.symbols.is_empty() && self.weak.is_empty() {
            return;
        }
        let functions = declarations.functions.iter_mut().map(|it| (&it.name, &mut it.linkage, &mut it.is_weak));
        let variables = declarations.variables.iter_mut().map(|it| (&it.name, &mut it.linkage, &mut it.is_weak));
        for (name, linkage, is_weak) in functions.chain(variables) {
            *is_weak |= self.weak.contains(name);
            if let (Linkage::External, Some(changed)) = (&linkage, self.symbols.get(name)) {
                *linkage = changed.clone();
            }
            if let Linkage::Renamed(label) = linkage
                && let Some(refused @ Linkage::Refused(_)) = self.symbols.get(label)
            {
                *linkage = refused.clone();
            }
        }
    }

    fn align(&mut self, mode: &str) {
        if mode == "reset" {
            let saved = self.saved_packs.pop().map(|saved| saved.1).unwrap_or_default();
            return self.restore(saved);
        }
        self.saved_packs.push((None, self.layout));
        (self.layout.pack, self.layout.is_mac68k) = ((mode == "packed").then_some(1), mode == "mac68k");
    }

    fn restore(&mut self, saved: PragmaState) {
        (self.layout.pack, self.layout.is_mac68k) = (saved.pack, saved.is_mac68k);
    }

    fn clang_attribute(&mut self, words: &[&str]) {
        let (action, attribute) = words.split_at(words.iter().position(|&word| word == "(").unwrap_or(words.len()));
        let matters = attribute.iter().take_while(|&&word| word != "apply_to").any(|word| attributes::matters(word));
        match (action.last(), self.attribute_groups.last_mut()) {
            (Some(&"push"), _) => self.attribute_groups.push(matters),
            (Some(&"pop"), _) => _ = self.attribute_groups.pop(),
            (_, Some(group)) => *group |= matters,
            _ => {}
        }
        self.layout.adds_attribute = self.attribute_groups.contains(&true);
    }

    /// `arguments` follow the word `pack`, which is at `span`.
    fn pack(&mut self, span: Span, arguments: &[Token]) -> Result<()> {
        let malformed = || error(span, "write `pack(N)`, `pack()`, `pack(push)`, `pack(push, N)` or `pack(pop)`");
        let [Token { text: "(", .. }, inside @ .., Token { text: ")", .. }] = arguments else {
            return Err(malformed());
        };
        let label = inside.iter().skip(1).find(|token| token.is_word()).map(|token| token.text);
        match inside.first() {
            None => self.layout.pack = None,
            Some(action) if action.text == "push" => self.saved_packs.push((label.map(str::to_owned), self.layout)),
            Some(action) if action.text == "pop" => {
                let pushed = self.saved_packs.iter().rposition(|saved| label.is_none() || saved.0.as_deref() == label);
                let pushed = pushed.ok_or_else(|| error(span, "this `pop` has no `push` before it"))?;
                self.restore(self.saved_packs[pushed].1);
                self.saved_packs.truncate(pushed);
            }
            Some(number) if number.is_number() => {}
            Some(_) => return Err(malformed()),
        }
        match inside.iter().find(|token| token.is_number()).map(|number| number.text.parse()) {
            None => {}
            Some(Ok(0)) => self.layout.pack = None,
            Some(Ok(limit @ (1 | 2 | 4 | 8 | 16))) => self.layout.pack = Some(limit),
            Some(_) => return Err(error(span, "`#pragma pack` takes 1, 2, 4, 8 or 16")),
        }
        Ok(())
    }
}
