//! Each misuse of the builder is an error of its own kind.

use thenar::Module;
use thenar::builder::Type::{self, *};
use thenar::builder::{Access, Data, FunctionBuilder, IntPredicate, Misuse, Mutability, RmwOp, Signature};

/// What is wrong with the body that `build` gives `f(I32, F32, Ptr)`.
fn misuse<T>(build: impl FnOnce(&mut FunctionBuilder<'_>) -> T) -> Misuse {
    let mut module = Module::new();
    let mut f = module.define_function("f", &Signature::new([I32, F32, Ptr], Void)).unwrap();
    build(&mut f);
    if !f.has_ended() {
        f.ret_void();
    }
    let error = f.finish().unwrap_err();
    assert_eq!(error.location().file(), file!(), "{error}");
    error.misuse().clone()
}

fn unsuitable(misuse: Misuse) -> Type {
    let Misuse::UnsuitableType { found, .. } = misuse else { panic!("{misuse}") };
    found
}

#[test]
fn types() {
    let wrong = |expected, found| Misuse::WrongType { expected, found };
    assert_eq!(misuse(|f| f.add(f.param(0), f.i64(1))), wrong(I32, I64));
    assert_eq!(misuse(|f| f.select(f.param(0), f.i32(1), f.i32(2))), wrong(I1, I32));
    assert_eq!(misuse(|f| f.load(I32, f.param(0), 0)), wrong(Ptr, I32));
    assert_eq!(misuse(|f| f.ret(f.param(0))), wrong(Void, I32));
    assert_eq!(misuse(|f| f.call(f.function(), &[f.i32(0); 3])), wrong(F32, I32));
    let set = |f: &mut FunctionBuilder<'_>| {
        let variable = f.variable(F64);
        f.set(variable, f.param(1));
    };
    assert_eq!(misuse(set), wrong(F64, F32));
    assert_eq!(unsuitable(misuse(|f| f.add(f.param(1), f.param(1)))), F32);
    assert_eq!(unsuitable(misuse(|f| f.sqrt(f.param(0)))), I32);
    assert_eq!(unsuitable(misuse(|f| f.bswap(f.int(I8, 1)))), I8);
    assert_eq!(unsuitable(misuse(|f| f.int(F32, 1))), F32);
    assert_eq!(unsuitable(misuse(|f| f.variable(Void))), Void);
    assert_eq!(unsuitable(misuse(|f| f.load_with(Access::Atomic, I1, f.param(2), 0))), I1);
    assert_eq!(unsuitable(misuse(|f| f.atomic_rmw(RmwOp::FAdd, f.param(2), f.param(0)))), I32);
    assert_eq!(unsuitable(misuse(|f| f.call_indirect(&Signature::new([], I8), f.param(2), &[]))), I8);
    let variadic = Signature::new([], Void).variadic();
    assert_eq!(unsuitable(misuse(|f| f.call_indirect(&variadic, f.param(2), &[f.param(1)]))), F32);
    assert_eq!(misuse(|f| f.tail_call_indirect(&variadic, f.param(2), &[])), Misuse::Variadic);
    let use_nothing = |f: &mut FunctionBuilder<'_>| {
        let nothing = f.call_indirect(&variadic, f.param(2), &[]);
        f.sadd_with_overflow(nothing, nothing)
    };
    assert_eq!(unsuitable(misuse(use_nothing)), Void);
    assert_eq!(misuse(|f| f.zext(f.param(0), I8)), Misuse::BadConversion { operation: "zext", from: I32, to: I8 });
}

#[test]
fn numbers() {
    for number in [256, -129, i64::MIN] {
        assert_eq!(misuse(|f| f.int(I8, number)), Misuse::ConstantOutOfRange { number, ty: I8 });
    }
    assert_eq!(misuse(|f| f.param(3)), Misuse::NoSuchParameter(3));
    assert_eq!(misuse(|f| f.call(f.function(), &[])), Misuse::WrongArgumentCount { expected: 3, found: 0 });
    assert_eq!(misuse(|f| f.stack_slot(4, 3)), Misuse::BadAlignment(3));
    assert_eq!(misuse(|f| f.stack_slot(usize::MAX, 4)), Misuse::TooLarge);
    let switch = |f: &mut FunctionBuilder<'_>| {
        let block = f.block();
        f.switch(f.int(I8, 0), &[(255, block), (-1, block)], block);
    };
    assert_eq!(misuse(switch), Misuse::RepeatedCase(-1));
}

