//! What the passes note for the debugger. It outlives the function's body, and no pass reads it.

use rustc_hash::FxHashMap;

use super::{WORD_BITS, WORD_BYTES};
use crate::cfg::{Cfg, Groups};
use crate::entity::{Entity, Table};
use crate::ir::{self, BlockId, Body, DebugRecord, GlobalId, InstId, MetadataId, Module, Op, Operand, Span, ValueId};
use crate::lir::{self, Detail, Node, op};
use crate::mir::{self, Block, Exit, Inst, Opcode, Origin, Reg, Role, Site, SiteId, Slot, SlotKind};
use crate::tables::{Machine, Properties, ValueType};

/// Where one word of a described value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Unknown,
    Number(u32),
    /// A global's address and so many bytes more.
    Global(GlobalId, i32),
    /// A slot's address and so many bytes more.
    Slot(Slot, u32),
    /// The CFA and so many bytes more.
    Incoming(i32),
    /// What is always in memory there.
    Argument(i32),
    /// Until selection: the word with this index of a value.
    Value(lir::Value, u8),
    Register(RegisterWord),
}

/// A word of a virtual register, as a dense number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct RegisterWord(pub u32);

impl RegisterWord {
    /// A double has so many.
    pub const PER_REGISTER: usize = 2;

    pub fn of(register: Reg, word: usize) -> Option<RegisterWord> {
        register.virtual_index().map(|index| RegisterWord((Self::PER_REGISTER * index + word) as u32))
    }
}

/// A word, of which the low `bits` count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Word {
    pub source: Source,
    pub bits: u8,
}

/// A debug record with its operands as words.
#[derive(Clone, Debug)]
pub(super) struct Record {
    pub record: DebugRecord,
    /// In [`Notes::words`]: those of the only operand, or one for each of several. None where there is no value.
    pub words: Span,
    /// For a `#dbg_assign` whose store is still there: its address.
    pub stored_at: Option<Source>,
}

/// The code as selection left it, in which every register has one value.
#[derive(Clone, Debug)]
pub(super) struct Selected {
    pub by_origin: Groups<Inst>,
    pub sites: Table<SiteId, Site<Reg>>,
    /// The `receive` of each call that has one.
    pub results: FxHashMap<SiteId, SiteId>,
    pub arguments: Option<SiteId>,
    /// By virtual register.
    pub is_parameter: Vec<bool>,
}

/// The side tables of one function.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    pub(super) subprogram: Option<MetadataId>,
    /// By origin.
    pub(super) locations: Vec<Option<MetadataId>>,
    pub(super) records: Vec<Record>,
    pub(super) words: Vec<Word>,
    /// The input's blocks, if it has records.
    pub(super) blocks: Option<(Table<BlockId, Span>, Cfg<BlockId>)>,
    /// What the legaliser made, while any word is a [`Source::Value`].
    nodes: Vec<Node>,
    /// Present if any word is a [`Source::Register`].
    pub(super) selected: Option<Selected>,
    /// The edges that no instruction spells out.
    pub(super) hidden_edges: Vec<(Block, Block)>,
    pub(super) block_count: usize,
}

impl Notes {
    /// Starts the notes of a legalised function, if its module has debug information. `parts` gives a value's parts.
    pub(crate) fn start<'c, P: AsRef<[lir::Value]>>(
        module: &Module<'_>,
        global: GlobalId,
        (body, cfg): (&Body, &dyn Fn() -> &'c Cfg<BlockId>),
        function: &lir::Function,
        parts: impl Fn(ValueId) -> P,
    ) -> Option<Box<Notes>> {
        let mut notes = super::is_wanted(module).then(Box::<Notes>::default)?;
        notes.subprogram = module.globals[global].metadata.iter().find(|entry| entry.0 == "dbg").map(|entry| entry.1);
        notes.locations = body.insts.iter().map(|inst| inst.location).collect();
        if body.debug_records.is_empty() {
            return Some(notes);
        }
        let cfg = cfg();
        let sources = Sources { body, function, arguments_stay: arguments_stay(function) };
        let (mut words, mut address) = (Vec::new(), Vec::new());
        for record in &body.debug_records {
            let (start, operands) = (words.len(), &body.operand_pool[record.operands.range()]);
            operands.iter().for_each(|&operand| sources.push(operand, &parts, &mut words));
            if operands.len() > 1 && words.len() - start != operands.len() {
                words.truncate(start);
            }
            let previous = record.before.index().checked_sub(1).map(|at| body.insts[InstId::new(at)].op);
            let follows_store = matches!(previous, Some(Op::Store { .. } | Op::Call(_) | Op::Alloca { .. }));
            let has_no_value = operands.iter().all(|operand| operand.value == ir::Value::Undef);
            address.clear();
            for &operand in body.operand_pool[record.address.range()].iter().filter(|_| follows_store || has_no_value) {
                sources.push(operand, &parts, &mut address);
            }
            let stored_at = address.first().map(|word| word.source).filter(|&source| source != Source::Unknown);
            notes.records.push(Record { record: record.clone(), words: Span::new(start, words.len()), stored_at });
        }
        if words.iter().any(|word| matches!(word.source, Source::Value(..))) {
            notes.nodes = function.insts.iter().map(|inst| inst.node).collect();
        }
        (notes.words, notes.blocks) = (words, Some((body.blocks.clone(), cfg.clone())));
        Some(notes)
    }

