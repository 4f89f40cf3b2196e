//! Links code in memory: gives it addresses, fills its relocations, and appends veneers and a table of addresses.

mod field;
mod veneer;

use std::ops::Range;

use rustc_hash::FxHashMap;
use thenar_codegen::object::{Flat, FlatRelocation, Place, Reference, Region};

use crate::generated::predicate;
use crate::subtarget::Subtarget;
use field::{Base, Field, Formula};

/// The size of an address, and the alignment of what is appended.
const WORD: usize = 4;

/// Why code cannot be linked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LinkError {
    /// The callback has no address for this symbol.
    #[error("the symbol `{0}` is not defined")]
    Undefined(String),
    /// The address for the code or the data lacks its alignment.
    #[error("the address {address:#x} is not a multiple of {align}")]
    Misaligned {
        /// The address.
        address: u32,
        /// What it needs.
        align: u32,
    },
    /// The code and the data overlap, or one runs past the last address.
    #[error("the code and the data do not fit at their addresses")]
    NoRoom,
    /// A branch goes to an even address, which means A32 code, and that is not aligned or the core has no A32.
    #[error("no A32 code can be at {0:#x}; the address of Thumb code is odd")]
    NotCode(u32),
    /// A field cannot hold its number, or a branch reaches not even a veneer behind the code.
    #[error("the field at {at:#x} cannot reach {target:#x}")]
    OutOfRange {
        /// The address of the field.
        at: u32,
        /// The address that it refers to.
        target: u32,
    },
    /// A relocation has this ELF type, which needs a loader. Those of thread-local variables do.
    #[error("a relocation of type {0} cannot be linked in memory")]
    Unsupported(u32),
}

/// Linked code and data. Copy each to its address, and make the code executable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    addresses: Addresses,
    code: Vec<u8>,
    data: Vec<u8>,
    /// In the order of the names.
    symbols: Vec<(String, u32)>,
    sections: Vec<(String, Range<u32>)>,
}

impl Image {
    /// The instructions and constants, followed by any veneers.
    pub fn code(&self) -> &[u8] {
        &self.code
    }

    /// Where [`Image::code`] belongs.
    pub fn code_address(&self) -> u32 {
        self.addresses.code
    }

    /// The first values of the variables, zeros included.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// Where [`Image::data`] belongs. Code for the `rwpi` relocation model expects this in r9.
    pub fn data_address(&self) -> u32 {
        self.addresses.data
    }

    /// The address of a function or of data that it defines. That of Thumb code is odd, ready to be called.
    pub fn symbol(&self, name: &str) -> Option<u32> {
        self.symbols.binary_search_by(|symbol| symbol.0.as_str().cmp(name)).ok().map(|index| self.symbols[index].1)
    }

    /// The name and addresses of each section. Running `.init_array` and telling an unwinder of `.ARM.exidx` are left to
    /// the caller.
    pub fn sections(&self) -> impl Iterator<Item = (&str, Range<u32>)> {
        self.sections.iter().map(|(name, range)| (name.as_str(), range.clone()))
    }
}

/// What linking must know of the system that runs the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct System {
    has_arm: bool,
    has_movw: bool,
    linux: bool,
}

impl System {
    pub fn of(subtarget: &Subtarget) -> System {
        let (has_arm, has_movw) = (!subtarget.has(predicate::NoARM), subtarget.has(predicate::HasV8MBaseline));
        System { has_arm, has_movw, linux: subtarget.triple.linux }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Addresses {
    code: u32,
    data: u32,
}

impl Addresses {
    fn of(self, place: Place) -> u32 {
        match place {
            Place::Code(offset) => self.code.wrapping_add(offset),
            Place::Data(offset) => self.data.wrapping_add(offset),
        }
    }
}

/// What is appended to the code, once for each address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Addition {
    Veneer { thumb: bool },
    Word,
}

/// The alignment of the code's address. A Thumb call of A32 code counts from a multiple of four.
pub(crate) fn code_align(flat: &Flat) -> u32 {
    flat.code.align.max(WORD as u32)
}

/// The most bytes that the code can have once it is linked.
pub(crate) fn most_code_bytes(flat: &Flat, system: System) -> usize {
    let additions = flat.relocations.iter().map(|relocation| match field::describe(relocation.kind, system.linux) {
        Some((_, Formula::Branch { .. })) => veneer::MOST_BYTES,
        Some((_, Formula::Whole(Base::Table))) => WORD,
        _ => 0,
    });
    flat.code.bytes.len().next_multiple_of(WORD) + additions.sum::<usize>()
}

struct Linker<'a> {
    system: System,
    image: Image,
    resolve: &'a mut dyn FnMut(&str) -> Option<u32>,
    resolved: FxHashMap<&'a str, Option<u32>>,
    additions: FxHashMap<(Addition, u32), u32>,
}

