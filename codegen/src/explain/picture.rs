//! The e-graph as SVG: a box for each vertex, in rows from the top down, with a curve from each node to what it reads.

use std::fmt::{self, Formatter};

use super::Explanation;
use super::html::Escaped;

// In pixels, for the page's monospaced font.
const LETTER: usize = 7;
const LINE: usize = 16;
const PADDING: usize = 6;
const GAP: usize = 26;
const MAX_BOW: usize = 140;
/// A box that would start beyond this goes in the next row.
const ROW_WIDTH: usize = 420;

#[derive(Clone, Copy)]
struct Place {
    row: usize,
    x: usize,
    width: usize,
    height: usize,
}

#[derive(Clone, Copy, Default)]
struct Row {
    y: usize,
    width: usize,
    height: usize,
}

impl Explanation {
    /// Each vertex goes below all that it reads, and near the one before it.
    fn places(&self) -> (Vec<Place>, Vec<Row>) {
        let (mut places, mut rows): (Vec<Place>, Vec<Row>) = Default::default();
        for vertex in &self.vertices {
            let below = vertex.members.iter().flat_map(|member| &member.1).map(|&input| places[input].row + 1);
            let mut row = below.max().unwrap_or(0).max(rows.len().saturating_sub(2));
            while rows.get(row).is_some_and(|row| row.width > ROW_WIDTH) {
                row += 1;
            }
            rows.resize(rows.len().max(row + 1), Row::default());
            let letters = vertex.members.iter().map(|it| it.0.chars().count()).fold(vertex.name.len(), usize::max);
            let (width, height) = (letters * LETTER + 2 * PADDING, (1 + vertex.members.len()) * LINE + PADDING);
            places.push(Place { row, x: rows[row].width + PADDING, width, height });
            rows[row] = Row { y: 0, width: rows[row].width + width + GAP, height: rows[row].height.max(height) };
        }
        let mut y = PADDING;
        for row in &mut rows {
            (row.y, y) = (y, y + row.height + GAP);
        }
        (places, rows)
    }

    pub(super) fn write_picture(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (places, rows) = self.places();
        let width = rows.iter().map(|row| row.width).max().unwrap_or(0) + MAX_BOW;
        writeln!(out, "<svg width={width} height={}>", rows.last().map_or(0, |row| row.y + row.height + PADDING))?;
        for (index, (vertex, place)) in self.vertices.iter().zip(&places).enumerate() {
            for from in vertex.members.iter().flat_map(|member| &member.1).map(|&input| places[input]) {
                let (y0, y1) = (rows[from.row].y + from.height, rows[place.row].y);
                let curve = if from.row + 1 == place.row {
                    let (x0, x1, middle) = (from.x + from.width / 2, place.x + place.width / 2, y0.midpoint(y1));
                    format!("M{x0} {y0}C{x0} {middle} {x1} {middle} {x1} {y1}")
                } else {
                    // It bows out to the right, so as not to seem to touch the boxes between.
                    let (x0, x1) = (from.x + from.width - PADDING, place.x + place.width - PADDING);
                    let bow = x0.max(x1) + MAX_BOW.min((place.row - from.row) * GAP);
                    format!("M{x0} {y0}C{bow} {} {bow} {} {x1} {y1}", y0 + GAP, y1 - GAP)
                };
                writeln!(out, "<path data-links=v{index} d=\"{curve}\"/>")?;
            }
        }
        let mut has_code = vec![false; self.vertices.len()];
        self.choices.iter().for_each(|choice| has_code[choice.vertex] = true);
        for (index, (vertex, &Place { row, x, width, height })) in self.vertices.iter().zip(&places).enumerate() {
            let (class, y) = (if has_code[index] { "covered" } else { "bare" }, rows[row].y);
            writeln!(out, "<g class={class} data-links=\"{}\" transform=\"translate({x} {y})\">", self.links(index))?;
            writeln!(out, "<rect width={width} height={height} rx=4 />")?;
            let lines = std::iter::once(&vertex.name).chain(vertex.members.iter().map(|member| &member.0));
            for (line, text) in (1..).zip(lines) {
                writeln!(out, "<text x={PADDING} y={}>{}</text>", line * LINE - 1, Escaped(text))?;
            }
            writeln!(out, "</g>")?;
        }
        writeln!(out, "</svg>")
    }
}
