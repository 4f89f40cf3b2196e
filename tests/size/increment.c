// Two 16-bit instructions, and no frame.
// TEST: size 4 m0 m4 Oz
// TEST: asm m0 m4 Oz
// CHECK-LABEL: next:
// CHECK: adds r0, {{(r0, )?}}#1
// CHECK-NEXT: bx lr

int next(int x) { return x + 1; }