/// Links `flat`. Without an address of their own, the variables lie behind the room that the code can take.
pub(crate) fn link<'a>(
    flat: &'a Flat,
    system: System,
    (code, data): (u32, Option<u32>),
    resolve: &'a mut dyn FnMut(&str) -> Option<u32>,
) -> Result<Image, LinkError> {
    let behind = || (u64::from(code) + most_code_bytes(flat, system) as u64).next_multiple_of(flat.data.align.into());
    let data = data.or_else(|| behind().try_into().ok()).ok_or(LinkError::NoRoom)?;
    for (address, align) in [(code, code_align(flat)), (data, flat.data.align)] {
        if address % align != 0 {
            return Err(LinkError::Misaligned { address, align });
        }
    }
    let (addresses, bytes) = (Addresses { code, data }, |region: &Region| region.bytes.clone());
    let range = |place, size| addresses.of(place)..addresses.of(place).wrapping_add(size);
    let sections = flat.sections.iter().map(|(name, place, size)| (name.clone(), range(*place, *size))).collect();
    let image = Image { addresses, code: bytes(&flat.code), data: bytes(&flat.data), symbols: Vec::new(), sections };
    let mut linker = Linker { system, image, resolve, resolved: FxHashMap::default(), additions: FxHashMap::default() };
    for (name, reference) in &flat.symbols {
        let address = linker.address(reference)?;
        linker.image.symbols.push((name.clone(), address.unwrap_or(0)));
    }
    flat.relocations.iter().try_for_each(|relocation| linker.relocate(relocation))?;

    let image = linker.image;
    let [code, data] = [(code, &image.code), (data, &image.data)]
        .map(|(start, bytes)| u64::from(start)..u64::from(start) + bytes.len() as u64);
    let overlap = code.start.max(data.start) < code.end.min(data.end);
    if overlap || code.end.max(data.end) > 1 << u32::BITS { Err(LinkError::NoRoom) } else { Ok(image) }
}

impl<'a> Linker<'a> {
    /// `None` for a weak symbol that nothing defines.
    fn address(&mut self, reference: &'a Reference) -> Result<Option<u32>, LinkError> {
        Ok(match reference {
            Reference::Function(place) | Reference::Local(place) => Some(self.image.addresses.of(*place)),
            Reference::Absolute(address) => Some(*address),
            Reference::External { name, weak } => {
                match *self.resolved.entry(name).or_insert_with(|| (self.resolve)(name)) {
                    None if !weak => return Err(LinkError::Undefined(name.clone())),
                    address => address,
                }
            }
        })
    }

    fn bytes(&mut self, place: Place) -> &mut [u8] {
        match place {
            Place::Code(offset) => &mut self.image.code[offset as usize..],
            Place::Data(offset) => &mut self.image.data[offset as usize..],
        }
    }

    /// The address of what is appended for `address`.
    fn append(&mut self, addition: Addition, address: u32) -> u32 {
        *self.additions.entry((addition, address)).or_insert_with(|| {
            let code = &mut self.image.code;
            let start = code.len().next_multiple_of(WORD);
            code.resize(start, 0);
            match addition {
                Addition::Veneer { thumb } => veneer::append(code, address, thumb, self.system.has_movw),
                Addition::Word => code.extend(address.to_le_bytes()),
            }
            self.image.addresses.of(Place::Code(start as u32))
        })
    }

