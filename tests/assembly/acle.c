// The intrinsics of ACLE give the right values, and those that set Q or GE stay in order.
// TEST: run m4 m55 a32 t32-pic O0 O2
// TEST: run m4 -arm-enable-scalar-dsp
// TEST: reassemble m4 a32
#include <arm_acle.h>
#define CHECK(condition) if (!(condition)) return __LINE__
#define Q (1u << 27)

volatile int big = 0x12345, minus = -300;
volatile unsigned a = 0x10f00580, b = 0x2001057f;
unsigned word = 7;
unsigned char byte = 200;

static int saturated(void) {
    unsigned status = __arm_rsr("apsr");
    __arm_wsr("apsr_nzcvq", 0);
    return (status & Q) != 0;
}

int main(void) {
    CHECK(__ssat(big, 8) == 127 && __ssat(minus << 1, 10) == -512 && __usat(minus, 8) == 0);
    CHECK(__ssat16(0x7000f000, 8) == 0x007fff80 && __usat16(big, 4) == 0x0001000f);
    CHECK(__qadd(big, 0x7fffffff) == 0x7fffffff && __qsub(minus, 1) == -301);
    CHECK(__smlabt(minus, big, 1) == -299 && __smlawb(big << 8, 2, 1) == 583);
    CHECK(__uqadd8(a, b) == 0x30f10aff && __usad8(a, b) == 256 && __smuad(big, big) == 0x2345 * 0x2345 + 1);
    CHECK(__smlald(big, minus, 1LL << 32) == (1LL << 32) - 300 * 0x2345 - 1);
    CHECK(__cls(big) == 14 && __cls(minus) == 22 && __clsll(minus) == 54 && __clsll((long long)big << 32) == 14);
    CHECK(__clsll(a << 3) == 31);

    __usub8(a, b);
    CHECK(__sel(a, b) == 0x20f00580);

    saturated();
    __ssat(big, 20);
    CHECK(!saturated());
    big = __builtin_arm_qadd(big, 0x7fffffff);
    CHECK(saturated());

    __dmb(15), __dsb(11), __isb(15), __nop(), __yield(), __sev();
    while (__builtin_arm_strex(__builtin_arm_ldrex(&word) + 1, &word)) {}
    while (__builtin_arm_strex(__builtin_arm_ldrex(&byte) + 100, &byte)) {}
    __builtin_arm_clrex();
    CHECK(word == 8 && byte == 44);
#if __ARM_FEATURE_LDREX & 8
    static unsigned long long both = 0xffffffff;
    while (__builtin_arm_strex(__builtin_arm_ldrex(&both) + 1, &both)) {}
    CHECK(both == 1ULL << 32);
    CHECK(__arm_rsrp("cp15:0:c13:c0:3") == __builtin_thread_pointer());
#else
    __arm_wsr("basepri", 0x40);
    CHECK(__arm_rsr("basepri") == 0x40 && __arm_rsr("ipsr") == 0);
#endif
    __builtin_arm_set_fpscr(__builtin_arm_get_fpscr() | 1 << 22);
    CHECK((__arm_rsr("fpscr") >> 22 & 3) == 1);
    return 0;
}
