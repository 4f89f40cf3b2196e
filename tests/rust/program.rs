//! Formatting, collections and wide arithmetic. With link-time optimisation, its IR holds all that it uses of `core`
//! and `alloc`.

// TEST: run m0 m4 m55 O2 Oz

#![no_std]
#![no_main]

extern crate alloc;

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::alloc::{GlobalAlloc, Layout};
use core::fmt::{Debug, Write};
use core::hint::black_box;

unsafe extern "C" {
    fn memalign(align: usize, size: usize) -> *mut u8;
    fn free(block: *mut u8);
    safe fn putchar(character: i32) -> i32;
    safe fn exit(status: i32) -> !;
}

struct Heap;

unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { memalign(layout.align(), layout.size()) }
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        unsafe { free(block) }
    }
}

#[global_allocator]
static HEAP: Heap = Heap;

struct Console;

impl Write for Console {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        text.bytes().for_each(|byte| _ = putchar(byte.into()));
        Ok(())
    }
}

macro_rules! say {
    ($($arguments:tt)*) => { writeln!(Console, $($arguments)*).unwrap() };
}

/// The program ends by indexing out of bounds.
#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    say!("panic: {}", info.message());
    exit(0)
}

#[derive(Debug)]
#[allow(dead_code)]
enum Shape {
    Point,
    Circle { radius: f32 },
    Path(Vec<(i8, u64)>),
}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    // CHECK: 295232799039604140847618609643520000000 0xde1bc4d19efcac82445da75b00000000
    let factorial: u128 = (1..=black_box(34)).product();
    say!("{factorial} {factorial:#x}");

    // CHECK-NEXT: -147616398486487281018 -618892299628 None 32 2.9523279903960416e38
    let (dividend, divisor) = (-((factorial / 2) as i128), black_box(1_000_000_007_000_000_000));
    let (quotient, remainder) = (dividend / divisor, dividend % black_box(1_000_000_000_039));
    say!("{quotient} {remainder} {:?} {} {:e}", factorial.checked_mul(2), factorial.trailing_zeros(), factorial as f64);

    // CHECK-NEXT: 8b489095df339a78c31b00000060ebb4 17182339742875652406
    say!("{:x} {}", factorial.rotate_left(black_box(77)).swap_bytes(), factorial.isqrt());

    // CHECK-NEXT: 500 [0, 7, 15, 20, 28]
    let mut numbers: Vec<u32> = (0..black_box(500u32)).map(|n| n.wrapping_mul(2_654_435_761) >> 20).collect();
    numbers.sort();
    numbers.dedup_by_key(|number| *number / 3);
    say!("{} {:?}", numbers.len(), &numbers[..5]);

    // CHECK-NEXT: {"GRAPH": 1, "GRÖSSE": 1, "OF": 2, "RULE": 1, "THE": 3}
    let mut words: BTreeMap<String, usize> = BTreeMap::new();
    for word in black_box("the Größe of the rule of the graph").split(' ') {
        *words.entry(word.to_uppercase()).or_default() += 1;
    }
    say!("{words:?}");

    // CHECK-NEXT: [Point, Circle { radius: 0.0025 }, Path([(-1, 18446744073709551615)])] **0.667**
    let shapes: [Box<dyn Debug>; 3] = [
        Box::new(Shape::Point),
        Box::new(Shape::Circle { radius: black_box("2.5e-3").parse().unwrap() }),
        Box::new(Shape::Path(vec![(-1, u64::MAX)])),
    ];
    say!("{shapes:?} {:*^9}", format!("{:.3}", black_box(2.0f64) / 3.0));

    // CHECK-NEXT: panic: index out of bounds: the len is 3 but the index is 7
    say!("{:?}", shapes[black_box(7)]);
    1
}
