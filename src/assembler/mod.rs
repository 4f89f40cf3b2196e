//! The assembler, for inline and module-level assembly. `docs/assembly.md` says what it accepts.
//!
//! It has no table of instructions: it reads the syntax of the instruction records backwards, and encodes with their
//! encoders. A module without assembly runs none of it.
//!
//! | Stage | Files |
//! |---|---|
//! | Operands into the text | `template` |
//! | Text to items | `source`, `reader`, `expansion`, `directive`, `expression` |
//! | An instruction to its forms | `instruction`, `spelling`, `syntax` |
//! | Sizes and addresses | `place`, and `function` among compiled code |
//! | Bytes and text | `emit` |

mod directive;
mod emit;
mod expansion;
mod expression;
mod function;
mod instruction;
mod place;
mod program;
mod reader;
mod source;
mod spelling;
mod stack_map;
mod syntax;
mod template;

use thenar_codegen::error::{Error, Result, SourcePos};
use thenar_codegen::ir::Module;
use thenar_codegen::legalise::WORD_BYTES;
use thenar_codegen::object::Assembled;
use thenar_codegen::tables::Predicates;

use crate::generated::{TABLES, predicate};
use crate::options::Options;
use crate::subtarget::{Subtarget, SubtargetKey};
pub(crate) use function::{assemble_function, note_labels};
use reader::Reader;
pub(crate) use reader::Scope;
use source::Failure;
pub(crate) use spelling::with_status_fields;
pub(crate) use stack_map::{assemble_stack_maps, call_bytes, location_kind};
pub(crate) use syntax::{member_named, register_named};

/// The size of the smallest instruction.
fn instruction_bytes(thumb: bool) -> u32 {
    if thumb { 2 } else { WORD_BYTES }
}

/// Assembles the module's `module asm`, and gives what its functions' assembly may use of it. `subtarget` counts
/// unless the assembly names its own.
pub(crate) fn assemble_module(
    module: &Module<'_>,
    subtarget: &Subtarget,
    options: &Options,
    with_text: bool,
) -> Result<(Assembled, Scope)> {
    let named = SubtargetKey::of_assembly(module).map(|key| Subtarget::new(subtarget.triple, key, options));
    let named = named.transpose().map_err(|error| error.or_at(module.asm[0].1))?;
    let subtarget = named.as_ref().unwrap_or(subtarget);
    let mut predicates = subtarget.machine.predicates;
    predicates.set(predicate::IsThumb, subtarget.triple.thumb || subtarget.has(predicate::NoARM));
    (TABLES.derive)(&mut predicates);
    let source = module.asm.iter().map(|(text, _)| &**text).collect::<Vec<_>>().join("\n");
    assemble_text(&source, "module", predicates, with_text).map_err(|(line, cause)| {
        let mut lines =
            module.asm.iter().flat_map(|(text, pos)| (0..text.split('\n').count()).map(|number| (*pos, number)));
        let (pos, within) = lines.nth(line.number).unwrap_or((SourcePos::NONE, 0));
        error_in_line(module.line_of_string(pos, within), &source, line.number, &cause)
    })
}

/// Assembles a text that stands alone. `name` keeps its own labels apart from others.
fn assemble_text(
    source: &str,
    name: &str,
    predicates: Predicates,
    with_text: bool,
) -> Result<(Assembled, Scope), Failure> {
    let outer = Scope::default();
    let mut reader = Reader::new(label_prefix(name), ".text", predicates, &outer);
    reader.read(source, 0)?;
    let (mut program, scope) = reader.finish()?;
    program.place()?;
    Ok((program.assembled(0, with_text)?, scope))
}

fn label_prefix(name: impl std::fmt::Display) -> String {
    format!("{}asm.{name}.", program::PRIVATE_PREFIX)
}

fn error_in_line(pos: SourcePos, source: &str, number: usize, cause: &str) -> Error {
    let line = source.split('\n').nth(number).unwrap_or_default().trim().replace('\t', " ");
    Error::at(pos, format!("line {} of the assembly, `{line}`: {cause}", number + 1))
}
