//! Times Thenar and Cranelift from the first call of the builder to machine code, on one thread.
//!
//! Without arguments it compares them, and then times a first function. `passes [SHAPE]` shows where Thenar's time goes.

mod shapes;
mod with_cranelift;
mod with_thenar;

use std::hint::black_box;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use shapes::SHAPES;
use thenar::options::OptLevel;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const ROUNDS: usize = 61;
/// A round compiles about so many loops, or so many functions without any.
const LOOPS_IN_A_ROUND: usize = 30;

fn main() -> Result<()> {
    match std::env::args().nth(1).as_deref() {
        None => [OptLevel::O2, OptLevel::O0].into_iter().try_for_each(compare).and_then(|()| time_first_function()),
        Some("passes") => passes(std::env::args().nth(2)),
        Some("first") => {
            let start = Instant::now();
            black_box(with_thenar::Compiler::new(OptLevel::O2, None)?.compile(0)?);
            let time = start.elapsed();
            println!("{}", microseconds(time));
            Ok(())
        }
        Some(other) => Err(format!("unknown argument `{other}`").into()),
    }
}

fn microseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}

/// The least and the median.
fn summary(mut times: Vec<f64>) -> (f64, f64) {
    times.sort_by(f64::total_cmp);
    (times[0], times[times.len() / 2])
}

fn repeats(loops: usize) -> usize {
    LOOPS_IN_A_ROUND.div_ceil(loops.max(1))
}

/// The microseconds that one function takes.
fn round(loops: usize, mut compile: impl FnMut(usize) -> Result<usize>) -> Result<f64> {
    let start = Instant::now();
    for _ in 0..repeats(loops) {
        black_box(compile(black_box(loops))?);
    }
    Ok(microseconds(start.elapsed()) / repeats(loops) as f64)
}

/// The two take turns, so that both meet the same load on the machine.
fn compare(level: OptLevel) -> Result<()> {
    let (mut thenar, mut cranelift) = (with_thenar::Compiler::new(level, None)?, with_cranelift::Compiler::new()?);
    println!(
        "Microseconds for one function, with Thenar at {level:?}: the least (and the median) of {ROUNDS} rounds.\n"
    );
    println!("| Function | Thenar | Cranelift | Cranelift / Thenar | Bytes of Thumb-2 | Bytes of AArch64 |");
    println!("|---|---|---|---|---|---|");
    for (name, loops) in SHAPES {
        let (our_bytes, their_bytes) = (thenar.compile(loops)?, cranelift.compile(loops)?);
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            ours.push(round(loops, |loops| thenar.compile(loops))?);
            theirs.push(round(loops, |loops| cranelift.compile(loops))?);
        }
        let (ours, theirs) = (summary(ours), summary(theirs));
        let times = format!("{:.1} ({:.1}) | {:.1} ({:.1})", ours.0, ours.1, theirs.0, theirs.1);
        println!(
            "| {name} | {times} | {:.2} ({:.2}) | {our_bytes} | {their_bytes} |",
            theirs.0 / ours.0,
            theirs.1 / ours.1
        );
    }
    println!();
    Ok(())
}

/// Each time is that of a new process, whose first act it is.
fn time_first_function() -> Result<()> {
    let time = |_| -> Result<f64> {
        let output = Command::new(std::env::current_exe()?).arg("first").output()?;
        Ok(String::from_utf8(output.stdout)?.trim().parse()?)
    };
    let (least, median) = summary((0..ROUNDS).map(time).collect::<Result<_>>()?);
    println!("A target and its first tiny function, in a new process: {least:.0} ({median:.0})");
    Ok(())
}

#[derive(Default)]
struct Passes(Mutex<Vec<(&'static str, f64)>>);

impl thenar::Observer for Passes {
    fn timed(&self, pass: &'static str, time: Duration) {
        self.0.lock().expect("nothing panics with the lock").push((pass, microseconds(time)));
    }
}

fn passes(only: Option<String>) -> Result<()> {
    for (name, loops) in SHAPES.into_iter().filter(|shape| only.as_ref().is_none_or(|only| only == shape.0)) {
        let passes = Arc::new(Passes::default());
        let mut thenar = with_thenar::Compiler::new(OptLevel::O2, Some(passes.clone()))?;
        let whole = summary((0..ROUNDS).map(|_| round(loops, |loops| thenar.compile(loops))).collect::<Result<_>>()?).0;
        let times = passes.0.lock().expect("nothing panics with the lock");
        println!("{name}: {whole:.1} microseconds; the least time of each pass");
        let mut rest = whole;
        for &(pass, _) in &times[..times.len() / (ROUNDS * repeats(loops))] {
            let least = summary(times.iter().filter(|row| row.0 == pass).map(|row| row.1).collect()).0;
            println!("{least:>10.1} {:>3.0}%  {pass}", least / whole * 100.0);
            rest -= least;
        }
        println!("{rest:>10.1} {:>3.0}%  the builder and the rest", rest / whole * 100.0);
    }
    Ok(())
}
