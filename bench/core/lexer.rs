// Measures byte scanning, string views, optionals and failures: n passes of a tokeniser over generated text.
const PIECES: usize = 30_000;
const FRAGMENTS: [&str; 16] = [
    "let",
    "if",
    "while",
    "return",
    "count",
    "x",
    "next_item",
    "buffer2",
    "letter",
    "=",
    "+",
    "(",
    ");",
    "{\n   ",
    "\"hello, world\"",
    "\"\"",
];

struct Rng {
    state: u64,
}

impl Rng {
    fn next(&mut self) -> u32 {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        u32::try_from(self.state >> 32).unwrap()
    }
}

#[derive(Clone, Copy)]
enum Token<'a> {
    Keyword(&'a str),
    Name(&'a str),
    Text(&'a str),
    Number(u32),
    Symbol(u8),
}

type Error = &'static (&'static str, &'static str);

struct Lexer<'a> {
    source: &'a str,
    at: usize,
}

fn is_digit(b: u8) -> bool {
    b >= b'0' && b <= b'9'
}
fn is_letter(b: u8) -> bool {
    (b >= b'a' && b <= b'z') || b == b'_'
}
fn is_keyword(word: &str) -> bool {
    word == "let" || word == "if" || word == "while" || word == "return"
}

fn parse_number(digits: &str) -> Result<u32, Error> {
    if digits.len() > 9 {
        return Err(&("lex.range", "number too long"));
    }
    let mut value: u32 = 0;
    for b in digits.bytes() {
        value = value * 10 + u32::from(b - b'0');
    }
    Ok(value)
}

impl<'a> Lexer<'a> {
    fn peek(&self) -> Option<u8> {
        if self.at < self.source.len() {
            return Some(self.source.as_bytes()[self.at]);
        }
        None
    }

    fn next_token(&mut self) -> Result<Option<Token<'a>>, Error> {
        while let Some(b) = self.peek()
            && (b == b' ' || b == b'\n')
        {
            self.at += 1;
        }
        let start = self.at;
        let Some(first) = self.peek() else { return Ok(None) };
        self.at += 1;
        if is_letter(first) {
            while let Some(b) = self.peek()
                && (is_letter(b) || is_digit(b))
            {
                self.at += 1;
            }
            let word = &self.source[start..self.at];
            if is_keyword(word) {
                return Ok(Some(Token::Keyword(word)));
            }
            return Ok(Some(Token::Name(word)));
        }
        if is_digit(first) {
            while let Some(b) = self.peek()
                && is_digit(b)
            {
                self.at += 1;
            }
            let value = parse_number(&self.source[start..self.at])?;
            return Ok(Some(Token::Number(value)));
        }
        if first == b'"' {
            while let Some(b) = self.peek()
                && b != b'"'
            {
                self.at += 1;
            }
            if self.at == self.source.len() {
                return Err(&("lex.unterminated", "missing quote"));
            }
            self.at += 1;
            return Ok(Some(Token::Text(&self.source[start + 1..self.at - 1])));
        }
        if first == b'@' {
            return Err(&("lex.character", "stray character"));
        }
        Ok(Some(Token::Symbol(first)))
    }
}

fn generate(rng: &mut Rng) -> String {
    let mut text = String::new();
    for _ in 0..PIECES {
        let roll = rng.next() % 100;
        if roll == 0 {
            text.push('@');
        } else if roll < 16 {
            let digits = 1 + rng.next() % 10;
            for _ in 0..digits {
                text.push(char::from_u32(u32::from('0') + rng.next() % 10).unwrap());
            }
        } else {
            text.push_str(FRAGMENTS[(rng.next() % 16) as usize]);
        }
        text.push(' ');
    }
    text
}

fn weight(token: Token) -> u32 {
    match token {
        Token::Keyword(word) => 1000 + u32::from(word.as_bytes()[0]),
        Token::Name(word) => u32::try_from(word.len()).unwrap() * 256 + u32::from(word.as_bytes()[word.len() - 1]),
        Token::Text(text) => 2000 + u32::try_from(text.len()).unwrap(),
        Token::Number(value) => value,
        Token::Symbol(b) => u32::from(b),
    }
}

fn main() {
    let n: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut rng = Rng { state: 10 };
    let text = generate(&mut rng);
    let mut tokens: u64 = 0;
    let mut failures: u64 = 0;
    let mut sum: u32 = 0;
    for _ in 0..n {
        let mut lexer = Lexer { source: text.as_str(), at: 0 };
        loop {
            let found = match lexer.next_token() {
                Ok(found) => found,
                Err((code, _)) => {
                    failures += 1;
                    sum = sum.wrapping_add(u32::try_from(code.len()).unwrap());
                    continue;
                }
            };
            let Some(token) = found else { break };
            tokens += 1;
            sum = sum.wrapping_mul(31).wrapping_add(weight(token));
        }
    }
    println!("tokens {tokens} failures {failures}");
    println!("sum {sum:08x}");
}
