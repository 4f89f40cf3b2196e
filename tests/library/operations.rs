//! The builder's operations, run on values from memory and compared with Rust's.

use thenar::Module;
use thenar::builder::Type::{self, *};
use thenar::builder::{
    Access, Data, FloatPredicate, Function, FunctionBuilder, IntPredicate, Linkage, RmwOp, Signature, Value,
};

use crate::{declare_print, run, target};

/// A `main` that prints values, and what it should print.
struct Checks<'m> {
    f: FunctionBuilder<'m>,
    print: Function,
    expected: Vec<(u32, u32)>,
}

impl Checks<'_> {
    /// A value that the compiler cannot know.
    fn hidden(&mut self, constant: Value) -> Value {
        let slot = self.f.stack_slot(8, 8);
        self.f.store_with(Access::Volatile, constant, slot, 0);
        self.f.load_with(Access::Volatile, constant.ty(), slot, 0)
    }

    /// Expects the value to have these bits.
    #[track_caller]
    fn expect(&mut self, bits: impl Into<u64>, compute: impl FnOnce(&mut FunctionBuilder<'_>) -> Value) {
        let (f, bits) = (&mut self.f, bits.into());
        let value = compute(f);
        let value = match value.ty() {
            F32 => f.bitcast(value, I32),
            F64 => f.bitcast(value, I64),
            _ => value,
        };
        let value = if value.ty() == I64 { value } else { f.zext(value, I64) };
        for shift in [0, 32] {
            let word = f.lshr(value, f.i64(shift));
            let word = f.trunc(word, I32);
            f.call(self.print, &[word]);
            self.expected.push((std::panic::Location::caller().line(), (bits >> shift) as u32));
        }
    }
}

fn check(mut module: Module<'static>, build: impl FnOnce(&mut Checks<'_>)) {
    let print = declare_print(&mut module);
    let f = module.define_function("main", &Signature::new([], Void)).unwrap();
    let mut checks = Checks { f, print, expected: Vec::new() };
    build(&mut checks);
    let Checks { mut f, expected, .. } = checks;
    f.ret_void();
    f.finish().unwrap();
    for triple in ["armv8-linux-gnueabihf", "thumbv8-linux-gnueabi"] {
        let printed = run(&target(triple, "cortex-a53"), &module);
        assert_eq!(printed.len(), expected.len());
        for (&(line, word), printed) in expected.iter().zip(printed) {
            assert_eq!(printed, word, "line {line} on {triple}");
        }
    }
}

