//! The other ways in which people write an instruction, as rewritings of its text towards the records' syntax.
//!
//! Each rewriting keeps the meaning. They are tried only while no form takes the instruction as it is.

use thenar_codegen::mir::Cond;

use super::source::{Cursor, split_operands};
use super::syntax::{TEMPLATES, member_named};
use crate::generated::TABLES;
use crate::generated::enums::Condition;

/// An instruction without its condition and width.
#[derive(Clone, PartialEq)]
pub(super) struct Spelling {
    pub mnemonic: String,
    pub operands: Vec<String>,
}

/// What a statement's first word says.
pub(super) struct Mnemonic {
    pub name: String,
    pub cond: Cond,
    /// The size that `.n` or `.w` asks for.
    pub bytes: Option<u8>,
}

/// Other names of an instruction, from the stack-oriented ones of `ldm` to those of the floating-point unit before UAL.
const SYNONYMS: &[(&str, &str)] = &[
    ("ldmia", "ldm"),
    ("ldmfd", "ldm"),
    ("ldmea", "ldmdb"),
    ("ldmfa", "ldmda"),
    ("ldmed", "ldmib"),
    ("stmia", "stm"),
    ("stmea", "stm"),
    ("stmfd", "stmdb"),
    ("stmed", "stmda"),
    ("stmfa", "stmib"),
    ("srs", "srsia"),
    ("srsfd", "srsdb"),
    ("rfe", "rfeia"),
    ("rfefd", "rfeia"),
    ("swi", "svc"),
    ("cpy", "mov"),
    ("asl", "lsl"),
    ("asls", "lsls"),
    ("vldm", "vldmia"),
    ("vstm", "vstmia"),
    ("fldmias", "vldmia"),
    ("fldmiad", "vldmia"),
    ("fldmdbs", "vldmdb"),
    ("fldmdbd", "vldmdb"),
    ("fstmias", "vstmia"),
    ("fstmiad", "vstmia"),
    ("fstmdbs", "vstmdb"),
    ("fstmdbd", "vstmdb"),
    ("fmrx", "vmrs"),
    ("fmxr", "vmsr"),
    ("fmrs", "vmov"),
    ("fmsr", "vmov"),
    ("fmrrd", "vmov"),
    ("fmdrr", "vmov"),
    ("flds", "vldr"),
    ("fldd", "vldr"),
    ("fsts", "vstr"),
    ("fstd", "vstr"),
    ("fcpys", "vmov.f32"),
    ("fcpyd", "vmov.f64"),
    ("fabss", "vabs.f32"),
    ("fabsd", "vabs.f64"),
    ("fnegs", "vneg.f32"),
    ("fnegd", "vneg.f64"),
    ("fsqrts", "vsqrt.f32"),
    ("fsqrtd", "vsqrt.f64"),
    ("fadds", "vadd.f32"),
    ("faddd", "vadd.f64"),
    ("fsubs", "vsub.f32"),
    ("fsubd", "vsub.f64"),
    ("fmuls", "vmul.f32"),
    ("fmuld", "vmul.f64"),
    ("fdivs", "vdiv.f32"),
    ("fdivd", "vdiv.f64"),
];

/// Mnemonics that stand for another with more operands.
const SHORTHANDS: [(&str, &str, &[&str]); 3] =
    [("neg", "rsb", &["#0"]), ("negs", "rsbs", &["#0"]), ("fmstat", "vmrs", &["APSR_nzcv", "fpscr"])];

/// The operand that a bare mnemonic has.
const DEFAULTS: [(&str, &str); 4] = [("dmb", "sy"), ("dsb", "sy"), ("isb", "sy"), ("bkpt", "#0")];

/// Instructions that do the same when this operator is applied to the immediate.
const OPPOSITES: [(&str, &str, char); 7] = [
    ("add", "sub", '-'),
    ("addw", "subw", '-'),
    ("cmp", "cmn", '-'),
    ("mov", "mvn", '~'),
    ("and", "bic", '~'),
    ("orr", "orn", '~'),
    ("adc", "sbc", '~'),
];

