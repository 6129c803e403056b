//! Macros, and their expansion.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use tenon_base::Span;

use super::outline::skip;
use super::reader::too_deep;
use super::tokens::{self, Token};
use super::{Result, error};

const MAX_DEPTH: usize = 200;
/// Limits an expansion, which grows exponentially if each macro names the next one twice.
const MAX_TOKENS: usize = 1 << 20;

/// Owns the text of the tokens that `#` and `##` make.
pub(super) type Spellings = boxcar::Vec<String>;

/// What follows a macro's name in its `#define`.
#[derive(Clone)]
pub(super) enum Definition<'a> {
    Tokens(Vec<Token<'a>>),
    /// Not yet split into tokens, since most of a system header's macros are never used. The number is its position.
    Text(&'a str, Option<u32>),
}

impl<'a> Definition<'a> {
    pub fn has_parameters(&self) -> bool {
        match self {
            Definition::Tokens(tokens) => tokens.first().is_some_and(|open| open.text == "(" && !open.follows_space),
            Definition::Text(text, _) => text.starts_with('('),
        }
    }

    pub fn tokens(&self) -> Result<Cow<'_, [Token<'a>]>> {
        match self {
            Definition::Tokens(tokens) => Ok(tokens.into()),
            Definition::Text(text, start) => tokens::split(text, *start).map(Cow::Owned),
        }
    }
}

pub(super) type Macros<'a> = FxHashMap<&'a str, Definition<'a>>;

/// An entry on the stack of input that is still to be scanned.
enum Pending<'a> {
    Token(Token<'a>),
    /// The innermost open macro's replacement ends here.
    End,
}

pub(super) struct Expander<'m, 'a> {
    macros: &'m Macros<'a>,
    spellings: &'a Spellings,
    /// The macros whose replacements are being scanned, which are not replaced again.
    open: Vec<&'a str>,
    /// The depth of nested argument expansion.
    nesting: usize,
    produced: usize,
    /// The file and the line that `__FILE__` and `__LINE__` give.
    pub place: Option<(&'a str, u32)>,
    counter: u32,
}

impl<'m, 'a> Expander<'m, 'a> {
    pub fn new(macros: &'m Macros<'a>, spellings: &'a Spellings) -> Self {
        Expander { macros, spellings, open: Vec::new(), nesting: 0, produced: 0, place: None, counter: 0 }
    }

