//! How a caller watches the passes. The library itself prints nothing.

use std::time::{Duration, Instant};

use thenar_codegen::explain::Explanation;

use crate::options::Options;

/// Receives what [`Options::print_after_all`] and [`Options::time_passes`] ask for. `()` ignores both.
pub trait Observer: Sync {
    /// `text` shows `function` after `pass`. Functions come one at a time, in the module's order.
    fn printed(&self, _pass: &'static str, _function: &str, _text: &str) {}

    /// Why the function that [`Options::explain`] names gets its instructions. Any thread may call this.
    fn explained(&self, _explanation: &Explanation) {}

    /// One run of `pass` took `time`. Any thread may call this.
    fn timed(&self, _pass: &'static str, _time: Duration) {}
}

impl Observer for () {}

/// Measures passes that run one after another on one thread.
pub(crate) struct Stopwatch<'a> {
    observer: &'a dyn Observer,
    since: Option<Instant>,
}

impl<'a> Stopwatch<'a> {
    pub fn start(options: &Options, observer: &'a dyn Observer) -> Self {
        Stopwatch { observer, since: options.time_passes.then(Instant::now) }
    }

    /// Reports the time since the start or the last lap as that of `pass`.
    #[inline]
    pub fn lap(&mut self, pass: &'static str) {
        if let Some(since) = &mut self.since {
            self.observer.timed(pass, since.elapsed());
            *since = Instant::now();
        }
    }
}
