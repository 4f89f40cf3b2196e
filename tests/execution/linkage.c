// Both linkers take our objects beside GCC's, and constructors, weak symbols, aliases and TLS work.
// TEST: run all with:linkage.gcc.c
// TEST: run a32 t32-pic lld -function-sections -data-sections with:linkage.gcc.c
// TEST: reassemble all
// CHECK: early middle late main 2 1 7 12
// CHECK-NEXT: destroyed

#include <stdio.h>
#include <stdlib.h>

extern int absent __attribute__((weak));
__attribute__((weak)) int replaced(void) { return 1; }
__attribute__((weak)) int kept(void) { return 1; }
int target = 3;
extern int other_name __attribute__((alias("target")));
__attribute__((common)) int shared;
_Thread_local int per_thread = 5;
void bump(void);

__attribute__((constructor)) static void late(void) { printf("late "); }
__attribute__((constructor(150))) static void early(void) { printf("early "); }
__attribute__((destructor)) static void destroy(void) { puts("destroyed"); }

int main(void) {
  bump();
  printf("main %d %d %d %d\n", replaced(), kept(), other_name + shared, per_thread);
  exit(&absent != 0);
}
