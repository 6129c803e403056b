//! As much of the preprocessor as a self-contained header needs: conditionals, macros and pragmas.
//! `#include` opens nothing, since the standard names are built in. What depends on another header is an error.

use rustc_hash::FxHashMap;
use tenon_abi::Target;
use tenon_base::Span;

use super::macros::{Definition, Expander, Macros, Spellings};
use super::pragmas::Pragmas;
use super::reader::{Reader, Scope};
use super::tokens::Token;
use super::{BUILT_IN, Result, error};

pub(super) struct Preprocessor<'a> {
    target: Target,
    macros: Macros<'a>,
    spellings: &'a Spellings,
    conditionals: Vec<Conditional>,
    /// What each `#pragma push_macro` saved, by the macro's name.
    saved_macros: FxHashMap<&'a str, Vec<Option<Definition<'a>>>>,
    /// The last header that was included and not read.
    unread: Option<String>,
    pub pragmas: Pragmas,
    pub output: Vec<Token<'a>>,
}

struct Conditional {
    span: Span,
    is_active: bool,
    /// No later branch may be taken.
    is_decided: bool,
}

impl<'a> Preprocessor<'a> {
    pub fn new(target: Target, spellings: &'a Spellings) -> Preprocessor<'a> {
        let (macros, conditionals, saved_macros, pragmas, output) = Default::default();
        Preprocessor { target, macros, spellings, conditionals, saved_macros, unread: None, pragmas, output }
    }

    pub fn run(&mut self, mut tokens: &[Token<'a>]) -> Result<()> {
        while let Some(first) = tokens.first() {
            // A directive is one line. The arguments of a macro may take all the lines up to the next directive.
            let is_end = |next: &Token| next.starts_line && (first.text == "#" || next.text == "#");
            let run;
            (run, tokens) = tokens.split_at(1 + tokens[1..].iter().take_while(|next| !is_end(next)).count());
            match run {
                [hash, name, rest @ ..] if hash.text == "#" => self.directive(name, rest)?,
                [hash] if hash.text == "#" => {}
                _ if self.is_active() => {
                    let expanded = Expander::new(&self.macros, self.spellings).expand(run)?;
                    self.output
                        .extend(expanded.into_iter().map(|token| Token { pragmas: self.pragmas.layout, ..token }));
                }
                _ => {}
            }
        }
        match self.conditionals.last() {
            Some(open) => Err(error(open.span, "this conditional has no `#endif`")),
            None => Ok(()),
        }
    }

    fn is_active(&self) -> bool {
        self.conditionals.last().is_none_or(|conditional| conditional.is_active)
    }

    fn directive(&mut self, name: &Token<'a>, rest: &[Token<'a>]) -> Result<()> {
        let unmatched = || error(name.span, format!("`#{}` without `#if`", name.text));
        match (name.text, rest) {
            ("if" | "ifdef" | "ifndef", _) => {
                let is_decided = !self.is_active();
                self.branch(name, rest, Conditional { span: name.span, is_active: false, is_decided })?;
            }
            ("elif" | "elifdef" | "elifndef" | "else", _) => {
                let conditional = self.conditionals.pop().ok_or_else(unmatched)?;
                self.branch(name, rest, conditional)?;
            }
            ("endif", _) => _ = self.conditionals.pop().ok_or_else(unmatched)?,
            _ if !self.is_active() => {}
            ("define", [defined, rest @ ..]) => _ = self.macros.insert(defined.text, Definition::Tokens(rest.to_vec())),
            ("undef", [defined]) => _ = self.macros.remove(defined.text),
            ("include", _) if texts(rest) == ["<", "complex", ".", "h", ">"] => {
                self.macros.insert("complex", Definition::Text(" _Complex", None));
            }
            ("include" | "include_next", _) => self.skip_header(name.span, texts(rest).concat())?,
            ("pragma", [Token { text: "push_macro", .. }, _, quoted, _]) => {
                let name = quoted.text.trim_matches('"');
                self.saved_macros.entry(name).or_default().push(self.macros.get(name).cloned());
            }
            ("pragma", [Token { text: "pop_macro", .. }, _, quoted, _]) => {
                let name = quoted.text.trim_matches('"');
                match self.saved_macros.get_mut(name).and_then(Vec::pop) {
                    Some(Some(definition)) => _ = self.macros.insert(name, definition),
                    Some(None) => _ = self.macros.remove(name),
                    None => {}
                }
            }
            ("pragma", _) => self.pragmas.apply(rest, self.target, &self.macros, self.spellings)?,
            ("error", _) => return Err(error(name.span, format!("#error {}", texts(rest).join(" ")))),
            ("line" | "warning" | "ident", _) => {}
            _ if name.is_number() => {}
            _ => return Err(error(name.span, format!("cannot read this `#{}` directive", name.text))),
        }
        Ok(())
    }

    fn skip_header(&mut self, span: Span, header: String) -> Result<()> {
        // Headers such as Windows' `pshpack1.h` and `poppack.h` change the layout of the records after them.
        if header.contains("pack") {
            return Err(error(span, format!("{header} may change how structs are packed, and was not read")));
        }
        if !BUILT_IN.contains(&&*header) {
            self.unread = Some(header);
        }
        Ok(())
    }

    /// Refuses a condition that tests an undefined name, if a header that we skipped might define it. Names that start
    /// with `_` belong to the compiler, and those that end in `_H` are include guards, so both are allowed.
    fn check_known(&self, condition: &[Token<'a>]) -> Result<()> {
        let is_unknown = |token: &&Token| {
            let is_exempt = token.text == "defined"
                || token.text.starts_with('_')
                || token.text.trim_end_matches('_').ends_with("_H");
            token.is_word() && !is_exempt && !self.macros.contains_key(token.text)
        };
        match (&self.unread, condition.iter().find(is_unknown)) {
            (Some(header), Some(name)) => {
                Err(error(name.span, format!("`{}` may be defined in {header}, which was not read", name.text)))
            }
            _ => Ok(()),
        }
    }

    fn branch(&mut self, name: &Token<'a>, rest: &[Token<'a>], conditional: Conditional) -> Result<()> {
        if !conditional.is_decided {
            self.check_known(rest)?;
        }
        let is_active = match (name.text, rest) {
            _ if conditional.is_decided => false,
            ("else", _) => true,
            ("if" | "elif", _) => self.condition(name.span, rest)?,
            (_, [defined, ..]) => self.macros.contains_key(defined.text) != name.text.ends_with("ndef"),
            _ => return Err(error(name.span, format!("`#{}` needs a name", name.text))),
        };
        self.conditionals.push(Conditional {
            is_active,
            is_decided: conditional.is_decided || is_active,
            ..conditional
        });
        Ok(())
    }

    fn condition(&mut self, span: Span, mut rest: &[Token<'a>]) -> Result<bool> {
        let truth = |is_true, span| Token::new(if is_true { "1" } else { "0" }, span);
        let mut answered = Vec::new();
        while let Some((first, after)) = rest.split_first() {
            let (token, after) = match (first.text, after) {
                ("defined", [open, name, close, after @ ..]) if open.text == "(" && close.text == ")" => {
                    (truth(self.macros.contains_key(name.text), name.span), after)
                }
                ("defined", [name, after @ ..]) => (truth(self.macros.contains_key(name.text), name.span), after),
                _ => (*first, after),
            };
            answered.push(token);
            rest = after;
        }
        let mut tokens = Expander::new(&self.macros, self.spellings).expand(&answered)?;
        for token in tokens.iter_mut().filter(|token| token.is_word()) {
            *token = truth(false, token.span);
        }
        tokens.push(Token::new(";", span));
        let mut scope = Scope::new(self.target);
        let mut reader = Reader::new(&tokens, &mut scope);
        reader.in_condition = true;
        let holds = reader.constant()? != 0;
        reader.expect(";").map(|()| holds)
    }
}

fn texts<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    tokens.iter().map(|token| token.text).collect()
}
