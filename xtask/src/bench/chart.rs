//! The mean ratios as an SVG chart: a panel for each measure, and in it a pair of bars for each setting.

use super::Results;
use super::tables::{CYCLES, Measure, SIZE, TIME_FROM_IR};

const PANELS: [Measure; 3] = [SIZE, CYCLES, TIME_FROM_IR];
const THENAR_COLOUR: &str = "#1f6fb2";
const GCC_COLOUR: &str = "#b8bec6";

// Lengths in pixels.
const LEFT: usize = 80;
const TOP: usize = 40;
const PANEL: usize = 240;
/// The longest bar, which leaves room for its number.
const LONGEST: f64 = 185.0;
const BAR: usize = 14;
const ROW: usize = 40;
const LEGEND: usize = 30;

pub fn svg(all: &[Results]) -> String {
    let (width, bottom) = (LEFT + PANELS.len() * PANEL, TOP + all.len() * ROW);
    let height = bottom + LEGEND;
    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="12">"#
        ),
        "<title>Thenar and GCC as ratios to llc</title>".to_owned(),
        r#"<rect width="100%" height="100%" fill="white"/>"#.to_owned(),
    ];
    parts.extend(all.iter().enumerate().map(|(row, it)| text(8, TOP + row * ROW + BAR / 2, &it.setting.to_string())));
    for (index, measure) in PANELS.iter().enumerate() {
        let (left, ratios) = (LEFT + index * PANEL, Vec::from_iter(all.iter().map(|results| measure.ratios(results))));
        let largest = ratios.iter().flat_map(|it| [Some(it.thenar), it.gcc]).flatten().fold(1.0, f64::max);
        let length = |ratio: f64| (ratio / largest * LONGEST).round() as usize;
        parts.push(text(left, TOP - 2 * BAR, measure.title));
        for (row, ratio) in ratios.iter().enumerate() {
            for (y, ratio, colour) in [(0, Some(ratio.thenar), THENAR_COLOUR), (BAR, ratio.gcc, GCC_COLOUR)] {
                let Some(ratio) = ratio else { continue };
                let y = TOP + row * ROW + y;
                parts.push(bar(left, y, length(ratio), colour));
                parts.push(text(left + length(largest) + 6, y, &format!("{ratio:.3}")));
            }
        }
        let (x, top) = (left + length(1.0), TOP - BAR / 2);
        parts.push(format!(r#"<path d="M{x} {top}V{}" stroke="black" stroke-dasharray="3"/>"#, bottom - BAR / 2));
    }
    for (x, name, colour) in [(LEFT, "Thenar", THENAR_COLOUR), (LEFT + PANEL / 3, "GCC", GCC_COLOUR)] {
        parts.extend([bar(x, bottom, BAR, colour), text(x + BAR + 4, bottom, name)]);
    }
    parts.push(text(LEFT + PANEL, bottom, "The dashed line is llc. Shorter is better."));
    parts.join("\n") + "\n</svg>\n"
}

fn bar(x: usize, y: usize, length: usize, colour: &str) -> String {
    format!(r#"<rect x="{x}" y="{y}" width="{length}" height="{BAR}" fill="{colour}"/>"#)
}

/// Text beside a bar whose top is at `y`.
fn text(x: usize, y: usize, words: &str) -> String {
    format!(r#"<text x="{x}" y="{}">{words}</text>"#, y + BAR - 3)
}
