//! The generated Rust computes what the checked pattern files say.

use isel_dsl::model::{Expr, Model};
use thenar::generated::TABLES;
use thenar_codegen::lir::Op;
use thenar_codegen::mir::{Cond, Opcode};

const ROUNDS: usize = 60;

const BOUNDARIES: &[u32] = &[0, 1, 2, 4, 7, 8, 31, 32, 33, 255, 256, 1020, 4095, 4096, 0xffff, 1 << 31, !0, !3, !255];

fn model() -> Model {
    isel_dsl::check(&["patterns"]).unwrap_or_else(|mistakes| panic!("{mistakes}"))
}

/// Boundary values and others of every magnitude, from a fixed seed.
fn numbers() -> impl FnMut() -> u32 {
    let mut state = 1u64;
    move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let (value, choice) = ((state >> 32) as u32, (state >> 24) as u8);
        if choice < 128 { BOUNDARIES[value as usize % BOUNDARIES.len()] } else { value >> (choice % 32) }
    }
}

#[test]
fn folding_agrees_with_the_meanings_of_nodes() {
    let (model, mut number, mut folded) = (model(), numbers(), 0);
    for (op, (name, node)) in (1..).map(Op).zip(&model.nodes) {
        assert_eq!(TABLES.node(op).name, name);
        for _ in 0..ROUNDS {
            let (immediate, values) = (number() % 10, [(); 4].map(|()| number()));
            let Some((low, high)) = (TABLES.fold)(op, immediate, &values) else { continue };
            let read = |id, _| node.values().position(|at| at == id).map_or(immediate, |at| values[at]);
            let expected: Vec<u32> = node.meaning.iter().map(|half| model.evaluate(half, &read)).collect();
            assert_eq!([low, high][..expected.len()], expected, "{name} of {immediate} and {values:?}");
            folded += 1;
        }
    }
    assert!(folded > 20 * ROUNDS);
}

#[test]
fn encoders_agree_with_forms() {
    let (model, mut number) = (model(), numbers());
    for (opcode, (name, record)) in (0..).map(Opcode).zip(&model.instructions) {
        for _ in 0..ROUNDS {
            // The value of each operand, then `here` and `cond`.
            let mut values: Vec<u32> = (0..=record.cond()).map(|_| number()).collect();
            values[record.cond()] %= 14;
            let mut ops = [0; 6];
            for (op, at) in ops.iter_mut().zip(record.slots()) {
                let bank = record.register(at).map(|(bank, _)| &model.banks[bank].registers);
                values[at] = bank.map_or(values[at], |bank| values[at] % bank.len() as u32);
                *op = values[at] + bank.map_or(0, |bank| bank.start as u32);
            }
            let (here, cond) = (values[record.here()], Cond(values[record.cond()] as u8));
            let fitting = (TABLES.fits)(opcode, &ops, Some(here));
            assert_eq!(fitting & !(TABLES.fits)(opcode, &ops, None), 0, "{name} {ops:?}");
            for (index, form) in (0..).zip(&record.forms) {
                let value = |expr: &Expr| model.evaluate(expr, &|id, _| values[id]);
                let fits = form.checks.iter().all(|check| value(check) != 0);
                assert_eq!(fitting >> index & 1 != 0, fits, "form {index} of {name} {ops:?}");
                let bits = form.fields.iter().fold(form.fixed, |bits, field| {
                    let whole = value(&form.with_derived(Expr::variable(field.variable)));
                    bits | (whole & field.mask()) >> field.low << field.position
                });
                assert_eq!((TABLES.encode)(opcode, index, &ops, cond, here), bits, "form {index} of {name} {ops:?}");
            }
        }
    }
}
