//! Measures how time and memory grow with the input, for shapes that make compilers quadratic or overflow their stack.

use std::fmt::Write;
use std::path::Path;

use crate::shell::Shell;
use crate::target::Target;
use crate::{Result, command};

/// The larger input of each pair is so many times the smaller.
const FACTOR: usize = 10;
/// The cap on the compiler's address space.
const MOST_KIB: u32 = 6 << 20;

/// A family of modules.
pub struct Shape {
    /// Its name in the table.
    pub name: &'static str,
    /// The size of the larger input.
    pub count: usize,
    /// Writes the module of a size.
    pub module: fn(usize) -> String,
}

/// Every shape.
pub const SHAPES: [Shape; 14] = [
    Shape { name: "arithmetic", count: 100_000, module: arithmetic },
    Shape { name: "accesses", count: 50_000, module: accesses },
    Shape { name: "literals", count: 50_000, module: literals },
    Shape { name: "calls", count: 50_000, module: calls },
    Shape { name: "branches", count: 25_000, module: branches },
    Shape { name: "exits", count: 50_000, module: exits },
    Shape { name: "dense-switch", count: 50_000, module: |count| switch(count, 1) },
    Shape { name: "sparse-switch", count: 50_000, module: |count| switch(count, 1021) },
    Shape { name: "live-values", count: 10_000, module: live_values },
    Shape { name: "loops", count: 20_000, module: |count| loops(count, false) },
    Shape { name: "nested-loops", count: 10_000, module: |count| loops(count, true) },
    Shape { name: "allocas", count: 50_000, module: allocas },
    Shape { name: "initialiser", count: 1_000_000, module: initialiser },
    Shape { name: "functions", count: 100_000, module: functions },
];

/// Prints a table for the shapes in `names`, or all. `attributes` are those of each function.
pub fn run(thenar: &Path, target: &Target, attributes: &str, names: &[String]) -> Result {
    if let Some(unknown) = names.iter().find(|&name| SHAPES.iter().all(|shape| shape.name != name)) {
        return Err(format!("no shape is called `{unknown}`").into());
    }
    let mut shell = Shell::new(thenar.with_file_name("scale"))?;
    println!("| Shape | Count | A tenth: s | MiB | Whole: s | MiB |\n|---|--:|--:|--:|--:|--:|");
    for shape in SHAPES.iter().filter(|shape| names.is_empty() || names.iter().any(|name| name == shape.name)) {
        let mut row = format!("| {} | {} |", shape.name, shape.count);
        for count in [shape.count / FACTOR, shape.count] {
            let input = shell.write(&format!("{}-{count}.ll", shape.name), text(shape, count, attributes))?;
            let (seconds, kib) = measure(&mut shell, thenar, target, &input)?;
            write!(row, " {seconds:.2} | {} |", kib >> 10)?;
        }
        println!("{row}");
    }
    Ok(())
}

/// A whole module of this shape and size, without a triple.
pub fn text(shape: &Shape, count: usize, attributes: &str) -> String {
    (shape.module)(count) + &format!("declare i32 @use(i32)\nattributes #0 = {{ nounwind {attributes} }}\n")
}

/// The processor time and the peak memory of one compilation on one thread.
fn measure(shell: &mut Shell, thenar: &Path, target: &Target, input: &Path) -> Result<(f64, u64)> {
    let report = shell.path("usage");
    let capped = format!("ulimit -v {MOST_KIB} && exec \"$@\"");
    let mut timed = command!("time", "--format=%U %S %M", "--output", &report, "sh", "-c", capped, "sh", thenar, input);
    timed.arg(format!("-mtriple={}", target.triple)).args(target.core).args(target.backend);
    shell.run(timed.args(["-threads=1", "-filetype=obj", "-o", "out.o"]))?;
    let report = std::fs::read_to_string(report)?;
    let [user, system, kib] = report.split_whitespace().collect::<Vec<_>>()[..] else { return Err(report.into()) };
    Ok((user.parse::<f64>()? + system.parse::<f64>()?, kib.parse()?))
}

fn each(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|at| line(at, at + 1) + "\n").collect()
}

fn function(body: &str) -> String {
    format!("define i32 @f(i32 %v0, ptr %p) #0 {{\nentry:\n{body}\n}}\n")
}

fn arithmetic(count: usize) -> String {
    let step = |at: usize, next| {
        let operation = ["add", "xor", "mul", "sub", "or"][at % 5];
        format!("%v{next} = {operation} i32 %v{at}, %v{}", at.saturating_sub(3))
    };
    function(&format!("{}ret i32 %v{count}", each(count, step)))
}

fn accesses(count: usize) -> String {
    let step = |at, next| {
        format!(
            "%a{at} = getelementptr i32, ptr %p, i32 {at}\n%v{next} = load i32, ptr %a{at}\nstore i32 %v{at}, ptr %a{at}"
        )
    };
    function(&format!("{}ret i32 %v{count}", each(count, step)))
}

