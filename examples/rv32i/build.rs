//! Compiles the pattern files to Rust.

fn main() -> std::process::ExitCode {
    isel_dsl::build(&["patterns"])
}
