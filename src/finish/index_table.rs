//! A function's entry in `.ARM.exidx`, in the compact model (EHABI32, 6 and 7.3), as bytes and as directives.

use std::fmt::{self, Write};

use thenar_codegen::mir::Symbol;
use thenar_codegen::object::constants::{self as elf, RelocationType, SectionFlags, SectionType};
use thenar_codegen::object::{Attachment, Relocation, Target};

use crate::frame::Unwind;

const CANNOT_UNWIND: u32 = 1;
const COMPACT: u8 = 0x80;
const FINISH: u8 = 0xb0;
const WORD: usize = 4;
const PERSONALITIES: [&str; 2] = ["__aeabi_unwind_cpp_pr0", "__aeabi_unwind_cpp_pr1"];

/// The index entry, and then the table entry if the instructions do not fit in that.
pub(super) fn attachments(unwind: &Unwind) -> Vec<Attachment> {
    let relocation =
        |offset: usize, target, kind: RelocationType| Relocation { offset: offset as u32, target, kind: kind.0 as u8 };
    let section = |section, kind: SectionType, flags: SectionFlags| Attachment {
        section,
        section_type: kind.0,
        flags: flags.0 as u32,
        follows_code: true,
        align: WORD as u32,
        ..Attachment::default()
    };
    let mut index = section(".ARM.exidx", elf::SHT_ARM_EXIDX, elf::SHF_ALLOC | elf::SHF_LINK_ORDER);
    index.bytes.resize(WORD, 0);
    index.relocations.push(relocation(0, Target::Code, elf::R_ARM_PREL31));
    let Unwind::By(instructions) = unwind else {
        index.bytes.extend(CANNOT_UNWIND.to_le_bytes());
        return vec![index];
    };
    let long = instructions.len() >= WORD;
    let personality = Target::Symbol(Symbol::Runtime(PERSONALITIES[usize::from(long)]));
    index.relocations.insert(0, relocation(0, personality, elf::R_ARM_NONE));
    let mut bytes = vec![COMPACT | u8::from(long)];
    bytes.extend(long.then(|| ((instructions.len() + 1) / WORD) as u8));
    bytes.extend_from_slice(instructions);
    bytes.resize(bytes.len().next_multiple_of(WORD), FINISH);
    // Each word holds its first instruction in its highest byte.
    bytes.chunks_mut(WORD).for_each(<[u8]>::reverse);
    if !long {
        index.bytes.extend(bytes);
        return vec![index];
    }
    index.bytes.resize(2 * WORD, 0);
    index.relocations.push(relocation(WORD, Target::Attachment(1), elf::R_ARM_PREL31));
    // A zero ends the list of descriptors, which is empty.
    bytes.resize(bytes.len() + WORD, 0);
    vec![index, Attachment { bytes, ..section(".ARM.extab", elf::SHT_PROGBITS, elf::SHF_ALLOC) }]
}

/// The directives that end the function's text, which starts with `.fnstart`.
pub(super) fn write_directives(unwind: &Unwind, out: &mut String) -> fmt::Result {
    match unwind {
        Unwind::Refuse => out.push_str("\t.cantunwind\n"),
        Unwind::By(instructions) if instructions.is_empty() => {}
        Unwind::By(instructions) => {
            out.push_str("\t.unwind_raw\t0");
            instructions.iter().try_for_each(|byte| write!(out, ", {byte:#04x}"))?;
            out.push('\n');
        }
    }
    out.write_str("\t.fnend\n")
}
