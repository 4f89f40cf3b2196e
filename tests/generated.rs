//! The generated Rust computes what the checked pattern files say.

use std::fs;
use std::path::Path;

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

/// The declarations of a formatted file. Each starts in the first column, and takes the comments above it along.
fn declarations(text: &str) -> Vec<String> {
    let (mut all, mut has_begun) = (vec![String::new()], false);
    for line in text.split_inclusive('\n') {
        if has_begun && line.starts_with(|first: char| first.is_alphabetic() || first == '/') {
            all.push(String::new());
            has_begun = false;
        }
        has_begun |= line.starts_with(char::is_alphabetic);
        all.last_mut().expect("it starts with one").push_str(line);
    }
    all
}

/// All that the compiler knows of the patterns is this Rust, and only explanations read the places of rules.
#[test]
fn shuffling_the_rules_changes_no_byte_of_the_compiler_but_their_places() {
    let compiled = |path: &Path| {
        let rust = isel_dsl::compile(&[path]).unwrap_or_else(|mistakes| panic!("{mistakes}"));
        let is_place = |line: &&str| line.contains(".isle") || line.trim_start().starts_with("line: ");
        Vec::from_iter(rust.lines().filter(|line| !is_place(line)).map(str::to_owned))
    };
    let mut files = Vec::from_iter(fs::read_dir("patterns").unwrap().map(|entry| entry.unwrap().path()));
    files.sort();
    let mut all = Vec::from_iter(files.iter().flat_map(|file| declarations(&fs::read_to_string(file).unwrap())));
    assert!(all.len() > 500, "only {} declarations were found", all.len());
    fastrand::Rng::with_seed(1).shuffle(&mut all);
    let shuffled = Path::new(env!("CARGO_TARGET_TMPDIR")).join("shuffled.isle");
    fs::write(&shuffled, all.concat()).unwrap();
    let (expected, found) = (compiled(Path::new("patterns")), compiled(&shuffled));
    assert_eq!(expected.iter().zip(&found).find(|(expected, found)| expected != found), None);
    assert_eq!(expected.len(), found.len());
}
