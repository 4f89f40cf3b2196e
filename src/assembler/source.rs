//! Assembly text as statements, and a cursor over one of them.
//!
//! A statement ends at a newline or a `;`. Comments are `@` and `//` to the end of the line, `#` at the start of a
//! statement, and `/* */`.

/// A line of one of the texts that a program is made of. Both count from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Line {
    pub text: usize,
    pub number: usize,
}

/// Why a statement cannot be assembled.
pub(super) type Outcome<T = ()> = Result<T, String>;

/// A cause with its line.
pub(super) type Failure = (Line, String);

/// A statement without comments or outer spaces. It is never empty.
#[derive(Clone, Debug)]
pub(super) struct Statement {
    pub text: String,
    pub line: Line,
}

/// The length of the string, character constant or escape that `text` starts with, or else of its first character.
fn token_length(text: &str) -> usize {
    let mut characters = text.char_indices();
    let mut next = || characters.next().map(|(_, character)| character);
    match next() {
        Some('"') => {
            while let Some(character) = next().filter(|&character| character != '"') {
                if character == '\\' {
                    next();
                }
            }
        }
        Some('\'') => {
            if next() == Some('\\') {
                next();
            }
            if characters.as_str().starts_with('\'') {
                characters.next();
            }
        }
        Some('\\') => drop(next()),
        _ => {}
    }
    characters.offset()
}

/// The statements of the text with this index.
pub(super) fn statements(source: &str, text: usize) -> Vec<Statement> {
    let (mut statements, mut current, mut in_comment) = (Vec::new(), String::new(), false);
    for (number, mut rest) in source.trim_start_matches('\u{feff}').split('\n').enumerate() {
        let mut finish = |current: &mut String| {
            if !current.trim().is_empty() {
                statements.push(Statement { text: current.trim().to_owned(), line: Line { text, number } });
            }
            current.clear();
        };
        while !rest.is_empty() {
            if in_comment {
                let end = rest.split_once("*/");
                (in_comment, rest) = (end.is_none(), end.map_or_default(|(_, after)| after));
            } else if let Some(after) = rest.strip_prefix("/*") {
                (in_comment, rest) = (true, after);
                current.push(' ');
            } else if rest.starts_with('@')
                || rest.starts_with("//")
                || rest.starts_with('#') && current.trim().is_empty()
            {
                break;
            } else if let Some(after) = rest.strip_prefix(';') {
                finish(&mut current);
                rest = after;
            } else {
                let (token, after) = rest.split_at(token_length(rest));
                current.push_str(token);
                rest = after;
            }
        }
        if !in_comment {
            finish(&mut current);
        }
    }
    statements
}

/// The parts of `text` between commas that are outside brackets and quotes.
pub(super) fn split_operands(text: &str) -> Vec<&str> {
    let (mut parts, mut start, mut at, mut depth) = (Vec::new(), 0, 0, 0_usize);
    while let Some(byte) = text.as_bytes().get(at) {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            b',' if depth == 0 => {
                parts.push(text[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
        at += token_length(&text[at..]);
    }
    parts.extend((!text.trim().is_empty()).then(|| text[start..].trim()));
    parts
}

/// What is left of a statement.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    /// Skips spaces, and gives the rest.
    pub fn rest(&mut self) -> &'a str {
        self.0 = self.0.trim_start();
        self.0
    }

    /// Takes `text`, in either case, if it comes next.
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text));
        self.0 = &self.0[if found { text.len() } else { 0 }..];
        found
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let word;
        (word, self.0) = rest.split_at(rest.find(|character| !wanted(character)).unwrap_or(rest.len()));
        word
    }

    /// Takes a name or a number, which may be empty.
    pub fn word(&mut self) -> &'a str {
        self.take_while(|character| {
            character.is_ascii_alphanumeric() || !character.is_ascii() || "_.$".contains(character)
        })
    }

    /// Takes a symbol's name, which may be in quotes.
    pub fn name(&mut self) -> Outcome<String> {
        let name = match self.rest().starts_with('"') {
            true => String::from_utf8(self.string()?).map_err(|_| "a name must be UTF-8")?,
            false => self.word().to_owned(),
        };
        if name.is_empty() || name.contains('\0') { Err(self.expected("a name")) } else { Ok(name) }
    }

    /// Takes a string in quotes.
    pub fn string(&mut self) -> Outcome<Vec<u8>> {
        if !self.eat("\"") {
            return Err(self.expected("a string"));
        }
        let mut bytes = Vec::new();
        loop {
            if let Some(rest) = self.0.strip_prefix('"') {
                self.0 = rest;
                return Ok(bytes);
            }
            self.character(&mut bytes)?;
        }
    }

    /// Takes one character or escape of a string.
    pub fn character(&mut self, bytes: &mut Vec<u8>) -> Outcome {
        const ESCAPES: [(char, u8); 8] =
            [('b', 8), ('f', 12), ('n', b'\n'), ('r', b'\r'), ('t', b'\t'), ('"', b'"'), ('\'', b'\''), ('\\', b'\\')];
        let first = self.0.chars().next().ok_or("a string has no end")?;
        let (taken, rest) = self.0.split_at(first.len_utf8());
        if first != '\\' {
            bytes.extend_from_slice(taken.as_bytes());
            self.0 = rest;
        } else if let Some(&(_, byte)) = ESCAPES.iter().find(|(letter, _)| rest.starts_with(*letter)) {
            bytes.push(byte);
            self.0 = &rest[1..];
        } else {
            let (digits, radix, most) = rest.strip_prefix(['x', 'X']).map_or((rest, 8, 3), |hex| (hex, 16, 2));
            let length = digits.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
            bytes.push(u8::from_str_radix(&digits[..length], radix).map_err(|_| "a string holds an unknown escape")?);
            self.0 = &digits[length..];
        }
        Ok(())
    }

    pub fn expected(&mut self, what: &str) -> String {
        match self.rest() {
            "" => format!("{what} is missing"),
            rest => format!("expected {what} at `{rest}`"),
        }
    }

    pub fn expect(&mut self, text: &str) -> Outcome {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn end(&mut self) -> Outcome {
        if self.rest().is_empty() { Ok(()) } else { Err(self.expected("the end of the statement")) }
    }
}
