//! Banks, their registers, and classes.

use super::{Checker, every};
use crate::diagnostic::Diagnostic;
use crate::model::*;
use crate::syntax::{Kind, Tree};

/// The registers of a bank fit the mask of a list.
const MAX_BANK_SIZE: u32 = u32::BITS;

/// Registers are numbered in a byte.
const MAX_REGISTERS: usize = 1 << u8::BITS;

fn split_number(name: &str) -> Option<(&str, u32)> {
    let prefix = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    Some((prefix, name[prefix.len()..].parse().ok()?))
}

impl Checker {
    pub(super) fn registers(&mut self, trees: &[Tree]) {
        let types = [("i32", Type::I32), ("f32", Type::F32), ("f64", Type::F64)];
        let banks = self.declared(trees, &[Kind::bank]).into_iter();
        let mut banks: Vec<(Type, &Tree)> =
            banks.map(|tree| (self.keyword(&tree.children[1], "type", &types).unwrap_or(Type::I32), tree)).collect();
        banks.sort_by_key(|&(ty, tree)| (ty, tree.find(Kind::overlaps).is_some()));
        let mut next_unit = 0;
        for (ty, tree) in banks {
            self.bank(tree, ty, &mut next_unit);
        }
        for tree in self.declared(trees, &[Kind::regclass]) {
            let Some(members) = self.register_list(&tree.children[1..]) else {
                self.broken.insert(tree.name().to_owned());
                continue;
            };
            let (span, bank) = (tree.children[0].span, members[0].bank);
            if members.iter().any(|member| member.bank != bank) {
                self.error(span, "a class holds registers of one bank only");
            }
            let units = members.iter().fold(0, |units, member| units | member.units);
            self.model.classes.insert(tree.name().to_owned(), RegisterClass { span, bank, units });
        }
    }

    fn bank(&mut self, tree: &Tree, ty: Type, next_unit: &mut u32) {
        let under = tree.within(Kind::overlaps).find_map(|name| self.look_up(name, "bank", |model| &model.banks));
        let mut halves = under.map_or(0..0, |bank| self.model.banks[bank].registers.clone());
        let (bank, first) = (self.model.banks.len(), self.model.registers.len());
        for item in tree.children[2..].iter().filter(|item| item.kind != Kind::overlaps) {
            self.spellable(item);
            for name in self.register_names(item).unwrap_or_default() {
                let units = match (halves.next(), halves.next()) {
                    (Some(low), Some(high)) => self.model.registers[low].units | self.model.registers[high].units,
                    _ => Units::unbounded_shl(1, std::mem::replace(next_unit, *next_unit + 1)),
                };
                let number = (self.model.registers.len() - first) as u32;
                if units == 0 || number >= MAX_BANK_SIZE || self.model.registers.len() == MAX_REGISTERS {
                    let limits = format!("a bank has at most {MAX_BANK_SIZE}, and all together {} parts", Units::BITS);
                    self.error(item.span, format!("too many registers: {limits}"));
                } else if let Some(other) = self.model.registers.get(&name) {
                    self.diagnostics.push(Diagnostic::duplicate(item.span, &name, other.span));
                } else {
                    self.model.registers.insert(name, Register { span: item.span, bank, number, units });
                }
            }
        }
        let registers = first..self.model.registers.len();
        self.model.banks.insert(tree.name().to_owned(), Bank { span: tree.children[0].span, ty, registers });
    }

    /// The names that a name or a range stands for; at least one.
    fn register_names(&mut self, item: &Tree) -> Option<Vec<String>> {
        if item.kind != Kind::range {
            return Some(vec![item.text().to_owned()]);
        }
        match (split_number(item.name()), split_number(item.children[1].text())) {
            (Some((prefix, first)), Some((same, last)))
                if prefix == same && first <= last && last - first < Units::BITS =>
            {
                Some((first..=last).map(|number| format!("{prefix}{number}")).collect())
            }
            _ => self.fail(item.span, "expected a range of registers such as `r0..r7`"),
        }
    }

    /// The registers that names, ranges and classes stand for.
    pub(super) fn register_list(&mut self, items: &[Tree]) -> Option<Vec<Register>> {
        let lists = items.iter().map(|item| {
            if let Some(class) = self.model.classes.get(item.text()) {
                let members =
                    self.model.registers.values().filter(|it| it.bank == class.bank && it.units & class.units != 0);
                return Some(members.copied().collect());
            }
            let names = self.register_names(item)?;
            let found: Option<Vec<Register>> =
                names.iter().map(|name| self.model.registers.get(name).copied()).collect();
            found.or_else(|| self.unknown(item, "register", self.model.registers.keys().cloned().collect()))
        });
        Some(every(lists)?.concat())
    }
}
