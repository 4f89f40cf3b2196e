//! Random values. None is ever poison, and the sign and payload of a NaN never reach an integer.

use super::types::{Scalar, Type, pick};
use super::{Writer, emit};

const INT_TESTS: [&str; 12] = ["eq", "ne", "eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
const FLOAT_TESTS: [&str; 14] =
    ["oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno"];
/// The run-time libraries convert between floats and integers no wider than this.
const WIDEST_CONVERSION: u32 = 64;

impl Writer<'_> {
    /// A value of type `ty`, computed by at most `depth` levels of operations.
    pub(super) fn value(&mut self, ty: Type, depth: u32) -> String {
        if depth == 0 || self.one_in(8) {
            return self.leaf(ty);
        }
        let depth = depth - 1;
        let value = match self.rng.u32(..20) {
            0 | 1 => {
                let test = if self.rng.bool() { Type::BOOL } else { ty.of(Scalar::Int(1)) };
                let (test_value, a, b) =
                    (self.condition(test, depth), self.operand(ty, depth), self.operand(ty, depth));
                emit!(self, "select {test} {test_value}, {ty} {a}, {ty} {b}")
            }
            2..6 => self.conversion(ty, depth),
            6 | 7 if ty.is_int() && ty.lane_bits().is_multiple_of(8) => {
                let (address, align) = self.address(ty.bits() / 8);
                let volatile = if self.one_in(10) { "volatile " } else { "" };
                emit!(self, "load {volatile}{ty}, ptr {address}, align {align}")
            }
            8 | 9 if let Some(value) = self.across_lanes(ty, depth) => value,
            _ if ty.is_int() => self.integer(ty, depth),
            _ => self.float(ty, depth),
        };
        self.recent.push((ty, value.clone()));
        value
    }

    /// A value or a constant.
    pub(super) fn operand(&mut self, ty: Type, depth: u32) -> String {
        if self.one_in(3) { ty.constant(self.rng) } else { self.value(ty, depth) }
    }

    /// A recent value or a variable, converted if none has the type.
    fn leaf(&mut self, ty: Type) -> String {
        let recent = self.recent.iter().rev().filter(|recent| recent.0 == ty).nth(self.rng.usize(..6));
        if let Some((_, value)) = recent.filter(|_| self.rng.bool()) {
            return value.clone();
        }
        let fitting: Vec<_> = (0..self.variables.len()).filter(|&index| self.variables[index] == ty).collect();
        if !fitting.is_empty() {
            let index = pick(self.rng, &fitting);
            return emit!(self, "load {ty}, ptr %variable{index}");
        }
        let Some(lanes) = ty.lanes else {
            let word = self.leaf(Type::WORD);
            return self.convert(&word, Type::WORD, ty);
        };
        let (start, lane, index) = (ty.constant(self.rng), self.leaf(ty.lane()), self.rng.u32(..lanes));
        emit!(self, "insertelement {ty} {start}, {} {lane}, i32 {index}", ty.lane())
    }

    /// A comparison with the shape of `test`.
    pub(super) fn condition(&mut self, test: Type, depth: u32) -> String {
        if depth > 0 && self.one_in(6) {
            let (a, b) = (self.condition(test, depth - 1), self.condition(test, depth - 1));
            return emit!(self, "{} {test} {a}, {b}", pick(self.rng, &["and", "or", "xor"]));
        }
        let ty = test.of(self.some_type().scalar);
        let a = self.value(ty, depth);
        let b = if ty.is_int() && self.one_in(4) { ty.splat(0) } else { self.operand(ty, depth) };
        match ty.is_int() {
            true => emit!(self, "icmp {} {ty} {a}, {b}", pick(self.rng, &INT_TESTS)),
            false => emit!(self, "fcmp {} {ty} {a}, {b}", pick(self.rng, &FLOAT_TESTS)),
        }
    }

    fn conversion(&mut self, ty: Type, depth: u32) -> String {
        if ty.is_int() && self.one_in(5) {
            let test = ty.of(Scalar::Int(1));
            let value = self.condition(test, depth);
            return self.convert(&value, test, ty);
        }
        let from = ty.of(if self.one_in(3) { Scalar::Int(pick(self.rng, &[8, 16])) } else { self.some_type().scalar });
        let value = self.value(from, depth);
        self.convert(&value, from, ty)
    }

    /// Converts between two types of one shape.
    pub(super) fn convert(&mut self, value: &str, from: Type, to: Type) -> String {
        let (widens, sign) = (from.bits() < to.bits(), pick(self.rng, &["s", "u"]));
        let operation = match (from.is_int(), to.is_int()) {
            _ if from == to => return value.to_owned(),
            (true, true) if widens => pick(self.rng, &["sext", "zext"]).to_owned(),
            (true, true) => "trunc".to_owned(),
            (false, false) => if widens { "fpext" } else { "fptrunc" }.to_owned(),
            _ if from.lane_bits().max(to.lane_bits()) > WIDEST_CONVERSION => {
                let between = from.of(Scalar::Int(WIDEST_CONVERSION));
                let value = self.convert(value, from, between);
                return self.convert(&value, between, to);
            }
            (true, false) => format!("{sign}itofp"),
            (false, true) => return emit!(self, "call {to} @llvm.fpto{sign}i.sat({from} {value})"),
        };
        emit!(self, "{operation} {from} {value} to {to}")
    }

    fn integer(&mut self, ty: Type, depth: u32) -> String {
        let (a, bits) = (self.value(ty, depth), ty.lane_bits());
        match self.rng.u32(..32) {
            0..16 => {
                let b = self.operand(ty, depth);
                let (a, b) = if self.one_in(4) { (b, a) } else { (a, b) };
                let operation = pick(self.rng, &["add", "add", "add", "sub", "sub", "mul", "and", "and", "or", "xor"]);
                emit!(self, "{operation} {ty} {a}, {b}")
            }
            16..24 => {
                let amount = if self.one_in(4) {
                    let amount = self.value(ty, depth);
                    emit!(self, "and {ty} {amount}, {}", ty.splat((1 << bits.ilog2()) - 1))
                } else {
                    let any = self.rng.u32(..bits);
                    ty.splat(pick(self.rng, &[1, 2, 8, 16, 24, 32, bits - 1, any, any, any]) % bits)
                };
                emit!(self, "{} {ty} {a}, {amount}", pick(self.rng, &["shl", "lshr", "ashr"]))
            }
            24 if (3..=64).contains(&bits) => {
                // Neither 0 nor -1.
                let b = if self.rng.bool() { ty.constant(self.rng) } else { self.value(ty, depth) };
                let next = emit!(self, "add {ty} {b}, {}", ty.splat(1));
                let risky = emit!(self, "icmp ult {ty} {next}, {}", ty.splat(2));
                let b = emit!(self, "select {} {risky}, {ty} {}, {ty} {b}", ty.of(Scalar::Int(1)), ty.splat(3));
                emit!(self, "{} {ty} {a}, {b}", pick(self.rng, &["udiv", "sdiv", "urem", "srem"]))
            }
            25 | 26 => {
                let names = ["smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"];
                let b = self.operand(ty, depth);
                emit!(self, "call {ty} @llvm.{}({ty} {a}, {ty} {b})", pick(self.rng, &names))
            }
            27 => {
                let b = if self.rng.bool() { a.clone() } else { self.operand(ty, depth) };
                let amount = if self.rng.bool() { ty.constant(self.rng) } else { self.value(ty, depth) };
                emit!(self, "call {ty} @llvm.fsh{}({ty} {a}, {ty} {b}, {ty} {amount})", pick(self.rng, &["l", "r"]))
            }
            28 => emit!(self, "call {ty} @llvm.{}({ty} {a}, i1 0)", pick(self.rng, &["abs", "ctlz", "cttz"])),
            29 if bits > 1 && bits <= 64 => self.overflow(ty, &a, depth),
            30 if bits > 1 && self.one_in(3) => {
                let b = self.operand(ty, depth);
                emit!(self, "call {ty} @llvm.{}cmp({ty} {a}, {ty} {b})", pick(self.rng, &["s", "u"]))
            }
            30 if bits.is_multiple_of(16) => emit!(self, "call {ty} @llvm.bswap({ty} {a})"),
            31 if self.rng.bool() => {
                emit!(self, "call {ty} @llvm.{}({ty} {a})", pick(self.rng, &["ctpop", "bitreverse"]))
            }
            _ => emit!(self, "xor {ty} {a}, {}", ty.splat(-1)),
        }
    }

    fn overflow(&mut self, ty: Type, a: &str, depth: u32) -> String {
        let (b, flag_type) = (self.operand(ty, depth), ty.of(Scalar::Int(1)));
        let name = pick(self.rng, &["sadd", "uadd", "ssub", "usub", "smul", "umul"]);
        let pair_type = format!("{{{ty}, {flag_type}}}");
        let pair = emit!(self, "call {pair_type} @llvm.{name}.with.overflow({ty} {a}, {ty} {b})");
        let [result, flag] = [0, 1].map(|index| emit!(self, "extractvalue {pair_type} {pair}, {index}"));
        self.recent.push((flag_type, flag.clone()));
        let other = self.operand(ty, 0);
        emit!(self, "select {flag_type} {flag}, {ty} {other}, {ty} {result}")
    }

    fn float(&mut self, ty: Type, depth: u32) -> String {
        let a = self.value(ty, depth);
        match self.rng.u32(..10) {
            0 => emit!(self, "fneg {ty} {a}"),
            1 => {
                let names = ["fabs", "fabs", "sqrt", "floor", "ceil", "trunc", "round", "rint"];
                emit!(self, "call {ty} @llvm.{}({ty} {a})", pick(self.rng, &names))
            }
            2 => {
                let b = self.operand(ty, depth);
                let b = self.without_nan(&b, ty);
                // llc 22 crashes on the minimum or maximum of doubles.
                let names: &[&str] =
                    if ty.lane_bits() == 64 { &["copysign"] } else { &["copysign", "minimum", "maximum"] };
                emit!(self, "call {ty} @llvm.{}({ty} {a}, {ty} {b})", pick(self.rng, names))
            }
            _ => {
                let b = self.operand(ty, depth);
                emit!(self, "{} {ty} {a}, {b}", pick(self.rng, &["fadd", "fadd", "fsub", "fmul", "fmul", "fdiv"]))
            }
        }
    }

    fn without_nan(&mut self, value: &str, ty: Type) -> String {
        let is_nan = emit!(self, "fcmp uno {ty} {value}, {value}");
        emit!(self, "select {} {is_nan}, {ty} {}, {ty} {value}", ty.of(Scalar::Int(1)), ty.splat("3.0"))
    }

    /// An operation that moves lanes, if the function has vectors that suit `ty`.
    fn across_lanes(&mut self, ty: Type, depth: u32) -> Option<String> {
        let lanes = ty.lanes.or(self.some_type().lanes).filter(|_| ty.lane_bits() <= 64)?;
        let vector = Type { lanes: Some(lanes), ..ty };
        let (a, index) = (self.value(vector, depth), self.leaf(Type::WORD));
        let index =
            if self.one_in(3) { emit!(self, "urem i32 {index}, {lanes}") } else { self.rng.u32(..lanes).to_string() };
        Some(match (ty.lanes, self.rng.bool()) {
            (Some(_), true) => {
                let lane = self.value(ty.lane(), depth);
                emit!(self, "insertelement {ty} {a}, {} {lane}, i32 {index}", ty.lane())
            }
            (Some(_), false) => {
                let b = self.operand(ty, depth);
                let mask: Vec<_> = (0..lanes).map(|_| format!("i32 {}", self.rng.u32(..2 * lanes))).collect();
                emit!(self, "shufflevector {ty} {a}, {ty} {b}, <{lanes} x i32> <{}>", mask.join(", "))
            }
            (None, true) if ty.is_int() => {
                let name = pick(self.rng, &["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"]);
                emit!(self, "call {ty} @llvm.vector.reduce.{name}({vector} {a})")
            }
            (None, _) => emit!(self, "extractelement {vector} {a}, i32 {index}"),
        })
    }

    /// A word that depends on every bit of `value`.
    pub(super) fn digest(&mut self, value: &str, ty: Type) -> String {
        let value = if ty.is_int() { value.to_owned() } else { self.without_nan(value, ty) };
        let whole = Type::int(ty.bits());
        let value = if ty == whole { value } else { emit!(self, "bitcast {ty} {value} to {whole}") };
        let mut digest = self.convert(&value, whole, Type::WORD);
        for shift in (32..ty.bits()).step_by(32) {
            let high = emit!(self, "lshr {whole} {value}, {shift}");
            let (word, scaled) = (self.convert(&high, whole, Type::WORD), emit!(self, "mul i32 {digest}, 5"));
            digest = emit!(self, "add i32 {scaled}, {word}");
        }
        digest
    }
}
