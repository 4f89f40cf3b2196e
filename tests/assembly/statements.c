// Labels, literals, IT blocks, macros, sections, `asm goto`, naked functions and module-level assembly.
// TEST: run m0 m3 m4 m55 a32 O0 O2 Oz
// TEST: reassemble m0 m4 a32
#define CHECK(condition) if (!(condition)) return __LINE__
#define OPAQUE __attribute__((noinline))
#ifdef __thumb__
#define FUNCTION ".thumb_func\n"
#else
#define FUNCTION
#endif

int counter = 5;
int fallback(void) { return 11; }

__asm__(".syntax unified\n"
        ".equ STEP, 1 << 2 @ a comment; not a statement\n"
        ".macro bump register, by=STEP\n adds \\register, #\\by\n.endm\n"
        "result .req r0\n"
        ".pushsection .text.own, \"ax\", %progbits\n"
        ".global twice; .type twice, %function\n" FUNCTION
        "twice: .cfi_startproc\n adds result, r0, r0 /* a comment\n of two lines */\n bx lr\n .cfi_endproc\n"
        ".size twice, . - twice\n"
        ".popsection\n"
        ".weak handler\n .set handler, fallback\n"
        ".section .rodata\n .balign 4\n .globl table\n"
        "table: .word 2f - 1f, 'a' + 010, counter, handler\n"
        "1: .ascii \"a;b@\\n\"; .short -2; .byte 1, 2; .space 3, 7\n2:\n"
        ".bss\n .p2align 2\n .global zeros\nzeros: .zero 64\n"
        ".text");
int twice(int);
extern const struct { int size, letter, *counter, (*handler)(void); char text[12]; } table;
extern int zeros[16];

OPAQUE int loop(int count) {
    int sum = 0;
    __asm__("1: cmp %1, #0\n beq 1f\n adds %0, %0, %1\n subs %1, #1\n b 1b\n1:" : "+l"(sum), "+l"(count) :: "cc");
    return sum;
}

OPAQUE int unique_labels(int a) {
#pragma unroll
    for (int i = 0; i < 2; i++) __asm__ volatile("b .Lskip%=\n movs %0, #0\n.Lskip%=: bump %0" : "+l"(a) :: "cc");
    return a;
}

OPAQUE int repeated(int a) {
    __asm__(".rept 3\n bump %0, 2\n.endr\n"
            ".irp n, 10, 20\n .if \\n > 10\n bump %0, \\n\n .else\n bump %0, 1\n .endif\n.endr"
            : "+l"(a) :: "cc");
    return a;
}

OPAQUE unsigned literals(void) {
    unsigned a, b, c;
    __asm__("ldr %0, =0x12345678\n ldr %1, =counter\n ldr %1, [%1]\n ldr %2, =3" : "=l"(a), "=l"(b), "=l"(c));
    return a + b + c;
}

/// The compiler's own literal must stay in reach across the text.
OPAQUE float long_text(float a) {
    a *= 1.2345f;
    __asm__ volatile("b 1f\n .space 1500\n .p2align 3\n1:");
    return a + 6.789f + counter;
}

OPAQUE int choose(int a) {
#if __ARM_ARCH_ISA_THUMB == 2
    __asm__("cmp %0, #3\n itte lt\n addlt %0, #1\n lsllt %0, %0, #1\n movge %0, #100" : "+r"(a) :: "cc");
    return a;
#else
    return a < 3 ? (a + 1) * 2 : 100;
#endif
}

OPAQUE int jumps(int a) {
    __asm__ goto("cmp %0, #1\n beq %l[one]\n bgt %l[more]" :: "l"(a) : "cc" : one, more);
    return 0;
one:
    return 10;
more:
    return 20 + a;
}

OPAQUE int far_jump(int a) {
    __asm__ goto("cmp %0, #0\n bne %l[far]" :: "l"(a) : "cc" : far);
    __asm__ volatile("b 1f\n .space 600\n1:");
    return 1;
far:
    return 2;
}

OPAQUE int jump_with_output(int a) {
    int half;
    __asm__ goto("lsrs %0, %1, #1\n bcs %l[odd]" : "=l"(half) : "l"(a) : "cc" : odd);
    return half;
odd:
    return -half;
}

OPAQUE const int *noted(void) {
    const int *note;
    __asm__(".pushsection .rodata\n .align 2\n1: .word %c1\n.popsection\n ldr %0, =1b" : "=l"(note) : "i"(77));
    return note;
}

__attribute__((naked)) int naked(int a) {
    __asm__("push {r4, lr}\n ldr r4, .Lpointer\n bl twice");
    __asm__("ldr r1, [r4]\n ldr r2, =1000000\n adds r0, r1\n adds r0, r2\n pop {r4, pc}\n"
            ".align 4\n.Lpointer: .word counter\n .ltorg");
}

int main(void) {
    CHECK(twice(4) == 8);
    CHECK(table.size == 12 && table.letter == 'i' && table.counter == &counter && table.handler() == 11);
    CHECK(__builtin_memcmp(table.text, "a;b@\n\xfe\xff\1\2\7\7\7", 12) == 0);
    CHECK(zeros[15]++ == 0);
    CHECK(loop(4) == 10);
    CHECK(unique_labels(1) == 9);
    CHECK(repeated(0) == 27);
    CHECK(literals() == 0x12345680);
    CHECK((int)long_text(2) == 14);
    CHECK(choose(2) == 6 && choose(3) == 100);
    CHECK(jumps(0) == 0 && jumps(1) == 10 && jumps(2) == 22);
    CHECK(far_jump(0) == 1 && far_jump(1) == 2);
    CHECK(jump_with_output(8) == 4 && jump_with_output(7) == -3);
    CHECK(*noted() == 77);
    CHECK(naked(3) == 1000011);
    return 0;
}
