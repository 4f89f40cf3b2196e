// TEST: asm a32 t32-pic O2 Oz clang:-w
// TEST: reassemble a32 t32-pic clang:-w clang:-funwind-tables clang:-mfpu=vfpv3
void work(void);

// CHECK-LABEL: irq:
// CHECK: push{{.*}}{r0, r1, r2, r3,
// CHECK: bl work
// CHECK: pop{{.*}}{r0, r1, r2, r3,
// CHECK-NEXT: subs pc, lr, #4
__attribute__((interrupt("IRQ"))) void irq(void) { work(); }

// CHECK-LABEL: fiq:
// CHECK-NOT: r12
// CHECK: subs pc, lr, #4
__attribute__((interrupt("FIQ"))) void fiq(void) { work(); }

// CHECK-LABEL: call:
// CHECK: r12
// CHECK: vmrs r4, fpscr
// CHECK: vpush {d0, d1, d2, d3, d4, d5, d6, d7}
// CHECK: vmsr fpexc, r5
// CHECK: subs pc, lr, #0
__attribute__((interrupt_save_fp("SWI"))) void call(void) { work(); }

// A whole program, which tests/suite/compiler_driver.rs runs. It enters `call` with a stack that is aligned to 4 only,
// and exits through semihosting with success if every register has survived.
#ifdef SYSTEM
static volatile int worked;

void work(void) {
  unsigned stack;
  __asm__ volatile("mov %0, sp\n mov r0, #0\n mov r1, #0\n mov r2, #0\n mov r3, #0\n movs r12, #0\n"
                   "vmov d0, r0, r0\n vmov d31, r0, r0\n vmsr fpscr, r0"
                   : "=r"(stack) : : "r0", "r1", "r2", "r3", "r12", "d0", "d31", "cc");
  worked = stack % 8 == 0;
}

__attribute__((naked, aligned(32), target("arm"))) static void vectors(void) { __asm__("b .\n b .\n ldr pc, =call"); }

__attribute__((naked, target("arm"))) void _start(void) {
  __asm__("ldr sp, =0x40200004\n ldr r0, =%c0\n mcr p15, 0, r0, c12, c0, 0\n"
          "mov r0, #0xf00000\n mcr p15, 0, r0, c1, c0, 2\n isb\n mov r0, #0x40000000\n vmsr fpexc, r0\n"
          "cps #0x1f\n mov r0, #1\n mov r1, #2\n mov r2, #4\n mov r3, #8\n mov r4, #16\n mov r5, #0xc00000\n mov r12, #32\n"
          "vmov d0, r0, r0\n vmov d31, r1, r1\n vmsr fpscr, r5\n cmp r0, #2\n"
          "svc #0\n"
          "vmov r6, r7, d0\n vmov r7, r8, d31\n vmrs r8, fpscr\n ldr r9, =%c1\n ldr r9, [r9]\n"
          "addlo r0, r1\n add r0, r2\n add r0, r3\n add r0, r4\n add r0, r12\n add r0, r6\n add r0, r7\n add r0, r9\n"
          "cmp r0, #67\n cmpeq r5, r8\n cmpeq r5, #0xc00000\n"
          "ldr r1, =0x20026\n addne r1, #1\n mov r0, #0x18\n cps #0x13\n svc #0x123456"
          : : "i"(vectors), "i"(&worked));
}
#endif
