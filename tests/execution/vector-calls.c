// With NEON or MVE the code is scalar, and vectors still travel as GCC passes them, in both directions.
// TEST: run a9 a15 m85 O0 O2 with:vector-calls.gcc.c
#define SIDE(name) our_##name
#include "vector-calls.h"

Mixed gcc_mixed;
Swapped gcc_swapped;
Variadic gcc_variadic;
int gcc_fails(Mixed *, Swapped *, Variadic *);

int main(void) {
  return our_fails(gcc_mixed, gcc_swapped, gcc_variadic) + 2 * gcc_fails(our_mixed, our_swapped, our_variadic);
}
