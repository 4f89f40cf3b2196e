// Under ROPI, a copy of the program's code and constants works at another address.
// TEST: run m0 m3 m4 O2 Oz clang:-fropi -relocation-model=ropi
#include <stdint.h>

static const int table[] = {3, 5, 8};
static volatile int which = 2;
static uint32_t copy[4096];

static __attribute__((noinline)) int weight(int index) {
  switch (index) {
    case 0: return which + 9;
    case 1: return which * 7;
    case 2: return table[which] << 1;
    case 3: return which ^ 77;
    case 4: return which - 0x12345;
  }
  return 0;
}

static __attribute__((noinline)) int locate(uintptr_t *found) {
  found[0] = (uintptr_t)&table[1], found[1] = (uintptr_t)weight, found[2] = (uintptr_t)&which;
  return weight(which);
}

int main(void) {
  // The program starts at address 0.
  for (volatile uintptr_t word = 1; word < 4096; word++) copy[word] = *(uint32_t *)(4 * word);
  uintptr_t here[3], there[3], shift = (uintptr_t)copy;
  int (*volatile moved)(uintptr_t *) = (int (*)(uintptr_t *))((uintptr_t)locate + shift);
  if (locate(here) != 16 || moved(there) != 16) return 1;
  return there[0] != here[0] + shift || there[1] != here[1] + shift || there[2] != here[2];
}
