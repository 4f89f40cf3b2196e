// Unwinds by force through frames of every shape, with libgcc alone. Each clean-up checks its frame's values.
// TEST: run m0 m3 m4 m55 O0 O2 Oz clang:-fexceptions link:-Tpicolibcpp.ld
// TEST: run m0 m4 O2 clang:-fexceptions clang:-fno-omit-frame-pointer link:-Tpicolibcpp.ld
// TEST: reassemble m0 m4 O0 Oz clang:-fexceptions
#include <stdarg.h>
#include <stdlib.h>
#include <unwind.h>

#define FRAME __attribute__((noinline)) static void
#define GUARD(number) __attribute__((cleanup(check))) int guard = number

static volatile int one = 1, next;
static volatile float half = 0.5f;

static void check(int *number) {
  if (*number != next++) exit(1);
  if (*number == 6) exit(0);
}

static _Unwind_Reason_Code go_on(int version, _Unwind_Action actions, _Unwind_Exception_Class class,
                                 _Unwind_Exception *exception, struct _Unwind_Context *context, void *argument) {
  return _URC_NO_REASON;
}

FRAME start(void) {
  static _Unwind_Exception exception;
  GUARD(0);
  _Unwind_ForcedUnwind(&exception, go_on, 0);
  exit(2);
}

FRAME busy(void) {
  int a = one, b = one, c = one, d = one, e = one, f = one, g = one, h = one;
  float p = half, q = half, r = half;
  start();
  one = a, one = b, one = c, one = d, one = e, one = f, one = g, one = h, half = p, half = q, half = r;
}

FRAME large(void) {
  GUARD(one);
  volatile char bytes[70000];
  bytes[one] = 0;
  busy();
}

FRAME dynamic(void) {
  GUARD(one + 1);
  volatile char bytes[one * 40];
  bytes[one] = 0;
  large();
}

FRAME variadic(int count, ...) {
  va_list list;
  va_start(list, count);
  GUARD(va_arg(list, int));
  dynamic();
}

FRAME aligned(void) {
  GUARD(one + 3);
  _Alignas(64) volatile char bytes[8];
  bytes[one] = 0;
  variadic(1, 3);
}

FRAME floats(void) {
  float p = half, q = half * 9;
  GUARD(one + 4);
  aligned();
  half = p + q;
}

int main(void) {
  GUARD(one + 5);
  floats();
  exit(3);
}