#[test]
fn handles_of_another_function_or_module() {
    let mut module = Module::new();
    let mut other = module.define_function("f", &Signature::new([I32], Void)).unwrap();
    let (value, block, variable, function) = (other.param(0), other.block(), other.variable(I32), other.function());
    assert_eq!(misuse(|f| f.add(f.param(0), value)), Misuse::ForeignValue);
    assert_eq!(misuse(|f| f.jump(block)), Misuse::ForeignBlock);
    assert_eq!(misuse(|f| f.switch_to(block)), Misuse::ForeignBlock);
    assert_eq!(misuse(|f| f.get(variable)), Misuse::ForeignVariable);
    assert_eq!(misuse(|f| f.set(variable, f.i32(0))), Misuse::ForeignVariable);
    assert_eq!(misuse(|f| f.call(function, &[f.i32(0)])), Misuse::ForeignSymbol);
    assert_eq!(misuse(|f| f.address(function)), Misuse::ForeignSymbol);
    assert_eq!(misuse(|f| *f.module() = Module::new()), Misuse::ForeignSymbol);
    assert_eq!(Module::new().discard_body(function).unwrap_err().misuse(), &Misuse::ForeignSymbol);

    // The same function, built a second time.
    drop(other);
    let mut again = module.define_function("f", &Signature::new([I32], Void)).unwrap();
    again.stack_map(0, &[value]);
    assert_eq!(again.finish().unwrap_err().misuse(), &Misuse::ForeignValue);
}

#[test]
fn blocks() {
    let jump_to_nothing = |f: &mut FunctionBuilder<'_>| {
        let block = f.block();
        f.jump(block);
    };
    assert_eq!(misuse(jump_to_nothing), Misuse::UnfinishedBlock);
    assert_eq!(misuse(|f| f.jump(f.current_block())), Misuse::JumpToEntry);
    assert_eq!(misuse(|f| (f.ret_void(), f.fence())), Misuse::BlockHasEnded);
    assert_eq!(misuse(|f| (f.ret_void(), f.ret_void())), Misuse::BlockHasEnded);
}

#[test]
fn paths_that_miss_a_definition() {
    for (through_variable, expected) in [(false, Misuse::NotDominated), (true, Misuse::UnsetVariable)] {
        let build = |f: &mut FunctionBuilder<'_>| {
            let (arm, join, variable) = (f.block(), f.block(), f.variable(I32));
            let is_zero = f.icmp(IntPredicate::Eq, f.param(0), f.i32(0));
            f.branch(is_zero, arm, join);
            f.switch_to(arm);
            let value = f.load(I32, f.param(2), 0);
            f.set(variable, value);
            f.jump(join);
            f.switch_to(join);
            let value = if through_variable { f.get(variable) } else { value };
            f.store(value, f.param(2), 4);
        };
        assert_eq!(misuse(build), expected);
    }
}

#[test]
fn the_first_misuse_has_its_line() {
    let mut module = Module::new();
    let mut f = module.define_function("f", &Signature::new([], I32)).unwrap();
    let (sum, line) = (f.fadd(f.i32(1), f.i32(2)), line!());
    f.ret_void();
    f.ret(sum);
    assert_eq!(f.finish().unwrap_err().location().line(), line);
    assert_eq!(module.function_names().count(), 0);
}

