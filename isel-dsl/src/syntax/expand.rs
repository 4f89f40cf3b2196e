//! Reads files and their includes, and replaces `defm`, `use` and `for` by what they stand for.
//!
//! A family's body is text. Its parameters are replaced and the result is parsed, so an argument can be any part of a
//! name, a string or an encoding.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::parse::{Level, Mistakes, parse, parse_list, word};
use super::{Kind, Tree};
use crate::diagnostic::Diagnostic;
use crate::source::{LONE_RETURN, Piece, Sources, Span, lone_return};

/// How deep families nest.
const MAX_DEPTH: usize = 24;

/// How many bytes all expansions together may have.
const MAX_EXPANDED_BYTES: usize = 16 << 20;

const PRELUDE: &[(&str, &str)] = &[
    ("<prelude>/nodes.isle", include_str!("../../prelude/nodes.isle")),
    ("<prelude>/algebra.isle", include_str!("../../prelude/algebra.isle")),
];

/// Texts to read in place of the files with these paths.
pub(crate) type Unsaved = HashMap<PathBuf, String>;

/// A target's declarations, the prelude's first.
#[derive(Default)]
pub(crate) struct Declarations {
    pub sources: Sources,
    pub trees: Vec<Tree>,
    /// Each family, `defm` and `use`, which `trees` holds only as what they expand to.
    pub families: Vec<Tree>,
    pub mistakes: Mistakes,
    /// The files that were read.
    pub files: Vec<PathBuf>,
}

#[derive(Default)]
struct Expander {
    out: Declarations,
    unsaved: Unsaved,
    read: HashSet<PathBuf>,
    multiclasses: IndexMap<String, Tree>,
    classes: IndexMap<String, Tree>,
    expanded_bytes: usize,
    /// A limit was passed, so nothing more is expanded.
    gave_up: bool,
}

/// Reads the prelude and `paths`, each a file or a folder of them.
pub(crate) fn expand(paths: &[&Path], unsaved: Unsaved) -> Declarations {
    let (mut expander, mut trees) = (Expander { unsaved, ..Expander::default() }, Vec::new());
    for (path, text) in PRELUDE {
        trees.extend(expander.parse_file((*path).to_owned(), text, true));
    }
    for path in paths {
        match if expander.unsaved.contains_key(*path) { Ok(vec![path.to_path_buf()]) } else { list(path) } {
            Ok(files) => files.iter().for_each(|file| expander.read_file(file, None, &mut trees)),
            Err(error) => expander.unreadable(path, None, &error),
        }
    }
    expander.out.trees = expander.flatten(trees, Level::Declarations, 0);
    expander.out.families.extend(expander.multiclasses.into_values().chain(expander.classes.into_values()));
    expander.out
}

/// The pattern files of a folder, or the one file that `path` is.
pub(crate) fn list(path: &Path) -> std::io::Result<Vec<PathBuf>> {
    if path.is_file() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    // Editors keep locks and backups under names that start with a dot.
    let hidden = |file: &Path| file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    files.retain(|file| file.extension().is_some_and(|extension| extension == "isle") && !hidden(file));
    if files.is_empty() {
        return Err(std::io::Error::other("it holds no `.isle` file"));
    }
    files.sort();
    Ok(files)
}

fn argument_text(argument: &Tree) -> &str {
    let text = argument.text();
    let contents = text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
    contents.filter(|contents| !contents.replace("\\\"", "").contains('"')).unwrap_or(text)
}

impl Expander {
    fn report(&mut self, diagnostic: Diagnostic) {
        self.out.mistakes.diagnostics.push(diagnostic);
    }

    fn unreadable(&mut self, path: &Path, span: Option<Span>, error: &std::io::Error) {
        let message = format!("cannot read `{}`: {error}", path.display());
        self.report(Diagnostic { span, message, help: None, related: None });
    }

