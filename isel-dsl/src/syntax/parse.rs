//! Parses a text as a list of declarations or fields. After a mistake it goes on with the next one.

use std::sync::Arc;

use indexmap::IndexSet;
use pest::Parser;
use pest::error::{Error, ErrorVariant, InputLocation};
use pest::iterators::Pair;

use super::Tree;
use crate::diagnostic::Diagnostic;
use crate::source::Span;

#[derive(pest_derive::Parser)]
#[grammar = "syntax/grammar.pest"]
struct Grammar;

/// What a text is a list of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    Declarations,
    Fields,
}

pub(crate) const DECLARATIONS: &[(&str, Rule)] = &[
    ("inst", Rule::instruction),
    ("rule", Rule::equality),
    ("pseudo", Rule::instruction),
    ("multiclass", Rule::multiclass),
    ("class", Rule::class),
    ("defm", Rule::defm),
    ("for", Rule::repetition),
    ("include", Rule::include),
    ("const", Rule::constant),
    ("fn", Rule::function),
    ("pub", Rule::function),
    ("enum", Rule::enumeration),
    ("conditions", Rule::conditions),
    ("feature", Rule::feature),
    ("setting", Rule::setting),
    ("predicate", Rule::predicate),
    ("assume", Rule::assumption),
    ("architecture", Rule::architecture),
    ("core", Rule::core),
    ("bank", Rule::bank),
    ("regclass", Rule::regclass),
    ("node", Rule::node),
    ("legal", Rule::legal),
    ("attribute", Rule::attribute),
    ("format", Rule::format),
    ("test", Rule::test),
];

pub(crate) const FIELDS: &[(&str, Rule)] = &[
    ("form", Rule::form),
    ("means", Rule::means),
    ("selects", Rule::means),
    ("expands", Rule::expands),
    ("allow", Rule::allow),
    ("requires", Rule::requirement),
    ("use", Rule::use_class),
    ("for", Rule::repetition),
];

/// Binary operators, loosest first.
const PRECEDENCE: &[&[&str]] = &[
    &["||"],
    &["&&"],
    &["==", "!=", "<", "<=", ">", ">="],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*"],
];

/// The word that `text` starts with.
pub(super) fn word(text: &str) -> &str {
    &text[..text.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(text.len())]
}

fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches([' ', '\t', '\r', '\n']);
        if !text.starts_with("//") {
            return text;
        }
        text = &text[text.find('\n').unwrap_or(text.len())..];
    }
}

/// What parsing found wrong.
#[derive(Default)]
pub(crate) struct Mistakes {
    pub diagnostics: Vec<Diagnostic>,
    /// The names of declarations with a mistake. Their uses are not reported as well.
    pub broken: IndexSet<String>,
}

pub(super) fn parse_list(source: &Arc<str>, span: Span, level: Level, mistakes: &mut Mistakes) -> Vec<Tree> {
    let keywords = if level == Level::Declarations { DECLARATIONS } else { FIELDS };
    let (mut trees, mut at) = (Vec::new(), span.start);
    loop {
        let rest = skip_blanks(&source[at..span.end]);
        at = span.end - rest.len();
        if rest.is_empty() {
            return trees;
        }
        let first = word(rest);
        let outcome = match keywords.iter().find(|(keyword, _)| *keyword == first) {
            Some(&(_, rule)) => parse(rule, source, Span { start: at, ..span }),
            None if level == Level::Fields => parse(Rule::field, source, Span { start: at, ..span }),
            None if first.is_empty() => Err(Diagnostic::new(token(source, span, at), "expected a declaration")),
            None => {
                let known = keywords.iter().map(|entry| entry.0);
                Err(Diagnostic::unknown(token(source, span, at), "declaration", first, known))
            }
        };
        match outcome {
            Ok(tree) => {
                at = tree.span.end;
                trees.push(tree);
            }
            Err(diagnostic) => {
                if level == Level::Declarations {
                    let name = word(skip_blanks(rest.strip_prefix("pub fn").unwrap_or(&rest[first.len()..])));
                    mistakes.broken.insert(name.to_owned());
                }
                let failed = diagnostic.span.map_or(at, |span| span.start);
                mistakes.diagnostics.push(diagnostic);
                at = resume(&source[..span.end], at, failed);
            }
        }
    }
}

/// The first line that starts with a word, not before `failed`, and is indented no more than the one at `start`.
fn resume(text: &str, start: usize, failed: usize) -> usize {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let own = indent(&text[text[..start].rfind('\n').map_or(0, |at| at + 1)..]);
    let lines = text[start..].match_indices('\n').map(|(at, _)| start + at + 1);
    let mut starts = lines.filter(|&at| indent(&text[at..]) <= own).map(|at| at + indent(&text[at..]));
    starts.find(|&at| at >= failed && !word(&text[at..]).is_empty()).unwrap_or(text.len())
}

