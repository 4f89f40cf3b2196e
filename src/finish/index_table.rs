//! A function's entry in `.ARM.exidx` (EHABI32, 6), as bytes and as directives. One with landing pads is in the generic
//! model (7.2), and any other in the compact model (7.3).

use std::fmt::{self, Write};

use thenar_codegen::ir::Module;
use thenar_codegen::mir::Symbol;
use thenar_codegen::object::constants::{self as elf, RelocationType, SectionFlags, SectionType};
use thenar_codegen::object::{Attachment, Relocation, SymbolName, Target};

use super::handlers::HandlerData;
use crate::frame::Unwind;

const CANNOT_UNWIND: u32 = 1;
const COMPACT: u8 = 0x80;
const FINISH: u8 = 0xb0;
const WORD: usize = 4;
const PERSONALITIES: [&str; 2] = ["__aeabi_unwind_cpp_pr0", "__aeabi_unwind_cpp_pr1"];

/// All that the unwinder is told of a function.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub unwind: &'a Unwind,
    pub handlers: Option<&'a HandlerData>,
}

/// The index entry, and then the table entry if the instructions do not fit in that.
pub(super) fn attachments(Entry { unwind, handlers }: Entry<'_>) -> Vec<Attachment> {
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
    let mut table = section(".ARM.extab", elf::SHT_PROGBITS, elf::SHF_ALLOC);
    if let Some(HandlerData { personality, bytes, types }) = handlers {
        table.relocations.push(relocation(0, Target::Symbol(*personality), elf::R_ARM_PREL31));
        table.bytes = [&[0; WORD], &*words(&[(instructions.len() / WORD) as u8], instructions), bytes].concat();
        for info in types {
            let at = table.bytes.len();
            table.relocations.extend(info.map(|info| relocation(at, Target::Symbol(info), elf::R_ARM_TARGET2)));
            table.bytes.resize(at + WORD, 0);
        }
    } else {
        let long = instructions.len() >= WORD;
        let personality = Target::Symbol(Symbol::Runtime(PERSONALITIES[usize::from(long)]));
        index.relocations.insert(0, relocation(0, personality, elf::R_ARM_NONE));
        if !long {
            index.bytes.extend(words(&[COMPACT], instructions));
            return vec![index];
        }
        table.bytes = words(&[COMPACT | 1, ((instructions.len() + 1) / WORD) as u8], instructions);
        // A zero ends the list of descriptors, which is empty.
        table.bytes.extend([0; WORD]);
    }
    index.bytes.resize(2 * WORD, 0);
    index.relocations.push(relocation(WORD, Target::Attachment(1), elf::R_ARM_PREL31));
    vec![index, table]
}

/// `header` and then `instructions` in whole words, each with its first byte highest.
fn words(header: &[u8], instructions: &[u8]) -> Vec<u8> {
    let mut bytes = [header, instructions].concat();
    bytes.resize(bytes.len().next_multiple_of(WORD), FINISH);
    bytes.chunks_mut(WORD).for_each(<[u8]>::reverse);
    bytes
}

/// The directives that end the function's text, which starts with `.fnstart`.
pub(super) fn write_directives(
    Entry { unwind, handlers }: Entry<'_>,
    module: &Module<'_>,
    out: &mut String,
) -> fmt::Result {
    match unwind {
        Unwind::Refuse => out.push_str("\t.cantunwind\n"),
        Unwind::By(instructions) if instructions.is_empty() => {}
        Unwind::By(instructions) => {
            out.push_str("\t.unwind_raw\t0");
            instructions.iter().try_for_each(|byte| write!(out, ", {byte:#04x}"))?;
            out.push('\n');
        }
    }
    if let Some(HandlerData { personality, bytes, types }) = handlers {
        writeln!(out, "\t.personality\t{}\n\t.handlerdata", SymbolName(module, *personality))?;
        for [a, b, c, d] in bytes.as_chunks::<WORD>().0 {
            writeln!(out, "\t.byte\t{a}, {b}, {c}, {d}")?;
        }
        for info in types {
            match *info {
                Some(info) => writeln!(out, "\t.long\t{}(target2)", SymbolName(module, info))?,
                None => out.push_str("\t.long\t0\n"),
            }
        }
    }
    out.write_str("\t.fnend\n")
}
