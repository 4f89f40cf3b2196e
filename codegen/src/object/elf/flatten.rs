//! Joins an object's sections in memory, with the contents and relocations that its file would have.

use object::Endianness;
use object::elf;
use object::write::elf::Writer;
use rustc_hash::FxHashMap;

use super::plan::{Base, PlannedRelocation, relocations};
use crate::entity::Table;
use crate::error::{Error, Result};
use crate::object::section::{Contents, SectionId};
use crate::object::symbols::{Definition, EntryId};
use crate::object::{Flat, FlatRelocation, Object, Place, Reference, Region};

/// No region is larger, so that offsets and their sums fit a word.
const MOST_BYTES: u64 = 1 << 31;

/// Appends `size` zeros, and gives their offset.
fn reserve(region: &mut Region, size: u32, align: u32) -> Result<u32> {
    let start = (region.bytes.len() as u64).next_multiple_of(align.into());
    if start + u64::from(size) >= MOST_BYTES {
        return Err(Error::new("the module takes 2 GiB or more of memory"));
    }
    region.bytes.resize(start as usize + size as usize, 0);
    region.align = region.align.max(align);
    Ok(start as u32)
}

impl Object<'_> {
    /// The sections that a program loads. Debug information is left out.
    pub fn flatten(&self) -> Result<Flat> {
        let (mut flat, planned) = (Flat::default(), relocations(self));
        (flat.code.align, flat.data.align) = (1, 1);
        // The unwinder's index must be one run, in the order of the code.
        let mut loaded: Vec<SectionId> =
            self.sections.keys().filter(|&id| self.sections[id].key.has(elf::SHF_ALLOC)).collect();
        loaded.sort_by_key(|&id| {
            let key = &self.sections[id].key;
            (!key.has(elf::SHF_EXECINSTR), key.has(elf::SHF_LINK_ORDER), key.code)
        });
        let mut starts = Table::filled(None, self.sections.len());
        for &id in &loaded {
            starts[id] = Some(self.append_section(&mut flat, id, &planned[id])?);
        }
        let mut common = FxHashMap::default();
        for (id, entry) in self.symbols.entries.entries() {
            if let Definition::Common(align) = entry.definition {
                common.insert(id, Place::Data(reserve(&mut flat.data, entry.size, align)?));
            }
        }

        let place = |section: SectionId, offset| {
            let unloaded =
                || Error::new(format!("the section `{}` is used, but not loaded", self.sections[section].key.name));
            starts[section].map(|start: Place| start.plus(offset)).ok_or_else(unloaded)
        };
        let name = |id: EntryId| [self.symbols.entries[id].name.0, &self.symbols.entries[id].name.1].concat();
        let reference = |id: EntryId| {
            let entry = &self.symbols.entries[id];
            Ok(match entry.definition {
                _ if entry.kind == elf::STT_GNU_IFUNC => {
                    return Err(Error::new(format!("the indirect function `{}` cannot be linked in memory", name(id))));
                }
                Definition::Undefined => Reference::External { name: name(id), weak: entry.binding == elf::STB_WEAK },
                Definition::Common(_) => Reference::Local(common[&id]),
                Definition::Absolute(value) => Reference::Absolute(value),
                Definition::In(section, value) if entry.kind == elf::STT_FUNC => {
                    Reference::Function(place(section, value)?)
                }
                Definition::In(section, value) => Reference::Local(place(section, value)?),
            })
        };
        for &id in &loaded {
            for &PlannedRelocation { offset, kind, base } in planned[id].iter().filter(|it| it.kind.0 != 0) {
                let target = match base {
                    Base::Symbol(entry) => reference(entry)?,
                    Base::Section(section, _) => Reference::Local(place(section, 0)?),
                };
                flat.relocations.push(FlatRelocation { at: place(id, offset)?, kind: kind.0, target });
            }
        }
        for (id, entry) in self.symbols.entries.entries() {
            let is_loaded = !matches!(entry.definition, Definition::In(section, _) if starts[section].is_none());
            if entry.definition != Definition::Undefined && is_loaded && !entry.private {
                flat.symbols.push((name(id), reference(id)?));
            }
        }
        flat.symbols.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(flat)
    }

    fn append_section(&self, flat: &mut Flat, id: SectionId, relocations: &[PlannedRelocation]) -> Result<Place> {
        let section = &self.sections[id];
        if section.key.has(elf::SHF_TLS) {
            return Err(Error::new("a thread-local variable cannot be linked in memory"));
        }
        let is_data = section.key.has(elf::SHF_WRITE) && !section.key.has(elf::SHF_EXECINSTR);
        let region = if is_data { &mut flat.data } else { &mut flat.code };
        let start = reserve(region, section.size, section.align)?;
        if section.key.kind != elf::SHT_NOBITS {
            let mut bytes = Vec::with_capacity(section.size as usize);
            let written =
                self.write_contents(&mut Writer::new(Endianness::Little, false, &mut bytes), section, 0, relocations);
            written.map_err(|error| Error::new(error.to_string()))?;
            region.bytes[start as usize..][..bytes.len()].copy_from_slice(&bytes);
        }
        for piece in &section.pieces {
            if let Contents::Function(index) = piece.contents {
                flat.note_calls(&self.functions[index].code, start + piece.offset);
            }
        }
        let place = if is_data { Place::Data(start) } else { Place::Code(start) };
        flat.sections.push((section.key.name.clone(), place, section.size));
        Ok(place)
    }
}
