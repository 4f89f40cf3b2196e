//! The legaliser alone: what its output computes, where it puts arguments, and what it refuses.

mod arithmetic;
mod calls;
mod division;
mod machine;
mod switches;

/// A triple and function attributes for each way of lowering.
const TARGETS: [(&str, &str); 4] = [
    ("thumbv7em-none-eabi", ""),
    ("thumbv7em-none-eabi", "minsize"),
    ("thumbv6m-none-eabi", ""),
    ("armv7a-linux-gnueabi", "\"target-features\"=\"+strict-align\""),
];

/// A seeded xorshift generator.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0
    }

    fn below(&mut self, bound: u32) -> u32 {
        (self.next() % u64::from(bound)) as u32
    }

    /// An integer of `bits` bits, most often one where a carry or a sign changes.
    fn integer(&mut self, bits: u32) -> u128 {
        let any = u128::from(self.next()) << 64 | u128::from(self.next());
        let magnitude = match self.below(5) {
            0 => any,
            1 => self.below(12).into(),
            2 => (1u128 << self.below(bits)).wrapping_add(self.below(3).into()).wrapping_sub(1),
            3 => (1 << (bits - 1)) - u128::from(self.below(2)),
            _ => any >> (128 - 1 - self.below(bits)),
        };
        truncate(if self.below(3) == 0 { magnitude.wrapping_neg() } else { magnitude }, bits)
    }
}

fn truncate(value: u128, bits: u32) -> u128 {
    value & u128::MAX >> (128 - bits)
}

fn signed(value: u128, bits: u32) -> i128 {
    (value << (128 - bits)) as i128 >> (128 - bits)
}

/// A function that loads `%a` and `%b` of type `ty`, runs `code`, and stores its `%r` of type `i<bits>`.
struct Program {
    function: thenar_codegen::lir::Function,
    description: String,
}

impl Program {
    fn new((triple, attributes): (&str, &str), ty: &str, code: &str, bits: u32) -> Program {
        // The result is widened first, which shows any stray bit above it.
        let text = format!(
            "define void @f(ptr %p) {attributes} {{\n%q = getelementptr i8, ptr %p, i32 16\n\
             %a = load {ty}, ptr %p, align 1\n%b = load {ty}, ptr %q, align 2\n{code}\n\
             %wide = zext i{bits} %r to i136\nstore i136 %wide, ptr %p, align 4\nret void\n}}"
        );
        let function = machine::lower(triple, &text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        Program { function, description: format!("{triple}\n{text}") }
    }

    fn check(&self, a: u128, b: u128, expected: u128) {
        let mut memory = [a.to_le_bytes(), b.to_le_bytes()];
        machine::run(&self.function, memory.as_flattened_mut());
        assert_eq!(u128::from_le_bytes(memory[0]), expected, "a = {a:#x}, b = {b:#x} on {}", self.description);
    }
}
