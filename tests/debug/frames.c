// At every instruction of every kind of frame, prologues and epilogues included, a backtrace reaches `main`.
// TEST: debug m0 m4 a32 O0 O2 Oz

#include <stdarg.h>

#define NOINLINE __attribute__((noinline))
volatile int sink, one = 1;
volatile float float_sink;

NOINLINE int leaf(volatile int *word) { return *word; }

NOINLINE int large(int x) {
  volatile int words[1200];
  words[0] = words[1199] = x;
  return leaf(words) + words[1199];
}

NOINLINE int dynamic(int count) {
  int words[count];
  words[0] = count;
  return leaf(words) + count;
}

NOINLINE int aligned(int x) {
  _Alignas(64) int word = x;
  return leaf(&word) + x;
}

NOINLINE int variadic(int first, ...) {
  va_list rest;
  va_start(rest, first);
  int second = va_arg(rest, int);
  va_end(rest);
  return leaf(&one) + first + second;
}

NOINLINE int early(int x) {
  if (x > 1) return x;
  return leaf(&one) + leaf(&sink);
}

NOINLINE int floats(void) {
  float kept = float_sink;
  sink = leaf(&one);
  float_sink = kept;
  return 0;
}

NOINLINE int cases(int x) {
  switch (x) {
  case 0: sink = 4; break;
  case 1: sink = leaf(&one); break;
  case 2: sink = one; break;
  case 3: one = sink; break;
  case 4: return early(x);
  }
  return leaf(&sink);
}

NOINLINE int all(void) {
  return large(one) + dynamic(one) + aligned(one) + variadic(one, 2) + early(one) + early(one + 1) + floats() + cases(one) + cases(one + 3);
}

int main(void) {
  sink = all();
  return 0;
}

// GDB: break *all
// GDB: continue
// GDB: set $return = $lr & ~1
// GDB: set $stack = $sp
// GDB: set $kept = $r4 ^ $r5 * 3 ^ $r6 * 5 ^ $r7 * 7
// GDB: set $steps = 0
// GDB: set $wrong = 0
// GDB: while $pc != $return
// GDB:   select-frame function main
// GDB:   set $wrong += $pc != $return || $sp != $stack || $kept != ($r4 ^ $r5 * 3 ^ $r6 * 5 ^ $r7 * 7)
// GDB:   set $steps += 1
// GDB:   select-frame 0
// GDB:   stepi
// GDB:   select-frame 0
// GDB: end
// GDB: printf "wrong: %d, walked: %d\n", $wrong, $steps > 100
// CHECK: wrong: 0, walked: 1
