//! SSA construction: random control flow over variables, irreducible loops included, against an interpreter.

use fastrand::Rng;
use thenar::builder::{FunctionBuilder, IntPredicate, Signature, Type};
use thenar::{Goal, Module};

use crate::{ARM, declare_print, run, target};

const VARIABLES: usize = 5;
/// How many blocks a run visits.
const FUEL: u32 = 40;

/// Sets `to = a * 3 + b + number` for each assignment, and picks a successor by the low bits of `selector`.
struct Node {
    assignments: Vec<([usize; 3], u32)>,
    selector: usize,
    successors: Vec<usize>,
}

fn random_graph(rng: &mut Rng) -> Vec<Node> {
    let count = rng.usize(1..10);
    let node = |_| Node {
        assignments: (0..rng.usize(..4)).map(|_| ([(); 3].map(|()| rng.usize(..VARIABLES)), rng.u32(..))).collect(),
        selector: rng.usize(..VARIABLES),
        successors: (0..1 << rng.usize(..3)).map(|_| rng.usize(..count)).collect(),
    };
    (0..count).map(node).collect()
}

fn interpret(graph: &[Node], seed: u32) -> u32 {
    let (mut values, mut node) = ([seed; VARIABLES], &graph[0]);
    for _ in 1..FUEL {
        for &([to, a, b], number) in &node.assignments {
            values[to] = values[a].wrapping_mul(3).wrapping_add(values[b]).wrapping_add(number);
        }
        node = &graph[node.successors[values[node.selector] as usize % node.successors.len()]];
    }
    values.into_iter().fold(0, |hash, value| hash.rotate_left(5) ^ value)
}

/// Fills the blocks in a random order, and the entry last.
fn build(f: &mut FunctionBuilder<'_>, graph: &[Node], rng: &mut Rng) {
    let (entry, exit, fuel) = (f.current_block(), f.block(), f.variable_from(f.i32(FUEL as i32)));
    let variables = [(); VARIABLES].map(|()| f.variable(Type::I32));
    let blocks: Vec<_> = graph.iter().map(|_| f.block()).collect();
    let mut order: Vec<usize> = (0..graph.len()).collect();
    rng.shuffle(&mut order);
    for index in order {
        let (node, body) = (&graph[index], f.block());
        f.switch_to(blocks[index]);
        let left = f.get(fuel);
        let left = f.sub(left, f.i32(1));
        f.set(fuel, left);
        let is_empty = f.icmp(IntPredicate::Eq, left, f.i32(0));
        f.branch(is_empty, exit, body);
        f.switch_to(body);
        for &([to, a, b], number) in &node.assignments {
            let (a, b) = (f.get(variables[a]), f.get(variables[b]));
            let value = f.mul(a, f.i32(3));
            let value = [b, f.i32(number as i32)].into_iter().fold(value, |sum, term| f.add(sum, term));
            f.set(variables[to], value);
        }
        let selector = f.get(variables[node.selector]);
        let selector = f.and(selector, f.i32(node.successors.len() as i32 - 1));
        let cases: Vec<_> = (0..).zip(node.successors.iter().map(|&next| blocks[next])).collect();
        match *cases.as_slice() {
            [(_, only)] => f.jump(only),
            [(_, even), (_, odd)] => {
                let is_odd = f.trunc(selector, Type::I1);
                f.branch(is_odd, odd, even);
            }
            _ => f.switch(selector, &cases[1..], cases[0].1),
        }
    }
    f.switch_to(exit);
    let hash = variables.into_iter().fold(f.i32(0), |hash, variable| {
        let (rotated, value) = (f.rotl(hash, f.i32(5)), f.get(variable));
        f.xor(rotated, value)
    });
    f.ret(hash);
    f.switch_to(entry);
    variables.into_iter().for_each(|variable| f.set(variable, f.param(0)));
    f.jump(blocks[0]);
}

#[test]
fn random_control_flow_agrees_with_an_interpreter() {
    let (mut module, mut calls, mut expected) = (Module::new(), Vec::new(), Vec::new());
    for seed in 0..45 {
        let mut rng = Rng::with_seed(seed);
        let (graph, argument) = (random_graph(&mut rng), rng.u32(..));
        let mut f = module.define_function(&format!("f{seed}"), &Signature::new([Type::I32], Type::I32)).unwrap();
        f.set_goal([Goal::Speed, Goal::Balance, Goal::Size][seed as usize % 3]);
        build(&mut f, &graph, &mut rng);
        calls.push((f.finish().unwrap(), argument));
        expected.push(interpret(&graph, argument));
    }
    let print = declare_print(&mut module);
    let mut f = module.define_function("main", &Signature::new([], Type::Void)).unwrap();
    for (function, argument) in calls {
        let result = f.call(function, &[f.i32(argument as i32)]);
        f.call(print, &[result]);
    }
    f.ret_void();
    f.finish().unwrap();
    for target in [target(ARM, "cortex-a9"), target("thumbv6m-none-eabi", "cortex-m0")] {
        assert_eq!(run(&target, &module), expected);
    }
}

#[test]
fn a_long_chain_of_joins_needs_no_deep_stack() {
    let mut module = Module::new();
    let mut f = module.define_function("f", &Signature::new([Type::I32], Type::I32)).unwrap();
    let (variable, is_odd) = (f.variable_from(f.param(0)), f.trunc(f.param(0), Type::I1));
    for number in 0..30_000 {
        let (arm, join) = (f.block(), f.block());
        f.branch(is_odd, arm, join);
        f.switch_to(arm);
        f.set(variable, f.i32(number));
        f.jump(join);
        f.switch_to(join);
    }
    let result = f.get(variable);
    f.ret(result);
    assert!(f.finish().is_ok());
}
