//! Random switches, each tried on every case and its neighbours.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::{Program, Random, TARGETS, signed, truncate};

#[test]
fn each_value_reaches_its_case() {
    let mut random = Random(0x2545_f491_4f6c_dd1d);
    for round in 0..400 {
        let (bits, exhaustive) = ([3, 8, 32, 32, 40, 100][random.below(6) as usize], round % 5 == 0);
        let (mut cases, targets) = (BTreeMap::new(), 1 + random.below(7));
        for _ in 0..=random.below(5) {
            let (mut value, spread) = (random.integer(bits), 1 + random.below(3) * random.below(4));
            for _ in 0..=random.below(12) {
                cases.insert(truncate(value, bits), random.below(targets));
                value = value.wrapping_add((1 + random.below(spread)).into());
            }
        }
        let mut code = format!("switch i{bits} %a, label %default [\n");
        cases
            .iter()
            .for_each(|(&value, target)| writeln!(code, "i{bits} {}, label %t{target}", signed(value, bits)).unwrap());
        writeln!(code, "]\ndefault:\n{}", if exhaustive { "unreachable" } else { "br label %join" }).unwrap();
        (0..targets).for_each(|target| writeln!(code, "t{target}:\nbr label %join").unwrap());
        let incoming: Vec<String> = (0..targets).map(|target| format!("[{target}, %t{target}]")).collect();
        write!(code, "join:\n%r = phi i8 {}{}", incoming.join(", "), if exhaustive { "" } else { ", [99, %default]" })
            .unwrap();
        let program = Program::new(TARGETS[round % TARGETS.len()], &format!("i{bits}"), &code, 8);
        let near = cases
            .keys()
            .flat_map(|&value| [0, 1, u128::MAX, 32, 1 << 32].map(|step| truncate(value.wrapping_add(step), bits)));
        for value in near.chain(0..3).filter(|value| !exhaustive || cases.contains_key(value)) {
            program.check(value, 0, cases.get(&value).map_or(99, |&target| target.into()));
        }
    }
}
