//! A function's language-specific data: which calls unwind to which landing pads, and what those catch.
//!
//! The format is the one that the personality routines of GCC, LLVM and Rust read. Under the EHABI, types and the
//! members of filters are words with `R_ARM_TARGET2`.

use rustc_hash::FxHashMap;
use thenar_codegen::entity::Table;
use thenar_codegen::layout::{Layout, label};
use thenar_codegen::mir::{Block, BlockData, Clause, Exit, Function, Inst, LandingPad, Opcode, Symbol};
use thenar_codegen::tables::{Machine, Properties};

/// DWARF's encodings of pointers: none at all, a word, and an unsigned LEB128.
const OMITTED: u8 = 0xff;
const WORD_ENCODED: u8 = 0x00;
const ULEB128_ENCODED: u8 = 0x01;
/// In LEB128, the bit that says that another byte follows.
const CONTINUES: u8 = 0x80;
const WORD: usize = 4;

/// A site that unwinds to a landing pad.
#[derive(Clone, Copy, Debug)]
pub struct Invoke {
    /// The labels before and after its code.
    start: Block,
    end: Block,
    /// Where the unwinder goes on.
    pad: Block,
    /// Its index in the function's landing pads.
    index: usize,
}

/// Puts labels around each site that unwinds to a landing pad. A pad that only jumps on gives way to its target.
pub(super) fn mark_invokes(function: &mut Function) -> Vec<Invoke> {
    if function.resources.landing_pads.is_empty() {
        return Vec::new();
    }
    let mut index_of = Table::filled(None, function.blocks.len());
    for (index, pad) in function.resources.landing_pads.iter().enumerate() {
        index_of[pad.block] = Some(index);
    }
    let (mut invokes, mut bypassed) = (Vec::new(), Table::filled(false, function.blocks.len()));
    for &block in &function.order {
        let data = &function.blocks[block];
        let Some(mut pad) = data.edges.get(1).map(|edge| edge.target).filter(|_| data.exit == Exit::Site) else {
            continue;
        };
        let Some(index) = index_of[pad] else { continue };
        if function.blocks[pad].insts.is_empty() && function.blocks[pad].exit == Exit::Jump {
            bypassed[pad] = true;
            pad = function.blocks[pad].edges[0].target;
        }
        let [start, end] = [(); 2].map(|()| function.blocks.add(BlockData::default()));
        let data = &mut function.blocks[block];
        data.edges[1].target = pad;
        // What is glued before the last instruction is part of the site.
        let last = data.insts.len().saturating_sub(1);
        let first = data.insts[..last].iter().rposition(|inst| !inst.glued).map_or(0, |before| before + 1);
        let origin = data.insts.last().map_or_default(|inst| inst.origin);
        let [before, after] = [start, end].map(|block| Inst { origin, ..label(block) });
        data.insts.insert(first, before);
        data.insts.push(after);
        invokes.push(Invoke { start, end, pad, index });
    }
    function.order.retain(|&block| !bypassed[block]);
    invokes
}

/// The data: `bytes`, which are whole words, and then a word for each of `types`, which is 0 for `None`.
#[derive(Clone, Debug)]
pub(super) struct HandlerData {
    pub personality: Symbol,
    pub bytes: Vec<u8>,
    pub types: Vec<Option<Symbol>>,
}

fn unsigned(out: &mut Vec<u8>, value: usize) {
    leb128::write::unsigned(out, value as u64).expect("a vector takes any bytes");
}

fn signed(out: &mut Vec<u8>, value: i64) {
    leb128::write::signed(out, value).expect("a vector takes any bytes");
}

/// The table of actions, and the filters that it names.
#[derive(Default)]
struct Actions<'a> {
    bytes: Vec<u8>,
    /// Each record by its selector and the record that follows it. A record is named by its offset plus one.
    records: FxHashMap<(i64, usize), usize>,
    /// Lists of type numbers, each ended by 0.
    filters: Vec<u32>,
    filter_starts: FxHashMap<&'a [u32], usize>,
}