#[test]
fn integers() {
    check(Module::new(), |c| {
        let (x, y) = (0x8765_4320u32, 7u32);
        let (a, b, signed) = (c.hidden(c.f.i32(x as i32)), c.hidden(c.f.i32(y as i32)), x as i32);
        c.expect(x + y, |f| f.add(a, b));
        c.expect(x - y, |f| f.sub(a, b));
        c.expect(x.wrapping_mul(y), |f| f.mul(a, b));
        c.expect(x / y, |f| f.udiv(a, b));
        c.expect((signed / 7) as u32, |f| f.sdiv(a, b));
        c.expect(x % y, |f| f.urem(a, b));
        c.expect((signed % 7) as u32, |f| f.srem(a, b));
        c.expect(x & 0x127, |f| f.and(a, f.i32(0x127)));
        c.expect(x | 0x127, |f| f.or(a, f.i32(0x127)));
        c.expect(x ^ 0x127, |f| f.xor(a, f.i32(0x127)));
        c.expect(x << y, |f| f.shl(a, b));
        c.expect(x >> y, |f| f.lshr(a, b));
        c.expect((signed >> y) as u32, |f| f.ashr(a, b));
        c.expect(x, |f| f.smin(a, b));
        c.expect(y, |f| f.smax(a, b));
        c.expect(y, |f| f.umin(a, b));
        c.expect(x, |f| f.umax(a, b));
        c.expect(x.rotate_left(y), |f| f.rotl(a, b));
        c.expect(x.rotate_right(y), |f| f.rotr(a, b));
        c.expect(y.leading_zeros(), |f| f.ctlz(b));
        c.expect(x.trailing_zeros(), |f| f.cttz(a));
        c.expect(32u32, |f| f.cttz(f.i32(0)));
        c.expect(x.count_ones(), |f| f.ctpop(a));
        c.expect(x.swap_bytes(), |f| f.bswap(a));
        c.expect(true, |f| f.sadd_with_overflow(a, a).1);
        c.expect(false, |f| f.sadd_with_overflow(a, f.i32(-1)).1);
        c.expect(true, |f| f.uadd_with_overflow(a, f.i32(-1)).1);
        c.expect(false, |f| f.ssub_with_overflow(b, a).1);
        c.expect(true, |f| f.usub_with_overflow(b, a).1);
        c.expect(false, |f| f.smul_with_overflow(b, f.i32(-1)).1);
        c.expect(true, |f| f.umul_with_overflow(b, f.i32(-1)).1);
        c.expect(x.wrapping_mul(y), |f| f.umul_with_overflow(a, b).0);
        let is_less = c.f.icmp(IntPredicate::Slt, a, b);
        c.expect(y, |f| f.select(is_less, b, a));
        c.expect(x as u16, |f| f.trunc(a, I16));
        c.expect(i64::from(signed) as u64, |f| f.sext(a, I64));
        c.expect(0xffu8, |f| f.int(I8, -1));
    });
}

#[test]
fn floats() {
    check(Module::new(), |c| {
        let (x, y) = (-2.5f64, 6.75f64);
        let (a, b, single) = (c.hidden(c.f.f64(x)), c.hidden(c.f.f64(y)), c.hidden(c.f.f32(3e9)));
        let minus_two = c.hidden(c.f.i32(-2));
        c.expect((x + y).to_bits(), |f| f.fadd(a, b));
        c.expect((x - y).to_bits(), |f| f.fsub(a, b));
        c.expect((x * y).to_bits(), |f| f.fmul(a, b));
        c.expect((x / y).to_bits(), |f| f.fdiv(a, b));
        c.expect((-y).to_bits(), |f| f.fneg(b));
        c.expect((-y).to_bits(), |f| f.copysign(b, a));
        c.expect(x.to_bits(), |f| f.minimum(a, b));
        c.expect(y.to_bits(), |f| f.maximum(a, b));
        c.expect(x.abs().to_bits(), |f| f.fabs(a));
        c.expect(y.sqrt().to_bits(), |f| f.sqrt(b));
        c.expect(x.floor().to_bits(), |f| f.floor(a));
        c.expect(y.ceil().to_bits(), |f| f.ceil(b));
        c.expect(y.trunc().to_bits(), |f| f.ftrunc(b));
        c.expect(x.round_ties_even().to_bits(), |f| f.roundeven(a));
        c.expect(true, |f| f.fcmp(FloatPredicate::Olt, a, b));
        c.expect((x as f32).to_bits(), |f| f.fptrunc(a, F32));
        c.expect(3e9f64.to_bits(), |f| f.fpext(single, F64));
        c.expect(-2i32 as u32, |f| f.fptosi(a, I32));
        c.expect(3_000_000_000u32, |f| f.fptoui(single, I32));
        c.expect(i32::MAX as u32, |f| f.fptosi_sat(single, I32));
        c.expect(0u32, |f| f.fptoui_sat(a, I32));
        c.expect((-2f64).to_bits(), |f| f.sitofp(minus_two, F64));
        c.expect(f64::from(-2i32 as u32).to_bits(), |f| f.uitofp(minus_two, F64));
    });
}

