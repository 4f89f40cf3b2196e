//! The formatter. It changes only the blanks between tokens, so comments stay, and so do the author's line breaks.
//!
//! It works on tokens because a family's body is text that need not parse until its parameters are replaced.

use std::path::Path;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::source::{LONE_RETURN, Sources, Span, lone_return};

const INDENT: usize = 2;

/// The words that start a declaration which ends with its closing brace.
const BLOCK_WORDS: &[&str] =
    &["inst", "pseudo", "multiclass", "class", "for", "format", "core", "architecture", "enum", "test"];

/// Operators of several characters, which stay together.
const OPERATORS: &[&str] = &["=>", "->", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||"];

/// Tokens that always stand between two spaces.
const SPACED: &[&str] = &["=", "=>", "->", "==", "!=", "<=", ">=", "&&", "||"];

/// A text cannot be formatted.
#[derive(Debug)]
pub struct Malformed {
    /// The byte where the trouble is.
    pub at: usize,
    /// What it is.
    pub message: &'static str,
}

struct Token<'t> {
    text: &'t str,
    at: usize,
    /// The blanks before it.
    gap: &'t str,
}

/// The file, or an open bracket.
#[derive(Default)]
struct Level<'t> {
    opener: &'t str,
    at: usize,
    /// Of its closing bracket, where that starts a line.
    outer: usize,
    /// Of the lines in it.
    indent: usize,
    /// It holds declarations or fields.
    is_block: bool,
    /// The first word of the declaration or field that has begun and not ended.
    statement: Option<&'t str>,
}

fn token_length(rest: &str) -> Option<usize> {
    let is_word = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '$');
    let line = rest.lines().next()?;
    if rest.starts_with("//") {
        return Some(line.trim_end().len());
    }
    if rest.starts_with('"') {
        let mut escaped = true;
        let mut is_end = |letter: char| {
            let was_escaped = std::mem::replace(&mut escaped, false);
            escaped = !was_escaped && letter == '\\';
            !was_escaped && letter == '"'
        };
        return line.char_indices().find(|&(_, letter)| is_end(letter)).map(|(at, _)| at + 1);
    }
    let mut length = 0;
    loop {
        length += line[length..].find(|letter| !is_word(letter)).unwrap_or(line.len() - length);
        match line[length..].find('}').filter(|_| line[..length].ends_with('$') && line[length..].starts_with('{')) {
            Some(end) => length += end + 1,
            None if length > 0 => return Some(length),
            None => break,
        }
    }
    OPERATORS.iter().find(|it| rest.starts_with(**it)).map(|it| it.len()).or(rest.chars().next().map(char::len_utf8))
}

fn tokens(text: &str) -> Result<Vec<Token<'_>>, Malformed> {
    if let Some(at) = lone_return(text) {
        return Err(Malformed { at, message: LONE_RETURN });
    }
    let (mut tokens, mut end) = (Vec::new(), 0);
    while let Some(blanks) = text[end..].find(|letter: char| !letter.is_ascii_whitespace()) {
        let at = end + blanks;
        let length = token_length(&text[at..]).ok_or(Malformed { at, message: "this string is not closed" })?;
        tokens.push(Token { text: &text[at..at + length], at, gap: &text[end..at] });
        end = at + length;
    }
    Ok(tokens)
}

/// Whether a space stands between two tokens of a line.
fn is_spaced(before: &str, token: &Token<'_>, in_block: bool) -> bool {
    match (before, token.text) {
        (_, comment) if comment.starts_with("//") => true,
        (",", _) => true,
        ("(" | "[", _) | (_, ")" | "]" | "," | ";") | ("{", "}") => false,
        ("{", _) | (_, "}") => in_block,
        (";", _) => true,
        _ => SPACED.contains(&before) || SPACED.contains(&token.text) || !token.gap.is_empty(),
    }
}

