//! The directives that decide which statements are read: conditions, repetition and macros.

use super::reader::Reader;
use super::source::{Cursor, Outcome, Statement, split_operands};

/// The most bytes of statements that repetition and macros may make in one program.
const MAX_EXPANDED_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub(super) struct Macro {
    /// Names and default values.
    parameters: Vec<(String, String)>,
    /// The last parameter takes all further arguments.
    variadic: bool,
    body: Vec<Statement>,
}

/// The state of an `.if`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Branch {
    Taken,
    /// No part has been taken yet.
    Waiting,
    Done,
}

#[derive(Default)]
pub(super) struct Expansions {
    /// The statements still to read, the next one last.
    pending: Vec<Statement>,
    conditions: Vec<Branch>,
    /// For each macro that is running, how many statements and conditions there are outside it.
    running: Vec<(usize, usize)>,
    invocations: u32,
    bytes: usize,
}

impl Expansions {
    pub fn start(&mut self, statements: Vec<Statement>) {
        self.pending.extend(statements.into_iter().rev());
    }

    pub fn next(&mut self) -> Option<Statement> {
        while self.running.pop_if(|&mut (outside, _)| outside >= self.pending.len()).is_some() {}
        self.pending.pop()
    }

    pub fn finish(&self) -> Outcome {
        if self.conditions.is_empty() { Ok(()) } else { Err("an `.if` has no `.endif`".into()) }
    }

    pub fn is_skipping(&self) -> bool {
        self.conditions.last().is_some_and(|&branch| branch != Branch::Taken)
    }

    /// Takes the statements up to the `end` that belongs to the directive just read, which is one of `starts`.
    fn body(&mut self, starts: &[&str], end: &str) -> Outcome<Vec<Statement>> {
        let (mut body, mut depth) = (Vec::new(), 1);
        loop {
            let statement = self.pending.pop().ok_or_else(|| format!("`{end}` is missing"))?;
            let word = Cursor(&statement.text).word().to_ascii_lowercase();
            depth += i32::from(starts.contains(&&*word)) - i32::from(word == end);
            if depth == 0 {
                return Ok(body);
            }
            body.push(statement);
        }
    }

    /// Makes `body` the next to be read, with each `\name` replaced.
    fn insert(&mut self, body: &[Statement], values: &[(&str, &str)]) -> Outcome {
        self.spend(1)?;
        for statement in body.iter().rev() {
            let mut pieces = statement.text.split('\\');
            let mut text = pieces.next().unwrap_or_default().to_owned();
            for piece in pieces {
                let length =
                    piece.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(piece.len());
                let names = |name: &str| {
                    if name.starts_with(['@', '(']) { piece.starts_with(name) } else { name == &piece[..length] }
                };
                match values.iter().find(|(name, _)| names(name)) {
                    Some((name, value)) => text.extend([*value, &piece[name.len()..]]),
                    None => text.extend(["\\", piece]),
                }
                if text.len() > MAX_EXPANDED_BYTES {
                    break;
                }
            }
            self.spend(text.len() + 1)?;
            self.pending.push(Statement { text, line: statement.line });
        }
        Ok(())
    }

    /// Counts bytes that the text does not spell out.
    pub fn spend(&mut self, bytes: usize) -> Outcome {
        self.bytes += bytes;
        if self.bytes > MAX_EXPANDED_BYTES { Err("macros and repetitions make more than 8 MiB".into()) } else { Ok(()) }
    }
}

/// `\()` ends a parameter's name, and stands for nothing.
const SEPARATOR: (&str, &str) = ("()", "");
const REPETITIONS: [&str; 3] = [".rept", ".irp", ".irpc"];

