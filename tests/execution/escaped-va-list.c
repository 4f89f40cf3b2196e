// A callee finds the caller's `va_list` in memory, so the caller's frame must outlast the call.
// TEST: run all
#include <stdarg.h>

static va_list list;
static volatile int sum;

__attribute__((noinline)) void consume(void) {
  volatile int clutter[8] = {9, 9, 9, 9, 9, 9, 9, 9};
  sum = clutter[0];
  for (int i = 0; i < 5; i++) sum += va_arg(list, int);
}

__attribute__((noinline)) void start(int first, ...) {
  va_start(list, first);
  consume();
}

int main(void) {
  start(0, 1, 20, 300, 4000, 50000);
  return sum != 54330;
}
