// The hook finds the function's return address on the stack, also after a call and when lr has held other values.
// TEST: run all O0 O2 Oz with:profiler-hook.S
// TEST: asm m0 m4 a32 O0 O2 check:ASM
// ASM-LABEL: after_a_call:
// ASM:      {{push(.w)? \{lr\}|str(.w)? lr, \[sp, #-4\]!}}
// ASM-NEXT: bl __gnu_mcount_nc
#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12)
#define LOAD(n) int word##n = words[n];
#define ADD(n) +word##n * words[n]

void hook(void) __asm__("llvm.arm.gnu.eabi.mcount");
void *volatile seen;
static volatile int words[13] = {1, 2, 3};

__attribute__((noinline)) int at_entry(int a, int b, int c, int d, int e) {
  hook();
  return (seen == __builtin_return_address(0)) + a - b + c * d + e;
}

__attribute__((noinline)) int after_a_call(void) {
  EACH(LOAD)
  int first = at_entry(words[0], 2, 3, 4, 5);
  hook();
  return (seen == __builtin_return_address(0)) + first EACH(ADD);
}

int main(void) { return after_a_call() != 1 + 17 + 14; }
