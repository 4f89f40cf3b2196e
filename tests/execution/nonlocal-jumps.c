// Values that live across `setjmp` or `__builtin_setjmp` survive the second return, as do the caller's registers.
// TEST: run all O2 Oz
// TEST: run m0 m4 a32 O0
#include <setjmp.h>

#define NOINLINE __attribute__((noinline))
#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11)
#define LOAD(n) int word##n = words[n]; float real##n = reals[n];
#define DIFFERS(n) || word##n != words[n] || real##n != reals[n]
#define NUMBER(n) n + 1,

static volatile int words[] = {EACH(NUMBER)};
static volatile float reals[] = {EACH(NUMBER)};
static jmp_buf library_buffer;
static void *builtin_buffer[5];

static NOINLINE void scramble(void) {
#define BUMP(n) words[n]++, reals[n]++;
  EACH(BUMP)
}

static NOINLINE int leave(int builtin) {
  scramble();
  EACH(LOAD)
  scramble();
#define RESTORE(n) words[n] = word##n - 1, reals[n] = real##n - 1;
  EACH(RESTORE)
  if (builtin == 1) __builtin_longjmp(builtin_buffer, 1);
  if (builtin == 0) longjmp(library_buffer, 1);
  return 1;
}

// The values of the inner block must not take the slots of the outer ones, which look dead there.
#define JUMPER(name, jumped, builtin, bytes) static NOINLINE int name(void) { \
  volatile char room[bytes]; \
  room[0] = 5; \
  EACH(LOAD) \
  if (jumped) return room[0] != 5 EACH(DIFFERS); \
  { scramble(); EACH(LOAD) EACH(RESTORE) return leave(words[builtin] - 1) EACH(DIFFERS); } \
}
JUMPER(by_library, setjmp(library_buffer), 0, 4)
JUMPER(by_builtin, __builtin_setjmp(builtin_buffer), 1, 4)
JUMPER(by_builtin_with_dynamic_stack, __builtin_setjmp(builtin_buffer), 1, words[7])

int main(void) {
  // picolibc's `longjmp` restores no floating-point register, so none may be live here.
  if (by_library()) return 1;
  EACH(LOAD)
  return by_builtin() || by_builtin_with_dynamic_stack() EACH(DIFFERS);
}
