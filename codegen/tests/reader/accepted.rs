//! What valid text reads as.

use std::fmt::Write;

use thenar_codegen::ir::*;

use crate::{SAMPLE, read_all};

fn initial_value<'m>(module: &'m Module, name: &str) -> &'m Data {
    module.globals[module.find(name).unwrap()].variable().unwrap().init.as_ref().unwrap()
}

fn bytes(data: &Data) -> Vec<u8> {
    let mut bytes = Vec::new();
    data.append_to(&mut bytes);
    bytes
}

#[test]
fn initialisers_flatten_to_bytes_and_relocations() {
    let (module, bodies) = read_all(SAMPLE.as_bytes()).unwrap();
    let record =
        [[1, 0, 0, 0, 0, 0, 0, 0], [254, 255, 255, 255, 0, 0, 0, 0], 1f64.to_le_bytes(), [3, 0, 0, 0, 4, 0, 0, 0]];
    assert_eq!(bytes(initial_value(&module, "record")), record.concat());
    assert_eq!(bytes(initial_value(&module, "é {")), b"}\"\\\0");

    let (sparse, target) = (initial_value(&module, "sparse"), Address::Global(module.find("record").unwrap()));
    assert_eq!(sparse.chunks, [DataChunk { offset: 0, bytes: vec![7] }]);
    assert_eq!(sparse.relocations, [DataRelocation { offset: 1_000_001, size: 4, target, minus: None, addend: 26 }]);

    let [(far, BlockId(2)), (near, BlockId(1))] = bodies[2].addressed_blocks[..] else { panic!("{:?}", bodies[2]) };
    let (target, minus) = (Address::Block(far), Some(Address::Block(near)));
    assert_eq!(
        initial_value(&module, "distance").relocations,
        [DataRelocation { offset: 0, size: 2, target, minus, addend: 0 }]
    );
}

#[test]
fn numbers_of_every_length_read_alike_at_the_end_of_the_text_and_before_it() {
    for digits in ["1234567890123456789", "9999999999999999999", "1000000000000000000", "0000000090807060504"] {
        for number in (1..=digits.len()).map(|len| &digits[..len]) {
            for rest in ["", ", align 8\n", ";é and more\n"] {
                let text = format!("@g = global i64 {number}{rest}");
                let found = bytes(initial_value(&read_all(text.as_bytes()).unwrap().0, "g"));
                assert_eq!(found, number.parse::<u64>().unwrap().to_le_bytes(), "{text}");
            }
            assert!(read_all(format!("@g = global i64 {number}x, align 8").as_bytes()).is_err());
        }
    }
    assert!(read_all(b"@g = global i64 18446744073709551616").is_err());
}

#[test]
fn block_comments_hide_what_they_hold() {
    let text = "/* define void @a() {\n */ @g = global /* \"; */ i8 7 /* ; */\n\
        define i32 /* @b( */ @f() { ; a/b /*\n /* } \" ;\n } */ ret /**/ i32 1 /* { */ }";
    let (module, bodies) = read_all(text.as_bytes()).unwrap();
    assert!(module.globals.iter().map(|global| &*global.name).eq(["g", "f"]));
    assert_eq!((bytes(initial_value(&module, "g")), bodies[0].insts.len()), (vec![7], 1));
    for open in
        ["/* @g = global i8 0", "define void @f() { /* ret void }", "@g = global i8 0 /*\n@h = global i8 0 ; */"]
    {
        assert!(read_all(open.as_bytes()).is_err(), "{open}");
    }
}

