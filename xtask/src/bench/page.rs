//! Writes the figures into `docs/performance.md`, between its two markers, and the chart beside it.

use std::fs;

use super::{Results, chart, tables};
use crate::toolchain::{self, LLC};
use crate::{Result, command, root};

const START: &str = "<!-- `cargo xtask bench --publish` writes from here -->";
const END: &str = "<!-- to here -->";

pub fn publish(all: &[Results]) -> Result {
    let path = root().join("docs/performance.md");
    let page = fs::read_to_string(&path)?;
    let parts = page.split_once(START).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let (before, after) = parts.ok_or_else(|| format!("{} lacks its markers", path.display()))?;
    let first = all.first().ok_or("nothing was measured")?.setting.target;
    let settings = Vec::from_iter(all.iter().map(|it| format!("{}:{}", it.setting.target.name, it.setting.level)));
    let llc = String::from_utf8(command!(LLC, "--version").output()?.stdout)?;
    let llc = llc.split_once("version ").and_then(|(_, rest)| rest.lines().next()).ok_or("llc names no version")?;
    let gcc = String::from_utf8(toolchain::gcc(first).arg("-dumpversion").output()?.stdout)?;
    let mut sections = vec![
        format!(
            "From `cargo xtask bench --on {}`,\nwith LLVM {llc} and GCC {}, on {}.\n",
            settings.join(","),
            gcc.trim(),
            processor()?
        ),
        "![Thenar and GCC as ratios to llc](performance.svg)\n".to_owned(),
        tables::summary(all),
    ];
    sections.extend(all.iter().filter(|results| results.setting.target.name == first.name).map(tables::by_program));
    fs::write(path.with_extension("svg"), chart::svg(all))?;
    Ok(fs::write(path, format!("{before}{START}\n\n{}\n{END}{after}", sections.join("\n")))?)
}

fn processor() -> Result<String> {
    let description = fs::read_to_string("/proc/cpuinfo")?;
    let model = description.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    Ok(format!("one core of {}", model.map_or(std::env::consts::ARCH, |(_, name)| name)))
}
