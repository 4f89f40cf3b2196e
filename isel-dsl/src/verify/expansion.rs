//! The claim that an expansion does what its pseudo means, whichever registers the allocator gave it.
//!
//! Register numbers are unknowns, so operands may coincide wherever the allocator is allowed to let them.

use std::collections::BTreeMap;

use super::Verdict;
use super::claim::{Claim, Shown};
use super::formula::Word;
use super::semantics::{Bindings, Semantics, Stated, Value, width};
use crate::model::*;

/// One word of a register: the first unit of its bank, which overlapping banks share, and its place from there.
type Cell = (u32, Word);

/// The registers, as what has been written since the pseudo began.
#[derive(Default)]
struct Registers(Vec<(Cell, Word)>);

fn cells(semantics: &mut Semantics, bank: BankId, number: Word) -> Vec<Cell> {
    let (bank, formula) = (&semantics.model.banks[bank], &mut semantics.formula);
    let (file, words) = (semantics.model.registers[bank.registers.start].units.trailing_zeros(), width(bank.ty) as u32);
    let first = formula.with(Operator::ShiftLeft, number, words.ilog2());
    (0..words).map(|half| (file, formula.with(Operator::Add, first, half))).collect()
}

/// The cells of the registers that an instruction writes beside its operands.
fn written_cells(semantics: &mut Semantics, record: &Instruction) -> Vec<Cell> {
    let written = semantics.model.registers.values().filter(|register| register.units & !record.writes == 0);
    let of = |register: &Register| {
        let number = semantics.formula.number(register.number);
        cells(semantics, register.bank, number)
    };
    written.flat_map(of).collect()
}

/// Whether no cell is in both lists.
fn apart(semantics: &mut Semantics, some: &[Cell], others: &[Cell]) -> Word {
    let pairs = some.iter().flat_map(|a| others.iter().filter(move |b| a.0 == b.0).map(move |b| [a.1, b.1]));
    let differ: Vec<Word> = pairs.map(|pair| semantics.formula.apply(Operator::NotEqual, &pair)).collect();
    semantics.formula.all(differ)
}

impl Registers {
    fn read(&self, semantics: &mut Semantics, cells: &[Cell]) -> Value {
        let formula = &mut semantics.formula;
        let read = |&(file, place): &Cell| {
            let initial = formula.opaque("register file", file as usize, &[place]);
            self.0.iter().filter(|write| write.0.0 == file).fold(initial, |old, &((_, written), new)| {
                let is_here = formula.equal(place, written);
                formula.choose(is_here, new, old)
            })
        };
        cells.iter().map(read).collect()
    }
}

/// The operands of one instruction of an expansion, with registers as numbers.
fn operands_of(semantics: &mut Semantics, part: &Expanded, pseudo: &mut Bindings) -> Bindings {
    let slots = semantics.model.instructions[part.instruction].slots();
    slots.into_iter().zip(&part.operands).map(|(at, expr)| (at, vec![semantics.expression(expr, pseudo)])).collect()
}

/// For each expansion, whether it is the first that holds.
fn chosen(semantics: &mut Semantics, record: &Instruction, pseudo: &mut Bindings) -> Vec<Word> {
    let mut is_open = semantics.formula.number(1);
    let is_chosen = |expansion: &Expansion| {
        let exists = semantics.requirement(&expansion.requires);
        let condition = expansion.condition.as_ref().map(|condition| semantics.expression(condition, pseudo));
        let holds = semantics.formula.all(condition.into_iter().chain([exists]));
        let (is_chosen, fails) = (semantics.formula.all([is_open, holds]), semantics.formula.not(holds));
        is_open = semantics.formula.all([is_open, fails]);
        is_chosen
    };
    record.expansions.iter().map(is_chosen).collect()
}