/// A status register without fields, or with those of old, as `msr` writes it.
const STATUS_FIELDS: [(&str, &str); 10] = [
    ("apsr", "apsr_nzcvq"),
    ("cpsr", "cpsr_fc"),
    ("cpsr_all", "cpsr_fc"),
    ("cpsr_flg", "cpsr_f"),
    ("cpsr_ctl", "cpsr_c"),
    ("spsr", "spsr_fc"),
    ("spsr_all", "spsr_fc"),
    ("xpsr_nzcvq", "xpsr"),
    ("iapsr_nzcvq", "iapsr"),
    ("eapsr_nzcvq", "eapsr"),
];

const SHIFTS: [&str; 5] = ["lsl", "lsr", "asr", "ror", "rrx"];
/// Before UAL, the condition came after so many letters: `ldreqb`, `umulleqs`.
const CONDITION_INFIXES: [usize; 2] = [3, 5];
const CONDITION_LETTERS: usize = 2;

impl Mnemonic {
    /// `None` if no instruction has such a name.
    pub fn read(word: &str) -> Option<Mnemonic> {
        let word = word.to_ascii_lowercase();
        let mut parts = word.split('.');
        let (head, mut types, mut bytes) = (parts.next()?, String::new(), None);
        for part in parts {
            match part {
                "n" => bytes = Some(2),
                "w" => bytes = Some(4),
                _ => types.extend([".", part]),
            }
        }
        let known = |stem: &str| {
            let stem = SYNONYMS.iter().find(|synonym| synonym.0 == stem).map_or(stem, |synonym| synonym.1);
            let typed = [stem, &types].concat();
            // An instruction that only moves bits may name any type.
            let moves_bits = stem.starts_with('v') && TEMPLATES.contains_key(stem);
            let is_known = TEMPLATES.contains_key(&typed) || moves_bits || SHORTHANDS.iter().any(|row| row.0 == typed);
            is_known.then_some(typed)
        };
        let with_condition = |at: usize| {
            let cond = member_named(TABLES.conditions, head.get(at..at + CONDITION_LETTERS)?)?;
            let name = known(&[&head[..at], &head[at + CONDITION_LETTERS..]].concat())?;
            Some((name, if cond == Condition::al { Cond::ALWAYS } else { Cond(cond as u8) }))
        };
        let mut places = [head.len().saturating_sub(CONDITION_LETTERS)].into_iter().chain(CONDITION_INFIXES);
        let (name, cond) = known(head).map(|name| (name, Cond::ALWAYS)).or_else(|| places.find_map(with_condition))?;
        Some(Mnemonic { name, cond, bytes })
    }
}

/// In the order in which they are applied, each to all that the earlier ones have made.
pub(super) const REWRITINGS: [fn(&Spelling) -> Option<Spelling>; 15] = [
    Spelling::shorthand,
    Spelling::data_type,
    Spelling::status_fields,
    Spelling::no_shift,
    Spelling::zero_offset,
    Spelling::unprivileged_offset,
    Spelling::second_register,
    Spelling::shift_for_move,
    Spelling::move_for_shift,
    Spelling::stack_operation,
    Spelling::single_transfer,
    Spelling::constant_half,
    Spelling::destination_as_source,
    Spelling::opposite_immediate,
    Spelling::halfword_move,
];

impl Spelling {
    pub fn new(mnemonic: &str, operands: &[&str]) -> Spelling {
        Spelling {
            mnemonic: mnemonic.to_owned(),
            operands: operands.iter().map(|&operand| operand.to_owned()).collect(),
        }
    }

    fn parts(&self) -> Vec<&str> {
        self.operands.iter().map(String::as_str).collect()
    }

    /// What follows `stem` in the mnemonic, if that is nothing or the `s` that sets the flags.
    fn after(&self, stem: &str) -> Option<&str> {
        self.mnemonic.strip_prefix(stem).filter(|rest| matches!(*rest, "" | "s"))
    }

    fn with_operand(&self, at: usize, operand: String) -> Spelling {
        let mut other = self.clone();
        other.operands[at] = operand;
        other
    }

    fn shorthand(&self) -> Option<Spelling> {
        if let Some((_, operand)) = DEFAULTS.iter().find(|row| row.0 == self.mnemonic && self.operands.is_empty()) {
            return Some(Spelling::new(&self.mnemonic, &[operand]));
        }
        let (_, mnemonic, more) = SHORTHANDS.iter().find(|row| row.0 == self.mnemonic)?;
        Some(Spelling::new(mnemonic, &[&self.parts(), *more].concat()))
    }

