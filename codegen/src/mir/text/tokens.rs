//! Cuts machine code into tokens: words with an optional sign or sigil, quoted names, line ends and single characters.

use std::str::FromStr;

use super::{Spelling, is_word_byte};
use crate::error::{Error, Result, SourcePos};

/// The token that stands for any kind of line end.
pub(super) const LINE_END: &str = "\n";

/// A text, and one token of lookahead, which is empty at the end.
pub(super) struct Tokens<'a> {
    text: &'a str,
    start: usize,
    end: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str, start: usize) -> Self {
        let mut tokens = Tokens { text, start, end: start };
        tokens.advance();
        tokens
    }

    pub fn pos(&self) -> SourcePos {
        SourcePos(self.start as u32)
    }

    pub fn peek(&self) -> &'a str {
        let token = &self.text[self.start..self.end];
        if token == "\r" { LINE_END } else { token }
    }

    pub fn advance(&mut self) {
        let mut rest = self.text[self.end..].trim_start_matches([' ', '\t']);
        if rest.starts_with(';') {
            rest = rest.trim_start_matches(|c| !matches!(c, '\n' | '\r'));
        }
        let sigil = usize::from(rest.starts_with(['%', '@', '$', '#', '+', '-']));
        let length = match rest.strip_prefix("@\"").and_then(|name| name.find(['"', '\n'])) {
            Some(name_length) => name_length + "@\"\"".len(),
            None => sigil + rest[sigil..].bytes().take_while(|&byte| is_word_byte(byte)).count(),
        };
        self.start = self.text.len() - rest.len();
        self.end = self.start + length.max(rest.chars().next().map_or(0, char::len_utf8));
    }

    /// Makes the next token run on over hyphens, as the name of a pass does.
    pub fn join_hyphens(&mut self) {
        self.end += self.text[self.end..].bytes().take_while(|&byte| byte == b'-' || is_word_byte(byte)).count();
    }

    /// Takes the next token if `read` makes something of it.
    pub fn maybe<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        read(self.peek()).inspect(|_| self.advance())
    }

    /// Takes the next token, of which `read` must make `what`.
    pub fn take<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        self.maybe(read).ok_or_else(|| self.expected(what))
    }

    pub fn eat(&mut self, wanted: &str) -> bool {
        self.maybe(|token| (token == wanted).then_some(())).is_some()
    }

    pub fn expect(&mut self, wanted: &str) -> Result<()> {
        if self.eat(wanted) { Ok(()) } else { Err(self.expected(&format!("`{wanted}`"))) }
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = match self.peek() {
            "" => "the end of the text".into(),
            LINE_END => "the end of the line".into(),
            token => format!("`{}`", token.trim_end()),
        };
        Error::at(self.pos(), format!("expected {what}, found {found}"))
    }

    /// Takes a line end and any empty lines. The last line of the text needs none.
    pub fn end_line(&mut self) -> Result<()> {
        if !matches!(self.peek(), "" | LINE_END) {
            return Err(self.expected("the end of the line"));
        }
        while self.eat(LINE_END) {}
        Ok(())
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        self.take("a number in range", |token| token.parse().ok())
    }

    /// Takes a token such as `slot3`, if it is next.
    pub fn numbered(&mut self, prefix: &str) -> Option<u32> {
        self.maybe(|token| token.strip_prefix(prefix)?.parse().ok())
    }

    pub fn keyword<T: Copy>(&mut self, table: Spelling<T>) -> Result<T> {
        self.maybe(|token| table.iter().find(|row| row.0 == token).map(|row| row.1)).ok_or_else(|| {
            let names: Vec<_> = table.iter().map(|row| row.0).collect();
            self.expected(&format!("one of {}", names.join(", ")))
        })
    }
}