/// Whether the expansion that a pseudo gets for these inputs has a form for each of its instructions.
pub(super) fn is_encodable(semantics: &mut Semantics, record: &Instruction, inputs: &Bindings) -> Word {
    let mut pseudo = inputs.clone();
    pseudo.retain(|&at, _| record.ty(at).is_immediate());
    let mut each = Vec::new();
    for (expansion, is_chosen) in record.expansions.iter().zip(chosen(semantics, record, &mut pseudo)) {
        for part in &expansion.instructions {
            let operands = operands_of(semantics, part, &mut pseudo);
            let fits = semantics.fits(&semantics.model.instructions[part.instruction], &operands, |_| true);
            each.push(semantics.formula.implies(is_chosen, fits));
        }
    }
    semantics.formula.all(each)
}

impl Claim<'_> {
    /// Any operands that the allocator may give a pseudo: their numbers, and the cells of those that are registers.
    fn allocate(&mut self, record: &Instruction) -> (Bindings, BTreeMap<usize, Vec<Cell>>) {
        let (mut numbers, mut places) = (Bindings::new(), BTreeMap::new());
        for at in record.slots() {
            let variable = &record.operands[at].variable;
            let Some((bank, class)) = record.register(at) else {
                numbers.insert(at, self.variable(variable));
                continue;
            };
            let semantics = &mut self.semantics;
            let (model, number) = (semantics.model, semantics.formula.unknown());
            let members = model.banks[bank].registers.clone().map(|id| &model.registers[id]);
            let members = members.filter(|it| it.units & !class == 0);
            let is_each = Vec::from_iter(members.map(|it| semantics.formula.with(Operator::Equal, number, it.number)));
            semantics.assumptions.push(semantics.formula.any(is_each));
            places.insert(at, cells(semantics, bank, number));
            numbers.insert(at, vec![number]);
            self.variables.push(Shown::new(format!("the register of {}", variable.name), Type::Int, &[number]));
        }
        for (&output, written) in places.iter().filter(|(at, _)| record.operands[**at].is_output) {
            for (&other, cells) in places.iter().filter(|(at, _)| **at != output) {
                let rule = match &record.operands[other] {
                    it if it.kind == OperandKind::Tied(output) => {
                        self.semantics.formula.equal(numbers[&output][0], numbers[&other][0])
                    }
                    it if it.is_output || record.operands[output].is_early => {
                        apart(&mut self.semantics, written, cells)
                    }
                    _ => continue,
                };
                self.semantics.assumptions.push(rule);
            }
        }
        (numbers, places)
    }

    /// Runs one instruction of an expansion.
    fn step(
        &mut self,
        part: &Expanded,
        pseudo: &mut Bindings,
        registers: &mut Registers,
        flags: &mut Word,
    ) -> Stated<()> {
        let (model, semantics) = (self.semantics.model, &mut self.semantics);
        let (record, numbers) = (&model.instructions[part.instruction], operands_of(semantics, part, pseudo));
        let fits = semantics.fits(record, &numbers, |_| true);
        semantics.assumptions.push(fits);
        let (mut operands, mut ties) = (numbers.clone(), Vec::new());
        let place =
            |semantics: &mut Semantics, at: usize| Some(cells(semantics, record.register(at)?.0, numbers[&at][0]));
        for at in record.select(Operand::is_input) {
            if let OperandKind::Tied(output) = record.operands[at].kind {
                ties.push(semantics.formula.equal(numbers[&at][0], numbers[&output][0]));
            }
            if let Some(cells) = place(semantics, at) {
                operands.insert(at, registers.read(semantics, &cells));
            }
            operands.entry(at).or_insert(vec![*flags]);
        }
        let first = semantics.effects.len();
        semantics.execute(part.instruction, &mut operands)?;
        let happens = match part.condition.as_ref().map(|condition| semantics.expression(condition, pseudo)) {
            Some(condition) => semantics.guard(condition, *flags, first)?,
            None => semantics.formula.number(1),
        };

        let can_spare = |form: &Form| part.condition.is_some() || !form.format.clobbers_flags;
        let spares = semantics.fits(record, &numbers, |form| can_spare(form) && !record.is(Property::ClobbersFlags));
        let garbage = semantics.formula.unknown();
        let mut new_flags = semantics.formula.choose(spares, *flags, garbage);
        let mut writes = Vec::new();
        for cell in written_cells(semantics, record) {
            writes.push((cell, semantics.formula.unknown()));
        }
        for at in record.select(|operand| !operand.is_input()) {
            match place(semantics, at) {
                Some(cells) => writes.extend(cells.into_iter().zip(operands[&at].clone())),
                None => new_flags = operands[&at][0],
            }
        }
        for (cell, new) in writes {
            let old = registers.read(semantics, &[cell])[0];
            registers.0.push((cell, semantics.formula.choose(happens, new, old)));
        }
        *flags = semantics.formula.choose(happens, new_flags, *flags);
        let ties = semantics.formula.all(ties);
        self.demand(
            ties,
            format!("the tied operands of `{}` differ", name_of(&model.instructions, part.instruction)),
            Vec::new(),
        );
        Ok(())
    }
}

