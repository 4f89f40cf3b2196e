//! Compiles the pattern files to Rust, together with those that `THENAR_PATTERNS` names.

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

/// Folders or files, separated as in `PATH`.
const EXTRA: &str = "THENAR_PATTERNS";

fn main() -> ExitCode {
    println!("cargo::rerun-if-env-changed={EXTRA}");
    let extra = env::var_os(EXTRA).unwrap_or_default();
    let mut paths: Vec<PathBuf> = env::split_paths(&extra).filter(|path| !path.as_os_str().is_empty()).collect();
    // A build script runs in its own package's folder, which is not where the user is.
    if let Some(path) = paths.iter().find(|path| path.is_relative()) {
        eprintln!("error: {EXTRA} has the relative path `{}`; give an absolute one", path.display());
        return ExitCode::FAILURE;
    }
    let is_static = env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if !is_static && env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        // Relocating the generated tables would be a third of the time that a command takes for a small file.
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    paths.insert(0, "patterns".into());
    isel_dsl::build(&paths)
}
