// An overrun meets the guard before it reaches a saved register, and a function within its bounds returns.
// TEST: run all O2 Oz clang:-fstack-protector-strong
// TEST: run m0 m4 clang:-fstack-protector-strong clang:-mexecute-only
// TEST: run a32 t32-pic O0 clang:-fstack-protector-all clang:-fPIC -relocation-model=pic
// CHECK: within 3
// CHECK-NEXT: caught
#include <stdio.h>
#include <stdlib.h>

#ifndef __linux__
unsigned __stack_chk_guard = 0x5ec0de00;
#endif

void __stack_chk_fail(void) {
  puts("caught");
  exit(0);
}

static volatile int length = 16;

static __attribute__((noinline)) int fill(void) {
  char buffer[16];
  volatile char *volatile bytes = buffer;
  for (int i = 0; i < length; i++) bytes[i] = 3;
  return bytes[15];
}

int main(void) {
  printf("within %d\n", fill());
  length = 24;
  fill();
  return 1;
}