#[test]
fn memory() {
    let mut module = Module::new();
    let bytes = Data::constant(Vec::from_iter(1..=16)).linkage(Linkage::Internal);
    let bytes = module.define_data("bytes", bytes).unwrap();
    let cursor = module.define_data("cursor", Data::mutable([0xff; 12]).pointer(4, bytes)).unwrap();
    let counter = module.define_data("counter", Data::zeroed(4)).unwrap();
    check(module, |c| {
        let (start, counter) = (c.f.load(Ptr, c.f.address(cursor), 4), c.f.address(counter));
        c.expect(u32::MAX, |f| f.load(I32, f.address(cursor), 8));
        c.expect(0x0908_0706_0504_0302u64, |f| f.load_with(Access::Unaligned, I64, start, 1));
        let index = c.hidden(c.f.i32(3));
        let element = c.f.element(start, index, 4);
        c.expect(12u8, |f| f.load(I8, element, -1));
        let number = c.f.ptrtoint(start, I32);
        let (pointer, slot) = (c.f.inttoptr(number, Ptr), c.f.stack_slot(16, 4));
        c.f.memset(slot, c.f.int(I8, 7), c.f.i32(8));
        c.f.memmove(slot, pointer, c.f.i32(2));
        c.expect(0x0707_0201u32, |f| f.load(I32, slot, 0));
        c.f.store_with(Access::Atomic, c.f.i32(5), counter, 0);
        c.f.fence();
        c.expect(5u32, |f| f.atomic_rmw(RmwOp::Add, counter, index));
        c.expect(false, |f| f.cmpxchg(counter, f.i32(5), f.i32(1)).1);
        c.expect(8u32, |f| f.cmpxchg(counter, f.i32(8), f.i32(2)).0);
        c.expect(2u32, |f| f.load_with(Access::Atomic, I32, counter, 0));
    });
}

#[test]
fn calls() {
    let variadic = "define i64 @second(i32 %first, ...) nounwind {
        %list = alloca ptr
        call void @llvm.va_start(ptr %list)
        %second = va_arg ptr %list, i64
        ret i64 %second
      }
      declare void @llvm.va_start(ptr)";
    let mut module = Module::parse("second.ll", variadic).unwrap();
    let second = module.declare_function("second", &Signature::new([I32], I64).variadic()).unwrap();

    // So deep a recursion fits the stack only as tail calls.
    let signature = Signature::new([I32, Type::F64], F64);
    let mut f = module.define_function("count", &signature).unwrap();
    let (done, odd, even) = (f.block(), f.block(), f.block());
    let (left, total) = (f.sub(f.param(0), f.i32(1)), f.fadd(f.param(1), f.f64(0.5)));
    f.switch(f.param(0), &[(0, done), (1, odd), (3, odd)], even);
    f.switch_to(done);
    f.ret(f.param(1));
    f.switch_to(odd);
    f.tail_call_indirect(&signature, f.address(f.function()), &[left, total]);
    f.switch_to(even);
    f.tail_call(f.function(), &[left, total]);
    let count = f.finish().unwrap();

    check(module, |c| {
        c.expect(1u64 << 40, |f| f.call(second, &[f.i32(0), f.i64(1 << 40)]));
        c.expect(1e6f64.to_bits(), |f| f.call(count, &[f.i32(2_000_000), f.f64(0.0)]));
        let address = c.hidden(c.f.address(count));
        c.expect(3f64.to_bits(), |f| f.call_indirect(&signature, address, &[f.i32(4), f.f64(1.0)]));
        c.expect(2f64.to_bits(), |f| f.call_with_stack_map(count, &[f.i32(2), f.f64(1.0)], 9, &[address]));
    });
}

#[test]
fn a_trap_stops_the_program() {
    let mut module = Module::new();
    let mut f = module.define_function("main", &Signature::new([], Void)).unwrap();
    f.trap();
    f.finish().unwrap();
    assert!(target(crate::THUMB, "").assembly(&module).unwrap().contains("udf"));
}
