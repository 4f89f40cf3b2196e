// Under pressure, r9 keeps what the platform put there, and frame records form a chain.
// TEST: run m0 m3 m4 a32 t32-pic O2 Oz clang:-ffixed-r9 clang:-fno-omit-frame-pointer clang:-fno-optimize-sibling-calls
#define NOINLINE __attribute__((noinline))
#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13)
#define LOAD(n) int word##n = words[n];
#define ADD(n) +word##n * words[n]

struct Record { struct Record *caller; void *return_address; };
static volatile int words[14] = {1, 2, 3};
static void *volatile expected;

static NOINLINE int inner(void) {
  int kept;
  __asm__ volatile("mov %0, r9" : "=r"(kept));
  struct Record *record = __builtin_frame_address(0);
  return kept != 99 || record->return_address != __builtin_return_address(0) ||
         record->caller->return_address != expected;
}

static NOINLINE int outer(void) {
  expected = __builtin_return_address(0);
  EACH(LOAD)
  int failed = inner();
  return 100 * failed EACH(ADD);
}

int main(void) {
  int old;
  __asm__ volatile("mov %0, r9\n mov r9, %1" : "=&r"(old) : "r"(99) : "memory");
  int sum = outer();
  __asm__ volatile("mov r9, %0" : : "r"(old) : "memory");
  return sum != 14;
}
