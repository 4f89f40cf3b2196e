//! Shapes of code in which a late transformation can destroy a value that is still needed.

use super::Program;

const RUNS: &str = "// TEST: run all O2\n// TEST: run m0 m4 a32 Oz";

/// A tail call whose outgoing arguments lie where the incoming ones do, in another order.
fn tail_calls() -> String {
    let mut program = Program::new(RUNS);
    for words in [1, 2, 3, 4, 5, 8, 16, 17, 18, 33] {
        for leading in [0, 1, 3, 4] {
            let name = format!("{words}_{leading}");
            let parameters: String = (0..leading).map(|index| format!("int r{index}, ")).collect();
            let arguments: String = (0..leading).map(|index| format!("r{index}, ")).collect();
            let values = |start: usize| (start..start + words).map(|value| format!("{value},")).collect::<String>();
            program.define(&format!(
                "typedef struct {{ int at[{words}]; }} S{name};
NOINLINE int ordered{name}({parameters}S{name} a, S{name} b, int c) {{
  for (int i = 0; i < {words}; i++) if (a.at[i] != 100 + i || b.at[i] != 200 + i) return 0;
  return c == 7;
}}
NOINLINE int swap{name}({parameters}S{name} a, S{name} b, int c) {{ return ordered{name}({arguments}b, a, c); }}
NOINLINE int shift{name}({parameters}int c, S{name} a, S{name} b) {{ return ordered{name}({arguments}a, b, c); }}
S{name} low{name} = {{{{{}}}}}, high{name} = {{{{{}}}}};",
                values(100),
                values(200),
            ));
            let zeros = "0, ".repeat(leading);
            program.expect(&format!("swap{name}"), &format!("swap{name}({zeros}high{name}, low{name}, 7)"));
            program.expect(&format!("shift{name}"), &format!("shift{name}({zeros}7, low{name}, high{name})"));
        }
    }
    program.finish()
}

/// Neighbouring loads that could become one, where the base is used afterwards or is itself among the loaded values.
fn merged_loads() -> String {
    let mut program = Program::new(RUNS);
    program.define("int numbers[300]; int *pointers[8]; int copy[8];");
    program.define("NOINLINE int fill(void) { for (int i = 0; i < 300; i++) numbers[i] = i; return 1; }");
    program.define("NOINLINE int beyond(int sum, const int *base) { return sum + base[9]; }");
    program.expect("fill", "fill()");
    for count in 2..=6 {
        for start in [0, 1, 30, 254] {
            let (name, indices) = (format!("{count}_{start}"), start..start + count);
            let sum: String =
                indices.clone().map(|index| format!("base[{index}] * {} + ", index - start + 1)).collect();
            let expected = indices.clone().map(|index| index * (index - start + 1)).sum::<usize>() + 9;
            program.define(&format!("NOINLINE int live{name}(const int *base) {{ return beyond({sum}0, base); }}"));
            program.expect(&format!("live{name}"), &format!("live{name}(numbers) == {expected}"));
            let loads: String = indices.clone().map(|index| format!("int v{index} = base[{index}]; ")).collect();
            let stores: String = indices.map(|index| format!("to[{}] = v{index}; ", index - start)).collect();
            program.define(&format!("NOINLINE int *move{name}(int *base, int *to) {{ {loads}{stores}return base; }}"));
            let copied = format!("copy[0] == {start} && copy[{count} - 1] == {start} + {count} - 1");
            program.expect(&format!("move{name}"), &format!("move{name}(numbers, copy) == numbers && {copied}"));
        }
        let set: String = (0..count).map(|index| format!("pointers[{index}] = numbers + {index} + 1, ")).collect();
        let sum: String = (0..count).map(|index| format!("*base[{index}] + ")).collect();
        program.define(&format!("NOINLINE int chase{count}(int **base) {{ return {sum}0; }}"));
        program
            .expect(&format!("chase{count}"), &format!("({set}chase{count}(pointers)) == {}", count * (count + 1) / 2));
    }
    program.finish()
}

/// The same run of instructions in many small functions, before a tail call, a call or a return. Sharing it by a call
/// must not lose `lr`.
fn shared_sequences() -> String {
    let mut program = Program::new("// TEST: run all Oz");
    program.define("unsigned cell; NOINLINE unsigned last(unsigned x) { return x + 1000; }");
    for length in [2, 3, 5, 9] {
        let steps: String = (0..length).map(|step| format!("*p = x; x = (*p ^ {step}) * 3; ")).collect();
        for copy in 0..3u32 {
            let x = (0..length).fold(1 + copy, |x, step| (x ^ step) * 3);
            let endings = [("tail", "last(x)", x + 1000), ("call", "last(x) * 2", 2 * x + 2000), ("leaf", "x", x)];
            for (kind, ending, expected) in endings {
                let name = format!("{kind}{length}_{copy}");
                program.define(&format!(
                    "NOINLINE unsigned {name}(unsigned x, volatile unsigned *p) {{ x += {copy}; {steps}return {ending}; }}"
                ));
                program.expect(&name, &format!("{name}(1, &cell) == {expected}"));
            }
        }
    }
    program.finish()
}

pub fn files() -> Vec<(String, String)> {
    let files = [
        ("tail-calls.c", tail_calls()),
        ("merged-loads.c", merged_loads()),
        ("shared-sequences.c", shared_sequences()),
    ];
    files.into_iter().map(|(name, text)| (name.to_owned(), text)).collect()
}
