//! Operations on integers of many widths, beside Rust's on 128 bits.

use crate::{Program, Random, TARGETS, signed, truncate};

const WIDTHS: [u32; 11] = [1, 5, 8, 16, 31, 32, 33, 63, 64, 96, 128];

/// The result for two operands and a width, unless it is undefined.
type Reference = fn(u128, u128, u32) -> Option<u128>;

fn clamp(value: i128, bits: u32) -> u128 {
    value.clamp(signed(1 << (bits - 1), bits), (1u128 << (bits - 1)).wrapping_sub(1) as i128) as u128
}

fn signed_overflow(result: Option<i128>, bits: u32) -> Option<u128> {
    Some(result.is_none_or(|result| signed(result as u128, bits) != result).into())
}

fn signed_division(a: u128, b: u128, bits: u32) -> Option<(i128, i128)> {
    let (a, b) = (signed(a, bits), signed(b, bits));
    let quotient = a.checked_div(b).filter(|&quotient| signed(quotient as u128, bits) == quotient)?;
    Some((quotient, a % b))
}

/// Tries `code`, in which `T` is the type and `B` the second operand, with that as a variable and as constants.
fn check(code: &str, boolean: bool, reference: Reference) {
    let mut random = Random(0x9e37_79b9_7f4a_7c15);
    for (target, bits) in TARGETS.into_iter().flat_map(|target| WIDTHS.map(|bits| (target, bits))) {
        let (ty, result_bits) = (format!("i{bits}"), if boolean { 1 } else { bits });
        let shifts = code.contains("sh");
        let second = |random: &mut Random| {
            if shifts && random.below(4) > 0 { truncate(random.below(bits).into(), bits) } else { random.integer(bits) }
        };
        let constants = if !code.contains('B') {
            0
        } else if code.contains("div") {
            12
        } else {
            3
        };
        for round in 0..=constants {
            let constant = (round > 0).then(|| second(&mut random));
            let operand = constant.map_or("%b".into(), |constant| signed(constant, bits).to_string());
            let program = Program::new(target, &ty, &code.replace('T', &ty).replace('B', &operand), result_bits);
            for _ in 0..if bits > 64 && (code.contains("div") || code.contains("rem")) { 2 } else { 16 } {
                let (a, b) = (random.integer(bits), constant.unwrap_or_else(|| second(&mut random)));
                if let Some(expected) = reference(a, b, bits) {
                    program.check(a, b, truncate(expected, result_bits));
                }
            }
        }
    }
}

fn binary(name: &str, reference: Reference) {
    check(&format!("%r = {name} T %a, B"), false, reference);
}

fn intrinsic(name: &str, args: &str, reference: Reference) {
    check(&format!("%r = call T @llvm.{name}.T({args})"), false, reference);
}

#[test]
fn sums_and_products() {
    binary("add", |a, b, _| Some(a.wrapping_add(b)));
    binary("sub", |a, b, _| Some(a.wrapping_sub(b)));
    binary("mul", |a, b, _| Some(a.wrapping_mul(b)));
    let widened = "%x = sext T %a to i129\n%y = sext T B to i129\n%m = mul i129 %x, %y\n%h = ashr i129 %m, 1\n%r = trunc i129 %h to T";
    check(widened, false, |a, b, bits| {
        signed(a, bits).checked_mul(signed(b, bits)).map(|product| (product >> 1) as u128)
    });
}

#[test]
fn shifts() {
    binary("shl", |a, b, bits| (b < bits.into()).then(|| a << b));
    binary("lshr", |a, b, bits| (b < bits.into()).then(|| a >> b));
    binary("ashr", |a, b, bits| (b < bits.into()).then(|| (signed(a, bits) >> b) as u128));
    intrinsic("fshl", "T %a, T %a, T B", |a, b, bits| {
        let amount = (b % u128::from(bits)) as u32;
        Some(a << amount | a.unbounded_shr(bits - amount))
    });
    intrinsic("fshr", "T 1, T %a, T B", |a, b, bits| {
        let amount = (b % u128::from(bits)) as u32;
        Some(a >> amount | 1u128.unbounded_shl(bits - amount))
    });
}

#[test]
fn quotients_and_remainders() {
    binary("udiv", |a, b, _| a.checked_div(b));
    binary("urem", |a, b, _| a.checked_rem(b));
    binary("sdiv", |a, b, bits| signed_division(a, b, bits).map(|(quotient, _)| quotient as u128));
    binary("srem", |a, b, bits| signed_division(a, b, bits).map(|(_, remainder)| remainder as u128));
    check("%x = srem T %a, B\n%y = sub T %a, %x\n%r = sdiv exact T %y, B", false, |a, b, bits| {
        signed_division(a, b, bits).map(|(quotient, _)| quotient as u128)
    });
    check("%x = udiv T %a, %b\n%y = urem T %a, %b\n%r = xor T %x, %y", false, |a, b, _| {
        Some(a.checked_div(b)? ^ (a % b))
    });
}

