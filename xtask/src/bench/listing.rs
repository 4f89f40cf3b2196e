//! One function's disassembly beside llc's, with the runs and the cycles of each block.

use std::collections::HashSet;

use super::Results;
use super::profile::{Count, Profile};
use super::tables::grouped;
use crate::{Result, command};

/// An instruction, or a word of data.
struct Line {
    address: u64,
    text: String,
    /// Where it branches to, if that is in the function.
    target: Option<u64>,
    count: Count,
}

/// The listing of `name` in each program that has it.
pub fn side_by_side(results: &Results, name: &str) -> Result<String> {
    let mut text = String::new();
    for program in results.programs.iter().filter(|program| program.thenar.profile.functions.contains_key(name)) {
        let (left, right) =
            (column("Thenar", &program.thenar.profile, name)?, column("llc", &program.llc.profile, name)?);
        let width = left.iter().map(String::len).max().unwrap_or_default();
        text += &format!("{name} of {} on {}\n\n", program.name, results.setting);
        for row in 0..left.len().max(right.len()) {
            let [left, right] = [&left, &right].map(|column| column.get(row).map_or_default(String::as_str));
            text += format!("{left:width$}  |  {right}").trim_end();
            text.push('\n');
        }
    }
    if text.is_empty() { Err(format!("no linked program has a function `{name}`").into()) } else { Ok(text) }
}

fn column(compiler: &str, profile: &Profile, name: &str) -> Result<Vec<String>> {
    let (bytes, cycles) = (grouped(profile.bytes_of(name)), grouped(profile.cycles_in(name)));
    let mut rows = vec![format!("{compiler}: {bytes} bytes, {cycles} cycles")];
    for range in profile.ranges(name) {
        let lines = disassemble(profile, range.start, range.end)?;
        let targets: HashSet<u64> = lines.iter().filter_map(|line| line.target).collect();
        // A block ends at a branch, before the target of one, and wherever else the number of runs changes.
        let goes_on = |last: &Line, next: &Line| {
            last.target.is_none() && !targets.contains(&next.address) && last.count.runs == next.count.runs
        };
        for block in lines.chunk_by(goes_on) {
            let (runs, cycles) = (block[0].count.runs, block.iter().map(|line| line.count.cycles).sum());
            let counts =
                if runs == 0 { String::new() } else { format!(" {} runs, {} cycles", grouped(runs), grouped(cycles)) };
            rows.push(format!("+{:#x}:{counts}", block[0].address - range.start));
            rows.extend(block.iter().map(|line| format!("    {}", line.text)));
        }
    }
    Ok(rows)
}

fn disassemble(profile: &Profile, start: u64, end: u64) -> Result<Vec<Line>> {
    let mut objdump = command!("llvm-objdump-22", "-d", "--no-show-raw-insn", "--no-print-imm-hex", &profile.program);
    let output = objdump.args([format!("--start-address={start}"), format!("--stop-address={end}")]).output()?;
    if !output.status.success() {
        return Err(format!("llvm-objdump-22 failed\n{}", String::from_utf8_lossy(&output.stderr)).into());
    }
    let line = |line: &str| {
        let (address, rest) = line.split_once(':')?;
        let address = u64::from_str_radix(address.trim(), 16).ok()?;
        // Data has its bytes before the first tab, and a comment starts with `@`.
        let text = rest.split_once('\t')?.1.split('@').next()?.trim().replace('\t', " ");
        let count = profile.counts.get(&address).copied().unwrap_or_default();
        // A branch ends in `0xADDRESS <SYMBOL+OFFSET>`.
        let branch = text.split_once(" <").and_then(|(before, symbol)| Some((before.rsplit_once("0x")?, symbol)));
        let Some(((head, digits), symbol)) = branch else { return Some(Line { address, text, target: None, count }) };
        let target = u64::from_str_radix(digits, 16).ok().filter(|target| (start..end).contains(target));
        let place = target.map_or(symbol.trim_end_matches('>').to_owned(), |target| format!("+{:#x}", target - start));
        Some(Line { address, text: format!("{head}{place}"), target, count })
    };
    Ok(String::from_utf8(output.stdout)?.lines().filter_map(line).collect())
}
