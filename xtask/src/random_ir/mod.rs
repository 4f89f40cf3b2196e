//! Seeded random programs in LLVM IR, with odd widths, vectors, tangled control flow, many live values and calls.
//!
//! A program has no undefined behaviour and prints the same on every target: one line for each function, with a
//! checksum of its results and of the memory that it leaves. Variables are `alloca`s until `opt` makes phis of them.

mod expression;
mod statement;
mod types;

use std::path::PathBuf;

use fastrand::Rng;
use types::{Type, pick};

use crate::shell::Shell;
use crate::{Result, command};

/// The size of each array that functions read and write.
const ARRAY_BYTES: u32 = 1024;
/// The first so many functions call nothing, and the others call only them.
const LEAVES: usize = 8;
/// How often `main` calls each function.
const TRIES: usize = 3;

/// Writes the program for `seed` in the shell's folder. Odd seeds get the canonical forms of LLVM's optimiser.
pub fn write(shell: &mut Shell, seed: u64, functions: usize) -> Result<PathBuf> {
    let (source, program) = (shell.write("variables.ll", module(seed, functions))?, shell.path("random.ll"));
    let canonical = if seed % 2 == 1 { ",instcombine<no-verify-fixpoint>,simplifycfg" } else { ",instsimplify" };
    shell.run(&command!("opt-22", "-S", format!("-passes=mem2reg{canonical}"), source, "-o", &program))?;
    Ok(program)
}

/// Writes an instruction that has no result, or a label.
macro_rules! put {
    ($writer:expr, $($text:tt)+) => {{
        let text = format!($($text)+);
        $writer.text.extend(["  ", &text, "\n"])
    }};
}
use put;

/// Writes an instruction, and gives the name of its result.
macro_rules! emit {
    ($writer:expr, $($text:tt)+) => {{
        let text = format!($($text)+);
        $writer.names += 1;
        let name = format!("%v{}", $writer.names);
        $writer.text.extend(["  ", &name, " = ", &text, "\n"]);
        name
    }};
}
use emit;

struct Signature {
    convention: &'static str,
    result: Type,
    /// What follows the address of an array. Each has an attribute, or none.
    params: Vec<(Type, &'static str)>,
}

/// The counter of an enclosing loop.
#[derive(Clone)]
struct Counter {
    ty: Type,
    name: String,
}

/// A function under construction.
struct Writer<'a> {
    rng: &'a mut Rng,
    text: String,
    names: usize,
    callees: &'a [Signature],
    /// The types of `%variable0` and so on. The first is a word.
    variables: Vec<Type>,
    /// Values that dominate the end of the text.
    recent: Vec<(Type, String)>,
    counters: Vec<Counter>,
    arrays: Vec<&'static str>,
    /// The address of the checksum.
    checksum: &'static str,
    /// The most levels in an expression.
    depth: u32,
}

