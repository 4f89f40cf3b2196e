//! Assembles the routines, and puts them and the functions in the order of the object.

use thenar_codegen::entity::Entity;
use thenar_codegen::error::Result;
use thenar_codegen::ir::GlobalId;
use thenar_codegen::object::CompiledFunction;

use super::{Next, Sharing};
use crate::finish;
use crate::options::FileType;
use crate::pipeline::Job;

impl Sharing {
    /// `functions`, which are those of `jobs`, each behind what runs into it; and then the other routines.
    pub fn arrange(self, jobs: &[Job<'_>], functions: Vec<CompiledFunction>) -> Result<Vec<CompiledFunction>> {
        // Each piece has the index of the function that it belongs with, and its rank there.
        const ROUTINE: u8 = 0;
        const ALIAS: u8 = 1;
        const FUNCTION: u8 = 2;
        let mut pieces: Vec<_> = functions.into_iter().enumerate().map(|(at, it)| ((at, FUNCTION), it)).collect();
        for (alias, function) in self.aliases {
            (pieces[alias].0, pieces[alias].1.falls_through) = ((function, ALIAS), true);
        }
        let mut chain = pieces.len();
        for (number, routine) in self.routines.into_iter().enumerate() {
            let Job { module, subtarget, options, .. } = jobs[routine.user];
            // Labels are told apart by a number that no global has.
            let owner = GlobalId::new(module.globals.len() + number);
            let with_text = options.file_type == FileType::Assembly;
            let code = finish::assemble(routine.linear, subtarget, module, owner, with_text)?;
            let (shared, falls_through) = (Some(number as u32), routine.next != Next::Anything);
            pieces.push((
                (jobs.len(), ROUTINE),
                CompiledFunction { shared, falls_through, ..jobs[routine.user].compiled(code) },
            ));
            if let Next::Function(function) = routine.next {
                pieces[chain..].iter_mut().for_each(|piece| piece.0.0 = function);
            }
            if routine.next != Next::Routine {
                chain = pieces.len();
            }
        }
        pieces.sort_by_key(|piece| piece.0);
        Ok(pieces.into_iter().map(|piece| piece.1).collect())
    }
}
