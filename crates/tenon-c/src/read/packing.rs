//! `#pragma pack`.

use tenon_base::Span;

use super::tokens::Token;
use super::{Result, error};

#[derive(Default)]
pub(super) struct Packing<'a> {
    pub limit: Option<u32>,
    /// What each `push` saved, under its label.
    saved: Vec<(Option<&'a str>, Option<u32>)>,
}

impl<'a> Packing<'a> {
    /// `arguments` follow the word `pack`, which is at `span`.
    pub fn apply(&mut self, span: Span, arguments: &[Token<'a>]) -> Result<()> {
        let malformed = || error(span, "write `pack(N)`, `pack()`, `pack(push)`, `pack(push, N)` or `pack(pop)`");
        let [Token { text: "(", .. }, inside @ .., Token { text: ")", .. }] = arguments else {
            return Err(malformed());
        };
        let label = inside.iter().skip(1).find(|token| token.is_word()).map(|token| token.text);
        match inside.first() {
            None => self.limit = None,
            Some(action) if action.text == "push" => self.saved.push((label, self.limit)),
            Some(action) if action.text == "pop" => {
                let pushed = self.saved.iter().rposition(|saved| label.is_none() || saved.0 == label);
                let pushed = pushed.ok_or_else(|| error(span, "this `pop` has no `push` before it"))?;
                self.limit = self.saved[pushed].1;
                self.saved.truncate(pushed);
            }
            Some(number) if number.is_number() => {}
            Some(_) => return Err(malformed()),
        }
        match inside.iter().find(|token| token.is_number()).map(|number| number.text.parse()) {
            None => {}
            Some(Ok(0)) => self.limit = None,
            Some(Ok(limit @ (1 | 2 | 4 | 8 | 16))) => self.limit = Some(limit),
            Some(_) => return Err(error(span, "`#pragma pack` takes 1, 2, 4, 8 or 16")),
        }
        Ok(())
    }
}
