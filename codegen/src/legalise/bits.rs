//! The intrinsics on integers: bit counts, reversals, funnel shifts, extremes, overflow and saturation.

use super::builder::mask;
use super::{Builder, Parts, Typed, WORD_BITS, word_count};
use crate::ir::{BinaryOp, InstFlags, Intrinsic, Type};
use crate::lir::{IntTest, Value, op};
use crate::tables::Goal;

/// Every other run of 1, 2 and 4 bits, each with the length of its runs.
const ALTERNATE_RUNS: [(u32, u32); 3] = [(0x5555_5555, 1), (0x3333_3333, 2), (0x0f0f_0f0f, 4)];

impl Builder<'_> {
    /// The parts of the result of an intrinsic on scalar integers, where the first member of that has type `ty`.
    pub(super) fn integer_intrinsic(&self, intrinsic: Intrinsic, ty: Type, args: &[Typed]) -> Parts {
        use Intrinsic::*;
        let (a, b) = (&args[0], &args[args.len().min(2) - 1]);
        let count = |word: Value| self.resize(&Typed::word(word), ty, false);
        let nonzero = || self.known(b.top()) == Some(1);
        let result = match intrinsic {
            Abs if a.parts.len() == 1 => {
                let word = self.signed_words(a)[0];
                let magnitude = self.select(self.icmp(IntTest::Slt, word, 0), self.sub(0, word), word);
                self.normalise(ty, [magnitude].into())
            }
            Abs => self.negate_if(self.sign(a), a),
            Smax => self.extreme(IntTest::Sgt, a, b),
            Smin => self.extreme(IntTest::Slt, a, b),
            Umax => self.extreme(IntTest::Ugt, a, b),
            Umin => self.extreme(IntTest::Ult, a, b),
            Scmp | Ucmp => {
                let tests = if intrinsic == Scmp { [IntTest::Sgt, IntTest::Slt] } else { [IntTest::Ugt, IntTest::Ult] };
                let [greater, less] = tests.map(|test| self.int_compare(test, a, b));
                self.resize(&Typed::word(self.select(less, u32::MAX, greater)), ty, true)
            }
            Bswap => self.reverse(a, |word| self.swap_bytes(word)),
            Bitreverse => self.reverse(a, |word| self.reverse_word(word)),
            Ctlz => count(self.leading_zeros(a, nonzero())),
            Cttz => count(self.trailing_zeros(a, nonzero())),
            Ctpop => count(a.parts.iter().fold(self.constant(0), |sum, &word| self.add(sum, self.count_ones(word)))),
            Fshl | Fshr => self.funnel_shift(intrinsic == Fshl, a, b, &args[2]),
            SaddSat | SsubSat | UaddSat | UsubSat | SshlSat | UshlSat => self.saturating(intrinsic, a, b),
            _ => {
                let (mut result, overflows) = self.overflowing(intrinsic, a, b);
                result.parts.push(overflows);
                result
            }
        };
        result.parts
    }

    /// `a` if it passes `test` against `b`, and else `b`.
    pub(super) fn extreme(&self, test: IntTest, a: &Typed, b: &Typed) -> Typed {
        if a.parts.len() == 1 && matches!(test, IntTest::Sgt | IntTest::Slt) {
            let (x, y) = (self.signed_words(a)[0], self.signed_words(b)[0]);
            return self.normalise(a.ty, [self.select(self.icmp(test, x, y), x, y)].into());
        }
        self.choose(self.int_compare(test, a, b), a, b)
    }

    fn reverse(&self, value: &Typed, reverse_word: impl Fn(Value) -> Value) -> Typed {
        let whole = Type::int(word_count(value.ty) as u32 * WORD_BITS);
        let reversed = Typed { ty: whole, parts: value.parts.iter().rev().map(|&word| reverse_word(word)).collect() };
        Typed { ty: value.ty, parts: self.int_shift(op::LSHR, &reversed, whole.bits() - value.ty.bits()).parts }
    }

    fn swap_runs(&self, word: Value, (runs, length): (u32, u32)) -> Value {
        self.or(self.and(self.lshr(word, length), runs), self.shl(self.and(word, runs), length))
    }

    fn swap_bytes(&self, word: Value) -> Value {
        if self.machine.is_legal(op::BSWAP) {
            return self.emit(op::BSWAP, &[word]);
        }
        let halves = self.swap_runs(word, (0x00ff_00ff, u8::BITS));
        self.or(self.lshr(halves, u16::BITS), self.shl(halves, u16::BITS))
    }

    fn reverse_word(&self, word: Value) -> Value {
        if self.machine.is_legal(op::BITREV) {
            return self.emit(op::BITREV, &[word]);
        }
        ALTERNATE_RUNS.into_iter().fold(self.swap_bytes(word), |word, runs| self.swap_runs(word, runs))
    }

    /// Counts zeros by a routine that is undefined for 0, unless the count of 0 does not matter.
    fn count_by_library(&self, name: &'static str, word: Value, nonzero: bool) -> Value {
        let count = self.library(name, &[&Typed::word(word)], Type::I32).top();
        if nonzero { count } else { self.select(self.icmp(IntTest::Eq, word, 0), WORD_BITS, count) }
    }

    /// The zeros before the first set bit of `words`, which are in the order of the search.
    fn zeros_in_words(&self, words: &[Value], nonzero: bool, count: impl Fn(Value, bool) -> Value) -> Value {
        let last = words.len() - 1;
        let from = |at: usize, nonzero: bool| self.add(count(words[at], nonzero), at as u32 * WORD_BITS);
        (0..last).rfold(from(last, nonzero), |later, at| {
            self.select(self.icmp(IntTest::Ne, words[at], 0), from(at, true), later)
        })
    }

    pub(super) fn leading_zeros(&self, value: &Typed, nonzero: bool) -> Value {
        let words: Parts = value.parts.iter().rev().copied().collect();
        let zeros = self.zeros_in_words(&words, nonzero, |word, nonzero| match self.machine.is_legal(op::CLZ) {
            true => self.emit(op::CLZ, &[word]),
            false => self.count_by_library("__clzsi2", word, nonzero),
        });
        self.sub(zeros, words.len() as u32 * WORD_BITS - value.ty.bits())
    }

    fn trailing_zeros(&self, value: &Typed, nonzero: bool) -> Value {
        let (mut words, partial) = (value.parts.clone(), value.ty.bits() % WORD_BITS);
        if partial != 0 && !nonzero {
            words[value.parts.len() - 1] = self.or(value.top(), 1 << partial);
        }
        self.zeros_in_words(&words, nonzero || partial != 0, |word, nonzero| {
            if !self.machine.is_legal(op::CLZ) {
                self.count_by_library("__ctzsi2", word, nonzero)
            } else if self.machine.is_legal(op::BITREV) {
                self.emit(op::CLZ, &[self.reverse_word(word)])
            } else {
                self.sub(WORD_BITS, self.emit(op::CLZ, &[self.and(self.xor(word, u32::MAX), self.sub(word, 1))]))
            }
        })
    }

    fn count_ones(&self, word: Value) -> Value {
        if self.machine.goal == Goal::Size || !self.machine.is_legal(op::MUL) {
            return self.library("__popcountsi2", &[&Typed::word(word)], Type::I32).top();
        }
        let [(ones, _), (twos, _), (fours, _)] = ALTERNATE_RUNS;
        let in_twos = self.sub(word, self.and(self.lshr(word, 1), ones));
        let in_fours = self.add(self.and(in_twos, twos), self.and(self.lshr(in_twos, 2), twos));
        let in_bytes = self.and(self.add(in_fours, self.lshr(in_fours, 4)), fours);
        self.lshr(self.mul(in_bytes, 0x0101_0101), WORD_BITS - u8::BITS)
    }

    fn funnel_shift(&self, left: bool, high: &Typed, low: &Typed, amount: &Typed) -> Typed {
        let (ty, bits) = (high.ty, high.ty.bits());
        let rotates = high == low && bits == WORD_BITS && self.machine.is_legal(op::ROTR);
        let amount = match self.known_int(amount) {
            Some(amount) => self.constant((amount % u64::from(bits)) as u32),
            None if rotates => amount.top(),
            None if bits.is_power_of_two() => self.and(amount.parts[0], bits - 1),
            None => {
                self.int_divide(BinaryOp::URem, InstFlags::NONE, amount, &self.int_constant(ty, bits.into())).parts[0]
            }
        };
        let (toward, away, kept, other) =
            if left { (op::SHL, op::LSHR, high, low) } else { (op::LSHR, op::SHL, low, high) };
        let spilled = match self.known(amount) {
            Some(0) => return kept.clone(),
            _ if rotates => {
                let amount = if left { self.sub(WORD_BITS, amount) } else { amount };
                return Typed::word(self.binary(op::ROTR, high.top(), amount));
            }
            Some(amount) => self.int_shift(away, other, bits - amount),
            None if bits <= WORD_BITS && self.long_shifts_clear() => {
                self.int_shift(away, other, self.sub(bits, amount))
            }
            None => self.int_shift(away, &self.int_shift(away, other, 1), self.sub(bits - 1, amount)),
        };
        self.int_logic(op::OR, &self.int_shift(toward, kept, amount), &spilled)
    }

    /// The wrapped result of one of the `with.overflow` intrinsics, and whether it overflows.
    fn overflowing(&self, intrinsic: Intrinsic, a: &Typed, b: &Typed) -> (Typed, Value) {
        use Intrinsic::*;
        match intrinsic {
            UaddWithOverflow => {
                let sum = self.int_add(a, b);
                let carries = self.int_compare(IntTest::Ult, &sum, a);
                (sum, carries)
            }
            UsubWithOverflow => (self.int_sub(a, b), self.int_compare(IntTest::Ult, a, b)),
            SaddWithOverflow | SsubWithOverflow => {
                let adds = intrinsic == SaddWithOverflow;
                let (result, node) = if adds {
                    (self.int_add(a, b), op::SADD_OVERFLOWS)
                } else {
                    (self.int_sub(a, b), op::SSUB_OVERFLOWS)
                };
                if a.ty == Type::I32 && self.machine.is_legal(node) {
                    return (result, self.emit(node, &[a.top(), b.top()]));
                }
                let witnesses =
                    [self.int_logic(op::XOR, a, &result), self.int_logic(op::XOR, b, if adds { &result } else { a })];
                (result, self.sign(&self.int_logic(op::AND, &witnesses[0], &witnesses[1])))
            }
            _ => {
                let (signed, wide) =
                    (intrinsic == SmulWithOverflow, Type::int((2 * a.ty.bits()).next_multiple_of(WORD_BITS)));
                let product = self.int_mul(&self.resize(a, wide, signed), &self.resize(b, wide, signed));
                let result = self.resize(&product, a.ty, false);
                let shared = (a.ty.bits() / WORD_BITS) as usize;
                let rest = |value: Typed| Typed {
                    ty: Type::int(wide.bits() - shared as u32 * WORD_BITS),
                    parts: value.parts[shared..].into(),
                };
                let overflows =
                    self.int_compare(IntTest::Ne, &rest(product), &rest(self.resize(&result, wide, signed)));
                (result, overflows)
            }
        }
    }

    pub(super) fn saturating(&self, intrinsic: Intrinsic, a: &Typed, b: &Typed) -> Typed {
        use Intrinsic::*;
        let ty = a.ty;
        if matches!(intrinsic, SaddSat | SsubSat) && ty.bits() < WORD_BITS {
            let (x, y, greatest) = (self.signed_words(a)[0], self.signed_words(b)[0], mask(ty.bits() - 1));
            let exact = Typed::word(if intrinsic == SaddSat { self.add(x, y) } else { self.sub(x, y) });
            let capped = self.extreme(IntTest::Slt, &exact, &Typed::word(self.constant(greatest)));
            return self.resize(
                &self.extreme(IntTest::Sgt, &capped, &Typed::word(self.constant(!greatest))),
                ty,
                false,
            );
        }
        let (result, overflows) = match intrinsic {
            SaddSat => self.overflowing(SaddWithOverflow, a, b),
            SsubSat => self.overflowing(SsubWithOverflow, a, b),
            UaddSat => self.overflowing(UaddWithOverflow, a, b),
            UsubSat => self.overflowing(UsubWithOverflow, a, b),
            _ => {
                let shifted = self.int_shift(op::SHL, a, b.parts[0]);
                let back = self.int_shift(if intrinsic == SshlSat { op::ASHR } else { op::LSHR }, &shifted, b.parts[0]);
                (shifted, self.int_compare(IntTest::Ne, &back, a))
            }
        };
        let limit = match intrinsic {
            UsubSat => self.zero(ty),
            UaddSat | UshlSat => self.int_constant(ty, -1),
            // A signed overflow always goes the way of the first operand's sign.
            _ => {
                self.int_logic(op::XOR, &self.int_shift(op::ASHR, a, ty.bits() - 1), &self.int_not(&self.sign_mask(ty)))
            }
        };
        self.choose(overflows, &limit, &result)
    }
}
