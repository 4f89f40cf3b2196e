//! Bad input gets an error with its place, and never a panic.

use thenar_codegen::error::SourcePos;
use thenar_codegen::ir::MetadataId;

use crate::{SAMPLE, read_all};

/// The text, with `§` where the error must point, and a part of the message.
type Case = (&'static str, &'static str);

#[rustfmt::skip]
const MODULES: &[Case] = &[
    ("§int main() {}", "expected a global"),
    ("target datalayout = §\"E-p:32:32\"", "big-endian"),
    ("target datalayout = §\"e-m:e-i64:64-n8:16:32:64-S128\"", "another target"),
    ("@a = global i8 0\n§@a = global i8 1", "`@a` is defined twice"),
    ("@a = global ptr §@b", "`@b` is not defined"),
    ("@a = global i8 0 §junk", "found `junk`"),
    ("@a = global §%t zeroinitializer", "`%t` is not defined"),
    ("%t = type { %t }\n@a = global §%t zeroinitializer", "a type with a size"),
    ("@a = global §[4294967295 x i32] zeroinitializer", "4 GiB"),
    ("@a = global §<vscale x 1 x i8> undef", "scalable"),
    ("@a = global §x86_fp80 undef", "found `x86_fp80`"),
    ("@a = §addrspace(1) global i8 0", "address space"),
    ("@a = global [2 x i8] §[i8 1]", "has 2 members"),
    ("@a = global [1 x i8] [§i16 1]", "expected type `i8`, found `i16`"),
    ("@a = global [2 x i8] §c\"abc\"", "3 bytes"),
    ("@a = global [2 x i8] c§\"ab", "no closing quote"),
    ("@a = global float §0x3FB999999999999A", "not a constant of type `float`"),
    ("@a = global float §1.0e-50", "not a constant of type `float`"),
    ("@a = global half §65520.0", "not a constant of type `half`"),
    ("@a = global double §1.0e99999999999999999999", "not a constant of type `double`"),
    ("@a = global float §f0x1", "not a constant of type `float`"),
    ("@a = global float §+nan(0x400000)", "not a constant of type `float`"),
    ("@a = global float §+snan(0x0)", "not a constant of type `float`"),
    ("@a = global float §+nan(0x1", "not a constant of type `float`"),
    ("module asm(§target_abi: \"x\") \"nop\"", "`target_cpu` or `target_features`"),
    ("module asm \"nop\"\n§module asm(target_cpu: \"cortex-m4\") \"nop\"", "the same core and features"),
    ("@a = global i32 §mul (i32 ptrtoint (ptr @a to i32), i32 2)", "no relocation"),
    ("@a = global i8 0, align §3", "power of two"),
    ("§@a = alias i8, ptr @b\n@b = alias i8, ptr @a", "no definition"),
    ("declare void @f() §#1", "`#1` is not defined"),
    ("declare §ghccc void @f()", "calling convention"),
    ("declare void @f(ptr §swifterror)", "not supported"),
    ("attributes #0 = { §shiny }", "found `shiny`"),
    ("define void @f() §{ ret void", "has no `}`"),
    ("define void @f() §gc \"x\" { ret void }", "found `gc`"),
    ("@a = global ptr §blockaddress(@f, %b)\ndefine void @f() { ret void }", "`%b` is not defined"),
];

/// The inside of `define i32 @f(i32 %a, i1 %c, ptr %p) personality ptr @f`.
#[rustfmt::skip]
const BODIES: &[Case] = &[
    ("ret i32 §%b", "`%b` is not defined"),
    ("br label §%a", "the label `%a`"),
    ("§%a = add i32 1, 2 ret i32 0", "defined twice"),
    ("§frobnicate i32 0", "found `frobnicate`"),
    ("%b = add i32 1, 2 §", "no terminator"),
    ("%b = add i32 1, 2 §next: ret i32 0", "no terminator"),
    ("§%b = store i32 0, ptr %p ret i32 0", "cannot have a name"),
    ("ret i32 0, !dbg §!7", "`!7` is not defined"),
    ("§ret i8 0", "expected type `i32`, found `i8`"),
    ("§ret i32 %c", "expected type `i32`, found `i1`"),
    ("§%b = fadd i32 %a, %a ret i32 0", "floating-point"),
    ("§%b = zext i32 %a to i8 ret i32 0", "`zext` cannot turn"),
    ("§%b = load atomic i32, ptr %p release, align 4 ret i32 0", "ordering"),
    ("%b = getelementptr { i8 }, ptr %p, i32 0, §i32 1 ret i32 0", "no such field"),
    ("%b = extractvalue { i8 } undef, §1 ret i32 0", "no member 1"),
    ("§%b = shufflevector <1 x i8> undef, <1 x i8> undef, <1 x i32> <i32 2> ret i32 0", "mask"),
    ("call void (i8) §%p(i32 0) ret i32 0", "do not match"),
    ("call void %p() §[ \"deopt\"() ] ret i32 0", "bundles"),
    ("§%b = call i32 @llvm.ctlz.i32(i32 %a, i1 %c) ret i32 0", "`llvm.ctlz`"),
    ("§switch i32 %a, label %b [ i32 1, label %b i32 1, label %b ] b: ret i32 0", "same value"),
    ("entry: §br label %entry", "entry block"),
    ("§%b = add i32 %b, 1 ret i32 0", "dominate"),
    ("br i1 %c, label %x, label %y x: %b = add i32 1, 2 br label %y y: §ret i32 %b", "dominate"),
    ("br i1 %c, label %x, label %y x: br label %y y: §%b = phi i32 [0, %x] ret i32 0", "each edge"),
    ("br i1 %c, label %x, label %x x: §%b = phi i32 [0, %0], [1, %0] ret i32 0", "different values"),
    ("br label %x x: §%b = phi i32 [%b, %0] ret i32 0", "dominate"),
    ("br label %x x: fence acquire §%b = phi i32 [0, %0] ret i32 0", "come first"),
    ("§invoke void %p() to label %x unwind label %x x: ret i32 0", "`landingpad`"),
    ("%b = invoke i32 %p() to label %x unwind label %y y: landingpad i8 cleanup br label %x x: §ret i32 %b", "dominate"),
];

