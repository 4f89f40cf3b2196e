//! Tokens, read straight from the bytes.
//!
//! Between calls the scanner rests on the first byte of a token or at the end: whatever takes a token also takes the
//! space and comments after it. It never rests inside a character.

use std::borrow::Cow;
use std::fmt;

use memchr::{memchr, memchr2, memchr3, memmem, memrchr3};

use crate::error::{Error, Result, SourcePos};

/// What follows `%`, or comes before a label's colon. Escapes are left as they are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Name<'src> {
    Number(u32),
    Text(&'src str),
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// LangRef, "Identifiers".
const IS_WORD_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-');
        byte += 1;
    }
    table
};

const MAY_START_SPACE: [bool; 256] = {
    let (mut table, mut rest) = ([false; 256], b" \n\t\r;/".as_slice());
    while let [byte, others @ ..] = rest {
        (table[*byte as usize], rest) = (true, others);
    }
    table
};

#[derive(Clone, Copy)]
pub(super) struct Scanner<'src> {
    text: &'src str,
    at: usize,
}

impl<'src> Scanner<'src> {
    pub fn new(text: &'src str, pos: SourcePos) -> Self {
        let mut scanner = Self { text, at: text.floor_char_boundary(pos.0 as usize) };
        scanner.advance(0);
        scanner
    }

    #[inline]
    pub fn pos(&self) -> SourcePos {
        SourcePos(self.at as u32)
    }

    pub fn at_end(&self) -> bool {
        self.at == self.text.len()
    }