    fn parse_file(&mut self, path: String, text: &str, is_prelude: bool) -> Vec<Tree> {
        let text: Arc<str> = text.trim_start_matches('\u{feff}').into();
        let span =
            Span { source: self.out.sources.add_file(path, text.clone(), is_prelude), start: 0, end: text.len() };
        if let Some(at) = lone_return(&text) {
            self.report(Diagnostic::new(Span { start: at, end: at + 1, ..span }, LONE_RETURN));
        }
        parse_list(&text, span, Level::Declarations, &mut self.out.mistakes)
    }

    fn read_file(&mut self, path: &Path, included_at: Option<Span>, trees: &mut Vec<Tree>) {
        let read = match self.unsaved.get(path) {
            Some(text) => Ok((path.canonicalize().unwrap_or_else(|_| path.to_owned()), text.clone())),
            None => path.canonicalize().and_then(|real| Ok((real, std::fs::read_to_string(path)?))),
        };
        let (identity, text) = match read {
            Ok(file) => file,
            Err(error) => return self.unreadable(path, included_at, &error),
        };
        if !self.read.insert(identity) {
            return;
        }
        self.out.files.push(path.to_owned());
        for tree in self.parse_file(path.display().to_string(), &text, false) {
            match tree.kind {
                Kind::include => {
                    self.read_file(&path.with_file_name(tree.children[0].unquoted()), Some(tree.span), trees)
                }
                _ => trees.push(tree),
            }
        }
    }

    fn flatten(&mut self, trees: Vec<Tree>, level: Level, depth: usize) -> Vec<Tree> {
        let is_family = |tree: &Tree| matches!(tree.kind, Kind::multiclass | Kind::class);
        let (families, trees): (Vec<Tree>, Vec<Tree>) = trees.into_iter().partition(is_family);
        for family in families {
            let span = family.children[0].span;
            if depth > 0 {
                self.report(Diagnostic::new(span, "a family cannot be declared inside another"));
            }
            let table = if family.kind == Kind::class { &mut self.classes } else { &mut self.multiclasses };
            if let Some(other) = table.insert(family.name().to_owned(), family).filter(|_| depth == 0) {
                self.report(Diagnostic::duplicate(span, other.name(), other.children[0].span));
            }
        }
        let mut flat = Vec::new();
        for mut tree in trees {
            match tree.kind {
                Kind::defm | Kind::use_class => {
                    flat.extend(self.instantiate(&tree, level, depth));
                    self.out.families.push(tree);
                }
                Kind::repetition => flat.extend(self.repeat(&tree, level, depth)),
                Kind::include => self.report(Diagnostic::new(tree.span, "`include` cannot stand inside a family")),
                _ => {
                    if let Some(block) = tree.children.last_mut().filter(|last| last.kind == Kind::block) {
                        let inside = Span { start: block.span.start + 1, end: block.span.end - 1, ..block.span };
                        let before = self.out.mistakes.diagnostics.len();
                        let fields = parse_list(&block.source, inside, Level::Fields, &mut self.out.mistakes);
                        block.children = self.flatten(fields, Level::Fields, depth);
                        if self.out.mistakes.diagnostics.len() > before {
                            self.out.mistakes.broken.insert(tree.name().to_owned());
                        }
                    }
                    flat.push(tree);
                }
            }
        }
        flat
    }

    fn instantiate(&mut self, tree: &Tree, level: Level, depth: usize) -> Vec<Tree> {
        let (what, table) = match level {
            Level::Declarations => ("multiclass", &self.multiclasses),
            Level::Fields => ("class", &self.classes),
        };
        let Some(family) = table.get(tree.name()).cloned() else {
            if !self.out.mistakes.broken.contains(tree.name()) {
                let known = table.keys().map(String::as_str);
                self.report(Diagnostic::unknown(tree.children[0].span, what, tree.name(), known));
            }
            return Vec::new();
        };
        let parameters: Vec<&Tree> = family.within(Kind::parameters).collect();
        let arguments: Vec<&Tree> = tree.within(Kind::arguments).collect();
        self.substitute(&family, &parameters, &arguments, tree.span, level, depth)
    }

