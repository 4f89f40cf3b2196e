//! Installs the outside tools from Debian's packages, and the source of Rust's libraries with rustup.

use std::path::Path;
use std::process::Command;

use crate::shell::run_in_view;
use crate::{Result, command};

/// Every package that the tests and tasks need.
pub const PACKAGES: &[&str] = &[
    "clang-22",
    "llvm-22",
    "llvm-22-tools",
    "lld-22",
    "qemu-user",
    "qemu-system-arm",
    "gcc-arm-none-eabi",
    "picolibc-arm-none-eabi",
    "gcc-arm-linux-gnueabihf",
    "libc6-dev-armhf-cross",
    "gdb-multiarch",
    "g++-arm-linux-gnueabihf",
    "make",
    "cmake",
    "ccache",
    "z3",
    "time",
    "libstb-dev",
];

/// Installs what is missing. With nothing missing it does nothing.
pub fn install_missing() -> Result {
    install_packages()?;
    install_rust_source()
}

fn install_rust_source() -> Result {
    let sysroot = String::from_utf8(command!("rustc", "--print=sysroot").output()?.stdout)?;
    if Path::new(sysroot.trim_end()).join("lib/rustlib/src/rust/library").exists() {
        return Ok(());
    }
    let hint = |error| format!("{error}; the tests need the source of Rust's libraries, `rust-src`").into();
    run_in_view(&mut command!("rustup", "component", "add", "rust-src")).map_err(hint)
}

/// Goes through `sudo` unless the user is root.
fn install_packages() -> Result {
    let listing =
        command!("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}\n").args(PACKAGES).output();
    let listing = listing.map_err(|error| {
        format!(
            "cannot ask dpkg ({error}); install the like of {} and run `cargo test --workspace`",
            PACKAGES.join(" ")
        )
    })?;
    let listing = String::from_utf8(listing.stdout)?;
    let is_installed = |package: &str| listing.lines().any(|line| line.strip_prefix("installed ") == Some(package));
    let missing: Vec<&str> = PACKAGES.iter().copied().filter(|package| !is_installed(package)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("Installing {}", missing.join(" "));
    let is_root = command!("id", "-u").output()?.stdout == b"0\n";
    let apt = || {
        let mut apt = Command::new(if is_root { "env" } else { "sudo" });
        apt.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet"]);
        apt
    };
    run_in_view(apt().arg("update"))?;
    run_in_view(apt().args(["install", "--yes", "--no-install-recommends"]).args(missing))
}
