//! Formulas: graphs of 32-bit words, in which equal words are one and constants are folded.
//!
//! A word's operands come before it, so one pass in order evaluates or rewrites a graph. A truth is any word but zero.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use crate::model::Operator;

/// Beyond this many terms, a sum or product is left as it is.
const MAX_MONOMIALS: usize = 64;

/// An index into a [`Formula`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Word(pub(super) usize);

/// How a word follows from its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Head {
    Number(u32),
    /// Any value. Each has a number of its own.
    Unknown(usize),
    Apply(Operator),
    /// One word of the result of a function about which nothing is known.
    Opaque(String, usize),
}

/// The coefficient of each product of words, modulo 2^32.
type Polynomial = BTreeMap<Vec<Word>, u32>;

#[derive(Clone, Debug, Default)]
pub(super) struct Formula {
    words: IndexSet<(Head, Vec<Word>)>,
}

fn commutes(operator: Operator) -> bool {
    use Operator::*;
    matches!(operator, Multiply | Add | BitAnd | BitXor | BitOr | Equal | NotEqual | And | Or | Umulhi | Smulhi)
}

impl Formula {
    pub fn get(&self, word: Word) -> (&Head, &[Word]) {
        let (head, operands) = &self.words[word.0];
        (head, operands)
    }

    pub fn constant(&self, word: Word) -> Option<u32> {
        if let Head::Number(value) = self.get(word).0 { Some(*value) } else { None }
    }

    fn intern(&mut self, head: Head, operands: Vec<Word>) -> Word {
        Word(self.words.insert_full((head, operands)).0)
    }

    pub fn number(&mut self, value: u32) -> Word {
        self.intern(Head::Number(value), Vec::new())
    }

    pub fn unknown(&mut self) -> Word {
        self.intern(Head::Unknown(self.words.len()), Vec::new())
    }

    pub fn opaque(&mut self, name: &str, half: usize, operands: &[Word]) -> Word {
        self.intern(Head::Opaque(name.to_owned(), half), operands.to_vec())
    }

    pub fn apply(&mut self, operator: Operator, operands: &[Word]) -> Word {
        use Operator::*;
        let mut operands = operands.to_vec();
        if commutes(operator) {
            operands.sort_by_key(|&word| (self.constant(word).is_some(), word));
        }
        let known: Vec<Option<u32>> = operands.iter().map(|&word| self.constant(word)).collect();
        match (operator, &known[..]) {
            _ if known.iter().all(Option::is_some) => {
                self.number(operator.apply(std::array::from_fn(|at| known.get(at).copied().flatten().unwrap_or(0))))
            }
            (Choose, [Some(condition), ..]) => operands[if *condition != 0 { 1 } else { 2 }],
            (Choose, _) if operands[1] == operands[2] => operands[1],
            (Equal, _) if operands[0] == operands[1] => self.number(1),
            (And | BitAnd | Multiply, [_, Some(0)]) => operands[1],
            (Or, [_, Some(1..)]) => self.number(1),
            (Add | Subtract | BitOr | BitXor | ShiftLeft | ShiftRight | Asr, [_, Some(0)]) => operands[0],
            _ => self.intern(Head::Apply(operator), operands),
        }
    }

    /// `operator` on a word and a number.
    pub fn with(&mut self, operator: Operator, word: Word, value: u32) -> Word {
        let value = self.number(value);
        self.apply(operator, &[word, value])
    }

    pub fn not(&mut self, word: Word) -> Word {
        self.apply(Operator::Not, &[word])
    }

    pub fn equal(&mut self, a: Word, b: Word) -> Word {
        self.apply(Operator::Equal, &[a, b])
    }

    pub fn choose(&mut self, condition: Word, a: Word, b: Word) -> Word {
        self.apply(Operator::Choose, &[condition, a, b])
    }

    pub fn implies(&mut self, premise: Word, conclusion: Word) -> Word {
        let otherwise = self.not(premise);
        self.any([otherwise, conclusion])
    }

    pub fn all(&mut self, truths: impl IntoIterator<Item = Word>) -> Word {
        let open: Vec<Word> = truths.into_iter().filter(|&word| !matches!(self.constant(word), Some(1..))).collect();
        open.into_iter().reduce(|a, b| self.apply(Operator::And, &[a, b])).unwrap_or_else(|| self.number(1))
    }

    pub fn any(&mut self, truths: impl IntoIterator<Item = Word>) -> Word {
        let open: Vec<Word> = truths.into_iter().filter(|&word| self.constant(word) != Some(0)).collect();
        open.into_iter().reduce(|a, b| self.apply(Operator::Or, &[a, b])).unwrap_or_else(|| self.number(0))
    }