/// Parses one `rule` at the start of `span`.
pub(super) fn parse(rule: Rule, source: &Arc<str>, span: Span) -> Result<Tree, Diagnostic> {
    match Grammar::parse(rule, &source[span.start..span.end]) {
        Ok(mut pairs) => Ok(convert(pairs.next().expect("the rule is not silent"), source, span)),
        Err(error) => Err(explain(&error, source, span)),
    }
}

fn convert(pair: Pair<'_, Rule>, source: &Arc<str>, whole: Span) -> Tree {
    let (kind, start) = (pair.as_rule(), whole.start + pair.as_span().start());
    let span = Span { source: whole.source, start, end: start + pair.as_str().trim_end().len() };
    let inner = pair.into_inner().filter(|pair| punctuation(pair.as_rule()).is_none());
    let mut children: Vec<Tree> = inner.map(|pair| convert(pair, source, whole)).collect();
    let (kind, children) = match (kind, children.len()) {
        (Rule::reference | Rule::tuple, 1) => return children.remove(0),
        (Rule::reference, _) if children[1].kind == Rule::name => (Rule::member, children),
        (Rule::expression, _) => return associate(children),
        (Rule::constraints, _) => (kind, vec![associate(children)]),
        _ => (kind, children),
    };
    Tree { kind, span, children, source: source.clone() }
}

/// The tree for operands with operators between them.
fn associate(mut list: Vec<Tree>) -> Tree {
    let level = |at: &usize| PRECEDENCE.iter().position(|level| level.contains(&list[*at].text()));
    let Some(loosest) = (1..list.len()).step_by(2).rev().min_by_key(level) else { return list.remove(0) };
    let right = associate(list.split_off(loosest + 1));
    let operator = list.remove(loosest);
    let left = associate(list);
    let (span, source) = (Span { end: right.span.end, ..left.span }, left.source.clone());
    Tree { kind: Rule::expression, span, children: vec![left, operator, right], source }
}

fn punctuation(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::SEMICOLON => "`;`",
        Rule::COLON => "`:`",
        Rule::COMMA => "`,`",
        Rule::EQUALS => "`=`",
        Rule::ARROW => "`=>`",
        Rule::OPEN => "`(`",
        Rule::CLOSE => "`)`",
        Rule::OPEN_BRACKET => "`[`",
        Rule::CLOSE_BRACKET => "`]`",
        Rule::OPEN_BRACE => "`{`",
        Rule::CLOSE_BRACE => "`}`",
        Rule::IF => "`if`",
        Rule::THEN => "`then`",
        Rule::ELSE => "`else`",
        Rule::IN => "`in`",
        Rule::LET => "`let`",
        _ => return None,
    })
}

/// How a message names what `rule` matches; nothing for what merely could continue the text before.
fn describe(rule: Rule) -> Option<&'static str> {
    match rule {
        Rule::name | Rule::typed | Rule::variant | Rule::outputs | Rule::derived | Rule::field => Some("a name"),
        Rule::number => Some("a number"),
        Rule::string => Some("a quoted string"),
        Rule::block => Some("a block with balanced braces"),
        Rule::bits | Rule::digits | Rule::slice => Some("bits"),
        Rule::application | Rule::item | Rule::case => Some("a term"),
        Rule::expression | Rule::reference | Rule::constraints => Some("an expression"),
        Rule::signature | Rule::parameters | Rule::arguments => Some("`(`"),
        _ => punctuation(rule),
    }
}

/// The word or character at `at`.
fn token(source: &str, within: Span, at: usize) -> Span {
    let rest = &source[at..within.end];
    let first = rest.chars().next().map_or(0, char::len_utf8);
    let length = rest.strip_prefix('$').map_or(word(rest).len().max(first), |name| 1 + word(name).len());
    Span { source: within.source, start: at, end: at + length }
}

fn explain(error: &Error<Rule>, source: &str, within: Span) -> Diagnostic {
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
    let mut span = token(source, within, within.start + at);
    let found = &source[span.start..span.end];
    if found.starts_with('$') {
        let help = "only an enclosing family's parameters are replaced; write `${name}` before a letter or `_`";
        return Diagnostic { help: Some(help.into()), ..Diagnostic::new(span, "unknown parameter") };
    }
    let expected: IndexSet<&str> = match &error.variant {
        ErrorVariant::ParsingError { positives, .. } => positives.iter().filter_map(|&rule| describe(rule)).collect(),
        ErrorVariant::CustomError { message } => return Diagnostic::new(span, message),
    };
    let found = if found.is_empty() { "the end".to_owned() } else { format!("`{found}`") };
    let message = match Vec::from_iter(expected).split_last() {
        None => format!("did not expect {found}"),
        Some((only, [])) => format!("expected {only}, found {found}"),
        Some((last, others)) => format!("expected {} or {last}, found {found}", others.join(", ")),
    };
    if span.start == span.end {
        span.start = within.start + source[within.start..span.start].trim_end().len();
        span.end = span.start;
    }
    Diagnostic::new(span, message)
}
