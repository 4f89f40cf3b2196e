//! Which register units are taken at each point, and by whom.

use std::ops::BitOr;

use super::Point;
use super::bundles::BundleId;
use super::ranges::Range;
use crate::mir::RegSet;

/// Points are read and written so many at a time. The last such window of a range overlaps the one before it.
const WINDOW: usize = 4;
/// A scan looks at so many windows before it asks whether any register is still free.
const STRIDE: usize = 8;

/// A set of units for each point.
pub(super) struct Timeline(Vec<u64>);

impl Timeline {
    pub fn new(points: usize) -> Self {
        Timeline(vec![0; points])
    }

    #[inline]
    pub fn at(&self, point: Point) -> RegSet {
        RegSet(self.0[point as usize])
    }

    /// Those of `among` that are at none of the points.
    #[inline]
    pub fn absent(&self, start: Point, end: Point, mut among: RegSet) -> RegSet {
        let points = &self.0[start as usize..end as usize];
        let union = |all: u64, units: &u64| all | units;
        let Some(last) = points.last_chunk::<WINDOW>() else {
            let all = points.last().map_or(0, |last| points[0] | points[points.len() / 2] | last);
            return among & !RegSet(all);
        };
        let mut all = *last;
        for (count, window) in points.as_chunks::<WINDOW>().0.iter().enumerate() {
            all = std::array::from_fn(|at| all[at] | window[at]);
            if count % STRIDE == STRIDE - 1 && RegSet(all.iter().fold(0, union)).contains(among) {
                break;
            }
        }
        among.0 &= !all.iter().fold(0, union);
        among
    }

    /// Those of `among` that are in none of the ranges.
    #[inline]
    pub fn absent_from(&self, ranges: &[Range], mut among: RegSet) -> RegSet {
        for range in ranges {
            among = self.absent(range.start, range.end, among);
            if among.is_empty() {
                break;
            }
        }
        among
    }

    #[inline]
    pub fn add(&mut self, start: Point, end: Point, units: RegSet) {
        repeat_over(&mut self.0[start as usize..end as usize], |point| point | units.0);
    }

    #[inline]
    pub fn remove(&mut self, start: Point, end: Point, units: RegSet) {
        repeat_over(&mut self.0[start as usize..end as usize], |point| point & !units.0);
    }
}

/// The taken units with their owners.
pub(super) struct Occupancy {
    pub taken: Timeline,
    /// By unit and point; it means something only where the unit is taken. A unit's row is made when it is first used.
    owners: Vec<Vec<BundleId>>,
}

impl Occupancy {
    pub fn new(points: usize) -> Self {
        Occupancy { taken: Timeline::new(points), owners: Vec::new() }
    }

    #[inline]
    pub fn take(&mut self, start: Point, end: Point, units: RegSet, owner: BundleId) {
        self.taken.add(start, end, units);
        for unit in units.units() {
            if self.owners.len() <= unit {
                self.owners.resize_with((unit + 1).next_multiple_of(16), Vec::new);
            }
            if self.owners[unit].is_empty() {
                self.owners[unit] = vec![BundleId(0); self.taken.0.len()];
            }
            repeat_over(&mut self.owners[unit][start as usize..end as usize], |_| owner);
        }
    }

    /// Frees `units` at those of the points where `owner` has them.
    pub fn release(&mut self, start: Point, end: Point, units: RegSet, owner: BundleId) {
        let points = start as usize..end as usize;
        for unit in units.units() {
            for (taken, &holder) in self.taken.0[points.clone()].iter_mut().zip(&self.owners[unit][points.clone()]) {
                *taken &= !(u64::from(holder == owner) << unit);
            }
        }
    }

    /// Visits each owner of `units` at these points, perhaps more than once, until `visit` gives false. No instruction may
    /// clobber the units at these points.
    pub fn all_owners(&self, start: Point, end: Point, units: RegSet, mut visit: impl FnMut(BundleId) -> bool) -> bool {
        let points = start as usize..end as usize;
        units.units().filter(|&unit| self.owners.get(unit).is_some_and(|row| !row.is_empty())).all(|unit| {
            let (taken, owners) = (&self.taken.0[points.clone()], &self.owners[unit][points.clone()]);
            let mut at = 0;
            loop {
                at += run_length(&taken[at..], |taken| taken & 1 << unit);
                let Some(&owner) = owners.get(at) else { return true };
                if !visit(owner) {
                    return false;
                }
                at += run_length(&owners[at..], |other| other.0 ^ owner.0);
            }
        })
    }
}

/// Changes each item, some of them twice. Most ranges are short, and this has few branches for those.
#[inline]
fn repeat_over<T: Copy>(items: &mut [T], change: impl Fn(T) -> T) {
    let count = items.len();
    if let Some(last) = items.last_chunk_mut::<WINDOW>() {
        let changed = last.map(&change);
        items.as_chunks_mut::<WINDOW>().0.iter_mut().for_each(|window| *window = window.map(&change));
        items[count - WINDOW..].copy_from_slice(&changed);
    } else if count != 0 {
        [0, count / 2, count - 1].into_iter().for_each(|at| items[at] = change(items[at]));
    }
}

/// How many of the first items have a `mismatch` of 0. Whole chunks are tested without a branch for each item.
#[inline]
fn run_length<T: Copy, M: Default + PartialEq + BitOr<Output = M>>(items: &[T], mismatch: impl Fn(T) -> M) -> usize {
    const CHUNK: usize = 16;
    let matches =
        |chunk: &&[T; CHUNK]| chunk.iter().fold(M::default(), |all, &item| all | mismatch(item)) == M::default();
    let whole = items.as_chunks().0.iter().take_while(matches).count() * CHUNK;
    whole + items[whole..].iter().take_while(|&&item| mismatch(item) == M::default()).count()
}