#[test]
fn names_and_data() {
    let (mut module, nothing) =
        (Module::parse("f.ll", "define void @f() { ret void }").unwrap(), Signature::new([], Void));
    fn kind<T>(outcome: Result<T, thenar::builder::BuildError>) -> Misuse {
        outcome.err().expect("it is a misuse").misuse().clone()
    }
    for name in ["", "llvm.trap", "a\0b"] {
        assert_eq!(kind(module.declare_function(name, &nothing)), Misuse::BadName(name.into()));
    }
    assert_eq!(kind(module.declare_function("f", &Signature::new([], I32))), Misuse::Redeclared("f".into()));
    assert_eq!(kind(module.declare_data("f", Mutability::Constant)), Misuse::Redeclared("f".into()));
    assert_eq!(kind(module.define_function("f", &nothing)), Misuse::Redefined("f".into()));
    let data = module.define_data("d", Data::zeroed(4)).unwrap();
    assert_eq!(module.declare_data("d", Mutability::Mutable), Ok(data));
    assert_eq!(kind(module.declare_data("d", Mutability::Constant)), Misuse::Redeclared("d".into()));
    assert_eq!(kind(module.define_data("d", Data::zeroed(4))), Misuse::Redefined("d".into()));
    assert_eq!(kind(module.define_data("e", Data::zeroed(4).align(0))), Misuse::BadAlignment(0));
    for offset in [2, 5, u32::MAX] {
        let definition = Data::zeroed(8).pointer(0, data).pointer(offset, data);
        assert_eq!(kind(module.define_data("e", definition)), Misuse::MisplacedPointer(offset));
    }
    assert_eq!(kind(Module::new().define_data("e", Data::zeroed(4).pointer(0, data))), Misuse::ForeignSymbol);
}

/// Whatever is called with whatever, `finish` gives an error or a function that compiles.
#[test]
fn random_calls_never_panic() {
    const TYPES: [Type; 9] = [Void, I1, I8, I16, I32, I64, Ptr, F32, F64];
    let (target, mut compiled) = (crate::target("thumbv7em-none-eabihf", "cortex-m4"), 0);
    for seed in 0..20_000 {
        let (mut rng, mut module) = (fastrand::Rng::with_seed(seed), Module::new());
        let mut f = module.define_function("f", &Signature::new([I32, I64, Ptr, F32, F64], Void)).unwrap();
        let mut values: Vec<_> = (0..5).map(|index| f.param(index)).chain([f.int(I1, 1), f.int(I8, 3)]).collect();
        let (block, variable) = (f.block(), f.variable(I32));
        for _ in 0..rng.usize(1..6) {
            let (a, ty) = (values[rng.usize(..values.len())], TYPES[rng.usize(..TYPES.len())]);
            let b = if rng.bool() { a } else { values[rng.usize(..values.len())] };
            match rng.u8(..18) {
                0 => values.push(f.sdiv(a, b)),
                1 => values.push(f.minimum(a, b)),
                2 => values.push(f.bitcast(a, ty)),
                3 => values.push(f.fptoui_sat(a, ty)),
                4 => values.push(f.smul_with_overflow(a, b).1),
                5 => values.push(f.load_with(Access::Unaligned, ty, a, 3)),
                6 => values.push(f.cmpxchg(f.param(2), a, b).0),
                7 => values.push(f.rotl(a, b)),
                8 => values.push(f.icmp(IntPredicate::Slt, a, b)),
                9 => values.push(f.call_indirect(&Signature::new([a.ty()], ty), f.param(2), &[b])),
                10 => values.push(f.get(variable)),
                11 => f.set(variable, a),
                12 => f.store_with(Access::Atomic, a, f.param(2), 8),
                13 => f.stack_map(1, &[a, b]),
                14 => f.switch(a, &[(1, block)], block),
                15 => values.push(f.inttoptr(a, ty)),
                16 => values.push(f.cttz(a)),
                _ => f.switch_to(block),
            }
        }
        for next in [Some(block), None] {
            if !f.has_ended() {
                f.ret_void();
            }
            next.into_iter().for_each(|next| f.switch_to(next));
        }
        if f.finish().is_ok() && compiled < 500 {
            target.compile_function(&module, "f").unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            compiled += 1;
        }
    }
    assert_eq!(compiled, 500);
}
