//! Installs the outside tools from Debian's packages.

use std::process::Command;

use crate::shell::run_in_view;
use crate::{Result, command};

/// Every package that the tests and tasks need.
pub const PACKAGES: [&str; 12] = [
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
    "z3",
];

/// Installs the packages that are missing, through `sudo` unless the user is root. With none missing it does nothing.
pub fn install_missing() -> Result {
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
    let missing: Vec<&str> = PACKAGES.into_iter().filter(|package| !is_installed(package)).collect();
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
