//! Prints what `-print-after-all` and `-time-passes` ask for, on standard error.

use std::io::{self, Write};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use thenar::{Explanation, Observer};

/// The total time of each pass, in the order in which they first ran, and what `-explain` asks for.
#[derive(Default)]
pub struct Report {
    times: Mutex<Vec<(&'static str, Duration)>>,
    pub explanation: OnceLock<Explanation>,
}

impl Observer for Report {
    fn printed(&self, pass: &'static str, function: &str, text: &str) {
        // A reader that has seen enough, such as `head`, must not stop the compilation.
        let _ = writeln!(io::stderr(), "; @{function} after {pass}\n{text}");
    }

    fn explained(&self, explanation: &Explanation) {
        self.explanation.get_or_init(|| explanation.clone());
    }

    fn timed(&self, pass: &'static str, time: Duration) {
        let mut totals = self.times.lock().unwrap_or_else(PoisonError::into_inner);
        match totals.iter_mut().find(|(name, _)| *name == pass) {
            Some((_, total)) => *total += time,
            None => totals.push((pass, time)),
        }
    }
}

impl Report {
    /// Prints a table of the times, which are summed over all threads.
    pub fn print_times(self) -> io::Result<()> {
        let totals = self.times.into_inner().unwrap_or_else(PoisonError::into_inner);
        let all: Duration = totals.iter().map(|&(_, time)| time).sum();
        for (pass, time) in totals.into_iter().chain([("total", all)]) {
            let (milliseconds, percent) = (time.as_secs_f64() * 1000.0, time.div_duration_f64(all) * 100.0);
            writeln!(io::stderr(), "{milliseconds:>10.3} ms {percent:>5.1}%  {pass}")?;
        }
        Ok(())
    }
}
