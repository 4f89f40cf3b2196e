//! A few small random programs, which must print what llc's build prints. `cargo xtask fuzz` runs more.

use std::path::Path;

use libtest_mimic::Trial;
use xtask::fuzz::{Build, Reference, VARIATIONS};
use xtask::target::{FURTHER_TARGETS, TARGETS, Target};

use crate::{THENAR, trial};

const FUNCTIONS: usize = 32;

pub fn trials() -> Vec<Trial> {
    let on = |targets: &'static [Target], flags: &[&str]| -> Vec<Build<'static>> {
        targets.iter().map(|target| Build { target, flags: flags.iter().map(|&flag| flag.into()).collect() }).collect()
    };
    let [m0, _, m4, ..] = TARGETS.each_ref().map(std::slice::from_ref);
    let varied = |target| VARIATIONS.iter().flat_map(|&flag| on(target, &[flag])).collect();
    let groups = [
        ("targets", on(&TARGETS, &[])),
        ("further-targets", on(&FURTHER_TARGETS, &[])),
        ("extraction", on(&TARGETS, &["-extract=random:1"])),
        ("variations-m0", varied(m0)),
        ("variations-m4", varied(m4)),
    ];
    let with_seed = |((name, builds), seed)| {
        trial(format!("random/{name}"), move |shell| {
            Reference::new(shell, seed, FUNCTIONS)?.compare(shell, Path::new(THENAR), builds)
        })
    };
    groups.into_iter().zip(1..).map(with_seed).collect()
}