    fn repeat(&mut self, tree: &Tree, level: Level, depth: usize) -> Vec<Tree> {
        let mut items: Vec<&Tree> = tree.all(Kind::argument).collect();
        // A comma at the end of a line ends the list, while `[a, ]` has an empty item.
        if let [.., before, last] = items[..]
            && last.text().is_empty()
            && tree.source[before.span.end..last.span.start].contains('\n')
        {
            items.pop();
        }
        if matches!(items[..], [only] if only.text().is_empty()) {
            items.clear();
        }
        let (head, mut flat) = (&tree.children[0], Vec::new());
        for item in items {
            if head.kind == Kind::name {
                flat.extend(self.substitute(tree, &[head], &[item], item.span, level, depth));
                continue;
            }
            match parse(Kind::arguments, &item.source, item.span) {
                Ok(tuple) if tuple.span == item.span => {
                    let (parameters, arguments) = (Vec::from_iter(&head.children), Vec::from_iter(&tuple.children));
                    flat.extend(self.substitute(tree, &parameters, &arguments, item.span, level, depth));
                }
                _ => self.report(Diagnostic::new(item.span, "expected one list of arguments in parentheses")),
            }
        }
        flat
    }

    /// The declarations or fields of `family`'s block, with these arguments.
    fn substitute(
        &mut self,
        family: &Tree,
        parameters: &[&Tree],
        mut arguments: &[&Tree],
        through: Span,
        level: Level,
        depth: usize,
    ) -> Vec<Tree> {
        if arguments.len() == parameters.len() + 1 && arguments[parameters.len()].text().is_empty() {
            arguments = &arguments[..parameters.len()];
        }
        if arguments.len() != parameters.len() {
            let message = format!("expected {} arguments, found {}", parameters.len(), arguments.len());
            let related = Some((family.children[0].span, "declared here"));
            self.report(Diagnostic { related, ..Diagnostic::new(through, message) });
            return Vec::new();
        }
        if !self.gave_up && (depth == MAX_DEPTH || self.expanded_bytes > MAX_EXPANDED_BYTES) {
            self.gave_up = true;
            self.report(Diagnostic::new(through, "the expansion is too deep or too large; does a family use itself?"));
        }
        let Some(block) = family.find(Kind::block).filter(|_| !self.gave_up) else { return Vec::new() };
        let (source, end) = (&*block.source, block.span.end - 1);
        let (mut text, mut pieces, mut copied) = (String::new(), Vec::new(), block.span.start + 1);
        let mut push = |start: usize, end: usize, argument: Option<&str>| {
            let from = Span { start, end, ..block.span };
            pieces.push(Piece { start: text.len(), from, verbatim: argument.is_none() });
            text.push_str(argument.unwrap_or(&source[start..end]));
        };
        for dollar in block.text().match_indices('$').map(|(at, _)| block.span.start + at) {
            let rest = &source[dollar + 1..end];
            let braced = rest.strip_prefix('{').map(word).filter(|name| rest[1 + name.len()..].starts_with('}'));
            let name = braced.unwrap_or(word(rest));
            let after = dollar + name.len() + if braced.is_some() { "${}".len() } else { "$".len() };
            let replacement = match parameters.iter().position(|parameter| parameter.text() == name) {
                Some(index) => argument_text(arguments[index]),
                // An inner family's parameter must not run into the argument that follows it.
                None if source[after..].starts_with('$') => &format!("${{{name}}}"),
                None => continue,
            };
            push(copied, dollar, None);
            push(dollar, after, Some(replacement));
            copied = after;
        }
        push(copied, end, None);
        self.expanded_bytes += text.len() + 1;
        let span = Span { source: self.out.sources.add_expansion(pieces, through), start: 0, end: text.len() };
        let trees = parse_list(&text.into(), span, level, &mut self.out.mistakes);
        self.flatten(trees, level, depth + 1)
    }
}
