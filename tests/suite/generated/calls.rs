//! Calls with random signatures between Thenar's code and GCC's, in both directions.

use fastrand::Rng;

use super::Program;

const FUNCTIONS: usize = 40;
const MOST_PARAMETERS: usize = 14;

/// For each seed, the targets and levels.
const RUNS: [&str; 3] = ["all O2", "m0 m4 a32 O0", "m0 m3 m55 t32-pic Oz"];

/// The first four are those that a variadic call does not promote.
const SCALARS: [&str; 10] = [
    "int",
    "unsigned",
    "long long",
    "double",
    "float",
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "_Bool",
];
const UNPROMOTED: usize = 4;

/// A C type, with the path and type of each scalar in it.
struct Type {
    name: String,
    scalars: Vec<(String, &'static str)>,
}

/// A value of a type: the literal of each scalar.
struct Value {
    ty: Type,
    literals: Vec<String>,
}

struct Generator {
    random: Rng,
    typedefs: Vec<String>,
}

impl Generator {
    fn scalar(&mut self, choices: usize) -> &'static str {
        SCALARS[self.random.usize(..choices)]
    }

    fn ty(&mut self, variadic: bool) -> Type {
        let members: Vec<&str> = match self.random.usize(..10) {
            // Up to four floats of one type make a homogeneous aggregate, and five do not.
            0 => vec!["float"; self.random.usize(1..=5)],
            1 => vec!["double"; self.random.usize(1..=5)],
            2 => vec!["unsigned char"; self.random.usize(1..=9)],
            3 => (0..self.random.usize(1..=4)).map(|_| self.scalar(SCALARS.len())).collect(),
            // Above 64 bytes, clang passes a struct `byval`.
            4 if self.random.bool() => vec![self.scalar(UNPROMOTED); self.random.usize(9..=19)],
            _ => {
                let name = self.scalar(if variadic { UNPROMOTED } else { SCALARS.len() });
                return Type { name: name.to_owned(), scalars: vec![(String::new(), name)] };
            }
        };
        let name = format!("S{}", self.typedefs.len());
        let fields: String = members.iter().enumerate().map(|(index, ty)| format!("{ty} m{index}; ")).collect();
        self.typedefs.push(format!("typedef struct {{ {fields}}} {name};\n"));
        Type { name, scalars: members.into_iter().enumerate().map(|(index, ty)| (format!(".m{index}"), ty)).collect() }
    }

    fn value(&mut self, variadic: bool) -> Value {
        let ty = self.ty(variadic);
        let literal = |&(_, scalar): &(String, &str)| match scalar {
            "float" | "double" => format!("({scalar}){}.3", self.random.i16(..)),
            _ => format!("({scalar}){:#x}ull", self.random.u64(..)),
        };
        Value { literals: ty.scalars.iter().map(literal).collect(), ty }
    }
}

impl Value {
    fn expression(&self) -> String {
        format!("({}){{{}}}", self.ty.name, self.literals.join(", "))
    }

    /// The condition that `variable` holds this value.
    fn is_in(&self, variable: &str) -> String {
        let equal = |((path, _), literal): (&(String, &str), &String)| format!("{variable}{path} == {literal}");
        self.ty.scalars.iter().zip(&self.literals).map(equal).collect::<Vec<_>>().join(" && ")
    }
}

/// A function that checks its arguments, and a caller that checks its result.
struct Call {
    fixed: Vec<Value>,
    variadic: Vec<Value>,
    result: Value,
}

impl Call {
    fn random(generator: &mut Generator) -> Call {
        let count = generator.random.usize(..=MOST_PARAMETERS);
        let fixed =
            if count > 1 && generator.random.usize(..4) == 0 { generator.random.usize(1..count) } else { count };
        // `va_start` needs a last named parameter that is not promoted.
        let mut values: Vec<Value> =
            (0..count).map(|index| generator.value(fixed < count && index + 1 >= fixed)).collect();
        Call { variadic: values.split_off(fixed), fixed: values, result: generator.value(false) }
    }

    fn prototype(&self, name: &str) -> String {
        let named = self.fixed.iter().enumerate().map(|(index, value)| format!("{} a{index}", value.ty.name));
        let parameters: Vec<String> = named.chain(self.variadic.first().map(|_| "...".to_owned())).collect();
        let parameters = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
        format!("{} {name}({parameters})", self.result.ty.name)
    }

    /// The callee of the side `own`, and its caller of the side `other`.
    fn side(&self, index: usize, own: &str, other: &str) -> String {
        let (callee, peer) = (format!("{own}_callee{index}"), format!("{other}_callee{index}"));
        let mut text = format!("{};\n{} {{\n", self.prototype(&peer), self.prototype(&callee));
        if !self.variadic.is_empty() {
            text += &format!("  va_list rest; va_start(rest, a{});\n", self.fixed.len() - 1);
        }
        for (number, value) in self.fixed.iter().chain(&self.variadic).enumerate() {
            if number >= self.fixed.len() {
                text += &format!("  {0} a{number} = va_arg(rest, {0});\n", value.ty.name);
            }
            text += &format!("  arguments_wrong |= !({});\n", value.is_in(&format!("a{number}")));
        }
        let arguments: Vec<String> = self.fixed.iter().chain(&self.variadic).map(Value::expression).collect();
        text += &format!("  return {};\n}}\n", self.result.expression());
        text += &format!("int {own}_caller{index}(void) {{\n  arguments_wrong = 0;\n");
        text += &format!("  {} result = {peer}({});\n", self.result.ty.name, arguments.join(", "));
        text + &format!("  return !arguments_wrong && {};\n}}\n", self.result.is_in("result"))
    }
}

pub fn files() -> Vec<(String, String)> {
    let mut files = Vec::new();
    for (seed, runs) in RUNS.into_iter().enumerate() {
        let mut generator = Generator { random: Rng::with_seed(seed as u64), typedefs: Vec::new() };
        let calls: Vec<Call> = (0..FUNCTIONS).map(|_| Call::random(&mut generator)).collect();
        let header = format!("#include <stdarg.h>\nextern int arguments_wrong;\n{}", generator.typedefs.concat());
        let mut ours = Program::new(&format!("// TEST: run {runs} with:calls{seed}.gcc.c\n{header}"));
        let mut theirs = header + "int arguments_wrong;\n";
        for (index, call) in calls.iter().enumerate() {
            theirs += &call.side(index, "gcc", "thenar");
            ours.define(&format!("int gcc_caller{index}(void), NOINLINE thenar_caller{index}(void);"));
            ours.define(&call.side(index, "thenar", "gcc"));
            for caller in [format!("thenar_caller{index}"), format!("gcc_caller{index}")] {
                ours.expect(&caller, &format!("{caller}()"));
            }
        }
        files.extend([(format!("calls{seed}.c"), ours.finish()), (format!("calls{seed}.gcc.c"), theirs)]);
    }
    files
}
