//! Compiles a small language of integers through the builder, and runs the result under `qemu-arm`.

mod emulator;

use std::collections::HashMap;
use std::iter::Peekable;

use emulator::Emulator;
use thenar::builder::{Block, FunctionBuilder, IntPredicate, Signature, Type, Value, Variable};
use thenar::{Module, Target};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const PROGRAM: &str = "
(def (main)
  (print (fibonacci 20))
  (print (collatz 27)))

(def (fibonacci n)
  (if (< n 2) n (+ (fibonacci (- n 1)) (fibonacci (- n 2)))))

(def (collatz n)
  (set steps 0)
  (while (< 1 n)
    (set n (if (& n 1) (+ (* 3 n) 1) (>> n 1)))
    (set steps (+ steps 1)))
  steps)";

enum Tree<'a> {
    Word(&'a str),
    /// Its first word, and the rest.
    List(&'a str, Vec<Tree<'a>>),
}

fn parse<'a>(words: &mut Peekable<impl Iterator<Item = &'a str>>) -> Result<Tree<'a>> {
    match words.next().ok_or("the program ends early")? {
        "(" => {
            let (head, mut rest) = (words.next().ok_or("the program ends early")?, Vec::new());
            while words.next_if_eq(&")").is_none() {
                rest.push(parse(words)?);
            }
            Ok(Tree::List(head, rest))
        }
        word => Ok(Tree::Word(word)),
    }
}

fn signature(params: usize) -> Signature {
    Signature::new(vec![Type::I32; params], Type::I32)
}

struct Translator<'a> {
    f: FunctionBuilder<'a>,
    variables: HashMap<&'a str, Variable>,
}

impl<'a> Translator<'a> {
    fn variable(&mut self, name: &'a str) -> Variable {
        *self.variables.entry(name).or_insert_with(|| self.f.variable(Type::I32))
    }

    /// The value of the last of `trees`.
    fn sequence(&mut self, trees: &[Tree<'a>]) -> Result<Value> {
        trees.iter().try_fold(self.f.i32(0), |_, tree| self.value(tree))
    }

    /// Ends the block by a test, and gives the blocks for true and for false.
    fn test(&mut self, condition: &Tree<'a>) -> Result<(Block, Block)> {
        let (value, yes, no) = (self.value(condition)?, self.f.block(), self.f.block());
        let holds = self.f.icmp(IntPredicate::Ne, value, self.f.i32(0));
        self.f.branch(holds, yes, no);
        Ok((yes, no))
    }

    fn value(&mut self, tree: &Tree<'a>) -> Result<Value> {
        let (head, rest) = match tree {
            Tree::List(head, rest) => (*head, rest.as_slice()),
            Tree::Word(word) if let Ok(number) = word.parse() => return Ok(self.f.i32(number)),
            Tree::Word(name) => {
                let variable = self.variable(name);
                return Ok(self.f.get(variable));
            }
        };
        match (head, rest) {
            ("set", [Tree::Word(name), value]) => {
                let (value, variable) = (self.value(value)?, self.variable(name));
                self.f.set(variable, value);
                Ok(value)
            }
            ("if", [condition, then, otherwise]) => {
                let ((yes, no), join, result) = (self.test(condition)?, self.f.block(), self.f.variable(Type::I32));
                for (block, arm) in [(yes, then), (no, otherwise)] {
                    self.f.switch_to(block);
                    let value = self.value(arm)?;
                    self.f.set(result, value);
                    self.f.jump(join);
                }
                self.f.switch_to(join);
                Ok(self.f.get(result))
            }
            ("while", [condition, body @ ..]) => {
                let top = self.f.block();
                self.f.jump(top);
                self.f.switch_to(top);
                let (inside, behind) = self.test(condition)?;
                self.f.switch_to(inside);
                self.sequence(body)?;
                self.f.jump(top);
                self.f.switch_to(behind);
                Ok(self.f.i32(0))
            }
            _ => {
                let arguments = rest.iter().map(|tree| self.value(tree)).collect::<Result<Vec<_>>>()?;
                self.apply(head, &arguments)
            }
        }
    }

    fn apply(&mut self, name: &str, arguments: &[Value]) -> Result<Value> {
        let f = &mut self.f;
        Ok(match (name, arguments) {
            ("+", &[a, b]) => f.add(a, b),
            ("-", &[a, b]) => f.sub(a, b),
            ("*", &[a, b]) => f.mul(a, b),
            ("&", &[a, b]) => f.and(a, b),
            (">>", &[a, b]) => f.ashr(a, b),
            ("<", &[a, b]) => {
                let is_less = f.icmp(IntPredicate::Slt, a, b);
                f.zext(is_less, Type::I32)
            }
            ("print", &[number]) => {
                let print = f.module().declare_function(name, &Signature::new([Type::I32], Type::Void))?;
                f.call(print, &[number]);
                number
            }
            _ => {
                let callee = f.module().declare_function(name, &signature(arguments.len()))?;
                f.call(callee, arguments)
            }
        })
    }
}

fn translate(program: &str) -> Result<Module<'static>> {
    let (spaced, mut module) = (program.replace('(', " ( ").replace(')', " ) "), Module::new());
    let mut words = spaced.split_whitespace().peekable();
    while words.peek().is_some() {
        let Tree::List("def", parts) = parse(&mut words)? else { return Err("expected `def`".into()) };
        let [Tree::List(name, params), body @ ..] = parts.as_slice() else { return Err("expected a heading".into()) };
        let f = module.define_function(name, &signature(params.len()))?;
        let mut translator = Translator { f, variables: HashMap::new() };
        for (index, param) in params.iter().enumerate() {
            let Tree::Word(param) = param else { return Err("expected a parameter".into()) };
            let variable = translator.variable(param);
            translator.f.set(variable, translator.f.param(index));
        }
        let result = translator.sequence(body)?;
        translator.f.ret(result);
        translator.f.finish()?;
    }
    Ok(module)
}

fn run(program: &str) -> Result<String> {
    const TRIPLE: &str = "armv7-linux-gnueabihf";
    let (module, emulator) = (translate(program)?, Emulator::new(TRIPLE)?);
    let code = Target::new(TRIPLE, "cortex-a9", "")?.compile(&module)?.to_code()?;
    emulator.run(&[&code.link(0x10_0000, |name| emulator.symbol(name))?])
}

fn main() -> Result<()> {
    print!("{}", run(PROGRAM)?);
    Ok(())
}

#[test]
fn programs_run_and_mistakes_are_reported() {
    assert_eq!(run(PROGRAM).unwrap(), "6765\n111\n");
    let error = run("(def (main) (if 1 (set x 1) 0) x)").unwrap_err();
    assert!(error.to_string().contains("without setting it"), "{error}");
}