    /// The words that `roots` are made of, in order.
    pub fn parts(&self, roots: &[Word]) -> Vec<Word> {
        let mut needed = vec![false; self.words.len()];
        roots.iter().for_each(|root| needed[root.0] = true);
        for at in (0..needed.len()).rev() {
            if needed[at] {
                self.words[at].1.iter().for_each(|operand| needed[operand.0] = true);
            }
        }
        (0..needed.len()).filter(|&at| needed[at]).map(Word).collect()
    }

    /// `root` made again from the bottom up. `replace` sees each old word with its new operands.
    pub fn rewrite(
        &mut self,
        root: Word,
        mut replace: impl FnMut(&mut Formula, Word, &[Word]) -> Option<Word>,
    ) -> Word {
        let mut renamed = BTreeMap::new();
        for word in self.parts(&[root]) {
            let (head, operands) = self.words[word.0].clone();
            let operands: Vec<Word> = operands.iter().map(|operand| renamed[operand]).collect();
            let new = replace(self, word, &operands).unwrap_or_else(|| match head {
                Head::Apply(operator) => self.apply(operator, &operands),
                _ => self.intern(head, operands),
            });
            renamed.insert(word, new);
        }
        renamed[&root]
    }

    /// `root` with each equation that holds in every commutative ring replaced by true.
    pub fn without_ring_identities(&mut self, root: Word) -> Word {
        self.rewrite(root, |formula, word, operands| {
            let is_identity = *formula.get(word).0 == Head::Apply(Operator::Equal)
                && formula.polynomial(operands[0]) == formula.polynomial(operands[1]);
            is_identity.then(|| formula.number(1))
        })
    }

    fn polynomial(&self, root: Word) -> Polynomial {
        let mut known: BTreeMap<Word, Polynomial> = BTreeMap::new();
        for word in self.parts(&[root]) {
            let (head, operands) = self.get(word);
            let scaled = |at: usize, by: u32| {
                Vec::from_iter(
                    known[&operands[at]].iter().map(|(words, factor)| (words.clone(), factor.wrapping_mul(by))),
                )
            };
            let (minus_one, atom) = (u32::MAX, vec![(vec![word], 1)]);
            let mut terms = match head {
                Head::Number(value) => vec![(Vec::new(), *value)],
                Head::Apply(Operator::Add) => [scaled(0, 1), scaled(1, 1)].concat(),
                Head::Apply(Operator::Subtract) => [scaled(0, 1), scaled(1, minus_one)].concat(),
                Head::Apply(Operator::Negate) => scaled(0, minus_one),
                Head::Apply(Operator::Complement) => [scaled(0, minus_one), vec![(Vec::new(), minus_one)]].concat(),
                Head::Apply(Operator::ShiftLeft) if let Some(amount) = self.constant(operands[1]) => {
                    scaled(0, 1u32.unbounded_shl(amount))
                }
                Head::Apply(Operator::Multiply) => Vec::from_iter(known[&operands[1]].iter().flat_map(|(more, by)| {
                    scaled(0, *by).into_iter().map(move |(words, factor)| ([&words[..], more].concat(), factor))
                })),
                _ => atom.clone(),
            };
            if terms.len() > MAX_MONOMIALS || terms.iter().any(|(words, _)| words.len() > MAX_MONOMIALS) {
                terms = atom;
            }
            let mut sum = Polynomial::new();
            for (mut words, factor) in terms {
                words.sort_unstable();
                let total = sum.entry(words).or_insert(0);
                *total = total.wrapping_add(factor);
            }
            sum.retain(|_, factor| *factor != 0);
            known.insert(word, sum);
        }
        known.remove(&root).unwrap_or_default()
    }

    /// The value of every word, by index. `free` gives those of unknown and opaque words, from those of their operands.
    pub fn values(&self, mut free: impl FnMut(Word, &[u32]) -> u32) -> Vec<u32> {
        let mut values = Vec::with_capacity(self.words.len());
        for (at, (head, operands)) in self.words.iter().enumerate() {
            values.push(match head {
                Head::Number(value) => *value,
                Head::Apply(operator) => {
                    operator.apply(std::array::from_fn(|at| operands.get(at).map_or(0, |word| values[word.0])))
                }
                _ => free(Word(at), &Vec::from_iter(operands.iter().map(|word| values[word.0]))),
            });
        }
        values
    }
}