#[test]
fn literals_have_exact_bits() {
    let cases: [(&str, u128); 25] = [
        ("i24 -2", 0xff_fffe),
        ("i100 -18446744073709551617", (1 << 100) - (1 << 64) - 1),
        ("i128 340282366920938463463374607431768211455", u128::MAX),
        ("float -1.500000e+00", 0xbfc0_0000),
        ("float 0x36A0000000000000", 1),
        ("float 0x7FF0000020000000", 0x7f80_0001),
        ("half 65504.0", 0x7bff),
        ("half 0xH3C01", 0x3c01),
        ("bfloat 2.0", 0x4000),
        ("float 1.000000e-01", 0x3dcc_cccd),
        ("half 9.997550e-02", 0x2e66),
        ("fp128 1.000000e-01", 0x3ffb_9999_9999_9999_9999_9999_9999_999a),
        // Rounding to a double first would make this a tie, and give 1.
        ("float 1.00000005960464477539062500001", 0x3f80_0001),
        ("double 4.940660e-324", 1),
        ("float -0.000000e+00", 1 << 31),
        ("float -0x1.8p1", 0xc040_0000),
        ("float f0x38D1B717", 0x38d1_b717),
        ("fp128 f0x3FFF0000000000000000000000000001", 0x3fff << 112 | 1),
        ("half -inf", 0xfc00),
        ("bfloat +qnan", 0x7fc0),
        ("double -nan(0xAE98)", 0xfff8_0000_0000_ae98),
        ("<2 x half> splat (half +snan(0x1))", 0x7c01_7c01),
        ("fp128 0xL00000000000000013FFF000000000000", 0x3fff << 112 | 1),
        ("<3 x i4> <i4 1, i4 undef, i4 -1>", 0xf01),
        ("<2 x i16> splat (i16 258)", 0x0102_0102),
    ];
    for (literal, bits) in cases {
        let text = format!("@g = global {literal}");
        let mut found = bytes(initial_value(&read_all(text.as_bytes()).unwrap().0, "g"));
        found.resize(size_of::<u128>(), 0);
        assert_eq!(found, bits.to_le_bytes(), "{literal}");
    }
}

#[test]
fn instructions_keep_what_a_back_end_needs() {
    let (_, bodies) = read_all(SAMPLE.as_bytes()).unwrap();
    let body = &bodies[0];
    let [_, phi, gep, load, call, add, _, branch, overflow, ..] = body.insts.as_slice() else { panic!("{body:?}") };
    let (counter, next) = (Operand::local(Type::I32, body.result(InstId(1))), body.result(InstId(5)));
    assert_eq!(body.operands(phi)[1].value, Value::Local(next));
    assert_eq!(body.targets(phi), [BlockId(0), BlockId(1)]);
    assert_eq!((gep.op, gep.flags), (Op::Gep { offset: 56 }, InstFlags::INBOUNDS | InstFlags::NUW));
    assert_eq!(body.operands(gep)[1..], [counter, Operand::bits(Type::I32, 2)]);
    assert_eq!((load.flags, load.location), (InstFlags::VOLATILE, Some(MetadataId(4))));
    assert_eq!(add.flags, InstFlags::NUW | InstFlags::NSW);
    assert_eq!(body.weights(branch), Some(&[2000, 1][..]));
    assert!(matches!(
        body.calls[overflow.op.call().unwrap()].callee,
        Callee::Intrinsic(Intrinsic::SaddWithOverflow, _)
    ));

    let call = &body.calls[call.op.call().unwrap()];
    assert_eq!((call.fixed_args, call.variadic, call.tail), (1, true, Some(TailKind::Tail)));
    assert_eq!(call.flags, FunctionFlags::NOUNWIND | FunctionFlags::COLD);
    let flags: Vec<_> = body.arg_attributes(call).iter().map(|attributes| attributes.flags).collect();
    assert_eq!(flags, [ParamFlags::SIGNEXT, ParamFlags::BYVAL]);

    let records =
        body.debug_records.iter().map(|record| (record.before, record.operands.range().len(), record.location));
    assert!(records.eq([(InstId(2), 2, Some(MetadataId(4))), (InstId(6), 1, Some(MetadataId(4)))]));
}