fn literals(count: usize) -> String {
    let step = |at, _| format!("store volatile i32 {}, ptr %p", (at as u32).wrapping_mul(0x9e37_79b9));
    function(&format!("{}ret i32 0", each(count, step)))
}

fn calls(count: usize) -> String {
    function(&format!("{}ret i32 %v{count}", each(count, |at, next| format!("%v{next} = call i32 @use(i32 %v{at})"))))
}

fn branches(count: usize) -> String {
    let step = |at, next| {
        format!(
            "br label %b{at}\nb{at}:\n%c{at} = icmp ult i32 %v{at}, {at}\nbr i1 %c{at}, label %t{at}, label %j{at}\n\
             t{at}:\n%l{at} = load i32, ptr %p\nbr label %j{at}\n\
             j{at}:\n%v{next} = phi i32 [%v{at}, %b{at}], [%l{at}, %t{at}]"
        )
    };
    function(&format!("{}ret i32 %v{count}", each(count, step)))
}

/// The block `end`, which returns what each of `count` blocks gives it.
fn join(count: usize) -> String {
    let incoming = each(count, |at, next| format!(", [%v{next}, %b{at}]")).replace('\n', "");
    format!("end:\n%r = phi i32 [0, %b{count}]{incoming}\nret i32 %r")
}

fn exits(count: usize) -> String {
    let step = |at, next| {
        format!(
            "b{at}:\n%v{next} = load volatile i32, ptr %p\n%c{at} = icmp eq i32 %v{next}, %v0\n\
             br i1 %c{at}, label %end, label %b{next}"
        )
    };
    function(&format!("br label %b0\n{}b{count}:\nbr label %end\n{}", each(count, step), join(count)))
}

fn switch(count: usize, stride: usize) -> String {
    let cases = each(count, |at, _| format!("i32 {}, label %b{at}", at * stride));
    let arms = each(count, |at, next| format!("b{at}:\n%v{next} = call i32 @use(i32 {at})\nbr label %end"));
    function(&format!("switch i32 %v0, label %b{count} [{cases}]\n{arms}b{count}:\nbr label %end\n{}", join(count)))
}

/// Values that go round a loop with a call in it.
fn live_values(count: usize) -> String {
    let loads = each(count, |at, _| format!("%l{at} = load volatile i32, ptr %p"));
    let phis = each(count, |at, _| format!("%x{at} = phi i32 [%l{at}, %entry], [%v{}, %loop]", at + 1));
    let sums = each(count, |at, next| format!("%v{next} = add i32 %x{at}, %v{at}"));
    let end = format!("%r = call i32 @use(i32 %v{count})\n%c = icmp eq i32 %r, 0\nbr i1 %c, label %loop, label %end");
    function(&format!("{loads}br label %loop\nloop:\n{phis}{sums}{end}\nend:\nret i32 %r"))
}

fn loops(count: usize, nested: bool) -> String {
    let head = |at: usize| {
        format!(
            "br label %e{at}\ne{at}:\nbr label %h{at}\nh{at}:\n%i{at} = phi i32 [0, %e{at}], [%n{at}, %l{at}]\n\
             %a{at} = getelementptr inbounds i32, ptr %p, i32 %i{at}\nstore i32 %v0, ptr %a{at}\n"
        )
    };
    let latch = |at: usize| {
        format!(
            "br label %l{at}\nl{at}:\n%n{at} = add nsw i32 %i{at}, 1\n%c{at} = icmp slt i32 %n{at}, %v0\n\
             br i1 %c{at}, label %h{at}, label %x{at}\nx{at}:\n"
        )
    };
    let body: String = match nested {
        true => (0..count).map(head).chain((0..count).rev().map(latch)).collect(),
        false => (0..count).map(|at| head(at) + &latch(at)).collect(),
    };
    function(&(body + "ret i32 0"))
}

fn allocas(count: usize) -> String {
    let slots = each(count, |at, _| format!("%s{at} = alloca [{} x i8]", at % 13 + 1));
    function(&format!("{slots}{}ret i32 0", each(count, |at, _| format!("store volatile ptr %s{at}, ptr %p"))))
}

fn initialiser(count: usize) -> String {
    let entry = |at| format!("{{i32, ptr}} {{i32 {at}, ptr @use}}");
    format!("@table = constant [{count} x {{i32, ptr}}] [{}]\n", (0..count).map(entry).collect::<Vec<_>>().join(", "))
}

fn functions(count: usize) -> String {
    let define = |at, next| {
        format!(
            "define i32 @f{next}(i32 %x) #0 {{\n%y = call i32 @f{at}(i32 %x)\n%z = add i32 %y, {at}\nret i32 %z\n}}"
        )
    };
    each(count, define) + "declare i32 @f0(i32)\n"
}
