//! Mistakes in pattern files, and how they are shown.

use std::collections::HashSet;
use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::source::{Sources, Span};

/// The most expansions that a message lists.
const MAX_TRAIL: usize = 4;

/// One mistake.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// Where it is; nowhere for a folder that cannot be read.
    pub span: Option<Span>,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// Another place that matters, and why.
    pub related: Option<(Span, &'static str)>,
}

impl Diagnostic {
    pub(crate) fn new(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { span: Some(span), message: message.into(), help: None, related: None }
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> Diagnostic {
        Diagnostic { help: Some(help.into()), ..self }
    }

    /// `name` is not among `known`.
    pub(crate) fn unknown<'a>(span: Span, what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Diagnostic {
        let lower = name.to_lowercase();
        let nearest = known.map(|other| (strsim::osa_distance(&lower, &other.to_lowercase()), other)).min();
        let help = nearest
            .filter(|&(distance, _)| distance <= name.len().div_ceil(3))
            .map(|(_, other)| format!("did you mean `{other}`?"));
        Diagnostic { help, ..Diagnostic::new(span, format!("unknown {what} `{name}`")) }
    }

    pub(crate) fn duplicate(span: Span, name: &str, other: Span) -> Diagnostic {
        let related = Some((other, "also declared here"));
        Diagnostic { related, ..Diagnostic::new(span, format!("`{name}` is declared twice")) }
    }

    pub(crate) fn render(&self, sources: &Sources) -> String {
        let snippet = |span: Span, kind: AnnotationKind, label: Option<&'static str>| {
            let (file, span) = sources.written(span);
            Snippet::source(&*file.text).path(&*file.path).annotation(kind.span(span.start..span.end).label(label))
        };
        let trail = self.span.into_iter().flat_map(|span| sources.trail(span)).take(MAX_TRAIL);
        let context = trail.map(|span| (span, "in this expansion")).chain(self.related);
        let group = Level::ERROR
            .primary_title(&*self.message)
            .elements(self.span.map(|span| snippet(span, AnnotationKind::Primary, None)))
            .elements(context.map(|(span, label)| snippet(span, AnnotationKind::Context, Some(label))))
            .elements(self.help.as_deref().map(|help| Level::HELP.message(help)));
        Renderer::plain().render(&[group])
    }
}

/// All the mistakes of a compilation. It displays as the report for the user.
#[derive(Debug)]
pub struct Diagnostics {
    /// What the spans point into.
    pub sources: Sources,
    /// In the order of the files. A mistake in a family is listed once, not for each expansion.
    pub list: Vec<Diagnostic>,
}

impl Diagnostics {
    pub(crate) fn new(sources: Sources, list: Vec<Diagnostic>) -> Diagnostics {
        Diagnostics { list: Diagnostics::in_order(&sources, list), sources }
    }

    /// `list` in the order of the files, with each mistake once.
    pub(crate) fn in_order(sources: &Sources, mut list: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let place = |diagnostic: &Diagnostic| diagnostic.span.map(|span| sources.written(span).1);
        list.sort_by_key(place);
        let mut seen = HashSet::new();
        list.retain(|diagnostic| seen.insert((place(diagnostic), diagnostic.message.clone())));
        list
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.list.iter().try_for_each(|diagnostic| writeln!(out, "{}\n", diagnostic.render(&self.sources)))
    }
}

impl std::error::Error for Diagnostics {}
