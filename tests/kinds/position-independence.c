// Runs a copy of the code with a copy of the data, while the originals hold other values.
// GNU ld lacks the relocations for RWPI, so this runs on Linux, where lld links.
// TEST: run a32 O0 O2 Oz lld clang:-fropi clang:-frwpi -relocation-model=ropi-rwpi with:position-independence.gcc.c
// TEST: run a32 O2 Oz lld clang:-mthumb clang:-fropi clang:-frwpi -relocation-model=ropi-rwpi with:position-independence.gcc.c
// TEST: reassemble m0 m4 O2 Oz clang:-fropi clang:-frwpi -relocation-model=ropi-rwpi
#define MOVED __attribute__((section("moved_code"), noinline))

__attribute__((section("moved_constants"))) const int table[3] = {10, 20, 30};
int counters[2] = {1, 2};

MOVED static int twice(int x) { return 2 * x; }

MOVED int step(int index, const void **addresses) {
  int (*volatile indirect)(int) = twice;
  addresses[0] = &table[1];
  addresses[1] = &counters[1];
  addresses[2] = (const void *)indirect;
  switch (index) {
  case 0: counters[0] += 5; break;
  case 1: counters[1] += indirect(((const volatile int *)table)[index]); break;
  case 2: counters[0] ^= 9; break;
  case 3: counters[1] *= 7; break;
  case 4: counters[1] = 0; break;
  }
  return counters[1];
}
