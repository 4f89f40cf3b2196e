//! The scopes of a function, inlined calls included, with the code that each covers.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::entity;
use crate::entity::Table;
use crate::error::{Error, Result};
use crate::ir::{MetadataId, Module, SourceLocation};

entity!(
    /// A [`Scope`] of a function.
    ScopeId,
    "scope"
);

/// The function's own scope.
pub(super) const ROOT: ScopeId = ScopeId(0);
/// The most scopes around one place. A longer chain is taken for a cycle.
const MAX_DEPTH: usize = 1 << 18;

/// A place in the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Position {
    pub file: Option<MetadataId>,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Scope {
    pub parent: ScopeId,
    depth: u32,
    /// For an inlined call: the callee, and where it is called.
    pub call: Option<(MetadataId, Position)>,
    /// Offsets in rising order; none is empty.
    pub ranges: SmallVec<(u32, u32), 2>,
}

/// A scope's node, and the location of the call that it is inlined at.
type Key = (MetadataId, Option<MetadataId>);

pub(super) struct Scopes<'a> {
    module: &'a Module<'a>,
    pub all: Table<ScopeId, Scope>,
    /// Each node's scope and file. A node that only changes the file has its parent's scope.
    known: FxHashMap<Key, (ScopeId, Option<MetadataId>)>,
    /// Where the function's body starts.
    pub start: Position,
    /// The nodes that are described even if no code mentions them.
    pub retained: Vec<MetadataId>,
    /// The innermost scope whose last range has no end yet.
    open: ScopeId,
}

impl<'a> Scopes<'a> {
    pub fn new(module: &'a Module<'a>, subprogram: MetadataId) -> Result<Self> {
        let node = module.metadata(subprogram)?;
        let line = Some(node.count("scopeLine")).filter(|&line| line != 0).unwrap_or(node.count("line"));
        let start = Position { file: node.reference("file"), line, column: 0 };
        let root = Scope { ranges: [(0, 0)].into(), ..Scope::default() };
        let known = FxHashMap::from_iter([((subprogram, None), (ROOT, start.file))]);
        let retained = node.list(module, "retainedNodes")?;
        Ok(Scopes { module, all: vec![root].into(), known, start, retained, open: ROOT })
    }

    /// The scope and the position of a `DILocation`.
    pub fn resolve(&mut self, location: MetadataId) -> Result<(ScopeId, Position)> {
        let SourceLocation { line, column, scope, inlined_at } = self.module.source_location(location)?;
        let (scope, file) = self.find((scope, inlined_at))?;
        Ok((scope, Position { file, line, column }))
    }

    /// The scope of a node, if any code is in it.
    pub fn with_code(&mut self, key: Key) -> Result<Option<ScopeId>> {
        Ok(Some(self.find(key)?.0).filter(|&scope| !self.all[scope].ranges.is_empty()))
    }

    fn find(&mut self, mut key: Key) -> Result<(ScopeId, Option<MetadataId>)> {
        let mut chain = Vec::new();
        let mut found = loop {
            if let Some(&found) = self.known.get(&key) {
                break found;
            }
            if chain.len() == MAX_DEPTH {
                return Err(Error::new(format!("the scope `{}` lies within itself", key.0)));
            }
            let node = self.module.metadata(key.0)?;
            let (parent, call) = match (node.kind, node.reference("scope"), key.1) {
                ("DISubprogram", _, Some(at)) => {
                    let call = self.module.source_location(at)?;
                    ((call.scope, call.inlined_at), Some(call))
                }
                ("DILexicalBlock" | "DILexicalBlockFile", Some(parent), _) => ((parent, key.1), None),
                _ => return Err(Error::new(format!("`{}` is no scope of this function", key.0))),
            };
            chain.push((key, node.reference("file"), call, node.kind == "DILexicalBlockFile"));
            key = parent;
        };
        for (key, file, call, only_changes_file) in chain.into_iter().rev() {
            let (parent, outer_file) = found;
            let call = call.map(|call| (key.0, Position { file: outer_file, line: call.line, column: call.column }));
            let scope = Scope { parent, depth: self.all[parent].depth + 1, call, ranges: SmallVec::new() };
            found = (if only_changes_file { parent } else { self.all.add(scope) }, file.or(outer_file));
            self.known.insert(key, found);
        }
        Ok(found)
    }

    /// Puts the code from `offset` on in `scope`. Each call has a higher offset than the last.
    pub fn enter(&mut self, scope: ScopeId, offset: u32) {
        let (mut left, mut entered) = (std::mem::replace(&mut self.open, scope), scope);
        while left != entered {
            if self.all[left].depth >= self.all[entered].depth {
                self.close(left, offset);
                left = self.all[left].parent;
            } else {
                self.all[entered].ranges.push((offset, offset));
                entered = self.all[entered].parent;
            }
        }
    }

    /// Ends every scope with the function's last byte.
    pub fn finish(&mut self, size: u32) {
        self.enter(ROOT, size);
        self.close(ROOT, size);
    }

    fn close(&mut self, scope: ScopeId, offset: u32) {
        let ranges = &mut self.all[scope].ranges;
        let start = ranges.pop().map_or(offset, |range| range.0);
        ranges.extend((start < offset).then_some((start, offset)));
    }
}