    #[inline]
    pub fn rest(&self) -> &'src [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The text from `start` to here.
    pub fn since(&self, start: SourcePos) -> &'src str {
        &self.text[start.0 as usize..self.at]
    }

    /// The next byte, or 0 at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub fn peek_at(&self, distance: usize) -> u8 {
        self.text.as_bytes().get(self.at + distance).copied().unwrap_or(0)
    }

    /// Takes a token of `len` bytes.
    #[inline(always)]
    pub fn advance(&mut self, len: usize) {
        self.at += len;
        self.at += usize::from(self.peek() == b' ');
        if MAY_START_SPACE[self.peek() as usize] {
            self.at = behind_space(self.text.as_bytes(), self.at);
        }
    }

    /// The bytes from here to the end of the line.
    pub fn line_len(&self) -> usize {
        line_len(self.rest())
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_token(&[byte])) }
    }

    /// Takes a comma, unless it starts the metadata attachments.
    #[inline]
    pub fn eat_operand_comma(&mut self) -> bool {
        let mut ahead = *self;
        let found = ahead.eat(b',') && ahead.peek() != b'!';
        if found {
            *self = ahead;
        }
        found
    }

    /// The word that starts here; empty if none does.
    #[inline]
    pub fn peek_word(&self) -> &'src str {
        let rest = self.rest();
        let len = rest.iter().position(|&byte| !IS_WORD_BYTE[byte as usize]).unwrap_or(rest.len());
        &self.text[self.at..self.at + len]
    }

    #[inline]
    pub fn word(&mut self) -> &'src str {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word.as_bytes()) && !IS_WORD_BYTE[self.peek_at(word.len()) as usize];
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_token(word.as_bytes())) }
    }

    /// Takes the next word if `meaning` knows it.
    #[inline]
    pub fn keyword<T>(&mut self, meaning: impl FnOnce(&'src str) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        let found = meaning(word)?;
        self.advance(word.len());
        Some(found)
    }

    #[inline]
    pub fn expect_keyword<T>(&mut self, what: &str, meaning: impl FnOnce(&'src str) -> Option<T>) -> Result<T> {
        self.keyword(meaning).ok_or_else(|| self.expected(what))
    }

    /// Takes a word of decimal digits that fits in 64 bits.
    #[inline(always)]
    pub fn digits(&mut self) -> Option<u64> {
        let rest = self.rest();
        let (value, len) = rest.first_chunk().and_then(few_digits).or_else(|| many_digits(rest))?;
        (!IS_WORD_BYTE[self.peek_at(len) as usize]).then(|| {
            self.advance(len);
            value
        })
    }

    #[inline(always)]
    pub fn number(&mut self) -> Result<u32> {
        let at = self.at;
        let refuse = |text: &str| Scanner { text, at }.expected("a number below 2^32");
        self.digits().and_then(|value| value.try_into().ok()).ok_or_else(|| refuse(self.text))
    }

    /// Steps over a one-byte prefix that belongs to the token after it.
    #[inline]
    pub fn prefix(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.at += usize::from(found);
        found
    }

    /// Reads `sigil` and a name.
    #[inline(always)]
    pub fn name(&mut self, sigil: u8) -> Result<Name<'src>> {
        if self.prefix(sigil) { self.bare_name() } else { Err(self.expected_token(&[sigil])) }
    }

    #[inline(always)]
    pub fn bare_name(&mut self) -> Result<Name<'src>> {
        if self.peek().is_ascii_digit() { self.number().map(Name::Number) } else { self.text_name().map(Name::Text) }
    }

    fn text_name(&mut self) -> Result<&'src str> {
        if self.peek() == b'"' {
            return self.raw_string();
        }
        self.expect_keyword("a name", |word| Some(word).filter(|word| !word.is_empty()))
    }

    /// Reads `sigil` and the name of a global or a comdat.
    pub fn symbol(&mut self, sigil: u8) -> Result<Cow<'src, str>> {
        let pos = self.pos();
        let quoted = self.peek_at(1) == b'"';
        match self.name(sigil)? {
            Name::Number(number) => Ok(format!("__unnamed_{number}").into()),
            Name::Text(text) if !quoted => Ok(text.into()),
            Name::Text(text) => match unescape_text(text, pos)? {
                name if name.is_empty() || name.contains('\0') => {
                    Err(Error::at(pos, "a name cannot be empty or hold a zero byte"))
                }
                name => Ok(name),
            },
        }
    }

    /// What lies between two quotes.
    pub fn raw_string(&mut self) -> Result<&'src str> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let len = memchr(b'"', &self.rest()[1..]).ok_or_else(|| self.error("the string has no closing quote"))?;
        let raw = &self.text[self.at + 1..][..len];
        self.advance(len + 2);
        Ok(raw)
    }

    pub fn bytes(&mut self) -> Result<Cow<'src, [u8]>> {
        self.raw_string().map(unescape)
    }

    pub fn string(&mut self) -> Result<Cow<'src, str>> {
        let pos = self.pos();
        unescape_text(self.raw_string()?, pos)
    }

    /// Moves to the next `first` or `second` that is in no string or comment, and says whether there is one.
    pub fn seek(&mut self, first: u8, second: u8) -> Result<bool> {
        while let Some(distance) = memchr3(first, second, b'"', self.rest()) {
            let found = self.at + distance;
            while self.at <= found {
                let before = &self.text.as_bytes()[self.at..found];
                let before = &before[..memchr(b'/', before).unwrap_or(before.len())];
                let in_comment = memrchr3(b'\n', b'\r', b';', before).is_some_and(|index| before[index] == b';');
                self.at += before.len();
                match self.peek() {
                    _ if in_comment => self.at += self.line_len(),
                    b'"' => drop(self.raw_string()?),
                    b'/' => self.skip_block_comment()?,
                    _ => return Ok(true),
                }
            }
        }
        Ok(false)
    }

    fn skip_block_comment(&mut self) -> Result<()> {
        self.advance(
            block_comment_len(self.rest()).ok_or_else(|| self.error("a `/` must start a comment that `*/` ends"))?,
        );
        Ok(())
    }

    /// Moves on to `pos`, and says whether that lies outside strings and comments.
    pub fn reaches(&mut self, pos: SourcePos) -> Result<bool> {
        let goal = pos.0 as usize;
        while self.at < goal {
            let before = &self.text.as_bytes()[self.at..goal];
            self.at += memchr3(b'"', b';', b'/', before).unwrap_or(before.len());
            match self.peek() {
                b'"' => drop(self.raw_string()?),
                b'/' => self.skip_block_comment()?,
                _ => self.advance(0),
            }
        }
        Ok(self.at == goal)
    }

    /// Takes `open` and everything up to the `close` that matches it, whose position is the result.
    pub fn skip_group(&mut self, open: u8, close: u8) -> Result<SourcePos> {
        let start = *self;
        self.expect(open)?;
        let mut depth = 1u32;
        while self.seek(open, close)? {
            let pos = self.pos();
            depth = if self.peek() == open { depth + 1 } else { depth - 1 };
            self.advance(1);
            if depth == 0 {
                return Ok(pos);
            }
        }
        Err(start.error(format!("this `{}` has no `{}`", open as char, close as char)))
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::at(self.pos(), message)
    }

    #[cold]
    fn expected_token(&self, token: &[u8]) -> Error {
        self.expected(&format!("`{}`", token.escape_ascii()))
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        const LONGEST_QUOTE: usize = 40;
        let Some(first) = self.text[self.at..].chars().next() else {
            return self.error(format!("expected {what}, found the end of the text"));
        };
        let takes_word = IS_WORD_BYTE[self.peek() as usize] || "%@!#".contains(first);
        let tail = if takes_word { Self { at: self.at + 1, ..*self }.peek_word() } else { "" };
        self.error(format!("expected {what}, found `{}{tail:.LONGEST_QUOTE$}`", first.escape_debug()))
    }
}

