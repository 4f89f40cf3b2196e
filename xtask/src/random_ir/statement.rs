//! Random statements and control flow. Every access is within its array, and every loop ends.

use super::types::{Type, pick};
use super::{ARRAY_BYTES, Counter, Writer, emit, put};

/// The most bytes that one access or copy touches.
const LONGEST_ACCESS: u32 = 80;
/// Counters lie between zero and this.
const MOST_COUNTED: i32 = 24;

impl Writer<'_> {
    pub(super) fn statements(&mut self, nesting: u32) {
        for _ in 0..self.rng.u32(1..=2 + nesting) {
            self.statement(nesting);
        }
    }

    fn statement(&mut self, nesting: u32) {
        let depth = self.rng.u32(..=self.depth);
        match self.rng.u32(..24) {
            0..3 if nesting > 0 => self.choice(nesting - 1),
            3 | 4 if nesting > 0 => self.counted_loop(nesting - 1),
            5..8 => {
                let ty = Some(self.some_type()).filter(|ty| ty.is_int() && ty.lane_bits().is_multiple_of(8));
                let ty = ty.unwrap_or(Type::WORD);
                let (value, (address, align)) = (self.operand(ty, depth), self.address(ty.bits() / 8));
                put!(self, "store {ty} {value}, ptr {address}, align {align}");
            }
            8 if self.rng.bool() => self.copy(),
            9 => self.neighbours(),
            10 | 11 if !self.callees.is_empty() => {
                let callee = self.rng.usize(..self.callees.len());
                let result = self.call(callee, "");
                self.assign(&result, self.callees[callee].result);
            }
            12..15 => {
                let ty = self.some_type();
                let value = self.value(ty, depth);
                self.observe(&value, ty);
            }
            _ => {
                let ty = self.some_type();
                let value = self.operand(ty, depth);
                self.assign(&value, ty);
            }
        }
    }

    /// Puts a value in a variable of its type, or else in the checksum.
    fn assign(&mut self, value: &str, ty: Type) {
        let fitting: Vec<_> = (0..self.variables.len()).filter(|&index| self.variables[index] == ty).collect();
        match self.rng.choice(fitting) {
            Some(index) => put!(self, "store {ty} {value}, ptr %variable{index}"),
            None => self.observe(value, ty),
        }
    }

    /// Mixes a value into the checksum.
    pub(super) fn observe(&mut self, value: &str, ty: Type) {
        let (digest, sum) = (self.digest(value, ty), emit!(self, "load i32, ptr {}", self.checksum));
        let scaled = emit!(self, "mul i32 {sum}, 33");
        let sum = emit!(self, "add i32 {scaled}, {digest}");
        put!(self, "store i32 {sum}, ptr {}", self.checksum);
    }

    pub(super) fn call(&mut self, callee: usize, marker: &str) -> String {
        let signature = &self.callees[callee];
        let argument = |&(ty, extension): &(Type, &str)| format!("{ty} {extension} {}", self.operand(ty, 1));
        let arguments: Vec<_> = signature.params.iter().map(argument).collect();
        let arguments = arguments.join(", ");
        emit!(self, "{marker}call {} {} @f{callee}(ptr %array, {arguments})", signature.convention, signature.result)
    }

    /// The address of so many bytes, and its alignment.
    pub(super) fn address(&mut self, bytes: u32) -> (String, u32) {
        let (base, mut align) = (pick(self.rng, &self.arrays), bytes.next_power_of_two().min(8));
        if self.one_in(6) {
            align = align.min(pick(self.rng, &[1, 2, 4]));
        }
        let element = format!("[{align} x i8]");
        let (index, most_bytes) = match self.rng.choice(&self.counters).cloned() {
            Some(Counter { ty, name }) if !self.one_in(4) => {
                let factor = pick(self.rng, &[1, 1, 1, 2, 3]);
                let scaled = if factor == 1 { name } else { emit!(self, "mul nsw {ty} {name}, {factor}") };
                (self.convert(&scaled, ty, Type::WORD), MOST_COUNTED as u32 * factor * align)
            }
            _ if self.one_in(3) => {
                let word = self.value(Type::WORD, 1);
                (emit!(self, "and i32 {word}, 63"), 63 * align)
            }
            _ => ("0".to_owned(), 0),
        };
        let room = pick(self.rng, &[1, 16, 64, 160, ARRAY_BYTES - LONGEST_ACCESS - most_bytes]);
        let offset = self.rng.u32(..room) / align * align;
        let indexed = if most_bytes == 0 {
            base.to_owned()
        } else {
            emit!(self, "getelementptr inbounds {element}, ptr {base}, i32 {index}")
        };
        (emit!(self, "getelementptr inbounds i8, ptr {indexed}, i32 {offset}"), align)
    }

    fn copy(&mut self) {
        let any = self.rng.u32(1..=LONGEST_ACCESS);
        let bytes = pick(self.rng, &[3, 4, 7, 8, 12, 16, 24, any]);
        let (to, align) = self.address(bytes);
        if self.one_in(3) {
            let byte = self.operand(Type::int(8), 0);
            return put!(self, "call void @llvm.memset(ptr align {align} {to}, i8 {byte}, i32 {bytes}, i1 0)");
        }
        let (name, (from, from_align)) =
            if self.rng.bool() { ("memmove", self.address(bytes)) } else { ("memcpy", ("@initial".to_owned(), 8)) };
        put!(self, "call void @llvm.{name}(ptr align {align} {to}, ptr align {from_align} {from}, i32 {bytes}, i1 0)");
    }

    /// Loads and stores close to each other, which invite merging.
    fn neighbours(&mut self) {
        let ((base, align), ty) = (self.address(32), Type::int(pick(self.rng, &[8, 16, 32, 32, 32])));
        let (mut stores, align) = (self.rng.bool(), align.min(ty.bits() / 8));
        for position in 0..self.rng.u32(2..6) {
            let index = if self.one_in(5) { self.rng.u32(..6) } else { position };
            let address = emit!(self, "getelementptr inbounds {ty}, ptr {base}, i32 {index}");
            stores ^= self.one_in(6);
            if stores {
                let value = self.operand(ty, 0);
                put!(self, "store {ty} {value}, ptr {address}, align {align}");
            } else {
                let value = emit!(self, "load {ty}, ptr {address}, align {align}");
                self.assign(&value, ty);
            }
        }
    }

    fn label(&mut self) -> String {
        self.names += 1;
        format!("b{}", self.names)
    }

    /// An `if` or a `switch`, whose arms may fall into the next or end alike.
    fn choice(&mut self, nesting: u32) {
        let count = pick(self.rng, &[1, 1, 1, 2, 2, 2, 3, 6]);
        let labels: Vec<_> = (0..=count).map(|_| self.label()).collect();
        self.branch(if count == 2 { &labels[..2] } else { &labels });
        let (dominating, ending) = (self.recent.len(), self.one_in(3).then(|| self.rng.u64(..)));
        for arm in 0..count {
            put!(self, "{}:", labels[arm]);
            self.statements(if count > 2 { 0 } else { nesting });
            self.recent.truncate(dominating);
            if let Some(seed) = ending {
                let saved = std::mem::replace(self.rng, fastrand::Rng::with_seed(seed));
                self.statement(0);
                *self.rng = saved;
                self.recent.truncate(dominating);
            }
            let next = if self.one_in(5) { arm + 1 } else { count };
            put!(self, "br label %{}", labels[next]);
        }
        put!(self, "{}:", labels[count]);
    }

    /// Ends the block with a choice among two or more labels.
    fn branch(&mut self, labels: &[String]) {
        if let [a, b] = labels {
            let test = self.condition(Type::BOOL, self.depth.min(1));
            return put!(self, "br i1 {test}, label %{a}, label %{b}");
        }
        let (ty, span) = (Type::int(pick(self.rng, &[8, 13, 32, 32, 32, 64])), pick(self.rng, &[8, 16, 32, 64]));
        let (first, sparseness) = (pick(self.rng, &[0, 0, 1, -5, 60, -70]), self.rng.u32(1..5));
        let value = self.value(ty, 1);
        let value = emit!(self, "and {ty} {value}, {}", span - 1);
        let value = emit!(self, "add {ty} {value}, {}", first - 2);
        put!(self, "switch {ty} {value}, label %{} [", pick(self.rng, labels));
        for case in first..first + span - 4 {
            if self.one_in(sparseness) {
                put!(self, "  {ty} {case}, label %{}", pick(self.rng, labels));
            }
        }
        put!(self, "]");
    }

    fn counted_loop(&mut self, nesting: u32) {
        let ty = Type::int(pick(self.rng, &[8, 16, 32, 32, 32, 32, 64]));
        let (step, low) = (pick(self.rng, &[1, 1, 1, 2, 3]), pick(self.rng, &[0, 0, 0, 1, 5]));
        let extra = if self.rng.bool() {
            self.rng.u32(..4).to_string()
        } else {
            let value = self.value(ty, 0);
            emit!(self, "and {ty} {value}, 3")
        };
        let span = emit!(self, "mul nuw nsw {ty} {extra}, {step}");
        let high = emit!(self, "add nuw nsw {ty} {span}, {}", low + step);
        let (start, end, step, tests) = match self.one_in(3) {
            true => (high, low.to_string(), -step, ["ne", "sgt", "ugt"]),
            false => (low.to_string(), high, step, ["ne", "slt", "ult"]),
        };
        let [before, head, latch, exit] = [(); 4].map(|()| self.label());
        put!(self, "br label %{before}\n{before}:\n  br label %{head}\n{head}:");
        let name = emit!(self, "phi {ty} [{start}, %{before}], [%{latch}.next, %{latch}]");
        self.counters.push(Counter { ty, name: name.clone() });
        self.recent.push((ty, name.clone()));
        let dominating = self.recent.len();
        self.statements(nesting);
        if self.one_in(4) {
            self.branch(&[exit.clone(), latch.clone()]);
        } else {
            put!(self, "br label %{latch}");
        }
        self.counters.pop();
        self.recent.truncate(dominating);
        let flags = pick(self.rng, &["", "nsw", if step > 0 { "nuw nsw" } else { "nsw" }]);
        put!(self, "{latch}:\n  %{latch}.next = add {flags} {ty} {name}, {step}");
        let again = emit!(self, "icmp {} {ty} %{latch}.next, {end}", pick(self.rng, &tests));
        put!(self, "br i1 {again}, label %{head}, label %{exit}\n{exit}:");
    }

    /// Blocks that jump anywhere among themselves while fuel lasts, and at last to `end`.
    pub(super) fn tangle(&mut self, count: usize) {
        let labels: Vec<_> = (0..count).map(|_| self.label()).chain(["end".to_owned()]).collect();
        let dominating = self.recent.len();
        put!(self, "br label %{}", labels[0]);
        for (index, label) in labels[..count].iter().enumerate() {
            put!(self, "{label}:");
            self.statements(1);
            let (fuel, wander) = (emit!(self, "load i32, ptr %fuel"), self.label());
            let less = emit!(self, "add i32 {fuel}, -1");
            let has_fuel = emit!(self, "icmp sgt i32 {less}, 0");
            put!(self, "store i32 {less}, ptr %fuel");
            put!(self, "br i1 {has_fuel}, label %{wander}, label %{}\n{wander}:", labels[index + 1]);
            let targets: Vec<_> = (0..pick(self.rng, &[2, 2, 2, 4])).map(|_| pick(self.rng, &labels)).collect();
            self.branch(&targets);
            self.recent.truncate(dominating);
        }
        put!(self, "end:");
    }
}