impl<'a> Actions<'a> {
    /// The first record of `pad`, or 0 for one that only cleans up. Equal tails are shared.
    fn of(&mut self, pad: &'a LandingPad) -> usize {
        let last = if pad.cleanup && !pad.clauses.is_empty() { self.record(0, 0) } else { 0 };
        pad.clauses.iter().rev().fold(last, |next, clause| {
            let selector = match clause {
                Clause::Catch(number) => i64::from(*number),
                Clause::Filter(numbers) => {
                    let start = self.filter_starts.entry(numbers).or_insert_with(|| {
                        self.filters.extend(numbers.iter().chain([&0]));
                        self.filters.len() - numbers.len() - 1
                    });
                    -1 - *start as i64
                }
            };
            self.record(selector, next)
        })
    }

    fn record(&mut self, selector: i64, next: usize) -> usize {
        *self.records.entry((selector, next)).or_insert_with(|| {
            let name = self.bytes.len() + 1;
            signed(&mut self.bytes, selector);
            let distance = if next == 0 { 0 } else { next as i64 - 1 - self.bytes.len() as i64 };
            signed(&mut self.bytes, distance);
            name
        })
    }
}

/// A range of code, with the offset of its landing pad and its first action. With neither, an exception passes on.
struct Range {
    start: u32,
    end: u32,
    handler: (u32, usize),
}

/// The data of a function whose `invokes` are in the order of its line.
pub(super) fn describe(layout: &Layout, machine: &Machine, invokes: &[Invoke], personality: Symbol) -> HandlerData {
    let (resources, mut actions) = (&layout.line.resources, Actions::default());
    let mut ranges: Vec<Range> = Vec::new();
    let mut cover = |start, end, handler| match ranges.last_mut() {
        Some(last) if last.end >= end => {}
        Some(last) if last.handler == handler => last.end = end,
        _ => ranges.push(Range { start, end, handler }),
    };
    let mut rest = invokes.iter().peekable();
    // A personality ends the program at a call that no range covers.
    for (inst, offsets) in layout.line.insts.iter().zip(layout.offsets.windows(2)) {
        if inst.opcode == Opcode::LABEL {
            if let Some(invoke) = rest.next_if(|invoke| invoke.start.0 == inst.ops[0]) {
                let action = actions.of(&resources.landing_pads[invoke.index]);
                cover(offsets[0], layout.labels[invoke.end], (layout.labels[invoke.pad], action));
            }
        } else if let info = machine.info(inst.opcode)
            && info.is(Properties::CALL)
            && !info.is(Properties::RETURNS)
        {
            cover(offsets[0], offsets[1], (0, 0));
        }
    }
    assert!(rest.next().is_none(), "the labels of every invoke are in the line, in order");

    let mut sites = Vec::new();
    for Range { start, end, handler: (pad, action) } in ranges {
        for field in [start as usize, (end - start) as usize, pad as usize, action] {
            unsigned(&mut sites, field);
        }
    }
    let mut tables = vec![ULEB128_ENCODED];
    unsigned(&mut tables, sites.len());
    tables.extend(sites.iter().chain(&actions.bytes));

    // Types count backwards from a base, and filters forwards.
    let info = |number: u32| resources.type_infos[number.checked_sub(1)? as usize].map(Symbol::Global);
    let caught = (1..=resources.type_infos.len() as u32).rev();
    let types: Vec<_> = caught.chain(actions.filters).map(info).collect();
    let mut bytes = vec![OMITTED, if types.is_empty() { OMITTED } else { WORD_ENCODED }];
    if !types.is_empty() {
        unsigned(&mut bytes, tables.len() + WORD * resources.type_infos.len());
        // Padding the distance to the base with leading zeros aligns the types, and leaves the distance as it is.
        while !(bytes.len() + tables.len()).is_multiple_of(WORD) {
            let last = bytes.len() - 1;
            bytes[last] |= CONTINUES;
            bytes.push(0);
        }
    }
    bytes.extend(tables);
    bytes.resize(bytes.len().next_multiple_of(WORD), 0);
    HandlerData { personality, bytes, types }
}