fn line_len(text: &[u8]) -> usize {
    memchr2(b'\n', b'\r', text).unwrap_or(text.len())
}

/// The bytes of the `/* */` that `text` starts with.
#[cold]
fn block_comment_len(text: &[u8]) -> Option<usize> {
    Some(memmem::find(text.strip_prefix(b"/*")?, b"*/")? + "/**/".len())
}

/// Where the space and the comments from `at` on end.
#[inline(never)]
fn behind_space(text: &[u8], mut at: usize) -> usize {
    const INDENT: &[u8] = b"\n  ";
    const BLANKS: &[u8] = &[b' '; 8];
    at += if text[at..].starts_with(INDENT) { INDENT.len() } else { 0 };
    loop {
        match text.get(at) {
            // Many stand between a label and its comment.
            Some(b' ') if text[at..].starts_with(BLANKS) => at += BLANKS.len(),
            Some(b' ' | b'\n' | b'\t' | b'\r') => at += 1,
            Some(b';') => at += line_len(&text[at..]),
            Some(b'/') if let Some(len) = block_comment_len(&text[at..]) => at += len,
            _ => return at,
        }
    }
}

/// The value and the number of the digits that start eight bytes, if there are one to seven. It has no branch for each.
#[inline]
fn few_digits(bytes: &[u8; 8]) -> Option<(u64, usize)> {
    const EACH: u64 = u64::MAX / 0xff;
    let digits = u64::from_le_bytes(*bytes) ^ (EACH * u64::from(b'0'));
    let above_nine = (digits | digits.wrapping_add(EACH * (0x80 - 10))) & (EACH * 0x80);
    let len = above_nine.trailing_zeros() / u8::BITS;
    (1..8).contains(&len).then(|| {
        // With leading zeros, neighbours are joined into numbers of two, four and eight digits.
        let ones = digits << (u64::BITS - len * u8::BITS);
        let twos = (ones * 10 + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
        let fours = (twos * 100 + (twos >> 16)) & 0x0000_ffff_0000_ffff;
        ((fours & 0xffff) * 10_000 + (fours >> 32), len as usize)
    })
}

/// The value and the number of the digits that `text` starts with.
#[inline(never)]
fn many_digits(text: &[u8]) -> Option<(u64, usize)> {
    let digits = &text[..text.iter().take_while(|byte| byte.is_ascii_digit()).count()];
    Some((str::from_utf8(digits).ok()?.parse().ok()?, digits.len()))
}

/// Undoes `\\` and `\` with two hexadecimal digits. Any other backslash stands for itself.
fn unescape(raw: &str) -> Cow<'_, [u8]> {
    let mut rest = raw.as_bytes();
    if memchr(b'\\', rest).is_none() {
        return rest.into();
    }
    let hex = |digit: u8| (digit as char).to_digit(16);
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(&first) = rest.first() {
        let (byte, len) = match *rest {
            [b'\\', b'\\', ..] => (first, 2),
            [b'\\', high, low, ..] => hex(high).zip(hex(low)).map_or((first, 1), |(h, l)| ((h << 4 | l) as u8, 3)),
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[len..];
    }
    bytes.into()
}

fn unescape_text(raw: &str, pos: SourcePos) -> Result<Cow<'_, str>> {
    match unescape(raw) {
        Cow::Borrowed(_) => Ok(raw.into()),
        Cow::Owned(bytes) => {
            String::from_utf8(bytes).map(Cow::from).map_err(|_| Error::at(pos, "the string is not UTF-8"))
        }
    }
}
