// An innermost loop with a count that is not 0 keeps it in lr, from `dls` or `wls` to `le`.
// TEST: asm m55 clang:-fno-unroll-loops check:ASM
// TEST: asm m55 check:UNROLLED
// TEST: run m55 m85 O1 O2 O3
// TEST: run m55 clang:-fno-unroll-loops
// TEST: reassemble m55
#define ALONE __attribute__((noinline))

// ASM-LABEL: sum:
// ASM:       dls lr,
// ASM-NOT:   subs
// ASM:       le lr, .L
// UNROLLED-LABEL: sum:
// UNROLLED:       le lr, .L
// UNROLLED-LABEL: fill:
ALONE int sum(const int *words, int count) {
  int total = 0;
  for (int at = 0; at < count; at++) total += words[at];
  return total;
}

// ASM-LABEL: fill:
// ASM:       wls lr,
// ASM:       le lr, .L
ALONE void fill(volatile int *port, unsigned count) {
  for (; count; count--) *port = 2;
  *port >>= 1;
  *port += 0, *port += 0;
}

// A count of 0 means 2^32 rounds here, which `le` cannot do.
// ASM-LABEL: find:
// ASM-NOT:   le lr
ALONE const int *find(const int *words, unsigned count) {
  do if (*words++ == 7) break; while (--count);
  return words;
}

// A call needs lr.
// ASM-LABEL: calls:
// ASM-NOT:   le lr
ALONE void calls(volatile int *port, int count) {
  for (int at = 0; at < count; at++) fill(port, 2);
}

// The head is out of the reach of `le`.
// ASM-LABEL: far:
// ASM:       subs{{.*}} lr, lr, #1
// ASM-NEXT:  bne
// ASM-LABEL: crowded:
#define FOUR(x) x x x x
ALONE void far(volatile unsigned *port, int count) {
  for (int at = 0; at < count; at++) { FOUR(FOUR(FOUR(FOUR(*port = *port * 3 + 0x12345; )))) }
}

// Other values are in lr before, in and after the loop.
ALONE int crowded(const volatile int *words, int count) {
  int a = words[0], b = words[1], c = words[2], d = words[3], e = words[4], f = words[5], g = words[6], h = words[7];
  for (int at = 0; at < count; at++) a += *words, b ^= a, c += b, d ^= c, e += d, f ^= e, g += f, h ^= g;
  return a + b + c + d + e + f + g + h;
}

int words[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};

int main(void) {
  volatile int port = 0;
  volatile unsigned twice = 0, once = 0;
  for (int count = -1; count <= 9; count++)
    if (sum(words, count) != (count < 0 ? 0 : count * (count + 1) / 2)) return 1;
  fill(&port, 0);
  if (port != 0) return 2;
  calls(&port, 3);
  far(&twice, 2), far(&once, 1), far(&once, 1);
  return port != 1 || twice != once || find(words, 0) != words + 7 || crowded(words, 0) != 36 || crowded(words, 1) != 76;
}
