// A32 and Thumb functions in one module reach each other by calls, jumps and pointers.
// TEST: run a32 t32-pic r5 O2 Oz
// TEST: run a32 t32-pic lld -function-sections
// TEST: run a32 t32-pic clang:-mlong-calls
// TEST: reassemble a32 t32-pic
#define ARM __attribute__((target("arm"), noinline))
#define THUMB __attribute__((target("thumb"), noinline))

static volatile int one = 1;
static THUMB int thumb_leaf(int x) { return x + one; }
static ARM int arm_leaf(int x) { return 3 * x + one; }
static ARM int arm_jumps(int x) { return x > 0 ? thumb_leaf(x) : x; }
static THUMB int thumb_jumps(int x) { return x > 0 ? arm_leaf(x) : x; }
ARM int arm_calls(int x) { return 2 * thumb_jumps(x); }
THUMB int thumb_calls(int x) { return 5 * arm_jumps(x); }
static int (*volatile table[])(int) = {arm_leaf, thumb_leaf};

int main(void) {
  if (arm_calls(one) != 8 || thumb_calls(one) != 10 || table[0](2) != 7 || table[1](2) != 3) return 1;
  table[0] = thumb_jumps, table[1] = arm_jumps;
  return table[0](2) != 7 || table[1](2) != 3;
}
