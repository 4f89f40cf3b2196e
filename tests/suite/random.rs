//! A few small random programs, which must print what llc's build prints. `cargo xtask fuzz` runs more.

use std::path::Path;

use libtest_mimic::Trial;
use xtask::fuzz::{self, Build, VARIATIONS};
use xtask::target::{FURTHER_TARGETS, TARGETS, Target};

use crate::{THENAR, trial};

const FUNCTIONS: usize = 32;
/// llc itself fails on some programs, such as that of 4.
const SEEDS: [u64; 5] = [1, 2, 3, 6, 5];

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
        trial(format!("random/{name}"), move |shell| fuzz::compare(shell, Path::new(THENAR), seed, FUNCTIONS, builds))
    };
    groups.into_iter().zip(SEEDS).map(with_seed).collect()
}
