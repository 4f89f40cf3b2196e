//! Arithmetic, comparisons and shifts on integers of any width. Pointers count as 32-bit integers.

use std::iter::repeat_n;

use super::builder::mask;
use super::values::top_bits;
use super::{Builder, Parts, Typed, WORD_BITS, Word, word_count};
use crate::ir::Type;
use crate::lir::{Detail, IntTest, Op, Value, op};

const SIGN_BIT: u32 = WORD_BITS - 1;

fn is_signed(test: IntTest) -> bool {
    matches!(test, IntTest::Slt | IntTest::Sge | IntTest::Sgt | IntTest::Sle)
}

impl Builder<'_> {
    /// The integer `number`, sign-extended or truncated to `ty`.
    pub fn int_constant(&self, ty: Type, number: i128) -> Typed {
        let word = |at: usize| self.constant((number >> (at as u32 * WORD_BITS).min(i128::BITS - 1)) as u32);
        self.normalise(ty, (0..word_count(ty)).map(word).collect())
    }

    /// The least integer of type `ty`, as a signed one: only its top bit is set.
    pub(super) fn sign_mask(&self, ty: Type) -> Typed {
        self.int_shift(op::SHL, &self.int_constant(ty, 1), ty.bits() - 1)
    }

    /// The zero-extended value of a constant integer that fits in 64 bits.
    pub(super) fn known_int(&self, value: &Typed) -> Option<u64> {
        value
            .parts
            .iter()
            .try_rfold(0u64, |high, &word| high.checked_mul(1 << WORD_BITS)?.checked_add(self.known(word)?.into()))
    }

    /// The integer with the low bits of `words`.
    #[inline]
    pub fn normalise(&self, ty: Type, mut words: Parts) -> Typed {
        let top = words.len() - 1;
        words[top] = self.truncate(words[top], top_bits(ty));
        Typed { ty, parts: words }
    }

    /// The words of `value`, the top one sign-extended.
    pub(super) fn signed_words(&self, value: &Typed) -> Parts {
        let mut words = value.parts.clone();
        words[value.parts.len() - 1] = self.sign_extend(value.top(), top_bits(value.ty));
        words
    }

    /// `value` truncated, or extended with its sign or with zeros.
    pub fn resize(&self, value: &Typed, ty: Type, signed: bool) -> Typed {
        let count = word_count(ty);
        if ty.bits() < value.ty.bits() {
            return self.normalise(ty, value.parts[..count].into());
        }
        if !signed || ty.bits() == value.ty.bits() {
            let mut parts = value.parts.clone();
            parts.resize_with(count, || self.constant(0));
            return Typed { ty, parts };
        }
        let mut words = self.signed_words(value);
        if words.len() < count {
            words.resize(count, self.ashr(words[words.len() - 1], SIGN_BIT));
        }
        self.normalise(ty, words)
    }

    /// `and`, `or` or `xor`.
    pub fn int_logic(&self, op: Op, a: &Typed, b: &Typed) -> Typed {
        Typed { ty: a.ty, parts: a.parts.iter().zip(&b.parts).map(|(&a, &b)| self.binary(op, a, b)).collect() }
    }

    /// Every bit flipped.
    pub fn int_not(&self, value: &Typed) -> Typed {
        self.int_logic(op::XOR, value, &self.int_constant(value.ty, -1))
    }

    /// The sum.
    pub fn int_add(&self, a: &Typed, b: &Typed) -> Typed {
        // A small negative constant is a better immediate than its zero extension.
        let addend = if self.known(b.top()).is_some() { self.signed_words(b) } else { b.parts.clone() };
        self.normalise(a.ty, self.carry_chain(op::ADD, &a.parts, &addend))
    }

    /// The difference.
    pub fn int_sub(&self, a: &Typed, b: &Typed) -> Typed {
        self.normalise(a.ty, self.carry_chain(op::SUB, &a.parts, &b.parts))
    }

    /// `value`, negated if `negative` is 1.
    pub(super) fn negate_if(&self, negative: Value, value: &Typed) -> Typed {
        let ones = self.resize(&Typed::single(Type::I1, negative), value.ty, true);
        self.int_sub(&self.int_logic(op::XOR, value, &ones), &ones)
    }

    /// 1 if the top bit of `value` is set, and else 0.
    pub(super) fn sign(&self, value: &Typed) -> Value {
        self.lshr(value.top(), top_bits(value.ty) - 1)
    }

    /// Adds or subtracts one or two words.
    fn add_or_subtract(&self, op: Op, a: &[Value], b: &[Value]) -> Parts {
        let (&[al, ah], &[bl, bh]) = (a, b) else { return [self.binary(op, a[0], b[0])].into() };
        let wide = if op == op::ADD { op::ADD64 } else { op::SUB64 };
        let never_carries = self.known(bl) == Some(0) || op == op::ADD && self.known(al) == Some(0);
        if never_carries {
            return [self.binary(op, al, bl), self.binary(op, ah, bh)].into();
        }
        if self.machine.is_legal(wide) && (self.known(al).is_none() || self.known(bl).is_none()) {
            return self.emit_pair(wide, &[al, ah, bl, bh])[..].into();
        }
        let low = self.binary(op, al, bl);
        [low, self.binary(op, self.binary(op, ah, bh), self.carry(op, &[al], &[bl], &[low]))].into()
    }

    fn carry(&self, op: Op, a: &[Value], b: &[Value], result: &[Value]) -> Value {
        if op == op::ADD { self.order(IntTest::Ult, result, a) } else { self.order(IntTest::Ult, a, b) }
    }

    /// Adds or subtracts any number of words, two at a time.
    fn carry_chain(&self, op: Op, a: &[Value], b: &[Value]) -> Parts {
        if a.len() <= 2 {
            return self.add_or_subtract(op, a, b);
        }
        let zero = self.constant(0);
        let (mut result, mut carry) = (Parts::new(), zero);
        for (x, y) in a.chunks(2).zip(b.chunks(2)) {
            let carried = &[carry, zero][..x.len()];
            let partial = self.add_or_subtract(op, x, y);
            let whole = self.add_or_subtract(op, &partial, carried);
            result.extend_from_slice_copy(&whole);
            if result.len() < a.len() {
                let second = if carry == zero { zero } else { self.carry(op, &partial, carried, &whole) };
                carry = self.or(self.carry(op, x, y, &partial), second);
            }
        }
        result
    }

    /// Whether `high` is known to hold copies of the sign of `low`.
    pub(super) fn is_sign_of(&self, high: Value, low: Value) -> bool {
        match (self.known(high), self.known(low)) {
            (Some(high), Some(low)) => high == (low as i32 >> SIGN_BIT) as u32,
            (Some(0), None) => self.greatest(low) <= mask(SIGN_BIT),
            _ => self.with_constant(high, op::ASHR) == Some((low, SIGN_BIT)),
        }
    }

    /// A bound on `word` that its own node shows.
    pub(super) fn greatest(&self, word: Value) -> u32 {
        match self.inst(word).node.op {
            op::LOAD8U => u8::MAX.into(),
            op::LOAD16U => u16::MAX.into(),
            _ if let Some((_, kept)) = self.with_constant(word, op::AND) => kept,
            _ if let Some((_, shift @ ..WORD_BITS)) = self.with_constant(word, op::LSHR) => u32::MAX >> shift,
            _ => u32::MAX,
        }
    }

    /// Both words of the unsigned product of two words.
    fn widening_product(&self, a: Value, b: Value) -> [Value; 2] {
        let zero = self.constant(0);
        match (self.known(a), self.known(b)) {
            (Some(_), None) => self.widening_product(b, a),
            (_, Some(0 | 1)) => [self.mul(a, b), zero],
            _ if self.machine.is_legal(op::UMUL_WIDE) => self.emit_pair(op::UMUL_WIDE, &[a, b]),
            _ => self.library_product([a, zero], [b, zero]),
        }
    }

    fn library_product(&self, a: [Value; 2], b: [Value; 2]) -> [Value; 2] {
        let [a, b] = [a, b].map(|words| Typed { ty: Type::I64, parts: words[..].into() });
        let product = self.library("__muldi3", &[&a, &b], Type::I64);
        [product.parts[0], product.parts[1]]
    }

    /// The low half of the product.
    pub fn int_mul(&self, a: &Typed, b: &Typed) -> Typed {
        let words = match (&a.parts[..], &b.parts[..]) {
            (&[a], &[b]) => [self.mul(a, b)].into(),
            _ if let Some(factor) = self.known_int(b).filter(|factor| factor.is_power_of_two()) => {
                return self.int_shift(op::SHL, a, factor.trailing_zeros());
            }
            (&[al, ah], &[bl, bh]) if !self.machine.is_legal(op::UMUL_WIDE) => {
                self.library_product([al, ah], [bl, bh])[..].into()
            }
            (&[al, ah], &[bl, bh])
                if self.machine.is_legal(op::SMUL_WIDE)
                    && self.is_sign_of(ah, al)
                    && self.is_sign_of(bh, bl)
                    && (self.known(ah), self.known(bh)) != (Some(0), Some(0)) =>
            {
                self.emit_pair(op::SMUL_WIDE, &[al, bl])[..].into()
            }
            (a, b) => self.long_product(a, b),
        };
        self.normalise(a.ty, words)
    }

    fn long_product(&self, a: &[Value], b: &[Value]) -> Parts {
        let (zero, last) = (self.constant(0), a.len() - 1);
        let mut sum: Parts = repeat_n(zero, a.len()).collect();
        for (row, &factor) in b.iter().enumerate().filter(|&(_, &factor)| factor != zero) {
            let mut carry = zero;
            for at in row..last {
                let product = self.widening_product(a[at - row], factor);
                let product = self.add_or_subtract(op::ADD, &product, &[sum[at], zero]);
                let product = self.add_or_subtract(op::ADD, &product, &[carry, zero]);
                (sum[at], carry) = (product[0], product[1]);
            }
            sum[last] = self.add(self.add(sum[last], carry), self.mul(a[last - row], factor));
        }
        sum
    }

    /// 1 if the test holds, and else 0.
    pub fn int_compare(&self, test: IntTest, a: &Typed, b: &Typed) -> Value {
        if is_signed(test) {
            return self.order(test, &self.signed_words(a), &self.signed_words(b));
        }
        if a.parts.len() == 1 || !matches!(test, IntTest::Eq | IntTest::Ne) {
            return self.order(test, &a.parts, &b.parts);
        }
        if b.parts.iter().all(|&word| self.known(word) == Some(u32::MAX)) {
            return self.icmp(test, a.parts.iter().fold(b.top(), |all, &word| self.and(all, word)), u32::MAX);
        }
        let differences = self.int_logic(op::XOR, a, b).parts;
        self.icmp(test, differences.iter().fold(self.constant(0), |any, &word| self.or(any, word)), 0)
    }

    /// Compares whole words: one by any test, several by one that is not for equality.
    fn order(&self, test: IntTest, a: &[Value], b: &[Value]) -> Value {
        use IntTest::*;
        let unsigned = match test {
            Slt => Ult,
            Sge => Uge,
            Sgt => Ugt,
            Sle => Ule,
            _ => test,
        };
        // No low word is below zero or above all ones, so against such a word only the higher ones decide.
        let neutral = if matches!(unsigned, Ult | Uge) { 0 } else { u32::MAX };
        let skipped = b[..b.len() - 1].iter().take_while(|&&word| self.known(word) == Some(neutral)).count();
        match (&a[skipped..], &b[skipped..]) {
            (&[a], &[b]) => self.icmp(test, a, b),
            (&[al, ah], &[bl, bh]) if ah == bh => self.icmp(unsigned, al, bl),
            (&[al, ah], &[bl, bh]) if self.is_sign_of(ah, al) && self.is_sign_of(bh, bl) => self.icmp(test, al, bl),
            (&[al, ah], &[bl, bh]) if self.machine.is_legal(op::ICMP64) => {
                let (less, not_less) = if is_signed(test) { (Slt, Sge) } else { (Ult, Uge) };
                let (test, args) = match (unsigned, self.known(bl)) {
                    (Ugt, Some(low)) => (not_less, [al, ah, self.constant(low + 1), bh]),
                    (Ule, Some(low)) => (less, [al, ah, self.constant(low + 1), bh]),
                    (Ugt, None) => (less, [bl, bh, al, ah]),
                    (Ule, None) => (not_less, [bl, bh, al, ah]),
                    _ => (test, [al, ah, bl, bh]),
                };
                self.emit_with(op::ICMP64, test as u32, &args, Detail::None)
            }
            (a, b) => (1..a.len()).fold(self.icmp(unsigned, a[0], b[0]), |lower, at| {
                let test = if at + 1 == a.len() { test } else { unsigned };
                self.select(self.icmp(Eq, a[at], b[at]), lower, self.icmp(test, a[at], b[at]))
            }),
        }
    }

    /// `shl`, `lshr` or `ashr`. An amount that is not below the width gives some integer of that type.
    pub fn int_shift(&self, op: Op, value: &Typed, amount: impl Word) -> Typed {
        let amount = amount.value(self);
        let words = if op == op::ASHR { self.signed_words(value) } else { value.parts.clone() };
        let shifted = match (&words[..], self.known(amount)) {
            (&[word], _) => [self.binary(op, word, amount)].into(),
            ([_, _], Some(1)) if op == op::SHL && self.machine.is_legal(op::ADD64) => {
                self.add_or_subtract(op::ADD, &words, &words)
            }
            (_, Some(amount)) => self.shift_by_constant(op, &words, amount),
            ([_, _], None) if self.settings.shifts_by_library => {
                let name = match op {
                    op::SHL => "__ashldi3",
                    op::LSHR => "__lshrdi3",
                    _ => "__ashrdi3",
                };
                self.library(name, &[&Typed { ty: Type::I64, parts: words }, &Typed::word(amount)], Type::I64).parts
            }
            (&[low, high], None) if self.long_shifts_clear() => self.shift_pair(op, low, high, amount),
            _ => self.shift_by_variable(op, words, amount),
        };
        if op == op::LSHR { Typed { ty: value.ty, parts: shifted } } else { self.normalise(value.ty, shifted) }
    }

    /// Whether the machine's shifts by 32 to 63 and by -32 to -1 move every bit out.
    pub(super) fn long_shifts_clear(&self) -> bool {
        let clears = |amount: i32| (self.machine.tables.fold)(op::SHL, 0, &[1, amount as u32, 0, 0]) == Some((0, 0));
        [32, 63, -32, -1].into_iter().all(clears)
    }

    fn shift_pair(&self, op: Op, low: Value, high: Value, amount: Value) -> Parts {
        let (rest, beyond) = (self.sub(WORD_BITS, amount), self.sub(amount, WORD_BITS));
        let short = self.greatest(amount) < WORD_BITS;
        if op == op::SHL {
            let near = self.or(self.shl(high, amount), self.lshr(low, rest));
            return [self.shl(low, amount), if short { near } else { self.or(near, self.shl(low, beyond)) }].into();
        }
        let near = self.or(self.lshr(low, amount), self.shl(high, rest));
        let low = match op {
            _ if short => near,
            op::LSHR => self.or(near, self.lshr(high, beyond)),
            _ => self.select(self.icmp(IntTest::Sge, beyond, 0), self.ashr(high, beyond), near),
        };
        [low, self.binary(op, high, amount)].into()
    }

    /// `words` moved by `count` whole words.
    fn shift_by_words(&self, op: Op, words: &[Value], count: usize) -> Parts {
        let fill =
            if op == op::ASHR && count > 0 { self.ashr(words[words.len() - 1], SIGN_BIT) } else { self.constant(0) };
        let source = |at: usize| if op == op::SHL { at.wrapping_sub(count) } else { at + count };
        (0..words.len()).map(|at| words.get(source(at)).copied().unwrap_or(fill)).collect()
    }

    fn shift_by_constant(&self, op: Op, words: &[Value], amount: u32) -> Parts {
        let (count, bits) = ((amount / WORD_BITS) as usize, amount % WORD_BITS);
        if bits == 0 {
            return self.shift_by_words(op, words, count);
        }
        let spilled = |op, word| self.binary(op, word, self.constant(WORD_BITS - bits));
        let shifted = self.shift_within_words(op, words, self.constant(bits), spilled);
        let mut moved = self.shift_by_words(op, &shifted, count);
        if op == op::SHL || op == op::LSHR {
            return moved;
        }
        let sign = self.ashr(words[words.len() - 1], SIGN_BIT);
        moved[words.len().saturating_sub(count)..].fill(sign);
        moved
    }

    /// Shifts by fewer than 32 bits. `spilled` shifts a neighbour the other way, by 32 minus that.
    fn shift_within_words(&self, op: Op, words: &[Value], bits: Value, spilled: impl Fn(Op, Value) -> Value) -> Parts {
        let word = |at: usize| match op {
            op::SHL if at > 0 => self.or(self.shl(words[at], bits), spilled(op::LSHR, words[at - 1])),
            op::LSHR | op::ASHR if at + 1 < words.len() => {
                self.or(self.lshr(words[at], bits), spilled(op::SHL, words[at + 1]))
            }
            _ => self.binary(op, words[at], bits),
        };
        (0..words.len()).map(word).collect()
    }

    fn shift_by_variable(&self, op: Op, words: Parts, amount: Value) -> Parts {
        let bits = self.and(amount, SIGN_BIT);
        let (one, rest) = (self.constant(1), self.xor(bits, SIGN_BIT));
        let mut words =
            self.shift_within_words(op, &words, bits, |op, word| self.binary(op, self.binary(op, word, one), rest));
        let mut count = 1;
        while count < words.len() {
            let moves = self.icmp(IntTest::Ne, self.and(amount, count as u32 * WORD_BITS), 0);
            let moved = self.shift_by_words(op, &words, count);
            words.iter_mut().zip(moved).for_each(|(word, moved)| *word = self.select(moves, moved, *word));
            count *= 2;
        }
        words
    }
}