    /// Forgets the values that may have changed in bits that a debugger shows, as only the `demanded` ones are kept.
    pub(crate) fn forget_inexact(function: &mut lir::Function, demanded: &Table<lir::Value, u32>) {
        let Some(notes) = &mut function.resources.debug else { return };
        if notes.nodes.is_empty() {
            return;
        }
        let mut is_exact = vec![false; function.insts.len()];
        // What a site gives is as it was, unlike a block's parameter.
        let operands = function.sites.iter().flat_map(|site| &site.operands);
        operands.filter(|operand| operand.role != Role::Use).for_each(|def| is_exact[def.value.index()] = true);
        for ((value, now), before) in function.insts.entries().zip(&notes.nodes) {
            let is_unchanged = *before == now.node && now.node.op != op::OPAQUE;
            let from_exact = is_unchanged && now.node.args().iter().all(|arg| is_exact[arg.index()]);
            is_exact[value.index()] |= from_exact || demanded[value] == u32::MAX;
        }
        for word in &mut notes.words {
            let shown = u32::MAX >> (WORD_BITS - u32::from(word.bits).next_multiple_of(u8::BITS));
            if let Source::Value(value, _) = word.source
                && !(is_exact[value.index()] || demanded[value] & shown == shown)
            {
                word.source = Source::Unknown;
            }
        }
    }

    /// Notes what selection made of `function`. `result` gives the number that a value is, or else its register.
    pub(crate) fn note_selection(
        function: &mut mir::Function,
        machine: &Machine,
        result: impl Fn(lir::Value) -> Option<Result<u32, Reg>>,
    ) {
        let Some(notes) = &mut function.resources.debug else { return };
        let mut has_registers = false;
        for word in &mut notes.words {
            let Source::Value(value, index) = word.source else { continue };
            word.source = match result(value) {
                Some(Ok(number)) => Source::Number(number),
                Some(Err(register)) => {
                    RegisterWord::of(register, index.into()).map_or(Source::Unknown, Source::Register)
                }
                None => Source::Unknown,
            };
            has_registers |= matches!(word.source, Source::Register(_));
        }
        notes.nodes = Vec::new();
        if !has_registers {
            return;
        }
        let (mut insts, mut results) = (Vec::new(), FxHashMap::default());
        let mut is_parameter = vec![false; function.types.len()];
        for block in function.order.iter().map(|&block| &function.blocks[block]) {
            block.params.iter().filter_map(|param| param.virtual_index()).for_each(|index| is_parameter[index] = true);
            let located = block.insts.iter().filter(|inst| inst.origin.index() < notes.locations.len());
            insts.extend(located.map(|&inst| (inst.origin.0, inst)));
            for [call, receive] in block.insts.array_windows() {
                if receive.opcode == Opcode::RECEIVE && machine.info(call.opcode).is(Properties::CALL) {
                    results.insert(call.site(), receive.site());
                }
            }
        }
        let first = function.blocks[Block(0)].insts.first();
        let arguments = first.filter(|first| first.opcode == Opcode::RECEIVE).map(Inst::site);
        let (by_origin, sites) = (Groups::new(notes.locations.len(), &insts), function.sites.clone());
        notes.selected = Some(Selected { by_origin, sites, results, arguments, is_parameter });
    }

