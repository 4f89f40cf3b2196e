//! Compiles a copy of the example's pattern files without the rule `keep_low_bits`.

use std::error::Error;
use std::fs;
use std::path::PathBuf;

const PATTERNS: &str = "../../examples/rv32i/patterns";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={PATTERNS}");
    let mut copy = String::new();
    for entry in fs::read_dir(PATTERNS)? {
        let text = fs::read_to_string(entry?.path())?;
        copy.extend(text.split_inclusive('\n').filter(|line| !line.starts_with("rule keep_low_bits:")));
    }
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    fs::write(folder.join("copy.isle"), copy)?;
    let rust = isel_dsl::compile(&[folder.join("copy.isle")]).map_err(|mistakes| mistakes.to_string())?;
    Ok(fs::write(folder.join("generated.rs"), rust)?)
}
