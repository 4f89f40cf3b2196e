//! Makes the chosen routines, and puts a call or a jump in each place that uses one.

use std::cmp::Reverse;
use std::ops::Range;

use thenar_codegen::entity::Table;
use thenar_codegen::layout::{Line, label};
use thenar_codegen::liveness::Effects;
use thenar_codegen::mir::{EXTRA_OPERAND, Inst, Opcode, Origin, Site, SiteKind, Symbol, SymbolId, SymbolRef};
use thenar_codegen::tables::{Machine, Properties};

use super::choice::Choice;
use super::repeats::{Kind, RepeatId, Repeats};
use super::text::{Text, symbol_operand};
use super::{Next, Routine};
use crate::finish::Linear;
use crate::frame::unit;
use crate::generated::{opcode, reg};
use crate::pipeline::Job;

pub(super) fn apply(
    jobs: &[Job<'_>],
    lines: &mut [Linear],
    text: &Text,
    repeats: &Repeats,
    choice: &Choice,
) -> Vec<Routine> {
    // Each entry with the end of one of its uses, chain by chain and from the front.
    let uses = choice.replaced.iter().enumerate().filter_map(|(end, &id)| Some((id?, end)));
    let mut entries: Vec<(RepeatId, usize)> = uses.collect();
    entries.sort_by_key(|&(id, _)| (choice.homes[id], Reverse(repeats.all[id].length)));
    entries.dedup_by_key(|entry| entry.0);

    let mut numbers: Table<RepeatId, u32> = Table::filled(0, repeats.all.len());
    let mut routines = Vec::with_capacity(entries.len());
    for (number, &(id, end)) in entries.iter().enumerate() {
        numbers[id] = number as u32;
        let (repeat, home, (user, last)) = (&repeats.all[id], choice.homes[id], text.place(end));
        let shorter = entries.get(number + 1).filter(|next| choice.homes[next.0] == home);
        let (next, left_out) = match (shorter, home.and_then(|chain| choice.chains[chain].function)) {
            (Some(&(shorter, _)), _) => (Next::Routine, repeats.all[shorter].length.into()),
            (None, Some(function)) => (Next::Function(function), 1),
            (None, None) => (Next::Anything, 0),
        };
        let (machine, source) = (&jobs[user].subtarget.machine, &lines[user]);
        let whole = &source.line.insts[last + 1 - usize::from(repeat.length)..=last];
        let mut line = copy(machine, &source.line, &whole[..whole.len() - left_out]);
        if next == Next::Anything {
            add_ending(machine, &mut line, repeat.kind);
        }
        // A tail that holds an epilogue runs in its users' frame. Any other routine is a leaf.
        let moves_sp = |inst: &Inst| Effects::of(machine, &source.line.sites, inst).writes.meets(unit(reg::sp));
        let unwind =
            source.unwind.as_ref().map(|it| if whole.iter().any(moves_sp) { it.clone() } else { it.of_leaf() });
        let continuation = Some(whole[whole.len() - left_out..].to_vec());
        routines.push(Routine { linear: Linear { unwind, continuation, ..Linear::new(line) }, user, next });
    }

    for &(function, start) in &text.starts {
        let (machine, line) = (&jobs[function].subtarget.machine, &mut lines[function].line);
        let mut kept = 0;
        for at in 0..line.insts.len() {
            line.insts[kept] = line.insts[at];
            kept += 1;
            if let Some(id) = choice.replaced[start + at] {
                let (repeat, end) = (&repeats.all[id], kept);
                kept -= usize::from(repeat.length) - 1;
                line.insts[kept - 1] = use_of(machine, line, kept - 1..end, repeat.kind, numbers[id]);
            }
        }
        line.insts.truncate(kept);
    }
    routines
}

/// What stands for the instructions of `line` in `range`, which have become the routine `number`.
fn use_of(machine: &Machine, line: &mut Line, range: Range<usize>, kind: Kind, number: u32) -> Inst {
    let (first, last) = (line.insts[range.start], line.insts[range.end - 1]);
    let (opcode, origin) = match kind {
        Kind::Subroutine => (opcode::BL, first.origin),
        Kind::Thunk => (opcode::BL, last.origin),
        Kind::Tail if machine.available(opcode::TAILCALL) == 0 => (opcode::FAR_TAILCALL, first.origin),
        Kind::Tail => (opcode::TAILCALL, first.origin),
    };
    let inst = branch(machine, line, opcode, Symbol::Shared(number), origin);
    for at in range {
        let writes = Effects::of(machine, &line.sites, &line.insts[at]).writes;
        line.sites[inst.site()].clobbers |= writes;
    }
    if kind == Kind::Thunk {
        line.sites[inst.site()].kind = line.sites[last.site()].kind;
    }
    inst
}

/// A line of its own for `insts`, which are from `source`.
fn copy(machine: &Machine, source: &Line, insts: &[Inst]) -> Line {
    let mut line = Line::default();
    let entry = line.new_label();
    line.insts.push(label(entry));
    for inst in insts {
        let (mut inst, info) = (*inst, machine.info(inst.opcode));
        if let Some(at) = symbol_operand(info) {
            inst.ops[at] = line.resources.symbol(source.resources.symbols[SymbolId(inst.ops[at])]).0;
        }
        if info.is(Properties::CALL) {
            inst.ops[EXTRA_OPERAND] = line.sites.add(source.sites[inst.site()].clone()).0;
        }
        line.insts.push(inst);
    }
    line
}

fn add_ending(machine: &Machine, line: &mut Line, kind: Kind) {
    let Some(&last) = line.insts.last() else { return };
    let (opcode, operand) = match kind {
        Kind::Tail => return,
        Kind::Subroutine => (opcode::RET, 0),
        Kind::Thunk => {
            line.insts.pop();
            (if last.opcode == opcode::BL { opcode::TAILCALL } else { opcode::BX }, last.ops[0])
        }
    };
    let ending = with_site(machine, line, Inst::new(opcode, &[operand], last.origin));
    line.insts.push(ending);
}

/// A call of `target` or a jump to it, for `line`.
pub(super) fn branch(machine: &Machine, line: &mut Line, opcode: Opcode, target: Symbol, origin: Origin) -> Inst {
    let symbol = line.resources.symbol(SymbolRef { symbol: target, addend: 0, relocation: 0 });
    with_site(machine, line, Inst::new(opcode, &[symbol.0], origin))
}

/// `inst` with its form and, if it needs one, a site.
fn with_site(machine: &Machine, line: &mut Line, mut inst: Inst) -> Inst {
    let info = machine.info(inst.opcode);
    if info.is(Properties::CALL) {
        let kind = if info.is(Properties::RETURNS) { SiteKind::Leave } else { SiteKind::Call };
        let site = Site { kind, operands: Default::default(), clobbers: unit(reg::r12) };
        inst.ops[EXTRA_OPERAND] = line.sites.add(site).0;
    }
    machine.in_best_form(&inst, false).expect("only branches that the subtarget has are chosen")
}
