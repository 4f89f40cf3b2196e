//! The register units that instructions overwrite beside their operands, as calls do.

use super::Point;
use super::ranges::Range;
use crate::mir::RegSet;

#[derive(Clone, Copy)]
struct Clobber {
    at: Point,
    /// The first later one with a unit that this one lacks. So a run of like calls is passed in one step.
    next: u32,
    units: RegSet,
}

pub(super) struct Clobbers {
    /// In order, and then one behind every point.
    all: Vec<Clobber>,
    /// For each step, the first of `all` that is there or later.
    first: Vec<u32>,
}

impl Clobbers {
    /// `list` is in order, and its points are writes.
    pub fn new(list: &[(Point, RegSet)], steps: usize) -> Self {
        let mut all = vec![Clobber { at: Point::MAX, next: 0, units: RegSet::ALL }; list.len() + 1];
        for (index, &(at, units)) in list.iter().enumerate().rev() {
            let mut next = index + 1;
            while next < list.len() && units.contains(all[next].units) {
                next = all[next].next as usize;
            }
            all[index] = Clobber { at, next: next as u32, units };
        }
        let mut first = Vec::with_capacity(steps);
        for (index, clobber) in all.iter().enumerate() {
            first.resize(steps.min(clobber.at as usize / 2 + 1), index as u32);
        }
        Clobbers { all, first }
    }

    /// Each point with its units.
    pub fn iter(&self) -> impl Iterator<Item = (Point, RegSet)> {
        self.all[..self.all.len() - 1].iter().map(|clobber| (clobber.at, clobber.units))
    }

    /// Those of `among` that are overwritten at none of the points.
    #[inline]
    pub fn spared(&self, start: Point, end: Point, mut among: RegSet) -> RegSet {
        let mut clobber = &self.all[self.first[start as usize / 2] as usize];
        while clobber.at < end {
            among &= !clobber.units;
            clobber = &self.all[clobber.next as usize];
        }
        among
    }

    /// Those of `among` that are overwritten in none of the ranges.
    #[inline]
    pub fn spared_in(&self, ranges: &[Range], among: RegSet) -> RegSet {
        ranges.iter().fold(among, |among, range| self.spared(range.start, range.end, among))
    }
}
