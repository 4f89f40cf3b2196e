//! QEMU as the judge of every `means`, on which the proofs rest; and planted mistakes as the judge of the judges.

mod ieee;
mod judge;
mod machine;
mod mistakes;
mod samples;

use std::collections::BTreeSet;

use isel_dsl::model::{Model, Property, name_of};
use thenar::generated::TABLES;
use thenar_codegen::mir::{Cond, Opcode, Operands};

use judge::{A32, CORTEX_M55, THUMB, Verdicts};
use samples::Placed;

const PATTERNS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/patterns");

/// Instructions with a meaning that one stub cannot show. Whole programs run them in `tests/execution`.
const NOT_RUN: [(&str, &[&str]); 2] = [
    ("they jump", &["BL", "BLX", "BX", "RET", "TAILCALL", "TAILCALLr"]),
    (
        "a linker completes them",
        &[
            "ADDi_symbol0",
            "ADDi_symbol1",
            "ADDi_symbol2",
            "LDRlit_symbol",
            "MOVT_symbol",
            "MOVW_symbol",
            "MOVi_symbol3",
        ],
    ),
];

/// The bits that the compiler itself would write. They must be those that the planted mistakes are judged by.
fn encode_as_compiled(model: &Model, placed: &Placed) -> u32 {
    let (record, mut operands) = (placed.record(model).0, Operands::default());
    for (operand, at) in operands.iter_mut().zip(record.slots()) {
        *operand =
            placed.operands[at] + record.register(at).map_or(0, |(bank, _)| model.banks[bank].registers.start as u32);
    }
    let (opcode, condition) = (Opcode(placed.instruction as u16), Cond(placed.condition as u8));
    let condition = if placed.condition == model.conditions.unwrap().1 { Cond::ALWAYS } else { condition };
    let bits = (TABLES.encode)(opcode, placed.form as u8, &operands, condition, placed.here);
    assert_eq!(bits, samples::encode(model, placed), "{}: {placed:x?}", TABLES.info(opcode).name);
    bits
}

#[test]
fn every_meaning_agrees_with_qemu() {
    let model = isel_dsl::check(&[PATTERNS]).unwrap_or_else(|mistakes| panic!("{mistakes}"));
    let judge =
        |profile, wanted: &(dyn Fn(_) -> bool + Sync)| judge::judge(&model, profile, encode_as_compiled, wanted);
    let (thumb, arm) = rayon::join(|| judge(THUMB, &|_| true), || judge(A32, &|_| true));
    let small = judge(CORTEX_M55, &|form| !thumb.0.contains_key(&form));
    let (mut judged, mut complaints) = (Verdicts::new(), String::new());
    let runs = thumb.1 + arm.1 + small.1;
    for ((id, form), complaint) in [thumb.0, arm.0, small.0].into_iter().flatten() {
        complaints
            .extend(complaint.iter().map(|text| format!("{} form {form}: {text}\n", name_of(&model.instructions, id))));
        judged.insert((id, form), complaint);
    }
    assert!(complaints.is_empty(), "{complaints}");

    let mut missed = BTreeSet::new();
    for (id, (name, record)) in model.instructions.iter().enumerate().filter(|(_, it)| !it.1.meanings.is_empty()) {
        let must_run = !record.is(Property::Pseudo) || record.is_trusted && record.is(Property::SetsFlags);
        if must_run && (0..record.forms.len()).any(|form| !judged.contains_key(&(id, form))) {
            missed.insert(name.as_str());
        }
    }
    let excused = BTreeSet::from_iter(NOT_RUN.iter().flat_map(|(_, names)| names.iter().copied()));
    assert_eq!(missed, excused, "each instruction with a form that was not run must be in NOT_RUN, and no other");
    let instructions = BTreeSet::from_iter(judged.keys().map(|form| form.0)).len();
    println!("{runs} runs of {} forms of {instructions} instructions agree; not run: {NOT_RUN:?}", judged.len());
}