/// `text` in the standard layout, with the line ending that its first line has.
pub fn text(text: &str) -> Result<String, Malformed> {
    let text = text.trim_start_matches('\u{feff}');
    let newline =
        if text.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
    let tokens = tokens(text)?;
    let (mut out, mut before, mut indent) = (String::new(), "", 0);
    let (mut level, mut outer) = (Level { is_block: true, ..Level::default() }, Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        let closes = matches!(token.text, ")" | "]" | "}");
        let opens_block = token.text == "{" && level.statement.is_some_and(|word| BLOCK_WORDS.contains(&word));
        let breaks = token.gap.matches('\n').count();
        if breaks > 0 && index > 0 {
            let keeps_blank_line = breaks > 1 && !closes && before != "{";
            out.push_str(&newline.repeat(1 + usize::from(keeps_blank_line)));
            let continues = level.statement.is_some() && !opens_block;
            indent = if closes { level.outer } else { level.indent + if continues { INDENT } else { 0 } };
            out.push_str(&" ".repeat(indent));
        } else if index > 0 && (opens_block || is_spaced(before, token, level.is_block)) {
            out.push(' ');
        }
        out.push_str(token.text);
        before = token.text;
        match token.text {
            "(" | "[" | "{" => {
                let base = if opens_block { level.indent } else { indent };
                let (opener, at, is_block) = (token.text, token.at, opens_block);
                // A case of a `test` starts with a bracket.
                level.statement = level.statement.or(level.is_block.then_some(opener));
                let inner = Level { opener, at, outer: base, indent: base + INDENT, is_block, statement: None };
                outer.push(std::mem::replace(&mut level, inner));
            }
            _ if closes => {
                let is_paired = matches!((level.opener, token.text), ("(", ")") | ("[", "]") | ("{", "}"));
                let enclosing = outer.pop().filter(|_| is_paired);
                let enclosing = enclosing.ok_or(Malformed { at: token.at, message: "this bracket closes nothing" })?;
                if std::mem::replace(&mut level, enclosing).is_block {
                    level.statement = None;
                }
            }
            ";" => level.statement = None,
            "," if outer.last().is_some_and(|it| it.statement == Some("enum")) => level.statement = None,
            word if level.is_block && level.statement.is_none() && !word.starts_with("//") => {
                // A parameter alone on its line stands for whole fields.
                let is_alone = word.starts_with('$') && tokens.get(index + 1).is_none_or(|it| it.gap.contains('\n'));
                level.statement = (!is_alone).then_some(word);
            }
            _ => {}
        }
    }
    if !outer.is_empty() {
        return Err(Malformed { at: level.at, message: "this bracket is not closed" });
    }
    Ok(if out.is_empty() { out } else { out + newline })
}

/// Formats `paths`, each a file or a folder of them. With `check`, a file that would change is a mistake instead.
pub fn files(paths: &[impl AsRef<Path>], check: bool) -> Result<(), Diagnostics> {
    let (mut sources, mut mistakes) = (Sources::default(), Vec::new());
    for path in paths.iter().map(AsRef::as_ref) {
        match crate::syntax::list(path) {
            Ok(files) => mistakes.extend(files.iter().filter_map(|path| file(path, check, &mut sources).err())),
            Err(error) => mistakes.push(failure("read", path, &error)),
        }
    }
    if mistakes.is_empty() { Ok(()) } else { Err(Diagnostics::new(sources, mistakes)) }
}

fn failure(verb: &str, path: &Path, error: &std::io::Error) -> Diagnostic {
    Diagnostic {
        span: None,
        message: format!("cannot {verb} `{}`: {error}", path.display()),
        help: None,
        related: None,
    }
}

fn file(path: &Path, check: bool, sources: &mut Sources) -> Result<(), Diagnostic> {
    let old = std::fs::read_to_string(path).map_err(|error| failure("read", path, &error))?;
    let old = old.trim_start_matches('\u{feff}');
    let source = sources.add_file(path.display().to_string(), old.into(), false);
    let mistake = |at: usize, message: &str| Diagnostic::new(Span { source, start: at, end: at }, message);
    let new = text(old).map_err(|error| mistake(error.at, error.message))?;
    if new == old {
        Ok(())
    } else if check {
        let same = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum();
        Err(mistake(same, "this file is not formatted").with_help("run `isel fmt` on it"))
    } else {
        std::fs::write(path, new).map_err(|error| failure("write", path, &error))
    }
}
