//! Branches, tables, literals and stack slots at distances on both sides of each limit of their encodings.
//!
//! The filler is a volatile store, which takes two bytes in Thumb and four in A32. The code around it takes a few more,
//! so each sweep starts well below its limit.

use std::collections::BTreeSet;

use super::Program;

/// The numbers of fillers that bring a distance from below each limit, in bytes, to above it.
fn sweep(limits: &[usize], filler_bytes: usize) -> BTreeSet<usize> {
    const BELOW: usize = 10;
    const ABOVE: usize = 2;
    limits.iter().flat_map(|limit| limit / filler_bytes - BELOW..=limit / filler_bytes + ABOVE).collect()
}

fn filler(count: usize) -> String {
    "*p = n; ".repeat(count)
}

/// `cbz`, `b<cond>`, and the 16-bit `b`. The functions are leaves, so in Thumb-1 only a far branch makes them save `lr`.
fn branches() -> String {
    let mut program =
        Program::new("// TEST: run m0 m4 m55 O2\n// TEST: run m0 m3 Oz\n// TEST: reassemble m0 m4\nint cell;");
    for count in sweep(&[126, 254, 2046], 2) {
        let (body, parameters) = (filler(count), "(volatile int *p, int n, int m)");
        program.define(&format!("NOINLINE int skip{count}{parameters} {{ if (n) {{ {body} }} return *p + m; }}"));
        program.expect(
            &format!("skip{count}"),
            &format!("skip{count}(&cell, 5, 1) == 6 && skip{count}(&cell, 0, 2) == 7"),
        );
        program.define(&format!(
            "NOINLINE int repeat{count}{parameters} {{\n#pragma nounroll\ndo {{ {body} m += *p; }} while (--n); return m; }}"
        ));
        program.expect(&format!("repeat{count}"), &format!("repeat{count}(&cell, 4, 1) == 11"));
    }
    program.finish()
}

/// A table of bytes reaches 510 bytes.
fn tables() -> String {
    const CASES: usize = 6;
    let mut program = Program::new("// TEST: run m0 m4 a32 t32-pic O2 Oz\n// TEST: reassemble all\nint cells[8];");
    for count in sweep(&[510 - 4 * CASES, 510], 2) {
        let case = |case: usize| {
            let stores = format!("p[{case}] = n; ").repeat(if case == 2 { count - CASES } else { 1 });
            format!("case {case}: {stores} return n;\n")
        };
        let cases: String = (0..CASES).map(case).collect();
        program.define(&format!(
            "NOINLINE int table{count}(volatile int *p, int n, int k) {{ switch (k) {{\n{cases}}} return 0; }}"
        ));
        let reached = |case: usize| format!("table{count}(cells, {count}, {case}) && cells[{case}] == {count} && ");
        let reached: String = (0..CASES).map(reached).collect();
        program.expect(&format!("table{count}"), &format!("{reached}!table{count}(cells, 1, {CASES})"));
    }
    program.finish()
}

/// Integer, float and double literals before and after a long block, in functions of changing alignment.
fn literals(runs: &str, limits: &[usize], filler_bytes: usize) -> String {
    let mut program = Program::new(&format!("// TEST: run {runs} O2 Oz\n// TEST: reassemble {runs} Oz\nint cell;"));
    program.define("volatile struct Values { unsigned word; float single; double wide; } values[2];");
    for count in sweep(limits, filler_bytes) {
        let fields = |at: usize| {
            let word = (count as u32).wrapping_mul(0x9e37_79b1) ^ at as u32;
            [("word", format!("{word}u")), ("single", format!("{count}.{at}1f")), ("wide", format!("{count}.{at}3"))]
        };
        let stores = |at: usize| fields(at).map(|(field, value)| format!("v[{at}].{field} = {value}; ")).concat();
        program.define(&format!(
            "NOINLINE __attribute__((aligned({}))) void load{count}(volatile int *p, int n, volatile struct Values *v) {{ {}{}{}}}",
            4 << (count % 3),
            stores(0),
            filler(count),
            stores(1),
        ));
        let holds =
            |at: usize| fields(at).map(|(field, value)| format!(" && values[{at}].{field} == {value}")).concat();
        program.expect(&format!("load{count}"), &format!("(load{count}(&cell, 1, values), 1){}{}", holds(0), holds(1)));
    }
    program.finish()
}

/// So many different floats in one block that islands push each other out of range.
fn dense_literals() -> String {
    const COUNTS: [usize; 4] = [90, 130, 260, 700];
    let mut program = Program::new("// TEST: run all O2\n// TEST: run m0 m4 a32 Oz\n// TEST: reassemble m0 m55 a32");
    program.define("volatile float single; volatile double wide; volatile double zero;");
    for count in COUNTS {
        let steps: String = (0..count).map(|step| format!("single += {step}.25f; wide += {step}.125;\n")).collect();
        program.define(&format!("NOINLINE void sum{count}(void) {{ single = wide = zero;\n{steps}}}"));
        let whole = count * (count - 1) / 2;
        let sums = format!("single == {whole} + {count} * .25f && wide == {whole} + {count} * .125");
        program.expect(&format!("sum{count}"), &format!("(sum{count}(), {sums})"));
    }
    program.finish()
}

/// Frames around the limits of `sub sp`, and of loads and stores from `sp`, with stack arguments beyond them.
fn frames() -> String {
    let mut program = Program::new(
        "// TEST: run all O2\n// TEST: run m0 m4 a32 O0 Oz\n// TEST: run m0 m4 a32 clang:-fno-omit-frame-pointer",
    );
    for words in sweep(&[124, 255, 508, 1020, 4095, 65535], 4) {
        program.define(&format!(
            "NOINLINE int frame{words}(int a, int b, int c, int d, int e, short f) {{
  volatile struct {{ int first, middle[{words}]; signed char byte; short half; float single; long long pair; }} local;
  local.first = a; local.byte = b; local.half = c; local.single = d; local.pair = e; local.middle[a] = f;
  return local.first + local.byte + local.half + (int)local.single + (int)(local.pair >> 32) + local.middle[1] + e;
}}"
        ));
        program.expect(&format!("frame{words}"), &format!("frame{words}(1, -20, -300, 4000, -50000, 6) == -46314"));
    }
    program.finish()
}

pub fn files() -> Vec<(String, String)> {
    let files = [
        ("branches.c", branches()),
        ("tables.c", tables()),
        ("literals-thumb.c", literals("m0 m4 m55", &[1000, 1020], 2)),
        ("literals-thumb-far.c", literals("m3", &[4080], 2)),
        ("literals-a32.c", literals("a32", &[1020, 4095], 4)),
        ("literals-dense.c", dense_literals()),
        ("frames.c", frames()),
    ];
    files.into_iter().map(|(name, text)| (name.to_owned(), text)).collect()
}
