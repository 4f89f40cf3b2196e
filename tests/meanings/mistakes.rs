//! Mistakes planted in a copy of the real pattern files, one at a time. Each is caught from the checked model alone.

use std::path::PathBuf;

use isel_dsl::model::Model;
use isel_dsl::verify::{self, Settings};
use rayon::prelude::*;

use crate::judge::{self, A32, CORTEX_M4, THUMB};
use crate::machine::Profile;
use crate::{PATTERNS, samples};
use Catcher::{Check, Proof, Qemu};

/// What must catch a mistake.
#[derive(Clone, Copy, Debug)]
enum Catcher {
    /// `isel check`, with this in its report.
    Check(&'static str),
    /// `isel verify`, in the claim of this name and with this in its report.
    Proof(&'static str, &'static str),
    /// QEMU, running this instruction.
    Qemu(&'static str, Profile),
}

const DIFFER: &str = "the values differ";

/// What is wrong, the text whose first occurrence is replaced, its replacement, and what catches that.
#[rustfmt::skip]
const MISTAKES: &[(&str, &str, &str, Catcher)] = &[
    ("a misspelt instruction", "(nz x) => (CMPri x 0)", "(nz x) => (CMPir x 0)", Check("did you mean `CMPri`?")),
    ("an encoding one bit short", "0100001101 rn[2:0]", "010000101 rn[2:0]", Check("15 bits")),
    ("an encoding that another has", "(UDIV, udiv, 1)", "(UDIV, udiv, 0)", Check("both encode")),
    ("an operand left out of the syntax", "\"clz{c} {rd}, {rm}\"", "\"clz{c} {rd}\"", Check("missing from the syntax")),
    ("predicates that exclude each other", "rule subtract_from_small requires IsThumb1", "rule subtract_from_small requires IsThumb1 && IsARM", Check("IsThumb1")),
    ("an operation legal without its predicate", "legal sdiv, udiv if HasDivide;", "legal sdiv, udiv if IsWide;", Check("cannot select")),

    ("a complement for a negation", "(add x (const c)) => (SUBri x {-c})", "(add x (const c)) => (SUBri x {~c})", Proof("add_negated_immediate", DIFFER)),
    ("swapped operands", "(nz (sub a b)) => (CMPrr a b)", "(nz (sub a b)) => (CMPrr b a)", Proof("nz_of_difference", DIFFER)),
    ("a missing condition", "(CMNri x {-c}) if c != -c", "(CMNri x {-c})", Proof("compare_negated", DIFFER)),
    ("a carry that is wrong for zero alone", "(${Opposite}ri al {-l}), if l != 0)", "(${Opposite}ri al {-l}), )", Proof("add64_negated_register", DIFFER)),
    ("a fact that is off by one", "sign_bits > 16", "sign_bits > 15", Proof("multiply_by_short", "sign_bits(y) = 0x10")),
    ("the wrong kind of fact", "(REV16 x) if known_zeros(x)", "(REV16 x) if known_ones(x)", Proof("swap_halfword", DIFFER)),
    ("a range too wide for an expansion", "{~c}) if ~c < 256;\n\npseudo", "{~c}) if ~c <= 256;\n\npseudo", Proof("constant_inverted_byte", "c = 0xfffffeff")),
    ("a condition that never holds", "if up <= down && down < 32", "if up <= down && down > 32", Proof("ubfx_from_shifts", "can never apply")),
    ("a test of the wrong flag", "(test Condition.vs (compare_sum a b))", "(test Condition.hs (compare_sum a b))", Proof("signed_sum_overflows", DIFFER)),
    ("a test of an unspecified flag", "then Condition.mi else Condition.pl} (nz x))", "then Condition.lt else Condition.ge} (nz x))", Proof("compare_sign", DIFFER)),
    ("an inverted branch", "(when Condition.ne (CMPri word 0) (Bcc _))", "(when Condition.eq (CMPri word 0) (Bcc _))", Proof("branch_on_word", "another condition")),
    ("a float test that is true of NaN", "FloatTest.uge then Condition.mi", "FloatTest.uge then Condition.lt", Proof("f64_compare_as_test", "NaN")),
    ("a swapped accumulator", "($Name$P va vn vm)", "($Name$P vn va vm)", Proof("f32_vmla", "is not proved")),
    ("a wrong constant factor", "(SUBrlsl x x {ctz(1 - c)})", "(ADDrlsl x x {ctz(1 - c)})", Proof("multiply_one_minus_power", DIFFER)),
    ("an unsigned load for a signed one", "(load8s, LDRSBr,", "(load8s, LDRBr,", Proof("load8s_with_zero_index", DIFFER)),
    ("a store of the wrong width", "(STRHi (REV16 x) address 0)", "(STRi (REV16 x) address 0)", Proof("store_swapped_halfword", "[store32] instead of [store16]")),
    ("a store without its offset", "(STRi x p c)", "(STRi x p {c & ~4})", Proof("store_f32_bits_at_offset", "operands of `store32` differ")),
    ("a wrong expansion", "(MOVT rd rd {value >> 16})", "(MOVT rd rd {value >> 17})", Proof("MOVi32", DIFFER)),
    ("an expansion that spoils the flags", "pseudo MOVi_sum(rd: out Low, byte: int) requires IsThumb1 [clobbers_flags]", "pseudo MOVi_sum(rd: out Low, byte: int) requires IsThumb1", Proof("MOVi_sum", "changes the flags")),
    ("operands that do not commute", "flag_setting SUBSrr;", "flag_setting SUBSrr; commutes rn rm;", Proof("SUBrr", DIFFER)),

    ("a meaning with swapped operands", "means (sub imm rn);", "means (sub rn imm);", Qemu("RSBri", THUMB)),
    ("a wrong carry", "sum_flags(a, ~b, 1);", "sum_flags(a, -b, 0);", Qemu("CMPri", A32)),
    ("a wrong overflow", "(~(a ^ b) & (a ^ sum)) >> 31", "((a ^ b) & (a ^ sum)) >> 31", Qemu("ADDSrr", THUMB)),
    ("a carry that is taken to be clear", "unspecified(x) & 0b0011", "unspecified(x) & 0b0001", Qemu("ANDSrr", A32)),
    ("a wrong condition", "then carry(f) && !zero(f)", "then carry(f)", Qemu("CSEL", judge::CORTEX_M55)),
    ("a shift range off by one", "fn lsl_field(n) = if n - 1 < 31 then n else NONE;", "fn lsl_field(n) = if n - 1 < 32 then n & 31 else NONE;", Qemu("LSLri", A32)),
    ("a shift by five bits of a register", "fn shift_amount(n) = n & 0xff;", "fn shift_amount(n) = n & 31;", Qemu("LSRrr", THUMB)),
    ("a wrong bit in an opcode", "111110101011 rm 1111 rd 1000 rm", "111110101001 rm 1111 rd 1000 rm", Qemu("CLZ", THUMB)),
    ("swapped register fields", "0001101 rm[2:0] rn[2:0] rd[2:0]", "0001101 rn[2:0] rm[2:0] rd[2:0]", Qemu("SUBrr", THUMB)),
    ("a wrongly scaled offset", "10001 offset[5:1]", "10001 offset[4:0]", Qemu("LDRHi", THUMB)),
    ("a narrow form said to keep the flags", "form T16S \"mul{s}{c}", "form T16 \"mul{s}{c}", Qemu("MUL", THUMB)),
    ("GE written unannounced", "wrapped, 1, 00, 01, [status], [writes_ge])", "wrapped, 1, 00, 01, [status], )", Qemu("UADD8", A32)),
    ("the wrong flags for a NaN", "else 0b0011;", "else 0b0001;", Qemu("FCMPS", THUMB)),
    ("a fused product said to be rounded", "(VFMA, vfma, (${T}_fma vn vm va)", "(VFMA, vfma, (${T}_add va (${T}_mul vn vm))", Qemu("VFMAD", A32)),
    ("a missing predicate", "inst CRC32$C$Size(rd: out GPR, rn: GPR, rm: GPR) requires HasCRC", "inst CRC32$C$Size(rd: out GPR, rn: GPR, rm: GPR)", Qemu("CRC32B", CORTEX_M4)),
];

fn complaints(model: &Model, instruction: &str, profile: Profile) -> String {
    let id = model.instructions.get_index_of(instruction);
    judge::judge(model, profile, samples::encode, &|form| Some(form.0) == id).0.into_values().flatten().collect()
}

/// Why the mistake was not caught as it should be, if it was not.
fn escape(real: &Model, files: &[(PathBuf, String)], right: &str, wrong: &str, catcher: Catcher) -> Option<String> {
    let Some(target) = files.iter().position(|(_, text)| text.contains(right)) else {
        return Some(format!("no pattern file holds `{right}` any more"));
    };
    let folder = tempfile::tempdir().unwrap();
    for (at, (path, text)) in files.iter().enumerate() {
        let text = text.replacen(right, wrong, usize::from(at == target));
        std::fs::write(folder.path().join(path.file_name().unwrap()), text).unwrap();
    }
    let checked =
        if let Check(_) = catcher { isel_dsl::lint(&[folder.path()]) } else { isel_dsl::check(&[folder.path()]) };
    let (report, wanted) = match (checked, catcher) {
        (Err(mistakes), Check(wanted)) => (mistakes.to_string(), wanted),
        (Err(mistakes), _) => return Some(mistakes.to_string()),
        (Ok(_), Check(_)) => return Some("the check passes".to_owned()),
        (Ok(model), Proof(name, wanted)) => {
            let settings = Settings { cache: None, limit: verify::DEFAULT_LIMIT };
            let report = verify::verify(&model, &settings, &|claim| claim == name).unwrap();
            (report.failures().map(ToString::to_string).collect(), wanted)
        }
        (Ok(model), Qemu(name, profile)) => {
            // A judge that complains of everything catches nothing.
            assert_eq!(complaints(real, name, profile), "", "{name} without the mistake");
            (complaints(&model, name, profile), "QEMU")
        }
    };
    (!report.contains(wanted)).then(|| format!("`{wanted}` is not in the report:\n{report}"))
}

#[test]
fn every_planted_mistake_is_caught() {
    let paths = std::fs::read_dir(PATTERNS).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == "isle"));
    let mut files = Vec::from_iter(paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())));
    files.sort();
    let real = isel_dsl::check(&[PATTERNS]).unwrap_or_else(|mistakes| panic!("{mistakes}"));
    assert_eq!(complaints(&real, "ADDrr", CORTEX_M4), "", "the smallest core runs what it has");
    let escaped = MISTAKES.par_iter().filter_map(|&(what, right, wrong, catcher)| {
        escape(&real, &files, right, wrong, catcher).map(|why| format!("{what}: {why}\n"))
    });
    let escaped: String = escaped.collect();
    assert!(escaped.is_empty(), "{escaped}");
}
