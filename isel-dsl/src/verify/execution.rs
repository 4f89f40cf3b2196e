//! An instruction's meaning on given values, as the proofs see it: what a judge compares with a real machine.

use super::formula::{Head, Word};
use super::semantics::{Bindings, Semantics, width};
use crate::model::*;

/// An instruction's meaning, ready to be run.
pub struct Behaviour<'m> {
    semantics: Semantics<'m>,
    inputs: Bindings,
    outputs: Bindings,
}

/// What an instruction does on some values. A value of two words has the low one in its low half.
#[derive(Debug, Default)]
pub struct Execution {
    /// For each output: the operand, its value, and the bits of it that are specified.
    pub outputs: Vec<(usize, u64, u64)>,
    /// The name and operands of each effect. Plain accesses to memory are `load8(address)` to `store32(value, address)`.
    pub effects: Vec<(String, Vec<u32>)>,
}

fn half(value: u64, at: usize) -> u32 {
    (value >> (u32::BITS as usize * at)) as u32
}

impl<'m> Behaviour<'m> {
    /// `None` for an instruction without a meaning.
    pub fn of(model: &'m Model, id: InstructionId) -> Option<Self> {
        let (record, mut semantics) = (&model.instructions[id], Semantics::new(model));
        let mut unknown = |at| (at, (0..width(record.ty(at))).map(|_| semantics.formula.unknown()).collect());
        let inputs: Bindings = record.select(Operand::is_input).into_iter().map(&mut unknown).collect();
        let mut outputs = inputs.clone();
        semantics.execute(id, &mut outputs).ok().filter(|()| !record.meanings.is_empty())?;
        outputs.retain(|&at, _| record.operands.get(at).is_some_and(|operand| !operand.is_input()));
        Some(Behaviour { semantics, inputs, outputs })
    }

    /// Runs it with a value for each operand, of which it reads the inputs. `opaque` gives the value of a load, or of a
    /// node without a meaning, from its name and the words of its operands.
    pub fn run(&self, operands: &[u64], opaque: &mut dyn FnMut(&str, &[u32]) -> u64) -> Execution {
        let formula = &self.semantics.formula;
        let input = |word: Word| {
            self.inputs
                .iter()
                .find_map(|(&at, words)| Some(half(operands[at], words.iter().position(|&it| it == word)?)))
        };
        let [zeros, ones] = [0, u32::MAX].map(|choice| {
            formula.values(|word, operands| match formula.get(word).0 {
                Head::Opaque(name, at) => half(opaque(name, operands), *at),
                _ => input(word).unwrap_or(choice),
            })
        });
        let join = |words: &[Word], values: &[u32]| {
            words.iter().rfold(0, |high, word| high << u32::BITS | u64::from(values[word.0]))
        };
        let output =
            |(&at, words): (&usize, &Vec<Word>)| (at, join(words, &zeros), !(join(words, &zeros) ^ join(words, &ones)));
        let effects = self.semantics.effects.iter().filter(|effect| zeros[effect.happens.0] != 0);
        Execution {
            outputs: self.outputs.iter().map(output).collect(),
            effects: effects
                .map(|it| (it.name.clone(), it.operands.iter().map(|word| zeros[word.0]).collect()))
                .collect(),
        }
    }
}
