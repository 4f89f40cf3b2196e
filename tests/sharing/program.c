// Shared code in leaves, before tail calls, with stack arguments, literals and conditions, and twins. The same source,
// compiled by GCC under other names, gives the results to expect.
// TEST: run all Oz with:program.gcc.c
// TEST: run all Oz -function-sections with:program.gcc.c
// TEST: run a32 t32-pic Oz lld -function-sections clang:-funwind-tables with:program.gcc.c
// TEST: reassemble all Oz -function-sections with:program.gcc.c
// TEST: asm m0 m4 a32 Oz check:ASM
// ASM: bl __outlined$

#define ALL ours
#include "program.h"

unsigned theirs(unsigned);

int main(void) {
    unsigned (*volatile one)(unsigned) = twin_ours, (*volatile other)(unsigned) = other_twin_ours;
    for (unsigned x = 0; x < 40; x++) {
        if (ours(x * 0x9e3779b9u) != theirs(x * 0x9e3779b9u)) return 1;
    }
    return one == other;
}
