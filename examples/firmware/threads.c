#include "threads.h"
#include "board.h"

enum { THREADS = 2, STACK_WORDS = 256, TICKS_PER_SECOND = 1000 };
enum { PEND_SV_SET = 1 << 28, PEND_SV_LAST = 0xff << 16, CLOCK_ON_WITH_INTERRUPT = 7, THUMB_STATE = 1 << 24 };
#define TO_THREAD_WITHOUT_FLOATS 0xfffffffdu

// The top of a waiting thread's stack. If it uses floats, they follow each half.
struct context {
  uint32_t r4_to_r11[8], exception_return;  // saved by `switch_thread`
  uint32_t r0_to_r3[4], r12, lr, pc, xpsr;  // saved by the core
};

static _Alignas(8) uint32_t stacks[THREADS][STACK_WORDS];
static struct context *waiting[THREADS];
static int current = -1;

void tick(void) { ICSR = PEND_SV_SET; }

__attribute__((used)) static struct context *choose_thread(struct context *interrupted) {
  if (current >= 0) waiting[current] = interrupted;
  current = (current + 1) % THREADS;
  return waiting[current];
}

// Bit 4 of the exception's return value is clear if the thread has used floats.
__attribute__((naked)) void switch_thread(void) {
  __asm__("mrs r0, psp\n"
          "cbz r0, 1f\n"
          "tst lr, #0x10\n"
          "it eq\n"
          "vstmdbeq r0!, {s16-s31}\n"
          "stmdb r0!, {r4-r11, lr}\n"
          "1: bl choose_thread\n"
          "ldmia r0!, {r4-r11, lr}\n"
          "tst lr, #0x10\n"
          "it eq\n"
          "vldmiaeq r0!, {s16-s31}\n"
          "msr psp, r0\n"
          "bx lr");
}

static void prepare(int thread, void start(void)) {
  struct context *context = (struct context *)(stacks[thread] + STACK_WORDS) - 1;
  context->exception_return = TO_THREAD_WITHOUT_FLOATS;
  context->pc = (uint32_t)start & ~1u;
  context->xpsr = THUMB_STATE;
  waiting[thread] = context;
}

void run_threads(void first(void), void second(void)) {
  prepare(0, first);
  prepare(1, second);
  // No thread is running yet, so the first switch has nothing to save.
  __asm__ volatile("msr psp, %0" : : "r"(0) : "memory");
  SHPR3 |= PEND_SV_LAST;
  SYST_RVR = CLOCK_HZ / TICKS_PER_SECOND - 1;
  SYST_CSR = CLOCK_ON_WITH_INTERRUPT;
  for (;;) __asm__ volatile("wfi");
}