#[test]
fn comparisons() {
    let compare = |name: &str, reference| check(&format!("%r = icmp {name} T %a, B"), true, reference);
    compare("ne", |a, b, _| Some((a != b).into()));
    compare("ult", |a, b, _| Some((a < b).into()));
    compare("ule", |a, b, _| Some((a <= b).into()));
    compare("ugt", |a, b, _| Some((a > b).into()));
    compare("sge", |a, b, bits| Some((signed(a, bits) >= signed(b, bits)).into()));
    compare("sle", |a, b, bits| Some((signed(a, bits) <= signed(b, bits)).into()));
    compare("sgt", |a, b, bits| Some((signed(a, bits) > signed(b, bits)).into()));
    intrinsic("smin", "T %a, T B", |a, b, bits| Some(signed(a, bits).min(signed(b, bits)) as u128));
    intrinsic("abs", "T %a, i1 false", |a, _, bits| Some(signed(a, bits).unsigned_abs()));
}

#[test]
fn bit_counts() {
    intrinsic("ctlz", "T %a, i1 false", |a, _, bits| Some((a.leading_zeros() - (128 - bits)).into()));
    intrinsic("cttz", "T %a, i1 false", |a, _, bits| Some(a.trailing_zeros().min(bits).into()));
    intrinsic("ctpop", "T %a", |a, _, _| Some(a.count_ones().into()));
    intrinsic("bitreverse", "T %a", |a, _, bits| Some(a.reverse_bits() >> (128 - bits)));
}

#[test]
fn overflow_and_saturation() {
    let overflows = |name: &str, reference| {
        let code =
            format!("%x = call {{T, i1}} @llvm.{name}.with.overflow.T(T %a, T B)\n%r = extractvalue {{T, i1}} %x, 1");
        check(&code, true, reference);
    };
    overflows("sadd", |a, b, bits| signed_overflow(signed(a, bits).checked_add(signed(b, bits)), bits));
    overflows("ssub", |a, b, bits| signed_overflow(signed(a, bits).checked_sub(signed(b, bits)), bits));
    overflows("smul", |a, b, bits| signed_overflow(signed(a, bits).checked_mul(signed(b, bits)), bits));
    overflows("umul", |a, b, bits| {
        Some(a.checked_mul(b).is_none_or(|product| truncate(product, bits) != product).into())
    });
    intrinsic("sadd.sat", "T %a, T B", |a, b, bits| Some(clamp(signed(a, bits).saturating_add(signed(b, bits)), bits)));
    intrinsic("ssub.sat", "T %a, T B", |a, b, bits| Some(clamp(signed(a, bits).saturating_sub(signed(b, bits)), bits)));
    intrinsic("uadd.sat", "T %a, T B", |a, b, bits| Some(a.saturating_add(b).min(truncate(u128::MAX, bits))));
    intrinsic("usub.sat", "T %a, T B", |a, b, _| Some(a.saturating_sub(b)));
}

#[test]
fn lanes_are_packed_bit_by_bit() {
    let mut random = Random(7);
    for (lane, len) in [(1, 13), (5, 9), (8, 6), (33, 3), (40, 3)] {
        let (ty, bits) = (format!("<{len} x i{lane}>"), lane * len);
        let code = format!("%x = sub {ty} %a, %b\n%r = bitcast {ty} %x to i{bits}");
        let program = Program::new(TARGETS[3], &ty, &code, bits);
        for _ in 0..20 {
            let (a, b) = (random.integer(bits), random.integer(bits));
            let difference = |at: u32| truncate((a >> at).wrapping_sub(b >> at), lane) << at;
            program.check(a, b, (0..len).map(|index| difference(index * lane)).sum());
        }
    }
}

#[test]
fn doubles_convert_to_and_from_wide_integers() {
    let target = ("thumbv7em-none-eabi", "\"target-cpu\"=\"cortex-m7\" \"target-features\"=\"+fp-armv8d16\"");
    let mut random = Random(11);
    for bits in [17, 32, 64, 100, 128] {
        let ty = format!("i{bits}");
        let from = |cast: &str| {
            Program::new(target, &ty, &format!("%x = {cast} {ty} %a to double\n%r = bitcast double %x to i64"), 64)
        };
        let to = |cast: &str| {
            Program::new(target, "double", &format!("%r = call {ty} @llvm.{cast}.sat.{ty}.f64(double %a)"), bits)
        };
        let programs = [from("uitofp"), from("sitofp"), to("fptoui"), to("fptosi")];
        for _ in 0..200 {
            let a = random.integer(bits);
            programs[0].check(a, 0, (a as f64).to_bits().into());
            programs[1].check(a, 0, (signed(a, bits) as f64).to_bits().into());
            let x =
                [signed(a, bits) as f64 * 1.75, f64::from_bits(random.integer(64) as u64)][random.below(2) as usize];
            programs[2].check(x.to_bits().into(), 0, (x as u128).min(truncate(u128::MAX, bits)));
            programs[3].check(x.to_bits().into(), 0, truncate(clamp(x as i128, bits), bits));
        }
    }
}
