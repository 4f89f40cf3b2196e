// Narrow arithmetic overwrites GE only when asked to, on a core with DSP, and where nothing can read GE.
// TEST: asm m4 -arm-enable-scalar-dsp check:ON
// TEST: asm m4 check:OFF
// TEST: asm m3 -arm-enable-scalar-dsp check:OFF
// TEST: run m4 a32 -arm-enable-scalar-dsp
// OFF: bytes:
// OFF-NOT: {{usub8|uadd16}}
#define OPAQUE __attribute__((noinline))
typedef unsigned char u8;
typedef unsigned short u16;

// ON-LABEL: bytes:
// ON: usub8
OPAQUE u8 bytes(u8 a, u8 b) { return a - b; }

// ON-LABEL: halves:
// ON: uadd16
// ON-NOT: usub8
OPAQUE u16 halves(u16 a, u16 b) { return a + b; }

OPAQUE u8 with_assembly(u8 a, u8 b) {
    __asm__ volatile("nop");
    return a - b;
}

OPAQUE u8 with_status(u8 a, u8 b) {
    __builtin_arm_rsr("apsr");
    return a - b;
}

static OPAQUE u8 not_public(u8 a, u8 b) { return a - b; }

volatile u8 one = 1, two = 2;
int main(void) {
    return bytes(one, two) != 255 || halves(-one, two) != 1 || with_assembly(one, two) != 255
        || with_status(one, two) != 255 || not_public(one, two) != 255;
}
