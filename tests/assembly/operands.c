// Constraints and modifiers, on every instruction set.
// TEST: run all O0 O2
// TEST: reassemble m0 m4 a32 t32-pic
#define CHECK(condition) if (!(condition)) return __LINE__
#define OPAQUE __attribute__((noinline))

OPAQUE int tied(int a, int b) {
    __asm__("adds %0, %0, %1" : "+l"(a) : "l"(b) : "cc");
    return a;
}

OPAQUE int tied_and_read(int a) {
    int sum;
    __asm__("adds %0, #1\n adds %0, %0, %2" : "=&l"(sum) : "0"(a), "l"(a) : "cc");
    return sum + a;
}

OPAQUE int early(int a, int b) {
    int result;
    __asm__("movs %0, #1; adds %0, %1; adds %0, %2" : "=&l"(result) : "l"(a), "l"(b) : "cc");
    return result;
}

OPAQUE int immediates(void) {
    int a, b;
    __asm__("movs %0, %2\n movs %1, #%c3 + (%B4 & 3)" : "=l"(a), "=l"(b) : "I"(200), "n"(40), "i"(2) : "cc");
    return a + b;
}

OPAQUE int memory(int *from) {
    int copy, scratch;
    __asm__("ldr %1, %2\n str %1, %0" : "=m"(copy), "=&l"(scratch) : "Q"(from[1]));
    return copy;
}

OPAQUE int variables(int a, int b) {
    register int first __asm__("r2") = a;
    register int second __asm__("r0") = b;
    int other;
    __asm__("subs r2, r2, r0\n movs %1, #7" : "+r"(first), "=l"(other) : "r"(second) : "cc");
    return first * other + a;
}

OPAQUE unsigned long long pair(unsigned long long a, unsigned long long b) {
    __asm__("adds %Q0, %Q0, %Q1\n adcs %R0, %H1" : "+&r"(a) : "r"(b) : "cc");
    return a;
}

OPAQUE int clobbers(int a, int b, int c, int d) {
    __asm__ volatile("movs r0, #0; mov r1, r0; mov r2, r0; mov r4, r0; mov r8, r0; mov ip, r0; mov lr, r0"
                     ::: "r0", "r1", "r2", "r4", "r8", "r12", "lr", "cc");
    return a + b * c - d;
}

OPAQUE int narrow(int a) {
    signed char byte;
    __asm__("mov %0, %1" : "=r"(byte) : "r"(a));
    return byte;
}

OPAQUE int alternatives(int a) {
    int result;
    __asm__("movs %0, %1" : "=l,l"(result) : "I,l"(a) : "cc");
    return result;
}

OPAQUE double empty(double a, long long b) {
    __asm__ volatile("" : "+g"(a), "+r"(b) : "g"(5), "m"(b) : "memory");
    return a + (int)b;
}

OPAQUE int stack_pointer(void) {
    register char *sp __asm__("sp");
    char local;
    __asm__ volatile("" : "=r"(sp) : "r"(&local));
    return (unsigned)(&local - sp) < 64;
}

#ifdef __thumb__
OPAQUE int high(int a) {
    int result;
    __asm__("mov %0, %1" : "=h"(result) : "h"(a));
    return result;
}
#else
#define high(a) a
#endif

#if __ARM_FP & 8
OPAQUE double root(double a) {
    __asm__("vsqrt.f64 %P0, %P1" : "=w"(a) : "w"(a));
    return a;
}
#else
#define root(a) 3
#endif

#if __ARM_FP & 4
OPAQUE int truncated(float a) {
    int result;
    __asm__("vcvt.s32.f32 %0, %1" : "=t"(result) : "x"(a));
    return result;
}
#else
#define truncated(a) (int)a
#endif

int main(void) {
    int words[] = {3, 4};
    CHECK(tied(2, 3) == 5);
    CHECK(tied_and_read(10) == 31);
    CHECK(early(20, 300) == 321);
    CHECK(immediates() == 241);
    CHECK(memory(words) == 4);
    CHECK(variables(10, 4) == 52);
    CHECK(pair(0x1ffffffffULL, 0x200000001ULL) == 0x400000000ULL);
    CHECK(clobbers(1, 2, 3, 4) == 3);
    CHECK(narrow(0x1280) == -128);
    CHECK(alternatives(1000) == 1000);
    CHECK(empty(1.5, 2) == 3.5);
    CHECK(stack_pointer());
    CHECK(high(9) == 9);
    CHECK(root(9) == 3);
    CHECK(truncated(7.5f) == 7);
    return 0;
}
