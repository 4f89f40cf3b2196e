// TEST: run all O0 O2 -function-sections
// TEST: object m4 check:OBJECT
// OBJECT-DAG: .text.fast PROGBITS {{.*}} AX {{.*}} 64
// OBJECT-DAG: .text.kept PROGBITS {{.*}} AXR
// OBJECT-DAG: FUNC LOCAL {{.*}} unnamed
#include <stdint.h>

__attribute__((used)) static void unnamed(void) {}
__attribute__((used, retain)) static void kept(void) {}
__attribute__((section(".text.fast"), noinline)) int first(int x) { return x + 1; }
__attribute__((section(".text.fast"), aligned(64), noinline)) int second(int x) { return first(x) * 3; }

int main(void) {
  volatile uintptr_t address = (uintptr_t)second;
  return address % 64 > 1 || second(1) != 6;
}