#[test]
fn errors_name_their_place_and_cause() {
    let modules = MODULES.iter().map(|&(text, cause)| (text.to_owned(), cause));
    let bodies = BODIES.iter().map(|&(body, cause)| {
        let header = "declare i32 @llvm.ctlz.i32(i32, i1)\ndefine i32 @f(i32 %a, i1 %c, ptr %p) personality ptr @f";
        (format!("{header} {{ {body}}}"), cause)
    });
    for (marked, cause) in modules.chain(bodies) {
        let error = read_all(marked.replace('§', "").as_bytes()).map(drop).expect_err(&marked);
        assert!(error.message().contains(cause), "{marked}\n{error}");
        assert_eq!(error.pos(), marked.find('§').map(|pos| SourcePos(pos as u32)), "{marked}\n{error}");
    }
}

#[test]
fn messages_give_file_line_and_column() {
    let message = |text: &[u8]| read_all(text).unwrap_err().to_string();
    assert_eq!(message("\r\n@\"é\" = global ptr @b".as_bytes()), "in.ll:2:19: `@b` is not defined");
    assert_eq!(message(b"; caf\xe9"), "in.ll:1:6: the text is not UTF-8");
    assert!(message(b"BC\xc0\xde\x35\x14").contains("llvm-dis"));
}

#[test]
fn nesting_is_limited() {
    const DEPTH: usize = 100_000;
    for (start, level) in [
        ("@a = global ", "{ "),
        ("@a = global ", "void ("),
        ("@a = global i32 ", "add (i32 "),
        ("@a = global ptr ", "getelementptr (i8, ptr "),
        ("@a = global ptr ", "no_cfi "),
        ("!llvm.module.flags = !{!0}\n!0 = ", "!{"),
    ] {
        let error = read_all(format!("{start}{}}}", level.repeat(DEPTH)).as_bytes()).unwrap_err();
        assert!(error.message().contains("nests more than"), "{level}: {error}");
    }
}

#[test]
fn mutated_text_never_panics() {
    const ROUNDS: usize = 4000;
    const SAMPLE_NODES: u32 = 5;
    const INSERTIONS: [&str; 12] = ["é", "\"", ";", "\n", "{", "}", "(", "*", "-", "0", "4294967295", "\0"];
    let tokens: Vec<&str> = SAMPLE.split_inclusive([' ', '\n', '(', ',']).collect();
    let mut state = 1u64;
    // Knuth's linear congruential generator.
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> u32::BITS) as usize % bound
    };
    let mut accepted = 0;
    for _ in 0..ROUNDS {
        let (mut mutant, place) = (tokens.clone(), below(tokens.len()));
        match below(4) {
            0 => mutant[place] = tokens[below(tokens.len())],
            1 => mutant[place] = &tokens[place][..tokens[place].floor_char_boundary(below(tokens[place].len()))],
            2 => mutant.insert(place, INSERTIONS[below(INSERTIONS.len())]),
            _ => mutant.truncate(place),
        }
        let text = mutant.concat();
        match read_all(text.as_bytes()) {
            Ok((module, _)) => {
                (0..SAMPLE_NODES).for_each(|id| drop(module.metadata(MetadataId(id))));
                accepted += 1;
            }
            Err(error) => assert!(error.location().is_some(), "{error}\n{text}"),
        }
    }
    assert!((1..ROUNDS / 2).contains(&accepted), "{accepted}");
}