#[test]
fn attributes_and_metadata_are_found() {
    let (module, bodies) = read_all(SAMPLE.as_bytes()).unwrap();
    let walk = &module.globals[module.find("walk").unwrap()];
    let attributes = &module.attribute_sets[walk.attributes];
    assert_eq!(attributes.flags, FunctionFlags::MINSIZE | FunctionFlags::READNONE);
    assert_eq!((attributes.get("target-cpu"), attributes.stack_align), (Some("cortex-m4"), Align::new(8)));
    assert_eq!(module.int_flag("wchar_size"), Some(4));

    let subprogram = module.metadata(walk.metadata[0].1).unwrap();
    assert_eq!((subprogram.kind, subprogram.field("line")), ("DISubprogram", Some(&MetadataValue::Int(3))));
    assert_eq!(subprogram.field("flags"), Some(&MetadataValue::Word("DIFlagPrototyped | DIFlagArtificial")));
    let expression = module.metadata_at(bodies[0].debug_records[0].expression.unwrap()).unwrap();
    assert!(expression.values().eq(&[MetadataValue::Word("DW_OP_LLVM_arg"), MetadataValue::Int(0)]));
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let summary = |text: &str| {
        let (module, bodies) = read_all(text.as_bytes()).unwrap();
        let globals = module.globals.iter().map(|global| (&global.name, global.variable()));
        let insts =
            bodies.iter().flat_map(|body| body.insts.iter().map(|inst| (inst.op, inst.ty, body.operands(inst))));
        format!("{:?} {:?}", globals.collect::<Vec<_>>(), insts.collect::<Vec<_>>())
    };
    let saved = format!("\u{feff}{}", SAMPLE.trim_end().replace('\n', "\r\n").replace("  ", "\t"));
    assert_eq!(summary(&saved), summary(SAMPLE));
    assert_eq!(summary(&format!("; a comment\n{SAMPLE}").replace('\n', "\r")), summary(SAMPLE));
}

#[test]
fn old_constant_conditions_keep_their_value() {
    fn evaluate(body: &Body, operand: Operand) -> Operand {
        let Value::Constant(id) = operand.value else { return operand };
        let unsigned = |operand| evaluate(body, operand).as_unsigned().unwrap();
        let bits = match body.constants[id] {
            Constant::Cast(CastOp::SExt, from) => evaluate(body, from).as_signed().unwrap() as u64,
            Constant::Cast(_, from) => unsigned(from),
            Constant::Binary(BinaryOp::Xor, a, b) => unsigned(a) ^ unsigned(b),
            Constant::Binary(BinaryOp::Sub, a, b) => unsigned(a).wrapping_sub(unsigned(b)),
            Constant::Binary(BinaryOp::Mul, a, b) => unsigned(a).wrapping_mul(unsigned(b)),
            Constant::Binary(BinaryOp::LShr, a, b) => unsigned(a) >> unsigned(b),
            ref other => panic!("{other:?}"),
        };
        Operand::bits(operand.ty, bits)
    }
    for (a, b) in [(0, 0), (1, -1), (-1, 1), (i32::MIN, i32::MAX), (2, 3)] {
        let (x, y) = (a as u32, b as u32);
        let truths = [a == b, a != b, a < b, a <= b, a > b, a >= b, x < y, x <= y, x > y, x >= y];
        for (predicate, holds) in "eq ne slt sle sgt sge ult ule ugt uge".split(' ').zip(truths) {
            let text =
                format!("define i8 @f() {{ ret i8 select (i1 icmp {predicate} (i32 {a}, i32 {b}), i8 5, i8 9) }}");
            let body = &read_all(text.as_bytes()).unwrap().1[0];
            assert_eq!(evaluate(body, body.operand_pool[0]).as_unsigned(), Some(if holds { 5 } else { 9 }), "{text}");
        }
    }
}

#[test]
fn size_and_large_numbers_cost_no_stack_and_no_memory() {
    const BLOCKS: usize = 50_000;
    let mut text = String::from("define i32 @f(i32 %4000000000) {\nb0:\n");
    for block in 1..BLOCKS {
        writeln!(text, "br label %b{block}\nb{block}:").unwrap();
    }
    text += "ret i32 %4000000000\n}\n!4000000000 = !{}\n@zeros = global [4000000000 x i8] zeroinitializer";
    let (module, bodies) = read_all(text.as_bytes()).unwrap();
    assert_eq!(bodies[0].blocks.len(), BLOCKS);
    assert!(initial_value(&module, "zeros").is_zero());
}
