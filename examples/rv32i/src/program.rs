//! Joins the functions into a static executable. There is no data: a program keeps its variables on the stack.

use std::collections::HashMap;

use object::write::elf::{FileHeader, ProgramHeader, Writer};
use object::{Endianness, elf};
use thenar_codegen::error::{Error, Result};
use thenar_codegen::ir::{GlobalId, Module};
use thenar_codegen::layout::Layout;
use thenar_codegen::mir::{Cond, Inst, Opcode, Origin, Reg, Symbol, SymbolRef};
use thenar_codegen::tables::{Machine, Properties};

use crate::generated::{TABLES, opcode, reg};

/// Where the file is loaded, and where its code starts in it.
const BASE: u32 = 0x1_0000;
const CODE_OFFSET: u32 = 0x100;
const PAGE_BYTES: u64 = 0x1000;
/// How far `jal` reaches.
const MAX_CODE_BYTES: u32 = 1 << 20;
/// The size of the three instructions at the entry.
const START_BYTES: u32 = 12;
/// Linux's number for `exit`.
const EXIT: u32 = 93;

pub(crate) fn link(module: &Module<'_>, machine: &Machine, functions: &[(GlobalId, Layout)]) -> Result<Vec<u8>> {
    let (entry, mut addresses) = (BASE + CODE_OFFSET, HashMap::new());
    let mut end = entry + START_BYTES;
    for (global, layout) in functions {
        addresses.insert(&*module.globals[*global].name, end);
        end += layout.offsets.last().expect("the last offset is the size");
        if end - entry > MAX_CODE_BYTES {
            return Err(Error::new("the program is larger than 1 MiB"));
        }
    }
    let find = |name: &str| {
        addresses.get(name).copied().ok_or_else(|| Error::new(format!("the module defines no function `{name}`")))
    };
    let address = |reference: &SymbolRef| {
        let name = match reference.symbol {
            Symbol::Global(index) => &module.globals[GlobalId(index)].name,
            Symbol::Runtime(name) => name,
            Symbol::BlockAddress(_) | Symbol::Shared(_) => {
                return Err(Error::new("the address of a block is not supported"));
            }
        };
        Ok(find(name)?.wrapping_add_signed(reference.addend))
    };

    let mut code = Vec::new();
    let start: [(Opcode, &[u32]); 3] =
        [(opcode::CALL, &[find("main")?]), (opcode::LI, &[Reg::from(reg::a7).0, EXIT]), (opcode::ECALL, &[])];
    for (opcode, operands) in start {
        let inst = Inst::new(opcode, operands, Origin::default());
        code.extend((TABLES.encode)(opcode, 0, &inst.ops, Cond::ALWAYS, entry + code.len() as u32).to_le_bytes());
    }
    for (global, layout) in functions {
        let symbols: Result<Vec<u32>> = layout.line.resources.symbols.iter().map(address).collect();
        let (symbols, own) =
            (symbols.map_err(|error| error.or_at(module.globals[*global].pos))?, entry + code.len() as u32);
        for (index, inst) in layout.line.insts.iter().enumerate().filter(|(_, inst)| inst.opcode != Opcode::LABEL) {
            // A call subtracts its own offset in the function, so its target must count from the function too.
            let from = if machine.info(inst.opcode).is(Properties::CALL) { own } else { 0 };
            layout.encode(machine, index, |symbol| symbols[symbol.0 as usize].wrapping_sub(from), &mut code);
        }
    }
    executable(&code).map_err(|error| Error::new(error.to_string()))
}

fn executable(code: &[u8]) -> object::write::Result<Vec<u8>> {
    let (mut file, size) = (Vec::new(), u64::from(CODE_OFFSET) + code.len() as u64);
    let mut writer = Writer::new(Endianness::Little, false, &mut file);
    writer.reserve_file_header();
    writer.reserve_program_headers(1);
    writer.write_file_header(&FileHeader {
        e_type: elf::ET_EXEC,
        e_machine: elf::EM_RISCV,
        e_entry: (BASE + CODE_OFFSET).into(),
        ..FileHeader::default()
    })?;
    writer.write_align_program_headers();
    writer.write_program_header(&ProgramHeader {
        p_type: elf::PT_LOAD,
        p_flags: elf::PF_R | elf::PF_X,
        p_offset: 0,
        p_vaddr: BASE.into(),
        p_paddr: BASE.into(),
        p_filesz: size,
        p_memsz: size,
        p_align: PAGE_BYTES,
    });
    writer.pad_until(CODE_OFFSET.into());
    writer.write(code);
    Ok(file)
}