    /// Notes the edges of `function` that its line will not show.
    pub fn note_edges(function: &mut mir::Function) {
        let Some(notes) = &mut function.resources.debug else { return };
        notes.block_count = function.blocks.len();
        for &block in &function.order {
            let data = &function.blocks[block];
            if matches!(data.exit, Exit::Site | Exit::Indirect) {
                let hidden = data.edges.iter().skip(usize::from(data.exit == Exit::Site));
                notes.hidden_edges.extend(hidden.map(|edge| (block, edge.target)));
            }
        }
    }

    /// The `DILocation` of what `origin` names.
    pub(super) fn location(&self, origin: Origin) -> Option<MetadataId> {
        *self.locations.get(origin.index())?
    }

    pub(super) fn words(&self, span: Span) -> &[Word] {
        &self.words[span.range()]
    }
}

/// The slot and offset that `value` is the address of.
fn frame_address(function: &lir::Function, value: lir::Value) -> Option<(Slot, u32)> {
    let node = &function.insts.get(value.index())?.node;
    let (base, offset) = match node.op {
        op::ADD => (&function.insts[node.args[0]].node, function.constant(node.args[1])?),
        _ => (node, 0),
    };
    (base.op == op::FRAME).then_some((Slot(base.imm), offset))
}

fn incoming_offset(function: &lir::Function, value: lir::Value) -> Option<i32> {
    let (slot, offset) = frame_address(function, value)?;
    (function.resources.slots[slot].kind == SlotKind::Incoming).then_some(offset as i32)
}

/// Whether the function has arguments on the stack, and does nothing with their addresses but load words.
fn arguments_stay(function: &lir::Function) -> bool {
    let is_incoming = |&value: &lir::Value| incoming_offset(function, value).is_some();
    let only_reads = |(value, inst): (lir::Value, &lir::Inst)| match inst.detail {
        Detail::Site(site) => !function.sites[site].operands.iter().any(|operand| is_incoming(&operand.value)),
        _ => inst.node.op == op::LOAD32 || is_incoming(&value) || !inst.node.args().iter().any(is_incoming),
    };
    function.resources.slots.iter().any(|slot| slot.kind == SlotKind::Incoming)
        && function.insts.entries().all(only_reads)
        && !function.blocks.iter().flat_map(|block| &block.edges).any(|edge| edge.args.iter().any(is_incoming))
}

struct Sources<'a> {
    body: &'a Body,
    function: &'a lir::Function,
    arguments_stay: bool,
}

impl Sources<'_> {
    /// Appends the words of a scalar; for anything else, one that is unknown.
    fn push<P: AsRef<[lir::Value]>>(&self, operand: Operand, parts: impl Fn(ValueId) -> P, words: &mut Vec<Word>) {
        let (start, mut bits) = (words.len(), if operand.ty.is_scalar() { operand.ty.bits() } else { 0 });
        let mut push = |source: Source| {
            let own = bits.min(WORD_BITS);
            words.extend((own != 0).then_some(Word { source, bits: own as u8 }));
            bits -= own;
        };
        match operand.value {
            ir::Value::Bits(number) => {
                [number as u32, (number >> WORD_BITS) as u32].map(Source::Number).into_iter().for_each(push)
            }
            ir::Value::Global(global, offset) => push(Source::Global(global, offset)),
            ir::Value::Local(value) if operand.ty.is_scalar() => {
                for &part in parts(value).as_ref() {
                    push(self.of(part));
                    if self.function.insts[part].ty == ValueType::F64 {
                        push(Source::Value(part, 1));
                    }
                }
            }
            ir::Value::Constant(constant) if let ir::Constant::Wide(wide) = &self.body.constants[constant] => {
                let halves = wide.iter().flat_map(|&number| [number as u32, (number >> WORD_BITS) as u32]);
                halves.map(Source::Number).for_each(push);
            }
            _ => {}
        }
        if words.len() == start {
            words.push(Word { source: Source::Unknown, bits: WORD_BITS as u8 });
        }
    }

    fn of(&self, value: lir::Value) -> Source {
        let (function, node) = (self.function, &self.function.insts[value].node);
        let is_argument = |offset: &i32| self.arguments_stay && offset.unsigned_abs().is_multiple_of(WORD_BYTES);
        let loaded = || incoming_offset(function, *node.args().first().filter(|_| node.op == op::LOAD32)?);
        (function.constant(value).map(Source::Number))
            .or_else(|| incoming_offset(function, value).map(Source::Incoming))
            .or_else(|| frame_address(function, value).map(|(slot, offset)| Source::Slot(slot, offset)))
            .or_else(|| loaded().filter(is_argument).map(Source::Argument))
            .unwrap_or(Source::Value(value, 0))
    }
}
