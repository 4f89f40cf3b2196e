//! The functions that are compiled, written once for both builders.

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    And,
    Xor,
    Shl,
    Shr,
}

/// A builder of the function `i32 (pointer, i32, i32)`. Every value is an `i32`.
pub trait Emit {
    type Value: Copy;
    type Variable: Copy;
    type Block: Copy;

    /// The first or second number.
    fn param(&mut self, index: usize) -> Self::Value;
    fn constant(&mut self, number: i32) -> Self::Value;
    fn binary(&mut self, operator: Operator, a: Self::Value, b: Self::Value) -> Self::Value;
    /// The word with this index behind the pointer.
    fn load(&mut self, index: Self::Value) -> Self::Value;
    fn store(&mut self, index: Self::Value, value: Self::Value);
    /// Calls an external `i32 (i32)`.
    fn call(&mut self, argument: Self::Value) -> Self::Value;
    fn variable(&mut self, value: Self::Value) -> Self::Variable;
    fn get(&mut self, variable: Self::Variable) -> Self::Value;
    fn set(&mut self, variable: Self::Variable, value: Self::Value);
    fn block(&mut self) -> Self::Block;
    /// With `is_complete`, no further branch will go to the block.
    fn enter(&mut self, block: Self::Block, is_complete: bool);
    /// No further branch will go to the block.
    fn complete(&mut self, block: Self::Block);
    fn jump(&mut self, target: Self::Block);
    fn branch_if_less(&mut self, a: Self::Value, b: Self::Value, yes: Self::Block, no: Self::Block);
    fn ret(&mut self, value: Self::Value);
}

/// Each name, with its number of loops.
pub const SHAPES: [(&str, usize); 3] = [("tiny", 0), ("medium", 6), ("huge", 600)];

const VARIABLES: usize = 6;
const OPERATORS: [Operator; 5] = [Operator::Add, Operator::Xor, Operator::Sub, Operator::Mul, Operator::And];

/// `a * b + 1` without loops. Otherwise the loops follow one another and share some variables.
pub fn emit<E: Emit>(e: &mut E, loops: usize) {
    let (a, b, one) = (e.param(0), e.param(1), e.constant(1));
    let product = e.binary(Operator::Mul, a, b);
    let mut result = e.binary(Operator::Add, product, one);
    if loops > 0 {
        let variables: [_; VARIABLES] = std::array::from_fn(|index| e.variable([a, b, result][index % 3]));
        (0..loops).for_each(|number| emit_loop(e, &variables, number));
        for variable in variables {
            let value = e.get(variable);
            result = e.binary(Operator::Xor, result, value);
        }
    }
    e.ret(result);
}

/// A counted loop with a load, arithmetic, two arms and a store. Every third one calls.
fn emit_loop<E: Emit>(e: &mut E, variables: &[E::Variable], number: usize) {
    let [first, second, third] = [0, 1, 3].map(|step| variables[(number + step) % variables.len()]);
    let operator = |step: usize| OPERATORS[(number + step) % OPERATORS.len()];
    let [top, then, otherwise, join, behind] = [(); 5].map(|()| e.block());
    let zero = e.constant(0);
    let counter = e.variable(zero);
    e.jump(top);

    e.enter(top, false);
    let (index, x, y) = (e.get(counter), e.get(first), e.get(second));
    let (word, amount) = (e.load(index), e.constant(1 + number as i32 % 13));
    let shifted = e.binary(Operator::Shl, word, amount);
    let mixed = e.binary(operator(0), shifted, x);
    e.branch_if_less(mixed, y, then, otherwise);

    e.enter(then, true);
    let constant = e.constant(3 + 37 * number as i32);
    let value = e.binary(operator(1), mixed, constant);
    let value = if number % 3 == 2 { e.call(value) } else { value };
    e.set(first, value);
    e.jump(join);

    e.enter(otherwise, true);
    let shifted = e.binary(Operator::Shr, y, amount);
    let value = e.binary(operator(2), shifted, word);
    e.set(second, value);
    e.jump(join);

    e.enter(join, true);
    let (x, z, one, limit) = (e.get(first), e.get(third), e.constant(1), e.param(0));
    let sum = e.binary(Operator::Add, x, z);
    e.set(third, sum);
    e.store(index, sum);
    let next = e.binary(Operator::Add, index, one);
    e.set(counter, next);
    e.branch_if_less(next, limit, top, behind);
    e.complete(top);
    e.enter(behind, true);
}
