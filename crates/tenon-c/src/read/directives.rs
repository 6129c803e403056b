//! As much of the preprocessor as a self-contained header needs: conditionals, macros without parameters and
//! `#pragma pack`. `#include` opens nothing, since the standard names are built in.

use rustc_hash::FxHashMap;
use tenon_abi::Target;
use tenon_base::{Diagnostic, Span};

use super::declare::Reader;
use super::syntax::Parsed;
use super::tokens::Token;
use super::{Result, error, rewrite};

const MAX_MACRO_DEPTH: usize = 200;
/// Macros that each name the next one twice would otherwise take forever.
const MAX_EXPANSIONS: u32 = 1 << 22;

pub(super) struct Preprocessor<'a> {
    target: Target,
    /// `None` is the body of a macro with parameters.
    macros: FxHashMap<&'a str, Option<Vec<Token<'a>>>>,
    expansions: u32,
    conditionals: Vec<Conditional>,
    pack: Option<u32>,
    saved_packs: Vec<Option<u32>>,
    pub output: Vec<Token<'a>>,
}

struct Conditional {
    span: Span,
    is_active: bool,
    /// No later branch may be taken.
    is_decided: bool,
}

impl<'a> Preprocessor<'a> {
    pub fn new(target: Target) -> Preprocessor<'a> {
        Preprocessor {
            target,
            macros: FxHashMap::default(),
            expansions: 0,
            conditionals: Vec::new(),
            pack: None,
            saved_packs: Vec::new(),
            output: Vec::new(),
        }
    }

    pub fn run(&mut self, tokens: &[Token<'a>]) -> Result<()> {
        for line in tokens.chunk_by(|_, next| !next.starts_line) {
            match line {
                [hash, name, rest @ ..] if hash.text == "#" => self.directive(name, rest)?,
                [hash] if hash.text == "#" => {}
                _ if self.is_active() => {
                    let mut output = std::mem::take(&mut self.output);
                    self.expand(line, None, &mut Vec::new(), &mut output)?;
                    self.output = output;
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
            ("define", [defined, body @ ..]) => {
                let has_parameters = body.first().is_some_and(|next| next.text == "(" && !next.follows_space);
                self.macros.insert(defined.text, (!has_parameters).then(|| body.to_vec()));
            }
            ("undef", [defined]) => _ = self.macros.remove(defined.text),
            ("include", _) if texts(rest) == ["<", "complex", ".", "h", ">"] => {
                self.macros.insert("complex", Some(vec![Token::new("_Complex", name.span)]));
            }
            ("pragma", [word, arguments @ ..]) if word.text == "pack" => self.pragma_pack(word.span, arguments)?,
            ("error", _) => return Err(error(name.span, format!("#error {}", texts(rest).join(" ")))),
            ("include" | "include_next" | "pragma" | "line" | "warning" | "ident", _) => {}
            _ if name.is_number() => {}
            _ => return Err(error(name.span, format!("cannot read this `#{}` directive", name.text))),
        }
        Ok(())
    }

    fn branch(&mut self, name: &Token<'a>, rest: &[Token<'a>], conditional: Conditional) -> Result<()> {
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
        let mut tokens = ["_Static_assert", "("].map(|text| Token::new(text, span)).to_vec();
        self.expand(&answered, None, &mut Vec::new(), &mut tokens)?;
        for token in tokens[1..].iter_mut().filter(|token| token.is_word()) {
            *token = truth(false, token.span);
        }
        tokens.extend([",", "\"\"", ")", ";"].map(|text| Token::new(text, span)));
        Reader::new(&Parsed::new(rewrite::for_parser(&tokens)?)?, self.target).condition(span)
    }

    /// Tokens that come out of a macro take `site`, the place where it was used.
    fn expand(
        &mut self,
        tokens: &[Token<'a>],
        site: Option<Span>,
        open: &mut Vec<&'a str>,
        output: &mut Vec<Token<'a>>,
    ) -> Result<()> {
        for (index, token) in tokens.iter().enumerate() {
            let span = site.unwrap_or(token.span);
            match self.macros.get(token.text).filter(|_| !open.contains(&token.text)) {
                Some(Some(body)) => {
                    let body = body.clone();
                    self.expansions += 1 + body.len() as u32;
                    if open.len() > MAX_MACRO_DEPTH || self.expansions > MAX_EXPANSIONS {
                        return Err(error(span, "this macro expands too far"));
                    }
                    open.push(token.text);
                    self.expand(&body, Some(span), open, output)?;
                    open.pop();
                }
                Some(None) if tokens.get(index + 1).is_none_or(|next| next.text == "(") => {
                    let message = format!("`{}` is a macro with parameters, which are not expanded", token.text);
                    return Err(Box::new(Diagnostic::error(span, message).note("run the file through `cc -E` first")));
                }
                _ => output.push(Token { span, pack: self.pack, ..*token }),
            }
        }
        Ok(())
    }

    fn pragma_pack(&mut self, span: Span, arguments: &[Token<'a>]) -> Result<()> {
        let limit = |text: &str| match text.parse() {
            Ok(0) => Ok(None),
            Ok(limit @ (1 | 2 | 4 | 8 | 16)) => Ok(Some(limit)),
            _ => Err(error(span, "`#pragma pack` takes 1, 2, 4, 8 or 16")),
        };
        match texts(arguments)[..] {
            ["(", ")"] => self.pack = None,
            ["(", "push", ")"] => self.saved_packs.push(self.pack),
            ["(", "push", ",", number, ")"] => self.saved_packs.push(std::mem::replace(&mut self.pack, limit(number)?)),
            ["(", "pop", ")"] => {
                self.pack = self.saved_packs.pop().ok_or_else(|| error(span, "this `pop` has no `push` before it"))?;
            }
            ["(", number, ")"] => self.pack = limit(number)?,
            _ => return Err(error(span, "write `pack(N)`, `pack()`, `pack(push)`, `pack(push, N)` or `pack(pop)`")),
        }
        Ok(())
    }
}

fn texts<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    tokens.iter().map(|token| token.text).collect()
}
