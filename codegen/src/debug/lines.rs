//! The rows of a function's line table, which also give the scopes their code.

use super::Code;
use super::scopes::{Position, ROOT, Scopes};
use crate::error::Result;
use crate::mir::Origin;

/// The position of the code from an offset on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Row {
    pub offset: u32,
    pub position: Position,
    /// A breakpoint on its line belongs here.
    pub is_statement: bool,
    /// A breakpoint on the function belongs here.
    pub ends_prologue: bool,
}

/// Code without a location takes that of the code before it in its run, or else after it. Code that several places
/// share, and a run without any location, has line 0.
pub(super) fn rows(code: &Code<'_>, scopes: &mut Scopes<'_>) -> Result<Vec<Row>> {
    let (insts, offsets) = (&code.layout.line.insts, &code.layout.offsets);
    let mut rows = Vec::with_capacity(insts.len() / 2 + 1);
    let mut last = Row { offset: 0, position: scopes.start, is_statement: true, ends_prologue: false };
    let (mut in_prologue, mut current) = (true, None);
    for run in code.flow.runs.iter() {
        let run = run.start.max(code.body_start)..run.end;
        for index in run.clone() {
            let origin = insts[index].origin;
            let location = match code.notes.location(origin) {
                None if in_prologue => continue,
                None if origin == Origin::NONE => None,
                None if index != run.start => continue,
                None => insts[run.clone()].iter().find_map(|inst| code.notes.location(inst.origin)),
                location => location,
            };
            if location == current && location.is_some() {
                continue;
            }
            current = location;
            let resolved = location.map(|location| scopes.resolve(location)).transpose()?;
            let (scope, mut position) = resolved.unwrap_or((ROOT, Position::default()));
            if position.line == 0 {
                if in_prologue {
                    continue;
                }
                position = Position { file: last.position.file, ..Position::default() };
            }
            let offset = offsets[index];
            scopes.enter(scope, offset);
            let ends_prologue = std::mem::take(&mut in_prologue);
            if position != last.position || ends_prologue {
                let is_new_line = (position.file, position.line) != (last.position.file, last.position.line);
                let is_statement = position.line != 0 && (ends_prologue || is_new_line);
                rows.push(std::mem::replace(&mut last, Row { offset, position, is_statement, ends_prologue }));
            }
        }
    }
    rows.push(last);
    scopes.finish(offsets[insts.len()]);
    Ok(rows)
}
