//! llvm-mc as the judge of the pattern files' encodings and syntax.
//!
//! Every form, printed with boundary and random operands, must assemble to the bits and the relocation that its record
//! gives, on each core that has it, and must not on a core that lacks it.

mod assembler;
mod samples;

use std::collections::BTreeMap;

use rayon::prelude::*;
use thenar::generated::{TABLES, predicate};
use thenar::options::Options;
use thenar::subtarget::{Subtarget, SubtargetKey};
use thenar::triple::Triple;
use thenar_codegen::mir::Opcode;
use thenar_codegen::tables::Properties;

use assembler::assemble;
use samples::{Sample, Sampler};

/// Triples and cores, which between them have and lack everything that a form requires.
const CORES: [(&str, &str); 15] = [
    ("thumbv6m-none-eabi", "cortex-m0"),
    ("thumbv8m.base-none-eabi", "cortex-m23"),
    ("thumbv7m-none-eabi", "cortex-m3"),
    ("thumbv7em-none-eabi", "cortex-m4"),
    ("thumbv7em-none-eabi", "cortex-m7"),
    ("thumbv8m.main-none-eabi", "cortex-m33"),
    ("thumbv8.1m.main-none-eabi", "cortex-m55"),
    ("thumbv7r-none-eabi", "cortex-r4"),
    ("armv7r-none-eabi", "cortex-r4"),
    ("thumbv7a-none-eabi", "cortex-a8"),
    ("armv7a-none-eabi", "cortex-a8"),
    ("thumbv7a-none-eabi", "cortex-a15"),
    ("armv7a-none-eabi", "cortex-a15"),
    ("thumbv8a-none-eabi", "cortex-a53"),
    ("armv8a-none-eabi", "cortex-a53"),
];

/// Instructions that llvm-mc takes on cores where the pattern files do not offer them, and why.
const TAKEN_MORE_WIDELY: [(&[&str], &str); 4] = [
    (&["FAR_JUMP", "FAR_TAILCALL"], "it is `bl`, which only a core without `b.w` uses as a jump"),
    (&["MRS", "MSR", "MRS_status", "VMRS", "VMSR"], "llvm-mc does not check every special register against the core"),
    (&["HVC"], "llvm-mc does not ask for the virtualisation extension in Thumb"),
    (&["LDC", "LDCL", "STC", "STCL"], "Armv8 keeps these for one debug register, and llvm-mc for any"),
];

/// A form: its instruction and its index there.
type FormId = (Opcode, u8);

/// One complaint for each form, so that a wrong family does not bury the rest.
type Complaints = BTreeMap<FormId, String>;

fn subtarget(triple: &str, cpu: &str) -> Subtarget {
    let key = SubtargetKey { cpu: Some(cpu), ..SubtargetKey::default() };
    Subtarget::new(Triple::parse(triple).unwrap(), key, &Options::default()).unwrap()
}

fn all_forms() -> impl Iterator<Item = FormId> {
    let records = TABLES.instructions.iter().zip(0..).filter(|(info, _)| !info.is(Properties::PSEUDO));
    records.flat_map(|(info, opcode)| (0..info.forms.len() as u8).map(move |form| (Opcode(opcode), form)))
}

fn has_form(subtarget: &Subtarget, (opcode, form): FormId) -> bool {
    subtarget.machine.available(opcode) >> form & 1 != 0
}

fn report(complaints: Complaints) {
    let line =
        |(&(opcode, form), text): (&FormId, &String)| format!("{} form {form}: {text}\n", TABLES.info(opcode).name);
    let text: String = complaints.iter().map(line).collect();
    assert!(complaints.is_empty(), "{} forms are wrong:\n{text}", complaints.len());
}

#[test]
fn every_form_assembles_to_its_bits() {
    let verdicts: Vec<(FormId, Option<String>)> = CORES
        .par_iter()
        .enumerate()
        .flat_map_iter(|(seed, &(triple, cpu))| {
            let subtarget = subtarget(triple, cpu);
            let mut sampler = Sampler::new(&subtarget, seed as u64);
            let forms = all_forms().filter(|&form| has_form(&subtarget, form));
            let samples: Vec<Sample> = forms.flat_map(|form| sampler.samples(form)).collect();
            let outcomes = assemble(triple, cpu, &samples);
            samples.into_iter().zip(outcomes).map(move |(sample, outcome)| {
                let ours = sample.encoding();
                let complaint = (outcome.as_ref() != Ok(&ours)).then(|| {
                    format!("{} on {triple} {cpu} is {ours:x?}, but llvm-mc gives {outcome:x?}", sample.quoted())
                });
                (sample.form(), complaint)
            })
        })
        .collect();

    let mut complaints: Complaints = all_forms().map(|form| (form, "no core and operands fit it".into())).collect();
    for (form, _) in &verdicts {
        complaints.remove(form);
    }
    complaints.extend(verdicts.into_iter().filter_map(|(form, complaint)| Some((form, complaint?))));
    report(complaints);
}

#[test]
fn no_core_has_a_form_that_it_is_said_to_lack() {
    // One sample of each form, from the first core that has it.
    let mut examples: BTreeMap<FormId, Sample> = BTreeMap::new();
    for (triple, cpu) in CORES {
        let subtarget = subtarget(triple, cpu);
        let mut sampler = Sampler::new(&subtarget, 0);
        for form in all_forms().filter(|&form| has_form(&subtarget, form)) {
            if !examples.contains_key(&form)
                && let Some(sample) = sampler.samples(form).into_iter().find(|sample| !sample.in_it_block)
            {
                examples.insert(form, sample);
            }
        }
    }

    let complaints = CORES.par_iter().flat_map_iter(|&(triple, cpu)| {
        let subtarget = subtarget(triple, cpu);
        let lacks = |sample: &&Sample| {
            let name = TABLES.info(sample.form().0).name;
            let excused = TAKEN_MORE_WIDELY.iter().any(|(names, _)| names.contains(&name));
            !excused && sample.thumb == subtarget.has(predicate::IsThumb) && !sample.has_twin_on(&subtarget)
        };
        let samples: Vec<Sample> = examples.values().filter(lacks).copied().collect();
        let outcomes = assemble(triple, cpu, &samples);
        let accepted = samples.into_iter().zip(outcomes).filter(|(sample, outcome)| *outcome == Ok(sample.encoding()));
        accepted.map(move |(sample, _)| (sample.form(), format!("llvm-mc takes {} on {triple} {cpu}", sample.quoted())))
    });
    report(complaints.collect());
}