/// The expansion `index` gives the outputs and effects that the pseudo means, and changes nothing else.
pub(super) fn expansion(model: &Model, id: InstructionId, index: usize) -> Stated<Claim<'_>> {
    let record = &model.instructions[id];
    if record.is_trusted {
        return Err(Verdict::Outside("pseudos declared with `selects`"));
    }
    if record.meanings.is_empty() {
        return Err(Verdict::Outside("pseudos that state no meaning"));
    }
    let expansion =
        record.expansions.get(index).ok_or(Verdict::Outside("pseudos that a pass of the target expands"))?;
    let (mut claim, mut registers) = (Claim::new(model), Registers::default());
    let (mut numbers, places) = claim.allocate(record);
    let semantics = &mut claim.semantics;
    let applies = [semantics.requirement(&record.requires), chosen(semantics, record, &mut numbers)[index]];
    semantics.assumptions.extend(applies);

    let (old_flags, mut meant) = (semantics.formula.unknown(), numbers.clone());
    for at in record.select(Operand::is_input) {
        if let Some(cells) = places.get(&at) {
            meant.insert(at, registers.read(semantics, cells));
            claim.variables.push(Shown::new(&record.operands[at].variable.name, record.ty(at), &meant[&at]));
        }
        meant.entry(at).or_insert(vec![old_flags]);
    }
    semantics.execute(id, &mut meant)?;
    let (choices, meant_effects) = (std::mem::take(&mut semantics.choices), std::mem::take(&mut semantics.effects));

    let mut flags = old_flags;
    for part in &expansion.instructions {
        claim.step(part, &mut numbers, &mut registers, &mut flags)?;
    }
    let effects = std::mem::take(&mut claim.semantics.effects);
    claim.demand_effects(&meant_effects, &effects)?;
    let mut may_change = written_cells(&mut claim.semantics, record);
    for at in record.select(|operand| !operand.is_input()) {
        let given = places.get(&at).map_or(vec![flags], |cells| registers.read(&mut claim.semantics, cells));
        let (name, ty) = (&record.operands[at].variable.name, record.ty(at));
        claim.demand_value(
            Shown::new(format!("the meant {name}"), ty, &meant[&at]),
            &choices,
            Shown::new(name, ty, &given),
        );
        may_change.extend(places.get(&at).into_iter().flatten());
    }
    for &(cell, _) in &registers.0 {
        let semantics = &mut claim.semantics;
        let (old, new) = (Registers::default().read(semantics, &[cell]), registers.read(semantics, &[cell]));
        let (is_other, is_kept) = (apart(semantics, &[cell], &may_change), semantics.formula.equal(old[0], new[0]));
        let holds = semantics.formula.implies(is_other, is_kept);
        claim.demand(
            holds,
            "it changes a register that is no output",
            vec![Shown::new("its place", Type::Int, &[cell.1])],
        );
    }
    if !record.is(Property::ClobbersFlags) && !record.is(Property::SetsFlags) {
        let holds = claim.semantics.formula.equal(old_flags, flags);
        claim.demand(holds, "it changes the flags, and the pseudo is not `clobbers_flags`", Vec::new());
    }
    Ok(claim)
}
