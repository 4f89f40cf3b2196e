//! Runs llvm-mc on many samples at once. Each lies in a slot of its own, so one of the wrong size moves no other.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::process::Command;

use object::read::elf::ElfFile32;
use object::{LittleEndian, Object, ObjectSection, RelocationFlags};

use crate::samples::{Encoding, Sample};

const SLOT_BYTES: usize = 32;

/// The lines of one sample: itself, and the rest of its slot.
const SLOT_LINES: usize = 2;

/// The encoding of each sample, or llvm-mc's reason to refuse it.
pub fn assemble(triple: &str, cpu: &str, samples: &[Sample]) -> Vec<Result<Encoding, String>> {
    let folder = tempfile::tempdir().unwrap();
    let mut refused = BTreeMap::new();
    // There is an object only when no line is refused, so those are left out of the next run.
    loop {
        std::fs::write(folder.path().join("samples.s"), source(samples, &refused)).unwrap();
        let output = Command::new("llvm-mc-22")
            .args([&format!("-triple={triple}"), &format!("-mcpu={cpu}"), "-filetype=obj", "--no-warn"])
            .args(["samples.s", "-o", "samples.o"])
            .current_dir(folder.path())
            .output()
            .expect("llvm-mc-22 must be installed");
        if output.status.success() {
            break;
        }
        let messages = String::from_utf8_lossy(&output.stderr);
        let before = refused.len();
        refused.extend(messages.lines().filter_map(error_in_slot));
        assert!(refused.len() > before, "llvm-mc-22 failed for {cpu}:\n{messages}");
    }

    let bytes = std::fs::read(folder.path().join("samples.o")).unwrap();
    let file = ElfFile32::<LittleEndian>::parse(&*bytes).unwrap();
    let section = file.section_by_name(".text").unwrap();
    let code = section.data().unwrap();
    let relocations: BTreeMap<u64, RelocationFlags> =
        section.relocations().map(|(at, entry)| (at, entry.flags())).collect();
    let outcome = |(slot, sample): (usize, &Sample)| {
        if let Some(message) = refused.remove(&slot) {
            return Err(message);
        }
        let start = slot * SLOT_BYTES + sample.offset as usize;
        let relocation = match relocations.get(&(start as u64)) {
            Some(RelocationFlags::Elf { r_type }) => r_type.0 as u8,
            _ => 0,
        };
        Ok(Encoding { bytes: code[start..start + sample.bytes()].to_vec(), relocation })
    };
    samples.iter().enumerate().map(outcome).collect()
}

fn source(samples: &[Sample], refused: &BTreeMap<usize, String>) -> String {
    let mut text = String::from(".Lstart: ");
    for (slot, sample) in samples.iter().enumerate() {
        let (it, inst) = (sample.it_instruction(), sample.text(&format!(".L{slot}")));
        match it {
            _ if refused.contains_key(&slot) => write!(text, ".space {SLOT_BYTES}"),
            Some(it) => write!(text, ".space {}; {it}; {inst}", sample.offset - 2),
            None => write!(text, ".space {}; {inst}", sample.offset),
        }
        .unwrap();
        // Four instructions of any kind end an IT block that the sample has opened, or has left open by being refused.
        let filler = if sample.thumb && !refused.contains_key(&slot) { ".inst.n 0, 0, 0, 0;" } else { "" };
        writeln!(text, "\n{filler} .balign {SLOT_BYTES}, 0").unwrap();
    }
    // llvm-mc takes only a bare symbol as a label, and would substitute one that it knew already.
    for (slot, sample) in samples.iter().enumerate() {
        writeln!(text, ".set .L{slot}, .Lstart + {} + {}", slot * SLOT_BYTES, sample.label_address()).unwrap();
    }
    text
}

/// Reads `samples.s:LINE:COLUMN: error: MESSAGE`.
fn error_in_slot(message: &str) -> Option<(usize, String)> {
    let (place, reason) = message.split_once(": error: ")?;
    let line: usize = place.split(':').nth(1)?.parse().ok()?;
    Some(((line - 1) / SLOT_LINES, reason.into()))
}
