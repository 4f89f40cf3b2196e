//! Compiles `.isle` pattern files to Rust.