    /// Expands all macros. A token that comes out of a macro gets the span of the macro's use, unless it has a place in a
    /// preprocessor's output.
    pub fn expand(&mut self, tokens: &[Token<'a>]) -> Result<Vec<Token<'a>>> {
        let mut pending: Vec<Pending> = tokens.iter().rev().copied().map(Pending::Token).collect();
        let mut output = Vec::with_capacity(tokens.len());
        while let Some(mut token) = self.next(&mut pending) {
            token.is_final |= self.open.contains(&token.text);
            let is_called = || {
                let next = pending.iter().rfind(|next| matches!(next, Pending::Token(_)));
                matches!(next, Some(Pending::Token(next)) if next.text == "(")
            };
            let definition = self.macros.get(token.text).filter(|_| !token.is_final);
            let Some(definition) = definition.filter(|it| !it.has_parameters() || is_called()) else {
                output.push(Token { text: self.built_in(&token).unwrap_or(token.text), ..token });
                continue;
            };
            let replacement = self.replacement(&token, definition, &mut pending)?;
            self.produced += 1 + replacement.len();
            if self.open.len() + self.nesting > MAX_DEPTH || self.produced > MAX_TOKENS {
                return Err(error(token.span, "this macro expands too far"));
            }
            self.open.push(token.text);
            pending.push(Pending::End);
            let keeps_span = |made: &Token| matches!(definition, Definition::Text(..)) && made.span != Span::NONE;
            for (index, made) in replacement.into_iter().enumerate().rev() {
                let span = if keeps_span(&made) { made.span } else { token.span };
                let follows_space = if index == 0 { token.follows_space } else { made.follows_space };
                pending.push(Pending::Token(Token { span, follows_space, ..made }));
            }
        }
        Ok(output)
    }

    fn built_in(&mut self, token: &Token) -> Option<&'a str> {
        let (file, line) = self.place.filter(|_| !token.is_final)?;
        let text = match token.text {
            "__FILE__" | "__FILE_NAME__" => quote(&[Token::new(file, Span::NONE)]),
            "__LINE__" => line.to_string(),
            "__COUNTER__" => {
                self.counter += 1;
                (self.counter - 1).to_string()
            }
            _ => return None,
        };
        Some(self.token(text).text)
    }

    fn next(&mut self, pending: &mut Vec<Pending<'a>>) -> Option<Token<'a>> {
        loop {
            match pending.pop()? {
                Pending::Token(token) => return Some(token),
                Pending::End => _ = self.open.pop(),
            }
        }
    }

    fn replacement(
        &mut self,
        name: &Token<'a>,
        definition: &Definition<'a>,
        pending: &mut Vec<Pending<'a>>,
    ) -> Result<Vec<Token<'a>>> {
        let tokens = definition.tokens()?;
        if !definition.has_parameters() {
            return self.substitute(&tokens, &[], &[]);
        }
        let close = tokens.iter().position(|token| token.text == ")");
        let close = close.ok_or_else(|| error(name.span, format!("the parameters of `{}` never end", name.text)))?;
        let written = tokens[1..close].split(|token| token.text == ",").filter_map(<[Token]>::first);
        let parameters: Vec<&str> = written.map(|it| if it.text == "..." { "__VA_ARGS__" } else { it.text }).collect();
        let arguments = self.arguments(name, parameters.len(), tokens[close - 1].text == "...", pending)?;
        self.substitute(&tokens[close + 1..], &parameters, &arguments)
    }

    fn arguments(
        &mut self,
        name: &Token<'a>,
        count: usize,
        is_variadic: bool,
        pending: &mut Vec<Pending<'a>>,
    ) -> Result<Vec<Vec<Token<'a>>>> {
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
        self.next(pending);
        loop {
            let unclosed = || error(name.span, format!("the arguments of `{}` never end", name.text));
            let token = self.next(pending).ok_or_else(unclosed)?;
            match token.text {
                ")" if depth == 0 => break,
                "," if depth == 0 && !(is_variadic && arguments.len() + 1 == count) => {
                    arguments.push(std::mem::take(&mut current));
                    continue;
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            current.push(token);
        }
        if count > 0 || !current.is_empty() {
            arguments.push(current);
        }
        if is_variadic && arguments.len() + 1 == count {
            arguments.push(Vec::new());
        }
        if arguments.len() != count {
            return Err(error(name.span, format!("`{}` takes {count} arguments, not {}", name.text, arguments.len())));
        }
        Ok(arguments)
    }

    fn substitute(
        &mut self,
        body: &[Token<'a>],
        parameters: &[&str],
        arguments: &[Vec<Token<'a>>],
    ) -> Result<Vec<Token<'a>>> {
        let text = |at: usize| body.get(at).map_or("", |token| token.text);
        let argument = |at: usize| parameters.iter().position(|&name| name == text(at)).map(|index| &arguments[index]);
        let mut output: Vec<Token<'a>> = Vec::with_capacity(body.len());
        // `has_left` is whether the previous operand produced a token that `##` can paste onto.
        let (mut at, mut has_left) = (0, false);
        while at < body.len() {
            let is_pasted = text(at) == "##" && at + 1 < body.len();
            at += usize::from(is_pasted);
            let (mut end, first) = (at + 1, body[at]);
            let mut operand = match (argument(at), argument(at + 1)) {
                (None, Some(quoted)) if text(at) == "#" => {
                    end += 1;
                    vec![self.token(quote(quoted))]
                }
                _ if text(at) == "__VA_OPT__" && text(at + 1) == "(" => {
                    end = skip(body, at + 1);
                    let inside = body.get(at + 2..end - 1).unwrap_or_default();
                    let rest = self.nested(&first, |it| it.expand(arguments.last().map_or(&[], Vec::as_slice)))?;
                    let inside = if rest.is_empty() { &[] } else { inside };
                    self.nested(&first, |it| it.substitute(inside, parameters, arguments))?
                }
                (Some(given), _) if is_pasted || text(at + 1) == "##" => given.clone(),
                (Some(given), _) => self.nested(given.first().unwrap_or(&first), |it| it.expand(given))?,
                _ => vec![first],
            };
            operand.iter_mut().take(1).for_each(|token| token.follows_space = first.follows_space);
            match (output.last().filter(|_| is_pasted && has_left), operand.first_mut()) {
                // GNU's `, ## __VA_ARGS__` joins nothing, and drops the comma where there are no arguments.
                (Some(comma), None) if comma.text == "," && parameters.last() == Some(&first.text) => _ = output.pop(),
                (Some(left), Some(right)) if left.text != "," => {
                    let pasted = self.token([left.text, right.text].concat());
                    *right = Token { follows_space: left.follows_space, ..pasted };
                    output.pop();
                }
                _ => {}
            }
            has_left = !operand.is_empty() || is_pasted && has_left;
            output.append(&mut operand);
            at = end;
        }
        Ok(output)
    }

    fn nested<T>(&mut self, place: &Token, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting >= MAX_DEPTH {
            return Err(too_deep(place.span));
        }
        self.nesting += 1;
        let outcome = inside(self);
        self.nesting -= 1;
        outcome
    }

    fn token(&self, text: String) -> Token<'a> {
        Token::new(&self.spellings[self.spellings.push(text)], Span::NONE)
    }
}

fn quote(tokens: &[Token]) -> String {
    let spaced: String =
        tokens.iter().flat_map(|token| [if token.follows_space { " " } else { "" }, token.text]).collect();
    format!("\"{}\"", spaced.trim_start().replace('\\', "\\\\").replace('"', "\\\""))
}
