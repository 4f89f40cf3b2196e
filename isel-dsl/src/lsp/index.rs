//! Every name of a target, by where it is written. It needs only what parsed, so it serves while there are mistakes.
//!
//! Names are those of the expansions: `${Name}ri` stands for each name that it becomes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use super::place::Text;
use crate::source::{Sources, Span};
use crate::syntax::{Declarations, Kind, Tree};

/// Names that may be spelled alike and mean different things.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Space {
    /// Nodes and instructions.
    Term,
    Function,
    Family,
    /// Rules and tests, which nothing refers to.
    Label,
    /// The variables of the declaration with this number.
    Local(usize),
    Other,
}

pub(super) struct Name {
    pub text: String,
    /// Where it is written.
    pub span: Span,
    /// What it declares, and where all of that is written.
    pub defines: Option<(&'static str, Span)>,
    space: Space,
}

#[derive(Default)]
pub(super) struct Index {
    /// By [`Span::source`].
    pub files: HashMap<usize, Text>,
    names: Vec<Name>,
    /// Where each declaration is written.
    declarations: Vec<Span>,
}

/// The space and the kind of what a tree's first child declares.
fn declares(tree: &Tree) -> Option<(Space, &'static str)> {
    Some(match tree.kind {
        Kind::instruction => (Space::Term, "instruction"),
        Kind::node => (Space::Term, "node"),
        Kind::function => (Space::Function, "function"),
        Kind::multiclass | Kind::class => (Space::Family, "family"),
        Kind::equality => (Space::Label, "rule"),
        Kind::test => (Space::Label, "test"),
        Kind::constant => (Space::Other, "constant"),
        Kind::enumeration => (Space::Other, "enum"),
        Kind::feature | Kind::setting | Kind::predicate => (Space::Other, "predicate"),
        Kind::bank | Kind::regclass => (Space::Other, "registers"),
        Kind::attribute => (Space::Other, "attribute"),
        Kind::format => (Space::Other, "format"),
        Kind::variant => (Space::Other, "member"),
        _ => return None,
    })
}

impl Index {
    pub fn new(declarations: &Declarations) -> Index {
        let (mut index, sources) = (Index::default(), &declarations.sources);
        index.files = sources.files().map(|(number, file)| (number, Text::of(file))).collect();
        let trees: Vec<&Tree> = declarations.trees.iter().chain(&declarations.families).collect();
        let mut global = HashSet::new();
        for tree in &trees {
            let members = tree.all(Kind::variant).chain([*tree]);
            global.extend(members.filter(|it| matches!(declares(it), Some((Space::Other, _)))).map(Tree::name));
        }
        trees.into_iter().for_each(|tree| index.add(sources, tree, &global));
        index
    }

    fn add(&mut self, sources: &Sources, tree: &Tree, global: &HashSet<&str>) {
        let (local, whole) = (Space::Local(self.declarations.len()), sources.written(tree.span).1);
        self.declarations.push(whole);
        // A parent says what its first child is, before the visit reaches that.
        let (mut head, mut variables) = (None, HashSet::new());
        tree.visit(&mut |part| {
            if part.kind != Kind::name {
                let role = match part.kind {
                    Kind::application => Some((Space::Term, None)),
                    Kind::reference => Some((Space::Function, None)),
                    Kind::defm | Kind::use_class => Some((Space::Family, None)),
                    Kind::typed | Kind::derived | Kind::naming => Some((local, Some("variable"))),
                    Kind::field => Some((Space::Other, None)),
                    _ => declares(part).map(|(space, kind)| (space, Some(kind))),
                };
                head = role
                    .map(|role| (role, if part.kind == Kind::typed { sources.written(part.span).1 } else { whole }));
                return;
            }
            let text = part.text();
            let binds_freely = matches!(tree.kind, Kind::equality | Kind::function | Kind::test);
            let ((space, kind), declaration) = head.take().unwrap_or_else(|| {
                let role = match variables.contains(text) {
                    true => (local, None),
                    false if binds_freely && !global.contains(text) => (local, Some("variable")),
                    false => (Space::Other, None),
                };
                (role, whole)
            });
            if space == local {
                variables.insert(text);
            }
            let (span, defines) = (sources.written(part.span).1, kind.map(|kind| (kind, declaration)));
            self.names.push(Name { text: text.to_owned(), span, defines, space });
        });
    }

    pub fn file_number(&self, path: &Path) -> Option<usize> {
        self.files.iter().find(|(_, file)| file.path == path).map(|(&number, _)| number)
    }

    /// The declarations and uses of the names at a place. An argument of a family stands for what has its spelling.
    pub fn related(&self, file: usize, offset: usize) -> Vec<&Name> {
        let here = self.names.iter().filter(|name| contains(name.span, file, offset));
        let mut wanted: HashSet<(&str, Space)> = here.map(|name| (name.text.as_str(), name.space)).collect();
        if wanted.is_empty() {
            let (before, after) = self.files[&file].text.split_at(offset);
            let end = after.find(|letter| !is_letter(letter)).unwrap_or(after.len());
            wanted.insert((
                &self.files[&file].text[before.trim_end_matches(is_letter).len()..offset + end],
                Space::Other,
            ));
        }
        // A field, a `legal` line or a test names an instruction or a node outside any term.
        for (text, space) in wanted.clone() {
            let is_other =
                || self.names.iter().any(|it| it.text == text && it.space == Space::Other && it.defines.is_some());
            match space {
                Space::Other if !is_other() => wanted.extend([(text, Space::Term), (text, Space::Function)]),
                Space::Term if !is_other() => wanted.extend([(text, Space::Other)]),
                _ => {}
            }
        }
        self.names.iter().filter(|name| wanted.contains(&(name.text.as_str(), name.space))).collect()
    }

    /// The names that could be meant at a place, each with its kind; and whether a keyword could.
    pub fn completions(&self, file: usize, offset: usize) -> (BTreeMap<&str, &'static str>, bool) {
        let before = self.files[&file].text[..offset].trim_end_matches(is_letter);
        let declared = self.names.iter().filter_map(|name| Some((name, name.defines?)));
        if let Some(before) = before.strip_suffix('.') {
            let owner = &before[before.trim_end_matches(is_letter).len()..];
            let owner =
                declared.clone().find(|(name, (kind, _))| name.text == owner && *kind == "enum").map(|it| it.1.1);
            let members = declared.filter(|(_, (kind, span))| *kind == "member" && Some(*span) == owner);
            return (members.map(|(name, (kind, _))| (name.text.as_str(), kind)).collect(), false);
        }
        let last_word = before.split_whitespace().next_back();
        let fits = |name: &Name| match name.space {
            Space::Family => matches!(last_word, Some("defm" | "use")),
            _ if matches!(last_word, Some("defm" | "use")) => false,
            Space::Local(declaration) => contains(self.declarations[declaration], file, offset),
            Space::Label => false,
            Space::Term | Space::Function | Space::Other => true,
        };
        let names = declared.filter(|(name, _)| fits(name)).map(|(name, (kind, _))| (name.text.as_str(), kind));
        (names.collect(), before.rsplit('\n').next().is_some_and(|line| line.trim().is_empty()))
    }
}

fn is_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

fn contains(span: Span, file: usize, offset: usize) -> bool {
    span.source == file && (span.start..=span.end).contains(&offset)
}
