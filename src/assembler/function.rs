//! Inline assembly and patch points among a function's compiled code.
//!
//! All the texts of a function are one program, so they share labels. To the layout each is data of its exact size, which
//! nothing splits. That size can depend on addresses, so the two are placed in turn until they agree.

use std::fmt::Write;
use std::ops::Range;

use thenar_codegen::error::{Error, Result};
use thenar_codegen::layout::{Data, DataId, Layout, Line, label};
use thenar_codegen::mir::{Block, EmbeddedKind, Exit, Function, Inst, Opcode, SiteKind};
use thenar_codegen::object::{FunctionCode, Quoted};

use super::program::{Definition, ItemKind, Location, NameId, Program};
use super::reader::Reader;
use super::source::{self, Failure};
use super::template::Operands;
use super::{error_in_line, instruction_bytes, label_prefix, stack_map};
use crate::finish::{self, Linear};
use crate::generated::{opcode, predicate};
use crate::options::FileType;
use crate::pipeline::Job;

/// Until this round a text may shrink too. Afterwards no-ops make up for that, so the rounds end.
const EXACT_ROUNDS: u32 = 8;
const MAX_ROUNDS: u32 = 64;

/// Tells each `asm goto` of a function, whose blocks are final, where its labels are.
pub(crate) fn note_labels(function: &mut Function) {
    if function.resources.embedded.is_empty() {
        return;
    }
    for data in function.order.iter().map(|&block| &function.blocks[block]).filter(|data| data.exit == Exit::Site) {
        if let Some(inst) = data.insts.last().filter(|inst| inst.opcode == opcode::EMBEDDED)
            && let SiteKind::Target(index) = function.sites[inst.site()].kind
            && let EmbeddedKind::Assembly { labels, .. } = &mut function.resources.embedded[index as usize].kind
        {
            *labels = data.edges[1..].iter().map(|edge| edge.target).collect();
        }
    }
}

/// One piece of assembly in the line.
struct Text {
    /// The pseudo that stood for it.
    inst: Inst,
    /// Its index in the function's `embedded`.
    embedded: usize,
    source: String,
    data: DataId,
    /// The label directly before it.
    start: Block,
    /// Its items, from the one for the compiled code before it to its end.
    items: Range<usize>,
    /// The size that the layout knows.
    bytes: u32,
    /// The labels of `asm goto`.
    labels: Vec<(NameId, Block)>,
    /// They are those of jumps directly behind the text, as its own branches do not reach.
    has_relays: bool,
}

struct Embedder<'a> {
    job: &'a Job<'a>,
    line: Line,
    texts: Vec<Text>,
    thumb: bool,
}

/// The code of a function that has assembly or patch points.
pub(crate) fn assemble_function(mut linear: Linear, job: &Job<'_>) -> Result<FunctionCode> {
    let (with_text, thumb) = (job.options.file_type == FileType::Assembly, job.subtarget.has(predicate::IsThumb));
    let mut embedder = Embedder { job, line: std::mem::take(&mut linear.line), texts: Vec::new(), thumb };
    let mut program = embedder.read().map_err(|failure| embedder.error(failure))?;
    let layout = embedder.settle(&mut program)?;
    let assembled = program.assembled(1, with_text).map_err(|failure| embedder.error(failure))?;
    let mut stack_map = Vec::new();
    for text in &embedder.texts {
        let (start, items) = (layout.labels[text.start], text.items.start + 1..text.items.end);
        let mut run = program.emit(0, items, Some(thumb), with_text).map_err(|failure| embedder.error(failure))?;
        for &(id, block) in text.labels.iter().filter(|_| with_text) {
            let distance = layout.labels[block].wrapping_sub(start) as i32;
            run.text.insert_str(0, &format!("\t.set\t{}, . + {distance}\n", Quoted("", &program.symbols[id].name)));
        }
        embedder.line.data[text.data] = Data::Assembled(Box::new(run));
        let (embedded, site) =
            (&embedder.line.resources.embedded[text.embedded], &embedder.line.sites[text.inst.site()]);
        stack_map.extend(stack_map::record(&embedded.kind, site, start));
    }
    linear.line = embedder.line;
    let code = finish::assemble(linear, job.subtarget, job.module, job.global, with_text)?;
    let align = code.align.max(program.sections[0].align);
    Ok(FunctionCode { align, assembled: Some(Box::new(assembled)), stack_map, ..code })
}