impl<'a> Writer<'a> {
    fn new(rng: &'a mut Rng, callees: &'a [Signature]) -> Self {
        Writer {
            depth: rng.u32(1..=3),
            checksum: "@checksum",
            rng,
            text: String::new(),
            names: 0,
            callees,
            variables: vec![Type::WORD],
            recent: Vec::new(),
            counters: Vec::new(),
            arrays: vec!["%array", "%array", "@memory"],
        }
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn some_type(&mut self) -> Type {
        pick(self.rng, &self.variables)
    }

    fn function(&mut self, index: usize) -> Signature {
        let mut palette = vec![Type::WORD; self.rng.usize(1..4)];
        palette.extend((0..self.rng.usize(..4)).map(|_| Type::random(self.rng)));
        let param = |position: usize| {
            let ty = if position == 0 { Type::WORD } else { pick(self.rng, &palette) };
            let is_narrow = ty.is_int() && ty.lanes.is_none() && ty.bits() < 32;
            (ty, if is_narrow { pick(self.rng, &["", "signext", "zeroext"]) } else { "" })
        };
        let params: Vec<_> = (0..=index % 11 % 7).map(param).collect();
        let tail_callee = self.rng.choice(0..self.callees.len()).filter(|_| self.one_in(4));
        let result = tail_callee.map_or_else(|| pick(self.rng, &palette), |callee| self.callees[callee].result);
        let convention = pick(self.rng, &["ccc", "ccc", "fastcc"]);

        let goal = pick(self.rng, &["", "", "optsize", "minsize optsize", "minsize optsize"]);
        let frame = if self.one_in(8) { "\"frame-pointer\"=\"all\"" } else { "" };
        let list: String = params.iter().enumerate().map(|(at, (ty, how))| format!(", {ty} {how} %p{at}")).collect();
        put!(self, "define {convention} {result} @f{index}(ptr %array{list}) noinline nounwind {goal} {frame} {{");
        self.declare_variables(&params, &palette);
        if self.one_in(4) {
            let blocks = self.rng.usize(2..6);
            self.tangle(blocks);
        } else {
            let nesting = self.rng.u32(..4);
            self.statements(nesting);
        }
        for (index, ty) in self.variables.clone().into_iter().enumerate() {
            if !self.one_in(3) {
                let value = emit!(self, "load {ty}, ptr %variable{index}");
                self.observe(&value, ty);
            }
        }
        if self.checksum != "@checksum" {
            let sum = emit!(self, "load i32, ptr {}", self.checksum);
            self.checksum = "@checksum";
            self.observe(&sum, Type::WORD);
        }
        let value = match tail_callee {
            Some(callee) => self.call(callee, "tail "),
            None => self.value(result, self.depth),
        };
        put!(self, "ret {result} {value}\n}}");
        Signature { convention, result, params }
    }

    fn declare_variables(&mut self, params: &[(Type, &str)], palette: &[Type]) {
        put!(self, "%fuel = alloca i32\n  store i32 12, ptr %fuel");
        if self.rng.bool() {
            self.checksum = "%checksum";
            put!(self, "%checksum = alloca i32\n  store i32 1, ptr %checksum");
        }
        if self.one_in(4) {
            let align = pick(self.rng, &[8, 8, 8, 32]);
            let count = if self.one_in(4) { emit!(self, "call i32 @llvm.umin(i32 %p0, i32 1)") } else { "0".into() };
            let count = emit!(self, "add i32 {count}, 1");
            put!(self, "%local = alloca [{ARRAY_BYTES} x i8], i32 {count}, align {align}");
            put!(self, "call void @llvm.memcpy(ptr %local, ptr %array, i32 {ARRAY_BYTES}, i1 0)");
            self.arrays.extend(["%local"; 3]);
        }
        self.variables.clear();
        for index in 0..params.len() + pick(self.rng, &[0, 1, 2, 4, 8, 20]) {
            let ty = params.get(index).map_or_else(|| pick(self.rng, palette), |param| param.0);
            let value = if index < params.len() { format!("%p{index}") } else { self.operand(ty, 1) };
            put!(self, "%variable{index} = alloca {ty}\n  store {ty} {value}, ptr %variable{index}");
            self.variables.push(ty);
        }
    }

    fn driver(&mut self, index: usize) {
        let Signature { convention, result, params } = &self.callees[index];
        put!(self, "define void @try{index}() noinline nounwind {{");
        for _ in 0..TRIES {
            let list: String =
                params.iter().map(|(ty, how)| format!(", {ty} {how} {}", ty.constant(self.rng))).collect();
            let value = emit!(self, "call {convention} {result} @f{index}(ptr @memory{list})");
            self.observe(&value, *result);
        }
        put!(self, "call void @report(i32 {index})\n  ret void\n}}");
    }
}

fn module(seed: u64, functions: usize) -> String {
    let (mut rng, mut signatures) = (Rng::with_seed(seed), Vec::new());
    let bytes: String = (0..ARRAY_BYTES).map(|_| format!("\\{:02X}", rng.u8(..))).collect();
    let mut text = format!(
        r#"target datalayout = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"
@initial = internal constant [{ARRAY_BYTES} x i8] c"{bytes}", align 8
@memory = dso_local global [{ARRAY_BYTES} x i8] c"{bytes}", align 8
@checksum = dso_local global i32 0
@format = private constant [10 x i8] c"f%d %08x\0A\00"
declare i32 @printf(ptr, ...) nounwind
define void @report(i32 %function) noinline nounwind {{
entry:
  %start = load i32, ptr @checksum
  br label %loop
loop:
  %at = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [%start, %entry], [%more, %loop]
  %address = getelementptr i8, ptr @memory, i32 %at
  %byte = load i8, ptr %address
  %word = zext i8 %byte to i32
  %scaled = mul i32 %sum, 33
  %more = add i32 %scaled, %word
  %next = add i32 %at, 1
  %done = icmp eq i32 %next, {ARRAY_BYTES}
  br i1 %done, label %exit, label %loop
exit:
  call i32 (ptr, ...) @printf(ptr @format, i32 %function, i32 %more)
  call void @llvm.memcpy(ptr @memory, ptr @initial, i32 {ARRAY_BYTES}, i1 0)
  store i32 0, ptr @checksum
  ret void
}}
"#
    );
    for index in 0..functions {
        let mut writer = Writer::new(&mut rng, if index < LEAVES { &[] } else { &signatures[..LEAVES] });
        let signature = writer.function(index);
        text += &writer.text;
        signatures.push(signature);
        let mut writer = Writer::new(&mut rng, &signatures);
        writer.driver(index);
        text += &writer.text;
    }
    let calls: String = (0..functions).map(|index| format!("  call void @try{index}()\n")).collect();
    text + &format!("define i32 @main() nounwind {{\n{calls}  ret i32 0\n}}\n")
}