    fn relocate(&mut self, relocation: &'a FlatRelocation) -> Result<(), LinkError> {
        let FlatRelocation { at: place, kind, ref target, .. } = *relocation;
        let (field, formula) = field::describe(kind, self.system.linux).ok_or(LinkError::Unsupported(kind))?;
        let (at, address, unit) =
            (self.image.addresses.of(place), self.address(target)?, field.load(self.bytes(place)));
        let (base, lowest) = match formula {
            Formula::Whole(base) => (base, None),
            Formula::Part(base, lowest) => (base, Some(lowest)),
            Formula::Branch { thumb, is_call } => {
                // A label that is not a function does not say what it is, and is taken to be like the branch.
                let mode = u32::from(thumb && matches!(target, Reference::Local(_)));
                return self.branch(Branch { place, at, thumb, is_call, field, unit }, address.map(|it| it | mode));
            }
        };
        let target = address.unwrap_or(0);
        let symbol = match base {
            Base::Zero => target,
            Base::Place => target.wrapping_sub(at),
            Base::Static => target.wrapping_sub(self.image.addresses.data),
            Base::Table => self.append(Addition::Word, target).wrapping_sub(at),
        };
        let addend = if field == Field::THUMB_BYTE { (field.read(unit) as u8).into() } else { field.read(unit) };
        let number = symbol.wrapping_add_signed(addend);
        let fits_unsigned = base == Base::Zero && number.unbounded_shr(field.bits()) == 0;
        if lowest.is_none() && !field.holds(number) && !fits_unsigned {
            return Err(LinkError::OutOfRange { at, target });
        }
        field.store(self.bytes(place), unit, number >> lowest.unwrap_or(0));
        Ok(())
    }

    fn branch(&mut self, branch: Branch, address: Option<u32>) -> Result<(), LinkError> {
        let own_mode = u32::from(branch.thumb);
        // A branch to a missing weak symbol goes on behind itself.
        let next = branch.at.wrapping_add(branch.field.bytes() as u32) | own_mode;
        let target = address.map_or(next, |address| address.wrapping_add(branch.addend()));
        if target & 1 == 0 && !(self.system.has_arm && target.is_multiple_of(WORD as u32)) {
            return Err(LinkError::NotCode(target));
        }
        let mut by_veneer = || branch.to(self.append(Addition::Veneer { thumb: branch.thumb }, target) | own_mode);
        let out_of_range = LinkError::OutOfRange { at: branch.at, target };
        let (field, unit, distance) = branch.to(target).or_else(&mut by_veneer).ok_or(out_of_range)?;
        field.store(self.bytes(branch.place), unit, distance);
        Ok(())
    }
}

/// A branch with a relocation.
#[derive(Clone, Copy)]
struct Branch {
    place: Place,
    /// The address of `place`.
    at: u32,
    thumb: bool,
    is_call: bool,
    field: Field,
    /// The instruction.
    unit: u32,
}

impl Branch {
    /// The bit that tells Thumb's BL from its BLX.
    const THUMB_KEEPS_SET: u32 = 1 << 12;
    const ARM_BL: u32 = 0xeb00_0000;
    const ARM_BLX: u32 = 0xfa00_0000;

    /// How far pc is ahead of the instruction that reads it.
    fn pc_ahead(self) -> u32 {
        if self.thumb { 4 } else { 8 }
    }

    /// How far past the symbol it goes.
    fn addend(self) -> u32 {
        self.pc_ahead().wrapping_add_signed(self.field.read(self.unit))
    }

    /// The field, instruction and distance that reach `target`, which is odd for Thumb code.
    fn to(self, target: u32) -> Option<(Field, u32, u32)> {
        let (pc, to_thumb) = (self.at.wrapping_add(self.pc_ahead()), target & 1 != 0);
        let (field, unit, from) = match (self.is_call, self.thumb, to_thumb) {
            (false, ..) if self.thumb != to_thumb => return None,
            (false, ..) => (self.field, self.unit, pc),
            (true, true, true) => (self.field, self.unit | Self::THUMB_KEEPS_SET, pc),
            (true, true, false) => (self.field, self.unit & !Self::THUMB_KEEPS_SET, pc & !(WORD as u32 - 1)),
            (true, false, true) => (Field::ARM_EXCHANGE, Self::ARM_BLX, pc),
            (true, false, false) => (Field::ARM_BRANCH, Self::ARM_BL, pc),
        };
        let distance = (target & !1).wrapping_sub(from);
        field.holds(distance).then_some((field, unit, distance))
    }
}
