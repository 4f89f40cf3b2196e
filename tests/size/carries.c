// Arithmetic gives its own flags, and a carry stays in them.
// TEST: asm m4 Oz O2 check:ASM
// TEST: asm a32 O2 check:ASM
// TEST: run all Oz O2 clang:-DMAIN

// ASM-LABEL: difference:
// ASM:      subs r0, r0, r2
// ASM-NEXT: sbc{{s?}} r1, {{(r1, )?}}r3
// ASM-NEXT: bx lr
__attribute__((noinline)) unsigned long long difference(unsigned low, unsigned high, unsigned low2, unsigned high2) {
    unsigned borrow;
    low = __builtin_subc(low, low2, 0, &borrow);
    return (unsigned long long)__builtin_subc(high, high2, borrow, &borrow) << 32 | low;
}

// ASM-LABEL: sum:
// ASM:      adds r0, {{r0, r2|r2, r0}}
// ASM-NEXT: adc
// ASM-NEXT: bx lr
__attribute__((noinline)) unsigned long long sum(unsigned low, unsigned high, unsigned low2, unsigned high2) {
    unsigned carry;
    low = __builtin_addc(low, low2, 0, &carry);
    return (unsigned long long)__builtin_addc(high, high2, carry, &carry) << 32 | low;
}

// ASM-LABEL: checked:
// ASM:     adds
// ASM-NOT: cm{{[np]}}
// ASM:     udf
__attribute__((noinline)) int checked(int a, int b) {
    if (__builtin_add_overflow(a, b, &a)) __builtin_trap();
    return a;
}

__attribute__((noinline)) int order(int a, int b) { return (a > b) - (a < b); }
__attribute__((noinline)) int sign(int x) { return (x > 0) - (x < 0); }

#ifdef MAIN
static volatile int edges[] = {0, 1, -1, 2, 0x7fffffff, -0x7fffffff - 1, -0x7fffffff};

int main(void) {
    for (int i = 0; i < 7; i++) {
        for (int j = 0; j < 7; j++) {
            unsigned a = edges[i], b = edges[j];
            unsigned long long x = (unsigned long long)b << 32 | a, y = (unsigned long long)a << 32 | b;
            long long distance = (long long)edges[i] - edges[j];
            if (difference(a, b, b, a) != x - y || sum(a, b, b, a) != x + y) return 1;
            if (order(a, b) != (int)(distance >> 63 | (distance != 0))) return 2;
        }
        if (sign(edges[i]) != order(edges[i], edges[0])) return 3;
    }
    return checked(edges[4], edges[2]) != 0x7ffffffe;
}
#endif
