// A handler may be entered with a stack that is aligned to 4 only.
// TEST: run m0 m3 m4 m55 O0 O2 Oz with:m-profile-handler.S
// TEST: run m4 m55 O2 clang:-DSAVE_FP with:m-profile-handler.S
#include <stdint.h>

void call_misaligned(void handler(void));
uintptr_t stack_pointer(void);
static volatile uintptr_t seen = 1;

#ifdef SAVE_FP
// Changes s0, s15 and the rounding mode, and tells whether they survive `handler`.
void change_floats(void);
int keeps_floats(void handler(void));
__attribute__((interrupt_save_fp)) static void float_handler(void) { change_floats(); }
#endif

#pragma clang diagnostic ignored "-Warm-interrupt-vfp-clobber"
__attribute__((interrupt)) static void handler(void) { seen = stack_pointer(); }

int main(void) {
  call_misaligned(handler);
#ifdef SAVE_FP
  if (!keeps_floats(float_handler) || keeps_floats(change_floats)) return 1;
#endif
  return seen % 8;
}
