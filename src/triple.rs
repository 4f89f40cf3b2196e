//! Target triples. Only little-endian 32-bit Arm with ELF and the EABI is accepted.

use thenar_codegen::error::{Error, Result};
use thenar_codegen::tables::Core;

use crate::generated::TABLES;

/// What a triple says.
#[derive(Clone, Copy, Debug)]
pub struct Triple {
    /// `None` for a bare `arm` or `thumb`, where the core decides.
    pub architecture: Option<&'static Core>,
    /// Functions are Thumb unless they say otherwise.
    pub thumb: bool,
    /// The system is Linux.
    pub linux: bool,
    /// The environment is `gnueabi` or `musleabi`, with or without `hf`.
    pub gnu: bool,
    /// The environment ends in `hf`.
    pub hard_float: bool,
}

/// The beginnings of the systems and environments that have another object format.
const NOT_ELF: [&str; 11] =
    ["apple", "darwin", "ios", "macos", "tvos", "watchos", "macho", "windows", "win32", "coff", "uefi"];

impl Triple {
    /// Reads a triple such as `thumbv7em-none-eabihf`.
    pub fn parse(text: &str) -> Result<Triple> {
        let refuse = |cause: &str| Error::new(format!("the triple `{text}` is not supported: {cause}"));
        let mut parts = text.split('-');
        let machine = parts.next().unwrap_or_default();
        let has = |prefix: &str| parts.clone().any(|part| part.starts_with(prefix));
        let version = machine.strip_prefix("thumb").or(machine.strip_prefix("arm"));
        let version = version.filter(|rest| !rest.starts_with("64")).ok_or_else(|| refuse("it is not 32-bit Arm"))?;
        if version.starts_with("eb") || version.ends_with("eb") {
            return Err(refuse("it is big-endian"));
        }
        if NOT_ELF.into_iter().any(has) {
            return Err(refuse("its object format is not ELF"));
        }
        let version = match version {
            "v7" | "v7l" | "v7hl" | "v7neon" => "v7a",
            "v8" | "v8l" => "v8a",
            other => other,
        };
        let architecture =
            TABLES.architectures.iter().find(|core| core.name.replace('-', "").strip_prefix("arm") == Some(version));
        if architecture.is_none() && !version.is_empty() {
            let old = ["v2", "v3", "v4", "v5", "v6"].iter().any(|old| version.starts_with(old));
            return Err(refuse(if old { "its architecture is older than v6-M" } else { "unknown architecture" }));
        }
        Ok(Triple {
            architecture,
            thumb: machine.starts_with("thumb"),
            linux: has("linux"),
            gnu: has("gnueabi") || has("musleabi"),
            hard_float: parts.clone().any(|part| part.ends_with("hf")),
        })
    }
}
