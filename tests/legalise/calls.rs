//! Where arguments go, as llc-22 places them; which calls become jumps; and what is refused.

use thenar::generated::TABLES;
use thenar_codegen::lir::{Detail, Function, op};
use thenar_codegen::mir::{Place, SlotKind};

use crate::machine::lower;

const HARD: &str = "thumbv7em-none-eabihf";
const FPU: &str = "\"target-cpu\"=\"cortex-m4\"";

/// The registers of the last call's arguments, and the bytes of stack that they take.
fn placement(args: &str) -> (String, u32) {
    let function =
        lower(HARD, &format!("define void @f(ptr %g) {FPU} {{\ncall void %g({args})\nret void\n}}")).unwrap();
    let call = function.insts.iter().rfind(|inst| inst.node.op == op::CALL_INDIRECT).unwrap();
    let Detail::Site(site) = call.detail else { panic!("a call has a site") };
    let name = |place| if let Place::Fixed(register) = place { TABLES.register(register).name } else { "?" };
    let names: Vec<&str> = function.sites[site].operands.iter().map(|operand| name(operand.place)).collect();
    (
        names.join(" "),
        function.resources.slots.iter().find(|slot| slot.kind == SlotKind::Outgoing).map_or(0, |slot| slot.size),
    )
}

#[test]
fn arguments_follow_the_standard() {
    let doubles = "[4 x double] zeroinitializer, [3 x double] zeroinitializer";
    for (args, registers, stack) in [
        ("i32 1, i64 2, i32 3", "r0 r2 r3", 4),
        ("i32 1, i32 2, i32 3, i64 4, i8 5", "r0 r1 r2", 12),
        ("i32 1, i128 2", "r0 r2 r3", 8),
        ("i32 1, fp128 0xL00000000000000000000000000000000", "r0 r1 r2 r3", 4),
        ("float 1.0, double 2.0, float 3.0, half 4.0", "s0 d1 s1 s4", 0),
        (&format!("{doubles}, [3 x float] zeroinitializer, float 1.0"), "d0 d1 d2 d3 d4 d5 d6", 16),
        (
            &format!("{doubles}, [2 x double] zeroinitializer, [5 x i32] zeroinitializer, i32 1"),
            "d0 d1 d2 d3 d4 d5 d6",
            40,
        ),
        ("i32 1, [5 x i32] zeroinitializer", "r0 r1 r2 r3", 8),
        ("i32 1, ptr byval([5 x i64]) align 8 %g, i32 2", "r0 r2 r3", 36),
    ] {
        assert_eq!(placement(args), (registers.into(), stack), "{args}");
    }
}

fn jumps(function: &Function) -> bool {
    function.blocks.iter().flat_map(|block| &block.insts).any(|&inst| function.insts[inst].node.op == op::TAIL_CALL)
}

#[test]
fn calls_become_jumps_only_where_nothing_is_left_to_do() {
    let declarations =
        "declare i32 @g(...)\ndeclare signext i8 @s()\ndeclare zeroext i8 @z()\ndeclare extern_weak i32 @w()";
    let five = "i32 1, i32 2, i32 3, i32 4, i32 5";
    for (head, body, expected) in [
        ("i32 @f()", "%r = tail call i32 @g()\nret i32 %r", true),
        ("i32 @f()", "%r = call i32 @g()\nret i32 %r", false),
        ("i32 @f()", "%r = tail call i32 @g()\nret i32 0", false),
        ("i32 @f()", "%r = tail call i32 @w()\nret i32 %r", false),
        ("i32 @f(ptr %p)", "%r = tail call i32 @g()\nstore i32 0, ptr %p\nret i32 %r", false),
        ("i32 @f()", "a:\n%r = tail call i32 @g()\nbr label %b\nb:\n%x = phi i32 [%r, %a]\nret i32 %x", true),
        ("signext i8 @f()", "%r = tail call signext i8 @s()\nret i8 %r", true),
        ("signext i8 @f()", "%r = tail call zeroext i8 @z()\nret i8 %r", false),
        ("i32 @f()", &format!("%r = tail call i32 @g({five})\nret i32 %r"), false),
        ("i32 @f([5 x i32] %a)", &format!("%r = tail call i32 @g({five})\nret i32 %r"), true),
        ("i32 @f() sspreq", "%r = tail call i32 @g()\nret i32 %r", false),
        ("i32 @f() sspreq", "%r = musttail call i32 @g()\nret i32 %r", true),
    ] {
        let function = lower(HARD, &format!("{declarations}\ndefine {head} {{\n{body}\n}}")).unwrap();
        assert_eq!(jumps(&function), expected, "{head} {body}");
    }
}

#[test]
fn unusual_control_flow_keeps_the_invariants() {
    let text = "declare void @g()\ndeclare i32 @__gxx_personality_v0(...)\n@type = external constant ptr\n\
        define i64 @f(ptr %p, i1 %c) personality ptr @__gxx_personality_v0 {\n\
        start:\nstore ptr blockaddress(@f, %x), ptr %p\nstore ptr blockaddress(@f, %y), ptr %p\nbr i1 %c, label %a, label %b\n\
        a:\nindirectbr ptr %p, [label %x, label %y]\nb:\nindirectbr ptr %p, [label %y, label %x]\n\
        x:\n%v = phi i64 [1, %a], [2, %b]\n%old = atomicrmw add ptr %p, i64 %v seq_cst\nindirectbr ptr %p, [label %y]\n\
        y:\n%w = phi i64 [3, %a], [4, %b], [%old, %x]\ninvoke void @g() to label %done unwind label %pad\n\
        pad:\n%e = landingpad {ptr, i32} cleanup catch ptr @type\nresume {ptr, i32} %e\ndone:\nret i64 %w\n}";
    let resources = lower("armv7a-linux-gnueabi", text).unwrap().resources;
    assert_eq!((resources.taken_addresses.len(), resources.landing_pads.len(), resources.type_infos.len()), (2, 1, 1));
}

#[test]
fn refusals_name_their_place_and_cause() {
    for (inst, cause) in [
        ("%v = load [100000 x i32], ptr %p", "more than 65536 parts"),
        ("%v = mul i20000 1, 2", "cannot be multiplied"),
        ("call arm_apcscc void %p()", "`arm_apcscc` is not supported"),
        ("call void @llvm.arm.neon.vst1.p0.v8i8(ptr %p)", "`llvm.arm.neon.vst1.p0.v8i8` is not supported"),
        ("call void @llvm.va_start.p0(ptr %p)", "needs a variadic function"),
        ("%v = alloca [3000000000 x i8]", "more than 2 GiB"),
    ] {
        let error = lower(HARD, &format!("define void @f(ptr %p) {{\n{inst}\nret void\n}}")).unwrap_err();
        assert!(error.starts_with("test.ll:2:") && error.contains(cause), "{inst}: {error}");
    }
}