    /// `vldr.64` is `vldr`, and `vmov s0, s1` is `vmov.f32`.
    fn data_type(&self) -> Option<Spelling> {
        let mnemonic = match self.mnemonic.split_once('.') {
            Some((stem, _)) if !self.operands.iter().any(|operand| operand.contains('[')) || stem != "vmov" => stem,
            None if self.mnemonic == "vmov" && self.operands.first()?.starts_with(['d', 'D']) => "vmov.f64",
            None if self.mnemonic == "vmov" => "vmov.f32",
            _ => return None,
        };
        Some(Spelling::new(mnemonic, &self.parts()))
    }

    fn status_fields(&self) -> Option<Spelling> {
        let first = self.operands.first().filter(|_| self.mnemonic == "msr")?;
        Some(self.with_operand(0, with_status_fields(first).to_owned())).filter(|other| other != self)
    }

    /// A shift by 0 is none, and `asl` is `lsl`.
    fn no_shift(&self) -> Option<Spelling> {
        let last = self.operands.last()?;
        if let Some(address) = last.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')) {
            let inner = Spelling::new("", &split_operands(address)).no_shift_in_last()?;
            return Some(self.with_operand(self.operands.len() - 1, format!("[{}]", inner.operands.join(", "))));
        }
        self.no_shift_in_last()
    }

    fn no_shift_in_last(&self) -> Option<Spelling> {
        let parts = self.parts();
        let (last, others) = parts.split_last().filter(|(_, others)| !others.is_empty())?;
        let mut amount = Cursor(last);
        match amount.word().to_ascii_lowercase().as_str() {
            "asl" => Some(self.with_operand(others.len(), format!("lsl {}", amount.0))),
            shift => (SHIFTS.contains(&shift) && is_zero(amount.0)).then(|| Spelling::new(&self.mnemonic, others)),
        }
    }

    /// `[rn]` is `[rn, #0]`, and the reverse.
    fn zero_offset(&self) -> Option<Spelling> {
        let (inner, after) = self.operands.last()?.strip_prefix('[')?.split_once(']')?;
        let address = match split_operands(inner)[..] {
            [base] => format!("[{base}, #0]{after}"),
            [base, offset] if is_zero(offset) => format!("[{base}]{after}"),
            _ => return None,
        };
        Some(self.with_operand(self.operands.len() - 1, address))
    }

    /// `ldrt r0, [r1]` is `ldrt r0, [r1], #0` in A32, whose unprivileged accesses all add their offset afterwards.
    fn unprivileged_offset(&self) -> Option<Spelling> {
        let is_unprivileged = matches!(self.mnemonic.get(..3), Some("ldr" | "str")) && self.mnemonic.ends_with('t');
        is_unprivileged.then(|| Spelling::new(&self.mnemonic, &[&self.parts()[..], &["#0"]].concat()))
    }

    /// `ldrd r0, [r2]` has r1 too.
    fn second_register(&self) -> Option<Spelling> {
        const DOUBLES: [&str; 6] = ["ldrd", "strd", "ldrexd", "strexd", "ldaexd", "stlexd"];
        let address = self.operands.iter().position(|operand| operand.starts_with('['))?;
        let first = self.operands[..address].last().filter(|_| DOUBLES.contains(&&*self.mnemonic))?;
        let second = TABLES.registers.get(usize::from(super::register_named(first)?.0) + 1)?;
        let mut other = self.clone();
        other.operands.insert(address, second.name.to_owned());
        Some(other)
    }

    /// `mov r0, r1, lsl #2` is `lsl r0, r1, #2`.
    fn shift_for_move(&self) -> Option<Spelling> {
        let (flags, [rd, rm, shifted]) = (self.after("mov")?, <[&str; 3]>::try_from(self.parts()).ok()?);
        let mut amount = Cursor(shifted);
        let shift = SHIFTS.into_iter().find(|shift| amount.eat(shift))?;
        let operands = [rd, rm, amount.rest()];
        Some(Spelling::new(&[shift, flags].concat(), &operands[..if amount.0.is_empty() { 2 } else { 3 }]))
    }

    /// `lsl r0, r1, #0` is `mov r0, r1`.
    fn move_for_shift(&self) -> Option<Spelling> {
        let flags = SHIFTS.into_iter().find_map(|shift| self.after(shift))?;
        let (&[rd, rm, amount] | &[rd @ rm, amount]) = &self.parts()[..] else { return None };
        is_zero(amount).then(|| Spelling::new(&["mov", flags].concat(), &[rd, rm]))
    }

    /// `ldm sp!, {r4, pc}` is `pop {r4, pc}`.
    fn stack_operation(&self) -> Option<Spelling> {
        let (_, mnemonic) = [("ldm", "pop"), ("stmdb", "push")].into_iter().find(|row| row.0 == self.mnemonic)?;
        let [base, list] = self.parts()[..] else { return None };
        let base = super::register_named(base.strip_suffix('!')?.trim());
        (base == Some(crate::generated::reg::sp)).then(|| Spelling::new(mnemonic, &[list]))
    }

    /// Thumb-2 has no list of one register.
    fn single_transfer(&self) -> Option<Spelling> {
        let (operation, mode) = self.mnemonic.split_at_checked(3)?;
        let (_, mnemonic) = [("ldm", "ldr"), ("stm", "str")].into_iter().find(|row| row.0 == operation)?;
        let [base, list] = self.parts()[..] else { return None };
        let register = list.strip_prefix('{')?.strip_suffix('}').filter(|inner| !inner.contains([',', '-']))?;
        let address = match (mode, base.strip_suffix('!')) {
            ("", None) => format!("[{base}, #0]"),
            ("", Some(base)) => format!("[{base}], #4"),
            ("db", None) => format!("[{base}, #-4]"),
            ("db", Some(base)) => format!("[{base}, #-4]!"),
            _ => return None,
        };
        Some(Spelling::new(mnemonic, &[register, &address]))
    }

    /// `:upper16:` of a constant.
    fn constant_half(&self) -> Option<Spelling> {
        let mut value = Cursor(self.operands.last()?.trim_start_matches('#'));
        let (_, shift) = [(":lower16:", 0), (":upper16:", 16)].into_iter().find(|row| value.eat(row.0))?;
        Some(self.with_operand(self.operands.len() - 1, format!("#({}) >> {shift} & 0xffff", value.0)))
    }

    /// `add r0, r1` is `add r0, r0, r1`. Only an operation on two inputs may be written so.
    fn destination_as_source(&self) -> Option<Spelling> {
        const OPERATIONS: [&str; 23] = [
            "add", "addw", "adc", "sub", "subw", "sbc", "rsb", "rsc", "and", "orr", "orn", "eor", "bic", "lsl", "lsr",
            "asr", "ror", "mul", "sdiv", "udiv", "vadd", "vsub", "vmul",
        ];
        let stem = self.mnemonic.split('.').next()?;
        OPERATIONS.iter().find(|operation| **operation == stem || self.after(operation).is_some())?;
        let mut other = self.clone();
        other.operands.insert(0, self.operands.first()?.clone());
        Some(other)
    }

    fn opposite_immediate(&self) -> Option<Spelling> {
        let both_ways = OPPOSITES.into_iter().flat_map(|(a, b, operator)| [(a, b, operator), (b, a, operator)]);
        let mut found = both_ways.filter_map(|(from, to, operator)| Some(([to, self.after(from)?].concat(), operator)));
        let ((mnemonic, operator), last) = (found.next()?, self.operands.last()?);
        let first_word = Cursor(last).word().to_ascii_lowercase();
        if super::register_named(&first_word).is_some() || SHIFTS.contains(&&*first_word) || last.contains(':') {
            return None;
        }
        let immediate = format!("#{operator}({})", last.trim_start_matches(['#', '$']));
        Some(Spelling { mnemonic, ..self.with_operand(self.operands.len() - 1, immediate) })
    }

    fn halfword_move(&self) -> Option<Spelling> {
        (self.mnemonic == "mov").then(|| Spelling::new("movw", &self.parts()))
    }
}

fn is_zero(immediate: &str) -> bool {
    matches!(immediate.trim().trim_start_matches('#').trim(), "0" | "0x0" | "0x00")
}

/// The name by which `msr` writes a status register.
pub(crate) fn with_status_fields(name: &str) -> &str {
    STATUS_FIELDS.iter().find(|row| row.0.eq_ignore_ascii_case(name)).map_or(name, |row| row.1)
}
