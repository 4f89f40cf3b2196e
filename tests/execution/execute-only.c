// Execute-only code holds no data and reads none through pc, and long calls name no function in a `bl`.
// TEST: run m0 m23 m4 m7 O2 Oz clang:-mexecute-only clang:-mlong-calls
// TEST: asm m0 m23 m4 m7 O2 Oz clang:-mexecute-only clang:-mlong-calls check:PURE
// PURE-LABEL: choose:
// PURE-NOT: {{\.long|\.short|\.byte|ldr.*\.L|\[pc|tb[bh]|bl[[:space:]][a-z_]}}
// PURE: .size choose
static volatile int word = 3;
static volatile float single = 2.0f;
static volatile double wide = 4.0;

__attribute__((noinline)) int far(int x) { return x + word; }

__attribute__((noinline)) int choose(int which) {
  volatile char large[5000];
  large[4999] = 1;
  switch (which) {
    case 0: return word ^ 0x12345678;
    case 1: return single * 1234.5f;
    case 2: return wide * 1000.25;
    case 3: return far(large[4999]) + 1;
    case 4: return word > 2 ? 0x7654321 : 77;
    case 5: return "constant"[word];
  }
  return -1;
}

int main(void) {
  static const int results[] = {0x1234567b, 2469, 4001, 5, 0x7654321, 's', -1};
  for (volatile int which = 0; which < 7; which++) {
    if (choose(which) != results[which]) return 1 + which;
  }
  return 0;
}
