//! An explanation as one web page that loads nothing.
//!
//! Elements that belong together share a word of their `data-links`: `v3` for a vertex, `i5` for an input instruction.
//! The user's text appears only as escaped element content, never in an attribute or a script.

use std::fmt::{self, Display, Formatter};

use super::Explanation;

/// Text as element content.
pub(super) struct Escaped<'t>(pub &'t str);

impl Display for Escaped<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
    }
}

impl Explanation {
    /// The page: the input, a picture of the e-graph and the chosen code, linked by hovering.
    pub fn html(&self) -> impl Display + '_ {
        fmt::from_fn(|out| self.write_page(out))
    }

    /// The `data-links` of a vertex and of its choice.
    pub(super) fn links(&self, vertex: usize) -> String {
        self.vertices[vertex].origins.iter().fold(format!("v{vertex}"), |links, origin| format!("{links} i{origin}"))
    }

    fn write_page(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let name = Escaped(&self.function);
        writeln!(out, "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n<title>Selection of @{name}</title>")?;
        writeln!(out, "<style>\n{}</style>\n<h1>Selection of @{name}</h1>\n<main>", include_str!("page.css"))?;
        writeln!(out, "<section id=input><h2>Input</h2>")?;
        for (origin, line) in self.input.iter().enumerate() {
            writeln!(out, "<div data-links=i{origin} tabindex=0>{}</div>", Escaped(line))?;
        }
        writeln!(out, "</section>\n<section id=graph><h2>E-graph</h2>")?;
        writeln!(out, "<p>A box holds equal nodes. It is dashed if it has no code of its own.</p>")?;
        self.write_picture(out)?;
        writeln!(out, "</section>\n<section id=code><h2>Chosen code</h2>")?;
        writeln!(out, "<p>Open a line for its rules. A cost is of the instructions + a share of their inputs.</p>")?;
        let mut block = None;
        for choice in &self.choices {
            if block.replace(choice.block) != Some(choice.block) {
                writeln!(out, "<h3>{}</h3>", choice.block)?;
            }
            let (links, code) = (self.links(choice.vertex), Escaped(&choice.code));
            writeln!(out, "<details data-links=\"{links}\"><summary>{code}</summary>")?;
            for (label, text) in &choice.reasons {
                writeln!(out, "<div class={label}><b>{label}</b> {}</div>", Escaped(text))?;
            }
            writeln!(out, "</details>")?;
        }
        if !self.algebra.is_empty() {
            writeln!(out, "<h3>Algebra</h3>")?;
        }
        self.algebra.iter().try_for_each(|(rule, count)| writeln!(out, "<div>{count} × {}</div>", Escaped(rule)))?;
        writeln!(out, "</section>\n</main>\n<script>\n{}</script>", include_str!("page.js"))
    }
}