impl Embedder<'_> {
    fn error(&self, (line, cause): Failure) -> Error {
        let Some(text) = self.texts.get(line.text) else { return Error::new(cause) };
        let embedded = &self.line.resources.embedded[text.embedded];
        match embedded.kind {
            EmbeddedKind::PatchPoint { .. } => Error::at(embedded.pos, cause),
            _ => error_in_line(
                self.job.module.line_of_string(embedded.pos, line.number),
                &text.source,
                line.number,
                &cause,
            ),
        }
    }

    /// Reads each text, and puts a label and data in the place of its pseudo.
    fn read(&mut self) -> Result<Program, Failure> {
        let Job { global, subtarget, scope, .. } = *self.job;
        let mut reader = Reader::new(label_prefix(global.0), "", subtarget.machine.predicates, scope);
        for inst in std::mem::take(&mut self.line.insts) {
            let kind = (inst.opcode == opcode::EMBEDDED).then(|| self.line.sites[inst.site()].kind);
            let Some(SiteKind::Target(embedded)) = kind else {
                self.line.insts.push(inst);
                continue;
            };
            let (start, data) = (self.line.new_label(), self.line.data.add(Data::Zeros(0)));
            // It keeps the site, which tells debug information what the text overwrites.
            let mut stand_in = Inst { opcode: opcode::DATA, ..inst };
            stand_in.ops[0] = data.0;
            self.line.insts.extend([Inst { glued: true, ..label(start) }, stand_in]);
            let first = reader.program.sections[0].items.len();
            let (embedded, source, labels) = (embedded as usize, String::new(), Vec::new());
            self.texts.push(Text {
                inst,
                embedded,
                source,
                data,
                start,
                items: first..first,
                bytes: 0,
                labels,
                has_relays: false,
            });
            self.read_last(&mut reader)?;
        }
        reader.finish().map(|(program, _)| program)
    }

    fn read_last(&mut self, reader: &mut Reader<'_>) -> Result<(), Failure> {
        let (index, module) = (self.texts.len() - 1, self.job.module);
        let text = &mut self.texts[index];
        let line = source::Line { text: index, number: 0 };
        match &self.line.resources.embedded[text.embedded].kind {
            EmbeddedKind::Assembly { template, operands, labels } => {
                let mut names = Vec::new();
                for &block in labels {
                    let id = reader.program.temporary(line);
                    reader.program.symbols[id].definition =
                        Definition::Label(Location { thumb: self.thumb, ..Location::default() });
                    text.labels.push((id, block));
                    names.push(reader.program.symbols[id].name.clone());
                }
                let unique = format!("{}{index:05}", self.job.global.0 + 1);
                let operands =
                    Operands { module, operands, site: &self.line.sites[text.inst.site()], labels: &names, unique };
                if let Err(cause) = operands.substitute(template, &mut text.source) {
                    let number = text.source.matches('\n').count();
                    text.source.clone_from(template);
                    return Err((source::Line { number, ..line }, cause));
                }
            }
            EmbeddedKind::PatchPoint { bytes, callee, .. } => {
                let nops = (bytes - callee.map_or(0, |callee| stack_map::call_bytes(callee, self.thumb)))
                    / instruction_bytes(self.thumb);
                let call = callee.map_or_default(|callee| stack_map::call_text(callee, module));
                write!(text.source, ".rept {nops}; nop; .endr; {call}").expect("a string takes any text");
            }
        }
        (reader.is_unified, reader.falls_through) = (false, true);
        reader.push(ItemKind::Compiled(0));
        reader.read(&text.source, index)?;
        let thumb = self.thumb;
        reader.located(|reader| reader.end_inline_text(thumb))?;
        text.items.end = reader.program.sections[0].items.len();
        Ok(())
    }

    /// Gives a layout in which each text has the size that it takes at its address.
    fn settle(&mut self, program: &mut Program) -> Result<Layout> {
        program.assign_offsets().map_err(|failure| self.error(failure))?;
        self.take_sizes(program, false);
        for round in 0..MAX_ROUNDS {
            let layout = finish::lay_out(self.line.clone(), self.job.subtarget)?;
            let mut end = 0;
            for text in &self.texts {
                let start = layout.labels[text.start];
                program.sections[0].items[text.items.start].kind = ItemKind::Compiled(start - end);
                end = start + text.bytes;
                for &(id, block) in &text.labels {
                    program.symbols[id].definition =
                        Definition::Label(Location { section: 0, offset: layout.labels[block], thumb: self.thumb });
                }
            }
            program.place().map_err(|failure| self.error(failure))?;
            if !self.take_sizes(program, round >= EXACT_ROUNDS) && !self.add_relays(program) {
                return Ok(layout);
            }
        }
        Err(Error::new("the sizes of the function's inline assembly do not settle"))
    }

    /// Tells the line the size of each text, and gives whether one has changed.
    fn take_sizes(&mut self, program: &mut Program, only_grow: bool) -> bool {
        let (items, mut changed) = (&mut program.sections[0].items, false);
        for text in &mut self.texts {
            let bytes = items[text.items.start + 1..text.items.end].iter().map(|item| item.size).sum();
            changed |= std::mem::replace(&mut text.bytes, bytes) != bytes;
            self.line.data[text.data] = Data::Zeros(bytes);
            items[text.items.end - 1].kind = ItemKind::End(if only_grow { bytes } else { 0 });
        }
        changed
    }

    /// Puts jumps behind each `asm goto` with an instruction out of range, which the layout can make as long as they
    /// need to be. Gives whether there was one.
    fn add_relays(&mut self, program: &Program) -> bool {
        let machine = &self.job.subtarget.machine;
        let mut added = false;
        for text in self.texts.iter_mut().filter(|text| !text.labels.is_empty() && !text.has_relays) {
            let fails = |item: &super::program::Item| matches!(&item.kind, ItemKind::Instruction(candidates) if program.chosen(0, item, candidates).is_err());
            if !program.sections[0].items[text.items.clone()].iter().any(fails) {
                continue;
            }
            let glued = |inst: Inst| Inst { glued: true, ..inst };
            let jump =
                |to: Block| machine.in_best_form(&Inst::new(opcode::B, &[to.0], text.inst.origin), true).map(glued);
            let behind = self.line.new_label();
            let mut relays = Vec::from_iter(jump(behind));
            for (_, block) in &mut text.labels {
                let relay = self.line.new_label();
                relays.extend([glued(label(relay))].into_iter().chain(jump(std::mem::replace(block, relay))));
            }
            relays.push(label(behind));
            let is_start = |inst: &Inst| inst.opcode == Opcode::LABEL && inst.ops[0] == text.start.0;
            let data = 1 + self.line.insts.iter().position(is_start).expect("each text has its label");
            self.line.insts[data].glued = true;
            self.line.insts.splice(data + 1..data + 1, relays);
            (text.has_relays, added) = (true, true);
        }
        added
    }
}

impl Reader<'_> {
    /// Goes back to the function's instruction set, behind a pool of the literals that the text has not placed.
    fn end_inline_text(&mut self, thumb: bool) -> source::Outcome {
        if self.section != 0 {
            return Err(format!(
                "the text ends in the section `{}`, not in its function",
                self.program.sections[self.section].heading.name
            ));
        }
        if !self.program.sections[0].literals.is_empty() {
            let behind = self.program.temporary(self.line);
            if self.falls_through {
                self.align(instruction_bytes(self.is_thumb()), Some(0));
                self.instruction("b", &self.program.symbols[behind].name.clone())?;
            }
            self.place_literals();
            self.place_label(behind)?;
        }
        self.change_predicates(|predicates| predicates.set(predicate::IsThumb, thumb));
        self.align(instruction_bytes(thumb), None);
        self.push(ItemKind::End(0));
        Ok(())
    }
}
