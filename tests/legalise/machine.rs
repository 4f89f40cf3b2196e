//! Runs the low-level IR of a function `void @f(ptr)`. Words mean what the pattern files say; floats and library
//! routines mean what Rust says.

use thenar::generated::{TABLES, reg};
use thenar::options::Options;
use thenar::subtarget::Subtargets;
use thenar_codegen::entity::Table;
use thenar_codegen::lir::{Detail, FloatTest, Function, Inst, Value, op};
use thenar_codegen::mir::{Block, Exit, Place, Symbol, SymbolId};

/// A declaration for each line of `text` that calls an intrinsic with plain arguments.
fn declarations(text: &str) -> String {
    let declare = |line: &str| {
        let (head, args) = line.split_once("call ")?.1.strip_suffix(')')?.split_once('(')?;
        let types: Vec<&str> = args.split(", ").filter_map(|arg| arg.split(' ').next()).collect();
        head.contains("@llvm.").then(|| format!("declare {head}({})\n", types.join(", ")))
    };
    text.lines().filter_map(declare).collect()
}

/// Legalises `@f` in `text` and checks the result. An error comes with its place.
pub fn lower(triple: &str, text: &str) -> Result<Function, String> {
    let text = &format!("{text}\n{}", declarations(text));
    let module =
        thenar_codegen::reader::read("test.ll", text.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let options = Options { triple: Some(triple.into()), ..Options::default() };
    let global = module.find("f").expect("the test defines @f");
    let attributes = &module.attribute_sets[module.globals[global].attributes];
    let subtarget = Subtargets::new(&module, &options).unwrap().of_function(attributes).unwrap();
    let body = module.body(global).unwrap_or_else(|error| panic!("{}\n{text}", module.locate(error)));
    let function = thenar::abi::lower(&module, global, &body, &subtarget, &options);
    let function = function.map_err(|error| module.locate(error).to_string())?;
    function.verify(&subtarget.machine).unwrap_or_else(|fault| panic!("{fault} for {triple}\n{text}"));
    Ok(function)
}

/// The results in r0-r3 of a routine with these arguments in r0-r3.
fn routine(name: &str, registers: u128) -> u128 {
    let (a, b) = (registers as u64, (registers >> 64) as u64);
    let (x, y, amount) = (a as u32, (a >> 32) as u32, b as u32);
    let both = |low: u64, high: u64, width: u32| u128::from(low) | u128::from(high) << width;
    match name {
        "__aeabi_lmul" => a.wrapping_mul(b).into(),
        "__aeabi_llsl" => a.unbounded_shl(amount).into(),
        "__aeabi_llsr" => a.unbounded_shr(amount).into(),
        "__aeabi_lasr" => ((a as i64).unbounded_shr(amount) as u64).into(),
        "__aeabi_uidiv" | "__aeabi_uidivmod" => both((x / y).into(), (x % y).into(), 32),
        "__aeabi_idiv" | "__aeabi_idivmod" => {
            both(((x as i32 / y as i32) as u32).into(), ((x as i32 % y as i32) as u32).into(), 32)
        }
        "__aeabi_uldivmod" => both(a / b, a % b, 64),
        "__aeabi_ldivmod" => both((a as i64 / b as i64) as u64, (a as i64 % b as i64) as u64, 64),
        "__clzsi2" if x != 0 => x.leading_zeros().into(),
        "__ctzsi2" if x != 0 => x.trailing_zeros().into(),
        "__clzsi2" | "__ctzsi2" => 0xbad,
        "__popcountsi2" => x.count_ones().into(),
        "__aeabi_ul2d" => (a as f64).to_bits().into(),
        "__aeabi_l2d" => (a as i64 as f64).to_bits().into(),
        "__aeabi_d2ulz" => (f64::from_bits(a) as u64).into(),
        "__aeabi_d2lz" => (f64::from_bits(a) as i64 as u64).into(),
        _ => panic!("the test does not know `{name}`"),
    }
}

fn float_test(test: u32, a: f64, b: f64) -> bool {
    let base = [
        (FloatTest::Oeq, a == b),
        (FloatTest::Olt, a < b),
        (FloatTest::Ogt, a > b),
        (FloatTest::Ole, a <= b),
        (FloatTest::Oge, a >= b),
    ];
    let holds = base
        .into_iter()
        .find(|&(base, _)| base as u32 == test & !1)
        .map_or(!a.is_nan() && !b.is_nan(), |(_, holds)| holds);
    holds != (test & 1 != 0)
}

fn evaluate(inst: &Inst, args: [u64; 4], memory: &mut [u8]) -> u64 {
    let (a, b) = (f64::from_bits(args[0]), f64::from_bits(args[1]));
    let load =
        |bytes: usize| memory[args[0] as usize..][..bytes].iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
    let stored = match inst.node.op {
        op::STORE8 => 1,
        op::STORE16 => 2,
        op::STORE32 => 4,
        op::LOAD8U => return load(1),
        op::LOAD16U => return load(2),
        op::LOAD32 => return load(4),
        op::LOW => return args[0] & 0xffff_ffff,
        op::HIGH => return args[0] >> 32,
        op::BRIF | op::BR_TABLE | op::F64_BITS => return args[0],
        op::F64_FROM_BITS => return args[0] | args[1] << 32,
        op::F64_MUL => return (a * b).to_bits(),
        op::F64_NEG => return (-a).to_bits(),
        op::F64_SELECT => return if args[0] != 0 { args[1] } else { args[2] },
        op::F64_CMP => return float_test(inst.node.imm, a, b).into(),
        op::F64_TO_SINT => return (a as i32 as u32).into(),
        op::F64_TO_UINT => return (a as u32).into(),
        op::F64_FROM_SINT => return f64::from(args[0] as i32).to_bits(),
        op::F64_FROM_UINT => return f64::from(args[0] as u32).to_bits(),
        node => {
            let folded = (TABLES.fold)(node, inst.node.imm, &args.map(|arg| arg as u32));
            let (low, high) = folded.unwrap_or_else(|| panic!("the test does not know `{}`", TABLES.node(node).name));
            return u64::from(low) | u64::from(high) << 32;
        }
    };
    memory[args[1] as usize..][..stored].copy_from_slice(&args[0].to_le_bytes()[..stored]);
    0
}

/// Runs `function` with the address of `memory`, which is 0, as its argument.
pub fn run(function: &Function, memory: &mut [u8]) {
    let mut values: Table<Value, u64> = function.insts.iter().map(|inst| inst.node.imm.into()).collect();
    let (mut block, mut registers) = (&function.blocks[Block(0)], 0u128);
    loop {
        let mut last = 0;
        for &value in &block.insts {
            let inst = &function.insts[value];
            let Detail::Site(site) = inst.detail else {
                last = evaluate(inst, inst.node.args.map(|arg| values[arg]), memory);
                values[value] = last;
                continue;
            };
            let operands = function.sites[site].operands.iter().map(|operand| match operand.place {
                Place::Fixed(register) if register <= reg::r3 => (operand.value, 32 * u32::from(register.0)),
                place => panic!("the test does not know {place:?}"),
            });
            match inst.node.op {
                op::RETURN => return,
                op::RECEIVE => operands.for_each(|(value, shift)| values[value] = ((registers >> shift) as u32).into()),
                _ => {
                    let Symbol::Runtime(name) = function.resources.symbols[SymbolId(inst.node.imm)].symbol else {
                        panic!("a call of a global")
                    };
                    registers = routine(name, operands.map(|(value, shift)| u128::from(values[value]) << shift).sum());
                }
            }
        }
        let edge = &block.edges[match block.exit {
            Exit::Branch => usize::from(last == 0),
            Exit::Table(table) => function.resources.tables[table][last as usize] as usize,
            _ => 0,
        }];
        block = &function.blocks[edge.target];
        let args: Vec<u64> = edge.args.iter().map(|&arg| values[arg]).collect();
        block.params.iter().zip(args).for_each(|(&param, arg)| values[param] = arg);
    }
}