impl Reader<'_> {
    /// Whether the statement is dealt with: it is one of these directives, or is in a part that is left out.
    pub fn expansion_directive(&mut self, name: &str, text: &mut Cursor<'_>) -> Outcome<bool> {
        let skipping = self.expansions.is_skipping();
        let decide = |holds: bool| if holds { Branch::Taken } else { Branch::Waiting };
        match name {
            _ if name.starts_with(".if") => {
                let branch = if skipping { Branch::Done } else { decide(self.condition(name, text)?) };
                self.expansions.conditions.push(branch);
            }
            ".else" | ".elseif" | ".endif" => {
                let branch = match self.expansions.conditions.pop().ok_or_else(|| format!("`{name}` has no `.if`"))? {
                    _ if name == ".endif" => return Ok(true),
                    Branch::Waiting => decide(name == ".else" || self.condition(".if", text)?),
                    Branch::Taken | Branch::Done => Branch::Done,
                };
                self.expansions.conditions.push(branch);
            }
            _ if skipping => {}
            ".rept" => {
                let count = self.constant(text)?;
                text.end()?;
                let body = self.expansions.body(&REPETITIONS, ".endr")?;
                (0..count).try_for_each(|_| self.expansions.insert(&body, &[]))?;
            }
            ".irp" | ".irpc" => {
                let (parameter, body) = (text.name()?, self.expansions.body(&REPETITIONS, ".endr")?);
                text.eat(",");
                let values = if name == ".irp" {
                    arguments(text.rest())
                } else {
                    text.rest().split_inclusive(|_| true).collect()
                };
                values
                    .iter()
                    .rev()
                    .try_for_each(|value| self.expansions.insert(&body, &[(&parameter, value), SEPARATOR]))?;
            }
            ".macro" => self.define_macro(text)?,
            ".purgem" => drop(self.scope.macros.remove(&text.name()?.to_ascii_lowercase())),
            ".exitm" => {
                let (statements, conditions) = self.expansions.running.pop().ok_or("`.exitm` is outside a macro")?;
                self.expansions.pending.truncate(statements);
                self.expansions.conditions.truncate(conditions);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn condition(&mut self, directive: &str, text: &mut Cursor<'_>) -> Outcome<bool> {
        let same = |text: &str| matches!(split_operands(text)[..], [a, b] if a == b);
        let holds = match directive {
            ".ifb" | ".ifnb" => return Ok(text.rest().is_empty() == (directive == ".ifb")),
            ".ifc" | ".ifeqs" => return Ok(same(text.rest())),
            ".ifnc" | ".ifnes" => return Ok(!same(text.rest())),
            ".ifdef" => self.is_defined(&text.name()?),
            ".ifndef" | ".ifnotdef" => !self.is_defined(&text.name()?),
            ".if" | ".ifne" => self.constant(text)? != 0,
            ".ifeq" => self.constant(text)? == 0,
            ".iflt" => self.constant(text)? < 0,
            ".ifle" => self.constant(text)? <= 0,
            ".ifgt" => self.constant(text)? > 0,
            ".ifge" => self.constant(text)? >= 0,
            _ => return Err(format!("unknown directive `{directive}`")),
        };
        text.end().map(|()| holds)
    }

    fn define_macro(&mut self, text: &mut Cursor<'_>) -> Outcome {
        let name = text.name()?.to_ascii_lowercase();
        let (mut parameters, mut variadic) = (Vec::new(), false);
        while text.eat(",") | !text.rest().is_empty() {
            let parameter = text.name()?;
            variadic = text.eat(":") && text.word() == "vararg";
            let default =
                if text.eat("=") { text.take_while(|letter| letter != ',' && !letter.is_whitespace()) } else { "" };
            parameters.push((parameter, default.to_owned()));
        }
        let body = self.expansions.body(&[".macro"], ".endm")?;
        self.scope.macros.insert(name, Macro { parameters, variadic, body });
        Ok(())
    }

    /// Whether there is a macro of this name.
    pub fn invoke_macro(&mut self, name: &str, text: &str) -> Outcome<bool> {
        let Some(Macro { parameters, variadic, body }) =
            self.scope.macros.get(name).or_else(|| self.outer.macros.get(name))
        else {
            return Ok(false);
        };
        let mut values: Vec<(&str, &str)> = parameters.iter().map(|(name, default)| (&**name, &**default)).collect();
        let given = if parameters.len() > 1 { arguments(text) } else { split_operands(text) };
        let rest = given.get(parameters.len().saturating_sub(1)..).unwrap_or_default().join(", ");
        for (position, &argument) in given.iter().enumerate().filter(|(_, argument)| !argument.is_empty()) {
            let named = argument.split_once('=').and_then(|(name, value)| {
                Some((parameters.iter().position(|parameter| parameter.0 == name.trim())?, value.trim()))
            });
            let (at, value) = named.unwrap_or((position, argument));
            if *variadic && at + 1 >= parameters.len() && named.is_none() {
                values[parameters.len() - 1].1 = &rest;
                break;
            }
            let unquoted = value.strip_circumfix('"', '"').unwrap_or(value);
            values.get_mut(at).ok_or_else(|| format!("the macro `{name}` has too many arguments"))?.1 = unquoted;
        }
        // The program's own number keeps labels apart in the module.
        let unique = format!(
            "{}{:06}",
            self.program.prefix.replace(|letter: char| !letter.is_ascii_digit(), ""),
            self.expansions.invocations
        );
        values.extend([("@", &*unique), SEPARATOR]);
        self.expansions.invocations += 1;
        self.expansions.running.push((self.expansions.pending.len(), self.expansions.conditions.len()));
        self.expansions.insert(body, &values).map(|()| true)
    }
}

/// Arguments are separated by commas or, where there is none and nothing but words, by spaces.
fn arguments(text: &str) -> Vec<&str> {
    let are_words = text.split_whitespace().all(|part| Cursor(part).word() == part);
    if are_words { text.split_whitespace().collect() } else { split_operands(text) }
}
