// At -Oz clang tests a loop at its head. The way in knows the outcome, so the test moves to the foot.
// TEST: size 18 m0 m4 Oz
// TEST: asm m4 Oz
// CHECK:      ldrb
// CHECK:      cmp {{r[0-3]}}, #60
// CHECK-NEXT: bne
// CHECK-NEXT: bx lr

int sum(const unsigned char *bytes) {
    int total = 0;
    for (int i = 0; i < 60; i++) total += bytes[i];
    return total;
}
