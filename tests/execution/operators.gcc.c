#pragma GCC optimize "wrapv"
#define PREFIX gcc_
#include "operators.h"

#include <stdio.h>

int8_t bytes[8] = {1, -2, 127, -128, 5, -6, 7, -8};
int16_t halves[8] = {1, -2, 32767, -32768, 5, -6, 7, -8};
uint32_t words[4] = {1, 0x80000000, 0xffffffff, 0x12345678};

static const uint32_t values[] = {0,      1,          7,          32,         128,        255,        256,
                                  0x8000, 0x12345678, 0x7fffffff, 0x80000000, 0xdeadbeef, 0xffffff80, 0xffffffff};
enum { COUNT = sizeof values / sizeof *values };

typedef uint64_t Function(uint32_t, uint32_t, uint32_t);

static int differs(const char *name, Function *ours, Function *theirs) {
  for (int i = 0; i < COUNT * COUNT * COUNT; i++) {
    uint32_t a = values[i % COUNT], b = values[i / COUNT % COUNT], c = values[i / COUNT / COUNT];
    if (ours(a, b, c) != theirs(a, b, c))
      return printf("%s(%#x, %#x, %#x) differs\n", name, (unsigned)a, (unsigned)b, (unsigned)c), 1;
  }
  return 0;
}

int main(void) {
  int failed = 0;
#define COMPARE(name, expression) \
  extern Function thenar_##name;  \
  failed |= differs(#name, thenar_##name, gcc_##name);
  EXPRESSIONS(COMPARE)
  return failed;
}
