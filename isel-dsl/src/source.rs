//! The texts that are parsed: files, and what families expand to.
//!
//! An expansion remembers where each piece of it came from, so every span leads back to a file.

use std::sync::Arc;

/// A range of bytes in a file or an expansion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The index of the text in [`Sources`].
    pub source: usize,
    /// The first byte.
    pub start: usize,
    /// The byte after the last.
    pub end: usize,
}

/// A pattern file.
#[derive(Debug)]
pub struct File {
    /// Its path, as messages show it.
    pub path: String,
    /// Its contents.
    pub text: Arc<str>,
    /// Whether it belongs to the prelude.
    pub is_prelude: bool,
    line_starts: Vec<usize>,
}

/// What is said of a [`lone_return`].
pub(crate) const LONE_RETURN: &str = "this line ends in a carriage return alone; save the file with LF or CRLF";

/// The first carriage return that no line feed follows. A comment would run on past it.
pub(crate) fn lone_return(text: &str) -> Option<usize> {
    text.match_indices('\r').map(|(at, _)| at).find(|&at| !text[at + 1..].starts_with('\n'))
}

/// A stretch of an expansion, which lasts until the next one.
#[derive(Debug)]
pub(crate) struct Piece {
    pub start: usize,
    pub from: Span,
    /// It is a copy of `from`, and not an argument that replaced it.
    pub verbatim: bool,
}

#[derive(Debug)]
enum Source {
    File(File),
    Expansion { pieces: Vec<Piece>, through: Span },
}

/// Every text of one compilation.
#[derive(Debug, Default)]
pub struct Sources(Vec<Source>);

impl Sources {
    pub(crate) fn add_file(&mut self, path: String, text: Arc<str>, is_prelude: bool) -> usize {
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        self.0.push(Source::File(File { path, text, is_prelude, line_starts }));
        self.0.len() - 1
    }

    /// `pieces` start at 0.
    pub(crate) fn add_expansion(&mut self, pieces: Vec<Piece>, through: Span) -> usize {
        self.0.push(Source::Expansion { pieces, through });
        self.0.len() - 1
    }

    /// The files, each with its [`Span::source`].
    pub fn files(&self) -> impl Iterator<Item = (usize, &File)> {
        self.0
            .iter()
            .enumerate()
            .filter_map(|(at, it)| if let Source::File(file) = it { Some((at, file)) } else { None })
    }

    /// The file and the place in it where the text of `span` was written.
    pub fn written(&self, mut span: Span) -> (&File, Span) {
        loop {
            let pieces = match &self.0[span.source] {
                Source::File(file) => return (file, span),
                Source::Expansion { pieces, .. } => pieces,
            };
            let piece = |at: usize| &pieces[pieces.partition_point(|piece| piece.start <= at) - 1];
            let (first, last) = (piece(span.start), piece(span.end.saturating_sub(1).max(span.start)));
            let start = first.from.start + if first.verbatim { span.start - first.start } else { 0 };
            let end = if last.verbatim { last.from.start + span.end - last.start } else { last.from.end };
            span = Span { source: first.from.source, start, end };
        }
    }

    /// The file and the line, from 1, where `span` was written.
    pub fn line(&self, span: Span) -> (&File, usize) {
        let (file, span) = self.written(span);
        (file, file.line_starts.partition_point(|&start| start <= span.start))
    }

    /// The `defm`s, `use`s and items of a `for` that `span` came through, innermost first.
    pub fn trail(&self, span: Span) -> impl Iterator<Item = Span> + '_ {
        let outer = |span: &Span| match self.0[span.source] {
            Source::File(_) => None,
            Source::Expansion { through, .. } => Some(through),
        };
        std::iter::successors(outer(&span), outer)
    }
}
